//! An `[[array]]` entry.

use std::sync::Arc;

use serde::Deserialize;

use super::{data, description::FormulaText, entries::UNCERTAINTY, share::Share};
use crate::{
    Bytes, Demand, Grid, InputError, Precision, Risk, Span,
    demand::{AddedLine, Allocator, BufferId, ItemId, Size, Working},
    formula::{Factor, Formula},
    keys::{keys, words},
    limits::{self, check_text},
    phrases,
    run::Run,
    workload::{checks::check_entry, phase::Phase},
};

/// A size with no unit is likely to be meant in MiB or GiB below this.
const LEAST_BARE_SIZE: u64 = 4096;

/// What comes between a size and its formula in a line.
const WHICH_IS: &str = ", which is ";

/// What an array's size depends on beside its own keys.
pub(super) struct Setting<'a> {
    pub share: &'a Share<'a>,
    /// The plan's halo.
    pub halo: Option<u64>,
    /// The first axis that transposes make whole, if there may be any.
    pub transposed_from: Option<usize>,
    pub run: &'a Run,
}

keys! {
    /// Its numbers are texts, then formulas, and then one rank's values.
    #[derive(Clone, Debug, Deserialize)]
    pub(super) struct ArrayEntry<N> {
        /// Its line in the estimate.
        #[key("Name")]
        pub name: Option<String>,
        /// Spectral is the half spectrum of a real array.
        #[key("Kind", default = Values::Real)]
        kind: Option<Values>,
        /// How many such arrays.
        #[key("Count", unset = "1")]
        count: Option<N>,
        /// For structs, masks and the like, in place of one value.
        #[key("Bytes per point")]
        bytes_per_point: Option<N>,
        /// The bytes of one array on one rank: like 2GiB, or a formula.
        #[key("Size", unset = "the rank's part of the grid")]
        size: Option<N>,
        /// The least that one array takes, if its size is not certain.
        #[key("At least")]
        low: Option<N>,
        /// The most that one array takes, if its size is not certain.
        #[key("At most")]
        high: Option<N>,
        /// Those of all ranks together, in place of the grid's points.
        #[key("Particles")]
        particles: Option<N>,
        /// How far the fullest rank's particles are above the mean.
        #[key("Imbalance (%)")]
        imbalance: Option<N>,
        /// The width of its reals.
        #[key("Precision", unset = "the plan's")]
        precision: Option<Precision>,
        /// Ghost points at both ends of every axis.
        #[key("Halo", unset = "the plan's, or none for a spectral array")]
        halo: Option<N>,
        /// Pads a real array's last axis to hold its half spectrum.
        #[key("Transformed in place", default = false)]
        in_place: Option<bool>,
        /// The last axis is rounded up to a multiple of this many points.
        #[key("Pad rows to")]
        pad_to: Option<N>,
        /// cudaMalloc, cudaMallocManaged, nvshmem_malloc, ncclMemAlloc or cudaMallocAsync.
        #[key("Allocator", unset = "the pool, or else plain")]
        allocator: Option<ArrayAllocator>,
        /// It competes for what the pool leaves.
        #[key("Outside the pool", default = false)]
        outside_pool: Option<bool>,
        /// Where it lives.
        #[key("Memory", default = Location::Device)]
        memory: Option<Location>,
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
        pub index: usize,
        /// What its line says after the value of its `size`, if it has one.
        after_size: Option<Arc<str>>,
        /// Whether an earlier entry has its name.
        pub may_repeat_name: bool,
        /// A key whose size is a small number with no unit, and that number.
        bare: Option<(&'static str, u64)>,
    }
}

/// What one array asks for.
#[derive(Clone, Copy)]
pub(super) struct Taken<'a> {
    pub item: ItemId,
    pub allocator: Allocator,
    pub size: Span,
    pub count: u64,
    pub space: Option<&'a str>,
}

words! {
    enum Values {
        Real = "real",
        Complex = "complex",
        Spectral = "spectral",
    }
}

words! {
    enum ArrayAllocator {
        Plain = "plain",
        Managed = "managed",
        Symmetric = "symmetric",
        Nccl = "nccl",
        Async = "async",
    }
}

words! {
    enum Location {
        Device = "device",
        Host = "host",
    }
}

