//! Risks that users can be rid of by how they build or launch the code. A search does so in what it
//! proposes, and the proposal's verdict names the key.

use super::{Proposal, Search};
use crate::{
    Assumption, Plan, Verdict,
    plan::symmetric_size,
    workload::{Change, Place},
};

impl Search {
    /// `proposal` without such risks.
    pub(super) fn settled(&self, proposal: Proposal) -> Proposal {
        let set: Vec<_> = proposal.remedies().into_iter().flat_map(|change| change.set).collect();
        let plan = (!set.is_empty()).then(|| proposal.plan.with(set.iter().map(|(key, value)| (key, value))).ok());
        let Some(mut settled) = plan.flatten().and_then(|plan| self.price(plan)) else { return proposal };
        for (key, value) in set {
            let build = matches!(settled.plan.workload.rules().place(&key, &settled.plan.run), Place::Build(_));
            settled.estimate.assumptions.push(Assumption { decisive: true, build, ..Assumption::new(key, value) });
        }
        settled
    }
}

impl Proposal {
    /// The plan with the size that a job script gives NVSHMEM's heap, if it has a risk for want of one.
    pub fn with_heap_of_script(&self) -> Option<Plan> {
        let change = self.resized_heap().filter(|_| self.plan.target.nvshmem_heap.is_none())?;
        self.plan.with(change.set).ok()
    }

    /// The changes that [`Search::settled`] makes.
    pub(super) fn remedies(&self) -> Vec<Change> {
        let rules = self.plan.workload.rules();
        self.estimate.risks.iter().filter_map(|risk| rules.remedy(risk)).chain(self.resized_heap()).collect()
    }

    /// Where NVSHMEM's heap cannot grow, and its size stands in the way.
    fn resized_heap(&self) -> Option<Change> {
        let estimate = &self.estimate;
        let (enough, fixed) = estimate.heap.and_then(|heap| Some((heap.enough, heap.fixed?)))?;
        let is_too_small = estimate.risks.iter().any(|risk| risk.id == "fixed_heap")
            || estimate.verdict == Verdict::DoesNotFit && fixed < enough;
        let is_too_large = self.plan.target.nvshmem_heap.is_some() && fixed > enough && !estimate.has_room();
        (is_too_small || is_too_large).then(|| {
            let title = format!("Set NVSHMEM_SYMMETRIC_SIZE={}", symmetric_size(enough));
            let cost = "The size holds for this grid and GPU count only.";
            Change::new(title, cost, "nvshmem_heap", &format!("{}MiB", enough.get().div_ceil(1 << 20)))
        })
    }
}
