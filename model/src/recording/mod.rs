//! What a program asked of its GPUs in one run.

pub mod format;
