//! Tells arrays from work areas, by what all the samples show of each slot.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    sheet::Array,
    timeline::{Seen, Timeline},
};
use crate::{
    Bytes,
    pool::Framework,
    recording::{Transform, is_work_area},
};

/// An area that is freed within so many slots was borrowed for one execution.
const BORROWED: usize = 4;

/// What a slot holds.
#[derive(Clone, Debug, Default)]
pub(super) struct Role {
    /// Whether it has a size of its own.
    pub is_array: bool,
    /// The slots of the plans whose largest work area it holds.
    pub plans: BTreeSet<usize>,
    /// Whether it may as well be only that area.
    may_be_area: bool,
}

impl Role {
    /// `array` is the slot's own. It may not exist.
    pub fn ranged(&self, array: Array) -> Array {
        if self.may_be_area { Array { low: Some(0.into()), ..array } } else { array }
    }
}

/// `pool` is the framework that the program runs on, if that is known.
pub(super) fn roles(timeline: &Timeline, pool: Option<Framework>) -> Vec<Role> {
    let slots = &timeline.slots;
    let is_plan = |slot: &usize| first_plan(timeline, *slot).is_some();
    let plans: Vec<_> = (0..slots.len()).filter(is_plan).collect();
    let mut roles: Vec<_> = (0..slots.len()).map(|slot| marked(timeline, slot)).collect();
    move_to_shared_areas(timeline, &mut roles);
    let owns = |plan: usize| slots[plan].iter().flatten().any(|seen| seen.plan().is_some_and(|plan| plan.owns_area));
    let mut shapes = BTreeMap::new();
    for &plan in &plans {
        let each: Vec<_> = slots[plan].iter().map(|seen| Some((*seen)?.plan()?.shape)).collect();
        shapes.entry(each).or_insert_with(Vec::new).push(plan);
    }
    let borrowers: Vec<_> = shapes.values().map(|twins| twins[0]).filter(|&plan| !owns(plan)).collect();
    add_later_executions(timeline, &borrowers, &mut roles);
    keep_spectra(timeline, &mut roles);

    // A plan that never needed an area in these runs may need one in another. It would get it as the others did.
    let served: BTreeSet<_> = roles.iter().flat_map(|role| role.plans.iter().copied()).collect();
    let is_open_to_all = |slot: &usize| {
        let is_brief =
            slots[*slot].iter().flatten().all(|seen| seen.until <= slot + BORROWED && seen.until < slots.len());
        !roles[*slot].plans.is_empty() && (is_brief && !roles[*slot].is_array || roles[*slot].plans.len() > 1)
    };
    let open: Vec<_> = (0..slots.len()).filter(is_open_to_all).collect();
    for twins in shapes.values() {
        let is_served = twins.iter().any(|plan| served.contains(plan));
        for (nth, &plan) in twins.iter().enumerate() {
            let is_told_apart = nth == 0 || first_plan(timeline, plan).is_some_and(|plan| plan.is_followed);
            let until = slots[plan].iter().flatten().map(|seen| seen.until).max().unwrap_or(0);
            let mut hosts: Vec<_> = open.iter().copied().filter(|slot| (plan..until).contains(slot)).collect();
            if !owns(plan) && (is_served || !is_told_apart) {
                continue;
            } else if owns(plan) || hosts.is_empty() && !pool.is_some_and(Framework::borrows_work_areas) {
                hosts = vec![plan];
            } else if hosts.is_empty() {
                // With nothing to show when a framework borrows, the largest area counts from its first plan on.
                hosts = plans.iter().copied().find(|&plan| !owns(plan)).into_iter().collect();
            }
            for host in hosts {
                roles[host].plans.insert(plan);
            }
        }
    }
    roles
}

pub(super) fn first_plan<'a>(timeline: &Timeline<'a>, slot: usize) -> Option<&'a Transform> {
    timeline.slots[slot].iter().flatten().next()?.plan()
}

/// The role that the traces themselves give a slot.
fn marked(timeline: &Timeline, slot: usize) -> Role {
    if first_plan(timeline, slot).is_some() {
        return Role::default();
    }
    let buffers = timeline.slots[slot]
        .iter()
        .zip(&timeline.places)
        .filter_map(|(seen, places)| Some(((*seen)?.buffer()?, places)));
    let plans: BTreeSet<_> =
        buffers.flat_map(|(buffer, places)| buffer.serves.iter().map(|&step| places[step])).collect();
    Role { is_array: !is_area_of(timeline, slot, &plans), plans, may_be_area: false }
}

