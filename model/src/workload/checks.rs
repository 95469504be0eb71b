//! Checks that several workloads make of their keys.

use crate::{Grid, InputError, Precision, Risk, limits, run::Run};

/// Refuses a grid whose number of axes the code does not take.
pub(super) fn check_axes(grid: &Grid, axes: std::ops::RangeInclusive<usize>, code: &str) -> Result<(), InputError> {
    if axes.contains(&grid.len()) {
        return Ok(());
    }
    let (least, most) = axes.into_inner();
    let wanted = if least == most { least.to_string() } else { format!("{least} to {most}") };
    Err(InputError::new(format!("{code} takes {wanted} axes, not {}", grid.len())).at_key("grid"))
}

/// Checks the limited values of entry `index` in `list`, each given with its key.
pub(super) fn check_entry<const N: usize>(
    list: &str,
    index: usize,
    outcomes: [(&str, Result<u64, InputError>); N],
) -> Result<(), InputError> {
    let locate = |(key, outcome): (&str, Result<u64, InputError>)| {
        outcome.map(drop).map_err(|error| error.at_key(format!("{list}.{index}.{key}")))
    };
    outcomes.into_iter().try_for_each(locate)
}

/// Refuses a precision below the `narrowest` that the code has.
pub(super) fn check_precision(run: &Run, narrowest: Precision, code: &str) -> Result<(), InputError> {
    if run.precision >= narrowest {
        return Ok(());
    }
    Err(InputError::new(format!("{code} has no {} precision", run.precision.name())).at_key("precision"))
}

/// Checks the list of names under `key`.
pub(super) fn check_names(key: &str, names: Option<&[String]>) -> Result<(), InputError> {
    let names = names.unwrap_or_default();
    let outcome = limits::ENTRIES.check(names.len() as u64);
    outcome.and_then(|_| names.iter().try_for_each(|name| limits::check_name(name))).map_err(|error| error.at_key(key))
}

/// The first few of `names` for a message, if there are any.
pub(super) fn listed(names: Option<&[String]>) -> Option<String> {
    const SHOWN: usize = 4;
    let names = names.filter(|names| !names.is_empty())?;
    let more = if names.len() > SHOWN { format!(" and {} more", names.len() - SHOWN) } else { String::new() };
    Some(format!("`{}`{more}", names[..names.len().min(SHOWN)].join("`, `")))
}

/// Nobody asks about so short a line, so it is likely to be the side of a cube.
pub(super) fn short_line(grid: &Grid) -> Option<Risk> {
    let [length @ ..=65_536] = grid[..] else { return None };
    let message = format!("The grid is a line of only {length} points. For a cube, write `{length}^3`.");
    Some(Risk::new("short_line", message).settled_by("grid"))
}
