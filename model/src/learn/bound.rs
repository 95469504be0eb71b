//! A close expectation and a safe top for a size that no formula gives exactly.
//!
//! It is a sum of a few terms with positive weights, chosen by how well they predict each run from the others.

use super::{
    exact::{Rows, Solver},
    expression::{
        Expression::{self, Number, Ranks},
        Function,
    },
    vocabulary::{Term, Vocabulary, cut_faces, distinct, extents, faces, is_split, volume},
};

/// The sums that are kept and extended at each length.
const BEAM: usize = 16;
const MOST_TERMS: usize = 5;
/// A further term must make the error this many times smaller.
const WORTH_A_TERM: f64 = 1.6;
/// Errors below this are all as good.
const NEGLIGIBLE: f64 = 2e-4;

pub(super) struct Bound {
    pub expected: Expression,
    pub high: Expression,
    pub low: Expression,
    /// The worst miss of a run that was left out, as a share of the size.
    pub error: f64,
}

#[derive(Clone)]
struct Sum {
    terms: Vec<usize>,
    weights: Vec<f64>,
    score: f64,
    worst: f64,
}

/// `known` are sizes that have formulas, which this one may be made of.
pub(super) fn bound(rows: &Rows, known: &[Expression], solver: &Solver) -> Bound {
    let (values, points) = (&rows.values, rows.of(&solver.vocabulary.term(solver.vocabulary.points(), 0)));
    let terms: Vec<_> = terms(known, solver).into_iter().map(|term| Term { values: rows.of(&term), ..term }).collect();
    let largest = values.iter().copied().max().unwrap_or(0).max(1) as f64;
    let most_points = points.iter().copied().max().unwrap_or(1) as f64;
    // Small runs have more of what does not last, so they count for less.
    let typical =
        values.iter().zip(&points).map(|(&value, &own)| (value as f64).max(largest * own as f64 / most_points / 4.0));
    let scales: Vec<_> = typical.map(|typical| (typical * largest).sqrt()).collect();
    let Some(Sum { terms: chosen, weights, worst, .. }) = best_sum(values, &scales, &terms) else {
        let expected = in_proportion(rows, solver.vocabulary);
        return Bound { high: percent(expected.clone(), 150), low: Number(0), expected, error: 1.0 };
    };
    let expected: Expression =
        chosen.iter().zip(&weights).map(|(&term, &weight)| times(weight, terms[term].expression.clone())).sum();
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
            _ => None,
        })
    };
    let margin = (300.0 * worst).ceil().min(1000.0) as i64 + 2;
    let mut high = percent(with_cuts(is_split(&Ranks)), 100 + margin);
    if worst > 0.02 || values.len() < 5 {
        high = high.with(Function::Max, in_proportion(rows, solver.vocabulary));
    }
    let low = percent(with_cuts(Ranks.with(Function::Less, 1)), (100 - margin).max(0));
    Bound { expected, high, low, error: worst }
}

