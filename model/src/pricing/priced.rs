//! One rank's peak and lines, over all that is left open.

use std::borrow::Cow;

use super::{
    heap::HeapStart,
    library_costs::{LibraryCosts, ReleaseGroup},
    pool::Pooled,
    simulate::{End, simulate},
    sized_events::{Certainty, SizedEvents},
    work_areas::RECENT_FROM,
};
use crate::{
    Bytes, Demand, Evidence, InputError, Span,
    demand::{AddedLine, Event, Item},
    estimate::{Doubt, Line, PoolUse, WORTH_NARROWING},
    fft::FftPlan,
    figures::CufftmpState,
    plan::Run,
};

/// A line without its names.
struct LineSize {
    requested: Bytes,
    span: Span,
    certainty: Certainty,
}

/// Why a demand has no price.
pub(super) enum Unpriced {
    /// The library refuses this plan.
    Refused(FftPlan),
    PastLimit(InputError),
}

/// A demand's peak.
pub(super) struct Priced {
    pub total: Span,
    pub managed: Bytes,
    /// How NVSHMEM's heap starts, and the most that is asked of it at once.
    pub heap: Option<(HeapStart, Span)>,
    pub pool: Option<PoolUse>,
    lines: Vec<LineSize>,
}

impl Priced {
    /// One rank, on the path or paths that its cuFFTMp leaves open.
    pub fn new(demand: &Demand, run: &Run, costs: &mut LibraryCosts) -> Result<Self, Unpriced> {
        let is_sure = costs.cufftmp() == CufftmpState::Works && !costs.sources.is_open();
        let Some(fallback) = demand.without_cufftmp.as_ref().filter(|_| !is_sure) else {
            return Self::on_path(demand, &demand.events, run, costs);
        };
        let mut paths = [&demand.events, fallback];
        if costs.cufftmp() == CufftmpState::Fails {
            paths.reverse();
        }
        let mut priced = Self::on_path(demand, paths[0], run, costs)?;
        let doubt = if costs.cufftmp() == CufftmpState::Works { Doubt::Key("cuda".into()) } else { Doubt::Profile };
        match Self::on_path(demand, paths[1], run, costs) {
            Ok(other) => priced.cover(other, &doubt),
            Err(Unpriced::Refused(_)) => {}
            Err(past_limit) => return Err(past_limit),
        }
        Ok(priced)
    }

    fn on_path(demand: &Demand, events: &[Event], run: &Run, costs: &mut LibraryCosts) -> Result<Self, Unpriced> {
        let sources = costs.sources;
        let has_both_groups = sources.is_open() && sources.releases.oldest() < RECENT_FROM;
        // A fixed heap has one size for both.
        let is_fixed = sources.target.fixed_heap(Bytes::ZERO).is_some();
        if !has_both_groups
            || is_fixed
            || !events.iter().any(|event| matches!(event, Event::Plan(FftPlan::Cufftmp(..))))
        {
            return Self::simulated(demand, events, run, costs);
        }
        let [recent, old] = [ReleaseGroup::Recent, ReleaseGroup::Old].map(|group| {
            costs.release_group = group;
            Self::simulated(demand, events, run, costs)
        });
        costs.release_group = ReleaseGroup::Any;
        // Only the doubts of the larger can lower the top of the range.
        let (recent, old) = (recent?, old?);
        let (mut priced, other) = if old.total.high() >= recent.total.high() { (old, recent) } else { (recent, old) };
        priced.cover(other, &Doubt::Key("cuda".into()));
        Ok(priced)
    }

