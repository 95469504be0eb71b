//! What a hub has told the page.

use gridroom_model::{
    InputError, Readings,
    wire::{Index, Listing, Nodes},
};

use super::{Shown, State};

/// What is known of the hub, or of the static export of one.
#[derive(Default)]
pub struct Hub {
    pub index: Option<Index>,
    pub nodes: Option<Nodes>,
    pub contact: Contact,
    pub measuring: Measuring,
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

#[derive(Clone, Default, PartialEq)]
pub enum Measuring {
    #[default]
    Idle,
    Waiting,
    NeedsToken(String),
    Failed(String),
}

impl State {
    pub fn listings(&self) -> &[Listing] {
        self.hub.index.as_ref().map_or(&[], |index| &index.profiles)
    }

    /// A probe also settles which card and library the plan is for.
    pub(super) fn take_readings(&mut self, readings: Readings) -> Result<(), InputError> {
        let mut plan = readings.settle(&self.shown.plan)?;
        plan.target.profile.take_if(|id| self.catalog.profile(id).is_none());
        self.show(Shown::new(plan, Some(readings), &self.catalog)?);
        Ok(())
    }
}
