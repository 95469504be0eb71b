//! A demand priced by a profile. An estimate does not know how it is shown.

use std::{borrow::Cow, fmt};

use serde::{Deserialize, Serialize};

use crate::{
    Assumption, Bytes, Evidence, Plan, Risk, Span, demand::Layout, figures::LibraryFigures, phrases::counted,
    pool::Framework, profile::ProfileId, risk, version::CufftVersion,
};

/// The version of the JSON that [`Estimate::report`] gives.
pub const VERSION: u64 = 1;
/// A range narrower than this is not worth a user's effort.
pub(crate) const WORTH_NARROWING: Bytes = Bytes::mib(64);

/// Whether a run fits, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// Even the top of the range leaves the margin free.
    Fits,
    /// It is neither sure to fit with the margin nor sure to fail.
    Borderline,
    /// Even the bottom of the range is above the capacity.
    DoesNotFit,
    /// The code or cuFFT would refuse it or get it wrong, or nobody knows its buffers.
    Unsupported,
}

impl Verdict {
    /// Its name in JSON.
    pub fn name(self) -> &'static str {
        match self {
            Self::Fits => "fits",
            Self::Borderline => "borderline",
            Self::DoesNotFit => "does-not-fit",
            Self::Unsupported => "unsupported",
        }
    }

    /// Its name for people.
    pub fn label(self) -> &'static str {
        match self {
            Self::Fits => "Fits",
            Self::Borderline => "Borderline",
            Self::DoesNotFit => "Does not fit",
            Self::Unsupported => "Unsupported",
        }
    }
}

/// What the fullest card holds at its peak.
#[derive(Clone, Debug, PartialEq)]
pub struct Estimate {
    /// The answer.
    pub verdict: Verdict,
    /// Why it is unsupported, or why a run that would start does not count as fitting.
    pub reason: Option<String>,
    /// The peak. It is zero, with no lines, where the workload refused the plan.
    pub total: Span,
    /// The memory that CUDA sees. Fitting is judged by its low end, and failing by its high end.
    pub capacity: Span,
    /// The capacity less the margin.
    pub budget: Bytes,
    /// The fullest rank's position in [`crate::demand::Job::ranks`].
    pub rank: usize,
    /// The fullest rank's share of the grid.
    pub layout: Layout,
    /// What makes up the expected peak.
    pub lines: Vec<Line>,
    /// NVSHMEM's heap, if the run uses one.
    pub heap: Option<SymmetricHeap>,
    /// A framework's pool, if the run uses one.
    pub pool: Option<PoolUse>,
    /// The fullest node's host memory, where it is modelled.
    pub host: Option<HostMemory>,
    /// The risks that the plan does not accept.
    pub risks: Vec<Risk>,
    /// Those that it does.
    pub accepted: Vec<Risk>,
    /// What the verdict takes for granted.
    pub assumptions: Vec<Assumption>,
    /// What deserves a look, and can neither stop the run nor spoil its result.
    pub warnings: Vec<String>,
    /// What else is worth knowing.
    pub notes: Vec<String>,
    /// The one answer or measurement that would narrow the range most.
    pub narrow: Option<Doubt>,
    /// Where the figures came from.
    pub basis: Basis,
    /// The calibration figures that were used.
    pub lookups: Lookups,
}

/// What a run needs of NVSHMEM's heap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct SymmetricHeap {
    /// The `NVSHMEM_SYMMETRIC_SIZE` to set where the heap cannot grow.
    pub enough: Bytes,
    /// The one that was priced, if it cannot.
    pub fixed: Option<Bytes>,
}

/// What one rank asks of its framework's pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct PoolUse {
    /// Whose pool it is.
    pub kind: Framework,
    /// What the run is expected to need in it.
    pub bytes: Bytes,
    /// The least that it needs.
    pub low: Bytes,
    /// The most.
    pub high: Bytes,
    /// The most that the pool is expected to hold, with its cache and its share at start.
    pub holds: Bytes,
    /// The most that it may hold, if it has a limit.
    pub limit: Option<Bytes>,
    /// The most that the rank takes outside it.
    pub outside: Bytes,
}

