//! JSON Schemas of the plan, the profile and the estimate.
//!
//! They give the keys and their types. What ties keys together, such as a profile's id or the number
//! of axes that a code takes, is for the readers to check.

use schemars::{JsonSchema, generate::SchemaSettings};
use serde_json::{Map, Value, json};

use crate::{
    ProfileFile,
    estimate::Report,
    keys::{Field, ValueKind},
    limits,
    plan::{Run, Target},
    workload::{Shipped, Workload, custom::Parameter},
};

/// A plan file, from the same forms that the page draws and the reader checks keys against.
pub fn plan() -> Value {
    let names: Vec<_> = Workload::offered().into_iter().map(|(name, _)| name).collect();
    let branches = names.iter().filter_map(|name| {
        let mut own = keys(Workload::form_of(name).ok()?);
        own.extend(Shipped::named(name).into_iter().flat_map(Shipped::parameters).map(parameter));
        Some(json!({ "if": { "properties": { "workload": { "const": name } } }, "then": { "properties": own } }))
    });
    // A description's own parameters may have any name.
    let declared = json!({ "if": { "required": ["parameters"] }, "then": { "unevaluatedProperties": true } });
    let mut shared = keys(Run::FORM.iter().chain(Target::FORM));
    shared.insert("version".into(), version(crate::plan::VERSION));
    shared.insert("workload".into(), json!({ "description": "The code to plan for.", "enum": names }));
    json!({
        "$schema": SchemaSettings::draft2020_12().meta_schema,
        "title": "gridroom plan",
        "type": "object",
        "required": ["workload", "grid"],
        "properties": shared,
        "allOf": branches.chain([declared]).collect::<Vec<_>>(),
        "unevaluatedProperties": false,
    })
}

/// A profile file.
pub fn profile() -> Value {
    written::<ProfileFile>("gridroom profile", crate::profile::VERSION)
}

/// What `gridroom estimate --json` prints. It allows further keys, such as `replay`.
pub fn estimate() -> Value {
    written::<Report>("gridroom estimate", crate::estimate::VERSION)
}

fn written<T: JsonSchema>(title: &str, format: u64) -> Value {
    let generator = SchemaSettings::draft2020_12().for_serialize().into_generator();
    let mut schema = generator.into_root_schema_for::<T>().to_value();
    schema["title"] = title.into();
    schema["properties"]["version"] = version(format);
    schema
}

fn parameter(Parameter { name, help, choices, .. }: &Parameter) -> (String, Value) {
    let mut schema = if choices.is_empty() {
        json!({ "type": ["integer", "string", "boolean"] })
    } else {
        json!({ "enum": choices })
    };
    schema["description"] = help.as_str().into();
    (name.clone(), schema)
}

fn version(format: u64) -> Value {
    json!({ "description": "The version of this format.", "const": format })
}

fn keys<'a>(fields: impl IntoIterator<Item = &'a Field>) -> Map<String, Value> {
    let key = |field: &Field| {
        let mut schema = value(field.kind);
        (schema["title"], schema["description"]) = (field.label.into(), field.explanation().into());
        (field.key.to_owned(), schema)
    };
    fields.into_iter().map(key).collect()
}

fn value(kind: ValueKind) -> Value {
    match kind {
        ValueKind::Grid => json!({
            "type": ["array", "string"],
            "items": { "type": "integer", "minimum": 1, "maximum": limits::AXIS_LENGTH.most },
        }),
        ValueKind::Integer => json!({ "type": "integer" }),
        ValueKind::Integers => json!({ "type": "array", "items": value(ValueKind::Integer) }),
        ValueKind::Formula => json!({ "type": ["integer", "string", "boolean"] }),
        ValueKind::Formulas => json!({ "type": "array", "items": value(ValueKind::Formula) }),
        ValueKind::Table => json!({ "type": "object", "maxProperties": limits::ENTRIES.most }),
        ValueKind::Number => json!({ "type": "number" }),
        ValueKind::Flag => json!({ "type": "boolean" }),
        // The reader takes `cuda = 12.8` without quotes.
        ValueKind::Text => json!({ "type": ["string", "number"] }),
        ValueKind::NameOrTable => json!({ "type": ["string", "number", "object"] }),
        ValueKind::Words => json!({ "type": "array", "items": { "type": "string" } }),
        ValueKind::Choice(words) => json!({ "enum": words }),
        ValueKind::Choices(words) => json!({ "type": "array", "items": value(ValueKind::Choice(words)) }),
        ValueKind::Entries(fields) => json!({
            "type": "array",
            "maxItems": limits::ENTRIES.most,
            "items": { "type": "object", "properties": keys(fields), "additionalProperties": false },
        }),
    }
}
