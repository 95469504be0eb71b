//! Finds a job's fullest rank, and judges it against the card.

use super::{
    heap::HeapStart,
    host,
    library_costs::LibraryCosts,
    nvshmem::{check_heap, size_for},
    pool::check_limit,
    priced::Priced,
};
use crate::{
    Bytes, Demand, Estimate, Evidence, Risk, Span, Verdict,
    demand::Job,
    estimate::{Doubt, Line, PoolUse, SymmetricHeap, WORTH_NARROWING},
    plan::{Plan, Target},
    pool::Pool,
};

/// Fills in `estimate` from the fullest rank, or gives the reason why the job cannot run.
pub(super) fn judge(
    estimate: &mut Estimate,
    mut job: Job,
    plan: &Plan,
    costs: &mut LibraryCosts,
) -> Result<(), String> {
    let (sources, run) = (costs.sources, &plan.run);
    sources.check_vendor(&mut job)?;
    estimate.warnings.append(&mut job.warnings);
    let ranks = job.ranks.iter().map(|demand| Priced::new(demand, run, costs));
    let ranks = ranks.collect::<Result<Vec<_>, _>>().map_err(|unpriced| sources.reason(unpriced))?;
    let fullest = ranks.iter().enumerate().rev().max_by_key(|(_, priced)| priced.total.expected());
    let (rank, fullest) = fullest.ok_or("The workload has no ranks.")?;
    let ranked: Vec<_> = job.ranks.iter().zip(&ranks).collect();
    let highest = ranks.iter().map(|priced| priced.total.high()).max().unwrap_or_default();
    let (lightest, least) =
        least_of_choices(&ranked, |priced| Some(priced.total.low())).unwrap_or((ranked[rank], fullest.total.low()));
    let lighter = (lightest.0.choice != job.ranks[rank].choice).then(|| lightest.1.lines(lightest.0.items.clone()));
    let (heap, pool) = (fullest_heap(&ranked), fullest_pool(&ranked));
    let total = Span::new(least, fullest.total.expected(), highest);
    if total.high() == Bytes::OVERFLOW {
        return Err("This run needs more bytes than 64 bits can count.".into());
    }
    costs.add_caveats(&mut job);
    job.risks.extend(sources.contradictions(run, &job));
    let overflow = check_heap_and_pool(estimate, heap, pool, sources.target, &mut job.risks);

    (estimate.accepted, estimate.risks) = job.risks.into_iter().partition(|risk| run.accepts(risk));
    estimate.total = total;
    estimate.verdict = if overflow.is_some() || total.low() > estimate.capacity.high() {
        Verdict::DoesNotFit
    } else if total.high() <= estimate.budget && estimate.risks.is_empty() {
        Verdict::Fits
    } else {
        Verdict::Borderline
    };
    let pages = estimate.verdict == Verdict::DoesNotFit && fullest.managed > Bytes::ZERO;
    estimate.reason = overflow.or_else(|| pages.then(|| paging(total, fullest.managed, estimate.capacity)));
    estimate.host = host::price(&job.ranks, run, sources, plan.workload.rules().has_host_memory_per_rank());
    judge_host(estimate);
    estimate.narrow = fullest.widest_doubt(estimate.capacity);
    let demand = job.ranks.swap_remove(rank);
    (estimate.rank, estimate.layout) = (rank, demand.layout);
    estimate.lines = fullest.lines(demand.items);
    if let Some(lighter) = lighter {
        show_open_keys(estimate, &job.open_keys, &lighter, fullest.total.low());
    }
    estimate.notes.append(&mut job.notes);
    if run.sharing() > 1 {
        estimate.notes.push(format!("Each line counts the {} ranks that share a card.", run.sharing()));
    }
    Ok(())
}

/// A rank's demand, and its price.
type Rank<'a> = (&'a Demand, &'a Priced);

