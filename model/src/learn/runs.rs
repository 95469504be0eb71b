//! Which recordings are learned from, and on what grids.

use std::{borrow::Cow, collections::BTreeSet};

use crate::{
    Grid, InputError,
    error::quote,
    recording::{Flaw, Recording},
};

/// A recording, and the name by which to speak of it.
pub(super) type Named = (String, Recording);
pub(super) type Run<'a> = (Grid, &'a Recording);

pub(super) fn grid_of(recording: &Recording) -> Result<Grid, InputError> {
    recording.header.grid.ok_or_else(|| InputError::new("it has no grid; record it with `--grid`"))
}

/// Where a program takes one length and its memory grows as a square or a cube, that length is each axis's.
pub(super) fn with_all_axes(recordings: &[Named]) -> Cow<'_, [Named]> {
    let side = |run: &Recording| run.header.grid.filter(|grid| grid.len() == 1).map(|grid| grid[0]);
    let complete = recordings.iter().map(|(_, run)| run).filter(|run| run.is_complete());
    let seen: BTreeSet<_> = complete.filter_map(|run| Some((side(run)?, run.most_held_by_all()))).collect();
    if seen.iter().map(|(side, _)| side).collect::<BTreeSet<_>>().len() < 3 {
        return recordings.into();
    }
    // How far the runs lie from a straight line through the first and the last.
    let miss = |axes: &i32| {
        let runs = Vec::from_iter(seen.iter().map(|(side, held)| ((*side as f64).powi(*axes), held.get() as f64)));
        let ((x0, y0), (x1, y1)) = (runs[0], runs[runs.len() - 1]);
        runs.iter().map(|(x, y)| (y0 + (y1 - y0) * (x - x0) / (x1 - x0) - y).abs()).sum::<f64>()
    };
    let axes = (1..=4).min_by(|a, b| miss(a).total_cmp(&miss(b))).unwrap_or(1) as usize;
    let widened = recordings.iter().cloned().map(|(name, mut run)| {
        run.header.grid = side(&run).and_then(|side| Grid::new(&vec![side; axes]).ok()).or(run.header.grid);
        (name, run)
    });
    widened.collect()
}

/// The runs to learn from, and why each of the others is not. A flawed one is used only where none is better.
pub(super) fn usable(recordings: &[Named]) -> Result<(Vec<Run<'_>>, Vec<String>), InputError> {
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
