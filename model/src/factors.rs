//! How whole numbers factor.

/// The prime factors of `number` with repeats, largest first.
pub(crate) fn prime_factors(mut number: u64) -> Vec<u64> {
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
pub(crate) fn is_smooth(mut number: u64, largest: u64) -> bool {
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

/// What is left of a positive number without its factors 2, 3, 5 and 7.
pub(crate) fn rough_part(mut number: u64) -> u64 {
    for prime in [2, 3, 5, 7] {
        while number > 0 && number.is_multiple_of(prime) {
            number /= prime;
        }
    }
    number
}

pub(crate) fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// Whether a positive `length` has only the factors for which FFTs are quickest: 2, 3, 5 and 7.
pub fn is_friendly(length: u64) -> bool {
    rough_part(length) <= 1
}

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn smoothness_agrees_with_the_factors() {
        for number in 1..3000 {
            assert_eq!(is_smooth(number, 37), prime_factors(number).iter().all(|&factor| factor <= 37), "{number}");
        }
    }
}
