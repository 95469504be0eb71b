//! The hub: it stores what nodes measure, serves the page, and keeps open pages up to date.

mod access;
mod agents;
mod assets;
mod election;
mod export;
mod fleet;
mod metrics;
mod pages;
mod response;
mod routes;
mod server;
mod socket;
mod state;
mod store;
mod uploads;

pub use export::export;
pub use fleet::Fleet;
pub use server::Server;
pub use state::Settings;
pub use store::{Right, Store};
