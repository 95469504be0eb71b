//! Verdicts, ranges, and what would narrow them.

use gridroom_model::{Bytes, Evidence, Plan, Verdict, estimate::Doubt, profile::Cufftmp, workload::Workload};

use crate::{catalog_with, described, estimate, plan, with};

#[test]
fn fitting_goes_by_the_top_of_the_range_and_failing_by_the_bottom() {
    let plan = plan("1024^3", "transform='r2c'", "margin=0 card=h100-80gb");
    let total = estimate(&plan).total;
    let verdict = |capacity: Bytes, margin: u8| {
        estimate(&with(&plan, &format!("capacity={} margin={margin}", capacity.get()))).verdict
    };
    let byte = Bytes::new(1);
    assert_eq!(verdict(total.high(), 0), Verdict::Fits);
    assert_eq!(verdict(total.high(), 5), Verdict::Borderline);
    assert_eq!(verdict(total.high() - byte, 0), Verdict::Borderline);
    assert_eq!(verdict(total.low(), 5), Verdict::Borderline);
    assert_eq!(verdict(total.low() - byte, 0), Verdict::DoesNotFit);
}

#[test]
fn an_unset_cuda_version_raises_high_to_the_largest_and_is_asked_for() {
    let unset = plan("1024^3", "transform='r2c'", "");
    let said = ["cuda=13.0", "cuda=12.8", "cufft=11.0.2"].map(|version| estimate(&with(&unset, version)));
    let unset = estimate(&unset);
    assert_eq!(unset.total.expected(), said[0].total.expected());
    let largest = said.iter().map(|estimate| estimate.total.high()).max().unwrap();
    assert!((largest..largest + Bytes::mib(32)).contains(&unset.total.high()), "{:?}", unset.total);
    assert_eq!((unset.narrow, &said[0].narrow), (Some(Doubt::Key("cuda".into())), &None));
}

#[test]
fn a_card_with_no_profile_borrows_and_says_so() {
    let borrowed = estimate(&plan("512^3", "transform='r2c'", "card=h100-pcie"));
    assert_eq!(borrowed.evidence(), Evidence::Bounded);
    assert_eq!(borrowed.line("u").unwrap().evidence, Evidence::Exact);
    assert!(borrowed.warnings[0].contains("borrowed from the H100"), "{:?}", borrowed.warnings);
}

#[test]
fn a_plan_that_cufft_refuses_is_unsupported() {
    let refused = estimate(&plan("1307^3", "transform='c2c'", "cuda=13.0"));
    assert_eq!(refused.verdict, Verdict::Unsupported);
    assert!(refused.reason.unwrap().contains("refuses"));
}

#[test]
fn where_cufftmp_fails_the_fall_back_is_priced_and_a_run_without_one_never_fits() {
    let (catalog, _) = catalog_with(|profile| profile.libraries[0].cufftmp = Cufftmp::Failed("no peer access".into()));
    let on_that_node = |plan: &Plan| gridroom_model::estimate(&with(plan, "cuda=13.0"), &catalog, None).unwrap();
    let x3d2 = with(&Plan::from_toml(Workload::EXAMPLES[0]).unwrap(), "grid=256x129x128 gpus=1 nproc_dir=1,1,1");
    let fallen_back = on_that_node(&x3d2);
    assert_eq!(fallen_back.line("nccl").map(|line| line.bytes), Some(Bytes::ZERO), "{:#?}", fallen_back.lines);
    assert!(fallen_back.total.high() >= estimate(&with(&x3d2, "cuda=13.0")).total.expected());
    assert_eq!(on_that_node(&plan("64^3", "transform='r2c' library='cufftmp'", "")).verdict, Verdict::Borderline);
}

