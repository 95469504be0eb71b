//! Plans in JSON, as a script writes them.

use std::{collections::BTreeSet, fmt};

use serde::{Deserialize, Deserializer, de};
use serde_json::Value;

use super::edit::Edits;
use crate::{InputError, Plan, error::quote, keys::Keys};

pub(super) fn read(text: &str) -> Result<Plan, InputError> {
    let keys: Keys = serde_json::from_str(text).map_err(|error| InputError {
        column: Some(error.column() as u32),
        ..InputError::new(format!("this is not JSON: {error}")).at_line(error.line() as u32)
    })?;
    serde_json::from_str::<NoKeyTwice>(text)
        .map_err(|error| InputError::new(error.to_string()).at_line(error.line() as u32))?;
    Plan::from_keys(keys)
}

/// Any JSON in which no object has a key twice. A `Value` would keep only the last.
struct NoKeyTwice;

impl<'de> Deserialize<'de> for NoKeyTwice {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self)
    }
}

macro_rules! any_scalar {
    ($($visit:ident($($kind:ty)?)),*) => {
        $(fn $visit<E>(self $(, _: $kind)?) -> Result<Self, E> { Ok(self) })*
    };
}

impl<'de> de::Visitor<'de> for NoKeyTwice {
    type Value = Self;

    any_scalar!(visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut object: A) -> Result<Self, A::Error> {
        let mut seen = BTreeSet::new();
        while let Some((key, Self)) = object.next_entry::<String, Self>()? {
            if let Some(key) = seen.replace(key) {
                return Err(de::Error::custom(format!("{} is given twice", quote(&key))));
            }
        }
        Ok(self)
    }
}

/// JSON has no comments to keep, so a plan that has changed is written anew.
pub(super) fn rewrite<'a>(text: &'a str, held: &Plan, wanted: &Plan) -> Edits<'a> {
    let mut edits = Edits::new(text);
    if held != wanted {
        edits.replace(0..text.len(), &format!("{:#}\n", Value::Object(wanted.keys())));
    }
    edits
}
