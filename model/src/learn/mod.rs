//! Turns recordings into a description: one run as it was, or several into formulas.
//!
//! `timeline` lines the runs' steps up, and `roles` tells arrays from work areas. `sizes`, `counts` and `plans` find
//! exact formulas among the `vocabulary`, and `bound` covers what has none. `moments` picks when the memory can be
//! fullest, `entries` lists what lives then, `coverage` adds what the runs cannot have shown, and `sheet` writes it.

mod bound;
mod counts;
mod coverage;
mod entries;
mod exact;
mod expression;
mod formulas;
mod moments;
mod one_run;
mod parameters;
mod plans;
mod process;
mod product;
mod regression;
mod report;
mod roles;
mod sheet;
mod sizes;
mod timeline;
mod vocabulary;

use std::collections::BTreeSet;

use sha2::{Digest, Sha256};

use crate::{
    Grid, InputError, Plan,
    error::quote,
    limits,
    phrases::counted,
    pool::Framework,
    recording::{Flaw, Recording},
};
pub use one_run::describe;
use parameters::Parameters;
pub use report::{Check, Learned};
use sheet::{Rule, Sheet, prose, shortened};

/// The share of the arrays that is allowed for what only a larger run has.
const UNSEEN: f64 = 0.01;
/// A check whose peak is further above the range than this share is a risk.
const FAILED: f64 = 0.02;

type Run<'a> = (Grid, &'a Recording);

/// Learns a description from recordings of one program, each with the name by which to speak of it.
///
/// # Errors
/// If none of them can be learned from, or they are not of one program.
pub fn learn(recordings: &[(String, Recording)]) -> Result<Learned, InputError> {
    limits::RECORDINGS.check_positive(recordings.len() as u64)?;
    let (runs, left_out) = usable(recordings)?;
    let all: Vec<_> = runs.iter().map(|(_, recording)| *recording).collect();
    let parameters = Parameters::of(&all)?;
    let checks = check(&runs, &parameters)?;
    let formulas::Formulas { mut sheet, bounded, shortfall } = formulas::find(&runs, &parameters)?;

    let flaws: Vec<_> = all.iter().flat_map(|recording| recording.flaws()).collect();
    for (index, flaw) in flaws.iter().enumerate() {
        if flaws[..index].iter().all(|earlier| earlier.id != flaw.id) {
            sheet.rules.push(Rule::risk(flaw.id, None, format!("A run that this was learned from {}.", flaw.clause)));
        }
    }
    let overrun =
        checks.iter().filter(|check| !check.has_risk).map(|check| -check.miss(check.high)).fold(0.0, f64::max);
    if overrun > FAILED {
        let message = "A run that was held back needed more than the others foretold, so larger ones may too.";
        sheet.rules.push(Rule::risk("failed_check", None, message));
    }
    let risks = sheet.rules.iter().map(|rule| rule.message.clone()).collect();
    let description = finish(sheet, &runs, &checks, UNSEEN + shortfall + 3.0 * overrun);
    Plan::from_toml(&description)
        .map_err(|error| InputError::new(format!("no description can hold what was learned: {}", error.message)))?;
    Ok(Learned { description, runs: runs.len(), left_out, bounded, risks, checks })
}

fn grid_of(recording: &Recording) -> Result<Grid, InputError> {
    recording.header.grid.ok_or_else(|| InputError::new("it has no grid; record it with `--grid`"))
}

/// The runs to learn from, and why each of the others is not. A flawed one is used only where none is better.
fn usable(recordings: &[(String, Recording)]) -> Result<(Vec<Run<'_>>, Vec<String>), InputError> {
    let harm = |recording: &Recording| recording.flaws().into_iter().find(|flaw| flaw.id != Flaw::UNCHECKED);
    let has_sound = recordings.iter().any(|(_, recording)| harm(recording).is_none());
    let (mut runs, mut left_out) = (Vec::<Run>::new(), Vec::new());
    for (name, recording) in recordings {
        let named = |error: InputError| InputError::new(format!("{name}: {}", error.message));
        let is_useless = |flaw: &Flaw| has_sound || [Flaw::INCOMPLETE, Flaw::EMPTY].contains(&flaw.id);
        if let Some(flaw) = harm(recording).filter(is_useless) {
            left_out.push(format!("{name} {}", flaw.clause));
            continue;
        }
        let grid = grid_of(recording).map_err(named)?;
        if let Some((first, _)) = runs.first().filter(|(first, _)| first.len() != grid.len()) {
            return Err(named(InputError::new(format!("its grid is {grid}, and another's has other axes: {first}"))));
        }
        let mut programs =
            runs.iter().filter_map(|(_, other)| other.header.program.as_ref().zip(recording.header.program.as_ref()));
        if let Some((other, own)) = programs.find(|(other, own)| other != own) {
            return Err(named(InputError::new(format!("it is of {}, and another is of {}", quote(own), quote(other)))));
        }
        runs.push((grid, recording));
    }
    if runs.is_empty() {
        return Err(InputError::new(format!("there is nothing to learn from: {}", left_out.join("; "))));
    }
    Ok((runs, left_out))
}

