//! Sorts the arrays into families that have one formula each.

use std::collections::BTreeMap;

use super::{
    exact::{Effort, Fit, Rows, Solver},
    expression::{
        Expression::{self, Call, Level, Number, Rank, Ranks},
        Function, Point,
    },
    roles::Role,
    timeline::{Sample, Seen, Timeline},
    vocabulary::Vocabulary,
};
use crate::{Grid, recording::format::TakeKind};

/// The different sizes that a formula is sought for, largest first. The others are bounded together.
const MOST_SEARCHES: usize = 400;

/// The levels below a multigrid's first coarse one that are recognised.
const MOST_LEVELS: i64 = 7;

pub(super) struct Family {
    pub fit: Fit,
    pub kind: Option<TakeKind>,
    /// Its size in each run.
    pub values: Vec<i64>,
    /// If it is a coarser level of a multigrid, the family of the first one.
    pub level_of: Option<usize>,
}

pub(super) struct Sizes {
    pub families: Vec<Family>,
    /// Each slot's family, if it is an array that has one.
    pub of_slot: Vec<Option<usize>>,
    /// For a slot that holds different arrays in different samples, the family in each.
    pub of_mixed: BTreeMap<usize, Vec<Option<usize>>>,
}

impl Sizes {
    pub fn find(timeline: &Timeline, roles: &[Role], solver: &mut Solver) -> Self {
        let vocabulary = solver.vocabulary;
        let mut columns = BTreeMap::<_, Vec<_>>::new();
        for slot in (0..roles.len()).filter(|&slot| roles[slot].is_array) {
            let mut most = vec![None; vocabulary.runs.len()];
            let mut kind = None;
            for (sample, seen) in timeline.samples.iter().zip(&timeline.slots[slot]) {
                let Some(buffer) = seen.and_then(|seen| seen.buffer()) else { continue };
                most[sample.run] = most[sample.run].max(Some(buffer.bytes.get() as i64));
                kind = buffer.kind.filter(|kind| matches!(kind, TakeKind::Managed | TakeKind::Async));
            }
            columns.entry((Rows::new(most), kind)).or_default().push(slot);
        }
        let mut columns = Vec::from_iter(columns);
        // Those that were seen most teach the splits and families that the others are then tried on.
        columns.sort_by_cached_key(|((rows, _), _)| {
            std::cmp::Reverse(rows.values.iter().map(|&value| i128::from(value)).sum::<i128>())
        });
        let mut sizes = Self { families: Vec::new(), of_slot: vec![None; roles.len()], of_mixed: BTreeMap::new() };
        let mut searches = 0..MOST_SEARCHES;
        for search in [Some(Effort::OnePiece), Some(Effort::Pieces), None] {
            for ((rows, kind), slots) in &columns {
                if sizes.of_slot[slots[0]].is_some() || sizes.of_mixed.contains_key(&slots[0]) {
                    continue;
                }
                let mut family = sizes.known(rows, *kind);
                if family.is_none() && sizes.mix(rows, *kind, slots, timeline) {
                    continue;
                }
                let effort = search.filter(|_| family.is_none() && (rows.runs.len() < 3 || searches.next().is_some()));
                if let Some(fit) = effort.and_then(|effort| solver.solve_with(rows, effort)) {
                    family = Some(sizes.add(fit, *kind, vocabulary));
                }
                slots.iter().for_each(|&slot| sizes.of_slot[slot] = family);
            }
        }
        for (index, family) in sizes.families.iter_mut().enumerate() {
            let slots = timeline.slots.iter().zip(&sizes.of_slot).filter(|(_, own)| **own == Some(index));
            let seen = slots.flat_map(|(slot, _)| timeline.samples.iter().zip(slot));
            let seen = seen.filter_map(|(sample, seen)| Some((&sample.point, (*seen)?.buffer()?.bytes.get() as i64)));
            if family.level_of.is_none() {
                family.fit.expression = for_each_rank(&family.fit.expression, seen);
            }
        }
        sizes
    }

