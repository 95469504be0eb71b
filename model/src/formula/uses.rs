//! Which names the formulas use.

use std::collections::BTreeSet;

use super::{Formula, Formulas, Operation};

/// A name, by its place among the inputs or in the sorted `[let]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Name {
    Input(usize),
    Let(usize),
}

impl Formulas {
    /// The names that any formula uses.
    pub fn names(&self) -> BTreeSet<Name> {
        self.names_in((0..self.terms.len()).map(Formula))
    }

    /// The names that these formulas use, themselves or through other names.
    pub fn names_in(&self, formulas: impl IntoIterator<Item = Formula>) -> BTreeSet<Name> {
        let mut is_reached = vec![false; self.terms.len()];
        formulas.into_iter().for_each(|Formula(index)| is_reached[index] = true);
        let mut names = BTreeSet::new();
        // Arguments come before what uses them.
        for (index, term) in self.terms.iter().enumerate().rev() {
            if is_reached[index] {
                term.arguments.iter().for_each(|&Formula(argument)| is_reached[argument] = true);
                names.extend(match term.operation {
                    Operation::Input(input) => Some(Name::Input(input)),
                    Operation::Let(place) => Some(Name::Let(place)),
                    _ => None,
                });
            }
        }
        names
    }
}
