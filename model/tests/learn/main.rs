//! Recordings: reading them, pricing one, and learning from several.

mod programs;
mod stand_in;
mod synthetic;
