//! The figures that pricing looks up under one cuFFT release.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    evidence::KnownSize,
    fft::{FftPlan, WorkArea},
    version::CufftVersion,
};

/// A price that does not depend on a transform's shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FixedCost {
    /// The memory that CUDA sees.
    Capacity,
    /// A context, before any allocation.
    Context,
    /// What the driver rounds a large allocation up to.
    Step,
    /// A process's first cuFFT plan, without its work area.
    FirstPlan,
    /// Each further one.
    FurtherPlan,
    /// Each byte of the convolutions of a plan's complex Bluestein axes.
    ComplexConvolutionByte,
    /// The same for a real axis.
    RealConvolutionByte,
    /// What NVSHMEM's heap grows by a multiple of.
    HeapStep,
    /// What NVSHMEM keeps of its first step.
    HeapReserve,
    /// NVSHMEM and cuFFTMp beside the heap.
    Nvshmem,
    /// NCCL as NVSHMEM loads it on one rank.
    NcclAlone,
    /// NCCL on each of two GPUs.
    NcclPair,
    /// NCCL on each of more than two GPUs.
    NcclMany,
    /// A cuBLAS handle.
    Cublas,
    /// A cuSPARSE handle.
    Cusparse,
    /// Each byte of thread stack above the default.
    StackByte,
}

impl FixedCost {
    /// Its name in a sentence.
    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::Capacity => "the capacity",
            Self::Context => "a context",
            Self::Step => "the driver's allocation step",
            Self::FirstPlan | Self::FurtherPlan | Self::ComplexConvolutionByte | Self::RealConvolutionByte => "a plan",
            Self::HeapStep | Self::HeapReserve | Self::Nvshmem => "NVSHMEM",
            Self::NcclAlone | Self::NcclPair | Self::NcclMany => "NCCL",
            Self::Cublas | Self::Cusparse => "a handle",
            Self::StackByte => "a byte of thread stack",
        }
    }

    /// Whether it is the same under every library.
    pub(crate) fn is_the_cards(self) -> bool {
        matches!(self, Self::Capacity | Self::Context | Self::Step | Self::Cublas | Self::Cusparse | Self::StackByte)
    }
}

/// Whether cuFFTMp makes plans on a kind of node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CufftmpState {
    /// It does.
    Works,
    /// It loads, and its plans fail.
    Fails,
    /// It was not there to try.
    #[default]
    Unknown,
}

/// The figures that hold under one cuFFT release.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LibraryFigures {
    /// The release.
    pub cufft: CufftVersion,
    /// Whether its cuFFTMp works.
    pub cufftmp: CufftmpState,
    /// Prices.
    pub figures: BTreeMap<FixedCost, KnownSize>,
    /// Work areas.
    pub work: Vec<(FftPlan, WorkArea)>,
}

impl LibraryFigures {
    /// No figures yet.
    pub fn new(cufft: CufftVersion) -> Self {
        Self { cufft, cufftmp: CufftmpState::Unknown, figures: BTreeMap::new(), work: Vec::new() }
    }

    /// The work area of `plan`.
    pub fn work_area(&self, plan: &FftPlan) -> Option<WorkArea> {
        self.work.iter().find(|(read, _)| read == plan).map(|(_, area)| *area)
    }
}
