//! `gridroom fit`, as a user runs it.

mod common;

use std::{fs, path::Path};

use common::{binary, finish};
use serde_json::Value;
use tempfile::TempDir;

const CHANNEL: &str = include_str!("../../examples/x3d2-channel.x3d");
const TOO_LARGE: &str = "in.x3d --gpus 1 --set grid=1024x513x768 --set cluster=leonardo --cufft 12.0.0";

fn folder() -> TempDir {
    let folder = tempfile::tempdir().expect("there is a temporary folder");
    fs::write(folder.path().join("in.x3d"), CHANNEL).expect("it can be written");
    folder
}

/// The exit status, standard output and standard error.
fn gridroom(folder: &Path, arguments: &str) -> (i32, String, String) {
    finish(binary().current_dir(folder).args(arguments.split(' ')))
}

fn json(folder: &Path, arguments: &str) -> Value {
    let (_, out, err) = gridroom(folder, &format!("{arguments} --json"));
    serde_json::from_str(&out).expect(&err)
}

#[test]
fn estimate_confirms_what_fit_proposes() {
    let folder = folder();
    let (status, text, _) = gridroom(folder.path(), &format!("fit {TOO_LARGE}"));
    let answer = json(folder.path(), &format!("fit {TOO_LARGE}"));
    assert_eq!((status, &answer["current"]["verdict"]), (0, &"does-not-fit".into()));
    assert!(text.contains(&format!("Fewest GPUs: {} GPUs in ", answer["fewest_gpus"])), "{text}");
    assert_eq!(answer["largest_grid"], answer["largest"]["grid"]);
    for proposal in [&answer["fewest"], &answer["largest"]] {
        let estimate = json(folder.path(), &format!("estimate {}", proposal["link"].as_str().unwrap()));
        assert_eq!((&estimate["verdict"], &estimate["bytes"]), (&"fits".into(), &proposal["bytes"]));
    }
}

#[test]
fn the_written_file_and_the_script_agree() {
    let folder = folder();
    let answer = json(folder.path(), &format!("fit {TOO_LARGE} --apply gpus --write new.x3d --script job.sh"));
    let estimate =
        json(folder.path(), "estimate new.x3d --set x3d2_version=latest --set cluster=leonardo --cufft 12.0.0");
    assert_eq!((&estimate["verdict"], &estimate["bytes"]), (&"fits".into(), &answer["current"]["bytes"]));
    let [file, script] = ["new.x3d", "job.sh"].map(|name| fs::read_to_string(folder.path().join(name)).unwrap());
    assert_eq!(file.lines().zip(CHANNEL.lines()).filter(|(new, old)| new != old).count(), 2, "{file}");
    assert!(script.contains(&format!("--ntasks={}\n", estimate["layout"]["process_grid"][2])), "{script}");
    assert!(script.ends_with("srun ./xcompact new.x3d\n"), "{script}");
}

#[test]
fn no_file_is_replaced_unasked() {
    let folder = folder();
    let input = || fs::read_to_string(folder.path().join("in.x3d")).unwrap();
    let (status, _, error) = gridroom(folder.path(), "fit in.x3d --gpus 4 --apply grid --write in.x3d --script job.sh");
    assert_eq!((status, input().as_str(), folder.path().join("job.sh").exists()), (3, CHANNEL, false), "{error}");
    assert_eq!(gridroom(folder.path(), "fit in.x3d --gpus 4 --apply grid --write in.x3d --force").0, 0);
    assert_ne!(input(), CHANNEL);
}

#[test]
fn a_script_never_replaces_the_input() {
    let folder = folder();
    let input = folder.path().join("in.x3d");
    for source in ["in.x3d", "-"] {
        let mut command = binary();
        command.current_dir(folder.path()).stdin(fs::File::open(&input).unwrap());
        let output = command.args(["fit", source, "--script", "./in.x3d", "--force"]).output().unwrap();
        assert!(String::from_utf8_lossy(&output.stderr).contains("would replace the input"), "{output:?}");
        assert_eq!((output.status.code(), fs::read_to_string(&input).unwrap().as_str()), (Some(3), CHANNEL));
    }
}

#[test]
fn an_input_that_is_not_utf_8_keeps_its_bytes() {
    let folder = folder();
    let latin = |text: &str| [b"! Gr\xf6\xdfe \x1b[1m\n", text.as_bytes()].concat();
    let (input, wanted) = (folder.path().join("in.x3d"), latin(&CHANNEL.replacen("1, 1, 1", "1, 1, 2", 1)));
    for (from, to) in [("in.x3d", "copy.x3d"), ("in.x3d", "in.x3d"), ("-", "in.x3d"), ("in.x3d", "-")] {
        fs::write(&input, latin(CHANNEL)).unwrap();
        let mut command = binary();
        command.current_dir(&folder).args(["fit", from, "--gpus", "2", "--force", "--write", to]);
        let output = command.stdin(fs::File::open(&input).unwrap()).output().unwrap();
        let written = if to == "-" { output.stdout } else { fs::read(folder.path().join(to)).unwrap() };
        assert!(output.status.success() && written == wanted, "{from} to {to}: {}", written.escape_ascii());
    }
}

