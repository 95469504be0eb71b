//! Every limit on input, declared once. All are far above real use.

use crate::InputError;

/// A largest accepted value, with the name that its error prints.
#[derive(Clone, Copy, Debug)]
pub struct Limit {
    /// What is limited.
    pub name: &'static str,
    /// The largest accepted value.
    pub most: u64,
}

impl Limit {
    /// Passes `value` through.
    ///
    /// # Errors
    /// If it is above the limit.
    pub fn check(self, value: u64) -> Result<u64, InputError> {
        if value <= self.most {
            return Ok(value);
        }
        let Self { name, most } = self;
        // A product that has overflowed stops there.
        let value = if value == u64::MAX { String::new() } else { format!("{value}, ") };
        Err(InputError::new(format!("{name} is {value}above the limit of {most}")))
    }

    /// Like [`Limit::check`], for things of which there must be one at least.
    ///
    /// # Errors
    /// If `value` is zero or above the limit.
    pub fn check_positive(self, value: u64) -> Result<u64, InputError> {
        match value {
            0 => Err(InputError::new(format!("{} must be at least 1", self.name))),
            _ => self.check(value),
        }
    }
}

const fn limit(name: &'static str, most: u64) -> Limit {
    Limit { name, most }
}

/// A code's input file or a plan.
pub const INPUT_BYTES: Limit = limit("the input's size in bytes", 1 << 20);
/// What a link unpacks to.
pub const LINK_BYTES: Limit = limit("the link's unpacked size in bytes", 1 << 20);
/// The part of a link after its `#`.
pub const LINK_CHARACTERS: Limit = limit("the link's length", 1 << 16);
/// A profile file.
pub const PROFILE_BYTES: Limit = limit("the profile's size in bytes", 1 << 20);
/// A recording.
pub const RECORDING_BYTES: Limit = limit("the recording's size in bytes", 1 << 26);
/// One of its lines, which is parsed whole.
pub const RECORDED_LINE: Limit = limit("the line's length in bytes", 1 << 16);
/// Its ranks that have events.
pub const RECORDED_RANKS: Limit = limit("the number of ranks with events", 1 << 14);
/// The different FFT plans that one rank holds at once.
pub const RECORDED_PLANS: Limit = limit("the number of different FFT plans that one rank holds", 1 << 9);
/// Those that are learned from together.
pub const RECORDINGS: Limit = limit("the number of recordings", 1 << 6);
/// Parameters in a recording's header.
pub const RECORDED_PARAMETERS: Limit = limit("the number of parameters", 1 << 4);
/// An allocation, a work area or a reading in a recording.
pub const RECORDED_SIZE: Limit = limit("a size in bytes", 1 << 48);
/// One rank's allocations and plans, without those that only repeat.
pub const RECORDED_STEPS: Limit = limit("the number of one rank's allocations, without repeated steps,", 1 << 14);
/// The same in all the ranks that are learned from, with the gaps where they differ.
pub const LINED_UP_STEPS: Limit = limit("the number of allocations to line up", 1 << 22);
/// The pairs of allocations that are compared to line them up.
pub const COMPARED_STEPS: Limit = limit("the number of allocations to compare", 1 << 29);
/// A cluster's file.
pub const CLUSTER_BYTES: Limit = limit("the cluster file's size in bytes", 1 << 16);
/// Queues, variables or options in one list of a cluster.
pub const CLUSTER_ENTRIES: Limit = limit("the number of entries", 1 << 6);
/// A job's time limit.
pub const JOB_DAYS: Limit = limit("the time in days", 1000);
/// One axis of a grid or a transform.
pub const AXIS_LENGTH: Limit = limit("an axis length", 1 << 36);
/// A whole grid, or a transform with its batch.
pub const POINTS: Limit = limit("the number of points", 1 << 50);
/// Ranks launched.
pub const GPUS: Limit = limit("the GPU count", 1 << 20);
/// Ranks that share a card, or cards in a node.
pub const PER_NODE: Limit = limit("a count within one node", 1 << 10);
/// Entries in one list of a plan.
pub const ENTRIES: Limit = limit("the number of entries", 1 << 10);
/// Identical buffers in one entry.
pub const BUFFERS: Limit = limit("a buffer count", 1 << 20);
/// Values at one point, colours, or vectors of a solver.
pub const COMPONENTS: Limit = limit("a number of components", 1 << 16);
/// Ranks whose boxes are listed by their widths, each of which has to be looked at.
pub const UNEVEN_BOXES: Limit = limit("the number of boxes with given widths", 1 << 16);
/// One formula.
pub const FORMULA_BYTES: Limit = limit("the formula's length", 4096);
/// Brackets, calls and names of `[let]` within each other, as they are read.
pub const FORMULA_NESTING: Limit = limit("the formula's nesting", 128);
/// Operations that each wait for the next, through `[let]` too.
pub const FORMULA_DEPTH: Limit = limit("the formula's depth", 512);
/// Values and operations in all of a description's formulas.
pub const FORMULA_TERMS: Limit = limit("the number of terms in all formulas", 1 << 16);
/// Operations done to work out the formulas of one run.
pub const FORMULA_STEPS: Limit = limit("the number of steps", 1 << 25);
/// Ranks that differ in some formula.
pub const KINDS_OF_RANK: Limit = limit("the number of kinds of rank", 1 << 10);
/// The values that one parameter lists.
pub const CHOICES: Limit = limit("the number of choices", 1 << 8);
/// Combinations of the parameters that have no value.
pub const OPEN_CHOICES: Limit = limit("the number of combinations to price", 1 << 8);
/// How often an entry repeats.
pub const LEVELS: Limit = limit("the number of levels", 1 << 6);
/// One rank's entries, with each level counted.
pub const REPEATED_ENTRIES: Limit = limit("the number of entries with their levels", 1 << 12);
/// Allocations, frees and plans of a description, over all kinds of rank and open choices.
pub const EVENTS: Limit = limit("the number of allocations and plans", 1 << 19);
/// Buffers and free pieces that are looked at to play a job through its framework's pool.
pub const POOL_STEPS: Limit = limit("the number of steps through the pool", 1 << 28);
/// A description's `uncertainty`.
pub const PERCENT: Limit = limit("a percentage", 1000);
/// A description's `about`, or a message or help of it.
pub const PROSE_CHARACTERS: Limit = limit("the text's length", 1000);
/// Keys that a sweep varies.
pub const SWEEP_KEYS: Limit = limit("the number of varied keys", 16);
/// Combinations in a sweep.
pub const SWEEP_ROWS: Limit = limit("the number of rows", 100_000);
/// Combinations in a sweep that finds the fewest GPUs for each.
pub const SEARCHED_ROWS: Limit = limit("the number of rows to search", 2_000);
/// Combinations in a sweep on the page, and so in a link.
pub const PAGE_ROWS: Limit = limit("the number of rows for the page", 200);
/// A title or a name.
pub const TEXT_CHARACTERS: Limit = limit("the text's length", 200);

/// Checks a title or another text of the user's.
pub(crate) fn check_text(text: Option<&str>) -> Result<u64, InputError> {
    TEXT_CHARACTERS.check(text.map_or(0, |text| text.chars().count() as u64))
}

/// Checks a description's `about`, or a message or help of it.
pub(crate) fn check_prose(text: &str) -> Result<u64, InputError> {
    PROSE_CHARACTERS.check(text.chars().count() as u64)
}

/// Checks a name that is to be stored and shown.
///
/// # Errors
/// If it is too long or holds a control character.
pub fn check_name(name: &str) -> Result<(), InputError> {
    check_text(Some(name))?;
    if name.contains(char::is_control) {
        return Err(InputError::new("a name holds a control character"));
    }
    Ok(())
}
