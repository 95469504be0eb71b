//! The client's side of a hub: uploads, requests to measure, and the agent that stays connected.

mod agent;
mod args;
mod backoff;
mod client;
mod ledger;
mod short_link;
mod station;

pub use agent::Agent;
pub use args::{HubArgs, site_url};
#[cfg(test)]
#[allow(unused_imports, reason = "only the hub's integration tests name it")]
pub use client::Client;
pub use client::{BadProfile, Stored};
pub use short_link::follow;
pub use station::Policy;
