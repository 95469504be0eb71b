//! Cards that have no profile, and keys that contradict a card.

use gridroom_model::{Bytes, Catalog, Evidence, Plan, Verdict, cards, workload::Workload};

use crate::{catalog_with, estimate, plan, risks, with, work_area};

#[test]
fn less_shared_memory_may_cost_a_pass_on_a_long_axis() {
    // Seen on an H100 whose driver was made to report an L40S's shared memory.
    assert!(work_area("Z2Z 7200 54988", "card=l40s cuda=13.0").span.contains(Bytes::new(6_334_617_600)));
    let long = |card| estimate(&plan("150000x16384", "transform='c2c' axes=1", &format!("cuda=13.0 {card}"))).verdict;
    assert_eq!([long("card=l40s"), long("card=h100-80gb")], [Verdict::Borderline, Verdict::Fits]);
    assert!(work_area("Z2Z 256^3 1", "card=l40s cuda=13.0").span.high() < Bytes::mib(2));
}

/// Reported by KingAlejandro/MotionCorr-standalone and jackmcarthur/lorrax.
#[test]
fn work_areas_reported_from_an_a100_are_expected() {
    for (plan, cuda, reported) in [
        ("R2C 3838x3710 24", "12.8", Bytes::mib(1304)),
        ("R2C 3838x3710 1", "12.8", Bytes::new(56_990_000)),
        ("Z2Z 75x75x200 752", "12.9", Bytes::new(752 * 18_000_000)),
    ] {
        let span = work_area(plan, &format!("card=a100-80gb cuda={cuda}")).span;
        assert!(span.expected().distance(reported) < Bytes::mib(1), "{plan}: {span:?}");
    }
}

/// From jackmcarthur/lorrax: the first ran, the second only just, and the third failed.
#[test]
fn runs_reported_from_an_a100_get_their_verdicts() {
    let verdict = |batch: u32, beside: &str| {
        let text = format!(
            "workload = 'custom'\ngrid = '75x75x200'\ncard = 'a100-80gb'\ncuda = '12.9'\n\
             [[array]]\nname = 'all'\nsize = '{beside}'\n[[fft]]\ntransform = 'c2c'\ndirection = 'forward'\nbatch = {batch}"
        );
        estimate(&Plan::from_toml(&text).unwrap()).verdict
    };
    assert_eq!(
        [verdict(752, "40.84GB"), verdict(1128, "61.22GB"), verdict(1222, "66.32GB")],
        [Verdict::Fits, Verdict::Borderline, Verdict::DoesNotFit]
    );
}

#[test]
fn a_capacity_alone_is_a_card_that_nobody_measured() {
    let plan = plan("1024^3", "transform='r2c'", "array.u.count=3 cuda=13.0");
    for keys in ["capacity=39.4GiB", "cluster=ours capacity=39.4GiB", "card=ours capacity=39.4GiB"] {
        let unknown = estimate(&with(&plan, keys));
        assert!(unknown.total.high() >= estimate(&with(&plan, "card=a100-40gb")).total.high(), "{keys}");
        assert!(unknown.lines.iter().all(|line| line.evidence != Evidence::Measured), "{keys}");
        assert_eq!(unknown.verdict, Verdict::Borderline);
    }
    let error = gridroom_model::estimate(&with(&plan, "card=ours"), &Catalog::bundled(), None).unwrap_err();
    assert!(error.message.contains("--capacity"), "{error}");
}

#[test]
fn an_absent_profile_does_not_stand_for_the_default_card() {
    let (_, absent) = catalog_with(|profile| profile.driver.context += Bytes::mib(2));
    let plan = plan("64^3", "", &format!("profile={}", absent.id()));
    let error = gridroom_model::estimate(&plan, &Catalog::bundled(), None).unwrap_err();
    assert_eq!(error.key.as_deref(), Some("profile"));
}

