//! `gridroom explain`, on the manual's example log.

#![allow(clippy::unwrap_used)]

mod common;
#[path = "../../model/tests/formats/shape.rs"]
mod shape;

use std::fs::File;

use common::{binary, finish};
use serde_json::{Value, json};

const WITH_PLAN: &str = "docs/x3d2-died.log examples/x3d2-taylor-green.x3d --grid 1024^3 --gpus 2 --card h100-80gb";

/// The status, the output and the errors. Standard input is the example's log.
fn explain(arguments: &str) -> (Option<i32>, String, String) {
    let root = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
    let log = File::open(format!("{root}/docs/x3d2-died.log")).unwrap();
    let (status, out, err) = finish(binary().current_dir(root).arg("explain").args(arguments.split(' ')).stdin(log));
    (Some(status), out, err)
}

fn report(arguments: &str) -> Value {
    serde_json::from_str(&explain(&format!("{arguments} --json")).1).unwrap()
}

#[test]
fn json_has_the_cause_alone_or_with_the_plan_and_keeps_its_keys() {
    let keys = ["cause", "source", "line", "rank", "fewest_gpus"];
    let (alone, planned) = (report("-"), report(WITH_PLAN));
    assert_eq!(json!(keys.map(|key| &alone[key])), json!(["gpu-memory", "CUDA Fortran", 5, 1, null]));
    assert_eq!((&planned["requested"], &planned["buffers"][0]["bytes"]), (&alone["requested"], &alone["requested"]));
    assert_eq!(planned["estimate"]["verdict"], "does-not-fit");
    assert!(planned["fewest_gpus"].as_u64() > Some(2));
    assert!(shape::has_shape(&planned, &serde_json::from_str(include_str!("frozen/explain-1.json")).unwrap()));

    let quiet = report("LICENSE-MIT");
    assert_eq!(
        json!(["cause", "source", "requested", "line"].map(|key| quiet.get(key).unwrap())),
        json!(["not-memory", null, null, null])
    );
}

#[test]
fn an_input_file_is_not_taken_for_a_log() {
    let (status, _, error) = explain("examples/x3d2-channel.x3d");
    assert!(status == Some(3) && error.contains("not a log"), "{error}");
}

#[test]
fn bad_usage_and_unreadable_files_are_bad_input() {
    for (arguments, words) in [
        ("no.log", "cannot read no.log"),
        ("docs", "cannot read docs"),
        ("- -", "both"),
        ("- --gpus 4", "FILE|LINK"),
        ("- LICENSE-MIT", "LICENSE-MIT"),
    ] {
        let (status, _, error) = explain(arguments);
        assert!(status == Some(3) && error.contains(words), "{arguments}: {error}");
    }
}
