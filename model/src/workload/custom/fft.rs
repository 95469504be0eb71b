//! An `[[fft]]` entry.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{array::Taken, share::Share};
use crate::{
    Bytes, Demand, InputError, Precision, Risk, Span,
    demand::{Allocator, BufferId, Event, ItemId, Refusal, Size},
    fft::{FftPlan, Shape, Transform},
    half,
    keys::{keys, words},
    limits::{self, check_text},
    run::Run,
    workload::{checks::check_entry, fft_shape, phase::Phase},
};

keys! {
    /// Its numbers are texts, then formulas, and then one rank's values.
    #[derive(Clone, Debug, Deserialize)]
    pub(super) struct FftEntry<N> {
        /// Real or complex.
        #[key("Transform", default = Pair::R2c)]
        transform: Option<Pair>,
        /// cuFFT transforms each rank's own part. cuFFTMp transforms the whole grid, and holds a descriptor.
        #[key("Library", default = FftBackend::Cufft)]
        library: Option<FftBackend>,
        /// cuFFT plans for the whole axes, then for each split axis after a transpose. List its buffers as arrays.
        #[key("In stages over the whole grid")]
        staged: Option<bool>,
        /// Slowest first, in place of the grid's.
        #[key("Own lengths")]
        n: Option<Vec<N>>,
        /// The last so many; the others are a batch.
        #[key("Axes transformed", unset = "all")]
        axes: Option<N>,
        /// Arrays that one plan transforms at once.
        #[key("Batch", unset = "1")]
        batch: Option<N>,
        /// true, or a condition, if its points are not next to each other: each plan may take a copy of its data more.
        #[key("Strided")]
        strided: Option<N>,
        /// A plan for each. Choose one if a c2c plan serves both.
        #[key("Directions", default = Direction::Both)]
        direction: Option<Direction>,
        /// Off needs an input and an output: two descriptors for cuFFTMp.
        #[key("In place", default = true)]
        pub in_place: Option<bool>,
        /// Half and bfloat16 take only powers of two.
        #[key("Precision", unset = "the plan's")]
        precision: Option<Precision>,
        /// It competes for what the pool leaves.
        #[key("Outside the pool", default = false)]
        outside_pool: Option<bool>,
        /// Arrays and work areas of one phase that name the same space take only the largest.
        #[key("Shared space")]
        space: Option<String>,
        /// Entries with the same phase live together, and are freed before the next.
        #[key("Phase", unset = "the whole run")]
        phase: Option<String>,
        /// A condition, like rank == 0.
        #[key("Only when", unset = "always")]
        pub when: Option<N>,
        /// It is made so many times, with `level` counting from 0.
        #[key("Levels", unset = "1")]
        pub repeat: Option<N>,
    }
    and {
        /// Its place in the plan's list.
        index: usize,
    }
}

words! {
    enum Pair {
        R2c = "r2c",
        C2c = "c2c",
    }
}

words! {
    enum FftBackend {
        Cufft = "cufft",
        Cufftmp = "cufftmp",
    }
}

words! {
    enum Direction {
        Both = "both",
        Forward = "forward",
        Backward = "backward",
    }
}

impl<N> FftEntry<N> {
    /// The same with each number, given with its key, in its next form.
    pub fn try_map<M, E>(&self, mut next: impl FnMut(&'static str, &N) -> Result<M, E>) -> Result<FftEntry<M>, E> {
        let lengths = |lengths: &Vec<N>| {
            ["n.0", "n.1", "n.2", "n.3"].into_iter().zip(lengths).map(|(key, length)| next(key, length)).collect()
        };
        let n = self.n.as_ref().map(lengths).transpose()?;
        let mut next = |key, number: &Option<N>| number.as_ref().map(|number| next(key, number)).transpose();
        Ok(FftEntry {
            index: self.index,
            when: next("when", &self.when)?,
            repeat: next("repeat", &self.repeat)?,
            transform: self.transform,
            library: self.library,
            n,
            axes: next("axes", &self.axes)?,
            batch: next("batch", &self.batch)?,
            strided: next("strided", &self.strided)?,
            space: self.space.clone(),
            direction: self.direction,
            staged: self.staged,
            in_place: self.in_place,
            outside_pool: self.outside_pool,
            precision: self.precision,
            phase: self.phase.clone(),
        })
    }

    pub fn placed(self, index: usize) -> Self {
        Self { index, ..self }
    }

    /// Whether it transforms the grid, as opposed to lengths of its own.
    pub fn follows_split(&self) -> bool {
        self.n.is_none()
    }

    pub fn space(&self) -> Option<&str> {
        self.space.as_deref()
    }

    pub fn phase(&self) -> Phase<'_> {
        Phase::of(self.phase.as_deref())
    }

