//! Arithmetic for dividing points among ranks.

use crate::{InputError, factors::prime_factors, limits};

/// `ranks` as a product of `axes` factors, largest first, as Open MPI's `MPI_Dims_create` gives them.
pub(crate) fn dims_create(ranks: u64, axes: usize) -> Vec<u64> {
    let mut dims = vec![1; axes];
    for factor in prime_factors(ranks) {
        if let Some(least) = dims.iter_mut().min() {
            *least *= factor;
        }
    }
    dims.sort_unstable_by(|a, b| b.cmp(a));
    dims
}

/// The process grid in which each prime factor of `ranks`, largest first, cuts the axis whose pieces are then longest,
/// or the last of several. `evenly` first prefers the axis that the cut leaves least uneven.
pub(crate) fn cuts(ranks: u64, lengths: &[u64], evenly: bool) -> Vec<u64> {
    let mut parts = vec![1; lengths.len()];
    for factor in prime_factors(ranks) {
        let merit = |axis: &usize| {
            let (length, parts) = (u128::from(lengths[*axis]), u128::from(parts[*axis]));
            let waste = if evenly { length.next_multiple_of(parts * u128::from(factor)) - length } else { 0 };
            (std::cmp::Reverse((waste << 40) / length), (length << 40) / parts)
        };
        if let Some(axis) = (0..lengths.len()).max_by_key(merit) {
            parts[axis] *= factor;
        }
    }
    parts
}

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
