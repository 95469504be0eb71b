//! Runs the searches in a worker. Both ends of the connection are here.

use std::rc::Rc;

use gloo::{events::EventListener, timers::callback::Timeout};
use gridroom_model::wire;
use gridroom_state::{
    State,
    searches::{self, Found, Question, Topic},
};
use wasm_bindgen::prelude::*;
use web_sys::{MessageEvent, Worker};

use crate::command::{PageCommand, Sender};

/// How long a search may go on once its question has lapsed. Starting a new worker takes about as long.
const GRACE_MS: u32 = 100;

/// The worker's end.
#[wasm_bindgen]
#[derive(Default)]
pub struct Searcher(searches::Searcher);

#[wasm_bindgen]
impl Searcher {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives the first finding for a question, or the next one for an empty message.
    pub fn answer(&mut self, message: &str) -> Result<String, JsError> {
        if !message.is_empty() {
            self.0.ask(message)?;
        }
        Ok(wire::write(&self.0.next_finding()))
    }
}

/// The page's end. One message is out at a time, so quick typing leaves no queue of stale ones.
pub struct SearchClient {
    new_worker: js_sys::Function,
    send: Sender,
    worker: Worker,
    _listener: EventListener,
    asked: Option<Question>,
    /// How many of its topics have been asked for.
    topics: usize,
    is_waiting: bool,
    grace: Option<Timeout>,
}

impl SearchClient {
    pub fn new(new_worker: js_sys::Function, send: Sender) -> Self {
        let (worker, heard) = (new_worker.call0(&JsValue::NULL).unwrap_throw().unchecked_into(), send.clone());
        let _listener = EventListener::new(Worker::as_ref(&worker), "message", move |event| {
            heard.emit(PageCommand::Answered(
                event.unchecked_ref::<MessageEvent>().data().as_string().unwrap_or_default(),
            ));
        });
        Self { new_worker, send, worker, _listener, asked: None, topics: 0, is_waiting: false, grace: None }
    }

    /// Asks for the next finding that `state` lacks, as soon as the worker is free.
    pub fn keep_up(&mut self, state: &State) {
        let wanted = state.question();
        if self.is_waiting && wanted != self.asked {
            let send = self.send.clone();
            self.grace.get_or_insert_with(|| Timeout::new(GRACE_MS, move || send.emit(PageCommand::Overdue)));
            return;
        }
        self.grace = None;
        let is_lacking = Topic::ALL.into_iter().any(|topic| state.is_searching(topic));
        let Some(wanted) = wanted.filter(|_| is_lacking && !self.is_waiting) else { return };
        let mut message = String::new();
        if self.asked.as_ref() != Some(&wanted) || self.topics == Topic::ALL.len() {
            message = wanted.message(self.asked.as_ref());
            (self.asked, self.topics) = (Some(wanted), 0);
        }
        self.topics += 1;
        self.is_waiting = self.worker.post_message(&message.into()).is_ok();
    }

    pub fn receive(&mut self, answer: &str) -> Option<Rc<Found>> {
        self.is_waiting = false;
        Some(Rc::new(Found { question: self.asked.clone()?, finding: wire::read(answer).ok()? }))
    }

    /// Stops a search that nobody waits for, which only ending its worker can do.
    pub fn restart(&mut self, state: &State) {
        self.worker.terminate();
        *self = Self::new(self.new_worker.clone(), self.send.clone());
        self.keep_up(state);
    }
}
