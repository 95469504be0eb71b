//! What Slurm has granted a job, which `sbatch`'s options can make less than its script asked for.

use std::env;

use gridroom_model::{InputError, Plan};

/// `plan` on the job's own nodes and memory. `cards` are those that it sees on this node, if that is known.
pub fn apply(plan: &Plan, cards: Option<u32>) -> Result<Plan, InputError> {
    // To Slurm, no memory means all of the node's.
    let number = |name| env::var(name).ok()?.parse::<u32>().ok().filter(|&number| number > 0);
    let Some(nodes) = number("SLURM_JOB_NUM_NODES") else { return Ok(plan.clone()) };
    let ranks = plan.run.gpus.div_ceil(nodes);
    let sharing = cards.map_or(1, |cards| ranks.div_ceil(cards)).max(plan.run.sharing());
    let mut changes =
        vec![("gpus_per_node", ranks.div_ceil(sharing).to_string()), ("ranks_per_gpu", sharing.to_string())];
    if let Some(mib) = number("SLURM_MEM_PER_NODE") {
        let parts = if plan.workload.rules().has_host_memory_per_rank() { ranks } else { 1 };
        changes.push(("host_memory", format!("{}MiB", mib.div_ceil(parts))));
    }
    plan.with(changes)
}
