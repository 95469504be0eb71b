//! Measures what `gridroom record` adds to a program that allocates at its start and then only launches kernels.
//!
//! `cargo bench -p gridroom --bench recorder`. It runs on the stand-in driver, and fails if the goal is missed.

#![allow(clippy::unwrap_used)]

#[path = "../tests/record/stand_in.rs"]
mod stand_in;

use std::{
    process::{ExitCode, Stdio},
    time::{Duration, Instant},
};

const LAUNCHES: &str = "500000";
const ROUNDS: usize = 5;
const MOST_PERCENT: f64 = 2.0;

fn time(words: &[&str]) -> Duration {
    let folder = tempfile::tempdir().unwrap();
    let mut command = stand_in::command(words[0], folder.path());
    let started = Instant::now();
    assert!(command.args(&words[1..]).stderr(Stdio::null()).status().unwrap().success());
    started.elapsed()
}

fn main() -> ExitCode {
    let program = ["program", "steps", LAUNCHES];
    let recorded = [&[env!("CARGO_BIN_EXE_gridroom"), "record", "--out", "run.jsonl", "--"], &program[..]].concat();
    // In turns, and the best of each, since other work on the machine only ever adds time.
    let rounds = Vec::from_iter((0..ROUNDS).map(|_| [time(&program), time(&recorded)]));
    let [alone, recorded] = [0, 1].map(|way| rounds.iter().map(|round| round[way]).min().unwrap());
    let percent = 100.0 * (recorded.div_duration_f64(alone) - 1.0);
    println!(
        "{LAUNCHES} launches: {alone:.2?} alone, {recorded:.2?} recorded, {percent:+.2}% (goal: under {MOST_PERCENT}%)"
    );
    if percent < MOST_PERCENT { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