fn work(timeline: &Timeline, plans: &BTreeSet<usize>, sample: usize) -> Bytes {
    let works = plans.iter().filter_map(|&plan| Some(timeline.slots[plan][sample]?.plan()?.work));
    works.max().unwrap_or_default()
}

/// Whether a slot has the size of these plans' largest work area wherever it is seen.
fn is_area_of(timeline: &Timeline, slot: usize, plans: &BTreeSet<usize>) -> bool {
    let mut buffers = timeline.slots[slot].iter().map(|seen| seen.and_then(Seen::buffer)).enumerate();
    buffers
        .all(|(sample, buffer)| buffer.is_none_or(|buffer| is_work_area(buffer.bytes, work(timeline, plans, sample))))
}

/// A slot between `plan` and `later` that is only a work area, lives to see `later`, and has room for `plan`'s.
fn shared_area(timeline: &Timeline, roles: &[Role], plan: usize, later: usize) -> Option<usize> {
    (plan..later).find(|&area| {
        let has_room = |sample: usize| {
            let size = timeline.slots[area][sample].and_then(Seen::buffer).map(|buffer| buffer.bytes);
            size.unwrap_or_default() >= work(timeline, &[plan].into(), sample)
        };
        let is_lasting = timeline.slots[area].iter().flatten().all(|seen| seen.until > later);
        !roles[area].is_array
            && !roles[area].plans.is_empty()
            && is_lasting
            && (0..timeline.samples.len()).all(has_room)
    })
}

/// An array that follows a shared area may have had the size of one plan's need by chance.
fn move_to_shared_areas(timeline: &Timeline, roles: &mut [Role]) {
    for array in 0..roles.len() {
        for plan in roles[array].plans.clone().into_iter().filter(|_| roles[array].is_array).collect::<Vec<_>>() {
            if let Some(area) = shared_area(timeline, roles, plan, array) {
                roles[array].plans.remove(&plan);
                roles[area].plans.insert(plan);
            }
        }
    }
}

/// Where an area always had the size of its spectrum, a second one cannot be told from the spectrum that follows a
/// shared area. It counts as the larger of the two.
fn keep_spectra(timeline: &Timeline, roles: &mut [Role]) {
    for slot in 0..roles.len() {
        let is_spectrum_of = |plan: usize| {
            timeline.slots[slot].iter().zip(&timeline.slots[plan]).all(|(seen, plan)| {
                let sizes = seen.and_then(Seen::buffer).zip(plan.and_then(Seen::plan));
                sizes.is_some_and(|(buffer, plan)| is_work_area(buffer.bytes, plan.shape.spectrum()))
            })
        };
        let may_be_spectrum =
            |&plan: &usize| is_spectrum_of(plan) && shared_area(timeline, roles, plan, slot).is_some();
        if !roles[slot].is_array && roles[slot].plans.iter().any(may_be_spectrum) {
            (roles[slot].is_array, roles[slot].may_be_area) = (true, true);
        }
    }
}

/// A framework takes an area for each execution, and only the first follows a plan's line. The others are known by
/// their call site, or by being absent exactly where no area was needed.
fn add_later_executions(timeline: &Timeline, plans: &[usize], roles: &mut [Role]) {
    const MOST_PLANS: usize = 64;
    let site = |slot: usize| timeline.slots[slot].iter().flatten().find_map(|seen| seen.buffer()?.site);
    let served = |slot: usize| -> BTreeSet<_> {
        let earlier = plans.iter().copied().take(MOST_PLANS).filter(|&plan| plan < slot);
        earlier.filter(|&plan| is_area_of(timeline, slot, &[plan].into())).collect()
    };
    let found: Vec<_> =
        (0..roles.len()).filter(|&slot| roles[slot].is_array).map(|slot| (slot, served(slot))).collect();
    let is_area = |slot: &usize| !roles[*slot].is_array && !roles[*slot].plans.is_empty();
    let mut sites: BTreeSet<_> = (0..roles.len()).filter(is_area).filter_map(site).collect();
    for site in found.iter().filter(|(_, plans)| plans.is_empty()).filter_map(|(slot, _)| site(*slot)) {
        sites.remove(&site);
    }
    for (slot, plans) in found.into_iter().filter(|(_, plans)| !plans.is_empty()) {
        let mut absent =
            (0..timeline.samples.len()).filter(|&sample| timeline.slots[slot][sample].is_none()).peekable();
        let is_telling = absent.peek().is_some() && absent.all(|sample| work(timeline, &plans, sample) == Bytes::ZERO);
        if is_telling || site(slot).is_some_and(|site| sites.contains(&site)) {
            roles[slot] = Role { plans, ..Role::default() };
        }
    }
}
