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
pub(crate) fn is_friendly(length: u64) -> bool {
    rough_part(length) <= 1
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