    /// Whether its shapes depend on the rank's own extents.
    pub fn is_local(&self) -> bool {
        self.library() != FftBackend::Cufftmp
    }

    /// Whether the plan says that each rank transforms its own part, with no transposes.
    pub fn is_own_part(&self) -> bool {
        self.is_local() && self.staged.map_or(self.library.is_some(), |staged| !staged)
    }

    pub fn precision(&self, run: &Run) -> Precision {
        self.precision.unwrap_or(run.precision)
    }

    pub fn descriptors(&self) -> u64 {
        if self.is_local() { 0 } else { 1 + u64::from(!self.in_place()) }
    }
}

impl FftEntry<u64> {
    pub fn is_batched(&self) -> bool {
        self.batch > Some(1)
    }

    fn is_strided(&self) -> bool {
        self.strided > Some(0)
    }

    /// What one of its plans may take beyond the tables' figure, which is for contiguous data of 32 bits or more.
    fn allowance(&self, plan: &FftPlan, run: &Run) -> Bytes {
        let (precision, shape) = (self.precision(run), plan.shape());
        let narrow = if precision.is_16_bit() { half::allowance(shape) } else { Bytes::ZERO };
        narrow + precision.complex() * shape.modes() * self.is_strided().into()
    }

    /// A rank whose share is empty makes no plan.
    pub fn has_data(&self) -> bool {
        self.batch != Some(0) && self.n.iter().flatten().all(|&length| length > 0)
    }

    /// The first that it transforms of so many axes.
    pub fn first_axis(&self, axes: usize) -> usize {
        self.axes.map_or(0, |transformed| (axes as u64).saturating_sub(transformed) as usize)
    }

    /// The risk that it is meant for the whole grid, where it transforms an axis that `parts` splits.
    pub fn risk(&self, parts: &[u64]) -> Option<Risk> {
        let is_split = self.follows_split() && parts[self.first_axis(parts.len())..].iter().any(|&parts| parts > 1);
        (is_split && self.library.is_none() && self.staged.is_none()).then(|| {
            let message = "An `[[fft]]` does not say which kind it is, and is priced as a transform of each rank's own \
                           part. Write `library = \"cufft\"` for that; for the whole grid, `library = \"cufftmp\"` or \
                           `staged = true`.";
            Risk::new("fft_kind", message).settled_by(format!("fft.{}.library", self.index))
        })
    }

    pub fn check(&self, grid_axes: usize) -> Result<(), InputError> {
        let grid_axes = self.n.as_ref().map_or(grid_axes, Vec::len) as u64;
        let axes = self.axes.unwrap_or(grid_axes);
        let rule = |holds: bool, message: &str| if holds { Ok(0) } else { Err(InputError::new(message)) };
        let is_whole = axes == grid_axes && axes > 1 && self.batch.unwrap_or(1) == 1;
        let outcomes = [
            ("n", rule(self.follows_split() || (1..=3).contains(&grid_axes), "cuFFT takes 1 to 3 lengths")),
            ("staged", rule(self.follows_split() || self.staged != Some(true), "with `n`, give each stage an entry")),
            ("space", rule(self.is_local() || self.space.is_none(), "cuFFTMp's work area lies in NVSHMEM's heap")),
            ("strided", rule(self.is_local() || !self.is_strided(), "cuFFTMp takes no strides")),
            ("repeat", limits::LEVELS.check(self.repeat.unwrap_or(1))),
            ("space", check_text(self.space())),
            (
                "axes",
                rule(
                    (1..=grid_axes.min(3)).contains(&axes),
                    "cuFFT transforms 1 to 3 axes, and no more than the grid has",
                ),
            ),
            ("batch", limits::POINTS.check_positive(self.batch.unwrap_or(1).max(self.n.is_some().into()))),
            (
                "library",
                rule(self.is_local() || is_whole, "cuFFTMp transforms one whole 2-D or 3-D grid, with no batch"),
            ),
            ("phase", check_text(self.phase.as_deref())),
        ];
        check_entry("fft", self.index, outcomes)
    }

