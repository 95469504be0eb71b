//! What scripts count on must hold in every later release. Never edit a sample.
//!
//! `release-1/` holds the examples of 0.1.0, its options, and what it answered to the commands and routes of its
//! manual. The JSON there is cut down to its shape.

#![allow(clippy::unwrap_used)]

#[path = "../common/mod.rs"]
mod common;
#[path = "../../../model/tests/formats/shape.rs"]
mod shape;

use std::{fs, path::Path, process::Command};

use common::{binary, finish};
use serde_json::Value;
use tempfile::TempDir;

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../model/tests/formats/version-1");
const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/frozen/release-1/examples");

/// How each command ends that has another status than in 0.1.0; that status; and where CHANGELOG.md says so.
const BREAKS: [(&str, i32, &str); 12] = [
    ("x3d2-channel.toml --json", 1, "x3d2_version"),
    ("--gpus 4 --set time_intg=AB3", 1, "x3d2_version"),
    ("--set gpu_aware_io=false", 1, "x3d2_version"),
    ("--set z_slab=false --gpus 4", 1, "A run with a risk"),
    ("--set precision=half", 2, "Half-precision"),
    ("--set grid=2048", 3, "number of axes"),
    ("--set grid=2048x2048", 3, "number of axes"),
    ("--cuda 12.7", 3, "CUDA version"),
    ("--set profile=0123456789abcdef0123456789abcdef", 3, "`profile` that is absent"),
    ("estimate examples/custom-spectral.toml --probe", 4, "`--probe` exits 4"),
    ("fit examples/custom-spectral.toml --probe", 4, "`--probe` exits 4"),
    ("--set grid=1024^3 --write out.x3d", 2, "--anyway"),
];

/// A folder with the first release's hub.
fn hub() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let database = rusqlite::Connection::open(folder.path().join("hub.sqlite")).unwrap();
    database.execute_batch(include_str!("../hub/database-1.sql")).unwrap();
    folder
}

/// Runs a shell's line beside that hub, the first release's examples and a profile, on a machine that shows no GPU.
fn shell(line: &str) -> (i32, String, String) {
    let folder = hub();
    let home = folder.path();
    fs::create_dir(home.join("examples")).unwrap();
    for example in fs::read_dir(EXAMPLES).unwrap().map(Result::unwrap) {
        fs::copy(example.path(), home.join("examples").join(example.file_name())).unwrap();
    }
    fs::copy(Path::new(SAMPLES).join("profile.json"), home.join("profile.json")).unwrap();
    let path = format!("{}:/usr/bin:/bin", Path::new(binary().get_program()).parent().unwrap().display());
    let mut command = Command::new("/bin/sh");
    command.env_clear().env("PATH", path).env("HOME", home).env("GRIDROOM_DATA", home).env("CUDA_VISIBLE_DEVICES", "");
    finish(command.current_dir(home).args(["-c", line]))
}

#[test]
fn the_first_manuals_commands_keep_their_status_and_json_or_the_changelog_says_otherwise() {
    let (mut faults, mut broken) = (Vec::new(), 0);
    for row in include_str!("release-1/commands.txt").lines() {
        let fields = Vec::from_iter(row.split('\t'));
        let (line, old_status) = (fields[1], fields[0].parse().unwrap());
        let known = BREAKS.iter().find(|(end, ..)| line.ends_with(end));
        broken += usize::from(known.is_some());
        let (status, out, err) = shell(line);
        if status != known.map_or(old_status, |known| known.1) {
            faults.push(format!("{line}\nexited {old_status}, and now {status}: {err}{out}"));
        } else if let Some(old) = fields.get(2)
            && !shape::has_shape(&serde_json::from_str(&out).unwrap_or_default(), &serde_json::from_str(old).unwrap())
        {
            faults.push(format!("{line}\nprinted {old}\nand now {out}"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
    assert_eq!(broken, BREAKS.len(), "each break is that of one command");
    for (.., words) in BREAKS {
        assert!(include_str!("../../../CHANGELOG.md").contains(words), "CHANGELOG.md lacks {words}");
    }
}

#[test]
fn the_first_releases_commands_keep_their_options() {
    for row in include_str!("release-1/options.txt").lines() {
        let (command, options) = row.split_once('\t').unwrap();
        let (status, help, _) = finish(binary().args(command.split(' ')).arg("--help"));
        assert_eq!(status, 0, "{command}");
        for option in options.split_whitespace() {
            let is_listed = help.lines().any(|line| line.split_whitespace().next() == Some(option));
            assert!(is_listed, "{command} has lost {option}");
        }
    }
}

#[test]
fn json_keeps_its_keys_and_their_types() {
    let hub = hub();
    for line in [include_str!("version-1.txt"), include_str!("sweep-1.txt")].into_iter().flat_map(str::lines) {
        let (arguments, old) = line.split_once('\t').unwrap();
        let (_, out, err) =
            finish(binary().current_dir(SAMPLES).env("GRIDROOM_DATA", hub.path()).args(arguments.split(' ')));
        let new: Value = serde_json::from_str(&out).unwrap_or_else(|_| panic!("{arguments}: {err}"));
        assert!(shape::has_shape(&new, &serde_json::from_str(old).unwrap()), "{arguments}: {old} became {new}");
        assert_eq!(new.get(0).unwrap_or(&new)["version"], 1, "{arguments}");
    }
}
