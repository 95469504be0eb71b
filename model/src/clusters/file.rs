//! Reads a cluster's file. Its words go into job scripts, and a link can bring one, so each is checked.

use serde_json::Value;

use super::{Cluster, Launcher, Scheduler, VERSION};
use crate::{
    InputError,
    error::quote,
    keys::{Keys, from_keys, read_toml},
    limits,
};

/// What a directive or a launcher's option may name in braces. The script has a number for each.
const PLACEHOLDERS: [&str; 5] = ["{nodes}", "{gpus_per_node}", "{ranks_per_node}", "{cpus_per_rank}", "{ranks}"];

impl Cluster {
    /// Reads a cluster's file.
    ///
    /// # Errors
    /// Names the line and the key at fault. An unknown key is an error.
    pub fn from_toml(text: &str) -> Result<Self, InputError> {
        limits::CLUSTER_BYTES.check(text.len() as u64)?;
        crate::packed::check_is_text(text)?;
        Self::from_keys(read_toml(text)?).map_err(|error| error.located_in(text))
    }

    /// Whether `text` is meant as a cluster's file, sound or not, rather than as a plan.
    pub fn is_meant(text: &str) -> bool {
        let has = |key: &str| text.lines().any(|line| line.split_once('=').is_some_and(|(own, _)| own.trim() == key));
        has("name") && has("gpus_per_node") && !has("workload") && !has("grid")
    }

    pub(super) fn from_keys(mut keys: Keys) -> Result<Self, InputError> {
        if let Some(version) = keys.remove("version").filter(|version| *version != VERSION) {
            return Err(InputError::other_format("cluster", version, VERSION).at_key("version"));
        }
        if keys.contains_key("workload") {
            return Err(InputError::new("this is a plan, not a cluster"));
        }
        for name in ["scheduler", "launcher", "network", "node_links"] {
            if let Some(Value::String(choice)) = keys.get_mut(name) {
                choice.make_ascii_lowercase();
            }
        }
        // `VARIABLE = 1` means the same as in quotes.
        for name in ["environment", "nvshmem_environment"] {
            let values = keys.get_mut(name).and_then(Value::as_object_mut).into_iter().flat_map(Keys::values_mut);
            values.filter(|value| value.is_number()).for_each(|value| *value = value.to_string().into());
        }
        let cluster: Self = from_keys(&keys)?;
        match ["name", "card", "gpus_per_node"].into_iter().find(|key| !keys.contains_key(*key)) {
            Some(missing) => Err(InputError::new(format!("a cluster needs `{missing}`"))),
            None => cluster.check().map(|()| cluster),
        }
    }

    fn check(&self) -> Result<(), InputError> {
        let at = |key: &str, outcome: Result<(), InputError>| outcome.map_err(|error| error.at_key(key));
        at("name", check_label(&self.name))?;
        at("card", check_label(&self.card))?;
        at("gpus_per_node", limits::PER_NODE.check_positive(self.gpus_per_node.into()).map(drop))?;
        at("cpus_per_gpu", limits::PER_NODE.check_positive(self.cpus_per_gpu.unwrap_or(1).into()).map(drop))?;
        if let Some(request) = &self.gpu_request {
            at("gpu_request", self.check_option(request))?;
        }
        if self.scheduler == Scheduler::Pbs {
            if self.gpu_request.as_ref().is_some_and(|request| !request.starts_with("-l select=")) {
                return Err(InputError::new("under PBS it starts `-l select=`").at_key("gpu_request"));
            }
            if self.launcher == Some(Launcher::Srun) {
                return Err(InputError::new("PBS has no `srun`").at_key("launcher"));
            }
        }
        let option = |option: &str| self.check_option(option);
        each("directives", &self.directives, &option)?;
        each("binding.always", &self.binding.always, &option)?;
        each("binding.full_nodes", &self.binding.full_nodes, &option)?;
        each("binding.own_gpu", &self.binding.own_gpu, &option)?;
        each("modules", &self.modules, &check_word)?;
        for (key, texts) in [("notes", &self.notes), ("sources", &self.sources), ("unconfirmed", &self.unconfirmed)] {
            each(key, texts, &|text| limits::check_prose(text).map(drop))?;
        }
        for (key, variables) in [("environment", &self.environment), ("nvshmem_environment", &self.nvshmem_environment)]
        {
            at(key, limits::CLUSTER_ENTRIES.check(variables.len() as u64).map(drop))?;
            for (name, value) in variables {
                at(&format!("{key}.{name}"), check_variable(name).and(check_plain(value, " ^*;")))?;
            }
        }
        at("queue", limits::CLUSTER_ENTRIES.check(self.queue.len() as u64).map(drop))?;
        for (index, queue) in self.queue.iter().enumerate() {
            let key = |key: &str| format!("queue.{index}.{key}");
            at(&key("name"), check_word(&queue.name))?;
            each(&key("directives"), &queue.directives, &option)?;
            at(&key("note"), limits::check_prose(queue.note.as_deref().unwrap_or_default()).map(drop))?;
            if queue.nodes().is_empty() {
                return Err(InputError::new("it is below `min_nodes`, or 0").at_key(key("max_nodes")));
            }
        }
        Ok(())
    }

