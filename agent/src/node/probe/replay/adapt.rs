//! Cuts a demand down to what one process on this node can do.

use gridroom_model::{
    Demand,
    demand::{Allocator, Event, Handle, Size},
    fft::{FftPlan, WorkArea},
    figures::{CufftmpState, LibraryFigures},
};

use crate::node::probe::protocol::{Gpu, Optional};

/// A demand that can be replayed, and how it differs from the real one.
pub struct Adapted {
    pub demand: Demand,
    /// Each makes the replay partial.
    pub omissions: Vec<&'static str>,
}

/// `figures` are the estimate's: they say whether cuFFTMp works, and size what cannot be planned here.
pub fn adapt(demand: &Demand, gpu: &dyn Gpu, figures: &LibraryFigures) -> Adapted {
    let mut omissions = Vec::new();
    let mut omit = |what| {
        if !omissions.contains(&what) {
            omissions.push(what);
        }
    };
    let has_cufftmp = gpu.has(Optional::Cufftmp) && figures.cufftmp != CufftmpState::Fails;
    let events = match &demand.without_cufftmp {
        Some(fallback) if !has_cufftmp => {
            omit("cuFFTMp is not usable here, so the code's plain cuFFT path was replayed.");
            fallback
        }
        _ => &demand.events,
    };
    let can_plan =
        |plan: &FftPlan| matches!(plan, FftPlan::Cufft(_)) || has_cufftmp && matches!(plan, FftPlan::Cufftmp(_, 1));
    let predicted = |plan: &FftPlan| match figures.work_area(plan) {
        Some(WorkArea::Needs(known_size)) => Some(known_size.span.expected()),
        _ => None,
    };
    let adapted = events.iter().map(|event| {
        let omitted = match event {
            Event::Take { allocator: Allocator::Host, .. } => return nothing(),
            Event::Take { item, allocator, size, count } => {
                let allocator = match allocator {
                    Allocator::Symmetric if !has_cufftmp => {
                        omit("NVSHMEM is not usable here, so its heap was replayed as plain allocations.");
                        Allocator::Plain
                    }
                    Allocator::Managed | Allocator::Nccl => Allocator::Plain,
                    Allocator::Framework => {
                        omit("The framework's pool was left out, so its buffers were replayed as plain allocations.");
                        Allocator::Plain
                    }
                    other => *other,
                };
                let size = match size {
                    Size::Bounded(span) | Size::Unset { span, .. } => span.expected().into(),
                    Size::PossibleNccl(_) => Size::Exact(Default::default()),
                    Size::WorkArea(plans) if !plans.iter().all(can_plan) => {
                        plans.iter().filter_map(predicted).max().unwrap_or_default().into()
                    }
                    Size::Shared { least, plans } if !plans.iter().all(can_plan) => {
                        plans.iter().filter_map(predicted).fold(least.expected(), Ord::max).into()
                    }
                    Size::Shared { least, plans } => {
                        Size::Shared { least: least.expected().into(), plans: plans.clone() }
                    }
                    known => known.clone(),
                };
                return Event::Take { item: *item, allocator, size, count: *count };
            }
            Event::Plan(plan) if !can_plan(plan) => {
                "cuFFTMp's plans could not be made by this one process, so their work areas have the predicted size."
            }
            Event::Open(Handle::Mpi | Handle::Nccl(_)) => {
                "Communication was left out, and with it MPI's and NCCL's own memory."
            }
            Event::Open(Handle::Cublas) if !gpu.has(Optional::Cublas) => "cuBLAS was not found.",
            Event::Open(Handle::Cusparse) if !gpu.has(Optional::Cusparse) => "cuSPARSE was not found.",
            Event::Open(Handle::Stack(span)) => return Event::Open(Handle::Stack(span.expected().into())),
            other => return other.clone(),
        };
        omit(omitted);
        nothing()
    });
    Adapted {
        demand: Demand { events: adapted.collect(), without_cufftmp: None, pool: None, ..demand.clone() },
        omissions,
    }
}

/// An event that takes nothing, and keeps later ones at the positions that releases name.
fn nothing() -> Event {
    Event::Open(Handle::Stack(Default::default()))
}
