//! The searches' answers, cut down to what the page shows so that they cross from the worker cheaply.

use gridroom_model::{Bytes, Grid, Span, Verdict, keys::Keys};
use serde::{Deserialize, Serialize};

use super::Swept;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    Fewest,
    Largest,
    RiskyGrid,
    Advice,
    ByGpus,
    ByGrid,
    Cards,
    Sweep,
}

impl Topic {
    /// In the order in which they are answered.
    pub const ALL: [Self; 8] = [
        Self::Fewest,
        Self::Largest,
        Self::Advice,
        Self::RiskyGrid,
        Self::ByGpus,
        Self::ByGrid,
        Self::Cards,
        Self::Sweep,
    ];
}

#[derive(Serialize, Deserialize)]
pub enum Finding {
    Fewest(Box<FewestFound>),
    Largest(Option<Largest>),
    /// A grid above the largest that has room, where only a risk stands in the way.
    RiskyGrid(Option<Suggestion>),
    Advice(AdviceFound),
    ByGpus(Vec<ChartPoint>),
    ByGrid(Vec<ChartPoint>),
    Cards(Vec<Suggestion>),
    /// Its rows or why it has none, if one is asked for.
    Sweep(Option<Result<Box<Swept>, String>>),
}

impl Finding {
    pub fn topic(&self) -> Topic {
        match self {
            Self::Fewest(_) => Topic::Fewest,
            Self::Largest(_) => Topic::Largest,
            Self::RiskyGrid(_) => Topic::RiskyGrid,
            Self::Advice(_) => Topic::Advice,
            Self::ByGpus(_) => Topic::ByGpus,
            Self::ByGrid(_) => Topic::ByGrid,
            Self::Cards(_) => Topic::Cards,
            Self::Sweep(_) => Topic::Sweep,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct FewestFound {
    /// The fewest GPUs that are sure to do, or why there are none.
    pub certain: Option<Suggestion>,
    pub obstacle: Option<String>,
    /// Fewer GPUs that probably do. Its `detail` is what would settle it.
    pub likely: Option<Suggestion>,
    /// Fewer GPUs that have room, where only a risk stands in the way.
    pub risky: Option<Suggestion>,
    /// Lists of counts that cannot run or were skipped, each with the reason.
    pub refused: Vec<(String, String)>,
}

#[derive(Serialize, Deserialize)]
pub struct Largest {
    pub grid: Grid,
    /// Its `detail` is the code's own limit, where that stops it.
    pub offer: Suggestion,
}

#[derive(Serialize, Deserialize)]
pub struct AdviceFound {
    pub changes: Vec<Suggestion>,
    /// The workload's choices side by side.
    pub alternatives: Vec<Suggestion>,
}

/// A plan that the user can take up with one click.
#[derive(Serialize, Deserialize)]
pub struct Suggestion {
    pub title: String,
    /// What it costs, or why it cannot run.
    pub detail: String,
    /// The settings to lay over the plan.
    pub changes: Keys,
    /// Whether it is the plan as it stands.
    pub is_current: bool,
    pub verdict: Verdict,
    pub total: Span,
    pub capacity: Bytes,
    pub saving: Option<Bytes>,
    pub is_borrowed: bool,
    /// The conditions, risks and warnings that the plan as it stands does not have.
    pub cautions: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct ChartPoint {
    pub x: u64,
    pub label: String,
    pub total: Span,
    pub is_awkward: bool,
    pub is_current: bool,
}
