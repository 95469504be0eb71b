//! `gridroom learn` from files, and `gridroom estimate` of a recording.

#![allow(clippy::unwrap_used)]

mod common;

use std::{fs, path::Path};

use common::{binary, finish};
use serde_json::Value;

/// The status, and all that it printed.
fn gridroom(folder: &Path, line: &str) -> (i32, String) {
    let (status, out, err) = finish(binary().args(line.split(' ')).current_dir(folder));
    (status, out + &err)
}

/// Five runs of a program with one array, as `0.jsonl` to `4.jsonl`.
fn folder() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (run, [nx, ny, nz]) in
        [[64, 64, 64], [97, 50, 121], [150, 131, 74], [96, 65, 81], [75, 190, 66]].iter().enumerate()
    {
        let text = format!(
            "{{\"recording\":1,\"grid\":[{nx},{ny},{nz}],\"ranks\":1}}\n\
             {{\"rank\":0,\"op\":\"take\",\"id\":1,\"bytes\":{}}}\n{{\"op\":\"end\",\"status\":0}}\n",
            8 * (nx + 2) * (ny + 2) * (nz + 2)
        );
        fs::write(folder.path().join(format!("{run}.jsonl")), text).unwrap();
    }
    folder
}

const LEARN: &str = "learn 0.jsonl 1.jsonl 2.jsonl 3.jsonl 4.jsonl --out";

#[test]
fn what_is_learned_is_priced_at_any_size() {
    let folder = folder();
    let (status, report) = gridroom(folder.path(), &format!("{LEARN} code.toml"));
    assert!(status == 0 && report.contains("Checked without learning from it: 150x131x74"), "{report}");
    let (status, json) = gridroom(folder.path(), "estimate code.toml --grid 998^3 --json");
    let lines = serde_json::from_str::<Value>(&json).unwrap()["lines"].take();
    let fields = lines.as_array().unwrap().iter().find(|line| line["id"] == "Fields").unwrap();
    assert_eq!((status, fields["requested"].as_u64()), (0, Some(8_000_000_000)));
}

#[test]
fn a_recording_or_a_correction_is_never_replaced() {
    let folder = folder();
    let learn = |rest: &str| gridroom(folder.path(), &format!("{LEARN} {rest}")).0;
    assert_eq!([learn("code.toml"), learn("code.toml"), learn("./2.jsonl --force")], [0, 0, 3]);
    let path = folder.path().join("code.toml");
    let corrected = fs::read_to_string(&path).unwrap().replace("8 *", "16 *");
    fs::write(&path, &corrected).unwrap();
    assert_eq!((learn("code.toml"), fs::read_to_string(&path).unwrap()), (3, corrected));
    assert_eq!(learn("code.toml --force"), 0);
}

#[test]
fn a_recording_may_be_longer_than_a_plan_and_its_faults_have_a_line() {
    let folder = folder();
    let path = folder.path().join("1.jsonl");
    let text = fs::read_to_string(&path).unwrap();
    fs::write(&path, text.clone() + &" ".repeat(2 << 20)).unwrap();
    assert_eq!(gridroom(folder.path(), "estimate 1.jsonl").0, 0);
    fs::write(&path, text.replace("\"id\":1,", "")).unwrap();
    for line in ["estimate 1.jsonl", &format!("{LEARN} code.toml")] {
        let (status, error) = gridroom(folder.path(), line);
        assert!(status == 3 && error.contains("1.jsonl") && error.contains("line 2"), "{error}");
    }
}