    /// Gives `slots` a family in each sample, if every run has a size that some family has there.
    fn mix(&mut self, rows: &Rows, kind: Option<TakeKind>, slots: &[usize], timeline: &Timeline) -> bool {
        let seen = || rows.runs.iter().zip(&rows.values);
        let matches = |family: &Family| seen().filter(|(run, value)| family.values[**run] == **value).count();
        let mut likely: Vec<_> = self.families.iter().enumerate().filter(|(_, family)| family.kind == kind).collect();
        likely.sort_by_cached_key(|(_, family)| std::cmp::Reverse(matches(family)));
        if !seen().all(|(&run, &value)| likely.iter().any(|(_, family)| family.values[run] == value)) {
            return false;
        }
        for &slot in slots {
            // A rank with a thin share has a little less than its run's largest.
            let family = |(sample, seen): (&Sample, &Option<Seen>)| {
                let bytes = (*seen)?.buffer()?.bytes.get() as i64;
                let large_enough = || likely.iter().filter(|(_, family)| family.values[sample.run] >= bytes);
                let own = large_enough()
                    .find(|(_, family)| matches(family) > 0 && family.values[sample.run] - bytes <= bytes / 16);
                own.or(large_enough().min_by_key(|(_, family)| family.values[sample.run])).map(|(index, _)| *index)
            };
            self.of_mixed.insert(slot, timeline.samples.iter().zip(&timeline.slots[slot]).map(family).collect());
        }
        true
    }

    fn known(&self, rows: &Rows, kind: Option<TakeKind>) -> Option<usize> {
        self.families.iter().position(|family| family.kind == kind && rows.agree_with(&family.values))
    }

    /// Adds a family, and the coarser levels that it would have if it were of a multigrid.
    fn add(&mut self, fit: Fit, kind: Option<TakeKind>, vocabulary: &Vocabulary) -> usize {
        let family = |fit: Fit, level_of| Family {
            values: vocabulary.term(fit.expression.clone(), 0).values,
            fit,
            kind,
            level_of,
        };
        let first = self.families.len();
        let levels = (1..=MOST_LEVELS).map(|depth| coarser(&fit.expression, &Number(depth)));
        let levels: Vec<_> = levels
            .filter(|level| *level != fit.expression)
            .map(|level| family(Fit::exact(level, fit.cost), Some(first)))
            .collect();
        self.families.push(family(fit, None));
        self.families.extend(levels);
        first
    }
}

/// With each halved length halved `more` times again.
fn coarser(expression: &Expression, more: &Expression) -> Expression {
    expression.replaced(&|part| match part {
        Call(function @ (Function::Halve | Function::HalveUp), of) => {
            Some(of[0].clone().with(*function, more.clone() + of[1].clone()))
        }
        _ => None,
    })
}

/// The formula of all the levels from this one down.
pub(super) fn at_each_level(expression: &Expression) -> Expression {
    coarser(expression, &Level)
}

/// Each rank's own share of a slab in place of the largest, where that gives what every rank was `seen` to have.
pub(super) fn for_each_rank<'a>(
    largest: &Expression,
    seen: impl Iterator<Item = (&'a Point, i64)> + Clone,
) -> Expression {
    let shared = |index: Expression| {
        largest.replaced(&|part| match part {
            Call(Function::CeilDiv, of) if of[1] == Ranks => {
                Some(Function::Share.of([of[0].clone(), Ranks, index.clone()]))
            }
            _ => None,
        })
    };
    let candidates = [largest.clone(), shared(Rank), shared((Ranks + -1).with(Function::Subtract, Rank))];
    let is_right = |candidate: &Expression| seen.clone().all(|(point, value)| candidate.at(point) == value);
    candidates.into_iter().find(is_right).unwrap_or_else(|| largest.clone())
}

/// The power of the grid's side with which a size grows, at `point`.
pub(super) fn dimensions(expression: &Expression, point: &Point) -> usize {
    let at = |factor: u64| {
        let grid = Grid::new(&Vec::from_iter(point.grid.iter().map(|length| length * factor))).unwrap_or(point.grid);
        expression.at(&Point { grid, ..point.clone() }).max(1)
    };
    // Each dimension makes it four times larger.
    ((at(32).saturating_mul(2) / at(8)).max(1).ilog2() / 2) as usize
}
