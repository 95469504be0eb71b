//! Looks up the size of each of a demand's events.

use std::borrow::Cow;

use super::{
    heap::HeapStart,
    library_costs::{Cost, LibraryCosts},
};
use crate::{
    Bytes, Evidence, Span,
    demand::{AddedLine, Allocator, DEFAULT_STACK, Event, Handle, Item, Size},
    estimate::Doubt,
    evidence::KnownSize,
    fft::FftPlan,
    figures::FixedCost,
    plan::Run,
};

/// What NVSHMEM's proxy takes where it has to cross a network.
const NETWORK_PROXY: Bytes = Bytes::mib(10);

impl AddedLine {
    /// Its id, label and formula.
    pub(super) fn texts(self) -> [&'static str; 3] {
        let (label, formula) = match self {
            Self::Heap => (
                "Rest of the NVSHMEM heap",
                "NVSHMEM's own reserve and unused space. Unless the heap is fixed, a request that does not fit adds its whole size, rounded up to the heap's step.",
            ),
            Self::Cufftmp => ("NVSHMEM and cuFFTMp", "What the libraries and their plans hold beside the heap."),
            Self::Plans => ("cuFFT plans", "Kernels and tables, without the work areas."),
            Self::Nccl => (
                "NCCL",
                "A communicator of the code's own takes a base and 12 MiB × channels for each peer in its node. NVSHMEM opens five or six, unless NVSHMEM_DISABLE_NCCL=1.",
            ),
            Self::Mpi => (
                "CUDA-aware MPI",
                "Not measured. From 1.18 UCX may stage transfers on the GPU, in a pool that grows by 512 MiB.",
            ),
            Self::Cublas => ("cuBLAS handle", "Its workspace and kernels."),
            Self::Cusparse => ("cuSPARSE handle", "What making one takes."),
            Self::Stack => ("Thread stack", "(stack bytes - 1024) × the threads that the card can keep resident."),
            Self::Allocator => {
                ("Allocator slack", "Unused parts of the blocks that small or stream-ordered allocations share.")
            }
            Self::Context => ("CUDA context", "What the driver takes for a process before its first allocation."),
        };
        [self.name(), label, formula]
    }
}

/// One step whose size is known. `line` is a position among the items and then the added lines.
#[derive(Clone, Copy, Debug)]
pub(super) enum SizedEvent {
    Take {
        buffer: usize,
        line: usize,
        allocator: Allocator,
        size: Span,
        count: u64,
    },
    Release {
        buffer: usize,
    },
    Purge,
    /// Memory that a library or the driver keeps to the end.
    Hold {
        line: usize,
        size: Span,
    },
    StartHeap,
}

/// How sure a line's size is.
#[derive(Clone, Debug)]
pub(super) struct Certainty {
    pub evidence: Evidence,
    /// What would narrow the widest of its parts that anything narrows, and that part's width.
    pub doubt: Option<(Doubt, Bytes)>,
    /// The widths of all such parts together. No answer narrows the rest of the line.
    pub narrowable: Bytes,
    pub is_used: bool,
}

/// A demand with every size looked up.
pub(super) struct SizedEvents {
    pub events: Vec<SizedEvent>,
    pub lines: Vec<Certainty>,
    /// The driver's allocation step.
    pub step: Bytes,
    pub heap: Option<HeapStart>,
    /// The most that is asked of NVSHMEM's heap at once.
    pub heap_need: Span,
    items: usize,
}

