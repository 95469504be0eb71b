//! The nodes that a plan takes.

use super::Plan;
use crate::phrases::counted;

impl Plan {
    /// The nodes that it takes, where it says how many cards one has.
    pub fn nodes(&self) -> Option<u32> {
        self.target.node_size().map(|size| self.run.cards().div_ceil(size.max(1)))
    }

    /// `1 GPU`, `6 GPUs in 2 nodes` or `8 ranks on 4 GPUs in 1 node`.
    pub fn allocation(&self) -> String {
        let ranks = if self.run.sharing() > 1 { format!("{} ranks on ", self.run.gpus) } else { String::new() };
        let nodes = self.nodes().map_or_else(String::new, |nodes| format!(" in {}", counted(nodes.into(), "node")));
        format!("{ranks}{}{nodes}", counted(self.run.cards().into(), "GPU"))
    }

    /// What to say of a plan that no queue of its cluster takes.
    pub fn beyond_queues(&self) -> Option<String> {
        let (cluster, nodes) = (self.target.known_cluster()?, self.nodes()?);
        let nearest = (!cluster.takes(nodes)).then(|| cluster.queue_for(nodes, None, None).ok())???;
        let (job, limits) = (counted(nodes.into(), "node"), nearest.limits());
        Some(format!("{} has no queue that takes {job} (`{}`: {limits}).", cluster.name, nearest.name))
    }
}
