//! x3d2, a solver for incompressible flow. Its keys are named as in its input file.

mod buffers;
mod host;
mod layout;
mod risks;
mod walls;

use serde::{Deserialize, Serialize};

use super::{
    Assumed, Change, Launch, Place, Rules,
    checks::{check_axes, check_names, check_precision},
};
use crate::{
    Bytes, Grid, InputError, Precision, Risk,
    demand::{Job, Refusal},
    keys::{keys, words},
    limits,
    run::Run,
    spelling,
};
use layout::Slabs;

pub(super) const LABEL: &str = "x3d2";

pub(super) const EXAMPLE: &str = include_str!("../../../examples/x3d2-channel.toml");

pub(crate) const CASES: &[&str] = &["tgv", "generic", "channel", "cylinder", "abl", "wind_turbine"];
/// The case of an input file that names none.
pub(crate) const UNNAMED: &str = "unnamed";

const MOST_SPECIES: u64 = 99;

keys! {
    /// The keys of an `x3d2` plan.
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    pub struct Settings {
        /// dims_global: vertices along x, y and z. Between walls there is one cell fewer.
        #[key("Grid")]
        grid: Grid,
        /// tgv, generic, channel, cylinder, abl or wind_turbine.
        #[key("Flow case", unset = "tgv")]
        flow_case_name: Option<String>,
        /// 2026-06 (main at 84c750f) lacks walls on several GPUs, LES, abl, turbines and the other switches.
        #[key("x3d2 version", unset = "these are a risk")]
        x3d2_version: Option<Version>,
        /// Higher orders keep more fields.
        #[key("Time integrator", default = Integrator::Ab3)]
        time_intg: Option<Integrator>,
        /// Dirichlet and Neumann cost the same.
        #[key("Boundaries in x", name = "BC_x", default = Boundary::Periodic)]
        bc_x: Option<Boundary>,
        /// Dirichlet and Neumann cost the same.
        #[key("Boundaries in y", name = "BC_y", default = Boundary::Periodic)]
        bc_y: Option<Boundary>,
        /// The FFT solver needs periodic ones.
        #[key("Boundaries in z", name = "BC_z", default = Boundary::Periodic)]
        bc_z: Option<Boundary>,
        /// The input file's stretching(2). In a channel, its matrices weigh about ten fields.
        #[key("Stretching in y", default = Stretching::Uniform)]
        stretching: Option<Stretching>,
        /// Saves up to three fields.
        #[key("Low-memory transport", default = false)]
        lowmem_transeq: Option<bool>,
        /// Halves the stretching matrices.
        #[key("Low-memory Poisson solver", default = false)]
        lowmem_fft: Option<bool>,
        /// Transported scalars, up to 99.
        #[key("Species", default = 0)]
        n_species: Option<u64>,
        /// Smagorinsky takes seven fields or more.
        #[key("LES model", default = Model::None)]
        model: Option<Model>,
        /// Its mask is one field.
        #[key("Immersed boundary", default = false)]
        ibm_on: Option<bool>,
        /// There are snapshots only if this is above 0.
        #[key("Steps between snapshots", default = 0)]
        snapshot_freq: Option<i64>,
        /// They count only if snapshots are written.
        #[key("Extra snapshot fields")]
        output_fields: Option<Vec<Output>>,
        /// Only snapshots of every point are staged on the GPU.
        #[key("Snapshot stride", unset = "1, 1, 1")]
        output_stride: Option<[i64; 3]>,
        /// They are staged at half the size.
        #[key("Single-precision snapshots", default = false)]
        snapshot_sp: Option<bool>,
        /// There are checkpoints only if this is above 0.
        #[key("Steps between checkpoints", default = 0)]
        checkpoint_freq: Option<i64>,
        /// A build with GPU-aware ADIOS2 stages one field on the GPU.
        #[key("Output straight from the GPU", unset = "the range covers both")]
        gpu_aware_io: Option<bool>,
        /// There are statistics only if this is above 0. They take host memory only.
        #[key("First step of statistics", default = 0)]
        initstat: Option<i64>,
        /// 1 for actuator lines, 2 for actuator discs.
        #[key("Turbines", default = 0)]
        iturbine: Option<u8>,
        /// Those that are on. damping keeps one field and read_planes three. Nobody has counted shifted_periodic's
        /// buffers.
        #[key("Other switches")]
        options: Option<Vec<Switch>>,
        /// Only z may be split. One whose product is not the number of GPUs counts as unset.
        #[key("Ranks along x, y, z", unset = "1, 1, GPUs")]
        nproc_dir: Option<[u32; 3]>,
        /// CG is only a stub.
        #[key("Poisson solver", default = Poisson::Fft)]
        poisson_solver_type: Option<Poisson>,
        /// The FFT solver takes only uniform.
        #[key("Stretching in x", default = Stretching::Uniform)]
        stretching_x: Option<Stretching>,
        /// The FFT solver takes only uniform.
        #[key("Stretching in z", default = Stretching::Uniform)]
        stretching_z: Option<Stretching>,
        /// Names in the input file that today's x3d2 may not take. Reading the file sets this, and any is a risk.
        #[key("Unknown keys")]
        unknown_keys: Option<Vec<String>>,
        /// What x3d2 would pass over in the input file. Reading the file sets this, and any is a risk.
        #[key("Ignored keys")]
        ignored_keys: Option<Vec<String>>,
        /// The flow case's own group, if the input file lacks it. Reading the file sets this, and x3d2 then stops.
        #[key("Missing group")]
        missing_group: Option<String>,
    }
}