impl fmt::Display for PoolUse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} holds {}, and the run needs {} in it.", self.kind.label(), self.holds, self.bytes)?;
        self.limit.iter().try_for_each(|limit| write!(f, " Its limit is {limit}."))
    }
}

/// What the ranks of one node take of its host memory.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct HostMemory {
    /// The expected peak.
    pub bytes: Bytes,
    /// The least that it can be.
    pub low: Bytes,
    /// The most.
    pub high: Bytes,
    /// What a node has, if the plan or its cluster says.
    pub capacity: Option<Bytes>,
    /// The job's part of that, less the margin.
    pub budget: Option<Bytes>,
    /// The host's own verdict, where there is a capacity. The run's is no better.
    pub verdict: Option<Verdict>,
    /// The ranks that `bytes` counts.
    pub ranks: u32,
    /// Whether host and card have one memory, so that the card's figures count this too.
    pub shared_with_gpu: bool,
    /// The most that each line holds on the fullest rank.
    pub lines: Vec<HostLine>,
}

/// One term of a rank's host memory.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct HostLine {
    /// A name for scripts.
    pub id: Cow<'static, str>,
    /// A name for people.
    pub label: Cow<'static, str>,
    /// What it is expected to hold.
    pub bytes: Bytes,
    /// The least.
    pub low: Bytes,
    /// The most.
    pub high: Bytes,
}

impl HostMemory {
    /// Whether `size` leaves the margin free, as far as is known.
    pub(crate) fn has_room_for(&self, size: Bytes) -> bool {
        self.budget.is_none_or(|budget| size <= budget)
    }
}

impl fmt::Display for HostMemory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} for {}, at most {}", self.bytes, counted(self.ranks.into(), "rank"), self.high)?;
        match (self.capacity.zip(self.budget), self.verdict) {
            (Some((capacity, budget)), Some(verdict)) => {
                write!(f, "; the job can count on {budget} of {capacity}. {}.", verdict.label())
            }
            _ if self.shared_with_gpu => f.write_str("; it comes out of the card's, and is counted there."),
            _ => f.write_str("; not checked until `host_memory` or `cluster` says what a node has."),
        }
    }
}

/// What pricing looked up for an estimate, for a link to carry and a probe to measure.
#[derive(Clone, Debug, PartialEq)]
pub struct Lookups {
    /// Whether a probe gave some of them.
    pub is_probed: bool,
    /// Whether a link gave some of them, so that they are its sender's word.
    pub is_carried: bool,
    /// The profiles behind them that not every gridroom has.
    pub added_profiles: Vec<ProfileId>,
    /// The figures under the release behind the expected value.
    pub likeliest: LibraryFigures,
    /// Those that cover every release from its own on, where the plan leaves that open.
    pub any_release: Option<LibraryFigures>,
}

impl Lookups {
    pub(crate) fn new(likeliest: CufftVersion) -> Self {
        let likeliest = LibraryFigures::new(likeliest);
        Self { is_probed: false, is_carried: false, added_profiles: Vec::new(), likeliest, any_release: None }
    }
}

/// One term of an estimate.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Line {
    /// A name for scripts.
    pub id: Cow<'static, str>,
    /// A name for people.
    pub label: Cow<'static, str>,
    /// What the code asks for, before the allocator's rounding.
    pub requested: Bytes,
    /// What it is expected to add to the peak.
    pub bytes: Bytes,
    /// The least that it adds.
    pub low: Bytes,
    /// The most that it adds.
    pub high: Bytes,
    /// How it is known.
    pub evidence: Evidence,
    /// How it is worked out.
    pub formula: Cow<'static, str>,
}

/// Something unknown that widens the range.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// The user has not set this plan key.
    Key(Cow<'static, str>),
    /// This card or library has no profile.
    Profile,
    /// The table is unsure of this shape.
    Shape,
    /// What NCCL takes for NVSHMEM has not been measured on such a node.
    Nccl,
    /// The card's capacity has no good source.
    Capacity,
}

