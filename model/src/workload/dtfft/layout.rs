//! How dtFFT arranges its ranks. A 2-D grid is treated as one plane.

use super::{DataType, Settings, TuningEffort};
use crate::{demand::Refusal, factors::dims_create, phrases::extents};

/// On CUDA, dtFFT splits an axis by choice only if each rank keeps this many points of it.
const TILE: u64 = 32;

/// Which axes are transformed together.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    Pencil,
    ZSlab,
    YSlab,
}

#[derive(Clone, Copy)]
pub(super) struct Decomposition<'a> {
    pub is_flat: bool,
    /// Global lengths.
    pub n: [u64; 3],
    /// The length of x that is exchanged: that of the half spectrum for R2C.
    pub cx: u64,
    /// Ranks along y and z while x is whole.
    pub pencils: [u64; 2],
    /// Ranks along each axis as the caller holds the data.
    pub boxes: [u64; 3],
    widths: [Option<&'a [u64]>; 3],
    pub mode: Mode,
}

/// The points of part `index`. The last parts take the remainder.
pub(super) fn share(points: u64, parts: u64, index: u64) -> u64 {
    points / parts + u64::from(index >= parts - points % parts)
}

impl<'a> Decomposition<'a> {
    pub fn new(settings: &'a Settings, ranks: u64) -> Result<Self, Refusal> {
        let padded = |lengths: &[u64]| [0, 1, 2].map(|axis| lengths.get(axis).copied().unwrap_or(1));
        let n = padded(&settings.grid);
        let mut layout = Self {
            is_flat: settings.grid.len() == 2,
            n,
            cx: if settings.transform() == DataType::R2c { n[0] / 2 + 1 } else { n[0] },
            pencils: [ranks, 1],
            boxes: [1, ranks, 1],
            widths: settings.widths(),
            mode: Mode::Pencil,
        };
        for (key, given) in [("process_grid", &settings.process_grid), ("boxes", &settings.boxes)] {
            if let Some(given) = given.as_ref().filter(|given| given.iter().product::<u64>() != ranks) {
                return Err(Refusal::new(
                    "ranks_disagree",
                    format!("`{key}` is {}, which is not {ranks} ranks.", extents(given)),
                ));
            }
        }
        let cartesian = settings.process_grid.as_deref().map(|shape| layout.cartesian(shape)).transpose()?;
        let (z_slab, y_slab) = (settings.z_slab(), settings.y_slab());
        let (pencils, may_slab) = match (settings.boxes.as_deref(), cartesian) {
            (Some(boxes), _) => {
                layout.boxes = padded(boxes);
                (layout.refine(cartesian)?, [true; 2])
            }
            (None, Some(pencils)) => (pencils, [true; 2]),
            (None, None) if layout.is_flat => ([ranks, 1], [false; 2]),
            (None, None) => {
                let (z_fits, y_fits) = (n[2] >= TILE * ranks, layout.cx.min(n[1]) >= TILE * ranks);
                let pencils = match (z_fits, y_fits) {
                    (true, _) if z_slab || !(y_fits && y_slab) => [1, ranks],
                    (_, true) => [ranks, 1],
                    _ => pair(ranks),
                };
                (pencils, [z_fits, y_fits])
            }
        };
        layout.pencils = pencils;
        if settings.boxes.is_none() {
            layout = layout.with_pencils(pencils);
        }
        layout.mode = match pencils {
            _ if layout.is_flat => Mode::Pencil,
            [1, _] if z_slab && may_slab[0] => Mode::ZSlab,
            [_, 1] if y_slab && may_slab[1] => Mode::YSlab,
            _ => Mode::Pencil,
        };
        Ok(layout)
    }

    fn with_pencils(self, pencils: [u64; 2]) -> Self {
        Self { pencils, boxes: [1, pencils[0], pencils[1]], ..self }
    }

