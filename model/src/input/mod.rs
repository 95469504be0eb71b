//! Reads whatever file a user brings, and writes changes back into it.

mod edit;
mod hila;
mod json_plan;
mod namelist;
mod other;
mod plan_file;
mod x3d2;

use crate::{InputError, Plan, keys::Keys, limits, packed, workload::Place};

/// A file that has been read.
#[derive(Clone, Debug, PartialEq)]
pub struct ReadPlan {
    /// The plan that it describes.
    pub plan: Plan,
    /// What in the file deserves a second look, each with its line.
    pub warnings: Vec<String>,
}

/// A user's file with a plan's values in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rewritten {
    /// The file. All but the changed values is as it was, byte for byte.
    pub bytes: Vec<u8>,
    /// The plan's keys whose values the file cannot hold, in the form's order.
    /// [`crate::workload::Rules::place`] says where a workload's go instead.
    pub unheld: Vec<String>,
}

#[derive(Clone, Copy)]
enum Format {
    Plan,
    JsonPlan,
    Namelist,
    Hila,
}

/// Reads a code's own input file or a plan, telling them apart by their contents.
///
/// # Errors
/// Names the line and the cause.
pub fn read(text: &str) -> Result<ReadPlan, InputError> {
    let (_, text) = split_mark(text);
    let plain = |plan| ReadPlan { plan, warnings: Vec::new() };
    let input = format(text).and_then(|format| match format {
        Format::Plan => Plan::from_toml(text).map(plain),
        Format::JsonPlan => json_plan::read(text).map(plain),
        Format::Namelist => x3d2::read(text),
        Format::Hila => hila::read(text),
    });
    input.map_err(|error| {
        if let Some(other) = packed::check_is_text(text).ok().and_then(|()| other::name(text)) {
            return InputError::new(other);
        }
        let line = error.line.and_then(|line| text.lines().nth(line as usize - 1));
        match line.and_then(typographic) {
            Some(what) => error.adding(format!("this line has {what}, as text from a document or a web page does")),
            None => error,
        }
    })
}

/// Whether `text` is meant as a plan, as opposed to a code's own input file.
pub fn is_plan(text: &str) -> bool {
    matches!(format(split_mark(text).1), Ok(Format::Plan | Format::JsonPlan))
}

/// A character before any comment that looks like a plain one, and that no reader takes for it.
fn typographic(line: &str) -> Option<&'static str> {
    line.chars().take_while(|character| !matches!(character, '!' | '#')).find_map(|character| match character {
        '‘' | '’' | '“' | '”' => Some("curly quotes"),
        '\u{a0}' | '\u{2009}' | '\u{202f}' | '\u{200b}' => Some("a no-break or invisible space"),
        '–' | '−' => Some("a dash for a minus sign"),
        _ => None,
    })
}

