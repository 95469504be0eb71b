//! The agent: it keeps its node's profile fresh, gets it to the hub, and answers requests to measure.

use std::{convert::Infallible, fs, io, path::Path, sync::Arc, time::Duration};

use anyhow::{Context, Result, bail};
use futures_util::{StreamExt, stream::FuturesUnordered};
use gridroom_model::{
    ProfileFile,
    wire::{self, Code, FromAgent, MeasureRequest, Refusal, ToAgent, route},
};
use tokio::{
    sync::{Notify, watch},
    time::sleep,
};

use super::{
    client::{BadProfile, Client, blame, block_on, refused},
    ledger::Ledger,
    station::{Policy, Station, Upkeep},
};
use crate::node::{Node, Stack};

const FIRST_RETRY: Duration = Duration::from_millis(500);
const LAST_RETRY: Duration = Duration::from_secs(60);
/// A calibration that keeps failing must not keep taking the card.
const LAST_CALIBRATION_RETRY: Duration = Duration::from_secs(24 * 3600);

pub struct Agent {
    client: Client,
    station: Arc<Station>,
    queued: Notify,
}

impl Agent {
    /// `state` is the folder below which it keeps its files.
    pub fn new(client: Client, node: Box<dyn Node>, policy: Policy, state: &Path) -> Result<Self> {
        let ledger = Ledger::open(state, &policy.node)?;
        Ok(Self { client, station: Arc::new(Station::new(node, policy, ledger)), queued: Notify::new() })
    }

    /// Calibrates if that is due, and sends whatever is waiting.
    pub fn run_once(&self) -> Result<()> {
        let upkeep = self.start().and_then(|stack| self.station.keep_up(&stack));
        // Earlier results should reach the hub even if the card has failed since.
        let sent = block_on(self.send_queued())?.map_err(blame);
        let upkeep = upkeep?;
        let set_aside = sent.with_context(|| format!("results wait in {}", self.station.ledger.outbox().display()))?;
        match upkeep {
            Upkeep::PutOff(obstacle) => bail!("a calibration is due, but {obstacle}"),
            _ if set_aside > 0 => bail!("the hub refused {set_aside} of this node's profiles"),
            Upkeep::Fresh => tracing::info!("no calibration is due"),
            Upkeep::Calibrated => {}
        }
        Ok(())
    }

    /// Runs until the hub refuses its token. It may be killed at any moment without loss.
    pub fn run(&self) -> Result<Infallible> {
        let stack = self.start()?;
        let (hello, hellos) = watch::channel(self.station.hello(&stack));
        block_on(async {
            tokio::select! {
                end = self.keep_connected(hellos) => end,
                end = self.keep_sending() => end,
                end = self.keep_calibrated(stack, hello) => end,
            }
        })?
        .map_err(blame)
    }

    fn start(&self) -> Result<Stack> {
        let stack = self.station.node.stack()?;
        self.station.hello(&stack).check()?;
        self.station.queue_last(&stack)?;
        Ok(stack)
    }