words! {
    enum Version {
        /// Main at 84c750f.
        June2026 = "2026-06",
        Latest = "latest",
    }
}

words! {
    pub(crate) enum Boundary {
        Periodic = "periodic",
        Dirichlet = "dirichlet",
        Neumann = "neumann",
        DirichletNeumann = "dirichlet,neumann",
        NeumannDirichlet = "neumann,dirichlet",
    }
}

words! {
    pub(crate) enum Stretching {
        Uniform = "uniform",
        Centred = "centred",
        TopBottom = "top-bottom",
        Bottom = "bottom",
    }
}

words! {
    pub(crate) enum Integrator {
        Ab1 = "AB1",
        Ab2 = "AB2",
        Ab3 = "AB3",
        Ab4 = "AB4",
        Rk1 = "RK1",
        Rk2 = "RK2",
        Rk3 = "RK3",
        Rk4 = "RK4",
    }
}

words! {
    pub(crate) enum Poisson {
        Fft = "FFT",
        Cg = "CG",
    }
}

words! {
    pub(crate) enum Model {
        None = "none",
        Smagorinsky = "smagorinsky",
    }
}

words! {
    pub(crate) enum Output {
        Pressure = "pressure",
        Vorticity = "vorticity",
        Qcriterion = "qcriterion",
        Ibm = "ibm",
        Species = "species",
    }
}

words! {
    /// Those that came after June 2026.
    pub(crate) enum Switch {
        SpatialFilter = "spatial_filter",
        Coriolis = "coriolis",
        MassConserve = "mass_conserve",
        Damping = "damping",
        ShiftedPeriodic = "shifted_periodic",
        WritePlanes = "write_planes",
        ReadPlanes = "read_planes",
    }
}

impl Integrator {
    /// Earlier values kept of each variable.
    fn history(self) -> u64 {
        match self {
            Self::Ab1 => 0,
            Self::Ab2 | Self::Rk1 => 1,
            Self::Ab3 | Self::Rk2 => 2,
            Self::Ab4 | Self::Rk3 => 3,
            Self::Rk4 => 4,
        }
    }
}

fn is_stretched(stretching: Stretching) -> bool {
    stretching != Stretching::Uniform
}

/// Refuses a slip for a case that x3d2 ships. Forks add cases, so another name is no error.
pub(crate) fn check_case_name(name: &str) -> Result<(), InputError> {
    match spelling::meant(name, CASES.iter().copied()).filter(|&meant| meant != name) {
        Some(meant) => Err(InputError::new(format!("x3d2 stops on the flow case `{name}`; did you mean `{meant}`?"))),
        None => Ok(()),
    }
}

impl Settings {
    fn case(&self) -> &str {
        self.flow_case_name.as_deref().unwrap_or("tgv")
    }

    /// Whether the case keeps three fields for the velocity on its boundary.
    fn has_inlet(&self) -> bool {
        !matches!(self.case(), "tgv" | "generic" | "abl")
    }