#[test]
fn lines_add_up_to_the_total_and_their_ranges_hold_its_range() {
    for example in Workload::EXAMPLES {
        for keys in ["", "card=a100-80gb", "cuda=12.8 card=h200"] {
            let estimate = estimate(&with(&Plan::from_toml(example).unwrap(), keys));
            assert_eq!(estimate.lines.iter().map(|line| line.bytes).sum::<Bytes>(), estimate.total.expected());
            let (low, high): (Vec<_>, Vec<_>) = estimate.lines.iter().map(|line| (line.low, line.high)).unzip();
            let (low, high): (Bytes, Bytes) = (low.into_iter().sum(), high.into_iter().sum());
            assert!(low <= estimate.total.low() && estimate.total.high() <= high, "{keys}: {low} to {high}\n{example}");
        }
    }
}

#[test]
fn ranks_that_share_a_card_each_pay_in_full() {
    let [alone, shared] =
        ["gpus=4", "gpus=4 ranks_per_gpu=2"].map(|keys| estimate(&plan("512^3", "", keys)).total.expected());
    assert_eq!(shared, alone * 2);
}

#[test]
fn a_capacity_belongs_to_the_card_that_it_was_given_for() {
    let plan = plan("64^3", "", "card=a100-64gb capacity=63.4GiB");
    assert!(with(&plan, "card=a100-64gb").target.capacity.is_some());
    assert!(with(&plan, "card=a100-40gb").target.capacity.is_none());
    let too_much = estimate(&with(&plan, "card=a100-40gb capacity=63.4GiB"));
    assert!(too_much.risks[0].message.contains("is more than the A100 40 GB has"));
}

#[test]
fn what_a_measured_release_refuses_never_fits_under_an_unmeasured_one() {
    let under =
        |version| estimate(&plan("20000000x131", "transform='c2c' axes=1", &format!("precision=single {version}")));
    assert_eq!(under("cuda=12.1").verdict, Verdict::Fits);
    assert!(under("cuda=12.8").reason.unwrap().contains("cuFFT 12.5.0 accepts it"));
    for version in ["", "cuda=11.7", "cufft=11.1.0", "cufft=12.9.0", "cuda=12.1 card=a100-80gb"] {
        let unsure = under(version);
        assert_eq!((unsure.verdict, &*unsure.risks[0].id), (Verdict::Borderline, "fft_refused"), "{version}");
    }
}

#[test]
fn cufftmp_needs_a_point_for_each_rank_on_two_axes() {
    assert_eq!(
        estimate(&plan("512x4x512", "transform='r2c' library='cufftmp'", "gpus=8")).verdict,
        Verdict::Unsupported
    );
}

#[test]
fn the_published_a100_run_of_1024_cubed_is_expected_where_it_was_seen() {
    let total =
        estimate(&plan("1024^3", "transform='r2c' library='cufftmp'", "array.u.count=0 card=a100-40gb cuda=12.8"))
            .total;
    let published = 28.3 + 0.42;
    assert!((total.expected().in_gib() / published - 1.0).abs() < 0.02, "{}", total.expected());
}

#[test]
fn an_allowance_that_no_probe_can_narrow_is_not_put_down_to_the_shape() {
    let strided = estimate(&plan("1024^3", "transform='r2c' strided=true", "card=h100-80gb cuda=13.0"));
    assert!(strided.total.width() > Bytes::mib(8 << 10));
    assert_eq!(strided.narrow, None);
}

#[test]
fn defaults_that_each_leave_room_are_named_where_they_do_not_together() {
    let entries =
        "parameters = { a = false, b = false }\narray = [{ size = 'if(a, 31GiB, 0) + if(b, 30GiB, 0) + 1GiB' }]";
    let line = |keys: &str| estimate(&described(entries, &format!("card=h100-80gb {keys}"))).verdict_line();
    assert_eq!(line(""), "Fits");
    assert_eq!(line("capacity=50GiB"), "Fits, if run with a = false");
    assert_eq!(line("capacity=20GiB"), "Fits, if run with a = false, b = false");
    assert_eq!(line("capacity=50GiB ranks_per_gpu=2"), "Borderline, if run with a = false");
}