#[test]
fn one_file_that_cannot_be_written_leaves_neither() {
    let folder = folder();
    for (script, wanted, cause) in [
        ("missing/job.sh", 4, "cannot write missing/job.sh"),
        ("missing/", 4, "folder"),
        (".", 4, "folder"),
        ("./new.x3d", 3, "different places"),
    ] {
        let command = format!("fit in.x3d --gpus 2 --force --write new.x3d --script {script}");
        let (status, _, error) = gridroom(folder.path(), &command);
        assert!(status == wanted && error.contains(cause), "{status} {error}");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }
}

#[test]
fn nothing_is_written_for_a_run_that_is_known_to_fail_unless_that_is_asked_for() {
    let folder = folder();
    let fit = |plan: &str, files: &str| gridroom(folder.path(), &format!("fit {plan} {files}"));
    for plan in [TOO_LARGE, "in.x3d --card mi250x"] {
        for files in ["--write new.x3d --script job.sh", "--write new.x3d --script - --force", "--write -"] {
            let (status, out, error) = fit(plan, files);
            assert!(status == 2 && out.is_empty() && error.contains("nothing was written"), "{status} {error}");
            assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
        }
    }
    let (status, _, error) = fit(TOO_LARGE, "--apply gpus --write new.x3d --script - --account a --program b");
    assert_eq!((status, error.as_str()), (0, "Wrote new.x3d\nRebuild with the latest x3d2.\n"));
    assert_eq!(fit(TOO_LARGE, "--anyway --write new.x3d").0, 3, "it replaces nothing");
    let (status, _, error) = fit(TOO_LARGE, "--force --anyway --write new.x3d --script job.sh");
    assert!(status == 0 && error.contains("Does not fit") && folder.path().join("job.sh").exists(), "{error}");
}

#[test]
fn a_request_that_cannot_be_met_is_bad_input() {
    let folder = folder();
    for (arguments, cause) in [
        ("--lock 4", "only 3 axes"),
        ("--lock y", "its place in the grid"),
        ("--apply 99", "--apply 99"),
        ("--apply 0", "gpus, grid"),
        ("--apply gpus --card mi250x", "needs CUDA"),
        ("--gpus 32 --script -", "--write"),
        ("--guard", "--script"),
        ("--script - --time 30", "not a time"),
        ("--script - --cluster alps --time 2d", "up to 24:00:00"),
        ("--cluster missing.toml", "cannot read missing.toml"),
    ] {
        let (status, out, error) = gridroom(folder.path(), &format!("fit in.x3d {arguments}"));
        assert!(status == 3 && out.is_empty() && error.contains(cause), "{arguments}: {status} {error}");
    }
}

#[test]
fn an_answer_that_only_a_risk_spoils_is_given_in_every_form_and_never_applied() {
    let folder = folder();
    fs::write(folder.path().join("in.x3d"), CHANNEL.replace("n_output", "ghost_cells = 2, n_output")).unwrap();
    let fit = |options: &str| gridroom(folder.path(), &format!("fit in.x3d --card a100-40gb{options}"));
    let answer = json(folder.path(), "fit in.x3d --card a100-40gb");
    assert!(answer["fewest_gpus"].is_null() && answer["largest_grid"].is_null(), "{answer}");
    for risky in [&answer["fewest_risky"], &answer["largest_risky"]] {
        assert_eq!((&risky["verdict"], &risky["risks"][0]["id"]), (&"borderline".into(), &"unknown_key".into()));
        let accepted = format!("estimate {} --set accept=unknown_key", risky["link"].as_str().unwrap());
        assert_eq!(gridroom(folder.path(), &accepted).0, 0);
    }
    let (gpus, text, markdown) = (&answer["fewest_risky"]["gpus"], fit("").1, fit(" --markdown").1);
    assert!(text.contains(&format!("But for a risk: {gpus} GPU")) && text.contains("`ghost_cells`"), "{text}");
    assert!(markdown.contains(&format!("but for a risk: 640x385x384 on {gpus} GPU")), "{markdown}");
    assert!(markdown.contains("\n  - Risk unknown\\_key: "), "{markdown}");
    for (status, _, error) in [fit(" --apply gpus"), fit(" --apply grid")] {
        assert!(status == 3 && error.contains("Only a risk stands in the way: `unknown_key`"), "{error}");
    }
}

