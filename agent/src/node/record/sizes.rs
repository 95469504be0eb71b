//! Chooses the runs to learn from, and nearby sizes where the program refuses one.

use std::collections::{BTreeMap, BTreeSet};

use gridroom_model::Grid;
use serde_json::Value;

use super::program::Size;

/// The longest axis of [`SHAPES`].
const FULL: u64 = 256;
/// Each axis is in turn the longest and the shortest, odd, prime, just past a pitch and a multiple of one, so that
/// only the true formula fits them all. Small and large alternate, so that the first few do too.
const SHAPES: [[u64; 4]; 12] = [
    [64, 48, 80, 96],
    [211, 100, 135, 72],
    [75, 90, 66, 168],
    [160, 150, 140, 57],
    [130, 70, 49, 128],
    [112, 243, 178, 200],
    [256, 200, 224, 144],
    [50, 121, 160, 83],
    [190, 134, 251, 110],
    [96, 64, 56, 256],
    [81, 193, 97, 229],
    [128, 256, 192, 64],
];
/// After so many refusals and no success, a rule is not tried again.
const PATIENCE: u32 = 2;

/// What the user has allowed.
pub struct Bounds {
    pub largest: Grid,
    /// Empty if the command sets the number of ranks itself.
    pub gpus: Vec<u32>,
    pub parameters: BTreeMap<String, Vec<Value>>,
}

/// What a program may demand of its lengths, the mildest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rule {
    Multiple(u64),
    /// A multiple of this on each rank.
    Shared(u64),
    PowerOfTwo,
    /// As on a mesh with a point at both ends.
    PowerOfTwoAndOne,
    Cube,
    CubeOfPowerOfTwo,
}

const RULES: [Rule; 10] = [
    Rule::Multiple(1),
    Rule::Multiple(2),
    Rule::Shared(2),
    Rule::Shared(4),
    Rule::Shared(8),
    Rule::Shared(32),
    Rule::PowerOfTwo,
    Rule::PowerOfTwoAndOne,
    Rule::Cube,
    Rule::CubeOfPowerOfTwo,
];

impl Rule {
    /// The nearest grid that obeys it.
    fn apply(self, grid: Grid, ranks: u64, largest: Grid) -> Option<Grid> {
        let multiple = |length: u64, step: u64, most: u64| ((length + step / 2) / step).max(1).min(most / step) * step;
        let power = |length: u64, most: u64| 1 << (length + length / 2).min(most).max(1).ilog2();
        let shortest = largest.iter().copied().min()?;
        let lengths = grid.iter().zip(largest.iter()).map(|(&length, &most)| match self {
            Self::Multiple(step) => multiple(length, step, most),
            Self::Shared(step) => multiple(length, step * ranks, most),
            Self::PowerOfTwo => power(length, most),
            Self::PowerOfTwoAndOne => power(length, most - 1) + 1,
            Self::Cube => multiple(grid[0], 2 * ranks, shortest),
            Self::CubeOfPowerOfTwo => power(grid[0], shortest),
        });
        Grid::new(&Vec::from_iter(lengths)).ok()
    }
}

impl Bounds {
    /// The sizes that would be best, always the same ones.
    pub fn wishes(&self, count: usize) -> Vec<Size> {
        let mut random = fastrand::Rng::with_seed(1);
        // Each value comes as often as any other, and in no step with the grid or another parameter.
        let mut spread = |values: &[Value]| {
            let mut column = Vec::from_iter(values.iter().cycle().take(count).cloned());
            random.shuffle(&mut column);
            column
        };
        let columns = Vec::from_iter(self.parameters.iter().map(|(name, values)| (name, spread(values))));
        let wish = |run: usize| {
            let shape = SHAPES.get(run).copied().unwrap_or_else(|| [(); 4].map(|()| random.u64(FULL / 5..=FULL)));
            let lengths = self.largest.iter().zip(shape).map(|(&most, length)| scaled(length, most));
            Size {
                grid: Grid::new(&Vec::from_iter(lengths)).ok(),
                gpus: self.gpus.iter().copied().cycle().nth(run),
                parameters: columns.iter().map(|(name, column)| ((*name).clone(), column[run].clone())).collect(),
            }
        };
        (0..count).map(wish).collect()
    }
}

/// A length of [`SHAPES`] on an axis of `most`. A longer one keeps its last bits, or all would be multiples of the scale.
fn scaled(length: u64, most: u64) -> u64 {
    let scaled = (most * length).div_ceil(FULL);
    if most > FULL { (scaled - scaled % 32 + length % 32).min(most) } else { scaled }
}

/// What the program has taken and refused so far. One rank may take sizes that several cannot share.
#[derive(Default)]
pub struct Experience {
    /// Refusals of each rule, on several ranks or one. `None` once it has worked.
    refusals: BTreeMap<(Rule, bool), Option<u32>>,
    tried: BTreeSet<String>,
    working_gpus: BTreeSet<Option<u32>>,
    refused_gpus: BTreeSet<Option<u32>>,
}

