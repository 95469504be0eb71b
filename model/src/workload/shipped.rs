//! The descriptions in `codes/`, which a plan names as its workload.

use std::{fmt::Write, sync::OnceLock};

use super::{
    Rules, Workload,
    custom::{Parameter, Settings},
};
use crate::{
    InputError,
    keys::{Keys, from_keys, inline, read_toml},
    run::Run,
};

/// One bundled description.
#[derive(Debug)]
pub struct Shipped {
    /// The value of a plan's `workload` key.
    pub name: &'static str,
    /// The file, which is itself a `custom` plan.
    pub formulas: &'static str,
    contents: OnceLock<ShippedPlan>,
}

#[derive(Debug)]
struct ShippedPlan {
    settings: Settings,
    run: Run,
}

impl PartialEq for Shipped {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/codes.rs"));

impl Shipped {
    /// All of them, by name.
    pub fn all() -> &'static [Self] {
        static ALL: OnceLock<Vec<Shipped>> = OnceLock::new();
        ALL.get_or_init(|| {
            FILES.iter().map(|&(name, formulas)| Self { name, formulas, contents: OnceLock::new() }).collect()
        })
    }

    /// The one with this name.
    pub fn named(name: &str) -> Option<&'static Self> {
        Self::all().iter().find(|code| code.name == name)
    }

    /// Its name for people.
    pub fn label(&self) -> &str {
        self.contents().run.title.as_deref().unwrap_or(self.name)
    }

    /// Where it comes from, and what it leaves out.
    pub fn about(&self) -> &str {
        self.settings().about()
    }

    /// A plan file that names it, with each parameter explained.
    pub fn starter(&self) -> String {
        let ShippedPlan { settings, run } = self.contents();
        let grid = inline(&settings.grid().to_vec().into());
        let mut text = format!("workload = \"{}\"\ngrid = {grid}\ngpus = {}\n", self.name, run.gpus);
        let _ = writeln!(text, "precision = \"{}\"", run.precision.name());
        for parameter @ Parameter { name, help, default, choices, .. } in settings.parameters() {
            let values = parameter.values().join(", ");
            let listed = if choices.is_empty() { String::new() } else { format!(" One of {values}.") };
            let open = if default.is_none() { " Unless set, each is priced." } else { "" };
            let example = settings.values().get(name);
            let value = example.or(default.as_ref()).or(choices.first()).map(inline).unwrap_or_default();
            let unset = if example.is_some() { "" } else { "# " };
            let _ = writeln!(text, "\n# {help}{listed}{open}\n{unset}{name} = {value}");
        }
        text
    }

    pub(super) fn workload(&'static self, keys: &Keys) -> Result<Workload, InputError> {
        self.settings().for_plan(self, keys).map(Workload::Custom)
    }

    pub(crate) fn parameters(&self) -> &[Parameter] {
        self.settings().parameters()
    }

    fn contents(&self) -> &ShippedPlan {
        let read = || {
            let mut keys = read_toml(self.formulas).ok()?;
            keys.remove("version");
            let Workload::Custom(settings) = Workload::read(&mut keys).ok()? else { return None };
            Some(ShippedPlan { settings, run: from_keys(&keys).ok()? })
        };
        self.contents.get_or_init(|| read().expect("a test reads every shipped code"))
    }

    fn settings(&self) -> &Settings {
        &self.contents().settings
    }
}
