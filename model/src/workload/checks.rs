//! Checks that several workloads make of their keys.

use crate::{Grid, InputError, Precision, plan::Run};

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

/// Refuses half precision, for a code that lacks it.
pub(super) fn check_not_half(run: &Run, code: &str) -> Result<(), InputError> {
    match run.precision {
        Precision::Half => Err(InputError::new(format!("{code} has no half precision")).at_key("precision")),
        Precision::Single | Precision::Double => Ok(()),
    }
}

/// Nobody asks about so short a line, so it is likely to be the side of a cube.
pub(super) fn one_axis_warning(grid: &Grid) -> Option<String> {
    match grid[..] {
        [length @ ..=65_536] => Some(format!("The grid has one axis only. For a cube, write `{length}^3`.")),
        _ => None,
    }
}
