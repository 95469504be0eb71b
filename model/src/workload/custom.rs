//! A user's own code, described as arrays and transforms over a grid.

use serde::{Deserialize, Serialize};

use super::{Change, Rules};
use crate::{
    Demand, Grid, InputError,
    demand::{Allocator, Handle, Job, Refusal},
    fft::{FftPlan, FftType, Shape, Transform},
    limits,
    plan::{
        Run,
        form::{Field, Kind},
    },
};

pub(super) const LABEL: &str = "Your own code";

pub(super) const EXAMPLE: &str = r#"workload = "custom"
grid = [512, 512, 512]

[[array]]
name = "velocity"
kind = "real"
count = 3

[[fft]]
transform = "r2c"
library = "cufft"
"#;

pub(super) const FORM: &[Field] = &[
    Field::new("grid", "Grid", Kind::Grid, "Slowest axis first, as in C and NumPy."),
    Field::new(
        "array",
        "Arrays",
        Kind::Entries(&[
            Field::new("name", "Name", Kind::Text, "Its line in the estimate."),
            Field::new(
                "kind",
                "Kind",
                Kind::Choice(&["real", "complex", "spectral"]),
                "Spectral is the half spectrum.",
            ),
            Field::new("count", "Count", Kind::Integer, "How many such arrays."),
        ]),
        "Arrays over the grid.",
    ),
    Field::new(
        "fft",
        "Transforms",
        Kind::Entries(&[
            Field::new("transform", "Transform", Kind::Choice(&["r2c", "c2c"]), "Real or complex."),
            Field::new(
                "library",
                "Library",
                Kind::Choice(&["cufft", "cufftmp"]),
                "cuFFTMp also holds one in-place descriptor.",
            ),
        ]),
        "A forward and a backward plan over the grid, each with its own work area.",
    ),
];

/// The keys of a `custom` plan.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    grid: Grid,
    #[serde(default)]
    array: Vec<Array>,
    #[serde(default)]
    fft: Vec<Fft>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Array {
    name: String,
    kind: ArrayKind,
    count: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum ArrayKind {
    Real,
    Complex,
    Spectral,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Fft {
    transform: Pair,
    #[serde(default)]
    library: Library,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Pair {
    R2c,
    C2c,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Library {
    #[default]
    Cufft,
    Cufftmp,
}

impl Rules for Settings {
    fn check(&self, _run: &Run) -> Result<(), InputError> {
        for (index, array) in self.array.iter().enumerate() {
            limits::BUFFERS
                .check(array.count.unwrap_or(1))
                .map_err(|error| error.at_key(format!("array.{index}.count")))?;
        }
        Ok(())
    }

    fn job(&self, run: &Run) -> Result<Job, Refusal> {
        let mut local = self.grid.to_vec();
        local[0] = local[0].div_ceil(run.gpus.into());
        let mut process_grid = vec![1; local.len()];
        process_grid[0] = run.gpus.into();
        let (points, last) = (local.iter().product::<u64>(), local[local.len() - 1]);
        let mut demand = Demand::new(process_grid, local.clone());
        for array in &self.array {
            let size = match array.kind {
                ArrayKind::Real => run.precision.real() * points,
                ArrayKind::Complex => run.precision.complex() * points,
                ArrayKind::Spectral => run.precision.complex() * (points / last * (last / 2 + 1)),
            };
            let count = array.count.unwrap_or(1);
            let item = demand.item(array.name.clone(), array.name.clone(), format!("{count} × {size}"));
            demand.take(item, Allocator::Plain, size, count);
        }
        let work = demand.item("fft_work", "FFT work areas", "One for each plan");
        let descriptor = demand.item("descriptor", "cuFFTMp descriptors", "One slab of the spectrum each");
        for fft in &self.fft {
            let plan = |transform| {
                let kind = FftType::new(
                    if fft.transform == Pair::C2c { Transform::Complex } else { transform },
                    run.precision,
                );
                match fft.library {
                    Library::Cufft => Shape::new(&local, 1, kind).map(FftPlan::Cufft),
                    Library::Cufftmp => Shape::new(&self.grid, 1, kind).map(|shape| FftPlan::Cufftmp(shape, run.gpus)),
                }
                .map_err(|error| Refusal::new("fft_shape", error.message))
            };
            let forward = plan(Transform::RealForward)?;
            demand.plan_with_work_area(work, forward);
            demand.plan_with_work_area(work, plan(Transform::RealBackward)?);
            if fft.library == Library::Cufftmp {
                demand.take(descriptor, Allocator::Symmetric, forward.slab(), 1);
            }
        }
        if run.gpus > 1 {
            demand.open(Handle::Mpi);
        }
        Ok(Job { ranks: vec![demand], ..Job::default() })
    }

    fn grid(&self) -> Grid {
        self.grid
    }

    fn set_grid(&mut self, grid: Grid) {
        self.grid = grid;
    }

    fn changes(&self, _run: &Run) -> Vec<Change> {
        Vec::new()
    }
}
