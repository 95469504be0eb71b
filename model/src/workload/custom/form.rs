//! The keys of a `custom` plan.

use crate::{
    Precision,
    plan::form::{Field, Kind},
    workload::phase::PHASES,
};

const PHASE: Field = Field::new(
    "phase",
    "Phase",
    Kind::Text,
    "Entries with the same phase live together, and are freed before the next. The whole run unless set.",
);

const WHEN: Field = Field::new("when", "Only when", Kind::Formula, "A condition, like rank == 0. Always unless set.");

const REPEAT: Field =
    Field::new("repeat", "Levels", Kind::Formula, "It is made so many times, with `level` counting from 0.");

const SPACE: Field = Field::new(
    "space",
    "Shared space",
    Kind::Text,
    "Arrays and work areas of one phase that name the same space take only the largest.",
);

const GRID: Field = Field::new(
    "grid",
    "Grid",
    Kind::Grid,
    "Slowest axis first, as in C and NumPy. Formulas call them nx, ny, nz and nt.",
);

const OUTSIDE_POOL: Field =
    Field::new("outside_pool", "Outside the pool", Kind::Flag, "It competes for what the pool leaves. Off unless set.");

const POOL_FRACTION: Field = Field::new(
    "pool_fraction",
    "Pool's share",
    Kind::Number,
    "What JAX or AMReX takes of the card at start: 0.75 unless set, 0 to grow on demand. For CuPy and PyTorch, a limit.",
);

const EXPANDABLE: Field =
    Field::new("expandable_segments", "Expandable segments", Kind::Flag, "PyTorch's setting. Off unless set.");

const RULE: &[Field] = &[
    Field::new("refuse", "Refuse when", Kind::Formula, "The code stops or is wrong where this holds."),
    Field::new("risk", "A risk when", Kind::Formula, "The run may fail where this holds."),
    Field::new("warn", "Warn when", Kind::Formula, "The run works, but deserves a look."),
    Field::new("message", "Message", Kind::Text, "What to tell the user."),
    Field::new("id", "Id", Kind::Text, "Its name under `accept`. rule_N unless set, counting from 0."),
];

const CHANGE: &[Field] = &[
    Field::new("title", "Title", Kind::Text, "What to do."),
    Field::new("cost", "Cost", Kind::Text, "What the user gives up."),
    Field::new("set", "Sets", Kind::Table, "Parameters with their new values, like { stages = 2 }."),
    WHEN,
];

const ARRAY: &[Field] = &[
    Field::new("name", "Name", Kind::Text, "Its line in the estimate."),
    Field::new(
        "kind",
        "Kind",
        Kind::Choice(&["real", "complex", "spectral"]),
        "Spectral is the half spectrum of a real array. Real unless set.",
    ),
    Field::new("count", "Count", Kind::Formula, "How many such arrays. 1 unless set."),
    Field::new(
        "bytes_per_point",
        "Bytes per point",
        Kind::Formula,
        "For structs, masks and the like, in place of one value.",
    ),
    Field::new(
        "size",
        "Size",
        Kind::Text,
        "The bytes of one array on one rank: like 2GiB, or a formula. The rank's part of the grid unless set.",
    ),
    Field::new("low", "At least", Kind::Formula, "The least that one array takes, if its size is not certain."),
    Field::new("high", "At most", Kind::Formula, "The most that one array takes, if its size is not certain."),
    Field::new("particles", "Particles", Kind::Formula, "Those of all ranks together, in place of the grid's points."),
    Field::new("imbalance", "Imbalance (%)", Kind::Formula, "How far the fullest rank's particles are above the mean."),
    Field::new("precision", "Precision", Kind::Choice(Precision::NAMES), "The plan's unless set."),
    Field::new("halo", "Halo", Kind::Formula, "The plan's unless set. Spectral arrays have none unless set here."),
    Field::new(
        "in_place",
        "Transformed in place",
        Kind::Flag,
        "Pads a real array's last axis to hold its half spectrum.",
    ),
    Field::new(
        "pad_to",
        "Pad rows to",
        Kind::Formula,
        "The last axis is rounded up to a multiple of this many points.",
    ),
    Field::new(
        "allocator",
        "Allocator",
        Kind::Choice(&["plain", "managed", "symmetric", "nccl", "async"]),
        "The pool, or else cudaMalloc, unless set; or cudaMallocManaged, nvshmem_malloc, ncclMemAlloc, cudaMallocAsync.",
    ),
    OUTSIDE_POOL,
    Field::new("memory", "Memory", Kind::Choice(&["device", "host"]), "Where it lives. On the device unless set."),
    SPACE,
    PHASE,
    WHEN,
    REPEAT,
];

