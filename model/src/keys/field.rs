//! One key as data, and the check of a table against its keys.

use std::fmt;

use serde_json::Value;

use super::{Keys, ValueKind};
use crate::{InputError, error::nearest, limits};

/// One key of a plan.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Field {
    /// Its name in a plan file.
    pub key: &'static str,
    /// Its name on the page.
    pub label: &'static str,
    /// What it means.
    pub help: &'static str,
    /// What it holds.
    pub kind: ValueKind,
    /// What leaving it out means, where that needs saying.
    pub unset: Option<Unset>,
}

/// What is taken for a key that a plan leaves out.
#[derive(Clone, Copy)]
pub enum Unset {
    /// This value, which prints as a user types it.
    Value(&'static (dyn fmt::Display + Sync)),
    /// What these words say, such as "the cluster's".
    Described(&'static str),
}

impl fmt::Display for Unset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Value(value) => value.fmt(f),
            Self::Described(words) => f.pad(words),
        }
    }
}

impl fmt::Debug for Unset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl PartialEq for Unset {
    fn eq(&self, other: &Self) -> bool {
        self.to_string() == other.to_string()
    }
}

impl Field {
    /// Its help, and what leaving it out means.
    pub fn explanation(&self) -> String {
        let Some(unset) = self.unset.map(|unset| unset.to_string()) else { return self.help.into() };
        let unset = match unset.as_str() {
            "true" => "on",
            "false" => "off",
            other => other,
        };
        format!("{} Unless set, {unset}.", self.help)
    }
}

/// The `COUNT` keys of several structs as one form.
pub(crate) const fn joined<const COUNT: usize>(mut forms: &[&[Field]]) -> [Field; COUNT] {
    let mut all = [forms[0][0]; COUNT];
    let mut rest: &mut [Field] = &mut all;
    while let [form, others @ ..] = forms {
        let (filled, after) = rest.split_at_mut(form.len());
        filled.copy_from_slice(form);
        (forms, rest) = (others, after);
    }
    assert!(rest.is_empty());
    all
}

/// Finds `key` among `fields`.
pub(crate) fn find<'a>(
    mut fields: impl Iterator<Item = &'a Field> + Clone,
    key: &str,
) -> Result<&'a Field, InputError> {
    let mut all = fields.clone();
    fields.find(|field| field.key == key).ok_or_else(|| {
        // A code's own name for a key is its label, or starts its help.
        let is_meant = |field: &&Field| {
            field.label.eq_ignore_ascii_case(&key.replace('_', " "))
                || field.help.split_once(':').is_some_and(|(name, _)| name == key)
        };
        let known = all.clone().map(|field| field.key);
        match all.find(is_meant) {
            Some(meant) => InputError::new(format!("unknown key `{key}`; did you mean `{}`?", meant.key)),
            None => InputError::unknown("key", key, known),
        }
    })
}

/// Refuses unknown keys and choices, and gives each value its one stored form.
pub(crate) fn normalise<'a>(
    keys: &mut Keys,
    all: impl Iterator<Item = &'a Field> + Clone,
    parameters: &[String],
) -> Result<(), InputError> {
    keys.retain(|_, value| !value.is_null());
    for (key, value) in keys.iter_mut().filter(|(key, _)| !parameters.contains(key)) {
        let here = |error: InputError| error.at_key(key);
        let kind = find(all.clone(), key).map_err(|error| here(or_parameter(error, key, parameters)))?.kind;
        kind.normalise(value).map_err(here)?;
        let (ValueKind::Entries(fields), Value::Array(entries)) = (kind, value) else { continue };
        limits::ENTRIES.check(entries.len() as u64).map_err(here)?;
        for (index, entry) in entries.iter_mut().filter_map(Value::as_object_mut).enumerate() {
            entry.retain(|_, value| !value.is_null());
            for (inner, value) in entry {
                let field = find(fields.iter(), inner).map_err(|unknown| {
                    match all.clone().any(|field| field.key == inner) || parameters.contains(inner) {
                        true => InputError::new(format!(
                            "`{inner}` is a key of the whole plan; move it above the first `[[...]]`"
                        )),
                        false => unknown,
                    }
                });
                let outcome = field.and_then(|field| field.kind.normalise(value));
                outcome.map_err(|error| error.at_key(format!("{key}.{index}.{inner}")))?;
            }
        }
    }
    Ok(())
}

/// `unknown`, unless `key` is a slip for one of a description's `parameters`.
pub(crate) fn or_parameter(unknown: InputError, key: &str, parameters: &[String]) -> InputError {
    let near = nearest(key, parameters.iter().map(String::as_str));
    near.map_or(unknown, |near| InputError::unknown("key", key, [near]))
}
