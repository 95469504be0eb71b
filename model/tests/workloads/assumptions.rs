//! An unset key is priced at each value that it could have, or named as an assumption.

use std::collections::BTreeSet;

use fastrand::Rng;
use gridroom_model::{Bytes, Plan, Verdict, input, keys::ValueKind};

use crate::{
    estimate,
    every::{examples, keys},
    plan, with,
};

/// Keys that say what is run, not how the code was built or tuned. Leaving one out means that there is none of it.
const OF_THE_PROBLEM: &[(&str, &str)] = &[
    ("custom", "uncertainty pool split halo cublas cusparse nccl_communicators stack_bytes"),
    ("dtfft", "transform extra_buffers"),
    ("feat3", "pressure levels extra_matrices extra_vectors"),
    ("hila", "application partitions"),
    (
        "x3d2",
        "BC_x BC_y BC_z stretching n_species ibm_on model iturbine options checkpoint_freq snapshot_freq output_fields",
    ),
];

/// The values that are tried for a key of the plan's own.
fn values(key: &str, kind: ValueKind) -> &'static [&'static str] {
    match (key, kind) {
        (_, ValueKind::Choice(words) | ValueKind::Choices(words)) => words,
        (_, ValueKind::Flag) => &["true", "false"],
        ("hmc_action", _) => &["0", "1", "3"],
        ("components", _) => &["2", "3"],
        ("index_bits", _) => &["32", "64"],
        ("rng_blocks", _) => &["-1", "0", "32"],
        ("flow_case_name", _) => &["tgv", "generic", "channel", "cylinder"],
        (_, ValueKind::Integer) => &["2", "4", "6"],
        _ => &[],
    }
}

fn own_keys(plan: &Plan) -> Vec<(String, &'static [&'static str])> {
    let own = keys(plan).into_iter().filter(|(key, _)| !key.contains('.'));
    own.map(|(key, kind)| (key.clone(), values(&key, kind))).filter(|(_, values)| !values.is_empty()).collect()
}

/// Each example with some keys set and some unset.
fn plans(cases: u64) -> impl Iterator<Item = Plan> {
    let vary = |text: &str, seed| {
        let (mut plan, mut random) = (input::read(text).unwrap().plan, Rng::with_seed(seed));
        let mut changes = vec![("gpus".to_owned(), random.choice(["1", "2", "4", "8"]).unwrap())];
        changes.push(("cuda".into(), "13.0"));
        for (key, values) in own_keys(&plan) {
            match random.u8(..6) {
                0 => changes.push((key, random.choice(values).unwrap())),
                1 | 2 if key != "application" => changes.push((key, "")),
                _ => {}
            }
        }
        for change in changes {
            let changed = plan.with([change]).ok();
            plan = changed.filter(|changed| estimate(changed).verdict != Verdict::Unsupported).unwrap_or(plan);
        }
        plan
    };
    examples().into_iter().flat_map(move |text| (0..cases).map(move |seed| vary(&text, seed)))
}

#[test]
fn setting_a_key_raises_the_top_only_where_its_default_was_named() {
    let (mut unnamed, mut covered) = (BTreeSet::new(), BTreeSet::new());
    for plan in plans(16) {
        let (unset, set_keys) = (estimate(&plan), plan.keys());
        let of_the_problem = OF_THE_PROBLEM.iter().find(|(name, _)| *name == plan.workload.name()).unwrap().1;
        for (key, values) in own_keys(&plan).into_iter().filter(|(key, _)| !set_keys.contains_key(key)) {
            let with = |value: &str| plan.with([(&key, value)]).ok().map(|plan| estimate(&plan).total);
            if let Some(assumed) = unset.assumptions.iter().find(|assumed| assumed.key == key) {
                let said = with(&assumed.value).unwrap();
                assert_eq!(said.high(), unset.total.high(), "{assumed} is not what is priced\n{}", plan.to_toml());
            } else if !of_the_problem.split(' ').any(|known| known == key) {
                let higher =
                    values.iter().filter(|value| with(value).is_some_and(|set| set.high() > unset.total.high()));
                unnamed.extend(higher.map(|value| format!("{key}={value}")));
                covered.insert(key);
            }
        }
    }
    assert_eq!(unnamed, BTreeSet::new());
    let without_default = ["gpu_aware_io", "x3d2_version", "tune_cufftmp", "executor", "flow", "krylov_dim"];
    assert!(without_default.iter().all(|key| covered.contains(*key)), "{covered:?}");
}

