//! A hub as a child process, plain clients for it, and profiles to send it.

#[path = "../common/mod.rs"]
mod common;

use std::{
    fs::{self, File},
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    path::PathBuf,
    process::{Child, Command, Stdio},
    thread::sleep,
    time::{Duration, Instant},
};

use gridroom::messages::Receipt;
use gridroom_model::{
    Bytes, Catalog, ProfileFile,
    profile::Record,
    wire::{self, FromPage, HubRefusal, Index, Listing, Nodes, ToPage, route},
};
use serde::de::DeserializeOwned;
use tempfile::TempDir;
use tokio_tungstenite::tungstenite::{self, HandshakeError, Message, WebSocket, client::IntoClientRequest};

pub use self::common::binary as gridroom;

/// Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(90);

pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        sleep(Duration::from_millis(20));
    }
}

/// A bundled profile as if `node` had measured it. Each `variant` has other figures, and so another id.
pub fn profile(node: &str, variant: u64, change: impl FnOnce(&mut Record)) -> ProfileFile {
    let catalog = Catalog::bundled();
    let (_, bundled) = catalog.profiles().next().unwrap();
    let mut facts = bundled.profile().clone();
    facts.driver.context += Bytes::new(variant + 1);
    let mut record = Record {
        node: node.into(),
        cluster: Some("test".into()),
        measured_at: "2025-06-01T12:00:00Z".into(),
        quick: false,
        ..bundled.record().clone()
    };
    change(&mut record);
    ProfileFile::new(facts, record).unwrap()
}

/// The same, measured at noon on `day`.
pub fn profile_on(day: &str, node: &str, variant: u64) -> ProfileFile {
    profile(node, variant, |record| record.measured_at = format!("{day}T12:00:00Z"))
}

pub struct Ran {
    pub status: i32,
    pub out: String,
    pub err: String,
}

pub fn run(command: &mut Command) -> Ran {
    let (status, out, err) = common::finish(command);
    Ran { status, out, err }
}

impl Ran {
    #[track_caller]
    pub fn succeeded(self) -> String {
        assert_eq!(self.status, 0, "{}", self.err);
        self.out
    }

    #[track_caller]
    pub fn failed(&self, status: i32, cause: &str) {
        assert!(self.status == status && self.err.contains(cause), "status {}: {}", self.status, self.err);
    }
}

pub struct Hub {
    pub child: Child,
    pub address: String,
    pub folder: TempDir,
    options: Vec<String>,
}

impl Hub {
    pub fn start(options: &[&str]) -> Self {
        Self::start_in(TempDir::new().unwrap(), options)
    }

    /// Its database is in `data`, below `folder`.
    pub fn start_in(folder: TempDir, options: &[&str]) -> Self {
        let options: Vec<_> = options.iter().map(|option| option.to_string()).collect();
        let (child, address) = serve(&folder, "127.0.0.1:0", &options).unwrap();
        Self { child, address, folder, options }
    }

    /// Sends SIGKILL.
    pub fn kill(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }

    /// Starts it again on the same port, which another test's client may hold for a moment.
    pub fn restart(&mut self) {
        wait_until("the port is free", || {
            serve(&self.folder, &self.address, &self.options).map(|(child, _)| self.child = child).is_some()
        });
    }

    pub fn restart_with(&mut self, options: &[&str]) {
        self.kill();
        self.options = options.iter().map(|option| option.to_string()).collect();
        self.restart();
    }

    /// Another hub, serving a backup of this one.
    pub fn restored(&self) -> Self {
        let folder = TempDir::new().unwrap();
        self.command(&["admin", "backup", folder.path().join("data").to_str().unwrap()]).succeeded();
        Self::start_in(folder, &[])
    }

