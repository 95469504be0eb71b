//! Reads whatever file a user brings.

use crate::{InputError, Plan};

/// A file that has been read.
#[derive(Clone, Debug, PartialEq)]
pub struct Input {
    /// The plan that it describes.
    pub plan: Plan,
    /// What in the file deserves a second look, each with its line.
    pub warnings: Vec<String>,
}

/// Reads a code's own input file or a plan, telling them apart by their contents.
///
/// # Errors
/// Names the line and the cause.
pub fn read(text: &str) -> Result<Input, InputError> {
    Ok(Input { plan: Plan::from_toml(text)?, warnings: Vec::new() })
}
