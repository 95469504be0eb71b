//! A log beside its run's plan.

use gridroom_model::{
    Catalog, Plan,
    explain::{AgainstPlan, Likeness},
    search::Search,
};

use crate::*;

const PLAN: &str = r#"
workload = "custom"
grid = [1000, 1000, 1031]
card = "h100-80gb"
cuda = "13.0"
array = [
    { name = "velocity", count = 3 },
    { name = "spectra", kind = "spectral", count = 8 },
    { name = "mask", size = "100 * 1024 * 1024 + 5" },
    { name = "copy", size = "3GiB", memory = "host" },
]
"#;

fn search(text: &str, keys: &[(&str, &str)]) -> Search {
    let plan = Plan::from_toml(text).unwrap().with(keys.iter().copied()).unwrap();
    Search::new(&plan, &Catalog::bundled(), None).unwrap()
}

fn beside(log: &str, search: &Search) -> AgainstPlan {
    diagnose(log).against(&search.current().plan, &search.current().estimate, &Catalog::bundled(), None)
}

fn against(log: &str, keys: &[(&str, &str)]) -> AgainstPlan {
    beside(log, &search(PLAN, keys))
}

fn cupy(bytes: u64) -> String {
    CUPY.replace("8,589,934,592", &bytes.next_multiple_of(512).to_string())
}

#[test]
fn the_buffer_is_found_through_the_allocators_and_the_messages_rounding() {
    let cases: &[(String, &[_])] = &[
        (cupy(8_248_000_000), &[("velocity", Likeness::Same)]),
        (cupy(8_256_000_000), &[("spectra", Likeness::Same)]),
        (cupy(3 * 8_248_000_000), &[("velocity", Likeness::Together)]),
        (cupy(8_250_000_000), &[]),
        (cupy(3 << 30), &[]),
        (TORCH.replace("2.00 GiB", "7.68 GiB"), &[("velocity", Likeness::Same)]),
        (TORCH.replace("2.00 GiB", "102.00 MiB"), &[("mask", Likeness::Same)]),
        ("Unable to allocate 3.00 GiB for an array with shape (2,)".into(), &[("copy", Likeness::Same)]),
    ];
    for (log, expected) in cases {
        let buffers = against(log, &[]).buffers;
        assert_eq!(Vec::from_iter(buffers.iter().map(|buffer| (&*buffer.id, buffer.likeness))), *expected, "{log}");
    }
}

#[test]
fn a_work_area_is_a_buffer_too() {
    let search = search(&format!("{PLAN}fft = [{{ direction = 'forward' }}]"), &[]);
    let buffers = beside(&cupy(search.current().estimate.line("fft_work").unwrap().requested.get()), &search).buffers;
    assert!(buffers.iter().any(|buffer| buffer.id == "fft_work"), "{buffers:?}");
}

#[test]
fn the_fewest_gpus_are_doubted_where_the_estimate_has_room_for_a_run_that_died() {
    let (explained, fewest) = (against(CUPY, &[]), search(PLAN, &[]).fewest_gpus());
    assert_eq!((explained.is_contradicted, &*explained.fewest_line(&fewest)), (false, "2 GPUs (Fits)"));

    for (log, words) in [(CUPY, "has room and does not explain"), (OOM_KILL, "Set `host_memory`")] {
        let unexplained = against(log, &[("gpus", "4")]);
        assert!(
            unexplained.is_contradicted && unexplained.remarks.concat().contains(words),
            "{:?}",
            unexplained.remarks
        );
        assert_eq!(unexplained.fewest_line(&fewest), "2 GPUs, by the plan alone");
    }
}

#[test]
fn the_plan_gives_the_heaps_size_and_shows_another_card() {
    let search = search(PLAN, &[("array.velocity.allocator", "symmetric"), ("gpus", "4")]);
    let (heap, enough) = (beside(HEAP, &search), search.current().estimate.heap.unwrap().enough.get());
    assert!(enough >= 3 * 8_248_000_000 / 4);
    assert!(heap.remarks.concat().contains(&format!("NVSHMEM_SYMMETRIC_SIZE={}M", enough >> 20)), "{:?}", heap.remarks);

    let names_card = |card| against(TORCH, &[("card", card)]).remarks.concat().contains("The log's card has 79.10 GiB");
    assert_eq!(["h100-80gb", "h200"].map(names_card), [false, true]);
}
