//! The runs that `gridroom learn -- COMMAND` chose for real programs, judged on far larger ones.
//! `--nocapture` prints the figures of docs/accuracy.md.

use gridroom_model::{
    Bytes, Grid,
    learn::{Check, learn},
    recording::Recording,
};

use super::{
    one_run::priced,
    real::{card_peak, texts},
};

/// The runs that come first in each fixture.
const CHOSEN: usize = 12;

/// Learns from the chosen runs, and checks each later one that ended and had its pool off.
fn judged(program: &str) -> Vec<Check> {
    let read = |text: &String| {
        let mut run = Recording::read(text).unwrap();
        if let Some(&[side]) = run.header.grid.as_deref() {
            run.header.grid = Grid::new(&[side; 3]).ok();
        }
        (program.to_owned(), run)
    };
    let mut small = Vec::from_iter(texts(&format!("h200/{program}")).iter().map(read));
    let large = small.split_off(CHOSEN);
    let description = learn(&small).unwrap().description;
    let small = Vec::from_iter(small.iter().map(|(_, run)| run));
    let most = small.iter().map(|run| run.header.grid.unwrap().points()).max().unwrap();
    let mut checks = Vec::new();
    for (_, run) in large.iter().filter(|(_, run)| run.is_complete() && run.header.pool.is_none()) {
        let grid = run.header.grid.unwrap();
        let check = Check::new(&description, run, &small).unwrap();
        println!("{program}: {check}");
        assert!(grid.points() >= 30 * most && check.peak <= check.high, "{check}\n{description}");
        checks.push(check);
    }
    assert!(!checks.is_empty());
    checks
}

fn is_close(check: &Check) -> bool {
    check.miss(check.expected).abs() < 0.01
}

fn assert_foretold(programs: &[&str]) {
    for program in programs {
        assert!(judged(program).iter().all(|check| is_close(check) && !check.has_risk), "{program}");
    }
}

#[test]
fn cpp_programs_are_within_a_percent() {
    assert_foretold(&["poisson", "waves", "heffte", "cloverleaf", "tealeaf"]);
}

#[test]
fn python_programs_are_within_a_percent() {
    assert_foretold(&["cupy", "particles", "torch", "fdtd", "jax"]);
}

#[test]
fn what_a_compiler_chooses_by_size_is_a_risk() {
    assert!(judged("exponax").iter().all(|check| is_close(check) && check.has_risk));
    assert!(judged("jax-cfd").iter().all(|check| check.has_risk));
}

#[test]
fn each_recording_is_priced_within_32_mib_or_half_a_percent() {
    let programs = "poisson waves heffte cloverleaf tealeaf cupy particles torch fdtd jax exponax jax-cfd";
    let all = Vec::from_iter(programs.split(' ').flat_map(|program| texts(&format!("h200/{program}"))));
    let mut worst = 0;
    for text in &all {
        let (peak, total) = (card_peak(text), priced(text, "cuda_aware_mpi=false").total);
        let miss = total.expected().get().abs_diff(peak);
        assert!(miss <= (32 << 20).max(peak / 200) && peak <= total.high().get(), "{total:?} for {peak}");
        worst = worst.max(miss);
    }
    println!("{} recordings, at most {} MiB off", all.len(), worst >> 20);
}

#[test]
fn a_dry_run_has_the_real_runs_peak() {
    let runs = Vec::from_iter(texts("h200/real-and-dry").iter().map(|text| Recording::read(text).unwrap()));
    assert_eq!(runs.len(), 10);
    for [real, dry] in runs.as_chunks().0 {
        println!("{:?}: {} apart", real.header.program, real.peak().distance(dry.peak()));
        assert!(!real.header.dry && dry.header.dry && real.peak().distance(dry.peak()) <= Bytes::mib(2));
    }
}
