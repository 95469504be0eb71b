//! Turns arrays that have formulas into a description's entries.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    counts::{Count, Counter},
    expression::{
        Expression::{self, Axis, Call, Number},
        Function, Point,
    },
    plans::Plans,
    roles::Role,
    sheet::{Array, Place, name_of},
    sizes::{Sizes, at_each_level, dimensions},
    timeline::Timeline,
};
use crate::{Grid, recording::Site};

/// A fixed block of this size could have held a field of every recorded run. cuBLAS's workspaces are smaller.
const ROOMY_BLOCK: i64 = 64 << 20;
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

/// Arrays that live at one moment, with each sample's size of each.
#[derive(Clone, Default)]
pub(super) struct Group {
    pub slots: Vec<(usize, Vec<Option<i64>>)>,
}

impl Group {
    pub fn each(&self, samples: usize, value: impl Fn(i64) -> i64) -> Vec<i64> {
        let total =
            |sample| self.slots.iter().filter_map(|(_, sizes)| sizes[sample]).map(&value).fold(0, i64::saturating_add);
        (0..samples).map(total).collect()
    }
}

impl Lessons<'_> {
    /// A loop that runs more often on some grids has slots that the others lack. Their nearest turn stands in.
    pub fn in_each_sample(&self, moment: usize) -> Vec<usize> {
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

    pub fn ffts(&self, kinds: &BTreeSet<usize>) -> Vec<super::sheet::Fft> {
        kinds.iter().flat_map(|&kind| self.plans.kinds[kind].clone()).collect()
    }

    pub fn point(&self) -> &Point {
        &self.timeline.samples[self.largest].point
    }

    pub fn name(&self, group: &Group, otherwise: &str) -> String {
        let sites = group
            .slots
            .iter()
            .flat_map(|(slot, _)| &self.timeline.slots[*slot])
            .filter_map(|seen| (*seen)?.buffer()?.site);
        name_of(sites, self.names).unwrap_or_else(|| otherwise.into())
    }

    pub fn array(&self, family: usize, group: &Group, count: Count) -> Array {
        let super::sizes::Family { fit, kind, .. } = &self.sizes.families[family];
        let size = fit.expression.clone();
        let noun = match dimensions(&size, self.point()) {
            dimensions if dimensions >= self.point().grid.len() => "Fields",
            0 if matches!(size, Number(_)) => "Fixed buffers",
            0 => "Buffers",
            1 => "Lines",
            _ => "Faces",
        };

        let high = self.with_hidden_growth(&size).or_else(|| self.with_hidden_pitch(&size)).or(fit.high.clone());
        Array { high, place: Place::Device(*kind), ..Array::new(self.name(group, noun), count, size) }
    }

    /// A block that no recorded run outgrew may be the first of a pool, or the least size of a workspace.
    fn with_hidden_growth(&self, size: &Expression) -> Option<Expression> {
        let points = self.counter.vocabulary.points();
        let most = self.timeline.samples.iter().map(|sample| points.at(&sample.point)).max()?;
        matches!(size, Number(ROOMY_BLOCK..)).then(|| size.clone() * points.with(Function::CeilDiv, most))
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
    pub fn levels(&self, families: &mut BTreeMap<usize, Group>) -> Vec<(Vec<Array>, Group)> {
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
    pub fn counted(&self, family: usize, group: &Group) -> Option<Vec<Array>> {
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
}