/// Learns without the largest run, or the largest two, and prices those.
fn check(runs: &[Run], parameters: &Parameters) -> Result<Vec<Check>, InputError> {
    let setting = |(grid, run): &Run| {
        (grid.points() / u64::from(run.header.ranks), *grid, run.header.ranks, parameters.values(run))
    };
    let settings: BTreeSet<_> = runs.iter().map(setting).collect();
    let count = match settings.len() {
        ..5 => return Ok(Vec::new()),
        5..10 => 1,
        _ => 2,
    };
    let held_back: Vec<_> = settings.into_iter().rev().take(count).collect();
    let (held_back, others): (Vec<Run>, Vec<Run>) = runs.iter().partition(|run| held_back.contains(&setting(run)));
    let formulas = formulas::find(&others, parameters)?;
    let description = finish(formulas.sheet, &others, &[], UNSEEN + formulas.shortfall);
    let others: Vec<_> = others.iter().map(|(_, recording)| *recording).collect();
    let mut checks: Vec<_> =
        held_back.iter().filter_map(|(_, run)| Check::new(&description, run, &others).ok()).collect();
    checks.sort_by_key(|check| (check.grid, check.ranks, check.peak));
    checks.dedup();
    Ok(checks)
}

/// Adds what the sheet is of, and writes it.
fn finish(mut sheet: Sheet, runs: &[Run], checks: &[Check], uncertainty: f64) -> String {
    let sizes: BTreeSet<_> = runs.iter().map(|(grid, run)| (grid.points(), *grid, run.header.ranks)).collect();
    let Some(&(_, grid, ranks)) = sizes.last() else { return String::new() };
    let program = runs.iter().find_map(|(_, run)| run.header.program.as_deref()).map(|program| shortened(program, 100));
    let listed: Vec<_> = sizes.iter().map(|(_, grid, ranks)| format!("{grid} on {ranks}")).collect();
    sheet.comments.push("Learned by gridroom from these grids and numbers of ranks:".into());
    sheet.comments.extend(listed.chunks(5).map(|some| format!("  {}", some.join(", "))));
    sheet.comments.extend(checks.iter().map(|check| format!("Checked without learning from it: {check}.")));
    let mut about = format!("Learned from {}, of up to {grid}.", counted(runs.len() as u64, "recording"));
    let mut uncertainty = percent(uncertainty);
    if let Some(pool) = runs.iter().find_map(|(_, run)| run.header.pool_off) {
        // A few moments do not show the gaps that a whole run leaves in a pool. A share taken at start is priced.
        uncertainty += process::pool_percent(pool).min(process::pool_percent(Framework::Cupy));
        about += &format!(" They had {} off, as `pool = \"none\"` does.", pool.label());
    }
    let keys = [("title", program.unwrap_or("A learned program".into()).into()), ("about", prose(&about).into())];
    let size = [
        ("grid", grid.to_vec().into()),
        ("gpus", ranks.into()),
        ("uncertainty", uncertainty.min(limits::PERCENT.most).into()),
    ];
    sheet.keys.splice(..0, keys.into_iter().chain(size));
    let text = sheet.to_toml();
    format!("{text}{}", seal(&text))
}

/// A last line by which an edit shows.
fn seal(text: &str) -> String {
    let sum = Sha256::digest(text).iter().take(4).fold(0u32, |sum, &byte| sum << 8 | u32::from(byte));
    format!("\n# Checksum {sum:08x}: once this file is edited, `gridroom learn` replaces it only with --force.\n")
}

/// Whether `text` is a description just as [`learn`] gave it.
pub fn is_as_learned(text: &str) -> bool {
    text.rsplit_once("\n# Checksum").is_some_and(|(body, _)| text[body.len()..] == seal(body))
}

fn percent(share: f64) -> u64 {
    ((share * 100.0).ceil() as u64).min(limits::PERCENT.most)
}
