//! The page's state, driven as a browser would drive it.

#![allow(clippy::unwrap_used)]

mod files;
mod form;
mod hub;
mod logs;
mod recordings;
mod sequences;
mod support;
mod sweep;
