//! Takes a demand through a framework's pool, on a card of the plan's capacity.
//!
//! The peak is what the run needs. A pool gives its idle segments back when one of its own requests fails,
//! so they do not count then. They do count against a request from outside, which it never hears of.

mod pages;
mod plan_cache;
mod segments;
#[cfg(test)]
mod tests;
mod unhindered;

use std::collections::BTreeSet;

use super::{
    simulate::{Allocators, End, Held, Peak, total},
    sized_events::{SizedEvent, SizedEvents},
};
use crate::{
    Bytes, Evidence, InputError, Risk, Span,
    demand::{Allocator, Event, ItemId},
    estimate::PoolUse,
    limits,
    pool::{Framework, Pool},
};
use pages::Pages;
use segments::Segments;
pub(crate) use unhindered::UnhinderedPool;

/// How a pool places its buffers.
trait Store {
    /// Serves `count` requests, where the driver can give the pool `room` in all.
    fn take(&mut self, buffer: usize, size: Bytes, count: u64, room: Bytes);
    fn release(&mut self, buffer: usize);
    /// What it has from the driver.
    fn held(&self) -> Bytes;
    /// What of that it cannot give back.
    fn pinned(&self) -> Bytes;
    /// What counts against its own limit.
    fn needed(&self) -> Bytes;
    fn most_held(&self) -> Bytes;
    /// The pieces that it has looked at since it was last asked, beyond the live buffers.
    fn take_steps(&mut self) -> u64 {
        0
    }
}

/// One rank's pool on its card.
pub(super) struct Pooled {
    pub pool: Pool,
    pub line: ItemId,
    pub capacity: Span,
    /// The ranks on the card.
    pub sharing: u32,
}

/// The most of each figure in one simulation.
struct Highest {
    peak: Peak,
    needed: Bytes,
    held: Bytes,
    outside: Bytes,
}

impl Pooled {
    /// The peaks at the low end, as expected and at the high end. `sized` was made from `events`.
    ///
    /// # Errors
    /// If it takes the job's `steps` past their limit.
    pub fn simulate(
        &self,
        sized: &mut SizedEvents,
        events: &[Event],
        steps: &mut u64,
    ) -> Result<([Peak; 3], PoolUse), InputError> {
        let steady_from = last_lasting(&sized.events);
        if self.pool.caches_plans {
            plan_cache::keep_work_areas(&mut sized.events, events);
        }
        sized.lines[self.line.0].evidence = Evidence::Bounded;
        let again = next_step(&sized.events, steady_from);
        let room = self.capacity.map(|capacity| capacity.scale(1, self.sharing.into()));
        let low = self.run(sized, &[], End::Low, room.high(), steps)?;
        let expected = self.run(sized, &[], End::Expected, room.low(), steps)?;
        // A pool that feels no pressure keeps segments which a small request can pin, so more room can be worse.
        let tight = self.run(sized, &again, End::High, room.low(), steps)?;
        let roomy = self.run(sized, &again, End::High, room.high() + outside_width(&sized.events), steps)?;
        let used = PoolUse {
            kind: self.pool.framework,
            bytes: expected.needed,
            low: low.needed.min(expected.needed),
            high: expected.needed.max(tight.needed).max(roomy.needed),
            holds: expected.held,
            limit: self.pool.limit(self.capacity.low()),
            outside: tight.outside,
        };
        let high = if roomy.peak.total > tight.peak.total { roomy } else { tight };
        Ok(([low.peak, expected.peak, high.peak], used))
    }

    fn store(&self, end: End, step: Bytes) -> Box<dyn Store> {
        let Self { pool, capacity, sharing, .. } = self;
        let reserve = pool.reserve(capacity.low(), *sharing);
        match pool.framework {
            // The real order of requests may be kinder than the demand's.
            _ if end == End::Low => Box::new(Pages::perfect(reserve)),
            Framework::Async => Box::new(Pages::new(Bytes::mib(32), end == End::High)),
            Framework::Torch if pool.is_expandable => Box::new(Pages::new(Bytes::mib(20), end == End::High)),
            framework => Box::new(Segments::new(framework, step, reserve, pool.limit(capacity.low()))),
        }
    }

