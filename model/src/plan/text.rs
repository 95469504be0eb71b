//! Plans as TOML files.

use std::fmt::Write;

use serde_json::Value;

use super::{Plan, VERSION};
use crate::{
    InputError,
    keys::{ValueKind, key_line, read_toml},
    limits,
};

impl Plan {
    /// Reads a plan file.
    ///
    /// # Errors
    /// Names the line and the key at fault. An unknown key is an error.
    pub fn from_toml(text: &str) -> Result<Self, InputError> {
        limits::INPUT_BYTES.check(text.len() as u64)?;
        Self::from_keys(read_toml(text)?).map_err(|error| error.located_in(text))
    }

    /// Writes a plan file, with keys in the form's order.
    pub fn to_toml(&self) -> String {
        let keys = self.keys();
        let mut text = format!("version = {VERSION}\nworkload = \"{}\"\n", self.workload.name());
        let (mut named, mut tables) = (String::new(), String::new());
        let parameters = self.workload.parameters();
        for field in self.fields().filter(|field| parameters.iter().all(|parameter| parameter.name != field.key)) {
            match (field.kind, keys.get(field.key)) {
                (ValueKind::Entries(fields), Some(Value::Array(entries))) => {
                    for entry in entries {
                        let _ = write!(tables, "\n[[{}]]\n", field.key);
                        fields.iter().for_each(|field| write_key(&mut tables, field.key, entry.get(field.key)));
                    }
                }
                (ValueKind::Table, Some(Value::Object(table))) => {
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

fn write_key(text: &mut String, key: &str, value: Option<&Value>) {
    text.extend(value.map(|value| key_line(key, value)));
}
