//! The process that does operations on the real card: `gridroom worker`.

use std::{collections::BTreeMap, fs, io, path::PathBuf, time::Duration};

use anyhow::Result;
use gridroom_model::Bytes;
use serde::{Deserialize, Serialize};

use super::{
    launch,
    protocol::{CardIdentity, Execution, Op, OpId, Optional, Others, Outcome, Reply, Sample, Source},
};
use crate::node::gpu::{
    GpuError,
    cufft::{self, Descriptor, PlanHandle, WorkAreaBy},
    driver::{Buffer, Context, Cuda, Device},
    library::LoadedLibrary,
    meter::Meter,
};

/// Starts each reply. The libraries print to the same stream.
pub(super) const MARK: &str = "gridroom-reply ";
/// What a context takes beyond NVML's figure for its process: 9 MiB on an H100.
const OUTSIDE_THE_PROCESS: Bytes = Bytes::mib(16);

/// What a worker is told when it starts.
#[derive(Serialize, Deserialize)]
pub(super) struct Orders {
    /// `None` on one rank of several, which takes the device of its place in the node.
    pub device: Option<usize>,
    pub fft: PathBuf,
    pub cublas: Option<PathBuf>,
    pub cusparse: Option<PathBuf>,
    /// A launcher gives standard input to one rank only, so several ranks get their operations here.
    pub script: Option<Vec<Op>>,
}

/// Answers each operation with a line, until its input ends.
pub fn serve(orders: &str) -> Result<()> {
    let mut orders: Orders = serde_json::from_str(orders)?;
    let ops: Box<dyn Iterator<Item = Result<Op>>> = match orders.script.take() {
        Some(script) => Box::new(script.into_iter().map(Ok)),
        None => Box::new(io::stdin().lines().map(|line| Ok(serde_json::from_str(&line?)?))),
    };
    let mut card = OpenCard::open(orders);
    for (index, op) in ops.enumerate() {
        let reply = match &mut card {
            Ok(card) => card.reply(OpId(index), &op?),
            Err(error) => Reply { outcome: Err(error.clone()), sample: None },
        };
        let line = format!("\n{MARK}{}\n", serde_json::to_string(&(launch::rank(), reply))?);
        io::Write::write_all(&mut io::stdout(), line.as_bytes())?;
    }
    Ok(())
}

struct OpenCard {
    // Dropped first: destroying the last cuFFTMp plan takes the symmetric heap with it.
    buffers: BTreeMap<OpId, Vec<Buffer>>,
    descriptors: BTreeMap<OpId, Descriptor>,
    plans: BTreeMap<OpId, PlanHandle>,
    device: Device,
    context: Context,
    meter: Option<Meter>,
    fft: LoadedLibrary,
    orders: Orders,
}

fn missing(id: OpId) -> GpuError {
    GpuError::Library(format!("operation {} made no such thing", id.0))
}

impl OpenCard {
    fn open(orders: Orders) -> Result<Self, GpuError> {
        let devices = Cuda::load()?.devices()?;
        let device =
            *devices.get(orders.device.unwrap_or(launch::local_rank() % devices.len())).ok_or(GpuError::NoDevice)?;
        Ok(Self {
            buffers: BTreeMap::new(),
            descriptors: BTreeMap::new(),
            plans: BTreeMap::new(),
            context: device.context()?,
            meter: Meter::new(device.uuid()?),
            fft: LoadedLibrary::open(&orders.fft)?,
            device,
            orders,
        })
    }

    fn reply(&mut self, id: OpId, op: &Op) -> Reply {
        let outcome = self.run(id, op);
        Reply { outcome, sample: if matches!(op, Op::Query(_)) { None } else { self.sample().ok() } }
    }

    fn sample(&self) -> Result<Sample, GpuError> {
        self.context.synchronize()?;
        let holders = || self.meter.as_ref().and_then(Meter::holders);
        let (before, used, after) = (holders(), self.context.used()?, holders());
        // A file cache comes and goes by itself, so there only the processes' own figures are steady.
        let used = match (self.meter.as_ref().and_then(Meter::file_cache), after) {
            (Some(_), Some(holders)) => holders.own + holders.others + OUTSIDE_THE_PROCESS,
            (cache, _) => used - cache.unwrap_or_default(),
        };
        let others = match before.zip(after) {
            Some((before, after)) if before.others == after.others => Others::Steady(after.others),
            Some(_) => Others::Moving,
            None => Others::Unknown,
        };
        Ok(Sample { used, own: after.map(|holders| holders.own), others })
    }

