//! cuFFT's limits on half and bfloat16 transforms.
//!
//! No table has their work areas. The single-precision plan of the same shape stands in, with an allowance.

use crate::{
    Bytes, Precision, Span,
    cards::{Architecture, Card},
    demand::Refusal,
    evidence::KnownSize,
    fft::{FftPlan, Shape, WorkArea},
    version::ComputeCapability,
};

const MOST_POINTS: u64 = 1 << 32;

/// Checks `plan` for values of `precision`. Wider values have none of these limits.
///
/// # Errors
/// If cuFFT makes no such plan.
pub fn check_plan(plan: &FftPlan, precision: Precision) -> Result<(), Refusal> {
    if !precision.is_16_bit() {
        return Ok(());
    }
    let (shape, name) = (plan.shape(), precision.name());
    let (rule, reason) = if matches!(plan, FftPlan::Cufftmp(..)) {
        ("half_on_one_gpu", format!("cuFFTMp has no {name} transforms: they run on one GPU only."))
    } else if let Some(length) = shape.n().iter().find(|length| !length.is_power_of_two()) {
        ("half_length", format!("cuFFT's {name} transforms take only powers of two, and {length} is not one."))
    } else if shape.points() > MOST_POINTS {
        ("half_points", format!("cuFFT's {name} transforms take at most 2^32 points, not {}.", shape.points()))
    } else {
        return Ok(());
    };
    Err(Refusal::new(rule, reason))
}

/// Checks that `card` can transform values of `precision`.
///
/// # Errors
/// If it is too old for them.
pub fn check_card(card: &Card, precision: Precision) -> Result<(), Refusal> {
    let least = match precision {
        Precision::Bfloat16 => ComputeCapability(8, 0),
        Precision::Half => ComputeCapability(5, 3),
        Precision::Single | Precision::Double => return Ok(()),
    };
    match card.architecture {
        Architecture::Cuda(has) if has < least => {
            let (name, card) = (precision.name(), &card.name);
            let reason =
                format!("cuFFT's {name} transforms need compute capability {least}, and the {card} has {has}.");
            Err(Refusal::new("half_capability", reason))
        }
        _ => Ok(()),
    }
}

/// What a 16-bit plan may take beyond the single-precision one: a copy of its data.
pub fn allowance(shape: &Shape) -> Bytes {
    Precision::Half.complex() * shape.modes()
}

/// The work area of a 16-bit plan, from that of the single-precision plan.
pub fn work_area(shape: &Shape, single: WorkArea) -> WorkArea {
    match single {
        WorkArea::Needs(KnownSize { span, .. }) => {
            WorkArea::Needs(KnownSize::bounded(Span::new(Bytes::ZERO, span.expected(), span.high() + allowance(shape))))
        }
        refused => refused,
    }
}