    /// Plays the events and then `again`, with every size at one `end`, where the rank has `room`.
    fn run(
        &self,
        sized: &SizedEvents,
        again: &[SizedEvent],
        end: End,
        room: Bytes,
        steps: &mut u64,
    ) -> Result<Highest, InputError> {
        let (mut store, mut others) = (self.store(end, sized.step), Allocators::new(sized, end));
        let peak = Peak { lines: others.lines.clone(), total: Bytes::ZERO, managed: Bytes::ZERO };
        let mut most = Highest { peak, needed: Bytes::ZERO, held: Bytes::ZERO, outside: Bytes::ZERO };
        // One rank's failure does not make another give anything back.
        let keeps_cache = end == End::High && self.sharing > 1;
        // A pool at its limit fails and does not grow, unless this version has none.
        let stops_at_limit =
            self.pool.framework == Framework::Jax && (end != End::High || self.pool.firm_limit().is_some());
        let ceiling = self.pool.limit(self.capacity.low()).filter(|_| stops_at_limit).unwrap_or(Bytes::OVERFLOW);
        let (mut live, mut outside) = (Vec::new(), Bytes::ZERO);
        for event in sized.events.iter().chain(again) {
            *steps = limits::POOL_STEPS.check(*steps + live.len() as u64 + store.take_steps())?;
            let counted = match *event {
                SizedEvent::Take { buffer, line, allocator: Allocator::Framework, size, count } => {
                    let requested = end.of(size) * count;
                    if requested == Bytes::ZERO {
                        continue;
                    }
                    store.take(
                        buffer,
                        end.of(size),
                        count,
                        if keeps_cache { self.capacity.high() } else { room } - outside,
                    );
                    live.push((buffer, line, requested));
                    most.needed = most.needed.max(store.needed());
                    if keeps_cache { store.held() } else { store.pinned() }
                }
                SizedEvent::Release { buffer } if live.iter().any(|(user, ..)| *user == buffer) => {
                    live.retain(|(user, ..)| *user != buffer);
                    store.release(buffer);
                    continue;
                }
                _ => {
                    others.apply(event);
                    let before = std::mem::replace(&mut outside, total(&others.lines));
                    most.peak.managed = most.peak.managed.max(others.managed);
                    most.outside = most.outside.max(outside);
                    if outside <= before {
                        continue;
                    }
                    store.held()
                }
            };
            let requested: Bytes = live.iter().map(|(.., requested)| *requested).sum();
            let counted = counted.min(ceiling).max(requested);
            if outside + counted >= most.peak.total {
                most.peak.total = outside + counted;
                most.peak.lines.clone_from(&others.lines);
                for &(_, line, size) in &live {
                    let Held { requested, bytes } = most.peak.lines[line];
                    most.peak.lines[line] = Held { requested: requested + size, bytes: bytes + size };
                }
                most.peak.lines[self.line.0].bytes = counted - requested;
            }
        }
        Ok(Highest { held: store.most_held().min(ceiling), ..most })
    }
}

/// The last buffer that is never freed.
fn last_lasting(events: &[SizedEvent]) -> Option<usize> {
    let freed = freed(events);
    events.iter().rev().find_map(|event| match event {
        SizedEvent::Take { buffer, .. } if !freed.contains(buffer) => Some(*buffer),
        _ => None,
    })
}

/// The buffers that come and go after `steady_from`. A run takes them again in its next step, from a used pool.
fn next_step(events: &[SizedEvent], steady_from: Option<usize>) -> Vec<SizedEvent> {
    let mut passing = freed(events);
    passing.retain(|buffer| Some(*buffer) > steady_from);
    let is_repeated = |event: &&SizedEvent| match event {
        SizedEvent::Take { buffer, .. } | SizedEvent::Release { buffer } => passing.contains(buffer),
        _ => false,
    };
    events.iter().filter(is_repeated).copied().collect()
}

fn freed(events: &[SizedEvent]) -> BTreeSet<usize> {
    let buffer = |event: &SizedEvent| if let SizedEvent::Release { buffer } = event { Some(*buffer) } else { None };
    events.iter().filter_map(buffer).collect()
}

/// How much less than the high end's figure may be outside the pool.
fn outside_width(events: &[SizedEvent]) -> Bytes {
    let width = |event: &SizedEvent| match *event {
        SizedEvent::Take { allocator: Allocator::Framework, .. } => Bytes::ZERO,
        SizedEvent::Take { size, count, .. } => size.width() * count,
        SizedEvent::Hold { size, .. } => size.width(),
        _ => Bytes::ZERO,
    };
    events.iter().map(width).sum()
}

/// Adds the risk that a pool reaches its own limit, of which `less_margin` leaves the margin free.
///
/// # Errors
/// If it is sure to.
pub(super) fn check_limit(
    pool: &Pool,
    used: &PoolUse,
    capacity: Span,
    less_margin: impl Fn(Bytes) -> Bytes,
    risks: &mut Vec<Risk>,
) -> Result<(), String> {
    let (Some(limit), name) = (used.limit, pool.framework.label()) else { return Ok(()) };
    let setting = match pool.framework {
        Framework::Jax => "XLA_CLIENT_MEM_FRACTION",
        Framework::Cupy => "CUPY_GPU_MEMORY_LIMIT",
        _ => "set_per_process_memory_fraction",
    };
    if pool.firm_limit().is_some() && Some(used.low) > pool.limit(capacity.high()) {
        return Err(format!("{name} may hold {limit} ({setting}), and the run needs {} in it.", used.bytes));
    }
    if used.high > less_margin(limit) {
        let versions = if pool.firm_limit().is_none() { " Only some versions grow past it." } else { "" };
        let message = format!("{name} may hold {limit} ({setting}), and the run may need {} in it.", used.high);
        risks.push(Risk::new("pool_limit", message + versions).settled_by("pool_fraction"));
    }
    Ok(())
}
