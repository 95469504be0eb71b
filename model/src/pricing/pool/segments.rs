//! A pool that cuts requests out of segments which it takes from the driver.
//!
//! Equal segments are kept as one group, and neighbouring buffers of one request as one chunk, so a
//! count costs no more to price than a single buffer.

use super::Store;
use crate::{Bytes, pool::Framework};

/// PyTorch keeps requests up to this size in segments of their own.
const TORCH_SMALL: Bytes = Bytes::mib(1);
const FIRST_JAX_REGION: Bytes = Bytes::mib(2);

#[derive(Clone, Copy)]
struct Chunk {
    size: Bytes,
    user: Option<usize>,
}

/// Segments that are cut up alike.
#[derive(Clone)]
struct Group {
    count: u64,
    size: Bytes,
    is_small: bool,
    chunks: Vec<Chunk>,
}

pub(super) struct Segments {
    framework: Framework,
    /// The driver's allocation step.
    step: Bytes,
    limit: Option<Bytes>,
    groups: Vec<Group>,
    next_region: Bytes,
    most_held: Bytes,
    has_passed_limit: bool,
    steps: u64,
}

impl Group {
    fn is_idle(&self) -> bool {
        matches!(self.chunks[..], [Chunk { user: None, .. }])
    }
}

impl Segments {
    pub fn new(framework: Framework, step: Bytes, reserve: Bytes, limit: Option<Bytes>) -> Self {
        let mut pool = Self {
            framework,
            step,
            limit,
            groups: Vec::new(),
            next_region: reserve.max(FIRST_JAX_REGION),
            most_held: Bytes::ZERO,
            has_passed_limit: false,
            steps: 0,
        };
        if reserve > Bytes::ZERO {
            pool.add(reserve, 1, false);
        }
        pool
    }

    /// What is free at the end of its first segment.
    pub fn free_at_end(&self) -> Bytes {
        let last = self.groups.first().and_then(|group| group.chunks.last());
        last.filter(|chunk| chunk.user.is_none()).map_or(Bytes::ZERO, |chunk| chunk.size)
    }

    fn count_a_pass(&mut self) {
        self.steps += self.groups.iter().map(|group| group.chunks.len() as u64).sum::<u64>();
    }

    fn grain(&self) -> Bytes {
        Bytes::new(match self.framework {
            Framework::Amrex => 16,
            Framework::Jax => 256,
            _ => 512,
        })
    }

    fn is_small(&self, size: Bytes) -> bool {
        self.framework == Framework::Torch && size <= TORCH_SMALL
    }

    /// Whether the `rest` of a chunk stays free, or goes with a request of `size`.
    fn splits(&self, size: Bytes, rest: Bytes) -> bool {
        match self.framework {
            Framework::Torch if size > TORCH_SMALL => rest > TORCH_SMALL,
            Framework::Jax => rest >= size.min(Bytes::mib(128)),
            _ => rest > Bytes::ZERO,
        }
    }

    /// What the card pays for a segment: whole steps, or its part of one that it shares.
    fn cost(&self, size: Bytes) -> Bytes {
        if size * 2 > self.step { size.round_up(self.step) } else { self.step.scale(1, self.step.get() / size.get()) }
    }

    fn cost_of(&self, is_wanted: impl Fn(&Group) -> bool) -> Bytes {
        self.groups.iter().filter(|group| is_wanted(group)).map(|group| self.cost(group.size) * group.count).sum()
    }

    /// The group and the chunk that the next request goes to.
    fn find(&self, size: Bytes) -> Option<(usize, usize)> {
        let groups = self.groups.iter().enumerate().filter(|(_, group)| group.is_small == self.is_small(size));
        let chunks =
            groups.flat_map(|(at, group)| group.chunks.iter().enumerate().map(move |(i, chunk)| (chunk, (at, i))));
        let mut free = chunks.filter(|(chunk, _)| chunk.user.is_none() && chunk.size >= size);
        let found =
            if self.framework == Framework::Amrex { free.next() } else { free.min_by_key(|(chunk, _)| chunk.size) };
        found.map(|(_, place)| place)
    }