    async fn on_station<T: Send + 'static>(&self, work: impl FnOnce(&Station) -> T + Send + 'static) -> Result<T> {
        let station = Arc::clone(&self.station);
        Ok(tokio::task::spawn_blocking(move || work(&station)).await?)
    }

    async fn keep_calibrated(&self, mut stack: Stack, hello: watch::Sender<wire::Agent>) -> Result<Infallible> {
        let interval = self.station.policy.interval;
        let mut backoff = Backoff::new(interval.saturating_mul(2), LAST_CALIBRATION_RETRY);
        let mut last_obstacle = None;
        loop {
            let current = stack.clone();
            let upkeep = self.on_station(move |station| station.keep_up(&current)).await?;
            let obstacle = if let Ok(Upkeep::PutOff(obstacle)) = upkeep { Some(obstacle) } else { None };
            if obstacle.is_some() && obstacle != last_obstacle {
                tracing::info!(cause = obstacle, "calibration put off");
            }
            last_obstacle = obstacle;
            match upkeep {
                Ok(Upkeep::Calibrated) => {
                    self.queued.notify_one();
                    backoff.reset();
                }
                Ok(Upkeep::Fresh | Upkeep::PutOff(_)) => {}
                Err(error) => backoff.wait_after(&error).await,
            }
            stack = loop {
                sleep(interval).await;
                match self.on_station(|station| station.node.stack()).await? {
                    Ok(stack) => break stack,
                    // The card is missing for a while during a driver upgrade.
                    Err(error) => tracing::warn!(cause = format!("{error:#}"), "cannot see the card"),
                }
            };
            let now = self.station.hello(&stack);
            hello.send_if_modified(|told| std::mem::replace(told, now.clone()) != now);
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

    async fn keep_connected(&self, mut hellos: watch::Receiver<wire::Agent>) -> Result<Infallible> {
        let mut backoff = Backoff::new(FIRST_RETRY, LAST_RETRY);
        loop {
            let Err(error) = self.converse(&mut hellos, &mut backoff).await;
            if is_final(&error) {
                return Err(error);
            }
            backoff.wait_after(&error).await;
        }
    }

    async fn converse(&self, hellos: &mut watch::Receiver<wire::Agent>, backoff: &mut Backoff) -> Result<Infallible> {
        let mut socket = self.client.connect(route::AGENT).await?;
        let mut answers = FuturesUnordered::new();
        hellos.mark_changed();
        loop {
            tokio::select! {
                Ok(()) = hellos.changed() => {
                    let hello = FromAgent::Hello(hellos.borrow_and_update().clone());
                    socket.send(wire::write(&hello)).await?;
                }
                Some(answer) = answers.next() => socket.send(wire::write(&answer)).await?,
                message = socket.receive() => match message? {
                    ToAgent::Welcome {} => {
                        tracing::info!(hub = %self.client.address(), "connected");
                        backoff.reset();
                    }
                    ToAgent::Measure { id, request } => answers.push(self.answer(id, request, hellos.borrow().clone())),
                    ToAgent::Refused(refusal) => return Err(refused(refusal)),
                },
            }
        }
    }

    async fn answer(&self, id: u64, request: MeasureRequest, hello: wire::Agent) -> FromAgent {
        let outcome = self.on_station(move |station| station.measure(&request, &hello)).await;
        match outcome.unwrap_or_else(|panic| Err(Refusal::new(Code::Failed, panic))) {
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
    let code = error.downcast_ref::<Refusal>().map(|refusal| refusal.code);
    matches!(code, Some(Code::Unauthorized | Code::Forbidden | Code::NotFound))
}

fn unless_gone<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Waits that double. Each is cut at random by up to half, so that a cluster's agents spread out.
struct Backoff {
    first: Duration,
    last: Duration,
    next: Duration,
}

impl Backoff {
    fn new(first: Duration, last: Duration) -> Self {
        Self { first: first.min(last), last, next: first.min(last) }
    }

    fn reset(&mut self) {
        self.next = self.first;
    }

    fn step(&mut self) -> Duration {
        let wait = self.next.mul_f64(1.0 - fastrand::f64() / 2.0);
        self.next = self.last.min(self.next * 2);
        wait
    }

    async fn wait_after(&mut self, error: &anyhow::Error) {
        let wait = self.step();
        tracing::warn!(cause = format!("{error:#}"), seconds = wait.as_secs(), "will try again");
        sleep(wait).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_double_up_to_their_limit_and_start_again_after_a_success() {
        let mut backoff = Backoff::new(Duration::from_secs(2), Duration::from_secs(10));
        for _ in 0..2 {
            for most in [2.0, 4.0, 8.0, 10.0, 10.0] {
                assert!((most / 2.0..=most).contains(&backoff.step().as_secs_f64()));
            }
            backoff.reset();
        }
    }
}
