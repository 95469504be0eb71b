//! Whole estimates against real runs on GPUs. With `--nocapture` it prints the figures that the docs give.

use gridroom_model::{Bytes, Span};

use crate::{estimate, plan, rows};

/// What the card holds for a process beyond NVML's per-process figure.
pub const UNREPORTED: Bytes = Bytes::new(9_240_576);

fn mib(size: Bytes) -> f64 {
    size.in_gib() * 1024.0
}

/// The recorded runs had no CUDA-aware MPI and no NCCL, so those lines are left out.
fn compare(workload: &str, runs: &str, count: usize) {
    let (mut errors, mut worst_share, mut widest) = (Vec::new(), 0f64, 0f64);
    let mut below_low = Bytes::ZERO;
    for run in rows(runs) {
        let keys = run["keys"].as_str().unwrap();
        let estimate = estimate(&plan(workload, &format!("{keys} card=h100-80gb cufft=12.0.0")));
        let absent = || ["mpi", "nccl"].into_iter().filter_map(|id| estimate.line(id));
        let expected = estimate.total.expected() - absent().map(|line| line.bytes).sum();
        let high = estimate.total.high() - absent().map(|line| line.high).sum();
        let measured = Bytes::new(run["process_bytes"].as_u64().unwrap()) + UNREPORTED;
        let (low, error) = (estimate.total.low(), expected.distance(measured));
        let context = format!("{keys}: {} MiB against {}, {}, {}", mib(measured), mib(low), mib(expected), mib(high));
        assert!(error <= measured.scale(1, 100).max(Bytes::mib(64)), "{context}");
        assert!(measured <= high, "{context}");
        below_low = below_low.max(low - measured);
        errors.push(mib(error));
        worst_share = worst_share.max(mib(error) / mib(measured));
        widest = widest.max(mib(high - measured));
    }
    assert_eq!(errors.len(), count);
    errors.sort_by(f64::total_cmp);
    println!(
        "{workload}: {count} runs, error median {:.0} MiB, worst {:.0} MiB and {:.1}%; at most {widest:.0} MiB under `high` and {below_low} under `low`",
        errors[count / 2],
        errors[count - 1],
        100.0 * worst_share
    );
}

#[test]
fn dtfft_runs_are_under_high_and_within_one_percent_or_64_mib() {
    compare("dtfft", include_str!("fixtures/dtfft-h100.jsonl"), 44);
}

#[test]
fn hila_runs_are_under_high_and_within_one_percent_or_64_mib() {
    compare("hila", include_str!("fixtures/hila-h100.jsonl"), 72);
}

/// The `kernels` line and NCCL's cost on two GPUs were fitted to these runs, so their totals only guard those constants.
#[test]
fn published_x3d2_runs_stay_as_they_were_fitted() {
    for (keys, published) in PUBLISHED_X3D2 {
        let total = published_x3d2(keys);
        let [low, expected, high] = <[Bytes; 3]>::from(total).map(mib);
        println!("x3d2 {keys}: published {published} MiB, expected {expected:.0}, range {low:.0} to {high:.0}");
        let published = Bytes::mib(published);
        assert!(total.contains(published) && total.expected().distance(published) <= published.scale(5, 100), "{keys}");
    }
}

/// Both fitted constants cancel in this difference.
#[test]
fn an_immersed_boundary_adds_to_x3d2_what_it_added_in_the_published_runs() {
    let [plain, immersed, _] = PUBLISHED_X3D2.map(|(keys, mib)| (published_x3d2(keys).expected(), Bytes::mib(mib)));
    assert_eq!(immersed.0 - plain.0, immersed.1 - plain.1);
}

/// The keys of each run, and the MiB that it took.
const PUBLISHED_X3D2: [(&str, u64); 3] = [("gpus=1", 6151), ("ibm_on=true", 6279), ("gpus=2", 3339)];

fn published_x3d2(keys: &str) -> Span {
    estimate(&plan("x3d2", &format!("grid=256^3 card=a100-40gb {keys}"))).total
}
