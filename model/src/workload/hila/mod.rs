//! HILA, a framework for lattice field theory.

mod application;
mod buffers;
mod fft;
mod fields;
mod form;
mod layout;

use serde::{Deserialize, Serialize};

use super::{
    Assumed, Change, Launch, Place, Rules,
    checks::{check_axes, check_names, check_precision},
    phase::{Phase, Phases},
};
use crate::{
    Bytes, Grid, InputError, Precision,
    demand::{Job, Refusal},
    limits,
    plan::Run,
};
pub(crate) use application::Application;
use application::{Counted, Named};
use fields::{FieldEntry, Fields};
pub(super) use form::FORM;
use layout::Lattice;

pub(super) const LABEL: &str = "HILA";

pub(super) const EXAMPLE: &str = include_str!("../../../examples/hila-own-fields.toml");

const DEFAULT_RNG_BLOCKS: i64 = 32;

/// The keys of a `hila` plan.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    grid: Grid,
    application: Option<Named>,
    colours: Option<u64>,
    flow: Option<bool>,
    hmc_action: Option<u8>,
    stout_steps: Option<u64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    field: Vec<FieldEntry>,
    phases: Option<Vec<String>>,
    gpu_aware_comm: Option<bool>,
    gpu_ccl: Option<bool>,
    special_boundaries: Option<bool>,
    rng_blocks: Option<i64>,
    allocator: Option<Memory>,
    partitions: Option<u32>,
    stack_bytes: Option<u64>,
    repeated_keys: Option<Vec<String>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Memory {
    #[default]
    Pool,
    Async,
    Plain,
}

impl Settings {
    fn application(&self) -> Option<&'static Application> {
        self.application.map(|named| named.0)
    }

    fn colours(&self) -> u64 {
        self.colours.or(self.application().and_then(|application| application.colours)).unwrap_or(3)
    }

    fn has_flow(&self) -> bool {
        self.application().is_some_and(Application::has_flow) && self.flow != Some(false)
    }

    fn is_hmc(&self) -> bool {
        self.application().is_some_and(|application| application.hmc_actions.is_some())
    }

    fn hmc_action(&self) -> u8 {
        self.hmc_action.unwrap_or(1)
    }

    fn has_special_boundaries(&self) -> bool {
        self.special_boundaries.unwrap_or(self.application().is_some_and(|application| application.special_boundaries))
    }

    fn stout_steps(&self) -> u64 {
        self.stout_steps.unwrap_or(0)
    }

    fn phases(&self) -> Phases<'_> {
        Phases(self.phases.as_deref())
    }

    fn is_gpu_aware(&self) -> bool {
        self.gpu_aware_comm != Some(false)
    }

    /// The application's fields. Their messages are those of `lattice`.
    fn shipped_fields(&self, run: &Run, lattice: Option<&Lattice>) -> Result<Vec<Counted>, Refusal> {
        let Some(application) = self.application() else { return Ok(Vec::new()) };
        if application.hmc_actions.as_ref().is_some_and(|known| !known.contains(&self.hmc_action())) {
            let name = &application.name;
            let reason =
                format!("Nobody has counted {name}'s fields for this action; list them as `[[field]]` entries.");
            return Err(Refusal::new("action_unknown", reason));
        }
        Ok(application.count(self, run.precision, lattice)?)
    }

    /// The listed fields, each with its phase.
    fn own_fields(&self, run: &Run) -> impl Iterator<Item = (Phase<'_>, Fields)> {
        let axes = self.grid.len() as u64;
        self.field.iter().map(move |entry| (entry.phase(), entry.fields(self.colours(), axes, run.precision)))
    }
}

impl Rules for Settings {
    fn check(&self, run: &Run) -> Result<(), InputError> {
        check_axes(&self.grid, 2..=4, LABEL)?;
        check_precision(run, Precision::Single, LABEL)?;
        if let Some(application) = self.application() {
            check_axes(&self.grid, application.axes..=application.axes, &application.name)?;
        }
        limits::COMPONENTS.check_positive(self.colours()).map_err(|error| error.at_key("colours"))?;
        if self.colours() < 2 {
            return Err(InputError::new("SU(N) needs at least 2 colours").at_key("colours"));
        }
        limits::GPUS.check_positive(self.partitions.unwrap_or(1).into()).map_err(|error| error.at_key("partitions"))?;
        limits::ENTRIES.check(self.stout_steps()).map_err(|error| error.at_key("stout_steps"))?;
        if self.stout_steps() > 0 && !self.is_hmc() {
            let message = "it is an option of suN_hmc; for another program, list the smeared fields";
            return Err(InputError::new(message).at_key("stout_steps"));
        }
        check_names("repeated_keys", self.repeated_keys.as_deref())?;
        self.phases().check("field", self.field.iter().map(FieldEntry::phase))?;
        for (index, entry) in self.field.iter().enumerate() {
            entry.check(index)?;
        }
        Ok(())
    }

    fn job(&self, run: &Run) -> Result<Job, Refusal> {
        if self.application.is_none() && self.field.is_empty() {
            return Err(Refusal::new(
                "fields_unknown",
                "Nothing says which fields this program has. Set `application` to a shipped one, or list `[[field]]` entries.",
            ));
        }
        let partitions = self.partitions.unwrap_or(1);
        if !run.gpus.is_multiple_of(partitions) {
            let reason = format!("{} ranks do not divide into {partitions} partitions.", run.gpus);
            return Err(Refusal::new("partitions_not_dividing", reason));
        }
        buffers::job(self, &Lattice::new(self, (run.gpus / partitions).into())?, run)
    }

