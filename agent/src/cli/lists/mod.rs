//! The commands that list what can be planned: cards, clusters and codes.

pub mod cards;
pub mod clusters;
pub mod codes;
mod keys;
