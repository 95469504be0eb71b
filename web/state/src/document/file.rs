//! An input file that was read. It never leaves the browser.

use std::rc::Rc;

use gridroom_model::{
    InputError, Plan,
    input::{self, ReadPlan},
    keys::Keys,
};
use serde::{Deserialize, Serialize};

use super::Text;

/// Cheap to clone. It is stored as its text, and read again from that.
#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "Text", into = "Text")]
pub struct File(Rc<Contents>);

struct Contents {
    text: Text,
    input: ReadPlan,
    keys: Keys,
    is_plan: bool,
}

impl File {
    pub fn text(&self) -> &Text {
        &self.0.text
    }

    /// What it says, without the settings.
    pub fn plan(&self) -> &Plan {
        &self.0.input.plan
    }

    pub fn keys(&self) -> &Keys {
        &self.0.keys
    }

    pub fn warnings(&self) -> &[String] {
        &self.0.input.warnings
    }

    /// Whether it is a plan in TOML, as opposed to a code's own input.
    pub fn is_plan(&self) -> bool {
        self.0.is_plan
    }

    /// Its name, or for pasted text the usual one.
    pub fn name(&self) -> &str {
        let usual = || self.plan().workload.rules().launch().input_file.filter(|_| !self.is_plan());
        self.text().name.as_deref().or_else(usual).unwrap_or("plan.toml")
    }
}

impl TryFrom<Text> for File {
    type Error = InputError;

    fn try_from(text: Text) -> Result<Self, InputError> {
        let reading = text.lossy();
        let input = input::read(&reading)?;
        Ok(Self(Rc::new(Contents { keys: input.plan.keys(), is_plan: input::is_plan(&reading), input, text })))
    }
}

impl From<File> for Text {
    fn from(file: File) -> Self {
        file.text().clone()
    }
}

impl PartialEq for File {
    fn eq(&self, other: &Self) -> bool {
        self.text() == other.text()
    }
}
