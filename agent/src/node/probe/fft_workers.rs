//! Questions cuFFT from many processes at once. Planning is bound by the CPU, so they scale.

use std::{
    collections::HashSet,
    sync::{Mutex, PoisonError, mpsc},
    thread,
    time::{Duration, Instant},
};

use anstream::eprintln;
use anyhow::{Result, bail};
use gridroom_model::fft::{FftPlan, Shape};
use indicatif::{ProgressBar, ProgressStyle};

use super::{
    journal::Journal,
    protocol::{FftLibrary, Gpu, Op, Outcome, Worker},
    table::{Answer, Oracle},
};
use crate::node::gpu::GpuError;

/// More lost answers than this are no longer accidents.
const MOST_LOST: usize = 100;

pub struct FftWorkers<'a> {
    gpu: &'a dyn Gpu,
    /// Empty until first needed, and again after a crash.
    workers: Vec<Option<Box<dyn Worker>>>,
    journal: Journal,
    stage: &'static str,
    /// Each plan that got no answer, and why.
    pub lost: Vec<String>,
    /// How long each answer took.
    pub times: Vec<Duration>,
}

/// What cuFFT's reply to a query says about the plan.
pub fn answer(outcome: Result<Outcome, GpuError>) -> Result<Answer, GpuError> {
    // Invalid value, internal error, invalid size, not implemented, not supported. The others, such
    // as a missing dependency, are about the installation.
    match outcome {
        Ok(Outcome::Work(size)) => Ok(Answer::Work(size)),
        Err(GpuError::Cufft(4 | 5 | 8 | 14 | 16)) => Ok(Answer::Refused),
        Ok(other) => Err(GpuError::Library(format!("a query was answered with {other:?}"))),
        Err(error) => Err(error),
    }
}

fn query(gpu: &dyn Gpu, slot: &mut Option<Box<dyn Worker>>, shape: Shape) -> Result<Answer> {
    let mut worker = slot.take().map_or_else(|| gpu.worker(FftLibrary::Cufft), Ok)?;
    let answer = answer(worker.ask(&Op::Query(FftPlan::Cufft(shape)))?.outcome)?;
    // After any error the worker is dropped, since a context can be left unusable.
    *slot = Some(worker);
    Ok(answer)
}

impl<'a> FftWorkers<'a> {
    /// Up to `most` workers: as many as the card lets in, which in exclusive mode is one.
    pub fn new(gpu: &'a dyn Gpu, most: usize, journal: Journal) -> Result<Self> {
        let start = || {
            let mut worker = gpu.worker(FftLibrary::Cufft)?;
            worker.ask(&Op::Describe)?.outcome?;
            anyhow::Ok(Some(worker))
        };
        let mut workers = vec![start()?];
        thread::scope(|scope| {
            let starting: Vec<_> = (1..most).map(|_| scope.spawn(start)).collect();
            workers.extend(starting.into_iter().filter_map(|thread| thread.join().ok()?.ok()));
        });
        Ok(Self { gpu, workers, journal, stage: "", lost: Vec::new(), times: Vec::new() })
    }

    pub fn workers(&self) -> usize {
        self.workers.len()
    }
}

impl Oracle for FftWorkers<'_> {
    type Error = anyhow::Error;

    fn ask(&mut self, stage: &'static str, shapes: &[Shape]) -> Result<Vec<Answer>> {
        let mut seen = HashSet::new();
        let open: Vec<_> = shapes
            .iter()
            .copied()
            .filter(|shape| self.journal.answer(shape).is_none() && seen.insert(*shape))
            .collect();
        let style = ProgressStyle::with_template("{msg:16} {bar:40} {pos}/{len} plans")?;
        let progress = ProgressBar::new(open.len() as u64).with_style(style).with_message(stage);
        // A job's log gets a line for each stage instead.
        if std::mem::replace(&mut self.stage, stage) != stage && progress.is_hidden() {
            eprintln!("Asking cuFFT: {stage} ({} plans so far)", self.journal.len());
        }
        let Self { gpu, workers, journal, lost, times, .. } = self;
        let queue = Mutex::new(open.into_iter());
        let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
        thread::scope(|scope| {
            let (sender, results) = mpsc::channel();
            for slot in workers {
                let (sender, gpu) = (sender.clone(), *gpu);
                scope.spawn(move || {
                    std::iter::from_fn(next).try_for_each(|shape| {
                        let start = Instant::now();
                        sender.send((shape, query(gpu, slot, shape), start.elapsed())).ok()
                    })
                });
            }
            drop(sender);
            for (shape, result, time) in results {
                let answer = result.unwrap_or_else(|error| {
                    lost.push(format!("{shape}: {error:#}"));
                    Answer::Lost
                });
                journal.record(shape, answer)?;
                times.push(time);
                progress.inc(1);
                if lost.len() > MOST_LOST {
                    bail!("cuFFT keeps failing, first on {}", lost[0]);
                }
            }
            Ok(())
        })?;
        progress.finish_and_clear();
        Ok(shapes.iter().map(|shape| journal.answer(shape).unwrap_or(Answer::Lost)).collect())
    }
}
