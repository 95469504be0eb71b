//! The hub and its clients, as real processes on loopback. Only the GPU is stood in for.

#![allow(clippy::unwrap_used)]

// The shipped binary has no way to run an agent without a card, so these are compiled in here too.
#[path = "../../src/node/interface.rs"]
#[allow(dead_code)]
mod node;
#[path = "../../src/rate.rs"]
mod rate;
#[path = "../../src/node/uplink/mod.rs"]
#[allow(dead_code, unused_imports)]
mod uplink;

mod admin;
mod agent;
mod backups;
mod crashes;
mod damage;
#[cfg(target_os = "linux")]
mod full_disk;
mod links;
mod measure;
mod privacy;
mod refusals;
#[path = "../../../model/tests/formats/shape.rs"]
mod shape;
mod site;
mod stand_in;
mod support;
mod upgrades;
mod uploads;
