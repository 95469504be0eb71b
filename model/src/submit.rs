//! Job scripts.
