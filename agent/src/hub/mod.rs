//! The hub: it stores what nodes measure, serves the page, and keeps open pages up to date.

mod access;
mod agents;
mod assets;
mod counters;
mod election;
mod fleet;
mod health;
mod metrics;
mod pages;
mod response;
mod routes;
mod server;
mod socket;
mod state;
mod store;
mod switchboard;
mod tasks;
mod uploads;

pub use server::Server;
pub use state::{HubSettings, Privacy};
pub use store::{Condition, Right, Store, is_full, link_code};
