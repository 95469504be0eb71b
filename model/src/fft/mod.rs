//! What cuFFT's plans take: their shapes, and the table that predicts their work areas.
//!
//! A work area is one of a few formulas in the shape's sizes. Which one depends on a few features of
//! the shape: whether each axis takes one pass or several, whether it needs Bluestein's algorithm,
//! whether it has 2^31 points. A table holds the lengths that are cheap in each position, and a
//! decision tree from features to formulas. Both are measured, so the agent can learn any release.

#![allow(missing_docs, reason = "a table's parts are public only for the agent that learns it")]

pub mod bluestein;
mod distributed;
pub mod features;
mod kernels;
pub mod lengths;
pub(crate) mod rocfft;
mod shape;
pub mod table;
mod work_area;
pub mod work_formula;

pub(crate) use bluestein::is_bluestein;
pub(crate) use distributed::DIRECT_IS_FREE_FROM;
pub(crate) use kernels::Kernels;
pub use shape::{FftPlan, FftType, Shape, Transform};
pub use table::FftTable;
pub(crate) use table::MOST_SPECTRA;
pub use work_area::WorkArea;
