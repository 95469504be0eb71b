//! The value of a plan's `cluster` key.

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};
use serde_json::Value;

use super::Cluster;
use crate::keys::inline;

/// Which machine a plan is for.
#[derive(Clone, Debug, PartialEq)]
pub enum ClusterChoice {
    /// A bundled one, or one of which only the name is known.
    Named(String),
    /// One from a file. The plan holds all of it, and so does the plan's link.
    Own(Arc<Cluster>),
}

impl ClusterChoice {
    /// What the plan calls it.
    pub fn name(&self) -> &str {
        match self {
            Self::Named(name) => name,
            Self::Own(cluster) => &cluster.name,
        }
    }

    /// The machine, unless there is only a name.
    pub fn known(&self) -> Option<&Cluster> {
        match self {
            Self::Named(name) => Cluster::named(name),
            Self::Own(cluster) => Some(cluster),
        }
    }
}

impl Cluster {
    /// Itself on one line, as [`crate::Plan::with`] takes it for `cluster`.
    pub fn as_setting(&self) -> String {
        inline(&self.keys())
    }

    /// Every key that says something.
    fn keys(&self) -> Value {
        fn prune(value: &mut Value) {
            match value {
                Value::Array(items) => items.iter_mut().for_each(prune),
                Value::Object(keys) => keys.retain(|_, value| {
                    prune(value);
                    match value {
                        Value::Array(items) => !items.is_empty(),
                        Value::Object(keys) => !keys.is_empty(),
                        _ => !matches!(value, Value::Null | Value::Bool(false)),
                    }
                }),
                _ => {}
            }
        }
        let mut keys = serde_json::json!(self);
        prune(&mut keys);
        keys
    }
}

impl Serialize for ClusterChoice {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Named(name) => serializer.serialize_str(name),
            Self::Own(cluster) => cluster.keys().serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for ClusterChoice {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(name) => Ok(Self::Named(name)),
            Value::Object(keys) => Ok(Self::Own(Arc::new(Cluster::from_keys(keys).map_err(D::Error::custom)?))),
            _ => Err(D::Error::custom("give a cluster's name in quotes, or a table with the keys of its file")),
        }
    }
}
