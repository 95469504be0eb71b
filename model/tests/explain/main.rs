//! Diagnoses of logs: each known message, the choice among several, logs of real failures, and plans beside them.

#![allow(clippy::unwrap_used)]

mod choice;
mod messages;
mod plans;
mod real;
mod streams;

use gridroom_model::explain::{Cause, Diagnosis, LogReader};

const CUPY: &str = "cupy.cuda.memory.OutOfMemoryError: Out of memory allocating 8,589,934,592 bytes (allocated so far: 77,309,411,328 bytes).";
const TORCH: &str = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB. GPU 0 has a total capacity of 79.10 GiB of which 1.20 GiB is free. Including non-PyTorch memory, this process has 77.90 GiB memory in use. Of the allocated memory 75.00 GiB is allocated by PyTorch, and 2.10 GiB is reserved by PyTorch but unallocated.";
const HARMLESS: &str = "W0000 bfc_allocator.cc:310] Allocator (GPU_0_bfc) ran out of memory trying to allocate 2.02GiB with freed_by_count=0. The caller indicates that this is not a failure, but this may mean that there could be performance gains if more memory were available.";
const HEAP: &str = "mem_heap.cpp:1421: nvshmem malloc failed (hint: check if total allocation has exceeded NVSHMEM symmetric size = 1073741824, NVSHMEM symmetric size can be increased using NVSHMEM_SYMMETRIC_SIZE environment variable)";
const OOM_KILL: &str =
    "slurmstepd: error: Detected 1 oom_kill event in StepId=1234.0. Some of the step tasks have been OOM Killed.";

fn diagnose(log: impl AsRef<[u8]>) -> Diagnosis {
    let mut reader = LogReader::default();
    reader.feed(log.as_ref());
    reader.finish().unwrap()
}

/// The cause, source, line and request. The last three are empty or zero where there is none.
fn answer(log: impl AsRef<[u8]>) -> (Cause, &'static str, u64, u64) {
    let diagnosis = diagnose(log);
    let (source, line) = diagnosis.finding.as_ref().map_or(("", 0), |found| (found.source, found.line));
    (diagnosis.cause, source, line, diagnosis.requested().unwrap_or_default().get())
}
