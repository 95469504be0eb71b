//! Decides whose figures price a plan: the readings', the card's own profile's, or borrowed ones.

use crate::{
    Bytes, Catalog, Evidence, InputError, Readings, Span,
    cards::{self, Architecture, Card},
    catalog::Entry,
    estimate::{Basis, Doubt},
    fft::FftPlan,
    plan::{Capacity, Target},
    profile::{Cufftmp, CufftmpCosts, Library},
    readings::{CufftmpState, Figure, LibraryReadings, Quote, WorkArea},
    version::CufftVersion,
};

/// A plan's card, and the sources of its figures.
pub(super) struct Node<'a> {
    pub card: Card,
    pub basis: Basis,
    pub warnings: Vec<String>,
    pub notes: Vec<String>,
    pub readings: Option<&'a Readings>,
    /// The releases that the plan may link, the likeliest first.
    pub versions: Vec<CufftVersion>,
    /// Whether `versions` only stand in for a toolkit that is not known.
    is_toolkit_unknown: bool,
    home: &'a Entry,
    catalog: &'a Catalog,
}

impl<'a> Node<'a> {
    pub fn new(target: &Target, catalog: &'a Catalog, readings: Option<&'a Readings>) -> Result<Self, InputError> {
        let pinned = target.profile.as_ref().and_then(|id| catalog.entry(id));
        let id = match target.card.as_deref().or(pinned.map(|entry| entry.card.id.as_str())) {
            Some(id) => id,
            None => target.cluster_card()?.unwrap_or(cards::DEFAULT),
        };
        let readings = readings.filter(|readings| readings.card.eq_ignore_ascii_case(id));
        let carried = readings.and_then(|readings| readings.basis.as_ref()).filter(|_| pinned.is_none());
        let mut card = match (pinned.filter(|entry| entry.card.id == id), catalog.card(id), readings) {
            (Some(entry), ..) => entry.card.clone(),
            (None, Ok(card), _) => card.clone(),
            (None, Err(_), Some(readings)) => Card {
                id: readings.card.clone(),
                name: carried.map_or(&readings.card, |basis| &basis.card_name).clone(),
                // No such architecture exists, so every table counts as borrowed.
                architecture: Architecture::Cuda(crate::version::ComputeCapability(0, 0)),
                capacity: Span::default(),
            },
            (None, Err(error), None) => return Err(error),
        };
        let read = readings.and_then(|readings| readings.libraries.first()?.figures.get(&Figure::Capacity));
        card.capacity = read.map_or(card.capacity, |quote| quote.span);

        let said = target.cufft.or(target.cuda.and_then(|cuda| cuda.cufft()));
        let home = pinned.or_else(|| best_profile(catalog, &card, said));
        let home = home.ok_or_else(|| InputError::new("there is no profile to price with"))?;
        let own = home.file.profile().libraries.iter().map(|library| library.cufft);
        let mut versions = Vec::from_iter(said);
        if said.is_none() {
            let read = readings.iter().flat_map(|readings| &readings.libraries).map(|library| library.cufft);
            for version in read.chain(own.max()).chain(catalog.cufft_versions()) {
                if !versions.contains(&version) {
                    versions.push(version);
                }
            }
        }
        let basis = Basis {
            cufft: versions[0],
            ..carried.cloned().unwrap_or_else(|| Basis {
                card: card.id.clone(),
                card_name: card.name.clone(),
                profile: home.file.id().clone(),
                borrowed_from: (home.card.id != card.id).then(|| home.card.name.clone()),
                calibrated: home.file.day().to_owned(),
                cufft: versions[0],
            })
        };

        let (mut warnings, mut notes) = (Vec::new(), Vec::new());
        match &target.profile {
            Some(id) if carried.is_some() => notes.push(format!(
                "These are the sender's calibration figures, carried by the link: profile {} is not available here.",
                id.short()
            )),
            Some(id) if pinned.is_none() => warnings.push(format!(
                "Profile {} is not available here, so {} was used.",
                id.short(),
                basis.profile.short()
            )),
            Some(id) if home.is_retracted() => {
                warnings.push(format!("Profile {} has been retracted; choose a newer calibration.", id.short()))
            }
            _ => {}
        }
        if let Some(cluster) = target.preset()
            && let Some(usual) = cluster.card.as_ref().filter(|usual| **usual != card.id)
        {
            warnings.push(format!("{} has `{usual}` cards, but this plan is for the {}.", cluster.name, card.name));
        }
        if let Some(lender) = &basis.borrowed_from {
            warnings.push(format!(
                "The {} has no profile, so its figures are borrowed from the {lender} (profile {}) and bounded.",
                card.name,
                basis.profile.short()
            ));
        }
        if let Some(given) = target
            .capacity
            .as_ref()
            .map(Capacity::size)
            .filter(|given| *given > card.capacity.high() && target.card.is_some())
        {
            warnings.push(format!(
                "The capacity given, {given}, is more than the {} has: {}.",
                card.name,
                card.capacity.high()
            ));
        }
        let is_toolkit_unknown = said.is_none() && target.cuda.is_some();
        // A link also carries figures for a release that its sender had no table for, and those are bounded.
        let is_read = readings.is_some_and(|readings| {
            let library = readings.libraries.iter().find(|library| Some(library.cufft) == said);
            let first_plan = library.and_then(|library| library.figures.get(&Figure::FirstPlan));
            readings.probed && library.is_some() || first_plan.is_some_and(|quote| quote.evidence != Evidence::Bounded)
        });
        if is_toolkit_unknown || said.is_some_and(|version| !catalog.has_cufft(version) && !is_read) {
            notes.push("This CUDA version's cuFFT has no table, so FFT ranges cover every measured release.".into());
        }
        Ok(Self { card, basis, warnings, notes, readings, versions, is_toolkit_unknown, home, catalog })
    }

