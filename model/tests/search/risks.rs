//! Searches where a risk stands in the way.

use gridroom_model::{
    Verdict, risk,
    search::{Advice, Locks, Proposal, markdown},
    submit,
};

use crate::{ARRAYS, CHANNEL, TAYLOR_GREEN, plan, search};

const HILA: &str = "workload = 'hila'\napplication = 'hila_example'\ngrid = '256^3'\ncard = 'h100-80gb'";

fn risks(proposal: &Proposal) -> Vec<&str> {
    risk::ids(&proposal.estimate.risks)
}

#[test]
fn a_count_with_a_risk_is_passed_over_and_given_beside_the_answer() {
    let on_five = search(&plan(HILA, &[("gpus", "5")])).current().estimate.total.high().get().to_string();
    let search = search(&plan(HILA, &[("gpus", "5"), ("capacity", &on_five), ("margin", "0")]));
    let fewest = search.fewest_gpus();
    let (risky, certain) = (fewest.risky.as_ref().unwrap(), fewest.certain.as_ref().unwrap());
    assert_eq!((risky.gpus(), risks(risky), certain.gpus()), (5, vec!["uneven_fft"], 8));

    let advice = search.advice(&fewest);
    let mended = advice.iter().filter(|advice| risks(&advice.after).is_empty());
    let mended: Vec<_> = mended.map(|advice| (advice.after.gpus(), advice.after.grid()[2].is_multiple_of(5))).collect();
    assert!(mended.contains(&(8, false)) && mended.contains(&(5, true)), "{mended:?}");
}

#[test]
fn a_risk_that_more_gpus_would_keep_ends_the_search() {
    let slip = format!("{}, {{ size = 40 }}]", ARRAYS.trim_end().trim_end_matches(']'));
    let fewest = search(&plan(&slip, &[])).fewest_gpus();
    let sound = search(&plan(&slip, &[("array.1.size", "40B")])).fewest_gpus().certain.unwrap().gpus();
    assert_eq!((fewest.risky.as_ref().unwrap().gpus(), *fewest.tried.end()), (sound, sound));
    assert!(fewest.obstacle().unwrap().starts_with("Only a risk stands in the way: `bare_size`"));
    let accepted = search(&plan(&slip, &[("accept", "bare_size")])).fewest_gpus();
    assert_eq!((accepted.certain.unwrap().gpus(), accepted.risky), (sound, None));
}

#[test]
fn thin_slabs_are_advised_only_where_nothing_else_makes_room() {
    let advised = |capacity: &str| {
        let search = search(&plan(TAYLOR_GREEN, &[("grid", "2048x2048x128"), ("gpus", "2"), ("capacity", capacity)]));
        let advice = search.advice(&search.fewest_gpus());
        advice.into_iter().map(|advice| advice.after).find(|after| after.gpus() > 2)
    };
    let roomy = search(&plan(TAYLOR_GREEN, &[("grid", "256^3"), ("gpus", "4")]));
    assert!(roomy.advice(&roomy.fewest_gpus()).iter().all(|advice| risks(&advice.after).is_empty()));
    assert_eq!(risks(&advised("48GiB").unwrap()), ["thin_slabs"]);
}

#[test]
fn a_larger_grid_with_a_risk_is_given_beside_the_largest() {
    let search = search(&plan("workload = 'hila'\ngrid = '64^3'\nfield = [{ components = 32 }]", &[]));
    let largest = search.largest_grid(Locks::default()).unwrap();
    let risky = search.risky_grid(Locks::default(), Some(&largest)).unwrap();
    assert_eq!((risks(&largest), risks(&risky)), (vec![], vec!["index_overflow"]));
    assert!(risky.grid().points() > largest.grid().points());

    let sound = crate::search(&plan(ARRAYS, &[]));
    assert_eq!(sound.risky_grid(Locks::default(), sound.largest_grid(Locks::default()).as_ref()), None);
}

#[test]
fn a_proposal_that_needs_a_newer_build_sets_the_key_and_says_so() {
    let search = search(&plan(CHANNEL, &[("grid", "1024x513x768"), ("gpus", "4"), ("card", "h100-80gb")]));
    assert_eq!(risks(search.current()), ["x3d2_version"]);
    let fewest = search.fewest_gpus();
    let mut advice = search.advice(&fewest);
    assert_eq!(advice.pop().unwrap().change.set, [("x3d2_version".into(), "latest".into())]);
    let answers = [fewest.certain.unwrap(), search.largest_grid(Locks::default()).unwrap()];
    for Proposal { plan, estimate } in answers.iter().chain(advice.iter().map(|advice| &advice.after)) {
        assert_eq!(plan.keys()["x3d2_version"], "latest");
        assert!(estimate.verdict_line().starts_with("Fits, if built with x3d2_version = latest"));
        assert!(markdown(plan, estimate, None).contains(r"**Fits**, if built with x3d2\_version = latest"));
    }
    let too_old = crate::search(&search.current().plan.with([("x3d2_version", "2026-06")]).unwrap());
    assert_eq!(too_old.fewest_gpus().certain, None);
}

