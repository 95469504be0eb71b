//! What to change. Every saving is the difference of two estimates.

use std::cmp::Reverse;

use super::{
    Fewest, Locks, MOST_GPUS, Proposal, Search,
    floor::floor,
    ladder::{Ladder, Use, steps},
    scaling::Scaling,
};
use crate::{Bytes, Grid, Plan, Precision, Risk, fft::is_bluestein, keys::Field, workload::Change};

/// A smaller saving is not worth a line.
const WORTH_SAYING: Bytes = Bytes::mib(1);
/// How far an axis of a nearby grid may be from the user's, in percent.
pub(super) const NEARBY: u64 = 7;
/// The block that GPU codes most often pad an axis to.
const WARP: u64 = 32;

/// One thing to do differently, and what comes of it.
#[derive(Clone, Debug, PartialEq)]
pub struct Advice {
    /// What to do, what it costs, and the keys that it sets.
    pub change: Change,
    /// The expected total now, less the expected total after. Zero for an alternative that takes more.
    /// Nothing if either plan is unsupported, or the change only removes a risk.
    pub saving: Option<Bytes>,
    /// The plan with the change made.
    pub after: Proposal,
}

impl Search {
    /// The changes that save memory, the largest saving first, and then those that remove a risk. For a
    /// plan that is unsupported, the changes that make it run, the best verdict first. Another grid is
    /// proposed only if some count has room for it.
    pub fn advice(&self, fewest: &Fewest) -> Vec<Advice> {
        let now = self.settled(self.current.clone());
        let changes = self.changes().into_iter().filter_map(|change| self.apply(change));
        let all = changes.chain(self.nearby_grid(&now, fewest)).chain(self.other_gpus(&now, fewest));
        let all =
            all.filter_map(|advice| advice.if_it_helps(&now)).filter_map(|advice| self.if_it_can_run(advice, fewest));
        let remedies = self.current.remedies().into_iter().filter_map(|change| self.apply(change));
        let remedies =
            remedies.map(|advice| Advice { saving: advice.saving.filter(|saving| *saving >= WORTH_SAYING), ..advice });
        let mut advice: Vec<_> = all.chain(remedies).chain(fewest.ways_out.iter().cloned()).collect();
        advice.sort_by_cached_key(|advice| (Reverse(advice.saving), advice.after.estimate.verdict));
        advice
    }

    /// The changes to try, other than the grid and the GPU count.
    pub(super) fn changes(&self) -> Vec<Change> {
        let plan = &self.current.plan;
        let mut changes = plan.workload.rules().changes(&plan.run);
        if plan.run.precision == Precision::Double {
            let cost = "About 7 significant digits in place of 16.";
            changes.push(Change::new("Use single precision", cost, "precision", "single"));
        }
        if plan.run.nccl != Some(false) {
            let cost = "NVSHMEM falls back on its own collectives, which may be slower.";
            changes.push(Change::new("Keep NVSHMEM from loading NCCL", cost, "nccl", "false"));
        }
        changes.extend(self.current.pool_changes());
        changes
    }

    /// Nothing, if it leads to a grid for which no count has room. Otherwise its cost names one that has.
    fn if_it_can_run(&self, mut advice: Advice, fewest: &Fewest) -> Option<Advice> {
        if advice.after.grid() != self.current.grid() && !advice.after.has_room() {
            let run = self.with_room(&advice.after, fewest).or_else(|| {
                let found = self.around(advice.after.plan.clone())?.count_gpus();
                found
                    .certain
                    .or(found.risky.filter(|risky| fewest.best().is_none_or(|best| !risky.is_riskier_than(best))))
            })?;
            let outcome = if run.fits() { "fits" } else { "has room" };
            advice.change.cost += &format!(" It then {outcome} on {}.", run.plan.allocation());
        }
        Some(advice)
    }

    /// `changed` on the count that the plan needs, or a little more, if it has room there and no further risk.
    fn with_room(&self, changed: &Proposal, fewest: &Fewest) -> Option<Proposal> {
        let best = fewest.best()?;
        let around = self.around(changed.plan.clone())?;
        around.accepted_from(best.gpus()).find(|run| run.has_room() && !run.is_riskier_than(best))
    }

