//! The hub: stores profiles and serves the page.
