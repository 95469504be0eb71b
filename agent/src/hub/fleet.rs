//! What the hub knows of its profiles, nodes and agents, and what of it has changed. No I/O.

use std::{
    collections::{BTreeMap, BTreeSet},
    mem,
};

use gridroom_model::{
    profile::ProfileId,
    wire::{AgentInfo, Calibration, FleetChange, Listing, Node, Nodes, Offer, ProfileFlaw, Standing},
};

use super::election::{Address, Affected, Election};

/// Calibrations shown for each node.
const HISTORY: usize = 10;

/// Tells agents apart, even two on one node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct AgentId(pub u64);

#[derive(Default)]
struct Member {
    /// Newest first.
    history: Vec<Calibration>,
    agents: BTreeMap<AgentId, AgentInfo>,
    differs: bool,
}

#[derive(Default)]
pub struct Fleet {
    listings: BTreeMap<ProfileId, Listing>,
    members: BTreeMap<Address, Member>,
    addresses: BTreeMap<AgentId, Address>,
    election: Election,
    retractions: BTreeMap<ProfileId, String>,
    damaged: BTreeSet<ProfileId>,
    have_agents_changed: bool,
    changed_listings: BTreeSet<ProfileId>,
    changed_members: BTreeSet<Address>,
    announced_offers: Vec<Offer>,
}

impl Fleet {
    pub fn new(calibrations: Vec<Calibration>, retractions: BTreeMap<ProfileId, String>) -> Self {
        let mut fleet = Self::default();
        fleet.set_retractions(retractions);
        fleet.learn(calibrations);
        Self { changed_listings: BTreeSet::new(), changed_members: BTreeSet::new(), ..fleet }
    }

    /// Takes calibrations in the order in which they were stored.
    pub fn learn(&mut self, calibrations: Vec<Calibration>) {
        calibrations.into_iter().for_each(|calibration| self.add(calibration));
        self.settle();
    }

    fn add(&mut self, calibration: Calibration) {
        self.election.add(&calibration);
        let Calibration { profile, card, cufft, record, .. } = &calibration;
        self.listings.entry(profile.clone()).or_insert_with(|| {
            self.changed_listings.insert(profile.clone());
            let (id, card, cufft) = (profile.clone(), card.clone(), cufft.clone());
            Listing { id, card, cufft, standing: Standing::Superseded, nodes: 0, flaw: None }
        });
        let address = (record.cluster.clone(), record.node.clone());
        let history = &mut self.members.entry(address.clone()).or_default().history;
        // A repair stores a calibration again.
        history.retain(|old| (&old.profile, &old.record.measured_at) != (profile, &record.measured_at));
        history.insert(history.partition_point(|old| old.record.measured_at > record.measured_at), calibration);
        history.truncate(HISTORY);
        self.changed_members.insert(address);
    }

    /// Replaces the retractions, each with its reason.
    pub fn set_retractions(&mut self, retractions: BTreeMap<ProfileId, String>) {
        let old = mem::replace(&mut self.retractions, retractions.clone());
        for id in old.keys().chain(retractions.keys()).filter(|id| old.get(id) != retractions.get(id)) {
            self.bar_or_admit(id);
        }
        self.settle();
    }

    /// Whether this was news.
    pub fn set_damaged(&mut self, id: &ProfileId, is_damaged: bool) -> bool {
        let is_news = if is_damaged { self.damaged.insert(id.clone()) } else { self.damaged.remove(id) };
        if is_news {
            self.bar_or_admit(id);
            self.settle();
        }
        is_news
    }

    pub fn damaged(&self) -> &BTreeSet<ProfileId> {
        &self.damaged
    }

    fn bar_or_admit(&mut self, id: &ProfileId) {
        self.election.set_barred(id, self.retractions.contains_key(id) || self.damaged.contains(id));
    }

