//! Arithmetic for dividing points among ranks.

use crate::{InputError, factors::dims_create, limits};

/// A process grid for `ranks` that splits the axes which `old` splits, or else the axis `fallback`.
pub(super) fn resized(old: &[u64], ranks: u32, fallback: usize) -> Vec<u64> {
    let is_split = |axis: usize| old[axis] > 1 || axis == fallback && old.iter().all(|&along| along == 1);
    let mut dims = dims_create(ranks.into(), (0..old.len()).filter(|&axis| is_split(axis)).count()).into_iter();
    (0..old.len()).map(|axis| is_split(axis).then(|| dims.next()).flatten().unwrap_or(1)).collect()
}

/// The ranks in a process grid.
///
/// # Errors
/// If they are none or too many.
pub(super) fn ranks_in(process_grid: &[u64]) -> Result<u32, InputError> {
    limits::ENTRIES.check_positive(process_grid.len() as u64)?;
    let ranks = process_grid.iter().fold(1u64, |ranks, &along| ranks.saturating_mul(along));
    limits::GPUS.check_positive(ranks).map(|ranks| ranks as u32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_factor_as_in_open_mpi() {
        assert_eq!([1, 7, 72, 240].map(|ranks| dims_create(ranks, 2)), [[1, 1], [7, 1], [12, 6], [20, 12]]);
    }
}
