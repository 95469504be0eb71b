//! A plan as one flat table of keys: the form that files, links, `--set` and the page share.

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::{Plan, Run, VERSION};
use crate::{
    InputError,
    keys::{Field, Keys, from_keys},
    workload::{Workload, fields_of},
};

impl Plan {
    /// Builds a plan from its keys.
    ///
    /// # Errors
    /// Names the key that is unknown, missing or wrong.
    pub fn from_keys(mut keys: Keys) -> Result<Self, InputError> {
        if let Some(version) = keys.remove("version").filter(|version| *version != VERSION) {
            return Err(InputError::other_format("plan", version, VERSION).at_key("version"));
        }
        let workload = Workload::read(&mut keys)?;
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
        keys.insert("workload".into(), self.workload.name().into());
        keys
    }

    /// Every key that this plan can have, but for `workload`.
    pub fn fields(&self) -> impl Iterator<Item = &'static Field> + Clone + use<> {
        fields_of(self.workload.form())
    }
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
