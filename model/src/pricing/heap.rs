//! NVSHMEM's heap as requests come and go.

use super::simulate::End;
use crate::{Bytes, Span};

/// NVSHMEM's buffers for gets over a network. They were four times as large in early releases.
pub(super) fn get_buffers() -> Span {
    Span::mib(68, 68, 272)
}

/// How a heap starts.
#[derive(Clone, Copy, Debug)]
pub(super) struct HeapStart {
    pub step: Bytes,
    pub reserve: Span,
    /// `NVSHMEM_SYMMETRIC_SIZE`, where the heap cannot grow.
    pub fixed: Option<Bytes>,
    pub may_cross_nodes: bool,
}

impl HeapStart {
    /// What it takes at once, and what of that is free.
    pub fn first(&self, end: End) -> (Bytes, Bytes) {
        let (reserve, buffers) = (end.of(self.reserve), end.of(get_buffers()));
        let reserved = reserve + if self.may_cross_nodes && end == End::High { buffers } else { Bytes::ZERO };
        // A fixed heap has room for the buffers even where nothing takes them.
        let size = self.fixed.map_or(reserved, |fixed| fixed + reserve + buffers).max(self.step).round_up(self.step);
        (size, size - reserved)
    }
}

/// A heap with every size at one end of its range.
///
/// Smaller requests can make a larger heap, by leaving no gap that a later one fits in. So the high end
/// counts on a gap only where that is sure, or where missing it would cost no more than was saved.
#[derive(Clone, Copy)]
pub(super) struct Heap {
    end: End,
    /// A fixed heap is shown to grow by just what it lacks.
    step: Bytes,
    free: Bytes,
    /// The gap that is there whatever the sizes were.
    surely_free: Bytes,
    /// The gap at the low end, while both ends have grown alike.
    free_at_low_end: Option<Bytes>,
}

impl Heap {
    /// The heap, and what it takes at once.
    pub fn new(start: &HeapStart, end: End) -> (Self, Bytes) {
        let ((size, free), (least, most_free)) = (start.first(end), start.first(End::Low));
        let free_at_low_end = (least == size).then_some(most_free);
        let surely_free = if least == size { free } else { Bytes::ZERO };
        let step = if start.fixed.is_some() { Bytes::new(1) } else { start.step };
        (Self { end, step, free, surely_free, free_at_low_end }, size)
    }

    /// Serves `count` requests, and says how much the heap grew.
    pub fn take(&mut self, size: Span, count: u64) -> Bytes {
        // Each request that does not fit adds its whole size, rounded up.
        let growth = |size: Bytes, free: Bytes| (size * count - free).round_up(size.round_up(self.step));
        let each = self.end.of(size);
        let may_miss = self.end == End::High && each > self.step && self.step.get() > 1;
        let grown = growth(each, if may_miss { self.surely_free } else { self.free });
        self.free_at_low_end = self
            .free_at_low_end
            .filter(|free| growth(size.low(), *free) == grown)
            .map(|free| free + grown - size.low() * count);
        self.free = self.free + grown - each * count;
        self.surely_free = if self.free_at_low_end.is_some() { self.free } else { self.surely_free - each * count };
        grown
    }

    pub fn release(&mut self, size: Span, count: u64) {
        self.free += self.end.of(size) * count;
        self.free_at_low_end = self.free_at_low_end.map(|free| free + size.low() * count);
        self.surely_free =
            if self.free_at_low_end.is_some() { self.free } else { self.surely_free + size.low() * count };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn size(reserve: Span, requests: &[Span], end: End) -> Bytes {
        let (mut heap, first) =
            Heap::new(&HeapStart { step: Bytes::mib(512), reserve, fixed: None, may_cross_nodes: false }, end);
        first + requests.iter().map(|request| heap.take(*request, 1)).sum()
    }

    #[test]
    fn the_high_end_holds_the_heap_of_any_sizes_within_their_ranges() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let mut range = |most| {
                let (low, width) = (rng.u64(1..most), rng.u64(0..400) * rng.u64(0..2));
                let within = Bytes::mib(low + rng.u64(0..=width));
                (Span::mib(low, low, low + width), Span::from(within))
            };
            let (reserve, true_reserve) = range(200);
            let (ranges, sizes): (Vec<_>, Vec<_>) = (0..5).map(|_| range(1400)).unzip();
            let (high, actual) = (size(reserve, &ranges, End::High), size(true_reserve, &sizes, End::Expected));
            assert!(actual <= high, "{reserve:?} {ranges:?} gave {high}, but {true_reserve:?} {sizes:?} {actual}");
            assert_eq!(size(true_reserve, &sizes, End::High), actual);
        }
    }
}
