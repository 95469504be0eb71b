//! What a verdict rests on apart from sizes: ways to fail that have no size, and what was assumed.

use std::{borrow::Cow, fmt};

use serde::{Deserialize, Serialize};

/// The id of every risk, so that a slip in a plan's `accept` shows. docs/planning.md lists them.
pub const IDS: &[&str] = &[
    "bare_size",
    "capacity_above_card",
    "card_not_in_cluster",
    "cg_stub",
    "cluster_slip",
    "cuda_before_card",
    "cuda_before_cufftmp",
    "cufftmp_fails",
    "cufftmp_unsupported_card",
    "dynamic_heap",
    "empty_rank",
    "fft_kind",
    "fft_refused",
    "fixed_heap",
    "folded_slabs",
    "ignored_input",
    "impossible_figure",
    "index_overflow",
    "long_axis",
    "mpi_offsets",
    "nccl_on_shared_card",
    "no_entries",
    "no_real_plan",
    "node_not_in_cluster",
    "one_node",
    "particle_imbalance",
    "phase_slip",
    "pool_limit",
    "ranks_per_gpu_above_gpus",
    "rccl",
    "refused_choice",
    "retracted_profile",
    "short_line",
    "size_overrides",
    "thin_slabs",
    "uncounted",
    "uneven_fft",
    "unknown_case",
    "unknown_cuda",
    "unknown_key",
    "unset_walls",
    "unused_axis",
    "x3d2_version",
];

/// The risks that a run may lose on more GPUs.
const OF_THE_LAYOUT: &[&str] = &[
    "empty_rank",
    "fft_refused",
    "index_overflow",
    "mpi_offsets",
    "no_real_plan",
    "pool_limit",
    "ranks_per_gpu_above_gpus",
    "refused_choice",
    "uneven_fft",
];

/// A known way for a run to fail that has no size. A run with one is at best borderline.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Risk {
    /// Its name in a plan's `accept`.
    pub id: Cow<'static, str>,
    /// What may happen, with this plan's numbers.
    pub message: String,
    /// The plan key that settles it, if one does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub settles: Option<Cow<'static, str>>,
}

impl Risk {
    /// A risk that no key settles.
    pub fn new(id: impl Into<Cow<'static, str>>, message: impl Into<String>) -> Self {
        let id = id.into();
        debug_assert!(IDS.contains(&&*id), "no plan can accept `{id}` until risk::IDS lists it");
        Self { id, message: message.into(), settles: None }
    }

    /// Whether the run keeps it on any greater number of GPUs.
    pub(crate) fn is_lasting(&self) -> bool {
        // A description's own rule may be about anything.
        IDS.contains(&&*self.id) && !OF_THE_LAYOUT.contains(&&*self.id)
    }

    /// Whether the run has it only at some values of a key that is unset.
    pub(crate) fn is_of_one_choice(&self) -> bool {
        matches!(&*self.id, "refused_choice" | "unset_walls")
    }

    /// Names the key that settles it.
    #[must_use]
    pub fn settled_by(self, key: impl Into<Cow<'static, str>>) -> Self {
        Self { settles: Some(key.into()), ..self }
    }
}

/// The message, and how to be rid of the risk.
impl fmt::Display for Risk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.settles.iter().try_for_each(|key| write!(f, " `{key}` settles it."))
    }
}

/// A value that the plan leaves unset and the estimate takes for granted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Assumption {
    /// The plan key.
    pub key: Cow<'static, str>,
    /// The value, as `--set` takes it.
    pub value: String,
    /// Whether the verdict would be worse at another value. The verdict's own line then names it.
    pub decisive: bool,
    /// Whether it is an option of the code's build.
    pub build: bool,
}

impl Assumption {
    /// An assumption that is no build option, and that the verdict is not known to turn on.
    pub fn new(key: impl Into<Cow<'static, str>>, value: impl Into<String>) -> Self {
        Self { key: key.into(), value: value.into(), decisive: false, build: false }
    }
}

impl fmt::Display for Assumption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} = {}", self.key, self.value)
    }
}

/// The ids among `risks`, each once.
pub fn ids(risks: &[Risk]) -> Vec<&str> {
    let mut ids: Vec<_> = risks.iter().map(|risk| &*risk.id).collect();
    ids.sort_unstable();
    ids.dedup();
    ids
}
