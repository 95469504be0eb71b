//! One plan's work area as `gridroom fft` gives it.

use serde::Serialize;

use crate::{
    Bytes, Catalog, Evidence, InputError, Precision, Span, cards,
    fft::{FftPlan, Shape, WorkArea},
    half,
    plan::Target,
};

/// The version of the JSON.
const VERSION: u64 = 1;

/// The work area of one plan. The sizes are zero where it is refused.
#[derive(Debug, Serialize)]
pub struct FftReport {
    version: u64,
    /// The plan.
    #[serde(flatten)]
    pub shape: Shape,
    /// The expected size.
    pub work: Bytes,
    /// The least that it can be.
    pub low: Bytes,
    /// The most.
    pub high: Bytes,
    /// How it is known.
    pub evidence: Evidence,
    /// Whether cuFFT would refuse the plan.
    pub refused: bool,
    /// The width of a 16-bit plan's values.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub precision: Option<Precision>,
    /// The limit that a 16-bit plan breaks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Whether another release refuses it, and the target's might.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub may_be_refused: bool,
}

impl FftReport {
    /// Checks that `shape` can be planned for 16-bit values of this `width`, if there is one.
    ///
    /// # Errors
    /// If the width is not 16 bits, or the shape is in double precision.
    pub fn check(shape: Shape, width: Option<Precision>) -> Result<Shape, InputError> {
        match width {
            Some(width) if !width.is_16_bit() => {
                Err(InputError::new("give half or bfloat16; the type says whether a plan is single or double")
                    .at_key("precision"))
            }
            Some(width) if shape.kind().precision() == Precision::Double => {
                Err(InputError::new(format!("{shape} is in double precision; {} takes R2C, C2R or C2C", width.name())))
            }
            _ => Ok(shape),
        }
    }

    /// For `shape` on the target's card. With a `width`, for 16-bit values.
    ///
    /// # Errors
    /// As [`FftReport::check`] and [`crate::work_area`].
    pub fn new(shape: Shape, width: Option<Precision>, target: &Target, catalog: &Catalog) -> Result<Self, InputError> {
        let plan = FftPlan::Cufft(Self::check(shape, width)?);
        let prediction = crate::work_area(&plan, target, catalog)?;
        let (mut area, mut reason) = (prediction.area, None);
        if let Some(width) = width {
            let card = catalog.card(target.card.as_deref().unwrap_or(cards::DEFAULT))?;
            reason =
                half::check_plan(&plan, width).and(half::check_card(card, width)).err().map(|refusal| refusal.reason);
            area = if reason.is_none() { half::work_area(&shape, area) } else { WorkArea::Refused };
        }
        let (span, evidence) = match area {
            WorkArea::Needs(known_size) => (known_size.span, known_size.evidence),
            WorkArea::Refused => (Span::default(), Evidence::Predicted),
        };
        Ok(Self {
            version: VERSION,
            shape,
            work: span.expected(),
            low: span.low(),
            high: span.high(),
            evidence,
            refused: area == WorkArea::Refused,
            precision: width,
            reason,
            may_be_refused: prediction.may_be_refused,
        })
    }
}
