//! Seeded variants of every workload's example, checked against brute force.

use fastrand::Rng;
use gridroom_model::{
    Catalog, Estimate, Plan, Verdict, estimate, risk,
    search::{Fewest, Locks},
    workload::Workload,
};

use crate::{CHANNEL, plan, search};

/// Brute force goes this far.
const COUNTS: u32 = 256;

fn priced(plan: &Plan) -> Option<Estimate> {
    estimate(plan, &Catalog::bundled(), None).ok()
}

/// `cases` plans for each workload, with the seed that makes each.
fn plans(cases: u64) -> impl Iterator<Item = (u64, Plan)> {
    let examples = Workload::EXAMPLES.iter().chain([&CHANNEL]);
    examples.flat_map(move |example| (0..cases).map(|seed| (seed, vary(plan(example, &[]), &mut Rng::with_seed(seed)))))
}

fn vary(mut plan: Plan, random: &mut Rng) -> Plan {
    let rules = plan.workload.rules();
    let offered: Vec<_> = rules.changes(&plan.run).into_iter().chain(rules.alternatives(&plan.run)).collect();
    let grid = rules.grid();
    let lengths = grid.iter().enumerate().map(|(axis, length)| {
        let posts = rules.fence_posts(axis);
        let odd = if random.u8(..8) == 0 { random.u64(..8) } else { 0 };
        ((length - posts) * random.u64(2..=8) / 4 + odd + posts).to_string()
    });
    let grid = lengths.collect::<Vec<_>>().join("x");
    let mut pick = |key: &str, values: &[&str]| vec![(key.to_owned(), values[random.usize(..values.len())].to_owned())];
    let mut changes = vec![
        pick("grid", &[&grid]),
        pick("gpus", &["1", "2", "3", "4", "6", "8", "11", "16", "64"]),
        pick("card", &["h100-80gb", "h200", "a100-40gb", "v100-16gb"]),
        pick("capacity", &["", "", "", "6GiB"]),
        pick("cufft", &["", "11.0.2", "12.0.0"]),
        pick("precision", &["double", "single"]),
        pick("ranks_per_gpu", &["", "", "", "2"]),
        pick("nccl", &["", "false"]),
        pick("x3d2_version", &["", "latest"]),
        pick("nvshmem_heap", &["", "", "dynamic", "2GiB"]),
        pick("margin", &["", "0", "20"]),
    ];
    if random.u8(..4) == 0 {
        changes.push(vec![("cluster".into(), "perlmutter".into())]);
    }
    changes.extend(offered.into_iter().filter(|_| random.u8(..4) == 0).map(|change| change.set));
    for change in changes {
        plan = plan.with(change).unwrap_or(plan);
    }
    plan
}

#[test]
fn the_fewest_gpus_fit_and_no_fewer_do() {
    let (mut answered, mut several) = (0, 0);
    for (seed, plan) in plans(16) {
        let search = search(&plan);
        let on = |gpus| search.on_gpus(gpus).map(|proposal| proposal.estimate);
        let (mut likely, mut risky) = (None, None);
        let certain = (1..=COUNTS).find(|&gpus| {
            let Some(estimate) = on(gpus).filter(|estimate| estimate.verdict != Verdict::Unsupported) else {
                return false;
            };
            let is_sound = estimate.risks.is_empty();
            likely = likely.or((is_sound && estimate.total.expected() <= estimate.budget).then_some(gpus));
            risky = risky.or((!is_sound && estimate.has_room()).then_some(gpus));
            estimate.verdict == Verdict::Fits
        });
        let Some(certain) = certain else { continue };
        let context = format!("seed {seed}\n{}", plan.to_toml());

        let fewest = search.fewest_gpus();
        let proposed = fewest.certain.expect(&context);
        assert_eq!(proposed.gpus(), certain, "{context}");
        assert_eq!(fewest.likely.map(|likely| likely.gpus()), likely.filter(|&gpus| gpus < certain), "{context}");
        assert_eq!(fewest.risky.map(|risky| risky.gpus()), risky, "{context}");
        let saved = Plan::from_toml(&proposed.plan.to_toml()).unwrap();
        assert_eq!(priced(&saved).unwrap().verdict, Verdict::Fits, "{context}");
        for gpus in fewest.refused.into_iter().flat_map(|refused| refused.counts).flatten() {
            assert!(on(gpus).is_none_or(|estimate| estimate.verdict == Verdict::Unsupported), "{gpus}, {context}");
        }
        answered += 1;
        several += u32::from(certain > 2);
    }
    assert!(answered > 8 * Workload::NAMES.len() && several > 12, "{answered} answered, {several} above 2");
}

