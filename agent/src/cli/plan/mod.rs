//! The commands that answer a question about a plan.

pub mod estimate;
pub mod explain;
pub mod fft;
mod fft_list;
pub mod fit;
mod grant;
pub mod guard;
pub mod options;
mod ruling;
pub mod sweep;
mod tiers;
