//! A diagnosis beside the plan of the run that died.

use std::borrow::Cow;

use serde::Serialize;

use super::{Cause, Diagnosis, KnownMessage};
use crate::{
    Bytes, Catalog, Estimate, Overrides, Plan, Verdict,
    demand::Allocator,
    plan::symmetric_size,
    pricing::{Request, requests},
    search::{Fewest, Proposal},
};

/// What the plan adds to a diagnosis.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct AgainstPlan {
    /// The buffers whose size is most like the failed request's.
    pub buffers: Vec<SuspectBuffer>,
    /// Whether memory ran out where the estimate has room, so that the plan's answers do not hold for that run.
    #[serde(rename = "contradicts_plan")]
    pub is_contradicted: bool,
    /// What the two say together.
    pub remarks: Vec<String>,
}

/// A buffer of the plan that may be the one that failed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct SuspectBuffer {
    /// The id of its line in the estimate.
    pub id: Cow<'static, str>,
    /// That line's name for people.
    pub label: Cow<'static, str>,
    /// Its expected size.
    pub bytes: Bytes,
    /// How it matches.
    pub likeness: Likeness,
}

/// How a buffer matches a request, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Likeness {
    /// It has that size, but for the allocator's and the message's rounding.
    Same,
    /// The arrays of its entry have that size together.
    Together,
    /// Its size is not certain, and may be that.
    InRange,
}

impl Diagnosis {
    /// Sets this beside `plan`, whose estimate by `catalog` and `overrides` is `estimate`.
    pub fn against(
        &self,
        plan: &Plan,
        estimate: &Estimate,
        catalog: &Catalog,
        overrides: Option<&Overrides>,
    ) -> AgainstPlan {
        let requests = requests(plan, catalog, overrides);
        let buffers = self.finding.as_ref().map(|found| matching(found, requests)).unwrap_or_default();
        let is_contradicted = match self.cause {
            Cause::GpuMemory => estimate.verdict != Verdict::Unsupported && has_room_on_the_card(estimate),
            Cause::HostMemory => estimate.host.as_ref().is_none_or(|host| host.verdict <= Some(Verdict::Fits)),
            Cause::SymmetricHeap | Cause::MaybeMemory | Cause::NotMemory => false,
        };
        let remarks =
            [self.of_buffers(&buffers), self.of_the_card(estimate), self.of_the_estimate(estimate, is_contradicted)];
        let remarks = remarks.into_iter().flatten().collect();
        AgainstPlan { buffers, is_contradicted, remarks }
    }

    fn of_buffers(&self, buffers: &[SuspectBuffer]) -> Option<String> {
        let requested = self.requested()?;
        let names: Vec<_> = buffers.iter().map(|buffer| &*buffer.label).collect();
        let names = names.join("; ");
        Some(match buffers.first().map(|buffer| buffer.likeness) {
            Some(Likeness::Same) => format!("The request of {requested} has the size of: {names}."),
            Some(Likeness::Together) => {
                format!("The request of {requested} has the size of all the arrays of: {names}.")
            }
            Some(Likeness::InRange) => format!("The request of {requested} is within the range of: {names}."),
            None => format!(
                "No buffer of the plan takes {requested}. It may be a temporary, or the plan's grid, precision or GPU count may not be the run's."
            ),
        })
    }

    fn of_the_card(&self, estimate: &Estimate) -> Option<String> {
        let (real, planned) = (self.finding.as_ref()?.figures.capacity?, estimate.capacity);
        (real < planned.low().scale(97, 100) || real > planned.high().scale(103, 100)).then(|| {
            format!("The log's card has {real}, and the plan's has {}. Set `card` or `capacity`.", planned.low())
        })
    }

