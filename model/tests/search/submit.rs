use gridroom_model::{
    Plan,
    clusters::Cluster,
    submit::{Guard, Script, SetupStep, steps},
};

use crate::{ARRAYS, TAYLOR_GREEN, plan, search};

fn script(plan: &Plan, script: Script) -> String {
    script.write(plan, &search(plan).current().estimate).expect("the script can be written")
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
    let export = SetupStep::Export { name: "NVSHMEM_DISABLE_NCCL", value: "1".into() };
    assert_eq!(steps(&from, &to), [SetupStep::Rebuild("-DSINGLE_PREC=ON".into()), export]);
    assert_eq!(steps(&to, &to), []);
    assert_eq!(SetupStep::Rebuild("without DEBUG".into()).to_string(), "Rebuild without DEBUG.");
    assert!(script(&to, Script::default()).contains("\nexport NVSHMEM_DISABLE_NCCL=1\n"));
    assert!(!script(&from, Script::default()).contains("export"));
}

/// Runs the script in bash as a job of two PBS nodes or six Slurm tasks, with functions that print what they are given.
#[cfg(unix)]
fn run(script: &str, guard_status: u8) -> (String, String, Option<i32>) {
    let stand_ins = format!(
        "gridroom() {{ printf '[%s]' \"$@\"; [ \"$2\" != - ] || cat; return {guard_status}; }}\n\
         srun() {{ printf '<%s>' \"$@\"; }}\nmpiexec() {{ srun \"$@\"; }}\nmodule() {{ :; }}\n\
         SLURM_NTASKS=6 PBS_O_WORKDIR=/ PBS_NODEFILE=/dev/fd/3\nexec 3<<<$'n1\\nn1\\nn2'\n"
    );
    let output = std::process::Command::new("bash").args(["-euc", &(stand_ins + script)]).output().expect("bash runs");
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    (out, err, output.status.code())
}

fn guarded(input_file: Option<&str>) -> Script<'_> {
    Script { input_file, guard: Some(Guard::default()), ..Script::default() }
}

#[test]
#[cfg(unix)]
fn the_guard_gets_the_file_and_the_schedulers_ranks_and_stops_the_job_only_on_status_2() {
    let plan = plan(TAYLOR_GREEN, &[("nccl", "false"), ("precision", "single"), ("cluster", "leonardo")]);
    let text = script(&plan, guarded(Some("a.x3d")));
    let asked = "[guard][a.x3d][--gpus][6][--program][./xcompact]\
                 [--set][cluster=leonardo][--set][nccl=false][--set][precision=single]";
    for status in [0, 1, 3, 4, 127] {
        let (out, err, ended) = run(&text, status);
        assert_eq!((out, ended), (format!("{asked}<./xcompact><a.x3d>"), Some(0)));
        assert_eq!(err.contains("cannot tell"), status != 0, "{err}");
    }
    assert_eq!(run(&text, 2), (asked.into(), String::new(), Some(2)));
}

#[test]
#[cfg(unix)]
fn pbs_takes_its_ranks_from_the_node_file() {
    let plan = plan(ARRAYS, &[("cluster", "polaris"), ("gpus", "47")]);
    let text = script(&plan, Script { account: Some("fluids"), ..guarded(None) });
    let head = "#!/bin/bash -l\n#PBS -N custom\n#PBS -l select=12:system=polaris\n#PBS -l place=scatter\n\
                #PBS -l filesystems=home:eagle\n#PBS -q prod\n#PBS -l walltime=01:00:00\n#PBS -A fluids\n";
    assert!(text.starts_with(head) && !text.contains("SBATCH") && !text.contains("srun"), "{text}");
    let (out, ..) = run(&text, 0);
    assert!(out.starts_with("[guard][-][--gpus][7]"), "{out}");
    assert!(out.ends_with("<-n><7><--ppn><4><--depth=8><--cpu-bind><depth><./your_program>"), "{out}");
}

