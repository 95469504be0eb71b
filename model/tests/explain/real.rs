//! Logs of failures that were provoked on an H100 80 GB. Only their paths and host names were changed.

use gridroom_model::explain::Cause::*;

use crate::*;

#[test]
fn each_real_log_has_its_cause() {
    for (log, expected) in [
        (include_str!("logs/cuda-malloc.log"), (GpuMemory, "CUDA", 2, 0)),
        // A plan of 2047^3 complex doubles.
        (include_str!("logs/cufft.log"), (MaybeMemory, "cuFFT", 2, 0)),
        (include_str!("logs/cupy.log"), (GpuMemory, "CuPy", 16, 64 << 30)),
        (include_str!("logs/cupy-plan.log"), (GpuMemory, "CuPy", 12, 0)),
        (include_str!("logs/jax.log"), (GpuMemory, "XLA", 1, 1 << 30)),
        (include_str!("logs/jax-small.log"), (GpuMemory, "XLA", 1, 103_176_192)),
        // Its heap was large enough.
        (include_str!("logs/nvshmem-start.log"), (NotMemory, "NVSHMEM", 1, 0)),
        (include_str!("logs/open-mpi.log"), (GpuMemory, "CUDA", 5, 0)),
        (include_str!("logs/thrust.log"), (GpuMemory, "CUDA", 3, 0)),
        (include_str!("logs/torch.log"), (GpuMemory, "PyTorch", 8, 13_851_269_529)),
    ] {
        assert_eq!(answer(log), expected, "{log}");
    }
}

#[test]
fn the_rank_and_the_other_processes_on_the_card_are_named() {
    assert_eq!(diagnose(include_str!("logs/open-mpi.log")).finding.unwrap().rank, Some(2));
    let advice = diagnose(include_str!("logs/torch.log")).advice;
    assert!(advice[0].starts_with("11.19 GiB of the card was taken outside"), "{advice:?}");
}
