//! Learns invented libraries, whose rules no real release has.

use std::convert::Infallible;

use super::*;
use gridroom_model::{
    Bytes, Evidence,
    fft::bluestein::{convolution, is_bluestein, largest_factor},
};

const VERSION: CufftVersion = CufftVersion(1, 0, 0);

struct Invented<F>(F);

impl<F: Fn(&Shape) -> Answer> Oracle for Invented<F> {
    type Error = Infallible;
    fn ask(&mut self, _: &'static str, shapes: &[Shape]) -> Result<Vec<Answer>, Infallible> {
        Ok(shapes.iter().map(&self.0).collect())
    }
}

/// One pass up to 1000 for factors up to 13 (3 in large plans), convolutions from 600 on, no real kernels, and a
/// refusal of large double-precision plans with a convolution.
fn invented(shape: &Shape) -> Answer {
    let real = shape.kind().is_real();
    let (last, outer) = shape.n().split_last().map(|(last, outer)| (*last, outer)).unwrap();
    if last == 1 && !real && !outer.is_empty() {
        return invented(&Shape::new(outer, shape.batch(), shape.kind()).unwrap());
    }
    let lines = shape.points() / last;
    let (inner, lines) = match (real, last % 2) {
        (false, _) => (last, lines),
        (true, 0) => (last / 2, lines),
        (true, _) => (last, lines / shape.batch() * shape.batch().div_ceil(2)),
    };
    let axis = |length: u64, lines: u64, whole: u64, is_large: bool| match largest_factor(length) {
        Some(factor) if factor <= if is_large { 3 } else { 13 } && length <= 1000 => 0,
        Some(_) => whole,
        None if length < 600 => 0,
        None => 2 * convolution(length) * lines,
    };
    let element = shape.kind().precision().complex();
    if element.get() == 16
        && shape.points() >= 1 << 31
        && outer.iter().any(|&length| length >= 600 && is_bluestein(length))
    {
        return Answer::Refused;
    }
    let is_large = inner * lines >= 1 << 31;
    let own = if real { 2 * inner * lines } else { 0 };
    let stages =
        outer.iter().map(|&length| axis(length, shape.modes() / length, shape.modes(), shape.modes() >= 1 << 31));
    Answer::Work(
        element
            * stages
                .fold(own + axis(inner, lines, if real { shape.modes() } else { inner * lines }, is_large), u64::max),
    )
}

fn score_on_fresh_plans(table: &FftTable, library: impl Fn(&Shape) -> Answer) -> Score {
    score(
        VERSION,
        sample::usual(&mut Rng::with_seed(77)).take(4000).map(|shape| (table.work_area(&shape), library(&shape))),
    )
}

#[test]
fn a_library_with_other_rules_is_learned_with_no_edit() {
    let Ok((table, own)) = learn(&mut Invented(invented), VERSION, Effort::Full);
    assert_eq!(own.right, own.plans);
    let fresh = score_on_fresh_plans(&table, invented);
    assert!(fresh.refused > 0);
    assert_eq!((fresh.right, fresh.refusals_foreseen), (fresh.plans, fresh.refused));
    assert_eq!(serde_json::from_value::<FftTable>(serde_json::json!(table)).unwrap(), table);
}

#[test]
fn a_release_whose_real_lengths_take_one_copy_is_not_asked_about_every_length() {
    let asked = std::cell::Cell::new(0);
    let library = |shape: &Shape| {
        asked.set(asked.get() + 1);
        match shape.kind().is_real() {
            true if shape.last().is_power_of_two() && shape.last() <= 4096 => Answer::Work(Bytes::ZERO),
            true => Answer::Work(shape.spectrum()),
            false => invented(shape),
        }
    };
    let Ok(axes) = lengths::learn(&mut Invented(library), Effort::Full);
    let direct = &axes.of(gridroom_model::Precision::Double).forward.lengths;
    assert_eq!(*direct, (1..=12).map(|power| 1 << power).collect::<Vec<_>>());
    assert!(asked.get() < 25_000, "{}", asked.get());
}

#[test]
fn a_release_whose_large_plans_convolve_short_axes_in_the_work_area_is_learned() {
    let library = |shape: &Shape| {
        let outer = shape.n().iter().rev().skip(1).filter(|&&length| is_bluestein(length));
        let convolutions = outer.map(|&length| 2 * convolution(length) * (shape.modes() / length)).max();
        match (convolutions, invented(shape)) {
            (Some(size), Answer::Work(work)) if shape.modes() >= 1 << 31 => {
                Answer::Work(work.max(shape.kind().precision().complex() * size))
            }
            (_, answer) => answer,
        }
    };
    let Ok((table, _)) = learn(&mut Invented(library), VERSION, Effort::Full);
    let fresh = score_on_fresh_plans(&table, library);
    assert!(table.axes.large_plans_convolve);
    assert_eq!((fresh.right, fresh.above_high), (fresh.plans, 0));
}

#[test]
fn a_family_that_no_formula_explains_becomes_bounded_and_leaves_the_rest_alone() {
    let is_strange = |shape: &Shape| shape.kind().is_real() && shape.last() % 2 == 1;
    let library = |shape: &Shape| match is_strange(shape) {
        true => Answer::Work(shape.spectrum().scale(300 + shape.last() % 77, 100)),
        false => invented(shape),
    };
    let Ok((table, own)) = learn(&mut Invented(library), VERSION, Effort::Quick);
    assert!(own.right < own.plans);
    assert_eq!(score_on_fresh_plans(&table, library).above_high, 0);
    for (last, evidence) in [(243, Evidence::Bounded), (256, Evidence::Predicted), (286, Evidence::Bounded)] {
        let shape = Shape::new(&[512, 512, last], 1, gridroom_model::fft::FftType::D2Z).unwrap();
        assert!(
            matches!(table.work_area(&shape), WorkArea::Needs(known_size) if known_size.evidence == evidence),
            "{shape}"
        );
    }
}
