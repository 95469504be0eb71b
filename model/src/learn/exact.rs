//! Finds the simplest whole-number formula that gives a size in every run, if the runs say much more than it does.

use std::collections::BTreeSet;

use super::{
    expression::{
        Expression::{self, Number},
        Function,
    },
    product::product,
    vocabulary::{Layout, Term, Vocabulary, varies},
};
use crate::factors::gcd;

/// The bits by which the runs must outweigh a formula.
const SPARE_BITS: u32 = 4;
/// A product that costs no more is not set against other forms.
const PLAINLY_RIGHT: u32 = 6;
/// How many sizes in a row may be tried as sums in vain, which takes longest.
const MOST_SUMS: usize = 8;
/// The costliest shape in a sum.
const PLAIN_SHAPE: u32 = 8;

/// Some allocators round every request to this.
const PAGE: i64 = 2 << 20;

/// What was seen of one quantity: at most one value for each different run.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rows {
    pub runs: Vec<usize>,
    pub values: Vec<i64>,
}

impl Rows {
    pub fn new(values: impl IntoIterator<Item = Option<i64>>) -> Self {
        let (runs, values) = values.into_iter().enumerate().filter_map(|(run, value)| Some((run, value?))).unzip();
        Self { runs, values }
    }

    pub fn of(&self, term: &Term) -> Vec<i64> {
        self.runs.iter().map(|&run| term.values[run]).collect()
    }

    pub fn agree_with(&self, values: &[i64]) -> bool {
        self.runs.iter().zip(&self.values).all(|(&run, &value)| values[run] == value)
    }

    fn only(&self, keeps: impl Fn(usize) -> bool) -> Self {
        let (runs, values) = self.runs.iter().zip(&self.values).filter(|(run, _)| keeps(**run)).unzip();
        Self { runs, values }
    }

    fn unit(&self) -> i64 {
        self.values.iter().fold(0, |unit, &value| gcd(unit, value as u64)).max(1) as i64
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Fit {
    pub expression: Expression,
    pub cost: u32,
    /// The most that it may be, where the runs allow more than one formula.
    pub high: Option<Expression>,
}

impl Fit {
    pub fn top(&self) -> &Expression {
        self.high.as_ref().unwrap_or(&self.expression)
    }

    pub fn exact(expression: Expression, cost: u32) -> Self {
        Self { expression, cost, high: None }
    }
}

/// The forms to try.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Effort {
    OnePiece,
    /// A choice between two formulas, or their sum.
    Pieces,
}

pub(super) struct Solver<'a> {
    pub vocabulary: &'a Vocabulary,
    /// Which of the splits some formula has.
    is_used: Vec<bool>,
    sums: usize,
}

impl<'a> Solver<'a> {
    pub fn new(vocabulary: &'a Vocabulary) -> Self {
        Self { vocabulary, is_used: vec![false; vocabulary.splits.len()], sums: 0 }
    }

    /// Whether some formula has shown the splits of `layout`.
    pub fn uses(&self, layout: &Layout) -> bool {
        let splits = self.vocabulary.splits.iter().zip(&self.is_used);
        let mut own = splits
            .filter(|(split, _)| {
                layout.contains(&Some(split.expression.clone())) && split.values.iter().any(|&parts| parts > 1)
            })
            .peekable();
        own.peek().is_some() && own.all(|(_, is_used)| *is_used)
    }

    pub fn solve(&mut self, rows: &Rows) -> Option<Fit> {
        self.solve_with(rows, Effort::OnePiece).or_else(|| self.solve_with(rows, Effort::Pieces))
    }

    pub fn solve_with(&mut self, rows: &Rows, effort: Effort) -> Option<Fit> {
        let rows = &self.without_reruns(rows)?;
        let fit = match effort {
            Effort::OnePiece => self.in_one_piece(rows),
            Effort::Pieces => self.in_two_pieces(rows).or_else(|| self.sum(rows)),
        }?;
        for (is_used, split) in self.is_used.iter_mut().zip(&self.vocabulary.splits) {
            let divides_by = |part: &Expression| matches!(part, Expression::Call(Function::CeilDiv | Function::Divide, of) if of[1] == split.expression);
            *is_used |= fit.expression.contains(&divides_by);
        }
        Some(fit)
    }

    /// Nothing, if one run gave two sizes.
    fn without_reruns(&self, rows: &Rows) -> Option<Rows> {
        let runs = &self.vocabulary.runs;
        let seen: BTreeSet<_> = rows.runs.iter().map(|&run| &runs[run]).zip(&rows.values).collect();
        let first = rows.only(|run| rows.runs.iter().all(|&other| other >= run || runs[other] != runs[run]));
        (first.runs.len() == seen.len()).then_some(first)
    }

