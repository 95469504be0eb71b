//! A close expectation and a safe top for a size that no formula gives exactly.

use super::{
    exact::{Rows, Solver},
    expression::{
        Expression::{self, Number, Ranks},
        Function,
    },
    regression::{Column, Sum, best_sum},
    vocabulary::{Term, Vocabulary, cut_faces, distinct, extents, faces, is_split, volume},
};

pub(super) struct Bound {
    pub expected: Expression,
    pub high: Expression,
    pub low: Expression,
    /// The worst miss of a run that was left out, as a share of the size.
    pub error: f64,
}

/// `known` are sizes that have formulas, which this one may be made of.
pub(super) fn bound(rows: &Rows, known: &[Expression], solver: &Solver) -> Bound {
    let (values, points) = (&rows.values, rows.of(&solver.vocabulary.term(solver.vocabulary.points(), 0)));
    let terms = terms(known, solver);
    let largest = values.iter().copied().max().unwrap_or(0).max(1) as f64;
    let most_points = points.iter().copied().max().unwrap_or(1) as f64;
    // Small runs have more of what does not last, so they count for less.
    let typical =
        values.iter().zip(&points).map(|(&value, &own)| (value as f64).max(largest * own as f64 / most_points / 4.0));
    let scales: Vec<_> = typical.map(|typical| (typical * largest).sqrt()).collect();
    let scaled =
        |values: &[i64]| Vec::from_iter(values.iter().zip(&scales).map(|(&value, scale)| value as f64 / scale));
    let column = |(term, is_volume): &(Term, bool)| Column {
        values: scaled(&rows.of(term)),
        cost: term.cost,
        is_volume: *is_volume,
    };
    let (wanted, columns) = (scaled(values), Vec::from_iter(terms.iter().map(column)));
    let Some(Sum { terms: chosen, weights, worst, .. }) = best_sum(&wanted, &columns) else {
        let expected = in_proportion(rows, solver.vocabulary);
        return Bound { high: percent(expected.clone(), 150), low: Number(0), expected, error: 1.0 };
    };
    let expected: Expression =
        chosen.iter().zip(&weights).map(|(&term, &weight)| times(weight, terms[term].0.expression.clone())).sum();
    // Which axis a library cuts is a guess where the lengths are close, so any cut counts at the ends of the range.
    let is_one_cut = |condition: &Expression| {
        solver
            .vocabulary
            .splits
            .iter()
            .any(|split| split.expression != Ranks && *condition == is_split(&split.expression))
    };
    let with_cuts = |condition: Expression| {
        expected.replaced(&|part| match part {
            Expression::Call(Function::If, of) if is_one_cut(&of[0]) => {
                Some(of[1].clone().when(condition.clone(), of[2].clone()))
            }
            Expression::Named(..) => Some(part.clone()),
            _ => None,
        })
    };
    let named = |sum: Expression| if chosen.len() > 1 { sum.named("fitted".into()) } else { sum };
    let with_cuts = |condition| named(with_cuts(condition));
    let margin = (300.0 * worst).ceil().min(1000.0) as i64 + 2;
    let mut high = percent(with_cuts(is_split(&Ranks)), 100 + margin);
    if worst > 0.02 || values.len() < 5 {
        high = high.with(Function::Max, in_proportion(rows, solver.vocabulary));
    }
    let low = percent(with_cuts(Ranks.with(Function::Less, 1)), (100 - margin).max(0));
    Bound { expected: named(expected), high, low, error: worst }
}

fn percent(expression: Expression, percent: i64) -> Expression {
    if percent == 0 { Number(0) } else { (expression * percent).with(Function::Divide, 100) }
}

/// `weight` to four digits, times `term`.
pub(super) fn times(weight: f64, term: Expression) -> Expression {
    let (mut numerator, mut denominator) = (weight, 1);
    while numerator < 1000.0 && denominator < 1_000_000_000 && term != Number(1) {
        (numerator, denominator) = (numerator * 10.0, denominator * 10);
    }
    let mut numerator = numerator.round() as i64;
    while numerator % 10 == 0 && denominator > 1 {
        (numerator, denominator) = (numerator / 10, denominator / 10);
    }
    (Number(numerator) * term).with(Function::Divide, denominator)
}

/// The least that was seen, and all growth beyond it taken for volume. What grows more slowly stays below this.
pub(super) fn in_proportion(seen: &Rows, vocabulary: &Vocabulary) -> Expression {
    let points = seen.of(&vocabulary.term(vocabulary.points(), 0));
    let rows = || seen.values.iter().copied().zip(points.iter().copied());
    let (most, fewest) = (rows().map(|row| row.1).max().unwrap_or(1), rows().map(|row| row.1).min().unwrap_or(1));
    let (start, from) = if most / 4 >= fewest { (rows().map(|row| row.0).min().unwrap_or(0), fewest) } else { (0, 0) };
    let slopes =
        rows().filter(|row| row.1 * 2 >= most).map(|(value, own)| (value - start) as f64 / (own - from) as f64);
    times(slopes.fold(0.0, f64::max), vocabulary.points()) + start
}

/// Each with whether it grows as the volume does.
fn terms(known: &[Expression], solver: &Solver) -> Vec<(Term, bool)> {
    let vocabulary = solver.vocabulary;
    let is_any_used = vocabulary.layouts.iter().any(|(layout, _)| solver.uses(layout));
    let (mut all, mut lesser) = (vec![(volume(vocabulary.axes()), 3)], Vec::new());
    let mut volumes = vec![(vocabulary.points(), 0)];
    volumes.extend([0, vocabulary.axes() - 1].map(|halved| (vocabulary.modes(halved), 2)));
    volumes.extend(known.iter().map(|size| (size.clone().named("field".into()), 1)));
    for (layout, cost) in &vocabulary.layouts {
        let cost = if solver.uses(layout) { cost / 2 } else { cost + 4 * u32::from(is_any_used) };
        let faces = faces(&extents(layout));
        lesser.extend([(faces.iter().cloned().sum(), cost + 2), (cut_faces(layout), cost + 2)]);
        lesser.extend(faces.into_iter().map(|face| (face, cost + 4)));
        all.extend(solver.uses(layout).then(|| (extents(layout).into_iter().product(), cost + 1)));
    }
    for (volume, cost) in volumes {
        let conditions = vocabulary.conditions.iter();
        all.extend(conditions.map(|term| (volume.clone().when(term.expression.clone(), 0), cost + term.cost)));
        all.extend(vocabulary.numbers.iter().map(|number| (number.clone() * volume.clone(), cost + 2)));
        all.push((volume, cost));
    }
    lesser.extend(vocabulary.scalars.iter().map(|term| (term.expression.clone(), term.cost + 3)));
    lesser.push((Number(1).when(is_split(&Ranks), 0), 4));
    let lesser = distinct(&vocabulary.runs, lesser).into_iter().chain([vocabulary.term(Number(1), 0)]);
    distinct(&vocabulary.runs, all)
        .into_iter()
        .map(|term| (term, true))
        .chain(lesser.map(|term| (term, false)))
        .collect()
}
