//! Arithmetic for dividing points among ranks.

use crate::{InputError, limits};

/// The prime factors of `number` with repeats, largest first.
pub(super) fn prime_factors(mut number: u64) -> Vec<u64> {
    let (mut factors, mut candidate) = (Vec::new(), 2);
    while candidate * candidate <= number {
        if number.is_multiple_of(candidate) {
            factors.push(candidate);
            number /= candidate;
        } else {
            candidate += 1 + candidate % 2;
        }
    }
    factors.extend((number > 1).then_some(number));
    factors.reverse();
    factors
}

/// Whether no prime factor of `number` is above `largest`.
pub(super) fn is_smooth(mut number: u64, largest: u64) -> bool {
    number >>= number.trailing_zeros() % u64::BITS;
    for candidate in (3..=largest).step_by(2) {
        if number <= largest {
            break;
        }
        while number.is_multiple_of(candidate) {
            number /= candidate;
        }
    }
    number <= largest
}

/// `ranks` as a product of `axes` factors, largest first, as Open MPI's `MPI_Dims_create` gives them.
pub(super) fn dims_create(ranks: u64, axes: usize) -> Vec<u64> {
    let mut dims = vec![1; axes];
    for factor in prime_factors(ranks) {
        if let Some(least) = dims.iter_mut().min() {
            *least *= factor;
        }
    }
    dims.sort_unstable_by(|a, b| b.cmp(a));
    dims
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

/// `4 × 2 × 1`.
pub(super) fn times(lengths: &[u64]) -> String {
    lengths.iter().map(u64::to_string).collect::<Vec<_>>().join(" × ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_factor_as_in_open_mpi() {
        assert_eq!([1, 7, 72, 240].map(|ranks| dims_create(ranks, 2)), [[1, 1], [7, 1], [12, 6], [20, 12]]);
    }

    #[test]
    fn smoothness_agrees_with_the_factors() {
        for number in 1..3000 {
            assert_eq!(is_smooth(number, 37), prime_factors(number).iter().all(|&factor| factor <= 37), "{number}");
        }
    }
}
