//! Which of a description's own names its formulas use, and the slips that this shows.

use std::collections::BTreeSet;

use super::{Parameter, Settings, array::ArrayEntry, description::BUILT_IN, fft::FftEntry};
use crate::{
    InputError,
    formula::{Formula, Formulas, Name},
    workload::fields_of,
};

pub(super) struct Names<'a> {
    /// Those of `[parameters]` and `[let]`.
    own: Vec<(Name, &'a str)>,
    used: BTreeSet<Name>,
    formulas: &'a Formulas,
}

impl<'a> Names<'a> {
    /// `lets` are sorted.
    pub fn new(parameters: &'a [Parameter], lets: impl Iterator<Item = &'a String>, formulas: &'a Formulas) -> Self {
        let inputs = (BUILT_IN.len()..).map(Name::Input).zip(parameters.iter().map(|parameter| &*parameter.name));
        let own = inputs.chain((0..).map(Name::Let).zip(lets.map(String::as_str))).collect();
        Self { own, used: formulas.names(), formulas }
    }

    pub fn used_axes(&self) -> [bool; 4] {
        [0, 1, 2, 3].map(|axis| self.used.contains(&Name::Input(axis)))
    }

    /// Refuses one that is a key of the plan, and was only written too far down.
    pub fn unused(&self) -> Result<Vec<String>, InputError> {
        let unused = self.own.iter().filter(|(name, _)| !self.used.contains(name));
        let check = |&(_, name): &(Name, &str)| match fields_of(Settings::FORM).any(|field| field.key == name) {
            true => Err(InputError::new(format!("`{name}` is a key of the whole plan; move it above `[let]`"))
                .at_key(format!("let.{name}"))),
            false => Ok(name.to_owned()),
        };
        unused.map(check).collect()
    }

    /// Refuses a `level` of the description's own where an entry that repeats may mean the built-in one.
    pub fn check_level(&self, arrays: &[ArrayEntry<Formula>], ffts: &[FftEntry<Formula>]) -> Result<(), InputError> {
        let Some(&(level, _)) = self.own.iter().find(|(_, name)| *name == "level") else { return Ok(()) };
        let mut repeated = Vec::new();
        let mut note = |key: &str, formula: &Formula| {
            repeated.extend((key != "repeat").then_some(*formula));
            Ok::<_, InputError>(())
        };
        for array in arrays.iter().filter(|array| array.repeat.is_some()) {
            array.try_map(&mut note)?;
        }
        for fft in ffts.iter().filter(|fft| fft.repeat.is_some()) {
            fft.try_map(&mut note)?;
        }
        if !self.formulas.names_in(repeated).contains(&level) {
            return Ok(());
        }
        let key = if matches!(level, Name::Let(_)) { "let.level" } else { "parameters.level" };
        Err(InputError::new("an entry with `repeat` uses `level`, which counts its levels; choose another name")
            .at_key(key))
    }
}
