//! Job scripts as they run, on a node with the stand-in's 8 GiB cards or with none.

use std::{fs, path::Path, process::Command};

use tempfile::TempDir;

use crate::LIBRARIES;

const VORTEX: &str = include_str!("../../../examples/x3d2-taylor-green.x3d");
const ARRAYS: &str = "workload = 'custom'\ngrid = '1024^3'\narray = [{ name = 'u', count = 4 }]\n";

struct Job(TempDir);

impl Job {
    /// Writes `job.sh` in a folder that has `in.x3d` and `plan.toml`.
    fn new(arguments: &str) -> Self {
        let job = Self(tempfile::tempdir().expect("there is a temporary folder"));
        job.edit("in.x3d", VORTEX).edit("plan.toml", ARRAYS);
        let mut command = Command::new(env!("CARGO_BIN_EXE_gridroom"));
        command.current_dir(&job.0).env("PATH", "/bin").arg("fit").args(arguments.split(' '));
        let output = command.args(["--script", "job.sh"]).output().expect("it starts");
        assert!(output.status.success(), "{output:?}");
        job
    }

    fn edit(&self, name: &str, text: &str) -> &Self {
        fs::write(self.0.path().join(name), text).expect("it can be written");
        self
    }

    /// Whether the code was started, and all that was printed. Only the script says where gridroom is.
    fn run(&self, ranks: u32, libraries: &Path) -> (bool, String) {
        let mut command = Command::new("/bin/bash");
        command.args(["-c", "srun() { echo started; }; . ./job.sh 2>&1"]).current_dir(&self.0).env_clear();
        // An empty list hides any real card.
        command.env("PATH", "/usr/bin:/bin").env("LD_LIBRARY_PATH", libraries).env("CUDA_VISIBLE_DEVICES", "");
        let output = command.env("SLURM_NTASKS", ranks.to_string()).output().expect("bash runs");
        let printed = String::from_utf8_lossy(&output.stdout).into_owned();
        let has_started = printed.ends_with("started\n");
        assert_eq!(output.status.code(), Some(if has_started { 0 } else { 2 }), "{printed}");
        (has_started, printed)
    }

    #[track_caller]
    fn expect(&self, ranks: u32, starts: bool, words: &str) -> &Self {
        let (has_started, printed) = self.run(ranks, Path::new("/nowhere"));
        assert!(has_started == starts && printed.contains(words), "{printed}");
        self
    }
}

fn vortex(length: u32) -> String {
    let line = VORTEX.lines().find(|line| line.contains("dims_global")).expect("it has a grid");
    VORTEX.replace(line, &format!("dims_global = {length}, {length}, {length}"))
}

#[test]
fn the_input_is_read_as_it_is_when_the_job_starts_and_the_ranks_are_the_schedulers() {
    let job = Job::new("in.x3d --cluster leonardo --precision single");
    job.expect(1, true, "Fits").edit("in.x3d", &vortex(1024)).expect(1, false, "It would fit on 2 GPUs");
    job.expect(2, true, "1024x1024x1024, on 2 GPUs").expect(3, false, "do not divide");
    job.edit("in.x3d", "&domain_settings").expect(1, true, "cannot tell whether this run fits");
}

#[test]
fn a_plans_file_is_read_again_under_the_options_that_changed_it() {
    for (arguments, file) in [("", "plan.toml"), (" --write new.toml", "new.toml")] {
        let job = Job::new(&format!("plan.toml --card a100-40gb{arguments}"));
        let text = fs::read_to_string(job.0.path().join(file)).unwrap();
        job.expect(1, true, "A100 40 GB")
            .edit(file, &text.replace("count = 4", "count = 6"))
            .expect(1, false, "Does not");
    }
    Job::new("plan.toml --card a100-40gb --set array.u.count=2").expect(1, true, "Fits: 16.");
}

#[test]
fn without_a_file_of_the_users_the_one_that_the_code_will_read_is_judged() {
    let job = Job::new("--workload x3d2 --grid 512^3 --cluster leonardo");
    job.expect(1, true, "There is no input.x3d").edit("input.x3d", &vortex(1024)).expect(1, false, "1024x1024x1024");
}

#[test]
fn a_grid_that_outgrows_the_scripts_fixed_heap_is_stopped() {
    let job = Job::new("in.x3d --cluster perlmutter-80gb --gpus 4 --grid 512^3 --write run.x3d");
    job.expect(4, true, "Fits").edit("run.x3d", &vortex(1024)).expect(4, false, "fixed heap");
}

#[test]
fn the_card_is_the_nodes_whether_smaller_or_larger_than_planned() {
    let (has_started, printed) = Job::new("plan.toml --cluster perlmutter-80gb").run(1, &LIBRARIES);
    assert!(!has_started && printed.contains("this node's") && printed.contains("of 8.00 GiB"), "{printed}");
    let job = Job::new("plan.toml --grid 512^3 --capacity 2GiB --anyway");
    let (has_started, printed) = job.expect(1, false, "of 2.00 GiB").run(1, &LIBRARIES);
    assert!(has_started && printed.contains("Fits"), "{printed}");
}

#[test]
fn only_a_certain_failure_stops_a_job() {
    // 96 GiB is too much only for the card that was assumed, and 320 GiB for any.
    let job = Job::new("plan.toml");
    job.edit("plan.toml", &ARRAYS.replace("= 4", "= 12")).expect(1, true, "cannot tell whether");
    job.edit("plan.toml", &ARRAYS.replace("= 4", "= 40")).expect(1, false, "Does not fit");
    Job::new("plan.toml --capacity 33GiB").expect(1, true, "Borderline");
    Job::new("--workload hila --grid 64^4 --card h200 --anyway").expect(1, true, "Nothing says which fields");
    Job::new("plan.toml --no-guard").edit("plan.toml", &ARRAYS.replace("= 4", "= 40")).expect(1, true, "");
}

#[test]
fn the_cards_and_the_host_memory_are_those_that_slurm_granted() {
    let job = Job::new("in.x3d --grid 256^3 --write small.x3d");
    let guard = |line: &str, nodes, memory| {
        let line = format!("guard {}/{line}", job.0.path().display());
        crate::gridroom(
            &Vec::from_iter(line.split(' ')),
            &[("SLURM_JOB_NUM_NODES", nodes), ("SLURM_MEM_PER_NODE", memory)],
        )
    };
    // Each rank takes 4 GiB, and a node has two cards of 8.
    assert_eq!(guard("plan.toml --gpus 8", "4", "0").0, 0);
    let (status, out, _) = guard("plan.toml --gpus 8", "1", "0");
    assert!(status == 2 && out.contains("4 ranks share each"), "{out}");
    assert_eq!(guard("small.x3d --cluster leonardo", "1", "64000").0, 0);
    let (status, out, _) = guard("small.x3d --cluster leonardo", "1", "100");
    assert!(status == 2 && out.contains("host"), "{out}");
}
