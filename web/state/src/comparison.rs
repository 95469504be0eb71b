//! What differs between two plans and their estimates.

use std::collections::{BTreeMap, BTreeSet};

use gridroom_model::{
    Bytes, Verdict,
    keys::{Field, Keys, ValueKind},
    workload::custom::Parameter,
};
use serde_json::Value;

use crate::Answer;

/// One thing that differs, before and after.
#[derive(Debug, PartialEq)]
pub struct Difference<T> {
    pub label: String,
    pub values: [T; 2],
}

/// A value as the form names it.
pub fn worded(field: &Field, value: Option<&Value>) -> String {
    match value {
        None => "not set".into(),
        Some(Value::Bool(flag)) => if *flag { "yes" } else { "no" }.into(),
        Some(Value::Array(entries)) if matches!(field.kind, ValueKind::Entries(_)) => {
            format!("{} listed", entries.len())
        }
        Some(value) => field.kind.write(value),
    }
}

/// The settings in which the plans differ.
pub fn settings(both: [&Answer; 2]) -> Vec<Difference<String>> {
    let mut rows = Vec::new();
    let mut compare = |label: &str, values: [String; 2]| {
        if values[0] != values[1] {
            rows.push(Difference { label: label.into(), values });
        }
    };
    compare("Code", both.map(|answer| answer.plan.workload.label().into()));
    let keys = both.map(named_keys);
    let only_before = both[0].plan.fields().filter(|old| both[1].plan.fields().all(|new| new.key != old.key));
    for field in both[1].plan.fields().chain(only_before) {
        let values = keys.each_ref().map(|keys| keys.get(field.key));
        let ValueKind::Entries(fields) = field.kind else {
            compare(field.label, values.map(|value| worded(field, value)));
            continue;
        };
        for (name, entries) in paired(values) {
            let label = format!("{}, {name}", field.label);
            if let [Some(_), Some(_)] = entries {
                for inner in fields.iter().filter(|_| entries[0] != entries[1]) {
                    let values = entries.map(|entry| worded(inner, entry.and_then(|entry| entry.get(inner.key))));
                    compare(&format!("{label}: {}", inner.label), values);
                }
            } else {
                compare(&label, entries.map(|entry| if entry.is_some() { "listed" } else { "not listed" }.into()));
            }
        }
    }
    let names: BTreeSet<_> =
        both.iter().flat_map(|answer| answer.plan.workload.parameters()).map(|own| &own.name).collect();
    for name in names {
        compare(name, keys.each_ref().map(|keys| keys.get(name).map_or("not set".into(), Parameter::text)));
    }
    rows
}

/// A plan's keys, with names for people in place of ids.
fn named_keys(Answer { plan, estimate, .. }: &Answer) -> Keys {
    let (mut keys, basis) = (plan.keys(), &estimate.basis);
    keys.insert("card".into(), basis.card_name.as_str().into());
    let measured_on = basis.borrowed_from.as_ref().unwrap_or(&basis.card_name);
    keys.insert("profile".into(), format!("{measured_on}, {} ({})", basis.calibrated, basis.profile.short()).into());
    if let Some(cluster) = plan.target.cluster_name() {
        keys.insert("cluster".into(), cluster.into());
    }
    keys
}

/// The entries of two lists, matched by name, or by place where they have none.
fn paired(lists: [Option<&Value>; 2]) -> Vec<(String, [Option<&Value>; 2])> {
    let mut pairs: Vec<(String, [Option<&Value>; 2])> = Vec::new();
    let mut places = BTreeMap::<String, usize>::new();
    for (side, list) in lists.into_iter().enumerate() {
        for (index, entry) in list.and_then(Value::as_array).into_iter().flatten().enumerate() {
            let is_free = |name: &&str| places.get(*name).is_none_or(|&place| pairs[place].1[side].is_none());
            let name =
                entry["name"].as_str().filter(is_free).map_or_else(|| format!("entry {}", index + 1), Into::into);
            let place = *places.entry(name.clone()).or_insert(pairs.len());
            if place == pairs.len() {
                pairs.push((name, [None; 2]));
            }
            pairs[place].1[side] = Some(entry);
        }
    }
    pairs
}

/// The lines in which the estimates differ, and their totals. There are none if either run is unsupported.
pub fn sizes(both: [&Answer; 2]) -> Option<(Vec<Difference<Bytes>>, [Bytes; 2])> {
    let [before, after] = both.map(|answer| &answer.estimate);
    if before.verdict.max(after.verdict) == Verdict::Unsupported {
        return None;
    }
    let lines = before.lines.iter().chain(after.lines.iter().filter(|line| before.line(&line.id).is_none()));
    let rows = lines.filter_map(|line| {
        let values = [before, after].map(|estimate| estimate.line(&line.id).map_or(Bytes::ZERO, |line| line.bytes));
        (values[0] != values[1]).then(|| Difference { label: line.label.to_string(), values })
    });
    Some((rows.collect(), [before.total.expected(), after.total.expected()]))
}
