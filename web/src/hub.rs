//! Talks to the hub that served the page, as `docs/protocol.md` describes. A static site has only its files.

use std::{cell::RefCell, rc::Rc};

use gloo::{
    events::EventListener,
    net::http::{Request, RequestBuilder},
    timers::callback::Timeout,
};
use gridroom_model::{
    ProfileFile,
    profile::ProfileId,
    wire::{
        self, FleetChange, FromPage, HubRefusal, Index, LongLink, MeasureRequest, Nodes, RefusalCode, ShortLink,
        ToPage, route,
    },
};
use gridroom_state::{
    Action, State, View,
    hub::{Contact, HubNews, HubToken},
};
use serde::de::DeserializeOwned;
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::spawn_local;
use web_sys::{MessageEvent, WebSocket};

use crate::{
    address,
    command::{PageCommand, Sender},
    storage::StorageSlot,
};

const FIRST_RETRY_MS: u32 = 500;
const LAST_RETRY_MS: u32 = 16_000;

pub struct HubClient {
    send: Sender,
    read_token: Option<HubToken>,
    measure_token: Option<HubToken>,
    socket: Option<Socket>,
    retry: Option<Timeout>,
    retry_ms: u32,
    /// What has been asked for since the hub was last greeted, so that a failure is not repeated on each keystroke.
    asked_profiles: Vec<ProfileId>,
    asked_nodes: Option<Meanwhile>,
}

/// The changes heard while the list of nodes is on its way, which may be older than they are.
type Meanwhile = Rc<RefCell<Option<Vec<FleetChange>>>>;

struct Socket {
    socket: WebSocket,
    _listeners: [EventListener; 3],
}

impl Drop for Socket {
    fn drop(&mut self) {
        let _ = self.socket.close();
    }
}

impl HubClient {
    pub fn new(send: Sender) -> Self {
        let token = |stored: StorageSlot| HubToken::parse(&stored.get()?).ok();
        let mut client = Self {
            send,
            read_token: token(StorageSlot::ReadToken),
            measure_token: token(StorageSlot::MeasureToken),
            socket: None,
            retry: None,
            retry_ms: FIRST_RETRY_MS,
            asked_profiles: Vec::new(),
            asked_nodes: None,
        };
        client.greet();
        client
    }

    /// Tries a token that the user gave for a closed hub.
    pub fn read_with(&mut self, text: &str) {
        match HubToken::parse(text) {
            Ok(token) => {
                StorageSlot::ReadToken.set(token.as_str());
                self.read_token = Some(token);
                self.send.emit(HubNews::Contact(Contact::None));
                self.greet();
            }
            Err(error) => self.send.emit(HubNews::Contact(Contact::Refused(error.message))),
        }
    }

    /// Tries a token that the user gave for measuring. A wrong one must not cost them their reading.
    pub fn measure_with(&mut self, text: &str) {
        match HubToken::parse(text) {
            Ok(token) => {
                StorageSlot::MeasureToken.set(token.as_str());
                self.measure_token = Some(token);
                self.send.emit(Action::Measure);
            }
            Err(error) => self.send.emit(HubNews::BadMeasureToken(error.message)),
        }
    }

    /// Finds out whether there is a hub.
    fn greet(&mut self) {
        (self.socket, self.retry) = (None, None);
        self.ask_again();
        let (answer, send) = (call(Request::get(route::INDEX), self.read_token.as_ref(), None), self.send.clone());
        spawn_local(async move {
            match answer.await.and_then(|text| parse::<Index>(&text)) {
                Ok(index) => {
                    if index.live {
                        send.emit(PageCommand::Listen);
                    }
                    send.emit(HubNews::Index(index));
                }
                Err(refusal) if matches!(refusal.code, RefusalCode::Unauthorized | RefusalCode::Suspended) => {
                    send.emit(HubNews::Contact(Contact::Refused(refusal.message)));
                }
                Err(_) => {}
            }
        });
    }

    fn ask_again(&mut self) {
        self.asked_profiles.clear();
        self.asked_nodes = None;
    }

    /// Opens the socket on which the hub tells of changes.
    pub fn listen(&mut self) {
        let url = address::resolve(route::LIVE, &address::page()).replacen("http", "ws", 1);
        let Ok(socket) = WebSocket::new(&url) else { return };
        let hello =
            wire::write(&FromPage::Hello { token: self.read_token.as_ref().map(|token| token.as_str().into()) });
        let (opened, heard, closed) = (socket.clone(), self.send.clone(), self.send.clone());
        let listeners = [
            EventListener::new(&socket, "open", move |_| drop(opened.send_with_str(&hello))),
            EventListener::new(&socket, "message", move |event| {
                let text = event.unchecked_ref::<MessageEvent>().data().as_string();
                if let Some(message) = text.and_then(|text| wire::read(&text).ok()) {
                    heard.emit(PageCommand::Heard(message));
                }
            }),
            EventListener::new(&socket, "close", move |_| closed.emit(PageCommand::Lost)),
        ];
        self.socket = Some(Socket { socket, _listeners: listeners });
    }

