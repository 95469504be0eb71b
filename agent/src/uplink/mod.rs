//! The client's side of a hub: uploads, requests to measure, and the agent that stays connected.

mod args;
mod client;

pub use args::{HubArgs, site_url, user_folder};
pub use client::{BadProfile, Stored};
