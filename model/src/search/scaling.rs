//! Scales a plan's grid, keeping its ratio.

use super::ladder::{Ladder, Use};
use crate::{
    Grid, Plan,
    factors::{gcd, is_friendly},
    limits,
};

/// A ratio such as 4:2:1 is kept exactly if its smallest term is at most this.
const SIMPLE_TERM: u64 = 8;

/// Which axes keep their length, in the workload's order. The others keep their ratio.
pub type Locks = [bool; 4];

/// A plan's grid as the lengths that must divide and factor well, ready to be scaled.
pub(super) struct Scaling {
    pub plan: Plan,
    /// Points less fence posts.
    pub cells: Vec<u64>,
    /// The axes that may change.
    pub free: Vec<usize>,
}

impl Scaling {
    /// Nothing if every axis is locked. A flat axis stays flat.
    pub fn new(plan: Plan, locks: Locks) -> Option<Self> {
        let cells = cells(&plan);
        let free: Vec<_> = (0..cells.len()).filter(|&axis| !locks[axis] && cells[axis] > 1).collect();
        (!free.is_empty()).then_some(Self { plan, cells, free })
    }

    /// The length of the shortest free axis, by which the others are scaled.
    pub fn lead(&self, cells: &[u64]) -> u64 {
        self.free.iter().min_by_key(|&&axis| self.cells[axis]).map_or(1, |&axis| cells[axis])
    }

    /// The lengths in proportion to `lead`, each moved by `snap`.
    pub fn scaled(&self, lead: u64, snap: impl Fn(u64) -> Option<u64>) -> Option<Vec<u64>> {
        let (mut cells, from) = (self.cells.clone(), u128::from(self.lead(&self.cells)));
        for &axis in &self.free {
            cells[axis] = snap(u64::try_from((u128::from(cells[axis]) * u128::from(lead) + from / 2) / from).ok()?)?;
        }
        Some(cells)
    }

    /// The plan with these lengths.
    pub fn with(&self, cells: &[u64]) -> Option<Plan> {
        let rules = self.plan.workload.rules();
        let points: Vec<_> = cells.iter().enumerate().map(|(axis, cells)| cells + rules.fence_posts(axis)).collect();
        let grid = Grid::new(&points).ok()?;
        let mut plan = self.plan.clone();
        plan.workload.rules_mut().set_grid(grid);
        Some(plan)
    }

    /// Whether every free axis is within `percent` of the plan's ratio.
    pub fn keeps_ratio(&self, cells: &[u64], percent: u64) -> bool {
        let (from, to) = (u128::from(self.lead(&self.cells)), u128::from(self.lead(cells)));
        self.free.iter().all(|&axis| {
            let ideal = u128::from(self.cells[axis]) * to;
            (u128::from(cells[axis]) * from).abs_diff(ideal) * 100 <= ideal * u128::from(percent)
        })
    }

    pub fn has_simple_ratio(&self) -> bool {
        let lengths = self.free.iter().map(|&axis| self.cells[axis]);
        let unit = lengths.clone().fold(0, gcd);
        self.lead(&self.cells) / unit <= SIMPLE_TERM && lengths.into_iter().all(|length| is_friendly(length / unit))
    }

    /// The largest lead length, to a factor of two, at which the grid has at most `points`.
    pub fn ceiling(&self, points: u64) -> u64 {
        let is_within = |lead: &u64| self.scaled(*lead, Some).is_some_and(|cells| volume(&cells) <= points);
        (1..limits::AXIS_LENGTH.most.ilog2()).map(|power| 1 << power).take_while(is_within).last().unwrap_or(1) * 2
    }

    /// The lengths to choose from, for lead lengths up to `lead`.
    pub fn ladder(&self, lead: u64) -> Ladder {
        let job = self.plan.workload.rules().job(&self.plan.run);
        let has_none = job.is_ok_and(|job| job.ranks.iter().all(|demand| demand.plans().next().is_none()));
        let longest = self.scaled(lead, Some).and_then(|cells| self.free.iter().map(|&axis| cells[axis]).max());
        let most = longest.map_or(u64::MAX, |longest| longest.saturating_mul(2));
        Ladder::new(if has_none { Use::Storage } else { Use::Transforms }, self.plan.run.gpus, most)
    }
}

/// A plan's points less its fence posts, for each axis.
pub(super) fn cells(plan: &Plan) -> Vec<u64> {
    let rules = plan.workload.rules();
    rules.grid().iter().enumerate().map(|(axis, points)| points.saturating_sub(rules.fence_posts(axis))).collect()
}

pub(super) fn volume(cells: &[u64]) -> u64 {
    cells.iter().fold(1, |volume, &length| volume.saturating_mul(length))
}