    pub fn database(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.path("data/hub.sqlite")).unwrap()
    }

    pub fn url(&self) -> String {
        format!("http://{}/", self.address)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.path("log")).unwrap()
    }

    /// Runs a command on its data.
    pub fn command(&self, words: &[&str]) -> Ran {
        run(gridroom().args(words).arg("--data").arg(self.path("data")))
    }

    pub fn token(&self, name: &str, rights: &str) -> String {
        self.command(&["token", "new", name, "--allow", rights]).succeeded().trim().into()
    }

    /// `line` is like `GET hub.json`.
    pub fn request(&self, line: &str, headers: &[(&str, &str)], body: &str) -> Reply {
        let mut text = format!("{} HTTP/1.1\r\nConnection: close\r\n", line.replacen(' ', " /", 1));
        let host = [("Host", self.address.as_str())].into_iter().filter(|_| headers.iter().all(|h| h.0 != "Host"));
        for (name, value) in host.chain(headers.iter().copied()) {
            text += &format!("{name}: {value}\r\n");
        }
        let mut stream = connect(&self.address).unwrap();
        // A hub that refuses early may close before all is written, or reset after it has answered.
        let _ = stream.write_all(format!("{text}Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes());
        let mut bytes = Vec::new();
        let _ = stream.read_to_end(&mut bytes);
        let text = String::from_utf8_lossy(&bytes);
        let (head, body) = text.split_once("\r\n\r\n").unwrap();
        Reply { status: head[9..12].parse().unwrap(), head: head.into(), body: body.into() }
    }

    pub fn get(&self, path: &str) -> Reply {
        self.request(&format!("GET {path}"), &[], "")
    }

    pub fn post(&self, path: &str, token: &str, body: &str) -> Reply {
        self.request(&format!("POST {path}"), &[("Authorization", &format!("Bearer {token}"))], body)
    }

    pub fn index(&self) -> Index {
        self.get(route::INDEX).json()
    }

    pub fn nodes(&self) -> Nodes {
        self.get(route::NODES).json()
    }

    pub fn listing(&self, file: &ProfileFile) -> Listing {
        self.index().profiles.into_iter().find(|listing| listing.id == *file.id()).unwrap()
    }

    pub fn socket(&self, path: &str, token: &str) -> Result<Socket, HubRefusal> {
        Socket::open(&self.address, path, &[("authorization", &format!("Bearer {token}"))]).unwrap()
    }

    /// A page's socket, and the hub's first message on it.
    pub fn page(&self, token: Option<&str>) -> (Socket, ToPage) {
        let mut socket = Socket::open(&self.address, route::LIVE, &[]).unwrap().unwrap();
        socket.send(wire::write(&FromPage::Hello { token: token.map(String::from) }));
        let first = socket.receive().unwrap();
        (socket, first)
    }

    #[track_caller]
    pub fn upload(&self, token: &str, file: &ProfileFile) {
        let receipt = self.socket(route::UPLOAD, token).unwrap().exchange(file.to_json());
        assert_eq!(receipt, Some(Receipt::Stored { profile: file.id().clone(), new: true }));
    }
}

impl Drop for Hub {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn serve(folder: &TempDir, address: &str, options: &[String]) -> Option<(Child, String)> {
    let log = File::options().create(true).append(true).open(folder.path().join("log")).unwrap();
    let mut command = gridroom();
    command.args(["serve", "--listen", address, "--data"]).arg(folder.path().join("data")).args(options);
    command.env("XDG_STATE_HOME", folder.path());
    let mut child = command.stdout(Stdio::piped()).stderr(log).spawn().unwrap();
    let mut line = String::new();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
    match line.split_once("http://") {
        Some((_, address)) => Some((child, address.trim().trim_end_matches('/').into())),
        None => child.wait().ok().and(None),
    }
}

fn connect(address: &str) -> Option<TcpStream> {
    let stream = TcpStream::connect(address).ok()?;
    stream.set_read_timeout(Some(PATIENCE)).ok()?;
    Some(stream)
}

pub struct Reply {
    pub status: u16,
    pub head: String,
    pub body: String,
}

impl Reply {
    #[track_caller]
    pub fn json<T: DeserializeOwned>(&self) -> T {
        assert_eq!(self.status, 200, "{}", self.body);
        wire::read(&self.body).unwrap()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    #[track_caller]
    pub fn refused(&self, status: u16, cause: &str) {
        let refusal: HubRefusal = wire::read(&self.body).unwrap();
        assert!(self.status == status && refusal.message.contains(cause), "{}: {refusal}", self.status);
    }
}

#[derive(Debug)]
pub struct Socket(WebSocket<TcpStream>);

impl Socket {
    /// Nothing if the hub is not there.
    pub fn open(address: &str, path: &str, headers: &[(&'static str, &str)]) -> Option<Result<Self, HubRefusal>> {
        let mut request = format!("ws://{address}/{path}").into_client_request().unwrap();
        for (name, value) in headers {
            request.headers_mut().insert(*name, value.parse().unwrap());
        }
        match tungstenite::client(request, connect(address)?) {
            Ok((socket, _)) => Some(Ok(Self(socket))),
            Err(HandshakeError::Failure(tungstenite::Error::Http(response))) => {
                Some(Err(serde_json::from_slice(response.body().as_ref()?).unwrap()))
            }
            Err(_) => None,
        }
    }

    /// A failure shows in what is received next.
    pub fn send(&mut self, message: impl Into<Message>) {
        let _ = self.0.send(message.into());
    }

    /// Nothing once the socket has closed.
    pub fn receive<T: DeserializeOwned>(&mut self) -> Option<T> {
        let start = Instant::now();
        loop {
            assert!(start.elapsed() < PATIENCE, "the hub sent only pings");
            if let Message::Text(text) = self.0.read().ok()? {
                return Some(wire::read(&text).unwrap());
            }
        }
    }

    pub fn exchange<T: DeserializeOwned>(&mut self, message: impl Into<Message>) -> Option<T> {
        self.send(message);
        self.receive()
    }
}
