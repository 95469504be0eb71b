//! What the user wants to run. A plan knows no bytes of its own making.

mod changes;
mod job;
mod keys;
mod nodes;
mod own_input;
mod text;

use crate::{InputError, clusters::ClusterChoice, limits, risk, workload::Workload};
pub use crate::{
    capacity::Capacity,
    heap_setting::{HeapSetting, symmetric_size},
    run::Run,
    target::Target,
};

/// The version of the plan format that this release writes.
pub const VERSION: u64 = 1;

/// A workload, how it is launched, and what it is to fit on.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    /// The code and its settings.
    pub workload: Workload,
    /// How it is built and launched.
    pub run: Run,
    /// The hardware and libraries.
    pub target: Target,
}

impl Plan {
    /// Checks the values that types do not.
    ///
    /// # Errors
    /// Names the first key whose value makes no sense.
    pub fn check(&self) -> Result<(), InputError> {
        let Self { workload, run, target } = self;
        for (key, count, limit) in [
            ("gpus", Some(run.gpus), limits::GPUS),
            ("ranks_per_gpu", run.ranks_per_gpu, limits::PER_NODE),
            ("gpus_per_node", target.gpus_per_node, limits::PER_NODE),
        ] {
            limit.check_positive(count.unwrap_or(1).into()).map_err(|error| error.at_key(key))?;
        }
        let cluster = target.cluster.as_ref().map(ClusterChoice::name);
        for (key, text) in [("title", run.title.as_deref()), ("card", target.card.as_deref()), ("cluster", cluster)] {
            limits::check_text(text).map_err(|error| error.at_key(key))?;
        }
        let accept = run.accept.as_deref().unwrap_or_default();
        limits::ENTRIES.check(accept.len() as u64).map_err(|error| error.at_key("accept"))?;
        accept.iter().try_for_each(|id| check_risk_id(id, workload)).map_err(|error| error.at_key("accept"))?;
        if !(0.0..100.0).contains(&target.margin()) {
            return Err(InputError::new("a margin is a percentage from 0 to below 100").at_key("margin"));
        }
        workload.rules().check(run)
    }

    /// This plan with the workload's own layout made to agree with the ranks launched.
    #[must_use]
    pub fn with_agreeing_layout(&self) -> Self {
        let mut plan = self.clone();
        if plan.workload.rules().ranks().is_some_and(|ranks| ranks != plan.run.gpus) {
            plan.workload.rules_mut().set_ranks(plan.run.gpus);
        }
        plan
    }
}

fn check_risk_id(id: &str, workload: &Workload) -> Result<(), InputError> {
    limits::check_name(id)?;
    let ids = [risk::IDS, &workload.rules().risk_ids()].concat();
    match ids.iter().any(|known| known.eq_ignore_ascii_case(id)) {
        true => Ok(()),
        false => Err(InputError::unknown("risk", id, ids)),
    }
}
