//! The agent: it keeps its node's profile fresh, gets it to the hub, and answers requests to measure.

use std::{convert::Infallible, fs, io, path::Path, sync::Arc, time::Duration};

use anyhow::{Context, Result, ensure};
use futures_util::{StreamExt, stream::FuturesUnordered};
use gridroom::messages::{FromAgent, ToAgent};
use gridroom_model::{
    ProfileFile,
    wire::{self, HubRefusal, MeasureRequest, RefusalCode, route},
};
use tokio::{
    sync::{Notify, watch},
    time::sleep,
};

use super::{
    backoff::Backoff,
    client::{BadProfile, Client, blame, block_on, refused},
    ledger::Ledger,
    station::{Policy, Station},
};
use crate::node::{Measurable, Obstacle};

const FIRST_RETRY: Duration = Duration::from_millis(500);
const LAST_RETRY: Duration = Duration::from_secs(60);
/// A calibration that keeps failing must not keep taking the card.
const LAST_CALIBRATION_RETRY: Duration = Duration::from_secs(24 * 3600);
/// Asking NVML whether the card is still in use costs its user nothing.
const IDLE_POLL: Duration = Duration::from_secs(60);

/// What the agent tells the hub of itself. Nothing, until it has seen the card idle.
type Hello = Option<wire::AgentInfo>;

pub struct Agent {
    client: Client,
    station: Arc<Station>,
    queued: Notify,
}

impl Agent {
    /// `state` is the folder below which it keeps its files.
    pub fn new(client: Client, node: Box<dyn Measurable>, policy: Policy, state: &Path) -> Result<Self> {
        let ledger = Ledger::open(state, &policy.node)?;
        Ok(Self { client, station: Arc::new(Station::new(node, policy, ledger)), queued: Notify::new() })
    }

    /// Calibrates if that is due, and sends whatever is waiting.
    pub fn run_once(&self) -> Result<()> {
        let upkeep = self.station.keep_up(|software, _| self.station.ledger.queue_last(software));
        // Earlier results should reach the hub whatever the state of the card.
        let sent = block_on(self.send_queued())?.map_err(blame);
        upkeep?;
        let set_aside = sent.with_context(|| format!("results wait in {}", self.station.ledger.outbox().display()))?;
        ensure!(set_aside == 0, "the hub refused {set_aside} of this node's profiles");
        Ok(())
    }

    /// Runs until the hub refuses its token. It may be killed at any moment without loss.
    pub fn run(&self) -> Result<Infallible> {
        let (hello, hellos) = watch::channel(None);
        block_on(async {
            tokio::select! {
                end = self.keep_connected(hellos) => end,
                end = self.keep_sending() => end,
                end = self.keep_calibrated(hello) => end,
            }
        })?
        .map_err(blame)
    }