    fn simulated(demand: &Demand, events: &[Event], run: &Run, costs: &mut LibraryCosts) -> Result<Self, Unpriced> {
        let mut sized = SizedEvents::new(&demand.items, events, run, costs).map_err(Unpriced::Refused)?;
        let ([low, expected, high], pool) = match demand.pool {
            None => ([End::Low, End::Expected, End::High].map(|end| simulate(&sized, end)), None),
            Some((pool, line)) => {
                let pooled = Pooled { pool, line, capacity: costs.capacity(), sharing: run.sharing() };
                let (peaks, used) =
                    pooled.simulate(&mut sized, events, &mut costs.pool_steps).map_err(Unpriced::PastLimit)?;
                (peaks, Some(used))
            }
        };
        // A larger request can leave a line smaller, so any of the three may be the extreme.
        let span = |low: Bytes, expected, high: Bytes| {
            Span::new(low.min(high), expected, low.max(high)).map(|size| size * run.sharing().into())
        };
        let lines = sized.lines.into_iter().enumerate().map(|(index, certainty)| LineSize {
            requested: expected.lines[index].requested * run.sharing().into(),
            span: span(low.lines[index].bytes, expected.lines[index].bytes, high.lines[index].bytes),
            certainty: Certainty { narrowable: certainty.narrowable * run.sharing().into(), ..certainty },
        });
        Ok(Self {
            total: span(low.total, expected.total, high.total),
            managed: low.managed * run.sharing().into(),
            heap: sized.heap.map(|start| (start, sized.heap_need)),
            pool,
            lines: lines.collect(),
        })
    }

    /// Widens the ranges to hold another possibility, which `doubt` leaves open.
    fn cover(&mut self, other: Self, doubt: &Doubt) {
        self.total = self.total.covering(other.total);
        self.heap = [self.heap, other.heap].into_iter().flatten().max_by_key(|(_, need)| need.high());
        self.pool = [self.pool, other.pool].into_iter().flatten().max_by_key(|pool| pool.high);
        for (line, other) in self.lines.iter_mut().zip(other.lines) {
            let wider = line.span.covering(other.span);
            if wider.width() > line.span.width() + WORTH_NARROWING.scale(1, 2) {
                line.certainty.evidence = Evidence::Bounded;
                line.certainty.doubt = Some((doubt.clone(), wider.width()));
                line.certainty.narrowable = wider.width();
            }
            line.span = wider;
        }
    }

    /// The doubt that adds most to the top of the range, or else to its bottom or the capacity's.
    pub fn widest_doubt(&self, capacity: Span) -> Option<Doubt> {
        let widest = |width: fn(Span) -> Bytes| {
            let doubts = || {
                self.lines.iter().filter_map(|LineSize { span, certainty, .. }| {
                    Some((&certainty.doubt.as_ref()?.0, width(*span).min(certainty.narrowable)))
                })
            };
            let width_of = |doubt: &Doubt| doubts().filter(|(other, _)| *other == doubt).map(|(_, width)| width).sum();
            let widths = doubts().map(|(doubt, _)| (doubt, width_of(doubt)));
            let widths = widths.chain([(&Doubt::Capacity, capacity.width())]);
            widths.filter(|(_, width)| *width >= WORTH_NARROWING).max_by_key(|(_, width)| *width)
        };
        widest(|span| span.high() - span.expected()).or_else(|| widest(Span::width)).map(|(doubt, _)| doubt.clone())
    }

    /// The lines of the demand whose items these are.
    pub fn lines(&self, items: Vec<Item>) -> Vec<Line> {
        let own = items.into_iter().map(|item| [item.id, item.label, String::from(item.formula).into()]);
        let names = own.chain(AddedLine::ALL.map(|line| line.texts().map(Cow::Borrowed)));
        names.zip(&self.lines).filter_map(|(names, size)| line(names, size)).collect()
    }
}

fn line([id, label, formula]: [Cow<'static, str>; 3], size: &LineSize) -> Option<Line> {
    let LineSize { requested, span, certainty } = size;
    let evidence = match certainty.evidence {
        _ if certainty.doubt.is_some() && span.width() >= WORTH_NARROWING => Evidence::Bounded,
        evidence if certainty.is_used => evidence,
        // Slack is booked by the simulation alone, from the driver's measured step.
        evidence => evidence.max(Evidence::Predicted),
    };
    (certainty.is_used || span.high() > Bytes::ZERO).then(|| Line {
        id,
        label,
        requested: *requested,
        bytes: span.expected(),
        low: span.low(),
        high: span.high(),
        evidence,
        formula,
    })
}
