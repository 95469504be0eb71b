//! mpirun and srun: running under them, and starting ranks through them.

use std::env;

/// How several ranks come to run a script together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Launch {
    /// This process is one of so many that were launched on this node, and each starts one worker.
    Inherited(u32),
    /// These words start so many ranks of the command that follows them.
    Command(Vec<String>, u32),
}

fn number(variables: &[&str]) -> Option<u32> {
    variables.iter().find_map(|variable| env::var(variable).ok()?.parse().ok())
}

/// This process's rank, or 0 if it runs alone.
pub fn rank() -> u32 {
    number(&["OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID"]).unwrap_or(0)
}

/// Its place among the ranks of its node.
pub(super) fn local_rank() -> usize {
    number(&["OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "PMI_LOCAL_RANK", "SLURM_LOCALID"]).unwrap_or(0) as usize
}

/// Whether a variable ties a process to the launch that it came from.
pub(super) fn is_launch_variable(name: &str) -> bool {
    ["OMPI_COMM_", "PMI_", "PMIX_"].iter().any(|prefix| name.starts_with(prefix))
}

impl Launch {
    /// The launch that this process is part of, if it has several ranks and all are on this node.
    /// One rank on each of many nodes is no such launch: each then calibrates its own node.
    pub fn inherited() -> Option<Self> {
        let ranks = number(&["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"])?;
        let here = number(&["OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "PMI_LOCAL_SIZE"]);
        let is_one_node = here.map_or(number(&["SLURM_STEP_NUM_NODES"]) == Some(1), |here| here == ranks);
        (ranks > 1 && is_one_node).then_some(Self::Inherited(ranks))
    }

    /// `launcher` with `{}` replaced by the number of ranks. No shell reads it.
    pub fn command(launcher: &str, ranks: u32) -> Self {
        Self::Command(launcher.split_whitespace().map(|word| word.replace("{}", &ranks.to_string())).collect(), ranks)
    }

    pub fn ranks(&self) -> u32 {
        let (Self::Inherited(ranks) | Self::Command(_, ranks)) = self;
        *ranks
    }

    /// Whether this process is the one that goes on alone after the ranks have measured together.
    pub fn is_led_from_here(&self) -> bool {
        matches!(self, Self::Command(..)) || rank() == 0
    }
}
