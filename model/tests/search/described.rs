//! Searches and scripts for codes that a description gives.

use gridroom_model::{
    Plan,
    clusters::Cluster,
    search::Locks,
    submit::{Guard, Script, SetupStep, steps},
};

use crate::{ARRAYS, plan, search};

const FLUID: &str = "workload = 'fluidx3d'\ngrid = '1024^3'";

fn script(plan: &Plan, guard: Guard) -> String {
    let script = Script { guard: Some(guard), ..Script::default() };
    script.write(plan, &search(plan).current().estimate).expect("the script can be written")
}

#[test]
fn the_largest_grid_fills_the_card_however_little_a_point_takes() {
    for (entry, grid) in
        [("bytes_per_point = 2", "64^3"), ("bytes_per_point = 2", "8192^3"), ("size = 'nx * ny * nz / 8'", "512^3")]
    {
        let plan = plan(&format!("workload = 'custom'\ngrid = '{grid}'\n[[array]]\n{entry}"), &[]);
        let estimate = search(&plan).largest_grid(Locks::default()).expect("some grid fits").estimate;
        assert!(estimate.total.high() > estimate.budget.scale(9, 10), "{entry}: {:?}", estimate.total);
    }
}

#[test]
fn there_is_no_largest_grid_where_no_size_depends_on_it() {
    assert_eq!(search(&plan(ARRAYS, &[("array.0.size", "1GiB")])).largest_grid(Locks::default()), None);
}

#[test]
fn no_count_beyond_a_node_is_proposed_for_one_process() {
    let fewest = search(&plan(FLUID, &[("grid", "16384^3")])).fewest_gpus();
    assert_eq!(fewest.best(), None);
    assert!(fewest.obstacle().is_some_and(|why| why.contains("one node")), "{:?}", fewest.obstacle());
}

#[test]
fn a_refusal_by_the_card_is_not_put_down_to_cufft() {
    let rules = |text, changes| {
        Vec::from_iter(search(&plan(text, changes)).fewest_gpus().refused.into_iter().map(|refused| refused.rule))
    };
    assert_eq!(rules(ARRAYS, &[("grid", "128x8x8"), ("card", "v100-16gb"), ("cuda", "13.0")]), ["card"]);
}

#[test]
fn one_process_is_one_task_with_all_the_gpus() {
    for cluster in ["leonardo", "alps", ""] {
        let text = script(&plan(FLUID, &[("cluster", cluster), ("gpus", "3")]), Guard::default());
        for part in ["--nodes=1\n", "--ntasks=1\n", "--ntasks-per-node=1\n", "--gpus 3 "] {
            assert!(text.contains(part), "{part}\n{text}");
        }
        assert!(text.contains("gpu:3\n") || text.contains("--gpus-per-node=3\n"), "{text}");
        assert!(!text.contains("--gpus-per-task") && !text.contains("must choose"), "{text}");
    }
}

#[test]
fn a_script_says_when_each_rank_must_choose_its_gpu() {
    let says = |(cluster, gpus)| {
        script(&plan(ARRAYS, &[("cluster", cluster), ("gpus", gpus)]), Guard::default()).contains("must choose its own")
    };
    assert_eq!([("polaris", "4"), ("polaris", "1"), ("alps", "4")].map(says), [true, false, false]);
}

#[test]
fn a_changed_parameter_is_a_step_and_stands_in_the_script() {
    let [from, to] = ["fp32", "fp16"].map(|storage| plan(FLUID, &[("storage", storage)]));
    assert_eq!(steps(&from, &to), [SetupStep::Edit { key: "storage".into(), value: "fp16".into() }]);
    let text = script(&to, Guard { plan_file: Some(("run.toml", &from)), folder: None });
    assert!(text.contains("with storage = fp16") && text.contains("the values below"), "{text}");
    let text = script(&to, Guard { plan_file: Some(("run.toml", &to)), folder: None });
    assert!(text.contains("the input as it is now"), "{text}");
}

#[test]
fn what_only_describes_the_code_is_no_step() {
    let to = plan(ARRAYS, &[("let", "{ spare = 3 }"), ("uncertainty", "5"), ("about", "Mine.")]);
    assert_eq!(steps(&plan(ARRAYS, &[]), &to), []);
}

#[test]
fn pytorchs_setting_is_exported_under_both_its_names() {
    let text = script(&plan(ARRAYS, &[("pool", "torch"), ("expandable_segments", "true")]), Guard::default());
    assert!(text.contains("export PYTORCH_ALLOC_CONF=") && text.contains("export PYTORCH_CUDA_ALLOC_CONF="), "{text}");
}

#[test]
fn a_cluster_cannot_set_a_variable_that_changes_what_fits() {
    let read = |name| {
        Cluster::from_toml(&format!(
            "name = 'Ours'\ncard = 'h200'\ngpus_per_node = 4\n[nvshmem_environment]\n{name} = '1'"
        ))
    };
    for (name, key) in [("NVSHMEM_SYMMETRIC_SIZE", "`nvshmem_heap`"), ("CUPY_GPU_MEMORY_LIMIT", "`pool_fraction`")] {
        assert!(read(name).is_err_and(|error| error.message.contains(key)), "{name}");
    }
    assert!(read("NVSHMEM_DEBUG").is_ok());
}
