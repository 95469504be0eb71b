//! What the recorded runs cannot have shown, as risks and allowances.

use std::collections::BTreeSet;

use super::{
    bound::times,
    expression::{
        Expression::{self, Axis, Number, Ranks},
        Function, Lets, Point,
    },
    sheet::{Array, Rule, Sheet, any},
    sizes::dimensions,
    vocabulary::{Term, Vocabulary, is_split, varies},
};
use crate::{Grid, factors::gcd};

/// With fewer different runs, a formula that fits may be chance.
const FEWEST_RUNS: usize = 4;
/// Some formula fits any fewer values of a parameter, so only a straight line through them is believed.
const CURVE_VALUES: usize = 5;
/// A fixed block of this size is likely to be a pool.
const LARGE_BLOCK: i64 = 1 << 30;
/// The share of the arrays that is allowed for on more ranks than were seen, besides the faces once more.
const ON_MORE_RANKS: f64 = 0.03;
const MOST_FACES: usize = 12;

/// `per_point` is the most that a rank held for each of its points, in the larger runs.
/// `is_exact` is whether every size has a formula.
pub(super) fn add(sheet: &mut Sheet, vocabulary: &Vocabulary, per_point: f64, is_exact: bool) {
    let values = |input: &Expression| vocabulary.term(input.clone(), 0).values;
    let name = |input: &Expression| input.write(&mut Lets::default());
    let axes: Vec<_> = (0..vocabulary.axes()).map(Axis).collect();
    let inputs: Vec<_> = axes.iter().chain([&Ranks]).chain(&vocabulary.numbers).collect();
    for (index, &input) in inputs.iter().enumerate() {
        let seen: BTreeSet<_> = values(input).into_iter().collect();
        let (Some(&least), Some(&most)) = (seen.first(), seen.last()) else { continue };
        let (below, above) = (input.clone().with(Function::Less, least), input.clone().with(Function::Greater, most));
        let others = || {
            seen.iter()
                .map(|&value| input.clone().with(Function::Unequal, value))
                .reduce(|all, next| all.with(Function::And, next))
        };
        let (id, condition) = match input {
            Axis(_) => ("axis_never_varied", others().filter(|_| seen.len() == 1)),
            Ranks => (
                "ranks_never_varied",
                any((least > 1).then_some(below).into_iter().chain((seen.len() < 3).then_some(above))),
            ),
            _ if seen.len() < 3 => ("parameter_never_varied", others()),
            _ if seen.len() < CURVE_VALUES && !is_linear_in(input, &seen, sheet, vocabulary) => {
                ("parameter_never_varied", others())
            }
            _ => ("parameter_never_varied", any([below, above]).filter(|_| !is_exact)),
        };
        let listed: Vec<_> = seen.iter().map(i64::to_string).collect();
        let message = format!(
            "The program was recorded only with {} = {}. Record it with other values too.",
            name(input),
            listed.join(", ")
        );
        sheet.rules.extend(condition.map(|condition| Rule::risk(id, Some(condition), message)));

        let own = values(input);
        let is_tied = |other: &&&Expression| {
            let other = values(other);
            varies(&own)
                && own
                    .iter()
                    .zip(&other)
                    .all(|(a, b)| i128::from(*a) * i128::from(other[0]) == i128::from(*b) * i128::from(own[0]))
        };
        if let Some(&other) = inputs[..index].iter().find(is_tied) {
            let (a, b) = own.into_iter().zip(values(other)).max().unwrap_or_default();
            let unit = gcd(a.unsigned_abs(), b.unsigned_abs()).max(1) as i64;
            let differs = (Number(a / unit) * other.clone()).with(Function::Unequal, Number(b / unit) * input.clone());
            let message = format!(
                "In the recordings {} and {} only grew together, so they cannot be told apart.",
                name(other),
                name(input)
            );
            sheet.rules.push(Rule::risk("varied_together", Some(differs), message));
        }
    }
    sheet.rules.extend(fixed_under_a_word(vocabulary));
    let points = values(&vocabulary.points());
    let is_narrow = points.iter().max().map(|most| most / 2) < points.iter().min().copied();
    if vocabulary.runs.iter().collect::<BTreeSet<_>>().len() < FEWEST_RUNS || is_narrow {
        let message =
            "This was learned from too few sizes. Record four or more, the largest at least twice the smallest.";
        sheet.rules.push(Rule::risk("few_recordings", None, message));
    }
    let arrays = || sheet.phases.iter().chain([&sheet.whole_run]).flat_map(|phase| &phase.arrays);
    let is_block =
        |array: &Array| matches!(array.size, Number(LARGE_BLOCK..)) && array.place != super::sheet::Place::Host;
    let grows = |array: &Array| varies(&values(&(array.count.number.clone() * array.size.clone())));
    let mut rules = Vec::new();
    if arrays().any(is_block) || !arrays().any(grows) {
        let message = "The program took blocks whose size never changed, as a pool of its own does. What it keeps in them was not seen.";
        rules.push(Rule::risk("own_pool", None, message));
    }
    let depends_on_cuts = |array: &Array| {
        let is_cuts = |part: &Expression| matches!(part, Expression::Call(Function::Cuts | Function::EvenCuts, _));
        array.count.when.as_ref().is_some_and(|when| when.contains(&is_cuts))
    };
    let mut never_cut = Vec::new();
    for when in arrays().filter(|array| depends_on_cuts(array)).filter_map(|array| array.count.when.as_ref()) {
        let layouts = vocabulary.layouts.iter().map(|(layout, _)| layout.iter().flatten());
        let own = layouts.filter(|layout| layout.clone().any(|parts| *when == is_split(parts))).flatten();
        never_cut.extend(own.map(is_split).filter(|is_cut| !values(is_cut).contains(&1)));
    }
    let message = "This grid is cut along an axis that no recorded one was, so the buffers for that are not known.";
    let is_new = any(BTreeSet::from_iter(never_cut));
    let unseen_cut = is_new.map(|is_new| Rule::risk("axis_never_cut", Some(is_new), message));
    sheet.rules.extend(rules.into_iter().chain(unseen_cut));
    let allowances = [
        on_more_ranks(sheet, vocabulary, per_point),
        for_padding(vocabulary, per_point),
        for_remainders(sheet, vocabulary, per_point),
    ];
    sheet.whole_run.arrays.extend(allowances.into_iter().flatten());
}

