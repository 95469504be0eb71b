//! Reads a struct from keys, with errors in the words of a plan's author.

use std::fmt::Display;

use serde::{
    de::{self, DeserializeOwned, DeserializeSeed, Deserializer, IntoDeserializer, Visitor},
    forward_to_deserialize_any,
};
use serde_json::Value;

use super::{Keys, inline};
use crate::{InputError, error::quote};

/// Reads a struct from `keys`, ignoring those that it does not have.
///
/// # Errors
/// Names the key that is missing or has a bad value.
pub fn from_keys<T: DeserializeOwned>(keys: &Keys) -> Result<T, InputError> {
    T::deserialize(de::value::MapAccessDeserializer::new(Members::of(keys)))
}

impl de::Error for InputError {
    fn custom<T: Display>(message: T) -> Self {
        Self::new(message.to_string())
    }

    fn missing_field(key: &'static str) -> Self {
        Self::new(format!("missing key `{key}`"))
    }

    fn unknown_field(key: &str, known: &'static [&'static str]) -> Self {
        Self::unknown("key", key, known.iter().copied())
    }

    fn unknown_variant(word: &str, known: &'static [&'static str]) -> Self {
        Self::unknown("value", word, known.iter().copied())
    }
}

/// `error`, which is about the value under `part` or something inside that.
fn under(part: impl Display, error: InputError) -> InputError {
    let key = error.key.as_ref().map_or_else(|| part.to_string(), |inner| format!("{part}.{inner}"));
    error.at_key(key)
}

struct ValueReader<'a>(&'a Value);

impl<'a> ValueReader<'a> {
    /// Reads the value if it `is_right`, and otherwise says that it should be `wanted`.
    fn expect<V: Visitor<'a>>(self, is_right: bool, wanted: impl Display, visitor: V) -> Result<V::Value, InputError> {
        match is_right {
            true => self.deserialize_any(visitor),
            false => Err(InputError::new(format!("expected {wanted}, not {}", quote(&inline(self.0))))),
        }
    }

    fn up_to<V: Visitor<'a>>(self, most: u64, visitor: V) -> Result<V::Value, InputError> {
        let is_right = self.0.as_u64().is_some_and(|number| number <= most);
        self.expect(is_right, format_args!("a whole number from 0 to {most}"), visitor)
    }
}

macro_rules! expectations {
    ($($method:ident $is_right:ident $wanted:literal,)*) => {$(
        fn $method<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, InputError> {
            let is_right = self.0.$is_right();
            self.expect(is_right, $wanted, visitor)
        }
    )*};
}

impl<'a> Deserializer<'a> for ValueReader<'a> {
    type Error = InputError;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, InputError> {
        match self.0 {
            Value::Null => visitor.visit_unit(),
            Value::Bool(flag) => visitor.visit_bool(*flag),
            Value::Number(number) => match (number.as_u64(), number.as_i64()) {
                (Some(whole), _) => visitor.visit_u64(whole),
                (_, Some(negative)) => visitor.visit_i64(negative),
                _ => visitor.visit_f64(number.as_f64().unwrap_or(f64::NAN)),
            },
            Value::String(text) => visitor.visit_borrowed_str(text),
            Value::Array(items) => visitor.visit_seq(Items(items.iter().enumerate())),
            Value::Object(keys) => visitor.visit_map(Members::of(keys)),
        }
    }

    expectations! {
        deserialize_bool is_boolean "true or false",
        deserialize_i64 is_i64 "a whole number",
        deserialize_u64 is_u64 "a whole number that is not negative",
        deserialize_f64 is_number "a number",
        deserialize_string is_string "text in quotes",
        deserialize_seq is_array "a list in brackets",
        deserialize_map is_object "a table",
    }

    fn deserialize_u8<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, InputError> {
        self.up_to(u8::MAX.into(), visitor)
    }

    fn deserialize_u32<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, InputError> {
        self.up_to(u32::MAX.into(), visitor)
    }

    fn deserialize_tuple<V: Visitor<'a>>(self, length: usize, visitor: V) -> Result<V::Value, InputError> {
        let is_right = self.0.as_array().is_some_and(|items| items.len() == length);
        self.expect(is_right, format_args!("{length} values"), visitor)
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, InputError> {
        if self.0.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_struct<V: Visitor<'a>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, InputError> {
        self.deserialize_map(visitor)
    }

    fn deserialize_enum<V: Visitor<'a>>(self, _: &str, words: &[&str], visitor: V) -> Result<V::Value, InputError> {
        match self.0 {
            Value::String(word) => visitor.visit_enum(word.as_str().into_deserializer()),
            other => Err(InputError::unknown("value", &inline(other), words.iter().copied())),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, InputError> {
        visitor.visit_unit()
    }

    forward_to_deserialize_any! {
        <W: Visitor<'a>>
        i8 i16 i32 u16 f32 char str bytes byte_buf unit unit_struct newtype_struct tuple_struct identifier
    }
}

struct Items<'a>(std::iter::Enumerate<std::slice::Iter<'a, Value>>);

impl<'a> de::SeqAccess<'a> for Items<'a> {
    type Error = InputError;

    fn next_element_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<Option<S::Value>, InputError> {
        let read = |(index, item)| seed.deserialize(ValueReader(item)).map_err(|error| under(index, error));
        self.0.next().map(read).transpose()
    }
}

struct Members<'a>(std::iter::Peekable<serde_json::map::Iter<'a>>);

impl<'a> Members<'a> {
    fn of(keys: &'a Keys) -> Self {
        Self(keys.iter().peekable())
    }
}

impl<'a> de::MapAccess<'a> for Members<'a> {
    type Error = InputError;

    fn next_key_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<Option<S::Value>, InputError> {
        let Some((key, _)) = self.0.peek() else { return Ok(None) };
        seed.deserialize(key.as_str().into_deserializer()).map(Some).map_err(|error| under(key, error))
    }

    fn next_value_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<S::Value, InputError> {
        let (key, value) = self.0.next().expect("serde reads a value only after its key");
        seed.deserialize(ValueReader(value)).map_err(|error| under(key, error))
    }
}