const FFT: &[Field] = &[
    Field::new("transform", "Transform", Kind::Choice(&["r2c", "c2c"]), "Real or complex. r2c unless set."),
    Field::new(
        "library",
        "Library",
        Kind::Choice(&["cufft", "cufftmp"]),
        "cuFFT, the default, transforms each rank's own part. cuFFTMp transforms the whole grid, and holds a descriptor.",
    ),
    Field::new(
        "staged",
        "In stages over the whole grid",
        Kind::Flag,
        "cuFFT plans for the whole axes, then for each split axis after a transpose. List its buffers as arrays.",
    ),
    Field::new("n", "Own lengths", Kind::Formulas, "Slowest first, in place of the grid's."),
    Field::new("axes", "Axes transformed", Kind::Formula, "The last so many; the others are a batch. All unless set."),
    Field::new("batch", "Batch", Kind::Formula, "Arrays that one plan transforms at once. 1 unless set."),
    Field::new(
        "strided",
        "Strided",
        Kind::Formula,
        "true, or a condition, if its points are not next to each other: each plan may take a copy of its data more.",
    ),
    Field::new(
        "direction",
        "Directions",
        Kind::Choice(&["both", "forward", "backward"]),
        "A plan for each. Both unless set; choose one if a c2c plan serves both.",
    ),
    Field::new(
        "in_place",
        "In place",
        Kind::Flag,
        "Off needs an input and an output: two descriptors for cuFFTMp. On unless set.",
    ),
    Field::new(
        "precision",
        "Precision",
        Kind::Choice(Precision::NAMES),
        "The plan's unless set. Half and bfloat16 take only powers of two.",
    ),
    OUTSIDE_POOL,
    SPACE,
    PHASE,
    WHEN,
    REPEAT,
];

/// A plan that names a shipped code has these, and that code's parameters.
pub(in crate::workload) const SHIPPED_FORM: &[Field] =
    &[Field::new("grid", "Grid", Kind::Grid, "In the order that the code's own input has."), POOL_FRACTION, EXPANDABLE];

pub(in crate::workload) const FORM: &[Field] = &[
    GRID,
    Field::new("array", "Arrays", Kind::Entries(ARRAY), "Arrays over the grid, and buffers of a fixed size."),
    Field::new("fft", "Transforms", Kind::Entries(FFT), "A forward and a backward plan, each with its own work area."),
    PHASES,
    Field::new(
        "shared_work_area",
        "One FFT work area",
        Kind::Flag,
        "The plans of a phase share the largest. Off unless set.",
    ),
    Field::new(
        "split",
        "Split",
        Kind::Choice(&["slab", "pencil", "block"]),
        "Along the first axis, the first two or the first three. Slabs unless set.",
    ),
    Field::new("process_grid", "Process grid", Kind::Formulas, "Ranks along each axis, in place of the split."),
    Field::new(
        "halo",
        "Halo",
        Kind::Formula,
        "Ghost points at both ends of every axis of real and complex arrays. None unless set.",
    ),
    Field::new(
        "pool",
        "Pool",
        Kind::Choice(&["none", "cupy", "torch", "jax", "amrex", "async"]),
        "The allocator behind the arrays and work areas. None unless set.",
    ),
    POOL_FRACTION,
    EXPANDABLE,
    Field::new("needs_cuda", "Needs CUDA", Kind::Flag, "The description does not hold on AMD cards. Off unless set."),
    Field::new("cublas", "cuBLAS", Kind::Flag, "One handle. None unless set."),
    Field::new("cusparse", "cuSPARSE", Kind::Flag, "One handle. None unless set."),
    Field::new(
        "nccl_communicators",
        "NCCL communicators",
        Kind::Formula,
        "The code's own, beside NVSHMEM's. None unless set.",
    ),
    Field::new("cuda_aware_mpi", "CUDA-aware MPI", Kind::Flag, "Whether MPI is given device buffers. On unless set."),
    Field::new(
        "stack_bytes",
        "Thread stack",
        Kind::Formula,
        "The largest kernel frame or the stack limit, in bytes, if above 1024.",
    ),
    Field::new(
        "about",
        "About",
        Kind::Text,
        "Where the description comes from and what it leaves out. Each estimate notes it.",
    ),
    Field::new(
        "uncertainty",
        "Uncertainty (%)",
        Kind::Integer,
        "The share of the arrays to add to the top of the range.",
    ),
    Field::new(
        "parameters",
        "Parameters",
        Kind::Table,
        "Settings for the code's users, like { stages = { default = 3 } }.",
    ),
    Field::new("let", "Formulas", Kind::Table, "Names for formulas, like { cells = \"nx * ny * nz\" }."),
    Field::new("rule", "Rules", Kind::Entries(RULE), "What the code refuses, or may fail on."),
    Field::new("change", "Changes", Kind::Entries(CHANGE), "What advice may try."),
];
