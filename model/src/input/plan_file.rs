//! Writes changed keys into a plan file, at the places that the `toml` crate's parser gives.
//!
//! `toml_edit` prints the whole file anew, which changes line endings and the order of dotted keys.

use std::collections::BTreeSet;

use serde_json::Value;
use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

use super::edit::Edits;
use crate::{
    InputError, Plan,
    keys::{Keys, inline, key_line},
};

/// The edits that make `text`, which holds the plan `held`, hold `wanted`.
pub(super) fn rewrite<'a>(text: &'a str, held: &Plan, wanted: &Plan) -> Result<Edits<'a>, InputError> {
    let root = DeTable::parse(text).map_err(|error| InputError::new(error.message()))?.into_inner();
    let mut file = PlanFile { text, edits: Edits::new(text) };
    let (mut held_keys, wanted_keys) = (held.keys(), wanted.keys());
    if !root.contains_key("gpus") {
        // Left out, it follows the workload's keys, which may be about to change.
        held_keys.insert("gpus".into(), wanted.workload.rules().ranks().unwrap_or(1).into());
    }
    let end = file.end_of(&root, 0);
    file.update(&root, (end, ""), &held_keys, &wanted_keys);
    Ok(file.edits)
}

struct PlanFile<'a> {
    text: &'a str,
    edits: Edits<'a>,
}