    /// With periodic ends wherever none are set.
    fn job_as_set(&self, run: &Run) -> Result<Job, Refusal> {
        let slabs = Slabs::new(self, run.gpus)?;
        let risks = risks::all(self, &slabs)?;
        Ok(Job { risks, warnings: slabs.warnings(self), ..buffers::job(self, &slabs, run)? })
    }

    fn has_option(&self, option: Switch) -> bool {
        self.options.iter().flatten().any(|&on| on == option)
    }

    fn walls(&self) -> [bool; 3] {
        [self.bc_x(), self.bc_y(), self.bc_z()].map(|ends| ends != Boundary::Periodic)
    }

    fn uses_fft(&self) -> bool {
        self.poisson_solver_type() != Poisson::Cg
    }

    fn has_snapshots(&self) -> bool {
        self.snapshot_freq() > 0
    }

    fn writes(&self, output: Output) -> bool {
        self.has_snapshots() && self.output_fields.as_ref().is_some_and(|outputs| outputs.contains(&output))
    }

    /// `iturbine`, in the cases that read it.
    fn turbines(&self) -> u8 {
        if matches!(self.case(), "tgv" | "generic" | "channel" | "cylinder") { 0 } else { self.iturbine() }
    }

    /// The width of the values that output stages on the GPU, in a build that does so.
    fn staged(&self, precision: Precision) -> Option<Precision> {
        if self.checkpoint_freq() > 0 {
            Some(precision)
        } else if self.has_snapshots() && self.output_stride.is_none_or(|stride| stride == [1; 3]) {
            Some(if self.snapshot_sp() { Precision::Single } else { precision })
        } else {
            None
        }
    }

    fn without_outputs(&self, dropped: &[Output]) -> String {
        let kept = self.output_fields.iter().flatten().filter(|output| !dropped.contains(output));
        kept.map(|output| output.name()).collect::<Vec<_>>().join(",")
    }
}

impl Rules for Settings {
    fn check(&self, run: &Run) -> Result<(), InputError> {
        check_axes(&self.grid, 3..=3, LABEL)?;
        check_precision(run, Precision::Single, LABEL)?;
        let bad = |key, message: &str| Err(InputError::new(message).at_key(key));
        limits::check_text(Some(self.case())).map_err(|error| error.at_key("flow_case_name"))?;
        limits::check_text(self.missing_group.as_deref()).map_err(|error| error.at_key("missing_group"))?;
        check_names("unknown_keys", self.unknown_keys.as_deref())?;
        check_names("ignored_keys", self.ignored_keys.as_deref())?;
        if let Some(split) = self.nproc_dir {
            let ranks = split.iter().fold(1u64, |ranks, &along| ranks.saturating_mul(along.into()));
            limits::GPUS.check_positive(ranks).map_err(|error| error.at_key("nproc_dir"))?;
        }
        if self.n_species() > MOST_SPECIES {
            return bad("n_species", "x3d2 takes at most 99 species");
        }
        if self.iturbine() > 2 {
            return bad("iturbine", "it is 0 for no turbines, 1 for actuator lines or 2 for actuator discs");
        }
        Ok(())
    }

    fn check_typed(&self, key: &str, text: &str) -> Result<(), InputError> {
        if key == "flow_case_name" { check_case_name(text) } else { Ok(()) }
    }

    fn job(&self, run: &Run) -> Result<Job, Refusal> {
        risks::check_input(self)?;
        let job = self.job_as_set(run)?;
        Ok(walls::cover_usual(self, run, job))
    }

    fn assumed(&self, _run: &Run) -> Vec<Assumed> {
        let assumed = [
            Assumed::when(self.flow_case_name.is_none(), "flow_case_name", self.case(), &["channel"]),
            Assumed::when(self.time_intg.is_none(), "time_intg", self.time_intg(), &["RK4"]),
            Assumed::when(
                self.stretching.is_none() && self.walls() == [false, true, false] && self.uses_fft(),
                "stretching",
                self.stretching(),
                &["top-bottom", "bottom"],
            ),
        ];
        assumed.into_iter().flatten().collect()
    }

    fn grid(&self) -> Grid {
        self.grid
    }

