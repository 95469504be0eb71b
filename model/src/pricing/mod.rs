//! Prices a plan: every kind of rank, under every library that the plan may link.

mod charges;
mod tariff;
mod walk;

use std::borrow::Cow;

use crate::{
    Bytes, Catalog, Demand, Estimate, Evidence, InputError, Plan, Readings, Span, Verdict,
    cards::Architecture,
    demand::{Event, Job, Layout},
    estimate::{Doubt, Line},
    fft::FftPlan,
    plan::{Run, Target},
    readings::{CufftmpState, Figure, Quote, WorkArea},
};
use charges::{Account, Bill, SHARED};
use tariff::{Node, Tariff};
use walk::walk;

/// A range narrower than this is not worth a user's effort.
const WORTH_NARROWING: Bytes = Bytes::mib(64);

/// Estimates `plan`. `readings` override the catalogue's figures where they hold for it.
///
/// # Errors
/// If a key of the plan makes no sense or its card is unknown. A run that its code would refuse is
/// no error: its verdict is [`Verdict::Unsupported`].
pub fn estimate(plan: &Plan, catalog: &Catalog, readings: Option<&Readings>) -> Result<Estimate, InputError> {
    plan.check()?;
    let node = Node::new(&plan.target, catalog, readings)?;
    let mut tariffs: Vec<_> = node.versions.iter().map(|&version| node.tariff(version)).collect();
    let capacity = match &plan.target.capacity {
        Some(capacity) => capacity.size().into(),
        None => tariffs[0].figure(Figure::Capacity).span,
    };
    let millionths_kept = ((100.0 - plan.target.margin()) * 1e4) as u64;
    let mut estimate = Estimate {
        verdict: Verdict::Unsupported,
        reason: None,
        total: Span::default(),
        capacity,
        budget: capacity.low().scale(millionths_kept, 1_000_000),
        rank: 0,
        layout: Layout::default(),
        lines: Vec::new(),
        warnings: node.warnings.clone(),
        notes: node.notes.clone(),
        narrow: None,
        basis: node.basis.clone(),
        figures: Readings {
            card: node.card.id.clone(),
            probed: node.readings.is_some_and(|readings| readings.probed),
            libraries: Vec::new(),
            basis: None,
        },
    };
    let rules = plan.workload.rules();
    let outcome = if node.card.architecture == Architecture::Amd && !rules.runs_on_amd() {
        Err(format!("{} needs CUDA, and the {} is an AMD card.", plan.workload.label(), node.card.name))
    } else {
        let job = rules.job(&plan.run).map_err(|refusal| refusal.reason);
        job.and_then(|job| price(&mut estimate, job, &plan.run, &node, &mut tariffs))
    };
    if let Err(reason) = outcome {
        estimate.reason = Some(reason);
    }
    estimate.figures.libraries = tariffs.into_iter().map(|tariff| tariff.used).collect();
    Ok(estimate)
}

/// The work area of one plan on the target's card. Where the CUDA version is left open, the range
/// covers every measured release.
///
/// # Errors
/// If the card is unknown.
pub fn work_area(plan: &FftPlan, target: &Target, catalog: &Catalog) -> Result<WorkArea, InputError> {
    let node = Node::new(target, catalog, None)?;
    let areas = node.versions.iter().map(|&version| node.tariff(version).work_area(plan));
    let covering = |likeliest, other| match (likeliest, other) {
        (WorkArea::Needs(Quote { span, evidence }), WorkArea::Needs(other)) => {
            let wider = span.covering(other.span);
            WorkArea::Needs(Quote {
                span: wider,
                evidence: if wider.width() > span.width() + Bytes::mib(2) { Evidence::Bounded } else { evidence },
            })
        }
        _ => likeliest,
    };
    Ok(areas.reduce(covering).unwrap_or(WorkArea::Refused))
}

/// Whether pricing adds a line with this id, so that no workload's line may have it.
pub(crate) fn is_shared_line(id: &str) -> bool {
    SHARED.iter().any(|[shared, ..]| *shared == id)
}

