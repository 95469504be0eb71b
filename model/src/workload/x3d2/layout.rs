//! How x3d2 divides its grid, and the layouts that it refuses.

use super::{Settings, is_stretched};
use crate::{demand::Refusal, phrases::counted};

/// x and y are padded to the GPU backend's pencil width.
const PENCIL_WIDTH: u64 = 32;
/// The first length that a Fortran default integer cannot hold.
const INTEGER_LIMIT: u64 = 1 << 31;
const THREADS_PER_BLOCK: u64 = 1024;

/// The axes between walls: x3d2's boundary classes 000, 010, 100 and 110.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Walls {
    None,
    Y,
    X,
    Xy,
}

/// A grid in equal slabs along z.
pub(super) struct Slabs {
    pub gpus: u64,
    pub walls: Walls,
    /// Class 111, which is the solver of 110 with z folded.
    pub is_folded: bool,
    /// Global cell counts.
    pub cells: [u64; 3],
    /// One rank's vertices.
    pub local: [u64; 3],
    pub padded: [u64; 3],
}

impl Slabs {
    pub fn new(settings: &Settings, ranks: u32) -> Result<Self, Refusal> {
        let gpus = u64::from(ranks);
        let [nx, ny, nz] = [0, 1, 2].map(|axis| settings.grid[axis]);
        if let Some([x, y, z]) = settings.nproc_dir.filter(|&[x, y, z]| x * y > 1 && x * y * z == ranks) {
            let reason = format!("x3d2 splits only z among GPUs: nproc_dir is {x}, {y}, {z} and must be 1, 1, {gpus}.");
            return Err(Refusal::new("layout_not_z_only", reason));
        }
        let [in_x, in_y, in_z] = settings.walls();
        if settings.uses_fft() {
            check_fft_class(settings)?;
        }
        let is_folded = in_z && settings.uses_fft();
        // Nobody has seen how the folded solver shares z out, so there the fullest rank is taken to round up.
        if !nz.is_multiple_of(gpus) && !is_folded {
            let reason = format!("{nz} planes in z do not divide among {gpus} GPUs; x3d2 would drop the remainder.");
            return Err(Refusal::new("z_not_divisible", reason));
        }
        let slabs = Self {
            gpus,
            is_folded,
            walls: match (in_x, in_y) {
                (false, false) => Walls::None,
                (false, true) => Walls::Y,
                (true, false) => Walls::X,
                (true, true) => Walls::Xy,
            },
            cells: [nx - u64::from(in_x), ny - u64::from(in_y), nz - u64::from(in_z)],
            local: [nx, ny, nz.div_ceil(gpus)],
            padded: [nx.next_multiple_of(PENCIL_WIDTH), ny.next_multiple_of(PENCIL_WIDTH), nz.div_ceil(gpus)],
        };
        if gpus > nz {
            return Err(Refusal::new("z_not_divisible", format!("{nz} planes in z are too few for {gpus} GPUs.")));
        }
        if slabs.cells.contains(&0) {
            return Err(Refusal::new("no_cells", "An axis between walls needs at least 2 vertices."));
        }
        if settings.uses_fft() {
            slabs.check_spectrum_divides()?;
        }
        let [px, py, lz] = slabs.padded;
        if px * py * lz >= INTEGER_LIMIT {
            let reason = format!(
                "A field of {px} × {py} × {lz} points reaches 2^31, the limit of the 32-bit integer in which x3d2 \
                 keeps its length, whatever the card's memory. Use more GPUs."
            );
            return Err(Refusal::new("field_int32_overflow", reason));
        }
        if settings.uses_fft() {
            slabs.check_row_length()?;
        }
        Ok(slabs)
    }

    fn check_spectrum_divides(&self) -> Result<(), Refusal> {
        let Self { gpus, cells: [cx, cy, _], walls, .. } = *self;
        if walls != Walls::X && !cy.is_multiple_of(gpus) {
            let reason =
                format!("{cy} cells in y do not divide among {gpus} GPUs, and x3d2 splits the spectrum along y.");
            return Err(Refusal::new("y_cells_not_divisible", reason));
        }
        if matches!(walls, Walls::X | Walls::Xy) && !cx.is_multiple_of(gpus) {
            let reason =
                format!("{cx} cells in x do not divide among {gpus} GPUs, and x3d2 splits the spectrum along x.");
            return Err(Refusal::new("x_cells_not_divisible", reason));
        }
        Ok(())
    }

    fn check_row_length(&self) -> Result<(), Refusal> {
        let (axis, cells) = match self.walls {
            Walls::Y => ('x', self.cells[0]),
            Walls::X => ('y', self.cells[1]),
            Walls::None | Walls::Xy => return Ok(()),
        };
        if cells <= THREADS_PER_BLOCK {
            return Ok(());
        }
        let reason = format!(
            "With these walls x3d2 launches one thread for each of the {cells} cells in {axis}, and CUDA allows \
             {THREADS_PER_BLOCK} in a block."
        );
        Err(Refusal::new("kernel_thread_limit", reason))
    }

    /// The FFT's global lengths, slowest first. The last is halved and the middle one is split.
    pub fn transform(&self) -> [u64; 3] {
        let [cx, cy, cz] = self.cells;
        match self.walls {
            Walls::None | Walls::Y => [cz, cy, cx],
            Walls::X => [cz, cx, cy],
            Walls::Xy => [cy, cx, cz],
        }
    }

    /// One rank's part of the spectrum, fastest axis first.
    pub fn spectrum(&self) -> [u64; 3] {
        let [slowest, split, halved] = self.transform();
        [halved / 2 + 1, split / self.gpus, slowest]
    }

    pub fn warnings(&self, settings: &Settings) -> Vec<String> {
        let mut warnings = Vec::new();
        let gpus = self.gpus;
        if let Some([x, y, z]) = settings.nproc_dir.filter(|&[x, y, z]| u64::from(x * y * z) != gpus) {
            warnings.push(format!(
                "nproc_dir is {x}, {y}, {z} but the launch has {}, so the solver will switch to 1, 1, {gpus}. \
                 That is what is planned here.",
                counted(gpus, "rank")
            ));
        }
        if settings.grid.points() >= INTEGER_LIMIT {
            warnings.push(
                "The grid has 2^31 vertices or more, so x3d2's 32-bit count wraps and the enstrophy that it prints is wrong."
                    .into(),
            );
        }
        warnings
    }
}

fn check_fft_class(settings: &Settings) -> Result<(), Refusal> {
    match settings.walls() {
        [true, true, true] if is_stretched(settings.stretching()) => {
            Err(Refusal::new("stretching_unsupported", "With walls on all three axes x3d2 stops on stretching in y."))
        }
        [x, y, true] if !(x && y) => Err(Refusal::new(
            "bc_unsupported",
            format!(
                "x3d2's FFT solver needs a periodic z or walls on all axes, and stops on boundary class {}{}1.",
                u8::from(x),
                u8::from(y)
            ),
        )),
        _ if is_stretched(settings.stretching_x()) || is_stretched(settings.stretching_z()) => {
            Err(Refusal::new("stretching_unsupported", "x3d2's FFT solver stops on stretching in x or z."))
        }
        _ => Ok(()),
    }
}
