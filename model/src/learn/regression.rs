//! Fits a sum of a few terms with positive weights, chosen by how well they predict each row from the others.

/// The sums that are kept and extended at each length.
const BEAM: usize = 12;
const MOST_TERMS: usize = 5;
/// A further term must make the error this many times smaller.
const WORTH_A_TERM: f64 = 1.6;
/// Errors below this are all as good.
const NEGLIGIBLE: f64 = 2e-4;
/// With errors above this, a face cannot be told from a volume.
const ROUGH: f64 = 0.03;
/// A weight is moved by at most this share to make it round.
const NEAR: f64 = 0.05;

pub(super) struct Column {
    pub values: Vec<f64>,
    pub cost: u32,
    pub is_volume: bool,
}

#[derive(Clone)]
pub(super) struct Sum {
    pub terms: Vec<usize>,
    pub weights: Vec<f64>,
    /// The largest miss of a row that was left out.
    pub worst: f64,
    /// The root of their mean square.
    mean: f64,
}

pub(super) fn best_sum(wanted: &[f64], columns: &[Column]) -> Option<Sum> {
    let score = |Sum { terms, mean, .. }: &Sum| {
        let dearness: f64 = terms.iter().map(|&term| WORTH_A_TERM + 0.08 * f64::from(columns[term].cost)).product();
        let is_rash = *mean > ROUGH && !terms.iter().any(|&term| columns[term].is_volume);
        (mean + NEGLIGIBLE) * dearness * if is_rash { 4.0 } else { 1.0 }
    };
    let (mut beam, mut best) = (vec![Vec::new()], None::<(f64, Sum)>);
    for _ in 0..MOST_TERMS.min(wanted.len() / 2) {
        let mut longer = Vec::new();
        for (chosen, term) in
            beam.iter().flat_map(|chosen: &Vec<usize>| (0..columns.len()).map(move |term| (chosen, term)))
        {
            let place = chosen.binary_search(&term).err();
            longer.extend(place.map(|place| [&chosen[..place], &[term], &chosen[place..]].concat()));
        }
        longer.sort_unstable();
        longer.dedup();
        let sums = longer.into_iter().filter_map(|terms| fit(wanted, columns, terms));
        let mut sums: Vec<_> = sums.map(|sum| (score(&sum), sum)).collect();
        sums.sort_by(|a, b| a.0.total_cmp(&b.0));
        best = best.into_iter().chain(sums.first().cloned()).min_by(|a, b| a.0.total_cmp(&b.0));
        if best.as_ref().is_some_and(|(_, best)| best.mean < NEGLIGIBLE) {
            break;
        }
        beam = sums.into_iter().take(BEAM).map(|(_, sum)| sum.terms).collect();
    }
    best.map(|(_, best)| with_round_volumes(wanted, columns, &best).unwrap_or(best))
}

/// Programs take whole bytes for each point, mostly in round numbers, and only that part counts in a large run.
/// So round weights win unless the rows speak clearly against them.
fn with_round_volumes(wanted: &[f64], columns: &[Column], sum: &Sum) -> Option<Sum> {
    let (volumes, lesser): (Vec<_>, Vec<_>) =
        sum.terms.iter().zip(&sum.weights).partition(|(term, _)| columns[**term].is_volume);
    let steps = [8.0, 4.0, 2.0, 1.0, 0.5];
    (0..steps.len()).find_map(|coarsest| {
        let round = |weight: f64| {
            let mut near = steps[coarsest..].iter().map(|step| (weight / step).round() * step);
            near.find(|round| (round - weight).abs() <= weight * NEAR).unwrap_or(weight)
        };
        let mut left = wanted.to_vec();
        for (term, weight) in &volumes {
            left.iter_mut().zip(&columns[**term].values).for_each(|(left, value)| *left -= round(**weight) * value);
        }
        let mut rest = fit(&left, columns, lesser.iter().map(|(term, _)| **term).collect())
            .or_else(|| fit(&left, columns, Vec::new()))?;
        rest.terms.splice(..0, volumes.iter().map(|(term, _)| **term));
        rest.weights.splice(..0, volumes.iter().map(|(_, weight)| round(**weight)));
        rest.worst = rest.worst.max(sum.worst);
        (rest.mean <= 2.0 * sum.mean + NEGLIGIBLE).then_some(rest)
    })
}

fn fit(wanted: &[f64], columns: &[Column], terms: Vec<usize>) -> Option<Sum> {
    let (weights, misses) = least_squares(wanted, terms.iter().map(|&term| &*columns[term].values))?;
    let mean = (misses.iter().map(|miss| miss * miss).sum::<f64>() / misses.len() as f64).sqrt();
    Some(Sum { terms, weights, worst: misses.iter().fold(0.0, |worst, miss| miss.abs().max(worst)), mean })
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
