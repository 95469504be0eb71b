//! The commands that record a program and learn from it.

pub mod learn;
#[cfg(target_os = "linux")]
pub mod record;
#[cfg(target_os = "linux")]
mod trials;
