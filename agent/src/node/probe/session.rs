//! Readings of memory that can be trusted: taken in a fresh process, while nothing else moved.

use std::{thread, time::Duration};

use anyhow::{Context, Result, bail};
use gridroom_model::Bytes;

use super::protocol::{CardIdentity, FftLibrary, Gpu, Op, OpId, Others, Outcome, Worker};

const ATTEMPTS: u32 = 4;
const PAUSE: Duration = Duration::from_millis(if cfg!(test) { 0 } else { 500 });

/// Another process's memory moved, so a difference in used memory says nothing.
#[derive(Debug, thiserror::Error)]
#[error(
    "another process kept allocating or freeing memory on the card, which spoils every reading; try again when the card is idle"
)]
pub struct Disturbed;

/// A worker whose memory is being followed.
pub struct Session {
    worker: Box<dyn Worker>,
    ops: usize,
    /// What other processes held at the start, and have held since.
    pub others: Others,
    pub description: CardIdentity,
    /// What this process holds.
    pub held: Bytes,
    pub peak: Bytes,
}

/// What one operation did.
pub struct Effect {
    pub id: OpId,
    pub outcome: Outcome,
    pub growth: Bytes,
}

impl Session {
    /// Takes a measurement, and takes it again from the start while it is disturbed.
    pub fn steadily<T>(gpu: &dyn Gpu, fft: FftLibrary, mut measure: impl FnMut(&mut Self) -> Result<T>) -> Result<T> {
        for attempt in 1..ATTEMPTS {
            match Self::start(gpu, fft).and_then(|mut session| measure(&mut session)) {
                Err(error) if error.is::<Disturbed>() => thread::sleep(PAUSE * attempt),
                other => return other,
            }
        }
        measure(&mut Self::start(gpu, fft)?)
    }

    fn start(gpu: &dyn Gpu, fft: FftLibrary) -> Result<Self> {
        let mut worker = gpu.worker(fft)?;
        let reply = worker.ask(&Op::Describe)?;
        let (Outcome::Described(description), Some(sample)) = (reply.outcome?, reply.sample) else {
            bail!("the card's memory could not be read");
        };
        let mut session =
            Self { worker, ops: 1, others: sample.others, description, held: Bytes::ZERO, peak: Bytes::ZERO };
        session.follow(sample.used, sample.others)?;
        Ok(session)
    }

    fn follow(&mut self, used: Bytes, others: Others) -> Result<(), Disturbed> {
        self.held = match others {
            _ if others != self.others => return Err(Disturbed),
            Others::Moving => return Err(Disturbed),
            Others::Steady(others) => used - others,
            // Whatever they hold is then counted as ours, which errs on the safe side.
            Others::Unknown => used,
        };
        self.peak = self.peak.max(self.held);
        Ok(())
    }

    /// Does `op`. If it fails, the error is its [`crate::node::gpu::GpuError`].
    pub fn run(&mut self, op: &Op) -> Result<Effect> {
        let (id, before) = (OpId(self.ops), self.held);
        self.ops += 1;
        let reply = self.worker.ask(op)?;
        if let Some(sample) = reply.sample {
            self.follow(sample.used, sample.others)?;
        }
        let outcome = reply.outcome?;
        if !matches!(op, Op::Query(_)) {
            reply.sample.context("the card's memory could not be read")?;
        }
        if let Outcome::Described(description) = &outcome {
            self.description = description.clone();
        }
        Ok(Effect { id, outcome, growth: self.held - before })
    }

    /// Whether no other process holds memory on the card, as opposed to none being seen.
    pub fn is_alone(&self) -> bool {
        self.others == Others::Steady(Bytes::ZERO)
    }
}

impl Effect {
    /// The work area, for an operation that makes a plan.
    pub fn work(&self) -> Bytes {
        if let Outcome::Work(size) = self.outcome { size } else { Bytes::ZERO }
    }
}