fn percent(expression: Expression, percent: i64) -> Expression {
    if percent == 0 { Number(0) } else { expression.with(Function::CeilDiv, 100) * percent }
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

fn terms(known: &[Expression], solver: &Solver) -> Vec<Term> {
    let vocabulary = solver.vocabulary;
    let is_used = |parts: &Expression| {
        vocabulary.splits.iter().zip(&solver.is_used).any(|(split, is_used)| *is_used && split.expression == *parts)
    };
    let is_any_used = solver.is_used.contains(&true);
    let mut all = vec![(volume(vocabulary.axes()), 3)];
    let mut volumes = vec![(vocabulary.points(), 0)];
    volumes.extend(known.iter().map(|size| (size.clone(), 1)));
    for (layout, cost) in &vocabulary.layouts {
        let cost = if layout.iter().flatten().any(is_used) { cost / 2 } else { cost + 4 * u32::from(is_any_used) };
        let faces = faces(&extents(layout));
        all.extend([(faces.iter().cloned().sum(), cost + 2), (cut_faces(layout), cost + 2)]);
        all.extend(faces.into_iter().map(|face| (face, cost + 4)));
        all.push((extents(layout).into_iter().product(), cost + 1));
    }
    for (volume, cost) in volumes {
        let conditions = vocabulary.conditions.iter();
        all.extend(conditions.map(|term| (volume.clone().when(term.expression.clone(), 0), cost + term.cost)));
        all.extend(vocabulary.numbers.iter().map(|number| (number.clone() * volume.clone(), cost + 2)));
        all.push((volume, cost));
    }
    all.extend(vocabulary.scalars.iter().map(|term| (term.expression.clone(), term.cost + 3)));
    all.push((Number(1).when(is_split(&Ranks), 0), 4));
    let mut terms = distinct(&vocabulary.runs, all);
    terms.push(vocabulary.term(Number(1), 0));
    terms
}

fn best_sum(values: &[i64], scales: &[f64], terms: &[Term]) -> Option<Sum> {
    let scaled = |values: &[i64]| Vec::from_iter(values.iter().zip(scales).map(|(&value, scale)| value as f64 / scale));
    let (wanted, columns) = (scaled(values), Vec::from_iter(terms.iter().map(|term| scaled(&term.values))));
    let (mut beam, mut best) = (vec![Vec::new()], None::<Sum>);
    for _ in 0..MOST_TERMS.min(values.len() / 2) {
        let mut longer: Vec<_> = beam
            .iter()
            .flat_map(|chosen: &Vec<usize>| {
                (0..terms.len()).filter(|term| !chosen.contains(term)).map(|term| {
                    let mut longer = [chosen.as_slice(), &[term]].concat();
                    longer.sort_unstable();
                    longer
                })
            })
            .collect();
        longer.sort_unstable();
        longer.dedup();
        let sum = |chosen: Vec<usize>| {
            let (weights, misses) = least_squares(&wanted, chosen.iter().map(|&term| &*columns[term]))?;
            let mean = (misses.iter().map(|miss| miss * miss).sum::<f64>() / misses.len() as f64).sqrt();
            let dearness: f64 = chosen.iter().map(|&term| WORTH_A_TERM + 0.08 * f64::from(terms[term].cost)).product();
            let worst = misses.iter().fold(0.0, |worst, miss| miss.abs().max(worst));
            Some(Sum { terms: chosen, weights, score: (mean + NEGLIGIBLE) * dearness, worst })
        };
        let mut sums: Vec<_> = longer.into_iter().filter_map(sum).collect();
        sums.sort_by(|a, b| a.score.total_cmp(&b.score));
        best = best.into_iter().chain(sums.first().cloned()).min_by(|a, b| a.score.total_cmp(&b.score));
        beam = sums.into_iter().take(BEAM).map(|sum| sum.terms).collect();
    }
    best
}

/// The weights, if all are positive, and each row's miss when it is left out.
fn least_squares<'a>(wanted: &[f64], columns: impl Iterator<Item = &'a [f64]>) -> Option<(Vec<f64>, Vec<f64>)> {
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let subtract = |from: &mut [f64], unit: &[f64]| {
        let along = dot(from, unit);
        from.iter_mut().zip(unit).for_each(|(value, unit)| *value -= along * unit);
        along
    };
    // Gram and Schmidt's units, and each column in terms of them.
    let (mut units, mut triangle) = (Vec::<Vec<f64>>::new(), Vec::new());
    for column in columns {
        let mut rest = column.to_vec();
        let mut along: Vec<_> = units.iter().map(|unit| subtract(&mut rest, unit)).collect();
        let length = Some(dot(&rest, &rest).sqrt()).filter(|length| *length > 1e-6 * dot(column, column).sqrt())?;
        along.push(length);
        triangle.push(along);
        units.push(rest.iter().map(|value| value / length).collect());
    }
    let mut misses = wanted.to_vec();
    let mut weights: Vec<_> = units.iter().map(|unit| subtract(&mut misses, unit)).collect();
    for (column, along) in triangle.iter().enumerate().rev() {
        weights[column] /= along[column];
        let weight = Some(weights[column]).filter(|weight| *weight > 0.0)?;
        (0..column).for_each(|earlier| weights[earlier] -= weight * along[earlier]);
    }
    for (row, miss) in misses.iter_mut().enumerate() {
        *miss /= Some(1.0 - units.iter().map(|unit| unit[row] * unit[row]).sum::<f64>()).filter(|free| *free > 1e-6)?;
    }
    Some((weights, misses))
}
