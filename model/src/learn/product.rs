//! Finds a size that is a product with one factor for each axis. Every factor must divide the size in every run,
//! which leaves few to combine.

use std::collections::BTreeSet;

use super::{
    exact::{Fit, Rows, bits, linear},
    expression::{
        Expression::{self, Number},
        Function, ceil_div,
    },
    vocabulary::{Vocabulary, varies},
};

/// What may be added to a length, with its cost.
const HALOS: [(i64, u32); 18] = [
    (0, 0),
    (2, 2),
    (1, 2),
    (4, 3),
    (6, 3),
    (8, 4),
    (3, 4),
    (-1, 4),
    (5, 5),
    (7, 5),
    (10, 5),
    (12, 5),
    (-2, 5),
    (9, 6),
    (14, 6),
    (16, 6),
    (32, 7),
    (64, 7),
];
const PITCHES: [i64; 9] = [32, 16, 8, 64, 128, 4, 2, 256, 512];
const PITCH_COST: u32 = 4;
/// The factors of one axis that are combined.
const MOST_FACTORS: usize = 24;
const MOST_PRODUCTS: usize = 4000;

struct Factor {
    length: Expression,
    /// The length counts in whole blocks of this many.
    block: i64,
    cost: u32,
    values: Vec<i64>,
}

struct Search<'a> {
    vocabulary: &'a Vocabulary,
    rows: &'a Rows,
    products: usize,
    best: Option<Fit>,
}

/// `is_used` tells the splits that other sizes have shown, which cost nothing more.
pub(super) fn product(vocabulary: &Vocabulary, is_used: &[bool], rows: &Rows) -> Option<Fit> {
    let factors: Vec<_> = (0..vocabulary.lengths.len()).map(|axis| factors(vocabulary, is_used, axis, rows)).collect();
    let mut search = Search { vocabulary, rows, products: 0, best: None };
    search.combine(&factors, &mut Vec::new(), &rows.values, 0);
    search.best
}

fn factors(vocabulary: &Vocabulary, is_used: &[bool], axis: usize, rows: &Rows) -> Vec<Factor> {
    let mut found = Vec::new();
    for length in &vocabulary.lengths[axis] {
        let split = length.split.filter(|&split| !is_used[split]).map_or(0, |split| vocabulary.splits[split].cost);
        let mut consider =
            |cost: u32, block: i64, value: &dyn Fn(i64) -> i64, written: &dyn Fn(Expression) -> Expression| {
                let values = rows.runs.iter().map(|&run| value(length.term.values[run].min(i64::MAX / 2)));
                if values.clone().zip(&rows.values).all(|(factor, size)| factor > 0 && size % factor == 0) {
                    let (length, cost) = (written(length.term.expression.clone()), length.term.cost + split + cost);
                    found.push(Factor { length, block, cost, values: values.collect() });
                }
            };
        for (halo, cost) in HALOS {
            let grown = |length: Expression| match length + halo {
                shrunk if halo < 0 => shrunk.with(Function::Max, 0),
                grown => grown,
            };
            consider(cost, 1, &|length| length + halo, &grown);
            for pitch in PITCHES.into_iter().filter(|_| length.is_paddable) {
                consider(cost + PITCH_COST, pitch, &|length| ceil_div(length + halo, pitch), &grown);
                if (1..pitch.min(9)).contains(&halo) {
                    let padded = |length: Expression| length.with(Function::RoundUp, pitch) + halo;
                    consider(cost + PITCH_COST + 2, 1, &|length| ceil_div(length, pitch) * pitch + halo, &padded);
                }
            }
        }
    }
    found.sort_by_key(|factor| factor.cost);
    let mut seen = BTreeSet::new();
    found.retain(|factor| varies(&factor.values) && seen.insert(factor.values.clone()));
    found.sort_by_cached_key(|factor| i64::from(factor.cost) - i64::from(bits(&factor.values)));
    found.truncate(MOST_FACTORS);
    found
}

impl Search<'_> {
    fn combine<'f>(&mut self, rest: &'f [Vec<Factor>], chosen: &mut Vec<&'f Factor>, left: &[i64], cost: u32) {
        if self.products > MOST_PRODUCTS || self.best.as_ref().is_some_and(|best| best.cost <= cost) {
            return;
        }
        let Some((factors, rest)) = rest.split_first() else {
            self.products += 1;
            return self.finish(chosen, left, cost);
        };
        for factor in factors.iter().filter(|factor| left.iter().zip(&factor.values).all(|(left, own)| left % own == 0))
        {
            let left: Vec<_> = left.iter().zip(&factor.values).map(|(left, own)| left / own).collect();
            chosen.push(factor);
            self.combine(rest, chosen, &left, cost + factor.cost);
            chosen.pop();
        }
        self.combine(rest, chosen, left, cost);
    }

    /// What is left must be a number, or follow from one setting.
    fn finish(&mut self, chosen: &[&Factor], left: &[i64], cost: u32) {
        let Some((mut scale, more)) = self.explain(left) else { return };
        let mut factors = Vec::new();
        for &Factor { ref length, block, .. } in chosen.iter().copied() {
            factors.push(match &mut scale {
                Number(bytes) if *bytes % block == 0 => {
                    *bytes /= block;
                    length.clone().with(Function::RoundUp, block)
                }
                _ => length.clone().with(Function::CeilDiv, block),
            });
        }
        if self.best.as_ref().is_none_or(|best| cost + more < best.cost) {
            self.best = Some(Fit::exact(scale * factors.into_iter().product::<Expression>(), cost + more));
        }
    }

    fn explain(&self, left: &[i64]) -> Option<(Expression, u32)> {
        if !varies(left) {
            return Some((Number(left[0]), 0));
        } else if left.len() < 4 {
            return None;
        }
        let Vocabulary { scalars, conditions, .. } = self.vocabulary;
        let all = scalars.iter().map(|term| (term, false)).chain(conditions.iter().map(|term| (term, true)));
        all.into_iter().find_map(|(term, is_condition)| {
            let ([slope], start) = linear(left, [&self.rows.of(term)])?;
            let expression = match is_condition {
                true => Number(start + slope).when(term.expression.clone(), start),
                false if slope > 0 && start + slope >= 0 => Number(slope) * term.expression.clone() + start,
                false => return None,
            };
            Some((expression, term.cost + 4))
        })
    }
}
