use gridroom_model::{
    Plan,
    submit::{Script, Step, steps},
};

use crate::{ARRAYS, TAYLOR_GREEN, plan, search};

fn script(plan: &Plan, script: Script) -> String {
    script.slurm(plan, &search(plan).current().estimate)
}

#[test]
fn nodes_ranks_and_gpus_agree() {
    // Ranks, ranks on a card and the node's cards; then nodes, tasks, tasks a node and GPUs a node.
    for (given, expected) in [
        (["1", "", ""], [1, 1, 1, 1]),
        (["16", "", "4"], [4, 16, 4, 4]),
        (["5", "", "4"], [2, 5, 3, 3]),
        (["3", "", "8"], [1, 3, 3, 3]),
        (["16", "2", "4"], [2, 16, 8, 4]),
        (["3", "2", "4"], [1, 3, 3, 2]),
    ] {
        let changes: Vec<_> = ["gpus", "ranks_per_gpu", "gpus_per_node"].into_iter().zip(given).collect();
        let text = script(&plan(ARRAYS, &changes), Script::default());
        for (name, value) in ["nodes", "ntasks", "ntasks-per-node", "gpus-per-node"].into_iter().zip(expected) {
            assert!(text.contains(&format!("#SBATCH --{name}={value}\n")), "{given:?}\n{text}");
        }
    }
}

#[test]
fn what_the_file_cannot_hold_goes_to_the_job_or_the_build() {
    let from = plan(TAYLOR_GREEN, &[]);
    let to = from.with([("nccl", "false"), ("precision", "single"), ("time_intg", "AB2")]).unwrap();
    let export = Step::Export { name: "NVSHMEM_DISABLE_NCCL", value: "1".into() };
    assert_eq!(steps(&from, &to), [Step::Rebuild("-DSINGLE_PREC=ON".into()), export]);
    assert_eq!(steps(&to, &to), []);
    assert_eq!(Step::Rebuild("without DEBUG".into()).to_string(), "Rebuild without DEBUG.");
    assert!(script(&to, Script::default()).contains("\nexport NVSHMEM_DISABLE_NCCL=1\n"));
    assert!(!script(&from, Script::default()).contains("export"));
}

/// Runs the script in bash, with `gridroom` and `srun` as functions that print what they are given.
#[cfg(unix)]
fn run(script: &str, guard_status: u8) -> (String, Option<i32>) {
    let stand_ins = format!("gridroom() {{ cat; return {guard_status}; }}\nsrun() {{ printf '<%s>' \"$@\"; }}\n");
    let output = std::process::Command::new("bash").args(["-ec", &(stand_ins + script)]).output().expect("bash runs");
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    (String::from_utf8_lossy(&output.stdout).into_owned(), output.status.code())
}

#[test]
#[cfg(unix)]
fn the_guard_gets_the_whole_plan_and_stops_the_job_only_on_status_2() {
    let plan = plan(TAYLOR_GREEN, &[("nccl", "false"), ("precision", "single"), ("cluster", "leonardo")]);
    let text = script(&plan, Script { guard: true, ..Script::default() });
    for status in [0, 1, 3, 4, 127] {
        assert_eq!(run(&text, status), (plan.to_toml() + "<./xcompact><input.x3d>", Some(0)));
    }
    assert_eq!(run(&text, 2), (plan.to_toml(), Some(2)));
}

#[test]
#[cfg(unix)]
fn a_users_text_stays_text() {
    let title = "Re=180 'run' $(echo x) `echo y`\nEND_OF_PLAN\n#SBATCH --nodes=9\r\necho z \\";
    let plan = plan(TAYLOR_GREEN, &[("title", title)]);
    let (program, file) = ("my dir/$solver", "-it's; a *.x3d");
    let text = script(&plan, Script { program: Some(program), input_file: Some(file), guard: true });
    let (printed, _) = run(&text, 0);
    assert_eq!(Plan::from_toml(printed.strip_suffix(&format!("<{program}><./{file}>")).unwrap()).unwrap(), plan);
    assert!(text.contains("#SBATCH --job-name=Re-180-run-echo-x-"));
    assert!(!text.contains("\n#SBATCH --nodes=9") && !text.contains('\r'));
}

#[test]
fn a_program_in_the_home_folder_is_found_where_the_job_runs() {
    let text = script(&plan(TAYLOR_GREEN, &[]), Script { program: Some("~/my bin/xcompact"), ..Script::default() });
    assert!(text.ends_with("srun ~/'my bin/xcompact' input.x3d\n"), "{text}");
}
