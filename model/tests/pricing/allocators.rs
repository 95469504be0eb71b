//! Each allocator's rule, on the H100's figures.

use gridroom_model::{
    Bytes, Catalog, Demand,
    demand::{Allocator, BufferId, Event, Handle, ItemId},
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

/// Plays `steps` such as `3x100`, `-0` and `purge`: three buffers of 100 `unit`s, the release of step 0, and a purge.
/// A step like `+100` is a plain buffer of 100 MiB.
fn played(allocator: Allocator, unit: Bytes, steps: &str) -> u64 {
    mib(|demand, item| {
        let first = demand.events.len();
        for step in steps.split(' ') {
            let number = |text: &str| text.parse::<u64>().unwrap();
            match (step.split_at(1), step.split_once('x')) {
                (_, Some((count, size))) => _ = demand.take(item, allocator, unit * number(size), number(count)),
                (("+", size), _) => _ = demand.take(item, Allocator::Plain, Bytes::mib(number(size)), 1),
                (("-", step), _) => demand.release(BufferId(first + number(step) as usize)),
                _ => demand.events.push(Event::Purge),
            }
        }
    })
}

#[test]
fn small_buffers_fill_an_open_block_and_free_only_the_blocks_that_they_filled() {
    // Three of 600 KiB share a block of 2 MiB.
    for (steps, taken) in [
        ("1x600 1x600 1x600", 2),
        ("1x600 1x600 1x600 1x600", 4),
        ("4x600 2x600", 4),
        ("4x600 3x600", 6),
        ("10x600 2x600", 8),
        ("11x600 2x600", 10),
        ("1x600 1x1500", 4),
        ("8x600 -0 +100", 102),
        ("9x600 -0 +100", 100),
        ("2x600 -0 +100", 102),
    ] {
        assert_eq!(played(Allocator::Plain, Bytes::new(1024), steps), taken, "{steps}");
    }
}

#[test]
fn an_idle_block_serves_one_request_at_a_time() {
    for (steps, taken) in [
        ("3x100 -0 2x100 2x100", 400),
        ("1x100 -0 1x100 1x100", 200),
        ("1x100 -0 1x100 -2 1x100", 100),
        ("1x100 1x110 -0 -1 3x100", 310),
        ("1x100 3x110 -0 -1 2x100 2x110", 430),
        ("1x100 -0 1x100 purge +100", 200),
        ("3x100 -0 1x100 purge +500", 600),
    ] {
        assert_eq!(played(Allocator::Pool, Bytes::mib(1), steps), taken, "{steps}");
    }
}

#[test]
fn the_stream_ordered_pool_spends_its_spare_room_once() {
    for (steps, taken) in [("1x20 1x10", 32), ("1x20 1x20 1x30", 96), ("1x100 -0 1x100 1x100", 224)] {
        assert_eq!(played(Allocator::Async, Bytes::mib(1), steps), taken, "{steps}");
    }
}

#[test]
fn a_freed_buffer_gives_back_what_it_took_and_no_more() {
    for allocator in [Allocator::Plain, Allocator::Managed, Allocator::Nccl] {
        assert_eq!(played(allocator, Bytes::mib(1), "2x11 3x21 -1 +100"), 124, "{allocator:?}");
    }
}

#[test]
fn the_highest_of_several_passing_peaks_counts() {
    for steps in ["1x100 -0 1x300 -2 1x200 -4", "1x300 -0 1x100 -2", "1x100 1x200 -0 -1 1x50"] {
        assert_eq!(played(Allocator::Plain, Bytes::mib(1), steps), 300, "{steps}");
    }
}
