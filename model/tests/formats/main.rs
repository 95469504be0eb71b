//! The formats: what they promise, and how their readers take damage. docs/formats.md describes them.

#![allow(clippy::unwrap_used)]

mod damage;
mod frozen;
mod links;
mod readers;
#[cfg(feature = "schema")]
mod schemas;
mod shape;

use std::{fs, path::Path};

use gridroom_model::{Catalog, Link, Plan, estimate};
use serde_json::{Value, json};

/// The files in a folder of this crate whose names end so, in order.
fn files(folder: &str, ending: &str) -> Vec<String> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.to_string_lossy().ends_with(ending));
    paths.sort();
    assert!(!paths.is_empty(), "{folder} has no *{ending}");
    paths.iter().map(|path| fs::read_to_string(path).unwrap()).collect()
}

/// Samples as the first release wrote them. Never edit one.
fn frozen(ending: &str) -> Vec<String> {
    files("tests/formats/version-1", ending)
}

/// What `gridroom estimate --json` prints.
fn report(plan: &Plan) -> Value {
    let estimate = estimate(plan, &Catalog::bundled(), None).unwrap();
    json!(estimate.report(plan, Some(&Link::new(plan, &estimate).url("https://example.org/").unwrap())))
}
