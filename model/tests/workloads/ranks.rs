//! Formulas of `rank`, against the same arithmetic done on every rank.

use fastrand::Rng;
use gridroom_model::{
    Plan,
    demand::{Demand, Event, Size},
};

const RANKS: i128 = 600;

/// A formula, with its value on each rank.
struct Known {
    text: String,
    values: Vec<i128>,
}

fn floor(a: i128, b: i128) -> i128 {
    (a * b.signum()).div_euclid(b.abs())
}

fn random(rng: &mut Rng, depth: u32) -> Known {
    if depth == 0 {
        let (start, slope) = (rng.i128(-900..900), rng.i128(-6..=6));
        let values = (0..RANKS).map(|rank| start + slope * rank).collect();
        return Known { text: format!("({start} + {slope} * rank)"), values };
    }
    let [one, other] = [depth - 1, rng.u32(..depth)].map(|depth| random(rng, depth));
    let k = [-3, 2, 3, -rng.i128(50..400), rng.i128(50..400)][rng.usize(..5)];
    type Rule = fn(i128, i128, i128) -> i128;
    let rules: [(&str, Rule); 14] = [
        ("(A + B)", |a, b, _| a + b),
        ("(A - B)", |a, b, _| a - b),
        ("(A * K)", |a, _, k| a * k),
        ("(A * B)", |a, b, _| a * b),
        ("(A / K)", |a, _, k| floor(a, k)),
        ("(A % K)", |a, _, k| a - k * floor(a, k)),
        ("ceil_div(A, K)", |a, _, k| -floor(-a, k)),
        ("round_up(A, K)", |a, _, k| -floor(-a, k) * k),
        ("min(A, B)", |a, b, _| a.min(b)),
        ("max(A, B)", |a, b, _| a.max(b)),
        ("if(A < B, A, K)", |a, b, k| if a < b { a } else { k }),
        ("if(A >= K, K, B)", |a, b, k| if a >= k { k } else { b }),
        ("share(A, 300, B)", |a, b, _| floor(a, 300) + i128::from(b < a.rem_euclid(300))),
        ("log2(max(1, A))", |a, _, _| a.max(1).ilog2().into()),
    ];
    let (text, rule) = rules[rng.usize(..rules.len())];
    let text = text.replace('A', &one.text).replace('B', &other.text).replace('K', &k.to_string());
    Known { text, values: one.values.iter().zip(&other.values).map(|(&a, &b)| rule(a, b, k)).collect() }
}

/// What each kind of rank asks for in all, under these entries.
fn requested(entries: &str, ranks: i128) -> Vec<i128> {
    let plan = Plan::from_toml(&format!("workload = 'custom'\ngrid = '8^3'\ngpus = {ranks}\n{entries}")).unwrap();
    let bytes = |event: &Event| match event {
        Event::Take { size: Size::Exact(size), count, .. } => i128::from(size.get() * count),
        _ => 0,
    };
    crate::job(&plan).ranks.iter().map(|Demand { events, .. }| events.iter().map(bytes).sum()).collect()
}

fn most(size: &str, ranks: i128) -> Option<i128> {
    requested(&format!("[[array]]\nsize = '{size}'"), ranks).into_iter().max()
}

#[test]
fn a_value_that_one_rank_has_is_never_stepped_over() {
    let mut rng = Rng::with_seed(16);
    for round in 0..600 {
        let Known { text, values } = random(&mut rng, round % 3);
        let value = values[rng.usize(..values.len())];
        assert_eq!(most(&format!("if({text} == {value}, 2, 1)"), RANKS), Some(2), "{text} is never {value}");
    }
}

#[test]
fn the_largest_value_of_any_rank_is_priced() {
    let mut rng = Rng::with_seed(17);
    for round in 0..200 {
        let Known { text, values } = random(&mut rng, round % 3);
        let (least, largest) = (values.iter().min().unwrap(), values.iter().max().unwrap());
        assert_eq!(most(&format!("{text} - {least} + 1"), RANKS), Some(largest - least + 1), "{text}");
    }
}

#[test]
fn up_to_256_ranks_each_value_is_priced() {
    assert_eq!(requested("[[array]]\nsize = 'rank + 1'", 256), Vec::from_iter(1..=256));
}

#[test]
fn a_name_is_worked_out_again_at_each_level_and_on_each_rank() {
    let entries = "[let]\nmine = 'pow(10, level) * (rank + 1)'\n[[array]]\nsize = 'mine'\nrepeat = 3";
    assert_eq!(requested(entries, 2), [111, 222]);
}

#[test]
fn a_rank_that_stands_out_only_on_a_later_level_is_found() {
    let entries = "[[array]]\nsize = 'if(rank == 100 * level + 1, pow(10, level), 0)'\nrepeat = 3";
    assert_eq!(requested(entries, RANKS), [0, 1, 10, 100]);
}

#[test]
fn a_quotient_without_a_remainder_keeps_its_slope() {
    assert_eq!(most("if(2 * rank / 2 - 4 * rank == -900, 2, 1)", RANKS), Some(2));
}

#[test]
fn where_one_size_rises_and_another_falls_each_rank_is_priced() {
    let kinds = |second: &str| requested(&format!("array = [{{ size = 'rank + 1' }}, {{ size = '{second}' }}]"), RANKS);
    assert_eq!(kinds("700 - rank").len(), 600);
    assert_eq!(kinds("700 + rank"), [701, 701 + 2 * 599]);
}