    /// Whether the user has left the CUDA version open.
    pub fn is_version_open(&self) -> bool {
        self.versions.len() > 1 && !self.is_toolkit_unknown
    }

    /// Every measured library, those of the plan's own profile first.
    fn libraries(&self) -> impl Iterator<Item = (&'a Entry, &'a Library)> + use<'a> {
        let entries = std::iter::once(self.home).chain(self.catalog.current());
        entries.flat_map(|entry| entry.file.profile().libraries.iter().map(move |library| (entry, library)))
    }

    /// The prices under one release.
    pub fn tariff(&self, version: CufftVersion) -> Tariff<'a, '_> {
        // Tables are keyed by architecture and release, so an H200 can use an H100's.
        let nearest = self.libraries().min_by_key(|(entry, library)| {
            (entry.card.architecture != self.card.architecture, library.cufft.distance(version))
        });
        let (entry, library) = nearest.unwrap_or((self.home, &self.home.file.profile().libraries[0]));
        let is_own_library =
            entry.card.architecture == self.card.architecture && library.cufft == version && !self.is_toolkit_unknown;
        let read =
            self.readings.and_then(|readings| readings.libraries.iter().find(|library| library.cufft == version));
        let mut used = LibraryReadings::new(version);
        used.is_bundled = entry.is_bundled && read.is_none_or(|read| read.figures.is_empty());
        used.cufftmp = match (read.map(|read| read.cufftmp), &library.cufftmp) {
            (Some(state), _) if state != CufftmpState::Unknown => state,
            (_, Cufftmp::Measured(_)) => CufftmpState::Works,
            (_, Cufftmp::Failed(_)) if is_own_library && entry.card.id == self.card.id => CufftmpState::Fails,
            _ => CufftmpState::Unknown,
        };
        Tariff { node: self, library, is_own_library, read, used }
    }
}

/// The card's own profile, else one of its architecture, else any; with the wanted release if possible.
fn best_profile<'a>(catalog: &'a Catalog, card: &Card, wanted: Option<CufftVersion>) -> Option<&'a Entry> {
    catalog.current().min_by_key(|entry| {
        let versions = entry.file.profile().libraries.iter().map(|library| library.cufft);
        (
            entry.card.id != card.id,
            entry.card.architecture != card.architecture,
            entry.card.id != cards::DEFAULT,
            !versions.clone().any(|version| Some(version) == wanted),
            std::cmp::Reverse(versions.max()),
        )
    })
}

