//! Does a demand's events on the card. It shares no code with pricing, which it is there to check.

use std::{collections::BTreeMap, time::Duration};

use anyhow::Result;
use gridroom_model::{
    Bytes,
    demand::{Allocator, DEFAULT_STACK, Event, Handle, Size},
    fft::FftPlan,
};

use crate::node::{
    gpu::{GpuError, cufft::WorkAreaBy},
    probe::{
        cufftmp,
        protocol::{Execution, Op, OpId, Optional, Outcome, Source},
        session::Session,
    },
};

struct Made {
    plan: FftPlan,
    id: OpId,
    needs: Bytes,
    /// The caller's work area, if the library did not take its own.
    work: Option<OpId>,
    descriptor: Option<OpId>,
}

#[derive(Clone, Copy)]
struct Block {
    id: OpId,
    size: Bytes,
    is_pooled: bool,
}

pub struct Player<'a> {
    session: &'a mut Session,
    plans: Vec<Made>,
    /// By the position of the event that took them.
    live: BTreeMap<usize, Vec<Block>>,
    idle: Vec<Block>,
    stack: Bytes,
    has_heap: bool,
}

impl<'a> Player<'a> {
    pub fn new(session: &'a mut Session) -> Self {
        Self {
            session,
            plans: Vec::new(),
            live: BTreeMap::new(),
            idle: Vec::new(),
            stack: DEFAULT_STACK,
            has_heap: false,
        }
    }

    pub fn play(&mut self, events: &[Event]) -> Result<()> {
        let mut events = events.iter().enumerate().peekable();
        while let Some((position, event)) = events.next() {
            match event {
                Event::Plan(plan) => {
                    let own_area = events.next_if(|(_, next)| is_own_work_area(next, plan));
                    let by = if own_area.is_some() { WorkAreaBy::Library } else { WorkAreaBy::Caller };
                    let step = self.session.run(&Op::Plan(*plan, by))?;
                    let needs = if by == WorkAreaBy::Caller { step.work() } else { Bytes::ZERO };
                    self.has_heap |= matches!(plan, FftPlan::Cufftmp(..));
                    self.plans.push(Made { plan: *plan, id: step.id, needs, work: None, descriptor: None });
                }
                Event::Take { allocator, size, count, .. } => self.take(position, *allocator, size, *count)?,
                Event::Release(buffer) => {
                    for block in self.live.remove(&buffer.0).unwrap_or_default() {
                        if block.is_pooled { self.idle.push(block) } else { self.free(block)? }
                    }
                }
                Event::Purge => std::mem::take(&mut self.idle).into_iter().try_for_each(|block| self.free(block))?,
                Event::Open(Handle::Cublas) => drop(self.session.run(&Op::Handle(Optional::Cublas))?),
                Event::Open(Handle::Cusparse) => drop(self.session.run(&Op::Handle(Optional::Cusparse))?),
                Event::Open(Handle::Stack(size)) if size.expected() > self.stack => {
                    self.stack = size.expected();
                    self.session.run(&Op::Stack(self.stack))?;
                }
                Event::Open(Handle::Stack(_) | Handle::Mpi | Handle::Nccl(_)) => {}
            }
        }
        Ok(())
    }

    fn free(&mut self, block: Block) -> Result<()> {
        self.plans.iter_mut().for_each(|made| made.work = made.work.filter(|work| *work != block.id));
        self.session.run(&Op::Free(block.id)).map(drop)
    }

