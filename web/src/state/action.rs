//! The changes that can be made to the state, and the one function that makes them.

use std::rc::Rc;

use gridroom_model::{
    InputError, Plan, ProfileFile, Readings,
    plan::form::Field,
    profile::ProfileId,
    wire::{Change, Index, Nodes},
    workload::Workload,
};

use super::{Contact, Measuring, State, editing, shelf};
use crate::{
    address::{Address, Step, View},
    searcher::Found,
};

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
            Action::EditText(text) => step = self.edit_text(text),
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
}