    /// Puts up to `count` requests in that chunk of the group's segments, and says how many.
    /// What is left of the best chunk is the best for the next request, so each is filled in one go.
    fn fill(&mut self, (at, index): (usize, usize), buffer: usize, size: Bytes, count: u64) -> u64 {
        let free = self.groups[at].chunks[index].size;
        let each = (free.get() / size.get()).min(count);
        let segments = (count / each).min(self.groups[at].count);
        if segments < self.groups[at].count {
            let others = Group { count: self.groups[at].count - segments, ..self.groups[at].clone() };
            self.groups.insert(at + 1, others);
        }
        let rest = Some(free - size * each).filter(|rest| self.splits(size, *rest));
        let used = Chunk { size: free - rest.unwrap_or_default(), user: Some(buffer) };
        let group = &mut self.groups[at];
        group.count = segments;
        group.chunks.splice(index..=index, [used].into_iter().chain(rest.map(|size| Chunk { size, user: None })));
        each * segments
    }

    fn add(&mut self, size: Bytes, count: u64, is_small: bool) {
        self.groups.push(Group { count, size, is_small, chunks: vec![Chunk { size, user: None }] });
        self.most_held = self.most_held.max(self.held());
    }

    /// Takes segments for some of `count` requests. Where even its idle ones leave no room, it takes them all the same.
    fn grow(&mut self, size: Bytes, count: u64, room: Bytes) {
        let segment = match self.framework {
            Framework::Torch if size <= TORCH_SMALL => Bytes::mib(2),
            Framework::Torch if size < Bytes::mib(10) => Bytes::mib(20),
            Framework::Torch => size.round_up(Bytes::mib(2)),
            Framework::Amrex => size.max(Bytes::mib(8)),
            _ => size,
        };
        let wanted = count.div_ceil(segment.get() / size.get());
        let room = room.min(self.limit.unwrap_or(room));
        let possible = (room - self.held()).get() / self.cost(segment).get();
        if possible == 0 {
            self.groups.retain(|group| !group.is_idle());
        }
        self.add(segment, if possible == 0 { wanted } else { wanted.min(possible) }, self.is_small(size));
    }

    /// XLA's regions double, shrink to what the driver will give, and are never given back.
    fn grow_by_region(&mut self, size: Bytes, count: u64, room: Bytes) {
        let allowed = self.limit.unwrap_or(Bytes::OVERFLOW) - self.groups.iter().map(|g| g.size * g.count).sum();
        let was_enough = self.next_region >= size;
        while self.next_region < size {
            self.next_region = self.next_region * 2;
        }
        let mut region = self.next_region.min(allowed);
        let free = room - self.held();
        while region >= size && region > free {
            region = region.scale(9, 10);
        }
        if region < size {
            self.has_passed_limit |= size * count > allowed;
            return self.add(size, count, false);
        }
        if was_enough {
            self.next_region = self.next_region * 2;
        }
        self.add(region, 1, false);
    }
}

impl Store for Segments {
    fn take(&mut self, buffer: usize, size: Bytes, mut count: u64, room: Bytes) {
        let size = size.round_up(self.grain());
        while count > 0 {
            self.count_a_pass();
            match self.find(size) {
                Some(place) => count -= self.fill(place, buffer, size, count),
                None if self.framework == Framework::Jax => self.grow_by_region(size, count, room),
                None => self.grow(size, count, room),
            }
        }
    }

    fn release(&mut self, buffer: usize) {
        self.count_a_pass();
        for Group { chunks, .. } in &mut self.groups {
            chunks.iter_mut().filter(|chunk| chunk.user == Some(buffer)).for_each(|chunk| chunk.user = None);
            chunks.dedup_by(|next, chunk| {
                let joins = chunk.user.is_none() && next.user.is_none();
                chunk.size += if joins { next.size } else { Bytes::ZERO };
                joins
            });
        }
        self.groups.dedup_by(|next, group| {
            let joins = group.is_idle() && next.is_idle() && (group.size, group.is_small) == (next.size, next.is_small);
            group.count += if joins { next.count } else { 0 };
            joins
        });
    }

    fn held(&self) -> Bytes {
        self.cost_of(|_| true)
    }

    fn pinned(&self) -> Bytes {
        self.cost_of(|group| self.framework == Framework::Jax || !group.is_idle())
    }

    fn needed(&self) -> Bytes {
        if self.framework != Framework::Jax {
            return self.pinned();
        }
        let used = |group: &Group| {
            group.chunks.iter().filter(|chunk| chunk.user.is_some()).map(|chunk| chunk.size).sum::<Bytes>()
                * group.count
        };
        let passed = self.limit.filter(|_| self.has_passed_limit).map(|limit| limit + self.grain());
        self.groups.iter().map(used).sum::<Bytes>().max(passed.unwrap_or_default())
    }

    fn take_steps(&mut self) -> u64 {
        std::mem::take(&mut self.steps)
    }

    fn most_held(&self) -> Bytes {
        self.most_held
    }
}
