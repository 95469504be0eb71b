//! Finds the shapes of FFT plans as formulas, so that their work areas come from the tables at any size.

use std::collections::BTreeMap;

use super::{
    bound::bound,
    counts::Counter,
    exact::{Rows, Solver},
    expression::{
        Expression::{self, Axis},
        Function,
    },
    roles::first_plan,
    sheet::Fft,
    sizes::for_each_rank,
    timeline::Timeline,
};
use crate::fft::Shape;

/// A plan whose data is less than this part of the peak cannot matter.
const NEGLIGIBLE_PART: u64 = 200;
/// The different plans that formulas are sought for.
const MOST_PLANS: usize = 100;

#[derive(Default)]
pub(super) struct Plans {
    /// For each kind of plan its formula, or one for each axis that it may transform.
    pub kinds: Vec<Vec<Fft>>,
    /// The kind of each slot that is a plan and has one.
    pub of_slot: BTreeMap<usize, usize>,
    /// Whether a plan that matters has none.
    pub has_unexplained: bool,
}

impl Plans {
    pub fn find(timeline: &Timeline, counter: &Counter, solver: &mut Solver) -> Self {
        let mut columns = BTreeMap::<_, Vec<_>>::new();
        for (slot, plan) in (0..timeline.slots.len()).filter_map(|slot| Some((slot, first_plan(timeline, slot)?))) {
            let shapes: Vec<_> = timeline.slots[slot].iter().map(|seen| Some((*seen)?.plan()?.shape)).collect();
            let is_strided =
                timeline.slots[slot].iter().flatten().any(|seen| seen.plan().is_some_and(|plan| plan.is_strided));
            let absences = shapes.iter().filter(|shape| shape.is_none()).count();
            columns.entry((absences, shapes, is_strided, plan.narrow)).or_default().push(slot);
        }
        let mut plans = Self::default();
        for (index, ((_, shapes, is_strided, narrow), slots)) in columns.into_iter().enumerate() {
            let mut column = Column { timeline, shapes: &shapes, solver: &mut *solver };
            let found = (index < MOST_PLANS).then(|| column.formulas(&plans.kinds)).flatten();
            let Some(found) = found else {
                let matters = |(shape, sample): (&Option<Shape>, &super::timeline::Sample)| {
                    shape.is_some_and(|shape| shape.spectrum() * NEGLIGIBLE_PART > sample.trace.most_held)
                };
                plans.has_unexplained |= shapes.iter().zip(&timeline.samples).any(matters);
                continue;
            };
            let when = counter.explain_presence(&Vec::from_iter(shapes.iter().map(|shape| i64::from(shape.is_some()))));
            let found: Vec<_> =
                found.into_iter().map(|fft| Fft { is_strided, narrow, when: when.clone(), ..fft }).collect();
            let kind = plans.kinds.iter().position(|known| *known == found).unwrap_or_else(|| {
                plans.kinds.push(found);
                plans.kinds.len() - 1
            });
            plans.of_slot.extend(slots.into_iter().map(|slot| (slot, kind)));
        }
        plans
    }
}

/// One plan in every sample.
struct Column<'a, 's> {
    timeline: &'a Timeline<'a>,
    shapes: &'a [Option<Shape>],
    solver: &'a mut Solver<'s>,
}

impl Column<'_, '_> {
    fn seen(&self) -> impl Iterator<Item = (&super::timeline::Sample<'_>, Shape)> + Clone {
        self.timeline.samples.iter().zip(self.shapes).filter_map(|(sample, shape)| Some((sample, (*shape)?)))
    }

    fn rows(&self, number: impl Fn(&Shape) -> u64) -> Rows {
        let mut most = vec![None; self.solver.vocabulary.runs.len()];
        self.seen().for_each(|(sample, shape)| most[sample.run] = most[sample.run].max(Some(number(&shape) as i64)));
        Rows::new(most)
    }

    fn exact(&mut self, number: impl Fn(&Shape) -> u64) -> Option<Expression> {
        let (rows, vocabulary) = (self.rows(&number), self.solver.vocabulary);
        let mut axes = (0..vocabulary.axes()).map(Axis);
        let found = match rows.values.iter().all(|&value| value == 1) {
            true => Some(1.into()),
            false => axes.find(|axis| rows.agree_with(&vocabulary.term(axis.clone(), 0).values)),
        };
        let found = found.or_else(|| Some(self.solver.solve(&rows)?.expression))?;
        Some(for_each_rank(&found, self.seen().map(|(sample, shape)| (&sample.point, number(&shape) as i64))))
    }

    fn formulas(&mut self, known: &[Vec<Fft>]) -> Option<Vec<Fft>> {
        let (_, first) = self.seen().next()?;
        let is_the_same = |fft: &&Fft| {
            fft.kind == first.kind()
                && self.seen().all(|(sample, shape)| {
                    let numbers = fft.n.iter().chain([&fft.batch]).map(|number| number.at(&sample.point) as u64);
                    numbers.eq(shape.n().iter().copied().chain([shape.batch()]))
                })
        };
        if let Some(fft) = known.iter().flatten().find(is_the_same) {
            return Some(vec![fft.clone()]);
        }
        let n: Option<Vec<_>> = (0..first.n().len()).map(|axis| self.exact(|shape| shape.n()[axis])).collect();
        let batch = n.as_ref().and_then(|_| self.exact(Shape::batch));
        let choices = n.map(|n| vec![n]).or_else(|| self.axes_in_turn())?;
        let points = batch.is_none().then(|| bound(&self.rows(Shape::points), &[], self.solver).expected);
        let fft = |n: Vec<Expression>| {
            let lines = |points: Expression| {
                points.with(Function::Divide, n.iter().cloned().product::<Expression>()).with(Function::Max, 1)
            };
            let batch = batch.clone().or(points.clone().map(lines))?;
            Some(Fft { kind: first.kind(), narrow: None, is_strided: false, n, batch, when: None })
        };
        choices.into_iter().map(fft).collect()
    }

    /// The lists of axes that a plan's lengths were, where the process grid decides which.
    fn axes_in_turn(&self) -> Option<Vec<Vec<Expression>>> {
        let mut seen: Vec<_> = self.seen().collect();
        // A run whose axes all differ tells most.
        seen.sort_by_key(|(sample, shape)| {
            sample.point.grid.iter().filter(|length| shape.n().contains(length)).count()
        });
        let mut choices: Vec<Vec<Expression>> = Vec::new();
        for (sample, shape) in seen {
            if !choices.iter().any(|n| n.iter().map(|axis| axis.at(&sample.point) as u64).eq(shape.n().iter().copied()))
            {
                let axis = |length: &u64| sample.point.grid.iter().position(|own| own == length).map(Axis);
                choices.push(shape.n().iter().map(axis).collect::<Option<_>>()?);
            }
        }
        Some(choices)
    }
}
