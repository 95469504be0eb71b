//! The agent's connection to a hub.
