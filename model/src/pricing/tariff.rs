//! The prices under one cuFFT release on one card.

use super::node::Node;
use crate::{
    Bytes, Evidence, Span,
    demand::MOST_NCCL,
    estimate::Doubt,
    fft::FftPlan,
    profile::{Cufftmp, CufftmpCosts, Library},
    readings::{CufftmpState, Figure, LibraryReadings, Quote, WorkArea},
    version::CufftVersion,
};

/// Answers for one release on one card, and remembers what was asked so that a link can carry it.
pub(super) struct Tariff<'a, 'n> {
    node: &'n Node<'a>,
    library: &'a Library,
    is_own_library: bool,
    read: Option<&'a LibraryReadings>,
    pub used: LibraryReadings,
    /// The positions in `used.work`, in the order of their plans. A job may have thousands.
    by_plan: Vec<usize>,
}

impl<'a, 'n> Tariff<'a, 'n> {
    pub fn new(node: &'n Node<'a>, version: CufftVersion) -> Self {
        // Tables are keyed by architecture and release, so an H200 can use an H100's.
        let nearest = node.libraries().min_by_key(|(entry, library)| {
            (entry.card.architecture != node.card.architecture, library.cufft.distance(version))
        });
        let (entry, library) = nearest.unwrap_or((node.home, &node.home.file.profile().libraries[0]));
        let is_own_library =
            entry.card.architecture == node.card.architecture && library.cufft == version && !node.is_toolkit_unknown;
        let read =
            node.readings.and_then(|readings| readings.libraries.iter().find(|library| library.cufft == version));
        let mut used = LibraryReadings::new(version);
        used.is_bundled = entry.is_bundled && read.is_none_or(|read| read.figures.is_empty());
        used.cufftmp = match (read.map(|read| read.cufftmp), &library.cufftmp) {
            (Some(state), _) if state != CufftmpState::Unknown => state,
            (_, Cufftmp::Measured(_)) => CufftmpState::Works,
            (_, Cufftmp::Failed(_)) if is_own_library && entry.card.id == node.card.id => CufftmpState::Fails,
            _ => CufftmpState::Unknown,
        };
        Self { node, library, is_own_library, read, used, by_plan: Vec::new() }
    }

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
        match self.by_plan.binary_search_by_key(&plan, |&position| &self.used.work[position].0) {
            Ok(found) => self.used.work[self.by_plan[found]].1,
            Err(place) => {
                let area = self.read.and_then(|read| read.work_area(plan)).unwrap_or_else(|| self.tabled(plan));
                self.by_plan.insert(place, self.used.work.len());
                self.used.work.push((*plan, area));
                area
            }
        }
    }

    /// Whether all that was asked so far is the driver's, and so the same under every release.
    pub fn has_used_no_library(&self) -> bool {
        self.used.work.is_empty() && self.used.figures.keys().all(|figure| figure.is_the_cards())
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
                _ => nccl(|gpus| gpus > 2).map(|span| span.covering(MOST_NCCL.into())),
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
            (Figure::NcclAlone, None) => Quote::bounded(Span::new(Bytes::mib(256), Bytes::mib(2380), MOST_NCCL)),
            (Figure::NcclPair, None) => Quote::bounded(Span::mib(256, 890, 2560)),
            (_, None) => Quote::bounded(Span::new(Bytes::mib(256), Bytes::mib(1536), MOST_NCCL)),
        }
    }
}

/// Another card's or release's overhead. These scale with the number of multiprocessors, which
/// among the listed cards runs from 0.6 to 1.3 times the H100's.
fn borrowed(span: Span) -> Quote {
    Quote {
        span: Span::new(span.low().scale(2, 5), span.expected(), span.high().scale(7, 5)),
        evidence: Evidence::Bounded,
    }
}
