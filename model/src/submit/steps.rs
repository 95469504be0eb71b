//! What must be done outside the input file.

use std::fmt;

use crate::{
    Bytes, Plan,
    keys::{Keys, ValueKind},
    plan::{HeapSetting, symmetric_size},
    workload::{Place, custom::Parameter},
};

/// Something that a plan needs and its code's input file cannot hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SetupStep {
    /// Set a variable in the job. The script does.
    Export {
        /// The variable.
        name: &'static str,
        /// Its value.
        value: String,
    },
    /// Build the code with this option, or as `without X` says.
    Rebuild(String),
    /// Change the program itself.
    Edit {
        /// The plan key.
        key: String,
        /// Its new value. Empty for the default.
        value: String,
    },
}

impl fmt::Display for SetupStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Export { name, value } => write!(f, "Set {name}={value} in the job."),
            Self::Rebuild(option) => write!(f, "Rebuild {}.", built(option)),
            Self::Edit { key, value } if value.is_empty() => write!(f, "Leave `{key}` at its default in your source."),
            Self::Edit { key, value } => write!(f, "Make `{key}` {value} in your source."),
        }
    }
}

/// What it takes, beside rewriting the input file, to run `to` where `from` was run.
pub fn steps(from: &Plan, to: &Plan) -> Vec<SetupStep> {
    let old = from.keys();
    let new = to.keys();
    let mut steps = steps_for(to, &new, |key| old.get(key) != new.get(key));
    match &to.target.nvshmem_heap {
        Some(HeapSetting::Fixed(size)) if to.target.nvshmem_heap != from.target.nvshmem_heap => {
            steps.extend(fixed_heap(size.size()));
        }
        _ => {}
    }
    steps
}

pub(super) fn fixed_heap(size: Bytes) -> [SetupStep; 2] {
    [
        SetupStep::Export { name: "NVSHMEM_DISABLE_CUDA_VMM", value: "1".into() },
        SetupStep::Export { name: "NVSHMEM_SYMMETRIC_SIZE", value: symmetric_size(size) },
    ]
}

pub(super) fn steps_for(plan: &Plan, keys: &Keys, is_wanted: impl Fn(&str) -> bool) -> Vec<SetupStep> {
    let rules = plan.workload.rules();
    let fields = plan.fields().filter(|field| field.key == "precision").chain(plan.workload.form());
    let placed =
        fields.filter(|field| is_wanted(field.key)).filter_map(|field| match rules.place(field.key, &plan.run) {
            Place::InputFile | Place::Plan => None,
            Place::Build(option) => Some(SetupStep::Rebuild(option)),
            Place::Environment { name, value } => Some(SetupStep::Export { name, value }),
            Place::Source if matches!(field.kind, ValueKind::Entries(_)) => {
                Some(SetupStep::Edit { key: field.key.into(), value: "as planned".into() })
            }
            Place::Source => {
                let value = keys.get(field.key).map(|value| field.kind.write(value)).unwrap_or_default();
                Some(SetupStep::Edit { key: field.key.into(), value })
            }
        });
    let is_own = |name: &str| plan.workload.form().iter().all(|field| field.key != name);
    let parameters = plan.workload.parameters().iter().map(|parameter| &parameter.name);
    let parameters = parameters.filter(|name| is_own(name) && is_wanted(name)).map(|name| SetupStep::Edit {
        key: name.clone(),
        value: keys.get(name).map(Parameter::text).unwrap_or_default(),
    });
    let placed = placed.chain(parameters);
    let no_nccl = plan.run.nccl == Some(false) && is_wanted("nccl");
    placed.chain(no_nccl.then(|| SetupStep::Export { name: "NVSHMEM_DISABLE_NCCL", value: "1".into() })).collect()
}

pub(super) fn built(option: &str) -> String {
    if option.starts_with("without ") { option.to_owned() } else { format!("with {option}") }
}
