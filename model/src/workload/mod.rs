//! The codes that can be planned. Each turns its settings into demands, and lists what a user could
//! change. None knows a card, and nothing outside this module knows one by name.

pub mod custom;
pub mod dtfft;
pub mod feat3;
pub mod hila;
mod split;
pub mod x3d2;

use serde::Serialize;

use crate::{
    Grid, InputError, Precision,
    demand::{Job, Refusal},
    limits,
    plan::{Keys, Run, form::Field, from_keys},
};

/// What a workload's settings can do.
pub trait Rules {
    /// Checks the values that types do not, such as the number of axes.
    ///
    /// # Errors
    /// Names the key whose value makes no sense. A layout that the code refuses is no error here.
    fn check(&self, run: &Run) -> Result<(), InputError>;

    /// What each kind of rank asks of its device, for settings that passed [`Rules::check`].
    ///
    /// # Errors
    /// If the code would refuse this run or get it wrong, or nobody knows its buffers.
    fn job(&self, run: &Run) -> Result<Job, Refusal>;

    /// The grid, in the code's own axis order. Its plan key is `grid`.
    fn grid(&self) -> Grid;

    /// Replaces the grid by one with as many axes.
    fn set_grid(&mut self, grid: Grid);

    /// How many more points an axis has than the length that must divide and factor well: 1 for
    /// vertices between walls.
    fn fence_posts(&self, _axis: usize) -> u64 {
        0
    }

    /// The rank count that the settings themselves ask for.
    fn ranks(&self) -> Option<u32> {
        None
    }

    /// Makes the settings agree with a launch on `gpus` ranks.
    fn set_ranks(&mut self, _gpus: u32) {}

    /// A rank count above which the code refuses every run or no rank's share shrinks. Searches stop there.
    fn most_ranks(&self) -> u32 {
        u32::MAX
    }

    /// What the ranks hold between them at the least, however many they are. Searches skip the counts
    /// that cannot hold it, so it must never be too high.
    fn least_bytes(&self, _run: &Run) -> crate::Bytes {
        crate::Bytes::ZERO
    }

    /// Whether the code also runs on AMD cards.
    fn runs_on_amd(&self) -> bool {
        false
    }

    /// Changes that may save memory, other than the grid, the GPU count, the precision and `nccl`.
    fn changes(&self, run: &Run) -> Vec<Change>;

    /// Choices worth showing side by side, dearer ones included, such as communication backends.
    fn alternatives(&self, _run: &Run) -> Vec<Change> {
        Vec::new()
    }

    /// Where the present value of `key` takes effect, for `precision` and the workload's own keys.
    fn place(&self, _key: &str, _run: &Run) -> Place {
        Place::Source
    }

    /// How the code is usually started.
    fn launch(&self) -> Launch {
        Launch { program: "./your_program".into(), arguments: Vec::new(), input_file: None }
    }
}

/// Where a user makes a plan key's value come true.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    /// In the code's own input file, which [`crate::input::rewrite`] can change.
    InputFile,
    /// In the build, with this option, such as `-DSINGLE_PREC=ON`.
    Build(String),
    /// In the job's environment.
    Environment {
        /// The variable.
        name: &'static str,
        /// Its value.
        value: String,
    },
    /// In the user's own source.
    Source,
}

/// A code's usual command, for a job script.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Launch {
    /// The executable.
    pub program: String,
    /// What comes between it and the input file.
    pub arguments: Vec<String>,
    /// The usual name of its input file, which is the last argument.
    pub input_file: Option<&'static str>,
}

/// Something that a user could do differently.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// What to do.
    pub title: String,
    /// What it costs the user.
    pub cost: String,
    /// The keys to set, as [`crate::Plan::with`] takes them.
    pub set: Vec<(String, String)>,
}

impl Change {
    /// A change of one key.
    pub fn new(title: impl Into<String>, cost: impl Into<String>, key: &str, value: &str) -> Self {
        Self { title: title.into(), cost: cost.into(), set: vec![(key.into(), value.into())] }
    }
}

