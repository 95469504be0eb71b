//! What a hub and its pages say to each other; the agent's crate adds its own messages.
//! `docs/protocol.md` describes the exchanges.
//!
//! Everything is JSON. Within one [`VERSION`] a release may add fields and kinds of message, so a
//! reader ignores the fields that it does not know, and a client skips a hub's message that it cannot read.

mod fleet;
mod measure;
mod messages;
mod refusal;

use serde::{Serialize, de::DeserializeOwned};

pub use crate::limits::check_name;
use crate::{InputError, limits::Limit};
pub use fleet::{AgentInfo, Calibration, FleetChange, Index, Listing, Node, Nodes, Offer, ProfileFlaw, Standing};
pub use measure::{MEASURED_BYTES, MEASURED_PLANS, MeasureRequest};
pub use messages::{FromPage, LongLink, ShortLink, ToPage};
pub use refusal::{HubRefusal, RefusalCode};

/// The version of the protocol that this release speaks.
pub const VERSION: u64 = 1;

/// The routes, relative to the page's own address.
pub mod route {
    use crate::profile::ProfileId;

    /// GET: the [`super::Index`]. A static export holds it as a file.
    pub const INDEX: &str = "hub.json";
    /// GET: the [`super::Nodes`]. A static export holds it as a file.
    pub const NODES: &str = "nodes.json";
    /// WebSocket: [`super::FromPage`] and [`super::ToPage`].
    pub const LIVE: &str = "api/v1/live";
    /// WebSocket: profile files, each answered by a receipt.
    pub const UPLOAD: &str = "api/v1/upload";
    /// WebSocket: an agent's own connection.
    pub const AGENT: &str = "api/v1/agent";
    /// POST a [`super::MeasureRequest`]: [`crate::Readings`].
    pub const MEASURE: &str = "api/v1/measure";
    /// POST a [`super::LongLink`]: a [`super::ShortLink`].
    pub const LINKS: &str = "api/v1/links";

    /// GET: a [`crate::ProfileFile`]. A static export holds it as a file.
    pub fn profile(id: &ProfileId) -> String {
        format!("profiles/{id}.json")
    }
}

/// Any message or body sent to a hub, other than a profile.
pub const MESSAGE_BYTES: Limit = Limit { name: "the message's size in bytes", most: 1 << 16 };

/// A message as it is sent.
pub fn write(message: &impl Serialize) -> String {
    serde_json::to_string(message).expect("wire messages have only text as keys")
}

/// Reads a message or a body.
///
/// # Errors
/// If it is not a valid `T`.
pub fn read<T: DeserializeOwned>(text: &str) -> Result<T, InputError> {
    serde_json::from_str(text).map_err(|error| InputError::new(format!("this message cannot be read: {error}")))
}
