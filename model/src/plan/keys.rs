//! A plan as one flat table of keys: the form that files, links, `--set` and the page share.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::DeserializeOwned};
use serde_json::{Map, Value};

use super::{
    Plan, Run, Target, VERSION,
    form::{self, Field, Kind},
};
use crate::{InputError, clusters::Cluster, limits, workload::Workload};

/// A plan's keys and their values.
pub type Keys = Map<String, Value>;

/// Reads a struct from `keys`, ignoring those that it does not have.
///
/// # Errors
/// Names the key that is missing or has a bad value.
pub fn from_keys<T: DeserializeOwned>(keys: &Keys) -> Result<T, InputError> {
    serde_path_to_error::deserialize(Value::Object(keys.clone())).map_err(|error| {
        let key = error.path().to_string().replace('[', ".").replace(']', "");
        let error = InputError::new(error.into_inner().to_string().replace("missing field", "missing key"));
        if key == "." { error } else { error.at_key(key) }
    })
}

fn fields_of(workload: &'static [Field]) -> impl Iterator<Item = &'static Field> + Clone {
    Run::FORM.iter().chain(Target::FORM).chain(workload)
}

/// Refuses unknown keys and choices, and gives each value its one stored form.
fn normalise(
    keys: &mut Keys,
    fields: impl Iterator<Item = &'static Field> + Clone,
    path: &str,
) -> Result<(), InputError> {
    keys.retain(|_, value| !value.is_null());
    for (key, value) in keys {
        let path = format!("{path}{key}");
        let here = |error: InputError| error.at_key(&path);
        match (form::find(fields.clone(), key).map_err(here)?.kind, &mut *value) {
            (Kind::Entries(fields), Value::Array(entries)) => {
                limits::ENTRIES.check(entries.len() as u64).map_err(here)?;
                for (index, entry) in entries.iter_mut().enumerate() {
                    if let Value::Object(entry) = entry {
                        normalise(entry, fields.iter(), &format!("{path}.{index}."))?;
                    }
                }
            }
            // People write `cuda = 12.8` without quotes.
            (Kind::Text, Value::Number(number)) => *value = number.to_string().into(),
            (kind @ Kind::Choice(_), Value::String(text)) => *value = kind.read(text).map_err(here)?,
            _ => {}
        }
    }
    Ok(())
}

impl Plan {
    /// Builds a plan from its keys.
    ///
    /// # Errors
    /// Names the key that is unknown, missing or wrong.
    pub fn from_keys(mut keys: Keys) -> Result<Self, InputError> {
        if let Some(version) = keys.remove("version").filter(|version| *version != VERSION) {
            return Err(InputError::other_format("plan", version, VERSION).at_key("version"));
        }
        let Some(Value::String(name)) = keys.remove("workload") else {
            let names = Workload::NAMES.join(", ");
            return Err(InputError::new(format!("a plan needs `workload = \"...\"`, one of {names}")));
        };
        normalise(&mut keys, fields_of(Workload::form_of(&name)?), "")?;
        let workload = Workload::from_keys(&name, &keys)?;
        let mut run: Run = from_keys(&keys)?;
        if !keys.contains_key("gpus") {
            run.gpus = workload.rules().ranks().unwrap_or(1);
        }
        let plan = Self { workload, run, target: from_keys(&keys)? };
        plan.check()?;
        Ok(plan)
    }

    /// Every key that has a value, `workload` included.
    pub fn keys(&self) -> Keys {
        fn prune(keys: &mut Keys) {
            keys.retain(|_, value| !value.is_null());
            let entries = keys.values_mut().filter_map(Value::as_array_mut).flatten();
            entries.filter_map(Value::as_object_mut).for_each(prune);
        }
        let parts = [serde_json::json!(self.workload), serde_json::json!(self.run), serde_json::json!(self.target)];
        let mut keys = Keys::new();
        for part in parts {
            if let Value::Object(part) = part {
                keys.extend(part);
            }
        }
        prune(&mut keys);
        keys
    }

    /// Every key that this plan can have, but for `workload`.
    pub fn fields(&self) -> impl Iterator<Item = &'static Field> + Clone + use<> {
        fields_of(self.workload.form())
    }

    /// This plan with keys changed to what a user typed. Empty text unsets a key.
    ///
    /// A key of an entry is written `array.0.count` or `array.velocity.count`. The plan is checked
    /// once, after the last change, so changes that only make sense together can be made together.
    ///
    /// # Errors
    /// Names the key that is unknown or wrong.
    pub fn with<K: AsRef<str>, V: AsRef<str>>(
        &self,
        changes: impl IntoIterator<Item = (K, V)>,
    ) -> Result<Self, InputError> {
        let mut keys = self.keys();
        let mut changed = Vec::new();
        for (key, text) in changes {
            let key = key.as_ref().trim();
            set(&mut keys, &self.fields().collect::<Vec<_>>(), key, text.as_ref())
                .map_err(|error| error.at_key(key))?;
            changed.push(key.to_owned());
        }
        let was_changed = |key: &str| changed.iter().any(|changed| changed == key);
        let preset = keys.get("cluster").and_then(Value::as_str).and_then(Cluster::preset);
        let implied = preset.iter().flat_map(|_| ["card", "profile", "capacity", "gpus_per_node"]);
        for (key, outdated) in OUTDATES.into_iter().chain(implied.map(|implied| ("cluster", implied))) {
            if was_changed(key) && !was_changed(outdated) {
                keys.remove(outdated);
            }
        }
        // A capacity was given for the card that the plan named then.
        let is_another_card =
            self.target.card.as_deref().is_some_and(|card| keys.get("card").is_none_or(|now| now != card));
        if is_another_card && !was_changed("capacity") {
            keys.remove("capacity");
        }
        Self::from_keys(keys)
    }
}

/// Changing the first key drops the second, which would otherwise override the change.
const OUTDATES: [(&str, &str); 4] = [("card", "profile"), ("cuda", "cufft"), ("cufft", "cuda"), ("cufft", "profile")];

fn set(keys: &mut Keys, fields: &[&Field], path: &str, text: &str) -> Result<(), InputError> {
    let (key, rest) = path.split_once('.').unwrap_or((path, ""));
    match (form::find(fields.iter().copied(), key)?.kind, rest.rsplit_once('.')) {
        (Kind::Entries(fields), Some((which, inner))) => {
            let entries = keys.get_mut(key).and_then(Value::as_array_mut).into_iter().flatten();
            let entry = entries
                .enumerate()
                .find(|(index, entry)| index.to_string() == which || entry["name"] == which)
                .and_then(|(_, entry)| entry.as_object_mut())
                .ok_or_else(|| InputError::new(format!("`{key}` has no entry `{which}`; they count from 0")))?;
            return set(entry, &fields.iter().collect::<Vec<_>>(), inner, text);
        }
        _ if !rest.is_empty() => return Err(InputError::new(format!("`{key}` has no part `{rest}`"))),
        _ if text.trim().is_empty() => keys.remove(key),
        (kind, _) => keys.insert(key.to_owned(), kind.read(text)?),
    };
    Ok(())
}

impl Serialize for Plan {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.keys().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Plan {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_keys(Keys::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}
