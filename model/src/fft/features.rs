//! Takes a shape apart into the features that select its formula and the sizes that go into it.

use serde::{Deserialize, Serialize};

use super::{
    Kernels, Shape, Transform,
    bluestein::{convolution, is_bluestein},
    lengths::{Axes, AxisRole, complex_length},
    work_formula::{SizeTerm, TermSizes},
};
use crate::Precision;

/// Where cuFFT's 32-bit kernels end.
pub const LARGE: u64 = 1 << 31;

macro_rules! features {
    ($($(#[$doc:meta])* $name:ident),* $(,)?) => {
        /// Something true or false of a shape. "Heavy" is a Bluestein length too long for the chip.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        #[serde(rename_all = "snake_case")]
        pub enum Feature { $($(#[$doc])* $name),* }

        impl Feature {
            pub const ALL: &[Self] = &[$(Self::$name),*];
        }
    };
}

features! {
    Real,
    Backward,
    Double,
    /// A real transform's last axis is odd, so it pairs up transforms instead of halving one.
    Odd,
    /// A real transform has a kernel of its own.
    Direct,
    LastMultipass,
    /// Bluestein and not heavy.
    LastLight,
    LastHeavy,
    /// An even real length is heavy although its half is not.
    UnhalvedHeavy,
    HasOuter,
    OuterMultipass,
    OuterLight,
    OuterHeavy,
    Batched,
    BatchHeavy,
    /// 2^31 points or more.
    LargePoints,
    /// The complex transform along the last axis has that many.
    LargeStage,
    /// The spectrum has that many.
    LargeModes,
    /// Only the spectrum has that many, and the last axis would be multipass if that counted.
    EdgeMultipass,
    // No release is known to need the rest. They let the tree fence off a surprise, which would
    // otherwise make a whole family of ordinary shapes bounded.
    /// The spectrum holds 2^31 reals or more.
    LargePadded,
    /// 2^32 points or more.
    HugePoints,
    TwoOuter,
    UnitAxis,
    OddBatch,
    LongLast,
    FewLines,
}

impl Feature {
    /// Whether it is known to matter. Shapes that share all of these are a family.
    pub fn defines_family(self) -> bool {
        (self as u32) < Self::LargePadded as u32
    }
}

/// A set of [`Feature`]s.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Features(u32);

impl Features {
    pub fn has(self, one: Feature) -> bool {
        self.0 >> one as u32 & 1 == 1
    }

    /// Those that define its family.
    pub fn family(self) -> Self {
        Self(self.0 & ((1 << Feature::LargePadded as u32) - 1))
    }

    fn add(&mut self, one: Feature, holds: bool) {
        self.0 |= u32::from(holds) << one as u32;
    }
}

#[derive(Clone, Copy, Debug)]
pub struct ShapeFacts {
    pub features: Features,
    pub sizes: TermSizes,
}

impl ShapeFacts {
    /// `shape` with its lines shared among `ranks`. The sizes are those of the whole.
    pub fn new(shape: &Shape, ranks: u64, axes: &Axes) -> Self {
        Self::with_kernels(shape, ranks, axes, Kernels::All)
    }

    /// The same, in a library that has only some of the table's kernels.
    pub(super) fn with_kernels(shape: &Shape, ranks: u64, axes: &Axes, kernels: Kernels) -> Self {
        Self::with_limit(shape, ranks, axes, kernels, LARGE)
    }

    /// A spectrum is slightly larger than its stage, so a few shapes straddle the 32-bit limit. Too
    /// few are measured to trust their rule alone; these are the same shape on either side of it.
    pub(super) fn either_side(
        &self,
        shape: &Shape,
        ranks: u64,
        axes: &Axes,
        kernels: Kernels,
    ) -> impl Iterator<Item = Self> {
        let straddles = self.features.has(Feature::LargeModes) && !self.features.has(Feature::LargeStage);
        let limits = straddles.then(|| [self.sizes.get(SizeTerm::Stage) / ranks, shape.modes() / ranks + 1]);
        limits.into_iter().flatten().map(move |limit| Self::with_limit(shape, ranks, axes, kernels, limit))
    }

    fn with_limit(shape: &Shape, ranks: u64, axes: &Axes, kernels: Kernels, limit: u64) -> Self {
        let kind = shape.kind();
        let lengths = axes.of(kind.precision());
        let heavy_from = kernels.heavy_from(lengths.heavy_from, kind.precision());
        let is_heavy = |length| length >= heavy_from && is_bluestein(length);
        let is_cheap = |role, length, lines| {
            kernels.has(role, length, kind.precision()) && lengths.cheap(role).holds(length, lines)
        };
        // cuFFT drops complex axes of length 1.
        let kept = shape.n().iter().rposition(|&length| length > 1 || kind.is_real()).unwrap_or(0);
        let (outer, last) = (&shape.n()[..kept], shape.n()[kept]);
        let (batch, points, modes) = (shape.batch(), shape.points(), shape.modes());
        let is_odd = kind.is_real() && last % 2 == 1;
        let inner = if kind.is_real() { complex_length(last) } else { last };
        let all_lines = points / last;
        let lines = if is_odd { all_lines / batch * batch.div_ceil(2) } else { all_lines };

        let mut sizes = TermSizes::new(kind.precision().complex());
        sizes.set(SizeTerm::Stage, inner * lines);
        sizes.set(SizeTerm::Modes, modes);
        sizes.set(SizeTerm::PairedModes, modes / all_lines * lines);
        sizes.set(SizeTerm::Lines, lines);
        sizes.set(SizeTerm::Batch, batch);

        let mut features = Features::default();
        let convolves = |length, count: u64| {
            is_heavy(length) || is_bluestein(length) && axes.large_plans_convolve && count / ranks >= limit
        };
        let own_lines = all_lines.div_ceil(ranks);
        if !is_bluestein(inner) {
            let role = |count: u64| if count / ranks >= limit { AxisRole::LargeInner } else { AxisRole::Inner };
            let (own, edge) = (role(inner * lines), role(modes));
            let is_multipass = !is_cheap(own, inner, own_lines);
            features.add(Feature::LastMultipass, is_multipass);
            features.add(Feature::EdgeMultipass, !is_multipass && edge != own && !is_cheap(edge, inner, own_lines));
            features.add(Feature::Direct, kind.is_real() && is_cheap(AxisRole::of_last(kind), last, own_lines));
        } else if inner < heavy_from {
            features.add(Feature::LastLight, true);
            features.add(Feature::UnhalvedHeavy, last >= heavy_from);
        } else {
            features.add(Feature::LastHeavy, true);
        }
        if convolves(inner, inner * lines) {
            sizes.set(SizeTerm::LastConvolution, 2 * convolution(inner) * lines);
        }
        for &length in outer.iter().filter(|&&length| length > 1) {
            features.add(Feature::TwoOuter, features.has(Feature::HasOuter));
            features.add(Feature::HasOuter, true);
            let lines = modes / length;
            if !is_bluestein(length) {
                let role = if modes / ranks >= limit { AxisRole::LargeOuter } else { AxisRole::Outer };
                features.add(Feature::OuterMultipass, !is_cheap(role, length, lines));
            } else if length < heavy_from {
                features.add(Feature::OuterLight, true);
            } else {
                features.add(Feature::OuterHeavy, true);
            }
            if convolves(length, modes) {
                let size = 2 * convolution(length) * lines;
                if size > sizes.get(SizeTerm::OuterConvolution) {
                    sizes.set(SizeTerm::OuterConvolution, size);
                    sizes.set(SizeTerm::OuterLines, lines);
                }
            }
        }
        for (one, holds) in [
            (Feature::Real, kind.is_real()),
            (Feature::Backward, kind.transform() == Transform::RealBackward),
            (Feature::Double, kind.precision() == Precision::Double),
            (Feature::Odd, is_odd),
            (Feature::Batched, batch > 1),
            (Feature::BatchHeavy, is_heavy(batch)),
            (Feature::LargePoints, points / ranks >= limit),
            (Feature::LargeStage, inner * lines / ranks >= limit),
            (Feature::LargeModes, modes / ranks >= limit),
            (Feature::LargePadded, 2 * modes / ranks >= limit),
            (Feature::HugePoints, points / ranks >= 2 * limit),
            (Feature::UnitAxis, shape.n().contains(&1)),
            (Feature::OddBatch, batch % 2 == 1),
            (Feature::LongLast, last > 8192),
            (Feature::FewLines, own_lines < 256),
        ] {
            features.add(one, holds);
        }
        Self { features, sizes }
    }
}
