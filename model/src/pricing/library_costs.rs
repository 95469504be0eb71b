//! Looks up each size that an estimate needs, once, over every release that the plan may link.

use super::{
    sources::Sources,
    work_areas::{AreaRanges, RECENT_FROM},
};
use crate::{
    Bytes, Evidence, Overrides, Span,
    cards::Market,
    estimate::{Doubt, Lookups},
    evidence::KnownSize,
    fft::{FftPlan, WorkArea, rocfft},
    figures::{CufftmpState, FixedCost, LibraryFigures},
    profile::Cufftmp,
    version::{CufftVersion, OLDEST_COVERED, Releases},
};

/// The CUDA version is asked for only where it would narrow a range by more than this.
const WORTH_ASKING: Bytes = Bytes::mib(32);
/// NCCL's own size differs tenfold between its releases and settings, but it is more than this.
const LEAST_NCCL: Bytes = Bytes::mib(32);

/// A size, and what would narrow its range.
#[derive(Clone)]
pub(super) struct Cost {
    pub known_size: KnownSize,
    pub doubt: Option<Doubt>,
}

impl Cost {
    pub fn bounded(span: Span, doubt: Option<Doubt>) -> Self {
        Self { known_size: KnownSize::bounded(span), doubt }
    }
}

/// Which of the releases that a plan leaves open are being priced. An old cuFFTMp may take a larger work area, and
/// only a recent one comes with an NVSHMEM that keeps a larger reserve, so a run pays for both only if its plan says so.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ReleaseGroup {
    Any,
    Old,
    Recent,
}

#[derive(Clone)]
struct WorkAreaCost {
    any: Cost,
    recent: Cost,
}

/// AreaRanges for one card, and remembers what was asked so that a link can carry it.
pub(super) struct LibraryCosts<'a> {
    pub sources: &'a Sources<'a>,
    pub release_group: ReleaseGroup,
    /// The overrides for the likeliest release.
    given: Option<&'a LibraryFigures>,
    likeliest: LibraryFigures,
    /// The same over all the releases, where there are several.
    any_release: LibraryFigures,
    /// In the order of the plans. A job may have thousands.
    work_areas: Vec<(FftPlan, Option<WorkAreaCost>)>,
    /// A plan that may be refused, and a release that does refuse it.
    pub maybe_refused: Option<(FftPlan, CufftVersion)>,
    /// A link's figure that cannot be true, and was not used.
    pub impossible: Option<String>,
    /// What the job's pools have cost to play so far.
    pub pool_steps: u64,
}

impl<'a> LibraryCosts<'a> {
    pub fn new(sources: &'a Sources<'a>) -> Self {
        let Sources { nearest, basis, card, .. } = sources;
        let given = sources.given().iter().find(|library| library.cufft == basis.cufft);
        let cufftmp = match (given.map(|given| given.cufftmp), &nearest.library.cufftmp) {
            (Some(state), _) if state != CufftmpState::Unknown => state,
            (_, Cufftmp::Measured(_)) if card.market == Market::DataCentre => CufftmpState::Works,
            (_, Cufftmp::Failed(_)) if sources.has_own_table() && nearest.entry.card.id == card.id => {
                CufftmpState::Fails
            }
            _ => CufftmpState::Unknown,
        };
        Self {
            sources,
            release_group: ReleaseGroup::Any,
            given,
            likeliest: LibraryFigures { cufftmp, ..LibraryFigures::new(basis.cufft) },
            any_release: LibraryFigures::new(sources.releases.oldest()),
            work_areas: Vec::new(),
            maybe_refused: None,
            impossible: None,
            pool_steps: 0,
        }
    }

    /// Whether cuFFTMp makes plans under the likeliest release.
    pub fn cufftmp(&self) -> CufftmpState {
        self.likeliest.cufftmp
    }

    /// Whether anything was asked that depends on the release.
    pub fn has_used_a_library(&self) -> bool {
        !self.work_areas.is_empty() || self.likeliest.figures.keys().any(|figure| !figure.is_the_cards())
    }

