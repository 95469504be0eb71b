//! What would make a plan fit that no GPU count does. Each way is a whole run, with its own count.

use super::{
    Advice, Fewest, Locks, Proposal, Search,
    advice::{NEARBY, grid_cost},
    floor::job,
    ladder::{Ladder, Use},
    scaling::Scaling,
};
use crate::{Plan, Risk, Verdict, factors::is_friendly, workload::Change};

/// What the lengths of a rounder grid are multiples of, the most divisible first.
const ROUND: [u64; 3] = [64, 16, 4];

impl Search {
    /// For a search that found no count that fits.
    pub(super) fn ways_out(&self, fewest: &Fewest) -> Vec<Advice> {
        let has_key = |risk: &Risk| risk.settles.is_some();
        let risky = fewest.risky.as_ref();
        if fewest.is_cut_short() || risky.is_some_and(|risky| risky.estimate.risks.iter().all(has_key)) {
            return Vec::new();
        }
        let sound = risky.and_then(|risky| self.most_without_risks(risky));
        let settings = sound.as_ref().and_then(|sound| self.lighter_settings(sound));
        let card = sound.as_ref().and_then(|sound| self.larger_card(sound));
        let grid = self.rounder_grid().or_else(|| self.smaller_grid(risky?));
        let grid =
            grid.map(|after| (format!("Use the grid {}", after.grid()), grid_cost(&self.current, &after), after));
        let way = |(title, cost, after): (String, String, Proposal)| {
            let title = format!("{title}, on {}", after.plan.allocation());
            Advice { saving: None, ..self.describe(title, cost, after) }
        };
        [settings, card, grid].into_iter().flatten().map(way).collect()
    }

    /// The searches around a variant of the plan.
    pub(super) fn around(&self, plan: Plan) -> Option<Self> {
        Some(Self { current: self.price(plan)?, catalog: self.catalog.clone(), overrides: self.overrides.clone() })
    }

    /// The plan on the most ranks, below those of `risky`, at which its code has none of those risks.
    fn most_without_risks(&self, risky: &Proposal) -> Option<Plan> {
        let is_known =
            |risk: &Risk| risky.estimate.risks.iter().any(|known| known.id == risk.id && risk.settles.is_none());
        // A risk that is not the code's own is the same on any count.
        job(&risky.plan).ok()?.risks.iter().find(|risk| is_known(risk))?;
        let counts = (1..risky.gpus()).rev().filter(|&gpus| gpus <= 128 || is_friendly(gpus.into()));
        counts
            .map(|gpus| self.launched_on(gpus))
            .find(|plan| job(plan).is_ok_and(|job| !job.risks.iter().any(is_known)))
    }

    /// One change that makes `sound` fit, or else all of them together.
    fn lighter_settings(&self, sound: &Plan) -> Option<(String, String, Proposal)> {
        let changes = self.changes();
        let fitting = |changes: &[Change]| {
            let plan = sound.with(changes.iter().flat_map(|change| change.set.clone())).ok()?;
            self.propose(plan).filter(Proposal::fits)
        };
        let alone = changes.iter().find_map(|change| {
            Some((change.title.clone(), change.cost.clone(), fitting(std::slice::from_ref(change))?))
        });
        alone.or_else(|| {
            let (mut needed, mut after) = (changes.clone(), fitting(&changes)?);
            for index in (0..needed.len()).rev() {
                let fewer = [&needed[..index], &needed[index + 1..]].concat();
                if let Some(enough) = fitting(&fewer) {
                    (needed, after) = (fewer, enough);
                }
            }
            let titles: Vec<_> = needed.iter().map(|change| &*change.title).collect();
            let costs: Vec<_> = needed.iter().map(|change| &*change.cost).collect();
            Some((titles.join(" + "), costs.join(" "), after))
        })
    }

    /// The smallest card on which `sound` fits.
    fn larger_card(&self, sound: &Plan) -> Option<(String, String, Proposal)> {
        let fitting = self.around(sound.clone())?.on_every_card().into_iter().filter_map(|priced| {
            let has_hope = priced.estimate.verdict <= Verdict::Borderline;
            has_hope.then(|| self.propose(priced.plan)).flatten().filter(Proposal::fits)
        });
        let after = fitting.min_by_key(|after| after.estimate.capacity.low())?;
        Some((format!("Move to the {}", after.estimate.basis.card_name), "Another machine.".into(), after))
    }

    /// A grid within a few percent that more counts divide, on the fewest that fit.
    fn rounder_grid(&self) -> Option<Proposal> {
        let scaling = Scaling::new(self.current.plan.clone(), Locks::default())?;
        let ladder = Ladder::new(Use::Transforms, 1, 2 * scaling.cells.iter().max()?);
        let rounded = |step| {
            let near = |&length: &u64| {
                let round =
                    ladder.nearest(length, step).filter(|round| round.abs_diff(length) * 100 <= length * NEARBY);
                round.unwrap_or(length)
            };
            scaling.cells.iter().map(near).collect::<Vec<_>>()
        };
        let mut grids = ROUND.map(rounded).to_vec();
        grids.dedup();
        grids.retain(|cells| *cells != scaling.cells);
        grids.iter().find_map(|cells| self.around(scaling.with(cells)?)?.count_gpus().certain)
    }

    /// A large grid of the plan's shape that fits on fewer GPUs than `risky` has.
    fn smaller_grid(&self, risky: &Proposal) -> Option<Proposal> {
        let largest = |gpus: &u32| self.around(self.launched_on(*gpus))?.largest_grid(Locks::default());
        let is_round = |gpus: &u32| *gpus >> gpus.trailing_zeros() <= 7;
        let counts: Vec<_> = (1..risky.gpus()).filter(is_round).collect();
        let (mut best, mut others) = (largest(counts.first()?)?, &counts[1..]);
        while let Some(middle) = others.get(others.len() / 2) {
            match largest(middle).filter(|found| found.grid().points() < risky.grid().points()) {
                Some(found) => (best, others) = (found, &others[others.len() / 2 + 1..]),
                None => others = &others[..others.len() / 2],
            }
        }
        Some(best)
    }
}
