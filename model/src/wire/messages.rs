//! What a page and a hub send each other.

use serde::{Deserialize, Serialize};

use super::{FleetChange, HubRefusal, Index};

/// What a page sends on [`super::route::LIVE`].
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FromPage {
    /// Its first and only message.
    Hello {
        /// Needed only where reading is closed. A browser cannot put it in a WebSocket's headers.
        token: Option<String>,
    },
}

/// What a hub sends on [`super::route::LIVE`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToPage {
    /// The answer to [`FromPage::Hello`]. It replaces the page's index.
    Welcome(Index),
    /// Something to give to [`Index::apply`] and [`super::Nodes::apply`].
    Change(FleetChange),
    /// The hub closes the socket after this.
    Refused(HubRefusal),
}

/// A link to shorten.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LongLink {
    /// What [`crate::Link::fragment`] gives.
    pub fragment: String,
}

/// A shortened link.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ShortLink {
    /// Its address, relative to the page's, like `s/3f9a1c0b7d2e4a65`.
    pub path: String,
}
