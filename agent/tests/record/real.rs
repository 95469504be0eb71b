//! Runs as the user makes them.

use std::{
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
    thread,
    time::Duration,
};

use serde_json::json;

use super::{Folder, MIB};

#[test]
fn a_run_gives_its_allocations_plans_and_true_use_and_computes_what_it_did() {
    let folder = Folder::new();
    let run = folder.record("--grid 30x20x10 --set scalars=2 -- program solver {nx} {ny} {nz} {scalars}").complete();
    let header = json!({ "recording": 1, "grid": [30, 20, 10], "ranks": 1, "parameters": { "scalars": 2 },
        "card": "NVIDIA H200", "cufft": "12.0.0", "dry": false, "pool": "none", "program": "program" });
    assert_eq!(run.lines[0], header);
    assert_eq!(run.all("take", "bytes"), [67_584, 67_584, 18_000, 2304, 9600, 9600, 9600]);
    assert_eq!(run.all("free", "id"), [5, 6, 7]);
    assert_eq!(run.all("take", "in_fft").iter().position(|in_fft| *in_fft == true), Some(3));
    assert_eq!((run.all("fft", "n"), run.all("fft", "type")), (vec![json!([30, 20, 10])], vec![json!("D2Z")]));
    assert_eq!(run.all("name", "name"), ["make_fields", "solver", "transform", "solver"]);
    // The kernel's code came with no event.
    assert_eq!(run.all("used", "used"), [516 * MIB]);
    assert_eq!((run.out.as_str(), folder.read("checkpoint").as_str()), ("42\n42\n42\n", "new"));
    assert_eq!(folder.names(), ["checkpoint", "run.jsonl"]);

    let again = folder.record("-- program solver 8 8 8").complete();
    assert_eq!(again.all("take", "site"), run.all("take", "site"));
}

#[test]
fn a_module_that_alone_sees_its_libraries_is_recorded() {
    let run = Folder::new().record("-- program linked").complete();
    let ops = Vec::from_iter(run.lines[1..].iter().filter_map(|line| line["op"].as_str()).filter(|op| *op != "name"));
    // Released pages stay until they are unmapped.
    assert_eq!(ops, ["take", "take", "take", "fft", "free", "fft_free", "free", "fft", "host", "end"]);
    assert_eq!(run.all("take", "bytes"), [10_240, 2 * MIB, 2304]);
    let half = json!({ "rank": 0, "op": "fft", "n": [64, 32], "type": "C2C", "batch": 5, "work": 5006,
        "precision": "half", "strided": true, "plan": 2, "used": 504 * MIB });
    assert!(run.lines.contains(&half), "{:?}", run.lines);
}

#[test]
fn two_functions_under_one_name_stay_apart() {
    let run = Folder::new().record("-- program streams").complete();
    assert_eq!((run.all("take", "kind"), run.out.as_str()), (vec![json!("async"); 2], "per-thread stream\n"));
}

#[test]
fn every_rank_is_recorded_and_a_missing_one_leaves_it_incomplete() {
    let folder = Folder::new();
    let run = folder.record("-- mpirun -n 3 program take 100").complete();
    assert_eq!((&run.lines[0]["ranks"], run.all("take", "rank")), (&json!(3), vec![json!(0), json!(1), json!(2)]));

    let run = folder.run("ELSEWHERE=2 gridroom record --out run.jsonl -- mpirun -n 3 program take 100");
    run.says("only 2 of 3 ranks were seen");
    assert_eq!((run.status, run.all("end", "status")), (0, vec![]));

    let run = folder.run("mpirun -n 2 gridroom record --out run.jsonl -- program take 100");
    run.says("put the launcher after `--`");
}

#[test]
fn threads_and_forked_children_lose_no_event() {
    for program in ["program", "on-old-glibc"] {
        let run = Folder::new().record(&format!("-- {program} threads 500 10")).complete();
        let count = |bytes: u64| run.all("take", "bytes").iter().filter(|its| **its == bytes).count();
        assert_eq!((count(1000), count(7)), (2000, 10), "{program}");
    }
}