impl Doubt {
    /// What to do about it.
    pub fn remedy(&self) -> String {
        match self {
            Self::Key(key) if key == "cuda" => "Say which CUDA version the code is built with (`cuda`).".into(),
            Self::Key(key) => format!("Say what `{key}` is for this run."),
            Self::Profile => "Run `gridroom calibrate` on such a node, with the code's libraries.".into(),
            Self::Shape => "Run `gridroom estimate --probe` on such a node.".into(),
            Self::Nccl => {
                "Keep NVSHMEM from loading NCCL: NVSHMEM_DISABLE_NCCL=1 in the job, and `nccl = false` here.".into()
            }
            Self::Capacity => "Give the card's capacity (`capacity`); `gridroom devices` prints it.".into(),
        }
    }
}

/// Which card was planned, and with whose figures.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Basis {
    /// The card's id.
    pub card: String,
    /// The card's name.
    pub card_name: String,
    /// The profile that gave the figures.
    pub profile: ProfileId,
    /// The name of the profile's device, where that is another kind of card.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub borrowed_from: Option<String>,
    /// The day of the calibration, like 2026-12-25.
    pub calibrated: String,
    /// The library behind the expected value.
    pub cufft: CufftVersion,
}

/// An estimate as `--json` prints it.
#[derive(Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Report<'a> {
    /// The version of this JSON.
    version: u64,
    /// The answer.
    verdict: Verdict,
    /// Why it is unsupported, or why a run that would start does not count as fitting.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
    // Older releases lack these three, so the schema cannot require them.
    /// Ranks launched.
    #[cfg_attr(feature = "schema", schemars(skip_serializing_if = "older"))]
    gpus: u32,
    /// The nodes that they take, or null where the plan does not say how many cards one has.
    #[cfg_attr(feature = "schema", schemars(skip_serializing_if = "older"))]
    nodes: Option<u32>,
    /// The grid, in the code's own axis order.
    #[cfg_attr(feature = "schema", schemars(skip_serializing_if = "older"))]
    grid: Vec<u64>,
    /// The expected peak on the fullest card. Zero where the run is unsupported.
    bytes: Bytes,
    /// The least that the peak can be.
    low: Bytes,
    /// The most that it can be.
    high: Bytes,
    /// The memory that CUDA sees, or the least that it can be for a card with no profile.
    capacity: Bytes,
    /// The most that it can be.
    capacity_high: Bytes,
    /// The capacity less the margin.
    budget: Bytes,
    /// The weakest evidence among the lines.
    evidence: Evidence,
    /// The fullest rank's share of the grid.
    layout: &'a Layout,
    /// What makes up the peak.
    lines: &'a [Line],
    /// The ids of the lines that put the top of the range furthest above the expected peak, the widest first.
    #[cfg_attr(feature = "schema", schemars(skip_serializing_if = "Vec::is_empty"))]
    widest: Vec<&'a str>,
    /// NVSHMEM's heap, if the run uses one.
    #[serde(skip_serializing_if = "Option::is_none")]
    nvshmem_heap: Option<SymmetricHeap>,
    /// A framework's pool, if the run uses one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pool: Option<PoolUse>,
    /// The fullest node's host memory. Absent where it is not modelled.
    #[serde(skip_serializing_if = "Option::is_none")]
    host: Option<&'a HostMemory>,
    /// Known ways to fail that have no size. With any, the run is at best borderline.
    #[cfg_attr(feature = "schema", schemars(skip_serializing_if = "<[_]>::is_empty"))]
    risks: &'a [Risk],
    /// The risks that the plan accepts.
    #[cfg_attr(feature = "schema", schemars(skip_serializing_if = "<[_]>::is_empty"))]
    accepted: &'a [Risk],
    /// What the verdict takes for granted.
    #[cfg_attr(feature = "schema", schemars(skip_serializing_if = "<[_]>::is_empty"))]
    assumptions: &'a [Assumption],
    /// What deserves a look, and can neither stop the run nor spoil its result.
    warnings: &'a [String],
    /// What else is worth knowing.
    notes: &'a [String],
    /// The one answer or measurement that would narrow the range most.
    #[serde(skip_serializing_if = "Option::is_none")]
    narrow: Option<String>,
    /// Where the figures came from.
    basis: &'a Basis,
    /// Present and true where they are the word of a link's sender.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    senders_figures: bool,
    /// The address of this plan on the page, or null if none was wanted or the plan is too large for a link.
    #[cfg_attr(feature = "schema", schemars(required, extend("type" = ["string", "null"])))]
    link: Option<&'a str>,
}

