//! Fits formulas to readings: keeps every formula that no reading contradicts, and splits the
//! shapes by their features until each part has one left.

use std::{collections::BTreeMap, sync::LazyLock};

use gridroom_model::{
    Bytes,
    fft::{
        Shape,
        features::{Feature, Features, ShapeFacts},
        table::{CLOSE_ENOUGH, TableRule, Tree},
        work_formula::{SizeTerm, TermSum, WorkFormula},
    },
};

/// A formula explains a reading this close to it. The rest is alignment and small tables.
const EXPLAINED: Bytes = Bytes::new(32 << 10);
/// Formulas this far apart on a shape make it worth a question.
const DISPUTED: Bytes = Bytes::new(256 << 10);
/// Readings on each side of a split by a feature outside the families. With fewer it may be chance.
const SUPPORT: usize = 6;
/// Questions about each part in one round.
const QUESTIONS: usize = 6;

pub(super) struct Reading {
    pub facts: ShapeFacts,
    /// `None` for a refusal.
    pub work: Option<Bytes>,
}

/// Every formula that is tried, the shortest first.
static FORMS: LazyLock<Vec<WorkFormula>> = LazyLock::new(|| {
    use SizeTerm::*;
    fn sums(choices: &[&[(u8, SizeTerm)]]) -> Vec<TermSum> {
        choices.iter().fold(vec![TermSum::default()], |sums, choices| {
            let extended = sums.iter().flat_map(|sum| choices.iter().map(|&(times, term)| sum.plus(times, term)));
            extended.collect()
        })
    }
    let last = sums(&[
        &[(0, Stage), (1, Stage), (2, Stage)],
        &[(0, Modes), (1, Modes), (2, Modes), (1, PairedModes), (2, PairedModes)],
        &[(0, LastConvolution), (1, LastConvolution)],
        &[(0, Lines), (1, Lines), (2, Lines), (1, Batch)],
    ]);
    let held = [(0, Stage), (1, Stage)];
    let convolving =
        sums(&[&held, &[(1, OuterConvolution)], &[(0, OuterLines), (1, OuterLines), (2, OuterLines), (1, Modes)]]);
    let outer = [vec![TermSum::default()], sums(&[&held, &[(1, Modes)]]), convolving].concat();
    let mut pairs: Vec<_> = outer.iter().flat_map(|&outer| last.iter().map(move |&last| (last, outer))).collect();
    pairs.sort_by_key(|(last, outer)| last.length() + outer.length());
    pairs.into_iter().map(|(last, outer)| WorkFormula::Needs(last, outer)).chain([WorkFormula::Refuses]).collect()
});

impl Reading {
    /// How far `form` is from this reading, if it explains it.
    fn miss(&self, form: WorkFormula) -> Option<Bytes> {
        match (form.of(&self.facts.sizes), self.work) {
            (Some(size), Some(work)) => Some(size.distance(work)).filter(|miss| *miss <= EXPLAINED),
            (None, None) => Some(Bytes::ZERO),
            _ => None,
        }
    }

    fn explaining(&self, forms: &[WorkFormula]) -> Vec<WorkFormula> {
        forms.iter().copied().filter(|form| self.miss(*form).is_some()).collect()
    }
}

/// The readings of shapes with the same features.
struct Cell<'a> {
    features: Features,
    readings: Vec<&'a Reading>,
    /// The positions in [`FORMS`] of the formulas that explain them all, ascending.
    forms: Vec<usize>,
    /// Cells with one label can share a formula. It guides the choice of splits.
    label: Option<usize>,
}

/// A tree, and for each of its rules the formulas that are still possible.
pub(super) struct Fit {
    tree: Tree,
    /// Keyed by [`path`].
    possible: BTreeMap<u64, Vec<WorkFormula>>,
}

/// Names the rule that `features` lead to: a 1 and then a bit for each turn.
fn path(tree: &Tree, features: Features, so_far: u64) -> u64 {
    match tree {
        Tree::If(one, with, _) if features.has(*one) => path(with, features, 2 * so_far + 1),
        Tree::If(_, _, without) => path(without, features, 2 * so_far),
        Tree::Then(_) => so_far,
    }
}

impl Fit {
    pub fn new(readings: &[Reading]) -> Self {
        let mut cells = BTreeMap::new();
        for reading in readings {
            let features = reading.facts.features;
            let cell = cells.entry(features).or_insert_with(|| Cell {
                features,
                readings: Vec::new(),
                forms: (0..FORMS.len()).collect(),
                label: None,
            });
            cell.readings.push(reading);
            cell.forms.retain(|&form| reading.miss(FORMS[form]).is_some());
        }
        let mut cells: Vec<_> = cells.into_values().collect();
        label(&mut cells);
        let mut possible = BTreeMap::new();
        Self { tree: grow(cells.iter().collect(), 1, &mut possible), possible }
    }

    /// The least and the largest possible formulas for a shape, where they are apart.
    fn dispute(&self, facts: &ShapeFacts, apart: Bytes) -> Option<(u64, [WorkFormula; 2])> {
        let path = path(&self.tree, facts.features, 1);
        let sized = self.possible.get(&path)?.iter().filter_map(|form| Some((form.of(&facts.sizes)?, *form)));
        let mut ends: Option<[(Bytes, WorkFormula); 2]> = None;
        for next in sized {
            let [least, most] = ends.unwrap_or([next; 2]);
            ends = Some([if next.0 < least.0 { next } else { least }, if next.0 > most.0 { next } else { most }]);
        }
        ends.filter(|[least, most]| most.0 - least.0 > apart).map(|[least, most]| (path, [least.1, most.1]))
    }

