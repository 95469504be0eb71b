//! The lengths for which cuFFT needs Bluestein's algorithm, and what that makes of them.

/// The primes that cuFFT has kernels for. A larger factor selects Bluestein's algorithm.
const KERNEL_PRIMES: [u64; 31] = [
    2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59, 61, 67, 71, 73, 79, 83, 89, 97, 101, 103, 107, 109,
    113, 127,
];

/// The largest prime factor of a positive `length`, or `None` if it needs Bluestein's algorithm.
pub fn largest_factor(length: u64) -> Option<u64> {
    let mut rest = length >> length.trailing_zeros();
    if rest == 1 {
        return Some(2);
    }
    for &prime in &KERNEL_PRIMES[1..] {
        while rest.is_multiple_of(prime) {
            rest /= prime;
        }
        if rest == 1 {
            return Some(prime);
        }
    }
    None
}

/// Whether a positive `length` has a prime factor above 127.
pub fn is_bluestein(length: u64) -> bool {
    let odd = length >> length.trailing_zeros();
    odd > 127 && largest_factor(odd).is_none()
}

/// The length of the convolution that Bluestein's algorithm turns a transform into.
pub fn convolution(length: u64) -> u64 {
    let least = 2 * length - 1;
    let mut best = least.next_power_of_two();
    if best <= 8192 {
        return best;
    }
    // Above that, the smallest number of 2s, 3s and 5s.
    let mut fives = 1;
    while fives < best {
        let mut odd = fives;
        while odd < best {
            best = best.min(odd * least.div_ceil(odd).next_power_of_two());
            odd *= 3;
        }
        fives *= 5;
    }
    best
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_factor_above_127_means_bluestein() {
        assert_eq!(
            [1, 1024, 1023, 127 * 127, 131, 2 * 257].map(largest_factor),
            [Some(2), Some(2), Some(31), Some(127), None, None]
        );
    }

    #[test]
    fn convolutions_are_the_next_5_smooth_length() {
        assert_eq!(convolution(2049), 8192);
        for length in (4097..9000).step_by(37) {
            let searched = (2 * length - 1..).find(|&n| largest_factor(n).is_some_and(|factor| factor <= 5));
            assert_eq!(Some(convolution(length)), searched);
        }
    }
}
