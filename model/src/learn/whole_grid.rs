//! Finds the buffers that grow with the whole grid, such as a field that one rank gathers for output.
//!
//! They are slight on a few ranks, and can outgrow all else on thousands.

use super::{bound::times, expression::Expression, timeline::Timeline, vocabulary::volume};

/// Rounding a coarse grid's lengths moves its share of a small one by up to this factor.
const SCATTER: f64 = 2.0;
/// And that of a large one by less than this.
const ROUNDING: f64 = 1.15;

/// A slot's bytes for each point of the grid, in the larger runs, if it follows the grid and not a rank's share of it.
pub(super) fn per_point(timeline: &Timeline, slot: usize) -> Option<f64> {
    let seen = timeline.slots[slot].iter().zip(&timeline.samples).filter_map(|(seen, sample)| {
        let points = sample.point.grid.points() as f64;
        Some((points, (*seen)?.buffer()?.bytes.get() as f64 / points, f64::from(sample.point.ranks)))
    });
    let seen = Vec::from_iter(seen);
    let most = |value: fn(&(f64, f64, f64)) -> f64| seen.iter().map(value).fold(0.0, f64::max);
    let spread = |value: fn(&(f64, f64, f64)) -> f64| most(value) / seen.iter().map(value).fold(f64::MAX, f64::min);
    let (of_grid, of_share) = (spread(|&(_, each, _)| each), spread(|&(_, each, ranks)| each * ranks));
    let is_shown = spread(|&(points, ..)| points) >= SCATTER * SCATTER;
    let largest = most(|&(points, ..)| points);
    let larger = seen.iter().filter(|(points, ..)| points * 2.0 >= largest).map(|&(_, each, _)| each);
    (is_shown && of_grid <= SCATTER && of_share > 1.5 * of_grid).then(|| larger.fold(0.0, f64::max))
}

/// What is expected of buffers with so many bytes for each point, and the top of their range.
pub(super) fn sizes(per_point: f64, axes: usize) -> [Expression; 2] {
    [per_point, per_point * ROUNDING].map(|each| times(each, volume(axes)))
}
