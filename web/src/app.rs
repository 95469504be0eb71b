//! The root component. It owns the state, and connects it to the browser, the hub and the searches.

use gloo::{events::EventListener, timers::callback::Timeout, utils::document};
use gridroom_state::{Action, Effect, HistoryStep, Same, State};
use yew::prelude::*;

use crate::{
    address, browser,
    command::{PageCommand, Sender},
    export,
    focus::{self, Keyboard},
    hub, incoming, searcher, storage, view,
};

const NOTICE_MS: u32 = 7_000;
const RETRY_MS: u32 = 1_000;

#[derive(PartialEq, Properties)]
pub struct Props {
    pub new_worker: js_sys::Function,
}

pub struct App {
    state: State,
    send: Sender,
    hub: hub::HubClient,
    searcher: searcher::SearchClient,
    /// How the history is to take the change that it has not yet seen. That can wait until the change is painted.
    unrecorded: Option<HistoryStep>,
    /// The key of the field that is to get the keyboard.
    sought: Option<String>,
    keyboard: Option<Keyboard>,
    notice_timer: Option<Timeout>,
    retry: Option<Timeout>,
    _listeners: [EventListener; 4],
}

impl Component for App {
    type Message = PageCommand;
    type Properties = Props;

    fn create(context: &Context<Self>) -> Self {
        browser::restore_theme();
        let send = Sender(context.link().callback(|command| command));
        let mut app = Self {
            state: State::new(storage::kept()),
            hub: hub::HubClient::new(send.clone()),
            searcher: searcher::SearchClient::new(context.props().new_worker.clone(), send.clone()),
            unrecorded: None,
            sought: None,
            keyboard: None,
            notice_timer: None,
            retry: None,
            _listeners: incoming::listen(&send),
            send,
        };
        app.act(Action::Visit(address::current()));
        app
    }

    fn update(&mut self, _: &Context<Self>, command: PageCommand) -> bool {
        let mut is_drawn = matches!(command, PageCommand::Act(_) | PageCommand::Answered(_) | PageCommand::GoTo(_));
        match command {
            PageCommand::Act(action) => self.act(action),
            PageCommand::Export(what) => export::export(what, &self.state, &self.hub, &self.send),
            PageCommand::OpenFiles(files) => incoming::open(files, &self.send),
            PageCommand::GoTo(key) => self.sought = Some(key),
            PageCommand::CatchUp => {
                is_drawn = self.sought.take().is_some();
                self.catch_up();
            }
            PageCommand::Answered(answer) => {
                if let Some(found) = self.searcher.receive(&answer) {
                    self.act(Action::Found(found));
                }
                self.searcher.keep_up(&self.state);
            }
            PageCommand::Overdue => self.searcher.restart(&self.state),
            PageCommand::ReadToken(token) => self.hub.read_with(&token),
            PageCommand::MeasureToken(token) => self.hub.measure_with(&token),
            PageCommand::Listen => self.hub.listen(),
            PageCommand::Heard(message) => self.hub.hear(message),
            PageCommand::Lost => self.hub.reconnect(),
        }
        is_drawn
    }

    fn view(&self, _: &Context<Self>) -> Html {
        view::page(&self.state, self.sought.as_deref(), &self.send)
    }

    fn rendered(&mut self, _: &Context<Self>, is_first: bool) {
        // Whoever is sent a sweep came for its table.
        if is_first && self.state.shown().document().asked_sweep().is_some() {
            focus::go_to("sweep");
        }
        match (&self.sought, self.keyboard.take()) {
            (Some(key), _) => focus::go_to(&view::field_id(key)),
            (None, keyboard) => keyboard.into_iter().for_each(Keyboard::rescue),
        }
        // A browser paints the answer to a keystroke before it runs timers.
        let send = self.send.clone();
        Timeout::new(0, move || send.emit(PageCommand::CatchUp)).forget();
    }
}

impl App {
    fn act(&mut self, action: Action) {
        match &action {
            // The browser has already left the entry that the change was for.
            Action::Visit(_) => self.unrecorded = None,
            _ => self.record(),
        }
        if let Some(short_link) = incoming::short_link(&action, &self.state) {
            return address::follow(&short_link);
        }
        self.keyboard = self.keyboard.take().or_else(Keyboard::now);
        let notice = self.state.notice().cloned().map(Same);
        for effect in self.state.apply(action) {
            match effect {
                Effect::Record(step) => {
                    self.unrecorded = self.unrecorded.filter(|&step| step == HistoryStep::New).or(Some(step))
                }
                Effect::Measure(request) => self.hub.measure(request),
                Effect::Keep(keeping) if storage::keep(&keeping) => {}
                Effect::Keep(_) => {
                    self.send.notify("This browser will not store that, so it lasts until the page is closed.");
                }
            }
        }
        if self.state.notice().cloned().map(Same) != notice {
            let send = self.send.clone();
            self.notice_timer = Some(Timeout::new(NOTICE_MS, move || send.emit(Action::Notice(None))));
        }
    }

    /// Brings the history, the searches and the hub's files up to date with what is shown.
    fn catch_up(&mut self) {
        self.searcher.keep_up(&self.state);
        self.hub.supply(&self.state);
        self.record();
    }

    fn record(&mut self) {
        if let Some(step) = self.unrecorded.take() {
            if !address::record(&self.state.entry(), step) {
                // Or the address would go on being a link to an earlier plan.
                let send = self.send.clone();
                self.unrecorded = Some(step);
                self.retry = Some(Timeout::new(RETRY_MS, move || send.emit(PageCommand::CatchUp)));
            }
            document().set_title(&view::title(&self.state));
        }
    }
}
