//! Talks to the hub that served the page, as `docs/protocol.md` describes. A static site has only its files.

use std::rc::Rc;

use gloo::{
    events::EventListener,
    net::http::{Request, RequestBuilder},
    timers::callback::Timeout,
};
use gridroom_model::{
    ProfileFile,
    profile::ProfileId,
    wire::{self, Code, FromPage, Index, LongLink, MeasureRequest, Refusal, ShortLink, ToPage, route},
};
use serde::de::DeserializeOwned;
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::spawn_local;
use web_sys::{MessageEvent, WebSocket};

use crate::{
    address::{self, View},
    app::{Command, Sender},
    browser::Memory,
    state::{Action, Contact, Measuring, State},
};

const FIRST_RETRY_MS: u32 = 500;
const LAST_RETRY_MS: u32 = 16_000;

pub struct Client {
    send: Sender,
    token: Option<String>,
    socket: Option<Socket>,
    retry: Option<Timeout>,
    retry_ms: u32,
    /// What has been asked for since the hub was last greeted, so that a failure is not repeated on each keystroke.
    asked_profiles: Vec<ProfileId>,
    asked_nodes: bool,
}

struct Socket {
    socket: WebSocket,
    _listeners: [EventListener; 3],
}

impl Drop for Socket {
    fn drop(&mut self) {
        let _ = self.socket.close();
    }
}

impl Client {
    pub fn new(send: Sender) -> Self {
        let mut client = Self {
            send,
            token: Memory::Token.get(),
            socket: None,
            retry: None,
            retry_ms: FIRST_RETRY_MS,
            asked_profiles: Vec::new(),
            asked_nodes: false,
        };
        client.greet();
        client
    }

    pub fn set_token(&mut self, token: &str) {
        Memory::Token.set(token);
        self.token = (!token.is_empty()).then(|| token.to_owned());
        self.send.emit(Action::Contact(Contact::None));
        self.send.emit(Action::Measuring(Measuring::Idle));
        self.greet();
    }

    /// Finds out whether there is a hub.
    fn greet(&mut self) {
        (self.socket, self.retry) = (None, None);
        self.ask_again();
        let (answer, send) = (self.call(Request::get(route::INDEX), None), self.send.clone());
        spawn_local(async move {
            match answer.await.and_then(|text| parse::<Index>(&text)) {
                Ok(index) => {
                    if index.live {
                        send.emit(Command::Listen);
                    }
                    send.emit(Action::Index(index));
                }
                Err(refusal) if refusal.code == Code::Unauthorized => {
                    send.emit(Action::Contact(Contact::Refused(refusal.message)));
                }
                Err(_) => {}
            }
        });
    }

    fn ask_again(&mut self) {
        self.asked_profiles.clear();
        self.asked_nodes = false;
    }

    /// Opens the socket on which the hub tells of changes.
    pub fn listen(&mut self) {
        let url = address::resolve(route::LIVE, &address::page()).replacen("http", "ws", 1);
        let Ok(socket) = WebSocket::new(&url) else { return };
        let hello = wire::write(&FromPage::Hello { token: self.token.clone() });
        let (opened, heard, closed) = (socket.clone(), self.send.clone(), self.send.clone());
        let listeners = [
            EventListener::new(&socket, "open", move |_| drop(opened.send_with_str(&hello))),
            EventListener::new(&socket, "message", move |event| {
                let text = event.unchecked_ref::<MessageEvent>().data().as_string();
                if let Some(message) = text.and_then(|text| wire::read(&text).ok()) {
                    heard.emit(Command::Heard(message));
                }
            }),
            EventListener::new(&socket, "close", move |_| closed.emit(Command::Lost)),
        ];
        self.socket = Some(Socket { socket, _listeners: listeners });
    }