#[test]
#[cfg(unix)]
fn a_users_text_stays_text() {
    let odd = "Re=180 'run' $(echo x) `echo y`\nEND_OF_PLAN\n#SBATCH --nodes=9\r\n#PBS -q z\necho z \\";
    let name = odd.replace(char::is_control, " ");
    let (program, file) = ("my dir/$solver", "-it's; a *.x3d");
    for id in ["leonardo", "polaris"] {
        let cluster = Cluster { name: name.clone(), notes: vec![odd.into()], ..Cluster::named(id).unwrap().clone() };
        let plan = plan(TAYLOR_GREEN, &[("title", odd), ("cluster", &cluster.as_setting())]);
        let [beside_file, alone] = [Some(file), None].map(|file| {
            let text = script(&plan, Script { program: Some(program), remarks: &[odd.into()], ..guarded(file) });
            assert!(text.contains("Re-180-run-echo-x-") && !text.contains('\r'), "{text}");
            assert!(!text.contains("\n#SBATCH --nodes=9") && !text.contains("\n#PBS -q z"), "{text}");
            let (out, err, _) = run(&text, 0);
            assert_eq!(err, "");
            out
        });
        assert!(beside_file.starts_with(&format!("[guard][./{file}]")), "{beside_file}");
        assert!(beside_file.contains(&format!("[cluster={}]", cluster.as_setting())), "{beside_file}");
        assert!(beside_file.ends_with(&format!("<{program}><./{file}>")), "{beside_file}");
        assert!(alone.contains(&plan.to_toml()), "{alone}");
    }
    let plan = plan(ARRAYS, &[]);
    for script in [Script { account: Some(odd), ..guarded(None) }, Script { queue: Some("a b"), ..guarded(None) }] {
        assert!(script.write(&plan, &search(&plan).current().estimate).is_err());
    }
}

#[test]
fn each_centre_gets_what_it_asks_for() {
    type Parts = &'static [&'static str];
    let cases: [(&str, &str, &str, Parts, Parts); 10] = [
        (
            TAYLOR_GREEN,
            "perlmutter-80gb",
            "8",
            &["--constraint=gpu&hbm80g\n", "--qos=regular\n", "Not confirmed"],
            &["--mem"],
        ),
        (TAYLOR_GREEN, "perlmutter", "8", &["--constraint=gpu\n", "PROVIDER=cxi\n", "VMM=1\n", "_SIZE="], &["hbm80g"]),
        (ARRAYS, "perlmutter", "8", &["MPICH_GPU_SUPPORT_ENABLED=1\n"], &["export NVSHMEM"]),
        (TAYLOR_GREEN, "juwels", "8", &["--gres=gpu:4\n", "CUDA_VISIBLE_DEVICES=0,1,2,3\n"], &["export NVSHMEM"]),
        (TAYLOR_GREEN, "alps", "8", &["--partition=normal\n"], &["--gpus-per-task", "Not confirmed"]),
        (ARRAYS, "alps", "8", &["srun --gpus-per-task=1 "], &[]),
        (ARRAYS, "lumi", "16", &["--partition=standard-g\n", "map_cpu:49,57,"], &["--cpus-per-task"]),
        (ARRAYS, "lumi", "15", &["plane=8"], &["map_cpu"]),
        (ARRAYS, "leonardo", "260", &["--qos=boost_qos_bprod\n", "--cpus-per-task=8\n"], &["--mem"]),
        // Half of 494 GB.
        (TAYLOR_GREEN, "leonardo", "2", &["--mem=235557M\n"], &["--qos"]),
    ];
    for (file, cluster, gpus, wanted, unwanted) in cases {
        let text = script(&plan(file, &[("cluster", cluster), ("gpus", gpus)]), Script::default());
        assert!(wanted.iter().all(|part| text.contains(part)), "{text}");
        assert!(!unwanted.iter().any(|part| text.contains(part)), "{text}");
    }
}

#[test]
fn a_run_that_needs_more_than_its_share_of_the_host_asks_for_it() {
    let host =
        "workload = 'custom'\ngrid = [8]\ncluster = 'leonardo'\narray = [{}, { size = '190GiB', memory = 'host' }]";
    let asked = |changes: &[_]| script(&plan(host, changes), Script::default());
    // With 2 GiB for the process itself, and the margin.
    assert!(asked(&[]).contains("--mem=206955M\n"), "{}", asked(&[]));
    assert!(asked(&[("host_memory", "300GiB")]).contains("--mem=307200M\n"));
}

#[test]
fn a_program_in_the_home_folder_is_found_where_the_job_runs() {
    let text = script(&plan(TAYLOR_GREEN, &[]), Script { program: Some("~/my bin/xcompact"), ..Script::default() });
    assert!(text.ends_with("srun ~/'my bin/xcompact' input.x3d\n"), "{text}");
}
