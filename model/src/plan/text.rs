//! Plans as TOML files.

use std::fmt::Write;

use serde_json::Value;
use toml::de::{DeTable, DeValue};

use super::{Keys, Plan, VERSION, form::Kind};
use crate::{InputError, error::quote, limits};

impl Plan {
    /// Reads a plan file.
    ///
    /// # Errors
    /// Names the line and the key at fault. An unknown key is an error.
    pub fn from_toml(text: &str) -> Result<Self, InputError> {
        limits::INPUT_BYTES.check(text.len() as u64)?;
        let locate = |error: InputError, offset: Option<usize>| match offset {
            Some(offset) => error.at_line(1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count() as u32),
            None => error,
        };
        let keys: Keys = toml::from_str(text).map_err(|error| {
            let error = locate(InputError::new(error.message()), error.span().map(|span| span.start));
            match error.line.and_then(|line| text.lines().nth(line as usize - 1)).map(str::trim) {
                Some(line) if line.starts_with("grid") => error.adding("write it like grid = [512, 512, 256]"),
                Some(line) if !line.is_empty() => error.adding(format!("the line is {}", quote(line))),
                _ => error,
            }
        })?;
        Self::from_keys(keys).map_err(|error| {
            let offset = error.key.as_deref().and_then(|key| offset_of(text, key));
            locate(error, offset)
        })
    }

    /// Writes a plan file, with keys in the form's order.
    pub fn to_toml(&self) -> String {
        let keys = self.keys();
        let mut text = format!("version = {VERSION}\nworkload = \"{}\"\n", self.workload.name());
        let mut tables = String::new();
        for field in self.fields() {
            match (field.kind, keys.get(field.key)) {
                (Kind::Entries(fields), Some(Value::Array(entries))) => {
                    for entry in entries {
                        let _ = write!(tables, "\n[[{}]]\n", field.key);
                        fields.iter().for_each(|field| write_key(&mut tables, field.key, entry.get(field.key)));
                    }
                }
                (_, value) => write_key(&mut text, field.key, value),
            }
        }
        text + &tables
    }
}

fn write_key(text: &mut String, key: &str, value: Option<&Value>) {
    text.extend(value.map(|value| format!("{key} = {}\n", inline(value))));
}

/// A value as TOML on one line.
pub(crate) fn inline(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", items.iter().map(inline).collect::<Vec<_>>().join(", ")),
        Value::Object(keys) => {
            let keys = keys.iter().map(|(key, value)| format!("{key} = {}", inline(value)));
            format!("{{ {} }}", keys.collect::<Vec<_>>().join(", "))
        }
        // JSON's numbers and strings are TOML's too, but for DEL, which TOML wants escaped.
        _ => value.to_string().replace('\x7f', "\\u007f"),
    }
}

/// Where the value at a dotted `path` starts, or the nearest thing around it that the file has.
fn offset_of(text: &str, path: &str) -> Option<usize> {
    let root = DeValue::Table(DeTable::parse(text).ok()?.into_inner());
    let mut value = &root;
    let mut offset = None;
    for part in path.split('.') {
        let inner = part.parse::<usize>().map_or_else(|_| value.get(part), |index| value.get(index));
        let Some(inner) = inner else { break };
        offset = Some(inner.span().start);
        value = inner.get_ref();
    }
    offset
}