#[test]
fn a_half_precision_grid_keeps_to_cuffts_limits() {
    let half = "workload = 'custom'\ngrid = [48, 262144]\narray = [{}, { kind = 'spectral' }]\nfft = [{}]";
    for precision in ["half", "bfloat16"] {
        let search = search(&plan(half, &[("precision", precision), ("cuda", "12.1")]));
        let largest = search.largest_grid(Locks::default()).unwrap();
        let grid = largest.grid();
        assert!(grid.iter().all(|length| length.is_power_of_two()) && grid.points() <= 1 << 32, "{grid}");
        assert!(grid.points() >= 1 << 30, "{grid}");
        assert!(search.by_grid(Locks::default(), Some(&largest)).iter().all(|point| point.x.is_power_of_two()));
        let advice = search.advice(&search.fewest_gpus());
        let fitting = advice.iter().filter(|advice| advice.after.estimate.verdict == Verdict::Fits);
        let titles: Vec<_> = fitting.map(|advice| advice.change.title.as_str()).collect();
        assert_eq!(titles, ["Transform in single precision", "Pad the grid to 64x262144"]);
    }
}

#[test]
fn every_proposal_for_a_heap_that_cannot_grow_sets_its_size() {
    for heap in ["", "64MiB", "39GiB"] {
        let keys = [("grid", "1024^3"), ("gpus", "8"), ("cluster", "perlmutter"), ("nvshmem_heap", heap)];
        let search = search(&plan(TAYLOR_GREEN, &keys));
        assert_ne!(search.current().estimate.verdict, Verdict::Fits, "{heap}");
        let fewest = search.fewest_gpus();
        let advice = search.advice(&fewest);
        assert!(advice.iter().any(|advice| advice.change.title.starts_with("Set NVSHMEM_SYMMETRIC_SIZE=")), "{heap}");
        for Advice { change, after, .. } in &advice {
            assert_eq!(search.current().plan.with(change.set.clone()).as_ref(), Ok(&after.plan));
            assert_eq!(risks(after), [""; 0], "{}", change.title);
        }
        for answer in [fewest.certain.unwrap(), search.largest_grid(Locks::default()).unwrap()] {
            let saved = crate::search(&plan(&answer.plan.to_toml(), &[]));
            assert_eq!(saved.current().estimate.verdict, Verdict::Fits, "{heap}");
            assert!(answer.estimate.verdict_line().contains("if run with nvshmem_heap = "), "{heap}");
            let steps = submit::steps(&search.current().plan, &answer.plan);
            assert!(steps.iter().any(|step| step.to_string().contains("NVSHMEM_SYMMETRIC_SIZE=")), "{steps:?}");
        }
    }
}

#[test]
fn where_every_count_with_room_has_a_risk_the_ways_out_fit() {
    let ways = |grid, cluster| {
        let search = search(&plan(TAYLOR_GREEN, &[("grid", grid), ("cluster", cluster)]));
        let (fewest, plan) = (search.fewest_gpus(), &search.current().plan);
        assert_eq!((&fewest.certain, risks(fewest.risky.as_ref().unwrap())), (&None, vec!["thin_slabs"]));
        let advice = search.advice(&fewest);
        for way in &fewest.ways_out {
            let taken = crate::search(&plan.with(way.change.set.clone()).unwrap());
            assert_eq!(taken.current().estimate.verdict, Verdict::Fits, "{}", way.change.title);
            assert!(advice.contains(way) && fewest.obstacle().unwrap().contains(&way.change.title));
        }
        Vec::from_iter(fewest.ways_out.into_iter().map(|way| way.change.title)).join("; ")
    };
    assert!(ways("4096^3", "perlmutter").contains("Use the grid "));
    let close = ways("2048^3", "perlmutter");
    assert!(close.contains("single precision") && close.contains("Move to the "), "{close}");
    assert!(ways("1021^3", "leonardo").contains("Use the grid 1024x1024x1024, on 4 GPUs"));
}

#[test]
fn an_advised_grid_has_a_count_with_room() {
    let mut advised = 0;
    for (file, grid) in [
        (CHANNEL, "1024x513x768"),
        (CHANNEL, "1000x481x750"),
        (CHANNEL, "1024x512x768"),
        (TAYLOR_GREEN, "1021^3"),
        (TAYLOR_GREEN, "1030x1030x1000"),
    ] {
        for gpus in ["1", "3"] {
            let search = search(&plan(file, &[("grid", grid), ("cluster", "leonardo"), ("gpus", gpus)]));
            let advice = search.advice(&search.fewest_gpus());
            for Advice { change, after, .. } in
                advice.iter().filter(|advice| advice.after.grid() != search.current().grid())
            {
                assert!(crate::search(&after.plan).fewest_gpus().certain.is_some(), "{grid}: {}", change.title);
                advised += 1;
            }
        }
    }
    assert!(advised >= 5, "{advised}");
}
