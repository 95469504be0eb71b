//! How the grid is split among the ranks, for entries that leave that to gridroom.

use crate::{demand::Refusal, factors::dims_create, keys::words, phrases};

words! {
    /// How many of the first axes are split.
    pub(super) enum Split {
        Slab = "slab",
        Pencil = "pencil",
        Block = "block",
    }
}

impl Split {
    pub fn axes(self) -> usize {
        match self {
            Self::Slab => 1,
            Self::Pencil => 2,
            Self::Block => 3,
        }
    }
}

/// One rank's part of the grid.
pub(super) struct Share<'a> {
    pub grid: &'a [u64],
    pub parts: &'a [u64],
    pub local: &'a [u64],
}

impl Share<'_> {
    /// The first of the axes at the end that are whole on every rank.
    pub fn first_whole_axis(&self) -> usize {
        self.parts.iter().rposition(|&parts| parts > 1).map_or(0, |axis| axis + 1)
    }

    /// What `extents` become as each split axis from `first` on is made whole by a transpose, the last
    /// axis first. Each comes with that axis. There are none if the grid's last axis is split.
    pub fn transposes(&self, mut extents: Vec<u64>, first: usize) -> Vec<(usize, Vec<u64>)> {
        let end = Some(self.first_whole_axis()).filter(|&end| end < self.grid.len()).unwrap_or(0);
        let transpose = |axis: usize| {
            extents[axis + 1] = extents[axis + 1].div_ceil(self.parts[axis]);
            extents[axis] = self.grid[axis];
            (axis, extents.clone())
        };
        (first..end).rev().map(transpose).collect()
    }
}

/// Ranks along each axis of `grid`: those `given`, or else by `split`.
pub(super) fn parts(grid: &[u64], given: Option<Vec<u64>>, split: Split, ranks: u32) -> Result<Vec<u64>, Refusal> {
    let mut parts = given.unwrap_or_else(|| dims_create(ranks.into(), (split.axes()).min(grid.len())));
    parts.resize(grid.len(), 1);
    if parts.iter().fold(1u64, |product, &along| product.saturating_mul(along)) != u64::from(ranks) {
        let reason = format!("`process_grid` is {}, which is not {ranks} ranks.", phrases::extents(&parts));
        return Err(Refusal::new("ranks_disagree", reason));
    }
    match grid.iter().zip(&parts).find(|(points, parts)| parts > points) {
        Some((points, parts)) => Err(Refusal::new(
            "too_few_planes",
            format!("An axis of {points} points cannot be split among {parts} ranks."),
        )),
        None => Ok(parts),
    }
}

/// The extents of the fullest rank, and of the thinner ones if they may cost more.
pub(super) fn extents(grid: &[u64], parts: &[u64], with_thinner: bool) -> Vec<Vec<u64>> {
    let mut kinds = vec![grid.iter().zip(parts).map(|(points, &parts)| points.div_ceil(parts)).collect::<Vec<_>>()];
    for (axis, (points, &parts)) in grid.iter().zip(parts).enumerate() {
        if with_thinner && !points.is_multiple_of(parts) {
            let known = kinds.len();
            kinds.extend_from_within(..);
            kinds[known..].iter_mut().for_each(|local| local[axis] -= 1);
        }
    }
    kinds
}