    /// Its plans, of which there is one at least.
    pub fn plans(&self, share: &Share, run: &Run) -> Result<Vec<FftPlan>, Refusal> {
        let own = self.n.as_ref().map(|n| Share { grid: n, parts: &[1; 3][..n.len()], local: n });
        let plans = self.wanted_plans(own.as_ref().unwrap_or(share), run)?;
        plans.iter().try_for_each(|plan| half::check_plan(plan, self.precision(run)))?;
        Ok(plans.into_iter().map(|plan| self.as_outer_axes(plan.shape()).map_or(plan, FftPlan::Cufft)).collect())
    }

    /// cuFFT treats the axes of a strided complex plan as the outer ones of a longer shape, which the tables know.
    fn as_outer_axes(&self, shape: &Shape) -> Option<Shape> {
        const INNER: u64 = 4;
        let applies = self.is_strided() && !shape.kind().is_real() && shape.batch() >= INNER;
        applies
            .then(|| Shape::new(&[shape.n(), &[INNER]].concat(), shape.batch().div_ceil(INNER), shape.kind()).ok())?
    }

    fn wanted_plans(&self, share: &Share, run: &Run) -> Result<Vec<FftPlan>, Refusal> {
        let Share { grid, parts, local } = *share;
        let is_real = self.transform() != Pair::C2c;
        let transforms =
            if is_real { [Transform::RealForward, Transform::RealBackward] } else { [Transform::Complex; 2] };
        let transforms = match self.direction() {
            Direction::Forward => &transforms[..1],
            Direction::Backward => &transforms[1..],
            Direction::Both => &transforms,
        };
        let shape = |n: &[u64], lines: u64, transform| {
            let batch = lines.saturating_mul(self.batch.unwrap_or(1));
            fft_shape(n, batch, transform, self.precision(run))
        };
        if !self.is_local() {
            if parts[1..].iter().any(|&parts| parts > 1) {
                return Err(Refusal::new(
                    "cufftmp_pencils",
                    "cuFFTMp's memory has been measured only for slabs along the first axis.",
                ));
            }
            if grid.iter().take(2).any(|&length| length < run.gpus.into()) {
                return Err(Refusal::new(
                    "cufftmp_too_thin",
                    "cuFFTMp needs at least one point for each rank along both of the first two axes.",
                ));
            }
            return transforms
                .iter()
                .map(|&transform| Ok(FftPlan::Cufftmp(shape(grid, 1, transform)?, run.gpus)))
                .collect();
        }

        // A staged transform takes the whole axes at the end together, and then each earlier axis after a transpose.
        let (first, whole_from) = (self.first_axis(grid.len()), share.first_whole_axis());
        if self.staged == Some(true) && whole_from == grid.len() {
            return Err(Refusal::new("last_axis_split", "A staged transform needs the last axis whole on each rank."));
        }
        let joint = if self.staged == Some(true) { whole_from.max(first) } else { first };
        let mut plans = Vec::new();
        for &transform in transforms {
            plans.push(FftPlan::Cufft(shape(&local[joint..], local[..joint].iter().product(), transform)?));
            let mut extents = local.to_vec();
            if is_real {
                extents[grid.len() - 1] = local[grid.len() - 1] / 2 + 1;
            }
            for (axis, mut extents) in share.transposes(extents, first).into_iter().filter(|_| joint > first) {
                extents[axis] = 1;
                plans.push(FftPlan::Cufft(shape(&[grid[axis]], extents.iter().product(), Transform::Complex)?));
            }
        }
        Ok(plans)
    }
}

