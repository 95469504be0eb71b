//! Counts the votes of one kind of calibration. A vote costs the same however many there are.

use std::collections::{BTreeMap, BTreeSet};

use gridroom_model::profile::ProfileId;
use jiff::{SignedDuration, Timestamp};

/// A node this far behind the newest calibration of its kind may have left the cluster, and has no say.
pub const LAPSE: SignedDuration = SignedDuration::from_hours(90 * 24);

/// When a vote's calibration was measured, and on which node. These times all have one form, so they sort as text.
pub type Voter = (String, String);

#[derive(Default)]
pub struct Poll {
    votes: BTreeMap<Voter, ProfileId>,
    /// The time before which a vote has lapsed.
    cutoff: String,
    /// The votes that have not.
    counted: BTreeMap<ProfileId, BTreeSet<Voter>>,
    ranking: BTreeSet<Tally>,
}

/// The most votes win, and of equals the newest.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Tally {
    votes: usize,
    newest: String,
    profile: ProfileId,
}

impl Poll {
    pub fn winner(&self) -> Option<&ProfileId> {
        self.ranking.last().map(|score| &score.profile)
    }

    /// Takes one vote back and casts another.
    pub fn change(&mut self, withdrawn: Option<&Voter>, cast: Option<(Voter, ProfileId)>) {
        if let Some((voter, profile)) = withdrawn.and_then(|voter| self.votes.remove_entry(voter)) {
            self.count(voter, profile, false);
        }
        if let Some((voter, profile)) = cast {
            self.votes.insert(voter.clone(), profile.clone());
            let counts = voter.0 >= self.cutoff;
            self.count(voter, profile, counts);
        }
        self.move_cutoff();
    }

    /// Only the votes between the old cutoff and the new are counted again.
    fn move_cutoff(&mut self) {
        let newest = self.votes.last_key_value().and_then(|((time, _), _)| time.parse::<Timestamp>().ok());
        let cutoff = newest.and_then(|time| time.checked_sub(LAPSE).ok()).map(|time| time.to_string());
        let old = std::mem::replace(&mut self.cutoff, cutoff.unwrap_or_default());
        let has_gone_back = self.cutoff < old;
        let mut ends = [old, self.cutoff.clone()].map(|time| (time, String::new()));
        ends.sort();
        let between = self.votes.range(&ends[0]..&ends[1]).map(|(voter, profile)| (voter.clone(), profile.clone()));
        for (voter, profile) in Vec::from_iter(between) {
            self.count(voter, profile, has_gone_back);
        }
    }

    fn count(&mut self, voter: Voter, profile: ProfileId, counts: bool) {
        let score = |voters: &BTreeSet<Voter>| {
            Some(Tally { votes: voters.len(), newest: voters.last()?.0.clone(), profile: profile.clone() })
        };
        let mut voters = self.counted.remove(&profile).unwrap_or_default();
        if let Some(old) = score(&voters) {
            self.ranking.remove(&old);
        }
        if counts {
            voters.insert(voter);
        } else {
            voters.remove(&voter);
        }
        if let Some(new) = score(&voters) {
            self.ranking.insert(new);
            self.counted.insert(profile, voters);
        }
    }
}
