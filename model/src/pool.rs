//! A framework's allocator, which stands between a code and the driver. `pricing::pool` has each one's rules.

use serde::{Deserialize, Serialize};

use crate::{Bytes, InputError, Span};

/// The share of the card that JAX and AMReX take at start, unless told otherwise.
const USUAL_SHARE: f64 = 0.75;

/// Whose pool it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Framework {
    /// CuPy's memory pool.
    Cupy,
    /// PyTorch's caching allocator.
    Torch,
    /// XLA's allocator, as JAX sets it up.
    Jax,
    /// AMReX's arena.
    Amrex,
    /// The driver's own, behind `cudaMallocAsync`.
    Async,
}

/// A pool and its settings.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pool {
    /// Whose it is.
    pub framework: Framework,
    /// The share of the card that it takes at start, or that it may not pass, or both.
    pub fraction: Option<f64>,
    /// Whether PyTorch's `expandable_segments` is on.
    pub is_expandable: bool,
    /// Whether a plan keeps its work area after its last use, as in CuPy's plan cache.
    pub caches_plans: bool,
}

impl Framework {
    /// What people call its pool.
    pub fn label(self) -> &'static str {
        match self {
            Self::Cupy => "CuPy's pool",
            Self::Torch => "PyTorch's pool",
            Self::Jax => "JAX's pool",
            Self::Amrex => "AMReX's arena",
            Self::Async => "CUDA's stream-ordered pool",
        }
    }

    /// Whether it takes a work area for each execution, so that only the largest is held at a time.
    pub fn borrows_work_areas(self) -> bool {
        matches!(self, Self::Torch | Self::Jax)
    }

    /// The kernels that it loads and what it keeps beside its pool. A small solver's are the expected value.
    pub(crate) fn overhead(self) -> Option<Span> {
        match self {
            Self::Cupy => Some(Span::mib(0, 16, 256)),
            Self::Torch | Self::Jax => Some(Span::mib(0, 96, 512)),
            Self::Amrex => Some(Span::mib(0, 16, 512)),
            Self::Async => None,
        }
    }
}

impl Pool {
    /// The pool as it is unless told otherwise.
    pub fn new(framework: Framework) -> Self {
        Self { framework, fraction: None, is_expandable: false, caches_plans: framework == Framework::Cupy }
    }

    /// Checks the settings against the framework.
    ///
    /// # Errors
    /// Names the key that this pool has no use for, or whose value it cannot take.
    pub fn check(&self) -> Result<(), InputError> {
        let wrong = |key: &str, problem: &str| Err(InputError::new(problem).at_key(key));
        match (self.framework, self.fraction) {
            (framework, _) if self.is_expandable && framework != Framework::Torch => {
                wrong("expandable_segments", "only `pool = \"torch\"` has it")
            }
            (Framework::Async, Some(_)) => wrong("pool_fraction", "the `async` pool takes no share of the card"),
            (_, Some(share)) if !(0.0..=1.0).contains(&share) => {
                wrong("pool_fraction", "it is a share of the card from 0 to 1, like 0.75")
            }
            (Framework::Cupy | Framework::Torch, Some(0.0)) => {
                wrong("pool_fraction", "it is this pool's limit, so it must be above 0; leave it out for none")
            }
            _ => Ok(()),
        }
    }

    /// The variable that gives a job this pool's `fraction`, and its value.
    pub fn fraction_variable(&self) -> Option<(&'static str, String)> {
        match (self.framework, self.fraction) {
            (Framework::Jax, Some(0.0)) => Some(("XLA_PYTHON_CLIENT_PREALLOCATE", "false".into())),
            (Framework::Jax, share) => Some(("XLA_CLIENT_MEM_FRACTION", share.unwrap_or(USUAL_SHARE).to_string())),
            (Framework::Cupy, share) => {
                Some(("CUPY_GPU_MEMORY_LIMIT", format!("{}%", (share.unwrap_or(1.0) * 1e6).round() / 1e4)))
            }
            _ => None,
        }
    }

    /// What each of the `sharing` ranks on a card of `capacity` takes at start.
    pub(crate) fn reserve(&self, capacity: Bytes, sharing: u32) -> Bytes {
        let share = share_of(capacity, self.fraction.unwrap_or(USUAL_SHARE));
        match self.framework {
            Framework::Jax => share,
            Framework::Amrex => share.scale(1, sharing.into()),
            _ => Bytes::ZERO,
        }
    }

    /// The most that one rank's pool may hold.
    pub(crate) fn limit(&self, capacity: Bytes) -> Option<Bytes> {
        let share = match self.framework {
            Framework::Jax => Some(self.firm_limit().unwrap_or(USUAL_SHARE)),
            _ => self.firm_limit(),
        };
        share.map(|share| share_of(capacity, share))
    }

    /// The share that no version of the framework passes. Some JAX versions grow past their default.
    pub(crate) fn firm_limit(&self) -> Option<f64> {
        self.fraction.filter(|share| *share > 0.0 && self.framework != Framework::Amrex)
    }

    /// The id, label and formula of the line for what it holds beyond the live buffers.
    pub(crate) fn line(&self) -> (&'static str, String, &'static str) {
        let formula = match self.framework {
            Framework::Jax => "The share taken at start, or the regions grown since, less the live buffers",
            Framework::Amrex => "The share taken at start and the blocks added since, less the live buffers",
            _ => "Rounding, and free memory that it cannot give back in time",
        };
        ("pool", format!("Rest of {}", self.framework.label()), formula)
    }
}

fn share_of(capacity: Bytes, share: f64) -> Bytes {
    capacity.scale((share * 1e6).round() as u64, 1_000_000)
}