#[test]
fn programs_in_turn_do_not_add_up() {
    let run = Folder::new().record("-- sh -c 'program take 100; program take 200'").complete();
    let changes = run.lines.iter().filter_map(|line| Some((line["op"].as_str()?, line["id"].as_u64()?)));
    assert_eq!(Vec::from_iter(changes), [("take", 1), ("free", 1), ("take", 2)]);
    assert_eq!(run.most_used(), Some(502 * MIB));
}

#[test]
fn a_long_run_gives_a_short_recording() {
    let run = Folder::new().record("-- program threads 10000").complete();
    assert!(run.lines.len() < 10_100, "{} lines", run.lines.len());
    assert!(!run.all("skipped", "events").is_empty());
}

#[test]
fn a_failure_passes_through_and_leaves_what_was_seen() {
    let folder = Folder::new();
    let run = folder.record("-- program crash 100");
    assert_eq!(
        (run.status, run.all("take", "bytes"), run.all("end", "status")),
        (137, vec![json!(100)], vec![json!(137)])
    );

    let run = folder.record("-- program take 2000000000");
    assert_eq!((run.status, run.all("failed", "bytes")), (9, vec![json!(2_000_000_000)]));
    run.says("incomplete: it ended with status 9");

    let run = folder.record("-- true");
    run.says("no allocation on a GPU was seen");
    assert_eq!((run.status, run.lines.len()), (0, 1));
}

#[test]
fn a_failure_that_a_script_hides_leaves_it_incomplete() {
    let folder = Folder::new();
    for (program, cause) in [
        ("crash 100", "rank 0 was ended by a signal"),
        ("quit 7", "rank 0 ended with status 7"),
        ("threads 1 1; program take 100; program quit 0; program solver 8 8 8 9000000", "ended with status 9"),
    ] {
        let run = folder.record(&format!("-- sh -c 'program {program} | cat'"));
        run.says(cause);
        assert_eq!((run.status, run.all("end", "status")), (0, vec![]));
    }
    folder.record("-- sh -c 'program quit 0 | cat'").complete();
    folder.record("-- sh -c 'program crash 1; program take 100'").complete();
}

#[test]
fn the_program_is_named_and_not_its_arguments() {
    let folder = Folder::new();
    folder.write("case10.in", "");
    folder.write("job.sh", "program take 100");
    for (command, name) in [("mpirun -n 1 program take 100 case10.in", "program"), ("sh job.sh case10.in", "job.sh")] {
        assert_eq!(folder.record(&format!("-- {command}")).lines[0]["program"], name);
    }
}

#[test]
fn only_a_recording_is_replaced_unasked() {
    let folder = Folder::new();
    folder.write("data.h5", "precious");
    folder.run("gridroom record --out data.h5 -- program take 8").says("data.h5 is not a recording");
    assert_eq!(folder.read("data.h5"), "precious");
    assert_eq!(folder.run("gridroom record --force --out data.h5 -- program take 8").status, 0);
}

/// `gridroom`, once its program has allocated, and that program's id.
fn waiting(folder: &Folder) -> (Child, String) {
    let mut command = folder.command("exec gridroom record --out run.jsonl -- program wait 100");
    let (mut child, mut pid) = (command.stdout(Stdio::piped()).spawn().expect("it starts"), String::new());
    BufReader::new(child.stdout.take().expect("it is piped")).read_line(&mut pid).expect("it prints its id");
    (child, pid)
}

fn terminate(pid: &str) {
    assert!(Command::new("sh").args(["-c", &format!("kill {pid}")]).status().expect("it starts").success());
}

#[test]
fn a_time_limit_reaches_the_program_and_the_recording_is_written() {
    let folder = Folder::new();
    let (mut child, _) = waiting(&folder);
    terminate(&child.id().to_string());
    assert_eq!(child.wait().unwrap().code(), Some(143));
    assert_eq!(folder.lines().last(), Some(&json!({ "op": "end", "status": 143 })));
    assert_eq!(folder.names(), ["run.jsonl"]);
}

#[test]
fn a_recording_is_there_even_if_gridroom_is_killed() {
    let folder = Folder::new();
    let (mut child, program) = waiting(&folder);
    let has_take = || folder.lines().iter().any(|line| line["op"] == "take");
    let has_come = (0..500).any(|_| has_take() || (thread::sleep(Duration::from_millis(100)), false).1);
    child.kill().and_then(|()| child.wait()).unwrap();
    terminate(&program);
    assert!(has_come && has_take() && folder.lines().iter().all(|line| line["op"] != "end"));
}

