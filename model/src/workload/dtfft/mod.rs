//! dtFFT 3.2 on CUDA, a library for distributed FFTs and transposes.

mod backend;
mod buffers;
mod layout;
mod rank;

use serde::{Deserialize, Serialize};

use super::{
    Assumed, Change, Place, Rules,
    checks::{check_axes, check_precision},
    split,
};
use crate::{
    Bytes, Grid, InputError, Precision,
    demand::{Job, Refusal},
    keys::{keys, words},
    limits,
    run::Run,
};
use backend::Backend;

pub(super) const LABEL: &str = "dtFFT";

pub(super) const EXAMPLE: &str = include_str!("../../../examples/dtfft-eight-gpus.toml");

keys! {
    /// The keys of a `dtfft` plan.
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    pub struct Settings {
        /// Two or three axes, the contiguous one (x) first.
        #[key("Grid")]
        grid: Grid,
        /// Complex, real to complex, or real to real.
        #[key("Transform", default = DataType::C2c)]
        transform: Option<DataType>,
        /// With none, the plan only transposes.
        #[key("FFT executor", unset = "cuFFT, except for r2r")]
        executor: Option<Executor>,
        /// Pipelined ones take one more buffer, fused ones two.
        #[key("Backend", default = Backend::Nccl)]
        backend: Option<Backend>,
        /// Input and output are one buffer.
        #[key("In place", default = false)]
        in_place: Option<bool>,
        /// Further arrays of the same size that your program holds.
        #[key("Other buffers", default = 0)]
        extra_buffers: Option<u64>,
        /// One 2-D FFT over x and y where only z is split.
        #[key("Z-slabs", default = true)]
        z_slab: Option<bool>,
        /// One 2-D FFT over y and z where only y is split.
        #[key("Y-slabs", default = false)]
        y_slab: Option<bool>,
        /// A Cartesian communicator's shape, like 1, 4, 2.
        #[key("Process grid", unset = "dtFFT chooses")]
        process_grid: Option<Vec<u64>>,
        /// Tuning may choose another grid or backend; the one that takes most is planned.
        #[key("Tuning effort", default = TuningEffort::Estimate)]
        effort: Option<TuningEffort>,
        /// Briefly takes two buffers. An exhaustive effort always does it.
        #[key("Tune packing kernels", default = false)]
        tune_kernels: Option<bool>,
        /// From patient up.
        #[key("Tuning tries pipelined backends", default = true)]
        tune_pipelined: Option<bool>,
        /// From patient up.
        #[key("Tuning tries MPI backends", default = false)]
        tune_mpi: Option<bool>,
        /// It does in a build that has it, and the heap stays.
        #[key("Tuning tries cuFFTMp", unset = "the range covers both")]
        tune_cufftmp: Option<bool>,
        /// Ranks along each axis, if you give dtFFT each rank's box. More than 1 in x makes bricks.
        #[key("Your own boxes")]
        boxes: Option<Vec<u64>>,
        /// Each box's points along this axis, in order.
        #[key("Box widths in x", unset = "even, the last boxes taking the remainder")]
        widths_x: Option<Vec<u64>>,
        /// Each box's points along this axis, in order.
        #[key("Box widths in y", unset = "even, the last boxes taking the remainder")]
        widths_y: Option<Vec<u64>>,
        /// Each box's points along this axis, in order.
        #[key("Box widths in z", unset = "even, the last boxes taking the remainder")]
        widths_z: Option<Vec<u64>>,
        /// It counts only if it is of the backend's family.
        #[key("Backend for bricks", unset = "the plain one of that family")]
        reshape_backend: Option<Backend>,
    }
}

words! {
    enum DataType {
        C2c = "c2c",
        R2c = "r2c",
        R2r = "r2r",
    }
}

words! {
    enum Executor {
        Cufft = "cufft",
        None = "none",
    }
}

words! {
    #[derive(PartialOrd)]
    enum TuningEffort {
        Estimate = "estimate",
        Measure = "measure",
        Patient = "patient",
        Exhaustive = "exhaustive",
    }
}

impl Settings {
    /// Input and output.
    fn buffers(&self) -> u64 {
        if self.in_place() { 1 } else { 2 }
    }

