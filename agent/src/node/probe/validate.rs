//! Holds the predictions against this node, on random plans. docs/accuracy.md comes from here.

use std::{
    hint::black_box,
    time::{Duration, Instant},
};

use anstream::eprintln;
use anyhow::{Context, Result};
use fastrand::Rng;
use gridroom_model::{
    Bytes, Catalog, Plan, Precision, Span, estimate,
    evidence::KnownSize,
    fft::{FftPlan, FftType, Shape, Transform, WorkArea},
    plan::Target,
    profile::Score,
    version::CufftVersion,
};
use serde::Serialize;

use super::{
    Launch, calibrate, cufftmp,
    fft_workers::FftWorkers,
    journal::Journal,
    protocol::{FftLibrary, Gpu, Op, Optional},
    replay,
    session::Session,
    table::{self, Answer, Oracle, sample},
};

/// The version of the JSON.
const VERSION: u64 = 1;

/// How many plans of each kind to try.
pub struct Options<'a> {
    pub plans: u16,
    pub footprints: u16,
    pub edges: u16,
    pub distributed: u16,
    pub seed: u64,
    /// Starts several ranks for cuFFTMp.
    pub launcher: Option<&'a str>,
}

#[derive(Serialize)]
pub struct Validation {
    version: u64,
    pub capacity: Bytes,
    pub work_areas: WorkAreas,
    pub footprints: Vec<Footprint>,
    pub edges: Vec<Footprint>,
    pub distributed: Vec<Footprint>,
}

/// One node, and the figures that claim to describe it.
struct Trial<'a> {
    gpu: &'a dyn Gpu,
    catalog: &'a Catalog,
    target: Target,
    cufft: CufftVersion,
    capacity: Bytes,
    context: Bytes,
    rng: Rng,
}

#[derive(Serialize)]
pub struct WorkAreas {
    pub table: Score,
    /// The rule of thumb: one copy of the spectrum.
    pub one_copy: Score,
    /// Plans whose range is wider than an allocation step.
    pub bounded: usize,
    pub misses: Vec<String>,
    pub prediction_ns: u128,
    pub query_median_ns: u128,
    pub query_mean_ns: u128,
}

#[derive(Serialize)]
pub struct Footprint {
    pub plan: String,
    pub ranks: u32,
    pub predicted: Span,
    /// `None` where memory ran out or the run failed.
    pub measured: Option<Bytes>,
    /// For cuFFTMp on several ranks, x3d2-memcheck's rule: what both plans take on one rank, divided among them.
    pub divided: Option<Bytes>,
}

pub(super) fn validate(gpu: &dyn Gpu, catalog: &Catalog, target: Target, options: &Options) -> Result<Validation> {
    let mut trial = Trial::new(gpu, catalog, target, options.seed)?;
    Ok(Validation {
        version: VERSION,
        capacity: trial.capacity,
        work_areas: trial.work_areas(options.plans.into())?,
        footprints: trial.footprints(options.footprints.into())?,
        edges: trial.edges(options.edges.into())?,
        distributed: trial.distributed(options.distributed.into(), options.launcher)?,
    })
}

impl<'a> Trial<'a> {
    fn new(gpu: &'a dyn Gpu, catalog: &'a Catalog, mut target: Target, seed: u64) -> Result<Self> {
        let (node, context) =
            Session::steadily(gpu, FftLibrary::Cufft, |session| Ok((session.description.clone(), session.held)))?;
        target.card = Some(gridroom_model::cards::identify(&node.device).id);
        target.cufft = Some(node.library);
        target.margin = Some(0.0);
        Ok(Self {
            gpu,
            catalog,
            target,
            cufft: node.library,
            capacity: node.device.capacity,
            context,
            rng: Rng::with_seed(seed),
        })
    }

