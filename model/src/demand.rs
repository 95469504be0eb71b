//! What a rank asks of its device, in order. A demand knows no card and no library version.

use std::{borrow::Cow, fmt::Write, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::{Bytes, InputError, Risk, Span, fft::FftPlan, keys::words, pool::Pool};

/// The thread stack that a context starts with.
pub const DEFAULT_STACK: Bytes = Bytes::new(1024);
/// The most that NVSHMEM's NCCL communicators are taken to hold, on any card.
pub(crate) const MOST_NCCL: Bytes = Bytes::mib(5376);

/// What a process is allowed on the host beside its arrays. It was not measured.
const HOST_PROCESS: Bytes = Bytes::mib(2048);

/// Everything that a workload says about a plan that it accepts.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Job {
    /// One demand for each distinct kind of rank. The fullest counts.
    pub ranks: Vec<Demand>,
    /// Known ways for the run to fail or to give a wrong result.
    pub risks: Vec<Risk>,
    /// What deserves a look, and can neither stop the run nor change what it simulates.
    pub warnings: Vec<String>,
    /// What is worth knowing and is no risk.
    pub notes: Vec<String>,
    /// The unset keys whose values [`Demand::choice`] goes through.
    pub open_keys: Vec<String>,
    /// The operations that its formulas took, for a search to pace itself by.
    pub effort: u64,
}

/// Why the code would refuse a plan or get it wrong, or why nobody knows its buffers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// The rule that fails, such as `z_not_divisible`. Searches group GPU counts by it.
    pub rule: Cow<'static, str>,
    /// The reason, with this plan's numbers.
    pub reason: String,
    /// The mistake in the plan, where that is at fault and not the run.
    pub fault: Option<Box<InputError>>,
}

impl Refusal {
    /// The rule for a run that is too much work to price.
    pub(crate) const TOO_MUCH: &str = "too_many_kinds";

    /// A refusal under `rule`.
    pub fn new(rule: impl Into<Cow<'static, str>>, reason: impl Into<String>) -> Self {
        Self { rule: rule.into(), reason: reason.into(), fault: None }
    }
}

impl From<InputError> for Refusal {
    fn from(error: InputError) -> Self {
        Self { rule: "settings".into(), reason: error.to_string(), fault: Some(error.into()) }
    }
}

words! {
    /// The lines that pricing adds after a workload's own, which must not have their ids.
    pub(crate) enum AddedLine {
        Heap = "heap",
        Cufftmp = "cufftmp",
        Plans = "plans",
        Nccl = "nccl",
        Mpi = "mpi",
        Cublas = "cublas",
        Cusparse = "cusparse",
        Stack = "stack",
        Allocator = "allocator",
        Context = "context",
    }
}

/// One rank's requests.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Demand {
    /// Which values of the job's open keys it is for. Demands with the same one are ranks of one run.
    pub choice: u64,
    /// Whether it is rank 0's alone, so that a node pays for its host memory only once.
    pub is_alone: bool,
    /// This rank's share of the grid.
    pub layout: Layout,
    /// The lines that its buffers are booked on, in the order to show them.
    pub items: Vec<Item>,
    /// What it does, in order.
    pub events: Vec<Event>,
    /// What it does instead where cuFFTMp cannot make a plan, if the code has such a path.
    pub without_cufftmp: Option<Vec<Event>>,
    /// The pool behind [`Allocator::Framework`], and the line for what it holds beyond the live buffers.
    pub pool: Option<(Pool, ItemId)>,
}

/// How the grid is divided, in the workload's own axis order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Layout {
    /// Ranks along each axis.
    pub process_grid: Vec<u64>,
    /// This rank's extents.
    pub local: Vec<u64>,
}

/// A line of the estimate that a workload declares.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Item {
    /// Its id in JSON. Pricing adds `context`, `plans`, `cufftmp`, `heap`, `nccl`, `mpi`, `cublas`,
    /// `cusparse`, `stack` and `allocator`.
    pub id: Cow<'static, str>,
    /// Its name for people.
    pub label: Cow<'static, str>,
    /// How its size follows from the plan, with this plan's numbers.
    pub formula: Working,
}

/// An [`Item`]'s formula. Only the fullest rank's is ever read, so the commonest kind waits until then to be written.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum Working {
    /// As it is shown.
    Text(String),
    /// So many times this size, and then these words.
    Times(u64, Bytes, Arc<str>),
}

impl From<String> for Working {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&str> for Working {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<Working> for String {
    fn from(working: Working) -> Self {
        match working {
            Working::Text(text) => text,
            Working::Times(count, size, words) => {
                let mut text = String::with_capacity(32 + words.len());
                let _ = write!(text, "{count} × {size}");
                text + &words
            }
        }
    }
}

/// A position in [`Demand::items`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ItemId(pub usize);

/// The position in the events of an [`Event::Take`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BufferId(pub usize);

/// One step of a rank.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {
    /// Makes `count` separate allocations of `size` each.
    Take {
        /// The line that pays.
        item: ItemId,
        /// Where the memory comes from.
        allocator: Allocator,
        /// The size of each.
        size: Size,
        /// How many.
        count: u64,
    },
    /// Frees all that an earlier [`Event::Take`] took.
    Release(BufferId),
    /// Returns the idle blocks of [`Allocator::Pool`] to the driver.
    Purge,
    /// Makes a plan: its kernels and tables. Its work area is a separate [`Event::Take`].
    Plan(FftPlan),
    /// Starts a library or sets a limit, for the rest of the run.
    Open(Handle),
}

/// Where memory comes from. Each has its own rule for what the card pays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Allocator {
    /// `cudaMalloc`.
    Plain,
    /// `cudaMallocManaged`: pages to the host rather than fail.
    Managed,
    /// NVSHMEM's symmetric heap, which grows in steps and never shrinks. Using it starts NVSHMEM.
    Symmetric,
    /// `ncclMemAlloc`.
    Nccl,
    /// A caching pool over `cudaMalloc`: it keeps freed blocks, and serves a request from the
    /// smallest one that is at least as large and less than twice as large.
    Pool,
    /// `cudaMallocAsync` with no release threshold: it keeps its high-water mark.
    Async,
    /// The pool that [`Demand::use_pool`] named, or `cudaMalloc` if there is none.
    Framework,
    /// The host's memory. A demand that takes none is one whose host memory is not modelled.
    Host,
}

