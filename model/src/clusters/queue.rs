//! A cluster's queues, and which of them takes a job.

use std::{fmt, ops::RangeInclusive, str::FromStr};

use serde::{Deserialize, Serialize};

use super::Cluster;
use crate::{InputError, error::quote, limits, phrases::counted, stored_as_text::stored_as_text};

/// A partition, a QOS or a PBS queue. One whose time limit depends on the job's size is several with one name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Queue {
    /// What the centre calls it.
    pub name: String,
    /// What chooses it, if not its name as a partition or a PBS queue.
    #[serde(default)]
    pub directives: Vec<String>,
    /// The smallest job that it takes.
    pub min_nodes: Option<u32>,
    /// The largest.
    pub max_nodes: Option<u32>,
    /// The longest.
    pub max_time: Option<WallTime>,
    /// Whether a job gets only the cores and the memory that it asks for.
    #[serde(default)]
    pub shared: bool,
    /// What its users should know.
    pub note: Option<String>,
}

/// How long a job may run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct WallTime {
    seconds: u64,
}

stored_as_text!(WallTime);

impl WallTime {
    /// One hour.
    pub const HOUR: Self = Self { seconds: 3600 };
}

/// As both schedulers take it.
impl fmt::Display for WallTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:02}:{:02}:{:02}", self.seconds / 3600, self.seconds / 60 % 60, self.seconds % 60)
    }
}

/// Slurm and PBS disagree on what `30` is, and people on `2:30`, so neither is taken.
impl FromStr for WallTime {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        let text = text.trim();
        let number = |digits: &str| digits.trim().parse::<u32>().ok().map(u64::from);
        let with_unit = |(unit, seconds): (&str, u64)| Some(number(text.strip_suffix(unit)?)? * seconds);
        let on_clock = || {
            let (days, clock) = text.split_once('-').unwrap_or(("0", text));
            let parts: Vec<_> = clock.split(':').map(number).collect::<Option<_>>()?;
            let &[hours, minutes @ ..60, seconds @ ..60] = &parts[..] else { return None };
            Some(((number(days)? * 24 + hours) * 60 + minutes) * 60 + seconds)
        };
        let seconds = [("m", 60), ("min", 60), ("h", 3600), ("d", 86_400)].into_iter().find_map(with_unit);
        let seconds = seconds.or_else(on_clock).filter(|&seconds| seconds > 0).ok_or_else(|| {
            InputError::new(format!("{} is not a time; write it like 30m, 12h, 2d or 01:30:00", quote(text)))
        })?;
        limits::JOB_DAYS.check(seconds.div_ceil(86_400))?;
        Ok(Self { seconds })
    }
}

impl Queue {
    /// The sizes of job that it takes.
    pub fn nodes(&self) -> RangeInclusive<u32> {
        self.min_nodes.unwrap_or(1).max(1)..=self.max_nodes.unwrap_or(u32::MAX)
    }

    /// Like `10 to 24 nodes, up to 03:00:00`.
    pub fn limits(&self) -> String {
        let nodes = match (*self.nodes().start(), self.max_nodes) {
            (1, None) => "no node limit known".into(),
            (least, None) => format!("{least} nodes or more"),
            (least, Some(most)) => format!("{least} to {}", counted(most.into(), "node")),
        };
        self.max_time.iter().fold(nodes, |nodes, time| format!("{nodes}, up to {time}"))
    }
}

impl Cluster {
    /// The first queue that takes a job, among those with the `name` if one is given. Where none takes so many nodes, it
    /// is the one that comes nearest, and [`crate::Plan::beyond_queues`] says so.
    ///
    /// # Errors
    /// If the name or the time is what stands in the way.
    pub fn queue_for(
        &self,
        nodes: u32,
        name: Option<&str>,
        time: Option<WallTime>,
    ) -> Result<Option<&Queue>, InputError> {
        let is_named = |queue: &&Queue| name.is_none_or(|name| queue.name.eq_ignore_ascii_case(name));
        let named = self.queue.iter().filter(is_named);
        let shortfall = |queue: &&Queue| nodes.abs_diff(nodes.clamp(*queue.nodes().start(), *queue.nodes().end()));
        let Some(nearest) = named.clone().min_by_key(shortfall) else {
            let mut names: Vec<_> = self.queue.iter().map(|queue| &*queue.name).collect();
            names.dedup();
            return name
                .filter(|_| !names.is_empty())
                .map_or(Ok(None), |name| Err(InputError::unknown("queue", name, names)));
        };
        let refusal = |queue: &Queue| {
            let time = time.map(|time| format!(" for {time}")).unwrap_or_default();
            let (job, which) =
                (counted(nodes.into(), "node"), name.map(|name| format!(" `{name}`")).unwrap_or_default());
            let limits = queue.limits();
            InputError::new(format!(
                "{} has no queue{which} that takes {job}{time} (`{}`: {limits})",
                self.name, queue.name
            ))
        };
        let mut large_enough = named.filter(|queue| shortfall(queue) == 0);
        let Some(longest) = large_enough.clone().max_by_key(|queue| queue.max_time) else {
            return if self.takes(nodes) { Err(refusal(nearest)) } else { Ok(Some(nearest)) };
        };
        let found = large_enough.find(|queue| queue.max_time.is_none_or(|most| time <= Some(most)));
        found.map(Some).ok_or_else(|| InputError::new(format!("{}; ask for less time", refusal(longest).message)))
    }

    pub(crate) fn takes(&self, nodes: u32) -> bool {
        self.queue.is_empty() || self.queue.iter().any(|queue| queue.nodes().contains(&nodes))
    }
}
