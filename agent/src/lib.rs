//! The part of the `gridroom` command that its tests and benchmarks need in order to stand in for an agent.

pub mod messages;