    fn cartesian(&self, shape: &[u64]) -> Result<[u64; 2], Refusal> {
        match (shape, self.is_flat) {
            (&[y] | &[1, y], true) => Ok([y, 1]),
            (&[z], false) => Ok([1, z]),
            (&[y, z] | &[1, y, z], false) => Ok([y, z]),
            (&[_, _], true) | (&[_, _, _], false) => Err(Refusal::new(
                "splits_x",
                "dtFFT refuses a process grid that splits x (error 10); for bricks set `boxes`.",
            )),
            _ => Err(Refusal::new("process_grid_axes", "The process grid has more axes than the data (error 9).")),
        }
    }

    /// The pencils that the caller's boxes are reshaped into.
    fn refine(&self, cartesian: Option<[u64; 2]>) -> Result<[u64; 2], Refusal> {
        let [bx, by, bz] = self.boxes;
        let (cy, cz) = (self.width(1, 0), self.width(2, 0));
        let [fy, fz] = match cartesian {
            Some([y, z]) if y.is_multiple_of(by) && z.is_multiple_of(bz) => [y / by, z / bz],
            Some(_) => {
                return Err(Refusal::new(
                    "grid_not_refining",
                    "The process grid does not refine the boxes (error 46).",
                ));
            }
            None if self.is_flat => [bx, 1],
            None if cz > TILE * bx => [1, bx],
            None if cy > TILE * bx => [bx, 1],
            None => (2..=bx.min(cy.min(cz) / TILE))
                .find(|&d| [bx, cy, cz].iter().all(|length| length.is_multiple_of(d)))
                .map_or_else(|| pair(bx), |d| [d.min(bx / d), d.max(bx / d)]),
        };
        Ok([by * fy, bz * fz])
    }

    /// The width of the caller's box `index` along `axis`.
    pub fn width(&self, axis: usize, index: u64) -> u64 {
        match self.widths[axis] {
            Some(widths) => widths[index as usize],
            None => share(self.n[axis], self.boxes[axis], index),
        }
    }

    pub fn has_bricks(&self) -> bool {
        self.boxes[0] > 1
    }

    pub fn process_grid(&self) -> Vec<u64> {
        let [y, z] = self.pencils;
        if self.is_flat { vec![1, y] } else { vec![1, y, z] }
    }

    /// Positions of boxes along `axis` that stand for all of them, the last first.
    pub fn positions(&self, axis: usize) -> Vec<u64> {
        let boxes = self.boxes[axis];
        if self.widths[axis].is_some() {
            return (0..boxes).rev().collect();
        }
        // Shares only grow with the position, and each split has one step.
        let before_step = |points: u64, parts: u64| (parts - points % parts - 1) / (parts / boxes);
        let later = match axis {
            0 => 0,
            1 => before_step(self.cx, self.pencils[0]),
            _ => before_step(self.n[1], self.pencils[1]),
        };
        let mut positions = vec![boxes - 1, before_step(self.n[axis], boxes), later];
        positions.sort_unstable_by(|a, b| b.cmp(a));
        positions.dedup();
        positions
    }

    /// The layouts that tuning times, if it times any but this one.
    pub fn candidates(&self, settings: &Settings) -> Vec<Self> {
        let is_free = settings.process_grid.is_none() && settings.boxes.is_none();
        let ranks = self.pencils[0] * self.pencils[1];
        if settings.effort() == TuningEffort::Estimate
            || self.is_flat
            || self.mode != Mode::Pencil
            || !is_free
            || ranks == 1
        {
            return Vec::new();
        }
        let [_, ny, nz] = self.n;
        let divisors = (1..=ranks.isqrt()).filter(|&divisor| ranks.is_multiple_of(divisor));
        let grids = divisors.flat_map(|divisor| [[divisor, ranks / divisor], [ranks / divisor, divisor]]);
        grids.filter(|&[y, z]| y <= self.cx.min(ny) && z <= ny.min(nz)).map(|grid| self.with_pencils(grid)).collect()
    }
}

fn pair(ranks: u64) -> [u64; 2] {
    let dims = dims_create(ranks, 2);
    [dims[0], dims[1]]
}
