//! Changes made in the form.

use gridroom_model::{
    InputError, Plan,
    clusters::Cluster,
    plan::{
        Target,
        form::{Field, Kind},
    },
};
use serde_json::Value;

use super::{Fault, State};
use crate::address::Step;

impl State {
    /// What the field for `key` should show in place of the plan's value.
    pub fn draft(&self, key: &str) -> Option<&str> {
        self.drafts.iter().chain(&self.last_typed).find(|(typed, _)| typed == key).map(|(_, text)| text.as_str())
    }

    /// Whether what was typed for `key` has been refused.
    pub fn is_refused(&self, key: &str) -> bool {
        self.drafts.iter().any(|(typed, _)| typed == key)
    }

    pub(super) fn type_in(&mut self, key: String, text: String) -> Step {
        let step = if self.last_typed.as_ref().is_some_and(|(last, _)| *last == key) { Step::Amend } else { Step::New };
        let before = self.shown.clone();
        self.drafts.retain(|(typed, _)| *typed != key);
        self.drafts.push((key.clone(), text.clone()));
        // Two values may only make sense together, so the refused ones are tried again with this one.
        if self.try_keys(&self.drafts.clone()).is_ok() {
            self.drafts.clear();
        } else if self.try_keys(&[(key.clone(), text.clone())]).is_ok() {
            self.drafts.pop();
        }
        self.fault = self.try_keys(&self.drafts.clone()).err().map(|error| {
            let last = self.drafts.last().map(|(typed, _)| typed.clone());
            match error.key.clone().filter(|key| self.is_refused(key)) {
                Some(key) => Fault::Field { key, message: error.message },
                None => Fault::Field { key: last.unwrap_or_default(), message: error.to_string() },
            }
        });
        // A refused first keystroke makes no entry in the history, so the next good one must.
        if step == Step::Amend || before != self.shown {
            self.last_typed = Some((key, text));
        }
        step
    }

    fn try_keys(&mut self, keys: &[(String, String)]) -> Result<(), InputError> {
        if keys.is_empty() {
            return Ok(());
        }
        self.change_to(self.shown.plan.with(keys.iter().map(|(key, text)| (key, text)))?)
    }

    pub(super) fn choose_cluster(&mut self, name: String) -> Step {
        let Some(own) = self.clusters.iter().find(|own| own.cluster.as_ref() == Some(&name)).cloned() else {
            self.last_typed = None;
            return self.type_in("cluster".into(), name);
        };
        let plan = &self.shown.plan;
        let plan = Plan { target: Target { margin: plan.target.margin, ..own }, ..plan.clone() };
        self.afresh(|state| state.change_to(plan))
    }

    /// Keeps the hardware of the plan under `name`.
    pub(super) fn remember_cluster(&mut self, name: &str) -> Result<(), InputError> {
        if name.is_empty() || Cluster::preset(name).is_some() {
            return Err(InputError::new("your cluster needs a name of its own"));
        }
        let mut plan = self.shown.plan.clone();
        plan.target.gpus_per_node = plan.target.node_size();
        plan.target.card = Some(self.shown.estimate.basis.card.clone());
        plan.target.cluster = Some(name.to_owned());
        let own = Target { profile: None, margin: None, ..plan.target.clone() };
        self.change_to(plan)?;
        self.clusters.retain(|other| other.cluster != own.cluster);
        self.clusters.push(own);
        Ok(())
    }

    /// Changes the entries of a list, such as a plan's arrays.
    pub(super) fn edit_list(&mut self, list: &Field, edit: &dyn Fn(&mut Vec<Value>)) -> Result<(), InputError> {
        let mut keys = self.shown.plan.keys();
        if let Value::Array(entries) = keys.entry(list.key).or_insert(Value::Array(Vec::new())) {
            edit(entries);
        }
        self.change_to(Plan::from_keys(keys)?)
    }
}

/// Adds an entry like the last one, or else with each key's plainest value.
pub(super) fn add_entry(list: &Field, entries: &mut Vec<Value>) {
    let Kind::Entries(fields) = list.kind else { return };
    let plain = fields.iter().filter_map(|field| match field.kind {
        Kind::Choice([first, ..]) => Some((field.key.to_owned(), Value::from(*first))),
        Kind::Integer => Some((field.key.to_owned(), Value::from(1))),
        _ => None,
    });
    let mut entry = entries.last().and_then(Value::as_object).cloned().unwrap_or_else(|| plain.collect());
    if fields.iter().any(|field| field.key == "name") {
        let mut names = (entries.len() + 1..).map(|number| format!("{}_{number}", list.key));
        entry.insert("name".into(), names.find(|name| entries.iter().all(|entry| entry["name"] != **name)).into());
    }
    entries.push(entry.into());
}

/// The keys that `plan` may leave unsaid, as opposed to those that it needs or fills in by itself.
pub(super) fn optional_keys(plan: &Plan) -> Vec<&'static str> {
    let choices = plan.fields().filter(|field| matches!(field.kind, Kind::Flag | Kind::Choice(_)));
    let stays_unset = |key: &&str| plan.with([(*key, "")]).is_ok_and(|plan| !plan.keys().contains_key(*key));
    choices.map(|field| field.key).filter(stays_unset).collect()
}
