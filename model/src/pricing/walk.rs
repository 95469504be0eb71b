//! Walks charges through each allocator's rule and keeps the peak.

use super::charges::{Bill, Charge, Shared};
use crate::{Bytes, Span, demand::Allocator};

/// The driver aligns small allocations to this.
const ALIGNMENT: Bytes = Bytes::new(512);
/// The stream-ordered pool reserves memory in chunks of this size.
const ASYNC_CHUNK: Bytes = Bytes::mib(32);

/// What one line holds.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Holding {
    pub requested: Bytes,
    pub bytes: Bytes,
}

/// The fullest moment of one walk.
pub(super) struct Peak {
    /// By account. The bytes add up to `total`.
    pub holdings: Vec<Holding>,
    pub total: Bytes,
    /// The most managed memory held at once.
    pub managed: Bytes,
}

/// Equal blocks that belong to the caching pool.
struct Blocks {
    size: Bytes,
    count: u64,
    /// The line that made the pool take them. It keeps paying while they are idle or lent on.
    account: usize,
    user: Option<usize>,
}

struct Live {
    buffer: usize,
    account: usize,
    allocator: Allocator,
    size: Bytes,
    count: u64,
}

/// What each allocator holds and has spare.
struct Allocators {
    holdings: Vec<Holding>,
    step: Bytes,
    heap_step: Bytes,
    /// The accounts of the heap's slack and of the driver's.
    heap: usize,
    slack: usize,
    heap_free: Bytes,
    shared_block_free: Bytes,
    async_free: Bytes,
    managed: Bytes,
    pool: Vec<Blocks>,
    live: Vec<Live>,
}

/// Prices a bill with every size at one `end` of its range.
pub(super) fn walk(bill: &Bill, end: fn(Span) -> Bytes) -> Peak {
    let mut allocators = Allocators {
        holdings: vec![Holding::default(); bill.accounts.len()],
        step: bill.step,
        heap_step: Bytes::ZERO,
        heap: bill.shared(Shared::Heap),
        slack: bill.shared(Shared::Allocator),
        heap_free: Bytes::ZERO,
        shared_block_free: Bytes::ZERO,
        async_free: Bytes::ZERO,
        managed: Bytes::ZERO,
        pool: Vec::new(),
        live: Vec::with_capacity(bill.charges.len()),
    };
    let mut earlier: Option<Vec<Holding>> = None;
    let mut managed = Bytes::ZERO;
    for charge in &bill.charges {
        if matches!(charge, Charge::Release { .. } | Charge::Purge)
            && earlier.as_deref().is_none_or(|peak| total(peak) < total(&allocators.holdings))
        {
            earlier = Some(allocators.holdings.clone());
        }
        match *charge {
            Charge::Take { buffer, account, allocator, size, count } => {
                allocators.take(Live { buffer, account, allocator, size: end(size), count })
            }
            Charge::Release { buffer } => allocators.release(buffer),
            Charge::Purge => allocators.purge(),
            Charge::Hold { account, size } => {
                allocators.holdings[account].requested += end(size);
                allocators.holdings[account].bytes += end(size);
            }
            Charge::StartHeap { step, reserve } => {
                let first = end(reserve).max(step).round_up(step);
                allocators.heap_step = step;
                allocators.heap_free = first - end(reserve);
                allocators.holdings[allocators.heap].bytes += first;
            }
        }
        managed = managed.max(allocators.managed);
    }
    let mut holdings = allocators.holdings;
    if let Some(earlier) = earlier {
        add_passing_peak(&mut holdings, &earlier);
    }
    Peak { total: total(&holdings), holdings, managed }
}

fn total(holdings: &[Holding]) -> Bytes {
    holdings.iter().map(|holding| holding.bytes).sum()
}

/// Lines show what stays allocated. A higher, earlier peak is shown as its excess over that, on the
/// lines that held more at the time.
fn add_passing_peak(steady: &mut [Holding], earlier: &[Holding]) {
    let mut excess = total(earlier) - total(steady);
    for (steady, earlier) in steady.iter_mut().zip(earlier) {
        let share = (earlier.bytes - steady.bytes).min(excess);
        if share > Bytes::ZERO {
            *steady = Holding { requested: steady.requested.max(earlier.requested), bytes: steady.bytes + share };
            excess -= share;
        }
    }
}