    /// The first few counts that the code accepts, from `gpus` up to twice as many.
    fn accepted_from(&self, gpus: u32) -> impl Iterator<Item = Proposal> {
        let plans = (gpus..=(2 * gpus).min(gpus + 256).min(MOST_GPUS)).map(|gpus| self.launched_on(gpus));
        let accepted = plans.filter(|plan| floor(plan).is_ok()).take(4);
        accepted.filter_map(|plan| self.candidate(plan)).filter(Proposal::is_supported)
    }

    /// The workload's choices side by side, in its own order, larger and unsupported ones included.
    pub fn alternatives(&self) -> Vec<Advice> {
        let plan = &self.current.plan;
        plan.workload.rules().alternatives(&plan.run).into_iter().filter_map(|change| self.apply(change)).collect()
    }

    fn apply(&self, mut change: Change) -> Option<Advice> {
        let changed = self.current.plan.with(change.set.iter().map(|(key, value)| (key, value))).ok()?;
        let after = self.propose(changed.clone())?;
        if after.plan != changed {
            change.set.extend(differences(&changed, &after.plan));
        }
        Some(self.compare(change, after))
    }

    fn compare(&self, change: Change, after: Proposal) -> Advice {
        let saving = self.current.estimate.total.expected() - after.estimate.total.expected();
        Advice { change, saving: (self.current.is_supported() && after.is_supported()).then_some(saving), after }
    }

    /// Advice for a plan that a search made, with the keys in which it differs.
    pub(super) fn describe(&self, title: String, cost: String, after: Proposal) -> Advice {
        self.compare(Change { title, cost, set: differences(&self.current.plan, &after.plan) }, after)
    }

    /// The count that makes room or removes a risk; else the first that the code accepts from twice as many,
    /// or for a refused plan from as many.
    fn other_gpus(&self, now: &Proposal, fewest: &Fewest) -> Option<Advice> {
        let after = match fewest.best() {
            Some(best) if best.gpus() > now.gpus() || best.fits() && now.is_risky() => best.clone(),
            best => {
                let from = if now.is_supported() { 2 * now.gpus() } else { now.gpus() };
                let next = self
                    .accepted_from(from)
                    .find(|next| best.is_none_or(|best| next.has_room() && !next.is_riskier_than(best)));
                next.map(|next| self.finished(next)).or_else(|| best.filter(|_| !now.is_supported()).cloned())?
            }
        };
        let (cards_now, cards) = (self.current.plan.run.cards(), after.plan.run.cards());
        let cost = match cards.abs_diff(cards_now) {
            0 => "Nothing: only the layout of the ranks changes.".into(),
            more if cards > cards_now => format!("{more} more to queue and pay for, and more communication."),
            fewer => format!("{fewer} fewer to share the work."),
        };
        Some(self.describe(format!("Run on {}", after.plan.allocation()), cost, after))
    }