    fn set_grid(&mut self, grid: Grid) {
        self.grid = grid;
    }

    fn fence_posts(&self, axis: usize) -> u64 {
        u64::from(self.walls().get(axis) == Some(&true))
    }

    fn ranks(&self) -> Option<u32> {
        // Nonsense is left for `check` to report under its own key.
        let ranks = self.nproc_dir?.iter().try_fold(1u32, |ranks, &along| ranks.checked_mul(along))?;
        limits::GPUS.check_positive(ranks.into()).is_ok().then_some(ranks)
    }

    fn set_ranks(&mut self, gpus: u32) {
        self.nproc_dir = self.nproc_dir.map(|_| [1, 1, gpus]);
    }

    fn most_ranks(&self) -> u32 {
        self.grid[2].try_into().unwrap_or(u32::MAX)
    }

    fn least_bytes(&self, run: &Run) -> Bytes {
        run.precision.real() * self.grid.points() * buffers::field_count(self)
    }

    fn changes(&self, run: &Run) -> Vec<Change> {
        let mut changes = Vec::new();
        let mut offer = |applies: bool, title: &str, cost: &str, key, value: &str| {
            if applies {
                changes.push(Change::new(title, cost, key, value));
            }
        };
        offer(
            !self.lowmem_transeq(),
            "Turn on lowmem_transeq",
            "The transport step reorders its fields more often, so it is a little slower.",
            "lowmem_transeq",
            "true",
        );
        offer(
            !self.lowmem_fft() && is_stretched(self.stretching()),
            "Turn on lowmem_fft",
            "The Poisson solver keeps no spare copy of its matrices on the GPU, so each solve is slower.",
            "lowmem_fft",
            "true",
        );
        let history = self.time_intg().history();
        for (integrator, cost) in [
            (Integrator::Rk3, "Third order in time, with a slightly smaller stable time step."),
            (Integrator::Ab3, "Third order in time, with a smaller stable time step than Runge-Kutta."),
            (Integrator::Ab2, "Second order in time, and it needs a smaller time step."),
        ] {
            let name = integrator.name();
            offer(integrator.history() < history, &format!("Integrate with {name}"), cost, "time_intg", name);
        }
        offer(
            self.writes(Output::Pressure),
            "Leave pressure out of the snapshots",
            "Snapshots no longer hold the pressure.",
            "output_fields",
            &self.without_outputs(&[Output::Pressure]),
        );
        offer(
            self.writes(Output::Vorticity) || self.writes(Output::Qcriterion),
            "Leave vorticity and Q-criterion out of the snapshots",
            "Work them out afterwards from the velocity.",
            "output_fields",
            &self.without_outputs(&[Output::Vorticity, Output::Qcriterion]),
        );
        offer(
            self.gpu_aware_io != Some(false) && self.staged(run.precision).is_some(),
            "Write output through the host",
            "Each write first copies its fields to host memory.",
            "gpu_aware_io",
            "false",
        );
        changes
    }

    fn remedy(&self, risk: &Risk) -> Option<Change> {
        let cost = "A new build, unless yours is already newer than June 2026.";
        (risk.id == "x3d2_version").then(|| Change::new("Build the latest x3d2", cost, "x3d2_version", "latest"))
    }

    fn place(&self, key: &str, run: &Run) -> Place {
        match key {
            "precision" if run.precision == Precision::Single => Place::Build("-DSINGLE_PREC=ON".into()),
            "precision" => Place::Build("-DSINGLE_PREC=OFF".into()),
            "gpu_aware_io" if self.gpu_aware_io == Some(false) => {
                Place::Environment { name: "X3D2_ADIOS2_GPU_WRITE_MODE", value: "host".into() }
            }
            "gpu_aware_io" => Place::Build("an ADIOS2 built with CUDA".into()),
            "x3d2_version" if self.x3d2_version == Some(Version::Latest) => Place::Build("the latest x3d2".into()),
            "x3d2_version" => Place::Build("the x3d2 of June 2026".into()),
            _ => Place::InputFile,
        }
    }

    fn launch(&self) -> Launch {
        Launch { program: "./xcompact".into(), arguments: Vec::new(), input_file: Some("input.x3d") }
    }
}
