//! A range for rocFFT's work area. None was measured. It covers the figures in rocFFT's issue tracker:
//! 249,651,072 B for R2C 396³, and for D2Z 1152 × 178,958 nothing in place and 1,649,276,928 B out of place.
//!
//! The area is the sum of up to four buffers: a temporary, a complex copy of real data, and for
//! Bluestein's algorithm a padded copy and a chirp. Which of them a plan uses depends on the release.

use super::Shape;
use crate::{Bytes, Span, factors::is_smooth};

/// Lengths with a larger prime factor may need Bluestein's algorithm.
const LARGEST_RADIX: u64 = 13;

/// From nothing, which a one-kernel plan in place takes, to all the buffers that `shape` could use.
pub(crate) fn work_area(shape: &Shape) -> Span {
    let complex = shape.kind().precision().complex();
    let whole = complex * shape.points();
    // A real transform of odd length is done as a complex one.
    let data = if shape.last().is_multiple_of(2) { shape.spectrum() } else { whole };
    let rough = shape.n().iter().filter(|&&length| !is_smooth(length, LARGEST_RADIX));
    let padded = rough.map(|&length| {
        let convolution = (2 * length).next_power_of_two();
        data.scale(convolution, length) + complex * convolution
    });
    let (expected, most) = padded.max().map_or((data, data * 2), |padded| (padded, padded * 2 + data));
    // Rows may be padded.
    Span::new(Bytes::ZERO, expected, most.scale(9, 8))
}
