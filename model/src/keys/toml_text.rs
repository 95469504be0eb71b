//! Keys as TOML text, and where in such a text an error lies.

use std::{collections::BTreeMap, fmt};

use serde_json::Value;
use toml::de::{DeTable, DeValue};
use toml_writer::{ToTomlKey, ToTomlValue, TomlStringBuilder, TomlWrite, WriteTomlValue};

use super::Keys;
use crate::{InputError, error::quote};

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
pub(crate) fn read_toml(text: &str) -> Result<Keys, InputError> {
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

/// A value as TOML on one line.
pub(crate) fn inline(value: &Value) -> String {
    OneLine(value).to_toml_value()
}

/// `key = value`, and the line's end.
pub(crate) fn key_line(key: &str, value: &Value) -> String {
    format!("{} = {}\n", key.to_toml_key(), inline(value))
}

struct OneLine<'a>(&'a Value);

impl WriteTomlValue for OneLine<'_> {
    fn write_toml_value<W: TomlWrite + ?Sized>(&self, writer: &mut W) -> fmt::Result {
        match self.0 {
            Value::Array(items) => writer.value(Vec::from_iter(items.iter().map(OneLine))),
            Value::Object(keys) => {
                writer.value(BTreeMap::from_iter(keys.iter().map(|(key, value)| (key, OneLine(value)))))
            }
            Value::String(text) => writer.value(TomlStringBuilder::new(text).as_basic()),
            // JSON's numbers and booleans are TOML's too.
            plain => write!(writer, "{plain}"),
        }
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
