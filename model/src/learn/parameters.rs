//! The settings that recordings were made with, as a description's parameters.

use serde_json::{Value, json};

use super::expression::Expression;
use crate::{InputError, Plan, error::quote, recording::Recording, workload::custom::Parameter as Declared};

pub(super) struct Parameters(Vec<Parameter>);

struct Parameter {
    /// As the recordings have it.
    key: String,
    /// As the description has it.
    name: String,
    /// Those that were seen, in order.
    values: Vec<Value>,
}

/// A value as the number, boolean or word that a description would take it for.
fn plain(value: &Value) -> Value {
    let text = Declared::text(value);
    let word = || text.replace(|character: char| character.is_control() || "'\"".contains(character), "_").into();
    text.parse::<i32>().map(Value::from).or_else(|_| text.parse::<bool>().map(Value::from)).unwrap_or_else(|_| word())
}

/// `key`, unless a description cannot have a parameter of that name.
fn free_name(key: &str) -> String {
    let name = key.replace(|character: char| !character.is_ascii_alphanumeric(), "_");
    let plan = format!("workload = 'custom'\ngrid = [1]\nparameters.{name} = 1");
    let is_free = Plan::from_toml(&plan).is_ok() && !["level", "px", "py", "pz", "pt"].contains(&&*name);
    if is_free { name } else { format!("run_{name}") }
}

impl Parameter {
    fn is_number(&self) -> bool {
        self.values.iter().all(Value::is_i64)
    }
}

impl Parameters {
    pub fn of(recordings: &[&Recording]) -> Result<Self, InputError> {
        let mut all: Vec<Parameter> = Vec::new();
        for key in recordings.iter().flat_map(|recording| recording.header.parameters.keys()) {
            if all.iter().any(|parameter| parameter.key == *key) {
                continue;
            }
            let values = recordings.iter().map(|recording| recording.header.parameters.get(key).map(plain));
            let missing = || InputError::new(format!("only some recordings have the parameter {}", quote(key)));
            let mut values: Vec<_> = values.collect::<Option<_>>().ok_or_else(missing)?;
            // The first choice sets the type, so a word comes first.
            values.sort_by_key(|value| (!value.is_string(), value.as_i64(), value.to_string()));
            values.dedup();
            all.push(Parameter { key: key.clone(), name: free_name(key), values });
        }
        Ok(Self(all))
    }

    /// What formulas see of a recording's values.
    pub fn values(&self, recording: &Recording) -> Vec<i64> {
        let value = |parameter: &Parameter| {
            let value = plain(recording.header.parameters.get(&parameter.key)?);
            let place = || parameter.values.iter().position(|seen| *seen == value).map(|place| place as i64);
            value.as_i64().filter(|_| parameter.is_number()).or_else(place)
        };
        self.0.iter().map(|parameter| value(parameter).unwrap_or(0)).collect()
    }

    pub fn numbers(&self) -> Vec<Expression> {
        let numbers = self.0.iter().enumerate().filter(|(_, parameter)| parameter.is_number());
        numbers.map(|(index, parameter)| Expression::Parameter(index, parameter.name.as_str().into())).collect()
    }

    /// That a parameter has, or lacks, one of its values.
    pub fn conditions(&self) -> Vec<Expression> {
        use super::expression::Function::{Equal, Greater, Unequal};
        let mut conditions = Vec::new();
        for (index, parameter @ Parameter { name, values, .. }) in self.0.iter().enumerate() {
            let number = Expression::Parameter(index, name.as_str().into());
            if let Some(least) = values[0].as_i64().filter(|_| parameter.is_number()) {
                conditions.extend([number.clone().with(Greater, least), number.with(Equal, least)]);
                continue;
            }
            for (value, place) in values.iter().zip(0..) {
                let text = match value.as_bool().filter(|_| values.iter().all(Value::is_boolean)) {
                    Some(true) => name.clone(),
                    Some(false) => format!("not {name}"),
                    None => format!("{name} == '{}'", Declared::text(value)),
                };
                let chosen = Expression::Chosen(index, place, text.into());
                conditions.push(chosen.clone());
                conditions.extend((values.len() > 2).then(|| Expression::Number(1).when(chosen, 0).with(Unequal, 1)));
            }
        }
        conditions
    }

    /// The lines of `[parameters]`. A number is the largest that was seen until it is set.
    pub fn declared(&self) -> Vec<(String, Value)> {
        let declare = |parameter: &Parameter| {
            let seen: Vec<_> = parameter.values.iter().take(20).map(Declared::text).collect();
            let mut keys = match parameter.is_number() {
                true => {
                    json!({ "default": parameter.values.last(), "help": format!("Recorded at {}.", seen.join(", ")) })
                }
                false => json!({ "choices": parameter.values }),
            };
            if let Some(least @ ..0) = parameter.values[0].as_i64() {
                keys["min"] = least.into();
            }
            (parameter.name.clone(), keys)
        };
        self.0.iter().map(declare).collect()
    }
}

/// The changes that give a learned description a recording's settings.
pub(super) fn settings(recording: &Recording) -> impl Iterator<Item = (String, String)> {
    recording.header.parameters.iter().map(|(key, value)| (free_name(key), Declared::text(&plain(value))))
}
