//! Host memory: summed over a node's ranks, and judged beside the card's.

use gridroom_model::{
    Bytes, Catalog, Estimate, Plan,
    Verdict::{Borderline, DoesNotFit, Fits},
    search::{Locks, Search},
};
use serde_json::json;

use crate::{described, estimate, plan, try_with, with};

const HISTORY: &str = "array = [{ name = 'u' }, { name = 'history', memory = 'host', size = '100GiB' }]";

fn gib(estimate: &Estimate) -> [u64; 3] {
    let host = estimate.host.as_ref().unwrap();
    [host.low, host.bytes, host.high].map(|size| size.get() >> 30)
}

#[test]
fn a_nodes_ranks_add_up() {
    let on = |keys| gib(&estimate(&described(HISTORY, keys)));
    assert_eq!(on(""), [100, 100, 102]);
    assert_eq!(on("gpus=64 gpus_per_node=4"), [400, 400, 408]);
    assert_eq!(on("gpus=64 gpus_per_node=4 ranks_per_gpu=2"), [800, 800, 816]);
    // Two nodes of three, or one of four and one of two.
    assert_eq!(on("gpus=6 gpus_per_node=4"), [300, 400, 408]);
    assert_eq!(on("gpus=64"), [100, 400, 1632]);
}

#[test]
fn phases_take_turns_and_rank_0s_own_arrays_count_once() {
    let on = |when: &str| {
        let entries = format!(
            "array = [{{ memory = 'host', size = '10GiB' }}, {{ memory = 'host', size = '5GiB', phase = 'input' }},\n\
             {{ memory = 'host', size = '100GiB', phase = 'output', when = '{when}' }}]"
        );
        gib(&estimate(&described(&entries, "gpus=8 gpus_per_node=4")))
    };
    assert_eq!(on("rank == 0"), [155, 155, 163]);
    for when in ["rank < 2", "rank % 2 == 0"] {
        assert!(on(when)[0] <= 250 && on(when)[2] >= 250, "{when}");
    }
}

#[test]
fn the_worse_verdict_wins() {
    for (keys, host, run) in [
        ("", None, Fits),
        ("host_memory=128GiB", Some(Fits), Fits),
        ("host_memory=104GiB", Some(Borderline), Borderline),
        ("host_memory=99GiB", Some(DoesNotFit), DoesNotFit),
        ("host_memory=128GiB grid=4096^3", Some(Fits), DoesNotFit),
        ("gpus=4 cluster=leonardo", Some(Fits), Fits),
        ("gpus=4 cluster=perlmutter", Some(DoesNotFit), DoesNotFit),
        // A quarter of the node may come with a quarter of its memory.
        ("cluster=perlmutter", Some(Borderline), Borderline),
        ("cluster=perlmutter host_memory=200GiB", Some(Fits), Fits),
    ] {
        let estimate = estimate(&described(HISTORY, keys));
        assert_eq!((estimate.host.as_ref().unwrap().verdict, estimate.verdict), (host, run), "{keys}");
        assert_eq!(estimate.reason.is_some_and(|reason| reason.contains("host")), host > Some(Fits), "{keys}");
    }
}

#[test]
fn the_json_has_a_host_only_where_it_is_modelled() {
    let report = |plan: &Plan| json!(estimate(plan).report(plan, None));
    let host = &report(&described(HISTORY, "host_memory=128GiB"))["host"];
    let expected = [json!(100u64 << 30), json!(100u64 << 30), json!(102u64 << 30), json!(128u64 << 30), json!("fits")];
    assert_eq!(["bytes", "low", "high", "capacity", "verdict"].map(|key| host[key].clone()), expected);
    let bare = plan("64^3", "", "host_memory=1GiB");
    assert_eq!(report(&bare).get("host"), None);
    assert!(estimate(&bare).host_summary().contains("not modelled"));
}

#[test]
fn only_an_mi300a_pays_for_the_hosts_arrays() {
    let on = |card: &str| estimate(&described(HISTORY, &format!("card={card} array.u.size=40GiB")));
    assert_eq!((on("mi300x").verdict, on("mi300x").line("history")), (Fits, None));
    assert_eq!(
        (on("mi300a").verdict, on("mi300a").line("history").unwrap().bytes),
        (DoesNotFit, Bytes::mib(100 << 10))
    );
}

#[test]
fn a_host_array_is_no_transforms_data_and_has_no_allocator() {
    let plan = described("array = [{ memory = 'host', count = 9 }]\nfft = [{}]", "");
    assert!(estimate(&plan).line("unlisted_data").is_some());
    assert!(try_with(&plan, "array.0.allocator=managed").is_err());
}

#[test]
fn searches_leave_room_on_the_host() {
    // 1 TiB on the host, and an eighth of that on the cards.
    let plan = described("array = [{}, { memory = 'host', count = 8 }]", "grid=4096x2048x2048 cluster=perlmutter");
    let search = Search::new(&plan, &Catalog::bundled(), None).unwrap();
    let fewest = search.fewest_gpus();
    assert_eq!((fewest.certain.unwrap().gpus(), fewest.risky), (19, None));
    let largest = search.largest_grid(Locks::default()).unwrap();
    assert!((40..57).contains(&gib(&largest.estimate)[2]), "{:?}", largest.estimate.host);
}

#[test]
fn choosing_a_cluster_replaces_a_nodes_memory_but_not_feat3s_for_each_rank() {
    assert_eq!(with(&described(HISTORY, "host_memory=1TiB"), "cluster=alps").run.host_memory, None);
    let feat3 =
        Plan::from_toml("workload = 'feat3'\ngrid = '256^3'\nelement = 'q2'\ngpus = 8\ngpus_per_node = 4").unwrap();
    let node = estimate(&feat3).host.unwrap();
    let rank = estimate(&with(&with(&feat3, "host_memory=100GiB"), "cluster=alps")).host.unwrap();
    assert_eq!((rank.bytes * 4, rank.capacity, rank.verdict), (node.bytes, Some(Bytes::mib(100 << 10)), Some(Fits)));
}
