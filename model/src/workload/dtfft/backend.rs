//! dtFFT's ways to exchange data between ranks.

use serde::{Deserialize, Serialize};

use crate::demand::Allocator;

/// In the order of [`NAMES`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Backend {
    #[default]
    Nccl,
    NcclPipe,
    NcclCompressed,
    Cufftmp,
    CufftmpPipe,
    MpiP2p,
    MpiA2a,
    MpiP2pSched,
    MpiP2pPipe,
    MpiP2pFused,
    MpiP2pCompressed,
    MpiRma,
    MpiRmaPipe,
    MpiRmaFused,
    MpiRmaCompressed,
    MpiDt,
    Adaptive,
}

/// As `DTFFT_BACKEND` takes them.
pub(super) const NAMES: &[&str] = &[
    "nccl",
    "nccl_pipe",
    "nccl_compressed",
    "cufftmp",
    "cufftmp_pipe",
    "mpi_p2p",
    "mpi_a2a",
    "mpi_p2p_sched",
    "mpi_p2p_pipe",
    "mpi_p2p_fused",
    "mpi_p2p_compressed",
    "mpi_rma",
    "mpi_rma_pipe",
    "mpi_rma_fused",
    "mpi_rma_compressed",
    "mpi_dt",
    "adaptive",
];

use Backend::*;

impl Backend {
    pub fn on_cuda() -> impl Iterator<Item = Self> {
        let all = NAMES.iter().filter_map(|&name| Self::deserialize(serde_json::Value::from(name)).ok());
        all.filter(|&backend| backend != Adaptive)
    }

    pub fn name(self) -> &'static str {
        NAMES[self as usize]
    }

    /// Pencils of workspace that an exchange needs.
    pub fn workspaces(self) -> u64 {
        match self {
            NcclPipe | NcclCompressed | CufftmpPipe | MpiP2pPipe | MpiRmaPipe => 1,
            MpiP2pFused | MpiP2pCompressed | MpiRmaFused | MpiRmaCompressed => 2,
            Nccl | Cufftmp | MpiP2p | MpiA2a | MpiP2pSched | MpiRma | MpiDt | Adaptive => 0,
        }
    }

    pub fn is_compressed(self) -> bool {
        matches!(self, NcclCompressed | MpiP2pCompressed | MpiRmaCompressed)
    }

    /// Where its buffers come from, which also tells the three families apart.
    pub fn allocator(self) -> Allocator {
        match self {
            Nccl | NcclPipe | NcclCompressed => Allocator::Nccl,
            Cufftmp | CufftmpPipe => Allocator::Symmetric,
            _ => Allocator::Plain,
        }
    }

    /// The backend that reshapes bricks when this one transposes and `wanted` was asked for.
    pub fn reshaping(self, wanted: Self) -> Self {
        match self.allocator() {
            Allocator::Symmetric => Cufftmp,
            family if family == wanted.allocator() => wanted,
            Allocator::Nccl => Nccl,
            _ => MpiP2p,
        }
    }

    /// What choosing it means for the user.
    pub fn cost(self) -> String {
        let needs = match (self, self.allocator()) {
            (MpiDt, _) => "MPI datatypes are slow on a GPU.",
            (_, Allocator::Nccl) => "Needs a build with NCCL.",
            (_, Allocator::Symmetric) => "Needs NVIDIA's HPC SDK, and buffers from the symmetric heap.",
            _ => "Needs a CUDA-aware MPI.",
        };
        let works = match self.workspaces() {
            _ if self.is_compressed() => "ZFP shrinks the messages.",
            0 => "Unpacking waits for the exchange.",
            1 => "Unpacking overlaps the exchange.",
            _ => "Packing and unpacking overlap the exchange.",
        };
        format!("{needs} {works}")
    }
}
