//! What is kept of one combination's answer. A sweep has too many to keep their estimates.

use serde::Serialize;

use crate::{Bytes, Estimate, Grid, InputError, Loaded, Plan, Precision, Risk, Verdict, search::Proposal};

/// One combination.
#[derive(Clone, Debug, PartialEq)]
pub struct SweepRow {
    /// The value of each varied key, as it was typed.
    pub values: Vec<String>,
    /// Its answer, or why it is bad input.
    pub outcome: Result<RowAnswer, InputError>,
}

/// The answer for one combination.
#[derive(Clone, Debug, PartialEq)]
pub struct RowAnswer {
    /// Its grid.
    pub grid: Grid,
    /// The width of its reals.
    pub precision: Precision,
    /// Its card's id.
    pub card: String,
    /// Its card's name.
    pub card_name: String,
    /// On the GPUs that it names.
    pub planned: RowFigures,
    /// On the fewest, if they were asked for.
    pub least: Option<Least>,
}

/// The search for the fewest GPUs, as [`crate::search::Fewest`] has it.
#[derive(Clone, Debug, PartialEq)]
pub struct Least {
    /// The least count that fits.
    pub certain: Option<RowFigures>,
    /// A smaller count that only a risk keeps from fitting.
    pub risky: Option<RowFigures>,
    /// Why no count fits, where none does.
    pub obstacle: Option<String>,
}

/// An estimate without its lines. The fields are those of [`crate::estimate::Report`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[allow(missing_docs)]
pub struct RowFigures {
    pub verdict: Verdict,
    pub bytes: Bytes,
    pub low: Bytes,
    pub high: Bytes,
    pub capacity: Bytes,
    pub gpus: u32,
    pub nodes: Option<u32>,
    pub reason: Option<String>,
    /// What the verdict's own line adds to its label.
    pub conditions: Vec<String>,
    pub risks: Vec<Risk>,
    pub warnings: Vec<String>,
}

impl RowAnswer {
    pub(super) fn of(loaded: &Loaded, fit: bool) -> Result<Self, InputError> {
        let (plan, estimate) = (&loaded.plan, loaded.estimate()?);
        let least = fit.then(|| loaded.search(plan)).transpose()?.map(|search| {
            let fewest = search.fewest_gpus();
            let figures = |Proposal { plan, estimate }| RowFigures::new(&plan, loaded.with_remarks(estimate));
            Least {
                obstacle: fewest.obstacle(),
                certain: fewest.certain.map(figures),
                risky: fewest.risky.map(figures),
            }
        });
        Ok(Self {
            grid: plan.workload.rules().grid(),
            precision: plan.run.precision,
            card: estimate.basis.card.clone(),
            card_name: estimate.basis.card_name.clone(),
            planned: RowFigures::new(plan, estimate),
            least,
        })
    }
}

impl RowFigures {
    fn new(plan: &Plan, estimate: Estimate) -> Self {
        Self {
            verdict: estimate.verdict,
            bytes: estimate.total.expected(),
            low: estimate.total.low(),
            high: estimate.total.high(),
            capacity: estimate.capacity.low(),
            gpus: plan.run.gpus,
            nodes: plan.nodes(),
            conditions: estimate.conditions(),
            reason: estimate.reason,
            risks: estimate.risks,
            warnings: estimate.warnings,
        }
    }

    /// All that must be said beside these figures.
    pub(super) fn notes(&self) -> Vec<String> {
        let conditions = (!self.conditions.is_empty()).then(|| format!("This holds {}.", self.conditions.join(", ")));
        let risks = self.risks.iter().map(|risk| format!("Risk {}: {risk}", risk.id));
        conditions.into_iter().chain(self.reason.clone()).chain(risks).chain(self.warnings.iter().cloned()).collect()
    }
}

impl Least {
    /// All that must be said beside the count, or in place of one.
    pub(super) fn notes(&self) -> Vec<String> {
        match (&self.certain, &self.risky) {
            (Some(certain), _) => certain.notes(),
            (None, Some(risky)) => risky.notes(),
            (None, None) => Vec::from_iter(self.obstacle.clone()),
        }
    }
}
