//! Programs that were recorded with their pool off, and will run with it on.

use gridroom_model::{Bytes, learn::learn, recording::Recording};

use super::{
    one_run::priced,
    real::texts,
    stand_in::{Rank, record_text},
};

/// Each field is freed before a longer one is taken, so that a pool can use none again.
fn ever_longer(own: &mut Rank) {
    for bytes in [8, 16, 24, 32] {
        let field = own.take("", bytes * own.points());
        own.free(field);
    }
}

/// A small array stays in the middle, so that a pool with one region cannot use what lies before it.
fn leaves_a_gap(own: &mut Rank) {
    let first = own.take("", 30 * own.points());
    own.take("", own.points());
    own.free(first);
    own.take("", 31 * own.points());
}

fn recorded(program: fn(&mut Rank), grid: &[u64], pool: &str) -> String {
    record_text(&program, grid, 1, None).replacen("\"dry\"", &format!("\"pool_off\":\"{pool}\",\"dry\""), 1)
}

#[test]
fn one_recording_allows_for_what_its_own_requests_leave_in_the_pool() {
    let context = Bytes::new(552_402_944);
    // The grid has 2^27 points. JAX may fill three quarters of the card.
    for (program, pool, mib) in [
        (ever_longer as fn(&mut Rank), "cupy", 80 * 128),
        (ever_longer, "torch", 80 * 128),
        (leaves_a_gap, "jax", 62 * 128 * 4 / 3),
    ] {
        let high = priced(&recorded(program, &[512; 3], pool), "").total.high() - context;
        assert!((Bytes::mib(mib)..Bytes::mib(mib + 64)).contains(&high), "{pool}: {high}");
    }
}

#[test]
fn a_learned_description_allows_for_it_too() {
    let grids = [[64, 48, 80], [211, 100, 135], [75, 90, 66], [160, 150, 140], [130, 70, 49], [112, 243, 178]];
    for (program, pool, bytes) in [(ever_longer as fn(&mut Rank), "cupy", 80), (leaves_a_gap, "jax", 62)] {
        let runs = grids.map(|grid| (String::new(), Recording::read(&recorded(program, &grid, pool)).unwrap()));
        let estimate = priced(&learn(&runs).unwrap().description, "grid=512^3 card=h200");
        let high = estimate.pool.unwrap().high;
        assert!((Bytes::mib(bytes * 128)..Bytes::mib(bytes * 135)).contains(&high), "{pool}: {high}");
    }
}

#[test]
fn a_real_run_with_its_pool_on_is_foretold_by_one_without() {
    // NVML's peaks for the spectral solver at 512^3, on an H200.
    let without = texts("h200/real-and-dry");
    for (run, line, held) in [(4, "CuPy's pool", 24_240_979_968), (6, "PyTorch's pool", 23_284_678_656)] {
        let estimate = priced(&without[run], "");
        let with_pool = estimate.total.expected() + estimate.line(line).unwrap().high;
        assert!(with_pool.distance(Bytes::new(held)) < Bytes::mib(32), "{with_pool} for {held}");
        assert!(held <= estimate.total.high().get());
    }
}
