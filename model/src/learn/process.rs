//! What a process holds beside its arrays: its kernels, its host memory, and work areas beyond the tables.

use std::collections::BTreeSet;

use super::{
    bound::{Bound, bound, in_proportion},
    counts::Count,
    exact::{Rows, Solver},
    expression::{Expression::Rank, Function},
    sheet::{Array, Place, Rule, constant},
};
use crate::{
    Bytes, Catalog,
    cards::Card,
    fft::{FftPlan, WorkArea},
    plan::{Capacity, Target},
    recording::{Kernels, Recording, Step, Trace},
    work_area,
};

/// The name by which a description's pool knows that the framework's kernels are listed.
const KERNELS: &str = "kernels";
/// What is expected, and allowed for, where NVML was not read.
const UNREAD: Kernels = Kernels { at_peak: Bytes::mib(32), most: Bytes::mib(512) };
/// A smaller card's context is smaller by up to this, which hides as much of the kernels.
const SMALLER_CONTEXT: Bytes = Bytes::mib(320);
/// Kernels differ by this much between sizes without growing.
const SCATTER: Bytes = Bytes::mib(48);

/// The card with a bundled profile that a recording was made on.
pub(super) fn measured_card(recording: &Recording) -> Option<Card> {
    let catalog = Catalog::bundled();
    let mut profiles = catalog.profiles();
    let found = profiles.find(|(_, file)| Some(&file.profile().device.name) == recording.header.card.as_ref());
    found.map(|(card, _)| card.clone())
}

/// A risk, if cuFFT took more for a plan than the tables allow it. Callbacks and padded layouts are not recorded.
pub(super) fn unexpected_work_area(recordings: &[&Recording]) -> Option<Rule> {
    /// Less than this is lost in the margin.
    const TOLERANCE: Bytes = Bytes::mib(8);
    let catalog = Catalog::bundled();
    let (shape, work) = recordings.iter().find_map(|recording| {
        let card = measured_card(recording).map(|card| card.id);
        // A capacity alone is a card of which nothing is known.
        let capacity = Capacity::try_from("80GiB".to_owned()).ok().filter(|_| card.is_none());
        let cufft = recording.header.cufft.as_deref().and_then(|cufft| cufft.parse().ok());
        let target = Target { card, capacity, cufft, ..Target::default() };
        let plans = recording.traces.iter().flat_map(|trace| &trace.steps).filter_map(Step::plan);
        let plans = plans.filter(|plan| plan.work > TOLERANCE && !plan.is_strided && plan.narrow.is_none());
        BTreeSet::from_iter(plans.map(|plan| (plan.shape, plan.work))).into_iter().find(|&(shape, work)| {
            let area = work_area(&FftPlan::Cufft(shape), &target, &catalog).map(|prediction| prediction.area);
            matches!(area, Ok(WorkArea::Needs(area)) if work > area.span.high() + TOLERANCE)
        })
    })?;
    let message = format!("cuFFT took {work} for the plan {shape}, which is more than the tables give it.");
    Some(Rule::risk("unexpected_work_area", None, message))
}

pub(super) fn kernels_of(recording: &Recording) -> Kernels {
    let all = || recording.traces.iter().filter_map(|trace| trace.kernels);
    let fullest = recording.traces.iter().max_by_key(|trace| trace.peak()).and_then(|trace| trace.kernels);
    let Kernels { at_peak, .. } = fullest.or(all().max()).unwrap_or(UNREAD);
    let most = all().map(|kernels| kernels.most).max().unwrap_or(UNREAD.most);
    let hidden = if measured_card(recording).is_some() { Bytes::ZERO } else { SMALLER_CONTEXT };
    // Thread stacks grow with a card's multiprocessors.
    Kernels { at_peak, most: most.scale(13, 10) + hidden + Bytes::mib(16) }
}

