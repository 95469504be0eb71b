//! What the tables say of a plan's work area, on cards and under releases that they were not measured on too.

use super::sources::{Sources, Table};
use crate::{
    Span,
    fft::{FftPlan, Kept, Kernels, MOST_SPECTRA},
    figures::{KnownSize, WorkArea},
    version::{CufftVersion, OLDEST_COVERED, Releases, USUAL},
};

/// The first cuFFT beside which cuFFTMp was measured. Earlier tables allow for a cuFFTMp that needs more.
pub(super) const RECENT_FROM: CufftVersion = CufftVersion(11, 3, 3);

/// A work area under several releases.
#[derive(Clone, Copy, Default)]
pub(super) struct Envelope {
    /// Nothing, where every table refuses the plan.
    span: Option<Span>,
    /// A release that refuses it.
    pub refused_by: Option<CufftVersion>,
}

impl Envelope {
    fn cover(&mut self, release: CufftVersion, area: WorkArea) {
        match area {
            WorkArea::Needs(KnownSize { span, .. }) => {
                self.span = Some(self.span.map_or(span, |own| own.covering(span)))
            }
            WorkArea::Refused => self.refused_by = self.refused_by.or(Some(release)),
        }
    }

    /// Its range, if the plan is made.
    pub fn span(&self, plan: &FftPlan) -> Span {
        self.span.unwrap_or(Span::new(Default::default(), plan.slab(), plan.slab() * MOST_SPECTRA))
    }
}

/// What the tables say of one plan.
#[derive(Clone, Copy, Default)]
pub(super) struct Answers {
    all: Envelope,
    recent: Envelope,
}

impl Answers {
    pub fn add(&mut self, release: CufftVersion, area: WorkArea) {
        self.all.cover(release, area);
        if release >= RECENT_FROM {
            self.recent.cover(release, area);
        }
    }

    /// Those that bear on `releases`.
    pub fn under(&self, plan: &FftPlan, releases: Releases) -> Envelope {
        if is_recent_cufftmp(plan, releases) { self.recent } else { self.all }
    }
}

fn is_recent_cufftmp(plan: &FftPlan, releases: Releases) -> bool {
    matches!(plan, FftPlan::Cufftmp(..)) && releases.oldest() >= RECENT_FROM
}

impl Sources<'_> {
    /// The answer of the plan's own table, if it has one.
    pub(super) fn tabled(&self, plan: &FftPlan) -> Option<WorkArea> {
        self.has_table().then(|| self.nearest.library.work_area(plan, Kernels::ALL))
    }

    /// What all the tables say of `plan` as they are. The expected value is the nearest's.
    pub(super) fn in_every_table(&self, plan: &FftPlan) -> Answers {
        // Where nothing is borrowed, releases that the plan rules out say nothing.
        let oldest = self.has_table().then(|| self.releases.oldest().bundled_as());
        let counts = |Table { entry, library }: &&Table| {
            let is_new = !std::ptr::eq(*library, self.nearest.library) && !entry.repeats_bundled;
            is_new && library.table.is_full() && Some(library.cufft) >= oldest
        };
        let mut answers = Answers::default();
        for Table { library, .. } in [&self.nearest].into_iter().chain(self.tables.iter().filter(counts)) {
            answers.add(library.cufft, library.work_area(plan, Kernels::ALL));
        }
        answers
    }

    /// `tabled`, widened for the kernels that this card or one of `releases` may lack.
    pub(super) fn with_fewer_kernels(&self, plan: &FftPlan, tabled: Span, releases: Releases) -> Span {
        let bundled = self.tables.iter().filter(|table| table.entry.is_bundled);
        let kept = if releases.oldest() < OLDEST_COVERED { Kept::None } else { Kept::All };
        let lenders = bundled.clone().map(|table| table.entry.card.shared_memory()).max();
        let shared_memory = Some(self.card.shared_memory()).filter(|own| Some(*own) < lenders);
        let kernels = Kernels { kept, shared_memory };
        let mut span = tabled;
        if !kernels.are_enough_for(plan.shape()) {
            let without = |table: &Table| match table.library.work_area(plan, kernels) {
                WorkArea::Needs(area) => Some(area.span),
                WorkArea::Refused => None,
            };
            // The oldest release has the fewest kernels, and only the newest makes every plan.
            let oldest = bundled.clone().min_by_key(|table| table.library.cufft);
            let oldest = oldest.filter(|_| !is_recent_cufftmp(plan, releases)).and_then(without);
            let usual = bundled.clone().find(|table| table.library.cufft == USUAL).and_then(without);
            let recent = usual.or_else(|| bundled.max_by_key(|table| table.library.cufft).and_then(without));
            span = oldest.into_iter().chain(recent).fold(span, Span::covering);
        }
        if kept != Kept::None {
            return span;
        }
        // These releases were reported to take a copy for every shape that was tried. A second is an allowance.
        let copy = plan.slab() * if matches!(plan, FftPlan::Cufftmp(..)) { 2 } else { 1 };
        let is_likely = self.basis.cufft < OLDEST_COVERED;
        Span::new(
            span.low(),
            if is_likely { span.expected().max(copy) } else { span.expected() },
            span.high().max(copy * 2),
        )
    }
}