impl SizedEvents {
    /// # Errors
    /// The plan that the library refuses.
    pub fn new(items: &[Item], events: &[Event], run: &Run, costs: &mut LibraryCosts) -> Result<Self, FftPlan> {
        let line = |index| Certainty {
            evidence: Evidence::Exact,
            doubt: None,
            narrowable: Bytes::ZERO,
            is_used: index < items.len(),
        };
        let mut sized = Self {
            events: Vec::with_capacity(events.len() + 4),
            lines: (0..items.len() + AddedLine::ALL.len()).map(line).collect(),
            step: costs.fixed_cost(FixedCost::Step).known_size.span.expected(),
            heap: None,
            heap_need: Span::default(),
            items: items.len(),
        };
        sized.hold(AddedLine::Context, costs.fixed_cost(FixedCost::Context));
        let is_one_memory = costs.sources.card.shares_host_memory();
        let mut stack = Span::from(DEFAULT_STACK);
        for (buffer, event) in events.iter().enumerate() {
            match event {
                Event::Take { item, allocator: Allocator::Host, .. } if !is_one_memory => {
                    sized.lines[item.0].is_used = false;
                }
                &Event::Take { item, allocator, ref size, count } => {
                    let cost = look_up(size, costs)?;
                    if allocator == Allocator::Symmetric {
                        sized.start_nvshmem(run, costs);
                        sized.note(sized.position_of(AddedLine::Heap), &cost, count);
                    }
                    sized.note(item.0, &cost, count);
                    sized.events.push(SizedEvent::Take {
                        buffer,
                        line: item.0,
                        allocator,
                        size: cost.known_size.span,
                        count,
                    });
                }
                Event::Release(buffer) => sized.events.push(SizedEvent::Release { buffer: buffer.0 }),
                Event::Purge => sized.events.push(SizedEvent::Purge),
                Event::Plan(plan) => sized.plan(plan, run, costs)?,
                Event::Open(Handle::Cublas) => sized.hold(AddedLine::Cublas, costs.fixed_cost(FixedCost::Cublas)),
                Event::Open(Handle::Cusparse) => sized.hold(AddedLine::Cusparse, costs.fixed_cost(FixedCost::Cusparse)),
                Event::Open(Handle::Nccl(ranks)) => {
                    sized.hold(AddedLine::Nccl, costs.sources.nccl_communicator(*ranks))
                }
                Event::Open(Handle::Mpi) => sized.hold(AddedLine::Mpi, costs.sources.mpi()),
                Event::Open(Handle::Stack(size)) => {
                    sized.grow_stack(stack, *size, costs);
                    stack = stack.larger(*size);
                }
            }
        }
        if let Some(start) = &mut sized.heap {
            sized.heap_need = most_symmetric(&sized.events);
            start.fixed = costs.sources.target.fixed_heap(sized.heap_need.high());
        }
        Ok(sized)
    }

    pub fn position_of(&self, line: AddedLine) -> usize {
        self.items + line as usize
    }

    fn grow_stack(&mut self, from: Span, to: Span, costs: &mut LibraryCosts) {
        let Cost { known_size: rate, doubt } = costs.fixed_cost(FixedCost::StackByte);
        let grown = |end: fn(Span) -> Bytes| ((end(to) - end(from)) * end(rate.span).get()).round_up(self.step);
        let span = Span::new(grown(Span::low), grown(Span::expected), grown(Span::high));
        let evidence =
            if to.width() > Bytes::ZERO { Evidence::Bounded } else { rate.evidence.max(Evidence::Predicted) };
        let doubt = doubt.filter(|_| rate.evidence == Evidence::Bounded);
        self.hold(AddedLine::Stack, Cost { known_size: KnownSize { span, evidence }, doubt });
    }

    fn plan(&mut self, plan: &FftPlan, run: &Run, costs: &mut LibraryCosts) -> Result<(), FftPlan> {
        costs.work_area(plan).ok_or(*plan)?;
        let (line, figure) = match plan {
            FftPlan::Cufftmp(..) => {
                self.start_nvshmem(run, costs);
                (AddedLine::Cufftmp, FixedCost::FurtherPlan)
            }
            FftPlan::Cufft(_) if self.lines[self.position_of(AddedLine::Plans)].is_used => {
                (AddedLine::Plans, FixedCost::FurtherPlan)
            }
            FftPlan::Cufft(_) => (AddedLine::Plans, FixedCost::FirstPlan),
        };
        self.hold(line, costs.fixed_cost(figure));
        let (complex, real) = plan.shape().convolutions();
        // Those of ordinary lengths are within a plan's own range.
        for (size, figure) in [(complex, FixedCost::ComplexConvolutionByte), (real, FixedCost::RealConvolutionByte)] {
            if size * 8 > self.step {
                let mut cost = costs.fixed_cost(figure);
                cost.known_size.span = cost.known_size.span.map(|copies| (size * copies.get()).round_up(self.step));
                self.hold(line, cost);
            }
        }
        Ok(())
    }

