//! What the commands print with.

use std::{
    io::{self, Write},
    sync::atomic::{AtomicBool, Ordering},
};

use anyhow::Result;
use gridroom_model::{Bytes, InputError};
use serde::Serialize;

/// Whether some of an answer has gone out.
static HAS_PRINTED: AtomicBool = AtomicBool::new(false);

/// Prints a command's answer. A reader that has gone away changes nothing, not even the status.
pub fn print(text: &str) -> Result<()> {
    unless_gone(anstream::stdout().write_all(text.as_bytes()))
}

/// Prints a file's contents as they are.
pub fn print_bytes(bytes: &[u8]) -> Result<()> {
    unless_gone(io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()))
}

/// Prints plain text as it is made, and makes no more once the reader has gone.
pub fn print_each(texts: impl Iterator<Item = Result<String>>) -> Result<()> {
    let mut out = io::BufWriter::new(io::stdout().lock());
    for text in texts {
        if let Err(error) = out.write_all(text?.as_bytes()) {
            return unless_gone(Err(error));
        }
    }
    unless_gone(out.flush())
}

fn unless_gone(written: io::Result<()>) -> Result<()> {
    HAS_PRINTED.store(true, Ordering::Relaxed);
    match written {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Prints one line of JSON.
pub fn print_json(value: &impl Serialize) -> Result<()> {
    print(&(serde_json::to_string(value)? + "\n"))
}

/// Prints a failure as JSON, unless an answer stands there already.
pub fn print_json_error(message: &str, cause: Option<&InputError>) {
    let place = |cause: &InputError| (cause.key.clone(), cause.line, cause.column);
    let (key, line, column) = cause.map(place).unwrap_or_default();
    if !HAS_PRINTED.load(Ordering::Relaxed) {
        // Standard error has the message too.
        let _ = print_json(
            &serde_json::json!({ "version": 1, "error": message, "key": key, "line": line, "column": column }),
        );
    }
}

/// Prints a JSON list in which each object says that it has this `version`.
pub fn print_json_list<T: Serialize>(version: u64, items: impl IntoIterator<Item = T>) -> Result<()> {
    #[derive(Serialize)]
    struct Versioned<T> {
        version: u64,
        #[serde(flatten)]
        item: T,
    }
    print_json(&Vec::from_iter(items.into_iter().map(|item| Versioned { version, item })))
}

/// Lays out `rows` under `header`. A heading that starts with `>` is aligned to the right.
pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let (mut columns, rows) = (Columns::new(header), Vec::from_iter(rows));
    rows.iter().for_each(|row| columns.widen(row));
    rows.iter().fold(columns.headings(), |text, row| text + &columns.line(row))
}

/// The layout of a [`table`], for one whose rows are too many to keep or whose columns are not known beforehand.
pub struct Columns<'a> {
    header: Vec<&'a str>,
    widths: Vec<usize>,
}

impl<'a> Columns<'a> {
    pub fn new(header: impl Into<Vec<&'a str>>) -> Self {
        let header = header.into();
        Self { widths: header.iter().map(|heading| heading.trim_start_matches('>').chars().count()).collect(), header }
    }

    /// Makes room for `row`.
    pub fn widen(&mut self, row: &[String]) {
        for (width, cell) in self.widths.iter_mut().zip(row) {
            *width = cell.chars().count().max(*width);
        }
    }

    pub fn headings(&self) -> String {
        self.line(&Vec::from_iter(self.header.iter().map(|heading| heading.trim_start_matches('>').to_owned())))
    }

    pub fn line(&self, row: &[String]) -> String {
        let cells = row.iter().map(|cell| printable(cell)).zip(&self.widths).zip(&self.header);
        let cells =
            cells.map(
                |((cell, &width), heading)| {
                    if heading.starts_with('>') { format!("{cell:>width$}") } else { format!("{cell:width$}") }
                },
            );
        format!("  {}", cells.collect::<Vec<_>>().join("  ")).trim_end().to_owned() + "\n"
    }
}

/// The paragraph that ends an answer: its link, or why it has none. Nothing, where no link is wanted.
pub fn link_line(link: Option<Result<String, InputError>>) -> String {
    let line =
        |link: Result<_, _>| link.map_or_else(|cause| format!("No link: {cause}."), |link| format!("Link: {link}"));
    link.map(|link| format!("\n{}\n", line(link))).unwrap_or_default()
}

/// Text from a file, a link or a node, with nothing in it that a terminal would obey.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// `low to high`, or nothing where they print alike.
pub fn range(low: Bytes, high: Bytes) -> String {
    let (low, high) = (low.to_string(), high.to_string());
    if low == high { String::new() } else { format!("{low} to {high}") }
}
