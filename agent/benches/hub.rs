//! Loads a real hub with agents and pages, and times uploads on their way to the pages.
//!
//! `cargo bench -p gridroom --bench hub`. It needs Linux, and fails if a goal is missed.

#![allow(clippy::unwrap_used)]

#[path = "../tests/hub/support.rs"]
#[allow(dead_code)]
mod support;

use std::{
    collections::HashSet,
    fs,
    process::ExitCode,
    time::{Duration, Instant},
};

use futures_util::{SinkExt, StreamExt, future::join_all};
use gridroom::messages::{FromAgent, Receipt, ToAgent};
use gridroom_model::{
    ProfileFile, cards,
    profile::ProfileId,
    wire::{self, FromPage, Standing, ToPage, route},
};
use support::{Hub, PATIENCE, profile};
use tokio::{net::TcpStream, sync::mpsc, time::timeout};
use tokio_tungstenite::{
    WebSocketStream, client_async,
    tungstenite::{Message, client::IntoClientRequest},
};

const AGENTS: usize = 1000;
const PAGES: usize = 200;
const UPLOADS: u64 = 300;
const MOST_MEGABYTES: f64 = 200.0;
const MOST_AT_P99: Duration = Duration::from_millis(250);

struct Socket(WebSocketStream<TcpStream>);

impl Socket {
    async fn open(address: &str, path: &str, token: &str, first: String) -> Self {
        let mut request = format!("ws://{address}/{path}").into_client_request().unwrap();
        request.headers_mut().insert("authorization", format!("Bearer {token}").parse().unwrap());
        let stream = TcpStream::connect(address).await.unwrap();
        stream.set_nodelay(true).unwrap();
        let (mut socket, _) = client_async(request, stream).await.unwrap();
        socket.send(first.into()).await.unwrap();
        Self(socket)
    }

    /// Reading also answers the hub's pings.
    async fn receive<T: serde::de::DeserializeOwned>(&mut self) -> Option<T> {
        loop {
            if let Message::Text(text) = self.0.next().await?.ok()? {
                return Some(wire::read(&text).unwrap());
            }
        }
    }
}

async fn upload(address: &str, token: &str, text: String) {
    let receipt = Socket::open(address, route::UPLOAD, token, text).await.receive().await;
    assert!(matches!(receipt, Some(Receipt::Stored { new: true, .. })), "{receipt:?}");
}

/// Does what an agent does when it starts, then stays connected.
async fn start_agent(address: &str, token: &str, file: ProfileFile) {
    let hello = FromAgent::Hello(wire::AgentInfo {
        node: file.record().node.clone(),
        cluster: file.record().cluster.clone(),
        version: file.record().agent.clone(),
        card: cards::identify(&file.profile().device).id,
        driver: file.record().driver.clone(),
        cufft: file.profile().libraries[0].cufft,
        measures: true,
    });
    let mut socket = Socket::open(address, route::AGENT, token, wire::write(&hello)).await;
    assert_eq!(socket.receive().await, Some(ToAgent::Welcome {}));
    tokio::spawn(async move { socket.receive::<ToAgent>().await });
    upload(address, token, file.to_json()).await;
}

/// Does what a page does, and reports when it has the whole file of each new profile.
async fn start_page(address: &str, arrivals: mpsc::UnboundedSender<(ProfileId, Instant)>) {
    let mut socket = Socket::open(address, route::LIVE, "", wire::write(&FromPage::Hello { token: None })).await;
    assert!(matches!(socket.receive().await, Some(ToPage::Welcome(_))));
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let (site, mut held) = (format!("http://{address}/"), HashSet::new());
    tokio::spawn(async move {
        while let Some(message) = socket.receive().await {
            let listings = match message {
                ToPage::Welcome(index) => index.profiles,
                ToPage::Change(change) => change.profiles,
                ToPage::Refused(refusal) => panic!("{refusal}"),
            };
            for listing in listings.into_iter().filter(|listing| listing.standing == Standing::Current) {
                if held.insert(listing.id.clone()) {
                    let response = http.get(site.clone() + &route::profile(&listing.id)).send().await.unwrap();
                    response.error_for_status().unwrap().bytes().await.unwrap();
                    let _ = arrivals.send((listing.id, Instant::now()));
                }
            }
        }
    });
}

fn peak_megabytes(hub: &Hub) -> f64 {
    let status = fs::read_to_string(format!("/proc/{}/status", hub.child.id())).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    line.trim_end_matches("kB").trim().parse::<f64>().unwrap() * 1024.0 / 1e6
}

#[tokio::main]
async fn main() -> ExitCode {
    rlimit::increase_nofile_limit(1 << 16).unwrap();
    #[allow(deprecated, reason = "no TLS is spoken here")]
    rustls::crypto::ring::default_provider().install_default().unwrap();
    let hub = Hub::start(&[]);
    let (address, token) = (hub.address.as_str(), hub.token("nodes", "upload"));
    let (arrival, mut arrivals) = mpsc::unbounded_channel();
    join_all((0..PAGES).map(|_| start_page(address, arrival.clone()))).await;

    let files: Vec<_> = (0..AGENTS).map(|node| profile(&format!("n{node}"), 0, |_| {})).collect();
    let (size, start) = (files[0].to_json().len(), Instant::now());
    join_all(files.into_iter().map(|file| start_agent(address, &token, file))).await;
    println!("{AGENTS} agents connected at once and each uploaded {size} bytes in {:.1?}", start.elapsed());

    let mut delays = Vec::new();
    for variant in 1..=UPLOADS {
        // A cluster of its own makes it current, so every page must fetch it.
        let file = profile("new", variant, |record| record.cluster = Some(format!("c{variant}")));
        let (text, start) = (file.to_json(), Instant::now());
        upload(address, &token, text).await;
        while delays.len() < PAGES * variant as usize {
            let (id, time) = timeout(PATIENCE, arrivals.recv()).await.unwrap().unwrap();
            delays.extend((id == *file.id()).then(|| time - start));
        }
    }
    let metrics = hub.get("metrics").body;
    assert!(metrics.contains(&format!("_agents {AGENTS}\n")) && metrics.contains(&format!("_pages {PAGES}\n")));

    delays.sort();
    let [p50, p99, most] = [50, 99, 100].map(|percent| delays[(delays.len() * percent).div_ceil(100) - 1]);
    let megabytes = peak_megabytes(&hub);
    println!("{UPLOADS} uploads to {PAGES} pages: median {p50:.0?}, 99th percentile {p99:.0?}, slowest {most:.0?}");
    println!("the hub's peak resident memory: {megabytes:.0} MB");
    print!("load average: {}", fs::read_to_string("/proc/loadavg").unwrap());
    if p99 <= MOST_AT_P99 && megabytes <= MOST_MEGABYTES {
        return ExitCode::SUCCESS;
    }
    println!("missed a goal: {MOST_AT_P99:?} at the 99th percentile, and {MOST_MEGABYTES} MB");
    ExitCode::FAILURE
}