/// Each choice of the open keys has a rank whose `size` is the largest. This is the least of those.
fn least_of_choices<'a>(ranks: &[Rank<'a>], size: impl Fn(&Priced) -> Option<Bytes>) -> Option<(Rank<'a>, Bytes)> {
    let largest =
        |ranks: &[Rank<'a>]| ranks.iter().filter_map(|rank| Some((*rank, size(rank.1)?))).max_by_key(|(_, size)| *size);
    ranks.chunk_by(|(one, _), (next, _)| one.choice == next.choice).filter_map(largest).min_by_key(|(_, size)| *size)
}

fn fullest_heap(ranks: &[Rank]) -> Option<(HeapStart, Span)> {
    let (start, need) = ranks.iter().filter_map(|(_, priced)| priced.heap).max_by_key(|(_, need)| need.high())?;
    let (_, low) = least_of_choices(ranks, |priced| Some(priced.heap.map_or(Bytes::ZERO, |(_, need)| need.low())))?;
    Some((start, Span::new(low, need.expected(), need.high())))
}

fn fullest_pool(ranks: &[Rank]) -> Option<(Pool, PoolUse)> {
    let pools = ranks.iter().filter_map(|(demand, priced)| Some((demand.pool?.0, priced.pool?)));
    let (pool, used) = pools.max_by_key(|(_, used)| used.high)?;
    let (_, low) = least_of_choices(ranks, |priced| Some(priced.pool?.low))?;
    Some((pool, PoolUse { low: low.min(used.bytes), ..used }))
}

/// Adds what is asked of each and its risks, and says why if one is sure to be too small.
fn check_heap_and_pool(
    estimate: &mut Estimate,
    heap: Option<(HeapStart, Span)>,
    pool: Option<(Pool, PoolUse)>,
    target: &Target,
    risks: &mut Vec<Risk>,
) -> Option<String> {
    estimate.heap = heap.map(|(start, need)| SymmetricHeap { enough: size_for(need.high()), fixed: start.fixed });
    estimate.pool = pool.map(|(_, used)| used);
    let less_margin = |size| target.less_margin(size);
    let full_heap = heap.and_then(|(start, need)| check_heap(&start, need, target, risks).err());
    full_heap.or(pool.and_then(|(pool, used)| check_limit(&pool, &used, estimate.capacity, less_margin, risks).err()))
}

/// The worse of the card's and the host's verdicts is the run's.
fn judge_host(estimate: &mut Estimate) {
    let Some((host, verdict)) = estimate.host.as_ref().and_then(|host| Some((host, host.verdict?))) else { return };
    if verdict != Verdict::Fits && verdict >= estimate.verdict {
        let problem = if verdict == Verdict::DoesNotFit { "is too small" } else { "may be too small" };
        let (usual, most) = (host.bytes, host.high);
        estimate.reason.get_or_insert_with(|| {
            format!("The host's memory {problem}: the run takes {usual} there, and at most {most}.")
        });
    }
    estimate.verdict = estimate.verdict.max(verdict);
}

/// Says that the largest choice of `keys` is shown, whose own low end is `low`, and how much less a `lighter` one takes.
fn show_open_keys(estimate: &mut Estimate, keys: &[String], lighter: &[Line], low: Bytes) {
    reach_down_to(&mut estimate.lines, lighter);
    if let Some(key) = keys.first().filter(|_| low - estimate.total.low() >= WORTH_NARROWING) {
        estimate.narrow = Some(Doubt::Key(key.clone().into()));
    }
    estimate.notes.push(format!("With `{}` unset, the largest choice is shown.", keys.join("`, `")));
}

/// Widens the ranges of `lines` to those of a lighter choice.
fn reach_down_to(lines: &mut [Line], lighter: &[Line]) {
    for line in lines {
        let low = lighter.iter().find(|other| other.id == line.id).map_or(Bytes::ZERO, |other| other.low);
        if low < line.low {
            (line.low, line.evidence) = (low, Evidence::Bounded);
        }
    }
}

fn paging(total: Span, managed: Bytes, capacity: Span) -> String {
    let pinned = total.low() - managed;
    if pinned > capacity.high() {
        format!("It cannot run: {pinned} cannot be paged out, and that alone is more than the card holds.")
    } else {
        let excess = total.expected() - capacity.expected();
        format!(
            "It would run but page: {excess} of its managed memory would move between host and card on every iteration. The host needs {managed} for each card."
        )
    }
}