    /// Whether the one release that the plan links was measured on this card, by a profile, a probe or a link's sender.
    pub fn is_measured(&self) -> bool {
        let is_given = |given: &LibraryFigures| {
            let first_plan = given.figures.get(&FixedCost::FirstPlan);
            self.sources.overrides.is_some_and(Overrides::is_probed)
                || first_plan.is_some_and(|known_size| known_size.evidence != Evidence::Bounded)
        };
        !self.sources.is_open() && (self.sources.has_own_table() || self.given.is_some_and(is_given))
    }

    /// The plan's own figure, or else its card's.
    pub fn capacity(&mut self) -> Span {
        let cards = self.fixed_cost(FixedCost::Capacity).known_size.span;
        self.sources.target.given_capacity(&self.sources.card.id).map_or(cards, Span::from)
    }

    pub fn fixed_cost(&mut self, figure: FixedCost) -> Cost {
        let sources = self.sources;
        let own = self.likeliest.figures.get(&figure).copied().unwrap_or_else(|| self.look_up_fixed_cost(figure));
        if figure.is_the_cards() || !sources.is_open() {
            return Cost { known_size: own, doubt: sources.borrowing_doubt() };
        }
        let any = *self.any_release.figures.entry(figure).or_insert_with(|| {
            let measured = sources.under_any_release(figure, sources.releases.oldest() < OLDEST_COVERED);
            let given = sources.given().iter().filter_map(|library| library.figures.get(&figure));
            KnownSize::bounded(given.fold(own.span.covering(measured), |span, given| span.covering(given.span)))
        });
        if sources.is_amd() {
            return Cost { known_size: any, doubt: None };
        }
        over_releases(any.span, own.span, sources.borrowing_doubt().filter(|_| own.evidence == Evidence::Bounded))
    }

    fn look_up_fixed_cost(&mut self, figure: FixedCost) -> KnownSize {
        let ours = self.sources.fixed_cost(figure);
        let given = if figure.is_the_cards() { self.sources.given().first() } else { self.given };
        let known_size = match given.and_then(|given| given.figures.get(&figure)) {
            Some(given) if self.is_carried() && !self.sources.allows(figure, given.span, ours.span) => {
                self.impossible = Some(format!("{} for {}", given.span.expected(), figure.label()));
                ours
            }
            Some(given) => prefer(*given, ours),
            None => ours,
        };
        self.likeliest.figures.insert(figure, known_size);
        known_size
    }

    /// Nothing, for a plan that is sure to be refused.
    pub fn work_area(&mut self, plan: &FftPlan) -> Option<Cost> {
        let place = self.work_areas.binary_search_by_key(&plan, |(plan, _)| plan).unwrap_or_else(|place| {
            let cost = self.look_up_work_area(plan);
            self.work_areas.insert(place, (*plan, cost));
            place
        });
        let WorkAreaCost { any, recent } = self.work_areas[place].1.as_ref()?;
        Some(if self.release_group == ReleaseGroup::Recent { recent } else { any }.clone())
    }

