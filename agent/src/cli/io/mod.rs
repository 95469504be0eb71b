//! How the commands read, write and print.

pub mod draft;
pub mod output;
pub mod read;