/// Declares the workloads. Each module has a `Settings`, a `LABEL`, a `FORM` and an `EXAMPLE`.
macro_rules! workloads {
    ($($variant:ident $module:ident),*) => {
        /// A code with its settings.
        #[derive(Clone, Debug, PartialEq, Serialize)]
        #[serde(tag = "workload", rename_all = "lowercase")]
        pub enum Workload {
            $(#[doc = concat!("See [`", stringify!($module), "`].")] $variant($module::Settings)),*
        }

        impl Workload {
            /// The values of a plan's `workload` key.
            pub const NAMES: &[&str] = &[$(stringify!($module)),*];
            /// Their names for people, in the same order.
            pub const LABELS: &[&str] = &[$($module::LABEL),*];
            /// A worked plan file for each, in the same order.
            pub const EXAMPLES: &[&str] = &[$($module::EXAMPLE),*];

            /// This workload's name in a plan.
            pub fn name(&self) -> &'static str {
                match self { $(Self::$variant(_) => stringify!($module)),* }
            }

            /// This workload's name for people.
            pub fn label(&self) -> &'static str {
                match self { $(Self::$variant(_) => $module::LABEL),* }
            }

            /// Its own keys.
            pub fn form(&self) -> &'static [Field] {
                match self { $(Self::$variant(_) => $module::FORM),* }
            }

            /// Its rules.
            pub fn rules(&self) -> &dyn Rules {
                match self { $(Self::$variant(settings) => settings),* }
            }

            /// Its rules, for a search to change the settings.
            pub fn rules_mut(&mut self) -> &mut dyn Rules {
                match self { $(Self::$variant(settings) => settings),* }
            }

            pub(crate) fn form_of(name: &str) -> Result<&'static [Field], InputError> {
                match name {
                    $(stringify!($module) => Ok($module::FORM),)*
                    _ => Err(unknown(name)),
                }
            }

            pub(crate) fn from_keys(name: &str, keys: &Keys) -> Result<Self, InputError> {
                match name {
                    $(stringify!($module) => from_keys(keys).map(Self::$variant),)*
                    _ => Err(unknown(name)),
                }
            }
        }
    };
}

workloads!(X3d2 x3d2, Dtfft dtfft, Hila hila, Feat3 feat3, Custom custom);

fn unknown(name: &str) -> InputError {
    InputError::unknown("workload", name, Workload::NAMES.iter().copied()).at_key("workload")
}

/// Refuses a grid whose number of axes the code does not take.
fn check_axes(grid: &Grid, axes: std::ops::RangeInclusive<usize>, code: &str) -> Result<(), InputError> {
    if axes.contains(&grid.len()) {
        return Ok(());
    }
    let (least, most) = axes.into_inner();
    let wanted = if least == most { least.to_string() } else { format!("{least} to {most}") };
    Err(InputError::new(format!("{code} takes {wanted} axes, not {}", grid.len())).at_key("grid"))
}

/// The whole run, and then each named phase in the order of its first entry.
fn phases<'a>(of_entries: impl Iterator<Item = Option<&'a str>>) -> Vec<Option<&'a str>> {
    let mut phases = vec![None];
    for phase in of_entries {
        if !phases.contains(&phase) {
            phases.push(phase);
        }
    }
    phases
}

/// Checks the limited values of entry `index` in `list`, each given with its key.
fn check_entry<const N: usize>(
    list: &str,
    index: usize,
    outcomes: [(&str, Result<u64, InputError>); N],
) -> Result<(), InputError> {
    let locate = |(key, outcome): (&str, Result<u64, InputError>)| {
        outcome.map(drop).map_err(|error| error.at_key(format!("{list}.{index}.{key}")))
    };
    outcomes.into_iter().try_for_each(locate)
}

fn check_text(text: Option<&str>) -> Result<u64, InputError> {
    limits::TEXT_CHARACTERS.check(text.map_or(0, |text| text.chars().count() as u64))
}

/// Refuses half precision, for a code that lacks it.
fn check_not_half(run: &Run, code: &str) -> Result<(), InputError> {
    match run.precision {
        Precision::Half => Err(InputError::new(format!("{code} has no half precision")).at_key("precision")),
        Precision::Single | Precision::Double => Ok(()),
    }
}
