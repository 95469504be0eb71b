//! The hub's end of a WebSocket: limits, heartbeats, and closing on revocation or shutdown.

use std::{sync::Arc, time::Duration};

use futures_util::{SinkExt, StreamExt};
use gridroom_model::{
    limits::Limit,
    wire::{self, HubRefusal, RefusalCode},
};
use hyper::upgrade::{OnUpgrade, Upgraded};
use hyper_util::rt::TokioIo;
use serde::Serialize;
use tokio::{
    sync::watch,
    time::{Instant, sleep_until, timeout},
};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        Error, Message, Utf8Bytes,
        handshake::derive_accept_key,
        protocol::{Role, WebSocketConfig},
    },
};
use tracing::Instrument;
use warp::http::{HeaderMap, Response, StatusCode, header, response::Builder};

use super::{
    access,
    state::{Endings, Hub},
    store::TokenId,
};

const PING: Duration = Duration::from_secs(20);
const SILENCE: Duration = Duration::from_secs(60);
/// How long a peer may take nothing of what it is sent.
pub const SEND: Duration = Duration::from_secs(20);
const LINGER: Duration = Duration::from_secs(2);
/// warp's own sockets have a fixed 128 KiB, which for a thousand idle agents is most of the hub's memory.
const READ_BUFFER: usize = 4096;

/// Why a conversation is over.
pub enum End {
    /// The peer has gone, or the hub is stopping.
    Closed,
    /// The peer is to be told this.
    Refused(HubRefusal),
}

impl<T: Into<HubRefusal>> From<T> for End {
    fn from(refusal: T) -> Self {
        Self::Refused(refusal.into())
    }
}

pub struct Socket {
    stream: WebSocketStream<TokioIo<Upgraded>>,
    hub: Arc<Hub>,
    endings: watch::Receiver<Endings>,
    limit: Limit,
    heard: Instant,
    next_ping: Instant,
    /// The token whose revocation ends this socket.
    pub token: Option<TokenId>,
}

/// Answers a WebSocket handshake, and runs `converse` on the socket, whose messages are within `limit`.
pub fn accept<F: Future<Output = ()> + Send>(
    hub: &Arc<Hub>,
    headers: &HeaderMap,
    upgrade: Option<OnUpgrade>,
    limit: Limit,
    converse: impl FnOnce(Socket) -> F + Send + 'static,
) -> Result<Builder, HubRefusal> {
    let is_websocket = access::header(headers, header::SEC_WEBSOCKET_VERSION) == Some("13");
    let (Some(upgrade), Some(key), true) = (upgrade, headers.get(header::SEC_WEBSOCKET_KEY), is_websocket) else {
        let message = "this route takes a WebSocket; a proxy must pass on the Upgrade and Connection headers";
        return Err(HubRefusal::new(RefusalCode::Malformed, message));
    };
    let (hub, endings) = (Arc::clone(hub), hub.endings.subscribe());
    let task = async move {
        let Ok(upgraded) = upgrade.await else { return };
        let most = usize::try_from(limit.most).ok();
        let config =
            WebSocketConfig::default().read_buffer_size(READ_BUFFER).max_message_size(most).max_frame_size(most);
        let stream = WebSocketStream::from_raw_socket(TokioIo::new(upgraded), Role::Server, Some(config)).await;
        let now = Instant::now();
        converse(Socket { stream, hub, endings, limit, heard: now, next_ping: now + PING, token: None }).await;
    };
    tokio::spawn(task.in_current_span());
    Ok(Response::builder()
        .status(StatusCode::SWITCHING_PROTOCOLS)
        .header(header::CONNECTION, "upgrade")
        .header(header::UPGRADE, "websocket")
        .header(header::SEC_WEBSOCKET_ACCEPT, derive_accept_key(key.as_bytes())))
}

impl Socket {
    /// The next message. Cancelling it loses none.
    pub async fn receive(&mut self) -> Result<Utf8Bytes, End> {
        loop {
            let token = self.token;
            let is_over = |endings: &Endings| endings.stopping || token.is_some_and(|id| endings.revoked.contains(&id));
            let ordered = async { self.endings.wait_for(is_over).await.is_ok_and(|endings| !endings.stopping) };
            let message = tokio::select! {
                biased;
                is_revoked = ordered => return Err(if is_revoked { access::revoked().into() } else { End::Closed }),
                message = self.stream.next() => message,
                () = sleep_until(self.next_ping) => {
                    if self.heard.elapsed() > SILENCE {
                        return Err(End::Closed);
                    }
                    self.next_ping = Instant::now() + PING;
                    self.put(Message::Ping(Default::default())).await?;
                    continue;
                }
            };
            self.heard = Instant::now();
            match message {
                Some(Ok(Message::Text(text))) => return Ok(text),
                Some(Ok(Message::Ping(_) | Message::Pong(_))) => {}
                Some(Ok(Message::Binary(_)) | Err(Error::Utf8(_))) => {
                    Err(HubRefusal::new(RefusalCode::Malformed, "a message must be JSON text, in UTF-8"))?;
                }
                Some(Err(Error::Capacity(_))) => Err(too_large(self.limit))?,
                _ => return Err(End::Closed),
            }
        }
    }

    /// The first message, which must come soon.
    pub async fn greeting(&mut self) -> Result<Utf8Bytes, End> {
        timeout(SEND, self.receive()).await.map_err(|_| End::Closed)?
    }

    pub async fn send(&mut self, message: &(impl Serialize + Sync)) -> Result<(), End> {
        self.send_written(wire::write(message).into()).await
    }

    pub async fn send_written(&mut self, text: Utf8Bytes) -> Result<(), End> {
        self.put(Message::Text(text)).await
    }

    async fn put(&mut self, message: Message) -> Result<(), End> {
        match timeout(SEND, self.stream.send(message)).await {
            Ok(Ok(())) => Ok(()),
            _ => Err(End::Closed),
        }
    }

    /// Closes the socket. `refused` makes this route's message of a refusal.
    pub async fn finish<M: Serialize + Send + Sync>(mut self, end: End, refused: fn(HubRefusal) -> M) {
        let farewell = async {
            let End::Refused(refusal) = end else { return self.stream.close(None).await.is_ok() };
            self.hub.counters.refuse(&refusal);
            let _ = self.send(&refused(refusal)).await;
            let _ = self.stream.close(None).await;
            // Dropping a socket with unread data resets it, and the peer may then never see the refusal.
            tokio::io::copy(self.stream.get_mut(), &mut tokio::io::sink()).await.is_ok()
        };
        let _ = timeout(LINGER, farewell).await;
    }
}

pub fn too_large(limit: Limit) -> HubRefusal {
    HubRefusal::new(RefusalCode::TooLarge, format!("{} is above the limit of {}", limit.name, limit.most))
}
