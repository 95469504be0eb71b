//! Machines, as data: those in `clusters/`, and a centre's own file. docs/clusters.md gives the keys.

mod choice;
mod file;
mod queue;

use std::{collections::BTreeMap, sync::OnceLock};

use serde::{Deserialize, Serialize};

use crate::{InputError, Span, capacity::Capacity, error::nearest, keys::words};
pub use choice::ClusterChoice;
pub(crate) use file::check_word;
pub use queue::{Queue, WallTime};

/// The version of the cluster format that this release reads.
pub const VERSION: u64 = 1;

const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/clusters.rs"));

/// A machine's nodes, and what its centre wants of a job script.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Cluster {
    /// Its name for people.
    pub name: String,
    /// Its card's id.
    pub card: String,
    /// The memory that CUDA sees, for a card that is not listed.
    pub capacity: Option<Capacity>,
    /// The devices that a program sees in each node.
    pub gpus_per_node: u32,
    /// What a job can have of a node's host memory.
    pub host_memory: Option<Capacity>,
    /// How the cards are joined, where they are NVIDIA's.
    pub node_links: Option<NodeLinks>,
    /// What joins the nodes.
    pub network: Option<Network>,
    /// What takes its jobs.
    pub scheduler: Scheduler,
    /// Whether a job must name an account.
    pub needs_account: bool,
    /// The directive that asks for GPUs, in place of the scheduler's usual one.
    pub gpu_request: Option<String>,
    /// The cores to ask for with each GPU.
    pub cpus_per_gpu: Option<u32>,
    /// Directives for every job.
    pub directives: Vec<String>,
    /// Modules to load.
    pub modules: Vec<String>,
    /// What starts the ranks, in place of the scheduler's usual one.
    pub launcher: Option<Launcher>,
    /// The launcher's options.
    pub binding: LauncherOptions,
    /// Variables for every job.
    pub environment: BTreeMap<String, String>,
    /// Variables for a job that uses NVSHMEM.
    pub nvshmem_environment: BTreeMap<String, String>,
    /// In the order in which they are tried.
    pub queue: Vec<Queue>,
    /// What a script's reader should know.
    pub notes: Vec<String>,
    /// Where all this was read.
    pub sources: Vec<String>,
    /// What of it the centre's own pages did not confirm.
    pub unconfirmed: Vec<String>,
}

words! {
    /// How the cards of one node are joined.
    pub enum NodeLinks {
        /// Each card's NVLinks are divided among the others.
        Nvlink = "nvlink",
        /// A switch gives each pair all the links.
        Nvswitch = "nvswitch",
        /// There is no NVLink.
        Pcie = "pcie",
    }
}

/// What joins a cluster's nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Network {
    /// MPI goes through UCX.
    Infiniband,
    /// The same, for all that pricing knows.
    Ethernet,
    /// MPI is Cray's, and NVSHMEM's heap cannot grow.
    Slingshot,
}

/// What takes a cluster's jobs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scheduler {
    /// Slurm.
    #[default]
    Slurm,
    /// PBS Professional, or OpenPBS.
    Pbs,
}

/// What starts a job's ranks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Launcher {
    /// Slurm's own.
    Srun,
    /// The MPI standard's.
    Mpiexec,
    /// Its older name.
    Mpirun,
}

/// The launcher's options, by the kind of job that may have them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LauncherOptions {
    /// For every job.
    pub always: Vec<String>,
    /// For a job that has its nodes to itself, with one rank on each of their GPUs.
    pub full_nodes: Vec<String>,
    /// For a job with one rank to a GPU, none of which needs to see another's.
    pub own_gpu: Vec<String>,
}

impl Scheduler {
    /// Its name for people.
    pub fn label(self) -> &'static str {
        match self {
            Self::Slurm => "Slurm",
            Self::Pbs => "PBS",
        }
    }
}

impl Cluster {
    /// Those in `clusters/`, each with its id.
    pub fn bundled() -> &'static [(&'static str, Self)] {
        static ALL: OnceLock<Vec<(&str, Cluster)>> = OnceLock::new();
        let read = |text| Self::from_toml(text).expect("a test reads every bundled cluster");
        ALL.get_or_init(|| FILES.iter().map(|&(id, text)| (id, read(text))).collect())
    }

    /// The ids of the bundled ones.
    pub fn ids() -> impl Iterator<Item = &'static str> + Clone {
        FILES.iter().map(|(id, _)| *id)
    }

    /// The file of the bundled one with this id.
    pub fn file(id: &str) -> Option<&'static str> {
        FILES.iter().find(|(own, _)| own.eq_ignore_ascii_case(id.trim())).map(|(_, text)| *text)
    }

    /// The bundled one with this id or name, in any case.
    pub fn named(name: &str) -> Option<&'static Self> {
        let is_named = |own: &&str| own.eq_ignore_ascii_case(name.trim());
        Self::bundled()
            .iter()
            .find(|(id, cluster)| [*id, &cluster.name].iter().any(is_named))
            .map(|(_, cluster)| cluster)
    }

    pub(crate) fn has_card(&self, id: &str) -> bool {
        self.card.eq_ignore_ascii_case(id)
    }

    /// A node's host memory. A centre's GB may be GiB, of which the system keeps a part.
    pub fn host_memory(&self) -> Option<Span> {
        let written = self.host_memory.as_ref()?;
        let least = written.size();
        let most = if written.is_in_gb() { least.scale(1 << 30, 1_000_000_000) } else { least };
        Some(Span::new(least, least, most))
    }

    /// The error for a cluster of which nothing says what cards it has. The default card could give a false "fits".
    pub(crate) fn unknown(name: &str) -> InputError {
        let hint = nearest(name, Self::ids()).map(|near| format!(" (did you mean `{near}`?)"));
        let problem = format!("`{name}` is not a known cluster{}", hint.unwrap_or_default());
        let remedy = "`gridroom clusters` lists them. For your own, give its file, or set `card` or `capacity`";
        InputError::new(format!("{problem}; {remedy}")).at_key("cluster")
    }
}
