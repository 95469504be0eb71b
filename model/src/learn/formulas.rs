//! The steps from recordings to a description, in order.

use super::{
    counts::Counter,
    coverage,
    entries::Lessons,
    exact::Solver,
    expression::Point,
    moments::{Probe, fullest},
    parameters::Parameters,
    plans::Plans,
    process,
    rest::Rest,
    roles::roles,
    sheet::{Rule, Sheet},
    sizes::{Family, Sizes},
    timeline::{Sample, Timeline},
    vocabulary::Vocabulary,
    whole_grid,
};
use crate::{
    Grid, InputError,
    recording::{Recording, Trace},
};

/// Of a run's ranks these first ones are learned from, with the last and the fullest.
const FIRST_RANKS: u32 = 4;
/// A bound that missed a run by more than this share of itself is not to be trusted.
const WILD: f64 = 0.15;
/// Unless it holds less than this share of the peak.
const SLIGHT: f64 = 0.005;

pub(super) struct Formulas {
    pub sheet: Sheet,
    /// The share of the largest run's peak that is bounded, and not exact.
    pub bounded: f64,
    /// By what share the fullest listed moment may fall short of the peak.
    pub shortfall: f64,
}

/// `runs` has the grid of each recording.
pub(super) fn find(runs: &[(Grid, &Recording)], parameters: &Parameters) -> Result<Formulas, InputError> {
    let mut runs = runs.to_vec();
    runs.sort_by_cached_key(|(grid, run)| {
        (parameters.values(run), run.header.ranks, std::cmp::Reverse(grid.points()), *grid, run.peak())
    });
    let point = |(grid, run): &(Grid, &Recording)| Point {
        grid: *grid,
        ranks: run.header.ranks,
        rank: 0,
        parameters: parameters.values(run),
    };
    let vocabulary = Vocabulary::new(runs.iter().map(point).collect(), parameters);
    let recordings: Vec<_> = runs.iter().map(|(_, recording)| *recording).collect();
    let pool = recordings.iter().find_map(|recording| recording.header.pool_off);
    let line_up = |families: &[Family]| {
        let timeline = Timeline::new(samples(&recordings, &vocabulary.runs), families)?;
        let (roles, mut solver) = (roles(&timeline, pool), Solver::new(&vocabulary));
        let sizes = Sizes::find(&timeline, &roles, &mut solver);
        Ok::<_, InputError>((timeline, roles, sizes, solver))
    };
    let (mut timeline, mut roles, mut sizes, mut solver) = line_up(&[])?;
    // Steps that were paired wrongly have no formula. The formulas of the others tell them apart.
    let is_in_step = timeline.slots.iter().flatten().all(Option::is_some);
    if !is_in_step && roles.iter().zip(&sizes.of_slot).any(|(role, family)| role.is_array && family.is_none()) {
        (timeline, roles, sizes, solver) = line_up(&sizes.families)?;
    }
    let counter = Counter::new(&vocabulary, timeline.samples.iter().map(|sample| &sample.point).collect());
    let plans = Plans::find(&timeline, &counter, &mut solver);
    solver.renew_sums();
    let mut by_size: Vec<_> = (0..timeline.samples.len()).collect();
    by_size.sort_by_key(|&sample| std::cmp::Reverse(timeline.samples[sample].trace.most_held));
    let names = recordings.iter().flat_map(|recording| recording.names.clone()).collect();
    let largest = *by_size.first().ok_or_else(|| InputError::new("no recording has any event"))?;
    let lessons = Lessons {
        timeline: &timeline,
        roles: &roles,
        sizes: &sizes,
        plans: &plans,
        counter: &counter,
        names: &names,
        largest,
    };
    let group = |slot| plans.of_slot.get(&slot).copied().unwrap_or(usize::MAX);
    let moments = fullest(&timeline, &roles, group, probes(&lessons, &by_size));
    let (phases, rests): (Vec<_>, Vec<Rest>) =
        moments.slots.iter().map(|&moment| lessons.at(moment, &mut solver)).unzip();

    let mut sheet = Sheet { parameters: parameters.declared(), ..Sheet::default() };
    sheet.add_moments(phases);
    let bounded = rests.iter().map(|rest| rest.share).fold(0.0, f64::max);
    let points = |sample: &Sample| (sample.point.grid.points() / u64::from(sample.point.ranks)).max(1) as f64;
    let larger = timeline.samples.iter().filter(|sample| points(sample) * 2.0 >= points(&timeline.samples[largest]));
    let per_point = larger.map(|sample| sample.trace.most_held.get() as f64 / points(sample)).fold(0.0, f64::max);
    coverage::add(&mut sheet, &vocabulary, per_point, bounded < SLIGHT);
    sheet.whole_run.arrays.insert(0, process::kernels(&recordings, &solver));
    sheet.whole_run.arrays.extend(process::host(&recordings, &solver));
    sheet.keys.extend(pool.map(|pool| ("pool", serde_json::json!(pool))));

    let doubts = [
        (
            rests.iter().any(|rest| rest.error > WILD && rest.share > SLIGHT),
            "unexplained_size",
            "Some arrays follow no rule in the grid, the ranks and the parameters. They may depend on the data.",
        ),
        (plans.has_unexplained, "unexplained_fft", "An FFT's lengths follow no rule, so its work area is not counted."),
        (
            timeline.samples.iter().any(|sample| sample.trace.has_foreign_plan),
            "learned_cufftmp",
            "The program uses cuFFTMp, whose heap grows in steps that small runs do not show.",
        ),
    ];
    sheet
        .rules
        .extend(doubts.into_iter().filter(|(holds, ..)| *holds).map(|(_, id, message)| Rule::risk(id, None, message)));
    Ok(Formulas { sheet, bounded, shortfall: moments.shortfall })
}

