//! Runs the searches in a worker, so that they never hold up typing. Both of its ends are here.

use std::rc::Rc;

use gloo::events::EventListener;
use gridroom_model::{
    Catalog, InputError, Plan, ProfileFile, Readings,
    estimate::Basis,
    search::{Locks, Search},
    wire,
};
use serde::{Deserialize, Serialize};
use wasm_bindgen::{JsCast, prelude::wasm_bindgen};
use web_sys::{MessageEvent, Worker};

use crate::{
    app::{Command, Sender},
    findings::Findings,
    state::{
        Action, Shown, State,
        shelf::{self, Stock},
    },
};

#[derive(Serialize, Deserialize)]
struct Question {
    plan: Plan,
    readings: Option<Readings>,
    /// The readings' `basis`, which they leave out of their own JSON.
    carried: Option<Basis>,
    locks: Locks,
    /// Profile files, sent only when they have changed.
    stock: Option<Vec<(String, bool)>>,
}

/// The worker's end.
#[wasm_bindgen]
pub struct Searcher {
    catalog: Catalog,
}

#[wasm_bindgen]
impl Searcher {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self { catalog: Catalog::bundled() }
    }

    /// Takes a question and gives findings, both as JSON.
    pub fn answer(&mut self, question: &str) -> String {
        let failed = |error: InputError| Findings { obstacle: Some(error.to_string()), ..Findings::default() };
        wire::write(&self.search(question).unwrap_or_else(failed))
    }

    fn search(&mut self, question: &str) -> Result<Findings, InputError> {
        let Question { plan, readings, carried, locks, stock } = wire::read(question)?;
        if let Some(stock) = stock {
            let files =
                stock.iter().filter_map(|(text, retracted)| Some((ProfileFile::from_json(text).ok()?, *retracted)));
            self.catalog = shelf::catalog(files);
        }
        let readings = readings.map(|readings| Readings { basis: carried, ..readings });
        Ok(Findings::new(&Search::new(&plan, &self.catalog, readings.as_ref())?, locks))
    }
}

/// The page's end. One question is out at a time, so quick typing leaves no queue of stale ones.
pub struct Client {
    worker: Worker,
    asked: Option<(Rc<Shown>, Locks)>,
    is_waiting: bool,
    stock: Rc<Stock>,
    _listener: EventListener,
}

impl Client {
    pub fn new(worker: Worker, send: Sender) -> Self {
        let listener = EventListener::new(&worker, "message", move |event| {
            send.emit(Command::Answered(event.unchecked_ref::<MessageEvent>().data().as_string().unwrap_or_default()));
        });
        Self { worker, asked: None, is_waiting: false, stock: Rc::default(), _listener: listener }
    }

    /// Asks about what is shown, unless that has been done or the worker is busy.
    pub fn ask(&mut self, state: &State) {
        let is_asked = |(shown, locks): &(_, _)| Rc::ptr_eq(shown, &state.shown) && *locks == state.locks;
        if self.is_waiting || self.asked.as_ref().is_some_and(is_asked) {
            return;
        }
        let Shown { plan, readings, .. } = &*state.shown;
        let files = state.stock.iter().map(|(file, retracted)| (file.to_json(), *retracted));
        let question = Question {
            plan: plan.clone(),
            readings: readings.clone(),
            carried: readings.as_ref().and_then(|readings| readings.basis.clone()),
            locks: state.locks,
            stock: (!Rc::ptr_eq(&self.stock, &state.stock)).then(|| files.collect()),
        };
        self.is_waiting = self.worker.post_message(&wire::write(&question).into()).is_ok();
        self.asked = Some((state.shown.clone(), state.locks));
        self.stock = state.stock.clone();
    }

    pub fn receive(&mut self, answer: &str) -> Option<Action> {
        self.is_waiting = false;
        let (shown, locks) = self.asked.clone()?;
        Some(Action::Found(Rc::new(Found { shown, locks, findings: wire::read(answer).ok()? })))
    }
}

/// Findings, and the question that they answer.
pub struct Found {
    pub shown: Rc<Shown>,
    pub locks: Locks,
    pub findings: Findings,
}
