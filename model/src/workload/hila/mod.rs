//! HILA, a framework for lattice field theory.

mod application;
mod buffers;
mod fft;
mod fields;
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
    keys::{ValueKind, keys, words},
    limits,
    run::Run,
};
pub(crate) use application::Application;
use application::{Counted, Named};
use fields::{FieldEntry, Fields};
use layout::Lattice;

pub(super) const LABEL: &str = "HILA";

pub(super) const EXAMPLE: &str = include_str!("../../../examples/hila-own-fields.toml");

const DEFAULT_RNG_BLOCKS: i64 = 32;

keys! {
    /// The keys of a `hila` plan.
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    pub struct Settings {
        /// Two to four axes, in HILA's order.
        #[key("Lattice size")]
        grid: Grid,
        /// Brings its own fields. For your own program, list the fields instead.
        #[key("Shipped application", kind = ValueKind::Choice(application::NAMES))]
        application: Option<Named>,
        /// The N of SU(N).
        #[key("Colours", unset = "the application's own, or else 3")]
        colours: Option<u64>,
        /// An application with one grows several-fold when it starts.
        #[key("Gradient flow", default = true)]
        flow: Option<bool>,
        /// suN_hmc's HMCS: 0 Wilson, 1 the default, 3 Iwasaki.
        #[key("HMC action", default = 1)]
        hmc_action: Option<u8>,
        /// suN_hmc's STOUTSTEPS. Each keeps 12 more group fields.
        #[key("Stout smearing steps", default = 0)]
        stout_steps: Option<u64>,
        /// Your program's fields, beside the application's if one is set.
        #[key("Fields", kind = ValueKind::Entries(FieldEntry::FORM))]
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        field: Vec<FieldEntry>,
        /// The phases in order, so that a slip in an entry's is an error.
        #[key("Phases", unset = "those that the entries name")]
        phases: Option<Vec<String>>,
        /// The build's GPU_AWARE_COMM.
        #[key("Message buffers on the GPU", default = true)]
        gpu_aware_comm: Option<bool>,
        /// The build's GPU_CCL.
        #[key("Messages by NCCL or RCCL", default = false)]
        gpu_ccl: Option<bool>,
        /// SPECIAL_BOUNDARY_CONDITIONS gives every field halos on uncut axes too.
        #[key("Special boundaries", unset = "off, but for an application whose Makefile has it")]
        special_boundaries: Option<bool>,
        /// GPU_RNG_THREAD_BLOCKS: 0 for a state at each site, negative for none.
        #[key("Random-number blocks", default = DEFAULT_RNG_BLOCKS)]
        rng_blocks: Option<i64>,
        /// The pool keeps freed blocks. Plain frees at once.
        #[key("Allocator", default = HilaAllocator::Pool)]
        allocator: Option<HilaAllocator>,
        /// Independent lattices that share the ranks.
        #[key("Partitions", default = 1)]
        partitions: Option<u32>,
        /// The largest STACK that cuobjdump -res-usage prints.
        #[key("Largest kernel frame", unset = "a range")]
        stack_bytes: Option<u64>,
        /// Those that the parameters file repeats. Reading the file sets this, and any is a risk.
        #[key("Keys given twice")]
        repeated_keys: Option<Vec<String>>,
    }
}

words! {
    enum HilaAllocator {
        Pool = "pool",
        Async = "async",
        Plain = "plain",
    }
}

impl Settings {
    fn application(&self) -> Option<&'static Application> {
        self.application.map(|named| named.0)
    }

    fn colours(&self) -> u64 {
        self.colours.or(self.application().and_then(|application| application.colours)).unwrap_or(3)
    }

    fn has_flow(&self) -> bool {
        self.application().is_some_and(Application::has_flow) && self.flow()
    }

    fn is_hmc(&self) -> bool {
        self.application().is_some_and(|application| application.hmc_actions.is_some())
    }

    fn has_special_boundaries(&self) -> bool {
        self.special_boundaries.unwrap_or(self.application().is_some_and(|application| application.special_boundaries))
    }

    fn phases(&self) -> Phases<'_> {
        Phases(self.phases.as_deref())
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
        limits::GPUS.check_positive(self.partitions().into()).map_err(|error| error.at_key("partitions"))?;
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
        let partitions = self.partitions();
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
        let is_cut = run.gpus > self.partitions();
        let assumed = [
            Assumed::when(self.colours.is_none() && has_colours, "colours", self.colours(), &["6"]),
            Assumed::when(self.hmc_action.is_none() && is_hmc, "hmc_action", self.hmc_action(), &["3"]),
            Assumed::when(self.stout_steps.is_none() && is_hmc, "stout_steps", self.stout_steps(), &["6"]),
            Assumed::when(self.special_boundaries.is_none(), "special_boundaries", is_special, &["true"]),
            Assumed::when(self.rng_blocks.is_none(), "rng_blocks", self.rng_blocks(), &["0"]),
            Assumed::when(self.gpu_ccl.is_none() && is_cut, "gpu_ccl", self.gpu_ccl(), &["true"]),
            Assumed::when(self.gpu_aware_comm.is_none() && is_cut, "gpu_aware_comm", self.gpu_aware_comm(), &[]),
            Assumed::when(self.allocator.is_none(), "allocator", self.allocator(), &["async", "plain"]),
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
                self.gpu_aware_comm() && run.gpus > 1,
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
                has_phases && self.allocator() != HilaAllocator::Plain,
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
            "gpu_aware_comm" => format!("-DGPU_AWARE_COMM={}", u8::from(self.gpu_aware_comm())),
            "gpu_ccl" if self.gpu_ccl() => "-DGPU_CCL".into(),
            "gpu_ccl" => "without -DGPU_CCL".into(),
            "special_boundaries" if self.has_special_boundaries() => "-DSPECIAL_BOUNDARY_CONDITIONS".into(),
            "special_boundaries" => "without -DSPECIAL_BOUNDARY_CONDITIONS".into(),
            "rng_blocks" => format!("-DGPU_RNG_THREAD_BLOCKS={}", self.rng_blocks()),
            "allocator" => match self.allocator() {
                HilaAllocator::Pool => "-DGPU_MEMORY_POOL=1".into(),
                HilaAllocator::Async => "-DGPU_MEMORY_POOL=0 -DCUDA_MALLOC_ASYNC".into(),
                HilaAllocator::Plain => "-DGPU_MEMORY_POOL=0".into(),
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
