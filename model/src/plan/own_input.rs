//! The keys that a code takes from its own input file.

use super::Plan;
use crate::{InputError, workload::Place};

impl Plan {
    /// Whether the code takes `key` from its own input file.
    pub fn is_read_from_input(&self, key: &str) -> bool {
        self.workload.form().iter().any(|field| field.key == key)
            && self.workload.rules().place(key, &self.run) == Place::InputFile
    }

    /// This plan, with all that an input file can say taken from `input`.
    ///
    /// # Errors
    /// If that is another code's, or the two make no sense together.
    pub fn with_input(&self, input: &Self) -> Result<Self, InputError> {
        if input.workload.name() != self.workload.name() {
            let (file, plan) = (input.workload.label(), self.workload.label());
            return Err(InputError::new(format!("the file is for {file} and the plan is for {plan}")));
        }
        let mut keys = self.keys();
        keys.retain(|key, _| !self.is_read_from_input(key));
        keys.extend(input.keys().into_iter().filter(|(key, _)| self.is_read_from_input(key)));
        Self::from_keys(keys)
    }
}
