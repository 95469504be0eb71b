//! The keys that choose a description's pool and set it up.

use serde::{Deserialize, Serialize};

use super::Settings;
use crate::{
    InputError,
    plan::{Keys, from_keys},
    pool::{Framework, Pool},
    workload::Place,
};

/// A description's `pool`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Choice {
    None,
    #[serde(untagged)]
    Of(Framework),
}

/// What a job's environment sets, so that a plan for a shipped code has these keys too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Tuning {
    #[serde(skip_serializing_if = "Option::is_none")]
    pool_fraction: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expandable_segments: Option<bool>,
}

impl Tuning {
    pub const KEYS: [&str; 2] = ["pool_fraction", "expandable_segments"];

    /// These settings with those of `keys` in their place.
    pub fn with(self, keys: &Keys) -> Result<Self, InputError> {
        let own = Self::KEYS.into_iter().filter_map(|key| Some((key.into(), keys.get(key)?.clone())));
        let Self { pool_fraction, expandable_segments } = from_keys(&own.collect())?;
        Ok(Self {
            pool_fraction: pool_fraction.or(self.pool_fraction),
            expandable_segments: expandable_segments.or(self.expandable_segments),
        })
    }
}

impl Settings {
    pub(super) fn pool(&self) -> Option<Pool> {
        let options = &self.description.options;
        let Some(Choice::Of(framework)) = options.pool else { return None };
        let usual = Pool::new(framework);
        Some(Pool {
            fraction: self.tuning.pool_fraction,
            is_expandable: self.tuning.expandable_segments == Some(true),
            caches_plans: usual.caches_plans && options.shared_work_area != Some(true),
            ..usual
        })
    }

    pub(super) fn check_pool(&self) -> Result<(), InputError> {
        let unused = |key| Err(InputError::new("this plan has no `pool` to set up").at_key(key));
        match self.pool() {
            Some(pool) => pool.check(),
            None if self.tuning.pool_fraction.is_some() => unused("pool_fraction"),
            None if self.tuning.expandable_segments == Some(true) => unused("expandable_segments"),
            None => Ok(()),
        }
    }

    /// The variable behind `key`, if it is a setting of the pool that has one.
    pub(super) fn pool_variable(&self, key: &str) -> Option<Place> {
        let pool = self.pool()?;
        let (name, value) = match key {
            "pool_fraction" => pool.fraction_variable()?,
            "expandable_segments" if pool.is_expandable => ("PYTORCH_ALLOC_CONF", "expandable_segments:True".into()),
            _ => return None,
        };
        Some(Place::Environment { name, value })
    }
}
