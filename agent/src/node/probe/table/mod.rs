//! Learns a table by questioning a library, and tests it on plans that it did not learn from.
//!
//! The questions depend only on fixed seeds and earlier answers, so identical nodes learn identical
//! tables, and an interrupted calibration asks the same questions again.

mod fit;
mod lengths;
mod oracle;
pub mod sample;

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use gridroom_model::{
    fft::{
        FftTable, Shape, WorkArea,
        features::ShapeFacts,
        lengths::{Axes, Effort},
        table::CLOSE_ENOUGH,
    },
    profile::Score,
    version::CufftVersion,
};

use fit::{Fit, Reading};
pub use oracle::{Answer, Oracle};

/// How many shapes each stage takes.
struct Budget {
    /// Shapes made up to choose questions from.
    candidates: usize,
    for_each_family: usize,
    /// Drawn like the plans that users make.
    usual: usize,
    /// Drawn across the families, so that the features outside them are tried too.
    unusual: usize,
    self_test: usize,
}

const FULL: Budget = Budget { candidates: 400_000, for_each_family: 2, usual: 4000, unusual: 3000, self_test: 3000 };
const QUICK: Budget = Budget { candidates: 20_000, for_each_family: 2, usual: 300, unusual: 300, self_test: 300 };
/// Rounds of questions about the shapes on which the remaining formulas disagree.
const ROUNDS: usize = 6;

/// Learns the library behind `oracle`. The score is the table's before it was widened to hold what
/// the self-test showed.
///
/// # Errors
/// The oracle's.
pub fn learn<O: Oracle>(oracle: &mut O, cufft: CufftVersion, effort: Effort) -> Result<(FftTable, Score), O::Error> {
    let mut study = Study::new(lengths::learn(oracle, effort)?);
    let mut questions = study.first_questions();
    for stage in std::iter::once("formulas").chain(["disputed shapes"; ROUNDS]) {
        if !questions.is_empty() {
            questions = study.learn_from(&questions, &oracle.ask(stage, &questions)?);
        }
    }
    let unseen = study.self_test();
    let answers = oracle.ask("self-test", &unseen)?;
    Ok(study.finish(cufft, &unseen, &answers))
}

/// The search for formulas, once the lengths are known.
struct Study {
    axes: Axes,
    budget: Budget,
    candidates: Vec<(Shape, ShapeFacts)>,
    asked: BTreeSet<Shape>,
    readings: Vec<Reading>,
}

impl Study {
    fn new(axes: Axes) -> Self {
        let budget = if axes.effort == Effort::Full { FULL } else { QUICK };
        let mut rng = Rng::with_seed(1);
        let candidates = sample::unusual(&mut rng, &axes)
            .take(budget.candidates)
            .map(|shape| (shape, ShapeFacts::new(&shape, 1, &axes)))
            .collect();
        Self { axes, budget, candidates, asked: BTreeSet::new(), readings: Vec::new() }
    }

    fn first_questions(&self) -> Vec<Shape> {
        let mut rng = Rng::with_seed(1);
        let mut questions: Vec<_> =
            sample::usual(&mut rng).filter(|shape| self.axes.cover(shape)).take(self.budget.usual).collect();
        let mut families = BTreeMap::new();
        for (index, (shape, facts)) in self.candidates.iter().enumerate() {
            let members = families.entry(facts.features.family()).or_insert(0);
            *members += 1;
            if *members <= self.budget.for_each_family || index < self.budget.unusual {
                questions.push(*shape);
            }
        }
        questions
    }

    /// Takes in answers, and gives the next questions.
    fn learn_from(&mut self, shapes: &[Shape], answers: &[Answer]) -> Vec<Shape> {
        self.asked.extend(shapes);
        self.readings.extend(read(shapes, answers, &self.axes));
        Fit::new(&self.readings).disputed(self.candidates.iter().filter(|(shape, _)| !self.asked.contains(shape)))
    }

    fn self_test(&self) -> Vec<Shape> {
        sample::usual(&mut Rng::with_seed(2))
            .filter(|shape| !self.asked.contains(shape))
            .take(self.budget.self_test)
            .collect()
    }

    fn finish(self, cufft: CufftVersion, unseen: &[Shape], answers: &[Answer]) -> (FftTable, Score) {
        let tree = Fit::new(&self.readings).into_tree(self.candidates.iter().map(|(_, facts)| facts));
        let mut table = FftTable { axes: self.axes, tree };
        let score = score(cufft, unseen.iter().map(|shape| table.work_area(shape)).zip(answers.iter().copied()));
        for reading in read(unseen, answers, &table.axes) {
            fit::widen(table.tree.rule_mut(reading.facts.features), &reading);
        }
        (table, score)
    }
}

/// The answers that say something about the lengths that `axes` cover.
fn read<'a>(shapes: &'a [Shape], answers: &'a [Answer], axes: &'a Axes) -> impl Iterator<Item = Reading> + 'a {
    shapes.iter().zip(answers).filter(|(shape, _)| axes.cover(shape)).filter_map(|(shape, answer)| {
        let work = match answer {
            Answer::Work(size) => Some(*size),
            Answer::Refused => None,
            Answer::Lost => return None,
        };
        Some(Reading { facts: ShapeFacts::new(shape, 1, axes), work })
    })
}

/// Scores predictions against a library's answers.
pub fn score(cufft: CufftVersion, pairs: impl IntoIterator<Item = (WorkArea, Answer)>) -> Score {
    let mut score = Score { cufft, plans: 0, right: 0, above_high: 0, refused: 0, refusals_foreseen: 0 };
    for pair in pairs {
        match pair {
            (_, Answer::Lost) => continue,
            (predicted, Answer::Refused) => {
                score.refused += 1;
                score.refusals_foreseen += u32::from(predicted == WorkArea::Refused);
                score.right += u32::from(predicted == WorkArea::Refused);
            }
            (WorkArea::Needs(known_size), Answer::Work(size)) => {
                score.right += u32::from(known_size.span.expected().distance(size) <= CLOSE_ENOUGH);
                score.above_high += u32::from(size > known_size.span.high() + CLOSE_ENOUGH);
            }
            (WorkArea::Refused, Answer::Work(_)) => {}
        }
        score.plans += 1;
    }
    score
}

#[cfg(test)]
mod tests;
