//! Decides which profile is current for each cluster, card and set of libraries.
//!
//! Each node stands for the profile of its newest calibration, and the profile with the most nodes
//! wins. So one odd node stands out instead of replacing its cluster's figures. A change is worked
//! into the standing result, so that an upload costs no more on a hub that holds many.

mod poll;
#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use gridroom_model::{profile::ProfileId, version::CufftVersion, wire::Calibration};
use poll::Poll;

/// A node's cluster and name.
pub type Address = (Option<String>, String);

/// What must be alike for two calibrations to be expected to agree.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct NodeKind {
    cluster: Option<String>,
    card: String,
    cufft: Vec<CufftVersion>,
    quick: bool,
}

impl NodeKind {
    fn of(calibration: &Calibration) -> Self {
        let Calibration { card, cufft, record, .. } = calibration;
        Self { cluster: record.cluster.clone(), card: card.clone(), cufft: cufft.clone(), quick: record.quick }
    }
}

/// The nodes that have a calibration of one kind, and their votes.
#[derive(Default)]
struct Contest {
    ballots: BTreeMap<String, Ballot>,
    poll: Poll,
}

/// One node's part in a contest.
#[derive(Default)]
struct Ballot {
    /// The profiles of its checked calibrations, by their time and then the order of their arrival.
    choices: BTreeMap<(String, usize), ProfileId>,
    /// The newest of them that is not barred.
    vote: Option<(String, ProfileId)>,
}

#[derive(Default)]
struct Candidate {
    /// The nodes that have ever given it.
    givers: BTreeSet<(Arc<NodeKind>, String)>,
    wins: BTreeSet<Arc<NodeKind>>,
    votes: u32,
    is_barred: bool,
    is_checked: bool,
}

/// What may have another result than when it was last asked for.
#[derive(Default)]
pub struct Affected {
    pub profiles: BTreeSet<ProfileId>,
    pub nodes: BTreeSet<Address>,
}

#[derive(Default)]
pub struct Election {
    contests: BTreeMap<Arc<NodeKind>, Contest>,
    candidates: BTreeMap<ProfileId, Candidate>,
    /// For each contest that has had a vote since [`Election::settle`], its winner then.
    unsettled: BTreeMap<Arc<NodeKind>, Option<ProfileId>>,
    affected: Affected,
}

impl Election {
    /// A calibration whose readings were not checked may hold another job's memory, so nobody stands for it.
    pub fn add(&mut self, calibration: &Calibration) {
        let Calibration { profile, record, .. } = calibration;
        let kind = NodeKind::of(calibration);
        let kind = self.contests.get_key_value(&kind).map_or_else(|| Arc::new(kind), |(held, _)| Arc::clone(held));
        let candidate = self.candidates.entry(profile.clone()).or_default();
        candidate.givers.insert((Arc::clone(&kind), record.node.clone()));
        let ballot =
            self.contests.entry(Arc::clone(&kind)).or_default().ballots.entry(record.node.clone()).or_default();
        if record.is_checked() {
            candidate.is_checked = true;
            ballot.choices.insert((record.measured_at.clone(), ballot.choices.len()), profile.clone());
        }
        self.affected.profiles.insert(profile.clone());
        self.affected.nodes.insert((record.cluster.clone(), record.node.clone()));
        self.vote(&kind, &record.node);
    }

    /// While a profile is barred, its nodes stand for their calibration before it.
    pub fn set_barred(&mut self, id: &ProfileId, is_barred: bool) {
        let candidate = self.candidates.entry(id.clone()).or_default();
        candidate.is_barred = is_barred;
        candidate.givers.clone().iter().for_each(|(kind, node)| self.vote(kind, node));
        self.affected.profiles.insert(id.clone());
    }

    fn vote(&mut self, kind: &Arc<NodeKind>, node: &str) {
        let Some(Contest { ballots, poll }) = self.contests.get_mut(kind) else { return };
        let Some(Ballot { choices, vote }) = ballots.get_mut(node) else { return };
        let is_eligible = |id| self.candidates.get(id).is_some_and(|candidate| !candidate.is_barred);
        let new = choices.iter().rfind(|(_, id)| is_eligible(*id)).map(|((time, _), id)| (time.clone(), id.clone()));
        let old = std::mem::replace(vote, new.clone());
        for (id, change) in old.iter().map(|(_, id)| (id, -1)).chain(new.iter().map(|(_, id)| (id, 1))) {
            let candidate = self.candidates.entry(id.clone()).or_default();
            candidate.votes = candidate.votes.saturating_add_signed(change);
            self.affected.profiles.insert(id.clone());
        }
        self.unsettled.entry(Arc::clone(kind)).or_insert_with(|| poll.winner().cloned());
        poll.change(old.map(|(time, _)| (time, node.into())).as_ref(), new.map(|(time, id)| ((time, node.into()), id)));
    }

    /// Brings the results up to date, and says which to ask for again.
    pub fn settle(&mut self) -> Affected {
        let mut affected = std::mem::take(&mut self.affected);
        for (kind, old) in std::mem::take(&mut self.unsettled) {
            let new = self.winner(&kind).cloned();
            if new == old {
                continue;
            }
            let address = |node: &String| (kind.cluster.clone(), node.clone());
            if old.is_none() || new.is_none() {
                // Nobody differs without a winner, and a quick profile is current only without a full one.
                affected.nodes.extend(self.contests[&kind].ballots.keys().map(address));
                affected.profiles.extend(self.winner(&NodeKind { quick: true, ..NodeKind::clone(&kind) }).cloned());
            }
            for (id, has_won) in old.map(|id| (id, false)).into_iter().chain(new.map(|id| (id, true))) {
                let Candidate { givers, wins, .. } = self.candidates.entry(id.clone()).or_default();
                let here = givers.range((Arc::clone(&kind), String::new())..).take_while(|(of, _)| *of == kind);
                affected.nodes.extend(here.map(|(_, node)| address(node)));
                affected.profiles.insert(id);
                if has_won {
                    wins.insert(Arc::clone(&kind));
                } else {
                    wins.remove(&kind);
                }
            }
        }
        affected
    }

    fn winner(&self, kind: &NodeKind) -> Option<&ProfileId> {
        self.contests.get(kind)?.poll.winner()
    }

    pub fn is_current(&self, id: &ProfileId) -> bool {
        let is_best =
            |kind: &NodeKind| !kind.quick || self.winner(&NodeKind { quick: false, ..kind.clone() }).is_none();
        self.candidates.get(id).is_some_and(|candidate| candidate.wins.iter().any(|kind| is_best(kind)))
    }

    /// Whether any of the calibrations that gave a profile was checked.
    pub fn is_checked(&self, id: &ProfileId) -> bool {
        self.candidates.get(id).is_some_and(|candidate| candidate.is_checked)
    }

    /// How many nodes stand for a profile.
    pub fn votes(&self, id: &ProfileId) -> u32 {
        self.candidates.get(id).map_or(0, |candidate| candidate.votes)
    }

    /// Whether another profile than this calibration's won among its kind.
    pub fn differs(&self, calibration: &Calibration) -> bool {
        self.winner(&NodeKind::of(calibration)).is_some_and(|winner| *winner != calibration.profile)
    }
}
