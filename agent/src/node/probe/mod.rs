//! Measures this node: calibration, probes of one plan, and replays.
//!
//! All work on the card happens in short-lived worker processes with a time limit. So a library
//! that aborts or hangs is a result and not a crash, and an idle agent holds no GPU memory.
//! Everything else here sees the card only through [`protocol::Gpu`].

pub mod calibrate;
mod costs;
mod cufftmp;
#[cfg(test)]
mod fake;
mod fft_workers;
mod journal;
mod launch;
mod libraries;
mod library_places;
mod node;
mod process;
mod protocol;
mod readings;
pub mod replay;
mod session;
#[cfg(test)]
#[path = "../../../../model/tests/formats/shape.rs"]
mod shape;
mod table;
pub mod validate;
pub mod worker;

pub use launch::Launch;
pub use libraries::Libraries;
pub use node::{GpuNode, IdleArgs, NodeArgs};
