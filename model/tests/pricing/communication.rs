//! NCCL, UCX and NVSHMEM against their sources and published figures. docs/accuracy.md cites them.

use gridroom_model::{Bytes, Estimate, Plan, Span, Verdict, estimate::Doubt, version::TOOLKITS};

use crate::{described, estimate, line, plan, risks, with};

fn all_to_all(keys: &str) -> Estimate {
    estimate(&with(&Plan::from_toml("workload = 'dtfft'\ngrid = '1024^3'\nbackend = 'nccl'").unwrap(), keys))
}

fn distributed(keys: &str) -> Plan {
    plan("1024^3", "transform='r2c' library='cufftmp'", &format!("array.u.count=0 cuda=13.0 {keys}"))
}

#[test]
fn nccls_buffers_follow_the_node() {
    let base = line(&all_to_all("gpus=2 gpus_per_node=1"), "nccl").expected() - Bytes::mib(128);
    for (keys, buffers) in [
        ("cluster=leonardo gpus=4", 288),
        ("cluster=alps gpus=4", 576),
        ("card=h100-80gb gpus=8 gpus_per_node=8 node_links=nvswitch", 2688),
        ("cluster=leonardo gpus=32", 72 + 128),
        ("card=h100-80gb gpus=32 gpus_per_node=8 node_links=nvswitch", 168 + 128),
        ("card=gb200 gpus=16 gpus_per_node=4", 5760),
        ("card=gb200 gpus=72 gpus_per_node=4", 27_264),
    ] {
        assert_eq!(line(&all_to_all(keys), "nccl").expected(), base + Bytes::mib(buffers), "{keys}");
    }
}

#[test]
fn the_top_of_nccls_range_allows_for_the_most_channels_and_for_multicast() {
    const BLACKWELL: u64 = 384;
    let peers = |channels: u64, peers: u64| 12 * channels * peers;
    for (keys, beyond_the_base) in [
        ("card=a100-80gb gpus=4 gpus_per_node=4 node_links=nvlink", peers(8, 3)),
        ("card=a100-80gb gpus=32 gpus_per_node=4 node_links=nvlink", peers(8, 3) + 128),
        ("card=a100-80gb gpus=8 gpus_per_node=8 node_links=nvswitch", peers(32, 7)),
        ("card=v100-32gb gpus=4 gpus_per_node=4 node_links=nvlink", peers(4, 3)),
        ("card=h100-80gb gpus=4 gpus_per_node=4 node_links=nvlink", peers(16, 3)),
        ("card=h100-80gb gpus=3 gpus_per_node=3 node_links=nvlink", peers(32, 2)),
        ("card=h100-80gb gpus=4 gpus_per_node=4 node_links=pcie", peers(2, 3)),
        ("card=h100-80gb gpus=4 gpus_per_node=4", peers(32, 3) + 4 * 32),
        ("card=h100-80gb gpus=8 gpus_per_node=8 node_links=nvswitch", peers(32, 7) + 8 * 32),
        ("card=h100-80gb gpus=32 gpus_per_node=8 node_links=nvswitch", peers(8, 7) + 8 * 32 + 128),
        ("card=h100-80gb gpus=16", peers(32, 15) + 16 * 32),
        ("card=h100-pcie gpus=2 gpus_per_node=2", peers(32, 1)),
        ("card=h100-pcie gpus=4 gpus_per_node=4", peers(2, 3)),
        ("card=l40s gpus=4 gpus_per_node=4", peers(2, 3)),
        ("card=b200 gpus=8 gpus_per_node=8 node_links=nvswitch", peers(64, 7) + 8 * 64 + BLACKWELL),
        ("card=gb200 gpus=16 gpus_per_node=4", peers(32, 15) + 16 * 64 + BLACKWELL),
    ] {
        let high = line(&estimate(&plan("1024^3", "", &format!("nccl_communicators=1 {keys}"))), "nccl").high();
        assert_eq!(high, Bytes::mib(1280 + beyond_the_base), "{keys}");
    }
}

#[test]
fn nvshmems_six_communicators_are_smaller_only_across_nodes_of_four() {
    for (keys, expected, high) in [
        ("gpus=2", 890, 6 * 512),
        ("gpus=4 gpus_per_node=4", 1536, 6 * 512),
        ("gpus=8 gpus_per_node=4", 1536, 3 * 512 + 3 * 256),
        ("gpus=16 gpus_per_node=8", 1536, 6 * 512),
        ("gpus=16", 1536, 6 * 512),
        ("gpus=8 gpus_per_node=4 card=gb200", 1536, 6 * (512 + 384)),
    ] {
        assert_eq!(line(&estimate(&distributed(keys)), "nccl"), Span::mib(256, expected, high), "{keys}");
    }
}