#[test]
fn the_answer_comes_first_in_every_form() {
    let (folder, asked) = (folder(), "fit --workload x3d2 --grid 2048^3 --cluster leonardo");
    let fewest = &json(folder.path(), asked)["fewest"];
    let count = format!("{} GPUs in {} nodes", fewest["gpus"], fewest["nodes"]);
    assert!(fewest["host"]["bytes"].is_u64() && fewest["host"]["verdict"] == "fits", "{fewest}");
    let [text, markdown] = ["", " --markdown"].map(|form| gridroom(folder.path(), &format!("{asked}{form}")).1);
    assert!(text.starts_with(&format!("{count}: the fewest that fit x3d2, 2048x2048x2048, on Leonardo")), "{text}");
    let single = gridroom(folder.path(), &format!("{asked} --set precision=single")).1;
    assert!(single.lines().next().unwrap().contains("fit x3d2 in single precision, 2048x"), "{single}");
    assert!(
        markdown.contains(&format!("#### On {count}\n\n**Fits**")) && markdown.contains("| **Total** |"),
        "{markdown}"
    );
    assert!(gridroom(folder.path(), "fit in.x3d --cluster lumi").1.starts_with("No GPU count"));
}

#[test]
fn a_script_whose_risk_no_count_avoids_says_what_would() {
    let asked = "fit --workload x3d2 --grid 4096^3 --cluster perlmutter";
    let first = gridroom(folder().path(), asked).1;
    assert!(first.starts_with("1024 GPUs in 256 nodes, but with a risk (thin_slabs)"), "{first}");
    let (status, script, _) = gridroom(folder().path(), &format!("{asked} --gpus 1024 --script -"));
    assert!(status == 0 && script.contains("4 planes a rank") && script.contains("To avoid it: "), "{script}");
    assert!(script.contains("export NVSHMEM_SYMMETRIC_SIZE=") && !script.contains("fixed_heap"), "{script}");
}

#[test]
fn a_plan_is_not_written_where_the_script_expects_the_codes_input() {
    let (status, _, error) = gridroom(folder().path(), "fit --workload x3d2 --grid 256^3 --write input.x3d --script -");
    assert!(status == 3 && error.contains("x3d2 cannot read a plan"), "{error}");
}

#[test]
fn no_script_is_written_that_no_queue_takes() {
    let asked = "fit --workload x3d2 --grid 4096^3 --cluster leonardo --gpus 2048 --script -";
    let (status, out, error) = gridroom(folder().path(), asked);
    assert!(status == 2 && out.is_empty() && error.contains("65 to 256 nodes"), "{error}");
    assert!(gridroom(folder().path(), &format!("{asked} --anyway")).1.contains("no queue that takes 512 nodes"));
}

#[test]
fn a_clusters_file_is_listed_used_and_carried_by_the_link() {
    let folder = folder();
    let listed = json(folder.path(), "clusters");
    let polaris = listed.as_array().unwrap().iter().find(|cluster| cluster["id"] == "polaris").unwrap();
    assert_eq!((&polaris["scheduler"], &polaris["queues"][0]["min_nodes"]), (&"pbs".into(), &10.into()));
    let file = gridroom(folder.path(), "clusters polaris --file").1;
    fs::write(folder.path().join("ours"), file.replace("a100-40gb", "h2000")).unwrap();
    assert!(gridroom(folder.path(), "clusters ours").2.contains("did you mean `h200`"));
    fs::write(folder.path().join("ours"), file.replace("a100-40gb", "h200").replace("capacity", "ours")).unwrap();
    assert_eq!(json(folder.path(), "clusters ours")[0]["card"], "h200");
    assert!(gridroom(folder.path(), "estimate ours").2.contains("give it with `--cluster FILE`"));
    let rows = gridroom(folder.path(), "sweep in.x3d --vary cluster=polaris,ours --json").1;
    let cards =
        Vec::from_iter(rows.lines().map(|row| serde_json::from_str::<Value>(row).unwrap()["capacity"].as_u64()));
    assert!(cards[0] < Some(40 << 30) && cards[1] > Some(128 << 30), "{rows}");
    let link = json(folder.path(), "estimate in.x3d --cluster ours")["link"].as_str().unwrap().to_owned();
    fs::remove_file(folder.path().join("ours")).unwrap();
    let script = gridroom(folder.path(), &format!("fit {link} --script -")).1;
    assert!(script.contains("#PBS -q ours\n") && script.contains("H200"), "{script}");
}
