//! `gridroom learn` with a command.

use std::fs;

use serde_json::Value;

use super::Folder;

/// What `code.toml` gives for the arrays that the stand-in solver holds at its peak, at a size that it never ran.
fn fields_at(folder: &Folder, options: &str) -> u64 {
    let estimate = folder.run(&format!("gridroom estimate code.toml --card h200 --json {options}"));
    let estimate: Value = serde_json::from_str(&estimate.out).expect("it is JSON");
    assert_eq!(estimate["risks"], Value::Array(Vec::new()), "{}", folder.read("code.toml"));
    let lines = estimate["lines"].as_array().expect("it has lines").iter();
    let fields = lines.filter(|line| line["label"].as_str().is_some_and(|name| name.contains("make_fields")));
    fields.filter_map(|line| line["requested"].as_u64()).sum()
}

#[test]
fn one_command_learns_a_parallel_program_and_leaves_its_checkpoint_alone() {
    let folder = Folder::new();
    folder.write("checkpoint", "old");
    folder.write("case.template", "{nx} {ny} {nz} {scalars}\n");
    let run = folder.run(
        "MULTIPLE=2 gridroom learn --unconfined --input case.template --set scalars=0,1,3 --keep runs --out code.toml \
         -- mpirun -n {gpus} sh -c 'program solver $(cat case)'",
    );
    assert_eq!(run.status, 0, "{}", run.err);
    run.says("[2/12] 211x100x135 on 2 ranks");
    run.says("skipped, since it ended with status 2");
    assert_eq!(fs::read_dir(folder.path("runs")).unwrap().count(), 12);
    assert_eq!((folder.names().len(), folder.read("checkpoint").as_str()), (4, "old"));
    assert_eq!(fields_at(&folder, "--grid 1000x900x1001 --gpus 8"), 2 * 8 * 1002 * 902 * 128);
}

#[test]
fn a_program_that_never_runs_has_its_own_words_shown() {
    let folder = Folder::new();
    let run = folder.run("gridroom learn --unconfined --out code.toml -- sh -c 'echo no licence for {nx}; exit 5'");
    run.says("ran at none of these sizes. At 64 it ended with status 5.\n  no licence for 64");
    assert_eq!((run.status, folder.names()), (3, vec![]));
}

#[test]
fn what_the_program_would_never_be_told_is_refused_and_so_is_an_unconfined_run() {
    let folder = Folder::new();
    for (rest, cause) in [
        ("--unconfined -- program solver 8 8 8", "has {nx}"),
        ("--unconfined -- program solver {nx} 8 {nz}", "has {ny}"),
        ("--unconfined --set scalars=1,2 -- program take {nx}", "has {scalars}"),
        ("--unconfined --gpus 1,2 -- program take {nx}", "has {gpus}"),
        ("-- /no/such/srun program take {nx}", "--unconfined"),
        ("run.jsonl --grid 64^3", "cannot be used with"),
    ] {
        let run = folder.run(&format!("gridroom learn --out code.toml {rest}"));
        run.says(cause);
        assert_eq!(run.status, 3);
    }
}
