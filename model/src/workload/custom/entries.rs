//! One rank's arrays and transforms as plain numbers, and the demand that they make.

use super::{
    array::{ArrayEntry, Setting, Taken},
    data::{self, Data},
    description::Description,
    fft::{FftEntry, FftLines},
    share::Share,
};
use crate::{
    Bytes, Demand, Grid, Risk, Span,
    demand::{Allocator, Handle, Refusal, Size},
    pool::Pool,
    run::Run,
    workload::{checks::short_line, phase::Phase},
};

/// The id of the line for what a description may have left out.
pub(super) const UNCERTAINTY: &str = "uncertainty";

/// A phase with the places of its entries, where the FFTs count on from the arrays.
type Group<'a> = (Phase<'a>, Vec<usize>);

pub(super) struct Entries<'a> {
    pub description: &'a Description,
    pub pool: Option<Pool>,
    pub arrays: Vec<ArrayEntry<u64>>,
    pub ffts: Vec<FftEntry<u64>>,
    pub halo: Option<u64>,
    pub nccl_communicators: u64,
    pub stack_bytes: Option<u64>,
}

impl Entries<'_> {
    pub fn grouped(&self) -> Vec<Group<'_>> {
        let phases = self.arrays.iter().map(ArrayEntry::phase).chain(self.ffts.iter().map(FftEntry::phase));
        let mut grouped = self.description.phases().group(phases.zip(0..));
        // A heap never shrinks. Unless their order is given, the phases that grow one may come before any other.
        if self.description.written.phases.is_none() {
            let keeps_memory = |entry: &usize| match self.arrays.get(*entry) {
                Some(array) => array.is_on_a_heap(),
                None => !self.ffts[entry - self.arrays.len()].is_local(),
            };
            grouped[1..].sort_by_key(|(_, entries)| !entries.iter().any(keeps_memory));
        }
        grouped
    }

    /// The first axis that a transform over the whole grid makes whole, if the plan may have one.
    fn first_transposed_axis(&self, axes: usize) -> Option<usize> {
        let global = self.ffts.iter().filter(|fft| fft.follows_split() && !fft.is_own_part());
        let is_implied = self.ffts.is_empty() && self.arrays.iter().any(ArrayEntry::is_spectral);
        global.map(|fft| fft.first_axis(axes)).min().or(is_implied.then_some(0))
    }

    /// What the plan may have been meant to say otherwise. A few entries of each kind stand for all.
    pub fn risks(&self, grid: &Grid, parts: &[u64], run: &Run) -> Vec<Risk> {
        const MOST_OF_A_KIND: usize = 8;
        let Description { arrays, ffts, .. } = self.description;
        let sizes = self.arrays.iter().filter_map(|array| array.risk(run)).take(MOST_OF_A_KIND);
        let kinds = self.ffts.iter().filter_map(|fft| fft.risk(parts)).take(MOST_OF_A_KIND);
        // Many lines at once are an everyday use of a short one.
        let is_batched = self.ffts.iter().any(FftEntry::is_batched);
        let follows_grid = ffts.iter().any(FftEntry::follows_split) || arrays.iter().any(ArrayEntry::follows_split);
        let line = short_line(grid).filter(|_| !is_batched && follows_grid);
        line.into_iter().chain(sizes).chain(kinds).collect()
    }

    pub fn demand(&self, grouped: &[Group], share: &Share, run: &Run) -> Result<Demand, Refusal> {
        let mut demand = Demand::new(share.parts.to_vec(), share.local.to_vec());
        match self.pool {
            Some(pool) if self.arrays.iter().any(ArrayEntry::is_kernels) => demand.use_bare_pool(pool),
            Some(pool) => demand.use_pool(pool),
            None => {}
        }
        if self.description.arrays.iter().any(ArrayEntry::is_on_host) {
            demand.use_host();
        }
        let transposed_from = self.first_transposed_axis(share.grid.len());
        let setting = Setting { share, halo: self.halo, transposed_from, run };
        let levels = self.arrays.chunk_by(|array, next| array.index == next.index);
        let (fixed, mut taken) = (demand.items.len(), Vec::with_capacity(self.arrays.len()));
        demand.items.reserve(self.arrays.len() + 4);
        demand.events.reserve(self.arrays.len() + 4 * self.ffts.len() + 4);
        levels.for_each(|levels| ArrayEntry::declare(levels, &mut demand, fixed, &setting, &mut taken));
        let lines = FftLines::declare(&mut demand, &self.ffts, self.description.written.shared_work_area());
        self.open_handles(&mut demand, run);

        let phases = grouped.iter().map(|(phase, entries)| {
            let arrays = merge_spaces(entries.iter().filter_map(|&entry| taken.get(entry).copied()));
            let ffts = entries.iter().filter_map(|entry| self.ffts.get(entry.checked_sub(taken.len())?));
            (*phase, arrays, ffts.collect::<Vec<_>>())
        });
        let phases: Vec<_> = phases.collect();
        let listed = |arrays: &[Taken], on_host: bool| {
            let there = arrays.iter().filter(|array| (array.allocator == Allocator::Host) == on_host);
            there.map(|array| array.size.expected() * array.count).sum::<Bytes>()
        };
        let mut data = Vec::new();
        for (_, arrays, ffts) in phases.iter().filter(|_| lines.is_some()) {
            data.push(Data::new(listed(arrays, false), ffts, share, run)?);
        }
        let unlisted = data::unlisted(&mut demand, &data);
        if let Some((percent, ((_, lasting, _), passing))) =
            self.description.written.uncertainty.zip(phases.split_first())
        {
            for (id, allocator) in [(UNCERTAINTY, demand.usual_allocator()), ("host_uncertainty", Allocator::Host)] {
                let listed = |arrays| listed(arrays, allocator == Allocator::Host);
                let most =
                    listed(lasting) + passing.iter().map(|(_, arrays, _)| listed(arrays)).max().unwrap_or_default();
                if most > Bytes::ZERO {
                    let item = demand.item(id, "What may be left out", format!("Up to {percent}% of the arrays"));
                    let size = Span::up_to(most.scale(percent, 100));
                    demand.take(item, allocator, Size::Bounded(size), 1);
                }
            }
        }
        for (place, (phase, arrays, ffts)) in phases.iter().enumerate() {
            let holds_work =
                |array: &&Taken| array.space.is_some() && ffts.iter().any(|fft| fft.space() == array.space);
            let (spaces, apart): (Vec<&Taken>, Vec<&Taken>) = arrays.iter().partition(holds_work);
            let mut held: Vec<_> = apart.into_iter().map(|array| array.take(&mut demand)).collect();
            held.extend(unlisted.as_ref().and_then(|unlisted| unlisted.take(&mut demand, place)));
            if let Some(lines) = &lines {
                held.extend(lines.make_plans(&mut demand, ffts, &spaces, share, run)?);
            }
            if *phase != Phase::WholeRun {
                held.into_iter().for_each(|buffer| demand.release(buffer));
            }
        }
        Ok(demand)
    }

    fn open_handles(&self, demand: &mut Demand, run: &Run) {
        let written = &self.description.written;
        let handles = [
            (Handle::Cublas, u64::from(written.cublas())),
            (Handle::Cusparse, u64::from(written.cusparse())),
            (Handle::Nccl(run.gpus), self.nccl_communicators),
            (Handle::Mpi, u64::from(run.gpus > 1 && written.cuda_aware_mpi())),
            (Handle::Stack(Bytes::new(self.stack_bytes.unwrap_or(0)).into()), u64::from(self.stack_bytes.is_some())),
        ];
        for (handle, count) in handles {
            (0..count).for_each(|_| demand.open(handle));
        }
    }
}

/// The arrays of one phase, with those that share a space as one allocation on the line of the largest.
fn merge_spaces<'a>(arrays: impl Iterator<Item = Taken<'a>>) -> Vec<Taken<'a>> {
    let mut merged: Vec<Taken> = Vec::with_capacity(arrays.size_hint().1.unwrap_or(0));
    for array in arrays {
        if array.space.is_none() {
            merged.push(array);
            continue;
        }
        let whole = Taken { size: array.size.map(|size| size * array.count), count: 1, ..array };
        match merged.iter_mut().find(|earlier| earlier.space == array.space) {
            Some(earlier) => {
                let largest = if whole.size.expected() > earlier.size.expected() { whole } else { *earlier };
                *earlier = Taken { size: earlier.size.larger(whole.size), ..largest };
            }
            None => merged.push(whole),
        }
    }
    merged
}
