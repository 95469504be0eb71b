//! What programs print when they fail. Of those that match a line, the first in the list counts.

use super::{
    Cause::{self, *},
    figures::Figure::{self, *},
};

/// How far a message explains a job's end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Weight {
    /// It names the memory that ran out.
    Proof,
    /// The same, but it is printed whatever the error was that its source has just reported.
    Sequel,
    /// It stops a run, or nearly always does. A proof would say more.
    Failure,
    /// A signal 9, which the scheduler sends too.
    Kill,
    /// The scheduler ended the job.
    Ending,
    /// An allocation failed, and its caller may have gone on.
    Warning,
    /// What the other ranks and the launcher print once one rank has died.
    Echo,
    /// It speaks of memory, and the run goes on.
    Harmless,
    /// It only adds figures to its source's last message.
    Detail,
}
use Weight::*;

pub(super) struct Message {
    pub source: &'static str,
    pub cause: Cause,
    pub weight: Weight,
    /// Each must be in the line, in small letters. `|` parts alternatives, a leading `!` forbids, and `\n` stands for
    /// either end of the line. The first are the keys that the sieve looks for, of four bytes or more.
    pub phrases: &'static [&'static str],
    pub figures: &'static [(Figure, &'static str)],
    pub advice: &'static str,
}

impl Message {
    pub fn keys(&self) -> impl Iterator<Item = &'static str> {
        self.phrases[0].split('|')
    }

    /// Whether `text`, which holds a key, has the rest too.
    pub fn matches(&self, text: &str) -> bool {
        self.phrases[1..].iter().all(|phrase| match phrase.strip_prefix('!') {
            Some(forbidden) => !has_any(text, forbidden),
            None if *phrase == PINNED => has_any(&without_folders(text), phrase),
            None => has_any(text, phrase),
        })
    }

    const fn with(self, figures: &'static [(Figure, &'static str)]) -> Self {
        Self { figures, ..self }
    }

    const fn advising(self, advice: &'static str) -> Self {
        Self { advice, ..self }
    }

    const fn only(self, weight: Weight) -> Self {
        Self { weight, ..self }
    }
}

pub(super) fn has_any(text: &str, alternatives: &str) -> bool {
    alternatives.split('|').any(|phrase| text.contains(phrase))
}

/// A folder's name says nothing of a failure.
pub(super) fn without_folders(text: &str) -> String {
    text.split_inclusive(' ').filter_map(|word| word.rsplit('/').next()).collect()
}

