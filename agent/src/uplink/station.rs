//! The agent's work on its card: when to calibrate, and which requests to take. Every call blocks.

use std::{
    sync::{Mutex, PoisonError, TryLockError},
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use gridroom_model::{
    Readings,
    wire::{self, Code, MeasureRequest, Refusal},
};
use jiff::Timestamp;

use super::ledger::Ledger;
use crate::{
    node::{Activity, Node, Stack},
    rate::PerMinute,
};

/// The node's own limit, whatever its hub allows.
const REQUESTS_A_MINUTE: usize = 10;

/// What the node's owner has chosen.
pub struct Policy {
    /// The node's host name.
    pub node: String,
    pub cluster: Option<String>,
    /// The age at which a profile is made again.
    pub max_age: Duration,
    /// The time between looks at the driver, the libraries and that age.
    pub interval: Duration,
    pub allow_measure: bool,
    /// Whether the card counts as idle where NVML cannot say.
    pub assume_idle: bool,
}

/// How a look at the calibration ended.
pub enum Upkeep {
    Fresh,
    Calibrated,
    /// One is due, and cannot be made now for this reason.
    PutOff(&'static str),
}

pub struct Station {
    pub node: Box<dyn Node>,
    pub policy: Policy,
    pub ledger: Ledger,
    /// Held while the card is in use, since two probes would spoil each other's readings.
    card: Mutex<PerMinute>,
}

impl Station {
    pub fn new(node: Box<dyn Node>, policy: Policy, ledger: Ledger) -> Self {
        Self { node, policy, ledger, card: Mutex::new(PerMinute::new(REQUESTS_A_MINUTE, "measurements on a node")) }
    }

    pub fn hello(&self, stack: &Stack) -> wire::Agent {
        wire::Agent {
            node: self.policy.node.clone(),
            cluster: self.policy.cluster.clone(),
            version: env!("CARGO_PKG_VERSION").into(),
            card: stack.card.clone(),
            driver: stack.driver.clone(),
            cufft: stack.cufft,
            measures: self.policy.allow_measure,
        }
    }

    /// Queues the last calibration again, for a hub that is new or was restored from a backup.
    pub fn queue_last(&self, stack: &Stack) -> Result<()> {
        self.ledger.last(stack).map_or(Ok(()), |last| self.ledger.queue(&last.file))
    }

    /// Calibrates if that is due and the card is idle.
    pub fn keep_up(&self, stack: &Stack) -> Result<Upkeep> {
        let Some(reason) = self.why_due(stack) else { return Ok(Upkeep::Fresh) };
        let _card = self.card.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(obstacle) = self.obstacle() {
            return Ok(Upkeep::PutOff(obstacle));
        }
        tracing::info!(reason, "calibrating");
        let file = self.node.calibrate().context("the calibration failed")?;
        tracing::info!(profile = %file.id(), "calibrated");
        self.ledger.record(stack.clone(), self.policy.cluster.clone(), file)?;
        Ok(Upkeep::Calibrated)
    }

    fn why_due(&self, stack: &Stack) -> Option<&'static str> {
        let Some(last) = self.ledger.last(stack) else { return Some("there is no profile of this card and cuFFT") };
        let age = Duration::from_secs(Timestamp::now().as_second().abs_diff(last.ended_at));
        let reasons = [
            (last.stack != *stack, "the driver or a library has changed"),
            (last.cluster != self.policy.cluster, "the cluster's name has changed"),
            (age >= self.policy.max_age, "the profile is too old"),
        ];
        reasons.into_iter().find_map(|(holds, reason)| holds.then_some(reason))
    }

    /// Even a probe's context takes half a gibibyte, which a running job may need.
    fn obstacle(&self) -> Option<&'static str> {
        match self.node.activity() {
            Activity::Busy => Some("the card is in use"),
            Activity::Unknown if !self.policy.assume_idle => {
                Some("NVML cannot say whether the card is idle, and --assume-idle was not given")
            }
            Activity::Idle | Activity::Unknown => None,
        }
    }

    /// Answers a request, trusting none of the hub's checks.
    pub fn measure(&self, request: &MeasureRequest, hello: &wire::Agent) -> Result<Readings, Refusal> {
        let unavailable = |cause| Refusal::new(Code::Unavailable, cause);
        if !self.policy.allow_measure {
            return Err(Refusal::new(Code::Forbidden, "this agent was not started with --allow-measure"));
        }
        request.check()?;
        if !request.suits(&hello.card, hello.cufft) {
            return Err(unavailable("it has another card or cuFFT"));
        }
        let mut limit = match self.card.try_lock() {
            Ok(limit) => limit,
            Err(TryLockError::Poisoned(limit)) => limit.into_inner(),
            Err(TryLockError::WouldBlock) => return Err(unavailable("it is calibrating or measuring")),
        };
        if let Some(obstacle) = self.obstacle() {
            return Err(unavailable(obstacle));
        }
        limit.admit(Instant::now())?;
        tracing::info!(plans = request.plans.len(), "measuring");
        self.node.measure(&request.plans).map_err(|error| Refusal::new(Code::Failed, format!("{error:#}")))
    }
}
