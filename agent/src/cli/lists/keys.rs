//! `gridroom codes NAME`, the reference of a plan's keys.

use std::fmt::Write;

use anyhow::Result;
use gridroom_model::{
    Plan,
    keys::{Field, ValueKind},
    plan::{Run, Target},
    workload::{Workload, custom::Parameter},
};
use serde::Serialize;

use crate::cli::io::output::{print, print_json_list};

/// The version of the JSON.
const VERSION: u64 = 1;

#[derive(Serialize)]
struct Key {
    /// As `--set` takes it, with `N` for an entry's place or name.
    key: String,
    takes: String,
    default: Option<String>,
    help: String,
}

fn of_field(field: &Field, prefix: &str) -> Vec<Key> {
    let key = format!("{prefix}{}", field.key);
    let inner = if let ValueKind::Entries(inner) = field.kind { inner } else { &[] };
    let inner = Vec::from_iter(inner.iter().flat_map(|inner| of_field(inner, &format!("{key}.N."))));
    let (default, help) = (field.unset.map(|unset| unset.to_string()), format!("{}. {}", field.label, field.help));
    [Key { key, takes: takes(field.kind), default, help }].into_iter().chain(inner).collect()
}

fn of_parameter(parameter: &Parameter) -> Key {
    let values = parameter.values();
    let is_word = parameter.default.as_ref().is_some_and(serde_json::Value::is_string);
    let open = if is_word { "a word" } else { "a whole number" };
    Key {
        key: parameter.name.clone(),
        takes: if values.is_empty() { open.into() } else { values.join(" | ") },
        default: parameter
            .default
            .as_ref()
            .map(Parameter::text)
            .or((!values.is_empty()).then(|| "each is priced".into())),
        help: parameter.help.clone(),
    }
}

fn takes(kind: ValueKind) -> String {
    match kind {
        ValueKind::Choice(words) => return words.join(" | "),
        ValueKind::Choices(words) => return format!("any of {}", words.join(", ")),
        ValueKind::Grid => "lengths, like 512x512x256",
        ValueKind::Integer => "a whole number",
        ValueKind::Integers => "whole numbers",
        ValueKind::Formula => "a formula",
        ValueKind::Formulas => "formulas",
        ValueKind::Table => "a table",
        ValueKind::Number => "a number",
        ValueKind::Flag => "true | false",
        ValueKind::Text => "text",
        ValueKind::NameOrTable => "a name or a table",
        ValueKind::Words => "names",
        ValueKind::Entries(_) => "a list of entries",
    }
    .into()
}

pub fn list(name: &str, as_json: bool) -> Result<()> {
    let Plan { workload, .. } = Plan::from_toml(&Workload::starter(&name.trim().to_ascii_lowercase())?)?;
    let keys = |fields: &[Field]| Vec::from_iter(fields.iter().flat_map(|field| of_field(field, "")));
    let mut own = keys(workload.form());
    own.extend(workload.parameters().iter().map(of_parameter));
    let parts = [(workload.label(), own), ("Every plan", keys(&[Run::FORM, Target::FORM].concat()))];
    if as_json {
        return print_json_list(VERSION, parts.into_iter().flat_map(|(_, keys)| keys));
    }
    let mut text = String::new();
    for (title, keys) in parts {
        writeln!(text, "{title}:")?;
        for Key { key, takes, default, help } in keys {
            let default = default.map(|default| format!(" (unless set: {default})")).unwrap_or_default();
            writeln!(text, "  {key} = {takes}{default}\n      {help}")?;
        }
        text.push('\n');
    }
    print(&(text + "Put a key in a plan file, or give it with `--set KEY=VALUE`.\n"))
}