    fn work_areas(&mut self, count: usize) -> Result<WorkAreas> {
        let shapes: Vec<_> = sample::usual(&mut self.rng).take(count).collect();
        let mut pool = FftWorkers::new(self.gpu, calibrate::workers(None, self.capacity), Journal::default())?;
        let answers = pool.ask("random plans", &shapes)?;
        let mut times = std::mem::take(&mut pool.times);
        drop(pool);
        times.sort_unstable();

        let predict = |shape: &Shape| gridroom_model::work_area(&FftPlan::Cufft(*shape), &self.target, self.catalog);
        let start = Instant::now();
        let predicted = shapes
            .iter()
            .map(|shape| black_box(predict(shape)).map(|predicted| predicted.area))
            .collect::<Result<Vec<_>, _>>()?;
        let prediction = start.elapsed() / count.max(1) as u32;

        let pairs = || predicted.iter().copied().zip(answers.iter().copied());
        let is_miss =
            |pair: &(WorkArea, Answer)| pair.1 != Answer::Lost && table::score(self.cufft, [*pair]).right == 0;
        let one_copy = shapes.iter().map(|shape| WorkArea::Needs(KnownSize::predicted(shape.spectrum())));
        Ok(WorkAreas {
            table: table::score(self.cufft, pairs()),
            one_copy: table::score(self.cufft, one_copy.zip(answers.iter().copied())),
            bounded: predicted
                .iter()
                .filter(|area| matches!(area, WorkArea::Needs(known_size) if known_size.span.width() > Bytes::mib(2)))
                .count(),
            misses: shapes
                .iter()
                .zip(pairs())
                .filter(|(_, pair)| is_miss(pair))
                .map(|(shape, pair)| format!("{shape}: {pair:?}"))
                .collect(),
            prediction_ns: prediction.as_nanos(),
            query_median_ns: times.get(times.len() / 2).map_or(0, Duration::as_nanos),
            query_mean_ns: times.iter().sum::<Duration>().as_nanos() / times.len().max(1) as u128,
        })
    }

    /// A `custom` plan with a transform over `shape`, and `arrays` complex arrays.
    fn plan(&self, shape: &Shape, library: &str, arrays: u64, ranks: u32) -> Result<(Plan, Span)> {
        let (n, transform) = (shape.n(), if shape.kind().is_real() { "r2c" } else { "c2c" });
        let precision = if shape.kind().precision() == Precision::Double { "double" } else { "single" };
        let mut text =
            format!("workload = 'custom'\ngrid = {n:?}\nprecision = '{precision}'\ngpus = {ranks}\nnccl = false\n");
        text += &format!("[[fft]]\ntransform = '{transform}'\nlibrary = '{library}'\n");
        if arrays > 0 {
            text += &format!("[[array]]\nname = 'u'\nkind = 'complex'\ncount = {arrays}\n");
        }
        let plan = Plan { target: self.target.clone(), ..Plan::from_toml(&text)? };
        let estimate = estimate(&plan, self.catalog, None)?;
        // No MPI exchanges anything in these runs.
        let (low, bytes, high) =
            estimate.line("mpi").map_or_else(Default::default, |mpi| (mpi.low, mpi.bytes, mpi.high));
        Ok((
            plan,
            Span::new(estimate.total.low() - low, estimate.total.expected() - bytes, estimate.total.high() - high),
        ))
    }

    /// A random 3-D shape that is `wanted`.
    fn shape(&mut self, wanted: impl Fn(&Self, &Shape) -> bool) -> Result<Shape> {
        let mut rng = self.rng.fork();
        let shape = sample::usual(&mut rng).take(100_000).find(|shape| shape.n().len() == 3 && wanted(self, shape));
        shape.context("no random plan suits this card")
    }

    fn takes(&self, shape: &Shape, library: &str, ranks: u32, most: Bytes) -> bool {
        self.plan(shape, library, 1, ranks)
            .is_ok_and(|(_, size)| size.high() > Bytes::ZERO && size.high() * ranks.into() < most)
    }

    fn replayed(&self, shape: &Shape, arrays: u64) -> Result<Footprint> {
        let (plan, predicted) = self.plan(shape, "cufft", arrays, 1)?;
        let replay = replay::replay(self.gpu, &plan, self.catalog, None, replay::Options { rounds: 1, force: true })?;
        Ok(Footprint {
            plan: format!("{shape} and {arrays} arrays"),
            ranks: 1,
            predicted,
            measured: replay.measured,
            divided: None,
        })
    }

    /// Executed `custom` plans, each in a fresh process.
    fn footprints(&mut self, count: usize) -> Result<Vec<Footprint>> {
        announce(count, "Executing plans");
        let one = |_| {
            let shape = self.shape(|trial, shape| trial.takes(shape, "cufft", 1, trial.capacity.scale(1, 3)))?;
            let arrays = self.rng.u64(1..=3);
            self.replayed(&shape, arrays)
        };
        (0..count).map(one).collect()
    }

