//! What runs on a GPU node.

pub mod devices;
pub mod gpu;
mod interface;
pub mod probe;
#[cfg(target_os = "linux")]
pub mod record;
pub mod uplink;

pub use interface::{Activity, Measurable, Obstacle, Software};
