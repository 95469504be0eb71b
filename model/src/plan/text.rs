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
        Self::from_keys(table(text)?).map_err(|error| error.located_in(text))
    }

    /// Writes a plan file, with keys in the form's order.
    pub fn to_toml(&self) -> String {
        let keys = self.keys();
        let mut text = format!("version = {VERSION}\nworkload = \"{}\"\n", self.workload.name());
        let (mut named, mut tables) = (String::new(), String::new());
        let parameters = self.workload.parameters();
        for field in self.fields().filter(|field| parameters.iter().all(|parameter| parameter.name != field.key)) {
            match (field.kind, keys.get(field.key)) {
                (Kind::Entries(fields), Some(Value::Array(entries))) => {
                    for entry in entries {
                        let _ = write!(tables, "\n[[{}]]\n", field.key);
                        fields.iter().for_each(|field| write_key(&mut tables, field.key, entry.get(field.key)));
                    }
                }
                (Kind::Table, Some(Value::Object(table))) => {
                    let _ = write!(named, "\n[{}]\n", field.key);
                    table.iter().for_each(|(key, value)| write_key(&mut named, key, Some(value)));
                }
                (_, value) => write_key(&mut text, field.key, value),
            }
        }
        parameters.iter().for_each(|parameter| write_key(&mut text, &parameter.name, keys.get(&parameter.name)));
        text + &named + &tables
    }
}

impl InputError {
    /// With the line of its key in the plan file `text`, and the column too if it is in a formula.
    #[must_use]
    pub fn located_in(self, text: &str) -> Self {
        let text = text.trim_start_matches('\u{feff}');
        let Some(start) = self.key.as_deref().and_then(|key| offset_of(text, key)) else { return self };
        let openings = ["\"\"\"\r\n", "\"\"\"\n", "'''\r\n", "'''\n", "\"\"\"", "'''", "\"", "'"];
        let opening = openings.into_iter().find(|opening| text[start..].starts_with(opening)).map_or(0, str::len);
        let place = text.floor_char_boundary(self.offset.map_or(start, |offset| start + opening + offset));
        let column = text[..place].chars().rev().take_while(|character| *character != '\n').count() as u32 + 1;
        Self { line: Some(line_of(text, place)), column: self.offset.map(|_| column), ..self }
    }
}

/// The keys of a TOML file.
pub(crate) fn table(text: &str) -> Result<Keys, InputError> {
    toml::from_str(text).map_err(|error| {
        let line = error.span().map(|span| line_of(text, span.start));
        let error = InputError { line, ..InputError::new(error.message()) };
        match error.line.and_then(|line| text.lines().nth(line as usize - 1)).map(str::trim) {
            Some(line) if line.starts_with("grid") => error.adding("write it like grid = [512, 512, 256]"),
            Some(line) if !line.is_empty() => error.adding(format!("the line is {}", quote(line))),
            _ => error,
        }
    })
}

fn line_of(text: &str, offset: usize) -> u32 {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count() as u32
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
