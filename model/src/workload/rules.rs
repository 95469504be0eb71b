//! What every workload must answer.

use std::borrow::Cow;

use crate::{
    Bytes, Grid, InputError, Precision, Risk,
    demand::{Job, Refusal},
    run::Run,
};

/// What a workload's settings can do.
pub trait Rules {
    /// Checks the values that types do not, such as the number of axes.
    ///
    /// # Errors
    /// Names the key whose value makes no sense. A layout that the code refuses is no error here.
    fn check(&self, run: &Run) -> Result<(), InputError>;

    /// Checks `text`, which a user is typing for `key`, more strictly than a stored plan's value.
    ///
    /// # Errors
    /// If it is a slip for a value that the code knows.
    fn check_typed(&self, _key: &str, _text: &str) -> Result<(), InputError> {
        Ok(())
    }

    /// What each kind of rank asks of its device, for settings that passed [`Rules::check`].
    ///
    /// # Errors
    /// If the code would refuse this run or get it wrong, or nobody knows its buffers.
    fn job(&self, run: &Run) -> Result<Job, Refusal>;

    /// The unset keys for which [`Rules::job`] takes a default that the user's build or run may not have.
    fn assumed(&self, _run: &Run) -> Vec<Assumed> {
        Vec::new()
    }

    /// The ids of the risks that the settings themselves declare.
    fn risk_ids(&self) -> Vec<&str> {
        Vec::new()
    }

    /// The names that the settings define and never use.
    fn unused_names(&self) -> &[String] {
        &[]
    }

    /// Whether the run depends on the length of this axis of the grid.
    fn uses_axis(&self, _axis: usize) -> bool {
        true
    }

    /// How the code comes by its GPUs.
    fn gpu_choice(&self) -> GpuChoice {
        GpuChoice::ByRank
    }

    /// The narrowest values that it transforms, if it can transform 16-bit ones.
    fn narrowest_fft(&self, _run: &Run) -> Option<Precision> {
        None
    }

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
    fn least_bytes(&self, _run: &Run) -> Bytes {
        Bytes::ZERO
    }

    /// Whether the code also runs on AMD cards.
    fn runs_on_amd(&self) -> bool {
        false
    }

    /// What to say of it where it is not planned on them.
    fn why_not_amd(&self) -> &'static str {
        "needs CUDA"
    }

    /// Whether its plans' `host_memory` is for one rank, and not for a node.
    fn has_host_memory_per_rank(&self) -> bool {
        false
    }

    /// Changes that may save memory, other than the grid, the GPU count, the precision and `nccl`.
    fn changes(&self, run: &Run) -> Vec<Change>;

    /// The change to the build or the launch that rids a run of `risk`, if one does.
    fn remedy(&self, _risk: &Risk) -> Option<Change> {
        None
    }

    /// Choices worth showing side by side, larger ones included, such as communication backends.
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

/// The default that is taken for an unset key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assumed {
    /// The key.
    pub key: Cow<'static, str>,
    /// The default, as `--set` takes it.
    pub value: String,
    /// Of the other values in use, those that may take the most memory. None if the default does.
    pub larger: Vec<String>,
}

impl Assumed {
    /// The assumption that `key` is `value`, if it `applies`.
    pub(super) fn when(
        applies: bool,
        key: &'static str,
        value: impl ToString,
        larger: &'static [&'static str],
    ) -> Option<Self> {
        applies.then(|| Self {
            key: key.into(),
            value: value.to_string(),
            larger: larger.iter().map(ToString::to_string).collect(),
        })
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
    /// Nowhere: the key only describes the code.
    Plan,
}

/// How a code comes by its GPUs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GpuChoice {
    /// Each rank takes its number modulo the cards that it sees.
    ByRank,
    /// It has a process for each rank, and each may take the first card.
    Unknown,
    /// One process drives them all.
    OneProcess,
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
