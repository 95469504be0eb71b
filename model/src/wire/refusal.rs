//! How a hub or an agent says no.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::InputError;

/// Why something was not done. It is also the body of every HTTP error.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct HubRefusal {
    /// For programs.
    pub code: RefusalCode,
    /// For people: the cause and what to do.
    pub message: String,
}

impl HubRefusal {
    /// A refusal.
    pub fn new(code: RefusalCode, message: impl fmt::Display) -> Self {
        Self { code, message: message.to_string() }
    }
}

impl From<InputError> for HubRefusal {
    fn from(error: InputError) -> Self {
        Self::new(RefusalCode::Malformed, error)
    }
}

/// The kinds of [`HubRefusal`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RefusalCode {
    /// The message cannot be read, or its figures are impossible.
    Malformed,
    /// There is no token, or it is unknown or revoked.
    Unauthorized,
    /// The token came from a backup, and works again once the administrator has resumed it.
    Suspended,
    /// The token does not allow this, or the page or host is a stranger's.
    Forbidden,
    /// There is no such route, profile or link.
    NotFound,
    /// The message is above its limit.
    TooLarge,
    /// Too many requests came too fast. A later one may succeed.
    RateLimited,
    /// No suitable agent is connected and free, or the hub cannot store. A later request may succeed.
    Unavailable,
    /// Anything else, and any code that a later release adds.
    #[serde(other)]
    Failed,
}