#[test]
fn a_verdict_names_each_assumption_that_it_turns_on() {
    let (mut named, mut spared) = (0, 0);
    for (plan, percent) in plans(9).zip([101, 115, 150, 400].into_iter().cycle()) {
        let capacity = estimate(&plan).total.high().scale(percent, 100).min(Bytes::mib(79 << 10));
        let plan = with(&plan, &format!("margin=0 capacity={}", capacity.get()));
        let unset = estimate(&plan);
        for (key, values) in own_keys(&plan).into_iter().filter(|_| unset.verdict == Verdict::Fits) {
            let Some(assumed) = unset.assumptions.iter().find(|assumed| assumed.key == key) else { continue };
            let others = values.iter().filter_map(|value| plan.with([(&key, value)]).ok());
            if others.map(|other| estimate(&other)).any(|other| other.total.high() > other.budget) {
                assert!(unset.verdict_line().contains(&assumed.to_string()), "{assumed}\n{}", plan.to_toml());
                named += 1;
            }
            spared += u32::from(!assumed.decisive);
        }
    }
    assert!(named > 10 && spared > 10, "{named} named, {spared} spared");
}

#[test]
fn a_run_with_room_under_every_build_just_fits() {
    let estimate = estimate(&plan("hila", "grid=16^4 application=suN_hmc card=h100-80gb"));
    assert_eq!(estimate.verdict_line(), "Fits");
    assert!(estimate.assumed().unwrap().contains("colours = 3"));
}

#[test]
fn special_boundaries_are_named_where_they_would_not_fit() {
    let plan = with(&input::read(include_str!("../../examples/hila-hmc.parameters")).unwrap().plan, "grid=64^4 gpus=1");
    let line = estimate(&plan).verdict_line();
    assert!(line.starts_with("Fits, if built with ") && line.contains("special_boundaries = false"), "{line}");
    assert_eq!(estimate(&with(&plan, "special_boundaries=true")).verdict, Verdict::DoesNotFit);
    assert!(!estimate(&with(&plan, "special_boundaries=false")).verdict_line().contains("special"));
}

#[test]
fn stout_smearing_is_counted_or_named() {
    let unset = plan("hila", "grid=64^4 application=suN_hmc flow=false cuda=13.0");
    let line = estimate(&unset).verdict_line();
    assert!(line.starts_with("Fits, if built with ") && line.contains("stout_steps = 0"), "{line}");
    let two = estimate(&with(&unset, "stout_steps=2"));
    // 28 more group fields and 4 more algebra fields make 89 GiB, and the force's temporaries about 111.
    assert_eq!(two.verdict, Verdict::DoesNotFit);
    assert!(two.total.low() >= Bytes::mib(89 << 10) && two.total.high() >= Bytes::mib(108 << 10), "{:?}", two.total);
}

#[test]
fn a_default_is_named_where_another_value_has_room_but_a_risk() {
    let text = "workload = 'custom'\ngrid = '8^3'\ncard = 'h200'\nparameters.order = { default = 2, choices = [2, 4] }\n\
                array = [{ size = 'order * 1MiB' }]\nrule = [{ risk = 'order > 3', message = 'It crashes.' }]";
    let line = estimate(&Plan::from_toml(text).unwrap()).verdict_line();
    assert!(line.starts_with("Fits, if ") && line.contains("order = 2"), "{line}");
}
