//! Decides which profile is current for each cluster, card and set of libraries.
//!
//! Each node stands for the profile of its newest calibration, and the profile with the most nodes
//! wins. So one odd node stands out instead of replacing its cluster's figures.

use std::collections::{BTreeMap, BTreeSet};

use gridroom_model::{profile::ProfileId, version::CufftVersion, wire::Calibration};
use jiff::{SignedDuration, Timestamp};

/// A node this far behind the newest calibration of its kind may have left the cluster, and has no say.
const LAPSE: SignedDuration = SignedDuration::from_hours(90 * 24);

/// What must be alike for two calibrations to be expected to agree.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Kind<'a> {
    cluster: Option<&'a str>,
    card: &'a str,
    cufft: &'a [CufftVersion],
    quick: bool,
}

impl<'a> Kind<'a> {
    fn of(calibration: &'a Calibration) -> Self {
        let Calibration { card, cufft, record, .. } = calibration;
        Self { cluster: record.cluster.as_deref(), card, cufft, quick: record.quick }
    }
}

#[derive(Default)]
pub struct Outcome<'a> {
    winners: BTreeMap<Kind<'a>, &'a ProfileId>,
    pub current: BTreeSet<&'a ProfileId>,
    /// How many nodes stand for each profile.
    pub nodes: BTreeMap<&'a ProfileId, u32>,
}

impl Outcome<'_> {
    /// Whether another profile than this calibration's won among its kind.
    pub fn differs(&self, calibration: &Calibration) -> bool {
        self.winners.get(&Kind::of(calibration)).is_some_and(|winner| **winner != calibration.profile)
    }
}

/// `histories` has each node's calibrations, newest first, without the retracted ones.
pub fn elect<'a>(histories: impl Iterator<Item = impl Iterator<Item = &'a Calibration>>) -> Outcome<'a> {
    let mut outcome = Outcome::default();
    let mut votes = BTreeMap::<Kind, Vec<&Calibration>>::new();
    for history in histories {
        let mut voted = Vec::new();
        for calibration in history {
            let kind = Kind::of(calibration);
            if !voted.contains(&kind) {
                voted.push(kind);
                votes.entry(kind).or_default().push(calibration);
                *outcome.nodes.entry(&calibration.profile).or_default() += 1;
            }
        }
    }
    for (kind, calibrations) in &votes {
        let Some(winner) = winner(calibrations) else { continue };
        outcome.winners.insert(*kind, winner);
        if !kind.quick || !votes.contains_key(&Kind { quick: false, ..*kind }) {
            outcome.current.insert(winner);
        }
    }
    outcome
}

/// The profile with the most votes that have not lapsed, and of equals the newest.
fn winner<'a>(votes: &[&'a Calibration]) -> Option<&'a ProfileId> {
    // These times all have one form, so they sort as text.
    let newest = votes.iter().map(|vote| &vote.record.measured_at).max()?;
    let cutoff = newest.parse::<Timestamp>().and_then(|newest| newest.checked_sub(LAPSE));
    let cutoff = cutoff.map(|time| time.to_string()).unwrap_or_default();
    let mut tally = BTreeMap::<&ProfileId, (u32, &str)>::new();
    for vote in votes.iter().filter(|vote| vote.record.measured_at >= cutoff) {
        let (count, latest) = tally.entry(&vote.profile).or_default();
        *count += 1;
        *latest = vote.record.measured_at.as_str().max(latest);
    }
    tally.into_iter().max_by_key(|(_, score)| *score).map(|(id, _)| id)
}