    fn assumed(&self, run: &Run) -> Vec<Assumed> {
        let (is_hmc, is_special) = (self.is_hmc(), self.has_special_boundaries());
        let has_colours = self.application().is_some_and(|application| application.colours.is_some())
            || self.field.iter().any(FieldEntry::has_colours);
        let is_cut = run.gpus > self.partitions.unwrap_or(1);
        let assumed = [
            Assumed::when(self.colours.is_none() && has_colours, "colours", self.colours(), &["6"]),
            Assumed::when(self.hmc_action.is_none() && is_hmc, "hmc_action", 1, &["3"]),
            Assumed::when(self.stout_steps.is_none() && is_hmc, "stout_steps", 0, &["6"]),
            Assumed::when(self.special_boundaries.is_none(), "special_boundaries", is_special, &["true"]),
            Assumed::when(self.rng_blocks.is_none(), "rng_blocks", DEFAULT_RNG_BLOCKS, &["0"]),
            Assumed::when(self.gpu_ccl.is_none() && is_cut, "gpu_ccl", false, &["true"]),
            Assumed::when(self.gpu_aware_comm.is_none() && is_cut, "gpu_aware_comm", true, &[]),
            Assumed::when(self.allocator.is_none(), "allocator", "pool", &["async", "plain"]),
        ];
        assumed.into_iter().flatten().collect()
    }

    fn grid(&self) -> Grid {
        self.grid
    }

    fn set_grid(&mut self, grid: Grid) {
        self.grid = grid;
    }

    fn least_bytes(&self, run: &Run) -> Bytes {
        let lasting = self.own_fields(run).filter(|(phase, _)| *phase == Phase::WholeRun).map(|(_, fields)| fields);
        let shipped = self.shipped_fields(run, None).into_iter().flatten().filter(|each| each.phase == Phase::WholeRun);
        let all = lasting.chain(shipped.flat_map(|each| [Some(each.fields), each.flow]).flatten());
        all.map(|fields| fields.site() * fields.count).sum::<Bytes>() * self.grid.points()
    }

    fn runs_on_amd(&self) -> bool {
        true
    }

    fn changes(&self, run: &Run) -> Vec<Change> {
        let has_phases = self.field.iter().any(|entry| entry.phase() != Phase::WholeRun);
        let changes = [
            (self.has_flow(), "Leave the gradient flow out", "Measure it in a separate run.", "flow", "false"),
            (
                self.is_gpu_aware() && run.gpus > 1,
                "Keep message buffers on the host",
                "A rebuild, and each halo exchange passes through host memory.",
                "gpu_aware_comm",
                "false",
            ),
            (
                self.special_boundaries == Some(true),
                "Build without special boundaries",
                "Every field is then periodic.",
                "special_boundaries",
                "false",
            ),
            (
                self.rng_blocks.is_some_and(|blocks| blocks == 0 || blocks > DEFAULT_RNG_BLOCKS),
                "Use the default number of random-number states",
                "A rebuild, and loops that draw random numbers use fewer threads.",
                "rng_blocks",
                "32",
            ),
            (
                has_phases && self.allocator != Some(Memory::Plain),
                "Free temporaries at once",
                "A rebuild without the pool, and each temporary costs a cudaMalloc.",
                "allocator",
                "plain",
            ),
        ];
        let changes = changes.into_iter().filter(|change| change.0);
        changes.map(|(_, title, cost, key, value)| Change::new(title, cost, key, value)).collect()
    }

    fn place(&self, key: &str, _run: &Run) -> Place {
        Place::Build(match key {
            "grid" | "flow" | "repeated_keys" => return Place::InputFile,
            "colours" => format!("SU({})", self.colours()),
            "hmc_action" => format!("HMCS={}", self.hmc_action()),
            "stout_steps" => format!("STOUTSTEPS={}", self.stout_steps()),
            "gpu_aware_comm" => format!("-DGPU_AWARE_COMM={}", u8::from(self.is_gpu_aware())),
            "gpu_ccl" if self.gpu_ccl == Some(true) => "-DGPU_CCL".into(),
            "gpu_ccl" => "without -DGPU_CCL".into(),
            "special_boundaries" if self.has_special_boundaries() => "-DSPECIAL_BOUNDARY_CONDITIONS".into(),
            "special_boundaries" => "without -DSPECIAL_BOUNDARY_CONDITIONS".into(),
            "rng_blocks" => format!("-DGPU_RNG_THREAD_BLOCKS={}", self.rng_blocks.unwrap_or(DEFAULT_RNG_BLOCKS)),
            "allocator" => match self.allocator.unwrap_or_default() {
                Memory::Pool => "-DGPU_MEMORY_POOL=1".into(),
                Memory::Async => "-DGPU_MEMORY_POOL=0 -DCUDA_MALLOC_ASYNC".into(),
                Memory::Plain => "-DGPU_MEMORY_POOL=0".into(),
            },
            _ => return Place::Source,
        })
    }

    fn launch(&self) -> Launch {
        let mut arguments = Vec::new();
        if let Some(partitions) = self.partitions.filter(|&partitions| partitions > 1) {
            arguments = vec!["-partitions".into(), partitions.to_string()];
        }
        arguments.push("-i".into());
        let program = self.application().map_or("your_program", |application| &application.name);
        Launch { program: format!("./build/{program}"), arguments, input_file: Some("parameters") }
    }
}
