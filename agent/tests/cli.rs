//! The real binary as a shell or a script meets it: statuses, streams, and input that is wrong.

#![allow(clippy::unwrap_used)]

mod common;

use std::{fs, io, process::Command};

use common::binary;
use gridroom_model::{Catalog, limits};
use serde_json::{Value, json};
use tempfile::TempDir;

/// Three arrays of 1 GiB and a transform.
const PLAN: &str = "workload = 'custom'\ngrid = [512, 512, 512]\n[[array]]\nname = 'u'\ncount = 3\n[[fft]]\n";

/// A working folder that holds [`PLAN`] as `plan.toml`, on a machine that shows no GPU.
struct Shell(TempDir);

#[derive(Debug, PartialEq)]
struct Outcome {
    status: Option<i32>,
    out: String,
    err: String,
}

impl Shell {
    fn new() -> Self {
        let shell = Self(tempfile::tempdir().unwrap());
        shell.write("plan.toml", PLAN);
        shell
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), contents).unwrap();
    }

    fn command(&self, line: &str) -> Command {
        let mut command = binary();
        command.current_dir(&self.0).args(line.split_whitespace());
        command.env("HOME", self.0.path()).env("CUDA_VISIBLE_DEVICES", "");
        command
    }

    fn run(&self, line: &str) -> Outcome {
        finish(&mut self.command(line))
    }
}

fn finish(command: &mut Command) -> Outcome {
    let (status, out, err) = common::finish(command);
    Outcome { status: Some(status), out, err }
}

impl Outcome {
    #[track_caller]
    fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("{self:?}"))
    }

    #[track_caller]
    fn is_refusal(&self, cause: &str) {
        let is_only_error = self.out.is_empty() || self.json()["error"].is_string();
        assert!(self.status == Some(3) && is_only_error && self.err.contains(cause), "{cause}: {self:?}");
    }
}

#[test]
fn the_status_is_the_verdict() {
    let shell = Shell::new();
    for (options, status, verdict) in [
        ("", 0, "fits"),
        ("--margin 99", 1, "borderline"),
        ("--capacity 2GiB", 2, "does-not-fit"),
        ("--card mi250x --set needs_cuda=true", 2, "unsupported"),
    ] {
        let outcome = shell.run(&format!("estimate plan.toml --json {options}"));
        assert_eq!((outcome.status, &outcome.json()["verdict"]), (Some(status), &json!(verdict)));
        let text = shell.run(&format!("estimate plan.toml {options}"));
        assert_eq!((text.status, text.err.as_str()), (Some(status), ""));
    }
}

#[test]
fn bad_usage_is_3_and_never_the_2_of_a_run_that_does_not_fit() {
    let shell = Shell::new();
    for (line, cause) in [
        ("", "Usage"),
        ("estimat plan.toml", "'estimate'"),
        ("estimate", "FILE|LINK"),
        ("estimate plan.toml --gpu 2", "--gpus"),
        ("estimate plan.toml --gpus two", "two"),
        ("estimate plan.toml --gpus 0", "at least 1"),
        ("estimate plan.toml --margin 100", "percentage"),
        ("estimate plan.toml --capacity 80", "give a unit"),
        ("estimate plan.toml --static --build", "cannot be used with"),
        ("estimate missing.toml", "cannot read missing.toml"),
        ("estimate .", "cannot read ."),
        ("estimate -", "empty"),
        ("fft 512", "--type"),
        ("fft 512 --type D2Z --batch 0", "at least 1"),
        ("completions csh", "bash"),
    ] {
        shell.run(line).is_refusal(cause);
    }
}

