//! A sweep as the page shows it.

use gridroom_model::{
    InputError, Loaded, limits,
    link::SweepRequest,
    sweep::{Sweep, SweepRow, Table},
};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Swept {
    pub table: Table,
    pub csv: String,
    /// The fewest GPUs against the grid, for each combination of the other keys. None unless both were asked for.
    pub curves: Vec<Curve>,
}

#[derive(Serialize, Deserialize)]
pub struct Curve {
    /// The other keys' values.
    pub label: String,
    /// From the smallest grid up. One that no count holds has no dot.
    pub dots: Vec<Dot>,
}

#[derive(Serialize, Deserialize)]
pub struct Dot {
    /// As it was typed.
    pub grid: String,
    pub points: u64,
    pub gpus: u32,
    /// Whether no count fits, and this one would but for a risk.
    pub is_risky: bool,
}

impl Swept {
    pub(super) fn new(loaded: Loaded, request: &SweepRequest) -> Result<Self, InputError> {
        let axes = request.axes()?;
        let count = axes.iter().fold(1u64, |rows, axis| rows.saturating_mul(axis.values.len() as u64));
        limits::PAGE_ROWS.check(count)?;
        let sweep = Sweep::new(loaded, Vec::new(), axes, request.fit)?;
        let rows = Vec::from_iter(sweep.rows());
        let csv = rows.iter().fold(sweep.csv_headings(), |csv, row| csv + &sweep.csv(row));
        let grid = sweep.axes().iter().position(|axis| axis.key == "grid");
        Ok(Self { table: sweep.table(&rows), csv, curves: grid.map(|grid| curves(&rows, grid)).unwrap_or_default() })
    }
}

/// `grid` is the place of that key among the varied ones.
fn curves(rows: &[SweepRow], grid: usize) -> Vec<Curve> {
    let mut curves: Vec<Curve> = Vec::new();
    for SweepRow { values, outcome } in rows {
        let Ok(outcome) = outcome else { continue };
        let Some(least) = &outcome.least else { continue };
        let Some(run) = least.certain.as_ref().or(least.risky.as_ref()) else { continue };
        let mut others = values.clone();
        let (grid, is_risky) = (others.remove(grid), least.certain.is_none());
        let (label, dot) = (others.join(", "), Dot { grid, points: outcome.grid.points(), gpus: run.gpus, is_risky });
        match curves.iter_mut().find(|curve| curve.label == label) {
            Some(Curve { dots, .. }) => dots.insert(dots.partition_point(|other| other.points <= dot.points), dot),
            None => curves.push(Curve { label, dots: vec![dot] }),
        }
    }
    curves
}
