//! All that the page knows, and the one function that changes it.

mod editing;
mod opening;
pub mod shelf;
mod shown;

use std::rc::Rc;

use gridroom_model::{
    Catalog, Estimate, InputError, Plan, ProfileFile, Readings,
    plan::{Target, form::Field},
    profile::ProfileId,
    search::Locks,
    wire::{Change, Index, Listing, Nodes},
    workload::Workload,
};

use crate::{
    address::{Address, Author, Step, View},
    findings::Findings,
    searcher::Found,
};
pub use opening::Source;
use opening::Visit;
use shelf::{Shelf, Stock};
pub use shown::Shown;

pub struct State {
    pub view: View,
    /// The last plan that made sense.
    pub shown: Rc<Shown>,
    /// Why `shown` is not what the user last asked for.
    pub fault: Option<Fault>,
    /// The searches' latest answers, which may be for an earlier plan.
    pub found: Option<Rc<Found>>,
    /// The axes that the search for the largest grid leaves alone.
    pub locks: Locks,
    /// The user's own clusters.
    pub clusters: Vec<Target>,
    /// The plan to compare with.
    pub pinned: Option<Rc<Shown>>,
    /// A passing word on what has just been done.
    pub notice: Option<String>,

    pub source: Option<Rc<Source>>,
    /// What the box for pasting holds.
    pub text: String,
    visit: Option<Visit>,
    /// Every file that was read, for going back to.
    sources: Vec<Rc<Source>>,

    /// The workload's keys that may be left unsaid.
    pub optional: Vec<&'static str>,
    /// What was typed and refused.
    drafts: Vec<(String, String)>,
    /// The field being typed in keeps its text as typed: `512^3` must not turn into `512x512x512`.
    last_typed: Option<(String, String)>,

    /// The job script's program, if not the usual one, and whether it probes the node first.
    pub program: String,
    pub guard: bool,

    pub catalog: Catalog,
    pub shelf: Shelf,
    pub stock: Rc<Stock>,
    pub hub: Hub,
}

pub enum Fault {
    Field { key: String, message: String },
    File { name: Option<String>, error: InputError },
    Link(InputError),
}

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

