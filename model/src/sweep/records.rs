//! A sweep's rows for programs: JSON and CSV.

use serde::Serialize;
use serde_json::Value;

use super::{Least, RowAnswer, RowFigures, Sweep, SweepRow};
use crate::{
    Grid, Verdict,
    keys::{Keys, ValueKind},
};

/// The version of the JSON.
const VERSION: u64 = 1;

#[derive(Serialize)]
struct RowJson<'a> {
    version: u64,
    plan: Keys,
    #[serde(flatten)]
    planned: Option<&'a RowFigures>,
    #[serde(flatten)]
    subject: Option<Subject<'a>>,
    #[serde(flatten)]
    least: Option<Searched<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

#[derive(Serialize)]
struct Subject<'a> {
    grid: Grid,
    card: &'a str,
}

#[derive(Serialize)]
struct Searched<'a> {
    fewest_gpus: Option<u32>,
    fewest_nodes: Option<u32>,
    fewest: &'a Option<RowFigures>,
    fewest_risky: &'a Option<RowFigures>,
    obstacle: &'a Option<String>,
}

impl<'a> From<&'a Least> for Searched<'a> {
    fn from(Least { certain, risky, obstacle }: &'a Least) -> Self {
        let (fewest_gpus, fewest_nodes) = certain.as_ref().map_or((None, None), |run| (Some(run.gpus), run.nodes));
        Self { fewest_gpus, fewest_nodes, fewest: certain, fewest_risky: risky, obstacle }
    }
}

/// A column's heading, and its cell for an outcome.
type Column = (&'static str, fn(&RowAnswer) -> Option<String>);

const SUBJECT: [Column; 2] =
    [("grid", |outcome| Some(outcome.grid.to_string())), ("card", |outcome| Some(outcome.card.clone()))];

const PLANNED: [Column; 8] = [
    ("verdict", |outcome| Some(outcome.planned.verdict.name().into())),
    ("bytes", |outcome| Some(priced(outcome)?.bytes.get().to_string())),
    ("low", |outcome| Some(priced(outcome)?.low.get().to_string())),
    ("high", |outcome| Some(priced(outcome)?.high.get().to_string())),
    ("capacity", |outcome| Some(outcome.planned.capacity.get().to_string())),
    ("gpus", |outcome| Some(outcome.planned.gpus.to_string())),
    ("nodes", |outcome| Some(outcome.planned.nodes?.to_string())),
    ("notes", |outcome| Some(outcome.planned.notes().join(" "))),
];

/// In place of [`PLANNED`], whose verdict on the plan's own count would pass for the answer.
const SEARCHED: [Column; 8] = [
    ("fewest_gpus", |outcome| Some(certain(outcome)?.gpus.to_string())),
    ("fewest_nodes", |outcome| Some(certain(outcome)?.nodes?.to_string())),
    ("fewest_bytes", |outcome| Some(certain(outcome)?.bytes.get().to_string())),
    ("fewest_high", |outcome| Some(certain(outcome)?.high.get().to_string())),
    ("capacity", |outcome| Some(outcome.planned.capacity.get().to_string())),
    ("risky_gpus", |outcome| Some(outcome.least.as_ref()?.risky.as_ref()?.gpus.to_string())),
    ("risky_nodes", |outcome| Some(outcome.least.as_ref()?.risky.as_ref()?.nodes?.to_string())),
    ("fewest_notes", |outcome| Some(outcome.least.as_ref()?.notes().join(" "))),
];

/// An unsupported run's zeros would pass for sizes in a chart.
fn priced(outcome: &RowAnswer) -> Option<&RowFigures> {
    Some(&outcome.planned).filter(|planned| planned.verdict != Verdict::Unsupported)
}

fn certain(outcome: &RowAnswer) -> Option<&RowFigures> {
    outcome.least.as_ref()?.certain.as_ref()
}

impl Sweep {
    /// One of its rows as `sweep --json` prints it.
    pub fn json<'a>(&self, row: &'a SweepRow) -> impl Serialize + use<'a> {
        let values =
            self.axes.iter().zip(&row.values).map(|(axis, text)| (axis.key.clone(), self.stored(&axis.key, text)));
        let outcome = row.outcome.as_ref().ok();
        RowJson {
            version: VERSION,
            plan: values.collect(),
            planned: outcome.map(|outcome| &outcome.planned),
            subject: outcome.map(|outcome| Subject { grid: outcome.grid, card: &outcome.card }),
            least: outcome.and_then(|outcome| outcome.least.as_ref()).map(Searched::from),
            error: row.outcome.as_ref().err().map(ToString::to_string),
        }
    }

    /// The first line of its CSV.
    pub fn csv_headings(&self) -> String {
        let keys = self.axes.iter().map(|axis| axis.key.as_str());
        csv_line(keys.chain(self.columns().map(|(heading, _)| *heading)).chain(["error"]).map(String::from))
    }

    /// One of its rows as a line of CSV.
    pub fn csv(&self, SweepRow { values, outcome }: &SweepRow) -> String {
        let cells = self.columns().map(|(_, cell)| outcome.as_ref().ok().and_then(cell).unwrap_or_default());
        let error = outcome.as_ref().err().map(ToString::to_string).unwrap_or_default();
        csv_line(values.iter().cloned().chain(cells).chain([error]))
    }

    fn columns(&self) -> impl Iterator<Item = &'static Column> {
        SUBJECT.iter().chain(if self.fit { &SEARCHED } else { &PLANNED }).filter(|(heading, _)| !self.varies(heading))
    }

    /// `text` as a plan would hold it under `key`, or as it is where it cannot be read.
    fn stored(&self, key: &str, text: &str) -> Value {
        let kind =
            self.loaded.plan.fields().find(|field| field.key == key).map_or(ValueKind::Formula, |field| field.kind);
        if text.is_empty() { Value::Null } else { kind.read(text).unwrap_or_else(|_| text.into()) }
    }
}

/// Text that a spreadsheet would run as a formula gets an apostrophe before it.
fn csv_line(cells: impl Iterator<Item = String>) -> String {
    let quoted = cells.map(|cell| {
        let cell = cell.replace(char::is_control, " ");
        // Some spreadsheets split at semicolons, whatever is in quotes.
        let pieces = cell.split(';').map(|piece| {
            let is_formula = piece.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']);
            if is_formula { format!("'{piece}") } else { piece.to_owned() }
        });
        let cell = pieces.collect::<Vec<_>>().join(";");
        if cell.contains([',', ';', '"']) { format!("\"{}\"", cell.replace('"', "\"\"")) } else { cell }
    });
    quoted.collect::<Vec<_>>().join(",") + "\n"
}