/// NVIDIA/nccl issue 1685, whose 3.28 may be GB or GiB.
#[test]
fn nccl_on_eight_h100s_covers_the_published_figure() {
    for keys in ["gpus=8", "gpus=8 gpus_per_node=8", "gpus=8 gpus_per_node=8 node_links=nvswitch"] {
        let span = line(&all_to_all(keys), "nccl");
        assert!([3128, 3359].into_iter().all(|mib| span.contains(Bytes::mib(mib))), "{keys}: {span:?}");
    }
    assert!(line(&all_to_all("gpus=32 cluster=leonardo"), "nccl").high() < Bytes::mib(2048));
}

#[test]
fn ucx_may_stage_more_across_nodes() {
    let keys = ["gpus=4 cluster=leonardo", "gpus=16 cluster=leonardo", "gpus=16 cluster=alps", "gpus=4"];
    let high = keys.map(|keys| line(&estimate(&distributed(keys)), "mpi").high());
    assert_eq!(high, [544, 1056, 544, 1056].map(Bytes::mib));
}

#[test]
fn nvshmems_reserve_outgrows_the_first_step_where_its_source_says() {
    let takes_two_steps = |keys: &str, ranks: u32| {
        let keys = format!("{keys} gpus={ranks} gpus_per_node=4 cuda=13.0 array.u.count=0 precision=single");
        let tiny = estimate(&plan(
            &format!("{0}x{0}x2", ranks.next_power_of_two()),
            "transform='c2c' library='cufftmp'",
            &keys,
        ));
        line(&tiny, "heap").expected() > Bytes::mib(512)
    };
    for (keys, within, beyond) in [
        ("nvshmem=3.4.5 node_links=nvlink", 1500, 1600),
        ("nvshmem=3.4.5 node_links=nvswitch", 512, 540),
        ("nvshmem=3.5.0 node_links=nvlink", 4, 17),
    ] {
        assert_eq!([within, beyond].map(|ranks| takes_two_steps(keys, ranks)), [false, true], "{keys}");
    }
}

#[test]
fn a_fixed_heap_is_taken_whole_and_fails_a_run_that_outgrows_it() {
    let small = estimate(&with(&distributed("gpus=2 nvshmem_heap=1GiB"), "grid=64^3"));
    let heap = ["heap", "fft_work", "fft_data"].map(|id| line(&small, id).expected());
    assert_eq!((small.verdict, heap.into_iter().sum()), (Verdict::Fits, Bytes::mib(1536)));

    let outgrown = estimate(&distributed("gpus=4 nvshmem_heap=1GiB"));
    assert_eq!(outgrown.verdict, Verdict::DoesNotFit);
    let enough = outgrown.heap.unwrap().enough;
    assert!(outgrown.reason.unwrap().contains(&format!("NVSHMEM_SYMMETRIC_SIZE={}M", enough.get() >> 20)));
    assert_eq!(estimate(&distributed(&format!("gpus=4 nvshmem_heap={}B", enough.get()))).verdict, Verdict::Fits);
}

/// cuFFTMp 11.4.0 and NVSHMEM 3.4.5 on an H100: NVML's figure for the fullest rank, and whether the run finished.
#[test]
fn a_fixed_heap_takes_what_it_took_on_a_card() {
    for (gpus, size, own, has_finished) in
        [(2, 3200, 4184, true), (2, 2940, 4184, true), (4, 1600, 2648, true), (4, 1024, 2136, false)]
    {
        let keys =
            format!("gpus={gpus} nvshmem_heap={size}MiB cuda=12.9 nvshmem=3.4.5 node_links=pcie gpus_per_node=4");
        let estimate = estimate(&plan(
            "600x512x540",
            "transform='r2c' library='cufftmp'",
            &format!("{keys} nccl=false array.u.count=0"),
        ));
        let predicted = estimate.total.expected() - line(&estimate, "mpi").expected();
        assert_ne!(estimate.verdict, if has_finished { Verdict::DoesNotFit } else { Verdict::Fits }, "{keys}");
        assert!(!has_finished || predicted.distance(Bytes::mib(own + 9)) <= Bytes::mib(8), "{keys}: {predicted}");
    }
}

