//! `gridroom devices` against a stand-in for the driver's libraries, which checks the calls themselves.

#![cfg(target_os = "linux")]

#[path = "../common/mod.rs"]
mod common;
mod guard;
#[path = "../../../model/tests/formats/shape.rs"]
mod shape;

use std::{fs, path::PathBuf, process::Command, sync::LazyLock};

use serde_json::{Value, json};

static LIBRARIES: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("stand-in-driver");
    fs::create_dir_all(&folder).expect("the folder can be made");
    for name in ["libcuda.so", "libcuda.so.1", "libnvidia-ml.so.1", "libcufft.so.11", "libnccl.so.2"] {
        // Renamed into place, since tests in other processes may be using it.
        let built = folder.join(format!("{}.part", std::process::id()));
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/devices/driver.c");
        let status = Command::new("cc").args(["-shared", "-fPIC", source, "-o"]).arg(&built).status();
        assert!(status.expect("a C compiler builds SQLite too").success());
        fs::rename(built, folder.join(name)).expect("it can be renamed");
    }
    folder
});

/// The exit status, standard output and standard error.
fn devices(arguments: &[&str], settings: &[(&str, &str)]) -> (i32, String, String) {
    gridroom(&[&["devices"], arguments].concat(), settings)
}

fn gridroom(arguments: &[&str], settings: &[(&str, &str)]) -> (i32, String, String) {
    common::finish(common::binary().args(arguments).env("LD_LIBRARY_PATH", &*LIBRARIES).envs(settings.iter().copied()))
}

#[test]
fn listing_makes_no_context_and_pairs_the_two_numberings() {
    let (status, out, err) = devices(&["--json"], &[]);
    assert_eq!((status, err.as_str()), (0, ""));
    let listed: Value = serde_json::from_str(&out).unwrap();
    assert_eq!(
        (&listed["cuda"], &listed["driver"], &listed["islands"]),
        (&json!("12.8"), &json!("470.1"), &json!([[0, 1]]))
    );
    let versions: Vec<_> = listed["libraries"].as_array().unwrap().iter().map(|library| &library["version"]).collect();
    assert!(versions.starts_with(&[&json!("11.3.3")]) && versions.ends_with(&[&json!("2.28.3")]), "{versions:?}");
    let first = &listed["devices"][0];
    assert_eq!((&first["pci_address"], &first["nvml"]["index"]), (&json!("0009:00:00.0"), &json!(2)));
    let memory = json!({ "total": 8u64 << 30, "reserved": null, "used": 2u64 << 30, "free": 6u64 << 30 });
    assert_eq!((&first["nvml"]["memory"], &first["nvml"]["processes"]), (&memory, &Value::Null));
    assert_eq!((&first["properties"]["multiprocessors"], &first["properties"]["mps"]), (&json!(132), &Value::Null));
}

#[test]
fn the_json_keeps_the_first_releases_keys_and_their_types() {
    let (_, out, _) = devices(&["--check", "--json"], &[]);
    let [new, old] = [&out, include_str!("version-1.json")].map(|text| serde_json::from_str(text).unwrap());
    assert!(shape::has_shape(&new, &old), "{old} became {new}");
}

#[test]
fn a_name_cannot_command_the_terminal() {
    let (_, out, _) = devices(&[], &[("CLICOLOR_FORCE", "1")]);
    assert!(out.contains("[0-1] Stand-in [2J, 8.00 GiB, compute 9.0, 132 SMs"), "{out}");
}

#[test]
fn each_way_of_having_no_gpu_is_told_apart() {
    for (code, kind, remedy) in [
        ("34", "stub-library", "LD_LIBRARY_PATH"),
        ("100", "no-device", "CUDA_VISIBLE_DEVICES"),
        ("803", "version-mismatch", "reload the driver"),
        ("804", "version-mismatch", "reload the driver"),
    ] {
        let (status, out, err) = devices(&["--json"], &[("INIT_STATUS", code)]);
        let listed: Value = serde_json::from_str(&out).unwrap();
        assert_eq!((status, &listed["fault"]["kind"]), (4, &json!(kind)));
        assert!(err.contains(remedy), "{err}");
    }
}

#[test]
fn the_check_passes_only_a_device_that_computes_every_word() {
    let (status, out, err) = devices(&["--check"], &[]);
    assert!(status == 0 && out.contains("[0-1] passed; 7.00 GiB free") && err == "context\ncontext\n", "{out}{err}");
    let (status, out, _) = devices(&["--check", "--mask", "1"], &[("BAD_WORD", "1")]);
    assert!(status == 4 && out.contains("[0] FAILED") && out.contains("1 of 262144 words"), "{out}");
    let (status, out, _) = devices(&["--check"], &[("CONTEXT_STATUS", "46")]);
    assert!(status == 4 && out.contains("[0] passed") && out.contains("[1] not tested: the GPU is busy"), "{out}");
}

#[test]
fn a_stubs_folder_on_the_path_does_not_hide_the_driver() {
    let toolkit = tempfile::tempdir().unwrap();
    let [stubs, other] = ["stubs", "other"].map(|name| toolkit.path().join(name));
    let status = |folder: &PathBuf| {
        fs::create_dir(folder).unwrap();
        for name in ["libcuda.so", "libcuda.so.1"] {
            let made = Command::new("cc").args(["-shared", "-xc", "/dev/null", "-o"]).arg(folder.join(name)).status();
            assert!(made.unwrap().success());
        }
        devices(&[], &[("LD_LIBRARY_PATH", &format!("{}:{}", folder.display(), LIBRARIES.display()))]).0
    };
    assert_eq!([&stubs, &other].map(status), [0, 4]);
}

#[test]
fn nothing_fills_a_card_that_is_not_known_to_be_idle() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("profile.json");
    let plan = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/custom-spectral.toml");
    for command in [&["calibrate", "--out", out.to_str().unwrap()][..], &["validate"], &["estimate", plan, "--build"]] {
        let (status, _, err) = gridroom(command, &[]);
        assert!(status == 4 && err.contains("was left alone") && !err.contains("context\n"), "{command:?}: {err}");
    }
}
