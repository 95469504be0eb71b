//! What was learned, and how it fared on runs that it was not learned from.

use std::fmt;

use super::{parameters::settings, process::measured_card, runs::grid_of};
use crate::{Bytes, Catalog, Grid, InputError, Plan, Verdict, estimate, phrases::counted, recording::Recording};

/// A description, and what its user should know of it.
#[derive(Clone, Debug, PartialEq)]
pub struct Learned {
    /// Its TOML.
    pub description: String,
    /// The number of recordings that it was learned from.
    pub runs: usize,
    /// Each recording that was not used, with the reason.
    pub left_out: Vec<String>,
    /// The share of the largest run's memory that is bounded, and has no exact formula.
    pub bounded: f64,
    /// The message of each risk, whether or not the description's own size has it.
    pub risks: Vec<String>,
    /// Runs that were held back from a first learning, and what that said of them.
    pub checks: Vec<Check>,
}

/// A description's estimate of a run against its recording.
#[derive(Clone, Debug, PartialEq)]
pub struct Check {
    /// The run's grid.
    pub grid: Grid,
    /// Its ranks.
    pub ranks: u32,
    /// What the fullest rank held.
    pub peak: Bytes,
    /// The estimate.
    pub expected: Bytes,
    /// The top of its range.
    pub high: Bytes,
    /// Whether it has a risk.
    pub has_risk: bool,
    /// A straight line through the smallest and the largest of the other runs, by the points on a rank.
    pub straight_line: Option<Bytes>,
}

impl Check {
    /// Prices `description` as `recording` ran: at its size, on its card and cuFFT, with any pool off.
    ///
    /// # Errors
    /// If the description does not take that run.
    pub fn new(description: &str, recording: &Recording, others: &[&Recording]) -> Result<Self, InputError> {
        let header = &recording.header;
        let grid = grid_of(recording)?;
        let lengths = if let [length] = grid[..] { format!("{length}^1") } else { grid.to_string() };
        let own = [
            ("grid", lengths),
            ("gpus", header.ranks.to_string()),
            ("pool", "none".into()),
            ("cuda_aware_mpi", "false".into()),
        ];
        let cufft = header.cufft.clone().filter(|cufft| cufft.parse::<crate::version::CufftVersion>().is_ok());
        let target = [("card", measured_card(recording).map(|card| card.id)), ("cufft", cufft)];
        let changes = own.into_iter().chain(target.into_iter().filter_map(|(key, value)| Some((key, value?))));
        let changes = changes.map(|(key, value)| (key.to_owned(), value)).chain(settings(recording));
        let estimate = estimate(&Plan::from_toml(description)?.with(changes)?, &Catalog::bundled(), None)?;
        if estimate.verdict == Verdict::Unsupported {
            return Err(InputError::new(estimate.reason.unwrap_or_default()));
        }
        Ok(Self {
            grid,
            ranks: header.ranks,
            peak: recording.peak(),
            expected: estimate.total.expected(),
            high: estimate.total.high(),
            has_risk: !estimate.risks.is_empty(),
            straight_line: straight_line(recording, others),
        })
    }

    /// By what share of the peak `size` is above it.
    pub fn miss(&self, size: Bytes) -> f64 {
        size.get() as f64 / self.peak.get().max(1) as f64 - 1.0
    }
}

fn straight_line(recording: &Recording, others: &[&Recording]) -> Option<Bytes> {
    let point = |run: &Recording| Some((run.header.grid?.points() / u64::from(run.header.ranks), run.peak().get()));
    let all = || others.iter().filter_map(|run| point(run));
    let [(x0, y0), (x1, y1), (x, _)] =
        [all().min()?, all().max()?, point(recording)?].map(|(x, y)| (x as f64, y as f64));
    (x1 > x0).then(|| Bytes::new((y0 + (y1 - y0) * (x - x0) / (x1 - x0)) as u64))
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { grid, ranks, peak, expected, high, .. } = self;
        let (ranks, miss) = (counted((*ranks).into(), "rank"), 100.0 * self.miss(*expected));
        write!(f, "{grid} on {ranks} held {peak}; predicted {expected} ({miss:+.1}%), and at most {high}")?;
        self.straight_line.map_or(Ok(()), |line| write!(f, "; a straight line gives {:+.1}%", 100.0 * self.miss(line)))
    }
}

impl Learned {
    /// The report without the risks, which each estimate shows, and with only the largest check.
    pub fn summary(&self) -> String {
        Self {
            checks: self.checks.iter().max_by_key(|check| check.peak).cloned().into_iter().collect(),
            risks: Vec::new(),
            ..self.clone()
        }
        .lines()
        .join(" ")
    }

    /// The report, a sentence to a line.
    pub fn lines(&self) -> Vec<String> {
        let sizes = match self.bounded {
            0.0 => "The sizes are exact formulas".into(),
            share => format!("{:.1}% of the memory has no exact formula, and is bounded", 100.0 * share.min(1.0)),
        };
        let mut lines = vec![format!("Learned from {}. {sizes}.", counted(self.runs as u64, "recording"))];
        lines.extend(self.left_out.iter().map(|reason| format!("Left out: {reason}.")));
        lines.extend(self.checks.iter().map(|check| format!("Checked without learning from it: {check}.")));
        lines.extend(self.checks.is_empty().then(|| "Not checked: that takes five different runs.".into()));
        lines.extend(self.risks.iter().map(|risk| format!("Risk: {risk}")));
        lines
    }
}
