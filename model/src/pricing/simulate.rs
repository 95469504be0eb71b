//! Takes sized events through each allocator's rule, and keeps the peak.

use super::{
    heap::{Heap, HeapStart},
    sized_events::{SizedEvent, SizedEvents},
};
use crate::{
    Bytes, Span,
    demand::{AddedLine, Allocator},
};

/// The driver aligns small allocations to this.
const ALIGNMENT: Bytes = Bytes::new(512);
/// The stream-ordered pool reserves memory in chunks of this size.
const ASYNC_CHUNK: Bytes = Bytes::mib(32);

/// One end of every range, or the expected values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum End {
    Low,
    Expected,
    High,
}

impl End {
    pub fn of(self, span: Span) -> Bytes {
        match self {
            Self::Low => span.low(),
            Self::Expected => span.expected(),
            Self::High => span.high(),
        }
    }
}

/// What one line holds.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Held {
    pub requested: Bytes,
    pub bytes: Bytes,
}

/// The fullest moment of one simulation.
pub(super) struct Peak {
    /// By line. The bytes add up to `total`.
    pub lines: Vec<Held>,
    pub total: Bytes,
    /// The most managed memory held at once.
    pub managed: Bytes,
}

/// Equal blocks that belong to the caching pool.
struct CachedBlocks {
    size: Bytes,
    count: u64,
    /// The line that made the pool take them. It keeps paying while they are idle or lent on.
    line: usize,
    user: Option<usize>,
}

struct LiveBuffer {
    buffer: usize,
    line: usize,
    allocator: Allocator,
    size: Span,
    count: u64,
}

/// What each allocator holds and has spare.
pub(super) struct Allocators {
    pub lines: Vec<Held>,
    step: Bytes,
    end: End,
    start: Option<HeapStart>,
    heap: Option<Heap>,
    /// The lines of the heap's slack and of the driver's.
    heap_line: usize,
    slack: usize,
    shared_block_free: Bytes,
    async_free: Bytes,
    pub managed: Bytes,
    cached: Vec<CachedBlocks>,
    live: Vec<LiveBuffer>,
}

/// The peak with every size at one `end` of its range.
pub(super) fn simulate(sized: &SizedEvents, end: End) -> Peak {
    let mut allocators = Allocators::new(sized, end);
    let mut earlier: Option<Vec<Held>> = None;
    let mut managed = Bytes::ZERO;
    for event in &sized.events {
        if matches!(event, SizedEvent::Release { .. } | SizedEvent::Purge)
            && earlier.as_deref().is_none_or(|peak| total(peak) < total(&allocators.lines))
        {
            earlier = Some(allocators.lines.clone());
        }
        allocators.apply(event);
        managed = managed.max(allocators.managed);
    }
    let mut lines = allocators.lines;
    if let Some(earlier) = earlier {
        add_passing_peak(&mut lines, &earlier);
    }
    Peak { total: total(&lines), lines, managed }
}

pub(super) fn total(lines: &[Held]) -> Bytes {
    lines.iter().map(|held| held.bytes).sum()
}

/// Lines show what stays allocated. A higher, earlier peak is shown as its excess over that, on the
/// lines that held more at the time.
fn add_passing_peak(steady: &mut [Held], earlier: &[Held]) {
    let mut excess = total(earlier) - total(steady);
    for (steady, earlier) in steady.iter_mut().zip(earlier) {
        let share = (earlier.bytes - steady.bytes).min(excess);
        if share > Bytes::ZERO {
            *steady = Held { requested: steady.requested.max(earlier.requested), bytes: steady.bytes + share };
            excess -= share;
        }
    }
}

impl Allocators {
    pub fn new(sized: &SizedEvents, end: End) -> Self {
        Self {
            lines: vec![Held::default(); sized.lines.len()],
            step: sized.step,
            end,
            start: sized.heap,
            heap: None,
            heap_line: sized.position_of(AddedLine::Heap),
            slack: sized.position_of(AddedLine::Allocator),
            shared_block_free: Bytes::ZERO,
            async_free: Bytes::ZERO,
            managed: Bytes::ZERO,
            cached: Vec::new(),
            live: Vec::with_capacity(sized.events.len()),
        }
    }

    pub fn apply(&mut self, event: &SizedEvent) {
        match *event {
            SizedEvent::Take { buffer, line, allocator, size, count } => {
                self.take(LiveBuffer { buffer, line, allocator, size, count })
            }
            SizedEvent::Release { buffer } => self.release(buffer),
            SizedEvent::Purge => self.purge(),
            SizedEvent::Hold { line, size } => {
                self.lines[line].requested += self.end.of(size);
                self.lines[line].bytes += self.end.of(size);
            }
            SizedEvent::StartHeap => {
                if let Some((heap, first)) = self.start.map(|start| Heap::new(&start, self.end)) {
                    self.heap = Some(heap);
                    self.lines[self.heap_line].bytes += first;
                }
            }
        }
    }

