//! Measures cuFFTMp, NVSHMEM's heap, and NCCL.

use anyhow::{Context, Result, bail};
use gridroom_model::{
    Bytes, Span,
    fft::{FftPlan, FftType, Shape},
    profile::CufftmpCosts,
};

use super::{
    Launch,
    protocol::{Execution, FftLibrary, Gpu, Op, OpId, Outcome, Reply, Source},
    session::Session,
};
use crate::node::gpu::cufft::WorkAreaBy;

/// The heap is filled in blocks of this size, so its reserve is known to within one.
const BLOCK: Bytes = Bytes::mib(1);
/// How far two runs differ in the kernels that they happen to load.
const KERNELS: Bytes = Bytes::mib(4);
/// No heap grows in larger steps: NVSHMEM's granularity ends here.
const LARGEST_STEP: Bytes = Bytes::mib(2048);

/// A plan that starts NVSHMEM and takes nothing from its heap.
pub fn starter() -> Result<Op> {
    Ok(Op::Plan(FftPlan::Cufftmp(Shape::new(&[32; 3], 1, FftType::Z2Z)?, 1), WorkAreaBy::Caller))
}

/// A forward and a backward real plan and a descriptor, as the first operations after a description.
pub fn pair(n: &[u64], kinds: [FftType; 2], ranks: u32) -> Result<Vec<Op>> {
    let plan = |kind| anyhow::Ok(Op::Plan(FftPlan::Cufftmp(Shape::new(n, 1, kind)?, ranks), WorkAreaBy::Library));
    Ok(vec![plan(kinds[0])?, plan(kinds[1])?, Op::Descriptor(OpId(1))])
}

/// Runs the plans of [`pair`].
pub fn execute_pair() -> Op {
    Op::Execute {
        transforms: [1, 2].map(|plan| Execution { plan: OpId(plan), data: Some(OpId(3)), work: None }).to_vec(),
        rounds: 0,
    }
}

/// A run whose needs fit in the first step of any heap. NCCL takes most at the first exchange.
fn small_run(ranks: u32) -> Result<Vec<Op>> {
    let mut ops = pair(&[128; 3], [FftType::D2Z, FftType::Z2D], ranks)?;
    ops.extend([execute_pair(), Op::Describe]);
    Ok(ops)
}

/// What was measured, and the libraries that were loaded for it.
pub fn costs(gpu: &dyn Gpu, together: Option<(u32, Bytes)>) -> Result<(CufftmpCosts, Vec<String>)> {
    let (version, started, heap_step, room) = Session::steadily(gpu, FftLibrary::Cufftmp, |session| {
        let started = session.run(&starter()?)?.growth;
        let mut room = Bytes::ZERO;
        while room <= LARGEST_STEP {
            let growth = session.run(&Op::Allocate { from: Source::Symmetric, size: BLOCK, count: 1 })?.growth;
            if growth > Bytes::ZERO {
                // Page tables can come with it, and the step itself is a power of two.
                return Ok((session.description.library, started, Bytes::new(1 << growth.get().ilog2()), room));
            }
            room += BLOCK;
        }
        bail!("NVSHMEM's heap does not grow on this card")
    })?;
    let run = |fft| {
        Session::steadily(gpu, fft, |session| {
            let context = session.held;
            small_run(1)?.iter().try_for_each(|op| session.run(op).map(drop))?;
            Ok((session.peak - context, session.description.loaded.clone()))
        })
    };
    let ((without, _), (with, loaded)) = (run(FftLibrary::Cufftmp)?, run(FftLibrary::CufftmpWithNccl)?);
    // Where NVSHMEM found no NCCL there is no figure. Zero would be false for a job that has it.
    let nccl = [(1, with)].into_iter().chain(together).map(|(gpus, taken)| (gpus, taken - without));
    let nccl = nccl.filter(|(_, size)| *size > KERNELS * 8).collect();
    let reserve = heap_step - room;
    let costs = CufftmpCosts {
        version,
        heap_step,
        heap_reserve: Span::new(reserve - BLOCK, reserve, reserve),
        beside_heap: Span::new(started - heap_step - KERNELS, started - heap_step, without - heap_step),
        nccl,
    };
    Ok((costs, loaded))
}

/// What a small run with NCCL takes beyond its context, on each GPU of a launch.
pub fn together(gpu: &dyn Gpu, launch: &Launch, devices: usize) -> Result<(u32, Bytes)> {
    if devices < launch.ranks() as usize {
        bail!(
            "{} ranks see only {devices} GPU(s), and NVSHMEM leaves NCCL alone where ranks may share one",
            launch.ranks()
        );
    }
    let script = [vec![Op::Describe], small_run(launch.ranks())?].concat();
    Ok((launch.ranks(), growth(&gpu.ranks(launch, FftLibrary::CufftmpWithNccl, &script)?)?))
}

/// The most that any rank took after its first operation. It goes by NVML's figure for each
/// process, which neither the other ranks nor strangers on the card can disturb.
pub fn growth(ranks: &[Vec<Reply>]) -> Result<Bytes> {
    let mut most = Bytes::ZERO;
    for replies in ranks {
        let own = |reply: &Reply| {
            let _: Outcome = reply.outcome.clone()?;
            reply.sample.and_then(|sample| sample.own).context("NVML does not show each process's memory here")
        };
        let sizes = replies.iter().map(own).collect::<Result<Vec<_>>>()?;
        most = most.max(sizes.iter().copied().max().unwrap_or_default() - sizes.first().copied().unwrap_or_default());
    }
    Ok(most)
}