    fn in_one_piece(&self, rows: &Rows) -> Option<Fit> {
        if !varies(&rows.values) {
            let is_shown = rows.runs.len() >= 3 || rows.runs.len() == self.vocabulary.runs.len() && rows.runs.len() > 1;
            return is_shown.then(|| Fit::exact(Number(rows.values[0]), 0));
        } else if rows.runs.len() < 3 {
            return None;
        }
        let product = product(self, rows);
        let is_plain = product.as_ref().is_some_and(|product| product.cost <= PLAINLY_RIGHT);
        let shapes = self.vocabulary.shapes.iter().filter(|_| !is_plain);
        let others = shapes.flat_map(|shape| [scaled(rows, shape), rounded(rows, shape)]).flatten();
        product.into_iter().chain(others).min_by_key(|fit| fit.cost).filter(|fit| is_shown(rows, fit))
    }

    fn in_two_pieces(&self, rows: &Rows) -> Option<Fit> {
        self.vocabulary.conditions.iter().filter(|condition| condition.cost <= 3).find_map(|condition| {
            let [yes, no] = [1, 0].map(|holds| rows.only(|run| condition.values[run] == holds));
            if yes.runs.len().min(no.runs.len()) < 3 {
                return None;
            }
            let (yes, no) = (self.in_one_piece(&yes)?, self.in_one_piece(&no)?);
            let either = |yes: &Expression, no: &Expression| yes.clone().when(condition.expression.clone(), no.clone());
            let high = (yes.high.is_some() || no.high.is_some()).then(|| either(yes.top(), no.top()));
            Some(Fit {
                expression: either(&yes.expression, &no.expression),
                cost: yes.cost + no.cost + condition.cost,
                high,
            })
        })
    }

    /// Two shapes and a constant.
    fn sum(&mut self, rows: &Rows) -> Option<Fit> {
        if rows.runs.len() < 5 || self.sums >= MOST_SUMS {
            return None;
        }
        self.sums += 1;
        let shapes: Vec<_> = self
            .vocabulary
            .shapes
            .iter()
            .filter(|shape| shape.cost <= PLAIN_SHAPE)
            .map(|shape| (shape, rows.of(shape)))
            .collect();
        let mut best: Option<Fit> = None;
        for (index, (first, x)) in shapes.iter().enumerate() {
            for (second, z) in &shapes[..index] {
                let cost = first.cost + second.cost + 16;
                if best.as_ref().is_some_and(|best| best.cost <= cost) {
                    break;
                } else if let Some(([a, b], start)) =
                    linear(&rows.values, [z, x]).filter(|([a, b], _)| *a > 0 && *b > 0)
                {
                    let sum = Number(a) * second.expression.clone() + Number(b) * first.expression.clone();
                    best = Some(Fit::exact(plus(sum, start), cost));
                }
            }
        }
        best.filter(|fit| is_shown(rows, fit)).inspect(|_| self.sums -= 1)
    }

    /// Allows for more sums, when another kind of size begins.
    pub fn renew_sums(&mut self) {
        self.sums = 0;
    }
}

/// Never below zero.
pub(super) fn plus(expression: Expression, constant: i64) -> Expression {
    if constant < 0 { (expression + constant).with(Function::Max, 0) } else { expression + constant }
}

fn is_shown(rows: &Rows, fit: &Fit) -> bool {
    let unit = rows.unit();
    bits(&Vec::from_iter(rows.values.iter().map(|value| value / unit))) >= fit.cost + SPARE_BITS
}

/// What it takes to write these numbers.
pub(super) fn bits(values: &[i64]) -> u32 {
    values.iter().map(|&value| value.saturating_add(1).max(1).ilog2()).sum()
}

/// The whole slopes and the constant that give `values` from one or two `terms`, if the rows fix them.
pub(super) fn linear<const N: usize>(values: &[i64], terms: [&Vec<i64>; N]) -> Option<([i64; N], i64)> {
    let step = |all: &[i64], row: usize| i128::from(all[row]) - i128::from(all[0]);
    let (x, z) = (terms[0], terms[N - 1]);
    let first = (1..values.len()).find(|&row| step(x, row) != 0)?;
    let (divisor, slopes) = if N == 1 {
        (step(x, first), [step(values, first), 0])
    } else {
        let cross =
            |a: &[i64], b: &[i64], row| (step(a, first) * step(b, row)).wrapping_sub(step(a, row) * step(b, first));
        let second = (1..values.len()).find(|&row| cross(x, z, row) != 0)?;
        (cross(x, z, second), [cross(values, z, second), cross(x, values, second)])
    };
    // Overflow cannot hide a difference that the check with the whole slopes then finds.
    let holds = |divisor: i128, [a, b]: [i128; 2], row| {
        a.wrapping_mul(step(x, row)).wrapping_add(b.wrapping_mul(step(z, row)))
            == divisor.wrapping_mul(step(values, row))
    };
    if !(1..values.len()).rev().all(|row| holds(divisor, slopes, row)) {
        return None;
    }
    let slopes =
        slopes.map(|slope| slope.checked_div(divisor).and_then(|slope| i64::try_from(slope).ok()).unwrap_or(0));
    let start =
        i128::from(values[0]) - i128::from(slopes[0]) * i128::from(x[0]) - i128::from(slopes[1]) * i128::from(z[0]);
    let is_whole = (1..values.len()).all(|row| holds(1, slopes.map(i128::from), row));
    Some((std::array::from_fn(|term| slopes[term]), start.try_into().ok().filter(|_| is_whole)?))
}