    pub fn hear(&mut self, message: ToPage) {
        match message {
            ToPage::Welcome(index) => {
                self.retry_ms = FIRST_RETRY_MS;
                self.ask_again();
                self.send.emit(Action::Index(index));
                self.send.emit(Action::Contact(Contact::Live));
            }
            ToPage::Change(change) => self.send.emit(Action::Change(change)),
            ToPage::Refused(refusal) => {
                self.socket = None;
                self.send.emit(Action::Contact(Contact::Refused(refusal.message)));
            }
        }
    }

    /// Tries again after a growing pause, at a random moment so that a restarted hub is not rushed.
    pub fn reconnect(&mut self) {
        let pause = f64::from(self.retry_ms) * (1.0 + js_sys::Math::random()) / 2.0;
        let send = self.send.clone();
        self.retry = Some(Timeout::new(pause as u32, move || send.emit(Command::Listen)));
        self.retry_ms = LAST_RETRY_MS.min(self.retry_ms * 2);
        self.send.emit(Action::Contact(Contact::None));
    }

    /// Fetches what `state` needs and does not have.
    pub fn supply(&mut self, state: &State) {
        for id in state.shelf.lacks(state.listings(), state.shown.plan.target.profile.as_ref()) {
            if !self.asked_profiles.contains(id) {
                self.asked_profiles.push(id.clone());
                self.fetch(&route::profile(id), |text| {
                    Some(Action::Fetched(Rc::new(ProfileFile::from_json(text).ok()?)))
                });
            }
        }
        if state.view == View::Nodes && state.hub.index.is_some() && !self.asked_nodes {
            self.asked_nodes = true;
            self.fetch(route::NODES, |text| wire::read(text).ok().map(Action::Nodes));
        }
    }

    fn fetch(&self, route: &str, action: fn(&str) -> Option<Action>) {
        let (answer, send) = (self.call(Request::get(route), None), self.send.clone());
        spawn_local(async move {
            if let Some(action) = answer.await.ok().and_then(|text| action(&text)) {
                send.emit(action);
            }
        });
    }

    pub fn measure(&self, request: &MeasureRequest) {
        let (answer, send) = (self.call(Request::post(route::MEASURE), Some(wire::write(request))), self.send.clone());
        send.emit(Action::Measuring(Measuring::Waiting));
        spawn_local(async move {
            send.emit(match answer.await.and_then(|text| parse(&text)) {
                Ok(readings) => Action::Measured(readings),
                Err(Refusal { code: Code::Unauthorized | Code::Forbidden, message }) => {
                    Action::Measuring(Measuring::NeedsToken(message))
                }
                Err(refusal) => Action::Measuring(Measuring::Failed(refusal.message)),
            });
        });
    }

    pub fn shorten(&self, fragment: String) -> impl Future<Output = Result<ShortLink, Refusal>> + use<> {
        let answer = self.call(Request::post(route::LINKS), Some(wire::write(&LongLink { fragment })));
        async { parse(&answer.await?) }
    }

    fn call(
        &self,
        request: RequestBuilder,
        body: Option<String>,
    ) -> impl Future<Output = Result<String, Refusal>> + use<> {
        let mut request = request.cache(web_sys::RequestCache::NoCache);
        if let Some(token) = &self.token {
            request = request.header("Authorization", &format!("Bearer {token}"));
        }
        let request = match body {
            Some(body) => request.header("Content-Type", "application/json").body(body),
            None => request.build(),
        };
        async {
            let lost = |_| Refusal::new(Code::Unavailable, "the hub cannot be reached");
            let response = request.map_err(lost)?.send().await.map_err(lost)?;
            let text = response.text().await.map_err(lost)?;
            if response.ok() {
                return Ok(text);
            }
            // A proxy in front of the hub has its own error pages.
            Err(parse(&text)
                .unwrap_or_else(|_| Refusal::new(Code::Failed, format!("the hub answered {}", response.status()))))
        }
    }
}

fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Refusal> {
    Ok(wire::read(text)?)
}