    fn start_nvshmem(&mut self, run: &Run, costs: &mut LibraryCosts) {
        if self.heap.is_some() {
            return;
        }
        let (step, reserve) =
            (costs.fixed_cost(FixedCost::HeapStep).known_size.span.expected(), costs.heap_reserve(run.gpus));
        self.note(self.position_of(AddedLine::Heap), &reserve, 1);
        // A request that is a little larger may add a whole step.
        let heap = self.position_of(AddedLine::Heap);
        self.lines[heap].narrowable = Bytes::OVERFLOW;
        let may_cross_nodes = run.cards() > costs.sources.target.node_size().unwrap_or(1);
        self.heap = Some(HeapStart { step, reserve: reserve.known_size.span, fixed: None, may_cross_nodes });
        self.events.push(SizedEvent::StartHeap);

        let mut libraries = costs.fixed_cost(FixedCost::Nvshmem);
        if may_cross_nodes {
            libraries.known_size.span = libraries.known_size.span + Span::up_to(NETWORK_PROXY);
        }
        self.hold(AddedLine::Cufftmp, libraries);
        // NVSHMEM leaves NCCL alone when ranks share a card.
        if run.nccl != Some(false) && run.sharing() == 1 {
            self.hold(AddedLine::Nccl, nvshmems_nccl(run.gpus, costs));
        }
    }

    fn hold(&mut self, line: AddedLine, cost: Cost) {
        let line = self.position_of(line);
        self.note(line, &cost, 1);
        self.events.push(SizedEvent::Hold { line, size: cost.known_size.span });
    }

    fn note(&mut self, line: usize, Cost { known_size, doubt }: &Cost, count: u64) {
        let (line, width) = (&mut self.lines[line], known_size.span.width());
        line.is_used = true;
        line.narrowable += if doubt.is_some() { width * count } else { Bytes::ZERO };
        line.evidence = line.evidence.max(known_size.evidence);
        if let Some(doubt) = doubt.as_ref().filter(|_| line.doubt.as_ref().is_none_or(|(_, widest)| width > *widest)) {
            line.doubt = Some((doubt.clone(), width));
        }
    }
}

fn nvshmems_nccl(gpus: u32, costs: &mut LibraryCosts) -> Cost {
    let figure = match gpus {
        ..=1 => FixedCost::NcclAlone,
        2 => FixedCost::NcclPair,
        _ => FixedCost::NcclMany,
    };
    Cost { doubt: Some(Doubt::Nccl), ..costs.fixed_cost(figure) }
}

fn most_symmetric(events: &[SizedEvent]) -> Span {
    let (mut live, mut most) = (Vec::new(), Span::default());
    for event in events {
        match *event {
            SizedEvent::Take { buffer, allocator: Allocator::Symmetric, size, count, .. } => {
                live.push((buffer, size.map(|size| size * count)));
                most = most.larger(live.iter().fold(Span::default(), |sum, (_, size)| sum + *size));
            }
            SizedEvent::Release { buffer } => live.retain(|(taken, _)| *taken != buffer),
            _ => {}
        }
    }
    most
}

pub(super) fn look_up(size: &Size, costs: &mut LibraryCosts) -> Result<Cost, FftPlan> {
    let exact =
        |size: Bytes| Cost { known_size: KnownSize { span: size.into(), evidence: Evidence::Exact }, doubt: None };
    Ok(match size {
        Size::Exact(size) => exact(*size),
        Size::Bounded(span) => Cost::bounded(*span, None),
        Size::Unset { key, span } => Cost::bounded(*span, Some(Doubt::Key(Cow::clone(key)))),
        Size::PossibleNccl(ranks) => {
            let Cost { known_size, doubt } = costs.sources.nccl_communicator(*ranks);
            Cost::bounded(Span::up_to(known_size.span.high()), doubt)
        }
        Size::Shared { least, plans } => {
            let mut cost = look_up(&Size::WorkArea(plans.clone()), costs)?;
            if cost.known_size.span.high() <= least.low() && least.width() == Bytes::ZERO {
                return Ok(exact(least.high()));
            }
            cost.known_size.span = cost.known_size.span.larger(*least);
            cost
        }
        Size::WorkArea(plans) => plans.iter().try_fold(exact(Bytes::ZERO), |largest, plan| {
            let Cost { known_size, doubt } = costs.work_area(plan).ok_or(*plan)?;
            Ok(Cost {
                doubt: if known_size.span.high() >= largest.known_size.span.high() { doubt } else { largest.doubt },
                known_size: KnownSize {
                    span: largest.known_size.span.larger(known_size.span),
                    evidence: largest.known_size.evidence.max(known_size.evidence),
                },
            })
        })?,
    })
}
