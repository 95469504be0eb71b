//! Finds a size that is a product with one factor for each axis. Every factor must divide the size in every run,
//! which leaves few to combine.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    exact::{Fit, Rows, Solver, bits, linear},
    expression::{
        Expression::{self, Number},
        Function, Point, ceil_div,
    },
    vocabulary::{Length, Takes, Term, Vocabulary, varies},
};
use crate::{Grid, factors::gcd};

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
/// The factors of one axis that are tried in turn. The others can only be what is left at the end.
const MOST_FACTORS: usize = 16;
/// The products that are tried in one layout.
const MOST_PRODUCTS: usize = 5000;

/// A spelling that costs this much more than the cheapest is not believed.
const RIVAL: u32 = 6;
/// What a halo or a level costs if no other axis has it.
const UNLIKE: u32 = 3;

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

/// The factors of one axis in one layout.
struct Choices<'a> {
    /// Those that explain most.
    first: Vec<&'a Factor>,
    /// All, by their values without a common divisor.
    by_values: BTreeMap<Vec<i64>, &'a Factor>,
}

struct Search<'a> {
    /// Each scalar and condition with its rows, and whether it is a condition.
    settings: Vec<(&'a Term, Vec<i64>, bool)>,
    products: usize,
    /// The cost, each axis's factor, and what is left of the size.
    best: Option<(u32, Vec<Option<&'a Factor>>, Expression)>,
}

pub(super) fn product(solver: &Solver, rows: &Rows) -> Option<Fit> {
    let vocabulary = solver.vocabulary;
    let factors: Vec<_> = vocabulary.lengths.iter().map(|lengths| factors(lengths, rows)).collect();
    let settings =
        [(&vocabulary.scalars, false), (&vocabulary.conditions, true)].into_iter().filter(|_| rows.runs.len() > 3);
    let settings =
        settings.flat_map(|(terms, is_condition)| terms.iter().map(move |term| (term, rows.of(term), is_condition)));
    let mut search = Search { settings: settings.collect(), products: 0, best: None };
    // Splits of different layouts could together share the grid among more ranks than there are.
    let mut layouts = Vec::from_iter(
        vocabulary.layouts.iter().map(|(layout, cost)| (layout, if solver.uses(layout) { 0 } else { *cost })),
    );
    layouts.sort_by_key(|(_, cost)| *cost);
    for (layout, cost) in layouts {
        let own = factors.iter().enumerate().map(|(axis, factors)| {
            let parts = layout.get(axis).and_then(Option::as_ref);
            let split = vocabulary.splits.iter().position(|split| Some(&split.expression) == parts);
            let mut all: Vec<_> =
                factors.iter().filter(|factor| factor.split == split || factor.split.is_none()).collect();
            all.sort_by_key(|factor| (factor.spellings[0].cost, factor.split.is_none()));
            let mut seen = BTreeSet::new();
            all.retain(|factor| seen.insert(&factor.values));
            let by_values = all.iter().rev().map(|&factor| (reduced(&factor.values), factor)).collect();
            all.sort_by_cached_key(|factor| {
                2 * i64::from(factor.spellings[0].cost) - i64::from(bits(&reduced(&factor.values)))
            });
            all.truncate(MOST_FACTORS);
            Choices { first: all, by_values }
        });
        search.products = 0;
        search.combine(&Vec::from_iter(own), &mut Vec::new(), &rows.values, cost);
    }
    let (cost, factors, scale) = search.best?;
    Some(write(&Vec::from_iter(factors.into_iter().flatten()), scale, cost, vocabulary))
}

fn reduced(values: &[i64]) -> Vec<i64> {
    let unit = values.iter().fold(0, |unit, &value| gcd(unit, value as u64)).max(1) as i64;
    values.iter().map(|value| value / unit).collect()
}

/// A step that a single run shows may as well be chance.
fn is_telling(values: &[i64]) -> bool {
    let others = |value: &i64| values.iter().filter(|other| *other != value).count();
    values.iter().take(2).all(|value| others(value) > usize::from(values.len() > 3))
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
    found.into_iter().filter(|((_, values), _)| is_telling(values)).map(factor).collect()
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
        let others =
            || factors.iter().enumerate().filter(|(other, _)| *other != index).map(|(_, other)| &other.spellings[0]);
        let is_halved = |spelling: &Spelling| {
            spelling.length.contains(&|part| matches!(part, Expression::Call(Function::Halve | Function::HalveUp, _)))
        };
        let cost = |spelling: &&Spelling| {
            let has_own_halo = spelling.halo == 0 || others().all(|other| other.halo != spelling.halo);
            let has_own_level = others().all(|other| is_halved(other) != is_halved(spelling));
            spelling.cost + UNLIKE * (u32::from(has_own_halo) + u32::from(has_own_level))
        };
        let blocks = |spelling: &Spelling| spelling.length.clone().with(Function::CeilDiv, spelling.block);
        let total =
            |spelling: &&Spelling| trials.iter().map(|trial| i128::from(blocks(spelling).most_at(trial))).sum::<i128>();
        let likeliest = spellings.iter().min_by_key(cost).unwrap_or(&spellings[0]);
        let has_setting =
            |spelling: &Spelling| spelling.length.contains(&|part| matches!(part, Expression::Parameter(..)));
        let is_rival = |other: &&Spelling| {
            other.length != likeliest.length
                && is_halved(other) == is_halved(likeliest)
                && has_setting(other) == has_setting(likeliest)
        };
        let rival =
            spellings.iter().filter(is_rival).max_by_key(total).filter(|rival| total(rival) > total(&likeliest));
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
    fn is_beaten(&self, cost: u32) -> bool {
        self.best.as_ref().is_some_and(|(best, ..)| *best <= cost)
    }

    fn combine(&mut self, axes: &[Choices<'a>], chosen: &mut Vec<Option<&'a Factor>>, left: &[i64], cost: u32) {
        if self.products > MOST_PRODUCTS || self.is_beaten(cost) {
            return;
        }
        let Some(choices) = axes.get(chosen.len()) else { return self.finish(axes, chosen, left, cost) };
        chosen.push(None);
        self.combine(axes, chosen, left, cost);
        chosen.pop();
        let divides = |factor: &&&Factor| left.iter().zip(&factor.values).all(|(left, own)| left % own == 0);
        for &factor in choices.first.iter().filter(divides) {
            let left: Vec<_> = left.iter().zip(&factor.values).map(|(left, own)| left / own).collect();
            chosen.push(Some(factor));
            self.combine(axes, chosen, &left, cost + factor.spellings[0].cost);
            chosen.pop();
        }
    }

    /// What is left must be a number, follow from one setting, or be a factor of an axis that has none yet.
    fn finish(&mut self, axes: &[Choices<'a>], chosen: &[Option<&'a Factor>], left: &[i64], cost: u32) {
        self.products += 1;
        if let Some((scale, more)) = self.explain(left).filter(|(_, more)| !self.is_beaten(cost + more)) {
            self.best = Some((cost + more, chosen.into(), scale));
        }
        if !chosen.iter().any(Option::is_none) {
            return;
        }
        let wanted = reduced(left);
        for (axis, choices) in axes.iter().enumerate().filter(|(axis, _)| chosen[*axis].is_none()) {
            let Some(&last) = choices.by_values.get(&wanted).filter(|last| left[0] % last.values[0] == 0) else {
                continue;
            };
            let (mut all, cost) = (chosen.to_vec(), cost + last.spellings[0].cost);
            all[axis] = Some(last);
            if !self.is_beaten(cost) {
                self.best = Some((cost, all, Number(left[0] / last.values[0])));
            }
        }
    }

    fn explain(&self, left: &[i64]) -> Option<(Expression, u32)> {
        if !varies(left) {
            return Some((Number(left[0]), 0));
        }
        self.settings.iter().find_map(|(term, values, is_condition)| {
            let ([slope], start) = linear(left, [values])?;
            let expression = match is_condition {
                true => Number(start + slope).when(term.expression.clone(), start),
                false if slope > 0 && start + slope >= 0 => Number(slope) * term.expression.clone() + start,
                false => return None,
            };
            Some((expression, term.cost + 4))
        })
    }
}
