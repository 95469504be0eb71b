//! What cuFFT's plans take: their shapes, and the table that predicts their work areas.

mod shape;
mod table;

pub use shape::{FftPlan, FftType, Shape, Transform};
pub use table::FftTable;