impl Allocators {
    fn take(&mut self, live: Live) {
        let Live { buffer, account, allocator, size, count } = live;
        if size == Bytes::ZERO || count == 0 {
            return;
        }
        let requested = size * count;
        match allocator {
            Allocator::Plain => self.allocate(account, size, count),
            Allocator::Managed => {
                self.allocate(account, size, count);
                self.managed += requested;
            }
            Allocator::Nccl => self.book(account, requested, size.round_up(self.step) * count),
            Allocator::Symmetric => {
                // Each request that does not fit adds its whole size, rounded up.
                let growth = (requested - self.heap_free).round_up(size.round_up(self.heap_step));
                self.heap_free = self.heap_free + growth - requested;
                self.holdings[self.heap].bytes = self.holdings[self.heap].bytes + growth - requested;
                self.book(account, requested, requested);
            }
            Allocator::Async => {
                let growth = (requested - self.async_free).round_up(ASYNC_CHUNK);
                self.async_free = self.async_free + growth - requested;
                self.holdings[self.slack].bytes = self.holdings[self.slack].bytes + growth - requested;
                self.book(account, requested, requested);
            }
            Allocator::Pool => {
                let count = count - self.reuse(buffer, size, count);
                if count > 0 {
                    self.allocate(account, size, count);
                    self.pool.push(Blocks { size, count, account, user: Some(buffer) });
                }
            }
        }
        self.live.push(live);
    }

    fn release(&mut self, buffer: usize) {
        let Some(position) = self.live.iter().position(|live| live.buffer == buffer) else { return };
        let Live { account, allocator, size, count, .. } = self.live.swap_remove(position);
        let requested = size * count;
        match allocator {
            Allocator::Plain => self.free(account, size, count),
            Allocator::Managed => {
                self.free(account, size, count);
                self.managed -= requested;
            }
            Allocator::Nccl => self.unbook(account, requested, size.round_up(self.step) * count),
            Allocator::Symmetric => {
                self.unbook(account, requested, requested);
                self.heap_free += requested;
                self.holdings[self.heap].bytes += requested;
            }
            Allocator::Async => {
                self.unbook(account, requested, requested);
                self.async_free += requested;
                self.holdings[self.slack].bytes += requested;
            }
            Allocator::Pool => {
                self.pool.iter_mut().filter(|blocks| blocks.user == Some(buffer)).for_each(|blocks| blocks.user = None)
            }
        }
    }

    /// Serves up to `count` requests from idle blocks, smallest first, and says how many.
    fn reuse(&mut self, buffer: usize, size: Bytes, count: u64) -> u64 {
        let mut served = 0;
        while served < count {
            let idle = self
                .pool
                .iter_mut()
                .filter(|blocks| blocks.user.is_none() && blocks.count > 0 && (size..size * 2).contains(&blocks.size));
            let Some(idle) = idle.min_by_key(|blocks| blocks.size) else { break };
            let lent = Blocks { count: idle.count.min(count - served), user: Some(buffer), ..*idle };
            idle.count -= lent.count;
            served += lent.count;
            self.pool.push(lent);
        }
        served
    }

    fn purge(&mut self) {
        let idle: Vec<_> = self.pool.extract_if(.., |blocks| blocks.user.is_none()).collect();
        for blocks in idle {
            self.free(blocks.account, blocks.size, blocks.count);
        }
    }

    /// What a plain allocation takes for itself: whole steps, unless it is small enough to share one.
    fn rounded(&self, size: Bytes) -> Bytes {
        size.round_up(if size * 2 > self.step { self.step } else { ALIGNMENT })
    }

    fn allocate(&mut self, account: usize, size: Bytes, count: u64) {
        let each = self.rounded(size);
        self.book(account, size * count, each * count);
        if each < self.step {
            let in_open_block = (self.shared_block_free.get() / each.get()).min(count);
            let (rest, per_block) = (count - in_open_block, self.step.get() / each.get());
            let blocks = rest.div_ceil(per_block);
            self.shared_block_free -= each * in_open_block;
            if blocks > 0 {
                self.shared_block_free =
                    self.shared_block_free.max(self.step - each * (rest - (blocks - 1) * per_block));
            }
            self.holdings[self.slack].bytes = self.holdings[self.slack].bytes + self.step * blocks - each * count;
        }
    }

    fn free(&mut self, account: usize, size: Bytes, count: u64) {
        let each = self.rounded(size);
        self.unbook(account, size * count, each * count);
        if each < self.step {
            // A shared block goes back only when it is empty, so count just the ones these filled.
            let emptied = count / (self.step.get() / each.get());
            self.holdings[self.slack].bytes = self.holdings[self.slack].bytes + each * count - self.step * emptied;
        }
    }

    fn book(&mut self, account: usize, requested: Bytes, bytes: Bytes) {
        self.holdings[account].requested += requested;
        self.holdings[account].bytes += bytes;
    }

    fn unbook(&mut self, account: usize, requested: Bytes, bytes: Bytes) {
        self.holdings[account].requested -= requested;
        self.holdings[account].bytes -= bytes;
    }
}