impl PlanFile<'_> {
    /// Where a new line goes in a table whose own keys stand on lines of their own, from `start` on.
    fn end_of(&self, table: &DeTable, start: usize) -> usize {
        let plain = table.values().filter(|value| self.entries(value.get_ref()).is_none() && !self.is_section(value));
        self.edits.next_line(plain.map(|value| value.span().end).max().unwrap_or(start))
    }

    /// Updates such a table. Its new keys go at `end`, after a `prefix` if it has no header of its own.
    fn update(&mut self, table: &DeTable, (end, prefix): (usize, &str), held: &Keys, wanted: &Keys) {
        let line = |key: &str, value: &Value| format!("{prefix}{}", key_line(key, value).trim_end());
        let mut tables = Vec::new();
        for key in wanted.keys().chain(held.keys().filter(|key| !wanted.contains_key(*key))) {
            let new = wanted.get(key);
            if new == held.get(key) {
                continue;
            }
            let written = table.get_key_value(key.as_str());
            let entries = written.and_then(|(_, value)| self.entries(value.get_ref()));
            match (written, entries, new) {
                (_, Some(entries), _) => tables.push((key, entries)),
                (Some((_, old)), ..) if self.is_section(old) => {
                    match (old.get_ref().as_table(), held.get(key), new) {
                        // Another cluster has nothing in common with this one.
                        (Some(inner), Some(Value::Object(held)), Some(Value::Object(new))) if key != "cluster" => {
                            let dotted = format!("{prefix}{key}.");
                            let place = match self.has_header(old) {
                                true => (self.end_of(inner, old.span().start), ""),
                                false => (end, dotted.as_str()),
                            };
                            self.update(inner, place, held, new);
                        }
                        _ => {
                            let mut lines = BTreeSet::new();
                            self.lines_of(old, &mut lines);
                            lines.into_iter().for_each(|(start, end)| self.edits.replace(start..end, ""));
                            new.iter().for_each(|new| self.edits.insert_lines(end, &line(key, new)));
                        }
                    }
                }
                (Some((_, old)), _, Some(new)) => self.update_inline(old, held.get(key), new),
                (Some((name, old)), _, None) => self.remove(name.span().start, old.span().end),
                (None, _, Some(new)) if new.get(0).is_some_and(Value::is_object) => tables.push((key, Vec::new())),
                (None, _, Some(new)) => self.edits.insert_lines(end, &line(key, new)),
                (None, _, None) => {}
            }
        }
        let mut added = String::new();
        for (key, entries) in tables {
            self.update_entries(key, &entries, [held, wanted].map(|keys| objects(keys.get(key))), &mut added);
        }
        if !added.is_empty() {
            self.edits.insert_lines(self.text.len(), added.trim_end());
        }
    }

    /// Changes as little of a value as it can, since a list may run over lines that have comments.
    fn update_inline(&mut self, old: &Spanned<DeValue>, held: Option<&Value>, new: &Value) {
        match (old.get_ref(), held, new) {
            _ if held == Some(new) => {}
            (DeValue::Array(items), Some(Value::Array(held)), Value::Array(new))
                if [held.len(), new.len()] == [items.len(); 2] =>
            {
                let both = held.iter().zip(new);
                items.iter().zip(both).for_each(|(old, (held, new))| self.update_inline(old, Some(held), new));
            }
            (DeValue::Table(table), Some(Value::Object(held)), Value::Object(new))
                if !table.is_empty()
                    && held.keys().all(|key| new.contains_key(key))
                    && !table.values().any(|value| self.is_section(value)) =>
            {
                let last = table.values().map(|value| value.span().end).max().unwrap_or_default();
                for (key, value) in new.iter().filter(|(key, value)| held.get(*key) != Some(value)) {
                    match table.get(key.as_str()) {
                        Some(old) => self.update_inline(old, held.get(key), value),
                        None => self.edits.insert(last, &format!(", {}", key_line(key, value).trim_end())),
                    }
                }
            }
            _ => self.edits.replace(old.span(), &inline(new)),
        }
    }

    /// Keeps the entries that stay, so that removing one does not move its comments onto the next.
    fn update_entries(&mut self, key: &str, entries: &[Entry], [held, wanted]: [Vec<&Keys>; 2], added: &mut String) {
        let mut spare = held.len().saturating_sub(wanted.len());
        let mut wanted = wanted.into_iter().peekable();
        for (&(header, table), held) in entries.iter().zip(held) {
            match wanted.next_if(|&wanted| spare == 0 || wanted == held) {
                Some(wanted) => self.update(table, (self.end_of(table, header), ""), held, wanted),
                None => {
                    spare = spare.saturating_sub(1);
                    let end = table.values().map(|value| value.span().end).max().unwrap_or(header);
                    self.edits.replace(self.edits.line_start(header)..self.edits.next_line(end), "");
                }
            }
        }
        for entry in wanted {
            *added += &format!("\n[[{key}]]\n");
            added.extend(entry.iter().map(|(key, value)| key_line(key, value)));
        }
    }

    /// Removes a key with its line, unless a comment stands on that.
    fn remove(&mut self, start: usize, end: usize) {
        let next = self.edits.next_line(end);
        let span = if self.text[end..next].trim().is_empty() { self.edits.line_start(start)..next } else { start..end };
        self.edits.replace(span, "");
    }

    /// Adds where the lines of a value start and end, with those of all that is in it.
    fn lines_of(&self, value: &Spanned<DeValue>, lines: &mut BTreeSet<(usize, usize)>) {
        let inner: Vec<_> = match value.get_ref() {
            DeValue::Table(table) if self.is_section(value) => table.values().collect(),
            DeValue::Array(entries) if self.entries(value.get_ref()).is_some() => entries.iter().collect(),
            _ => Vec::new(),
        };
        if inner.is_empty() || self.has_header(value) {
            lines.insert((self.edits.line_start(value.span().start), self.edits.next_line(value.span().end)));
        }
        inner.into_iter().for_each(|value| self.lines_of(value, lines));
    }

    fn has_header(&self, value: &Spanned<DeValue>) -> bool {
        value.get_ref().is_table() && self.text[value.span().start..].starts_with('[')
    }

    /// Whether it is a table that is written under a `[header]`, or with dotted keys.
    fn is_section(&self, value: &Spanned<DeValue>) -> bool {
        value.get_ref().as_table().is_some() && !self.text[value.span().start..].starts_with('{')
    }

    /// The tables of a list that is written as `[[key]]` sections.
    fn entries<'t, 'i>(&self, value: &'t DeValue<'i>) -> Option<Vec<Entry<'t, 'i>>> {
        let entries = value.as_array().filter(|entries| !entries.is_empty())?.iter().map(|entry| {
            let header = entry.span().start;
            Some((header, entry.get_ref().as_table().filter(|_| self.text[header..].starts_with("[["))?))
        });
        entries.collect()
    }
}

/// A `[[key]]` section: where its header is, and its keys.
type Entry<'t, 'i> = (usize, &'t DeTable<'i>);

fn objects(list: Option<&Value>) -> Vec<&Keys> {
    list.and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_object).collect()
}
