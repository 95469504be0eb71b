//! The wire protocol. `version-1.txt` holds messages as the first release wrote them: never edit a line of it.

#![allow(clippy::unwrap_used)]

use gridroom::messages::{FromAgent, Receipt, ToAgent};
use gridroom_model::{
    InputError, Readings,
    wire::{self, *},
};
use proptest::{
    prelude::*,
    sample::{Index as Position, select},
    test_runner::{Config, RngSeed},
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

fn frozen() -> Vec<(&'static str, &'static str)> {
    include_str!("../../model/tests/wire/version-1.txt").lines().map(|line| line.split_once(' ').unwrap()).collect()
}

/// Reads `text` as a `kind`, checks it as its receiver would, and writes it again.
fn pass_on(kind: &str, text: &str) -> Result<Value, InputError> {
    fn again<T: DeserializeOwned + Serialize>(text: &str) -> Result<Value, InputError> {
        Ok(serde_json::from_str(&wire::write(&wire::read::<T>(text)?)).unwrap())
    }
    match kind {
        "Index" => again::<Index>(text),
        "Nodes" => again::<Nodes>(text),
        "FromPage" => again::<FromPage>(text),
        "ToPage" => again::<ToPage>(text),
        "Receipt" => again::<Receipt>(text),
        "FromAgent" => again::<FromAgent>(text),
        "ToAgent" => again::<ToAgent>(text),
        "MeasureRequest" => wire::read::<MeasureRequest>(text)?.check().and(again::<MeasureRequest>(text)),
        "Readings" => again::<Readings>(text),
        "LongLink" => again::<LongLink>(text),
        "ShortLink" => again::<ShortLink>(text),
        "Refusal" => again::<HubRefusal>(text),
        _ => panic!("{kind} is no kind of message"),
    }
}

/// Whether `new` is `old`, but for added fields.
fn extends(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            old.iter().all(|(key, old)| new.get(key).is_some_and(|new| extends(new, old)))
        }
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| extends(new, old))
        }
        _ => new == old,
    }
}

/// The JSON pointer of every value in `value`.
fn pointers(value: &Value, at: &str) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields.iter().map(|(key, child)| (key.clone(), child)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(index, child)| (index.to_string(), child)).collect(),
        _ => Vec::new(),
    };
    children.iter().flat_map(|(key, child)| pointers(child, &format!("{at}/{key}"))).chain([at.into()]).collect()
}

#[test]
fn the_first_releases_messages_are_still_read_and_written() {
    for (kind, text) in frozen() {
        let written = pass_on(kind, text).unwrap_or_else(|error| panic!("{kind}: {error}"));
        assert!(extends(&written, &serde_json::from_str(text).unwrap()), "{text} became {written}");
    }
}

#[test]
fn a_later_releases_fields_and_codes_are_tolerated() {
    for (kind, text) in frozen() {
        let later = text.replace(r#""card":"#, r#""later":[1],"card":"#).replace(r#""code":"#, r#""later":{},"code":"#);
        assert_eq!(pass_on(kind, &later), pass_on(kind, text));
    }
    assert_eq!(wire::read::<HubRefusal>(r#"{"code":"later","message":""}"#).unwrap().code, RefusalCode::Failed);
}

#[test]
fn the_documents_examples_are_messages() {
    let examples: Vec<_> = include_str!("../../docs/protocol.md").split("```json").skip(1).collect();
    assert!(examples.len() >= 5);
    for example in examples.iter().map(|rest| rest.split("```").next().unwrap()) {
        let meant: Value = serde_json::from_str(example).unwrap();
        assert!(frozen().iter().any(|(kind, _)| pass_on(kind, example).is_ok_and(|read| read == meant)), "{example}");
    }
}

fn odd_value() -> impl Strategy<Value = Value> {
    let edges = [0, 1, u32::MAX.into(), 1 << 32, 1 << 36, 1 << 50, u64::MAX];
    prop_oneof![
        select(edges.to_vec()).prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        ".{0,40}".prop_map(Value::from),
        select(vec![json!(null), json!(true), json!([]), json!({}), json!([0, 0, 0]), json!([1, 2, 3, 4, 5])]),
    ]
}

proptest! {
    #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn an_altered_message_is_refused_or_survives_being_passed_on(
        (kind, text) in select(frozen()),
        changes in prop::collection::vec((any::<Position>(), odd_value()), 1..3),
    ) {
        let mut message: Value = serde_json::from_str(text).unwrap();
        for (position, value) in changes {
            let pointer = position.get(&pointers(&message, "")).clone();
            *message.pointer_mut(&pointer).unwrap() = value;
        }
        if let Ok(once) = pass_on(kind, &message.to_string()) {
            prop_assert_eq!(pass_on(kind, &once.to_string()), Ok(once));
        }
    }

    #[test]
    fn a_message_cut_short_or_run_on_is_refused((kind, text) in select(frozen()), cut: Position, more in "[!-~]{1,8}") {
        prop_assert!(pass_on(kind, &text[..cut.index(text.len())]).is_err());
        prop_assert!(pass_on(kind, &[text, &more].concat()).is_err());
    }

    #[test]
    fn a_request_that_passes_its_check_is_within_bounds(
        lengths in prop::collection::vec((0..40u32, 0..3u64).prop_map(|(power, less)| (1u64 << power).saturating_sub(less)), 1..4),
        ranks in prop_oneof![0..9u32, Just(u32::MAX)],
    ) {
        let shape = json!({"n": lengths, "type": "Z2Z"});
        let request = json!({"card": "h200", "plans": [{"cufftmp": [shape, ranks]}]});
        if pass_on("MeasureRequest", &request.to_string()).is_ok() {
            let bytes = lengths.iter().map(|length| u128::from(*length)).product::<u128>() * 16;
            prop_assert!((1..=1 << 20).contains(&ranks) && bytes / u128::from(ranks) <= 512 << 30);
        }
    }
}