/// Answers for one release on one card, and remembers what was asked so that a link can carry it.
pub(super) struct Tariff<'a, 'n> {
    node: &'n Node<'a>,
    library: &'a Library,
    is_own_library: bool,
    read: Option<&'a LibraryReadings>,
    pub used: LibraryReadings,
}

impl Tariff<'_, '_> {
    pub fn figure(&mut self, figure: Figure) -> Quote {
        if let Some(quote) = self.used.figures.get(&figure) {
            return *quote;
        }
        let first = self.node.readings.and_then(|readings| readings.libraries.first());
        let read =
            if figure.is_the_cards() { first } else { self.read }.and_then(|read| read.figures.get(&figure).copied());
        let quote = read.unwrap_or_else(|| self.profiled(figure));
        self.used.figures.insert(figure, quote);
        quote
    }

    pub fn work_area(&mut self, plan: &FftPlan) -> WorkArea {
        self.used.work_area(plan).unwrap_or_else(|| {
            let area = self.read.and_then(|read| read.work_area(plan)).unwrap_or_else(|| self.tabled(plan));
            self.used.work.push((*plan, area));
            area
        })
    }

    /// Whether all that was asked so far is the driver's, and so the same under every release.
    pub fn has_used_no_library(&self) -> bool {
        use Figure::{Capacity, Context, Cublas, Cusparse, StackByte, Step};
        let is_drivers = |figure: &Figure| matches!(figure, Capacity | Context | Step | Cublas | Cusparse | StackByte);
        self.used.work.is_empty() && self.used.figures.keys().all(is_drivers)
    }

    /// Why `plan` will not run, now that this tariff's library has refused it.
    pub fn refusal(&self, plan: &FftPlan) -> String {
        let is_read = self.read.is_some_and(|read| read.work_area(plan).is_some());
        let version = if is_read { self.used.cufft } else { self.library.cufft };
        let which = if version == self.used.cufft { "" } else { ", the nearest measured release," };
        let accepting = self.node.libraries().find(|(_, library)| library.work_area(plan) != WorkArea::Refused);
        let other = accepting.map(|(_, library)| format!(" cuFFT {} accepts it.", library.cufft)).unwrap_or_default();
        format!(
            "cuFFT {version}{which} refuses the plan {plan}.{other} Lengths whose prime factors are at most 127 avoid this."
        )
    }

    /// A plan that this library was not measured on, and that a measured one refuses.
    pub fn risk_of_refusal(&self) -> Option<String> {
        let is_guessed =
            |area: &WorkArea| matches!(area, WorkArea::Needs(quote) if quote.evidence != Evidence::Measured);
        let mut guessed = self.used.work.iter().filter(|(_, area)| !self.is_own_library && is_guessed(area));
        guessed.find_map(|(plan, _)| {
            let (_, library) =
                self.node.libraries().find(|(_, library)| library.work_area(plan) == WorkArea::Refused)?;
            Some(format!(
                "cuFFT {} refuses the plan {plan}, and yours has not been measured; `--probe` settles it.",
                library.cufft
            ))
        })
    }

    /// What would settle a work area that has a range.
    pub fn work_doubt(&self) -> Doubt {
        if self.is_own_library { Doubt::Shape } else { Doubt::Profile }
    }

    fn tabled(&self, plan: &FftPlan) -> WorkArea {
        let nearest = self.library.work_area(plan);
        if self.is_own_library {
            return nearest;
        }
        let WorkArea::Needs(Quote { mut span, .. }) = nearest else { return nearest };
        for (_, library) in self.node.libraries() {
            if let WorkArea::Needs(other) = library.work_area(plan) {
                span = span.covering(other.span);
            }
        }
        WorkArea::Needs(Quote::bounded(span))
    }

