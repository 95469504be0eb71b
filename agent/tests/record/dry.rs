//! Dry runs, and what keeps them from the user's files.

use serde_json::json;

use super::{Folder, MIB, Outcome};

/// The prefixes that run `gridroom` as this kernel is, and without Landlock.
const KERNELS: [&str; 2] = ["", "program old-kernel 1"];

/// `None` where this machine cannot confine a run in that way, as in many containers.
fn confined(folder: &Folder, kernel: &str, rest: &str) -> Option<Outcome> {
    let run = folder.run(&format!("{kernel} gridroom record --dry --out run.jsonl {rest}"));
    let is_refused = run.err.contains("neither Landlock nor a mount namespace");
    assert!(!is_refused || folder.run("unshare --user --map-root-user --mount true").status != 0, "{}", run.err);
    (!is_refused).then_some(run)
}

#[test]
fn a_dry_run_traces_more_than_the_card_holds_and_is_checked_at_a_small_size() {
    let run = Folder::new().record("--dry --unconfined --grid 2046^3 -- program solver {nx} {ny} {nz}").complete();
    run.says("a dry and a real run at 128x128x128 took the same memory");
    assert_eq!((&run.lines[0]["dry"], &run.lines[0]["dry_check"]), (&json!(true), &json!("same")));
    assert_eq!(run.out, "0\n0\n0\n");
    let sizes = Vec::from_iter(run.all("take", "bytes").iter().filter_map(|bytes| bytes.as_u64()));
    assert_eq!(sizes[0], 64 << 30);
    let pages: u64 = sizes[..5].iter().map(|bytes| bytes.next_multiple_of(2 * MIB)).sum();
    assert_eq!(run.most_used(), Some(506 * MIB + pages));
}

#[test]
fn mapped_and_pooled_memory_beyond_the_card_is_shared_too() {
    let folder = Folder::new();
    let run = folder.record("--dry --unconfined -- program map 65598").complete();
    assert_eq!((run.all("take", "bytes"), run.all("free", "id")), (vec![json!(65_598 * MIB)], vec![json!(1)]));
    assert_eq!(run.most_used(), Some((500 + 65_598) * MIB));

    let run = folder.record(&format!("--dry --unconfined -- program streams {}", 4000 * MIB + 1)).complete();
    assert_eq!(run.most_used(), Some((502 + 4032) * MIB));
}

#[test]
fn a_size_that_is_counted_on_the_card_is_found_out() {
    let folder = Folder::new();
    let run = folder.record("--dry --unconfined --grid 1000 -- program counted {nx}");
    run.says(
        "do not trust this dry run, since one at 1000 differs from a real one: only the real run allocated 344000",
    );
    assert_eq!(run.lines[0]["dry_check"], "differs");

    let run = folder.record("--dry --unconfined -- program counted 1000");
    run.says("not compared with a real one");
    assert_eq!(run.lines[0].get("dry_check"), None);
}

#[test]
fn a_dry_run_that_waits_for_a_kernel_is_found_out() {
    let folder = Folder::new();
    // Only the small runs wait, so that the large one ends.
    let script = "if [ {nx} -lt 5000000 ]; then program converge 8; else program take 8; fi";
    let run = folder.record(&format!("--dry --unconfined --grid 5000000 -- sh -c '{script}'"));
    run.says("far longer than the real run");
    assert_eq!(run.lines[0]["dry_check"], "differs");
}

#[test]
fn a_confined_run_sees_its_inputs_and_changes_no_file() {
    for kernel in KERNELS {
        let (folder, elsewhere) = (Folder::new(), Folder::new());
        let large = "old".repeat(1 << 20);
        for (name, text) in
            [("checkpoint", "old"), ("output/fields", "old"), ("restart", &large), ("mesh/points", "seen ")]
        {
            folder.write(name, text);
        }
        elsewhere.write("results", "old");
        let (here, there) = (folder.path(""), elsewhere.path("results"));
        let (here, there) = (here.display(), there.display());
        let script = format!(
            "cat mesh/points; head -c 3 restart; echo new > output/fields && echo new > $TMPDIR/notes && program solver 8 8 8 \
             || exit; echo new > restart; truncate -s 0 restart {there}; rm {here}/checkpoint; mv {there} .; touch {here}/made; true"
        );
        let Some(run) = confined(&folder, kernel, &format!("-- sh -c '{script}'")) else { continue };
        assert!(run.complete().out.starts_with("seen old"));
        assert_eq!([folder.read("checkpoint"), folder.read("output/fields"), elsewhere.read("results")], ["old"; 3]);
        assert!(folder.read("restart") == large);
        assert_eq!(folder.names(), ["checkpoint", "mesh", "output", "restart", "run.jsonl"]);
    }
}

#[test]
fn what_cannot_be_confined_is_refused() {
    let folder = Folder::new();
    for (kernel, command, cause) in [
        ("program old-kernel 0", "touch ran", "neither Landlock nor a mount namespace"),
        ("", "/no/such/srun -n 4 touch ran", "`srun` would start it outside"),
        ("", "sh -c 'cd .; /no/such/srun touch ran'", "`srun` would start it outside"),
        ("", "mpirun --hostfile nodes touch ran", "`mpirun` would start it outside"),
        ("SLURM_JOB_NUM_NODES=2", "mpirun -n 2 touch ran", "`mpirun` would start it outside"),
    ] {
        let run = folder.run(&format!("{kernel} gridroom record --dry --out run.jsonl -- {command}"));
        run.says(cause);
        assert_eq!((run.status, folder.names()), (3, vec![]));
    }
    folder.run("program old-kernel 0 gridroom record --dry --unconfined --out run.jsonl -- program take 8").complete();
}

#[test]
fn a_rank_that_a_daemon_starts_is_stopped() {
    let (folder, daemon) = (Folder::new(), Folder::new());
    // The daemon takes its orders and its environment from the confined run's output, as Slurm's does from srun.
    let [orders, done] = ["orders", "done"].map(|name| daemon.path(name).display().to_string());
    let job = format!("export -p; echo touch {}; echo exit; cat {done}", folder.path("ran").display());
    let line = format!(
        "mkfifo {orders} {done}; (sh < {orders}; timeout 20 sh -c ': > {done}') & \
         gridroom record --dry --out run.jsonl -- sh -c '{job}' > {orders}"
    );
    if confined(&Folder::new(), "", "-- true").is_some() {
        folder.run(&line).says("it started ranks outside the confinement");
        assert_eq!(folder.names(), ["run.jsonl"]);
    }
}

#[test]
fn a_run_that_would_swamp_the_node_is_stopped() {
    let run = Folder::new().record("--dry --unconfined --host-limit 100MiB -- mpirun -n 2 program host 64 60");
    run.says("stopped when its host memory passed 100 MiB");
    assert_eq!((run.status, run.all("end", "status")), (137, vec![json!(137)]));
}

#[test]
fn a_run_that_would_fill_the_disk_is_stopped() {
    let folder = Folder::new();
    let mount = "mount -t tmpfs -o size=64m small . && cd $PWD";
    folder.write("job", &format!("{mount} && exec \"$@\""));
    if folder.run("unshare --user --map-root-user --mount sh job true").status == 0 {
        let record =
            "gridroom record --dry --unconfined --out run.jsonl -- sh -c 'head -c 56M /dev/zero > out; sleep 60'";
        let run = folder.run(&format!("unshare --user --map-root-user --mount sh job {record}"));
        run.says("stopped when its output had nearly filled the disk");
    }
}
