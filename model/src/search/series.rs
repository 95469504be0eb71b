//! The data of the charts. Every point is a real estimate.

use super::{
    Fewest, Locks, MOST_GPUS, Proposal, Search,
    floor::floor,
    ladder::steps,
    scaling::{Scaling, cells},
};
use crate::{Grid, Span, Verdict, factors::is_friendly};

/// The stretches into which the grid chart is cut. Each has a friendly and an awkward size at most.
const STRETCHES: u64 = 24;
/// How many refused counts in a row the GPU chart looks past.
const PATIENCE: usize = 32;

/// One point of a chart. The capacity and the budget are those of the plan's own estimate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SeriesPoint {
    /// Its place on the horizontal axis: the rank count, or the points along the shortest free axis.
    pub x: u64,
    /// Ranks launched.
    pub gpus: u32,
    /// The grid.
    pub grid: Grid,
    /// Memory for each GPU.
    pub total: Span,
    /// Whether it fits.
    pub verdict: Verdict,
    /// Whether the grid's lengths have no prime factor above 7.
    pub is_friendly: bool,
    /// Whether it is the plan as it stands.
    pub is_current: bool,
}

impl Search {
    /// Memory against the GPU count, ascending, for counts that the code accepts around the plan's and
    /// the fewest. They are about evenly spread on a logarithmic axis.
    pub fn by_gpus(&self, fewest: &Fewest) -> Vec<SeriesPoint> {
        let marked = [&fewest.likely, &fewest.risky, &fewest.certain].into_iter().flatten().chain([&self.current]);
        let marked: Vec<_> = marked.map(Proposal::gpus).collect();
        let first = marked.iter().min().map_or(1, |least| (least / 8).max(1));
        let last = marked.iter().max().map_or(1, |most| (most * 4).clamp(16, MOST_GPUS));
        // Every count up to 8, then four for each doubling.
        let stride = |gpus: u32| 1 << gpus.ilog2().saturating_sub(2);
        let starts = std::iter::successors(Some(1 << first.ilog2()), |&gpus| Some(gpus + stride(gpus)));
        let accepted = starts.take_while(|&gpus| gpus <= last).filter_map(|start| {
            (start..start + stride(start)).take(PATIENCE).find(|&gpus| floor(&self.launched_on(gpus)).is_ok())
        });
        // Slabs divide evenly at the plan's own count times or over a power of two, if anywhere.
        let related = marked.iter().flat_map(|gpus| [gpus / 4, gpus / 2, *gpus, gpus * 2, gpus * 4]);
        let counts = accepted.chain(related.filter(|gpus| (1..=MOST_GPUS).contains(gpus)));
        let mut counts: Vec<_> = counts.map(u64::from).collect();
        counts.sort_unstable();
        counts.dedup();
        counts
            .into_iter()
            .filter_map(|gpus| self.point(gpus, &self.candidate(self.launched_on(gpus as u32))?))
            .collect()
    }

    /// Memory against the grid's size, ascending, from below the smaller of the plan's grid and
    /// `largest` to above the larger. Friendly and awkward lengths alternate, which shows the FFT's cliffs.
    pub fn by_grid(&self, locks: Locks, largest: Option<&Proposal>) -> Vec<SeriesPoint> {
        let Some(scaling) = Scaling::new(self.launched_on(self.current.gpus()), locks) else { return Vec::new() };
        let mut samples = vec![scaling.cells.clone()];
        samples.extend(largest.map(|largest| cells(&largest.plan)).filter(|cells| cells.len() == scaling.cells.len()));
        let leads = samples.iter().map(|cells| scaling.lead(cells));
        let (first, last) = (leads.clone().min().unwrap_or(2) * 3 / 4, leads.max().unwrap_or(2) * 5 / 4 + 2);
        let (ladder, steps) = (scaling.ladder(last), steps(scaling.plan.run.gpus));
        let awkward_steps = [1, scaling.plan.run.gpus.into()].into_iter().chain(steps.iter().copied());
        let is_accepted = |cells: &Vec<u64>| scaling.with(cells).is_some_and(|plan| floor(&plan).is_ok());
        let width = (last - first).div_ceil(STRETCHES);
        for start in (0..STRETCHES).map(|stretch| first + stretch * width) {
            let here = |lead: &u64| (start..start + width).contains(lead);
            let mut friendly = steps.iter().filter_map(|&step| {
                scaling.scaled(ladder.above(start, step).filter(here)?, |length| ladder.nearest(length, step))
            });
            let mut awkward = awkward_steps.clone().filter_map(|step| {
                let mut leads = (start.div_ceil(step)..).map(|times| times * step).take_while(here);
                scaling.scaled(leads.find(|&lead| !is_friendly(lead))?, |length| Some(length.next_multiple_of(step)))
            });
            samples.extend(friendly.find(is_accepted));
            samples.extend(awkward.find(is_accepted));
        }
        let mut points: Vec<SeriesPoint> = Vec::new();
        for proposal in samples.iter().filter_map(|cells| self.candidate(scaling.with(cells)?)) {
            let x = scaling.lead(&proposal.grid());
            if let Err(place) = points.binary_search_by_key(&x, |point| point.x)
                && let Some(point) = self.point(x, &proposal)
            {
                points.insert(place, point);
            }
        }
        points
    }

    fn point(&self, x: u64, proposal: &Proposal) -> Option<SeriesPoint> {
        let (gpus, grid) = (proposal.gpus(), proposal.grid());
        proposal.is_supported().then(|| SeriesPoint {
            x,
            gpus,
            grid,
            total: proposal.estimate.total,
            verdict: proposal.estimate.verdict,
            is_friendly: cells(&proposal.plan).into_iter().all(is_friendly),
            is_current: (gpus, grid) == (self.current.gpus(), self.current.grid()),
        })
    }
}
