//! One rank's peak and lines, over all that is left open.

use std::borrow::Cow;

use super::{
    charges::{Account, Bill, SHARED},
    tariff::Tariff,
    walk::walk,
};
use crate::{
    Bytes, Demand, Evidence, Span,
    demand::{Event, Item},
    estimate::{Doubt, Line},
    fft::FftPlan,
    plan::Run,
    readings::CufftmpState,
};

/// A range narrower than this is not worth a user's effort.
const WORTH_NARROWING: Bytes = Bytes::mib(64);

/// One line under some of the possibilities.
#[derive(Clone)]
struct Term {
    requested: Bytes,
    span: Span,
    account: Account,
}

/// A demand's peak under some of the possibilities. Its expected values are the first one's.
pub(super) struct Priced {
    pub total: Span,
    pub managed: Bytes,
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
    pub fn cover(&mut self, other: &Self, doubt: &Doubt) {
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
    pub fn under(demand: &Demand, run: &Run, tariff: &mut Tariff) -> Result<Self, FftPlan> {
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

    /// The doubt that accounts for most of the range, or of the capacity's.
    pub fn widest_doubt(&self, capacity: Span) -> Option<Doubt> {
        let doubts = || self.terms.iter().filter_map(|term| Some((term.account.doubt.as_ref()?, term.span.width())));
        let width_of = |doubt: &Doubt| doubts().filter(|(other, _)| *other == doubt).map(|(_, width)| width).sum();
        let widths = doubts().map(|(doubt, _)| (doubt, width_of(doubt))).chain([(&Doubt::Capacity, capacity.width())]);
        widths
            .filter(|(_, width)| *width >= WORTH_NARROWING)
            .max_by_key(|(_, width)| *width)
            .map(|(doubt, _)| doubt.clone())
    }

    /// The lines of the demand whose items these are.
    pub fn lines(&self, items: Vec<Item>) -> Vec<Line> {
        let own = items.into_iter().map(|item| [item.id, item.label, item.formula.into()]);
        let names = own.chain(SHARED.map(|texts| texts.map(Cow::Borrowed)));
        names.zip(&self.terms).filter_map(|(names, term)| line(names, term)).collect()
    }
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
