//! The entries for those arrays of a moment that have no formula of their own.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    bound::{Bound, bound, in_proportion},
    counts::Count,
    entries::{Group, Lessons},
    exact::{Rows, Solver},
    expression::{
        Expression::{self, Axis, Number},
        Function,
    },
    sheet::Array,
    sizes::dimensions,
    vocabulary::{Vocabulary, varies},
    whole_grid,
};

/// What is less than this share of the peak gets the simplest bound.
const SMALL_SHARE: f64 = 0.001;
/// What the driver may add to an allocation.
const PAGE: i64 = 2 << 20;

/// How much of a moment no formula gives.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Rest {
    /// Its share of the peak in the largest run.
    pub share: f64,
    /// The worst miss of its bound, as a share of itself.
    pub error: f64,
}

impl Lessons<'_> {
    /// A call site that takes a buffer for each peer has most of them in few runs, where any formula fits by chance.
    /// Unless they all have one formula, only their sum is learned.
    pub fn join_peers_buffers(&self, families: &mut BTreeMap<usize, Group>, rest: &mut Group) {
        let samples = &self.timeline.samples;
        let site = |slot: usize| self.timeline.slots[slot].iter().flatten().find_map(|seen| seen.buffer()?.site);
        let mut sites = BTreeMap::<_, (BTreeSet<_>, Group)>::new();
        for (family, group) in families.iter().map(|(family, group)| (Some(*family), group)).chain([(None, &*rest)]) {
            for slot in &group.slots {
                let (its_families, all) = sites.entry(site(slot.0)).or_default();
                its_families.insert(family);
                all.slots.push(slot.clone());
            }
        }
        for (its_site, (_, all)) in sites.into_iter().filter(|(_, (families, _))| families.len() > 1) {
            let counts = all.each(samples.len(), |_| 1);
            let is_for_each_peer = |own: i64| {
                let peers = Vec::from_iter(samples.iter().map(|sample| i64::from(sample.point.ranks) - own));
                let most = counts.iter().zip(&peers).max_by_key(|(_, peers)| **peers);
                most.is_some_and(|(count, most)| {
                    *most >= 3 && counts.iter().zip(&peers).all(|(own, peers)| own * most == count * peers)
                })
            };
            if is_for_each_peer(0) || is_for_each_peer(1) {
                let is_its = |(slot, _): &mut (usize, _)| site(*slot) == its_site;
                families.values_mut().for_each(|group| rest.slots.extend(group.slots.extract_if(.., is_its)));
            }
        }
        families.retain(|_, group| !group.slots.is_empty());
    }

    fn in_each_run(&self, group: &Group, runs: usize) -> Rows {
        let mut most = vec![Some(0); runs];
        for (sample, total) in self.timeline.samples.iter().zip(group.each(self.timeline.samples.len(), |size| size)) {
            most[sample.run] = most[sample.run].max(Some(total));
        }
        Rows::new(most)
    }

    /// One entry for all that has no formula of its own. Its sum may have one.
    pub fn bound_rest(
        &self,
        listed: &mut Vec<(Vec<Array>, Group)>,
        rest: Group,
        solver: &mut Solver,
    ) -> (Vec<Array>, Rest) {
        let vocabulary = solver.vocabulary;
        let rows = self.in_each_run(&rest, vocabulary.runs.len());
        let most = rows.values.iter().copied().max().unwrap_or(0) as f64;
        let share = most / self.timeline.samples[self.largest].trace.most_held.get().max(1) as f64;
        if rest.slots.is_empty() {
            return (Vec::new(), Rest::default());
        } else if share < SMALL_SHARE {
            return (self.bound_small(rest, vocabulary), Rest::default());
        }
        let is_field = |arrays: &[Array]| dimensions(&arrays[0].size, self.point()) >= self.point().grid.len();
        let is_face = |(arrays, _): &(Vec<Array>, Group)| !is_field(arrays) && !matches!(arrays[0].size, Number(_));
        let known: Vec<_> =
            listed.iter().filter(|(arrays, _)| is_field(arrays) && arrays[0].repeat.is_none()).take(4).collect();
        let known: Vec<_> = known.into_iter().map(|(arrays, _)| arrays[0].size.clone()).collect();
        let mut fit = |rows: &Rows| match solver.solve(rows).filter(|fit| fit.high.is_none()) {
            Some(fit) => Bound {
                low: fit.expression.clone(),
                high: fit.expression.clone(),
                expected: fit.expression,
                error: 0.0,
            },
            None => bound(rows, &known, solver),
        };
        // Where the ranks' layout changes, one place in the order holds different faces, and only their sum has a rule.
        let mut best = (fit(&rows), rest.clone(), most);
        if best.0.error > 0.0 && listed.iter().any(is_face) {
            let faces = listed.iter().filter(|entry| is_face(entry)).flat_map(|(_, group)| group.slots.clone());
            let wider = Group { slots: rest.slots.into_iter().chain(faces).collect() };
            let rows = self.in_each_run(&wider, vocabulary.runs.len());
            let (bound, larger) = (fit(&rows), rows.values.iter().copied().max().unwrap_or(0) as f64);
            if 3.0 * bound.error * larger < best.0.error * most {
                listed.retain(|entry| !is_face(entry));
                best = (bound, wider, larger);
            }
        }
        let (Bound { expected, high, low, error }, group, largest) = best;
        // The driver rounds each large allocation by itself.
        let biggest = group.slots.iter().filter_map(|(_, sizes)| sizes[self.largest]).max().unwrap_or(0);
        let count = group.each(self.timeline.samples.len(), |size| i64::from(size >= biggest / 4))[self.largest]
            .clamp(1, 1 << 16);
        let rounding = self.rounding_of_many(&group, &high);
        let each = |total: Expression| total.with(Function::CeilDiv, count);
        let array = Array::new(self.name(&group, "Other arrays"), count, each(expected));
        let [low, high] = [low, high].map(|end| (error > 0.0).then(|| each(end)));
        (
            [Array { low, high, ..array }].into_iter().chain(rounding).collect(),
            Rest { share: if error > 0.0 { share * largest / most } else { 0.0 }, error },
        )
    }

    fn bound_small(&self, small: Group, vocabulary: &Vocabulary) -> Vec<Array> {
        let per_point = |(slot, _): &(usize, _)| whole_grid::per_point(self.timeline, *slot);
        let (whole, own): (Vec<_>, Vec<_>) = small.slots.into_iter().partition(|slot| per_point(slot).is_some());
        let own = (!own.is_empty()).then(|| {
            let rows = self.in_each_run(&Group { slots: own }, vocabulary.runs.len());
            Array::allowance("Small buffers", None, in_proportion(&rows, vocabulary))
        });
        let whole = (!whole.is_empty()).then(|| {
            let [size, high] = whole_grid::sizes(whole.iter().filter_map(per_point).sum(), vocabulary.axes());
            let name = self.name(&Group { slots: whole }, "Arrays of the whole grid");
            Array { low: Some(Number(0)), high: Some(high), ..Array::new(name, 1, size) }
        });
        whole.into_iter().chain(own).collect()
    }

    /// Where only the sum of a growing number of buffers has a formula, each may yet be rounded up to a page.
    fn rounding_of_many(&self, group: &Group, sum: &Expression) -> Option<Array> {
        let counts = group.each(self.timeline.samples.len(), |_| 1);
        let Count { number, when } = self.counter.explain(&counts).filter(|_| varies(&counts))?;
        let grows = number.contains(&|part| matches!(part, Axis(_) | Expression::Ranks));
        let high = (Number(PAGE) * number).with(Function::Min, sum.clone());
        grows.then(|| Array::allowance("Rounding of many buffers", when, high))
    }
}