/// A multiple of a shape, and perhaps a constant.
fn scaled(rows: &Rows, shape: &Term) -> Option<Fit> {
    let ([slope], start) = linear(&rows.values, [&rows.of(shape)])?;
    let cost = shape.cost + if start == 0 { 2 } else { 8 };
    let is_shown = slope > 0 && (start == 0 || rows.runs.len() > 3);
    is_shown.then(|| Fit::exact(plus(Number(slope) * shape.expression.clone(), start), cost))
}

/// A multiple or a fraction of a shape, rounded to whole blocks.
fn rounded(rows: &Rows, shape: &Term) -> Option<Fit> {
    let (unit, points) = (rows.unit(), rows.of(shape));
    if rows.runs.len() < 4 || points.contains(&0) {
        return None;
    }
    // By chance, all sizes may be multiples of twice the block.
    let blocks = [unit, unit / 2].into_iter().filter(|block| *block > 0 && unit % block == 0);
    blocks.flat_map(|block| [(block, Rounding::Up), (block, Rounding::Down), (block, Rounding::Past)]).find_map(
        |(block, rounding)| {
            let (below, above) = if rounding == Rounding::Down { (0, block) } else { (block, 0) };
            let each = || rows.values.iter().zip(&points).map(|(&size, &points)| (size, points as f64));
            let least = each().map(|(size, points)| (size - below) as f64 / points).fold(0.0, f64::max);
            let most = each().map(|(size, points)| (size + above) as f64 / points).fold(f64::MAX, f64::min);
            if least > most {
                return None;
            }
            // Bytes for each point are a whole number, or else a few blocks serve so many points.
            let whole = (least.ceil() as i64..=most as i64).take(256).map(|bytes| (bytes, block));
            let fractions = (2..=12).chain((4..=16).map(|power| 1 << power));
            let fractions = fractions.map(|points| ((most * points as f64 / block as f64) as i64, points));
            let fits = |&(times, per): &(i64, i64)| {
                let spare = match rounding {
                    Rounding::Up => per - 1,
                    Rounding::Down => 0,
                    Rounding::Past => per,
                };
                let size =
                    |points: i64| (points.saturating_mul(times).saturating_add(spare) / per).saturating_mul(block);
                times > 0 && rows.values.iter().zip(&points).all(|(&seen, &points)| size(points) == seen)
            };
            let odd_bits = |times: i64| (times >> times.trailing_zeros()).ilog2();
            let all = whole.chain(fractions.filter(|(blocks, _)| *blocks < 16)).filter(fits);
            let (times, per) = all.min_by_key(|&(times, per)| (per != block, odd_bits(times)))?;
            let scaled = Number(times) * shape.expression.clone() + i64::from(rounding == Rounding::Past);
            let expression = match rounding {
                Rounding::Down => Number(block) * scaled.with(Function::Divide, per),
                _ if per != block => Number(block) * scaled.with(Function::CeilDiv, per),
                Rounding::Up if block % times == 0 && block.count_ones() > 1 => {
                    Number(times) * shape.expression.clone().with(Function::RoundUp, block / times)
                }
                _ => scaled.with(Function::RoundUp, block),
            };
            // Large blocks hide how much more it could be.
            let hidden = ((most * per as f64 / (times as f64 * block as f64) - 1.0) * 1000.0) as i64;
            let high = (hidden > 1).then(|| expression.clone().with(Function::CeilDiv, 1000) * (hidden + 1001));
            let cost = shape.cost
                + 4 * u32::from(block != PAGE)
                + odd_bits(times) / 2
                + 2 * u32::from(per != block)
                + 2 * u32::from(rounding != Rounding::Up);
            Some(Fit { expression, cost, high })
        },
    )
}

#[derive(Clone, Copy, PartialEq)]
enum Rounding {
    Up,
    Down,
    /// Up, after a few bytes are added.
    Past,
}
