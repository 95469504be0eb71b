//! An invented card for tests. It is not in the shipped binary, so nothing that it says can reach a profile.

use std::{
    collections::BTreeMap,
    sync::{
        Arc, LazyLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use anyhow::{Result, bail};
use gridroom_model::{
    Bytes, Catalog,
    fft::{FftPlan, lengths::Effort},
    profile::Device,
    version::{ComputeCapability, CufftVersion},
};

use super::{
    Launch, calibrate,
    protocol::{CardIdentity, FftLibrary, Gpu, Op, OpId, Optional, Others, Outcome, Reply, Sample, Source, Worker},
};
use crate::node::gpu::{GpuError, cufft::WorkAreaBy};

/// Another process on the card.
#[derive(Clone, Copy, Default)]
pub enum Neighbour {
    #[default]
    None,
    /// It allocates before each of so many samples, and then rests.
    MovesFor(usize),
    /// It holds memory, and NVML does not show it.
    Hidden,
}

#[derive(Clone, Default)]
pub struct Fake {
    neighbour: Neighbour,
    aborts: bool,
    /// What every large allocation takes beyond what the driver's rule says.
    pub surcharge: Bytes,
    samples: Arc<AtomicUsize>,
    queries: Arc<AtomicUsize>,
}

impl Fake {
    pub const CAPACITY: Bytes = Bytes::mib(20_000);
    pub const CONTEXT: Bytes = Bytes::mib(300);
    pub const STEP: Bytes = Bytes::mib(4);
    pub const PLAN: Bytes = Bytes::mib(4);
    pub const HEAP_STEP: Bytes = Bytes::mib(256);
    pub const HEAP_RESERVE: Bytes = Bytes::mib(40);
    pub const NCCL: Bytes = Bytes::mib(700);

    pub fn beside(neighbour: Neighbour) -> Self {
        Self { neighbour, ..Self::default() }
    }

    /// cuFFTMp aborts, and so does cuFFT on the length 343.
    pub fn aborting() -> Self {
        Self { aborts: true, ..Self::default() }
    }

    /// The bundled catalogue, with a quick calibration of this card.
    pub fn catalog() -> &'static Catalog {
        static CATALOG: LazyLock<Catalog> = LazyLock::new(|| {
            let folder = tempfile::tempdir().unwrap();
            let options = calibrate::Options {
                effort: Effort::Quick,
                readings: Some(folder.path().join("readings")),
                ..Default::default()
            };
            let mut catalog = Catalog::bundled();
            catalog.add(calibrate::calibrate(&Fake::default(), options).unwrap());
            catalog
        });
        &CATALOG
    }

    pub fn queries(&self) -> usize {
        self.queries.load(Relaxed)
    }
}

impl Gpu for Fake {
    fn has(&self, library: Optional) -> bool {
        library == Optional::Cufftmp
    }

    fn worker(&self, fft: FftLibrary) -> Result<Box<dyn Worker>> {
        Ok(Box::new(FakeWorker {
            card: self.clone(),
            fft,
            ops: 0,
            held: BTreeMap::new(),
            slabs: BTreeMap::new(),
            heap_free: None,
        }))
    }

    fn ranks(&self, _: &Launch, _: FftLibrary, _: &[Op]) -> Result<Vec<Vec<Reply>>> {
        bail!("there is no launcher")
    }
}

struct FakeWorker {
    card: Fake,
    fft: FftLibrary,
    ops: usize,
    held: BTreeMap<OpId, Bytes>,
    slabs: BTreeMap<OpId, Bytes>,
    heap_free: Option<Bytes>,
}

/// Powers of two are free, and all else needs one spectrum.
fn work(plan: &FftPlan) -> Bytes {
    let copies = u64::from(!plan.shape().n().iter().all(|length| length.is_power_of_two()));
    plan.slab() * (copies + u64::from(matches!(plan, FftPlan::Cufftmp(..))))
}

impl FakeWorker {
    fn neighbour(&self) -> Bytes {
        match self.card.neighbour {
            Neighbour::None => Bytes::ZERO,
            Neighbour::MovesFor(moves) => Bytes::mib(100) * (1 + self.card.samples.load(Relaxed).min(moves) as u64 % 7),
            Neighbour::Hidden => Bytes::mib(100),
        }
    }

    fn own(&self) -> Bytes {
        Fake::CONTEXT + self.held.values().copied().sum()
    }

    fn symmetric(&mut self, size: Bytes) -> Bytes {
        let free = self.heap_free.unwrap_or_default();
        let growth = if size > free { size.round_up(Fake::HEAP_STEP) } else { Bytes::ZERO };
        self.heap_free = Some(free + growth - size);
        growth
    }

    fn cost(&mut self, id: OpId, op: &Op) -> Bytes {
        match op {
            Op::Allocate { from: Source::Symmetric, size, count } => (0..*count).map(|_| self.symmetric(*size)).sum(),
            Op::Allocate { size, count, .. } => (size.round_up(Fake::STEP) + self.card.surcharge) * *count,
            Op::Descriptor(plan) => self.symmetric(self.slabs[plan]),
            Op::Plan(plan, by) => {
                let area = if *by == WorkAreaBy::Library { work(plan) } else { Bytes::ZERO };
                if let FftPlan::Cufft(_) = plan {
                    return Fake::PLAN + area.round_up(Fake::STEP);
                }
                self.slabs.insert(id, plan.slab());
                let nccl = if self.fft == FftLibrary::CufftmpWithNccl { Fake::NCCL } else { Bytes::ZERO };
                let start =
                    if self.heap_free.is_none() { self.symmetric(Fake::HEAP_RESERVE) + nccl } else { Bytes::ZERO };
                Fake::PLAN + start + self.symmetric(area)
            }
            Op::Free(taken) => {
                self.held.remove(taken);
                Bytes::ZERO
            }
            _ => Bytes::ZERO,
        }
    }
}

impl Worker for FakeWorker {
    fn ask(&mut self, op: &Op) -> Result<Reply> {
        let id = OpId(self.ops);
        self.ops += 1;
        let outcome = match op {
            Op::Plan(FftPlan::Cufftmp(..), _) if self.card.aborts => bail!("aborted"),
            Op::Query(plan) if self.card.aborts && plan.shape().n() == [343] => bail!("aborted"),
            Op::Query(plan) => {
                self.card.queries.fetch_add(1, Relaxed);
                return Ok(Reply { outcome: Ok(Outcome::Work(work(plan))), sample: None });
            }
            Op::Plan(plan, _) => Outcome::Work(work(plan)),
            Op::Execute { transforms, rounds } => {
                Outcome::Timed(vec![
                    (1..=*rounds).map(|round| Duration::from_millis(round.into())).collect();
                    transforms.len()
                ])
            }
            Op::Describe => Outcome::Described(CardIdentity {
                device: Device {
                    name: "Invented".into(),
                    compute_capability: ComputeCapability(1, 0),
                    capacity: Fake::CAPACITY,
                },
                uuid: "0".into(),
                driver: None,
                library: CufftVersion(1, 0, 0),
                loaded: Vec::new(),
            }),
            _ => Outcome::Done,
        };
        self.card.samples.fetch_add(1, Relaxed);
        let cost = self.cost(id, op);
        let has_room = self.own() + self.neighbour() + cost + Fake::STEP <= Fake::CAPACITY;
        self.held.extend(has_room.then_some((id, cost)));
        let others = if matches!(self.card.neighbour, Neighbour::Hidden) {
            Others::Unknown
        } else {
            Others::Steady(self.neighbour())
        };
        let sample = Sample { used: self.own() + self.neighbour(), own: Some(self.own()), others };
        Ok(Reply { outcome: has_room.then_some(outcome).ok_or(GpuError::OutOfMemory), sample: Some(sample) })
    }
}
