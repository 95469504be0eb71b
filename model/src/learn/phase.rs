//! Gathers what lives at one moment, in all the samples.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    entries::{Group, Lessons},
    exact::Solver,
    moments::until,
    rest::Rest,
    sheet::Phase,
};

/// The families that one moment lists. Smaller ones are bounded together.
const MOST_ENTRIES: usize = 60;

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
                    phase.add_area(self.ffts(&kinds), Some(role.ranged(self.array(family, &group, count))));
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
        self.join_peers_buffers(&mut families, &mut rest);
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
}
