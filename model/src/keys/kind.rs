//! What a key holds, and how a user types it.

use serde_json::Value;

use super::Field;
use crate::{Grid, InputError, limits};

/// What a key holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ValueKind {
    /// Extents, typed like `512x512x256`.
    Grid,
    /// A whole number.
    Integer,
    /// Whole numbers, which unlike a grid's may be zero.
    Integers,
    /// A whole number, or a formula of a description.
    Formula,
    /// Several, typed with commas between them.
    Formulas,
    /// Names of the user's own with their values, typed like `{ name = 1 }`.
    Table,
    /// A number that may have decimals.
    Number,
    /// True or false.
    Flag,
    /// Free text.
    Text,
    /// Free text, or a table that is typed like a [`ValueKind::Table`].
    NameOrTable,
    /// Any names, typed with commas between them.
    Words,
    /// One of these words.
    Choice(&'static [&'static str]),
    /// Any of these words.
    Choices(&'static [&'static str]),
    /// A list of tables with these keys, like `[[array]]`.
    Entries(&'static [Field]),
}

impl ValueKind {
    /// Reads what a user typed for a key of this kind.
    ///
    /// # Errors
    /// If the text is not of this kind.
    pub fn read(self, text: &str) -> Result<Value, InputError> {
        let text = text.trim();
        let not = |what: &str| InputError::new(format!("`{text}` is not {what}"));
        let words = || text.split([',', ' ', '[', ']', '"', '\'']).filter(|word| !word.is_empty());
        match self {
            Self::Grid => Ok(text.parse::<Grid>()?.to_vec().into()),
            Self::Integer => text.parse::<i64>().map(Value::from).map_err(|_| not("a whole number")),
            Self::Integers => words()
                .flat_map(|word| word.split(['x', '×']))
                .filter(|word| !word.is_empty())
                .map(|word| Self::Integer.read(word))
                .collect(),
            Self::Formula => match (Self::Integer.read(text), text) {
                (Ok(number), _) if !number.is_u64() => Err(not("a whole number that is not negative")),
                (_, "true" | "false") => Self::Flag.read(text),
                (number, _) => Ok(number.unwrap_or(text.into())),
            },
            Self::Formulas => {
                let whole =
                    Self::Integers.read(text).ok().filter(|all| all.as_array().is_some_and(|all| !all.is_empty()));
                whole.map_or_else(|| outer_parts(text).map(|part| Self::Formula.read(part)).collect(), Ok)
            }
            Self::Table => {
                let inner = text.strip_prefix('{').and_then(|text| text.strip_suffix('}')).unwrap_or(text);
                let table = toml::from_str::<Value>(&format!("table = {{ {inner} }}"));
                table.map(|mut all| all["table"].take()).map_err(|error| InputError::new(error.message()))
            }
            Self::Number => {
                let number = text.trim_end_matches('%').trim().parse::<f64>().ok();
                number.filter(|number| number.is_finite()).map(Value::from).ok_or_else(|| not("a number"))
            }
            Self::Flag => match text.to_ascii_lowercase().trim_matches('.') {
                "true" | "t" | "yes" | "on" | "1" => Ok(true.into()),
                "false" | "f" | "no" | "off" | "0" => Ok(false.into()),
                _ => Err(not("true or false")),
            },
            Self::NameOrTable if text.starts_with('{') => Self::Table.read(text),
            Self::Text | Self::NameOrTable => Ok(text.into()),
            Self::Words => {
                let names = text.split(',').map(|name| name.trim_matches([' ', '[', ']', '"', '\'']));
                Ok(names.filter(|name| !name.is_empty()).collect())
            }
            Self::Choice(choices) => {
                let word = text.trim_matches(['"', '\'']);
                let choice = choices.iter().find(|choice| choice.eq_ignore_ascii_case(word));
                choice
                    .map(|&choice| choice.into())
                    .ok_or_else(|| InputError::unknown("value", word, choices.iter().copied()))
            }
            Self::Choices(choices) => words().map(|word| Self::Choice(choices).read(word)).collect(),
            Self::Entries(_) => Err(InputError::new("this is a list; set a key of one entry, like array.0.count")),
        }
    }

    /// Gives a value from a file its one stored form, so that `"4"` and `4.0` are 4, and `12.8` is text.
    pub(crate) fn normalise(self, value: &mut Value) -> Result<(), InputError> {
        let is_whole = |value: &Value| value.is_i64() || value.is_u64();
        match (self, &mut *value) {
            (Self::Entries(_), Value::Array(entries)) if entries.iter().all(Value::is_object) => {}
            (Self::Entries(_), _) => {
                return Err(InputError::new(
                    "this is a list; start each entry with its name in two pairs of brackets, like `[[array]]`",
                ));
            }
            (Self::Text | Self::NameOrTable, Value::Number(number)) => *value = number.to_string().into(),
            (Self::Text | Self::NameOrTable, _) | (Self::Flag, Value::Bool(_)) | (Self::Number, Value::Number(_)) => {}
            (Self::Table, Value::Object(table)) => drop(limits::ENTRIES.check(table.len() as u64)?),
            (Self::Table, _) => {
                return Err(InputError::new("this is a table; start it with its name in brackets, like `[let]`"));
            }
            (Self::Formulas, Value::Array(items)) => {
                items.iter_mut().try_for_each(|item| Self::Formula.normalise(item))?
            }
            (Self::Formula, Value::String(text)) if text.trim().parse::<i64>().is_err() => {}
            (Self::Integer, whole) if is_whole(whole) => {}
            (Self::Integers, Value::Array(items)) if items.iter().all(is_whole) => {}
            (Self::Words, Value::Array(items)) if items.iter().all(Value::is_string) => {}
            (Self::Grid, Value::Array(items)) if items.iter().all(Value::is_u64) => {}
            // A lone number is as likely to mean a cube as a line.
            (Self::Grid, odd)
                if odd.is_number() || odd.as_array().is_some_and(|all| all.iter().any(Value::is_array)) =>
            {
                return Err(InputError::new("give one length for each axis, like [512, 512, 256]"));
            }
            _ => *value = self.read(&self.write(value))?,
        }
        Ok(())
    }

    /// Writes a value of this kind as [`ValueKind::read`] takes it.
    pub fn write(self, value: &Value) -> String {
        match value {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            Value::Array(items) => {
                let between = if self == Self::Grid { "x" } else { ", " };
                items.iter().map(|item| self.write(item)).collect::<Vec<_>>().join(between)
            }
            Value::Object(_) => super::inline(value),
            other => other.to_string().trim_end_matches(".0").to_owned(),
        }
    }
}

/// What lies between the commas that are in no bracket.
fn outer_parts(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let parts = text.trim_matches(['[', ']']).split(move |character| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        character == ',' && depth == 0
    });
    parts.map(|part| part.trim().trim_matches('"'))
}
