//! The answer to a plan.

use serde::{Deserialize, Serialize};

use crate::evidence::KnownSize;

/// What a library says to a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum WorkArea {
    /// It makes the plan, which needs this work area.
    Needs(KnownSize),
    /// It does not make the plan.
    Refused,
}
