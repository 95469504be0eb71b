//! What a pool that was off for a recording would have added: its requests are played through the pool's rules.
//!
//! Idle segments count, since a library outside the pool cannot make it give them back.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    Bytes,
    pool::{Framework, Pool},
    pricing::UnhinderedPool,
    recording::{Recording, Step, Trace},
};

/// A small run's sizes are multiplied by this, so that rounding and fixed buffers count as little as in a large run.
const ENLARGED: u64 = 1024;
/// For the small requests that a framework makes only with its pool on.
const SLACK: Bytes = Bytes::mib(128);

/// By how many percent a spectral solver's peak rose at the most with the pool on. JAX's also covers its default limit.
/// No less is allowed, since a recording shows neither streams, whose blocks are kept apart, nor all of a long run.
fn least_percent(pool: Framework) -> u64 {
    match pool {
        Framework::Torch => 13,
        Framework::Cupy | Framework::Async => 18,
        Framework::Jax | Framework::Amrex => 52,
    }
}

/// How much more of the card this very run may need with `pool` on.
pub(super) fn allowance(recording: &Recording, pool: Framework) -> Bytes {
    const CARD: Bytes = Bytes::mib(1);
    let Some(trace) = fullest(recording) else { return Bytes::ZERO };
    let Played { held, requested, .. } = play(trace, pool, |size| size);
    // Only a share of the card may be open to the pool.
    let needed = (held + SLACK).scale(CARD.get(), Pool::new(pool).limit(CARD).unwrap_or(CARD).get());
    (needed - requested).max(trace.most_held.scale(least_percent(pool), 100))
}

/// By how many percent of its arrays a large run like these may grow with `pool` on.
pub(super) fn percent<'a>(recordings: impl Iterator<Item = &'a Recording>, pool: Framework) -> u64 {
    let traces = Vec::from_iter(recordings.filter_map(fullest));
    let sizes =
        |trace: &&Trace| BTreeSet::from_iter(trace.steps.iter().filter_map(Step::buffer).map(|buffer| buffer.bytes));
    let fixed = traces.iter().map(sizes).reduce(|some, others| &some & &others).unwrap_or_default();
    let enlarged = |size| if fixed.contains(&size) { size } else { size * ENLARGED };
    let percent = |trace| {
        let Played { held, requested, arrays } = play(trace, pool, enlarged);
        (held - requested).get().saturating_mul(100).div_ceil(arrays.get().max(1))
    };
    // A description prices the pool's limit itself.
    let least = least_percent(pool).min(least_percent(Framework::Cupy));
    traces.into_iter().map(percent).fold(least, u64::max)
}

fn fullest(recording: &Recording) -> Option<&Trace> {
    recording.traces.iter().max_by_key(|trace| trace.most_held)
}

/// The most of each during a run.
struct Played {
    held: Bytes,
    requested: Bytes,
    /// What was requested, less the work areas.
    arrays: Bytes,
}

fn play(trace: &Trace, framework: Framework, resized: impl Fn(Bytes) -> Bytes) -> Played {
    let mut pool = UnhinderedPool::new(framework);
    let mut live = BTreeMap::new();
    let (mut requested, mut arrays) = (Bytes::ZERO, Bytes::ZERO);
    let mut most = Played { held: Bytes::ZERO, requested, arrays };
    for (index, step) in trace.steps.iter().enumerate() {
        let Some(buffer) = step.buffer() else { continue };
        let later = live.split_off(&(index + 1, 0));
        for ((_, ended), (size, as_array)) in std::mem::replace(&mut live, later) {
            pool.release(ended);
            requested -= size;
            arrays -= as_array;
        }
        let size = resized(buffer.bytes);
        let as_array = if buffer.serves.is_empty() { size } else { Bytes::ZERO };
        pool.take(index, size);
        live.insert((step.until.unwrap_or(usize::MAX), index), (size, as_array));
        requested += size;
        arrays += as_array;
        most = Played { held: pool.most(), requested: most.requested.max(requested), arrays: most.arrays.max(arrays) };
    }
    most
}
