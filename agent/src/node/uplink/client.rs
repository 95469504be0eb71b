//! Talks to one hub.

use std::{net::IpAddr, time::Duration};

use anyhow::{Context, Result, anyhow, bail};
use futures_util::{SinkExt, StreamExt};
use gridroom::messages::Receipt;
use gridroom_model::{
    InputError, ProfileFile, Readings,
    wire::{self, HubRefusal, MeasureRequest, RefusalCode, route},
};
use reqwest::{
    Response, StatusCode, Url,
    header::{self, HeaderMap, HeaderValue},
    redirect,
};
use reqwest_websocket::{CloseCode, Message, Upgrade, WebSocket};
use serde::de::DeserializeOwned;
use tokio::time::timeout;

const CONNECT: Duration = Duration::from_secs(20);
/// The hub pings three times as often.
const SILENCE: Duration = Duration::from_secs(60);
const UPLOAD: Duration = Duration::from_secs(120);
/// A little longer than the hub waits for an agent.
const MEASURE: Duration = Duration::from_secs(180);

/// A hub's address and a token for it.
#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    address: Url,
}

/// What an upload did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stored {
    New,
    /// The hub had this calibration already.
    Already,
}

/// The hub refused one profile for what it holds, and would still take others.
#[derive(Debug, thiserror::Error)]
#[error("the hub refused this profile")]
pub struct BadProfile(#[source] InputError);

impl Client {
    pub fn new(address: Url, token: &str) -> Result<Self> {
        let mut authorization = HeaderValue::try_from(format!("Bearer {token}"))?;
        authorization.set_sensitive(true);
        let builder = http(&address).default_headers(HeaderMap::from_iter([(header::AUTHORIZATION, authorization)]));
        Ok(Self { http: builder.build().context("cannot set up TLS")?, address })
    }

    pub fn address(&self) -> &Url {
        &self.address
    }

    /// Sends a profile, and blocks until the hub has it on disk.
    pub fn upload(&self, file: &ProfileFile) -> Result<Stored> {
        block_on(self.send_profile(file))?.map_err(blame)
    }

    /// Has one of the hub's agents measure, and blocks until it has.
    pub fn measure(&self, request: &MeasureRequest) -> Result<Readings> {
        request.check()?;
        let ask = async {
            let post = self.http.post(self.address.join(route::MEASURE)?).timeout(MEASURE);
            let sent = post.header(header::CONTENT_TYPE, "application/json").body(wire::write(request)).send().await;
            let response = sent.map_err(|error| self.unreachable(error.into()))?;
            if response.status() != StatusCode::OK {
                return Err(self.refusal(response).await);
            }
            serde_json::from_slice(&response.bytes().await?).context("the hub's answer cannot be read")
        };
        block_on(ask)?.map_err(blame)
    }

    /// If the hub says no, the error is a [`BadProfile`] or a [`HubRefusal`].
    pub(super) async fn send_profile(&self, file: &ProfileFile) -> Result<Stored> {
        let mut socket = self.connect(route::UPLOAD).await?;
        let exchange = async {
            socket.send(file.to_json()).await?;
            socket.receive().await
        };
        let receipt = timeout(UPLOAD, exchange).await.unwrap_or_else(|elapsed| Err(elapsed.into()));
        let receipt = receipt.context("the hub gave no receipt; sending the profile again is safe")?;
        socket.close().await;
        match receipt {
            Receipt::Stored { profile, .. } if profile != *file.id() => bail!("the hub acknowledged another profile"),
            Receipt::Stored { new: true, .. } => Ok(Stored::New),
            Receipt::Stored { new: false, .. } => Ok(Stored::Already),
            Receipt::Refused(HubRefusal { code: RefusalCode::Malformed | RefusalCode::TooLarge, message }) => {
                Err(BadProfile(InputError::new(message.replace(char::is_control, " "))))?
            }
            Receipt::Refused(refusal) => Err(refused(refusal)),
        }
    }

    /// If the hub says no, the error is a [`HubRefusal`].
    pub(super) async fn connect(&self, route: &str) -> Result<HubSocket> {
        let request = self.http.get(self.address.join(route)?).upgrade().send();
        let response = timeout(CONNECT, request).await.map_err(|elapsed| self.unreachable(elapsed.into()))?;
        let response = response.map_err(|error| self.unreachable(error.into()))?;
        if response.status() != StatusCode::SWITCHING_PROTOCOLS {
            return Err(self.refusal(response.into_inner()).await);
        }
        Ok(HubSocket(response.into_websocket().await?))
    }

    fn unreachable(&self, error: anyhow::Error) -> anyhow::Error {
        anyhow!("cannot reach the hub at {}: {}", self.address, error.root_cause())
    }

    async fn refusal(&self, response: Response) -> anyhow::Error {
        let status = response.status();
        let body = timeout(CONNECT, response.bytes()).await.ok().and_then(Result::ok).unwrap_or_default();
        match serde_json::from_slice(&body) {
            Ok(refusal) => refused(refusal),
            Err(_) => anyhow!("{} answered {status}; is a hub running at exactly that address?", self.address),
        }
    }
}

/// How to talk to the hub at `address`, and to no other.
pub(super) fn http(address: &Url) -> reqwest::ClientBuilder {
    // It fails only if a provider is in place already.
    #[allow(deprecated, reason = "it lacks only post-quantum key exchange, and is far lighter to build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut builder = reqwest::Client::builder()
        .user_agent(concat!("gridroom/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none())
        .http1_only();
    if address.scheme() == "http" {
        // A bare node or container may have no certificates to load.
        builder = builder.tls_certs_only([]);
        if is_this_machine(address) {
            builder = builder.no_proxy();
        }
    }
    builder
}

/// Whether what is sent to `address` never leaves this machine.
pub fn is_this_machine(address: &Url) -> bool {
    let host = address.host_str().unwrap_or_default().trim_matches(['[', ']']);
    // A hub that listens everywhere prints its address as 0.0.0.0.
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|ip| ip.to_canonical().is_loopback() || ip.is_unspecified())
}

/// The client's end of a WebSocket.
pub(super) struct HubSocket(WebSocket);

impl HubSocket {
    pub async fn send(&mut self, text: String) -> Result<()> {
        timeout(SILENCE, self.0.send(Message::Text(text))).await?.context("the connection broke")
    }

    /// The next message that this release can read. Cancelling it loses none.
    pub async fn receive<T: DeserializeOwned>(&mut self) -> Result<T> {
        loop {
            match timeout(SILENCE, self.0.next()).await.context("the hub has gone silent")? {
                Some(Ok(Message::Text(text))) => match wire::read(&text) {
                    Ok(message) => return Ok(message),
                    Err(error) => tracing::warn!(cause = error.message, "skipped a message"),
                },
                Some(Ok(Message::Close { .. })) | None => bail!("the hub closed the connection"),
                Some(Ok(_)) => {}
                Some(Err(error)) => bail!("the connection broke: {}", anyhow!(error).root_cause()),
            }
        }
    }

    async fn close(self) {
        let _ = timeout(CONNECT, self.0.close(CloseCode::Normal, None)).await;
    }
}

/// A refusal as an error, with nothing in it that a terminal would obey.
pub(super) fn refused(refusal: HubRefusal) -> anyhow::Error {
    HubRefusal::new(refusal.code, format!("the hub refused: {}", refusal.message.replace(char::is_control, " "))).into()
}

/// Marks the refusals that the user can mend as bad input.
pub(super) fn blame(error: anyhow::Error) -> anyhow::Error {
    match error.downcast_ref::<HubRefusal>().map(|refusal| refusal.code) {
        Some(
            RefusalCode::Malformed
            | RefusalCode::TooLarge
            | RefusalCode::Unauthorized
            | RefusalCode::Suspended
            | RefusalCode::Forbidden
            | RefusalCode::NotFound,
        ) => InputError::new(format!("{error:#}")).into(),
        _ => error,
    }
}

pub(super) fn block_on<T>(future: impl Future<Output = T>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(future);
    // Neither a stuck name lookup nor a calibration that is no longer wanted may hold up the exit.
    runtime.shutdown_background();
    Ok(outcome)
}
