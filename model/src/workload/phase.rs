//! The parts of a run whose buffers never live together.

use std::collections::BTreeMap;

use super::checks::check_names;
use crate::{InputError, Risk, spelling::find_slip};

/// The plan key that lists them.
const KEY: &str = "phases";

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

    pub fn name(self) -> Option<&'a str> {
        match self {
            Self::WholeRun => None,
            Self::Named(name) => Some(name),
        }
    }
}

/// A plan's `phases`, if it has the key. Case makes no difference to a name, since one more phase
/// would lower the peak.
#[derive(Clone, Copy)]
pub(super) struct Phases<'a>(pub Option<&'a [String]>);

impl Phases<'_> {
    /// Each listed name's place in the list.
    fn places(self) -> BTreeMap<String, usize> {
        self.0.unwrap_or_default().iter().map(|name| name.trim().to_lowercase()).zip(0..).collect()
    }

    /// Refuses an entry of the plan's `list` whose phase is not listed.
    pub fn check<'a>(self, list: &str, entries: impl Iterator<Item = Phase<'a>>) -> Result<(), InputError> {
        let Some(listed) = self.0 else { return Ok(()) };
        check_names(KEY, self.0)?;
        let places = self.places();
        let mut named = entries.enumerate().filter_map(|(index, phase)| Some((index, phase.name()?)));
        match named.find(|(_, name)| !places.contains_key(&name.to_lowercase())) {
            Some((index, name)) => Err(InputError::unknown("phase", name, listed.iter().map(String::as_str))
                .at_key(format!("{list}.{index}.phase"))),
            None => Ok(()),
        }
    }

    /// The whole run, and then each named phase, each with its entries. Unless they are listed, phases
    /// come in the order of their first entries.
    pub fn group<'a, T>(self, entries: impl Iterator<Item = (Phase<'a>, T)>) -> Vec<(Phase<'a>, Vec<T>)> {
        let mut places = self.places();
        let listed = self.0.map_or(0, <[_]>::len);
        let mut phases = BTreeMap::from([(None, (Phase::WholeRun, Vec::new()))]);
        for (phase, entry) in entries {
            let place = phase.name().map(|name| *places.entry(name.to_lowercase()).or_insert(listed + phases.len()));
            phases.entry(place).or_insert((phase, Vec::new())).1.push(entry);
        }
        phases.into_values().collect()
    }

    /// The risk that two of the phases in `all` were meant as one, or that one was meant as several.
    pub fn risk<T>(self, all: &[(Phase, T)]) -> Option<Risk> {
        let names = self.0.is_none().then(|| names(all))?;
        let message = match names.iter().find(|name| stands_for_others(name, &names)) {
            Some(name) => format!(
                "The phase `{name}` is taken to be one of its own, which overlaps no other. For what lives in several \
                 phases, leave `phase` out or give an entry for each."
            ),
            None => {
                let [one, other] = find_slip(&names)?;
                format!(
                    "The phases `{one}` and `{other}` differ only by a slip. They are taken never to overlap, so if \
                     they are one phase the run needs more."
                )
            }
        };
        Some(Risk::new("phase_slip", message).settled_by(KEY))
    }
}

/// Whether `name` reads as all the other `names`, or as a list with one of them.
fn stands_for_others(name: &str, names: &[&str]) -> bool {
    const ALL: [&str; 9] = ["*", "all", "always", "any", "both", "every", "whole", "whole run", "persistent"];
    let name = name.to_lowercase();
    let is_other = |part: &str| part != name && names.iter().any(|other| other.eq_ignore_ascii_case(part.trim()));
    let mut listed = name.split([',', ';', '+', '|', '/', '&']).flat_map(|part| part.split(" and "));
    ALL.contains(&&*name) && names.len() > 1 || listed.any(is_other) || name.split_whitespace().all(is_other)
}

/// Spells the phases out.
pub(super) fn note<T>(all: &[(Phase, T)]) -> Option<String> {
    let names = names(all);
    (names.len() > 1).then(|| format!("The phases `{}` are taken never to overlap.", names.join("`, `")))
}

fn names<'a, T>(all: &[(Phase<'a>, T)]) -> Vec<&'a str> {
    all.iter().filter_map(|(phase, _)| phase.name()).collect()
}
