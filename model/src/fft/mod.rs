//! What cuFFT's plans take: their shapes, the table that predicts their work areas, and how the
//! table is learned.
//!
//! A work area is one of a few formulas in the shape's sizes. Which one depends on a few traits of
//! the shape: whether each axis takes one pass or several, whether it needs Bluestein's algorithm,
//! whether it has 2^31 points. A table holds the lengths that are cheap in each position, and a
//! decision tree from traits to formulas. Both are measured, so any release can be learned.

mod anatomy;
mod bluestein;
mod distributed;
mod form;
mod kernels;
pub mod learn;
mod lengths;
pub(crate) mod rocfft;
mod shape;
mod table;
mod work_area;

pub(crate) use bluestein::is_bluestein;
pub(crate) use distributed::DIRECT_IS_FREE_FROM;
pub(crate) use kernels::Kernels;
pub use shape::{FftPlan, FftType, Shape, Transform};
pub use table::FftTable;
pub(crate) use table::MOST_SPECTRA;
pub use work_area::WorkArea;
