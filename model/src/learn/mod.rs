//! Turns recordings into a description: one run as it was, or several into formulas.
//!
//! `runs` picks the recordings, `timeline` lines their steps up, and `roles` tells arrays from work areas. `sizes`, `counts` and `plans` find
//! exact formulas among the `vocabulary`, and `bound` covers what has none. `moments` picks when the memory can be
//! fullest, `phase` lists what lives then, as `entries` and a `rest`; `coverage` adds what the runs cannot have shown, and `sheet` writes it.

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
mod phase;
mod plans;
mod pools;
mod process;
mod product;
mod regression;
mod report;
mod rest;
mod roles;
mod runs;
mod sheet;
mod sizes;
mod timeline;
mod vocabulary;
mod whole_grid;

use std::collections::BTreeSet;

use sha2::{Digest, Sha256};

use crate::{
    InputError, Plan, limits,
    phrases::counted,
    recording::{
        Recording,
        format::{DryCheck, Header},
    },
};
pub use one_run::describe;
use parameters::Parameters;
pub use report::{Check, Learned};
use runs::{Run, usable, with_all_axes};
use sheet::{Rule, Sheet, prose, shortened};

/// The share of the arrays that is allowed for what only a larger run has.
const UNSEEN: f64 = 0.01;
/// A check whose peak is further above the range than this share is a risk.
const FAILED: f64 = 0.02;

/// Learns a description from recordings of one program, each with the name by which to speak of it.
///
/// # Errors
/// If none of them can be learned from, or they are not of one program.
pub fn learn(recordings: &[(String, Recording)]) -> Result<Learned, InputError> {
    limits::RECORDINGS.check_positive(recordings.len() as u64)?;
    let recordings = with_all_axes(recordings);
    let (runs, left_out) = usable(&recordings)?;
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
    sheet.rules.extend(process::unexpected_work_area(&all));
    let overrun =
        checks.iter().filter(|check| !check.has_risk).map(|check| -check.miss(check.high)).fold(0.0, f64::max);
    if overrun > FAILED {
        let message = "A run that was held back needed more than the others foretold, so larger ones may too.";
        sheet.rules.push(Rule::risk("failed_check", None, message));
    }
    let write = |sheet: &Sheet| finish(sheet.clone(), &runs, &checks, UNSEEN + shortfall + 3.0 * overrun);
    let mut stopped = recordings.iter().filter(|(_, run)| !run.is_complete());
    if let Some((name, _)) = stopped.find(|(_, run)| contradicts(run, &write(&sheet))) {
        let message = format!("{name} stopped early, and had by then asked for more than the others foretell.");
        sheet.rules.push(Rule::risk("failed_check", None, message));
    }
    let risks = sheet.rules.iter().map(|rule| rule.message.clone()).collect();
    Ok(Learned { description: checked(write(&sheet))?, runs: runs.len(), left_out, bounded, risks, checks })
}

/// An error names no line, since the user has not seen this text.
fn checked(description: String) -> Result<String, InputError> {
    let error = |error: InputError| InputError::new(format!("no description can hold this run: {}", error.message));
    Plan::from_toml(&description).map_err(error).map(|_| description)
}

/// Whether a run that stopped early had already asked for more than `description` allows it.
fn contradicts(stopped: &Recording, description: &str) -> bool {
    let Header { pool, dry_check, .. } = stopped.header;
    let is_own_need = pool.is_none() && dry_check != Some(DryCheck::Differs);
    let is_above = |check: Check| !check.has_risk && check.peak + stopped.refused() > check.high;
    is_own_need && Check::new(description, stopped, &[]).is_ok_and(is_above)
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
        // A few moments do not show the gaps that a whole run leaves in a pool.
        uncertainty += pools::percent(runs.iter().map(|(_, run)| *run), pool).min(limits::PERCENT.most);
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
