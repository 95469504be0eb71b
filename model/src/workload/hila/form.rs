//! HILA's plan keys.

use super::application::NAMES;
use crate::{
    plan::form::{Field, Kind},
    workload::phase::PHASES,
};

const ELEMENTS: &[&str] = &["real", "complex", "su", "algebra", "su2", "su2_algebra", "wilson_vector", "coordinate"];

const FIELD: &[Field] = &[
    Field::new("name", "Name", Kind::Text, "For your own reference."),
    Field::new(
        "element",
        "Element",
        Kind::Choice(ELEMENTS),
        "su is the full SU<N> matrix and su2 the quaternion type. Real unless set.",
    ),
    Field::new(
        "components",
        "Components",
        Kind::Integer,
        "Elements at each site: n for a Vector, n × m for a Matrix or Array. 1 unless set.",
    ),
    Field::new(
        "count",
        "Count",
        Kind::Integer,
        "Count copies too, and the hidden ones made by reading beyond the nearest neighbour.",
    ),
    Field::new("gauge", "One for each axis", Kind::Flag, "A GaugeField or VectorField. Off unless set."),
    Field::new("gathered", "Read at neighbours", Kind::Flag, "Then it has message buffers. On unless set."),
    Field::new(
        "fft",
        "Fourier transformed",
        Kind::Flag,
        "Adds the FFT's buffers. List a complex field's result as a field too.",
    ),
    Field::new("precision", "Precision", Kind::Choice(&["double", "single"]), "The plan's unless set."),
    Field::new(
        "phase",
        "Phase",
        Kind::Text,
        "Temporaries with the same phase live together. The whole run unless set.",
    ),
];

pub(in crate::workload) const FORM: &[Field] = &[
    Field::new("grid", "Lattice size", Kind::Grid, "Two to four axes, in HILA's order."),
    Field::new(
        "application",
        "Shipped application",
        Kind::Choice(NAMES),
        "Brings its own fields. For your own program, list the fields instead.",
    ),
    Field::new("colours", "Colours", Kind::Integer, "The N of SU(N). The application's own unless set, or else 3."),
    Field::new(
        "flow",
        "Gradient flow",
        Kind::Flag,
        "An application with one grows several-fold when it starts. On unless set.",
    ),
    Field::new("hmc_action", "HMC action", Kind::Integer, "suN_hmc's HMCS: 0 Wilson, 1 the default, 3 Iwasaki."),
    Field::new(
        "stout_steps",
        "Stout smearing steps",
        Kind::Integer,
        "suN_hmc's STOUTSTEPS. Each keeps 12 more group fields. 0 unless set.",
    ),
    Field::new(
        "field",
        "Fields",
        Kind::Entries(FIELD),
        "Your program's fields, beside the application's if one is set.",
    ),
    PHASES,
    Field::new("gpu_aware_comm", "Message buffers on the GPU", Kind::Flag, "GPU_AWARE_COMM. On unless set."),
    Field::new("gpu_ccl", "Messages by NCCL or RCCL", Kind::Flag, "GPU_CCL. Off unless set."),
    Field::new(
        "special_boundaries",
        "Special boundaries",
        Kind::Flag,
        "SPECIAL_BOUNDARY_CONDITIONS gives every field halos on uncut axes too. Off unless set.",
    ),
    Field::new(
        "rng_blocks",
        "Random-number blocks",
        Kind::Integer,
        "GPU_RNG_THREAD_BLOCKS: 0 for a state at each site, negative for none. 32 unless set.",
    ),
    Field::new(
        "allocator",
        "Allocator",
        Kind::Choice(&["pool", "async", "plain"]),
        "The pool, which is the default, keeps freed blocks. Plain frees at once.",
    ),
    Field::new("partitions", "Partitions", Kind::Integer, "Independent lattices that share the ranks. 1 unless set."),
    Field::new(
        "stack_bytes",
        "Largest kernel frame",
        Kind::Integer,
        "The largest STACK that cuobjdump -res-usage prints. A range unless set.",
    ),
    Field::new(
        "repeated_keys",
        "Keys given twice",
        Kind::Words,
        "Those that the parameters file repeats. Reading the file sets this, and any is a risk.",
    ),
];
