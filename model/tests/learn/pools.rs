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
        assert!((Bytes::mib(mib)..Bytes::mib(mib + 256)).contains(&high), "{pool}: {high}");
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

/// Each real run with its pool on, and the others of its program.
fn pooled(program: &str) -> (Vec<Recording>, Vec<String>) {
    let read = |text: &String| Recording::read(text).unwrap();
    let (with, without): (Vec<_>, _) =
        texts(&format!("h200/{program}")).into_iter().partition(|text| read(text).header.pool.is_some());
    (with.iter().map(read).collect(), without)
}

#[test]
fn a_real_run_with_its_pool_on_is_within_the_range_of_the_same_run_without() {
    for program in ["cupy", "particles", "torch", "fdtd", "training"] {
        let (with, without) = pooled(program);
        let last = with.last().unwrap();
        let same = without.iter().find(|text| Recording::read(text).unwrap().header.grid == last.header.grid);
        let high = priced(same.unwrap(), "").total.high();
        println!("{program}: {} with its pool on, and at most {high}", last.peak());
        assert!(last.peak() <= high && high < last.peak().scale(110, 100), "{program}");
    }
}

#[test]
fn a_real_run_with_its_pool_on_is_within_the_range_of_what_was_learned_without() {
    for program in ["cupy", "particles", "torch", "fdtd", "training"] {
        let (with, without) = pooled(program);
        let all = without.iter().map(|text| (String::new(), Recording::read(text).unwrap()));
        let small = Vec::from_iter(all.filter(|(_, run)| run.header.grid.unwrap().points() <= 1 << 24));
        let description = learn(&small).unwrap().description;
        assert!(!with.is_empty());
        for run in with {
            let total =
                priced(&description, &format!("grid={} card=h200 cufft=12.0.0", run.header.grid.unwrap())).total;
            println!(
                "{program}: {} with its pool on; expected {}, and at most {}",
                run.peak(),
                total.expected(),
                total.high()
            );
            assert!(run.peak() <= total.high(), "{description}");
        }
    }
}
