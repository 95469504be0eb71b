//! The keys that choose a description's pool and set it up.

use serde::{Deserialize, Serialize};

use super::Settings;
use crate::{
    InputError,
    keys::{Keys, from_keys, keys, words},
    pool::{Framework, Pool},
    workload::Place,
};

words! {
    /// A description's `pool`.
    pub(super) enum PoolName {
        None = "none",
        Cupy = "cupy",
        Torch = "torch",
        Jax = "jax",
        Amrex = "amrex",
        Async = "async",
    }
}

impl PoolName {
    fn framework(self) -> Option<Framework> {
        match self {
            Self::None => None,
            Self::Cupy => Some(Framework::Cupy),
            Self::Torch => Some(Framework::Torch),
            Self::Jax => Some(Framework::Jax),
            Self::Amrex => Some(Framework::Amrex),
            Self::Async => Some(Framework::Async),
        }
    }
}

keys! {
    /// What a job's environment sets, so that a plan for a shipped code has these keys too.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
    pub(super) struct Tuning {
        /// What JAX or AMReX takes of the card at start, or 0 to grow on demand. For CuPy and PyTorch, a limit.
        #[key("Pool's share", unset = "0.75 for JAX and AMReX")]
        #[serde(skip_serializing_if = "Option::is_none")]
        pool_fraction: Option<f64>,
        /// PyTorch's setting.
        #[key("Expandable segments", default = false)]
        #[serde(skip_serializing_if = "Option::is_none")]
        expandable_segments: Option<bool>,
    }
}

impl Tuning {
    /// These settings with those of `keys` in their place.
    pub fn with(self, keys: &Keys) -> Result<Self, InputError> {
        let Self { pool_fraction, expandable_segments } = from_keys(keys)?;
        Ok(Self {
            pool_fraction: pool_fraction.or(self.pool_fraction),
            expandable_segments: expandable_segments.or(self.expandable_segments),
        })
    }
}

impl Settings {
    pub(super) fn pool(&self) -> Option<Pool> {
        let written = &self.description.written;
        let usual = Pool::new(written.pool().framework()?);
        Some(Pool {
            fraction: self.tuning.pool_fraction,
            is_expandable: self.tuning.expandable_segments(),
            caches_plans: usual.caches_plans && !written.shared_work_area(),
            ..usual
        })
    }

    pub(super) fn check_pool(&self) -> Result<(), InputError> {
        let unused = |key| Err(InputError::new("this plan has no `pool` to set up").at_key(key));
        match self.pool() {
            Some(pool) => pool.check(),
            None if self.tuning.pool_fraction.is_some() => unused("pool_fraction"),
            None if self.tuning.expandable_segments() => unused("expandable_segments"),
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
