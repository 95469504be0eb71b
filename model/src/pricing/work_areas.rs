//! What the tables say of a plan's work area, on cards and under releases that they were not measured on too.

use super::sources::{MeasuredLibrary, Sources};
use crate::{
    Span,
    evidence::KnownSize,
    fft::{FftPlan, Kernels, MOST_SPECTRA, WorkArea},
    version::{CufftVersion, OLDEST_COVERED, Releases, USUAL},
};

/// The first cuFFT beside which cuFFTMp was measured. Earlier tables allow for a cuFFTMp that needs more.
pub(super) const RECENT_FROM: CufftVersion = CufftVersion(11, 3, 3);

/// A work area under several releases.
#[derive(Clone, Copy, Default)]
pub(super) struct AreaRange {
    /// Nothing, where every table refuses the plan.
    span: Option<Span>,
    /// A release that refuses it.
    pub refused_by: Option<CufftVersion>,
}

impl AreaRange {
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
pub(super) struct AreaRanges {
    all: AreaRange,
    recent: AreaRange,
}

impl AreaRanges {
    pub fn add(&mut self, release: CufftVersion, area: WorkArea) {
        self.all.cover(release, area);
        if release >= RECENT_FROM {
            self.recent.cover(release, area);
        }
    }

    /// Those that bear on `releases`.
    pub fn under(&self, plan: &FftPlan, releases: Releases) -> AreaRange {
        if is_recent_cufftmp(plan, releases) { self.recent } else { self.all }
    }
}

fn is_recent_cufftmp(plan: &FftPlan, releases: Releases) -> bool {
    matches!(plan, FftPlan::Cufftmp(..)) && releases.oldest() >= RECENT_FROM
}

impl Sources<'_> {
    /// The answer of the plan's own table, if it has one.
    pub(super) fn tabled(&self, plan: &FftPlan) -> Option<WorkArea> {
        self.has_own_table().then(|| self.nearest.library.work_area(plan, Kernels::All))
    }

    /// What all the tables say of `plan` as they are. The expected value is the nearest's, which is `tabled` if given.
    pub(super) fn in_every_table(&self, plan: &FftPlan, tabled: Option<WorkArea>) -> AreaRanges {
        let ask = |table: &MeasuredLibrary| table.library.work_area(plan, Kernels::All);
        let nearest = tabled.unwrap_or_else(|| ask(&self.nearest));
        let mut ranges = AreaRanges::default();
        ranges.add(self.nearest.library.cufft, nearest);
        // Where nothing is borrowed, releases that the plan rules out say nothing.
        let oldest = self.has_own_table().then(|| self.releases.oldest().bundled_as());
        let counts = |MeasuredLibrary { library, .. }: &&MeasuredLibrary| {
            library.table.is_full() && Some(library.cufft) >= oldest
        };
        let mut asked = Vec::with_capacity(self.tables.len());
        asked.push((self.nearest.table_id, nearest));
        for table in self.tables.iter().filter(counts) {
            let known = asked.iter().find(|(id, _)| *id == table.table_id).map(|(_, area)| *area);
            let area = known.unwrap_or_else(|| ask(table));
            asked.extend(known.is_none().then_some((table.table_id, area)));
            ranges.add(table.library.cufft, area);
        }
        ranges
    }

    /// `tabled`, widened for the kernels that this card or one of `releases` may lack.
    pub(super) fn with_fewer_kernels(&self, plan: &FftPlan, tabled: Span, releases: Releases) -> Span {
        let bundled = self.tables.iter().filter(|table| table.entry.is_bundled);
        let lenders = bundled.clone().map(|table| table.entry.card.shared_memory()).max();
        let kernels = match self.card.shared_memory() {
            _ if releases.oldest() < OLDEST_COVERED => Kernels::None,
            own if Some(own) < lenders => Kernels::Within(own),
            _ => Kernels::All,
        };
        let mut span = tabled;
        if !kernels.are_enough_for(plan.shape()) {
            let without = |table: &MeasuredLibrary| match table.library.work_area(plan, kernels) {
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
        if kernels != Kernels::None {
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