/// The search skips counts by these two bounds, so an unsound one would hide the answer.
#[test]
fn every_workloads_bounds_are_sound() {
    for (seed, plan) in plans(12) {
        let (search, rules) = (search(&plan), plan.workload.rules());
        let total = |gpus| {
            let estimate = search.on_gpus(gpus)?.estimate;
            (estimate.verdict != Verdict::Unsupported).then_some(estimate.total.low())
        };
        for gpus in (1..=12).chain([16, 64, 96, 256, 1024, 4096]) {
            let is_sound = total(gpus).is_none_or(|total| total * gpus.into() >= rules.least_bytes(&plan.run));
            assert!(is_sound, "seed {seed}, {gpus} GPUs\n{}", plan.to_toml());
        }
        let most = rules.most_ranks().min(1 << 17);
        for gpus in [most + 1, most * 2, most * 3].into_iter().filter(|_| most < 1 << 17) {
            let is_sound = total(gpus).is_none_or(|beyond| total(most).is_some_and(|within| within <= beyond));
            assert!(is_sound, "seed {seed}, {gpus} GPUs\n{}", plan.to_toml());
        }
    }
}

#[test]
fn the_largest_grid_fits_and_keeps_what_is_locked() {
    let mut answered = 0;
    for (seed, plan) in plans(12) {
        let locks: Locks = [0, 1, 2, 3].map(|axis| seed % 6 == axis);
        let Some(largest) = search(&plan).largest_grid(locks) else { continue };
        let context = format!("seed {seed}, {}\n{}", largest.grid(), plan.to_toml());
        let saved = Plan::from_toml(&largest.plan.to_toml()).unwrap();
        assert_eq!((priced(&saved).unwrap().verdict, saved.run.gpus), (Verdict::Fits, plan.run.gpus), "{context}");
        for ((old, new), is_locked) in plan.workload.rules().grid().iter().zip(largest.grid().iter()).zip(locks) {
            assert!(!is_locked || old == new, "{context}");
        }
        answered += 1;
    }
    assert!(answered > 8 * Workload::NAMES.len(), "{answered}");
}

#[test]
fn an_answer_that_is_given_for_a_risk_fits_once_that_is_accepted() {
    let mut answered = 0;
    for (seed, plan) in plans(12) {
        let search = search(&plan);
        let largest = search.largest_grid(Locks::default());
        if let Some(risky) = search.risky_grid(Locks::default(), largest.as_ref()) {
            let context = format!("seed {seed}\n{}", risky.plan.to_toml());
            assert_eq!(priced(&risky.plan).unwrap().verdict, Verdict::Borderline, "{context}");
            let accepted = risky.plan.with([("accept", risk::ids(&risky.estimate.risks).join(","))]).unwrap();
            assert_eq!(priced(&accepted).unwrap().verdict, Verdict::Fits, "{context}");
            answered += 1;
        }
    }
    assert!(answered > 2, "{answered}");
}

