//! The hardware and libraries that a plan is to fit on.

use serde::{Deserialize, Serialize};

use crate::{
    Bytes,
    capacity::Capacity,
    clusters::{Cluster, ClusterChoice, Network, NodeLinks, Scheduler},
    heap_setting::HeapSetting,
    keys::{ValueKind, keys},
    profile::ProfileId,
    version::{CudaVersion, CufftVersion, NvshmemVersion},
};

keys! {
    /// The keys that only pricing and job scripts read.
    #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
    pub struct Target {
        /// The GPU model.
        #[key("Card", unset = "the profile's or the cluster's, or else an H100")]
        pub card: Option<String>,
        /// The calibration to price with.
        #[key("Profile", kind = ValueKind::Text, unset = "the newest for the card")]
        pub profile: Option<ProfileId>,
        /// The toolkit that the code links, like 12.8, 12.4.1 or nvhpc-25.3.
        #[key("CUDA version", kind = ValueKind::Text, unset = "the range covers 11.8 and later")]
        pub cuda: Option<CudaVersion>,
        /// The library's own version, in place of the CUDA version.
        #[key("cuFFT version", kind = ValueKind::Text)]
        pub cufft: Option<CufftVersion>,
        /// The memory that CUDA sees on one card, like 63.4GiB.
        #[key("Capacity", kind = ValueKind::Text, unset = "the card's")]
        pub capacity: Option<Capacity>,
        /// The share of the card to keep free.
        #[key("Margin (%)", default = 5.0)]
        pub margin: Option<f64>,
        /// A known machine, which implies its card, its nodes and its job script; or your own machine's name or file.
        #[key("Cluster", kind = ValueKind::NameOrTable)]
        pub cluster: Option<ClusterChoice>,
        /// For node counts, job scripts and NCCL's buffers.
        #[key("GPUs per node", unset = "the cluster's")]
        pub gpus_per_node: Option<u32>,
        /// How a node's cards are joined, which sizes NCCL's buffers.
        #[key("Links in a node", unset = "the cluster's, or any")]
        pub node_links: Option<NodeLinks>,
        /// Like 3.8 or 3.4.5. From 3.5 on it keeps more of its heap.
        #[key("NVSHMEM version", kind = ValueKind::Text)]
        pub nvshmem: Option<NvshmemVersion>,
        /// `dynamic`, or the NVSHMEM_SYMMETRIC_SIZE of a fixed heap, like 8GiB. Slingshot clusters need a fixed one.
        #[key("NVSHMEM heap", kind = ValueKind::Text)]
        pub nvshmem_heap: Option<HeapSetting>,
    }
}

impl Target {
    /// Whether anything in it says which card the run is for.
    pub fn names_card(&self) -> bool {
        self.card.is_some() || self.capacity.is_some() || self.profile.is_some() || self.cluster.is_some()
    }

    /// The cuFFT release that the plan names, itself or through a toolkit that is known.
    pub fn said_cufft(&self) -> Option<CufftVersion> {
        self.cufft.or(self.cuda.and_then(CudaVersion::cufft))
    }

    /// What of `size` may be used.
    pub(crate) fn less_margin(&self, size: Bytes) -> Bytes {
        size.scale(((100.0 - self.margin()) * 1e4) as u64, 1_000_000)
    }

    /// The plan's cluster, unless it has none or only a name for it.
    pub fn known_cluster(&self) -> Option<&Cluster> {
        self.cluster.as_ref()?.known()
    }

    /// The name for people of the cluster that the plan is for.
    pub fn cluster_name(&self) -> Option<&str> {
        self.known_cluster().map(|cluster| &*cluster.name).or(self.cluster.as_ref().map(ClusterChoice::name))
    }

    /// Cards in each node: the plan's own figure, or else its cluster's.
    pub fn node_size(&self) -> Option<u32> {
        self.gpus_per_node.or_else(|| Some(self.known_cluster()?.gpus_per_node))
    }

    /// What takes the plan's job.
    pub fn scheduler(&self) -> Scheduler {
        self.known_cluster().map(|cluster| cluster.scheduler).unwrap_or_default()
    }

    /// The capacity that the plan, or else its cluster, gives for `card`.
    pub(crate) fn given_capacity(&self, card: &str) -> Option<Bytes> {
        let clusters = || self.known_cluster().filter(|cluster| cluster.has_card(card))?.capacity.as_ref();
        self.capacity.as_ref().or_else(clusters).map(Capacity::size)
    }

    pub(crate) fn network(&self) -> Option<Network> {
        self.known_cluster()?.network
    }
}