#[derive(Clone)]
pub enum Action {
    /// A keystroke or a choice in the form's field for a key.
    Type(String, String),
    /// Sets keys, as `Plan::with` takes them.
    Set(Vec<(String, String)>),
    AddEntry(&'static Field),
    RemoveEntry(&'static Field, usize),
    /// Takes up a plan that a search proposed.
    Adopt(Rc<Plan>),
    /// Starts from the workload's example at this position.
    Example(usize),
    Read(Option<String>, Result<String, InputError>),
    /// A keystroke in the text of the input file.
    EditText(String),
    /// Gives up what was refused.
    Dismiss,
    Visit(Address),
    Switch(View),
    Pin,
    Unpin,
    SwapPinned,
    Program(String),
    Guard(bool),
    Lock(usize),
    Found(Rc<Found>),
    Notice(Option<String>),
    ChooseCluster(String),
    RememberCluster(String),
    ForgetCluster(String),
    ForgetProfile(ProfileId),
    Fetched(Rc<ProfileFile>),
    Index(Index),
    Change(Change),
    Nodes(Nodes),
    Contact(Contact),
    Measuring(Measuring),
    Measured(Readings),
}

impl State {
    /// The page on its first example, with what the user brought on earlier visits.
    pub fn new(dropped: Vec<Rc<ProfileFile>>, clusters: Vec<Target>) -> Self {
        let catalog = Catalog::bundled();
        let shown = Plan::from_toml(Workload::EXAMPLES[0]).and_then(|plan| Shown::new(plan, None, &catalog));
        let shown = shown.expect("the model's tests estimate every example");
        let mut state = Self {
            view: View::Planner,
            optional: editing::optional_keys(&shown.plan),
            shown: Rc::new(shown),
            fault: None,
            found: None,
            locks: Locks::default(),
            clusters,
            pinned: None,
            notice: None,
            source: None,
            text: String::new(),
            visit: None,
            sources: Vec::new(),
            drafts: Vec::new(),
            last_typed: None,
            program: String::new(),
            guard: false,
            catalog,
            shelf: Shelf { dropped, fetched: Vec::new() },
            stock: Rc::default(),
            hub: Hub::default(),
        };
        state.restock();
        state
    }

    /// The reducer. It says how the address bar should follow.
    pub fn apply(&mut self, action: Action) -> Step {
        let mut step = Step::Amend;
        match action {
            Action::Type(key, text) => step = self.type_in(key, text),
            Action::Set(keys) => step = self.afresh(|state| state.change_to(state.shown.plan.with(keys)?)),
            Action::AddEntry(list) => {
                step = self.afresh(|state| state.edit_list(list, &|entries| editing::add_entry(list, entries)));
            }
            Action::RemoveEntry(list, index) => {
                step = self.afresh(|state| state.edit_list(list, &|entries| drop(entries.remove(index))));
            }
            // A proposal for an earlier plan would undo what has been typed since.
            Action::Adopt(_) if self.findings().is_none() => {}
            Action::Adopt(plan) => step = self.afresh(|state| state.change_to(Plan::clone(&plan))),
            Action::Example(index) => {
                self.set_source(None);
                step = self.afresh(|state| state.start_from(Plan::from_toml(Workload::EXAMPLES[index])?));
            }
            Action::Read(name, text) => {
                self.view = View::Planner;
                step = self.open(name, text);
            }
            Action::EditText(text) if text.trim().is_empty() => {
                self.dismiss();
                self.set_source(None);
            }
            Action::EditText(text) => {
                let earlier = self.source.clone();
                step = self.open(earlier.as_ref().and_then(|source| source.name.clone()), Ok(text));
                if earlier.is_some() {
                    step = Step::Amend;
                }
            }
            Action::Dismiss => {
                self.dismiss();
                self.set_source(self.source.clone());
            }
            Action::Visit(address) => {
                self.dismiss();
                self.go_to(address);
            }
            Action::Switch(view) => (self.view, step) = (view, Step::New),
            Action::Pin => {
                self.pinned = Some(self.shown.clone());
                self.notice = Some("Pinned. Change the plan, and the comparison shows what differs.".into());
            }
            Action::Unpin => self.pinned = None,
            Action::SwapPinned => {
                if let Some(pinned) = self.pinned.replace(self.shown.clone()) {
                    step = self.afresh(|state| state.recompute(&pinned));
                }
            }
            Action::Program(program) => self.program = program,
            Action::Guard(guard) => self.guard = guard,
            Action::Lock(axis) => self.locks[axis] ^= true,
            Action::Found(found) => self.found = Some(found),
            Action::Notice(notice) => self.notice = notice,
            Action::ChooseCluster(name) => step = self.choose_cluster(name),
            Action::RememberCluster(name) => step = self.afresh(|state| state.remember_cluster(name.trim())),
            Action::ForgetCluster(name) => self.clusters.retain(|own| own.cluster.as_ref() != Some(&name)),
            Action::ForgetProfile(id) => self.shelf.dropped.retain(|file| *file.id() != id),
            Action::Fetched(file) => shelf::put(&mut self.shelf.fetched, file),
            Action::Index(index) => self.hub.index = Some(index),
            Action::Change(change) => {
                self.hub.index.iter_mut().for_each(|index| index.apply(&change));
                self.hub.nodes.iter_mut().for_each(|nodes| nodes.apply(&change));
            }
            Action::Nodes(nodes) => self.hub.nodes = Some(nodes),
            Action::Contact(contact) => self.hub.contact = contact,
            Action::Measuring(measuring) => self.hub.measuring = measuring,
            Action::Measured(readings) => {
                self.hub.measuring = Measuring::Idle;
                // The user may have moved to another card while the agent worked.
                if readings.card == self.shown.estimate.figures.card {
                    step = self.afresh(|state| state.take_readings(readings));
                }
            }
        }
        self.restock();
        step
    }

    /// The address of what is shown, unless the address bar holds a link that could not be opened.
    pub fn address(&self) -> Option<Address> {
        let own = || Address {
            view: self.view,
            fragment: self.shown.link().fragment(),
            author: Author::Page(self.source.as_ref().map(|source| source.id)),
        };
        let address = || self.received().map_or_else(own, |received| Address { view: self.view, ..received.clone() });
        (!matches!(self.fault, Some(Fault::Link(_)))).then(address)
    }

    /// The searches' answers, if they are for what is shown.
    pub fn findings(&self) -> Option<&Findings> {
        let is_fresh = |found: &&Found| Rc::ptr_eq(&found.shown, &self.shown) && found.locks == self.locks;
        self.found.as_deref().filter(is_fresh).map(|found| &found.findings)
    }

    /// The estimate, with what reading its file or link gave cause to say.
    pub fn estimate_with_warnings(&self) -> Estimate {
        let mut estimate = self.shown.estimate.clone();
        let of_file = self.source.iter().flat_map(|source| &source.warnings);
        estimate.warnings.splice(..0, self.visit.iter().flat_map(|visit| &visit.correction).chain(of_file).cloned());
        estimate
    }

    pub fn listings(&self) -> &[Listing] {
        self.hub.index.as_ref().map_or(&[], |index| &index.profiles)
    }

    /// Makes a change that was not typed, and so replaces whatever was.
    fn afresh(&mut self, change: impl FnOnce(&mut Self) -> Result<(), InputError>) -> Step {
        self.dismiss();
        if let Err(error) = change(self) {
            self.notice = Some(format!("That cannot be done: {error}"));
        }
        Step::New
    }

    fn open(&mut self, name: Option<String>, text: Result<String, InputError>) -> Step {
        self.dismiss();
        if let Err(error) = text.and_then(|text| self.read(name.clone(), text)) {
            self.fault = Some(Fault::File { name, error });
        }
        Step::New
    }

    fn dismiss(&mut self) {
        self.drafts.clear();
        self.last_typed = None;
        self.fault = None;
    }

    fn change_to(&mut self, plan: Plan) -> Result<(), InputError> {
        self.show(self.shown.changed(plan, &self.catalog)?);
        Ok(())
    }

    fn recompute(&mut self, shown: &Shown) -> Result<(), InputError> {
        self.show(Shown::new(shown.plan.clone(), shown.readings.clone(), &self.catalog)?);
        Ok(())
    }

    /// A probe also settles which card and library the plan is for.
    fn take_readings(&mut self, readings: Readings) -> Result<(), InputError> {
        let mut plan = self.shown.plan.clone();
        plan.target.card = Some(readings.card.clone());
        plan.target.profile.take_if(|id| self.catalog.profile(id).is_none());
        if let Some(library) = readings.libraries.first() {
            plan.target.cuda.take_if(|cuda| cuda.cufft() != Some(library.cufft));
            plan.target.cufft = Some(library.cufft);
        }
        self.show(Shown::new(plan, Some(readings), &self.catalog)?);
        Ok(())
    }

    fn show(&mut self, shown: Shown) {
        if shown.plan.workload.name() != self.shown.plan.workload.name() {
            self.optional = editing::optional_keys(&shown.plan);
            self.locks = Locks::default();
        }
        self.visit = None;
        self.shown = Rc::new(shown);
    }

    /// Brings the catalogue, and with it the estimate, up to date with the shelf and the hub's listings.
    fn restock(&mut self) {
        let stock = self.shelf.stock(self.listings(), self.shown.plan.target.profile.as_ref());
        if stock == *self.stock {
            return;
        }
        self.catalog = shelf::catalog(stock.iter().map(|(file, retracted)| (ProfileFile::clone(file), *retracted)));
        self.stock = Rc::new(stock);
        if self.reopen().unwrap_or_else(|| self.recompute(&self.shown.clone())).is_err() {
            // The card has gone with its only profile. The link's figures keep the plan alive.
            let opened = self.shown.link().open(&self.catalog);
            if let Ok(shown) = opened.and_then(|opened| Shown::new(opened.plan, opened.readings, &self.catalog)) {
                self.show(shown);
            }
        }
    }
}
