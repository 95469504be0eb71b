//! dtFFT's ways to exchange data between ranks.

use crate::{demand::Allocator, keys::words};

words! {
    /// Spelt as `DTFFT_BACKEND` takes them.
    pub(super) enum Backend {
        Nccl = "nccl",
        NcclPipe = "nccl_pipe",
        NcclCompressed = "nccl_compressed",
        Cufftmp = "cufftmp",
        CufftmpPipe = "cufftmp_pipe",
        MpiP2p = "mpi_p2p",
        MpiA2a = "mpi_a2a",
        MpiP2pSched = "mpi_p2p_sched",
        MpiP2pPipe = "mpi_p2p_pipe",
        MpiP2pFused = "mpi_p2p_fused",
        MpiP2pCompressed = "mpi_p2p_compressed",
        MpiRma = "mpi_rma",
        MpiRmaPipe = "mpi_rma_pipe",
        MpiRmaFused = "mpi_rma_fused",
        MpiRmaCompressed = "mpi_rma_compressed",
        MpiDt = "mpi_dt",
        Adaptive = "adaptive",
    }
}

use Backend::*;

impl Backend {
    pub fn on_cuda() -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().filter(|&backend| backend != Adaptive)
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
