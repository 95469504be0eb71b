//! The lengths that are cheap in each position of a plan.

use serde::{Deserialize, Serialize};

use super::{FftType, Shape, Transform};
use crate::{Precision, factors::is_friendly};

/// What is known of lengths in one precision.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Lengths {
    /// Bluestein lengths from here on convolve in the work area. Shorter ones do it on the chip.
    pub heavy_from: u64,
    /// Complex transforms along the contiguous axis that take one pass.
    pub inner: Cheap,
    /// The same along any other axis.
    pub outer: Cheap,
    /// Those of `inner` that still take one pass in a plan that needs 64-bit indices.
    pub large_inner: Cheap,
    /// The same for `outer`.
    pub large_outer: Cheap,
    /// Real-to-complex transforms that have a kernel of their own.
    pub forward: Cheap,
    /// The same for complex-to-real.
    pub backward: Cheap,
}

/// One of the sets of [`Lengths`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AxisRole {
    Inner,
    Outer,
    LargeInner,
    LargeOuter,
    Forward,
    Backward,
}

impl AxisRole {
    /// The set that says whether the last axis of `kind` has a kernel of its own.
    pub fn of_last(kind: FftType) -> Self {
        match kind.transform() {
            Transform::RealForward => Self::Forward,
            Transform::RealBackward => Self::Backward,
            Transform::Complex => Self::Inner,
        }
    }
}

impl Lengths {
    pub fn cheap(&self, role: AxisRole) -> &Cheap {
        match role {
            AxisRole::Inner => &self.inner,
            AxisRole::Outer => &self.outer,
            AxisRole::LargeInner => &self.large_inner,
            AxisRole::LargeOuter => &self.large_outer,
            AxisRole::Forward => &self.forward,
            AxisRole::Backward => &self.backward,
        }
    }

    pub fn cheap_mut(&mut self, role: AxisRole) -> &mut Cheap {
        match role {
            AxisRole::Inner => &mut self.inner,
            AxisRole::Outer => &mut self.outer,
            AxisRole::LargeInner => &mut self.large_inner,
            AxisRole::LargeOuter => &mut self.large_outer,
            AxisRole::Forward => &mut self.forward,
            AxisRole::Backward => &mut self.backward,
        }
    }
}

/// The length of the complex transform behind a real one.
pub fn complex_length(real: u64) -> u64 {
    if real.is_multiple_of(2) { real / 2 } else { real }
}

/// [`Lengths`] in both precisions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Axes {
    pub effort: Effort,
    pub single: Lengths,
    pub double: Lengths,
    /// Whether plans with 64-bit indices convolve every Bluestein axis in the work area, however short.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub large_plans_convolve: bool,
}

impl Axes {
    /// Whether shapes like this were learned. A real axis of 1 or 2 leaves nothing to transform
    /// once it is halved, and follows no rule.
    pub fn cover(&self, shape: &Shape) -> bool {
        shape.n().iter().all(|&length| self.effort.covers(length)) && !(shape.kind().is_real() && shape.last() <= 2)
    }

    pub fn of(&self, precision: Precision) -> &Lengths {
        if precision == Precision::Double { &self.double } else { &self.single }
    }

    pub fn of_mut(&mut self, precision: Precision) -> &mut Lengths {
        if precision == Precision::Double { &mut self.double } else { &mut self.single }
    }
}

/// How much of a library a calibration learns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Effort {
    /// Every length.
    #[default]
    Full,
    /// Only the usual lengths: those of 2s, 3s, 5s and 7s up to 4096, and powers of two.
    Quick,
}

impl Effort {
    pub fn covers(self, length: u64) -> bool {
        self == Self::Full || length.is_power_of_two() || length <= 4096 && is_friendly(length)
    }
}

/// A set of lengths. One that is not in it counts as several passes, which can only raise an estimate.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Cheap {
    #[serde(rename = "gaps", with = "gaps")]
    #[cfg_attr(feature = "schema", schemars(with = "Vec<u32>"))]
    pub lengths: Vec<u64>,
    /// Lengths that are cheap only from this many lines on; with fewer, the card would be half idle.
    pub fewest_lines: Vec<(u64, u64)>,
}

impl Cheap {
    pub fn holds(&self, length: u64, lines: u64) -> bool {
        length == 1
            || self.lengths.binary_search(&length).is_ok()
                && !self.fewest_lines.iter().any(|&(of, fewest)| of == length && lines < fewest)
    }
}

/// Stores ascending numbers as their differences, which are short and compress well.
mod gaps {
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(lengths: &[u64], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(lengths.iter().zip([0].iter().chain(lengths)).map(|(length, before)| length - before))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u64>, D::Error> {
        let mut length = 0;
        let gaps = Vec::<u32>::deserialize(deserializer)?.into_iter();
        Ok(gaps
            .map(|gap| {
                length += u64::from(gap);
                length
            })
            .collect())
    }
}
