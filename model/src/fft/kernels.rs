//! Which of a table's single-pass kernels another release, or another card, can be counted on to have.

use super::{Shape, is_bluestein, lengths::AxisRole};
use crate::{Bytes, Precision};

/// The part of a table's kernels that is counted on. A length without one takes several passes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kernels {
    All,
    /// Those whose lines fit in so much shared memory for a block, which is less than the table's card has.
    Within(Bytes),
    None,
}

impl Kernels {
    /// Whether `shape` surely needs no kernel that is left out, so that no table need be asked again.
    pub fn are_enough_for(self, shape: &Shape) -> bool {
        let has = |&length: &u64| !is_bluestein(length) && self.has(AxisRole::Outer, length, shape.kind().precision());
        self == Self::All || shape.n().iter().all(has) && !is_bluestein(shape.batch())
    }

    pub(super) fn has(self, role: AxisRole, length: u64, precision: Precision) -> bool {
        (self != Self::None || length == 1) && self.holds(role, length, precision)
    }

    /// Where Bluestein lengths start to convolve in the work area, if on the table's card they do from `measured`.
    pub(super) fn heavy_from(self, measured: u64, precision: Precision) -> u64 {
        if self == Self::None {
            return 0;
        }
        // A convolution is a power of two of at least twice the length.
        let mut longest = measured.saturating_sub(1);
        while longest > 0 && !self.holds(AxisRole::Inner, longest.saturating_mul(2), precision) {
            longest /= 2;
        }
        measured.min(longest + 1)
    }

    /// Whether shared memory surely has room for a line. On an H100 the longest single-pass line is 1.13 times
    /// the shared memory along the contiguous axis, and 0.24 times along the others, where a block takes several.
    fn holds(self, role: AxisRole, length: u64, precision: Precision) -> bool {
        let Self::Within(shared) = self else { return true };
        match role {
            AxisRole::Inner | AxisRole::LargeInner => precision.complex() * length <= shared.scale(3, 4),
            AxisRole::Forward | AxisRole::Backward => precision.real() * length <= shared.scale(3, 4),
            AxisRole::Outer | AxisRole::LargeOuter => precision.complex() * length <= shared.scale(1, 5),
        }
    }
}
