//! The searches' answers, cut down to what the page shows so that they cross from the worker cheaply.

use gridroom_model::{
    Bytes, Plan, Span, Verdict,
    phrases::{counted, extents},
    search::{self, Advice, Locks, Proposal, Search},
};
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub struct Findings {
    /// The fewest GPUs that are sure to do, or why there are none.
    pub certain: Option<Offer>,
    pub obstacle: Option<String>,
    /// Fewer GPUs that probably do. Its `detail` is what would settle it.
    pub likely: Option<Offer>,
    /// Lists of counts that cannot run or were skipped, each with the reason.
    pub refused: Vec<(String, String)>,
    /// Its `detail` is the code's own limit, where that stops it.
    pub largest: Option<Offer>,
    pub advice: Vec<Offer>,
    pub alternatives: Vec<Offer>,
    pub cards: Vec<Offer>,
    pub by_gpus: Vec<Point>,
    pub by_grid: Vec<Point>,
}

/// A plan that the user can take up with one click.
#[derive(Serialize, Deserialize)]
pub struct Offer {
    pub title: String,
    /// What it costs, or why it cannot run.
    pub detail: String,
    pub plan: Plan,
    pub verdict: Verdict,
    pub total: Span,
    pub capacity: Bytes,
    pub saving: Option<Bytes>,
    pub is_borrowed: bool,
    /// The warnings that the plan as it stands does not have.
    pub warnings: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Point {
    pub x: u64,
    pub label: String,
    pub total: Span,
    pub is_awkward: bool,
    pub is_current: bool,
}

impl Findings {
    pub fn new(search: &Search, locks: Locks) -> Self {
        let offer = |title: String, Proposal { plan, mut estimate }: Proposal| {
            estimate.warnings.retain(|warning| !search.current().estimate.warnings.contains(warning));
            Offer {
                title,
                detail: estimate.reason.unwrap_or_default(),
                plan,
                verdict: estimate.verdict,
                total: estimate.total,
                capacity: estimate.capacity.low(),
                saving: None,
                is_borrowed: estimate.basis.borrowed_from.is_some(),
                warnings: estimate.warnings,
            }
        };
        let count = |proposal: Proposal| offer(search::allocation(&proposal.plan), proposal);
        let advise = |Advice { change, saving, after }| {
            let offer = offer(change.title, after);
            let detail = if offer.verdict == Verdict::Unsupported { offer.detail } else { change.cost };
            Offer { detail, saving, ..offer }
        };
        let point = |point: &search::Point, label, is_awkward| Point {
            x: point.x,
            label,
            total: point.total,
            is_awkward,
            is_current: point.is_current,
        };
        let (fewest, largest) = (search.fewest_gpus(), search.largest_grid(locks));
        let settle = fewest.settle.as_ref().map(|doubt| doubt.remedy()).unwrap_or_default();
        let (by_gpus, by_grid) = (search.by_gpus(&fewest), search.by_grid(locks, largest.as_ref()));
        Self {
            advice: search.advice(&fewest).into_iter().map(advise).collect(),
            alternatives: search.alternatives().into_iter().map(advise).collect(),
            cards: search
                .on_every_card()
                .into_iter()
                .map(|on| offer(on.estimate.basis.card_name.clone(), on))
                .collect(),
            by_gpus: by_gpus.iter().map(|at| point(at, counted(at.x, "GPU"), false)).collect(),
            by_grid: by_grid.iter().map(|at| point(at, extents(&at.grid), !at.is_friendly)).collect(),
            obstacle: fewest.obstacle(),
            refused: fewest.refused.iter().map(|refused| (refused.list(), refused.reason.clone())).collect(),
            certain: fewest.certain.map(count),
            likely: fewest.likely.map(|likely| Offer { detail: settle, ..count(likely) }),
            largest: largest.map(|largest| Offer {
                detail: search.grid_limit(&largest, locks).unwrap_or_default(),
                ..offer(extents(&largest.grid()), largest)
            }),
        }
    }
}
