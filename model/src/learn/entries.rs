//! Turns what lives at one moment, in all the samples, into a description's entries.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    bound::{Bound, bound, in_proportion},
    counts::{Count, Counter},
    exact::{Rows, Solver},
    expression::{
        Expression::{self, Axis, Call, Number},
        Function, Point,
    },
    moments::until,
    plans::Plans,
    roles::Role,
    sheet::{Array, Phase, Place, name_of},
    sizes::{Sizes, at_each_level, dimensions},
    timeline::Timeline,
};
use crate::{Grid, recording::Site};

/// The families that one moment lists. Smaller ones are bounded together.
const MOST_ENTRIES: usize = 60;
/// What is less than this share of the peak gets the simplest bound.
const SLIGHT: f64 = 0.001;
/// The pitch of `cudaMallocPitch`.
const PITCH: i64 = 512;

/// All that has been learned of the slots.
pub(super) struct Lessons<'a> {
    pub timeline: &'a Timeline<'a>,
    pub roles: &'a [Role],
    pub sizes: &'a Sizes,
    pub plans: &'a Plans,
    pub counter: &'a Counter<'a>,
    pub names: &'a BTreeMap<Site, String>,
    /// The sample that held most.
    pub largest: usize,
}

/// How much of a moment no formula gives.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Rest {
    /// Its share of the peak in the largest run.
    pub share: f64,
    /// The worst miss of its bound, as a share of itself.
    pub error: f64,
}

/// Arrays that live at one moment, with each sample's size of each.
#[derive(Clone, Default)]
struct Group {
    slots: Vec<(usize, Vec<Option<i64>>)>,
}

impl Group {
    fn each(&self, samples: usize, value: impl Fn(i64) -> i64) -> Vec<i64> {
        let total =
            |sample| self.slots.iter().filter_map(|(_, sizes)| sizes[sample]).map(&value).fold(0, i64::saturating_add);
        (0..samples).map(total).collect()
    }
}