fn samples<'a>(recordings: &[&'a Recording], runs: &[Point]) -> Vec<Sample<'a>> {
    let mut samples = Vec::new();
    for (run, (recording, point)) in recordings.iter().zip(runs).enumerate() {
        let fullest = recording.traces.iter().rev().max_by_key(|trace| trace.most_held).map(|trace| trace.rank);
        let is_wanted =
            |trace: &&Trace| trace.rank < FIRST_RANKS || trace.rank + 1 == point.ranks || Some(trace.rank) == fullest;
        let traces = recording.traces.iter().filter(is_wanted).filter(|trace| !trace.steps.is_empty());
        samples.extend(traces.map(|trace| Sample { run, point: Point { rank: trace.rank, ..point.clone() }, trace }));
    }
    samples
}

/// Each sample as it was, and as it would be on far larger grids, on more ranks and with larger settings.
fn probes<'a>(lessons: &'a Lessons, by_size: &'a [usize]) -> impl Iterator<Item = Probe> + 'a {
    /// The samples that are stretched in every way.
    const STRETCHED: usize = 6;
    let timeline = lessons.timeline;
    let is_whole =
        Vec::from_iter((0..timeline.slots.len()).map(|slot| whole_grid::per_point(timeline, slot).is_some()));
    let probe = move |sample: usize, to: Point, rarity: f64| {
        let from = &timeline.samples[sample].point;
        let growth = |slot: usize| {
            let sharing = if is_whole[slot] { 1.0 } else { f64::from(to.ranks) / f64::from(from.ranks) };
            to.grid.points() as f64 / from.grid.points() as f64 / sharing
        };
        let families: Vec<_> =
            lessons.sizes.families.iter().map(|family| family.fit.expression.at(&to) as f64).collect();
        let plans: Vec<_> = lessons.plans.kinds.iter().map(|kind| kind[0].data().at(&to) as f64).collect();
        let size = |(slot, all): (usize, &Vec<Option<super::timeline::Seen>>)| {
            let recorded = || Some(all[sample]?.buffer()?.bytes.get() as f64 * growth(slot));
            let family = lessons.sizes.of_slot[slot].or_else(|| lessons.sizes.of_mixed.get(&slot)?[sample]);
            let array = all[sample].and(family).map(|family| families[family]).or_else(recorded);
            let array = array.map(|size| if all.iter().all(Option::is_some) { size } else { size * rarity });
            array.or(lessons.plans.of_slot.get(&slot).map(|&kind| plans[kind])).unwrap_or(0.0)
        };
        Probe { sample, sizes: timeline.slots.iter().enumerate().map(size).collect() }
    };
    let stretched = |sample: usize, factor: &dyn Fn(usize) -> u64| {
        let point = &timeline.samples[sample].point;
        let lengths: Vec<_> = point.grid.iter().enumerate().map(|(axis, length)| length * factor(axis)).collect();
        Point { grid: Grid::new(&lengths).unwrap_or(point.grid), ..point.clone() }
    };
    let each = by_size.iter().enumerate().flat_map(move |(place, &sample)| {
        let point = &timeline.samples[sample].point;
        let stretched = |factor: &dyn Fn(usize) -> u64| stretched(sample, factor);
        let large = stretched(&|_| 8);
        let mut all = vec![(large.clone(), 1.0), (point.clone(), 1.0)];
        if place < STRETCHED {
            all.extend((0..point.grid.len()).map(|flat| (stretched(&|axis| if axis == flat { 1 } else { 32 }), 1.0)));
        }
        for index in 0..point.parameters.len() {
            let mut larger = large.clone();
            larger.parameters[index] *= 8;
            all.extend([(larger.clone(), 1.0), (larger, 8.0)]);
        }
        all.into_iter().map(move |(to, rarity)| (sample, to, rarity))
    });
    // On many ranks faces, and what one rank gathers, outgrow a rank's own fields.
    let shared = by_size.iter().copied().filter(|&sample| timeline.samples[sample].point.ranks > 1).take(STRETCHED);
    let spread = shared.flat_map(move |sample| {
        let (large, huge) = (stretched(sample, &|_| 8), stretched(sample, &|_| 32));
        let thinnest = large.grid.iter().copied().min().and_then(|length| length.try_into().ok()).unwrap_or(1);
        let on = |point: &Point, ranks: u32| (sample, Point { ranks: point.ranks.max(ranks), ..point.clone() }, 1.0);
        [on(&large, 256), on(&large, thinnest), on(&huge, 4096), on(&huge, 65_536)]
    });
    each.chain(spread).map(move |(sample, to, rarity)| probe(sample, to, rarity))
}
