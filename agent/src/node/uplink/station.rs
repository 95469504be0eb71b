//! The agent's work on its card: when to calibrate, and which requests to take. Every call blocks.

use std::{
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use gridroom_model::{
    ProfileFile, Readings,
    profile::Record,
    wire::{self, HubRefusal, MeasureRequest, RefusalCode},
};
use jiff::Timestamp;

use super::ledger::Ledger;
use crate::{
    node::{Measurable, Obstacle, Software},
    rate::PerMinute,
};

/// The node's own limit, whatever its hub allows.
const REQUESTS_A_MINUTE: usize = 10;
/// No hub uses an unchecked profile, but a node that can give no other must not keep taking its card.
const UNCHECKED_AGE: Duration = Duration::from_secs(24 * 3600);

/// What the node's owner has chosen.
pub struct Policy {
    /// The node's host name.
    pub node: String,
    pub cluster: Option<String>,
    /// The age at which a profile is made again. Without one it never calibrates.
    pub max_age: Option<Duration>,
    /// The time between looks at the driver, the libraries and that age.
    pub interval: Duration,
    pub allow_measure: bool,
    /// Whether the card counts as idle where NVML cannot say.
    pub assume_idle: bool,
}

pub struct Station {
    node: Box<dyn Measurable>,
    pub policy: Policy,
    pub ledger: Ledger,
    /// Held while the agent uses the card, since two probes would spoil each other's readings.
    turn: Mutex<()>,
    is_calibrating: AtomicBool,
    limit: Mutex<PerMinute>,
}

impl Station {
    pub fn new(node: Box<dyn Measurable>, policy: Policy, ledger: Ledger) -> Self {
        let limit = Mutex::new(PerMinute::new(REQUESTS_A_MINUTE, "measurements on a node"));
        Self { node, policy, ledger, turn: Mutex::new(()), is_calibrating: AtomicBool::new(false), limit }
    }

    fn hello(&self, software: &Software) -> wire::AgentInfo {
        wire::AgentInfo {
            node: self.policy.node.clone(),
            cluster: self.policy.cluster.clone(),
            version: env!("CARGO_PKG_VERSION").into(),
            card: software.card.clone(),
            driver: software.driver.clone(),
            cufft: software.cufft,
            measures: self.policy.allow_measure,
        }
    }

    /// Looks at the driver and the libraries, tells `seen` of them, and calibrates if that is due.
    /// On a card that is not idle, the error is an [`Obstacle`].
    pub fn keep_up(&self, seen: impl FnOnce(&Software, wire::AgentInfo) -> Result<()>) -> Result<()> {
        let _turn = self.take_turn()?;
        let software = self.node.software()?;
        let hello = self.hello(&software);
        hello.check()?;
        seen(&software, hello)?;
        let Some(reason) = self.why_due(&software) else { return Ok(()) };
        tracing::info!(reason, "calibrating");
        self.is_calibrating.store(true, Ordering::Relaxed);
        let file = self.node.calibrate();
        self.is_calibrating.store(false, Ordering::Relaxed);
        let file = file.context("the calibration failed")?;
        tracing::info!(profile = %file.id(), "calibrated");
        let Policy { node, cluster, .. } = &self.policy;
        let record = Record { node: node.clone(), cluster: cluster.clone(), ..file.record().clone() };
        self.ledger.record(software, ProfileFile::new(file.profile().clone(), record)?)
    }

    fn why_due(&self, software: &Software) -> Option<&'static str> {
        let max_age = self.policy.max_age?;
        let Some(last) = self.ledger.last(software) else { return Some("there is no profile of this card and cuFFT") };
        let age = Duration::from_secs(Timestamp::now().as_second().abs_diff(last.ended_at));
        let reasons = [
            (last.software != *software, "the driver or a library has changed"),
            (last.file.record().cluster != self.policy.cluster, "the cluster's name has changed"),
            (age >= max_age, "the profile is too old"),
            (
                age >= UNCHECKED_AGE && !last.file.record().is_checked() && !self.policy.assume_idle,
                "the last readings were not checked against other processes",
            ),
        ];
        reasons.into_iter().find_map(|(holds, reason)| holds.then_some(reason))
    }

    fn take_turn(&self) -> Result<MutexGuard<'_, ()>, Obstacle> {
        let turn = self.turn.lock().unwrap_or_else(PoisonError::into_inner);
        self.node.activity().check(self.policy.assume_idle).map(|()| turn)
    }

    /// Answers a request, trusting none of the hub's checks.
    pub fn measure(&self, request: &MeasureRequest, hello: &wire::AgentInfo) -> Result<Readings, HubRefusal> {
        if !self.policy.allow_measure {
            return Err(HubRefusal::new(RefusalCode::Forbidden, "this agent was not started with --allow-measure"));
        }
        request.check()?;
        if !request.suits(&hello.card, hello.cufft) {
            return Err(HubRefusal::new(RefusalCode::Unavailable, "it has another card or cuFFT"));
        }
        if self.is_calibrating.load(Ordering::Relaxed) {
            return Err(HubRefusal::new(RefusalCode::Unavailable, "it is calibrating"));
        }
        self.limit.lock().unwrap_or_else(PoisonError::into_inner).admit(Instant::now())?;
        let _turn = self.take_turn().map_err(|obstacle| HubRefusal::new(RefusalCode::Unavailable, obstacle))?;
        tracing::info!(plans = request.plans.len(), "measuring");
        self.node.measure(&request.plans).map_err(|error| HubRefusal::new(RefusalCode::Failed, format!("{error:#}")))
    }
}
