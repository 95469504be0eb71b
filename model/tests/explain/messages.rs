//! Each message alone, in its real format with made-up numbers.

use gridroom_model::{Bytes, explain::Cause::*};

use crate::*;

const GIB: u64 = 1 << 30;

#[test]
fn each_message_has_its_cause_source_and_request() {
    #[rustfmt::skip]
    let cases = [
        (TORCH, GpuMemory, "PyTorch", 2 * GIB),
        ("RuntimeError: HIP out of memory. Tried to allocate 512.00 MiB (GPU 0; 63.98 GiB total capacity; 63.00 GiB already allocated; 0 bytes free)", GpuMemory, "PyTorch", GIB / 2),
        ("RuntimeError: CUDA error: out of memory", GpuMemory, "PyTorch", 0),
        ("RuntimeError: [enforce fail at alloc_cpu.cpp:117] DefaultCPUAllocator: can't allocate memory: you tried to allocate 4096 bytes. Error code 12 (Cannot allocate memory)", HostMemory, "PyTorch", 4096),
        (CUPY, GpuMemory, "CuPy", 8 * GIB),
        ("cupy_backends.cuda.api.runtime.CUDARuntimeError: cudaErrorMemoryAllocation: out of memory", GpuMemory, "CuPy", 0),
        ("RESOURCE_EXHAUSTED: Out of memory while trying to allocate 16.00GiB with allocator GPU_0_bfc on device 0.", GpuMemory, "JAX", 16 * GIB),
        ("XlaRuntimeError: RESOURCE_EXHAUSTED: Out of memory while trying to allocate 17179869184 bytes.", GpuMemory, "JAX", 16 * GIB),
        ("RESOURCE_EXHAUSTED: Failed to allocate request for 176.00MiB (184549377B) on device ordinal 0", GpuMemory, "JAX", 184_549_377),
        ("RESOURCE_EXHAUSTED: Out of host memory while trying to allocate 1.00GiB with allocator xla_gpu_host_bfc", HostMemory, "JAX", GIB),
        ("RESOURCE_EXHAUSTED: Failed to load in-memory CUBIN: CUDA_ERROR_OUT_OF_MEMORY: out of memory", GpuMemory, "JAX", 0),
        ("OOM when allocating tensor with shape[512,512,512] and type float on /job:localhost/replica:0/task:0/device:GPU:0 by allocator GPU_0_bfc", GpuMemory, "TensorFlow", GIB / 2),
        ("OOM when allocating tensor with shape[8] and type string on /job:localhost/replica:0/task:0/device:CPU:0 by allocator cpu", HostMemory, "TensorFlow", 0),
        ("Allocator (GPU_0_bfc) ran out of memory trying to allocate 512.00MiB (rounded to 536871168)requested by op", GpuMemory, "XLA", GIB / 2 + 256),
        ("ERROR: LoadError: Out of GPU memory trying to allocate 8.000 GiB", GpuMemory, "CUDA.jl", 8 * GIB),
        ("ERROR: LoadError: OutOfMemoryError()", HostMemory, "Julia", 0),
        ("0: ALLOCATE: 1073741824 bytes requested; status = 2(out of memory)", GpuMemory, "CUDA Fortran", GIB),
        ("0: ALLOCATE: 1073741824 bytes requested; not enough memory: 2(out of memory)", GpuMemory, "CUDA Fortran", GIB),
        ("0: ALLOCATE: 1024 bytes requested; not enough memory: 35(CUDA driver version is insufficient for CUDA runtime version)", NotMemory, "CUDA Fortran", 0),
        ("0: ALLOCATE: 1024 bytes requested; status = 222(the provided PTX was compiled with an unsupported toolchain.)", NotMemory, "CUDA Fortran", 0),
        ("0: ALLOCATE: 1073741824 bytes requested; not enough memory", HostMemory, "CUDA Fortran", GIB),
        ("Error allocating 1073741824 bytes: Cannot allocate memory", HostMemory, "Fortran", GIB),
        ("Out of memory allocating 1073741824 bytes of device memory", GpuMemory, "OpenACC", GIB),
        ("call to cuMemAlloc returned error 2: Out of memory", GpuMemory, "OpenACC", 0),
        ("Accelerator Fatal Error: call to cuMemAlloc returned error 2 (CUDA_ERROR_OUT_OF_MEMORY): Out of memory", GpuMemory, "OpenACC", 0),
        ("call to cuMemHostAlloc returned error 2: Out of memory", HostMemory, "OpenACC", 0),
        ("call to cuMemAlloc returned error 201: Invalid context", NotMemory, "OpenACC", 0),
        ("cupy.cuda.cufft.CuFFTError: CUFFT_ALLOC_FAILED", GpuMemory, "cuFFT", 0),
        ("RuntimeError: cuFFT error: CUFFT_INTERNAL_ERROR", MaybeMemory, "cuFFT", 0),
        (" cuFFT Error Code:            2", GpuMemory, "cuFFT", 0),
        ("CUDA error string: [1,3]<stdout>:out of memory[1,3]<stdout>:", GpuMemory, "HILA", 0),
        ("src/host/mem/mem_heap.cpp:1761: non-zero status: 2 cuMemCreate failed ", GpuMemory, "NVSHMEM", 0),
        ("src/host/mem/mem_heap.cpp:1510: non-zero status: 201 cuMemCreate failed", NotMemory, "NVSHMEM", 0),
        (HEAP, SymmetricHeap, "NVSHMEM", 0),
        ("gpu01:77:77 [0] alloc.h:230 NCCL WARN Cuda failure 2 'out of memory'", GpuMemory, "NCCL", 0),
        ("NCCL WARN Cuda failure 'out of memory'", GpuMemory, "NCCL", 0),
        ("NCCL WARN Failed to CUDA calloc 6291456 bytes", GpuMemory, "NCCL", 6 << 20),
        ("NCCL WARN Failed to CUDA calloc async 4096 bytes", GpuMemory, "NCCL", 4096),
        ("NCCL WARN Failed to CUDA host alloc 4096 bytes", HostMemory, "NCCL", 4096),
        ("RuntimeError: NCCL error in: ProcessGroupNCCL.cpp:1970, unhandled cuda error", MaybeMemory, "NCCL", 0),
        ("  what():  Kokkos ERROR: Cuda memory space failed to allocate 7.451 GiB (label=\"host\").", GpuMemory, "Kokkos", 8_000_450_330),
        ("Kokkos ERROR: Host memory space failed to allocate 2 GiB (label=\"u\").", HostMemory, "Kokkos", 2 * GIB),
        ("Kokkos ERROR: CudaHostPinned memory space failed to allocate 2 GiB (label=\"u\").", HostMemory, "Kokkos", 2 * GIB),
        ("amrex::Abort::0::Out of gpu memory. Free: 1048576 Asked: 8388608 !!!", GpuMemory, "AMReX", 8 << 20),
        ("amrex::Abort::1::CUDA error 2 in file AMReX_Arena.cpp line 189: out of memory !!!", GpuMemory, "AMReX", 0),
        ("amrex::Abort::1::CUDA error 700 in file a.cpp line 2: an illegal memory access was encountered !!!", NotMemory, "CUDA", 0),
        ("HIP error string: out of memory", GpuMemory, "HILA", 0),
        ("CUDA error string: invalid argument", NotMemory, "HILA", 0),
        ("main.cpp:40: hipErrorOutOfMemory", GpuMemory, "HIP", 0),
        ("GPUassert: out of memory solver.cu 12", GpuMemory, "CUDA", 0),
        ("what():  std::bad_alloc: cudaErrorMemoryAllocation: out of memory", GpuMemory, "CUDA", 0),
        ("cudaMallocHost(&p, n) failed: out of memory", HostMemory, "CUDA", 0),
        ("  what():  std::bad_alloc", HostMemory, "C++", 0),
        ("numpy._core._exceptions._ArrayMemoryError: Unable to allocate 128. GiB for an array with shape (2, 2)", HostMemory, "NumPy", 128 * GIB),
        ("MemoryError", HostMemory, "Python", 0),
        (OOM_KILL, HostMemory, "Slurm", 0),
        ("slurmstepd: error: Detected 2 oom-kill event(s) in step 12.batch cgroup.", HostMemory, "Slurm", 0),
        ("srun: error: cuda-gpu01: tasks 0-3: Out Of Memory", HostMemory, "Slurm", 0),
        ("=>> PBS: job killed: mem 4194400kb exceeded limit 4194304kb", HostMemory, "PBS", 0),
        ("Memory cgroup out of memory: Killed process 77 (cuda_solver) total-vm:1kB", HostMemory, "Linux", 0),
        ("fatal: out of memory", MaybeMemory, "the program", 0),
        ("job.sh: line 9: 4242 Killed                  ./solver", MaybeMemory, "the shell", 0),
        ("mpirun noticed that process rank 1 with PID 0 on node n1 exited on signal 9 (Killed).", MaybeMemory, "the launcher", 0),
        ("slurmstepd: error: *** JOB 12 ON n1 CANCELLED AT 2026-01-01T00:00:00 DUE TO TIME LIMIT ***", NotMemory, "Slurm", 0),
        ("srun: error: n1: task 2: Segmentation fault (core dumped)", NotMemory, "Linux", 0),
        ("OSError: [Errno 28] No space left on device", NotMemory, "Linux", 0),
    ];
    for (line, cause, source, requested) in cases {
        for prefix in ["", " 3: ", "[rank3]: ", "[1,3]<stderr>:", "2026-01-01 12:00:01 "] {
            if prefix.starts_with("2026") && line == "MemoryError" {
                continue;
            }
            assert_eq!(
                answer(format!("step 1\n{prefix}{line}\nbye\n")),
                (cause, source, 2, requested),
                "{prefix}{line}"
            );
        }
    }
}