#[test]
fn a_near_miss_is_named() {
    let shell = Shell::new();
    shell.run("estimate plan.toml --card h100-80g").is_refusal("did you mean `h100-80gb`?");
    shell.run("estimate plan.toml --card H100").is_refusal("`h100-80gb`, `h100-pcie`");
    shell.run("fft 512 --type D2Z --card a100-40g").is_refusal("did you mean `a100-40gb`?");
    shell.run("estimate plan.toml --set ncl=false").is_refusal("did you mean `nccl`?");
    shell.run("estimate plan.toml --precision singel").is_refusal("did you mean `single`?");
    shell.write("slip.toml", PLAN.replace("count", "cuont"));
    shell.run("estimate slip.toml").is_refusal("line 5: array.0.cuont: unknown key `cuont`; did you mean `count`?");
}

#[test]
fn the_version_and_the_help_are_answers() {
    let shell = Shell::new();
    let out = format!("gridroom {}\n", env!("CARGO_PKG_VERSION"));
    assert_eq!(shell.run("--version"), Outcome { status: Some(0), out, err: String::new() });
    let help = shell.run("--help");
    assert!(help.status == Some(0) && help.out.contains("Exit status"), "{help:?}");
}

#[test]
fn completions_hold_the_commands_that_the_help_shows() {
    let shell = Shell::new();
    for name in ["bash", "zsh", "fish"] {
        let Outcome { status, out, err } = shell.run(&format!("completions {name}"));
        assert!(status == Some(0) && out.contains("calibrate") && out.contains("capacity"), "{name}: {err}");
    }
    shell.write("script", shell.run("completions bash").out);
    let ask =
        ". ./script; COMP_WORDS=(gridroom ''); COMP_CWORD=1; _gridroom gridroom '' gridroom; echo ${COMPREPLY[@]}";
    let offered = finish(Command::new("bash").current_dir(&shell.0).args(["-c", ask]));
    assert!(offered.out.contains(" estimate ") && !offered.out.contains("worker"), "{offered:?}");
}

#[test]
fn colour_is_left_out_of_a_pipe_and_under_no_color() {
    let shell = Shell::new();
    let is_coloured = |variables: &[&str]| {
        let variables = variables.iter().map(|name| (name, "1"));
        finish(shell.command("estimate plan.toml").envs(variables)).out.contains('\x1b')
    };
    assert!(!is_coloured(&[]));
    assert!(is_coloured(&["CLICOLOR_FORCE"]));
    assert!(!is_coloured(&["CLICOLOR_FORCE", "NO_COLOR"]));
}

