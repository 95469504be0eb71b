//! cuFFTMp's work area, from plain cuFFT's for the same shape.
//!
//! A rank needs one slab to transpose through, and its share of what the stages of the plain plan
//! need. The 32-bit limits apply to each rank's share. The rule was worked out on cuFFTMp 11.4.0 and 12.1.3.

use super::{
    FftPlan, FftTable, FftType, Kernels, Shape, Transform,
    features::{Feature, ShapeFacts},
};
use crate::{Bytes, Span, evidence::KnownSize, fft::WorkArea, version::CufftVersion};

/// From here on cuFFTMp needs nothing for a real axis with a kernel of its own, although the plain
/// cuFFT beside it may still take a spectrum. Earlier releases were not measured.
pub(crate) const DIRECT_IS_FREE_FROM: CufftVersion = CufftVersion(11, 4, 0);

impl FftTable {
    /// The work area of a cuFFTMp plan on its fullest rank, under that release if it is known.
    pub(crate) fn distributed(
        &self,
        shape: &Shape,
        ranks: u32,
        release: Option<CufftVersion>,
        kernels: Kernels,
    ) -> WorkArea {
        let WorkArea::Needs(KnownSize { span, evidence }) = self.shared_among(shape, ranks, kernels) else {
            return WorkArea::Refused;
        };
        let span = self.forward_instead(shape, ranks, kernels).map_or(span, |forward| forward.covering(span));
        let slab = FftPlan::Cufftmp(*shape, ranks).slab();
        let &[x, y, z] = shape.n() else {
            // Two axes follow the rule only roughly. NVIDIA allows for two slabs and more.
            let share = span.map(|whole| slab + whole.scale(slab.get(), shape.spectrum().get()));
            return WorkArea::Needs(KnownSize::bounded(Span::new(slab, share.expected(), share.high() + slab * 2)));
        };
        let features = |n: [u64; 3]| {
            // An axis of 1 is dropped, so the batch stands in for it and keeps the plan's size.
            let shape = Shape::new(&n, shape.points() / n.iter().product::<u64>(), shape.kind()).unwrap_or(*shape);
            ShapeFacts::with_kernels(&shape, ranks.max(1).into(), &self.axes, kernels).features
        };
        let (along_x, along_y) = (features([x, 1, z]), features([1, y, z]));
        let either = |one| along_x.has(one) || along_y.has(one);

        let is_direct =
            along_x.has(Feature::Direct) && !along_x.has(Feature::LargePoints) && !either(Feature::OuterHeavy);
        let span = if is_direct && self.axes.cover(shape) && release >= Some(DIRECT_IS_FREE_FROM) {
            Span::default()
        } else {
            span
        };
        // A real plan's outer stages run on a spectrum that is one value longer in each line.
        let padded =
            shape.spectrum() + shape.kind().precision().complex() * if shape.kind().is_real() { x * y } else { 0 };
        let mut whole = span.map(|size| if either(Feature::OuterMultipass) { size.max(padded) } else { size });
        if either(Feature::OuterHeavy) {
            whole = whole.covering(whole.high().scale(padded.get(), shape.spectrum().get()).into());
        }

        // Where the ranks do not divide an axis, it matters which one a stage is split along.
        let share = |size: Bytes, length: u64| size.scale(length.div_ceil(ranks.max(1).into()), length);
        let heaviest = if either(Feature::OuterHeavy) { Feature::OuterHeavy } else { Feature::OuterMultipass };
        let is_outer = either(Feature::OuterHeavy) || either(Feature::OuterMultipass) && whole.expected() <= padded;
        let (split_x, split_y) = match is_outer && !along_x.has(Feature::LastHeavy) {
            true => (along_y.has(heaviest), along_x.has(heaviest)),
            false => (shape.kind().transform() != Transform::RealForward, true),
        };
        let of = |is_split: bool, length| if is_split { share(whole.expected(), length) } else { Bytes::ZERO };
        let span = Span::new(
            share(whole.low(), x).min(share(whole.low(), y)),
            of(split_x, x).max(of(split_y, y)),
            share(whole.high(), x).max(share(whole.high(), y)),
        );
        WorkArea::Needs(KnownSize { span: span + slab.into(), evidence })
    }

    /// Plain cuFFT's inverse holds a buffer across a heavy outer axis. cuFFTMp's needs only what its
    /// forward plan does.
    fn forward_instead(&self, shape: &Shape, ranks: u32, kernels: Kernels) -> Option<Span> {
        let features = || ShapeFacts::with_kernels(shape, ranks.max(1).into(), &self.axes, kernels).features;
        (shape.kind().transform() == Transform::RealBackward && features().has(Feature::OuterHeavy)).then_some(())?;
        let forward = Shape::new(shape.n(), 1, FftType::new(Transform::RealForward, shape.kind().precision())).ok()?;
        match self.shared_among(&forward, ranks, kernels) {
            WorkArea::Needs(known_size) => Some(known_size.span),
            WorkArea::Refused => None,
        }
    }
}