    async fn on_station<T: Send + 'static>(&self, work: impl FnOnce(&Station) -> T + Send + 'static) -> Result<T> {
        let station = Arc::clone(&self.station);
        Ok(tokio::task::spawn_blocking(move || work(&station)).await?)
    }

    async fn keep_calibrated(&self, hello: watch::Sender<Hello>) -> Result<Infallible> {
        let interval = self.station.policy.interval;
        let mut backoff = Backoff::new(interval, LAST_CALIBRATION_RETRY);
        let mut last_obstacle = None;
        loop {
            let teller = hello.clone();
            let look = move |station: &Station| {
                station.keep_up(|software, now| {
                    let is_first = teller.borrow().is_none();
                    teller.send_if_modified(|told| told.replace(now.clone()) != Some(now));
                    if is_first { station.ledger.queue_last(software) } else { Ok(()) }
                })
            };
            let upkeep = self.on_station(look).await?;
            self.queued.notify_one();
            let obstacle = upkeep.as_ref().err().and_then(|error| error.downcast_ref::<Obstacle>()).copied();
            let is_news = std::mem::replace(&mut last_obstacle, obstacle) != obstacle;
            match upkeep {
                Ok(()) => {
                    backoff.reset();
                    sleep(interval).await;
                }
                Err(error) if obstacle.is_some() => {
                    if is_news {
                        tracing::info!(cause = error.to_string(), "waiting");
                    }
                    sleep(interval.min(IDLE_POLL)).await;
                }
                // A node that has never worked is set up wrongly, and whoever started the agent should see that.
                Err(error) if hello.borrow().is_none() => return Err(error),
                Err(error) => backoff.wait_after(&error).await,
            }
        }
    }

    async fn keep_sending(&self) -> Result<Infallible> {
        let mut backoff = Backoff::new(FIRST_RETRY, LAST_RETRY);
        loop {
            match self.send_queued().await {
                Ok(_) => {
                    backoff.reset();
                    self.queued.notified().await;
                }
                Err(error) if is_final(&error) => return Err(error),
                Err(error) => backoff.wait_after(&error).await,
            }
        }
    }

    /// Empties the outbox, and gives the number of files that had to be set aside.
    async fn send_queued(&self) -> Result<usize> {
        let mut set_aside = 0;
        for path in self.station.ledger.queued()? {
            // Another agent on this node may be emptying the same outbox.
            let Some(bytes) = unless_gone(fs::read(&path))? else { continue };
            let fault = match ProfileFile::from_json(&String::from_utf8_lossy(&bytes)) {
                Err(damage) => damage.into(),
                Ok(file) => match self.client.send_profile(&file).await {
                    Ok(_) => {
                        tracing::info!(profile = %file.id(), "acknowledged");
                        unless_gone(fs::remove_file(&path))?;
                        continue;
                    }
                    Err(error) if error.is::<BadProfile>() => error,
                    Err(error) => return Err(error),
                },
            };
            let path = self.station.ledger.set_aside(&path)?;
            tracing::error!(cause = format!("{fault:#}"), file = %path.display(), "set aside");
            set_aside += 1;
        }
        Ok(set_aside)
    }

    async fn keep_connected(&self, mut hellos: watch::Receiver<Hello>) -> Result<Infallible> {
        let mut backoff = Backoff::new(FIRST_RETRY, LAST_RETRY);
        loop {
            let Err(error) = self.converse(&mut hellos, &mut backoff).await;
            if is_final(&error) {
                return Err(error);
            }
            backoff.wait_after(&error).await;
        }
    }

    async fn converse(&self, hellos: &mut watch::Receiver<Hello>, backoff: &mut Backoff) -> Result<Infallible> {
        let mut hello = hellos.wait_for(Option::is_some).await?.clone().context("the card is unknown")?;
        let mut socket = self.client.connect(route::AGENT).await?;
        let mut answers = FuturesUnordered::new();
        hellos.mark_changed();
        loop {
            tokio::select! {
                Ok(()) = hellos.changed() => {
                    hello = hellos.borrow_and_update().clone().unwrap_or(hello);
                    socket.send(wire::write(&FromAgent::Hello(hello.clone()))).await?;
                }
                Some(answer) = answers.next() => socket.send(wire::write(&answer)).await?,
                message = socket.receive() => match message? {
                    ToAgent::Welcome {} => {
                        tracing::info!(hub = %self.client.address(), "connected");
                        backoff.reset();
                    }
                    ToAgent::Measure { id, request } => answers.push(self.answer(id, request, hello.clone())),
                    ToAgent::Refused(refusal) => return Err(refused(refusal)),
                },
            }
        }
    }

    async fn answer(&self, id: u64, request: MeasureRequest, hello: wire::AgentInfo) -> FromAgent {
        let outcome = self.on_station(move |station| station.measure(&request, &hello)).await;
        match outcome.unwrap_or_else(|panic| Err(HubRefusal::new(RefusalCode::Failed, panic))) {
            Ok(readings) => FromAgent::Measured { id, readings },
            Err(refusal) => {
                tracing::warn!(cause = refusal.message, "declined to measure");
                FromAgent::Declined { id, refusal }
            }
        }
    }
}

/// Whether trying again is pointless until a person acts.
fn is_final(error: &anyhow::Error) -> bool {
    let code = error.downcast_ref::<HubRefusal>().map(|refusal| refusal.code);
    matches!(code, Some(RefusalCode::Unauthorized | RefusalCode::Forbidden | RefusalCode::NotFound))
}

fn unless_gone<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
