//! What holds for every workload.

use std::{fs, path::Path};

use gridroom_model::{
    Plan, Verdict, input,
    keys::{Field, ValueKind},
    workload::Workload,
};
use proptest::{prelude::*, sample::Index};

use crate::{estimate, seeded};

pub fn examples() -> Vec<String> {
    let files = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("examples")).unwrap();
    let mut texts: Vec<_> = files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    texts.sort();
    texts
}

/// Each key of a plan's workload, with those of its first entries.
pub fn keys(plan: &Plan) -> Vec<(String, ValueKind)> {
    let expand = |field: &Field| match field.kind {
        ValueKind::Entries(inner) => {
            inner.iter().map(|inner| (format!("{}.0.{}", field.key, inner.key), inner.kind)).collect()
        }
        kind => vec![(field.key.to_owned(), kind)],
    };
    plan.workload.form().iter().flat_map(expand).collect()
}

#[test]
fn every_example_fits() {
    for text in examples() {
        let estimate = estimate(&input::read(&text).unwrap().plan);
        assert_eq!((estimate.verdict, estimate.risks), (Verdict::Fits, Vec::new()), "{text}");
    }
}

#[test]
fn examples_are_read_however_they_are_saved() {
    for text in examples() {
        let clean = input::read(&text).unwrap();
        for saved in [
            format!("\u{feff}{}", text.replace('\n', " \t\r\n")),
            text.trim_end().replace("  ", "\t").replace("# ", "# Größe é ").replace("! ", "! Größe \u{fffd} "),
        ] {
            assert_eq!(input::read(&saved).as_ref(), Ok(&clean));
        }
    }
}

#[test]
fn every_choice_in_a_form_is_kept_by_its_plan() {
    for example in Workload::EXAMPLES {
        let plan = Plan::from_toml(example).unwrap();
        for (key, kind) in keys(&plan) {
            let words = match kind {
                ValueKind::Choice(words) | ValueKind::Choices(words) => words,
                ValueKind::Flag => &["true", "false"],
                ValueKind::Integer => &["2", "32"],
                _ => &[],
            };
            let path = format!("/{}", key.replace('.', "/"));
            for word in words {
                match plan.with([(&key, word)]) {
                    Ok(changed) => {
                        assert_eq!(serde_json::json!(changed).pointer(&path), Some(&kind.read(word).unwrap()), "{key}")
                    }
                    Err(error) => assert!(!error.message.starts_with("unknown"), "{error}"),
                }
            }
        }
    }
}

const NUMBERS: &[&str] = &[
    "0",
    "1",
    "2",
    "3",
    "7",
    "32",
    "-1",
    "1024",
    "65536",
    "1048576",
    "4294967295",
    "68719476736",
    "9223372036854775807",
];
const LISTS: &[&str] = &["1", "2,2", "1,1,4", "2,3,4", "1,4,1", "0,1,1", "1024,1024,1", "4294967295,4294967295,2"];
const GRIDS: &[&str] = &[
    "1^3",
    "1^4",
    "2x3",
    "65x33x17",
    "96^3",
    "512^3",
    "24^4",
    "8191x4099",
    "65536x65536x262144",
    "68719476736x16384",
    "1x16384x68719476736",
    "4096x4096x8192x8192",
    "68719476736",
];
const GPUS: &[&str] = &["", "1", "2", "4", "6", "24", "37", "1024", "55440", "1048576"];

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, ..seeded() })]

    /// Overflow panics in a test build, so this also shows that none happens.
    #[test]
    fn any_plan_is_priced_within_its_bounds(
        example in prop::sample::select(examples()),
        changes in prop::collection::vec((any::<Index>(), any::<Index>()), 0..10),
        grid in prop::sample::select(GRIDS),
        gpus in prop::sample::select(GPUS),
    ) {
        let mut plan = input::read(&example).unwrap().plan;
        let keys = keys(&plan);
        let changes = changes.iter().map(|(key, value)| {
            let (key, kind) = key.get(&keys);
            let words = match kind {
                ValueKind::Choice(words) | ValueKind::Choices(words) => *words,
                ValueKind::Flag => &["true", "false"],
                ValueKind::Integers | ValueKind::Formulas => LISTS,
                ValueKind::Grid => GRIDS,
                _ => NUMBERS,
            };
            (key.as_str(), *value.get(words))
        });
        for change in [("grid", grid)].into_iter().chain(changes).chain([("gpus", gpus)]) {
            plan = plan.with([change]).unwrap_or(plan);
        }
        // A formula's mistake shows only once it is worked out.
        let fault = plan.workload.rules().job(&plan.run).err().and_then(|refusal| refusal.fault);
        prop_assume!(fault.is_none() || plan.workload.parameters().is_empty());
        let (rules, estimate) = (plan.workload.rules(), estimate(&plan));
        if estimate.verdict != Verdict::Unsupported {
            prop_assert!(rules.least_bytes(&plan.run) <= estimate.total.low() * plan.run.gpus.into());
            prop_assert!(plan.run.gpus <= rules.most_ranks());
        }
        for change in rules.changes(&plan.run).into_iter().chain(rules.alternatives(&plan.run)) {
            prop_assert!(plan.with(change.set).is_ok(), "{}", change.title);
        }
        let mut resized = plan.clone();
        resized.workload.rules_mut().set_ranks(12);
        prop_assert!(resized.check().is_ok() && resized.workload.rules().ranks().is_none_or(|ranks| ranks == 12));
        prop_assert_eq!(Plan::from_toml(&plan.to_toml()), Ok(plan));
    }
}
