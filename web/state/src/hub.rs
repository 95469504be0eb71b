//! What a hub, or the static export of one, has told the page.

use std::rc::Rc;

use gridroom_model::{
    InputError, ProfileFile, Readings,
    profile::ProfileId,
    wire::{FleetChange, HubRefusal, Index, Listing, MeasureRequest, Nodes, Offer, RefusalCode, Standing},
};

use crate::{Answer, State, answer, profile_set};

#[derive(Default)]
pub struct KnownHub {
    pub index: Option<Index>,
    pub nodes: Option<Nodes>,
    pub contact: Contact,
    pub measuring: Measuring,
    pub(crate) fetched: Vec<Rc<ProfileFile>>,
}

#[derive(Clone, Default, PartialEq)]
pub enum Contact {
    /// No hub has answered, or it has gone away.
    #[default]
    None,
    Live,
    /// It wants a token, for this reason.
    Refused(String),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Measuring {
    #[default]
    Idle,
    Waiting,
    NeedsToken(String),
    Failed(String),
    /// This request was answered in part, since the node's libraries could not make every plan.
    Partial(MeasureRequest),
}

#[derive(Clone)]
pub enum HubNews {
    Index(Index),
    Change(FleetChange),
    Nodes(Nodes),
    Profile(Rc<ProfileFile>),
    Contact(Contact),
    /// What was given as a token for measuring is none, for this reason.
    BadMeasureToken(String),
    /// What came of this request.
    Measured(MeasureRequest, Result<Readings, HubRefusal>),
}

/// A token that can stand in a request's header.
#[derive(Clone)]
pub struct HubToken(String);

impl HubToken {
    /// # Errors
    /// If the text cannot be a token.
    pub fn parse(text: &str) -> Result<Self, InputError> {
        let text = text.trim();
        match text.chars().find(|&character| !character.is_ascii_graphic() || "\"'`".contains(character)) {
            _ if text.is_empty() => Err(InputError::new("the box is empty")),
            Some(odd) => Err(InputError::new(format!("no token holds ‹{odd}›; paste it with nothing around it"))),
            None => Ok(Self(text.to_owned())),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl KnownHub {
    pub fn listings(&self) -> &[Listing] {
        self.index.as_ref().map_or(&[], |index| &index.profiles)
    }

    /// A connected agent that could measure this plan.
    pub fn offer_for(&self, answer: &Answer) -> Option<&Offer> {
        let offers = &self.index.as_ref().filter(|_| self.contact == Contact::Live)?.offers;
        let request = (!offers.is_empty()).then(|| answer.measure_request())?;
        offers.iter().find(|offer| request.suits(&offer.card, offer.cufft)).filter(|_| answer.is_worth_measuring())
    }

    /// The path of `text` on this hub, if it is one of its short links. `page` is the page's own address.
    pub fn short_link(&self, text: &str, page: &str) -> Option<String> {
        let index = self.index.as_ref().filter(|index| index.live)?;
        let link = text.trim_matches(|character: char| !character.is_alphanumeric());
        let mut bases = [page].into_iter().chain(index.public_url.as_deref());
        let code = bases.find_map(|base| link.strip_prefix(base.rsplit_once('/')?.0)?.strip_prefix("/s/"))?;
        code.chars().all(|character| character.is_ascii_alphanumeric()).then(|| format!("s/{code}"))
    }

    /// The profiles that a plan may need, given the one that it names.
    pub(crate) fn needed<'a>(&'a self, named: Option<&'a ProfileId>) -> impl Iterator<Item = &'a ProfileId> {
        let is_needed = move |listing: &&Listing| listing.standing == Standing::Current || Some(&listing.id) == named;
        self.listings().iter().filter(is_needed).map(|listing| &listing.id)
    }

    /// The plan has changed, and `request` would measure it now. What was said of another no longer holds.
    pub(crate) fn move_on(&mut self, request: impl FnOnce() -> Option<MeasureRequest>) {
        match &self.measuring {
            Measuring::Partial(answered) if request().as_ref() == Some(answered) => {}
            Measuring::Partial(..) | Measuring::Failed(_) => self.measuring = Measuring::Idle,
            Measuring::Idle | Measuring::Waiting | Measuring::NeedsToken(_) => {}
        }
    }
}

impl State {
    /// The hub's profiles that the documents may need, and that have not been fetched.
    pub fn lacking_profiles(&self) -> Vec<&ProfileId> {
        let named = [&self.shown].into_iter().chain(&self.pinned).map(|shown| &shown.document().plan().target.profile);
        let needed = named.flat_map(|named| self.hub.needed(named.as_ref()));
        needed.filter(|id| self.hub.fetched.iter().all(|file| file.id() != *id)).collect()
    }

    pub(crate) fn hear(&mut self, news: HubNews) {
        let hub = &mut self.hub;
        match news {
            // A reader who is no longer let in keeps nothing of the hub's, not even what was on its way.
            HubNews::Contact(contact @ Contact::Refused(_)) => *hub = KnownHub { contact, ..KnownHub::default() },
            HubNews::Nodes(_) | HubNews::Profile(_) | HubNews::Measured(..) if hub.index.is_none() => {}
            HubNews::Contact(contact) => hub.contact = contact,
            HubNews::Index(index) => hub.index = Some(index),
            HubNews::Change(change) => {
                hub.index.iter_mut().for_each(|index| index.apply(&change));
                hub.nodes.iter_mut().for_each(|nodes| nodes.apply(&change));
            }
            HubNews::Nodes(nodes) => hub.nodes = Some(nodes),
            HubNews::Profile(file) => profile_set::put(&mut hub.fetched, file),
            HubNews::BadMeasureToken(why) => hub.measuring = Measuring::NeedsToken(why),
            HubNews::Measured(request, outcome) => {
                self.hub.measuring = match outcome.and_then(|readings| self.take_measured(&request, readings)) {
                    Ok(measuring) => measuring,
                    Err(HubRefusal {
                        code: RefusalCode::Unauthorized | RefusalCode::Forbidden | RefusalCode::Suspended,
                        message,
                    }) => Measuring::NeedsToken(message),
                    Err(refusal) => Measuring::Failed(refusal.message),
                };
            }
        }
    }

    fn take_measured(&mut self, request: &MeasureRequest, readings: Readings) -> Result<Measuring, HubRefusal> {
        if self.shown.measured_by().as_ref() != Some(request) {
            return Err(InputError::new("the plan changed while the agent was working").into());
        }
        let is_read = |plan| answer::spans_gpus(plan) || answer::is_read(&readings.libraries, plan);
        let is_whole = request.plans.iter().all(is_read);
        self.show(self.shown.document().with_measured(readings, self.shown.catalog())?);
        Ok(self.shown.measured_by().filter(|_| !is_whole).map(Measuring::Partial).unwrap_or_default())
    }
}
