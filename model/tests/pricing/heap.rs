//! NVSHMEM's heap: steps of 512 MiB, of which it keeps about 3.9 MiB for each team.

use gridroom_model::{
    Bytes, Catalog, Estimate, Plan, Span,
    Verdict::{Borderline, DoesNotFit, Fits},
};

use crate::{catalog_with, cufftmp_costs, described, estimate, estimate_in, line, risks, with};

/// A symmetric array of `mib`, beside 32 teams unless `keys` say otherwise.
fn symmetric(mib: u64, keys: &str) -> Plan {
    let entries = format!("array = [{{ name = 'u', size = '{mib}MiB', allocator = 'symmetric' }}]");
    with(&described(&entries, "card=h100-80gb cuda=12.9 nvshmem=3.4.5 node_links=pcie nccl=false"), keys)
}

/// The steps that the heap is expected to take, and the most.
fn steps(estimate: &Estimate) -> [u64; 2] {
    let heap = line(estimate, "heap") + line(estimate, "u");
    [heap.expected(), heap.high()].map(|size| size.get().div_ceil(512 << 20))
}

#[test]
fn a_node_that_may_have_multicast_keeps_twice_the_teams() {
    for (keys, taken) in [
        ("", [1, 1]),
        ("node_links=nvlink", [1, 1]),
        ("node_links=nvswitch", [2, 2]),
        ("node_links=", [1, 2]),
        ("node_links=nvswitch card=a100-80gb", [1, 1]),
        ("node_links=nvswitch card=h100-pcie", [1, 1]),
        ("node_links=nvswitch card=ours capacity=80GiB", [2, 2]),
        ("nvshmem=3.5.0", [2, 2]),
        ("nvshmem= cuda=12.6", [1, 1]),
    ] {
        assert_eq!(steps(&estimate(&symmetric(300, keys))), taken, "{keys}");
    }
    // 128 teams leave 15 MiB of the first step, less 1 MiB for each further rank.
    let on = |mib, gpus: u32| steps(&estimate(&symmetric(mib, &format!("nvshmem=3.5.0 gpus={gpus} gpus_per_node=8"))));
    assert_eq!([on(15, 1), on(16, 1), on(8, 8), on(9, 8)], [[1, 1], [2, 2], [1, 1], [2, 2]]);
}

#[test]
fn a_heap_that_may_cross_a_network_may_hold_the_get_buffers_and_a_proxy() {
    let beside = |estimate: &Estimate| line(estimate, "cufftmp").high();
    let alone = estimate(&symmetric(300, ""));
    for (keys, may_cross) in [("gpus=4 gpus_per_node=4", false), ("gpus=5 gpus_per_node=4", true), ("gpus=2", true)] {
        let estimate = estimate(&symmetric(300, keys));
        assert_eq!(steps(&estimate), [1, 1 + u64::from(may_cross)], "{keys}");
        assert_eq!(beside(&estimate), beside(&alone) + Bytes::mib(10) * may_cross.into(), "{keys}");
    }
}

#[test]
fn a_reserve_that_was_read_on_the_node_is_the_one_that_counts() {
    let (catalog, _) = catalog_with(|profile| cufftmp_costs(profile).heap_reserve = Span::mib(400, 400, 400));
    let on = |catalog: &Catalog, mib, keys: &str| {
        steps(&estimate_in(catalog, &symmetric(mib, &format!("nvshmem= node_links= cuda=13.0 {keys}"))))
    };
    assert_eq!([on(&catalog, 112, ""), on(&catalog, 113, "")], [[1, 1], [2, 2]]);
    // It is 103 teams, each of which takes 8 KiB for each further rank.
    assert_eq!([106, 107].map(|mib| on(&catalog, mib, "gpus=8 gpus_per_node=8")), [[1, 1], [2, 2]]);
    assert_eq!(on(&Catalog::bundled(), 112, ""), [1, 4], "another node's NVSHMEM may be the newest");
}

#[test]
fn a_fixed_heap_is_its_size_with_the_reserve_and_the_get_buffers() {
    // With 125 MiB of reserve, and 68 to 272 MiB of buffers.
    let taken = [600, 800, 850].map(|size| steps(&estimate(&symmetric(1, &format!("nvshmem_heap={size}MiB")))));
    assert_eq!(taken, [[2, 2], [2, 3], [3, 3]]);
}

#[test]
fn a_fixed_heap_fits_only_what_it_is_sure_to_have_room_for() {
    for (size, need, verdict) in [
        // Three steps, whatever the buffers take.
        (1100, 1400, Fits),
        (1100, 1420, DoesNotFit),
        // Two steps or three. It is never more than a step and the buffers above its size.
        (800, 800, Fits),
        (800, 801, Borderline),
        (800, 800 + 512 + 272, Borderline),
        (800, 801 + 512 + 272, DoesNotFit),
    ] {
        assert_eq!(estimate(&symmetric(need, &format!("nvshmem_heap={size}MiB"))).verdict, verdict, "{need} in {size}");
    }
    let unsure = estimate(&symmetric(1000, "nvshmem_heap=1100MiB array.u.high=2GiB"));
    assert_eq!(risks(&unsure), ["fixed_heap"]);
}

#[test]
fn the_size_to_set_holds_the_most_that_is_asked_for_at_once() {
    let enough = |mib, keys| estimate(&symmetric(mib, keys)).heap.unwrap().enough;
    assert_eq!(
        [enough(1022, ""), enough(1023, ""), enough(500, "array.u.count=3")],
        [1024, 1088, 1536].map(Bytes::mib)
    );
    let on_alps = |mib| estimate(&symmetric(mib, "node_links= cluster=alps")).verdict;
    assert_eq!([1022, 1023].map(on_alps), [Fits, Borderline]);

    let array = |mib, phase| format!("[[array]]\nsize = '{mib}MiB'\nallocator = 'symmetric'\n{phase}\n");
    let phased = [array(1000, ""), array(2000, "phase = 'setup'"), array(2500, "phase = 'step'")].concat();
    assert_eq!(estimate(&described(&phased, "")).heap.unwrap().enough, Bytes::mib(3520));
}

#[test]
fn the_heap_that_a_script_would_fix_is_within_the_range_for_any_toolkit() {
    for mib in (100..3000).step_by(290) {
        let entries =
            format!("array = [{{ size = '{mib}MiB', allocator = 'symmetric' }}]\nfft = [{{ library = 'cufftmp' }}]");
        let unset = described(&entries, "cluster=alps gpus=8 grid=750x750x1000");
        let before = estimate(&unset);
        let fixed = estimate(&with(&unset, &format!("nvshmem_heap={}B", before.heap.unwrap().enough.get())));
        assert!(fixed.total.high() <= before.total.high(), "{mib}: {:?} {:?}", fixed.total, before.total);
    }
}
