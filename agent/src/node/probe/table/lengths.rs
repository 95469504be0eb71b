//! Finds which lengths are cheap in each position, and where Bluestein lengths become heavy.

use super::oracle::{Answer, Oracle};
use gridroom_model::fft::lengths::Effort;
use gridroom_model::{
    Bytes, Precision,
    fft::{
        FftType, Shape, Transform,
        bluestein::{is_bluestein, largest_factor},
        features::LARGE,
        lengths::{Axes, AxisRole},
    },
};

const PRECISIONS: [Precision; 2] = [Precision::Single, Precision::Double];
/// A heavy prime. As a batch it doubles the work area of a real length that has no kernel of its
/// own, which tells the two kinds apart even in releases where neither is free.
const MANY_LINES: u64 = 8209;
/// Every length up to this is probed. Beyond it, only the kinds that were cheap in the two octaves below.
const ALL_UP_TO: u64 = 2048;
/// With [`MANY_LINES`] it stays below 2^31 points.
const LONGEST: u64 = 1 << 17;
/// A prime that every release convolves on the chip, in a plan with 32-bit indices.
const LIGHT: u64 = 521;
/// With few lines, shorter lengths need a few MiB at most whatever they do.
const LONG: u64 = 4096;

/// The spectra that an even real length takes when it has no kernel of its own. From cuFFT 12.5 it is one, which
/// earlier releases take with a kernel. Mistaking the two makes every length look cheap, so that all are probed.
#[derive(Clone, Copy)]
enum Copies {
    One,
    Two,
}

/// One set of cheap lengths.
#[derive(Clone, Copy, PartialEq)]
struct Set {
    precision: Precision,
    role: AxisRole,
}

impl Set {
    fn shape(self, length: u64, lines: u64) -> Shape {
        let kind = |transform| FftType::new(transform, self.precision);
        match self.role {
            AxisRole::Inner => Shape::new(&[length], lines, kind(Transform::Complex)),
            AxisRole::Outer => Shape::new(&[length, 64], 64, kind(Transform::Complex)),
            AxisRole::LargeInner => Shape::new(&[length], LARGE.div_ceil(length) + lines, kind(Transform::Complex)),
            AxisRole::LargeOuter => {
                Shape::new(&[length, 1024], LARGE.div_ceil(length * 1024) + 1, kind(Transform::Complex))
            }
            AxisRole::Forward => Shape::new(&[length], lines, kind(Transform::RealForward)),
            AxisRole::Backward => Shape::new(&[length], lines, kind(Transform::RealBackward)),
        }
        .expect("probes are far below the limits")
    }

    fn is_cheap(self, shape: &Shape, work: Bytes, without_kernel: Copies) -> bool {
        match (self.role, without_kernel) {
            (AxisRole::Forward | AxisRole::Backward, Copies::Two) => work <= shape.spectrum() + Bytes::new(1 << 14),
            (AxisRole::Forward | AxisRole::Backward, Copies::One) => work < shape.spectrum().scale(1, 4),
            _ => work < shape.spectrum().scale(3, 4),
        }
    }

    /// The lengths up to `end` that are worth probing, after those up to `start`.
    fn next(self, start: u64, end: u64, axes: &Axes) -> Vec<u64> {
        let below = axes.of(self.precision).cheap(self.role).lengths.iter().filter(|&&length| length > start / 4);
        let largest = match below.filter_map(|&length| largest_factor(length)).max() {
            _ if end <= ALL_UP_TO => u64::MAX,
            Some(factor) => factor.max(7),
            None => 2,
        };
        let is_worthwhile = |&length: &u64| {
            largest_factor(length).is_some_and(|factor| factor <= largest) && axes.effort.covers(length)
        };
        (start + 1..=end).filter(is_worthwhile).collect()
    }
}

fn sets(roles: &[AxisRole]) -> Vec<Set> {
    PRECISIONS.iter().flat_map(|&precision| roles.iter().map(move |&role| Set { precision, role })).collect()
}

pub(super) fn learn<O: Oracle>(oracle: &mut O, effort: Effort) -> Result<Axes, O::Error> {
    let mut axes = Axes { effort, ..Axes::default() };
    let longest = Set { precision: Precision::Single, role: AxisRole::Forward }.shape(LONGEST, MANY_LINES);
    let copies = match oracle.ask("lengths", &[longest])?[..] {
        [Answer::Work(work)] if work < longest.spectrum().scale(3, 2) => Copies::One,
        _ => Copies::Two,
    };
    let (mut start, mut end) = (1, ALL_UP_TO);
    while end <= LONGEST {
        probe(
            oracle,
            "lengths",
            &[AxisRole::Inner, AxisRole::Outer, AxisRole::Forward, AxisRole::Backward],
            copies,
            &mut axes,
            |set, axes| set.next(start, end, axes),
        )?;
        (start, end) = (end, 2 * end);
    }
    probe(oracle, "64-bit lengths", &[AxisRole::LargeInner, AxisRole::LargeOuter], copies, &mut axes, |set, axes| {
        axes.of(set.precision)
            .cheap(if set.role == AxisRole::LargeInner { AxisRole::Inner } else { AxisRole::Outer })
            .lengths
            .clone()
    })?;
    let large = Set { precision: Precision::Single, role: AxisRole::LargeOuter }.shape(LIGHT, MANY_LINES);
    axes.large_plans_convolve =
        matches!(oracle.ask("64-bit lengths", &[large])?[..], [Answer::Work(work)] if work > large.spectrum() * 2);
    learn_fewest_lines(oracle, &mut axes)?;
    let bluestein: Vec<_> = (1..LONGEST).filter(|&length| is_bluestein(length)).collect();
    let shape = |precision, index: u64| Set { precision, role: AxisRole::Inner }.shape(bluestein[index as usize], 64);
    let is_heavy = |_, shape: &Shape, work| work > shape.spectrum();
    for (precision, first) in bisect(oracle, PRECISIONS.to_vec(), 0..bluestein.len() as u64, shape, is_heavy)? {
        axes.of_mut(precision).heavy_from = bluestein.get(first as usize).copied().unwrap_or(LONGEST);
    }
    Ok(axes)
}