/// The peak of one demand under the target's likeliest library, for a replay to compare with.
///
/// # Errors
/// If the card is unknown, or the library refuses one of the demand's plans.
pub fn price_demand(
    demand: &Demand,
    run: &Run,
    target: &Target,
    catalog: &Catalog,
    readings: Option<&Readings>,
) -> Result<Span, InputError> {
    let node = Node::new(target, catalog, readings)?;
    let priced = Priced::under(demand, run, &mut node.tariff(node.versions[0]));
    priced.map(|priced| priced.total).map_err(|plan| InputError::new(format!("the plan {plan} is refused")))
}

/// One line under some of the possibilities.
#[derive(Clone)]
struct Term {
    requested: Bytes,
    span: Span,
    account: Account,
}

/// A demand's peak under some of the possibilities. Its expected values are the first one's.
struct Priced {
    total: Span,
    managed: Bytes,
    terms: Vec<Term>,
}

impl Priced {
    fn new(demand: &Demand, events: &[Event], run: &Run, tariff: &mut Tariff) -> Result<Self, FftPlan> {
        let bill = Bill::new(&demand.items, events, run, tariff)?;
        let [low, expected, high] = [Span::low, Span::expected, Span::high].map(|end| walk(&bill, end));
        // A larger request can leave a heap smaller, so any of the three walks may be the extreme.
        let span = |low: Bytes, expected, high: Bytes| {
            Span::new(low.min(high), expected, low.max(high)).map(|size| size * run.sharing().into())
        };
        let terms = bill.accounts.into_iter().enumerate().map(|(index, account)| Term {
            requested: expected.holdings[index].requested * run.sharing().into(),
            span: span(low.holdings[index].bytes, expected.holdings[index].bytes, high.holdings[index].bytes),
            account,
        });
        Ok(Self {
            total: span(low.total, expected.total, high.total),
            managed: low.managed * run.sharing().into(),
            terms: terms.collect(),
        })
    }

    /// Widens the ranges to hold another possibility, which `doubt` leaves open.
    fn cover(&mut self, other: &Self, doubt: &Doubt) {
        self.total = self.total.covering(other.total);
        for (term, other) in self.terms.iter_mut().zip(&other.terms) {
            if term.span.expected().distance(other.span.expected()) > WORTH_NARROWING.scale(1, 2) {
                term.account.evidence = Evidence::Bounded;
                term.account.doubt = Some(doubt.clone());
            } else if other.account.evidence == Evidence::Bounded
                && other.span.high() > term.span.high() + WORTH_NARROWING
            {
                term.account = Account { doubt: Some(doubt.clone()), ..other.account };
            }
            term.span = term.span.covering(other.span);
        }
    }

    /// One rank under one release, on the path or paths that its cuFFTMp leaves open.
    fn under(demand: &Demand, run: &Run, tariff: &mut Tariff) -> Result<Self, FftPlan> {
        let Some(fallback) = demand.without_cufftmp.as_ref().filter(|_| tariff.used.cufftmp != CufftmpState::Works)
        else {
            return Self::new(demand, &demand.events, run, tariff);
        };
        let mut paths = [&demand.events, fallback];
        if tariff.used.cufftmp == CufftmpState::Fails {
            paths.reverse();
        }
        let mut priced = Self::new(demand, paths[0], run, tariff)?;
        if let Ok(other) = Self::new(demand, paths[1], run, tariff) {
            priced.cover(&other, &Doubt::Profile);
        }
        Ok(priced)
    }
}