#[test]
fn a_closed_pipe_changes_no_status() {
    let shell = Shell::new();
    let closed = || io::pipe().unwrap().1;
    for (line, status) in [
        ("estimate plan.toml", 0),
        ("estimate plan.toml --json --capacity 2GiB", 2),
        ("fit plan.toml", 0),
        ("fft 512^3 --type D2Z", 0),
        ("cards", 0),
        ("completions bash", 0),
        ("--help", 0),
    ] {
        let outcome = finish(shell.command(line).stdout(closed()));
        assert_eq!((outcome.status, outcome.err.as_str()), (Some(status), ""), "{line}");
    }
    assert_eq!(finish(shell.command("estimate missing.toml").stderr(closed())).status, Some(3));
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_a_failure() {
    let full = fs::File::options().write(true).open("/dev/full").unwrap();
    let outcome = finish(Shell::new().command("estimate plan.toml --json").stdout(full));
    assert!(outcome.status == Some(4) && outcome.err.contains("No space"), "{outcome:?}");
}

#[test]
fn cards_have_the_capacity_that_cuda_sees() {
    let shell = Shell::new();
    let (table, cards) = (shell.run("cards").out, shell.run("cards --json").json());
    for id in ["h100-80gb", "h200", "a100-40gb", "a100-64gb"] {
        let card = cards.as_array().unwrap().iter().find(|card| card["id"] == id).unwrap();
        let estimate = shell.run(&format!("estimate plan.toml --json --card {id}")).json();
        assert_eq!(card["capacity"], estimate["capacity"], "{id}");
    }
    let row = |id| table.lines().find(|line| line.trim_start().starts_with(id)).unwrap();
    assert!(row("h200").contains("139.80 GiB") && row("h200").contains("measured"), "{table}");
    assert!(row("mi250x").contains("borrowed"), "{table}");
}

#[test]
fn fft_takes_a_grid_as_people_type_it() {
    let shell = Shell::new();
    let answer = |grid| finish(shell.command("fft --type D2Z --cufft 12.0.0 --json").arg(grid)).json();
    let plain = answer("1023x1023x1023");
    assert_eq!((&plain["version"], &plain["refused"]), (&json!(1), &json!(false)));
    assert!(plain["work"].as_u64() > Some(1023 * 1023 * 512 * 16), "an odd length needs over a spectrum: {plain}");
    for grid in ["1023,1023,1023", "1023^3", "1023³", "1023 × 1023 × 1023", "1023 1023 1023"] {
        assert_eq!(answer(grid), plain, "{grid}");
    }
    assert!(shell.run("fft 1023^3 --type d2z").out.contains("1023x1023x1023"));
    shell.run("fft 512x --type D2Z").is_refusal("not a grid");
}

#[test]
fn fft_keeps_16_bit_plans_to_cuffts_limits() {
    let shell = Shell::new();
    let answer = |plan: &str| shell.run(&format!("fft {plan} --type R2C --cuda 12.1 --json")).json();
    for (plan, cause) in [
        ("48x262144 --precision half", "powers of two"),
        ("64x262144 --batch 512 --precision bfloat16", "2^32"),
        ("64x262144 --precision bfloat16 --card v100-16gb", "compute capability 8.0"),
    ] {
        let answer = answer(plan);
        assert!(answer["refused"] == true && answer["reason"].to_string().contains(cause), "{answer}");
    }
    let (half, single) = (answer("64x262144 --precision half"), answer("64x262144"));
    assert!(half["evidence"] == "bounded" && half["high"].as_u64() > single["high"].as_u64(), "{half}");
    shell.run("fft 64 --type Z2Z --precision half").is_refusal("double precision");
}

#[test]
fn fft_reads_a_list_as_windows_saves_it() {
    let shell = Shell::new();
    let list = "{\"n\":[512,512],\"batch\":64,\"type\":\"D2Z\",\"note\":\"é\"}\n\n{\"n\":[100003],\"type\":\"C2C\"}";
    shell.write("list", format!("\u{feff}{}", list.replace('\n', " \r\n")));
    let one_by_one = ["512x512 --batch 64 --type D2Z", "100003 --type C2C"];
    let one_by_one = one_by_one.map(|plan| shell.run(&format!("fft {plan} --json")).json().to_string());
    let listed = shell.run("fft --list list --json");
    let lines = listed.out.lines().map(|line| serde_json::from_str::<Value>(line).unwrap().to_string());
    assert_eq!(lines.collect::<Vec<_>>(), one_by_one, "{}", listed.err);

    shell.write(
        "list",
        list.replace("512", "512.0").replace("64", "64.0").replace("[100003]", "100003").replace('\n', "\r"),
    );
    assert_eq!(shell.run("fft --list list --json"), listed);

    for bad in ["{\"n\":[0],\"type\":\"D2Z\"}", "{\"n\":[8],\"type\":\"D2D\"}", "512x512"] {
        shell.write("list", format!("{list}\r\n{bad}\r\n"));
        shell.run("fft --list list --json").is_refusal("list: line 4: ");
    }
    shell.write("list", r#"{"n":[75,75,200],"batch":64,"batch":1,"type":"D2Z"}"#);
    shell.run("fft --list list").is_refusal("line 1: a key is given twice");
    for (saved, cause) in [(&b"\x1f\x8b\x08\0"[..], "compressed"), (b"\xff\xfe{\0", "UTF-16")] {
        shell.write("list", saved);
        shell.run("fft --list list").is_refusal(cause);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn fft_goes_through_a_list_larger_than_its_memory() {
    let shell = Shell::new();
    let line = format!("{}\n", json!({ "n": [512, 512], "type": "D2Z", "note": "-".repeat(4000) }));
    shell.write("list", line.repeat(3000));
    let limited = |script: &str| {
        let mut bash = Command::new("bash");
        bash.args(["-c", &format!("ulimit -d 8000; {script}"), env!("CARGO_BIN_EXE_gridroom")]);
        finish(bash.current_dir(&shell.0))
    };
    let one = shell.run("fft 512x512 --type D2Z --json").out;
    for script in [r#""$0" fft --list list --json"#, r#"cat list | "$0" fft --list - --json"#] {
        let listed = limited(script);
        assert!(listed.out == one.repeat(3000), "{script}: {}", listed.err);
    }
    limited(r#""$0" fft --list <(cat list; echo oops)"#).is_refusal("line 3001: ");
    limited(r#"tr -d '\n' < list | "$0" fft --list -"#).is_refusal("line 1: it is longer than the limit of 1048576");
    shell.run("fft --list .").is_refusal("cannot read .");
}

#[test]
fn a_plan_too_large_for_a_link_gets_its_answer_and_no_link() {
    let shell = Shell::new();
    let mut random = fastrand::Rng::with_seed(1);
    let name = |_| String::from_iter((0..200).map(|_| random.alphanumeric()));
    let arrays = String::from_iter((0..1024).map(name).map(|name| format!("[[array]]\nname = '{name}'\n")));
    shell.write("long.toml", format!("workload = 'custom'\ngrid = [8, 8]\n{arrays}"));
    let json = shell.run("estimate long.toml --json").json();
    assert_eq!((&json["verdict"], json.get("link")), (&json!("fits"), Some(&Value::Null)));
    let text = shell.run("estimate long.toml --public-url https://example.org/").out;
    assert!(text.contains("No link: this plan is too large") && !text.contains("#v1."));
}

#[test]
fn what_needs_a_gpu_fails_in_one_line_without_one() {
    let shell = Shell::new();
    for line in ["calibrate", "calibrate --out profile.json", "estimate plan.toml --build"] {
        let Outcome { status, out, err } = shell.run(line);
        assert_eq!((status, out.as_str(), err.lines().count()), (Some(4), "", 1), "{line}: {err}");
    }
    assert_eq!(fs::read_dir(&shell.0).unwrap().count(), 1, "nothing is left beside the plan");
}

#[test]
fn a_calibration_replaces_only_a_profile() {
    let shell = Shell::new();
    let Outcome { status, err, .. } = shell.run("calibrate --out plan.toml");
    assert!(status == Some(3) && err.contains("plan.toml exists and is not a profile"), "{err}");
    shell.write("old.json", include_str!("../../profiles/h200-cufft-12.0.0.json"));
    assert_eq!(shell.run("calibrate --out old.json").status, Some(4), "only the GPU is missing");
}

#[test]
fn a_probe_without_a_gpu_gives_no_verdict() {
    for command in ["estimate plan.toml --probe", "estimate plan.toml --json --probe", "fit plan.toml --probe"] {
        let probed = Shell::new().run(command);
        assert!(probed.status == Some(4) && !probed.out.to_lowercase().contains("fits"), "{probed:?}");
        assert!(probed.err.contains("--probe"), "{}", probed.err);
    }
}

#[test]
fn a_printed_link_gives_the_same_estimate() {
    let shell = Shell::new();
    let options = "--card h200 --gpus 2 --margin 10 --set title=Größe --public-url https://example.org/";
    let printed = shell.run(&format!("estimate plan.toml {options}")).out;
    let link = printed.lines().find_map(|line| line.strip_prefix("Link: ")).unwrap();
    let mut sent = shell.run(&format!("estimate plan.toml --json {options}")).json();
    sent["link"].take();
    let (start, end) = link.split_at(76);
    shell.write("mail.txt", format!("\u{feff}<{start}\r\n{end}>\r\n"));
    let fragment = link.split_once('#').unwrap().1;
    shell.write("notepad.txt", format!("\u{feff}{fragment}\r\n"));
    for source in [link, fragment, "mail.txt", "notepad.txt"] {
        let mut received = shell.run(&format!("estimate {source} --json")).json();
        received["link"].take();
        assert_eq!(received, sent, "{source}");
    }
}

#[test]
fn people_get_a_link_only_to_a_page_that_is_served_and_scripts_unless_they_want_none() {
    let shell = Shell::new();
    for command in ["estimate plan.toml", "fit plan.toml", "fit plan.toml --markdown"] {
        let has_link = |options: &str| shell.run(&format!("{command} {options}")).out.contains("#v1.");
        let options = ["", "--public-url https://example.org/", "--public-url https://example.org/ --no-link"];
        assert_eq!(options.map(has_link), [false, true, false], "{command}");
    }
    assert!(shell.run("estimate plan.toml --json").json()["link"].is_string());
    assert_eq!(shell.run("estimate plan.toml --json --no-link").json().get("link"), Some(&Value::Null));
    assert!(!shell.run("fit plan.toml --json --no-link").out.contains("#v1."));
}

#[test]
fn with_json_an_error_is_json_too() {
    let shell = Shell::new();
    shell.write("slip.toml", PLAN.replace("count", "cuont"));
    let slip = shell.run("estimate slip.toml --json");
    let message = "slip.toml: line 5: array.0.cuont: unknown key `cuont`; did you mean `count`?";
    assert_eq!(
        slip.json(),
        json!({ "version": 1, "error": message, "key": "array.0.cuont", "line": 5, "column": null })
    );
    assert_eq!(slip.err, format!("gridroom: {message}\n"));
    for (line, status, cause) in [
        ("fit --json plan.toml --gpu 2", 3, "unexpected argument '--gpu' found"),
        ("fft 0 --type D2Z --json", 3, "at least 1"),
        ("estimate plan.toml --probe --json", 4, "--probe measured nothing"),
    ] {
        let outcome = shell.run(line);
        assert!(outcome.status == Some(status) && outcome.json()["error"].to_string().contains(cause), "{outcome:?}");
    }
}

#[test]
fn a_link_that_is_cut_short_or_newer_is_refused() {
    let shell = Shell::new();
    let sent = shell.run("estimate plan.toml --json").json();
    let link = sent["link"].as_str().unwrap();
    for kept in [link.len() - 1, link.len() / 2, 40] {
        shell.run(&format!("estimate {}", &link[..kept])).is_refusal("cut short");
    }
    shell.run(&format!("estimate {}", link.split_once('#').unwrap().0)).is_refusal("holds no plan");
    shell.run(&format!("estimate {}", link.replace("#v1.", "#v2."))).is_refusal("upgrade gridroom");
}

#[test]
fn a_profile_is_used_unless_it_is_newer_or_damaged() {
    let shell = Shell::new();
    let catalog = Catalog::bundled();
    let (_, file) = catalog.profiles().find(|(card, _)| card.id == "h200").unwrap();
    let with = |profile: String| {
        shell.write("node.json", profile);
        shell.run("estimate plan.toml --profile node.json --json")
    };
    let pretty = serde_json::to_string_pretty(file).unwrap().replace('\n', "\r\n");
    assert_eq!(with(format!("\u{feff}{pretty}")).json()["basis"]["profile"], json!(file.id()));
    with(json!({ "version": 2, "facts": [] }).to_string()).is_refusal("upgrade gridroom");
    with(file.to_json().replace("NVIDIA", "Nvidia")).is_refusal("edited or damaged");
    with(file.to_json()[..1000].to_owned()).is_refusal("node.json: this is not a usable gridroom profile");
    shell.write("newer.toml", format!("version = 2\n{PLAN}"));
    shell.run("estimate newer.toml").is_refusal("upgrade gridroom");
}

#[test]
fn input_beyond_a_limit_is_refused_by_that_limit() {
    let shell = Shell::new();
    let padded = |size: u64| format!("{PLAN}#{}", "-".repeat(size as usize - PLAN.len() - 1));
    shell.write("large", padded(limits::INPUT_BYTES.most));
    assert_eq!(shell.run("estimate large").status, Some(0));
    shell.write("large", padded(limits::INPUT_BYTES.most.max(limits::PROFILE_BYTES.most) + 1));
    let long_link = format!("estimate https://example.org/#v1.{}", "A".repeat(limits::LINK_CHARACTERS.most as usize));
    for (line, limit) in [
        ("estimate large", limits::INPUT_BYTES),
        ("estimate /dev/zero", limits::INPUT_BYTES),
        ("estimate plan.toml --profile large", limits::PROFILE_BYTES),
        (&long_link, limits::LINK_CHARACTERS),
        ("estimate plan.toml --gpus 2000000", limits::GPUS),
        ("estimate plan.toml --set grid=99999999999x2", limits::AXIS_LENGTH),
        ("fft 1000000^3 --type Z2Z", limits::POINTS),
    ] {
        shell.run(line).is_refusal(&format!("limit of {}", limit.most));
    }
}

#[test]
fn every_listed_code_gives_a_plan_that_fits() {
    let shell = Shell::new();
    let codes = shell.run("codes --json").json();
    assert!(codes.as_array().unwrap().len() > 5, "{codes}");
    for code in codes.as_array().unwrap() {
        let name = code["name"].as_str().unwrap();
        for flag in ["", "--formulas"].into_iter().take(if code["about"].is_null() { 1 } else { 2 }) {
            shell.write("new.toml", shell.run(&format!("new {name} {flag}")).out);
            let outcome = shell.run("estimate new.toml");
            assert_eq!(outcome.status, Some(0), "{name} {flag}: {outcome:?}");
        }
    }
    shell.run("new fluid3d").is_refusal("did you mean `fluidx3d`");
    shell.run("new x3d2 --formulas").is_refusal("no description");
}

#[test]
fn a_codes_keys_are_listed_with_their_values_and_defaults() {
    let shell = Shell::new();
    let text = shell.run("codes X3D2").out;
    assert!(text.contains("time_intg = AB1 | AB2 | AB3 | AB4 | RK1 | RK2 | RK3 | RK4 (unless set: AB3)"), "{text}");
    for (code, key, default) in
        [("hila", "field.N.gathered", "true"), ("cans", "scalars", "0"), ("cans", "margin", "5")]
    {
        let keys = shell.run(&format!("codes {code} --json")).json();
        assert_eq!(keys.as_array().unwrap().iter().find(|row| row["key"] == key).unwrap()["default"], default);
    }
    shell.run("codes fluid3d").is_refusal("did you mean `fluidx3d`");
}

#[test]
fn a_formula_that_fails_is_named_with_its_file_line_and_column() {
    let shell = Shell::new();
    shell.write("code.toml", "workload = 'custom'\r\ngrid = [8, 8]\r\n[[array]]\r\nsize = '1GiB / (ranks - 2)'\r\n");
    for command in ["estimate", "fit"] {
        shell
            .run(&format!("{command} code.toml --gpus 2"))
            .is_refusal("code.toml: line 4, column 14: array.0.size: division");
    }
}

#[test]
fn an_error_that_cannot_be_printed_keeps_its_status() {
    let full = fs::File::options().write(true).open("/dev/full").unwrap();
    assert_eq!(finish(Shell::new().command("estimate absent.toml").stderr(full)).status, Some(3));
}

#[test]
fn a_hubs_folder_is_in_the_home_unless_a_variable_names_another() {
    let shell = Shell::new();
    let (home, other) = (shell.0.path(), shell.0.path().join("other"));
    finish(shell.command("token new").env("XDG_DATA_HOME", "not/absolute"));
    finish(shell.command("token new").env("XDG_DATA_HOME", &other));
    assert!([home.join(".local/share"), other].iter().all(|base| base.join("gridroom/hub.sqlite").exists()));
}