    fn run(&mut self, id: OpId, op: &Op) -> Result<Outcome, GpuError> {
        let Self { context, fft, .. } = &*self;
        match op {
            Op::Describe => return self.describe().map(Outcome::Described),
            Op::Query(plan) => {
                return Ok(Outcome::Work(PlanHandle::new(*fft, context, plan, WorkAreaBy::Caller)?.work()));
            }
            Op::Plan(plan, by) => {
                let plan = PlanHandle::new(*fft, context, plan, *by)?;
                return Ok(Outcome::Work(self.plans.entry(id).or_insert(plan).work()));
            }
            Op::Execute { transforms, rounds } => return self.execute(transforms, *rounds).map(Outcome::Timed),
            Op::Allocate { from, size, count } => {
                let buffers = (0..*count).map(|_| match from {
                    Source::Plain => context.allocate(*size),
                    Source::Async => context.allocate_async(*size),
                    Source::Symmetric => fft.allocate_symmetric(context, *size),
                });
                self.buffers.insert(id, buffers.collect::<Result<_, _>>()?);
            }
            Op::Free(taken) => drop(self.buffers.remove(taken)),
            Op::Descriptor(plan) => {
                self.descriptors.insert(id, self.plans.get(plan).ok_or(missing(*plan))?.descriptor()?);
            }
            Op::Handle(library) => {
                let path = if *library == Optional::Cublas { &self.orders.cublas } else { &self.orders.cusparse };
                LoadedLibrary::open(path.as_deref().ok_or(GpuError::Library(format!("{library:?} was not found")))?)?
                    .make_handle(context)?;
            }
            Op::Stack(size) => context.set_stack(*size)?,
        }
        Ok(Outcome::Done)
    }

    fn describe(&self) -> Result<CardIdentity, GpuError> {
        let maps = fs::read_to_string("/proc/self/maps").unwrap_or_default();
        let paths = maps.lines().filter_map(|line| Some(&line[line.find('/')?..]));
        let is_notable =
            |path: &&str| ["/libcufft", "/libnvshmem_host", "/libnccl"].iter().any(|name| path.contains(name));
        let mut loaded: Vec<_> = paths.filter(is_notable).map(str::to_owned).collect();
        loaded.sort_unstable();
        loaded.dedup();
        Ok(CardIdentity {
            device: self.device.describe()?,
            uuid: self.device.uuid()?,
            driver: self.meter.as_ref().and_then(Meter::driver_version),
            library: cufft::version(self.fft)?,
            loaded,
        })
    }

    fn execute(&self, transforms: &[Execution], rounds: u32) -> Result<Vec<Vec<Duration>>, GpuError> {
        let plan = |transform: &Execution| self.plans.get(&transform.plan).ok_or(missing(transform.plan));
        let buffer = |id: OpId| self.buffers.get(&id).and_then(|buffers| buffers.first()).ok_or(missing(id));
        let mut needed = Bytes::new(1);
        for transform in transforms.iter().filter(|transform| transform.data.is_none()) {
            needed = needed.max(plan(transform)?.shape().spectrum());
        }
        let scratch = if needed > Bytes::new(1) { Some(self.context.allocate(needed)?) } else { None };
        let mut times = vec![Vec::new(); transforms.len()];
        for round in 0..=rounds {
            for (transform, times) in transforms.iter().zip(&mut times) {
                let plan = plan(transform)?;
                let time = if let Some(descriptor) = transform.data.and_then(|id| self.descriptors.get(&id)) {
                    self.context.time(|| plan.execute_distributed(descriptor))?
                } else {
                    let data = transform.data.map_or(scratch.as_ref().ok_or(missing(transform.plan)), buffer)?;
                    let work = transform.work.map(buffer).transpose()?;
                    data.zero()?;
                    self.context.time(|| plan.execute(data, work))?
                };
                times.extend((round > 0).then_some(time));
            }
        }
        Ok(times)
    }
}