#[test]
fn talk_of_memory_is_no_failure() {
    for line in [
        HARMLESS,
        "I0000 cuda_executor.cc:1182] failed to allocate 59.38GiB (63763120128 bytes) from device: RESOURCE_EXHAUSTED: CUDA_ERROR_OUT_OF_MEMORY: out of memory",
        "[W CUDACachingAllocator.cpp:3231] memory allocation failed with OOM on device 0 while trying to allocate 1 bytes",
        "CUDA out of memory. Tried to allocate 2.00 GiB. Retrying with a smaller batch.",
        "amrex.abort_on_out_of_gpu_memory = 1",
        "    except torch.cuda.OutOfMemoryError:",
        "    except MemoryError:",
        "+ grep 'CUDA error: out of memory' run.log",
        "If the GPU runs out of memory, use more ranks.",
        "Memory pool usage: 72.000 GiB (75.000 GiB reserved)",
        "particles killed: 3 out of 100, L2 error: 1e-5, room 101, signal 95",
        "cuFFT round trip error 1.5e-12",
        "NVSHMEM_SYMMETRIC_SIZE = 1073741824",
    ] {
        assert_eq!(answer(line), (NotMemory, "", 0, 0), "{line}");
    }
}

#[test]
fn a_rank_is_read_from_each_launchers_prefix() {
    let fortran = "0: ALLOCATE: 8 bytes requested; status = 2(out of memory)";
    for (prefix, line, rank) in [
        ("", CUPY, None),
        ("12:30:01 ", CUPY, None),
        (" 12: ", CUPY, Some(12)),
        ("[rank12]: ", CUPY, Some(12)),
        ("[1,12]<stderr>:", CUPY, Some(12)),
        ("[12] ", CUPY, Some(12)),
        ("nid001 12: ", CUPY, Some(12)),
        ("", fortran, None),
        ("12: ", fortran, Some(12)),
        ("", "srun: error: node01: task 12: Out Of Memory", Some(12)),
        ("", "amrex::Abort::12::Out of gpu memory. Free: 1 Asked: 2 !!!", Some(12)),
    ] {
        assert_eq!(diagnose(format!("{prefix}{line}")).finding.unwrap().rank, rank, "{prefix}{line}");
    }
}

