//! The largest grid. 1024³ can fit where 1023³ does not, so candidates are tried from the largest down.

use std::cmp::Reverse;

use super::{
    Locks, Proposal, Search,
    floor::floor,
    ladder::steps,
    pace::Pace,
    scaling::{Scaling, volume},
};
use crate::{Bytes, Precision};

/// How far an axis may stray from a ratio that is not simple, in percent.
const STRAY: u64 = 5;

impl Search {
    /// The largest grid that fits on the plan's GPUs, among those with even, FFT-friendly lengths.
    ///
    /// The axes that are not locked keep a simple ratio such as 4:2:1 exactly, and any other to
    /// within 5%, unless the code accepts no such grid.
    pub fn largest_grid(&self, locks: Locks) -> Option<Proposal> {
        self.largest_that(Proposal::fits, locks).map(|largest| self.finished(largest))
    }

    /// A grid above `largest` that only a risk keeps from fitting: the largest such.
    pub fn risky_grid(&self, locks: Locks, largest: Option<&Proposal>) -> Option<Proposal> {
        let points = largest.map_or(0, |largest| largest.grid().points());
        let found = self.largest_that(Proposal::has_room, locks)?;
        (found.is_risky() && found.grid().points() > points).then(|| self.finished(found))
    }

    fn largest_that(&self, is_wanted: fn(&Proposal) -> bool, locks: Locks) -> Option<Proposal> {
        let scaling = Scaling::new(self.launched_on(self.current.gpus()), locks)?;
        let (run, budget) = (&scaling.plan.run, self.current.estimate.budget);
        scaling.free.iter().find(|&&axis| scaling.plan.workload.rules().uses_axis(axis))?;
        let one_real_each = (budget * run.cards().into()).get() / run.precision.real().get();
        let most_points = one_real_each.max(points_within(budget, &scaling).unwrap_or(0));
        let ceiling = scaling.ceiling(most_points);
        let (ladder, steps) = (scaling.ladder(ceiling), steps(run.gpus));
        let mut candidates = Vec::new();
        for &lead in ladder.lengths().iter().take_while(|&&lead| lead <= ceiling) {
            let steps = steps.iter().filter(|&&step| lead % step == 0);
            candidates.extend(steps.filter_map(|&step| scaling.scaled(lead, |length| ladder.nearest(length, step))));
        }
        if scaling.plan.workload.rules().narrowest_fft(run).is_some_and(Precision::is_16_bit) {
            // The shortest axis may be a batch, which takes any length.
            for &lead in ladder.lengths().iter().take_while(|&&lead| lead <= ceiling) {
                let snap = |length: u64| if length == lead { lead } else { nearest_power_of_two(length) };
                candidates.extend(scaling.scaled(lead, |length| Some(snap(length))));
            }
        }
        candidates.dedup();
        candidates.retain(|cells| volume(cells) <= most_points);
        let exact = scaling.has_simple_ratio().then_some(0);
        let tier = |cells: &[u64]| {
            exact.into_iter().chain([STRAY]).take_while(|&most| !scaling.keeps_ratio(cells, most)).count()
        };
        candidates.sort_by_cached_key(|cells| (tier(cells), Reverse(volume(cells))));

        let mut pace = Pace::new(&scaling.plan);
        let found = (0u32..).zip(&candidates).find_map(|(position, cells)| {
            let plan = position.is_multiple_of(pace.stride()).then(|| scaling.with(cells))??;
            self.attempt(plan, &mut pace).ok()?.filter(is_wanted)
        });
        // The user's own grid may lie between two candidates.
        let own = self.candidate(scaling.plan).filter(is_wanted);
        own.into_iter().chain(found).max_by_key(|proposal| proposal.grid().points())
    }

    /// The code's own limit, where that and not memory seems to keep `largest` from growing.
    pub fn grid_limit(&self, largest: &Proposal, locks: Locks) -> Option<String> {
        let fills_host = largest.estimate.host.as_ref().is_some_and(|host| !host.has_room_for(host.high.scale(4, 3)));
        if fills_host || largest.estimate.total.high() > largest.estimate.budget.scale(3, 4) {
            return None;
        }
        // Doubling keeps all that divided before.
        let scaling = Scaling::new(largest.plan.clone(), locks)?;
        let lead = scaling.lead(&scaling.cells);
        let refused = |lead| {
            let plan = scaling.with(&scaling.scaled(lead, Some)?)?;
            Some((plan.workload.rules().grid(), floor(&plan).err()?))
        };
        let nearer = (1..8).map(|eighths| lead + lead * eighths / 8);
        let (grid, refusal) = match refused(2 * lead) {
            Some(doubled) => {
                nearer.filter_map(refused).find(|(_, refusal)| refusal.rule == doubled.1.rule).unwrap_or(doubled)
            }
            // Or it takes only such coarse steps that the next has no room.
            None => {
                let has_room = |&lead: &u64| {
                    let points = scaling.scaled(lead, Some).map_or(u64::MAX, |cells| volume(&cells));
                    largest.estimate.total.high().scale(points, volume(&scaling.cells)) <= largest.estimate.budget
                };
                nearer.take_while(has_room).map(refused).collect::<Option<Vec<_>>>()?.into_iter().next()?
            }
        };
        Some(format!("Memory is left, but the code refuses {grid}. {}", refusal.reason))
    }
}

/// The points that `budget` holds, at the bytes a point of the first doubled grid that is over it. Nothing, where
/// those do not grow with the grid.
fn points_within(budget: Bytes, scaling: &Scaling) -> Option<u64> {
    let lead = scaling.lead(&scaling.cells);
    let grids = (0..u32::BITS).map_while(|doublings| scaling.scaled(lead << doublings, Some));
    let plans = grids.map_while(|cells| Some((volume(&cells), scaling.with(&cells)?)));
    let mut floors = plans.filter_map(|(points, plan)| Some((points, floor(&plan).ok()?)));
    let (mut points, own) = floors.next()?;
    let mut bytes = own;
    while bytes <= budget {
        let Some(next) = floors.next() else { break };
        (points, bytes) = next;
    }
    let points = (u128::from(points) * u128::from(budget.get())).checked_div(bytes.get().into())?;
    (bytes > own.min(budget)).then_some(points.try_into().unwrap_or(u64::MAX))
}

fn nearest_power_of_two(length: u64) -> u64 {
    let below = 1 << length.max(1).ilog2();
    if length < below + below / 2 { below } else { below.saturating_mul(2) }
}
