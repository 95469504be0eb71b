//! What a hub tells of its profiles, nodes and agents.

use serde::{Deserialize, Serialize};

use crate::{
    Bytes, InputError,
    limits::check_name,
    profile::{ProfileId, Record},
    version::CufftVersion,
};

/// What a page needs to know of a hub.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Index {
    /// The protocol's version.
    pub version: u64,
    /// Whether a running hub sent this. A static export has no `api/` routes.
    pub live: bool,
    /// The address that links should point at, if it is not the page's own.
    pub public_url: Option<String>,
    /// Whether the hub makes short links.
    pub short_links: bool,
    /// Every profile that was ever uploaded.
    pub profiles: Vec<Listing>,
    /// What connected agents can measure now.
    pub offers: Vec<Offer>,
}

impl Index {
    /// Brings the index up to date.
    pub fn apply(&mut self, change: &FleetChange) {
        upsert(&mut self.profiles, &change.profiles, |a, b| a.id == b.id);
        if let Some(offers) = &change.offers {
            self.offers.clone_from(offers);
        }
    }
}

fn upsert<T: Clone>(list: &mut Vec<T>, changed: &[T], is_same: impl Fn(&T, &T) -> bool) {
    for new in changed {
        match list.iter_mut().find(|old| is_same(old, new)) {
            Some(old) => old.clone_from(new),
            None => list.push(new.clone()),
        }
    }
}

/// A profile that a hub holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Listing {
    /// Its name, which gives its address by [`super::route::profile`].
    pub id: ProfileId,
    /// Its card's id.
    pub card: String,
    /// The releases that it has tables for.
    pub cufft: Vec<CufftVersion>,
    /// Whether new plans should use it.
    pub standing: Standing,
    /// The nodes that now stand for it.
    pub nodes: u32,
    /// What keeps it from being current, however many nodes gave it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub flaw: Option<ProfileFlaw>,
}

/// Why a hub itself passes a profile over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProfileFlaw {
    /// The stored copy no longer matches its id, and is not served.
    Damaged,
    /// No calibration that gave it could see the card's other processes.
    Unchecked,
}

/// Whether new plans should use a profile. A link that names it gets it whatever its standing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// It is the one for its card and libraries on some cluster.
    Current,
    /// It is not.
    Superseded,
    /// An administrator withdrew it, for this reason.
    Retracted(String),
}

/// Connected agents that take requests for one card and library.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Offer {
    /// The card's id.
    pub card: String,
    /// The release that they would ask.
    pub cufft: CufftVersion,
    /// How many there are.
    pub agents: u32,
}

/// The data of the Nodes view.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Nodes {
    /// Every node that has a calibration or a connected agent.
    pub nodes: Vec<Node>,
}

impl Nodes {
    /// Brings the list up to date.
    pub fn apply(&mut self, change: &FleetChange) {
        upsert(&mut self.nodes, &change.nodes, |a, b| (&a.cluster, &a.name) == (&b.cluster, &b.name));
        self.nodes.retain(|node| !node.agents.is_empty() || !node.history.is_empty());
    }
}

/// One node. Its names are whatever it called itself, and must be shown as text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Node {
    /// Its host name.
    pub name: String,
    /// Its cluster.
    pub cluster: Option<String>,
    /// Its agents that are connected now.
    pub agents: Vec<AgentInfo>,
    /// Whether it gave other figures than the current profile of its cluster, card and libraries.
    pub differs: bool,
    /// Its latest calibrations, newest first.
    pub history: Vec<Calibration>,
}

/// One calibration of one node.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    /// The profile that it gave.
    pub profile: ProfileId,
    /// The card's id.
    pub card: String,
    /// The memory that CUDA saw.
    pub capacity: Bytes,
    /// The releases that it measured.
    pub cufft: Vec<CufftVersion>,
    /// Its time, driver and self-test scores.
    pub record: Record,
}

/// A connected agent, as it describes itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AgentInfo {
    /// Its node's host name.
    pub node: String,
    /// Its node's cluster.
    pub cluster: Option<String>,
    /// Its release of gridroom.
    pub version: String,
    /// Its card's id.
    pub card: String,
    /// The driver's version.
    pub driver: Option<String>,
    /// The cuFFT that it has loaded.
    pub cufft: CufftVersion,
    /// Whether it takes [`super::MeasureRequest`]s.
    pub measures: bool,
}

impl AgentInfo {
    /// Checks its names.
    ///
    /// # Errors
    /// If one is too long or holds a control character.
    pub fn check(&self) -> Result<(), InputError> {
        let names =
            [Some(&self.node), self.cluster.as_ref(), Some(&self.version), Some(&self.card), self.driver.as_ref()];
        names.into_iter().flatten().try_for_each(|name| check_name(name))
    }
}

/// What has changed on a hub. Applying it twice does no harm.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FleetChange {
    /// New profiles, and those whose listing changed.
    pub profiles: Vec<Listing>,
    /// New nodes, and those that changed. One with no agents and no history is gone.
    pub nodes: Vec<Node>,
    /// All offers, if any changed.
    pub offers: Option<Vec<Offer>>,
}
