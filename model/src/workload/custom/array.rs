//! An `[[array]]` entry.

use serde::{Deserialize, Serialize};

use super::Share;
use crate::{
    Bytes, Demand, Grid, InputError, Precision,
    demand::{Allocator, BufferId, ItemId},
    limits::{self, check_text},
    phrases,
    plan::Run,
    pricing::is_shared_line,
    workload::{checks::check_entry, phase::Phase},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Array {
    name: Option<String>,
    kind: Option<Kind>,
    count: Option<u64>,
    bytes_per_point: Option<u64>,
    size: Option<String>,
    precision: Option<Precision>,
    halo: Option<u64>,
    in_place: Option<bool>,
    pad_to: Option<u64>,
    allocator: Option<Source>,
    phase: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    #[default]
    Real,
    Complex,
    Spectral,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Source {
    Plain,
    Managed,
    Symmetric,
    Nccl,
    Async,
}

impl Array {
    pub fn phase(&self) -> Phase<'_> {
        Phase::of(self.phase.as_deref())
    }

    fn count(&self) -> u64 {
        self.count.unwrap_or(1)
    }

    fn fixed_size(&self) -> Result<Option<Bytes>, InputError> {
        self.size.as_deref().map(str::parse).transpose()
    }

    fn point(&self, run: &Run) -> Bytes {
        let precision = self.precision.unwrap_or(run.precision);
        let value = if self.kind.unwrap_or_default() == Kind::Real { precision.real() } else { precision.complex() };
        self.bytes_per_point.map_or(value, Bytes::new)
    }

    pub fn check(&self, index: usize) -> Result<(), InputError> {
        let outcomes = [
            ("name", check_text(self.name.as_deref())),
            ("phase", check_text(self.phase.as_deref())),
            ("count", limits::BUFFERS.check(self.count())),
            ("halo", limits::AXIS_LENGTH.check(self.halo.unwrap_or(0))),
            ("pad_to", limits::AXIS_LENGTH.check_positive(self.pad_to.unwrap_or(1))),
            ("size", self.fixed_size().map(|_| 0)),
        ];
        check_entry("array", index, outcomes)
    }

    /// Declares its line, and gives the size of one array. `halo` is the plan's.
    pub fn declare(
        &self,
        index: usize,
        demand: &mut Demand,
        share: &Share,
        halo: Option<u64>,
        run: &Run,
    ) -> (ItemId, Bytes) {
        let (size, each) = match self.fixed_size() {
            Ok(Some(size)) => (size, size.to_string()),
            _ => {
                let (extents, point) = (self.extents(share, halo), self.point(run));
                (
                    extents.iter().fold(point, |size, &extent| size * extent),
                    format!("({}) points × {point}", phrases::extents(&extents)),
                )
            }
        };
        let name = self.name.clone().unwrap_or_else(|| format!("Array {index}"));
        let is_taken =
            is_shared_line(&name) || ["fft_work", "fft_data"].contains(&name.as_str()) || name.starts_with("array.");
        let is_repeated = demand.items.iter().any(|item| item.id == name);
        let id = if self.name.is_none() || is_taken || is_repeated { format!("array.{index}") } else { name.clone() };
        let when = self
            .phase()
            .name()
            .map_or(String::new(), |phase| format!(", during {phase}; counted as far as that is the peak"));
        (demand.item(id, name, format!("{} × {each}{when}", self.count())), size)
    }

    fn extents(&self, share: &Share, halo: Option<u64>) -> Vec<u64> {
        let is_spectral = self.kind == Some(Kind::Spectral);
        let mut extents = share.local.to_vec();
        let last = extents.len() - 1;
        if is_spectral {
            extents[last] = extents[last] / 2 + 1;
        } else if self.in_place == Some(true) && self.kind != Some(Kind::Complex) {
            extents[last] = 2 * (extents[last] / 2 + 1);
        }
        let halo = self.halo.or(halo.filter(|_| !is_spectral)).unwrap_or(0);
        extents.iter_mut().for_each(|extent| *extent += 2 * halo);
        extents[last] = extents[last].next_multiple_of(self.pad_to.unwrap_or(1));
        extents
    }

    pub fn take(&self, demand: &mut Demand, item: ItemId, size: Bytes) -> BufferId {
        let allocator = match self.allocator {
            None | Some(Source::Plain) => Allocator::Plain,
            Some(Source::Managed) => Allocator::Managed,
            Some(Source::Symmetric) => Allocator::Symmetric,
            Some(Source::Nccl) => Allocator::Nccl,
            Some(Source::Async) => Allocator::Async,
        };
        demand.take(item, allocator, size, self.count())
    }

    /// What all ranks together hold of it for the whole run, at the least.
    pub fn least_bytes(&self, grid: &Grid, run: &Run) -> Bytes {
        match self.kind {
            _ if self.phase() != Phase::WholeRun || self.size.is_some() => Bytes::ZERO,
            Some(Kind::Spectral) => self.point(run) * (grid.points() / 2) * self.count(),
            _ => self.point(run) * grid.points() * self.count(),
        }
    }
}
