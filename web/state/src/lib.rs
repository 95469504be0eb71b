//! All that the planner's page knows, with no browser in it. [`State::apply`] is the one way to change it.
//!
//! A [`Document`] is what the user has said. A [`Shown`] is a document priced by the profiles at hand, and has an
//! [`Answer`] only while nothing in it is refused. Whatever is displayed, saved or shared comes from that answer.

#![forbid(unsafe_code)]

mod action;
mod answer;
pub mod comparison;
pub mod document;
mod history;
pub mod hub;
mod log;
pub mod profile_set;
mod recordings;
mod same;
pub mod searches;
mod shown;

use std::rc::Rc;

use gridroom_model::Plan;

pub use action::{Action, Effect};
pub use answer::{Answer, Better, Probed};
pub use document::Document;
pub use history::{HistoryEntry, HistoryStep, View};
use hub::KnownHub;
pub use log::Log;
use profile_set::{Kept, ProfileSet};
pub use same::Same;
use searches::{Found, Question, Topic};
pub use shown::{PlanFault, Shown};

pub struct State {
    view: View,
    shown: Rc<Shown>,
    /// What to compare with.
    pinned: Option<Rc<Shown>>,
    /// The box being typed in, and the document before its first keystroke. Each keystroke starts again from that
    /// document, so a half-typed value leaves no trace, and all of them are one step of the history.
    typing: Option<(TextBox, Rc<Shown>)>,
    /// The searches' latest answers, which may be for this document before an edit.
    found: Vec<Rc<Found>>,
    /// A passing word on what has just been done.
    notice: Option<Rc<String>>,
    log: Option<Rc<Log>>,
    kept: Rc<Kept>,
    hub: KnownHub,
}

#[derive(PartialEq)]
enum TextBox {
    Key(String),
    File,
    Vary,
    Job(document::JobText),
}

fn opening_plan() -> Plan {
    Plan::from_toml(include_str!("opening.toml")).expect("a test reads the opening plan")
}

impl State {
    /// The page on its opening plan, with what the user brought on earlier visits.
    pub fn new(kept: Kept) -> Self {
        let hub = KnownHub::default();
        let shown = Shown::new(Document::new(opening_plan()), ProfileSet::new(&kept, &hub, None, None), None);
        let (shown, kept) = (Rc::new(shown), Rc::new(kept));
        Self {
            view: View::Planner,
            shown,
            pinned: None,
            typing: None,
            found: Vec::new(),
            notice: None,
            log: None,
            kept,
            hub,
        }
    }

    pub fn view(&self) -> View {
        self.view
    }

    pub fn shown(&self) -> &Rc<Shown> {
        &self.shown
    }

    pub fn pinned(&self) -> Option<&Rc<Shown>> {
        self.pinned.as_ref()
    }

    pub fn notice(&self) -> Option<&Rc<String>> {
        self.notice.as_ref()
    }

    pub fn log(&self) -> Option<&Rc<Log>> {
        self.log.as_ref()
    }

    pub fn kept(&self) -> &Rc<Kept> {
        &self.kept
    }

    pub fn hub(&self) -> &KnownHub {
        &self.hub
    }

    /// What the searches are to answer.
    pub fn question(&self) -> Option<Question> {
        Some(Question { answer: Same(self.shown.answer()?.clone()), locks: self.shown.document().locks })
    }

    /// The latest answer on `topic`, stale or not.
    pub fn found(&self, topic: Topic) -> Option<&Rc<Found>> {
        self.found.iter().find(|found| found.finding.topic() == topic)
    }

    /// Whether `topic` has yet to be answered for what is shown.
    pub fn is_searching(&self, topic: Topic) -> bool {
        self.question().is_some_and(|asked| self.found(topic).is_none_or(|found| found.question != asked))
    }

    fn notify(&mut self, notice: impl Into<String>) {
        self.notice = Some(Rc::new(notice.into()));
    }

    /// Prices `document`, reusing what still holds of `earlier`.
    fn price(&self, document: Document, earlier: &Shown) -> Rc<Shown> {
        let profile_set = ProfileSet::new(
            &self.kept,
            &self.hub,
            document.plan().target.profile.as_ref(),
            Some(earlier.profile_set()),
        );
        Rc::new(Shown::new(document, profile_set, Some(earlier)))
    }

    /// Shows an edit of the document.
    fn show(&mut self, document: Document) {
        if document != *self.shown.document() {
            self.shown = self.price(document, &self.shown);
        }
    }

    /// Shows another document, of which the searches' answers say nothing.
    fn replace(&mut self, document: Document) {
        let before = self.shown.clone();
        self.show(document);
        if !Rc::ptr_eq(&before, &self.shown) {
            self.found.clear();
        }
    }

    /// Prices the documents again if the profiles at hand have changed.
    fn refresh_profiles(&mut self) {
        let refreshed = |shown: &Rc<Shown>| {
            let pin = shown.document().plan().target.profile.as_ref();
            let is_same = Rc::ptr_eq(
                &ProfileSet::new(&self.kept, &self.hub, pin, Some(shown.profile_set())),
                shown.profile_set(),
            );
            if is_same { shown.clone() } else { self.price(shown.document().clone(), shown) }
        };
        (self.shown, self.pinned) = (refreshed(&self.shown), self.pinned.as_ref().map(refreshed));
    }
}