    fn take(&mut self, live: LiveBuffer) {
        let LiveBuffer { buffer, line, allocator, count, .. } = live;
        let size = self.end.of(live.size);
        if size == Bytes::ZERO || count == 0 {
            return;
        }
        let requested = size * count;
        match allocator {
            Allocator::Plain | Allocator::Framework | Allocator::Host => self.allocate(line, size, count),
            Allocator::Managed => {
                self.allocate(line, size, count);
                self.managed += requested;
            }
            Allocator::Nccl => self.book(line, requested, size.round_up(self.step) * count),
            Allocator::Symmetric => {
                let growth = self.heap.as_mut().map_or(requested, |heap| heap.take(live.size, count));
                self.lines[self.heap_line].bytes = self.lines[self.heap_line].bytes + growth - requested;
                self.book(line, requested, requested);
            }
            Allocator::Async => {
                let growth = (requested - self.async_free).round_up(ASYNC_CHUNK);
                self.async_free = self.async_free + growth - requested;
                self.lines[self.slack].bytes = self.lines[self.slack].bytes + growth - requested;
                self.book(line, requested, requested);
            }
            Allocator::Pool => {
                let count = count - self.reuse(buffer, size, count);
                if count > 0 {
                    self.allocate(line, size, count);
                    self.cached.push(CachedBlocks { size, count, line, user: Some(buffer) });
                }
            }
        }
        self.live.push(live);
    }

    fn release(&mut self, buffer: usize) {
        let Some(position) = self.live.iter().position(|live| live.buffer == buffer) else { return };
        let LiveBuffer { line, allocator, size: range, count, .. } = self.live.swap_remove(position);
        let size = self.end.of(range);
        let requested = size * count;
        match allocator {
            Allocator::Plain | Allocator::Framework | Allocator::Host => self.free(line, size, count),
            Allocator::Managed => {
                self.free(line, size, count);
                self.managed -= requested;
            }
            Allocator::Nccl => self.unbook(line, requested, size.round_up(self.step) * count),
            Allocator::Symmetric => {
                self.unbook(line, requested, requested);
                self.heap.iter_mut().for_each(|heap| heap.release(range, count));
                self.lines[self.heap_line].bytes += requested;
            }
            Allocator::Async => {
                self.unbook(line, requested, requested);
                self.async_free += requested;
                self.lines[self.slack].bytes += requested;
            }
            Allocator::Pool => self
                .cached
                .iter_mut()
                .filter(|blocks| blocks.user == Some(buffer))
                .for_each(|blocks| blocks.user = None),
        }
    }

    /// Serves up to `count` requests from idle blocks, smallest first, and says how many.
    fn reuse(&mut self, buffer: usize, size: Bytes, count: u64) -> u64 {
        let mut served = 0;
        while served < count {
            let idle = self
                .cached
                .iter_mut()
                .filter(|blocks| blocks.user.is_none() && blocks.count > 0 && (size..size * 2).contains(&blocks.size));
            let Some(idle) = idle.min_by_key(|blocks| blocks.size) else { break };
            let lent = CachedBlocks { count: idle.count.min(count - served), user: Some(buffer), ..*idle };
            idle.count -= lent.count;
            served += lent.count;
            self.cached.push(lent);
        }
        served
    }

    fn purge(&mut self) {
        let idle: Vec<_> = self.cached.extract_if(.., |blocks| blocks.user.is_none()).collect();
        for blocks in idle {
            self.free(blocks.line, blocks.size, blocks.count);
        }
    }

    /// What a plain allocation takes for itself: whole steps, unless it is small enough to share one.
    fn rounded(&self, size: Bytes) -> Bytes {
        size.round_up(if size * 2 > self.step { self.step } else { ALIGNMENT })
    }

    fn allocate(&mut self, line: usize, size: Bytes, count: u64) {
        let each = self.rounded(size);
        self.book(line, size * count, each * count);
        if each < self.step {
            let in_open_block = (self.shared_block_free.get() / each.get()).min(count);
            let (rest, per_block) = (count - in_open_block, self.step.get() / each.get());
            let blocks = rest.div_ceil(per_block);
            self.shared_block_free -= each * in_open_block;
            if blocks > 0 {
                self.shared_block_free =
                    self.shared_block_free.max(self.step - each * (rest - (blocks - 1) * per_block));
            }
            self.lines[self.slack].bytes = self.lines[self.slack].bytes + self.step * blocks - each * count;
        }
    }

    fn free(&mut self, line: usize, size: Bytes, count: u64) {
        let each = self.rounded(size);
        self.unbook(line, size * count, each * count);
        if each < self.step {
            // A shared block goes back only when it is empty, so count just the ones these filled.
            let emptied = count / (self.step.get() / each.get());
            self.lines[self.slack].bytes = self.lines[self.slack].bytes + each * count - self.step * emptied;
        }
    }

    fn book(&mut self, line: usize, requested: Bytes, bytes: Bytes) {
        self.lines[line].requested += requested;
        self.lines[line].bytes += bytes;
    }

    fn unbook(&mut self, line: usize, requested: Bytes, bytes: Bytes) {
        self.lines[line].requested -= requested;
        self.lines[line].bytes -= bytes;
    }
}