/// The size of one allocation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Size {
    /// It follows from the code's own rule.
    Exact(Bytes),
    /// Nobody knows it more closely.
    Bounded(Span),
    /// It depends on a plan key that the user has not set.
    Unset {
        /// The key that would settle it.
        key: Cow<'static, str>,
        /// From the smallest choice to the largest.
        span: Span,
    },
    /// A NCCL communicator over this many ranks, which a build without NCCL does not make.
    PossibleNccl(u32),
    /// The largest work area among these plans.
    WorkArea(Vec<FftPlan>),
    /// An array that also serves as the work area of these plans, and so is at least as large.
    Shared {
        /// The array's own size.
        least: Span,
        /// The plans.
        plans: Vec<FftPlan>,
    },
}

impl Size {
    /// Exact where the range has no width, and bounded otherwise.
    pub(crate) fn within(span: Span) -> Self {
        if span.width() == Bytes::ZERO { Self::Exact(span.high()) } else { Self::Bounded(span) }
    }
}

impl From<Bytes> for Size {
    fn from(size: Bytes) -> Self {
        Self::Exact(size)
    }
}

/// Something that takes device memory of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Handle {
    /// A cuBLAS handle.
    Cublas,
    /// A cuSPARSE handle.
    Cusparse,
    /// One NCCL communicator of the code's own, over this many ranks. NVSHMEM's is pricing's to add.
    Nccl(u32),
    /// A CUDA-aware MPI that exchanges device buffers with other ranks.
    Mpi,
    /// A thread stack of this size, for every resident thread.
    Stack(Span),
}

impl Demand {
    /// An empty demand.
    pub fn new(process_grid: Vec<u64>, local: Vec<u64>) -> Self {
        Self { layout: Layout { process_grid, local }, ..Self::default() }
    }

    /// Declares a line. It appears in the estimate even if nothing is booked on it.
    pub fn item(
        &mut self,
        id: impl Into<Cow<'static, str>>,
        label: impl Into<Cow<'static, str>>,
        formula: impl Into<Working>,
    ) -> ItemId {
        self.items.push(Item { id: id.into(), label: label.into(), formula: formula.into() });
        ItemId(self.items.len() - 1)
    }

    /// Starts a framework, whose pool then serves [`Allocator::Framework`].
    pub fn use_pool(&mut self, pool: Pool) {
        self.use_bare_pool(pool);
        if let Some(size) = pool.framework.overhead() {
            let item = self.item("framework", "Framework's kernels", "What it loads and keeps outside its pool");
            self.take(item, Allocator::Plain, Size::Bounded(size), 1);
        }
    }

    /// The same with no allowance for the framework's kernels, where those are listed.
    pub(crate) fn use_bare_pool(&mut self, pool: Pool) {
        let (id, label, formula) = pool.line();
        self.pool = Some((pool, self.item(id, label, formula)));
    }

    /// Where its buffers come from unless they say otherwise.
    pub fn usual_allocator(&self) -> Allocator {
        if self.pool.is_some() { Allocator::Framework } else { Allocator::Plain }
    }

    /// Says that its host memory is modelled, and allows for the process itself.
    pub fn use_host(&mut self) {
        let item = self.item("host_process", "Program, driver and MPI", String::new());
        self.take(item, Allocator::Host, Size::Bounded(Span::up_to(HOST_PROCESS)), 1);
    }

    /// Makes `count` allocations of `size` each.
    pub fn take(&mut self, item: ItemId, allocator: Allocator, size: impl Into<Size>, count: u64) -> BufferId {
        self.events.push(Event::Take { item, allocator, size: size.into(), count });
        BufferId(self.events.len() - 1)
    }

    /// Frees what [`Demand::take`] took.
    pub fn release(&mut self, buffer: BufferId) {
        self.events.push(Event::Release(buffer));
    }

    /// Makes a plan that allocates its own work area, which is booked on `item`.
    pub fn plan_with_work_area(&mut self, item: ItemId, plan: FftPlan) {
        let allocator = match plan {
            FftPlan::Cufft(_) => Allocator::Plain,
            FftPlan::Cufftmp(..) => Allocator::Symmetric,
        };
        self.events.push(Event::Plan(plan));
        self.take(item, allocator, Size::WorkArea(vec![plan]), 1);
    }

    /// Starts a library or sets a limit.
    pub fn open(&mut self, handle: Handle) {
        self.events.push(Event::Open(handle));
    }

    /// The plans that it makes, in order.
    pub fn plans(&self) -> impl Iterator<Item = &FftPlan> {
        self.events.iter().filter_map(|event| match event {
            Event::Plan(plan) => Some(plan),
            _ => None,
        })
    }
}
