//! Which table a cuFFT release gets, and what we and others have seen of those that have none.

use gridroom_model::{
    Bytes, Evidence, Plan, Verdict,
    estimate::Doubt,
    version::{OLDEST_COVERED, TOOLKITS},
};

use crate::{estimate, plan, risks, try_with, with, work_area};

#[test]
fn cufft_10_9_needs_no_more_than_high_where_it_was_measured() {
    for (plan, measured) in [("C2C 10800 123040", 10_630_656_000), ("Z2Z 1152 56844", 1_047_748_608)] {
        for keys in ["cuda=11.8", "", "cuda=nvhpc-23.9"] {
            assert!(work_area(plan, keys).span.contains(Bytes::new(measured)), "{plan} {keys}");
        }
    }
}

/// The first three are from JuliaGPU/CUDA.jl issues 894 and 926.
#[test]
fn an_older_cufft_is_expected_to_take_a_copy() {
    for (plan, mib) in [("C2C 512x512 1", 2), ("C2C 512x512x32 1", 64), ("C2C 512^3 1", 1024), ("Z2Z 64 1024", 1)] {
        for cuda in ["9.0", "10.1", "11.2", "11.7"] {
            let span = work_area(plan, &format!("card=v100-16gb cuda={cuda}")).span;
            assert!(span.expected() >= Bytes::mib(mib), "{plan} {cuda}: {span:?}");
        }
    }
}

/// tensorflow/tensorflow issue 56159.
#[test]
fn a_run_that_died_making_its_plan_under_cuda_10_does_not_fit() {
    let keys = "precision=single card=a40 array.u.count=5";
    let images = plan("100000x128x128", "transform='c2c' axes=2 direction='forward'", keys);
    let old = estimate(&with(&images, "cuda=10.1"));
    assert!(old.total.expected() > old.budget && risks(&old) == ["cuda_before_card"], "{:?}", old.total);
    assert_eq!(estimate(&with(&images, "cuda=12.8")).verdict, Verdict::Fits);
}

#[test]
fn only_a_release_with_a_table_is_predicted() {
    for (cuda, cufft) in TOOLKITS {
        let has_table = *cufft >= OLDEST_COVERED && cufft.to_string() != "11.0.1";
        let evidence = work_area("D2Z 1000^3 1", &format!("cuda={cuda}")).evidence;
        assert_eq!(evidence, if has_table { Evidence::Predicted } else { Evidence::Bounded }, "{cuda}");
    }
    for unshipped in ["11.1.0", "12.9.0"] {
        assert_eq!(work_area("D2Z 1000^3 1", &format!("cufft={unshipped}")).evidence, Evidence::Bounded);
    }
}

#[test]
fn updates_and_sdk_releases_name_their_cufft() {
    for (cuda, cufft) in [
        ("12.4.0", "11.2.0"),
        ("12.4.1", "11.2.1"),
        ("12.6.1", "11.2.6"),
        ("12.6.2", "11.3.0"),
        ("V12.8.93", "11.3.3"),
        ("25.3", "11.3.3"),
        ("nvhpc/24.1", "11.0.12"),
        ("13.5", "12.5.0"),
    ] {
        assert_eq!(estimate(&plan("64^3", "", &format!("cuda={cuda}"))).basis.cufft.to_string(), cufft, "{cuda}");
    }
}

#[test]
fn a_version_that_never_existed_is_refused_when_typed_and_a_risk_when_stored() {
    let plan = plan("64^3", "transform='r2c'", "");
    for cuda in ["3.0", "11.9", "12.7", "14.2"] {
        assert_eq!(try_with(&plan, &format!("cuda={cuda}")).unwrap_err().key.as_deref(), Some("cuda"));
        let stored = Plan::from_toml(&format!("cuda = '{cuda}'\n{}", plan.to_toml())).unwrap();
        assert_eq!(risks(&estimate(&stored)), ["unknown_cuda"]);
    }
}

#[test]
fn an_sdk_is_priced_over_the_toolkits_that_it_holds_and_no_older_ones() {
    let high = |cuda: &str| work_area("D2Z 512^3 1", &format!("cuda={cuda}")).span.high();
    assert!(high("nvhpc-25.9") < Bytes::mib(2) && high("nvhpc-23.9") >= Bytes::mib(1024));
}

#[test]
fn with_no_version_the_expected_value_is_cuda_13_0s() {
    assert_eq!(estimate(&plan("64^3", "transform='r2c'", "")).basis.cufft.to_string(), "12.0.0");
}

#[test]
fn an_unset_version_says_what_its_range_covers() {
    let open = estimate(&plan("1000^3", "transform='r2c'", ""));
    assert!(open.notes.iter().any(|note| note.contains("CUDA 11.8 and later")), "{:?}", open.notes);
    assert_ne!(estimate(&plan("1000^3", "", "")).narrow, Some(Doubt::Key("cuda".into())));
}
