//! Measures what the driver, the small libraries and cuFFT's plans take.

use anyhow::{Context, Result};
use gridroom_model::{
    Bytes, Span,
    demand::DEFAULT_STACK,
    fft::{FftPlan, FftType, Shape},
    profile::Driver,
};

use super::{
    protocol::{Execution, FftLibrary, Gpu, Op, Optional, Source},
    session::Session,
};
use crate::node::gpu::{GpuError, cufft::WorkAreaBy};

fn allocation(size: Bytes, count: u64) -> Op {
    Op::Allocate { from: Source::Plain, size, count }
}

pub fn driver(gpu: &dyn Gpu) -> Result<Driver> {
    Session::steadily(gpu, FftLibrary::Cufft, |session| {
        let context = session.held;
        // One byte over a round size costs one whole step more.
        let round = Bytes::mib(64);
        let taken = session.run(&allocation(round + Bytes::new(1), 1))?;
        let step = taken.growth - round;
        session.run(&Op::Free(taken.id))?;
        // Filling the card would starve a neighbour, also one that cannot be seen.
        let unusable = if session.is_alone() { Some(unusable(session, step)?) } else { None };
        let mut handle = |library| match gpu.has(library).then(|| session.run(&Op::Handle(library))).transpose() {
            Err(error) if matches!(error.downcast_ref(), Some(GpuError::Library(_))) => Ok(None),
            made => made.map(|step| step.map(|step| step.growth)),
        };
        let (cublas, cusparse) = (handle(Optional::Cublas)?, handle(Optional::Cusparse)?);
        let extra_stack = 4096;
        let stack_byte = session.run(&Op::Stack(DEFAULT_STACK + Bytes::new(extra_stack)))?.growth.scale(1, extra_stack);
        Ok(Driver { context, unusable, step, stack_byte, cublas, cusparse })
    })
}

/// How far short of the free memory the largest allocation falls.
fn unusable(session: &mut Session, step: Bytes) -> Result<Bytes> {
    let free = session.description.device.capacity - session.held;
    let whole_steps = free.get().checked_div(step.get()).context("an allocation took no memory")?;
    for fewer in (0..8).chain((3..20).map(|power| 1 << power)) {
        let size = step * whole_steps.saturating_sub(fewer);
        match session.run(&allocation(size, 1)) {
            Ok(taken) => return session.run(&Op::Free(taken.id)).map(|_| free - size),
            Err(error) if error.downcast_ref() == Some(&GpuError::OutOfMemory) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(free)
}

/// What plans take beside their work areas.
pub struct PlanCosts {
    pub first: Span,
    pub further: Span,
    pub complex_copies: u8,
    pub real_copies: u8,
}

/// Kernels are loaded by family, so each process starts with another: double, single, Bluestein.
const PLANS: [[(&[u64], FftType); 4]; 3] = [
    [
        (&[128, 128, 128], FftType::D2Z),
        (&[128, 128, 128], FftType::Z2D),
        (&[1024], FftType::Z2Z),
        (&[211, 120], FftType::Z2Z),
    ],
    [
        (&[120, 96, 150], FftType::R2C),
        (&[120, 96, 150], FftType::C2R),
        (&[75, 640], FftType::C2C),
        (&[307, 128], FftType::R2C),
    ],
    [
        (&[211, 74, 200], FftType::R2C),
        (&[211, 74, 200], FftType::C2R),
        (&[512, 512], FftType::C2C),
        (&[5003], FftType::Z2Z),
    ],
];
/// A prime whose convolution dwarfs everything else in a plan.
const LONG_PRIME: u64 = 4_000_037;

pub fn plans(gpu: &dyn Gpu) -> Result<PlanCosts> {
    let (mut first, mut further) = (Vec::new(), Vec::new());
    for plans in PLANS {
        let costs = Session::steadily(gpu, FftLibrary::Cufft, |session| {
            plans.iter().map(|(n, kind)| executed(session, n, *kind)).collect::<Result<Vec<_>>>()
        })?;
        first.push(costs[0]);
        further.extend(&costs[1..]);
    }
    let [complex_copies, real_copies] = Session::steadily(gpu, FftLibrary::Cufft, |session| {
        let mut copies = |kind| {
            let shape = Shape::new(&[LONG_PRIME], 2, kind)?;
            let (complex, real) = shape.convolutions();
            let growth = session.run(&Op::Plan(FftPlan::Cufft(shape), WorkAreaBy::Caller))?.growth;
            let convolution = complex + real;
            anyhow::Ok(u8::try_from((growth + convolution.scale(1, 2)).get() / convolution.get())?)
        };
        Ok([copies(FftType::Z2Z)?, copies(FftType::D2Z)?])
    })?;
    Ok(PlanCosts { first: spread(first), further: spread(further), complex_copies, real_copies })
}

/// What a plan still holds after it has run, with its work area given back.
fn executed(session: &mut Session, n: &[u64], kind: FftType) -> Result<Bytes> {
    let before = session.held;
    let plan = session.run(&Op::Plan(FftPlan::Cufft(Shape::new(n, 8, kind)?), WorkAreaBy::Caller))?;
    let work = session.run(&allocation(plan.work().max(Bytes::mib(4)), 1))?.id;
    session
        .run(&Op::Execute { transforms: vec![Execution { plan: plan.id, data: None, work: Some(work) }], rounds: 0 })?;
    session.run(&Op::Free(work))?;
    Ok(session.held - before)
}

/// The least, the median and the most.
pub fn spread(mut sizes: Vec<Bytes>) -> Span {
    sizes.sort_unstable();
    let at = |index: usize| sizes.get(index).copied().unwrap_or_default();
    Span::new(at(0), at(sizes.len() / 2), at(sizes.len().saturating_sub(1)))
}
