//! Recordings of real programs, and the formulas that they must give.

use gridroom_model::{
    learn::{Check, describe, learn},
    recording::Recording,
};

use super::one_run::priced;

/// The text of each recording in a fixture.
pub fn texts(program: &str) -> Vec<String> {
    const GZIP_HEADER: usize = 10;
    let file =
        std::fs::read(format!("{}/tests/learn/fixtures/{program}.jsonl.gz", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let text = String::from_utf8(miniz_oxide::inflate::decompress_to_vec(&file[GZIP_HEADER..]).unwrap()).unwrap();
    text.split("{\"recording\"").skip(1).map(|rest| format!("{{\"recording\"{rest}")).collect()
}

/// The most that a rank of a recording held, by NVML alone.
pub fn card_peak(text: &str) -> u64 {
    let used = text.split("\"used\":").skip(1).map(|rest| rest[..rest.find('}').unwrap()].parse::<u64>().unwrap());
    // The card holds this much more than NVML shows for a process.
    used.max().unwrap() + 9_240_576
}

fn is_small(recording: &Recording) -> bool {
    recording.header.grid.unwrap().points() <= 1 << 24
}

/// Learns from the small runs, each changed by `change`, and gives the description.
fn judged(program: &str, change: fn(String) -> String, share: f64) -> String {
    let all = texts(program).into_iter().map(|text| (program.to_owned(), Recording::read(&change(text)).unwrap()));
    let (small, large): (Vec<_>, Vec<_>) = all.partition(|(_, recording)| is_small(recording));
    let learned = learn(&small).unwrap();
    assert!(!large.is_empty() && !learned.checks.is_empty());
    for (_, run) in &large {
        let check = Check::new(&learned.description, run, &Vec::from_iter(small.iter().map(|(_, run)| run))).unwrap();
        println!("{program}: {check}");
        let is_right = check.miss(check.expected).abs() < share && check.peak <= check.high && !check.has_risk;
        assert!(is_right, "{check}\n{}", learned.description);
    }
    learned.description
}

#[test]
fn cpp_gives_its_halos_pitch_faces_and_levels() {
    let description = judged("poisson", |text| text, 0.001);
    for text in [
        "count = 7\nsize = \"8 * (nx + 6) * (ny + 6) * round_up(nz + 6, 32)\"",
        "24 * nx * nz",
        "nx / pow(2, level + 1) + 2",
    ] {
        assert!(description.contains(text), "{text}\n{description}");
    }
}

#[test]
fn cupy_keeps_its_work_areas() {
    let description = judged("cupy", |text| text, 0.001);
    assert!(
        description.contains("[[fft]]\nn = [\"nx\", \"ny\", \"nz\"]") && !description.contains("space"),
        "{description}"
    );
}

#[test]
fn torch_has_two_moments_that_can_be_fullest() {
    assert!(judged("torch", |text| text, 0.001).contains("phases = [\"peak 1\", \"peak 2\"]"));
}

#[test]
fn jax_rounds_its_arrays() {
    assert!(judged("jax", |text| text, 0.001).contains(", 2097152)"));
}

#[test]
fn heffte_cuts_its_longest_axis() {
    assert!(judged("heffte", |text| text, 0.01).contains("cuts(ranks, 0, nx, ny, nz)"));
}

#[test]
fn the_sizes_that_learn_chose_on_an_h100_foretell_a_large_run() {
    for program in ["multigrid", "heffte", "dtfft", "cloverleaf", "fdtd"] {
        let read = |text: String| (program.to_owned(), Recording::read(&text).unwrap());
        let mut small = Vec::from_iter(texts(&format!("h100/{program}")).into_iter().map(read));
        let (_, large) = small.pop().unwrap();
        let description = learn(&small).unwrap().description;
        let check = Check::new(&description, &large, &Vec::from_iter(small.iter().map(|(_, run)| run))).unwrap();
        println!("{program}: {check}");
        let is_right = check.miss(check.expected).abs() < 0.01 && check.peak <= check.high && !check.has_risk;
        assert!(is_right, "{check}\n{description}");
    }
}

#[test]
fn order_and_size_do_without_call_sites() {
    for program in ["cupy", "torch", "jax", "poisson"] {
        judged(program, |text| text.replace("\"site\"", "\"other\""), 0.005);
        judged(program, |text| text.replace("\"site\"", "\"site\":\"one\",\"other\""), 0.005);
    }
}

#[test]
fn each_recording_is_priced_within_32_mib_or_half_a_percent() {
    for (program, pool) in [("poisson", ""), ("heffte", ""), ("cupy", "cupy"), ("torch", "torch"), ("jax", "jax")] {
        let mut worst = 0;
        for text in texts(program) {
            let peak = card_peak(&text);
            let with_pool = text.replacen("\"dry\"", &format!("\"pool_off\":\"{pool}\",\"dry\""), 1);
            for text in [&text, &with_pool].into_iter().take(if pool.is_empty() { 1 } else { 2 }) {
                let total = priced(text, "").total;
                let miss = total.expected().get().abs_diff(peak);
                let is_right = miss <= (32 << 20).max(peak / 200) && peak <= total.high().get();
                assert!(is_right, "{total:?} for {peak}\n{}", describe(&Recording::read(text).unwrap()).unwrap());
                worst = worst.max(miss);
            }
        }
        println!("{program}: at most {} MiB off", worst >> 20);
    }
}