    /// Pairs of plans: the last that is predicted to fit with no margin, within 1% of the capacity,
    /// and one with a few more arrays that is within 1% over it.
    fn edges(&mut self, count: usize) -> Result<Vec<Footprint>> {
        announce(2 * count, "Filling the card");
        let mut edges = Vec::new();
        for _ in 0..count {
            let array = |shape: &Shape| shape.kind().precision().complex() * shape.points();
            let sizes = self.capacity.scale(1, 500)..self.capacity.scale(1, 200);
            let shape = self.shape(|trial, shape| {
                sizes.contains(&array(shape)) && trial.takes(shape, "cufft", 1, trial.capacity)
            })?;
            let (with_one, with_two) =
                (self.plan(&shape, "cufft", 1, 1)?.1.high(), self.plan(&shape, "cufft", 2, 1)?.1.high());
            let fitting = 1 + (self.capacity - with_one).get() / (with_two - with_one).get().max(1);
            edges.extend([self.replayed(&shape, fitting)?, self.replayed(&shape, fitting + 2)?]);
        }
        Ok(edges)
    }

    /// cuFFTMp plan pairs with a descriptor, on 1 to 8 ranks through `launcher`, or else on one.
    /// Ranks that share a card make the plans without executing them.
    fn distributed(&mut self, count: usize, launcher: Option<&str>) -> Result<Vec<Footprint>> {
        if !self.gpu.has(Optional::Cufftmp) {
            return Ok(Vec::new());
        }
        announce(count, "Making pairs of cuFFTMp plans");
        let mut footprints = Vec::new();
        for ranks in (1..=if launcher.is_some() { 8 } else { 1 }).cycle().take(count) {
            let shape = self.shape(|trial, shape| {
                shape.kind().is_real()
                    && shape.points() >= 1 << 24
                    && trial.takes(shape, "cufftmp", ranks, trial.capacity.scale(2, 3))
            })?;
            let kinds = [Transform::RealForward, Transform::RealBackward]
                .map(|transform| FftType::new(transform, shape.kind().precision()));
            let ops = cufftmp::pair(shape.n(), kinds, ranks)?;
            let alone = cufftmp::pair(shape.n(), kinds, 1)?;
            let divide = |session: &mut Session| {
                alone[..2].iter().try_for_each(|op| session.run(op).map(drop))?;
                Ok(self.context + (session.held - self.context).scale(1, ranks.into()))
            };
            let divided = (ranks > 1).then(|| Session::steadily(self.gpu, FftLibrary::Cufftmp, divide)).transpose()?;
            let measured = match launcher.filter(|_| ranks > 1) {
                Some(launcher) => {
                    let replies = self.gpu.ranks(
                        &Launch::command(launcher, ranks),
                        FftLibrary::Cufftmp,
                        &[vec![Op::Describe], ops].concat(),
                    );
                    replies.and_then(|replies| Ok(self.context + cufftmp::growth(&replies)?))
                }
                None => Session::steadily(self.gpu, FftLibrary::Cufftmp, |session| {
                    ops.iter().chain([&cufftmp::execute_pair()]).try_for_each(|op| session.run(op).map(drop))?;
                    Ok(session.peak)
                }),
            };
            let measured = measured.inspect_err(|error| eprintln!("{shape} on {ranks} ranks failed: {error:#}")).ok();
            footprints.push(Footprint {
                plan: shape.to_string(),
                ranks,
                predicted: self.plan(&shape, "cufftmp", 0, ranks)?.1,
                measured,
                divided,
            });
        }
        Ok(footprints)
    }
}

fn announce(runs: usize, stage: &str) {
    if runs > 0 {
        eprintln!("{stage} ({runs})");
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::node::probe::{fake::Fake, shape::has_shape};

    #[test]
    fn a_card_fills_where_its_profile_says_and_the_json_keeps_its_keys() {
        let options = Options { plans: 50, footprints: 1, edges: 1, distributed: 1, seed: 1000, launcher: None };
        let findings = validate(&Fake::default(), Fake::catalog(), Target::default(), &options).unwrap();
        assert_eq!((findings.work_areas.table.plans, findings.work_areas.table.above_high), (50, 0));
        let [under, over] = &findings.edges[..] else { panic!("an edge is a pair") };
        assert!(under.predicted.high() <= Fake::CAPACITY && over.predicted.high() > Fake::CAPACITY);
        assert!(under.predicted.contains(under.measured.unwrap()));
        let old = serde_json::from_str(include_str!("../../../tests/frozen/validate-1.json")).unwrap();
        assert!(has_shape(&serde_json::json!(findings), &old));
    }
}