/// cuFFTMp 12.6.0 on NVSHMEM 3.8.0 took 2,128 MiB for its first plan.
#[test]
fn a_heap_that_starts_with_several_steps_is_covered_unless_nvshmem_is_older() {
    let start = |keys: &str| {
        let keys = format!("nccl=false array.u.count=0 node_links=pcie {keys}");
        let estimate = estimate(&plan("32^3", "transform='c2c' library='cufftmp'", &keys));
        [Span::expected, Span::high].map(|end| (end(estimate.total) - end(line(&estimate, "context"))).get() >> 20)
    };
    for keys in ["cuda=13.5", "cuda=13.0 nvshmem=3.8.0"] {
        assert!(start(keys)[0].abs_diff(2128) <= 8, "{keys}: {:?}", start(keys));
    }
    for keys in ["", "cuda=12.9", "cuda=13.0", "cuda=13.0 nvshmem=3.7.2"] {
        assert!(start(keys)[0] < 640 && start(keys)[1] >= 2128, "{keys}: {:?}", start(keys));
    }
    for keys in ["cuda=12.4", "cuda=13.5 nvshmem=3.4.5"] {
        assert!(start(keys)[1] < 700, "{keys}: {:?}", start(keys));
    }
}

#[test]
fn on_slingshot_a_run_that_outgrows_the_default_heap_must_size_it() {
    let on = |keys: &str| estimate(&distributed(&format!("gpus=4 {keys}")));
    for cluster in ["alps", "perlmutter", "polaris", "isambard-ai"] {
        let open = on(&format!("cluster={cluster}"));
        assert_eq!(risks(&open), ["fixed_heap"], "{cluster}");
        let sized = on(&format!("cluster={cluster} nvshmem_heap={}B", open.heap.unwrap().enough.get()));
        assert_eq!((sized.verdict, sized.total), (Verdict::Fits, open.total), "{cluster}");
    }
    assert_eq!(risks(&on("cluster=alps nvshmem_heap=dynamic")), ["dynamic_heap"]);
    for keys in ["cluster=leonardo", "cluster=leonardo nvshmem_heap=dynamic", "cluster=alps grid=128^3"] {
        assert_eq!(on(keys).verdict, Verdict::Fits, "{keys}");
    }
}

#[test]
fn x3d2_at_2048_cubed_fits_on_32_of_leonardos_cards_under_every_toolkit() {
    let text = include_str!("../../../examples/x3d2-taylor-green.x3d");
    let plan = with(&gridroom_model::input::read(text).unwrap().plan, "grid=2048^3 gpus=32 cluster=leonardo");
    let open = estimate(&plan);
    assert_eq!((open.verdict, &open.narrow), (Verdict::Fits, &Some(Doubt::Key("cuda".into()))), "{:?}", open.total);
    assert_eq!(open.widest()[0].id, "fft_work");
    for (cuda, _) in TOOLKITS.iter().filter(|(_, cufft)| *cufft >= gridroom_model::version::OLDEST_COVERED) {
        assert!(estimate(&with(&plan, &format!("cuda={cuda}"))).total.high() <= open.total.high(), "{cuda}");
    }
}

#[test]
fn an_old_toolkits_nvshmem_is_named_where_a_newer_one_would_not_fit() {
    for cuda in ["", "12.6"] {
        let plan = distributed(&format!("gpus=8 card=h100-80gb margin=0 cuda={cuda}"));
        assert_eq!(estimate(&plan).assumptions, []);
        let tight = with(&plan, &format!("capacity={}B", estimate(&plan).total.high().get()));
        assert_eq!(estimate(&tight).verdict_line(), "Fits, if run with nvshmem = 3.4.5");
        let verdicts = ["nvshmem=3.4.5", "nvshmem=3.8.0"].map(|keys| estimate(&with(&tight, keys)).verdict_line());
        assert_eq!(verdicts, ["Fits", "Borderline"]);
    }
}

#[test]
fn a_fixed_heap_that_holds_the_lighter_choice_is_not_ruled_out() {
    let entries = "parameters = { n = [1, 4] }\narray = [{ size = 'n * 1GiB', allocator = 'symmetric' }]";
    let verdict = |keys: &str| estimate(&described(entries, &format!("nvshmem_heap=1100MiB {keys}"))).verdict;
    assert_eq!(["n=1", "", "n=4"].map(verdict), [Verdict::Fits, Verdict::Borderline, Verdict::DoesNotFit]);
}

#[test]
fn one_rank_on_another_card_may_take_all_six_of_nvshmems_communicators() {
    assert!(line(&estimate(&distributed("card=a100-80gb gpus=1")), "nccl").high() >= Bytes::mib(6 * 512));
}
