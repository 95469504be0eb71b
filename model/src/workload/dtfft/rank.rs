//! One rank's volumes, and the ranks that may be the fullest.

use super::{
    DataType, Settings,
    layout::{Decomposition, Mode, share},
};
use crate::fft::is_bluestein;

/// Up to this length, Bluestein's algorithm costs no memory.
const SHORT_LENGTH: u64 = 2048;

/// One rank's share, in values.
#[derive(Clone, Copy)]
pub(super) struct Rank {
    /// The extents of its X pencil, before any transform.
    pub local: [u64; 3],
    /// The largest of its pencils, in exchanged values.
    pub pencil: u64,
    /// The caller's brick and the X pencil, in input values. Zero without bricks.
    pub brick: u64,
    pub reshaped_input: u64,
    /// The spectral brick and the last pencil, in exchanged values. Zero without bricks.
    pub spectral_brick: u64,
    pub reshaped_output: u64,
    /// The batch of each stage's FFT plan, or zero where the stage has no plan of its own.
    pub batches: [u64; 3],
    /// Whether dtFFT mistakes a complex stage for the real one.
    pub loses_real_plan: bool,
}

impl Rank {
    fn new(settings: &Settings, layout: &Decomposition, [bx, by, bz]: [u64; 3]) -> Self {
        let Decomposition { n: [nx, ny, nz], cx, pencils: [p2, p3], boxes, .. } = *layout;
        let (fy, fz) = (p2 / boxes[1], p3 / boxes[2]);
        let (i, j) = (by * fy + bx / fz, bz * fz + bx % fz);
        let own = [layout.width(0, bx), layout.width(1, by), layout.width(2, bz)];
        let (y, z) = (share(own[1], fy, bx / fz), share(own[2], fz, bx % fz));
        let (x, later_y) = (share(cx, p2, i), share(ny, p3, j));
        let lines = [y * z, z * x, if layout.is_flat { 0 } else { x * later_y }];
        let lengths = [cx, ny, nz];
        let volumes = [0, 1, 2].map(|stage| lengths[stage] * lines[stage]);

        let alike = |a: usize, b: usize| lengths[a] == lengths[b] && lines[a] == lines[b] && lines[a] > 0;
        let is_real = settings.transform() == DataType::R2c;
        let batches = match layout.mode {
            _ if !settings.uses_cufft() => [0; 3],
            Mode::ZSlab => [z, 0, lines[2]],
            Mode::YSlab => [lines[0], x, 0],
            // A stage borrows the slot of the latest one like it, which is empty if that one borrowed too.
            Mode::Pencil => {
                let y_borrows = alike(0, 1) && !is_real;
                let z_borrows = if alike(1, 2) { !y_borrows } else { alike(0, 2) && !is_real };
                [lines[0], if y_borrows { 0 } else { lines[1] }, if z_borrows { 0 } else { lines[2] }]
            }
        };
        let mut rank = Self {
            local: [nx, y, z],
            pencil: volumes.into_iter().max().unwrap_or(0),
            brick: 0,
            reshaped_input: 0,
            spectral_brick: 0,
            reshaped_output: 0,
            batches,
            loses_real_plan: is_real
                && settings.uses_cufft()
                && layout.mode == Mode::Pencil
                && (alike(0, 1) || alike(0, 2)),
        };
        if layout.has_bricks() {
            rank.brick = own.iter().product();
            rank.reshaped_input = rank.brick.max(nx * lines[0]);
            let (run, last) = if layout.is_flat { (boxes[1], 1) } else { (boxes[2], 2) };
            rank.spectral_brick = match layout.is_flat {
                true => share(ny, run, i % run) * shares_of_run(cx, p2, i, run),
                false => share(nz, run, j % run) * x * shares_of_run(ny, p3, j, run),
            };
            rank.reshaped_output = if run > 1 { rank.spectral_brick.max(volumes[last]) } else { 0 };
        }
        rank
    }

    /// Every kind of rank in `layout`, some more than once.
    pub fn all(settings: &Settings, layout: &Decomposition) -> Vec<Self> {
        let [along_x, along_y, along_z] = [0, 1, 2].map(|axis| layout.positions(axis));
        let mut ranks = Vec::new();
        for &x in &along_x {
            for &y in &along_y {
                ranks.extend(along_z.iter().map(|&z| Self::new(settings, layout, [x, y, z])));
            }
        }
        ranks
    }

    fn volumes(&self) -> [u64; 5] {
        [self.pencil, self.brick, self.reshaped_input, self.spectral_brick, self.reshaped_output]
    }

    /// Whether `other` cannot cost more. A smaller batch can, since cuFFT may treat it as an axis.
    pub fn covers(&self, other: &Self) -> bool {
        let is_awkward = |batch| batch > SHORT_LENGTH && is_bluestein(batch);
        let mut batches = self.batches.into_iter().zip(other.batches);
        self.volumes().into_iter().zip(other.volumes()).all(|(own, other)| own >= other)
            && batches.all(|(own, other)| own == other || own > other && (!is_awkward(other) || is_awkward(own)))
    }

    /// A rank with the larger of each figure.
    pub fn envelope(self, other: Self) -> Self {
        Self {
            local: if other.pencil > self.pencil { other.local } else { self.local },
            pencil: self.pencil.max(other.pencil),
            brick: self.brick.max(other.brick),
            reshaped_input: self.reshaped_input.max(other.reshaped_input),
            spectral_brick: self.spectral_brick.max(other.spectral_brick),
            reshaped_output: self.reshaped_output.max(other.reshaped_output),
            batches: [0, 1, 2].map(|stage| self.batches[stage].max(other.batches[stage])),
            loses_real_plan: self.loses_real_plan || other.loses_real_plan,
        }
    }
}

/// The ranks that no other covers. Should they be very many, one envelope stands for the rest.
pub(super) fn fullest(ranks: &[Rank]) -> Vec<Rank> {
    const MOST_KINDS: usize = 32;
    let mut kept: Vec<Rank> = Vec::new();
    for rank in ranks {
        if kept.iter().any(|kept| kept.covers(rank)) {
            continue;
        }
        kept.retain(|kept| !rank.covers(kept));
        let surplus = kept.get(MOST_KINDS - 1).map(|last| last.envelope(*rank));
        kept.truncate(MOST_KINDS - 1);
        kept.push(surplus.unwrap_or(*rank));
    }
    kept
}

/// The points of all parts in the run of `run` parts that holds part `index`.
fn shares_of_run(points: u64, parts: u64, index: u64, run: u64) -> u64 {
    let before = |part: u64| part * (points / parts) + part.saturating_sub(parts - points % parts);
    let first = index / run * run;
    before(first + run) - before(first)
}
