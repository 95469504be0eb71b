//! What `gridroom fit --json` prints.

use serde_json::{Map, Value, json};

use super::{Advice, Answers, Proposal};
use crate::Loaded;

const VERSION: u64 = 1;

impl Answers {
    /// These answers for scripts, with links to `loaded`'s page.
    pub fn report(&self, loaded: &Loaded) -> Value {
        let Answers { current, fewest, largest, risky_grid, grid_limit, advice, alternatives, steps, .. } = self;
        let run = |proposal: &Proposal| run(proposal, loaded);
        let changes = |list: &[Advice]| list.iter().map(|advice| change(advice, loaded)).collect::<Vec<_>>();
        let refused = fewest.refused.iter().map(|refused| {
            let counts: Vec<_> = refused.counts.iter().map(|counts| [counts.start(), counts.end()]).collect();
            json!({ "rule": refused.rule, "reason": refused.reason, "counts": counts })
        });
        json!({
            "version": VERSION,
            "current": run(current),
            "fewest_gpus": fewest.certain.as_ref().map(Proposal::gpus),
            "fewest": fewest.certain.as_ref().map(run),
            "fewest_risky": fewest.risky.as_ref().map(run),
            "likely": fewest.likely.as_ref().map(run),
            "settle": fewest.settle.as_ref().map(|doubt| doubt.remedy()),
            "obstacle": fewest.obstacle(),
            "ways_out": changes(&fewest.ways_out),
            "refused": refused.collect::<Vec<_>>(),
            "largest_grid": largest.as_ref().map(Proposal::grid),
            "largest": largest.as_ref().map(run),
            "largest_risky": risky_grid.as_ref().map(run),
            "grid_limit": grid_limit,
            "advice": changes(advice),
            "alternatives": changes(alternatives),
            "steps": steps.iter().map(ToString::to_string).collect::<Vec<_>>(),
        })
    }
}

fn run(proposal: &Proposal, loaded: &Loaded) -> Value {
    let Proposal { plan, estimate } = proposal;
    let mut run = json!({
        "gpus": proposal.gpus(),
        "nodes": proposal.nodes(),
        "grid": proposal.grid(),
        "verdict": estimate.verdict,
        "reason": estimate.reason,
        "bytes": estimate.total.expected(),
        "low": estimate.total.low(),
        "high": estimate.total.high(),
        "risks": estimate.risks,
        "accepted": estimate.accepted,
        "assumptions": estimate.assumptions,
        "warnings": estimate.warnings,
        "link": loaded.url(plan, estimate),
    });
    if let Some(host) = &estimate.host {
        run["host"] = json!(host);
    }
    run
}

fn change(Advice { change, saving, after }: &Advice, loaded: &Loaded) -> Value {
    let set: Map<_, _> = change.set.iter().map(|(key, value)| (key.clone(), value.as_str().into())).collect();
    json!({ "title": change.title, "cost": change.cost, "set": set, "saving": saving, "after": run(after, loaded) })
}