impl Estimate {
    /// The line with this id.
    pub fn line(&self, id: &str) -> Option<&Line> {
        self.lines.iter().find(|line| line.id == id)
    }

    /// Whether the top of the range leaves the margin free, so that only a risk can stand in the way.
    pub fn has_room(&self) -> bool {
        self.verdict != Verdict::Unsupported
            && self.total.high() <= self.budget
            && self.host.as_ref().is_none_or(|host| host.has_room_for(host.high))
    }

    /// What to say of host memory, whether or not it is modelled.
    pub fn host_summary(&self) -> String {
        self.host.as_ref().map_or_else(|| "not modelled for this code.".into(), HostMemory::to_string)
    }

    /// What the verdict's own line must add to its label, like `if built with colours = 3`.
    pub fn conditions(&self) -> Vec<String> {
        let (card, keys): (Vec<_>, Vec<_>) = self.assumptions.iter().partition(|assumed| assumed.key == "card");
        let card = card.iter().map(|_| format!("assuming the {}", self.basis.card_name));
        let keys = [(true, "built"), (false, "run")].into_iter().filter_map(|(build, how)| {
            let named = keys.iter().filter(|assumed| assumed.decisive && assumed.build == build);
            let named: Vec<_> = named.map(ToString::to_string).collect();
            (!named.is_empty()).then(|| format!("if {how} with {}", named.join(", ")))
        });
        let accepted = risk::ids(&self.accepted);
        let accepted = (!accepted.is_empty()).then(|| format!("accepting {}", accepted.join(", ")));
        let carried = self.lookups.is_carried.then(|| "by the sender's figures".to_owned());
        keys.chain(card).chain(accepted).chain(carried).collect()
    }

    /// Every assumption, like `colours = 3, stout_steps = 0`, if there is any.
    pub fn assumed(&self) -> Option<String> {
        let all: Vec<_> = self.assumptions.iter().map(Assumption::to_string).collect();
        (!all.is_empty()).then(|| all.join(", "))
    }

    /// The verdict with its conditions.
    pub fn verdict_line(&self) -> String {
        [vec![self.verdict.label().to_owned()], self.conditions()].concat().join(", ")
    }

    /// The few lines that put the top of the range furthest above the expected peak, the widest first.
    pub fn widest(&self) -> Vec<&Line> {
        let mut lines: Vec<_> = self.lines.iter().filter(|line| line.high - line.bytes >= WORTH_NARROWING).collect();
        lines.sort_by_key(|line| std::cmp::Reverse(line.high - line.bytes));
        lines.truncate(3);
        lines
    }

    /// The weakest evidence among the lines.
    pub fn evidence(&self) -> Evidence {
        self.lines.iter().map(|line| line.evidence).max().unwrap_or(Evidence::Exact)
    }

    /// This estimate of `plan` for scripts, with the address of its link.
    pub fn report<'a>(&'a self, plan: &Plan, link: Option<&'a str>) -> Report<'a> {
        Report {
            version: VERSION,
            verdict: self.verdict,
            reason: self.reason.as_deref(),
            gpus: plan.run.gpus,
            nodes: plan.nodes(),
            grid: plan.workload.rules().grid().to_vec(),
            bytes: self.total.expected(),
            low: self.total.low(),
            high: self.total.high(),
            capacity: self.capacity.low(),
            capacity_high: self.capacity.high(),
            budget: self.budget,
            evidence: self.evidence(),
            layout: &self.layout,
            lines: &self.lines,
            widest: self.widest().into_iter().map(|line| &*line.id).collect(),
            nvshmem_heap: self.heap,
            pool: self.pool,
            host: self.host.as_ref(),
            risks: &self.risks,
            accepted: &self.accepted,
            assumptions: &self.assumptions,
            warnings: &self.warnings,
            notes: &self.notes,
            narrow: self.narrow.as_ref().map(Doubt::remedy),
            basis: &self.basis,
            senders_figures: self.lookups.is_carried,
            link,
        }
    }
}
