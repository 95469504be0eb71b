//! The commands that look at a GPU node, measure it, and tell a hub.

pub mod agent;
pub mod calibrate;
pub mod devices;
pub mod upload;
pub mod validate;
