//! What the user wants to run. A plan knows no bytes of its own making.

mod changes;
pub mod form;
mod heap;
mod keys;
mod text;

use serde::{Deserialize, Serialize};

use crate::{
    Bytes, InputError, Precision, Risk,
    clusters::{ClusterChoice, NodeLinks},
    limits,
    profile::ProfileId,
    risk,
    version::{CudaVersion, CufftVersion, NvshmemVersion},
    workload::Workload,
};
use form::{Field, Kind};
pub use heap::{HeapSetting, symmetric_size};
pub(crate) use keys::fields_of;
pub use keys::{Keys, from_keys};
pub(crate) use text::{inline, table};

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

/// The keys that every workload shares and may read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Run {
    /// The user's name for this run.
    pub title: Option<String>,
    /// Ranks launched.
    pub gpus: u32,
    /// Ranks that share each card, if more than one.
    pub ranks_per_gpu: Option<u32>,
    /// The width of the code's reals.
    pub precision: Precision,
    /// Whether NVSHMEM loads NCCL, as it does unless told not to.
    pub nccl: Option<bool>,
    /// The ids of the risks that the user takes.
    pub accept: Option<Vec<String>>,
    /// The host memory that the job has on each node.
    pub host_memory: Option<Capacity>,
}

/// The keys that only pricing and job scripts read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Target {
    /// A card's id. Without one it is the profile's card, or else [`crate::cards::DEFAULT`].
    pub card: Option<String>,
    /// The profile to price with. Without one the catalogue's best for the card is used.
    pub profile: Option<ProfileId>,
    /// The CUDA toolkit, which implies a cuFFT.
    pub cuda: Option<CudaVersion>,
    /// The cuFFT release. It overrides `cuda`.
    pub cufft: Option<CufftVersion>,
    /// Replaces the card's capacity.
    pub capacity: Option<Capacity>,
    /// The share of the capacity to keep free, in percent.
    pub margin: Option<f64>,
    /// The machine.
    pub cluster: Option<ClusterChoice>,
    /// Cards in each node.
    pub gpus_per_node: Option<u32>,
    /// How they are joined.
    pub node_links: Option<NodeLinks>,
    /// NVSHMEM's release.
    pub nvshmem: Option<NvshmemVersion>,
    /// Whether its heap grows.
    pub nvshmem_heap: Option<HeapSetting>,
}

/// A capacity that the user gave, kept as they wrote it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Capacity {
    written: String,
    size: Bytes,
}

impl Default for Run {
    fn default() -> Self {
        Self {
            title: None,
            gpus: 1,
            ranks_per_gpu: None,
            precision: Precision::Double,
            nccl: None,
            accept: None,
            host_memory: None,
        }
    }
}

impl Run {
    /// The keys of a [`Run`].
    pub const FORM: &[Field] = &[
        Field::new("title", "Title", Kind::Text, "A name for this run, shown to whoever opens its link."),
        Field::new("gpus", "GPUs", Kind::Integer, "The number of ranks launched, one for each GPU unless they share."),
        Field::new(
            "ranks_per_gpu",
            "Ranks per GPU",
            Kind::Integer,
            "Ranks that share one card. Each pays in full. 1 unless set.",
        ),
        Field::new("precision", "Precision", Kind::Choice(Precision::NAMES), "The width of the code's reals."),
        Field::new("nccl", "NVSHMEM loads NCCL", Kind::Flag, "It does unless the job sets NVSHMEM_DISABLE_NCCL=1."),
        Field::new("accept", "Accepted risks", Kind::Words, "The ids of risks that you know do not apply to this run."),
        Field::new(
            "host_memory",
            "Host memory",
            Kind::Text,
            "What the job has on each node, like 480GiB; for FEAT3, what each rank has. The cluster's unless set.",
        ),
    ];

    /// Whether the user takes this risk.
    pub fn accepts(&self, risk: &Risk) -> bool {
        self.accept.iter().flatten().any(|id| id.eq_ignore_ascii_case(&risk.id))
    }

    /// Ranks on the fullest card.
    pub fn sharing(&self) -> u32 {
        self.ranks_per_gpu.unwrap_or(1).clamp(1, self.gpus.max(1))
    }

    /// Cards in use.
    pub fn cards(&self) -> u32 {
        self.gpus.div_ceil(self.sharing())
    }
}

impl Target {
    /// The keys of a [`Target`].
    pub const FORM: &[Field] = &[
        Field::new("card", "Card", Kind::Text, "The GPU model."),
        Field::new(
            "profile",
            "Profile",
            Kind::Text,
            "The calibration to price with. The newest for the card unless set.",
        ),
        Field::new(
            "cuda",
            "CUDA version",
            Kind::Text,
            "The toolkit that the code links, like 12.8, 12.4.1 or nvhpc-25.3. Unless set, the range covers 11.8 and later.",
        ),
        Field::new("cufft", "cuFFT version", Kind::Text, "The library's own version, in place of the CUDA version."),
        Field::new(
            "capacity",
            "Capacity",
            Kind::Text,
            "The memory that CUDA sees on one card, like 63.4GiB. The card's unless set.",
        ),
        Field::new("margin", "Margin (%)", Kind::Number, "The share of the card to keep free. 5 unless set."),
        Field::new(
            "cluster",
            "Cluster",
            Kind::NameOrTable,
            "A known machine, which implies its card, its nodes and its job script; or your own machine's name or file.",
        ),
        Field::new("gpus_per_node", "GPUs per node", Kind::Integer, "For node counts, job scripts and NCCL's buffers."),
        Field::new(
            "node_links",
            "Links in a node",
            Kind::Choice(&["nvlink", "nvswitch", "pcie"]),
            "How a node's cards are joined, which sizes NCCL's buffers. Unless set, the cluster's, or any.",
        ),
        Field::new("nvshmem", "NVSHMEM version", Kind::Text, "Like 3.4.5. From 3.5 on it keeps more of its heap."),
        Field::new(
            "nvshmem_heap",
            "NVSHMEM heap",
            Kind::Text,
            "`dynamic`, or the NVSHMEM_SYMMETRIC_SIZE of a fixed heap, like 8GiB. Slingshot clusters need a fixed one.",
        ),
    ];

    /// The cuFFT release that the plan names, itself or through a toolkit that is known.
    pub fn said_cufft(&self) -> Option<CufftVersion> {
        self.cufft.or(self.cuda.and_then(CudaVersion::cufft))
    }

    /// The margin in percent.
    pub fn margin(&self) -> f64 {
        self.margin.unwrap_or(5.0)
    }

    /// What of `size` may be used.
    pub(crate) fn less_margin(&self, size: Bytes) -> Bytes {
        size.scale(((100.0 - self.margin()) * 1e4) as u64, 1_000_000)
    }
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

impl Capacity {
    /// Its size.
    pub fn size(&self) -> Bytes {
        self.size
    }

    pub(crate) fn is_in_gb(&self) -> bool {
        self.written.trim_end().to_ascii_lowercase().ends_with("gb")
    }
}

impl TryFrom<String> for Capacity {
    type Error = InputError;
    fn try_from(written: String) -> Result<Self, InputError> {
        let size = written.parse()?;
        if size < Bytes::mib(1) {
            return Err(InputError::new(format!("`{written}` is under 1 MiB; give a unit, like 63.4GiB")));
        }
        Ok(Self { written, size })
    }
}

impl From<Capacity> for String {
    fn from(capacity: Capacity) -> Self {
        capacity.written
    }
}
