//! What the profiles say of each cost that no shape affects.

use super::sources::{MeasuredLibrary, Sources};
use crate::{
    Bytes, Evidence, Span,
    evidence::KnownSize,
    figures::FixedCost,
    profile::{CufftmpCosts, Driver, Library},
    version::{ComputeCapability, OLDEST_COVERED},
};

/// The multiprocessors of the bundled profiles' cards, and the fewest and most of any listed card.
const LENDERS_MULTIPROCESSORS: u64 = 132;
const ANY_MULTIPROCESSORS: [u64; 2] = [40, 170];
/// An A100 has some of the 128 on its chip.
const A100_MULTIPROCESSORS: [u64; 2] = [108, 128];
/// Before CUDA 11.8 a library loads all its kernels with its first plan. No source gives their size.
const EAGER_KERNELS: Bytes = Bytes::mib(256);

impl Sources<'_> {
    /// Under the likeliest release.
    pub(super) fn fixed_cost(&self, figure: FixedCost) -> KnownSize {
        let card = &self.card;
        let driver = &self.main_profile.file.profile().driver;
        match figure {
            FixedCost::Capacity if card.capacity.width() == Bytes::ZERO => KnownSize::measured(card.capacity),
            FixedCost::Capacity => KnownSize::bounded(card.capacity),
            FixedCost::Step if self.has_own_profile() => KnownSize::measured(driver.step),
            FixedCost::Step => KnownSize::bounded(driver.step.into()),
            _ if figure.is_the_cards() => match of_driver(figure, driver) {
                Some(span) if self.has_own_profile() => KnownSize::measured(span),
                _ => KnownSize::bounded(self.on_any_card(figure)),
            },
            _ => match self.nearest.cost(figure).filter(|_| self.has_own_table() && self.nearest.is_checked()) {
                // Only the user's own node is known to have the very NVSHMEM that was measured.
                Some(span) if figure == FixedCost::HeapReserve && !self.nearest.entry.is_bundled => {
                    KnownSize::measured(span)
                }
                // It grows with the peers, so a few GPUs only give the expected value for more.
                Some(span) if figure != FixedCost::NcclMany => KnownSize { span, evidence: Evidence::Predicted },
                _ => KnownSize::bounded(self.under_any_release(figure, self.basis.cufft < OLDEST_COVERED)),
            },
        }
    }

    /// A driver's cost on a card that has no profile. It grows with the multiprocessors.
    fn on_any_card(&self, figure: FixedCost) -> Span {
        let lenders = self.tables.iter().map(|table| table.entry);
        let lenders = lenders.filter(|entry| entry.is_bundled || std::ptr::eq(*entry, self.main_profile));
        let measured = lenders.filter_map(|entry| of_driver(figure, &entry.file.profile().driver));
        let span = measured.reduce(Span::covering).unwrap_or_default();
        let span = if figure == FixedCost::Cusparse { span.covering(Bytes::mib(32).into()) } else { span };
        let is_a100 = self.card.capability() == Some(ComputeCapability(8, 0));
        let unknown = if is_a100 { A100_MULTIPROCESSORS } else { ANY_MULTIPROCESSORS };
        let [fewest, most] = self.card.multiprocessors.map_or(unknown, |count| [count.into(); 2]);
        let usual = LENDERS_MULTIPROCESSORS;
        let (low, high) =
            (span.low().scale(fewest.min(usual), 2 * usual), span.high().scale(5 * most.max(usual), 4 * usual));
        Span::new(low, span.expected(), high)
    }

    /// A library's cost under a release that was not measured on this card.
    pub(super) fn under_any_release(&self, figure: FixedCost, may_be_old: bool) -> Span {
        let tables = [&self.nearest].into_iter().chain(&self.tables);
        let measured = tables.filter_map(|table| table.cost(figure)).reduce(Span::covering);
        let published = self.published_nvshmem_nccl(figure);
        let span = match (measured, published) {
            (Some(measured), Some(published)) => return measured.covering(published),
            (measured, published) => measured.or(published).unwrap_or_default(),
        };
        match figure {
            FixedCost::HeapStep
            | FixedCost::HeapReserve
            | FixedCost::NcclAlone
            | FixedCost::NcclPair
            | FixedCost::NcclMany => span,
            _ => {
                let eager = if may_be_old && figure == FixedCost::FirstPlan { EAGER_KERNELS } else { Bytes::ZERO };
                Span::new(span.low().scale(2, 5), span.expected(), span.high().scale(7, 5) + eager)
            }
        }
    }
}

impl MeasuredLibrary<'_> {
    /// The reserve of a bundled profile whose NVSHMEM starts with several steps. It speaks for that NVSHMEM, which
    /// any recent toolkit can use, and not for the cuFFT beside it.
    pub fn large_reserve(&self) -> Option<Bytes> {
        let costs = self.library.cufftmp_costs().filter(|costs| costs.further_steps() > Bytes::ZERO)?;
        self.entry.is_bundled.then(|| costs.reserve().high())
    }

    fn cost(&self, figure: FixedCost) -> Option<Span> {
        of_library(figure, self.library).filter(|_| figure != FixedCost::HeapReserve || self.large_reserve().is_none())
    }
}

fn of_driver(figure: FixedCost, driver: &Driver) -> Option<Span> {
    let Driver { context, unusable, step, stack_byte, cublas, cusparse } = *driver;
    match figure {
        FixedCost::Context => Some(Span::new(context, context, context + unusable.unwrap_or(step * 4))),
        FixedCost::StackByte => Some(stack_byte.into()),
        FixedCost::Cublas => cublas.map(Span::from),
        FixedCost::Cusparse => cusparse.map(Span::from),
        _ => None,
    }
}

fn of_library(figure: FixedCost, library: &Library) -> Option<Span> {
    let copies = |count: u8| Some(Bytes::new(count.into()).into());
    let nccl = |costs: &CufftmpCosts, on: fn(u32) -> bool| {
        costs.nccl.iter().filter(|(gpus, _)| on(*gpus)).map(|(_, size)| Span::from(*size)).next_back()
    };
    match (figure, library.cufftmp_costs()) {
        (FixedCost::FirstPlan, _) => Some(library.first_plan),
        (FixedCost::FurtherPlan, _) => Some(library.further_plan),
        (FixedCost::ComplexConvolutionByte, _) => copies(library.complex_copies),
        (FixedCost::RealConvolutionByte, _) => copies(library.real_copies),
        (FixedCost::HeapStep, Some(costs)) => Some(costs.heap_step.into()),
        (FixedCost::HeapReserve, Some(costs)) => Some(costs.reserve()),
        (FixedCost::Nvshmem, Some(costs)) => Some(costs.libraries()),
        (FixedCost::NcclAlone, Some(costs)) => nccl(costs, |gpus| gpus == 1),
        (FixedCost::NcclPair, Some(costs)) => nccl(costs, |gpus| gpus == 2),
        (FixedCost::NcclMany, Some(costs)) => nccl(costs, |gpus| gpus > 2),
        _ => None,
    }
}
