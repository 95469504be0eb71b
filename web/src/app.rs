//! The root component. It owns the state, and connects it to the browser, the hub and the searches.

use std::rc::Rc;

use gloo::{
    events::{EventListener, EventListenerOptions},
    timers::callback::Timeout,
    utils::{document, window},
};
use gridroom_model::{
    ProfileFile,
    wire::{self, MeasureRequest, ToPage},
};
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::spawn_local;
use web_sys::{ClipboardEvent, Element, FileList, Worker};
use yew::prelude::*;

use crate::{
    address::{Address, Step},
    browser::{self, Memory},
    export::{self, Export},
    hub, searcher,
    state::{Action, State},
    view,
};

const NOTICE_MS: u32 = 7_000;

#[derive(PartialEq, Properties)]
pub struct Props {
    pub worker: Worker,
}

/// Something to do outside the state, or a change to it.
#[derive(Clone)]
pub enum Command {
    Act(Action),
    Export(Export),
    Open(Option<FileList>),
    CatchUp,
    Answered(String),
    Token(String),
    Measure,
    Listen,
    Heard(ToPage),
    Lost,
}

impl From<Action> for Command {
    fn from(action: Action) -> Self {
        Self::Act(action)
    }
}

impl From<Export> for Command {
    fn from(export: Export) -> Self {
        Self::Export(export)
    }
}

/// The way from an event to the [`App`].
#[derive(Clone, PartialEq)]
pub struct Sender(Callback<Command>);

impl Sender {
    pub fn emit(&self, command: impl Into<Command>) {
        self.0.emit(command.into());
    }

    pub fn notify(&self, notice: impl Into<String>) {
        self.emit(Action::Notice(Some(notice.into())));
    }

    pub fn on_click(&self, command: Command) -> Callback<MouseEvent> {
        self.0.reform(move |_| command.clone())
    }

    /// For a text box or a menu. `command` gets its value.
    pub fn on_input<E: AsRef<Event>>(&self, command: Box<dyn Fn(String) -> Command>) -> Callback<E> {
        self.0.reform(move |event: E| command(browser::value(event.as_ref().target())))
    }
}

pub struct App {
    state: State,
    send: Sender,
    hub: hub::Client,
    searcher: searcher::Client,
    /// How the address bar is to follow the changes that it has not yet seen.
    step: Step,
    notice_timer: Option<Timeout>,
    _listeners: [EventListener; 4],
}

impl Component for App {
    type Message = Command;
    type Properties = Props;

    fn create(context: &Context<Self>) -> Self {
        browser::restore_theme();
        let send = Sender(context.link().callback(|command| command));
        let profiles = Memory::Profiles.get().unwrap_or_default();
        let profiles = profiles.lines().filter_map(|line| ProfileFile::from_json(line).ok().map(Rc::new));
        let clusters = Memory::Clusters.get().and_then(|text| wire::read(&text).ok());
        let mut state = State::new(profiles.collect(), clusters.unwrap_or_default());
        state.apply(Action::Visit(Address::current()));
        Self {
            state,
            hub: hub::Client::new(send.clone()),
            searcher: searcher::Client::new(context.props().worker.clone(), send.clone()),
            step: Step::Amend,
            notice_timer: None,
            _listeners: listen(&send),
            send,
        }
    }

    fn update(&mut self, _: &Context<Self>, command: Command) -> bool {
        match command {
            Command::Act(action) => return self.act(action),
            Command::Answered(answer) => return self.searcher.receive(&answer).is_none_or(|found| self.act(found)),
            Command::CatchUp => self.catch_up(),
            Command::Export(what) => export::export(what, &self.state, &self.hub, &self.send),
            Command::Open(files) => open(files, &self.send),
            Command::Token(token) => self.hub.set_token(token.trim()),
            Command::Measure => {
                self.hub.measure(&MeasureRequest::new(&self.state.shown.plan.target, &self.state.shown.estimate));
            }
            Command::Listen => self.hub.listen(),
            Command::Heard(message) => self.hub.hear(message),
            Command::Lost => self.hub.reconnect(),
        }
        false
    }

    fn view(&self, _: &Context<Self>) -> Html {
        view::page(&self.state, &self.send)
    }

    fn rendered(&mut self, _: &Context<Self>, _: bool) {
        // A browser paints the answer to a keystroke before it runs timers.
        let send = self.send.clone();
        Timeout::new(0, move || send.emit(Command::CatchUp)).forget();
    }
}

impl App {
    /// Brings the address bar, the searches and the hub's files up to date with what is shown.
    fn catch_up(&mut self) {
        self.searcher.ask(&self.state);
        self.hub.supply(&self.state);
        let step = std::mem::replace(&mut self.step, Step::Amend);
        if let Some(address) = self.state.address() {
            address.show(step);
        }
        document().set_title(&view::title(&self.state));
    }

    fn act(&mut self, action: Action) -> bool {
        let state = &mut self.state;
        let (notice, dropped, clusters) = (state.notice.clone(), state.shelf.dropped.clone(), state.clusters.clone());
        if state.apply(action) == Step::New {
            self.step = Step::New;
        }
        let profiles = || state.shelf.dropped.iter().map(|file| file.to_json()).collect::<String>();
        if dropped != state.shelf.dropped && !Memory::Profiles.set(&profiles())
            || clusters != state.clusters && !Memory::Clusters.set(&wire::write(&state.clusters))
        {
            state.notice = Some("This browser will not store that, so it lasts until the page is closed.".into());
        }
        if state.notice != notice {
            let send = self.send.clone();
            self.notice_timer = Some(Timeout::new(NOTICE_MS, move || send.emit(Action::Notice(None))));
        }
        true
    }
}

/// Back and forward, and what is dropped or pasted anywhere on the page.
fn listen(send: &Sender) -> [EventListener; 4] {
    let on = |kind: &'static str, handle: fn(&Event, &Sender)| {
        let (send, options) = (send.clone(), EventListenerOptions::enable_prevent_default());
        EventListener::new_with_options(&window(), kind, options, move |event| handle(event, &send))
    };
    [
        on("popstate", |_, send| send.emit(Action::Visit(Address::current()))),
        on("dragover", |event, _| event.prevent_default()),
        on("drop", |event, send| {
            let files = event.unchecked_ref::<DragEvent>().data_transfer().and_then(|data| data.files());
            if files.as_ref().is_some_and(|files| files.length() > 0) {
                event.prevent_default();
                open(files, send);
            }
        }),
        on("paste", |event, send| {
            let target = event.target().and_then(|target| target.dyn_into::<Element>().ok());
            if target.is_some_and(|target| target.matches("input:not([type=file]), textarea") == Ok(true)) {
                return;
            }
            let Some(data) = event.unchecked_ref::<ClipboardEvent>().clipboard_data() else { return };
            match data.files().filter(|files| files.length() > 0) {
                Some(files) => open(Some(files), send),
                None => send.emit(Action::Read(None, Ok(data.get_data("text/plain").unwrap_or_default()))),
            }
        }),
    ]
}

/// Reads files in turn, so that an input file and a profile can be dropped together.
fn open(files: Option<FileList>, send: &Sender) {
    let files: Vec<_> = files.iter().flat_map(|files| (0..files.length()).filter_map(|at| files.get(at))).collect();
    let send = send.clone();
    spawn_local(async move {
        for file in files {
            send.emit(Action::Read(Some(file.name()), browser::read(&file).await));
        }
    });
}
