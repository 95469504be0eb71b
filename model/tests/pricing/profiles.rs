//! Profile files, and which profile prices a plan.

use gridroom_model::{
    Bytes, Catalog, Evidence, ProfileFile, Verdict, cards,
    profile::{Cufftmp, Device, Record},
};

use crate::{catalog_with, estimate_in, line, plan, usual_profile};

#[test]
fn the_bundled_profiles_are_full_calibrations_that_passed_their_self_tests() {
    let catalog = Catalog::bundled();
    let libraries = catalog.profiles().flat_map(|(_, file)| &file.profile().libraries);
    let releases: std::collections::BTreeSet<_> = libraries.map(|library| library.cufft).collect();
    assert_eq!(
        releases.iter().rev().map(ToString::to_string).collect::<Vec<_>>(),
        ["12.5.0", "12.4.0", "12.0.0", "11.4.1", "11.3.3", "11.3.0", "11.2.1", "11.0.2", "10.9.0"]
    );
    for (_, file) in catalog.profiles() {
        let score = &file.record().scores[0];
        assert!(!file.record().quick && score.right * 100 >= score.plans * 99 && score.above_high == 0, "{score}");
        assert!(!matches!(file.profile().libraries[0].cufftmp, Cufftmp::Failed(_)));
    }
}

#[test]
fn capacity_never_comes_from_a_name() {
    assert_eq!(Catalog::bundled().card("h200").unwrap().capacity.low().to_string(), "139.80 GiB");
    let device = |name: &str, mib| Device {
        name: name.into(),
        capacity: Bytes::mib(mib),
        ..usual_profile().profile().device.clone()
    };
    let slice = cards::identify(&device("NVIDIA H100 80GB HBM3 MIG 3g.40gb", 40_448));
    assert_eq!((slice.id.as_str(), slice.capacity.high()), ("h100-80gb-hbm3-mig-3g-40gb-39gib", Bytes::mib(40_448)));
    for (name, mib, id) in [("NVIDIA GH200 480GB", 97_280, "gh200-96gb"), ("NVIDIA A100-SXM-64GB", 64_900, "a100-64gb")]
    {
        assert_eq!(cards::identify(&device(name, mib)).id, id);
    }
}

#[test]
fn the_name_is_of_the_facts_alone() {
    let (_, again) = catalog_with(|_| {});
    assert_eq!(again.id(), usual_profile().id());
    assert_ne!(again.record(), usual_profile().record());
}

#[test]
fn an_edited_profile_is_refused() {
    let text = usual_profile().to_json();
    assert_eq!(ProfileFile::from_json(&text), Ok(usual_profile()));
    let edited = ProfileFile::from_json(&text.replace("\"context\":5", "\"context\":4")).unwrap_err();
    assert!(edited.message.contains("edited or damaged"), "{edited}");
}

#[test]
fn the_newest_profile_is_used_unless_it_is_retracted() {
    let (mut catalog, newer) = catalog_with(|profile| profile.driver.context += Bytes::mib(100));
    let used =
        |catalog: &Catalog| gridroom_model::estimate(&plan("64^3", "", ""), catalog, None).unwrap().basis.profile;
    assert_eq!(&used(&catalog), newer.id());
    catalog.add_retracted(newer);
    assert_eq!(&used(&catalog), usual_profile().id());
}

#[test]
fn a_plan_that_names_a_retracted_profile_is_priced_with_it_and_is_at_best_borderline() {
    let (mut catalog, newer) = catalog_with(|profile| profile.driver.context += Bytes::mib(100));
    let named = plan("64^3", "", &format!("profile={}", newer.id()));
    let outcome = |catalog: &Catalog| {
        let estimate = gridroom_model::estimate(&named, catalog, None).unwrap();
        assert_eq!(&estimate.basis.profile, newer.id());
        (estimate.verdict, Vec::from_iter(estimate.risks.into_iter().map(|risk| risk.id)))
    };
    assert_eq!(outcome(&catalog), (Verdict::Fits, vec![]));
    catalog.add_retracted(newer.clone());
    assert_eq!(outcome(&catalog), (Verdict::Borderline, vec!["retracted_profile".into()]));
}

#[test]
fn a_profile_whose_readings_were_not_checked_is_never_measured_or_current() {
    let (mut profile, mut record) = (usual_profile().profile().clone(), usual_profile().record().clone());
    profile.driver.context -= Bytes::mib(100);
    (record.measured_at, record.remarks) = ("2099-01-01T00:00:00Z".into(), vec![Record::UNCHECKED.into()]);
    let (mut catalog, unchecked) = (Catalog::bundled(), ProfileFile::new(profile, record).unwrap());
    catalog.add(unchecked.clone());
    let under = |keys: &str| gridroom_model::estimate(&plan("64^3", "transform='r2c'", keys), &catalog, None).unwrap();
    assert_eq!(&under("").basis.profile, usual_profile().id());
    let pinned = under(&format!("cuda=13.0 profile={}", unchecked.id()));
    assert_eq!(&pinned.basis.profile, unchecked.id());
    assert!(pinned.lines.iter().all(|line| line.evidence != Evidence::Measured), "{:#?}", pinned.lines);
    assert!(pinned.total.high() >= under("cuda=13.0").total.high());
}

#[test]
fn a_quick_profile_of_another_release_widens_its_own_cards_range() {
    let (catalog, _) = catalog_with(|profile| {
        let library = &mut profile.libraries[0];
        (library.cufft, library.first_plan) = ("11.1.0".parse().unwrap(), Bytes::mib(900).into());
        library.table.axes.effort = gridroom_model::fft::lengths::Effort::Quick;
    });
    let estimate = estimate_in(&catalog, &plan("64^3", "transform='r2c'", "card=h100-80gb"));
    assert!(line(&estimate, "plans").high() >= Bytes::mib(900));
}
