//! Input files on their way through the command line.

mod common;

use std::fs;

use common::{binary, finish};
use serde_json::{Value, json};

const CHANNEL: &str = include_str!("../../examples/x3d2-channel.x3d");
const HMC: &str = include_str!("../../examples/hila-hmc.parameters");
const FEAT3: &str = include_str!("../../examples/feat3-poisson.toml");

/// The exit status, the JSON and the standard error of estimating `contents`, which is both the file
/// `run.txt` and standard input.
fn estimate(contents: impl AsRef<[u8]>, arguments: &str) -> (Option<i32>, Value, String) {
    let folder = tempfile::tempdir().expect("there is a temporary folder");
    let path = folder.path().join("run.txt");
    fs::write(&path, contents).expect("it can be written");
    let mut command = binary();
    command.current_dir(&folder).args(["estimate", "--json"]).args(arguments.split(' '));
    let (status, out, err) = finish(command.stdin(fs::File::open(path).expect("it can be read")));
    (Some(status), serde_json::from_str(&out).unwrap_or_default(), err)
}

#[test]
fn a_windows_file_on_standard_input_gives_the_clean_files_estimate() {
    for text in [CHANNEL, HMC, FEAT3] {
        let clean = estimate(text, "run.txt");
        assert_eq!(clean.0, Some(0), "{}", clean.2);
        // The first line is a comment, which gets a Latin-1 letter.
        let windows = text.replace('\n', "\r\n");
        let (mark, comment) = windows.as_bytes().split_at(1);
        assert_eq!(estimate([b"\xef\xbb\xbf", mark, b"\xe9", comment].concat(), "-"), clean);
    }
}

#[test]
fn a_bad_file_and_a_refused_run_have_their_own_statuses() {
    let (status, _, error) = estimate(CHANNEL.replace("'RK3'", "'rk3'"), "run.txt");
    assert!(status == Some(3) && error.contains("run.txt: line 16: time_intg"), "{error}");
    let (status, json, _) = estimate(CHANNEL, "run.txt --gpus 5");
    assert_eq!((status, json["verdict"].as_str()), (Some(2), Some("unsupported")));
}

#[test]
fn a_grid_loses_axes_to_an_option_only_where_that_is_spelt_out() {
    let custom = "workload = 'custom'\ngrid = '512^3'\n[[array]]\ncount = 3";
    for (text, grid) in [(FEAT3, "4x2048"), (custom, "2048x2048"), (custom, "2048^2"), (HMC, "64^3")] {
        let (status, json, error) = estimate(text, &format!("run.txt --grid {grid}"));
        assert_eq!((status, &json["key"]), (Some(3), &json!("grid")), "{grid}: {error}");
    }
    let (_, _, error) = estimate(custom, "run.txt --grid 2048x1024");
    assert!(error.contains("write `2048^1x1024^1` if you mean 2"), "{error}");
    assert_eq!(estimate(custom, "run.txt --grid 2048^1x1024^1").1["grid"], json!([2048, 1024]));
}

#[test]
fn a_named_workload_is_a_plan_with_only_the_given_keys() {
    for (name, grid) in
        [("x3d2", "512^3"), ("dtfft", "4096x4096"), ("hila", "32^4"), ("feat3", "64^3"), ("cans", "512^3")]
    {
        let plan = format!("workload = '{name}'\ngrid = '{grid}'\ncluster = 'leonardo'\ngpus = 8");
        let named = estimate("", &format!("--workload {name} --grid {grid} --set cluster=leonardo --nodes 2"));
        assert_eq!(named, estimate(plan, "run.txt"));
        assert_eq!((&named.1["gpus"], &named.1["nodes"]), (&json!(8), &json!(2)), "{}", named.2);
    }
    for (arguments, cause) in [
        ("--workload x3d2", "give the grid too"),
        ("--workload x3d --grid 64^3", "did you mean `x3d2`?"),
        ("--workload dtfft --grid 2048", "write `2048^3`"),
        ("--workload x3d2 run.txt", "cannot be used with"),
        ("run.txt --nodes 2", "how many GPUs a node has"),
        ("run.txt --nodes 0 --set gpus_per_node=4", "at least 1"),
        ("run.txt --nodes 2 --set gpus=8", "not both"),
        ("run.txt --nodes 4000000000 --set gpus_per_node=4", "limit"),
    ] {
        let (status, json, _) = estimate(FEAT3, arguments);
        assert!(status == Some(3) && json["error"].to_string().contains(cause), "{arguments}: {json}");
    }
    let shared = estimate(FEAT3, "run.txt --nodes 3 --set gpus_per_node=4 --set ranks_per_gpu=2").1;
    assert_eq!((&shared["gpus"], &shared["nodes"]), (&json!(24), &json!(3)));
}

