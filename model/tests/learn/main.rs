//! Recordings: reading them, pricing one, and learning from several.

#![allow(clippy::unwrap_used)]

mod doubts;
mod one_run;
mod one_shot;
mod pools;
mod programs;
mod reading;
mod real;
mod stand_in;
mod synthetic;
mod unseen;