/// Writes `plan` into `original`, keeping its comments, line endings and encoding. It is a file whose
/// [`String::from_utf8_lossy`] reading [`read`] takes.
///
/// # Errors
/// If the file cannot be read, is for another workload, or would make the code refuse a plan that it accepts.
pub fn rewrite(original: &[u8], plan: &Plan) -> Result<Rewritten, InputError> {
    let text = String::from_utf8_lossy(original);
    let held = read(&text)?.plan;
    if held.workload.name() != plan.workload.name() {
        let (file, plan) = (held.workload.label(), plan.workload.label());
        return Err(InputError::new(format!("the file is for {file} and the plan is for {plan}")));
    }
    let plan = plan.with_agreeing_layout();
    let (mark, text) = split_mark(&text);
    let edits = match format(text)? {
        Format::Plan => plan_file::rewrite(text, &held, &plan)?,
        Format::JsonPlan => json_plan::rewrite(text, &held, &plan),
        Format::Namelist => x3d2::rewrite(text, &held, &plan)?,
        Format::Hila => hila::rewrite(text, &held, &plan)?,
    };
    let bytes = [mark.as_bytes(), &edits.apply(&original[mark.len()..])?].concat();
    // Reading the result back is the one sure test of what it holds.
    let read_back = read(&String::from_utf8_lossy(&bytes)).map(|input| input.plan);
    if is_plan(text) && read_back.as_ref() != Ok(&plan) {
        return Err(InputError::new("this change cannot be written into the file as it is laid out; make it by hand"));
    }
    let (held, wanted) = (read_back?.keys(), plan.keys());
    let mut as_launched = held.clone();
    as_launched.extend(wanted.clone());
    let refusal = |plan: &Plan| plan.workload.rules().job(&plan.run).err();
    if let Some(refusal) =
        Plan::from_keys(as_launched).ok().as_ref().and_then(refusal).filter(|_| refusal(&plan).is_none())
    {
        return Err(InputError::new(format!("the file cannot hold this plan. {}", refusal.reason)));
    }
    let keys = plan.fields().map(|field| field.key);
    let unheld = keys.filter(|&key| wanted.get(key).is_some_and(|value| held.get(key) != Some(value)));
    let unheld: Vec<_> = unheld.map(String::from).collect();
    match unheld.iter().find(|key| is_lost(key, &plan, &held)) {
        Some(key) => Err(InputError::new(format!("your file cannot hold this `{key}`; set it in the file's text"))),
        None => Ok(Rewritten { bytes, unheld }),
    }
}

/// Whether the code takes `key` from its file, and what that has `held` makes another run than `plan`.
fn is_lost(key: &str, plan: &Plan, held: &Keys) -> bool {
    let rules = plan.workload.rules();
    if plan.workload.form().iter().all(|field| field.key != key) || rules.place(key, &plan.run) != Place::InputFile {
        return false;
    }
    let mut keys = plan.keys();
    keys.insert(key.into(), held.get(key).cloned().unwrap_or_default());
    let ranks = |plan: &Plan| plan.job().ok().map(|job| job.ranks);
    Plan::from_keys(keys).ok().is_none_or(|as_held| ranks(&as_held) != ranks(plan))
}

/// The byte-order mark, if any, and the rest.
fn split_mark(text: &str) -> (&str, &str) {
    text.split_at(text.len() - text.trim_start_matches('\u{feff}').len())
}

fn format(text: &str) -> Result<Format, InputError> {
    let most = limits::INPUT_BYTES.most;
    if text.len() as u64 > most {
        return Err(InputError::new(format!("it is larger than the limit of {most} bytes")));
    }
    packed::check_is_text(text)?;
    let any_line = |test: fn(&str) -> bool| text.split(['\n', '\r']).map(str::trim).any(test);
    if text.trim_start().starts_with('{') {
        Ok(Format::JsonPlan)
    } else if any_line(names_workload) {
        Ok(Format::Plan)
    } else if any_line(|line| group_name(line).is_some()) {
        Ok(Format::Namelist)
    } else if any_line(hila::names_lattice) {
        Ok(Format::Hila)
    } else if any_line(|line| line.contains('=')) {
        Ok(Format::Plan)
    } else if text.trim().is_empty() {
        Err(InputError::new("the file is empty"))
    } else {
        Err(InputError::new(
            "this is not an x3d2 input (no `&domain_settings`), HILA parameters (no `lattice size`), a plan (no \
             `workload = `) or a link with nothing before it. If it is a job's log, `gridroom explain LOG` reads it",
        ))
    }
}

fn names_workload(line: &str) -> bool {
    line.split_once('=').is_some_and(|(key, _)| key.trim_matches([' ', '\t', '"']) == "workload")
}

/// The name of the namelist group that `line` opens.
fn group_name(line: &str) -> Option<&str> {
    let rest = line.strip_prefix(['&', '$']).filter(|rest| rest.starts_with(char::is_alphabetic))?;
    rest.split(|character: char| !character.is_alphanumeric() && character != '_').next()
}
