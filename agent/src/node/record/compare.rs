//! Whether a program asks for the same memory in a dry run as in a real one.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, Instant},
};

use anyhow::Result;
use gridroom_model::{
    Bytes, Grid,
    recording::format::{Event, Op},
};

use super::{
    Manner, Recorder, Run,
    confine::Confinement,
    program::{AXES, Size},
};

/// Large enough that a field is shared in the dry run.
const MOST_POINTS: u64 = 1 << 22;
/// One of the driver's pages.
const TOLERANCE: Bytes = Bytes::mib(2);

/// A dry run has less to do than a real one. It gets this, beside ten times as long.
const PATIENCE: Duration = Duration::from_secs(10);

pub enum Comparison {
    Same(Size),
    Differs(Size, String),
    /// Why there was none.
    Impossible(String),
}

/// What one rank asked for.
#[derive(Default)]
pub struct Summary {
    sizes: BTreeSet<Bytes>,
    plans: BTreeSet<(Vec<u64>, u64)>,
    /// The most that was allocated at once.
    pub peak: Bytes,
    /// NVML's highest figure.
    pub used: Option<Bytes>,
}

pub fn summaries(events: &[Event]) -> BTreeMap<u32, Summary> {
    let mut ranks: BTreeMap<u32, (Summary, BTreeMap<u64, Bytes>, Bytes)> = BTreeMap::new();
    for event in events {
        let Some((summary, live, held)) = event.rank.map(|rank| ranks.entry(rank).or_default()) else { continue };
        match &event.op {
            Op::Take(take) => {
                summary.sizes.insert(take.bytes);
                live.insert(take.id, take.bytes);
                *held += take.bytes;
            }
            Op::Free { id, .. } => *held -= live.remove(id).unwrap_or_default(),
            Op::Fft(plan) => _ = summary.plans.insert((plan.n.clone(), plan.batch)),
            _ => {}
        }
        (summary.peak, summary.used) = (summary.peak.max(*held), summary.used.max(event.used));
    }
    ranks.into_iter().map(|(rank, (summary, ..))| (rank, summary)).collect()
}

/// Runs a small version of `size` both ways.
pub fn compare(recorder: &Recorder, size: &Size, confinement: Confinement) -> Result<Comparison> {
    let Some(grid) = size.grid.filter(|_| AXES.iter().any(|axis| recorder.program.uses(axis))) else {
        return Ok(Comparison::Impossible("the command has no {nx}, {ny} or {nz} to make it small with".into()));
    };
    let run = |size: &Size, is_dry, time_limit| {
        recorder.record(size, Manner { is_dry, scratch: Some(confinement), is_quiet: true, time_limit }, None)
    };
    let mut cause = String::new();
    for grid in smaller(grid).into_iter().take_while(|_| !recorder.is_interrupted()) {
        let size = Size { grid: Some(grid), ..size.clone() };
        let started = Instant::now();
        let real = run(&size, false, None)?;
        let time_limit = Some(10 * started.elapsed() + PATIENCE);
        match &real.fault {
            Some(fault) => cause = format!("a real run at {size} failed: {fault}\n{}", real.last_words),
            None => {
                return Ok(match difference(&real, &run(&size, true, time_limit)?) {
                    Some(difference) => Comparison::Differs(size, difference),
                    None => Comparison::Same(size),
                });
            }
        }
    }
    Ok(Comparison::Impossible(cause))
}

/// Halving the longest axis keeps what divides it, and keeps an odd one odd, as a mesh of 2^k + 1 points needs.
/// For a program that refuses that, a cube follows.
fn smaller(grid: Grid) -> Vec<Grid> {
    let mut halved = grid.to_vec();
    while halved.iter().product::<u64>() > MOST_POINTS {
        let longest = halved.iter().copied().max().unwrap_or(1);
        halved.iter_mut().filter(|length| **length == longest).for_each(|length| *length = length.div_ceil(2));
    }
    let cube = vec![1 << (MOST_POINTS.ilog2() / grid.len() as u32); grid.len()];
    let mut grids = Vec::from_iter([halved, cube].iter().filter_map(|lengths| Grid::new(lengths).ok()));
    grids.dedup();
    grids
}

fn difference(real: &Run, dry: &Run) -> Option<String> {
    if let Some(fault) = &dry.fault {
        return Some(format!("the dry run failed: {fault}"));
    }
    let (real, dry, nothing) = (summaries(&real.events), summaries(&dry.events), Summary::default());
    real.keys().chain(dry.keys()).find_map(|rank| {
        let [real, dry] = [&real, &dry].map(|ranks| ranks.get(rank).unwrap_or(&nothing));
        if let Some(size) = real.sizes.symmetric_difference(&dry.sizes).max() {
            let which = if real.sizes.contains(size) { "real" } else { "dry" };
            Some(format!("only the {which} run allocated {} bytes at once", size.get()))
        } else if real.plans != dry.plans {
            Some("they made different FFT plans".into())
        } else {
            let peaks = [Some((real.peak, dry.peak)), real.used.zip(dry.used)];
            let (real, dry) = peaks.into_iter().flatten().find(|(real, dry)| real.distance(*dry) > TOLERANCE)?;
            Some(format!("the real run's peak was {real}, and the dry run's {dry}"))
        }
    })
}