/// Whether the arrays of a large grid grow evenly over the `seen` values of a parameter.
fn is_linear_in(parameter: &Expression, seen: &BTreeSet<i64>, sheet: &Sheet, vocabulary: &Vocabulary) -> bool {
    let (&Expression::Parameter(index, _), Some(&least), Some(&most)) = (parameter, seen.first(), seen.last()) else {
        return true;
    };
    let arrays = Vec::from_iter(sheet.phases.iter().chain([&sheet.whole_run]).flat_map(|phase| &phase.arrays));
    vocabulary.runs.iter().all(|run| {
        let lengths = Vec::from_iter(run.grid.iter().map(|length| length * 16));
        let total = |value: i64| {
            let mut point = Point { grid: Grid::new(&lengths).unwrap_or(run.grid), ..run.clone() };
            point.parameters[index] = value;
            let exists = |array: &&&Array| array.count.when.as_ref().is_none_or(|when| when.at(&point) != 0);
            let bytes = |array: &&Array| array.count.number.at(&point) as f64 * array.size.at(&point) as f64;
            arrays.iter().filter(exists).map(bytes).sum::<f64>()
        };
        let (first, last) = (total(least), total(most));
        let on_line = |value: i64| first + (last - first) * (value - least) as f64 / (most - least) as f64;
        seen.iter().all(|&value| (total(value) - on_line(value)).abs() <= 0.002 * first.max(last))
    })
}