impl<N> ArrayEntry<N> {
    /// The same with each number, given with its key, in its next form.
    pub fn try_map<M, E>(&self, mut next: impl FnMut(&'static str, &N) -> Result<M, E>) -> Result<ArrayEntry<M>, E> {
        let mut next = |key, number: &Option<N>| number.as_ref().map(|number| next(key, number)).transpose();
        Ok(ArrayEntry {
            index: self.index,
            after_size: self.after_size.clone(),
            may_repeat_name: self.may_repeat_name,
            bare: self.bare,
            when: next("when", &self.when)?,
            repeat: next("repeat", &self.repeat)?,
            name: self.name.clone(),
            kind: self.kind,
            count: next("count", &self.count)?,
            bytes_per_point: next("bytes_per_point", &self.bytes_per_point)?,
            size: next("size", &self.size)?,
            low: next("low", &self.low)?,
            high: next("high", &self.high)?,
            particles: next("particles", &self.particles)?,
            imbalance: next("imbalance", &self.imbalance)?,
            precision: self.precision,
            halo: next("halo", &self.halo)?,
            in_place: self.in_place,
            pad_to: next("pad_to", &self.pad_to)?,
            allocator: self.allocator,
            outside_pool: self.outside_pool,
            memory: self.memory,
            space: self.space.clone(),
            phase: self.phase.clone(),
        })
    }

    /// As the entry `index` of a plan, where it is `written` so.
    pub fn placed(self, index: usize, written: &ArrayEntry<FormulaText>) -> Result<Self, InputError> {
        let rule = |holds: bool, message: &str| if holds { Ok(0) } else { Err(InputError::new(message)) };
        let is_particles = self.particles.is_some();
        let outcomes = [
            ("name", check_text(self.name.as_deref())),
            ("phase", check_text(self.phase.as_deref())),
            ("space", check_text(self.space.as_deref())),
            (
                "space",
                rule(!self.is_on_host() || self.space.is_none(), "host arrays share none; give one the larger size"),
            ),
            ("allocator", rule(!self.is_on_host() || self.allocator.is_none(), "an array on the host has none")),
            (
                "particles",
                rule(!is_particles || self.size.is_none(), "give `bytes_per_point` for one particle, not `size`"),
            ),
            ("imbalance", rule(is_particles || self.imbalance.is_none(), "only an array with `particles` has one")),
        ];
        let after_size = written.size.as_ref().map(|size| size.0.trim()).map(|size| {
            let is_formula = size.starts_with(char::is_alphabetic) || size.contains(['*', '+', '-', '/', '(']);
            if is_formula { format!("{WHICH_IS}{size}").into() } else { Arc::default() }
        });
        let bare = [("size", &written.size), ("high", &written.high)].into_iter().find_map(|(key, size)| {
            Some((key, size.as_ref()?.0.trim().parse().ok().filter(|size| (1..LEAST_BARE_SIZE).contains(size))?))
        });
        check_entry("array", index, outcomes).map(|()| Self { index, after_size, bare, ..self })
    }

    pub fn phase(&self) -> Phase<'_> {
        Phase::of(self.phase.as_deref())
    }

    pub fn is_on_host(&self) -> bool {
        self.memory() == Location::Host
    }

    /// Whether it stands for what a framework loads beside its pool.
    pub fn is_kernels(&self) -> bool {
        self.name.as_deref() == Some("kernels")
    }

    pub fn is_symmetric(&self) -> bool {
        self.allocator == Some(ArrayAllocator::Symmetric)
    }

    pub fn is_spectral(&self) -> bool {
        self.kind() == Values::Spectral
    }

    /// Whether its allocator keeps the memory once it is freed.
    pub fn is_on_a_heap(&self) -> bool {
        matches!(self.allocator, Some(ArrayAllocator::Symmetric | ArrayAllocator::Async))
    }

    /// Whether it lies over this rank's part of the grid.
    pub fn follows_split(&self) -> bool {
        self.size.is_none() && self.particles.is_none()
    }
}

impl ArrayEntry<Formula> {
    /// Those of its formulas that its bytes follow in a straight line.
    pub fn factors(&self) -> impl Iterator<Item = (Formula, Factor)> {
        let sizes = [self.size, self.low, self.high, self.bytes_per_point].into_iter().flatten();
        sizes.map(|size| (size, Factor::Size)).chain(self.count.map(|count| (count, Factor::Count)))
    }
}

impl ArrayEntry<u64> {
    fn count(&self) -> u64 {
        self.count.unwrap_or(1)
    }

    fn point(&self, run: &Run) -> Bytes {
        let precision = self.precision.unwrap_or(run.precision);
        let value = if self.kind() == Values::Real { precision.real() } else { precision.complex() };
        self.bytes_per_point.map_or(value, Bytes::new)
    }