    fn look_up_work_area(&mut self, plan: &FftPlan) -> Option<WorkAreaCost> {
        let sources = self.sources;
        if sources.is_amd() {
            let cost = Cost::bounded(rocfft::work_area(plan.shape()), None);
            return Some(WorkAreaCost { any: cost.clone(), recent: cost });
        }
        let tabled = sources.tabled(plan);
        let given =
            self.given.and_then(|given| given.work_area(plan)).filter(|given| self.believes(plan, *given, tabled));
        let is_guess =
            |area: &WorkArea| matches!(area, WorkArea::Needs(known_size) if known_size.evidence == Evidence::Bounded);
        let known = given.filter(|given| !is_guess(given)).or(tabled);
        let mut all = if known.is_none() || sources.is_open() {
            sources.in_every_table(plan, tabled)
        } else {
            AreaRanges::default()
        };

        let own = known.unwrap_or_else(|| {
            let release = Releases::One(sources.basis.cufft);
            WorkArea::Needs(KnownSize::bounded(sources.with_fewer_kernels(
                plan,
                all.under(plan, release).span(plan),
                release,
            )))
        });
        let own = match (given, own) {
            (Some(WorkArea::Needs(given)), WorkArea::Needs(ours)) => WorkArea::Needs(prefer(given, ours)),
            _ => own,
        };
        self.likeliest.work.push((*plan, own));
        // A probe makes only the plans of one rank.
        let can_be_probed = !matches!(plan, FftPlan::Cufftmp(_, 2..));
        let doubt = if tabled.is_some() { can_be_probed.then_some(Doubt::Shape) } else { sources.borrowing_doubt() };

        let cost = match own {
            WorkArea::Refused if !sources.is_open() => return None,
            WorkArea::Needs(known_size) if !sources.is_open() => {
                let cost = Cost { known_size, doubt };
                WorkAreaCost { any: cost.clone(), recent: cost }
            }
            _ => {
                all.add(sources.basis.cufft, own);
                for library in sources.given() {
                    library.work_area(plan).into_iter().for_each(|area| all.add(library.cufft, area));
                }
                let under = |releases| {
                    let any = sources.with_fewer_kernels(plan, all.under(plan, releases).span(plan), releases);
                    let own = if let WorkArea::Needs(own) = own { own.span } else { any.expected().into() };
                    over_releases(own.covering(any), own, doubt.clone())
                };
                let any = under(sources.releases);
                let recent = Releases::Open { oldest: RECENT_FROM, likeliest: None };
                let recent = if matches!(plan, FftPlan::Cufftmp(..)) { under(recent) } else { any.clone() };
                self.any_release.work.push((*plan, WorkArea::Needs(any.known_size)));
                WorkAreaCost { any, recent }
            }
        };
        self.maybe_refused =
            self.maybe_refused.or(all.under(plan, sources.releases).refused_by.map(|release| (*plan, release)));
        Some(cost)
    }

    /// A link's work area cannot be less than the table of its own card and release gives.
    fn believes(&mut self, plan: &FftPlan, given: WorkArea, tabled: Option<WorkArea>) -> bool {
        let (WorkArea::Needs(given), Some(WorkArea::Needs(tabled))) = (given, tabled) else { return true };
        let is_false = self.is_carried() && given.span.high() + Bytes::mib(2) < tabled.span.low();
        if is_false {
            self.impossible = Some(format!("{} for the work area of {plan}", given.span.expected()));
        }
        !is_false
    }

    fn is_carried(&self) -> bool {
        matches!(self.sources.overrides, Some(Overrides::Link(_)))
    }

    pub fn into_lookups(self) -> Lookups {
        let overrides = self.sources.overrides;
        Lookups {
            is_probed: overrides.is_some_and(Overrides::is_probed),
            is_carried: self.is_carried(),
            added_profiles: self.sources.added_profiles(),
            likeliest: self.likeliest,
            any_release: self.sources.is_open().then_some(self.any_release),
        }
    }
}

/// A probe's or a sender's figure, unless it is itself a guess: that cannot narrow ours.
fn prefer(given: KnownSize, ours: KnownSize) -> KnownSize {
    if given.evidence == Evidence::Bounded { KnownSize::bounded(given.span.covering(ours.span)) } else { given }
}

/// The range under `any` release. The version is asked for only where saying it would leave the narrower `own`.
fn over_releases(any: Span, own: Span, otherwise: Option<Doubt>) -> Cost {
    let turns_on_cuda = any.width() > own.width() + WORTH_ASKING;
    Cost::bounded(any, if turns_on_cuda { Some(Doubt::Key("cuda".into())) } else { otherwise })
}

impl<'a> Sources<'a> {
    fn given(&self) -> &'a [LibraryFigures] {
        self.overrides.map_or(&[], Overrides::libraries)
    }

    /// Whether some node of this card could have given a figure, where this gridroom expects `ours`.
    fn allows(&self, figure: FixedCost, given: Span, ours: Span) -> bool {
        match figure {
            FixedCost::Capacity => self.card.may_have(given.high()),
            FixedCost::Step | FixedCost::HeapStep => {
                given.expected().get().is_power_of_two() && given.expected() >= ours.expected().scale(1, 256)
            }
            FixedCost::NcclAlone | FixedCost::NcclPair | FixedCost::NcclMany => given.high() > LEAST_NCCL,
            FixedCost::Context | FixedCost::StackByte => given.high() * 2 >= ours.low(),
            _ => true,
        }
    }
}
