//! Random plans.

use fastrand::Rng;

use gridroom_model::{
    factors::is_friendly,
    fft::{
        FftType, Shape,
        bluestein::is_bluestein,
        lengths::{Axes, AxisRole, Effort, Lengths},
    },
};

/// Log-uniform in `2^least ..= 2^most`, but for integer steps so that every platform draws alike.
fn spread(rng: &mut Rng, least: u32, most: u32) -> u64 {
    loop {
        let octave = 1u64 << rng.u32(least..most);
        let value = rng.u64(octave..=2 * octave);
        if rng.u64(..value) < octave {
            return value;
        }
    }
}

/// The first length from `start` on that is `wanted`.
fn first(start: u64, wanted: impl Fn(u64) -> bool) -> u64 {
    (start..u64::MAX).find(|&length| wanted(length)).unwrap_or(start)
}

fn any_type(rng: &mut Rng) -> FftType {
    FftType::ALL[usize::from(rng.u8(..6))]
}

/// Plans like those that users make, without end: 1-D, 2-D and 3-D as 1 to 1 to 3, of every type,
/// with 2^20 to 2^34 points. Their lengths are powers of two, 7-smooth, any integers, or a mixture.
pub fn usual(rng: &mut Rng) -> impl Iterator<Item = Shape> {
    std::iter::repeat_with(|| {
        let (rank, least, most, batch) = match rng.u8(..5) {
            0 => (1, 6, 17, spread(rng, 4, 18)),
            1 => (2, 6, 14, spread(rng, 0, 9)),
            _ => (3, 5, 12, 1),
        };
        let family = rng.u8(..5);
        let is_cube = rank == 3 && rng.u8(..5) == 0;
        let mut n: Vec<_> = (0..rank)
            .map(|_| match if family == 4 { rng.u8(..4) } else { family } {
                0 => 1 << rng.u32(least..=most),
                1 | 2 => first(spread(rng, least, most), is_friendly),
                _ => spread(rng, least, most),
            })
            .collect();
        if is_cube {
            n = vec![n[0]; 3];
        }
        Shape::new(&n, batch, any_type(rng)).ok().filter(|shape| (1 << 20..=1 << 34).contains(&shape.points()))
    })
    .flatten()
}

/// Plans that reach every family, without end. Half lie near a 32-bit limit.
pub(super) fn unusual(rng: &mut Rng, axes: &Axes) -> impl Iterator<Item = Shape> {
    std::iter::repeat_with(|| {
        let kind = any_type(rng);
        let lengths = axes.of(kind.precision());
        let mut n: Vec<_> = (0..rng.u8(..3))
            .map(|_| {
                let role = if rng.u8(..4) == 0 { AxisRole::LargeOuter } else { AxisRole::Outer };
                length(rng, lengths, role)
            })
            .collect();
        let inner = if rng.u8(..4) == 0 { AxisRole::LargeInner } else { AxisRole::Inner };
        n.push(match rng.u8(..if kind.is_real() { 6 } else { 1 }) {
            0..3 => length(rng, lengths, inner),
            3 => length(rng, lengths, AxisRole::of_last(kind)),
            _ => 2 * length(rng, lengths, inner),
        });
        n.iter_mut().for_each(|length| *length = covered(*length, axes.effort));
        let points = n.iter().fold(1u64, |points, &length| points.saturating_mul(length));
        let total = match rng.u8(..8) {
            0..4 => spread(rng, 16, 31),
            4..6 => spread(rng, 31, 33),
            6 => spread(rng, 33, 35),
            _ => (1 << rng.u32(31..=32)) - rng.u64(..1 << 26) * rng.u64(..2),
        };
        let batch = match rng.u8(..4) {
            0 => 1,
            1 => first((total / points).max(lengths.heavy_from), is_bluestein),
            _ => total.div_ceil(points),
        };
        Shape::new(&n, batch, kind)
            .ok()
            .filter(|shape| axes.cover(shape) && (1 << 15..=1 << 35).contains(&shape.points()))
    })
    .flatten()
}

/// The next length that a calibration with this effort learns.
fn covered(length: u64, effort: Effort) -> u64 {
    match effort {
        Effort::Full => length,
        Effort::Quick if length > 4096 => length.next_power_of_two(),
        Effort::Quick => first(length, is_friendly),
    }
}

/// A length of any kind: cheap in `role`, costly, or Bluestein on either side of the threshold.
fn length(rng: &mut Rng, lengths: &Lengths, role: AxisRole) -> u64 {
    let heavy = lengths.heavy_from.max(512).ilog2();
    match rng.u8(..64) {
        0 => 1,
        1 => 1 << rng.u32(1..=28),
        2 => spread(rng, 16, 22),
        3..8 => 1 << rng.u32(1..=16),
        8..26 => {
            let cheap = &lengths.cheap(role).lengths;
            let wanted = spread(rng, 1, 15);
            let shorter = cheap.partition_point(|&length| length <= wanted) as u64;
            cheap.get(rng.u64(shorter / 2..=shorter) as usize).copied().unwrap_or(wanted)
        }
        26..40 => {
            first(spread(rng, 5, 15), |length| !is_bluestein(length) && !lengths.cheap(role).holds(length, u64::MAX))
        }
        40..52 => first(spread(rng, 7, heavy), is_bluestein),
        _ => first(spread(rng, heavy, heavy + 3), is_bluestein),
    }
}