const fn says(cause: Cause, source: &'static str, phrases: &'static [&'static str]) -> Message {
    let weight = if matches!(cause, MaybeMemory | NotMemory) { Failure } else { Proof };
    Message { source, cause, weight, phrases, figures: &[], advice: "" }
}

const fn harmless(source: &'static str, phrases: &'static [&'static str]) -> Message {
    says(NotMemory, source, phrases).only(Harmless)
}

/// The ways in which CUDA's and HIP's code 2 is spelt.
const CODE_2: &str = "out of memory|cudaerrormemoryallocation|cuda_error_out_of_memory";
const PINNED: &str = "mallochost|hostalloc|hostmalloc|allochost|hostregister|pinned";
const XLA_SIZE: &[(Figure, &str)] = &[(Requested, "b (#)"), (Requested, "to allocate #"), (Requested, "request for #")];
const BFC: &str = "ran out of memory trying to allocate";
const BFC_SIZE: &[(Figure, &str)] = &[(Requested, "rounded to #"), (Requested, "to allocate #")];
const JAX_SHARE: &str = "JAX keeps to 75% of the card. XLA_CLIENT_MEM_FRACTION=0.95 gives it more, unless a library outside JAX needs the rest.";
const OUTSIDE_JAX: &str = "The request was outside JAX's pool, which takes 75% of the card at start. Lower XLA_CLIENT_MEM_FRACTION, or set XLA_PYTHON_CLIENT_PREALLOCATE=false.";
const PAGE_LOCKED: &str = "It asked for page-locked memory, which `ulimit -l` can limit too.";
const FORTRAN_SIZE: &[(Figure, &str)] = &[(Requested, "allocate: #")];
const KOKKOS_SIZE: &[(Figure, &str)] = &[(Requested, "failed to allocate #"), (Requested, "allocation of size #")];
const KOKKOS: &str = "memory space failed to allocate|kokkos failed to allocate memory";
const TENSORFLOW: &str = "oom when allocating tensor";
const CUFFT_2: &str = "cuFFT gives no size; `gridroom fft` gives a plan's work area. It has the same code for the host's memory, and cuFFTMp for a fixed NVSHMEM heap that is too small.";
const CUFFT_5: &str = "cuFFT gives its internal error on a full card, for a plan far too large, and for a library that does not match the driver.";
const TIME: &str = "Ask for more time, or see whether the ranks hang where the output stops.";
const BAD_ADDRESS: &str = "That is a bad address, not a full memory. If it starts at some size, suspect a 32-bit index or an allocation whose result is not checked.";

#[rustfmt::skip]
pub(super) static MESSAGES: &[Message] = &[
    harmless("XLA", &[BFC, "not a failure"]),
    // It asks for less until the driver agrees.
    harmless("XLA", &["failed to allocate ", " from device", "cuda_executor|cuda_driver|rocm_executor|rocm_driver"]),
    harmless("XLA", &["can't reduce memory use below"]),
    // It empties its cache and tries again.
    harmless("PyTorch", &["failed with oom on device"]),

    says(HostMemory, "Slurm", &["oom_kill event|oom-kill event|exceeded job memory limit|exceeded step memory limit|state: out_of_memory|state=out_of_memory|out_of_me+", "!detected 0 "]),
    says(HostMemory, "Slurm", &["out_of_memory", " 0:125|0:125\n"]),
    says(HostMemory, "Slurm", &[": out of memory", "srun: error: ", ": task"]),
    says(HostMemory, "Slurm", &["exceeded memory limit", "slurm|being killed"]),
    says(HostMemory, "PBS", &["job killed: mem|job killed: vmem|cgroup mem limit exceeded|cgroup memory limit exceeded|cgroup memsw limit exceeded"]),
    says(HostMemory, "LSF", &["term_memlimit"]),
    says(HostMemory, "Linux", &["out of memory: kill|invoked oom-killer|oom-kill:|oomkilled", "!false"]),

    says(GpuMemory, "PyTorch", &["out of memory. tried to allocate"]).with(&[
        (Requested, "tried to allocate #"),
        (Capacity, "total capacity of #"), (Capacity, "total capacty of #"), (Capacity, "; # total capacity"),
        (Free, "of which # is free"), (Free, "; # free"),
        (Allocated, "allocated memory # is allocated"), (Allocated, "; # already allocated"),
        (Cached, "and # is reserved"),
        (Limit, " # allowed"),
    ]),
    says(HostMemory, "PyTorch", &["defaultcpuallocator: ", "allocate"]).with(&[(Requested, "tried to allocate #")]),
    says(GpuMemory, "OpenACC", &["out of memory allocating", "of device memory"]).with(&[(Requested, "allocating #")]),
    says(GpuMemory, "OpenACC", &["total/free cuda memory"]).only(Detail).with(&[(Capacity, "memory: #/"), (Free, "/#")]),
    says(HostMemory, "OpenACC", &["call to cumemhost|call to cumemallochost", "returned error 2:|returned error 2 "]).advising(PAGE_LOCKED),
    says(GpuMemory, "OpenACC", &["returned error 2:|returned error 2 ", "call to cu"]),
    says(NotMemory, "OpenACC", &["returned error ", "call to cu"]),
    says(GpuMemory, "CuPy", &["out of memory allocating", "allocated so far|cupy"])
        .with(&[(Requested, "allocating #"), (Allocated, "so far: #"), (Limit, "limit set to: #")]),

    says(HostMemory, "TensorFlow", &[TENSORFLOW, "by allocator cpu|by allocator mklcpu|host_bfc"]).with(&[(Shape, "shape[#")]),
    says(GpuMemory, "TensorFlow", &[TENSORFLOW]).with(&[(Shape, "shape[#")]),
    says(HostMemory, "JAX", &["out of host memory"]).with(XLA_SIZE),
    says(HostMemory, "JAX", &["out of memory allocating", "resource_exhausted"]).with(&[(Requested, "allocating #")]),
    says(GpuMemory, "JAX", &["out of memory while trying to allocate|failed to allocate request for"]).with(XLA_SIZE).advising(JAX_SHARE),
    // The error that follows is the proof, but a job is often killed while the allocator waits for room.
    says(HostMemory, "XLA", &[BFC, "host_bfc|cpu)"]).only(Failure).with(BFC_SIZE),
    says(GpuMemory, "XLA", &[BFC]).only(Failure).with(BFC_SIZE).advising(JAX_SHARE),
    says(GpuMemory, "JAX", &[CODE_2, "resource_exhausted|xlaruntimeerror|jaxruntimeerror"]).with(XLA_SIZE).advising(OUTSIDE_JAX),

    says(GpuMemory, "AMReX", &["out of gpu memory. free"]).with(&[(Requested, "asked: #"), (Free, "free: #")]),
    says(HostMemory, "AMReX", &["sorry, malloc failed"]),
    says(GpuMemory, "AMReX", &["error 2 in file", "cuda error|hip error"])
        .advising("AMReX's arena takes 75% of the card at start. If ranks share a card or a library needs the rest, lower amrex.the_arena_init_size."),
    says(GpuMemory, "CUDA.jl", &["out of gpu memory", "trying to allocate|error: "]).with(&[(Requested, "to allocate #")]),
    says(GpuMemory, "CUDA.jl", &["effective gpu memory usage"]).only(Detail).with(&[(Capacity, "/#)")]),
    says(GpuMemory, "CUDA.jl", &["memory pool usage"]).only(Detail).with(&[(Allocated, "usage: #")]),
    says(HostMemory, "Julia", &["outofmemoryerror()"]),

    says(GpuMemory, "CUDA Fortran", &["bytes requested; ", "status = 2(|not enough memory: 2("]).with(FORTRAN_SIZE),
    says(NotMemory, "CUDA Fortran", &["bytes requested; ", "status = |not enough memory: "])
        .advising("Whatever its words, only code 2 means memory. The text in brackets is the real error."),
    says(HostMemory, "CUDA Fortran", &["bytes requested; not enough memory"]).with(FORTRAN_SIZE),
    says(HostMemory, "Fortran", &["allocation would exceed memory limit|insufficient virtual memory"]),
    says(HostMemory, "Fortran", &["error allocating ", "cannot allocate memory|\nerror allocating", " bytes", "!cuda|gpu|device"]).with(&[(Requested, "allocating #")]),

    says(SymmetricHeap, "NVSHMEM", &["nvshmem malloc failed", "symmetric"]).with(&[(Limit, "symmetric size = #")]),
    says(SymmetricHeap, "NVSHMEM", &["not enough space for allocating memory", "mem_heap|nvshmem"])
        .advising("A heap that grows stops at NVSHMEM_MAX_MEMORY_PER_GPU."),
    says(GpuMemory, "NVSHMEM", &["cumemcreate failed|cumemalloc failed|cudamalloc failed", "non-zero status: 2 "])
        .advising("The card had no room for NVSHMEM's heap, so a larger NVSHMEM_SYMMETRIC_SIZE will not help. NVSHMEM_DISABLE_NCCL=1 frees some."),
    says(GpuMemory, "NVSHMEM", &["] cuda failed with out of memory"]),
    says(NotMemory, "NVSHMEM", &["] cuda failed with "]),
    says(NotMemory, "NVSHMEM", &["cumemcreate failed|cumemalloc failed", "non-zero status: "])
        .advising("Only status 2 means memory. Look this one up among the CUDA driver's error codes."),

    says(HostMemory, "NCCL", &["failed to cuda host alloc"]).only(Sequel).with(&[(Requested, "alloc #")]).advising(PAGE_LOCKED),
    says(GpuMemory, "NCCL", &["failed to cuda calloc|failed to cuda malloc"]).only(Sequel).with(&[(Requested, "alloc #"), (Requested, "async #")]),
    says(HostMemory, "NCCL", &["nccl warn failed to malloc"]).with(&[(Requested, "malloc #")]),
    says(GpuMemory, "NCCL", &["cuda failure", "'out of memory'"]),
    says(NotMemory, "NCCL", &["nccl warn cuda failure"]),
    says(MaybeMemory, "NCCL", &["unhandled cuda error|ncclunhandledcudaerror"]).only(Warning)
        .advising("NCCL hides CUDA's own error. Run again with NCCL_DEBUG=WARN to see it."),

    says(HostMemory, "Kokkos", &[KOKKOS, "host memory space|hostpinned memory space|named \"host\"|hostpinned\" failed"]).with(KOKKOS_SIZE),
    says(GpuMemory, "Kokkos", &[KOKKOS]).with(KOKKOS_SIZE),
    says(GpuMemory, "HILA", &["error string: out of memory|error string: hiperroroutofmemory"]),
    says(NotMemory, "HILA", &["cuda error string: |hip error string: "]),
    says(GpuMemory, "FluidX3D", &["does not have enough memory", "device"]),

    says(GpuMemory, "cuFFT", &["cufft_alloc_failed"]).advising(CUFFT_2),
    says(GpuMemory, "hipFFT", &["hipfft_alloc_failed"]),
    says(GpuMemory, "cuBLAS", &["cublas_status_alloc_failed"]),
    says(GpuMemory, "CUDA", &["cusparse_status_alloc_failed|cusolver_status_alloc_failed|cudnn_status_alloc_failed"]),
    says(GpuMemory, "OpenCL", &["cl_mem_object_allocation_failure"]),
    says(MaybeMemory, "cuFFT", &["cufft_internal_error|failed to create cufft|failed to make cufft"]).advising(CUFFT_5),
    says(MaybeMemory, "CUDA", &["cublas_status_not_initialized|cudnn_status_not_initialized|cudnn_status_internal_error|cusolver_status_internal_error"])
        .advising("A library gives this when the card is too full for its handle, and for other reasons."),

    says(HostMemory, "CUDA", &[CODE_2, PINNED, "cuda|hip|cumem"]).advising(PAGE_LOCKED),
    says(GpuMemory, "CuPy", &[CODE_2, "cupy", "error"]),
    says(GpuMemory, "PyTorch", &[CODE_2, "torch.|runtimeerror: cuda error|runtimeerror: hip error", "error"]),
    says(GpuMemory, "HIP", &["hiperroroutofmemory|hiperrormemoryallocation|hsa_status_error_out_of_resources"]),
    says(GpuMemory, "HIP", &["out of memory", "hip error|hipmalloc|hip failure|hip out of"]),
    says(GpuMemory, "CUDA", &["cudaerrormemoryallocation|cuda_error_out_of_memory"]),
    says(GpuMemory, "CUDA", &["out of memory", "cuda|gpuassert|gpu error", "error|fail|assert|abort|malloc|cuda out of"]),
    says(GpuMemory, "cuFFT", &["cufft", "error|fail", " 2\n|:2\n|=2\n|code 2)|error 2 at", "!rank 2\n|line 2\n|device 2\n|gpu 2\n|.cu:2\n"]).advising(CUFFT_2),
    says(MaybeMemory, "cuFFT", &["cufft", "error|fail", " 5\n|:5\n|=5\n|code 5)|error 5 at", "!rank 5\n|line 5\n|device 5\n|gpu 5\n|.cu:5\n"]).advising(CUFFT_5),
    says(GpuMemory, "RMM", &["std::bad_alloc", "out_of_memory|rmm failure"]),
    says(HostMemory, "NumPy", &["unable to allocate", "for an array"]).with(&[(Requested, "to allocate #")]),
    says(HostMemory, "Python", &["memoryerror", "\nmemoryerror|: memoryerror|] memoryerror|>:memoryerror"]),
    says(HostMemory, "C++", &["std::bad_alloc"]),
    says(HostMemory, "Rust", &["memory allocation of ", "bytes failed"]).with(&[(Requested, "allocation of #")]),
    says(MaybeMemory, "the program", &["out of memory|cannot allocate memory|cudamalloc failed", "error|fail|fatal|abort|: out of memory|\nout of memory|: cannot allocate"])
        .advising("It does not say which memory."),

    says(MaybeMemory, "gridroom guard", &["gridroom guard: the job stops here"]).advising("The guard stopped the job before it ran. The line above says why."),
    says(NotMemory, "Slurm", &["due to time limit"]).only(Ending).advising(TIME),
    says(NotMemory, "PBS", &["job killed: walltime"]).only(Ending).advising(TIME),
    says(NotMemory, "LSF", &["term_runlimit"]).only(Ending).advising(TIME),
    says(NotMemory, "Slurm", &["due to node failure|due to preemption|due to job requeue"]).only(Ending).advising("Submit the job again."),
    says(NotMemory, "Slurm", &["cancelled at", "*** job "]).only(Ending),
    says(MaybeMemory, "the launcher", &["signal 9|signal: 9|sigkill|exit code 137|exit code: 137|exit status 137", "!sending", "sigkill|137|signal 9\n|signal: 9\n|signal 9 |signal 9)|signal 9."]).only(Kill),
    says(MaybeMemory, "Slurm", &[": killed", "srun: error: "]).only(Kill),
    says(MaybeMemory, "the shell", &["killed", "\nkilled\n|: killed\n| killed   "]).only(Kill),
    says(NotMemory, "the launcher", &["connection reset by peer|connection closed by|mpi_abort|exited with exit code|aborted (core dumped)|cancelled at"]).only(Echo),
    says(NotMemory, "CUDA", &["illegal memory access|cudaerrorillegaladdress|cuda_error_illegal_address|misaligned address|memory access fault by gpu"]).advising(BAD_ADDRESS),
    says(NotMemory, "CUDA", &["driver version is insufficient|no kernel image is available|no cuda-capable device|invalid device ordinal|device-side assert|unspecified launch failure|uncorrectable ecc|too many resources requested"]),
    says(NotMemory, "Linux", &["segmentation fault|sigsegv"]).advising(BAD_ADDRESS),
    says(NotMemory, "Linux", &["no space left on device|disk quota exceeded"]).advising("A disk is full, not a memory."),
    says(NotMemory, "Linux", &["floating point exception|illegal instruction|error while loading shared libraries"]),
    says(NotMemory, "Fortran", &["fortran runtime error|forrtl: severe|error stop"]),
    says(NotMemory, "Python", &["valueerror: |typeerror: |keyerror: |indexerror: |nameerror: |attributeerror: |assertionerror|importerror: |notfounderror: |divisionerror: |floatingpointerror: |runtimeerror: "]),
    says(NotMemory, "the shell", &["command not found"]).only(Echo),
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_phrase_can_be_found() {
        for message in MESSAGES {
            assert!(message.keys().all(|key| key.len() >= 4 && !key.contains(['\n', '!'])), "{:?}", message.phrases);
            let mut phrases = message.phrases.iter().chain(message.figures.iter().map(|(_, phrase)| phrase));
            assert!(phrases.all(|phrase| !phrase.contains(char::is_uppercase)), "{:?}", message.phrases);
        }
    }
}
