//! A lower bound on a plan's peak that needs no pricing, so that searches price only what may fit.

use crate::{
    Bytes, Plan,
    demand::{Allocator, Event, Job, Refusal, Size},
};

/// The most that the fullest card's ranks ask for at once, without work areas, rounding or libraries.
/// No allocator holds less than is live, so no estimate is below it.
pub(super) fn floor(plan: &Plan) -> Result<Bytes, Refusal> {
    job(plan).map(|job| floor_of(&job, plan))
}

pub(super) fn job(plan: &Plan) -> Result<Job, Refusal> {
    plan.workload.rules().check(&plan.run)?;
    plan.job()
}

pub(super) fn floor_of(job: &Job, plan: &Plan) -> Bytes {
    let ranks = job.ranks.iter().map(|demand| {
        let fallback = demand.without_cufftmp.as_deref().map_or(Bytes::OVERFLOW, most_live);
        most_live(&demand.events).min(fallback)
    });
    ranks.max().unwrap_or_default() * plan.run.sharing().into()
}

fn most_live(events: &[Event]) -> Bytes {
    let (mut live, mut most) = (Bytes::ZERO, Bytes::ZERO);
    for event in events {
        match event {
            Event::Release(buffer) => live -= events.get(buffer.0).map_or(Bytes::ZERO, least_taken),
            _ => live += least_taken(event),
        }
        most = most.max(live);
    }
    most
}

fn least_taken(event: &Event) -> Bytes {
    match event {
        Event::Take { allocator: Allocator::Host, .. } => Bytes::ZERO,
        Event::Take { size: Size::Exact(size), count, .. } => *size * *count,
        Event::Take {
            size: Size::Bounded(span) | Size::Unset { span, .. } | Size::Shared { least: span, .. },
            count,
            ..
        } => span.low() * *count,
        _ => Bytes::ZERO,
    }
}
