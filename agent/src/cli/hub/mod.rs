//! The commands that run a hub and look after it.

pub mod admin;
mod export;
pub mod serve;
pub mod token;
