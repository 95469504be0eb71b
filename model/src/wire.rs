//! What a hub, its agents and its pages say to each other. `docs/protocol.md` describes the exchanges.
//!
//! Everything is JSON. Within one [`VERSION`] a release may add fields and kinds of message, so a
//! reader ignores the fields that it does not know, and a client skips a hub's message that it cannot read.

use std::fmt;

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    Bytes, Estimate, InputError, Readings,
    fft::FftPlan,
    limits::{self, Limit},
    plan::Target,
    profile::{ProfileId, Record},
    version::CufftVersion,
};

/// The version of the protocol that this release speaks.
pub const VERSION: u64 = 1;

/// The routes, relative to the page's own address.
pub mod route {
    use super::ProfileId;

    /// GET: the [`super::Index`]. A static export holds it as a file.
    pub const INDEX: &str = "hub.json";
    /// GET: the [`super::Nodes`]. A static export holds it as a file.
    pub const NODES: &str = "nodes.json";
    /// WebSocket: [`super::FromPage`] and [`super::ToPage`].
    pub const LIVE: &str = "api/v1/live";
    /// WebSocket: profile files, each answered by a [`super::Receipt`].
    pub const UPLOAD: &str = "api/v1/upload";
    /// WebSocket: [`super::FromAgent`] and [`super::ToAgent`].
    pub const AGENT: &str = "api/v1/agent";
    /// POST a [`super::MeasureRequest`]: [`crate::Readings`].
    pub const MEASURE: &str = "api/v1/measure";
    /// POST a [`super::LongLink`]: a [`super::ShortLink`].
    pub const LINKS: &str = "api/v1/links";

    /// GET: a [`crate::ProfileFile`]. A static export holds it as a file.
    pub fn profile(id: &ProfileId) -> String {
        format!("profiles/{id}.json")
    }
}

/// Any message or body sent to a hub, other than a profile.
pub const MESSAGE_BYTES: Limit = Limit { name: "the message's size in bytes", most: 1 << 16 };
/// Plans in one [`MeasureRequest`].
pub const MEASURED_PLANS: Limit = Limit { name: "the number of FFT plans to measure", most: 64 };
/// One rank's data in a plan that is to be measured. No card holds this much.
pub const MEASURED_BYTES: Limit = Limit { name: "the size in bytes of an FFT to measure", most: 1 << 39 };

/// A message as it is sent.
pub fn write(message: &impl Serialize) -> String {
    serde_json::to_string(message).expect("wire messages have only text as keys")
}

/// Reads a message or a body.
///
/// # Errors
/// If it is not a valid `T`.
pub fn read<T: DeserializeOwned>(text: &str) -> Result<T, InputError> {
    serde_json::from_str(text).map_err(|error| InputError::new(format!("this message cannot be read: {error}")))
}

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
    pub fn apply(&mut self, change: &Change) {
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
    /// Its name, which gives its address by [`route::profile`].
    pub id: ProfileId,
    /// Its card's id.
    pub card: String,
    /// The releases that it has tables for.
    pub cufft: Vec<CufftVersion>,
    /// Whether new plans should use it.
    pub standing: Standing,
    /// The nodes that now stand for it.
    pub nodes: u32,
}

/// Whether new plans should use a profile. A link that names it gets it whatever its standing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    /// It is the one for its card and libraries on some cluster.
    Current,
    /// Another one is.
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
    pub fn apply(&mut self, change: &Change) {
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
    pub agents: Vec<Agent>,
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
pub struct Agent {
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
    /// Whether it takes [`MeasureRequest`]s.
    pub measures: bool,
}

impl Agent {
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

/// Checks a name that is to be stored and shown.
///
/// # Errors
/// If it is too long or holds a control character.
pub fn check_name(name: &str) -> Result<(), InputError> {
    limits::TEXT_CHARACTERS.check(name.chars().count() as u64)?;
    if name.contains(char::is_control) {
        return Err(InputError::new("a name holds a control character"));
    }
    Ok(())
}

/// What a page sends on [`route::LIVE`].
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FromPage {
    /// Its first and only message.
    Hello {
        /// Needed only where reading is closed. A browser cannot put it in a WebSocket's headers.
        token: Option<String>,
    },
}

/// What a hub sends on [`route::LIVE`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToPage {
    /// The answer to [`FromPage::Hello`]. It replaces the page's index.
    Welcome(Index),
    /// Something to give to [`Index::apply`] and [`Nodes::apply`].
    Change(Change),
    /// The hub closes the socket after this.
    Refused(Refusal),
}

/// What has changed on a hub. Applying it twice does no harm.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Change {
    /// New profiles, and those whose listing changed.
    pub profiles: Vec<Listing>,
    /// New nodes, and those that changed. One with no agents and no history is gone.
    pub nodes: Vec<Node>,
    /// All offers, if any changed.
    pub offers: Option<Vec<Offer>>,
}