fn is_parallel(size: &Size) -> bool {
    size.gpus > Some(1)
}

impl Experience {
    /// The next size to try for `wish`. A number of ranks that never works gives way to the nearest one that has.
    pub fn next(&mut self, wish: &Size, largest: Grid) -> Option<(Rule, Size)> {
        let nearest =
            self.working_gpus.iter().copied().min_by_key(|gpus| gpus.unwrap_or(1).abs_diff(wish.gpus.unwrap_or(1)));
        let gpus = if self.refused_gpus.contains(&wish.gpus) { nearest? } else { wish.gpus };
        let wish = Size { gpus, ..wish.clone() };
        let is_hopeless = |rule: Rule| {
            let refusals = |is_parallel| self.refusals.get(&(rule, is_parallel)).copied().unwrap_or(Some(0));
            refusals(is_parallel(&wish))
                .is_some_and(|own| own + refusals(false).unwrap_or(0) * u32::from(is_parallel(&wish)) >= PATIENCE)
        };
        let mut sizes = RULES.into_iter().filter(|&rule| !is_hopeless(rule)).filter_map(|rule| {
            Some((
                rule,
                Size { grid: Some(rule.apply(wish.grid?, gpus.unwrap_or(1).into(), largest)?), ..wish.clone() },
            ))
        });
        let next = sizes.find(|(_, size)| !self.tried.contains(&size.to_string()));
        match &next {
            Some((_, size)) => _ = self.tried.insert(size.to_string()),
            None if !self.working_gpus.contains(&gpus) && self.refused_gpus.insert(gpus) => {
                // Those refusals were of the ranks, and say nothing of the rules.
                self.refusals.retain(|&(_, is_parallel), refusals| !is_parallel || refusals.is_none());
                return self.next(&wish, largest);
            }
            None => {}
        }
        next
    }

    pub fn note(&mut self, rule: Rule, size: &Size, has_worked: bool) {
        let refusals = self.refusals.entry((rule, is_parallel(size))).or_insert(Some(0));
        *refusals = refusals.filter(|_| !has_worked).map(|refusals| refusals + 1);
        self.working_gpus.extend(has_worked.then_some(size.gpus));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The sizes that a program takes, of twelve wishes, and how many runs it refuses on the way.
    fn taken(gpus: &[u32], takes: impl Fn(&[u64], u64) -> bool) -> (Vec<(Grid, u64)>, usize) {
        let bounds = Bounds { largest: "256^3".parse().unwrap(), gpus: gpus.into(), parameters: BTreeMap::new() };
        let (mut experience, mut taken, mut refused) = (Experience::default(), Vec::new(), 0);
        for wish in bounds.wishes(12) {
            while let Some((rule, size)) = experience.next(&wish, bounds.largest) {
                let (grid, ranks) = (size.grid.unwrap(), size.gpus.unwrap_or(1).into());
                assert!(grid.iter().all(|&length| length <= 256), "{grid}");
                experience.note(rule, &size, takes(&grid, ranks));
                if takes(&grid, ranks) {
                    taken.push((grid, ranks));
                    break;
                }
                refused += 1;
            }
        }
        (taken, refused)
    }

    #[test]
    fn each_axis_gets_odd_lengths_and_is_sometimes_the_longest() {
        let (taken, refused) = taken(&[], |_, _| true);
        assert_eq!((taken.len(), refused), (12, 0));
        for axis in 0..3 {
            assert!(taken.iter().filter(|(grid, _)| grid[axis] % 2 == 1).count() >= 3);
            assert!(taken.iter().any(|(grid, _)| grid.iter().max() == Some(&grid[axis])));
        }
    }

    #[test]
    fn larger_grids_are_as_awkward() {
        assert_eq!([211, 150, 64, 256].map(|length| scaled(length, 2048)), [1683, 1206, 512, 2048]);
    }

    #[test]
    fn a_fussy_program_still_gets_enough_sizes_after_few_refusals() {
        type Takes = fn(&[u64], u64) -> bool;
        let programs: [(Takes, usize); 7] = [
            (|n, _| n.iter().all(|length| length % 2 == 0), 12),
            (|n, ranks| n[2] % ranks == 0, 12),
            (|n, ranks| n.iter().all(|length| length % 16 == 0) && ranks.is_power_of_two(), 11),
            (|_, ranks| ranks <= 2, 12),
            (|n, _| n.iter().all(|length| length.is_power_of_two()), 10),
            (|n, _| n.iter().all(|length| (length - 1).is_power_of_two()), 9),
            (|n, _| n[0] == n[1] && n[1] == n[2], 11),
        ];
        for (index, (takes, fewest)) in programs.into_iter().enumerate() {
            let (taken, refused) = taken(&[1, 2, 3, 4, 6, 8], takes);
            assert!(taken.len() >= fewest && refused <= 45, "program {index}: {refused} refused, and {taken:?}");
        }
        assert!(taken(&[1, 2], |_, _| false).0.is_empty());
    }
}
