//! The parts of a run whose buffers never live together.

/// When an entry's buffers are held.
#[derive(Clone, Copy, Debug)]
pub(super) enum Phase<'a> {
    WholeRun,
    Named(&'a str),
}

impl<'a> Phase<'a> {
    /// The phase that an entry's `phase` key names.
    pub fn of(key: Option<&'a str>) -> Self {
        key.map(str::trim).filter(|name| !name.is_empty()).map_or(Self::WholeRun, Self::Named)
    }

    /// The whole run, and then each named phase in the order of its first entry.
    pub fn all(of_entries: impl Iterator<Item = Self>) -> Vec<Self> {
        let mut phases = vec![Self::WholeRun];
        for phase in of_entries {
            if !phases.contains(&phase) {
                phases.push(phase);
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

    /// Spells the phases out, since a slip in a name makes one more and lowers the peak.
    pub fn note(all: &[Self]) -> Option<String> {
        let names: Vec<_> = all.iter().filter_map(|phase| phase.name()).collect();
        (names.len() > 1).then(|| format!("The phases `{}` are taken never to overlap.", names.join("`, `")))
    }
}

/// Case makes no difference, for the same reason.
impl PartialEq for Phase<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.name().unwrap_or_default().eq_ignore_ascii_case(other.name().unwrap_or_default())
    }
}
