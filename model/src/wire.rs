//! The messages between agents, pages and the hub.