    /// A grid within a few percent that saves more than its size explains: less padding, or less work area.
    /// For a refused plan, the nearest that is accepted; and likewise where the layout brings a risk.
    fn nearby_grid(&self, now: &Proposal, fewest: &Fewest) -> Option<Advice> {
        let scaling = Scaling::new(self.launched_on(self.current.gpus()), Locks::default())?;
        let longest = scaling.cells.iter().copied().max()?;
        let ladder = Ladder::new(Use::Transforms, scaling.plan.run.gpus, 2 * longest);
        let steps = steps(scaling.plan.run.gpus);
        let options = |axis: usize| {
            let (length, posts) = (scaling.cells[axis], scaling.plan.workload.rules().fence_posts(axis));
            let unpadded = ((length + posts) / WARP * WARP).checked_sub(posts);
            // A length with a large prime factor would slow the transform, and few GPU counts divide it.
            let unpadded = unpadded.filter(|&cells| cells > 0 && !is_bluestein(cells));
            let friendly = steps.iter().flat_map(|&step| [ladder.below(length, step), ladder.above(length, step)]);
            let near = |option: &u64| option.abs_diff(length) * 100 <= length * NEARBY;
            friendly
                .chain([unpadded, Some(length)])
                .map(|option| option.filter(near).unwrap_or(length))
                .collect::<Vec<_>>()
        };
        let options: Vec<_> = (0..scaling.cells.len()).map(options).collect();
        let grids: Vec<Vec<_>> =
            (0..options[0].len()).map(|kind| options.iter().map(|lengths| lengths[kind]).collect()).collect();

        let points = self.current.grid().points();
        let is_sound =
            |proposal: &Proposal| proposal.is_supported() && proposal.estimate.risks.iter().all(Risk::is_lasting);
        let weight = |proposal: &Proposal| match (is_sound(proposal), is_sound(now)) {
            (false, _) => u64::MAX,
            (true, false) => distance(now.grid(), proposal.grid()),
            // What it would take with the user's number of points. A larger grid gets no credit.
            (true, true) => {
                proposal.estimate.total.expected().scale(points, proposal.grid().points().min(points)).get()
            }
        };
        let can_run = |proposal: &Proposal| {
            proposal.has_room() || fewest.best().is_none() || self.with_room(proposal, fewest).is_some()
        };
        let clearly_below = |weight: u64| weight - weight / 100;
        let mut tried = vec![scaling.cells.clone()];
        let mut best = (scaling.cells.clone(), None);
        let mut to_beat = clearly_below(weight(now));
        // First all axes at once, since a refusal or a slow kernel may need them all mended, then each alone.
        let alone = scaling.free.iter().map(std::slice::from_ref);
        for axes in [scaling.free.as_slice()].into_iter().chain(alone) {
            let start = best.0.clone();
            for grid in &grids {
                let mut cells = start.clone();
                axes.iter().for_each(|&axis| cells[axis] = grid[axis]);
                if tried.contains(&cells) {
                    continue;
                }
                tried.push(cells.clone());
                let proposal = scaling.with(&cells).and_then(|plan| self.candidate(plan));
                if let Some(proposal) = proposal.filter(|proposal| weight(proposal) < to_beat && can_run(proposal)) {
                    to_beat = clearly_below(weight(&proposal));
                    best = (cells, Some(proposal));
                }
            }
        }
        let after = self.finished(best.1?);
        Some(self.describe(format!("Use the nearby grid {}", after.grid()), grid_cost(now, &after), after))
    }
}

/// What it costs to take the grid of `after`.
pub(super) fn grid_cost(now: &Proposal, after: &Proposal) -> String {
    let (points, new_points) = (now.grid().points(), after.grid().points());
    let tenths = (u128::from(new_points.abs_diff(points)) * 1000).div_ceil(points.into());
    let direction = if new_points < points { "fewer" } else { "more" };
    format!("{}.{}% {direction} points; data made for the old grid must be remade.", tenths / 10, tenths % 10)
}

impl Advice {
    /// Nothing, unless it makes the plan run or fit, saves memory or removes a risk. A new risk is worth it only for room.
    fn if_it_helps(self, now: &Proposal) -> Option<Self> {
        let after = &self.after;
        let makes_room = after.has_room() && !now.has_room();
        if !after.is_supported() || now.is_supported() && after.is_riskier_than(now) && !makes_room {
            return None;
        }
        match self.saving {
            Some(saving) if saving < WORTH_SAYING => {
                (makes_room || now.is_riskier_than(after)).then_some(Self { saving: None, ..self })
            }
            _ => Some(self),
        }
    }
}

/// The keys that make `new` of `old`.
fn differences(old: &Plan, new: &Plan) -> Vec<(String, String)> {
    let (old_keys, keys) = (old.keys(), new.keys());
    let changed = new.fields().filter(|field| old_keys.get(field.key) != keys.get(field.key));
    let text = |field: &Field| keys.get(field.key).map(|value| field.kind.write(value)).unwrap_or_default();
    changed.map(|field| (field.key.to_owned(), text(field))).collect()
}

/// The axes' relative changes added up, in millionths.
fn distance(from: Grid, to: Grid) -> u64 {
    from.iter().zip(to.iter()).map(|(from, to)| from.abs_diff(*to) * 1_000_000 / from).sum()
}
