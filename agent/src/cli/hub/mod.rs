//! The commands that run a hub and look after it.

pub mod admin;
mod export;
pub mod serve;
pub mod token;

use crate::hub::is_full;

/// SQLite's own words for a full disk are often just "disk I/O error".
pub fn name_full_disk(error: anyhow::Error) -> anyhow::Error {
    if is_full(&error) { error.context("the disk is full, over its quota or failing") } else { error }
}
