//! Prices a plan: every kind of rank, over every library that the plan may link.
//!
//! `sources` decides whose figures apply, `library_costs` looks each size up, `sized_events` puts the
//! sizes on a demand's events, `simulate` applies the allocators' rules, `pool` a framework's, and `verdict`
//! judges the peak.

mod caveats;
mod communication;
mod contradictions;
mod fixed_costs;
mod heap;
mod host;
mod library_costs;
mod nvshmem;
mod pool;
mod priced;
mod requests;
mod simulate;
mod sized_events;
mod sources;
mod verdict;
mod work_areas;

use crate::{
    Catalog, Demand, Estimate, InputError, Overrides, Plan, Span, Verdict,
    demand::Layout,
    estimate::Lookups,
    fft::{FftPlan, WorkArea},
    plan::{Run, Target},
};
use library_costs::LibraryCosts;
pub(crate) use pool::UnhinderedPool;
use priced::{Priced, Unpriced};
pub(crate) use requests::{Request, requests};
use sources::Sources;
use verdict::judge;

/// Estimates `plan`. `overrides` replace the catalogue's figures where they hold for it.
///
/// # Errors
/// If a key of the plan makes no sense or its card is unknown. A run that its code would refuse is
/// no error: its verdict is [`Verdict::Unsupported`].
pub fn estimate(plan: &Plan, catalog: &Catalog, overrides: Option<&Overrides>) -> Result<Estimate, InputError> {
    plan.check()?;
    let sources = Sources::new(&plan.target, plan.run.cards(), catalog, overrides)?;
    let mut costs = LibraryCosts::new(&sources);
    let capacity = costs.capacity();
    let mut estimate = Estimate {
        verdict: Verdict::Unsupported,
        reason: None,
        total: Span::default(),
        capacity,
        budget: plan.target.less_margin(capacity.low()),
        rank: 0,
        layout: Layout::default(),
        lines: Vec::new(),
        heap: None,
        pool: None,
        host: None,
        risks: Vec::new(),
        accepted: Vec::new(),
        assumptions: Vec::new(),
        warnings: Vec::new(),
        notes: Vec::new(),
        narrow: None,
        basis: sources.basis.clone(),
        lookups: Lookups::new(sources.basis.cufft),
    };
    sources.add_caveats(&mut estimate);
    let rules = plan.workload.rules();
    let outcome = if sources.is_amd() && !rules.runs_on_amd() {
        Err(format!("{} {}, and the {} is an AMD card.", plan.workload.label(), rules.why_not_amd(), sources.card.name))
    } else if let Some(reason) = sources.dropped_support() {
        Err(reason)
    } else {
        match plan.job() {
            Ok(job) => judge(&mut estimate, job, plan, &mut costs),
            Err(refusal) => Err(refusal.fault.map_or(Ok(refusal.reason), |fault| Err(*fault))?),
        }
    };
    if let Err(reason) = outcome {
        estimate.reason = Some(reason);
    }
    estimate.lookups = costs.into_lookups();
    Ok(estimate)
}

/// What is expected of one FFT plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Prediction {
    /// Its work area. It is refused only where the target's own table says so.
    pub area: WorkArea,
    /// Whether another release refuses it, and the target's might.
    pub may_be_refused: bool,
}

/// The work area of one plan on the target's card, over every release that the target leaves open.
///
/// # Errors
/// If the card is unknown, or the toolkit does not support it.
pub fn work_area(plan: &FftPlan, target: &Target, catalog: &Catalog) -> Result<Prediction, InputError> {
    let sources = Sources::new(target, 1, catalog, None)?;
    if let Some(reason) = sources.dropped_support() {
        return Err(InputError::new(reason));
    }
    let mut costs = LibraryCosts::new(&sources);
    let area = costs.work_area(plan).map_or(WorkArea::Refused, |cost| WorkArea::Needs(cost.known_size));
    Ok(Prediction { area, may_be_refused: costs.maybe_refused.is_some() })
}

/// The peak of one demand, for a replay to compare with.
///
/// # Errors
/// If the card is unknown, or the library refuses one of the demand's plans.
pub fn price_demand(
    demand: &Demand,
    run: &Run,
    target: &Target,
    catalog: &Catalog,
    overrides: Option<&Overrides>,
) -> Result<Span, InputError> {
    let sources = Sources::new(target, run.cards(), catalog, overrides)?;
    let priced = Priced::new(demand, run, &mut LibraryCosts::new(&sources));
    priced.map(|priced| priced.total).map_err(|unpriced| match unpriced {
        Unpriced::Refused(plan) => InputError::new(format!("the plan {plan} is refused")),
        Unpriced::PastLimit(error) => error,
    })
}