    /// Copies the election's results into the listings and members that they may concern.
    fn settle(&mut self) {
        let Affected { profiles, nodes } = self.election.settle();
        for id in profiles {
            let Some(listing) = self.listings.get_mut(&id) else { continue };
            let standing = match self.retractions.get(&id) {
                Some(reason) => Standing::Retracted(reason.clone()),
                None if self.election.is_current(&id) => Standing::Current,
                None => Standing::Superseded,
            };
            let unchecked = (!self.election.is_checked(&id)).then_some(ProfileFlaw::Unchecked);
            let flaw = self.damaged.contains(&id).then_some(ProfileFlaw::Damaged).or(unchecked);
            let settled = Listing { standing, nodes: self.election.votes(&id), flaw, ..listing.clone() };
            if mem::replace(listing, settled) != *listing {
                self.changed_listings.insert(id);
            }
        }
        for address in nodes {
            let Some(member) = self.members.get_mut(&address) else { continue };
            let differs = member.history.first().is_some_and(|newest| self.election.differs(newest));
            if mem::replace(&mut member.differs, differs) != differs {
                self.changed_members.insert(address);
            }
        }
    }

    /// Adds an agent, or replaces what it last said of itself.
    pub fn join(&mut self, id: AgentId, agent: AgentInfo) {
        self.leave(id);
        let address = (agent.cluster.clone(), agent.node.clone());
        self.members.entry(address.clone()).or_default().agents.insert(id, agent);
        self.addresses.insert(id, address.clone());
        self.have_agents_changed = true;
        self.changed_members.insert(address);
    }

    pub fn leave(&mut self, id: AgentId) {
        let Some(address) = self.addresses.remove(&id) else { return };
        self.have_agents_changed = true;
        if let Some(member) = self.members.get_mut(&address) {
            member.agents.remove(&id);
            if member.agents.is_empty() && member.history.is_empty() {
                self.members.remove(&address);
            }
        }
        self.changed_members.insert(address);
    }

    pub fn agents(&self) -> impl Iterator<Item = (AgentId, &AgentInfo)> {
        self.addresses.iter().filter_map(|(id, address)| Some((*id, self.members.get(address)?.agents.get(id)?)))
    }

    pub fn listings(&self) -> impl Iterator<Item = &Listing> {
        self.listings.values()
    }

    pub fn offers(&self) -> Vec<Offer> {
        let mut counts = BTreeMap::<_, u32>::new();
        for (_, agent) in self.agents().filter(|(_, agent)| agent.measures) {
            *counts.entry((&agent.card, agent.cufft)).or_default() += 1;
        }
        counts.into_iter().map(|((card, cufft), agents)| Offer { card: card.clone(), cufft, agents }).collect()
    }

    pub fn nodes(&self) -> Nodes {
        Nodes { nodes: self.members.keys().map(|address| self.node(address)).collect() }
    }

    /// For each node that has a calibration: the time of its newest, and whether it differs.
    pub fn calibrated(&self) -> impl Iterator<Item = (&str, bool)> {
        self.members.values().filter_map(|member| Some((&*member.history.first()?.record.measured_at, member.differs)))
    }

    fn node(&self, address: &Address) -> Node {
        let gone = Member::default();
        let member = self.members.get(address).unwrap_or(&gone);
        Node {
            cluster: address.0.clone(),
            name: address.1.clone(),
            agents: member.agents.values().cloned().collect(),
            differs: member.differs,
            history: member.history.clone(),
        }
    }

    /// What has changed since the last call, if anything.
    pub fn take_change(&mut self) -> Option<FleetChange> {
        let (listings, members) = (mem::take(&mut self.changed_listings), mem::take(&mut self.changed_members));
        if listings.is_empty() && members.is_empty() {
            return None;
        }
        let offers = mem::take(&mut self.have_agents_changed).then(|| self.offers());
        let offers = offers.filter(|offers| mem::replace(&mut self.announced_offers, offers.clone()) != *offers);
        Some(FleetChange {
            profiles: listings.iter().filter_map(|id| self.listings.get(id)).cloned().collect(),
            nodes: members.iter().map(|address| self.node(address)).collect(),
            offers,
        })
    }
}
