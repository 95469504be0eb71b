//! Finds a size that is a product with one factor for each axis. Every factor must divide the size in every run,
//! which leaves few to combine.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    exact::{Fit, Rows, Solver, bits, linear},
    expression::{
        Expression::{self, Number},
        Function, Point, ceil_div,
    },
    vocabulary::{Length, Takes, Vocabulary, varies},
};
use crate::Grid;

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
/// The products that are tried in one layout.
const MOST_PRODUCTS: usize = 500;

/// A spelling that costs this much more than the cheapest is not believed.
const RIVAL: u32 = 6;
/// What a halo saves if another axis has it too.
const SAME_HALO: u32 = 3;

/// One way to write a factor.
struct Spelling {
    length: Expression,
    halo: i64,
    /// The length counts in whole blocks of this many.
    block: i64,
    cost: u32,
    /// The part of that which is for the bare length.
    bare_cost: u32,
}

/// The spellings that the runs cannot tell apart, cheapest first.
struct Factor {
    spellings: Vec<Spelling>,
    split: Option<usize>,
    values: Vec<i64>,
}

struct Search<'a> {
    vocabulary: &'a Vocabulary,
    rows: &'a Rows,
    products: usize,
    /// The cost, the factors, and what is left of the size.
    best: Option<(u32, Vec<&'a Factor>, Expression)>,
}

pub(super) fn product(solver: &Solver, rows: &Rows) -> Option<Fit> {
    let vocabulary = solver.vocabulary;
    let factors: Vec<_> = vocabulary.lengths.iter().map(|lengths| factors(lengths, rows)).collect();
    let mut search = Search { vocabulary, rows, products: 0, best: None };
    // Splits of different layouts could together share the grid among more ranks than there are.
    for (layout, cost) in &vocabulary.layouts {
        let own = factors.iter().enumerate().map(|(axis, factors)| {
            let parts = layout.get(axis).and_then(Option::as_ref);
            let split = vocabulary.splits.iter().position(|split| Some(&split.expression) == parts);
            let mut seen = BTreeSet::new();
            let own =
                [split, None].into_iter().flat_map(|split| factors.iter().filter(move |factor| factor.split == split));
            let mut own: Vec<_> = own.filter(|factor| seen.insert(&factor.values)).collect();
            own.sort_by_cached_key(|factor| i64::from(factor.spellings[0].cost) - i64::from(bits(&factor.values)));
            own.truncate(MOST_FACTORS);
            own
        });
        search.products = 0;
        search.combine(
            &Vec::from_iter(own),
            &mut Vec::new(),
            &rows.values,
            if solver.uses(layout) { 0 } else { *cost },
        );
    }
    let (cost, factors, scale) = search.best?;
    Some(write(&factors, scale, cost, vocabulary))
}

fn factors(lengths: &[Length], rows: &Rows) -> Vec<Factor> {
    let mut found = BTreeMap::<_, Vec<_>>::new();
    for Length { term, split, takes } in lengths {
        let mut consider = |halo: i64,
                            cost: u32,
                            block: i64,
                            value: &dyn Fn(i64) -> i64,
                            written: &dyn Fn(Expression) -> Expression| {
            let values = rows.runs.iter().map(|&run| value(term.values[run].min(i64::MAX / 2)));
            if values.clone().zip(&rows.values).all(|(factor, size)| factor > 0 && size % factor == 0) {
                let spelling = Spelling {
                    length: written(term.expression.clone()),
                    halo,
                    block,
                    cost: term.cost + cost,
                    bare_cost: term.cost,
                };
                found.entry((*split, values.collect::<Vec<_>>())).or_default().push(spelling);
            }
        };
        for (halo, cost) in HALOS.into_iter().filter(|(halo, _)| *halo == 0 || *takes != Takes::Pitch) {
            let grown = |length: Expression| match length + halo {
                shrunk if halo < 0 => shrunk.with(Function::Max, 0),
                grown => grown,
            };
            consider(halo, cost, 1, &|length| length + halo, &grown);
            for pitch in PITCHES.into_iter().filter(|_| *takes != Takes::Halo) {
                consider(halo, cost + PITCH_COST, pitch, &|length| ceil_div(length + halo, pitch), &grown);
                if (1..pitch.min(9)).contains(&halo) {
                    let padded = |length: Expression| length.with(Function::RoundUp, pitch) + halo;
                    consider(halo, cost + PITCH_COST + 2, 1, &|length| ceil_div(length, pitch) * pitch + halo, &padded);
                }
            }
        }
    }
    let factor = |((split, values), mut spellings): (_, Vec<Spelling>)| {
        spellings.sort_by_key(|spelling| spelling.cost);
        let Spelling { cost, bare_cost, .. } = spellings[0];
        spellings.retain(|spelling| spelling.cost <= cost + RIVAL && spelling.bare_cost <= bare_cost + 1);
        Factor { spellings, split, values }
    };
    found.into_iter().filter(|((_, values), _)| varies(values)).map(factor).collect()
}

