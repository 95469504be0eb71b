//! The axis lengths that are worth proposing.

use crate::{
    factors::{gcd, is_friendly, rough_part},
    limits,
};

/// Keeps a ladder to some 60 lengths for each doubling, however long the axis.
const LARGEST_SMOOTH_ODD_PART: u64 = 4095;
const LARGEST_ODD_PART: u64 = 127;

/// Even lengths, ascending.
pub(super) struct Ladder(Vec<u64>);

/// What a ladder's lengths must be good for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Use {
    /// Only the prime factors 2, 3, 5 and 7, for which cuFFT has its best kernels.
    Transforms,
    /// Those, and others about 1% apart.
    Storage,
}

impl Ladder {
    /// The lengths up to `most`. So that some divide among `gpus`, its own larger primes are allowed too.
    pub fn new(purpose: Use, gpus: u32, most: u64) -> Self {
        let most = most.min(limits::AXIS_LENGTH.most);
        let mut odd = vec![1];
        for prime in [3, 5, 7] {
            odd = multiples(odd, prime, LARGEST_SMOOTH_ODD_PART);
        }
        if purpose == Use::Storage {
            odd.extend((11..=LARGEST_ODD_PART).step_by(2).filter(|&part| !is_friendly(part)));
        }
        let odd_gpus = u64::from(gpus.max(1) >> gpus.max(1).trailing_zeros());
        let seeds = [1, rough_part(odd_gpus), odd_gpus].into_iter();
        let seeds = seeds.flat_map(|factor| odd.iter().map(move |odd| 2 * odd * factor));
        let mut lengths = multiples(seeds.filter(|&seed| seed <= most).collect(), 2, most);
        lengths.sort_unstable();
        lengths.dedup();
        Self(lengths)
    }

    pub fn lengths(&self) -> &[u64] {
        &self.0
    }

    /// The last multiple of `step` that is at most `length`.
    pub fn below(&self, length: u64, step: u64) -> Option<u64> {
        self.0[..self.0.partition_point(|&rung| rung <= length)].iter().copied().rfind(|rung| rung % step == 0)
    }

    /// The first multiple of `step` that is at least `length`.
    pub fn above(&self, length: u64, step: u64) -> Option<u64> {
        self.0[self.0.partition_point(|&rung| rung < length)..].iter().copied().find(|rung| rung % step == 0)
    }

    /// The nearer of the two.
    pub fn nearest(&self, length: u64, step: u64) -> Option<u64> {
        self.below(length, step).into_iter().chain(self.above(length, step)).min_by_key(|rung| rung.abs_diff(length))
    }
}

/// Each seed times every power of `factor` that keeps it within `most`.
fn multiples(mut seeds: Vec<u64>, factor: u64, most: u64) -> Vec<u64> {
    let mut next = 0;
    while let Some(&seed) = seeds.get(next) {
        seeds.extend(Some(seed * factor).filter(|&multiple| multiple <= most));
        next += 1;
    }
    seeds
}

/// What a code may want its lengths to be multiples of, finest first: the rank count, for slabs, and
/// powers of two, for padding and coarser levels.
pub(super) fn steps(gpus: u32) -> Vec<u64> {
    let gpus = u64::from(gpus);
    let mut steps: Vec<_> =
        [2, 8, 32, 128].into_iter().flat_map(|step| [step, step * gpus / gcd(step, gpus)]).collect();
    steps.sort_unstable();
    steps.dedup();
    steps
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ladder_for_transforms_has_every_even_smooth_length() {
        let expected: Vec<u64> = (2..=8000).step_by(2).filter(|&length| is_friendly(length)).collect();
        assert_eq!(Ladder::new(Use::Transforms, 16, 8000).lengths(), expected);
    }

    #[test]
    fn a_prime_rank_count_still_has_lengths_that_it_divides() {
        let ladder = Ladder::new(Use::Transforms, 13, 4096);
        assert_eq!((ladder.below(1024, 13), ladder.above(1024, 13)), (Some(936), Some(1040)));
    }
}
