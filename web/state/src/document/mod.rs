//! What the user has said: a file, the settings laid over it, and whatever of either was refused.
//!
//! A document holds no figure of the catalogue's, so it means the same whenever it comes back. Each change gives a
//! whole new one.

mod file;
mod form;
mod opening;
pub mod settings;
mod text;

use gridroom_model::{Catalog, InputError, Plan, Readings, link::SweepRequest, search::Locks};
use serde::{Deserialize, Serialize};

pub use file::File;
pub use form::Typed;
pub use text::Text;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Document {
    /// The file as it was last read.
    file: Option<File>,
    /// The file's plan with the settings laid over it. Nothing that was refused is in it.
    plan: Plan,
    unread: Option<UnreadText>,
    typed: Vec<Typed>,
    /// The fragment of the link that brought the card and its figures.
    link: Option<String>,
    /// The warnings of the sender's file, if the plan came in a link.
    senders_warnings: Vec<String>,
    /// What an agent measured for this document.
    measured: Option<Readings>,
    /// The axes that the search for the largest grid leaves alone.
    pub locks: Locks,
    /// The job script's program, if not the usual one.
    pub program: String,
    /// Its account, queue and time limit, as they were typed.
    pub account: String,
    pub queue: String,
    pub time: String,
    /// Whether it stops a run that does not fit.
    pub guard: bool,
    /// What is typed in the sweep's box.
    pub sweep: SweepRequest,
}

/// What a user types for the job script.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum JobText {
    Program,
    Account,
    Queue,
    Time,
}

/// A text that was brought and cannot be read.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct UnreadText {
    pub text: Text,
    pub origin: Origin,
    pub error: String,
}

/// Where a text comes from, which decides what it inherits.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    /// It is a later version of the open file, and gets its settings.
    Open,
    /// It is something else, and gets only the hardware.
    Other,
    /// It is the address of the page.
    Address,
}

impl Document {
    pub(crate) fn new(plan: Plan) -> Self {
        Self {
            file: None,
            plan,
            unread: None,
            typed: Vec::new(),
            link: None,
            senders_warnings: Vec::new(),
            measured: None,
            locks: Locks::default(),
            program: String::new(),
            sweep: SweepRequest { vary: Vec::new(), fit: true },
            account: String::new(),
            queue: String::new(),
            time: String::new(),
            guard: true,
        }
    }

    /// Its sweep, unless that varies nothing.
    pub fn asked_sweep(&self) -> Option<&SweepRequest> {
        Some(&self.sweep).filter(|sweep| sweep.vary.iter().any(|line| !line.trim().is_empty()))
    }

    /// With a sweep to start from: its grid halved and doubled, on some large machines.
    pub(crate) fn with_suggested_sweep(&self) -> Self {
        let rules = self.plan.workload.rules();
        let scaled = |halves: u64| {
            let grid = rules.grid();
            let lengths = grid.iter().enumerate().map(|(axis, &points)| match rules.fence_posts(axis) {
                posts if points <= posts + 1 => points,
                posts => (points - posts) * halves / 2 + posts,
            });
            let text = Vec::from_iter(lengths.map(|length| length.to_string())).join("x");
            if grid.len() == 1 { text + "^1" } else { text }
        };
        let vary = vec![
            format!("grid = {}", [1, 2, 4].map(scaled).join(", ")),
            "cluster = perlmutter, leonardo, jupiter".into(),
        ];
        self.with(|document| document.sweep = SweepRequest { vary, fit: true })
    }

    /// The plan that the form edits. Only an [`crate::Answer`]'s plan is all that the user has said.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// Whether the form's simulation is that of the text in view. If not, only its hardware will stay.
    pub fn has_simulation(&self) -> bool {
        self.unread.as_ref().is_none_or(|unread| unread.origin == Origin::Open)
    }

    pub fn file(&self) -> Option<&File> {
        self.file.as_ref().filter(|_| self.has_simulation())
    }

    pub fn unread(&self) -> Option<&UnreadText> {
        self.unread.as_ref()
    }

    /// The text in view, whether or not it can be read.
    pub fn text(&self) -> Option<&Text> {
        self.unread.as_ref().map(|unread| &unread.text).or(self.file.as_ref().map(File::text))
    }

    pub(crate) fn link(&self) -> Option<&str> {
        self.link.as_deref()
    }

    /// What reading its file gave cause to say, here or at its sender's.
    pub(crate) fn file_warnings(&self) -> &[String] {
        self.file().map_or(&self.senders_warnings, |file| file.warnings())
    }

    pub(crate) fn measured(&self) -> Option<&Readings> {
        self.measured.as_ref()
    }

    pub fn is_refused(&self) -> bool {
        self.unread.is_some() || self.refused_values().next().is_some()
    }

    pub(crate) fn with(&self, change: impl FnOnce(&mut Self)) -> Self {
        let mut document = self.clone();
        change(&mut document);
        document
    }

    pub(crate) fn with_job_text(&self, which: JobText, text: String) -> Self {
        self.with(|document| match which {
            JobText::Program => document.program = text,
            JobText::Account => document.account = text,
            JobText::Queue => document.queue = text,
            JobText::Time => document.time = text,
        })
    }

    pub(crate) fn with_plan(&self, plan: Plan, catalog: &Catalog) -> Self {
        self.with(|document| document.set_plan(plan, catalog))
    }

    /// Figures are dropped with the card or the profile that they were for, so that none comes back unannounced.
    fn set_plan(&mut self, plan: Plan, catalog: &Catalog) {
        let (old, new) = (&self.plan.target, &plan.target);
        // Only the link knows a card that is not listed.
        let is_listed = || new.card.as_ref().is_none_or(|card| catalog.card(card).is_ok());
        if old.card != new.card {
            (self.link, self.measured) = (None, None);
        } else if old.profile != new.profile && is_listed() {
            self.link = None;
        }
        if plan.workload.rules().grid().len() != self.plan.workload.rules().grid().len() {
            self.locks = Locks::default();
        }
        self.plan = plan;
    }

    /// `plan` names a profile that the user brought, which takes the place of any other figures.
    pub(crate) fn with_profile(&self, plan: Plan) -> Self {
        self.with(|document| {
            (document.plan, document.link, document.measured) = (plan, None, None);
            document.unread.take_if(|unread| unread.text.is_profile());
        })
    }

    /// A probe also settles which card and library the plan is for.
    pub(crate) fn with_measured(&self, readings: Readings, catalog: &Catalog) -> Result<Self, InputError> {
        let mut plan = readings.settle(&self.plan)?;
        plan.target.profile.take_if(|id| catalog.profile(id).is_none());
        Ok(self.with(|document| (document.plan, document.link, document.measured) = (plan, None, Some(readings))))
    }

    pub(crate) fn without_unread(&self) -> Self {
        self.with(|document| document.unread = None)
    }

    pub(crate) fn without_refused(&self) -> Self {
        self.with(|document| (document.unread, document.typed) = (None, Vec::new()))
    }
}
