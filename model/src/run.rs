//! How a workload is built and launched.

use serde::{Deserialize, Serialize};

use crate::{
    Precision, Risk,
    capacity::Capacity,
    keys::{ValueKind, keys},
};

keys! {
    /// The keys that every workload shares and may read.
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    #[serde(default)]
    pub struct Run {
        /// A name for this run, shown to whoever opens its link.
        #[key("Title")]
        pub title: Option<String>,
        /// The number of ranks launched, one for each GPU unless they share.
        #[key("GPUs", unset = "as many as the code's own layout has, or 1")]
        pub gpus: u32,
        /// Ranks that share one card. Each pays in full.
        #[key("Ranks per GPU", default = 1)]
        pub ranks_per_gpu: Option<u32>,
        /// The width of the code's reals.
        #[key("Precision", unset = "double")]
        pub precision: Precision,
        /// It does unless the job sets NVSHMEM_DISABLE_NCCL=1.
        #[key("NVSHMEM loads NCCL")]
        pub nccl: Option<bool>,
        /// The ids of risks that you know do not apply to this run.
        #[key("Accepted risks")]
        pub accept: Option<Vec<String>>,
        /// What the job has on each node, like 480GiB; for FEAT3, what each rank has.
        #[key("Host memory", kind = ValueKind::Text, unset = "the cluster's")]
        pub host_memory: Option<Capacity>,
    }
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
    /// Whether the user takes this risk.
    pub fn accepts(&self, risk: &Risk) -> bool {
        self.accept.iter().flatten().any(|id| id.eq_ignore_ascii_case(&risk.id))
    }

    /// Ranks on the fullest card.
    pub fn sharing(&self) -> u32 {
        self.ranks_per_gpu().clamp(1, self.gpus.max(1))
    }

    /// Cards in use.
    pub fn cards(&self) -> u32 {
        self.gpus.div_ceil(self.sharing())
    }
}
