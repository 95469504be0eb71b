//! A plan's job: its workload's, unless the nodes rule it out.

use super::Plan;
use crate::{
    Risk,
    demand::{Job, Refusal},
    workload::GpuChoice,
};

/// The GPUs that a node of unknown size is taken to have.
const USUAL_NODE: u32 = 4;
/// The most that one is likely to have.
const LARGEST_NODE: u32 = 16;

impl Plan {
    /// What each kind of rank asks of its device.
    pub(crate) fn job(&self) -> Result<Job, Refusal> {
        let risk = self.check_one_node()?;
        let mut job = self.workload.rules().job(&self.run)?;
        job.risks.extend(risk);
        Ok(job)
    }

    /// The most ranks that a code of one process can have.
    pub(crate) fn most_ranks_of_one_process(&self) -> Option<u32> {
        let cards = self.target.node_size().unwrap_or(LARGEST_NODE);
        (self.workload.rules().gpu_choice() == GpuChoice::OneProcess)
            .then(|| cards * self.run.ranks_per_gpu.unwrap_or(1))
    }

    fn check_one_node(&self) -> Result<Option<Risk>, Refusal> {
        let Some(most) = self.most_ranks_of_one_process() else { return Ok(None) };
        let rule = format!("{} is one process, so all its GPUs must be in one node", self.workload.label());
        let reason = match self.target.node_size() {
            Some(size) if self.run.gpus > most => format!("{rule}, which has {size}."),
            None if self.run.gpus > most => format!("{rule}. Set `gpus_per_node` if yours has over {LARGEST_NODE}."),
            None if self.run.cards() > USUAL_NODE => {
                let message = format!("{rule}, and many have only {USUAL_NODE}.");
                return Ok(Some(Risk::new("one_node", message).settled_by("gpus_per_node")));
            }
            _ => return Ok(None),
        };
        Err(Refusal::new("one_node", reason))
    }
}
