//! Every later release must print what the first one's scripts read. Never edit a sample.

#![allow(clippy::unwrap_used)]

#[path = "../../../model/tests/formats/shape.rs"]
mod shape;

use std::process::Command;

use serde_json::Value;

#[test]
fn json_keeps_its_keys_and_their_types() {
    let hub = tempfile::tempdir().unwrap();
    let database = rusqlite::Connection::open(hub.path().join("hub.sqlite")).unwrap();
    database.execute_batch(include_str!("../hub/database-1.sql")).unwrap();
    for line in [include_str!("version-1.txt"), include_str!("sweep-1.txt")].into_iter().flat_map(str::lines) {
        let (arguments, old) = line.split_once('\t').unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_gridroom"));
        command.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../model/tests/formats/version-1"));
        let output = command.env_clear().env("GRIDROOM_DATA", hub.path()).args(arguments.split(' ')).output().unwrap();
        let new: Value = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{arguments}: {output:?}"));
        assert!(shape::has_shape(&new, &serde_json::from_str(old).unwrap()), "{arguments}: {old} became {new}");
        assert_eq!(new.get(0).unwrap_or(&new)["version"], 1, "{arguments}");
    }
}