/// Adds to each set of `roles` the cheap ones among its `lengths`, which ascend from those it has.
fn probe<O: Oracle>(
    oracle: &mut O,
    stage: &'static str,
    roles: &[AxisRole],
    without_kernel: Copies,
    axes: &mut Axes,
    lengths: impl Fn(Set, &Axes) -> Vec<u64>,
) -> Result<(), O::Error> {
    let probes: Vec<_> = sets(roles)
        .into_iter()
        .flat_map(|set| lengths(set, axes).into_iter().map(move |length| (set, length)))
        .collect();
    let shapes: Vec<_> = probes.iter().map(|(set, length)| set.shape(*length, MANY_LINES)).collect();
    for (((set, length), shape), answer) in probes.into_iter().zip(&shapes).zip(oracle.ask(stage, &shapes)?) {
        if matches!(answer, Answer::Work(work) if set.is_cheap(shape, work, without_kernel)) {
            axes.of_mut(set.precision).cheap_mut(set.role).lengths.push(length);
        }
    }
    Ok(())
}

/// Some long lengths are cheap only when there are lines enough to keep the card busy.
fn learn_fewest_lines<O: Oracle>(oracle: &mut O, axes: &mut Axes) -> Result<(), O::Error> {
    let mut long = Vec::new();
    for set in sets(&[AxisRole::Inner, AxisRole::Forward, AxisRole::Backward]) {
        let lengths = &axes.of(set.precision).cheap(set.role).lengths;
        long.extend(lengths.iter().filter(|&&length| length >= LONG).map(|&length| (set, length)));
    }
    let mut ask = |lines| {
        oracle.ask("long lengths", &long.iter().map(|(set, length)| set.shape(*length, lines)).collect::<Vec<_>>())
    };
    let (few, many) = (ask(2)?, ask(MANY_LINES)?);
    let is_as_cheap = |usual: Bytes, shape: &Shape, work| {
        work < usual.scale(shape.batch(), MANY_LINES) + shape.spectrum().scale(1, 2)
    };
    let larger = long.iter().zip(few.into_iter().zip(many)).filter_map(|(&(set, length), answers)| match answers {
        (Answer::Work(few), Answer::Work(usual)) if !is_as_cheap(usual, &set.shape(length, 2), few) => {
            Some((set, length, usual))
        }
        _ => None,
    });
    let shape = |(set, length, _): (Set, u64, Bytes), lines| set.shape(length, lines);
    for ((set, length, _), lines) in
        bisect(oracle, larger.collect(), 3..MANY_LINES, shape, |(.., usual), shape, work| {
            is_as_cheap(usual, shape, work)
        })?
    {
        axes.of_mut(set.precision).cheap_mut(set.role).fewest_lines.push((length, lines));
    }
    Ok(())
}

/// For each subject, the first value in `range` whose probe passes `test`, or else the range's end.
fn bisect<O: Oracle, S: Copy>(
    oracle: &mut O,
    subjects: Vec<S>,
    range: std::ops::Range<u64>,
    probe: impl Fn(S, u64) -> Shape,
    test: impl Fn(S, &Shape, Bytes) -> bool,
) -> Result<Vec<(S, u64)>, O::Error> {
    let mut searches: Vec<_> = subjects.into_iter().map(|subject| (subject, range.clone())).collect();
    loop {
        let open: Vec<_> = searches.iter_mut().filter(|(_, range)| !range.is_empty()).collect();
        if open.is_empty() {
            return Ok(searches.into_iter().map(|(subject, range)| (subject, range.start)).collect());
        }
        let shapes: Vec<_> =
            open.iter().map(|(subject, range)| probe(*subject, range.start.midpoint(range.end))).collect();
        for (((subject, range), shape), answer) in open.into_iter().zip(&shapes).zip(oracle.ask("thresholds", &shapes)?)
        {
            let middle = range.start.midpoint(range.end);
            if matches!(answer, Answer::Work(work) if test(*subject, shape, work)) {
                range.end = middle;
            } else {
                range.start = middle + 1;
            }
        }
    }
}
