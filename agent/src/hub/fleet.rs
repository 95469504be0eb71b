//! What the hub knows of its profiles, nodes and agents, and what of it has changed. No I/O.

use std::{
    collections::{BTreeMap, BTreeSet},
    mem,
};

use gridroom_model::{
    profile::ProfileId,
    wire::{Agent, Calibration, Change, Listing, Node, Nodes, Offer, Standing},
};

use super::{election::elect, store::News};

/// Calibrations shown for each node.
const HISTORY: usize = 10;

/// Tells agents apart, even two on one node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct AgentId(pub u64);

/// A node's cluster and name.
type Address = (Option<String>, String);

#[derive(Default)]
struct Member {
    /// Newest first.
    history: Vec<Calibration>,
    agents: BTreeMap<AgentId, Agent>,
    differs: bool,
}

#[derive(Default)]
pub struct Fleet {
    listings: BTreeMap<ProfileId, Listing>,
    members: BTreeMap<Address, Member>,
    addresses: BTreeMap<AgentId, Address>,
    changed_listings: BTreeSet<ProfileId>,
    changed_members: BTreeSet<Address>,
    announced_offers: Vec<Offer>,
}

impl From<News> for Fleet {
    fn from(news: News) -> Self {
        let mut fleet = Self::default();
        fleet.learn(news);
        fleet.take_change();
        fleet
    }
}

impl Fleet {
    pub fn learn(&mut self, news: News) {
        news.calibrations.into_iter().for_each(|calibration| self.add(calibration));
        let stands = |calibration: &&Calibration| !news.retractions.contains_key(&calibration.profile);
        let outcome = elect(self.members.values().map(|member| member.history.iter().filter(stands)));
        for (id, listing) in &mut self.listings {
            let standing = match news.retractions.get(id) {
                Some(reason) => Standing::Retracted(reason.clone()),
                None if outcome.current.contains(id) => Standing::Current,
                None => Standing::Superseded,
            };
            let nodes = outcome.nodes.get(id).copied().unwrap_or(0);
            if (&standing, nodes) != (&listing.standing, listing.nodes) {
                (listing.standing, listing.nodes) = (standing, nodes);
                self.changed_listings.insert(id.clone());
            }
        }
        let differs = |member: &Member| member.history.first().is_some_and(|newest| outcome.differs(newest));
        let flags: Vec<_> = self.members.values().map(differs).collect();
        for ((address, member), differs) in self.members.iter_mut().zip(flags) {
            if mem::replace(&mut member.differs, differs) != differs {
                self.changed_members.insert(address.clone());
            }
        }
    }

    fn add(&mut self, calibration: Calibration) {
        let Calibration { profile, card, cufft, record, .. } = &calibration;
        self.listings.entry(profile.clone()).or_insert_with(|| {
            self.changed_listings.insert(profile.clone());
            let (id, card, cufft) = (profile.clone(), card.clone(), cufft.clone());
            Listing { id, card, cufft, standing: Standing::Superseded, nodes: 0 }
        });
        let address = (record.cluster.clone(), record.node.clone());
        let history = &mut self.members.entry(address.clone()).or_default().history;
        history.insert(history.partition_point(|old| old.record.measured_at > record.measured_at), calibration);
        // Beyond what is shown, only each profile's newest calibration can ever be voted for.
        let (mut position, mut seen) = (0, BTreeSet::new());
        history.retain(|calibration| {
            position += 1;
            seen.insert(calibration.profile.clone()) || position <= HISTORY
        });
        self.changed_members.insert(address);
    }

    /// Adds an agent, or replaces what it last said of itself.
    pub fn join(&mut self, id: AgentId, agent: Agent) {
        self.leave(id);
        let address = (agent.cluster.clone(), agent.node.clone());
        self.members.entry(address.clone()).or_default().agents.insert(id, agent);
        self.addresses.insert(id, address.clone());
        self.changed_members.insert(address);
    }

    pub fn leave(&mut self, id: AgentId) {
        let Some(address) = self.addresses.remove(&id) else { return };
        if let Some(member) = self.members.get_mut(&address) {
            member.agents.remove(&id);
            if member.agents.is_empty() && member.history.is_empty() {
                self.members.remove(&address);
            }
        }
        self.changed_members.insert(address);
    }

    pub fn agents(&self) -> impl Iterator<Item = (AgentId, &Agent)> {
        self.members.values().flat_map(|member| &member.agents).map(|(id, agent)| (*id, agent))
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
            history: member.history.iter().take(HISTORY).cloned().collect(),
        }
    }

    /// What has changed since the last call, if anything.
    pub fn take_change(&mut self) -> Option<Change> {
        let (listings, members) = (mem::take(&mut self.changed_listings), mem::take(&mut self.changed_members));
        if listings.is_empty() && members.is_empty() {
            return None;
        }
        let offers = self.offers();
        let announced = mem::replace(&mut self.announced_offers, offers.clone());
        Some(Change {
            profiles: listings.iter().filter_map(|id| self.listings.get(id)).cloned().collect(),
            nodes: members.iter().map(|address| self.node(address)).collect(),
            offers: (offers != announced).then_some(offers),
        })
    }
}
