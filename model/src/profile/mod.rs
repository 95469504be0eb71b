//! What one kind of node charges. A profile knows no workload, and only the agent writes one.

mod file;
mod record;

use serde::{Deserialize, Serialize};

use crate::{
    Bytes, Span,
    evidence::KnownSize,
    fft::{DIRECT_IS_FREE_FROM, FftPlan, FftTable, Kernels, WorkArea},
    version::{ComputeCapability, CufftVersion},
};
pub use file::{ProfileFile, ProfileId, VERSION};
pub use record::{Record, Score};

/// The measured facts. Identical nodes give identical ones.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Profile {
    /// The card.
    pub device: Device,
    /// What its driver takes.
    pub driver: Driver,
    /// What each cuFFT release takes on it.
    pub libraries: Vec<Library>,
}

/// A card as CUDA describes it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Device {
    /// The driver's name for it.
    pub name: String,
    /// Its architecture.
    pub compute_capability: ComputeCapability,
    /// The memory that CUDA sees.
    pub capacity: Bytes,
}

/// What the driver and the small libraries take.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Driver {
    /// A fresh context.
    pub context: Bytes,
    /// What is reported free and cannot be allocated. It is measured only on a card that is not shared.
    pub unusable: Option<Bytes>,
    /// What large allocations are rounded up to. Those up to half of it share blocks of this size.
    pub step: Bytes,
    /// Each byte of thread stack above the default.
    pub stack_byte: Bytes,
    /// A cuBLAS handle, if the library was found.
    pub cublas: Option<Bytes>,
    /// A cuSPARSE handle, if the library was found.
    pub cusparse: Option<Bytes>,
}

/// One cuFFT release, and the cuFFTMp beside it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Library {
    /// The release.
    pub cufft: CufftVersion,
    /// A process's first plan, without its work area.
    pub first_plan: Span,
    /// Each further plan.
    pub further_plan: Span,
    /// Copies of its convolution that a plan keeps for each complex Bluestein axis.
    pub complex_copies: u8,
    /// The same for a real one.
    pub real_copies: u8,
    /// Work areas.
    pub table: FftTable,
    /// cuFFTMp.
    pub cufftmp: Cufftmp,
}

/// What the agent found of cuFFTMp.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Cufftmp {
    /// The library was not found.
    Absent,
    /// It was found and made no plan, for this reason.
    Failed(String),
    /// It works.
    Measured(CufftmpCosts),
}

/// What cuFFTMp, NVSHMEM and NCCL take.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct CufftmpCosts {
    /// cuFFTMp's release.
    pub version: CufftVersion,
    /// What the heap grows by a multiple of.
    pub heap_step: Bytes,
    /// What NVSHMEM keeps of the first step.
    pub heap_reserve: Span,
    /// NVSHMEM and the plans, beside the heap's first step.
    pub beside_heap: Span,
    /// NCCL as NVSHMEM loads it, for each number of GPUs that it was measured on.
    pub nccl: Vec<(u32, Bytes)>,
}

impl CufftmpCosts {
    /// The steps that the heap starts with beyond its first, as under NVSHMEM 3.8.
    pub fn further_steps(&self) -> Bytes {
        self.heap_step * self.beside_heap.low().get().checked_div(self.heap_step.get()).unwrap_or(0)
    }

    /// What NVSHMEM is taken to keep of its heap. Where the heap starts with several steps, at most one counts as free.
    pub fn reserve(&self) -> Span {
        let further = self.further_steps();
        let least = if further > Bytes::ZERO { Bytes::mib(1) } else { Bytes::ZERO };
        self.heap_reserve.map(|kept| further + kept.max(least))
    }

    /// NVSHMEM and the plans, beside the whole heap.
    pub fn libraries(&self) -> Span {
        self.beside_heap.map(|size| size - self.further_steps())
    }
}

impl Library {
    /// Whether both give the same work area for every plan.
    pub(crate) fn has_work_areas_of(&self, other: &Self) -> bool {
        let cufftmp = |library: &Self| library.cufftmp_costs().map(|costs| costs.version >= DIRECT_IS_FREE_FROM);
        cufftmp(self) == cufftmp(other) && self.table == other.table
    }

    pub(crate) fn cufftmp_costs(&self) -> Option<&CufftmpCosts> {
        match &self.cufftmp {
            Cufftmp::Measured(costs) => Some(costs),
            Cufftmp::Absent | Cufftmp::Failed(_) => None,
        }
    }

    /// The work area of `plan` on its fullest rank.
    pub(crate) fn work_area(&self, plan: &FftPlan, kernels: Kernels) -> WorkArea {
        let FftPlan::Cufftmp(shape, ranks) = plan else { return self.table.shared_among(plan.shape(), 1, kernels) };
        if let Some(costs) = self.cufftmp_costs() {
            return self.table.distributed(shape, *ranks, Some(costs.version), kernels);
        }
        match self.table.distributed(shape, *ranks, None, kernels) {
            WorkArea::Needs(known_size) => {
                WorkArea::Needs(KnownSize::bounded(known_size.span.covering(plan.slab().into())))
            }
            WorkArea::Refused => WorkArea::Refused,
        }
    }
}
