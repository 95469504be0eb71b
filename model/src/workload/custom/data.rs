//! The data that a plan's transforms work on, as far as no listed array holds it.

use super::{fft::FftEntry, share::Share};
use crate::{
    Bytes, Demand, Span,
    demand::{BufferId, ItemId, Refusal, Size},
    run::Run,
};

/// The id of its line.
pub(super) const ID: &str = "unlisted_data";

/// What the entries of one phase, or of the whole run, hold and need.
#[derive(Clone, Copy, Default)]
pub(super) struct Data {
    /// In arrays and cuFFTMp's descriptors.
    held: Bytes,
    /// For the largest transform. The others may work on the same memory.
    needed: Bytes,
    /// The same without the padding that a real transform needs in place.
    unpadded: Bytes,
}

/// The line, and what each phase books on it.
pub(super) struct Unlisted {
    item: ItemId,
    sizes: Vec<Span>,
}

impl Data {
    /// For a phase whose arrays take `listed`.
    pub fn new(listed: Bytes, ffts: &[&FftEntry<u64>], share: &Share, run: &Run) -> Result<Self, Refusal> {
        let mut data = Self { held: listed, ..Self::default() };
        for fft in ffts {
            let (plans, precision) = (fft.plans(share, run)?, fft.precision(run));
            data.held += plans[0].slab() * fft.descriptors();
            for shape in plans.iter().filter(|_| fft.is_local()).map(|plan| plan.shape()) {
                let spectrum = precision.complex() * shape.modes();
                let input = if shape.kind().is_real() { precision.real() * shape.points() } else { spectrum };
                let output = if fft.in_place() { Bytes::ZERO } else { input };
                data.needed = data.needed.max(spectrum + output);
                data.unpadded = data.unpadded.max(input + output);
            }
        }
        Ok(data)
    }

    /// What is missing where `held` is all that lives. An array that lacks only its padding is taken
    /// to be the data, and the padding goes in the range.
    fn missing(self, held: Bytes) -> Span {
        let missing = self.needed - held;
        if held < self.unpadded { missing.into() } else { Span::up_to(missing) }
    }
}

/// Declares the line, if anything is missing. `phases` starts with the whole run.
pub(super) fn unlisted(demand: &mut Demand, phases: &[Data]) -> Option<Unlisted> {
    let (whole, named) = phases.split_first()?;
    // A plan that lasts the whole run may be used in any phase.
    let lasting = whole.missing(whole.held + named.iter().map(|phase| phase.held).max().unwrap_or_default());
    let passing = named.iter().map(|phase| phase.missing(whole.held + lasting.expected() + phase.held));
    let sizes: Vec<_> = [lasting].into_iter().chain(passing).collect();
    let needed = phases.iter().zip(&sizes).filter(|(_, size)| size.high() > Bytes::ZERO).map(|(data, _)| data.needed);
    let formula = format!("A transform works on {}; this is what the listed arrays leave of that", needed.max()?);
    Some(Unlisted { item: demand.item(ID, "FFT data in no listed array", formula), sizes })
}

impl Unlisted {
    pub fn take(&self, demand: &mut Demand, phase: usize) -> Option<BufferId> {
        let span = *self.sizes.get(phase).filter(|span| span.high() > Bytes::ZERO)?;
        let size = Size::within(span);
        Some(demand.take(self.item, demand.usual_allocator(), size, 1))
    }
}