/// Fills in `estimate` from the dearest rank, or gives the reason why the job cannot run.
fn price(estimate: &mut Estimate, mut job: Job, run: &Run, node: &Node, tariffs: &mut [Tariff]) -> Result<(), String> {
    estimate.warnings.append(&mut job.warnings);
    estimate.notes.append(&mut job.notes);
    let version_doubt = if node.is_version_open() { Doubt::Key("cuda".into()) } else { Doubt::Profile };
    let mut risk = None;
    let mut ranks = Vec::with_capacity(job.ranks.len());
    for demand in &job.ranks {
        let mut priced: Option<Priced> = None;
        for tariff in tariffs.iter_mut() {
            let cufft = tariff.used.cufft;
            match (Priced::under(demand, run, tariff), &mut priced) {
                (Ok(first), None) => priced = Some(first),
                (Ok(other), Some(priced)) => priced.cover(&other, &version_doubt),
                (Err(plan), None) => return Err(tariff.refusal(&plan)),
                (Err(plan), Some(_)) => {
                    risk = Some(format!(
                        "cuFFT {cufft} refuses the plan {plan}; say which CUDA version the code is built with."
                    ))
                }
            }
            if tariff.has_used_no_library() {
                break;
            }
        }
        ranks.extend(priced);
    }
    risk = risk.or_else(|| tariffs[0].risk_of_refusal());
    if tariffs[0].used.cufftmp == CufftmpState::Fails {
        match job.ranks.iter().find(|demand| demand.plans().any(|plan| matches!(plan, FftPlan::Cufftmp(..)))) {
            Some(demand) if demand.without_cufftmp.is_some() => estimate
                .warnings
                .push("cuFFTMp made no plan on this kind of node, so the code's plain cuFFT path is expected.".into()),
            Some(_) => {
                risk = Some(
                    "cuFFTMp made no plan on this kind of node when it was calibrated, and this run needs it.".into(),
                )
            }
            None => {}
        }
    }

    let dearest = ranks.iter().enumerate().rev().max_by_key(|(_, priced)| priced.total.expected());
    let (rank, dearest) = dearest.ok_or("The workload has no ranks.")?;
    let most = |end: fn(Span) -> Bytes| ranks.iter().map(|priced| end(priced.total)).max().unwrap_or_default();
    let total = Span::new(most(Span::low), dearest.total.expected(), most(Span::high));
    if total.high() == Bytes::OVERFLOW {
        return Err("This run needs more bytes than 64 bits can count.".into());
    }
    let demand = job.ranks.swap_remove(rank);
    estimate.verdict = judge(total, estimate, risk.is_some());
    estimate.reason = (estimate.verdict == Verdict::DoesNotFit && dearest.managed > Bytes::ZERO)
        .then(|| paging(total, dearest.managed, estimate.capacity));
    estimate.warnings.extend(risk);
    estimate.narrow = widest_doubt(&dearest.terms, estimate.capacity);
    estimate.total = total;
    estimate.rank = rank;
    estimate.layout = demand.layout;
    let own = demand.items.into_iter().map(|item| [item.id, item.label, item.formula.into()]);
    let names = own.chain(SHARED.map(|texts| texts.map(Cow::Borrowed)));
    estimate.lines = names.zip(&dearest.terms).filter_map(|(names, term)| line(names, term)).collect();
    if run.ranks_per_gpu.is_some_and(|ranks| ranks > run.gpus) {
        estimate
            .warnings
            .push(format!("`gpus` counts ranks, so only {} can share a card. Raise it to plan for more.", run.gpus));
    }
    if run.sharing() > 1 {
        estimate.notes.push(format!("Each line counts the {} ranks that share a card.", run.sharing()));
    }
    Ok(())
}

fn judge(total: Span, estimate: &Estimate, may_be_refused: bool) -> Verdict {
    if total.low() > estimate.capacity.high() {
        Verdict::DoesNotFit
    } else if total.high() <= estimate.budget && !may_be_refused {
        Verdict::Fits
    } else {
        Verdict::Borderline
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

fn widest_doubt(terms: &[Term], capacity: Span) -> Option<Doubt> {
    let doubts = || terms.iter().filter_map(|term| Some((term.account.doubt.as_ref()?, term.span.width())));
    let width_of = |doubt: &Doubt| doubts().filter(|(other, _)| *other == doubt).map(|(_, width)| width).sum();
    let widths = doubts().map(|(doubt, _)| (doubt, width_of(doubt))).chain([(&Doubt::Capacity, capacity.width())]);
    widths
        .filter(|(_, width)| *width >= WORTH_NARROWING)
        .max_by_key(|(_, width)| *width)
        .map(|(doubt, _)| doubt.clone())
}

fn line([id, label, formula]: [Cow<'static, str>; 3], term: &Term) -> Option<Line> {
    let Term { requested, span, account } = term;
    // Slack is booked by the walk alone, from the driver's measured step.
    let evidence = if account.is_used { account.evidence } else { account.evidence.max(Evidence::Predicted) };
    (account.is_used || span.high() > Bytes::ZERO).then(|| Line {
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
