//! Every search's answer for one plan.

use super::{Advice, Fewest, Locks, Proposal, Search};
use crate::{
    InputError, Loaded, Plan, Precision, risk,
    submit::{self, SetupStep},
};

/// All that `gridroom fit` says of a plan.
#[derive(Clone, Debug, PartialEq)]
pub struct Answers {
    /// The plan as it stands, with the warnings of its file.
    pub current: Proposal,
    /// How many GPUs it needs.
    pub fewest: Fewest,
    /// The largest grid that fits on its GPUs.
    pub largest: Option<Proposal>,
    /// A larger grid that only a risk keeps from fitting.
    pub risky_grid: Option<Proposal>,
    /// Whether the grid was not free to change.
    pub is_every_axis_locked: bool,
    /// The code's own limit, where that stops the grid.
    pub grid_limit: Option<String>,
    /// What to change.
    pub advice: Vec<Advice>,
    /// The workload's choices side by side.
    pub alternatives: Vec<Advice>,
    /// What the plan needs that differs from the file and that the file cannot hold.
    pub steps: Vec<SetupStep>,
}

impl Answers {
    /// Runs every search. `search` is one of `loaded`'s.
    pub fn new(search: &Search, locks: Locks, loaded: &Loaded) -> Self {
        let current = loaded.current(search);
        let (fewest, largest) = (search.fewest_gpus(), search.largest_grid(locks));
        let is_unused = !(0..current.grid().len()).any(|axis| current.plan.workload.rules().uses_axis(axis));
        let unused_grid = is_unused.then(|| "No size in this plan depends on the grid.".into());
        Self {
            risky_grid: search.risky_grid(locks, largest.as_ref()),
            is_every_axis_locked: locks.iter().take(current.grid().len()).all(|&locked| locked),
            grid_limit: largest.as_ref().and_then(|largest| search.grid_limit(largest, locks)).or(unused_grid),
            advice: search.advice(&fewest),
            alternatives: search.alternatives(),
            steps: submit::steps(&loaded.unchanged, &current.plan),
            current,
            fewest,
            largest,
        }
    }

    /// The answer to "how many GPUs?" in one sentence, which starts with the count.
    pub fn headline(&self) -> String {
        let Proposal { plan, estimate } = &self.current;
        let place = match plan.target.cluster_name() {
            Some(cluster) => format!("{cluster} ({})", estimate.basis.card_name),
            None => format!("the {}", estimate.basis.card_name),
        };
        let run = format!("{}, on {place}", plan.subject());
        let Some(best) = self.fewest.best() else {
            return match &self.fewest.likely {
                Some(likely) => {
                    format!("{}: likely enough for {run}, but no count is sure to be.", likely.plan.allocation())
                }
                None => format!("No GPU count was found that fits {run}."),
            };
        };
        let conditions = best.estimate.conditions().iter().fold(String::new(), |all, one| format!("{all}, {one}"));
        let count = best.plan.allocation();
        match &risk::ids(&best.estimate.risks)[..] {
            [] => format!("{count}: the fewest that fit {run}{conditions}."),
            ids => {
                format!("{count}, but with a risk ({}): the fewest with room for {run}{conditions}.", ids.join(", "))
            }
        }
    }
}

impl Plan {
    /// The code and the grid. A narrow precision is named too, since it takes another build and halves the answer.
    pub fn subject(&self) -> String {
        let (code, grid) = (self.workload.label(), self.workload.rules().grid());
        match self.run.precision {
            Precision::Double => format!("{code}, {grid}"),
            narrow => format!("{code} in {} precision, {grid}", narrow.name()),
        }
    }
}

impl Loaded {
    /// The plan that `search` starts from, with what reading and probing gave cause to say.
    pub fn current(&self, search: &Search) -> Proposal {
        let Proposal { plan, estimate } = search.current().clone();
        Proposal { plan, estimate: self.with_remarks(estimate) }
    }
}

/// Locks the axes of `plan` that have these `numbers`, counted from 1.
///
/// # Errors
/// If its grid has no such axis.
pub fn locks(numbers: &[i64], plan: &Plan) -> Result<Locks, InputError> {
    let axes = plan.workload.rules().grid().len();
    match numbers.iter().find(|&&number| !(1..=axes as i64).contains(&number)) {
        Some(number) => {
            Err(InputError::new(format!("cannot lock axis {number}: the grid has only {axes} axes, from 1")))
        }
        None => Ok([1, 2, 3, 4].map(|number| numbers.contains(&number))),
    }
}