#[test]
fn the_hosts_peak_is_noted_and_no_secret_is() {
    let folder = Folder::new();
    let run = folder
        .run("TOKEN=hunter2 gridroom record --out run.jsonl -- env KEY=hunter2 program host 64 0 hunter2")
        .complete();
    assert!((64 * MIB..96 * MIB).contains(&run.all("host", "bytes")[0].as_u64().unwrap()));
    assert!(!folder.read("run.jsonl").contains("hunter2") && !folder.read("run.jsonl").contains('/'));
}

#[test]
fn a_frameworks_pool_is_turned_off_and_noted() {
    let folder = Folder::new();
    let pools = |options: &str| {
        let run = folder.record(&format!("{options} -- env MODULE=libc10_cuda.so program linked")).complete();
        json!([run.lines[0]["pool"], run.lines[0]["pool_off"]])
    };
    assert_eq!((pools(""), pools("--keep-pool")), (json!(["none", "torch"]), json!(["torch", null])));
}

#[test]
fn a_recording_fits_only_if_it_shows_the_whole_run() {
    let folder = Folder::new();
    for (command, status, risk) in [
        ("program solver 64 64 64", 0, ""),
        ("program crash 100", 1, "incomplete_recording"),
        ("env MODULE=libstatic.so program solver 64 64 64", 1, "unseen_plans"),
    ] {
        folder.record(&format!("-- {command}"));
        let estimate = folder.run("gridroom estimate run.jsonl --json");
        assert!(estimate.status == status && estimate.out.contains(risk), "{}{}", estimate.out, estimate.err);
    }
}

#[test]
fn cupy_loses_its_pool_and_the_sites_own_start_up_file_still_runs() {
    let folder = Folder::new();
    folder.write("site/sitecustomize.py", "print('site')");
    folder.write("site/cupy/__init__.py", "class cuda:\n    set_allocator = print");
    let script = "import importlib.util; importlib.util.find_spec('cupy'); import cupy";
    let run = folder.run(&format!("PYTHONPATH=site gridroom record --out run.jsonl -- python3 -c \"{script}\""));
    assert_eq!(run.out, "site\nNone\n", "{}", run.err);
}

#[test]
fn a_template_is_filled_and_never_replaces_a_file() {
    let folder = Folder::new();
    folder.write("case.in", "n = {nx}\r\n");
    folder.write("deck.template", "n = {ny}");
    for (input, command, seen) in [
        ("case.in", "cat case.in", "n = 5\r\n"),
        ("case.in", "cat {input}", "n = 5\r\n"),
        ("deck.template", "cat deck", "n = 6"),
    ] {
        assert_eq!(folder.record(&format!("--grid 5x6 --input {input} -- {command}")).out, seen);
    }
    folder.record("--grid 5x6 --input case.in -- true").says("would replace case.in");
    folder.run("gridroom record --out case.in -- cat case.in").says("which the run uses");
    assert_eq!(folder.read("case.in"), "n = {nx}\r\n");
    assert_eq!(folder.names(), ["case.in", "deck.template", "run.jsonl"]);
}

#[test]
fn bad_input_runs_nothing_and_keeps_the_earlier_recording() {
    let folder = Folder::new();
    folder.write("run.jsonl", r#"{"recording":1}"#);
    for (rest, cause) in [
        ("-- no-such-program", "cannot run `no-such-program`"),
        ("-- touch {nx}", "`{nx}` needs a value from --grid"),
        ("--set nx=4 -- touch ran", "`nx` is taken"),
        ("--gpus 0 -- touch ran", "at least 1"),
    ] {
        let run = folder.record(rest);
        run.says(cause);
        assert_eq!((run.status, run.lines), (3, vec![json!({ "recording": 1 })]));
    }
    folder.run("gridroom record --out nowhere/run.jsonl -- touch ran").says("cannot write nowhere/run.jsonl");
    assert_eq!(folder.names(), ["run.jsonl"]);
}
