//! A node's GPUs: which there are, how they are linked, who uses them, and whether they work.

mod hardware;
mod host;
mod index_set;
mod inventory;
mod properties;
#[cfg(test)]
mod tests;
mod text;

pub use hardware::*;
pub use host::host;
pub use index_set::IndexSet;
pub use inventory::{Inventory, Selection};
pub use properties::{ComputeMode, Properties};
pub use text::Detail;
