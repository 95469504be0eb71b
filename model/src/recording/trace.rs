//! One rank's events as things that have lifetimes.

use std::{
    collections::{BTreeMap, BTreeSet},
    hash::{DefaultHasher, Hash, Hasher},
};

use super::{
    format::{Event, Fft, Op, Take, TakeKind},
    work_areas,
};
use crate::{Bytes, InputError, Precision, fft::Shape, limits};

/// What a process holds beyond NVML's figure for it.
const BEYOND_NVML: Bytes = Bytes::new(9_240_576);
/// What pricing expects of a context on any card.
const CONTEXT: Bytes = Bytes::new(552_402_944);
/// cuFFT's kernels, which pricing adds with the first plan.
const FFT_KERNELS: Bytes = Bytes::mib(4);
/// The stream-ordered pool grows by this.
const ASYNC_CHUNK: Bytes = Bytes::mib(32);
/// A longer trace is rid of the steps that only repeat.
const SHORT_TRACE: usize = 2000;

/// A call stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Site(u64);

impl Site {
    pub fn of(text: &str) -> Self {
        Self(hash(text))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Trace {
    pub rank: u32,
    pub steps: Vec<Step>,
    /// What it held beside its context and allocations, if NVML was read.
    pub kernels: Option<Kernels>,
    /// Its peak of host memory.
    pub host: Option<Bytes>,
    /// Whether a library other than plain cuFFT made a plan. What that took is among the buffers.
    pub has_foreign_plan: bool,
    /// The most that its allocations and plans took together.
    pub most_held: Bytes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Kernels {
    pub at_peak: Bytes,
    pub most: Bytes,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Step {
    pub what: What,
    /// The first step that it does not live to see, if it ended.
    pub until: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum What {
    Buffer(Buffer),
    Plan(Transform),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Buffer {
    pub bytes: Bytes,
    pub site: Option<Site>,
    pub kind: Option<TakeKind>,
    /// The steps of the plans whose work area it seems to hold.
    pub serves: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Transform {
    pub shape: Shape,
    /// Its width, if that is 16 bits.
    pub narrow: Option<Precision>,
    /// A recording that tells no plans apart tells no strides either, so this is then true of each that may have one.
    pub is_strided: bool,
    /// Whether its end would have been recorded.
    pub is_followed: bool,
    pub work: Bytes,
    /// Whether cuFFT took the work area itself.
    pub owns_area: bool,
}

impl Trace {
    pub fn peak(&self) -> Bytes {
        let has_plan = self.steps.iter().any(|step| step.plan().is_some());
        let plans = if has_plan { FFT_KERNELS } else { Bytes::ZERO };
        CONTEXT + self.most_held + plans + self.kernels.map_or(Bytes::ZERO, |kernels| kernels.at_peak)
    }
}

impl Step {
    pub fn buffer(&self) -> Option<&Buffer> {
        if let What::Buffer(buffer) = &self.what { Some(buffer) } else { None }
    }

    pub fn plan(&self) -> Option<&Transform> {
        if let What::Plan(plan) = &self.what { Some(plan) } else { None }
    }

    pub fn lives_to(&self, step: usize) -> bool {
        self.until.is_none_or(|until| until > step)
    }
}

/// What the driver sets aside for an allocation.
pub(crate) fn on_card(bytes: Bytes) -> Bytes {
    bytes.round_up(if bytes > Bytes::mib(1) { Bytes::mib(2) } else { Bytes::new(512) })
}

/// An allocation that has not been freed.
struct Live {
    bytes: Bytes,
    kind: Option<TakeKind>,
    /// The step that ends with it.
    step: Option<usize>,
}

/// Builds a [`Trace`] event by event.
pub(super) struct Tracer {
    trace: Trace,
    live: BTreeMap<u64, Live>,
    plans: BTreeMap<u64, usize>,
    /// What cuFFT has taken for a plan whose line is yet to come.
    for_plan: Vec<Take>,
    /// What was refused after the last take, and the steps that have ended since.
    refused: Option<(Bytes, Vec<usize>)>,
    has_skipped: bool,
    meter: Meter,
}

impl Tracer {
    pub fn new(rank: u32) -> Self {
        let (steps, most_held) = (Vec::new(), Bytes::ZERO);
        Self {
            trace: Trace { rank, steps, kernels: None, host: None, has_foreign_plan: false, most_held },
            live: BTreeMap::new(),
            plans: BTreeMap::new(),
            for_plan: Vec::new(),
            refused: None,
            has_skipped: false,
            meter: Meter::default(),
        }
    }

    pub fn add(&mut self, Event { op, used, .. }: Event) -> Result<(), InputError> {
        let is_between_events = op == Op::Used;
        match op {
            Op::Take(take) => self.take(take)?,
            Op::Free { id, .. } => match self.live.remove(&id) {
                Some(Live { bytes, kind, step }) => {
                    *self.meter.of(kind) -= on_card(bytes);
                    self.for_plan.retain(|take| take.id != id);
                    self.end(step);
                }
                None if self.has_skipped => {}
                None => return Err(InputError::new(format!("this frees the id {id}, which its rank does not hold"))),
            },
            Op::Fft(fft) => self.plan(&fft)?,
            Op::FftFree { plan } => {
                let step = self.plans.remove(&plan);
                self.end(step);
            }
            Op::Host { bytes } => self.trace.host = self.trace.host.max(Some(checked(bytes)?)),
            Op::Failed { bytes } => {
                self.refused = Some((bytes.min(Bytes::new(limits::RECORDED_SIZE.most)), Vec::new()))
            }
            Op::Skipped { .. } => self.has_skipped = true,
            _ => {}
        }
        self.meter.note(used.map(checked).transpose()?, is_between_events);
        Ok(())
    }

    fn take(&mut self, take: Take) -> Result<(), InputError> {
        let Take { id, bytes, kind, .. } = take;
        self.refused = None;
        if self.live.insert(id, Live { bytes: checked(bytes)?, kind, step: None }).is_some() {
            return Err(InputError::new(format!("this takes the id {id}, which its rank holds already")));
        }
        *self.meter.of(kind) += on_card(bytes);
        if take.in_fft {
            self.for_plan.push(take);
            limits::ENTRIES.check(self.for_plan.len() as u64).map_err(|error| error.adding("no `fft` line follows"))?;
        } else {
            self.keep_for_no_plan();
            self.add_buffer(&take);
        }
        Ok(())
    }

    fn add_buffer(&mut self, take: &Take) {
        if take.bytes > Bytes::ZERO {
            let site = take.site.as_deref().map(Site::of);
            self.end_with(take.id);
            let what = What::Buffer(Buffer { bytes: take.bytes, site, kind: take.kind, serves: Vec::new() });
            self.trace.steps.push(Step { what, until: None });
        }
    }

    /// What cuFFT took and no table knows counts as any buffer does.
    fn keep_for_no_plan(&mut self) {
        std::mem::take(&mut self.for_plan).iter().for_each(|take| self.add_buffer(take));
    }

    fn plan(&mut self, fft: &Fft) -> Result<(), InputError> {
        let shape = Shape::new(&fft.n, fft.batch, fft.kind)?;
        if fft.library.is_some() {
            self.trace.has_foreign_plan = true;
            self.keep_for_no_plan();
            return Ok(());
        }
        let taken = std::mem::take(&mut self.for_plan);
        let area = taken.iter().rfind(|take| match fft.work {
            Some(work) => work_areas::is_work_area(take.bytes, work),
            None => take.bytes * 2 > shape.spectrum() && take.bytes != work_areas::FIRST_PLANS_TABLES,
        });
        match fft.plan {
            Some(plan) => drop(self.plans.insert(plan, self.trace.steps.len())),
            None => area.into_iter().for_each(|area| self.end_with(area.id)),
        }
        let plan = Transform {
            shape,
            narrow: fft.precision.filter(|width| width.is_16_bit()),
            is_strided: fft.strided || fft.plan.is_none() && fft.batch > 1 && !fft.kind.is_real(),
            is_followed: fft.plan.is_some(),
            work: checked(fft.work.or(area.map(|area| area.bytes)).unwrap_or_default())?,
            owns_area: area.is_some() || fft.work.is_none(),
        };
        self.trace.steps.push(Step { what: What::Plan(plan), until: None });
        Ok(())
    }

    /// Lets the next step end when `id` is freed.
    fn end_with(&mut self, id: u64) {
        if let Some(live) = self.live.get_mut(&id) {
            live.step = Some(self.trace.steps.len());
        }
    }

    fn end(&mut self, step: Option<usize>) {
        if let Some(step) = step {
            self.trace.steps[step].until = Some(self.trace.steps.len());
            self.refused.iter_mut().for_each(|(_, ended)| ended.push(step));
        }
    }

    /// A run that is not complete also needed what it was last refused.
    pub fn finish(mut self, is_complete: bool) -> Result<Trace, InputError> {
        self.keep_for_no_plan();
        let mut steps = self.trace.steps;
        if let Some((bytes, ended)) = self.refused.filter(|_| !is_complete) {
            ended.into_iter().for_each(|step| steps[step].until = None);
            steps.push(Step {
                what: What::Buffer(Buffer { bytes, site: None, kind: None, serves: Vec::new() }),
                until: None,
            });
        }
        if steps.len() > SHORT_TRACE {
            steps = without_repeats(steps);
        }
        limits::RECORDED_STEPS.check(steps.len() as u64)?;
        limits::RECORDED_PLANS.check(most_plans(&steps) as u64)?;
        work_areas::find(&mut steps);
        let kernels = self.meter.kernels(steps.iter().any(|step| step.plan().is_some()));
        Ok(Trace { steps, kernels, most_held: self.meter.most_with_managed, ..self.trace })
    }
}

/// The most different plans that are alive at once.
fn most_plans(steps: &[Step]) -> usize {
    let (mut ends, mut most) = (BTreeMap::new(), 0);
    for (index, step) in steps.iter().enumerate() {
        if let Some(plan) = step.plan() {
            ends.retain(|_, end| *end > index);
            let end = ends.entry(plan.shape).or_default();
            *end = step.until.unwrap_or(usize::MAX).max(*end);
            most = most.max(ends.len());
        }
    }
    most
}

fn checked(bytes: Bytes) -> Result<Bytes, InputError> {
    limits::RECORDED_SIZE.check(bytes.get()).map(Bytes::new)
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Keeps the steps that are alive when the rank first holds some set of things, just before it frees one.
fn without_repeats(steps: Vec<Step>) -> Vec<Step> {
    let mut ending = vec![None; steps.len() + 1];
    let (mut held, mut seen, mut new) = (0u64, BTreeSet::new(), Vec::new());
    for (index, step) in steps.iter().enumerate() {
        let own = hash(&step.what);
        held = held.wrapping_add(own);
        let end: &mut Option<u64> = &mut ending[step.until.unwrap_or(steps.len())];
        *end = Some(end.unwrap_or(0).wrapping_add(own));
        if let Some(freed) = ending[index + 1] {
            new.extend(seen.insert(held).then_some(index));
            held = held.wrapping_sub(freed);
        }
    }
    let is_needed = |(index, step): &(usize, Step)| {
        new.get(new.partition_point(|moment| moment < index)).is_some_and(|&moment| step.lives_to(moment))
    };
    let (places, kept): (Vec<_>, Vec<_>) = steps.into_iter().enumerate().filter(is_needed).unzip();
    let moved = |until| places.partition_point(|&place| place < until);
    kept.into_iter().map(|step| Step { until: step.until.map(moved), ..step }).collect()
}

/// Sets NVML's readings against what the allocations account for.
#[derive(Default)]
struct Meter {
    plain: Bytes,
    managed: Bytes,
    pooled: Bytes,
    pool: Bytes,
    most_held: Bytes,
    most_with_managed: Bytes,
    most_used: Option<Bytes>,
    /// What was unaccounted for at the first reading since the peak, and at the most.
    beside_peak: Option<Bytes>,
    most_beside: Bytes,
}

impl Meter {
    fn of(&mut self, kind: Option<TakeKind>) -> &mut Bytes {
        match kind {
            Some(TakeKind::Managed) => &mut self.managed,
            Some(TakeKind::Async) => &mut self.pooled,
            _ => &mut self.plain,
        }
    }

    fn note(&mut self, used: Option<Bytes>, is_between_events: bool) {
        self.pool = self.pool.max(self.pooled.round_up(ASYNC_CHUNK));
        let held = self.plain + self.pool;
        self.most_with_managed = self.most_with_managed.max(held + self.managed);
        if held > self.most_held {
            (self.most_held, self.beside_peak) = (held, None);
        }
        self.most_used = self.most_used.max(used);
        // A reading between events may already count the next one.
        if let Some(used) = used.filter(|_| !is_between_events) {
            self.beside_peak.get_or_insert(used - held);
            self.most_beside = self.most_beside.max(used - held);
        }
    }

    fn kernels(&self, has_plan: bool) -> Option<Kernels> {
        let at_peak = (self.most_used? - self.most_held).max(self.beside_peak.unwrap_or(self.most_beside));
        let priced = if has_plan { CONTEXT + FFT_KERNELS } else { CONTEXT };
        let [at_peak, most] = [at_peak, self.most_beside.max(at_peak)].map(|beside| beside + BEYOND_NVML - priced);
        Some(Kernels { at_peak, most })
    }
}
