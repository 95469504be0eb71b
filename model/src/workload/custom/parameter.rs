//! A setting that a description declares for its users.

use serde::Deserialize;
use serde_json::Value;

use crate::{
    InputError,
    error::{nearest, quote},
    formula::{Evaluator, Formulas, Input, Number, Parser, Type},
    keys::{Field, ValueKind, from_keys},
    limits,
};

/// A key of the plan that formulas can read.
#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    /// Its key.
    pub name: String,
    /// What it means.
    pub help: String,
    /// What it is unless set. Without one it is priced at each of its choices.
    pub default: Option<Value>,
    /// The values that it can have, if they are listed.
    pub choices: Vec<Value>,
    kind: Type,
    range: std::ops::RangeInclusive<i64>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Declaration {
    default: Option<Value>,
    choices: Vec<Value>,
    min: Option<i64>,
    max: Option<i64>,
    help: String,
}

impl Parameter {
    /// Reads one line of `[parameters]`. A lone value is a default.
    pub(super) fn new(name: &str, declared: &Value) -> Result<Self, InputError> {
        Parser::check_name(name)?;
        let Declaration { default, choices, min, max, help } = match declared {
            Value::Object(keys) => from_keys(keys)?,
            Value::Array(choices) => Declaration { choices: choices.clone(), ..Declaration::default() },
            default => Declaration { default: Some(default.clone()), ..Declaration::default() },
        };
        limits::check_prose(&help)?;
        limits::CHOICES.check(choices.len() as u64)?;
        let kind = match default.iter().chain(&choices).next() {
            Some(Value::Bool(_)) => Type::Boolean,
            Some(Value::String(text)) if whole_number(text).is_err() => Type::Word,
            _ => Type::Number,
        };
        // A count that is negative would take memory away.
        let lowest = default.iter().chain(&choices).filter_map(Value::as_i64).min().unwrap_or(0).min(0);
        let range = min.unwrap_or(lowest)..=max.unwrap_or(i64::MAX);
        let mut parameter = Self { name: name.into(), help, default: None, choices: Vec::new(), kind, range };
        parameter.choices = choices.iter().map(|choice| parameter.adopt(choice)).collect::<Result<_, _>>()?;
        parameter.default = default.map(|default| parameter.adopt(&default)).transpose()?;
        Ok(parameter)
    }

    /// Every value that it can have, as a user types them, if they are few.
    pub fn values(&self) -> Vec<String> {
        match self.kind {
            Type::Boolean if self.choices.is_empty() => vec!["false".into(), "true".into()],
            _ => self.choices.iter().map(Self::text).collect(),
        }
    }

    /// One of its values as a user types it.
    pub fn text(value: &Value) -> String {
        ValueKind::Text.write(value)
    }

    /// The stored form of `value`.
    pub(super) fn adopt(&self, value: &Value) -> Result<Value, InputError> {
        self.read(&Self::text(value))
    }

    /// Reads what a user typed.
    pub(super) fn read(&self, text: &str) -> Result<Value, InputError> {
        let text = text.trim().trim_matches(['"', '\'']);
        let value = match self.kind {
            Type::Boolean => ValueKind::Flag.read(text)?,
            Type::Word => limits::check_name(text).map(|()| text.into())?,
            Type::Number => match (whole_number(text)?, self.range.start(), self.range.end()) {
                (number, ..) if self.range.contains(&number) => number.into(),
                (number, least, _) if number < *least => Err(InputError::new(format!("it must be at least {least}")))?,
                (.., most) => Err(InputError::new(format!("it must be at most {most}")))?,
            },
        };
        let is_meant = |choice: &&Value| **choice == value || Self::text(choice).eq_ignore_ascii_case(text);
        match self.choices.iter().find(is_meant) {
            None if self.choices.is_empty() => Ok(value),
            None => Err(InputError::unknown("value", text, self.values().iter().map(String::as_str))),
            Some(choice) => Ok(choice.clone()),
        }
    }

    /// Where no choices are listed, refuses a near miss for a word that the formulas know.
    pub(super) fn check_spelling(&self, value: &Value, formulas: &Formulas) -> Result<(), InputError> {
        let unknown = value.as_str().filter(|word| formulas.word(word) < 0 && self.default.as_ref() != Some(value));
        match unknown.and_then(|word| Some((word, nearest(word, formulas.words())?))) {
            Some((word, near)) => {
                Err(InputError::new(format!("unknown value {}; did you mean `{near}`?", quote(word))))
            }
            None => Ok(()),
        }
    }

    /// Refuses a name that is already a key of the plan. A `halo` stands for the plan's own.
    pub(super) fn check_is_free<'a>(&self, mut fields: impl Iterator<Item = &'a Field>) -> Result<(), InputError> {
        let name = self.name.as_str();
        let is_halo = name == "halo" && self.kind == Type::Number;
        match ["workload", "version"].contains(&name) || !is_halo && fields.any(|field| field.key == name) {
            true => Err(InputError::new(format!("`{name}` is a key of every plan; choose another name"))),
            false => Ok(()),
        }
    }

    pub(super) fn input(&self) -> Input<'_> {
        Input { name: &self.name, kind: self.kind, words: self.choices.iter().filter_map(Value::as_str).collect() }
    }
}

/// What formulas see of a parameter's value.
pub(super) fn number(value: &Value, formulas: &Formulas) -> Number {
    match value {
        Value::Bool(flag) => (*flag).into(),
        Value::String(word) => formulas.word(word),
        _ => value.as_i64().unwrap_or_default().into(),
    }
}

/// Like `40`, `2GiB`, `1e9` or `512 * 512`.
fn whole_number(text: &str) -> Result<i64, InputError> {
    let worked_out = || {
        let mut parser = Parser::new(Vec::new(), std::iter::empty()).ok()?;
        let formula = parser.read_fixed(String::new(), text, Type::Number).ok()?;
        Evaluator::new(&parser.finish(), Vec::new()).value(formula).ok()?.try_into().ok()
    };
    text.parse()
        .ok()
        .or_else(worked_out)
        .ok_or_else(|| InputError::new(format!("{} is not a whole number", quote(text))))
}
