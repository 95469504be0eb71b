//! Chooses the few moments of a timeline that can be the fullest, at any size and under any cuFFT.

use std::collections::BTreeSet;

use super::{roles::Role, timeline::Timeline};
use crate::fft::MOST_SPECTRA;

const MOST_MOMENTS: usize = 12;
/// A moment that is within this share of the fullest stands for it.
const NEAR: f64 = 0.001;
/// The plans whose work areas are each tried alone.
const MOST_PLANS: usize = 8;

/// One sample's lifetimes, with sizes that it had or might have in another run.
pub(super) struct Probe {
    pub sample: usize,
    /// For each slot, its array's bytes, or those of its plan's data.
    pub sizes: Vec<f64>,
}

pub(super) struct Moments {
    pub slots: BTreeSet<usize>,
    /// The share by which the fullest of them fell short of the true peak, at the worst.
    pub shortfall: f64,
}

/// The slot before which `slot` ends in `sample`. A work area that was not needed there still has its lifetime.
pub(super) fn until(timeline: &Timeline, roles: &[Role], slot: usize, sample: usize) -> Option<usize> {
    let seen = &timeline.slots[slot];
    let has_plan = roles[slot].plans.iter().any(|&plan| timeline.slots[plan][sample].is_some());
    let elsewhere = || seen.iter().flatten().map(|seen| seen.until).max().filter(|_| has_plan);
    seen[sample].map(|seen| seen.until).or_else(elsewhere)
}

/// `group` numbers the plans' slots, alike for those that have one shape.
pub(super) fn fullest(
    timeline: &Timeline,
    roles: &[Role],
    group: impl Fn(usize) -> usize,
    probes: impl Iterator<Item = Probe>,
) -> Moments {
    let length = roles.len();
    let lifetimes = |sample| Vec::from_iter((0..length).map(|slot| until(timeline, roles, slot, sample)));
    let lifetimes: Vec<_> = (0..timeline.samples.len()).map(lifetimes).collect();
    let profile = |sample: usize, size: &dyn Fn(usize) -> f64| {
        let mut changes = vec![0.0; length + 1];
        for (slot, until) in lifetimes[sample].iter().enumerate().filter_map(|(slot, until)| Some((slot, (*until)?))) {
            let size = size(slot);
            changes[slot] += size;
            changes[until] -= size;
        }
        let held = changes[..length].iter().scan(0.0, |held, change| {
            *held += change;
            Some(*held)
        });
        held.collect::<Vec<f64>>()
    };
    // Of moments that are as full, the best is one that every sample has.
    let mut support = vec![0.0; length];
    for sample in 0..timeline.samples.len() {
        let bytes = |slot: usize| {
            timeline.slots[slot][sample].and_then(|seen| seen.buffer()).map_or(0, |buffer| buffer.bytes.get())
        };
        let held = profile(sample, &|slot| bytes(slot) as f64);
        let peak = held.iter().copied().fold(1.0, f64::max);
        support.iter_mut().zip(held).for_each(|(support, held)| *support += held / peak);
    }
    let groups: BTreeSet<_> = roles.iter().flat_map(|role| &role.plans).map(|&plan| group(plan)).collect();
    let most = MOST_SPECTRA as f64;
    let mut areas = vec![(None, 1.0)];
    areas.extend(groups.first().into_iter().flat_map(|_| [(None, 0.0), (None, most)]));
    areas.extend(groups.iter().take(MOST_PLANS).flat_map(|&group| [(Some(group), 2.0), (Some(group), most)]));

    let mut moments = Moments { slots: BTreeSet::new(), shortfall: 0.0 };
    for Probe { sample, sizes } in probes {
        for &(only, copies) in &areas {
            let held = profile(sample, &|slot| {
                let plans = roles[slot].plans.iter().filter(|&&plan| only.is_none_or(|only| only == group(plan)));
                let own = if roles[slot].is_array { sizes[slot] } else { 0.0 };
                plans.map(|&plan| sizes[plan] * copies).fold(own, f64::max)
            });
            let peak = held.iter().copied().fold(0.0, f64::max);
            let reached = moments.slots.iter().map(|&slot| held[slot]).fold(0.0, f64::max);
            if reached >= peak * (1.0 - NEAR) {
                continue;
            } else if moments.slots.len() == MOST_MOMENTS {
                moments.shortfall = moments.shortfall.max(peak / reached.max(1.0) - 1.0);
                continue;
            }
            let near = (0..length).filter(|&slot| held[slot] >= peak * (1.0 - NEAR / 2.0));
            moments.slots.extend(near.max_by(|&a, &b| support[a].total_cmp(&support[b])));
        }
    }
    moments
}