#[test]
fn the_figures_decide_the_advice() {
    let size = |text: &str| text.parse::<Bytes>().ok();
    let figures = diagnose(TORCH).finding.unwrap().figures;
    assert_eq!(
        [figures.capacity, figures.free, figures.allocated, figures.cached, figures.limit],
        ["79.10GiB", "1.20GiB", "75GiB", "2.10GiB", "none"].map(size)
    );
    let julia =
        "Out of GPU memory trying to allocate 90.000 GiB\nEffective GPU memory usage: 95.00% (76.000 GiB/80.000 GiB)";
    for (log, words) in [
        (TORCH.to_owned(), "expandable_segments"),
        (TORCH.replace("75.00", "30.00").replace("2.10", "0.10"), "47.80 GiB of the card was taken outside"),
        (TORCH.replace("2.10", "1.10"), "Use more GPUs"),
        (CUPY.replace("bytes).", "bytes, limit set to: 80,000,000,000 bytes)."), "CUPY_GPU_MEMORY_LIMIT"),
        (julia.into(), "more than the card's 80.00 GiB"),
        (HEAP.into(), "NVSHMEM_SYMMETRIC_SIZE"),
        (OOM_KILL.into(), "--mem=0"),
        (String::new(), "empty"),
    ] {
        let advice = diagnose(&log).advice;
        assert!(advice[0].contains(words), "{log}: {advice:?}");
    }
}

#[test]
fn other_words_in_a_line_do_not_overturn_its_message() {
    for (line, cause) in [
        (
            "what():  std::bad_alloc: out_of_memory: RMM failure at: pool_memory_resource.hpp:262: Maximum pool size exceeded",
            GpuMemory,
        ),
        ("CUDA error at /proj/recovered/a.cu:12: out of memory", GpuMemory),
        ("CUDA error at /x/pinned_vortex/a.cu:12 cudaMalloc: out of memory", GpuMemory),
        ("CUDA error at /x/a.cu:12:cudaMallocHost: out of memory", HostMemory),
        ("Retrying step 3: RuntimeError: CUDA out of memory. Tried to allocate 2.00 GiB", MaybeMemory),
        ("   JobState=OUT_OF_MEMORY Reason=OutOfMemory Dependency=(null)", HostMemory),
        ("1234.0   solver   OUT_OF_ME+    0:125", HostMemory),
        ("1234.0|solver|OUT_OF_MEMORY|0:125", HostMemory),
    ] {
        assert_eq!(answer(line).0, cause, "{line}");
    }
}
