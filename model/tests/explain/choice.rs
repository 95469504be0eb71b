//! Which of several messages is the cause.

use gridroom_model::explain::Cause::*;

use crate::*;

const TIME_LIMIT: &str = "slurmstepd: error: *** JOB 12 ON n1 CANCELLED AT 2026-01-01T00:00:00 DUE TO TIME LIMIT ***";
const KILLED: &str = "srun: error: n1: task 0: Killed";
const SEGFAULT: &str = "Caught signal 11 (Segmentation fault: address not mapped to object at address (nil))";
const PEER: &str = "RuntimeError: Connection reset by peer";
const INTERNAL: &str = "CuFFTError: CUFFT_INTERNAL_ERROR";
const WARNING: &str = "Allocator (GPU_0_bfc) ran out of memory trying to allocate 1.00GiB (rounded to 1073741824)";
const JAX: &str = "RESOURCE_EXHAUSTED: Out of memory while trying to allocate 1073741824 bytes.";
const NCCL: &str = "NCCL WARN Cuda failure 2 'out of memory'";
const CALLOC: &str = "NCCL WARN Failed to CUDA calloc 4096 bytes";

#[test]
fn the_first_cause_is_told_from_its_effects() {
    let cases: &[(&[&str], _)] = &[
        (&[HARMLESS, CUPY, TORCH, OOM_KILL], (GpuMemory, "CuPy", 2, 8 << 30)),
        (&[PEER, SEGFAULT, TORCH, TIME_LIMIT], (GpuMemory, "PyTorch", 3, 2 << 30)),
        (&[HARMLESS, PEER, KILLED, OOM_KILL], (HostMemory, "Slurm", 4, 0)),
        (&[HEAP, NCCL], (SymmetricHeap, "NVSHMEM", 1, 0)),
        (&[INTERNAL, CUPY], (GpuMemory, "CuPy", 2, 8 << 30)),
        (&[INTERNAL, SEGFAULT, TIME_LIMIT], (MaybeMemory, "cuFFT", 1, 0)),
        (&[WARNING, JAX], (GpuMemory, "JAX", 2, 1 << 30)),
        (&[WARNING, TIME_LIMIT], (GpuMemory, "XLA", 1, 1 << 30)),
        (&[HARMLESS, SEGFAULT, KILLED], (NotMemory, "Linux", 2, 0)),
        (&[PEER, KILLED], (MaybeMemory, "Slurm", 2, 0)),
        (&[KILLED, TIME_LIMIT], (NotMemory, "Slurm", 2, 0)),
        (&["UserWarning: CUDA out of memory. Tried to allocate 1 GiB", SEGFAULT], (NotMemory, "Linux", 2, 0)),
        (&[NCCL, PEER, CALLOC], (GpuMemory, "NCCL", 1, 4096)),
        (&[NCCL, "NCCL WARN Failed to CUDA host alloc 64 bytes"], (HostMemory, "NCCL", 1, 64)),
        (&["NCCL WARN Cuda failure 101 'invalid device ordinal'", CALLOC], (NotMemory, "NCCL", 1, 0)),
    ];
    for (lines, expected) in cases {
        assert_eq!(answer(lines.join("\n")), *expected, "{lines:#?}");
    }
}

#[test]
fn other_causes_and_a_harmless_warning_are_named_beside_it() {
    let diagnosis = diagnose([HARMLESS, SEGFAULT, CUPY, TORCH, OOM_KILL, TIME_LIMIT].join("\n"));
    let headings: Vec<_> = diagnosis.asides().map(|(heading, _)| heading).collect();
    assert_eq!(headings, ["Earlier (Linux, line 2)", "Later (Slurm, line 5)", "Harmless (XLA, line 1)"]);
}
