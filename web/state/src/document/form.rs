//! Changes made in the form.

use gridroom_model::{Catalog, InputError, Plan, clusters::Cluster, loaded::check_axes, plan::Target};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Document, settings};

/// What a field shows in place of the plan's value: what was refused, or the user's own spelling of what is being
/// typed, since `512^3` must not turn into `512x512x512` under their hands.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Typed {
    pub key: String,
    pub text: String,
    pub error: Option<String>,
}

impl Document {
    pub fn typed_in(&self, key: &str) -> Option<&Typed> {
        self.typed.iter().find(|typed| typed.key == key)
    }

    pub(crate) fn refused_values(&self) -> impl Iterator<Item = &Typed> {
        self.typed.iter().filter(|typed| typed.error.is_some())
    }

    pub(crate) fn typed(&self, key: String, text: String, catalog: &Catalog) -> Self {
        let mut document = self.clone();
        document.typed.retain(|typed| typed.error.is_some() && typed.key != key);
        document.typed.push(Typed { key, text, error: None });
        // Two values may only make sense together, so those that were refused are tried again with this one.
        let (all, typed) = (document.typed.clone(), 0..document.typed.len());
        if all.len() > 1 && document.take(&all, catalog).is_ok() {
            document.typed.iter_mut().for_each(|typed| typed.error = None);
            return document;
        }
        for index in typed.rev() {
            let outcome = document.take(&all[index..=index], catalog);
            let typed = &mut document.typed[index];
            let is_here = |error: &InputError| error.key.as_ref() == Some(&typed.key);
            typed.error = outcome.err().map(|error| if is_here(&error) { error.message } else { error.to_string() });
        }
        document
    }

    fn take(&mut self, typed: &[Typed], catalog: &Catalog) -> Result<(), InputError> {
        let plan = self.plan.with(typed.iter().map(|typed| (&typed.key, &typed.text)))?;
        typed
            .iter()
            .filter(|typed| typed.key == "grid")
            .try_for_each(|grid| check_axes(&self.plan, &plan, &grid.text))?;
        self.set_plan(settings::keep_in_step(&self.plan, plan), catalog);
        Ok(())
    }

    /// For a change that was not typed, and that may have changed what was.
    pub(crate) fn without_spelling(mut self) -> Self {
        self.typed.retain(|typed| typed.error.is_some());
        self
    }

    /// Moves the plan to one of the user's own clusters.
    pub(crate) fn on_cluster(&self, own: &Target, catalog: &Catalog) -> Self {
        let (mut plan, old) = (self.plan.clone(), &self.plan.target);
        let names_release = own.cuda.is_some() || own.cufft.is_some() || own.profile.is_some();
        let release = if names_release { own } else { old };
        plan.target = Target { margin: old.margin, cuda: release.cuda, cufft: release.cufft, ..own.clone() };
        // Its own figure holds, as a bundled cluster's does.
        let has_memory = own.known_cluster().is_some() && own.cluster != old.cluster;
        plan.run.host_memory.take_if(|_| has_memory && !self.plan.workload.rules().has_host_memory_per_rank());
        self.with_plan(plan, catalog).without_spelling()
    }

    /// `plan` has the cluster of a file that the user brought, which mends any earlier try.
    pub(crate) fn with_cluster(&self, plan: Plan, catalog: &Catalog) -> Self {
        let mut document = self.with_plan(plan, catalog).without_spelling();
        document.unread.take_if(|unread| Cluster::is_meant(&unread.text.lossy()));
        document
    }

    /// The new entry sets no key, so it has only defaults.
    pub(crate) fn with_entry(&self, list: &str) -> Result<Self, InputError> {
        self.with_list(list, &|entries| entries.push(json!({})))
    }

    pub(crate) fn without_entry(&self, list: &str, removed: usize) -> Result<Self, InputError> {
        let mut document = self.with_list(list, &|entries| {
            if removed < entries.len() {
                entries.remove(removed);
            }
        })?;
        // What was refused goes with its entry, and moves up with it.
        document.typed.retain_mut(|typed| {
            let inside = typed.key.strip_prefix(list).and_then(|rest| rest.strip_prefix('.')?.split_once('.'));
            match inside.and_then(|(index, inner)| Some((index.parse::<usize>().ok()?, inner))) {
                Some((index, inner)) if index > removed => typed.key = format!("{list}.{}.{inner}", index - 1),
                Some((index, _)) => return index != removed,
                None => {}
            }
            true
        });
        Ok(document)
    }

    fn with_list(&self, list: &str, edit: &dyn Fn(&mut Vec<Value>)) -> Result<Self, InputError> {
        let mut keys = self.plan.keys();
        if let Value::Array(entries) = keys.entry(list).or_insert(json!([])) {
            edit(entries);
        }
        Ok(Self { plan: Plan::from_keys(keys)?, ..self.clone() }.without_spelling())
    }
}