pub(super) fn fixed_kernels(Kernels { at_peak, most }: Kernels) -> Array {
    let [size, high] = [at_peak - Bytes::new(1 << 19), most].map(|size| constant(size.round_up(Bytes::mib(1))));
    Array { low: Some(0.into()), high: Some(high), place: Place::OutsidePool, ..Array::new(KERNELS, 1, size) }
}

/// It is the same at every size, unless the program has a way to take memory that the recorder does not see.
pub(super) fn kernels(recordings: &[&Recording], solver: &Solver) -> Array {
    let all: Vec<_> = recordings.iter().map(|recording| kernels_of(recording)).collect();
    let mut seen: Vec<_> = all.iter().map(|kernels| kernels.at_peak).collect();
    let rows = Rows::new(seen.iter().map(|size| Some(size.get() as i64)));
    seen.sort_unstable();
    let (largest, spread) = (seen[seen.len() - 1], seen[seen.len() - 1] - seen[0]);
    let most = all.iter().map(|kernels| kernels.most).max().unwrap_or_default() + spread + Bytes::mib(16);
    let fixed = fixed_kernels(Kernels { at_peak: seen[seen.len() * 2 / 3], most });
    if spread <= SCATTER {
        return fixed;
    }
    let Bound { expected, high, error, .. } = bound(&rows, &[], solver);
    let high = Some(high.with(Function::Max, constant(most)));
    let has_a_trend = error * (largest.get() as f64) < spread.get() as f64 / 8.0;
    Array { size: if has_a_trend { expected } else { fixed.size.clone() }, high, ..fixed }
}

/// Rank 0 often gathers what the others do not.
fn host_peaks(recording: &Recording) -> [Option<Bytes>; 2] {
    let most = |is_first: bool| {
        recording
            .traces
            .iter()
            .filter(|trace| (trace.rank == 0) == is_first)
            .filter_map(|trace: &Trace| trace.host)
            .max()
    };
    [most(true), most(false)]
}

/// `peaks` has each run's, of rank 0 and of the others.
fn host_arrays(peaks: &[[Option<Bytes>; 2]], array: impl Fn(&str, Vec<Option<Bytes>>) -> Option<Array>) -> Vec<Array> {
    let stands_out = |[first, others]: &[Option<Bytes>; 2]| {
        first.zip(*others).is_some_and(|(first, others)| first > others.scale(11, 10))
    };
    let on = |array: Option<Array>, when| {
        array.map(|array| Array { count: Count { number: 1.into(), when }, place: Place::Host, ..array })
    };
    let those = |which: usize| peaks.iter().map(|peaks| peaks[which]).collect();
    let arrays = match peaks.iter().any(stands_out) {
        true => [
            on(array("Host memory of rank 0", those(0)), Some(Rank.with(Function::Equal, 0))),
            on(array("Host memory", those(1)), Some(Rank.with(Function::Greater, 0))),
        ],
        false => {
            [on(array("Host memory", peaks.iter().map(|[first, others]| *first.max(others)).collect()), None), None]
        }
    };
    arrays.into_iter().flatten().collect()
}

pub(super) fn fixed_host(recording: &Recording) -> Vec<Array> {
    host_arrays(&[host_peaks(recording)], |name, peaks| Some(Array::new(name, 1, constant(peaks[0]?))))
}

pub(super) fn host(recordings: &[&Recording], solver: &Solver) -> Vec<Array> {
    host_arrays(&Vec::from_iter(recordings.iter().map(|recording| host_peaks(recording))), |name, peaks| {
        let rows = Some(Rows::new(peaks.into_iter().map(|peak| Some(peak?.get() as i64))))
            .filter(|rows| !rows.runs.is_empty())?;
        let Bound { expected, high, low, .. } = bound(&rows, &[], solver);
        // In small runs the program itself hides much of the growth.
        let high = high.with(Function::Max, in_proportion(&rows, solver.vocabulary));
        Some(Array { low: Some(low), high: Some(high), ..Array::new(name, 1, expected) })
    })
}