#[test]
fn no_larger_friendly_cube_fits() {
    let is_smooth = |length: u64| 210u128.pow(12).is_multiple_of(length.into());
    for (seed, plan) in plans(6) {
        let rules = plan.workload.rules();
        let cube = |side: u64| {
            let points = (0..rules.grid().len()).map(|axis| (side + rules.fence_posts(axis)).to_string());
            let mut cube = plan.with([("grid", points.collect::<Vec<_>>().join("x"))]).ok()?;
            cube.workload.rules_mut().set_ranks(plan.run.gpus);
            Some(cube)
        };
        let fits =
            |side: &u64| cube(*side).and_then(|cube| priced(&cube)).is_some_and(|it| it.verdict == Verdict::Fits);
        let Some(brute) = (1..=2048).rev().map(|half| 2 * half).filter(|&side| is_smooth(side)).find(fits) else {
            continue;
        };
        let found = search(&cube(64).unwrap()).largest_grid(Locks::default()).unwrap().grid();
        let side = found[0] - rules.fence_posts(0);
        assert_eq!(found, cube(side).unwrap().workload.rules().grid(), "seed {seed}");
        assert!(side >= brute, "seed {seed}: {found}, but {brute} fits\n{}", plan.to_toml());
    }
}

#[test]
fn each_saving_is_the_difference_of_two_estimates_and_the_largest_comes_first() {
    let mut lines = 0;
    for (seed, plan) in plans(8) {
        let search = search(&plan);
        // Such a plan may have all 65,536 counts priced, which is slow in a debug build.
        if search
            .on_gpus(COUNTS)
            .is_some_and(|on| matches!(on.estimate.verdict, Verdict::Borderline | Verdict::DoesNotFit))
        {
            continue;
        }
        let advice = search.advice(&search.fewest_gpus());
        assert!(advice.is_sorted_by(|a, b| a.saving >= b.saving), "seed {seed}");
        for advice in advice {
            let context = format!("seed {seed}, {:?}\n{}", advice.change, plan.to_toml());
            let changed = plan.with(advice.change.set).expect(&context);
            assert_eq!(changed, advice.after.plan, "{context}");
            let (before, after) = (priced(&plan).unwrap(), priced(&changed).unwrap());
            if let Some(saving) = advice.saving {
                assert_eq!(after.total.expected() + saving, before.total.expected(), "{context}");
            }
            assert_ne!(after.verdict, Verdict::Unsupported, "{context}");
            let is_riskier = !after.risks.is_empty() && before.verdict == Verdict::Fits;
            assert!(!is_riskier, "{context}");
            lines += 1;
        }
    }
    assert!(lines > 8 * Workload::NAMES.len(), "{lines}");
}

#[test]
fn extreme_plans_are_searched_without_overflow() {
    let mut charted = 0;
    for example in Workload::EXAMPLES {
        let example = plan(example, &[]);
        let axes = example.workload.rules().grid().len();
        let needle = format!("68719476736{}", "x2".repeat(axes - 1));
        for grid in [format!("1^{axes}"), format!("2^{axes}"), needle, "7".into()] {
            for (gpus, capacity) in [("1", "1MiB"), ("1048576", ""), ("65521", "16000000TiB"), ("3", "")] {
                let Ok(plan) = example.with([("grid", &*grid), ("gpus", gpus), ("capacity", capacity)]) else {
                    continue;
                };
                let search = search(&plan);
                let largest = search.largest_grid(Locks::default());
                assert!(largest.as_ref().is_none_or(|largest| largest.estimate.verdict == Verdict::Fits));
                let none = Fewest {
                    certain: None,
                    ways_out: Vec::new(),
                    risky: None,
                    likely: None,
                    settle: None,
                    tried: 1..=1,
                    refused: Vec::new(),
                };
                charted += search.by_grid(Locks::default(), largest.as_ref()).len() + search.by_gpus(&none).len();
                assert!(search.advice(&none).iter().all(|advice| advice.after.plan.check().is_ok()));
            }
        }
    }
    assert!(charted > 100, "{charted}");
}
