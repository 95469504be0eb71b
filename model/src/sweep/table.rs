//! A sweep's rows for people. The terminal, Markdown and the page lay out the same cells.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Write,
};

use serde::{Deserialize, Serialize};

use super::{RowAnswer, RowFigures, Sweep, SweepRow};
use crate::{Verdict, phrases::counted, search::markdown::plain};

/// Cells in words, with numbered notes below them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Table {
    /// What all rows have in common.
    pub caption: String,
    /// One that starts with `>` heads a column of figures.
    pub headings: Vec<String>,
    /// Each has a cell for every heading.
    pub rows: Vec<Vec<String>>,
    /// What the last column's numbers stand for, from 1.
    pub notes: Vec<String>,
}

/// A column's heading, and its cell for an outcome.
type Column = (&'static str, fn(&RowAnswer) -> Option<String>);

const CARD: Column = ("Card", |outcome| Some(outcome.card_name.clone()));

const PLANNED: [Column; 6] = [
    (">GPUs", |outcome| Some(outcome.planned.gpus.to_string())),
    (">Nodes", |outcome| Some(outcome.planned.nodes?.to_string())),
    ("Verdict", |outcome| Some(outcome.planned.verdict.label().into())),
    (">Per GPU", |outcome| Some(sized(outcome)?.bytes.to_string())),
    (">At most", |outcome| Some(sized(outcome)?.high.to_string())),
    (">Capacity", |outcome| Some(outcome.planned.capacity.to_string())),
];

const SEARCHED: [Column; 6] = [
    (">Fewest GPUs", |outcome| Some(sized(outcome).map_or("none".into(), |run| run.gpus.to_string()))),
    (">Nodes", |outcome| Some(sized(outcome)?.nodes?.to_string())),
    (">Per GPU", |outcome| Some(sized(outcome)?.bytes.to_string())),
    (">At most", |outcome| Some(sized(outcome)?.high.to_string())),
    (">Capacity", |outcome| Some(outcome.planned.capacity.to_string())),
    ("Has room, but a risk", |outcome| {
        let risky = outcome.least.as_ref()?.risky.as_ref()?;
        let nodes = risky.nodes.map(|nodes| format!(" in {}", counted(nodes.into(), "node"))).unwrap_or_default();
        Some(format!("{}{nodes} ({})", counted(risky.gpus.into(), "GPU"), crate::risk::ids(&risky.risks).join(", ")))
    }),
];

/// The run whose sizes a row shows: the fewest GPUs if they were sought, or else the plan's own.
fn sized(outcome: &RowAnswer) -> Option<&RowFigures> {
    let run = outcome.least.as_ref().map_or(Some(&outcome.planned), |least| least.certain.as_ref());
    run.filter(|run| run.verdict != Verdict::Unsupported)
}

impl Sweep {
    /// Its `rows` for people. A column with nothing to say is left out.
    pub fn table(&self, rows: &[SweepRow]) -> Table {
        let outcomes = || rows.iter().filter_map(|row| row.outcome.as_ref().ok());
        let shared = |cell: fn(&RowAnswer) -> Option<String>| {
            let first = cell(outcomes().next()?)?;
            outcomes().all(|outcome| cell(outcome).as_ref() == Some(&first)).then_some(first)
        };
        let plan = &self.loaded.plan;
        let (name, card) = (plan.run.title.iter().cloned().chain([plan.workload.label().into()]), shared(CARD.1));
        let facts = [
            shared(|outcome| Some(outcome.grid.to_string())),
            shared(|outcome| Some(format!("{} precision", outcome.precision.name()))),
            card.clone(),
        ];
        let caption = name.chain(facts.into_iter().flatten()).collect::<Vec<_>>().join(", ");

        let is_varied = |heading: &str| self.varies(&heading.trim_start_matches('>').to_lowercase());
        let columns = card.is_none().then_some(CARD).into_iter().chain(if self.fit { SEARCHED } else { PLANNED });
        let columns = columns.filter(|(heading, _)| self.fit && *heading == ">Nodes" || !is_varied(heading));
        let columns = Vec::from_iter(columns.filter(|(_, cell)| outcomes().any(|outcome| cell(outcome).is_some())));

        let keys = self.axes.iter().map(|axis| axis.key.as_str());
        let headings = keys.chain(columns.iter().map(|(heading, _)| *heading)).chain(["Notes"]).map(String::from);
        let mut table = Table { caption, headings: headings.collect(), rows: Vec::new(), notes: Vec::new() };
        let mut numbers = BTreeMap::new();
        for SweepRow { values, outcome } in rows {
            let notes = match outcome {
                Ok(RowAnswer { least: Some(least), .. }) => least.notes(),
                Ok(outcome) => outcome.planned.notes(),
                Err(error) => vec![format!("Bad input: {error}")],
            };
            let number = |note| {
                *numbers.entry(note).or_insert_with_key(|note: &String| {
                    table.notes.push(note.clone());
                    table.notes.len()
                })
            };
            let notes = BTreeSet::from_iter(notes.into_iter().map(number));
            let notes = Vec::from_iter(notes.iter().map(usize::to_string)).join(", ");
            let values = values.iter().map(|value| if value.is_empty() { "not set".into() } else { value.clone() });
            let cells = columns.iter().map(|(_, cell)| outcome.as_ref().ok().and_then(cell).unwrap_or_default());
            table.rows.push(values.chain(cells).chain([notes]).collect());
        }
        if table.notes.is_empty() {
            table.headings.pop();
            table.rows.iter_mut().for_each(|row| drop(row.pop()));
        }
        table
    }
}

impl Table {
    /// For a proposal, a ticket or a wiki.
    pub fn markdown(&self) -> String {
        let line = |cells: &mut dyn Iterator<Item = &str>| {
            // Some dialects take `512^3` for the start of a superscript.
            cells.fold("|".to_owned(), |line, cell| format!("{line} {} |", plain(cell).replace('^', "\\^"))) + "\n"
        };
        let mut text = format!("### {}\n\n", plain(&self.caption));
        text += &line(&mut self.headings.iter().map(|heading| heading.trim_start_matches('>')));
        text.extend(self.headings.iter().map(|heading| if heading.starts_with('>') { "|--:" } else { "|---" }));
        text += "|\n";
        text.extend(self.rows.iter().map(|row| line(&mut row.iter().map(String::as_str))));
        text += if self.notes.is_empty() { "" } else { "\n" };
        for (number, note) in (1..).zip(&self.notes) {
            let _ = writeln!(text, "{number}. {}", plain(note));
        }
        text
    }
}