    pub fn takes_gpu_memory(&self) -> bool {
        let is_empty = self.size.map_or(self.particles == Some(0) || self.bytes_per_point == Some(0), |size| size == 0);
        !self.is_on_host() && self.count() > 0 && (!is_empty || self.low.max(self.high) > Some(0))
    }

    /// A key that was likely meant to make it larger, and that its `size` overrides.
    fn overridden_key(&self) -> Option<&'static str> {
        // A size like `2GiB` is plainly all of it.
        let formula = self.after_size.as_deref()?.strip_prefix(WHICH_IS);
        let counts_points = formula
            .is_some_and(|text| !text.contains("real") && !text.starts_with(|first: char| first.is_ascii_digit()));
        let keys = [
            ("bytes_per_point", self.bytes_per_point.is_some()),
            ("halo", formula.is_some() && self.halo > Some(0)),
            ("pad_to", formula.is_some() && self.pad_to > Some(1)),
            ("in_place", formula.is_some() && self.in_place == Some(true)),
            ("kind", counts_points && self.kind.is_some()),
            ("precision", counts_points && self.precision.is_some()),
        ];
        keys.into_iter().find(|(_, is_overridden)| *is_overridden).map(|(key, _)| key)
    }

    pub fn check(&self) -> Result<(), InputError> {
        let outcomes = [
            ("repeat", limits::LEVELS.check(self.repeat.unwrap_or(1))),
            ("count", limits::BUFFERS.check(self.count())),
            ("halo", limits::AXIS_LENGTH.check(self.halo.unwrap_or(0))),
            ("pad_to", limits::AXIS_LENGTH.check_positive(self.pad_to.unwrap_or(1))),
        ];
        check_entry("array", self.index, outcomes)
    }

    /// The risk that its `size` has lost its unit or overrides a key, or that its particles gather on few ranks.
    pub fn risk(&self, run: &Run) -> Option<Risk> {
        let key = |name| format!("array.{}.{name}", self.index);
        if self.particles > Some(0) && self.imbalance.is_none() && run.gpus > 1 {
            let message = "Particles are taken to be shared evenly, which they seldom are. Say by how many percent the \
                           fullest rank is above the mean.";
            return Some(Risk::new("particle_imbalance", message).settled_by(key("imbalance")));
        }
        if let Some(name) = self.overridden_key() {
            let message = format!(
                "`size` is all the bytes of one array, so `{name}` has no effect. Work it into `size`, or remove one of them."
            );
            return Some(Risk::new("size_overrides", message).settled_by(key(name)));
        }
        let (name, size) = self.bare?;
        let message = format!(
            "`{name} = {size}` has no unit, so it is taken as {size} bytes. Write `{size}GiB`, `{size}MiB` or `{size}B`."
        );
        Some(Risk::new("bare_size", message).settled_by(key(name)))
    }

    /// Declares the one line of an entry's `levels`, and gives what each asks for. The demand's first `fixed` lines
    /// are no array's.
    pub fn declare<'a>(
        levels: &'a [Self],
        demand: &mut Demand,
        fixed: usize,
        setting: &Setting,
        taken: &mut Vec<Taken<'a>>,
    ) {
        let Some(first @ Self { index, .. }) = levels.first() else { return };
        let own = first.name.as_ref().filter(|name| !name.trim().is_empty());
        let name = own.cloned().unwrap_or_else(|| format!("Array {index}"));
        let is_taken = AddedLine::WORDS.contains(&name.as_str())
            || ["fft_work", "fft_data", data::ID, UNCERTAINTY].contains(&name.as_str())
            || name.starts_with("array.");
        let earlier = if first.may_repeat_name { &demand.items } else { &demand.items[..fixed] };
        let is_repeated = earlier.iter().any(|item| item.id == name);
        let id = if own.is_none() || is_taken || is_repeated { format!("array.{index}") } else { name.clone() };
        let item = demand.item(id, name, first.explained(levels.len(), setting));
        taken.extend(levels.iter().map(|array| array.taken(item, demand.usual_allocator(), setting)));
    }

    fn size(&self, setting: &Setting) -> Bytes {
        match (self.size, self.own_particles(setting.run)) {
            (Some(size), _) => Bytes::new(size),
            (_, Some(particles)) => self.point(setting.run) * particles,
            _ => self.extents(setting).iter().fold(self.point(setting.run), |size, &extent| size * extent),
        }
    }

    fn explained(&self, levels: usize, setting: &Setting) -> Working {
        let mut rest = if levels > 1 { format!(" on the first of {levels} levels") } else { String::new() };
        rest.extend(self.space.iter().flat_map(|space| ["; the largest in the space `", space, "` is counted"]));
        rest.extend(
            self.phase().name().iter().flat_map(|phase| [", during ", phase, "; counted as far as that is the peak"]),
        );
        let (count, point) = (self.count(), self.point(setting.run));
        match (&self.after_size, self.own_particles(setting.run)) {
            (Some(words), _) if rest.is_empty() => Working::Times(count, self.size(setting), words.clone()),
            (Some(words), _) => Working::Times(count, self.size(setting), [&**words, &rest].concat().into()),
            (_, Some(particles)) => {
                format!("{count} × {particles} particles on the fullest rank × {point}{rest}").into()
            }
            _ => format!("{count} × ({}) points × {point}{rest}", phrases::extents(&self.extents(setting))).into(),
        }
    }

    /// Those of the fullest rank.
    fn own_particles(&self, run: &Run) -> Option<u64> {
        let all = self.particles?;
        let percent = u128::from(self.imbalance.unwrap_or(0)) + 100;
        let own = u128::from(all).saturating_mul(percent).div_ceil(u128::from(run.gpus.max(1)) * 100);
        Some(own.min(all.into()) as u64)
    }

    /// Its extents in the layout that takes the most: as the grid is split, or after a transpose.
    fn extents(&self, setting: &Setting) -> Vec<u64> {
        let Setting { share, halo, transposed_from, .. } = *setting;
        let last = share.local.len() - 1;
        let is_padded = self.in_place() && self.kind() == Values::Real;
        let mut values = share.local.to_vec();
        if self.is_spectral() || is_padded {
            values[last] = values[last] / 2 + 1;
        }
        let is_transformed = is_padded || self.kind() != Values::Real;
        let transposed =
            transposed_from.filter(|_| is_transformed).map(|first| share.transposes(values.clone(), first));
        let finish = |mut extents: Vec<u64>, halo: u64| {
            extents[last] *= 1 + u64::from(is_padded);
            extents.iter_mut().for_each(|extent| *extent += 2 * halo);
            extents[last] = extents[last].next_multiple_of(self.pad_to.unwrap_or(1));
            extents
        };
        let split = finish(values, self.halo.or(halo.filter(|_| !self.is_spectral())).unwrap_or(0));
        let spectral_halo = self.halo.filter(|_| self.is_spectral()).unwrap_or(0);
        let transposed = transposed.into_iter().flatten().map(|(_, extents)| finish(extents, spectral_halo));
        let points = |extents: &[u64]| extents.iter().fold(1u64, |points, &extent| points.saturating_mul(extent));
        transposed.fold(split, |most, next| if points(&next) > points(&most) { next } else { most })
    }

    fn taken(&self, item: ItemId, usual: Allocator, setting: &Setting) -> Taken<'_> {
        let allocator = match self.allocator {
            None if self.is_on_host() => Allocator::Host,
            None if !self.outside_pool() => usual,
            None | Some(ArrayAllocator::Plain) => Allocator::Plain,
            Some(ArrayAllocator::Managed) => Allocator::Managed,
            Some(ArrayAllocator::Symmetric) => Allocator::Symmetric,
            Some(ArrayAllocator::Nccl) => Allocator::Nccl,
            Some(ArrayAllocator::Async) => Allocator::Async,
        };
        let size = self.size(setting).max(Bytes::new(self.low.unwrap_or(0)));
        let size = Span::new(self.low.map_or(size, Bytes::new), size, self.high.map_or(size, Bytes::new));
        Taken { item, allocator, size, count: self.count(), space: self.space.as_deref() }
    }

    /// What all ranks together hold of it for the whole run, at the least.
    pub fn least_bytes(&self, grid: &Grid, run: &Run) -> Bytes {
        match self.kind {
            _ if self.phase() != Phase::WholeRun || !self.follows_split() || self.is_on_host() => Bytes::ZERO,
            _ if self.when == Some(0) || self.repeat == Some(0) || self.space.is_some() || self.low.is_some() => {
                Bytes::ZERO
            }
            Some(Values::Spectral) => self.point(run) * (grid.points() / 2) * self.count(),
            _ => self.point(run) * grid.points() * self.count(),
        }
    }
}

impl Taken<'_> {
    pub fn take(&self, demand: &mut Demand) -> BufferId {
        demand.take(self.item, self.allocator, Size::within(self.size), self.count)
    }
}