/// The likeliest spelling, and a top that holds the others: a few runs do not fix the halo within a wide pitch.
fn write(factors: &[&Factor], mut scale: Expression, cost: u32, vocabulary: &Vocabulary) -> Fit {
    let widest = vocabulary.runs.iter().max_by_key(|run| run.ranks);
    let trials = widest.into_iter().flat_map(|run| {
        (0..128)
            .filter_map(|more| Some(Point { grid: Grid::new(&vec![448 + more; run.grid.len()]).ok()?, ..run.clone() }))
    });
    let trials: Vec<_> = trials.collect();
    let mut spelt = Vec::new();
    for (index, Factor { spellings, .. }) in factors.iter().enumerate() {
        let others = || {
            factors.iter().enumerate().filter(|(other, _)| *other != index).map(|(_, other)| other.spellings[0].halo)
        };
        let cost = |spelling: &&Spelling| {
            let is_shared = spelling.halo != 0 && others().any(|halo| halo == spelling.halo);
            spelling.cost + if is_shared { 0 } else { SAME_HALO }
        };
        let blocks = |spelling: &Spelling| spelling.length.clone().with(Function::CeilDiv, spelling.block);
        let total =
            |spelling: &&Spelling| trials.iter().map(|trial| i128::from(blocks(spelling).most_at(trial))).sum::<i128>();
        let likeliest = spellings.iter().min_by_key(cost).unwrap_or(&spellings[0]);
        let rival = spellings
            .iter()
            .filter(|_| spellings.len() > 1)
            .max_by_key(total)
            .filter(|rival| total(rival) > total(&likeliest));
        let top = rival.map(|rival| blocks(likeliest).with(Function::Max, blocks(rival)));
        spelt.push(match &mut scale {
            Number(bytes) if *bytes % likeliest.block == 0 => {
                *bytes /= likeliest.block;
                (
                    likeliest.length.clone().with(Function::RoundUp, likeliest.block),
                    top.map(|top| top * likeliest.block),
                )
            }
            _ => (blocks(likeliest), top),
        });
    }
    let tops = spelt.iter().map(|(own, top)| top.as_ref().unwrap_or(own).clone());
    let high = spelt.iter().any(|(_, top)| top.is_some()).then(|| scale.clone() * tops.product::<Expression>());
    Fit { expression: scale * spelt.into_iter().map(|(own, _)| own).product::<Expression>(), cost, high }
}

impl<'a> Search<'a> {
    fn combine(&mut self, rest: &[Vec<&'a Factor>], chosen: &mut Vec<&'a Factor>, left: &[i64], cost: u32) {
        let is_beaten = |search: &Self, cost| search.best.as_ref().is_some_and(|(best, ..)| *best <= cost);
        if self.products > MOST_PRODUCTS || is_beaten(self, cost) {
            return;
        }
        let Some((factors, rest)) = rest.split_first() else {
            self.products += 1;
            if let Some((scale, more)) = self.explain(left).filter(|(_, more)| !is_beaten(self, cost + more)) {
                self.best = Some((cost + more, chosen.clone(), scale));
            }
            return;
        };
        let divides = |factor: &&&Factor| left.iter().zip(&factor.values).all(|(left, own)| left % own == 0);
        for &factor in factors.iter().filter(divides) {
            let left: Vec<_> = left.iter().zip(&factor.values).map(|(left, own)| left / own).collect();
            chosen.push(factor);
            self.combine(rest, chosen, &left, cost + factor.spellings[0].cost);
            chosen.pop();
        }
        self.combine(rest, chosen, left, cost);
    }

    /// What is left must be a number, or follow from one setting.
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
