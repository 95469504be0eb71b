//! Settings: the keys in which one plan differs from another. A null unsets its key.

use gridroom_model::{InputError, Plan, keys::Keys, plan::Target, workload::Workload};
use serde_json::Value;

/// The worked plan of the workload with this name.
pub(crate) fn example(workload: &str) -> Option<Plan> {
    Plan::from_toml(&Workload::starter(workload).ok()?).ok()
}

/// What must be laid over `from` to give `to`.
pub fn between(from: &Keys, to: &Keys) -> Keys {
    let changed = from.keys().chain(to.keys()).filter(|key| from.get(*key) != to.get(*key));
    let mut settings = Keys::new();
    for key in changed {
        settings.insert(key.clone(), to.get(key).cloned().unwrap_or(Value::Null));
    }
    settings
}

pub(crate) fn lay_over(mut keys: Keys, settings: &Keys) -> Result<Plan, InputError> {
    keys.extend(settings.clone());
    Plan::from_keys(keys)
}

/// The keys of the simulation, as opposed to the hardware, in which two plans of one workload differ.
pub(crate) fn changed_keys(plan: &Plan, from: &Keys, to: &Keys) -> Vec<String> {
    let own =
        plan.fields().map(|field| field.key).filter(|key| Target::FORM.iter().all(|hardware| hardware.key != *key));
    let parameters = plan.workload.parameters().iter().map(|parameter| parameter.name.as_str());
    let mut changed: Vec<String> =
        own.chain(parameters).filter(|key| from.get(*key) != to.get(*key)).map(Into::into).collect();
    changed.dedup();
    changed
}

/// Keys, for a message.
pub fn list(keys: &[String]) -> String {
    format!("`{}`", keys.join("`, `"))
}

/// Makes the GPU count and the code's own layout of its ranks follow whichever of them has changed.
pub(crate) fn keep_in_step(old: &Plan, mut new: Plan) -> Plan {
    let Some(ranks) = new.workload.rules().ranks().filter(|&ranks| ranks != new.run.gpus) else { return new };
    match (new.run.gpus != old.run.gpus, Some(ranks) != old.workload.rules().ranks()) {
        (true, false) => new.workload.rules_mut().set_ranks(new.run.gpus),
        (false, true) => new.run.gpus = ranks,
        _ => {}
    }
    new
}