    fn of_the_estimate(&self, estimate: &Estimate, is_contradicted: bool) -> Option<String> {
        const UNSURE: &str = "so its count of GPUs may be too few";
        Some(match (self.cause, estimate.heap, &estimate.host) {
            _ if estimate.verdict == Verdict::Unsupported => return None,
            // cuFFTMp reports a full heap as it does a full card.
            (Cause::GpuMemory, Some(heap), _) if is_contradicted => format!(
                "The estimate has room and does not explain this, {UNSURE}. If NVSHMEM's heap was fixed, check that the job had NVSHMEM_SYMMETRIC_SIZE={} or more. Otherwise look for ranks or jobs that shared a card.",
                symmetric_size(heap.enough)
            ),
            (Cause::GpuMemory, ..) if is_contradicted => format!(
                "The estimate has room and does not explain this, {UNSURE}. Look for ranks or jobs that shared a card, a limit on the pool, or buffers that the plan lacks."
            ),
            (Cause::HostMemory, _, None) => format!("Host memory is not modelled for this code, {UNSURE}."),
            (Cause::HostMemory, _, Some(host)) if is_contradicted => {
                format!(
                    "The estimate does not explain this, {UNSURE}. Set `host_memory` to what the job had. Host memory: {host}"
                )
            }
            (Cause::HostMemory, _, Some(host)) => format!("Host memory: {host}"),
            (Cause::SymmetricHeap, Some(heap), _) => {
                let had = self.finding.as_ref().and_then(|found| found.figures.limit);
                match had.filter(|&had| had >= heap.enough) {
                    Some(had) => {
                        format!("The plan needs less of the heap than the run's {had}, so it lacks some buffers.")
                    }
                    None => format!("By the plan, NVSHMEM_SYMMETRIC_SIZE={} is enough.", symmetric_size(heap.enough)),
                }
            }
            (Cause::SymmetricHeap, None, _) => {
                "The plan has nothing in NVSHMEM's heap, so it is not this run's.".into()
            }
            (Cause::MaybeMemory | Cause::NotMemory, ..) if estimate.verdict == Verdict::DoesNotFit => {
                "The plan does not fit, so memory is likely to be the cause.".into()
            }
            (Cause::MaybeMemory, ..) if estimate.has_room() => {
                "The estimate has room, which speaks against the card's memory.".into()
            }
            _ => return None,
        })
    }
}

impl AgainstPlan {
    /// The fewest GPUs that fit, or why no count does.
    pub fn fewest_line(&self, fewest: &Fewest) -> String {
        let with_verdict =
            |found: &Proposal| format!("{} ({})", found.plan.allocation(), found.estimate.verdict_line());
        match (&fewest.certain, &fewest.risky) {
            (Some(certain), _) if self.is_contradicted => format!("{}, by the plan alone", certain.plan.allocation()),
            (Some(certain), _) => with_verdict(certain),
            (None, Some(risky)) => format!("{}. {}", risky.plan.allocation(), risky.obstacle()),
            (None, None) => fewest.obstacle().unwrap_or_default(),
        }
    }
}

/// Whether neither the card, a pool's limit nor a fixed heap stands in the way.
fn has_room_on_the_card(estimate: &Estimate) -> bool {
    let is_pool_full = estimate.pool.is_some_and(|pool| pool.limit.is_some_and(|limit| pool.high > limit));
    let is_heap_full = estimate.heap.is_some_and(|heap| heap.fixed.is_some_and(|fixed| fixed < heap.enough));
    estimate.total.high() <= estimate.budget && !is_pool_full && !is_heap_full
}

fn matching(found: &KnownMessage, requests: Vec<Request>) -> Vec<SuspectBuffer> {
    let Some(requested) = found.figures.requested else { return Vec::new() };
    // PyTorch names the segment that it wanted for the request.
    let step = if found.source == "PyTorch" { Bytes::mib(2) } else { Bytes::new(512) };
    let (least, most) = (requested - found.figures.rounding, requested + found.figures.rounding);
    let holds = |low: Bytes, high: Bytes| low <= most && least <= high.round_up(step);
    let likeness = |Request { size, count, is_work_area, .. }: &Request| match size.expected() {
        Bytes::ZERO if !is_work_area => None,
        one if holds(one, one) => Some(Likeness::Same),
        one if holds(one * *count, one * *count) => Some(Likeness::Together),
        _ => holds(size.low(), size.high()).then_some(Likeness::InRange),
    };
    let there = requests
        .into_iter()
        .filter(|request| (request.allocator == Allocator::Host) == (found.cause == Cause::HostMemory));
    let alike = there.filter_map(|request| {
        Some(SuspectBuffer {
            likeness: likeness(&request)?,
            bytes: request.size.expected(),
            id: request.id,
            label: request.label,
        })
    });
    let alike: Vec<_> = alike.collect();
    let best = alike.iter().map(|buffer| buffer.likeness).min();
    alike.into_iter().filter(|buffer| Some(buffer.likeness) == best).fold(
        Vec::new(),
        |mut kept: Vec<SuspectBuffer>, buffer| {
            if kept.iter().all(|known| known.id != buffer.id) {
                kept.push(buffer);
            }
            kept
        },
    )
}