#[test]
fn what_the_vendor_does_not_support_never_fits() {
    for card in ["v100-32gb", "p100-16gb"] {
        let under = |cuda| estimate(&plan("64^3", "", &format!("card={card} cuda={cuda}"))).verdict;
        assert_eq!(["13.0", "12.9", ""].map(under), [Verdict::Unsupported, Verdict::Fits, Verdict::Fits]);
    }
    assert_eq!(risks(&estimate(&plan("64^3", "", "card=b200 cuda=12.4"))), ["cuda_before_card"]);

    let own = plan("512^3", "transform='r2c' library='cufftmp'", "gpus=4 cuda=12.4");
    let x3d2 = with(&Plan::from_toml(Workload::EXAMPLES[0]).unwrap(), "grid=256x129x128 gpus=2 nproc_dir=1,1,2");
    let dtfft = Plan::from_toml("workload = 'dtfft'\ngrid = '256^3'\ngpus = 4\nbackend = 'cufftmp'").unwrap();
    for plan in [own, x3d2, dtfft] {
        assert_eq!(risks(&estimate(&with(&plan, "card=v100-32gb cuda=10.1"))), ["cuda_before_cufftmp"]);
        assert_eq!(risks(&estimate(&with(&plan, "card=rtx-4090"))), ["cufftmp_unsupported_card"]);
        assert_eq!(estimate(&with(&plan, "card=l40s")).verdict, Verdict::Fits);
    }
}

#[test]
fn keys_that_contradict_each_other_are_a_risk_that_can_be_accepted() {
    for (keys, id) in [
        ("ranks_per_gpu=32", "ranks_per_gpu_above_gpus"),
        ("card=h100-80gb capacity=160GiB", "capacity_above_card"),
        ("cluster=leonrado card=h200", "cluster_slip"),
        ("cluster=leonardo card=h200", "card_not_in_cluster"),
        ("cluster=leonardo gpus_per_node=5", "node_not_in_cluster"),
        ("cluster=leonardo node_links=pcie", "node_not_in_cluster"),
        ("cluster=perlmutter host_memory=257GiB", "node_not_in_cluster"),
        ("gpus=2 ranks_per_gpu=2 nccl_communicators=1", "nccl_on_shared_card"),
        ("card=b200 cuda=nvhpc-22.3", "cuda_before_card"),
        ("card=b200 cuda=nvhpc-24.5", "cuda_before_card"),
        ("card=h100-80gb cuda=nvhpc-20.7", "cuda_before_card"),
        ("cufft=14.0", "unknown_cuda"),
    ] {
        let plan = plan("64^3", "", keys);
        let risky = estimate(&plan);
        assert_eq!((risky.verdict, risks(&risky)), (Verdict::Borderline, vec![id]));
        let accepted = estimate(&with(&plan, &format!("accept={id}")));
        assert!(accepted.verdict == Verdict::Fits && accepted.conditions().contains(&format!("accepting {id}")));
    }
}

#[test]
fn only_a_card_that_nobody_named_is_assumed() {
    let assumed = estimate(&plan("64^3", "", ""));
    assert_eq!((&*assumed.assumptions[0].key, &*assumed.assumptions[0].value), ("card", cards::DEFAULT));
    assert_eq!(assumed.conditions(), ["assuming the H100 80 GB SXM"]);
    for keys in ["card=h100-80gb", "cluster=alps", "capacity=10GiB"] {
        assert_eq!(estimate(&plan("64^3", "", keys)).assumptions, [], "{keys}");
    }
}

#[test]
fn keys_that_only_just_agree_are_no_risk() {
    for keys in [
        "cluster=leonardo gpus_per_node=4 node_links=nvlink",
        "cluster=leonardo gpus_per_node=2",
        "cluster=perlmutter host_memory=256GiB",
        "gpus=2 ranks_per_gpu=2",
        "gpus=2 nccl_communicators=1",
        "card=b200 cuda=12.8",
        "card=b200 cuda=nvhpc-25.5",
        "card=h100-80gb cuda=nvhpc-23.9",
        "cufft=13.0",
    ] {
        assert_eq!(estimate(&plan("64^3", "", keys)).risks, [], "{keys}");
    }
}