    fn uses_cufft(&self) -> bool {
        self.executor != Some(Executor::None) && self.transform() != DataType::R2r
    }

    fn may_use_vkfft(&self) -> bool {
        self.transform() == DataType::R2r && self.executor.is_none()
    }

    fn widths(&self) -> [Option<&[u64]>; 3] {
        [&self.widths_x, &self.widths_y, &self.widths_z].map(Option::as_deref)
    }

    fn refuse(&self, run: &Run) -> Result<(), Refusal> {
        let (rule, reason) = if run.sharing() > 1 {
            ("shared_gpu", "dtFFT refuses two ranks on one GPU (error 203).")
        } else if self.backend() == Backend::Adaptive {
            ("adaptive_on_cuda", "dtFFT's adaptive backend is for the host only (error 202 or 402).")
        } else if self.transform() == DataType::R2r && self.executor == Some(Executor::Cufft) {
            ("r2r_with_cufft", "cuFFT has no real-to-real transform (error 101); on CUDA dtFFT needs VkFFT for it.")
        } else {
            return Ok(());
        };
        Err(Refusal::new(rule, reason))
    }

    /// The change to `backend`. Above `measure` dtFFT would ignore it, so the effort drops too.
    fn switch_to(&self, backend: Backend) -> Change {
        let mut change =
            Change::new(format!("Exchange with {}", backend.name()), backend.cost(), "backend", backend.name());
        if self.effort() >= TuningEffort::Patient {
            change.set.push(("effort".into(), "measure".into()));
        }
        change
    }
}

impl Rules for Settings {
    fn check(&self, run: &Run) -> Result<(), InputError> {
        check_axes(&self.grid, 2..=3, LABEL)?;
        check_precision(run, Precision::Single, LABEL)?;
        limits::BUFFERS.check(self.extra_buffers()).map_err(|error| error.at_key("extra_buffers"))?;
        for (key, ranks) in [("process_grid", &self.process_grid), ("boxes", &self.boxes)] {
            ranks.as_deref().map(split::ranks_in).transpose().map_err(|error| error.at_key(key))?;
        }
        if self.boxes.as_ref().is_some_and(|boxes| boxes.len() != self.grid.len()) {
            return Err(InputError::new("give a count for each axis of the grid").at_key("boxes"));
        }
        for (axis, (key, widths)) in ["widths_x", "widths_y", "widths_z"].into_iter().zip(self.widths()).enumerate() {
            let Some(widths) = widths else { continue };
            limits::UNEVEN_BOXES.check(self.ranks().unwrap_or(1).into()).map_err(|error| error.at_key(key))?;
            let total = widths.iter().fold(0u64, |total, &width| total.saturating_add(width));
            if self.boxes.as_ref().and_then(|boxes| boxes.get(axis)) != Some(&(widths.len() as u64)) {
                return Err(InputError::new("give one width for each of `boxes` along this axis").at_key(key));
            } else if total != self.grid[axis] {
                let message = format!("the widths add up to {total} and the axis has {} points", self.grid[axis]);
                return Err(InputError::new(message).at_key(key));
            }
        }
        Ok(())
    }

    fn job(&self, run: &Run) -> Result<Job, Refusal> {
        self.refuse(run)?;
        buffers::job(self, run)
    }

    fn assumed(&self, run: &Run) -> Vec<Assumed> {
        // From `patient` up, tuning chooses the backend.
        let (is_shared, is_tuned) = (run.gpus > 1, self.effort() >= TuningEffort::Patient);
        let (has_slabs, has_bricks) = (self.grid.len() == 3, self.boxes.as_ref().is_some_and(|boxes| boxes[0] > 1));
        let plain = self.backend().reshaping(Backend::Nccl);
        let backends = &["nccl_compressed", "cufftmp_pipe", "mpi_p2p_compressed"];
        let assumed = [
            Assumed::when(self.backend.is_none() && is_shared && !is_tuned, "backend", self.backend(), backends),
            Assumed::when(self.reshape_backend.is_none() && has_bricks, "reshape_backend", plain.name(), backends),
            Assumed::when(self.effort.is_none(), "effort", self.effort(), &["exhaustive"]),
            Assumed::when(self.z_slab.is_none() && has_slabs, "z_slab", self.z_slab(), &["false"]),
            Assumed::when(self.y_slab.is_none() && has_slabs, "y_slab", self.y_slab(), &["true"]),
            Assumed::when(
                self.tune_kernels.is_none() && self.effort() < TuningEffort::Exhaustive,
                "tune_kernels",
                self.tune_kernels(),
                &["true"],
            ),
            Assumed::when(self.tune_mpi.is_none() && is_shared && is_tuned, "tune_mpi", self.tune_mpi(), &["true"]),
        ];
        assumed.into_iter().flatten().collect()
    }

