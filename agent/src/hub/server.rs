//! Accepts connections, and stops cleanly.

use std::{
    net::{SocketAddr, ToSocketAddrs},
    path::Path,
    pin::{Pin, pin},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result};
use gridroom_model::InputError;
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpSocket},
    signal::unix::{Signal, SignalKind, signal},
};
use tokio_io_timeout::TimeoutWriter;
use tracing::Instrument;

use super::{
    routes,
    socket::SEND,
    state::{Hub, HubSettings},
    store::Claim,
};

/// How long requests under way get to finish at shutdown.
const GRACE: Duration = Duration::from_secs(5);
/// A whole cluster's agents connect at once after a restart.
const BACKLOG: u32 = 4096;

/// A hub that is listening, and not yet answering.
pub struct Server {
    hub: Arc<Hub>,
    listener: TcpListener,
    signals: [Signal; 2],
    claim: Option<Claim>,
}

impl Server {
    /// Must be called within a Tokio runtime.
    pub fn bind(address: &str, data: &Path, settings: HubSettings) -> Result<Self> {
        let resolved = address.to_socket_addrs().ok().and_then(|mut addresses| addresses.next());
        let address = resolved.ok_or_else(|| {
            InputError::new(format!("`{address}` is not an address to listen on; write it like 127.0.0.1:8722"))
        })?;
        let listener = listen(address).with_context(|| format!("cannot listen on {address} (see --listen)"))?;
        // The usual soft limit is 1,024, and each agent and page takes one.
        if let Err(error) = rlimit::increase_nofile_limit(1 << 16) {
            tracing::warn!(%error, "cannot raise the limit on open files");
        }
        let signals = [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?];
        let hub = Hub::open(data, settings, address.ip().to_canonical().is_loopback())?;
        // A full disk must not keep a hub from serving what it has.
        let claim = Claim::stake(data).inspect_err(|error| tracing::warn!(%error, "cannot claim the folder")).ok();
        Ok(Self { hub, listener, signals, claim })
    }

    /// Whether reading needs a token.
    pub fn is_private(&self) -> bool {
        self.hub.is_private
    }

    pub fn address(&self) -> Result<SocketAddr> {
        Ok(self.listener.local_addr()?)
    }

    /// Serves until SIGINT or SIGTERM.
    pub async fn run(self) {
        let Self { hub, listener, signals: [mut interrupt, mut terminate], claim } = self;
        tokio::spawn(Arc::clone(&hub).follow_database());
        tokio::spawn(Arc::clone(&hub).announce_changes());
        tokio::spawn(Arc::clone(&hub).patrol());
        tokio::select! {
            () = accept(&hub, listener) => {}
            () = keep(claim.as_ref()) => {}
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
        hub.endings.send_modify(|endings| endings.stopping = true);
        let _ = tokio::time::timeout(GRACE, hub.endings.closed()).await;
        tracing::info!("stopped");
    }
}

async fn keep(claim: Option<&Claim>) {
    loop {
        tokio::time::sleep(Claim::RENEWAL).await;
        if let Some(Err(error)) = claim.map(Claim::renew) {
            tracing::warn!(%error, "cannot renew the claim on the folder");
        }
    }
}

/// A stream that fails once its peer has taken nothing for `patience`, so that the answer's memory is freed.
fn impatient<S: AsyncRead + AsyncWrite>(stream: S, patience: Duration) -> TokioIo<Pin<Box<TimeoutWriter<S>>>> {
    let mut stream = TimeoutWriter::new(stream);
    stream.set_timeout(Some(patience));
    TokioIo::new(Box::pin(stream))
}

fn listen(address: SocketAddr) -> std::io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// `warp::serve` would do, but it waits for ever on a client that sends no headers.
async fn accept(hub: &Arc<Hub>, listener: TcpListener) {
    let service = TowerToHyperService::new(warp::service(routes::filter(Arc::clone(hub))));
    loop {
        let (stream, peer) = match listener.accept().await {
            Ok(accepted) => accepted,
            Err(error) => {
                tracing::error!(%error, "cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(200)).await;
                continue;
            }
        };
        let _ = stream.set_nodelay(true);
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(Duration::from_secs(30))
            .serve_connection(impatient(stream, SEND), service.clone())
            .with_upgrades();
        let mut endings = hub.endings.subscribe();
        // A connection's error is its client's affair.
        let serve = async move {
            let mut connection = pin!(connection);
            tokio::select! {
                _ = connection.as_mut() => return,
                _ = endings.wait_for(|endings| endings.stopping) => connection.as_mut().graceful_shutdown(),
            }
            let _ = connection.await;
        };
        tokio::spawn(serve.instrument(tracing::info_span!("from", %peer)));
    }
}
