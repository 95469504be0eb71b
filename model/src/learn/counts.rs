//! Explains how many of something each rank has.

use std::collections::BTreeSet;

use super::{
    exact::{linear, plus},
    expression::{
        Expression::{self, Axis, Level, Number, Rank, Ranks},
        Function, Point,
    },
    vocabulary::{Term, Vocabulary, extents, is_split, neighbours, varies},
};

/// So many, where the condition holds.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Count {
    pub number: Expression,
    pub when: Option<Expression>,
}

impl From<i64> for Count {
    fn from(number: i64) -> Self {
        Self { number: Number(number), when: None }
    }
}

/// Terms with a value for each sample.
pub(super) struct Counter<'a> {
    pub vocabulary: &'a Vocabulary,
    points: Vec<&'a Point>,
    conditions: Vec<Term>,
    /// The conditions that are 1 or 0, and the numbers.
    terms: Vec<Term>,
}

impl<'a> Counter<'a> {
    pub fn new(vocabulary: &'a Vocabulary, points: Vec<&'a Point>) -> Self {
        let last = Ranks + -1;
        let of_runs = |terms: &[Term]| Vec::from_iter(terms.iter().map(|term| (term.expression.clone(), term.cost)));
        let mut conditions = of_runs(&vocabulary.conditions);
        let is_first = Rank.with(Function::Equal, 0);
        conditions.extend([
            (is_first.clone(), 2),
            (Rank.with(Function::Greater, 0), 3),
            (Rank.with(Function::Equal, last.clone()), 3),
            (Rank.with(Function::Less, last), 3),
            (is_first.with(Function::And, is_split(&Ranks)), 4),
            (Ranks.with(Function::Greater, 2), 6),
            (Rank.with(Function::Remainder, 2).with(Function::Equal, 0), 6),
            (Rank.with(Function::Remainder, 2).with(Function::Equal, 1), 6),
        ]);
        let mut numbers = of_runs(&vocabulary.scalars);
        numbers.push((neighbours(), 4));
        for (layout, cost) in &vocabulary.layouts {
            let cut = layout.iter().flatten().map(|parts| Number(1).when(is_split(parts), 0));
            numbers.push((cut.sum::<Expression>().named("cut_axes".into()), cost + 4));
            numbers.extend(extents(layout).into_iter().map(|extent| (extent, cost + 5)));
        }
        numbers.extend(conditions.iter().map(|(condition, cost)| (Number(1).when(condition.clone(), 0), cost + 1)));
        let mut counter = Self { vocabulary, points, conditions: Vec::new(), terms: Vec::new() };
        (counter.conditions, counter.terms) = (counter.distinct(conditions), counter.distinct(numbers));
        counter
    }

    fn distinct(&self, mut all: Vec<(Expression, u32)>) -> Vec<Term> {
        all.sort_by_key(|(_, cost)| *cost);
        let mut seen = BTreeSet::new();
        let terms =
            all.into_iter().map(|(expression, cost)| Term { values: self.values(&expression), expression, cost });
        terms.filter(|term| varies(&term.values) && seen.insert(term.values.clone())).collect()
    }

    fn values(&self, expression: &Expression) -> Vec<i64> {
        self.points.iter().map(|point| expression.at(point)).collect()
    }

    /// How many different runs have a sample that `counts`.
    fn runs(&self, counts: impl Fn(usize) -> bool) -> usize {
        let points = self.points.iter().enumerate().filter(|(sample, _)| counts(*sample));
        points.map(|(_, point)| (point.grid, point.ranks, &point.parameters)).collect::<BTreeSet<_>>().len()
    }

    /// A pattern that one run makes may be chance, unless its cause is an everyday one.
    fn is_shown(&self, term: &Term) -> bool {
        let apart_from = |value: &i64| self.runs(|sample| term.values[sample] != *value);
        term.cost <= 4 || term.values.iter().collect::<BTreeSet<_>>().into_iter().all(|value| apart_from(value) >= 2)
    }