    fn profiled(&self, figure: Figure) -> Quote {
        let node = self.node;
        let driver = &node.home.file.profile().driver;
        let is_own_card = node.home.card.id == node.card.id;
        let on_card = |span: Span| if is_own_card { Quote::measured(span) } else { borrowed(span) };
        let in_library = |span: Span| if self.is_own_library { Quote::predicted(span) } else { borrowed(span) };
        let handle =
            |size: Option<Bytes>, unmeasured| size.map_or(Quote::bounded(unmeasured), |size| on_card(size.into()));
        match figure {
            Figure::Capacity if node.card.capacity.width() == Bytes::ZERO => Quote::measured(node.card.capacity),
            Figure::Capacity => Quote::bounded(node.card.capacity),
            Figure::Context => on_card(Span::new(
                driver.context,
                driver.context,
                driver.context + driver.unusable.unwrap_or(driver.step * 4),
            )),
            Figure::Step => Quote { span: driver.step.into(), evidence: on_card(Span::default()).evidence },
            Figure::StackByte => on_card(driver.stack_byte.into()),
            Figure::Cublas => handle(driver.cublas, Span::mib(8, 68, 136)),
            Figure::Cusparse => handle(driver.cusparse, Span::mib(0, 0, 32)),
            Figure::FirstPlan => in_library(self.library.first_plan),
            Figure::ComplexConvolutionByte => in_library(Bytes::new(self.library.complex_copies.into()).into()),
            Figure::RealConvolutionByte => in_library(Bytes::new(self.library.real_copies.into()).into()),
            Figure::FurtherPlan => in_library(self.library.further_plan),
            Figure::HeapStep
            | Figure::HeapReserve
            | Figure::Nvshmem
            | Figure::NcclAlone
            | Figure::NcclPair
            | Figure::NcclMany => self.distributed(figure),
        }
    }

    /// A figure of cuFFTMp, NVSHMEM or NCCL.
    fn distributed(&self, figure: Figure) -> Quote {
        fn costs(library: &Library) -> Option<&CufftmpCosts> {
            match &library.cufftmp {
                Cufftmp::Measured(costs) => Some(costs),
                Cufftmp::Absent | Cufftmp::Failed(_) => None,
            }
        }
        let of = |costs: &CufftmpCosts| {
            let nccl = |on: fn(u32) -> bool| {
                costs.nccl.iter().filter(|(gpus, _)| on(*gpus)).map(|(_, size)| Span::from(*size)).next_back()
            };
            match figure {
                Figure::HeapStep => Some(costs.heap_step.into()),
                Figure::HeapReserve => Some(costs.heap_reserve),
                Figure::Nvshmem => Some(costs.beside_heap),
                Figure::NcclAlone => nccl(|gpus| gpus == 1),
                Figure::NcclPair => nccl(|gpus| gpus == 2),
                // It grows with the peers, so a few GPUs only set the floor for more.
                _ => nccl(|gpus| gpus > 2).map(|span| span.covering(Bytes::mib(NCCL_MOST).into())),
            }
        };
        if let Some(span) = costs(self.library).and_then(of).filter(|_| self.is_own_library) {
            return if figure == Figure::NcclMany { Quote::bounded(span) } else { Quote::predicted(span) };
        }
        let measured = self.node.libraries().filter_map(|(_, library)| of(costs(library)?));
        match (figure, costs(self.library).and_then(of).into_iter().chain(measured).reduce(Span::covering)) {
            (Figure::HeapStep | Figure::HeapReserve, Some(span)) => Quote::bounded(span),
            (_, Some(span)) => borrowed(span),
            // Published figures; docs/accuracy.md has the sources.
            (Figure::HeapStep, None) => Quote::bounded(Bytes::mib(512).into()),
            (Figure::HeapReserve, None) => Quote::bounded(Span::mib(0, 120, 512)),
            (Figure::Nvshmem, None) => Quote::bounded(Span::mib(0, 84, 256)),
            (Figure::NcclAlone, None) => Quote::bounded(Span::mib(256, 2380, NCCL_MOST)),
            (Figure::NcclPair, None) => Quote::bounded(Span::mib(256, 890, 2560)),
            (_, None) => Quote::bounded(Span::mib(256, 1536, NCCL_MOST)),
        }
    }
}

/// MiB: just above the 3.3 GB reported for NCCL on eight H100s.
const NCCL_MOST: u64 = 3584;

/// Another card's or release's overhead. These scale with the number of multiprocessors, which
/// among the listed cards runs from 0.6 to 1.3 times the H100's.
fn borrowed(span: Span) -> Quote {
    Quote {
        span: Span::new(span.low().scale(2, 5), span.expected(), span.high().scale(7, 5)),
        evidence: Evidence::Bounded,
    }
}
