//! Writes changed plan keys into an `input.x3d`.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{
    schema::{BOUNDARY_KEYS, GROUPS, PLAIN_KEYS, STRETCHING_KEYS},
    variables::{Element, Variables},
};
use crate::{InputError, Plan, input::edit::Edits, keys::Keys, workload::x3d2::Switch};

/// The edits that make `text`, which holds the plan `held`, hold what it can of `wanted`.
pub(in crate::input) fn rewrite<'a>(text: &'a str, held: &Plan, wanted: &Plan) -> Result<Edits<'a>, InputError> {
    let file = Variables::read(text)?;
    let mut edits = Edits::new(text);
    let mut added = BTreeMap::<_, Vec<_>>::new();
    for ((key, old), (_, new)) in variables(&held.keys()).into_iter().zip(variables(&wanted.keys())) {
        if old == new {
            continue;
        }
        let elements = file.all(key);
        replace_tokens(&mut edits, text, elements, &new);
        let mut lines = Vec::new();
        if elements.is_empty() && key != "stretching" {
            lines.push(format!("{key} = {}", new.iter().map(literal).collect::<Vec<_>>().join(", ")));
        } else {
            let unset = (0..new.len()).filter(|&index| file.get(key, index).is_none());
            let missing = unset.filter(|&index| key == "output_fields" || old.get(index) != new.get(index));
            lines.extend(missing.map(|index| format!("{key}({}) = {}", index + 1, literal(&new[index]))));
        }
        let group = GROUPS.iter().find(|group| group.keys().any(|(name, ..)| name == key));
        if let Some(group) = group.filter(|_| !lines.is_empty()) {
            added.entry(group.name).or_default().extend(lines);
        }
    }
    for (group, lines) in added {
        // New keys go first, since the solver drops what follows a key that it does not know.
        match file.groups.get(group) {
            Some(&(_, start)) => insert_keys(&mut edits, text, start, &lines),
            None => edits.insert_lines(text.len(), &format!("\n&{group}\n  {}\n/", lines.join("\n  "))),
        }
    }
    Ok(edits)
}

/// The value that a plan gives each of the solver's variables that bear on memory.
fn variables(keys: &Keys) -> Vec<(&'static str, Vec<Value>)> {
    let list = |key: &str, default: Value| keys.get(key).unwrap_or(&default).as_array().cloned().unwrap_or_default();
    let one = |key: &str| {
        keys.get(key).cloned().unwrap_or_else(|| match key {
            "flow_case_name" => "tgv".into(),
            "time_intg" => "AB3".into(),
            "poisson_solver_type" => "FFT".into(),
            "model" => "none".into(),
            "ibm_on" | "lowmem_fft" | "lowmem_transeq" | "snapshot_sp" => false.into(),
            _ if STRETCHING_KEYS.contains(&key) => "uniform".into(),
            _ => 0.into(),
        })
    };
    let mut variables = vec![
        ("dims_global", list("grid", Value::Null)),
        ("nproc_dir", list("nproc_dir", json!([1, 1, one("gpus")]))),
        ("stretching", STRETCHING_KEYS.map(one).into()),
        ("output_stride", list("output_stride", json!([1, 1, 1]))),
        ("output_fields", list("output_fields", Value::Null)),
    ];
    variables.extend(BOUNDARY_KEYS.map(|key| {
        let ends = keys.get(key).and_then(Value::as_str).unwrap_or("periodic");
        let (low, high) = ends.split_once(',').unwrap_or((ends, ends));
        (key, vec![low.into(), high.into()])
    }));
    variables.extend(PLAIN_KEYS.iter().map(|&key| (key, vec![one(key)])));
    let options = list("options", Value::Null);
    variables.extend(Switch::WORDS.iter().map(|&key| (key, vec![options.iter().any(|option| option == key).into()])));
    variables
}

/// Rewrites each token that sets an element to something else than `new` does.
fn replace_tokens(edits: &mut Edits, text: &str, elements: &[Option<Element>], new: &[Value]) {
    let blank = Value::from("");
    let value = |index: usize| new.get(index).unwrap_or(&blank);
    let changed =
        elements.iter().enumerate().filter_map(|(index, old)| old.as_ref().filter(|old| old.value != *value(index)));
    let tokens: BTreeMap<_, _> = changed.map(|element| (element.token.span.start, element)).collect();
    for Element { token, first, .. } in tokens.into_values() {
        let before = text[..token.span.start].trim_end_matches([' ', '\t']);
        let is_surplus = *first >= new.len() && !text[token.span.end..].starts_with('!');
        if let Some(before) = before.strip_suffix(',').filter(|_| is_surplus) {
            edits.replace(before.len()..token.span.end, "");
        } else {
            let values = (*first..).take(token.repeat as usize).map(|index| literal(value(index)));
            edits.replace(token.span.clone(), &values.collect::<Vec<_>>().join(", "));
        }
    }
}

/// Adds `lines` to the group whose name ends at `start`.
fn insert_keys(edits: &mut Edits, text: &str, start: usize, lines: &[String]) {
    let next = edits.next_line(start);
    let rest = text[start..next].trim();
    if next < text.len() && (rest.is_empty() || rest.starts_with('!')) {
        let indent = &text[next..text.len() - text[next..].trim_start_matches([' ', '\t']).len()];
        edits.insert_lines(next, &format!("{indent}{}", lines.join(&format!("\n{indent}"))));
    } else {
        edits.insert(start, &format!(" {} ", lines.join(", ")));
    }
}

fn literal(value: &Value) -> String {
    match value {
        Value::Bool(true) => "T".into(),
        Value::Bool(false) => "F".into(),
        Value::String(text) => format!("'{}'", text.replace('\'', "''")),
        number => number.to_string(),
    }
}
