//! What is known of one cuFFT release's work areas.

use serde::{Deserialize, Serialize};

use super::Shape;
use crate::{
    Bytes, Span,
    readings::{Quote, WorkArea},
};

/// Predicts the work area of any plan.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FftTable {}

impl FftTable {
    /// The work area of `shape`.
    pub fn work_area(&self, shape: &Shape) -> WorkArea {
        let spectrum = shape.spectrum();
        WorkArea::Needs(Quote::bounded(Span::new(Bytes::ZERO, spectrum, spectrum * 18)))
    }
}