impl Lessons<'_> {
    pub fn at(&self, moment: usize, solver: &mut Solver) -> (Phase, Rest) {
        let samples = self.timeline.samples.len();
        let (mut phase, mut rest, mut families) = (Phase::default(), Group::default(), BTreeMap::<_, Group>::new());
        let mut areas = BTreeMap::<_, Vec<u64>>::new();
        let moments = self.in_each_sample(moment);
        for (slot, role) in self.roles.iter().enumerate() {
            let lives = |&sample: &usize| {
                slot <= moments[sample] && until(self.timeline, self.roles, slot, sample) > Some(moments[sample])
            };
            if !(0..samples).any(|sample| lives(&sample)) {
                continue;
            }
            let size = |sample: usize| {
                Some(self.timeline.slots[slot][sample].filter(|_| lives(&sample))?.buffer()?.bytes.get() as i64)
            };
            let own = (slot, (0..samples).map(size).collect());
            let kinds: BTreeSet<_> =
                role.plans.iter().filter_map(|plan| self.plans.of_slot.get(plan).copied()).collect();
            match self.sizes.of_slot[slot] {
                Some(family) if !kinds.is_empty() => {
                    let group = Group { slots: vec![own] };
                    let count = self.counter.explain(&group.each(samples, |_| 1)).unwrap_or(1.into());
                    phase.add_area(self.ffts(&kinds), Some(self.array(family, &group, count)));
                    continue;
                }
                Some(family) => families.entry(family).or_default().slots.push(own),
                None => match self.sizes.of_mixed.get(&slot) {
                    Some(each) => {
                        for &family in each.iter().flatten().collect::<BTreeSet<_>>() {
                            let sizes =
                                (0..samples).map(|sample| size(sample).filter(|_| each[sample] == Some(family)));
                            families.entry(family).or_default().slots.push((slot, sizes.collect()));
                        }
                    }
                    None => rest.slots.extend(role.is_array.then_some(own)),
                },
            }
            if !kinds.is_empty() {
                let counts = areas.entry(kinds).or_insert_with(|| vec![0; samples]);
                (0..samples).filter(lives).for_each(|sample| counts[sample] += 1);
            }
        }
        for (kinds, counts) in areas {
            (0..counts.into_iter().max().unwrap_or(0)).for_each(|_| phase.add_area(self.ffts(&kinds), None));
        }
        families.retain(|_, group| group.slots.iter().any(|(_, sizes)| sizes.iter().any(Option::is_some)));
        let mut listed = self.levels(&mut families);
        let mut families = Vec::from_iter(families);
        families.sort_by_cached_key(|(_, group)| -group.each(samples, |size| size).into_iter().max().unwrap_or(0));
        for (family, group) in families {
            match self.counted(family, &group).filter(|_| listed.len() < MOST_ENTRIES) {
                Some(arrays) => listed.push((arrays, group)),
                None => rest.slots.extend(group.slots),
            }
        }
        let (other, rest) = self.bound_rest(&mut listed, rest, solver);
        phase.arrays.splice(..0, listed.into_iter().flat_map(|(arrays, _)| arrays).chain(other));
        (phase, rest)
    }

    /// A loop that runs more often on some grids has slots that the others lack. Their nearest turn stands in.
    fn in_each_sample(&self, moment: usize) -> Vec<usize> {
        let Timeline { slots, places, .. } = self.timeline;
        let presence: Vec<_> = slots[moment].iter().map(|seen| i64::from(seen.is_some())).collect();
        if !self.roles[moment].is_array || self.counter.explain(&presence).is_some() {
            return vec![moment; places.len()];
        }
        let kind = |slot: usize| {
            let site = slots[slot].iter().flatten().find_map(|seen| seen.buffer()?.site);
            (self.roles[slot].is_array, site, self.sizes.of_slot[slot])
        };
        let nearest = |places: &Vec<usize>| {
            places.iter().copied().filter(|&slot| kind(slot) == kind(moment)).min_by_key(|slot| slot.abs_diff(moment))
        };
        places.iter().map(|places| nearest(places).unwrap_or(moment)).collect()
    }

    fn ffts(&self, kinds: &BTreeSet<usize>) -> Vec<super::sheet::Fft> {
        kinds.iter().flat_map(|&kind| self.plans.kinds[kind].clone()).collect()
    }

    fn point(&self) -> &Point {
        &self.timeline.samples[self.largest].point
    }

    fn name(&self, group: &Group, otherwise: &str) -> String {
        let sites = group
            .slots
            .iter()
            .flat_map(|(slot, _)| &self.timeline.slots[*slot])
            .filter_map(|seen| (*seen)?.buffer()?.site);
        name_of(sites, self.names).unwrap_or_else(|| otherwise.into())
    }

    fn array(&self, family: usize, group: &Group, count: Count) -> Array {
        let super::sizes::Family { fit, kind, .. } = &self.sizes.families[family];
        let size = fit.expression.clone();
        let noun = match dimensions(&size, self.point()) {
            dimensions if dimensions >= self.point().grid.len() => "Fields",
            0 if matches!(size, Number(_)) => "Fixed buffers",
            0 => "Buffers",
            1 => "Lines",
            _ => "Faces",
        };

        let high = self.with_hidden_pitch(&size).or(fit.high.clone());
        Array { high, place: Place::Device(*kind), ..Array::new(self.name(group, noun), count, size) }
    }

    /// A row that never outgrew its pitch makes a field look like a face.
    fn with_hidden_pitch(&self, size: &Expression) -> Option<Expression> {
        let mut scale = size;
        while let Call(Function::Multiply, factors) = scale {
            scale = &factors[0];
        }
        let point = Point { ranks: 1, rank: 0, ..self.point().clone() };
        let axes = point.grid.len();
        let bytes = Some(scale.at(&point))
            .filter(|bytes| bytes % PITCH == 0 && axes > 1 && dimensions(size, &point) == axes - 1)?;
        [0, axes - 1].into_iter().find_map(|axis| {
            let longest = self.timeline.samples.iter().map(|sample| sample.point.grid[axis]).max()?;
            let mut longer = point.grid.to_vec();
            longer[axis] *= 64;
            let is_missing = size.at(&Point { grid: Grid::new(&longer).ok()?, ..point.clone() }) == size.at(&point);
            let pitch = longest.next_power_of_two() as i64;
            (is_missing && bytes % pitch == 0).then(|| size.clone() * Axis(axis).with(Function::CeilDiv, pitch))
        })
    }

    /// Takes each multigrid's levels out of `families`, as one entry that repeats.
    fn levels(&self, families: &mut BTreeMap<usize, Group>) -> Vec<(Vec<Array>, Group)> {
        let samples = self.timeline.samples.len();
        let first_of = |family: usize| self.sizes.families[family].level_of;
        let firsts: BTreeSet<_> = families.keys().filter_map(|&family| first_of(family)).collect();
        let mut listed = Vec::new();
        for first in firsts {
            let all = Vec::from_iter(
                families.keys().copied().filter(|&family| family == first || first_of(family) == Some(first)),
            );
            let counts: Vec<_> = all.iter().map(|family| families[family].each(samples, |_| 1)).collect();
            let most = counts.iter().flatten().copied().max().unwrap_or(0);
            // The first level is the one that matters, and the last may have fewer arrays.
            if all[0] != first || counts[0].iter().any(|count| ![0, most].contains(count)) {
                continue;
            }
            let levels: Vec<_> =
                (0..samples).map(|sample| counts.iter().filter(|counts| counts[sample] > 0).count() as i64).collect();
            let Count { number, when } = self.counter.explain_levels(&levels);
            let group = Group {
                slots: all.iter().filter_map(|family| families.remove(family)).flat_map(|group| group.slots).collect(),
            };
            let array = self.array(first, &group, Count { number: Number(most), when });
            let (size, name) = (at_each_level(&array.size), self.name(&group, "Multigrid levels"));
            let high = array.high.as_ref().map(at_each_level);
            listed.push((vec![Array { name, size, high, repeat: Some(number), ..array }], group));
        }
        listed
    }

    /// A family's entries, if its count has a rule, or is one of two.
    fn counted(&self, family: usize, group: &Group) -> Option<Vec<Array>> {
        let counts = group.each(self.timeline.samples.len(), |_| 1);
        if let Some(count) = self.counter.explain(&counts) {
            return Some(vec![self.array(family, group, count)]);
        }
        let different: BTreeSet<_> = counts.iter().copied().collect();
        let (usual, most) = (counts[self.largest], *different.last()?);
        let array = self.array(family, group, usual.into());
        if different.len() > 2 || dimensions(&array.size, self.point()) < self.point().grid.len() {
            return None;
        }
        let name = format!("{}, in some runs", array.name);
        let more = Array {
            count: (most - usual).into(),
            ..Array::allowance(&name, None, array.high.clone().unwrap_or(array.size.clone()))
        };
        Some([array, more].into_iter().filter(|array| array.count.number != Number(0)).collect())
    }

    fn in_each_run(&self, group: &Group, runs: usize) -> Rows {
        let mut most = vec![Some(0); runs];
        for (sample, total) in self.timeline.samples.iter().zip(group.each(self.timeline.samples.len(), |size| size)) {
            most[sample.run] = most[sample.run].max(Some(total));
        }
        Rows::new(most)
    }

    /// One entry for all that has no formula of its own. Its sum may have one.
    fn bound_rest(
        &self,
        listed: &mut Vec<(Vec<Array>, Group)>,
        rest: Group,
        solver: &mut Solver,
    ) -> (Option<Array>, Rest) {
        let vocabulary = solver.vocabulary;
        let rows = self.in_each_run(&rest, vocabulary.runs.len());
        let most = rows.values.iter().copied().max().unwrap_or(0) as f64;
        let share = most / self.timeline.samples[self.largest].trace.most_held.get().max(1) as f64;
        if rest.slots.is_empty() {
            return (None, Rest::default());
        } else if share < SLIGHT {
            let high = in_proportion(&rows, vocabulary);
            return (Some(Array::allowance("Small buffers", None, high)), Rest::default());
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
        let each = |total: Expression| total.with(Function::CeilDiv, count);
        let array = Array::new(self.name(&group, "Other arrays"), count, each(expected));
        let [low, high] = [low, high].map(|end| (error > 0.0).then(|| each(end)));
        (
            Some(Array { low, high, ..array }),
            Rest { share: if error > 0.0 { share * largest / most } else { 0.0 }, error },
        )
    }
}