    /// One option, with its value if it has one.
    fn check_option(&self, option: &str) -> Result<(), InputError> {
        if !option.starts_with('-') || option.split_whitespace().count() > 2 {
            return Err(InputError::new(format!("{} is not one option, like `--qos=normal`", quote(option))));
        }
        if option.contains("{cpus_per_rank}") && self.cpus_per_gpu.is_none() {
            return Err(InputError::new("`{cpus_per_rank}` needs `cpus_per_gpu`"));
        }
        let filled = PLACEHOLDERS.iter().fold(option.to_owned(), |text, name| text.replace(name, "1"));
        match filled.find('{') {
            Some(start) => Err(InputError::unknown("placeholder", &filled[start..], PLACEHOLDERS)),
            None => check_plain(&filled, " &|*[]"),
        }
    }
}

fn each(key: &str, texts: &[String], check: &dyn Fn(&str) -> Result<(), InputError>) -> Result<(), InputError> {
    limits::CLUSTER_ENTRIES.check(texts.len() as u64).map_err(|error| error.at_key(key))?;
    let at = |(index, text): (usize, &String)| check(text).map_err(|error| error.at_key(format!("{key}.{index}")));
    texts.iter().enumerate().try_for_each(at)
}

fn check_label(text: &str) -> Result<(), InputError> {
    if text.trim().is_empty() { Err(InputError::new("it is empty")) } else { limits::check_name(text) }
}

/// Checks the name of an account, a queue or a module.
pub(crate) fn check_word(name: &str) -> Result<(), InputError> {
    check_label(name).and(check_plain(name, ""))
}

fn check_variable(name: &str) -> Result<(), InputError> {
    let is_name = name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_');
    if !is_name {
        return Err(InputError::new("this is no name for a variable"));
    }
    let instead = match name {
        "NVSHMEM_SYMMETRIC_SIZE" | "NVSHMEM_DISABLE_CUDA_VMM" => {
            "the plan's `nvshmem_heap`, or `network = \"slingshot\"` here"
        }
        "XLA_CLIENT_MEM_FRACTION" | "XLA_PYTHON_CLIENT_MEM_FRACTION" | "CUPY_GPU_MEMORY_LIMIT" => {
            "the plan's `pool_fraction`"
        }
        _ if name.starts_with("DTFFT_") => "the plan's own key for it",
        _ => return limits::check_name(name),
    };
    Err(InputError::new(format!("this changes what fits, and no estimate would know of it; set {instead}")))
}

/// Refuses what a scheduler or a shell could take for more than text. `also` is what this place allows beside the usual.
fn check_plain(text: &str, also: &str) -> Result<(), InputError> {
    limits::check_prose(text)?;
    let is_plain = |character: char| {
        character.is_ascii_alphanumeric() || "_-+=.,:/@%".contains(character) || also.contains(character)
    };
    match text.chars().find(|&character| !is_plain(character)) {
        Some(odd) => Err(InputError::new(format!(
            "{} has {}, which cannot go into a job script; write the value itself, with no quotes or variables",
            quote(text),
            quote(&odd.to_string())
        ))),
        None => Ok(()),
    }
}