#[test]
fn a_plan_in_json_gives_the_estimate_of_the_same_in_toml() {
    let toml = "workload = 'custom'\ngrid = [512, 512, 256]\ngpus = 2\n[[array]]\nname = 'u'\ncount = 3";
    let plan =
        json!({ "workload": "custom", "grid": [512, 512, 256], "gpus": 2, "array": [{ "name": "u", "count": 3 }] });
    for text in [plan.to_string(), format!("\u{feff} {plan:#} \n").replace('\n', " \r\n")] {
        assert_eq!(estimate(text, "-"), estimate(toml, "-"));
    }
    let (status, json, _) = estimate("{\"workload\": \"x3d2\",\n\"grid\": [8, 8 8]}", "-");
    assert_eq!((status, &json["line"], &json["column"]), (Some(3), &json!(2), &json!(15)), "{json}");
}

#[test]
fn a_file_of_another_kind_is_named_with_the_command_that_takes_it() {
    let long_log = format!("srun: error: node7: task 3: Killed\n{}", "step 1: dt = 0.1\n".repeat(100_000));
    for (text, kind, command) in [
        ("&dns\nng(1:3) = 64, 64, 64\n/\n", "CaNS", "--workload cans"),
        ("max_step = 10\namr.n_cell = 64 64 64\nwarpx.cfl = 1\n", "WarpX", "--workload warpx"),
        ("&time_control\nrun_days = 1\n/\n", "another code's namelist", "gridroom new custom"),
        ("#!/bin/bash\ngridroom estimate - <<END\nworkload = 'x3d2'\nEND\n", "job script", "--script"),
        ("#PBS -l select=2\nexport N=4\nmpiexec ./a.out\n", "job script", "--script"),
        ("dt = 0.1\nRuntimeError: CUDA out of memory.\n", "log", "gridroom explain"),
        (&long_log, "log", "gridroom explain"),
        (include_str!("../../profiles/h200-cufft-12.0.0.json"), "profile", "--profile"),
        ("{\"n\":[512],\"type\":\"D2Z\"}\n{\"n\":[8],\"type\":\"D2Z\"}", "FFT plans", "fft --list"),
    ] {
        let (status, _, error) = estimate(text, "run.txt");
        assert!(status == Some(3) && error.contains(kind) && error.contains(command), "{kind}: {error}");
    }
    let (_, _, error) =
        estimate("# error: was killed\nworkload = 'x3d2'\ntitle = 'out of memory'\ngird = 1", "run.txt");
    assert!(error.contains("line 4"), "a plan with a slip is still a plan: {error}");
}

#[test]
fn the_files_warnings_and_the_launchs_reach_the_report() {
    let text = CHANNEL.replace("'vorticity'", "'Vorticity'").replace("1, 1, 1", "1, 4, 4");
    let (_, json, _) = estimate(text, "run.txt --gpus 32");
    let warnings = json["warnings"].to_string();
    assert!(["line 30", "switch to 1, 1, 32"].iter().all(|part| warnings.contains(part)), "{warnings}");
    assert!(json["risks"].to_string().contains("12 planes"), "{json}");
}

#[test]
fn an_input_files_count_follows_its_layout_unless_one_is_stated() {
    let ranks = |text: &str, options: &str| {
        estimate(text, &format!("run.txt --set nproc_dir=1,1,4{options}")).1["layout"]["process_grid"][2].clone()
    };
    let plan = "workload = 'x3d2'\ngrid = '256^3'\ngpus = 2\nnproc_dir = [1, 1, 2]";
    assert_eq!([ranks(CHANNEL, ""), ranks(CHANNEL, " --gpus 2"), ranks(plan, "")], [4, 2, 2]);
}
