//! Keeps a search short however long its plan is. Work is counted, not timed, so that the answers
//! are the same on every machine.

use serde_json::Value;

use super::{
    Proposal, Search,
    floor::{floor_of, job},
};
use crate::{Bytes, Plan, demand::Refusal};

/// The work after which a search starts to skip candidates: about a second of it.
const ALLOWANCE: u64 = 12_000_000;
/// What even the shortest plan costs to copy and check.
const LEAST_WORK: u64 = 16;
/// How many times the work of making a job it takes to price it.
const PRICING: u64 = 4;

/// The operations of a formula that take as long as an event.
const OPERATIONS_AN_EVENT: u64 = 2;

/// The work that a search has done, in events of a demand.
pub(super) struct Pace {
    spent: u64,
    for_each_plan: u64,
}

impl Search {
    /// Prices a candidate unless it is bound to be over the budget, and counts the work.
    pub(super) fn attempt(&self, plan: Plan, pace: &mut Pace) -> Result<Option<Proposal>, Refusal> {
        Ok(pace.is_worth_pricing(&plan, self.current.estimate.budget)?.then(|| self.candidate(plan)).flatten())
    }
}

impl Pace {
    pub fn new(plan: &Plan) -> Self {
        let entries: usize = plan.keys().values().filter_map(Value::as_array).map(Vec::len).sum();
        // A job may be refused only after each entry has been given its item and its event.
        Self { spent: 0, for_each_plan: LEAST_WORK + work(2 * entries) }
    }

    /// Whether `plan` may be within `budget`, and so is to be priced.
    fn is_worth_pricing(&mut self, plan: &Plan, budget: Bytes) -> Result<bool, Refusal> {
        self.spent += self.for_each_plan;
        let job = job(plan).inspect_err(|refusal| {
            self.spent += if refusal.rule == Refusal::TOO_MUCH { ALLOWANCE / 4 } else { 0 };
        })?;
        let is_worth_it = floor_of(&job, plan) <= budget;
        let making: u64 = job.ranks.iter().map(|demand| work(demand.items.len() + demand.events.len())).sum();
        self.spent += job.effort / OPERATIONS_AN_EVENT;
        self.spent += making * if is_worth_it { 1 + PRICING } else { 1 };
        Ok(is_worth_it)
    }

    /// How far apart the candidates now are. It is 1 within the allowance, and then doubles so
    /// quickly that the rest takes no longer again.
    pub fn stride(&self) -> u32 {
        let doublings = self.spent.saturating_sub(ALLOWANCE).div_ceil(ALLOWANCE / 16);
        1 << doublings.min(16)
    }
}

/// Some steps look at all the others, which shows only in demands far longer than a real code's.
fn work(steps: usize) -> u64 {
    let length = steps as u64;
    length + length * length / 128
}