/// A number that varied may still have had one value in all the runs with some word, and act otherwise with that.
fn fixed_under_a_word(vocabulary: &Vocabulary) -> Vec<Rule> {
    let name = |input: &Expression| input.write(&mut Lets::default());
    let mut rules = Vec::new();
    for (word, number) in vocabulary.words.iter().flat_map(|word| vocabulary.numbers.iter().map(move |it| (word, it))) {
        let seen = vocabulary.runs.iter().filter(|run| word.at(run) != 0).map(|run| number.at(run));
        let has_varied = varies(&vocabulary.term(number.clone(), 0).values);
        if let ([only], true) = (&Vec::from_iter(BTreeSet::from_iter(seen))[..], has_varied) {
            let differs = word.clone().with(Function::And, number.clone().with(Function::Unequal, *only));
            let message =
                format!("Where {}, the program was recorded only with {} = {only}.", name(word), name(number));
            rules.push(Rule::risk("parameter_never_varied", Some(differs), message));
        }
    }
    rules
}

/// More ranks cut more axes and have more neighbours.
fn on_more_ranks(sheet: &Sheet, vocabulary: &Vocabulary, per_point: f64) -> Option<Array> {
    let widest = vocabulary.runs.iter().max_by_key(|run| run.ranks).filter(|run| run.ranks > 1)?;
    let arrays = [&sheet.whole_run].into_iter().chain(sheet.phases.first()).flat_map(|phase| &phase.arrays);
    let is_face = |array: &&Array| {
        let is_everywhere = !array.size.contains(&|part| *part == Expression::Rank);
        array.repeat.is_none()
            && is_everywhere
            && array.high.is_none()
            && widest.grid.len() > 1
            && dimensions(&array.size, widest) + 1 == widest.grid.len()
    };
    let faces = arrays
        .filter(is_face)
        .take(MOST_FACES)
        .map(|array| Number(array.count.number.most_at(widest)) * array.size.clone());
    let high = times(per_point * ON_MORE_RANKS, vocabulary.points()) + faces.sum::<Expression>();
    let when = Ranks.with(Function::Greater, i64::from(widest.ranks));
    Some(Array::allowance("What more ranks than were recorded may add", Some(when), high))
}

/// Lengths that were all multiples of a pitch show no padding.
fn for_padding(vocabulary: &Vocabulary, per_point: f64) -> Option<Array> {
    let padding = |axis: usize| {
        let pitch = 1 << vocabulary.runs.iter().map(|run| run.grid[axis].trailing_zeros()).min()?.min(9);
        let more = Axis(axis).with(Function::RoundUp, pitch).with(Function::Subtract, Axis(axis));
        (pitch >= 4).then(|| times(per_point, vocabulary.points()).with(Function::Divide, Axis(axis)) * more)
    };
    let high = (0..vocabulary.axes()).filter_map(padding).reduce(std::ops::Add::add)?;
    Some(Array::allowance("Padding that the recorded lengths did not need", None, high))
}

/// Lengths that the ranks always divided do not show who gets the planes left over. It may be one rank.
fn for_remainders(sheet: &Sheet, vocabulary: &Vocabulary, per_point: f64) -> Option<Array> {
    let arrays = || sheet.phases.iter().chain([&sheet.whole_run]).flat_map(|phase| &phase.arrays);
    let cuts = (0..vocabulary.axes()).flat_map(|axis| vocabulary.splits.iter().map(move |parts| (Axis(axis), parts)));
    let more = cuts.filter_map(|(length, Term { expression: parts, .. })| {
        let is_cut = |part: &Expression| matches!(part, Expression::Call(_, of) if of.starts_with(&[length.clone(), parts.clone()]));
        let left_over = length.clone().with(Function::Remainder, parts.clone());
        let was_even = vocabulary.runs.iter().all(|run| left_over.at(run) == 0);
        let own = length.clone().with(Function::Divide, parts.clone()).with(Function::Max, 1);
        let plane = times(per_point, vocabulary.points()).with(Function::Divide, own);
        (was_even && arrays().any(|array| array.size.contains(&is_cut))).then(|| plane * left_over)
    });
    Some(Array::allowance("Planes left over, if one rank takes them all", None, more.reduce(std::ops::Add::add)?))
}
