//! The pools against real ones, on random sequences of requests.

use serde::Deserialize;

use super::*;
use crate::{
    Catalog, Demand, Verdict,
    plan::{Run, Target},
    pricing::{library_costs::LibraryCosts, priced::Priced, sources::Sources},
};

#[derive(Deserialize)]
struct Sequence {
    pool: Framework,
    #[serde(default)]
    expandable: bool,
    /// The most that the real pool held with no limit.
    held: Option<Bytes>,
    /// Each limit that it was run under, and whether it finished.
    limits: Vec<(Bytes, bool)>,
    /// A size, or -n to free the nth.
    requests: Vec<i64>,
}

fn sequences() -> impl Iterator<Item = Sequence> {
    let lines = include_str!("../../../tests/pricing/fixtures/pool-sequences.jsonl").lines();
    lines.map(|line| serde_json::from_str(line).unwrap())
}

impl Sequence {
    /// What the pool is said to use under `limit`, and the verdict with no margin.
    fn price(&self, limit: Option<Bytes>) -> (PoolUse, Verdict) {
        let (target, catalog) = (Target::default(), Catalog::bundled());
        let sources = Sources::new(&target, 1, &catalog, None).unwrap();
        let mut costs = LibraryCosts::new(&sources);
        let capacity = costs.capacity();
        let share = limit.map(|limit| limit.get() as f64 / capacity.low().get() as f64);
        let fraction = share.or((self.pool == Framework::Jax).then_some(0.0));
        let pool = Pool { fraction, is_expandable: self.expandable, ..Pool::new(self.pool) };
        let mut demand = Demand::default();
        demand.use_pool(pool);
        let (item, mut buffers) = (demand.item("data", "Data", ""), Vec::new());
        for &request in &self.requests {
            match u64::try_from(request) {
                Ok(size) => buffers.push(demand.take(item, Allocator::Framework, Bytes::new(size), 1)),
                Err(_) => demand.release(buffers[request.unsigned_abs() as usize - 1]),
            }
        }
        let used = Priced::new(&demand, &Run::default(), &mut costs).ok().unwrap().pool.unwrap();
        let mut risks = Vec::new();
        let verdict = match check_limit(&pool, &used, capacity, |size| size, &mut risks) {
            Err(_) => Verdict::DoesNotFit,
            Ok(()) if risks.is_empty() => Verdict::Fits,
            Ok(()) => Verdict::Borderline,
        };
        (used, verdict)
    }
}

#[test]
fn segments_grow_as_the_real_pools_did() {
    let is_cut_from_segments = |sequence: &Sequence| !sequence.expandable && sequence.pool != Framework::Async;
    for sequence in sequences().filter(is_cut_from_segments) {
        let Some(real) = sequence.held else { continue };
        // The frameworks count what they asked for, without the driver's rounding.
        let mut pool = Segments::new(sequence.pool, Bytes::new(1), Bytes::ZERO, None);
        let mut taken = 0;
        for &request in &sequence.requests {
            match u64::try_from(request) {
                Ok(size) => {
                    taken += 1;
                    pool.take(taken, Bytes::new(size), 1, Bytes::mib(80_000));
                }
                Err(_) => pool.release(request.unsigned_abs() as usize),
            }
        }
        println!("{:?}: {} for {}", sequence.pool, pool.most_held().get(), real.get());
        assert!(pool.most_held().distance(real) * 100 <= real, "{:?}: {} for {real}", sequence.pool, pool.most_held());
    }
}

#[test]
fn the_range_of_a_pool_that_maps_pages_holds_the_real_one() {
    for sequence in sequences().filter(|sequence| sequence.expandable || sequence.pool == Framework::Async) {
        let (PoolUse { low, high, .. }, real) = (sequence.price(None).0, sequence.held.unwrap());
        assert!((low..=high).contains(&real), "{:?}: {real} is not in {low} to {high}", sequence.pool);
    }
}

#[test]
fn under_a_limit_no_run_that_failed_fits_and_none_that_finished_is_ruled_out() {
    let mut tally = std::collections::BTreeMap::new();
    for sequence in sequences() {
        for &(limit, has_finished) in &sequence.limits {
            let verdict = sequence.price(Some(limit)).1;
            assert_ne!(verdict, if has_finished { Verdict::DoesNotFit } else { Verdict::Fits }, "{limit}");
            if has_finished && !sequence.expandable && sequence.pool != Framework::Cupy {
                assert_eq!(verdict, Verdict::Fits, "{:?} under {limit}", sequence.pool);
            }
            *tally.entry((sequence.pool.label(), sequence.expandable, has_finished, verdict)).or_insert(0) += 1;
        }
    }
    println!("Pool, expandable, finished, verdict: {tally:#?}");
}

#[test]
fn a_pool_that_is_too_costly_to_play_has_no_price() {
    let (target, catalog) = (Target::default(), Catalog::bundled());
    let sources = Sources::new(&target, 1, &catalog, None).unwrap();
    // Each phase cuts up the segments that the one before it left.
    let steps = |phases: u64, before: u64| {
        let mut demand = Demand::default();
        demand.use_pool(Pool::new(Framework::Amrex));
        let item = demand.item("data", "Data", "");
        for phase in 0..phases {
            let take = |level: u64| {
                demand.take(item, Allocator::Framework, Bytes::new(3_000_000 + 77_777 * phase + 1024 * level), 1 << 20)
            };
            Vec::from_iter((0..8).map(take)).into_iter().for_each(|buffer| demand.release(buffer));
        }
        let mut costs = LibraryCosts::new(&sources);
        costs.pool_steps = before;
        Priced::new(&demand, &Run::default(), &mut costs).ok().map(|_| costs.pool_steps - before)
    };
    let [few, many] = [4, 12].map(|phases| steps(phases, 0).unwrap());
    // Segments that stayed apart would make it nine times.
    assert!(many < 5 * few, "three times the phases took {many} steps for {few}");
    assert_eq!([few, few - 1].map(|left| steps(4, limits::POOL_STEPS.most - left)), [Some(few), None]);
}

#[test]
fn jax_needs_more_than_its_limit_once_no_region_within_it_has_a_gap() {
    let (limit, room) = (Bytes::mib(40), Bytes::mib(1000));
    let needed = |reserve, mib: [u64; 3]| {
        let mut pool = super::Segments::new(Framework::Jax, Bytes::mib(2), reserve, Some(limit));
        pool.take(0, Bytes::mib(mib[0]), 1, room);
        pool.take(1, Bytes::mib(mib[1]), 1, room);
        pool.release(0);
        pool.take(2, Bytes::mib(mib[2]), 1, room);
        pool.needed()
    };
    assert_eq!(needed(limit, [20, 1, 20]), Bytes::mib(21));
    assert!(needed(limit, [20, 1, 30]) > limit);
    // Two regions of 16 MiB leave 8 for a third.
    assert!(needed(Bytes::ZERO, [16, 1, 17]) > limit);
}