    fn take(&mut self, position: usize, allocator: Allocator, size: &Size, count: u64) -> Result<()> {
        let (size, sharing) = match size {
            Size::Exact(size) => (*size, &[][..]),
            Size::Bounded(span) | Size::Unset { span, .. } => (span.expected(), &[][..]),
            Size::PossibleNccl(_) => return Ok(()),
            Size::WorkArea(plans) | Size::Shared { plans, .. } => {
                let least = if let Size::Shared { least, .. } = size { least.expected() } else { Bytes::ZERO };
                let sizes = plans.iter().map(|plan| Ok(self.session.run(&Op::Query(*plan))?.work()));
                (sizes.collect::<Result<Vec<_>>>()?.into_iter().fold(least, Bytes::max), &plans[..])
            }
        };
        if size == Bytes::ZERO
            || count == 0
            || allocator == Allocator::Symmetric && count == 1 && sharing.is_empty() && self.make_descriptor(size)?
        {
            return Ok(());
        }
        let from = match allocator {
            Allocator::Symmetric => Source::Symmetric,
            Allocator::Async => Source::Async,
            _ => Source::Plain,
        };
        if from == Source::Symmetric && !std::mem::replace(&mut self.has_heap, true) {
            self.session.run(&cufftmp::starter()?)?;
        }
        // A pool lends its blocks one by one, so each is an operation of its own.
        let is_pooled = allocator == Allocator::Pool;
        let (operations, count) = if is_pooled { (count, 1) } else { (1, count) };
        let mut blocks = Vec::new();
        for _ in 0..operations {
            let fitting =
                self.idle.iter().enumerate().filter(|(_, block)| is_pooled && (size..size * 2).contains(&block.size));
            blocks.push(match fitting.min_by_key(|(_, block)| block.size) {
                Some((index, _)) => self.idle.swap_remove(index),
                None => Block { id: self.session.run(&Op::Allocate { from, size, count })?.id, size, is_pooled },
            });
        }
        self.plans
            .iter_mut()
            .filter(|made| sharing.contains(&made.plan))
            .for_each(|made| made.work = Some(blocks[0].id));
        self.live.insert(position, blocks);
        Ok(())
    }

    /// A symmetric buffer the size of a cuFFTMp plan's slab is that plan's descriptor.
    fn make_descriptor(&mut self, size: Bytes) -> Result<bool> {
        let is_for = |made: &Made| {
            matches!(made.plan, FftPlan::Cufftmp(..)) && made.descriptor.is_none() && made.plan.slab() == size
        };
        let Some(first) = self.plans.iter().position(is_for) else { return Ok(false) };
        let descriptor = self.session.run(&Op::Descriptor(self.plans[first].id))?.id;
        let shape = *self.plans[first].plan.shape();
        let shares_it = |made: &&mut Made| {
            is_for(made)
                && made.plan.shape().n() == shape.n()
                && made.plan.shape().kind().is_real() == shape.kind().is_real()
        };
        self.plans.iter_mut().filter(shares_it).for_each(|made| made.descriptor = Some(descriptor));
        Ok(true)
    }

    /// Runs the plans that have what they need, in the demand's own buffers where one is large enough.
    pub fn execute(&mut self, rounds: u32) -> Result<Vec<(FftPlan, Vec<Duration>)>> {
        let is_work = |block: &&Block| self.plans.iter().any(|made| made.work == Some(block.id));
        let largest = self.live.values().flatten().filter(|block| !is_work(block)).max_by_key(|block| block.size);
        let free = self.session.description.device.capacity - self.session.held;
        let runnable = self.plans.iter().filter_map(|made| {
            let spectrum = made.plan.shape().spectrum();
            let data = match made.plan {
                FftPlan::Cufftmp(..) if made.needs > Bytes::ZERO => return None,
                FftPlan::Cufftmp(..) => Some(made.descriptor?),
                FftPlan::Cufft(_) => largest.filter(|block| block.size >= spectrum).map(|block| block.id),
            };
            let has_room = data.is_some() || spectrum < free;
            (has_room && (made.needs == Bytes::ZERO || made.work.is_some()))
                .then_some((made.plan, Execution { plan: made.id, data, work: made.work }))
        });
        let (plans, transforms): (Vec<_>, Vec<_>) = runnable.unzip();
        match self.session.run(&Op::Execute { transforms, rounds }).map(|step| step.outcome) {
            Ok(Outcome::Timed(times)) => Ok(plans.into_iter().zip(times).collect()),
            // The buffer that was taken only to have something to transform is not the demand's.
            Err(error) if error.downcast_ref() != Some(&GpuError::OutOfMemory) => Err(error),
            _ => Ok(Vec::new()),
        }
    }
}

/// Whether `event` takes what the library would allocate for `plan` by itself.
fn is_own_work_area(event: &Event, plan: &FftPlan) -> bool {
    let Event::Take { size: Size::WorkArea(plans), allocator, count: 1, .. } = event else { return false };
    plans[..] == [*plan] && matches!(allocator, Allocator::Plain | Allocator::Symmetric)
}
