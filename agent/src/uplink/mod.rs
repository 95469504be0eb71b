//! The client's side of a hub: uploads, requests to measure, and the agent that stays connected.

mod agent;
mod args;
mod client;
mod ledger;
mod station;

pub use agent::Agent;
pub use args::{HubArgs, site_url, user_folder};
pub use client::{BadProfile, Client, Stored};
pub use station::Policy;
