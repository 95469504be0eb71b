//! The parts of a run whose buffers never live together.

use std::collections::BTreeMap;

/// When an entry's buffers are held.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Phase<'a> {
    WholeRun,
    Named(&'a str),
}

impl<'a> Phase<'a> {
    /// The phase that an entry's `phase` key names.
    pub fn of(key: Option<&'a str>) -> Self {
        key.map(str::trim).filter(|name| !name.is_empty()).map_or(Self::WholeRun, Self::Named)
    }

    /// The whole run, and then each named phase in the order of its first entry, each with its entries.
    /// Case makes no difference, since a slip in a name would make one more phase and lower the peak.
    pub fn group<T>(entries: impl Iterator<Item = (Self, T)>) -> Vec<(Self, Vec<T>)> {
        let mut phases = vec![(Self::WholeRun, Vec::new())];
        let mut places = BTreeMap::new();
        for (phase, entry) in entries {
            let place = phase.name().map_or(0, |name| *places.entry(name.to_lowercase()).or_insert(phases.len()));
            match phases.get_mut(place) {
                Some((_, known)) => known.push(entry),
                None => phases.push((phase, vec![entry])),
            }
        }
        phases
    }

    pub fn name(self) -> Option<&'a str> {
        match self {
            Self::WholeRun => None,
            Self::Named(name) => Some(name),
        }
    }

    /// Spells the phases out, so that any other slip shows.
    pub fn note<T>(all: &[(Self, T)]) -> Option<String> {
        let names: Vec<_> = all.iter().filter_map(|(phase, _)| phase.name()).collect();
        (names.len() > 1).then(|| format!("The phases `{}` are taken never to overlap.", names.join("`, `")))
    }
}