/// A hub's answer to each file on [`route::UPLOAD`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Receipt {
    /// It is on the hub's disk.
    Stored {
        /// Its name.
        profile: ProfileId,
        /// False if the hub already had this calibration.
        new: bool,
    },
    /// It is not.
    Refused(Refusal),
}

/// What an agent sends on [`route::AGENT`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FromAgent {
    /// Its first message, sent again when anything in it changes.
    Hello(Agent),
    /// The answer to a [`ToAgent::Measure`].
    Measured {
        /// The request's.
        id: u64,
        /// What the libraries said.
        readings: Readings,
    },
    /// Why a [`ToAgent::Measure`] has no answer.
    Declined {
        /// The request's.
        id: u64,
        /// The cause.
        refusal: Refusal,
    },
}

/// What a hub sends on [`route::AGENT`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToAgent {
    /// The answer to [`FromAgent::Hello`].
    Welcome {},
    /// A user's request.
    Measure {
        /// To be given back with the answer.
        id: u64,
        /// What to measure.
        request: MeasureRequest,
    },
    /// The hub closes the socket after this.
    Refused(Refusal),
}

/// Shapes and sizes for an agent to ask its libraries about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MeasureRequest {
    /// The id of the card that the agent must have.
    pub card: String,
    /// The release that it must have, if the plan names one.
    pub cufft: Option<CufftVersion>,
    /// The plans. With none, the answer holds only the figures that no shape affects.
    pub plans: Vec<FftPlan>,
}

impl MeasureRequest {
    /// The request whose answer narrows `estimate`, which was made for a plan with this `target`.
    pub fn new(target: &Target, estimate: &Estimate) -> Self {
        let work = estimate.figures.libraries.iter().flat_map(|library| &library.work);
        let mut plans = Vec::new();
        for (plan, _) in work {
            if !plans.contains(plan) {
                plans.push(*plan);
            }
        }
        let cufft = target.said_cufft();
        Self { card: estimate.figures.card.clone(), cufft, plans }
    }

    /// Whether an agent with this card and release can answer.
    pub fn suits(&self, card: &str, cufft: CufftVersion) -> bool {
        self.card == card && self.cufft.is_none_or(|wanted| wanted == cufft)
    }

    /// Whether `readings` are from such a card and release.
    pub fn is_answered_by(&self, readings: &Readings) -> bool {
        readings.libraries.iter().any(|library| self.suits(&readings.card, library.cufft))
    }

    /// Checks its bounds. The hub and the agent both do.
    ///
    /// # Errors
    /// If there are too many plans, or one is too large.
    pub fn check(&self) -> Result<(), InputError> {
        check_name(&self.card)?;
        MEASURED_PLANS.check(self.plans.len() as u64)?;
        for plan in &self.plans {
            if let FftPlan::Cufftmp(_, ranks) = plan {
                limits::GPUS.check_positive((*ranks).into())?;
            }
            MEASURED_BYTES.check(plan.slab().get())?;
        }
        Ok(())
    }
}

/// A link to shorten.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LongLink {
    /// What [`crate::Link::fragment`] gives.
    pub fragment: String,
}

/// A shortened link.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ShortLink {
    /// Its address, relative to the page's, like `s/3f9a1c0b7d2e4a65`.
    pub path: String,
}

/// Why something was not done. It is also the body of every HTTP error.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    /// For programs.
    pub code: Code,
    /// For people: the cause and what to do.
    pub message: String,
}

impl Refusal {
    /// A refusal.
    pub fn new(code: Code, message: impl fmt::Display) -> Self {
        Self { code, message: message.to_string() }
    }
}

impl From<InputError> for Refusal {
    fn from(error: InputError) -> Self {
        Self::new(Code::Malformed, error)
    }
}

/// The kinds of [`Refusal`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    /// The message cannot be read, or its figures are impossible.
    Malformed,
    /// There is no token, or it is unknown or revoked.
    Unauthorized,
    /// The token does not allow this, or the page or host is a stranger's.
    Forbidden,
    /// There is no such route, profile or link.
    NotFound,
    /// The message is above its limit.
    TooLarge,
    /// Too many requests came too fast. A later one may succeed.
    RateLimited,
    /// No suitable agent is connected and free. A later request may succeed.
    Unavailable,
    /// Anything else, and any code that a later release adds.
    #[serde(other)]
    Failed,
}
