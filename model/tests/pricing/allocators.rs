//! Each allocator's rule, on the H100's figures.

use gridroom_model::{
    Bytes, Catalog, Demand,
    demand::{Allocator, Event, Handle, ItemId},
    fft::{FftPlan, FftType, Shape},
    plan::{Run, Target},
    price_demand,
};

/// What `act` adds to a bare context, in MiB.
fn mib(act: impl FnOnce(&mut Demand, ItemId)) -> u64 {
    let price = |demand: &Demand| {
        let run = Run { nccl: Some(false), ..Run::default() };
        price_demand(demand, &run, &Target::default(), &Catalog::bundled(), None).unwrap().expected()
    };
    let mut demand = Demand::default();
    let (item, bare) = (demand.item("data", "Data", ""), price(&demand));
    act(&mut demand, item);
    (price(&demand) - bare).get() >> 20
}

fn taken(allocator: Allocator, size: Bytes, count: u64) -> u64 {
    mib(|demand, item| _ = demand.take(item, allocator, size, count))
}

#[test]
fn the_driver_rounds_large_allocations_and_packs_small_ones() {
    // Sixteen allocations of each size, as measured.
    for (size, cost) in
        [(1, 2), (524_289, 12), (1 << 20, 16), ((1 << 20) + 1, 32), ((2 << 20) + 1, 64), (5_242_887, 96)]
    {
        assert_eq!(taken(Allocator::Plain, Bytes::new(size), 16), cost, "{size}");
    }
    assert_eq!(taken(Allocator::Nccl, Bytes::new(1), 16), 32);
}

#[test]
fn a_passing_peak_counts() {
    let peak = mib(|demand, item| {
        let passing = demand.take(item, Allocator::Plain, Bytes::mib(100), 1);
        demand.release(passing);
        demand.take(item, Allocator::Plain, Bytes::mib(60), 1);
    });
    assert_eq!(peak, 100);
}

#[test]
fn the_heap_grows_by_whole_requests_and_never_shrinks() {
    let start = taken(Allocator::Symmetric, Bytes::mib(1), 1);
    assert_eq!(taken(Allocator::Symmetric, Bytes::mib(129), 3), start);
    assert_eq!(taken(Allocator::Symmetric, Bytes::mib(513), 1), start + 1024);
    let after_a_release = mib(|demand, item| {
        let passing = demand.take(item, Allocator::Symmetric, Bytes::mib(1000), 1);
        demand.release(passing);
        demand.take(item, Allocator::Plain, Bytes::mib(100), 1);
    });
    assert_eq!(after_a_release, start + 1024 + 100);
}

#[test]
fn the_pool_lends_a_block_under_twice_the_request_and_keeps_the_rest() {
    let after = |size: u64, purge: bool| {
        mib(|demand, item| {
            let first = demand.take(item, Allocator::Pool, Bytes::mib(100), 1);
            demand.release(first);
            demand.events.extend(purge.then_some(Event::Purge));
            demand.take(item, Allocator::Pool, Bytes::mib(size), 1);
        })
    };
    assert_eq!([after(52, false), after(50, false), after(102, false), after(102, true)], [100, 150, 202, 102]);
}

#[test]
fn the_stream_ordered_pool_keeps_its_high_water_mark() {
    let held = mib(|demand, item| {
        let first = demand.take(item, Allocator::Async, Bytes::mib(100), 1);
        demand.release(first);
        demand.take(item, Allocator::Async, Bytes::mib(10), 3);
        demand.take(item, Allocator::Plain, Bytes::mib(10), 1);
    });
    assert_eq!(held, 128 + 10);
}

#[test]
fn handles_and_the_thread_stack_cost_what_was_measured() {
    assert_eq!(mib(|demand, _| demand.open(Handle::Cublas)), 68);
    assert_eq!(
        mib(|demand, _| [4096, 2048].into_iter().for_each(|size| demand.open(Handle::Stack(Bytes::new(size).into())))),
        792
    );
}

#[test]
fn a_long_bluestein_plan_keeps_its_convolution() {
    // Measured beside a first plan's own few MiB.
    for (length, kind, measured) in
        [(16_777_259, FftType::Z2Z, 1028), (16_777_259, FftType::Z2D, 2056), (33_554_518, FftType::R2C, 1032)]
    {
        let plan = FftPlan::Cufft(Shape::new(&[length], 1, kind).unwrap());
        assert!(mib(|demand, _| demand.events.push(Event::Plan(plan))).abs_diff(measured) <= 10, "{plan}");
    }
}