    /// A few shapes for each rule whose answers would rule out some of its formulas.
    pub fn disputed<'a>(&self, candidates: impl Iterator<Item = &'a (Shape, ShapeFacts)>) -> Vec<Shape> {
        let mut questions: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (shape, facts) in candidates {
            if let Some((path, forms)) = self.dispute(facts, DISPUTED) {
                let chosen = questions.entry(path).or_default();
                if chosen.len() < QUESTIONS && chosen.iter().all(|(_, other)| *other != forms) {
                    chosen.push((*shape, forms));
                }
            }
        }
        questions.into_values().flatten().map(|(shape, _)| shape).collect()
    }

    /// The tree, with ranges that hold whatever is still in dispute on any of `candidates`.
    pub fn into_tree<'a>(mut self, candidates: impl Iterator<Item = &'a ShapeFacts>) -> Tree {
        for facts in candidates {
            for form in self.dispute(facts, CLOSE_ENOUGH).into_iter().flat_map(|(_, forms)| forms) {
                let rule = self.tree.rule_mut(facts.features);
                if rule.span(&facts.sizes).zip(form.of(&facts.sizes)).is_some_and(|(span, size)| !span.contains(size)) {
                    rule.or.push(form);
                }
            }
        }
        self.tree
    }
}

/// Labels cells with few formulas, taking the one that explains most of the rest each time.
fn label(cells: &mut [Cell]) {
    loop {
        let mut votes = vec![0; FORMS.len()];
        cells
            .iter()
            .filter(|cell| cell.label.is_none())
            .flat_map(|cell| &cell.forms)
            .for_each(|&form| votes[form] += 1);
        let Some(winner) = (0..FORMS.len()).rev().max_by_key(|&form| votes[form]).filter(|&form| votes[form] > 0)
        else {
            return;
        };
        for cell in cells.iter_mut().filter(|cell| cell.label.is_none() && cell.forms.binary_search(&winner).is_ok()) {
            cell.label = Some(winner);
        }
    }
}

fn grow(cells: Vec<&Cell>, path: u64, possible: &mut BTreeMap<u64, Vec<WorkFormula>>) -> Tree {
    let mut shared: Vec<_> = (0..FORMS.len()).collect();
    cells.iter().for_each(|cell| shared.retain(|form| cell.forms.binary_search(form).is_ok()));
    let split = if shared.is_empty() { best_split(&cells) } else { None };
    if let Some(one) = split {
        let (with, without) = cells.into_iter().partition(|cell| cell.features.has(one));
        return Tree::If(
            one,
            Box::new(grow(with, 2 * path + 1, possible)),
            Box::new(grow(without, 2 * path, possible)),
        );
    }
    let readings: Vec<_> = cells.iter().flat_map(|cell| &cell.readings).collect();
    let shared: Vec<_> = shared.into_iter().map(|form| FORMS[form]).collect();
    let explained = |form: &WorkFormula| readings.iter().filter(|reading| reading.miss(*form).is_some()).count();
    let form = shared.first().copied().or_else(|| FORMS.iter().copied().rev().max_by_key(explained));
    let mut rule = TableRule { form: form.unwrap_or(WorkFormula::Refuses), slack: Bytes::ZERO, or: Vec::new() };
    readings.iter().for_each(|reading| widen(&mut rule, reading));
    possible.insert(path, shared);
    Tree::Then(rule)
}

/// The feature that best separates the labels, by Gini's measure. Traits outside the families are a
/// last resort.
fn best_split(cells: &[&Cell]) -> Option<Feature> {
    let purity = |one: Feature| {
        let mut sides = [BTreeMap::new(), BTreeMap::new()];
        cells
            .iter()
            .for_each(|cell| *sides[usize::from(cell.features.has(one))].entry(cell.label).or_insert(0u64) += 1);
        let of = |side: &BTreeMap<_, u64>| {
            (side.values().map(|count| count * count).sum::<u64>() << 20).checked_div(side.values().sum())
        };
        Some(of(&sides[0])? + of(&sides[1])?)
    };
    let is_supported = |one: &&Feature| {
        let readings = |side| {
            cells.iter().filter(|cell| cell.features.has(**one) == side).map(|cell| cell.readings.len()).sum::<usize>()
        };
        one.defines_family() || readings(true).min(readings(false)) >= SUPPORT
    };
    let scored = Feature::ALL.iter().rev().filter(is_supported).filter_map(|&one| Some((one, purity(one)?)));
    scored.max_by_key(|(one, purity)| (one.defines_family(), *purity)).map(|(one, _)| one)
}

/// Makes `rule` hold `reading`.
pub(super) fn widen(rule: &mut TableRule, reading: &Reading) {
    let known = std::iter::once(rule.form).chain(rule.or.iter().copied());
    if let Some(miss) = known.filter_map(|form| reading.miss(form)).min() {
        rule.slack = rule.slack.max(miss);
        return;
    }
    match (reading.explaining(&FORMS).first(), reading.work) {
        // A wrong refusal would hide a size, so a rule that is in doubt gives the size.
        (Some(form), Some(_)) if rule.form == WorkFormula::Refuses => {
            rule.or.push(std::mem::replace(&mut rule.form, *form))
        }
        (Some(form), _) => rule.or.push(*form),
        (None, work) => {
            // Nothing explains it, so allow anything up to a quarter more than it took.
            let spectrum = WorkFormula::spectra(1).of(&reading.facts.sizes).unwrap_or_default();
            let times = work.unwrap_or_default().scale(5, 4).get().div_ceil(spectrum.get().max(1));
            if rule.form == WorkFormula::Refuses {
                rule.form = WorkFormula::spectra(1);
            }
            for form in [WorkFormula::spectra(0), WorkFormula::spectra(u8::try_from(times).unwrap_or(u8::MAX))] {
                if !rule.or.contains(&form) {
                    rule.or.push(form);
                }
            }
        }
    }
}