    pub fn explain(&self, counts: &[i64]) -> Option<Count> {
        let most = *counts.iter().max()?;
        if !varies(counts) {
            return Some(most.into());
        }
        let gives = |term: &&Term| counts.iter().zip(&term.values).all(|(count, holds)| *count == most * holds);
        if let Some(condition) = self.conditions.iter().filter(gives).find(|term| self.is_shown(term)) {
            return Some(Count { number: Number(most), when: Some(condition.expression.clone()) });
        }
        let times = |slope: i64, term: &Term| match &term.expression {
            Expression::Call(Function::If, of) if slope > 0 => Some(Number(slope).when(of[0].clone(), 0)),
            Expression::Call(Function::If, of) => Some(Number(0).when(of[0].clone(), -slope) + slope),
            _ => (slope > 0).then(|| Number(slope) * term.expression.clone()),
        };
        let single = self.terms.iter().find_map(|term| {
            let ([slope], start) = linear(counts, [&term.values]).filter(|_| self.is_shown(term))?;
            match &term.expression {
                Expression::Call(Function::If, of) => Some(Number(start + slope).when(of[0].clone(), start)),
                _ => Some(plus(times(slope, term)?, start)),
            }
        });
        let everyday = || self.terms.iter().filter(|term| term.cost <= 4 && self.runs(|_| true) >= 5);
        let mut pairs = everyday().enumerate().flat_map(|(index, x)| everyday().take(index).map(move |z| (z, x)));
        let number = single.or_else(|| {
            pairs.find_map(|(x, z)| {
                let ([a, b], start) = linear(counts, [&x.values, &z.values])?;
                Some(plus(times(a, x)? + times(b, z)?, start))
            })
        })?;
        Some(Count { number, when: None })
    }

    /// The condition under which a plan is made. Libraries also change their ways where slabs get thin.
    pub fn explain_presence(&self, is_present: &[i64]) -> Option<Expression> {
        let thick = |axis: usize| {
            [1, 2, 4, 8, 16, 32, 64].map(|planes| Axis(axis).with(Function::AtLeast, Number(planes) * Ranks))
        };
        let thin = |axis: usize| {
            [1, 2, 4, 8, 16, 32, 64].map(|planes| Axis(axis).with(Function::Less, Number(planes) * Ranks))
        };
        let thresholds = (0..self.vocabulary.axes()).flat_map(|axis| thick(axis).into_iter().chain(thin(axis)));
        let thresholds = self.distinct(thresholds.map(|threshold| (threshold, 8)).collect());
        let mut all = self.conditions.iter().chain(&thresholds);
        all.find(|term| term.values == is_present && self.is_shown(term)).map(|term| term.expression.clone())
    }

    /// How often a multigrid's entry repeats to give each sample's `levels`, and which of them it then has.
    /// With no rule it has all that there is room for.
    pub fn explain_levels(&self, levels: &[i64]) -> Count {
        let whole = || (0..self.vocabulary.axes()).map(Axis);
        let mut sides = vec![Function::Min.of(whole()), Function::Max.of(whole())];
        sides.extend(self.vocabulary.layouts.iter().map(|(layout, _)| Function::Min.of(extents(layout))));
        sides.extend(whole());
        let mut depths = vec![Number(0)];
        depths.extend(self.vocabulary.numbers.iter().cloned());
        depths.extend(sides.iter().map(|side| Function::Log2.of([side.clone()])));
        depths.extend(sides.iter().map(|side| Function::Log2.of([side.clone().with(Function::Max, 2) + -1])));
        let halvings = |point: &Point| point.grid.iter().map(|length| i64::from(length.trailing_zeros())).min();
        let step = Number(2).with(Function::Pow, Level + 1);
        let divides = whole().map(|axis| axis.with(Function::Remainder, step.clone())).sum::<Expression>();
        for when in [None, Some(divides.with(Function::Equal, 0))] {
            for depth in &depths {
                let values = self.values(depth);
                let more = levels.iter().zip(&values).map(|(levels, depth)| levels - depth).max().unwrap_or(0);
                let gives = |((levels, depth), point): ((&i64, i64), &&Point)| {
                    *levels == (depth + more).max(0).min(halvings(point).filter(|_| when.is_some()).unwrap_or(i64::MAX))
                };
                if levels.iter().zip(values).zip(&self.points).all(gives) {
                    return Count { number: plus(depth.clone(), more), when };
                }
            }
        }
        Count { number: Function::Log2.of([sides[0].clone()]), when: None }
    }
}