    fn grid(&self) -> Grid {
        self.grid
    }

    fn set_grid(&mut self, grid: Grid) {
        if grid != self.grid {
            (self.grid, self.widths_x, self.widths_y, self.widths_z) = (grid, None, None, None);
        }
    }

    fn ranks(&self) -> Option<u32> {
        split::ranks_in(self.boxes.as_ref().or(self.process_grid.as_ref())?).ok()
    }

    fn set_ranks(&mut self, gpus: u32) {
        if self.ranks().is_none_or(|ranks| ranks == gpus) {
            return;
        }
        let resized = |old: Vec<u64>| split::resized(&old, gpus, old.len() - 1);
        self.boxes = self.boxes.take().map(resized);
        self.process_grid = self.process_grid.take().filter(|_| self.boxes.is_none()).map(resized);
        (self.widths_x, self.widths_y, self.widths_z) = (None, None, None);
    }

    fn least_bytes(&self, run: &Run) -> Bytes {
        let value = if self.transform() == DataType::C2c { run.precision.complex() } else { run.precision.real() };
        value * self.grid.points() * (self.buffers() + 1 + self.extra_buffers())
    }

    fn changes(&self, run: &Run) -> Vec<Change> {
        let mut changes = Vec::new();
        if !self.in_place() {
            changes.push(Change::new("Transform in place", "The input is overwritten.", "in_place", "true"));
        }
        if run.gpus > 1 {
            let others = [Backend::Nccl, Backend::MpiP2p].into_iter();
            let others = others.filter(|&other| other != self.backend() || self.effort() >= TuningEffort::Patient);
            changes.extend(others.map(|backend| self.switch_to(backend)));
        }
        if self.effort() > TuningEffort::Estimate {
            changes.push(Change::new("Plan without tuning", "The plan may run slower.", "effort", "estimate"));
        }
        if self.grid.len() == 3 && self.uses_cufft() {
            let (title, cost, value) = match self.z_slab() {
                false => ("Turn Z-slabs on", "The grid must be deep enough in z.", "true"),
                true => ("Turn Z-slabs off", "One more transpose in each transform.", "false"),
            };
            changes.push(Change::new(title, cost, "z_slab", value));
        }
        changes
    }

    fn alternatives(&self, run: &Run) -> Vec<Change> {
        // One rank exchanges nothing, so every backend is the same.
        let backends = Backend::on_cuda().filter(|_| run.gpus > 1);
        backends.map(|backend| Change { title: backend.name().into(), ..self.switch_to(backend) }).collect()
    }

    fn place(&self, key: &str, _run: &Run) -> Place {
        let switch = |is_on: bool| u8::from(is_on).to_string();
        let (name, value) = match key {
            "backend" => ("DTFFT_BACKEND", self.backend().name().into()),
            "reshape_backend" => ("DTFFT_RESHAPE_BACKEND", self.reshape_backend.unwrap_or(Backend::Nccl).name().into()),
            "z_slab" => ("DTFFT_ENABLE_Z_SLAB", switch(self.z_slab())),
            "y_slab" => ("DTFFT_ENABLE_Y_SLAB", switch(self.y_slab())),
            "tune_kernels" => ("DTFFT_ENABLE_KERNEL_AUTOTUNE", switch(self.tune_kernels())),
            "tune_pipelined" => ("DTFFT_ENABLE_PIPE", switch(self.tune_pipelined())),
            "tune_mpi" => ("DTFFT_ENABLE_MPI", switch(self.tune_mpi())),
            "tune_cufftmp" => ("DTFFT_ENABLE_NVSHMEM", switch(self.tune_cufftmp != Some(false))),
            _ => return Place::Source,
        };
        Place::Environment { name, value }
    }
}
