//! What a node's ranks take of its host memory, and whether it has that much.

use super::sources::Sources;
use crate::{
    Bytes, Demand, Span, Verdict,
    clusters::Cluster,
    demand::{Allocator, Event, ItemId, Size},
    estimate::{HostLine, HostMemory},
    plan::Run,
};

/// The usual and the largest number of cards in a node, where the plan gives none.
const ANY_NODE: [u32; 2] = [4, 16];

/// Nothing, if no demand says what it takes there. `is_per_rank` is how the plan's `host_memory` is meant.
pub(super) fn price(ranks: &[Demand], run: &Run, sources: &Sources, is_per_rank: bool) -> Option<HostMemory> {
    ranks.iter().find(|demand| !on_host(demand).is_empty())?;
    let peaks: Vec<_> = ranks.iter().map(|demand| (demand, peak(demand, on_host(demand), None))).collect();
    let (fullest, _) =
        peaks.iter().filter(|(_, peak)| peak.high() > Bytes::ZERO).max_by_key(|(_, peak)| peak.expected())?;
    let given = run.host_memory.as_ref().map(|given| given.size());
    let is_per_rank = is_per_rank && given.is_some();
    let (size, cards) = (sources.target.node_size(), run.cards());
    // A job script spreads the cards evenly over the fewest nodes, and a user may fill each in turn.
    let on_node = size.map_or([1, ANY_NODE[0], ANY_NODE[1]], |size| [cards.div_ceil(cards.div_ceil(size)), size, size]);
    let [fewest, usual, most] =
        on_node.map(|cards| if is_per_rank { 1 } else { (cards * run.sharing()).min(run.gpus) });
    let runs = || peaks.chunk_by(|(one, _), (next, _)| one.choice == next.choice);
    let total = Span::new(
        runs().map(|kinds| least(kinds, fewest)).min()?,
        runs().map(|kinds| largest(kinds, usual, Span::expected)).max()?,
        runs().map(|kinds| largest(kinds, most, Span::high)).max()?,
    );

    let is_shared = sources.card.shares_host_memory();
    let used = u64::from(cards.min(on_node[1]));
    let (capacity, own) = match (given, sources.target.known_cluster().and_then(Cluster::host_memory)) {
        (Some(given), _) => (Some(Span::from(given)), Some(given)),
        // The cards' own verdict counts it.
        _ if is_shared => (None, None),
        // A job on part of a node may be given only that part of its memory.
        (None, Some(node)) => (Some(node), Some(node.low().scale(used, on_node[1].into()))),
        (None, None) => (None, None),
    };
    let budget = own.map(|own| sources.target.less_margin(own));
    let verdict = capacity.zip(budget).map(|(capacity, budget)| match () {
        () if total.low() > capacity.high() => Verdict::DoesNotFit,
        () if total.high() <= budget => Verdict::Fits,
        () => Verdict::Borderline,
    });
    Some(HostMemory {
        bytes: total.expected(),
        low: total.low(),
        high: total.high(),
        capacity: capacity.map(Span::low),
        budget,
        verdict,
        ranks: usual,
        shared_with_gpu: is_shared,
        lines: lines(fullest),
    })
}

/// The fullest rank, beside the lightest.
fn least(kinds: &[(&Demand, Span)], ranks: u32) -> Bytes {
    let lows = || kinds.iter().map(|(_, peak)| peak.low());
    lows().max().unwrap_or_default() + lows().min().unwrap_or_default() * u64::from(ranks - 1)
}

/// The most that so many ranks take together.
fn largest(kinds: &[(&Demand, Span)], ranks: u32, end: fn(Span) -> Bytes) -> Bytes {
    let most =
        |is_alone| kinds.iter().filter(|(demand, _)| demand.is_alone == is_alone).map(|(_, peak)| end(*peak)).max();
    let (alone, others) = (most(true).unwrap_or_default(), most(false).unwrap_or_default());
    alone.max(others) + others * u64::from(ranks - 1)
}

/// A demand's events from the first that takes host memory.
fn on_host(demand: &Demand) -> &[Event] {
    let first = demand.events.iter().position(|event| matches!(event, Event::Take { allocator: Allocator::Host, .. }));
    first.map_or(&[], |first| &demand.events[first..])
}

/// The most that these `events` of a demand hold on the host at once, on one line or on all.
fn peak(demand: &Demand, events: &[Event], line: Option<ItemId>) -> Span {
    let taken = |event: Option<&Event>| match event {
        Some(&Event::Take { item, allocator: Allocator::Host, ref size, count })
            if line.is_none_or(|own| own == item) =>
        {
            let each = match size {
                Size::Exact(size) => Span::from(*size),
                Size::Bounded(span) | Size::Unset { span, .. } | Size::Shared { least: span, .. } => *span,
                Size::PossibleNccl(_) | Size::WorkArea(_) => return None,
            };
            Some(<[Bytes; 3]>::from(each.map(|size| size * count)))
        }
        _ => None,
    };
    let (mut live, mut most) = ([Bytes::ZERO; 3], [Bytes::ZERO; 3]);
    for event in events {
        if let Some(size) = taken(Some(event)) {
            live = std::array::from_fn(|end| live[end] + size[end]);
            most = std::array::from_fn(|end| most[end].max(live[end]));
        } else if let Event::Release(buffer) = event
            && let Some(size) = taken(demand.events.get(buffer.0))
        {
            live = std::array::from_fn(|end| live[end] - size[end]);
        }
    }
    Span::new(most[0], most[1], most[2])
}

fn lines(demand: &Demand) -> Vec<HostLine> {
    let events = on_host(demand);
    let mut used: Vec<_> = (events.iter())
        .filter_map(
            |event| if let Event::Take { item, allocator: Allocator::Host, .. } = event { Some(item.0) } else { None },
        )
        .collect();
    used.sort_unstable();
    used.dedup();
    let line = |index: usize| {
        let (item, span) = (demand.items.get(index)?, peak(demand, events, Some(ItemId(index))));
        let (id, label) = (item.id.clone(), item.label.clone());
        (span.high() > Bytes::ZERO).then(|| HostLine {
            id,
            label,
            bytes: span.expected(),
            low: span.low(),
            high: span.high(),
        })
    };
    used.into_iter().filter_map(line).collect()
}