    pub fn hear(&mut self, message: ToPage) {
        match message {
            ToPage::Welcome(index) => {
                self.retry_ms = FIRST_RETRY_MS;
                self.ask_again();
                self.send.emit(HubNews::Index(index));
                self.send.emit(HubNews::Contact(Contact::Live));
            }
            ToPage::Change(change) => {
                if let Some(meanwhile) = &self.asked_nodes {
                    meanwhile.borrow_mut().iter_mut().for_each(|changes| changes.push(change.clone()));
                }
                self.send.emit(HubNews::Change(change));
            }
            ToPage::Refused(refusal) => {
                self.socket = None;
                self.send.emit(HubNews::Contact(Contact::Refused(refusal.message)));
            }
        }
    }

    /// Tries again after a growing pause, at a random moment so that a restarted hub is not rushed.
    pub fn reconnect(&mut self) {
        let pause = f64::from(self.retry_ms) * (1.0 + js_sys::Math::random()) / 2.0;
        let send = self.send.clone();
        self.retry = Some(Timeout::new(pause as u32, move || send.emit(PageCommand::Listen)));
        self.retry_ms = LAST_RETRY_MS.min(self.retry_ms * 2);
        self.send.emit(HubNews::Contact(Contact::None));
    }

    /// Fetches what `state` needs and does not have.
    pub fn supply(&mut self, state: &State) {
        for id in state.lacking_profiles() {
            if !self.asked_profiles.contains(id) {
                self.asked_profiles.push(id.clone());
                self.fetch(&route::profile(id), |text| {
                    Some(HubNews::Profile(Rc::new(ProfileFile::from_json(text).ok()?)))
                });
            }
        }
        if state.view() == View::Nodes && state.hub().index.is_some() && self.asked_nodes.is_none() {
            let meanwhile = Rc::downgrade(self.asked_nodes.insert(Rc::new(Some(Vec::new()).into())));
            self.fetch(route::NODES, move |text| {
                let mut nodes: Nodes = wire::read(text).ok()?;
                meanwhile.upgrade()?.take()?.iter().for_each(|change| nodes.apply(change));
                Some(HubNews::Nodes(nodes))
            });
        }
    }

    fn fetch(&self, route: &str, read: impl FnOnce(&str) -> Option<HubNews> + 'static) {
        let (answer, send) = (call(Request::get(route), self.read_token.as_ref(), None), self.send.clone());
        spawn_local(async move {
            if let Some(news) = answer.await.ok().and_then(|text| read(&text)) {
                send.emit(news);
            }
        });
    }

    pub fn measure(&self, request: MeasureRequest) {
        let token = self.measure_token.as_ref().or(self.read_token.as_ref());
        let (answer, send) =
            (call(Request::post(route::MEASURE), token, Some(wire::write(&request))), self.send.clone());
        spawn_local(async move { send.emit(HubNews::Measured(request, answer.await.and_then(|text| parse(&text)))) });
    }

    pub fn shorten(&self, fragment: String) -> impl Future<Output = Result<ShortLink, HubRefusal>> + use<> {
        let answer =
            call(Request::post(route::LINKS), self.read_token.as_ref(), Some(wire::write(&LongLink { fragment })));
        async { parse(&answer.await?) }
    }
}

fn call(
    request: RequestBuilder,
    token: Option<&HubToken>,
    body: Option<String>,
) -> impl Future<Output = Result<String, HubRefusal>> + use<> {
    let mut request = request.cache(web_sys::RequestCache::NoCache);
    if let Some(token) = token {
        request = request.header("Authorization", &format!("Bearer {}", token.as_str()));
    }
    let request = match body {
        Some(body) => request.header("Content-Type", "application/json").body(body),
        None => request.build(),
    };
    async {
        let lost = |_| HubRefusal::new(RefusalCode::Unavailable, "the hub cannot be reached");
        let response = request.map_err(lost)?.send().await.map_err(lost)?;
        let text = response.text().await.map_err(lost)?;
        if response.ok() {
            return Ok(text);
        }
        // A proxy in front of the hub has its own error pages.
        Err(parse(&text).unwrap_or_else(|_| {
            HubRefusal::new(RefusalCode::Failed, format!("the hub answered {}", response.status()))
        }))
    }
}

fn parse<T: DeserializeOwned>(text: &str) -> Result<T, HubRefusal> {
    Ok(wire::read(text)?)
}