/// The lines that transforms are booked on.
pub(super) struct FftLines {
    work: ItemId,
    data: ItemId,
    is_shared: bool,
}

impl FftLines {
    pub fn declare(demand: &mut Demand, all: &[FftEntry<u64>], is_shared: bool) -> Option<Self> {
        let borrows = demand.pool.is_some_and(|(pool, _)| pool.framework.borrows_work_areas());
        let formula = if is_shared || borrows && all.iter().all(|fft| !fft.outside_pool()) {
            "One area, for the plan that needs most"
        } else {
            "One area for each plan"
        };
        let work = (!all.is_empty()).then(|| demand.item("fft_work", "FFT work areas", formula))?;
        let has_data = !all.iter().all(FftEntry::is_local);
        let data = if has_data {
            demand.item("fft_data", "cuFFTMp descriptors", "One slab of the spectrum each")
        } else {
            work
        };
        Some(Self { work, data, is_shared })
    }

    /// Makes the plans of one phase, and gives what they hold. `spaces` are the arrays that also serve as work areas.
    pub fn make_plans(
        &self,
        demand: &mut Demand,
        entries: &[&FftEntry<u64>],
        spaces: &[&Taken],
        share: &Share,
        run: &Run,
    ) -> Result<Vec<BufferId>, Refusal> {
        let allocator = |is_local| if is_local { Allocator::Plain } else { Allocator::Symmetric };
        let borrows = demand.pool.is_some_and(|(pool, _)| pool.framework.borrows_work_areas());
        let (usual, mut held, mut are_local) = (demand.usual_allocator(), Vec::new(), true);
        let (mut sharing, mut sharing_in_pool) = (Area::default(), Area::default());
        let mut in_spaces = BTreeMap::<_, Area>::new();
        for fft in entries {
            let plans = fft.plans(share, run)?;
            let is_pooled = demand.pool.is_some() && fft.is_local() && !fft.outside_pool();
            for &plan in &plans {
                demand.events.push(Event::Plan(plan));
                let mut own = Area::default();
                let area = match fft.space() {
                    Some(space) => in_spaces.entry(space).or_default(),
                    None if is_pooled && (self.is_shared || borrows) => &mut sharing_in_pool,
                    None if self.is_shared => &mut sharing,
                    None => &mut own,
                };
                area.add(plan, fft.allowance(&plan, run));
                own.take(demand, self.work, if is_pooled { usual } else { allocator(fft.is_local()) }, None, &mut held);
            }
            if !fft.is_local() {
                held.push(demand.take(self.data, Allocator::Symmetric, plans[0].slab(), fft.descriptors()));
            }
            are_local &= fft.is_local();
        }
        for (space, area) in in_spaces {
            match spaces.iter().find(|array| array.space == Some(space)) {
                Some(array) => area.take(demand, array.item, array.allocator, Some(array.size), &mut held),
                None => area.take(demand, self.work, usual, None, &mut held),
            }
        }
        sharing_in_pool.take(demand, self.work, usual, None, &mut held);
        sharing.take(demand, self.work, allocator(are_local), None, &mut held);
        Ok(held)
    }
}

/// One work area, which serves each of its plans in turn.
#[derive(Default)]
struct Area {
    plans: Vec<FftPlan>,
    /// The most that one of them may take beyond the tables' figure.
    allowance: Bytes,
}

impl Area {
    fn add(&mut self, plan: FftPlan, allowance: Bytes) {
        self.plans.push(plan);
        self.allowance = self.allowance.max(allowance);
    }

    /// Takes it if any plan uses it. `array` is the size of an array that it doubles as.
    fn take(self, demand: &mut Demand, item: ItemId, from: Allocator, array: Option<Span>, held: &mut Vec<BufferId>) {
        let Self { plans, allowance } = self;
        let size = match array {
            _ if plans.is_empty() => return,
            Some(least) => Size::Shared { least, plans },
            None => Size::WorkArea(plans),
        };
        held.push(demand.take(item, from, size, 1));
        if allowance > Bytes::ZERO {
            held.push(demand.take(item, from, Size::Bounded(Span::up_to(allowance)), 1));
        }
    }
}
