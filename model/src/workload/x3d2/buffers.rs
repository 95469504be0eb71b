//! What one x3d2 rank allocates.

use super::{
    CASES, Model, Output, Settings, Stretching, Switch, is_stretched,
    layout::{Slabs, Walls},
};
use crate::{
    Bytes, Demand, Span,
    demand::{
        Allocator::{Plain, Symmetric},
        Handle, Job, Refusal, Size,
    },
    fft::{FftPlan, Transform},
    run::Run,
    workload::fft_shape,
};

/// The allowance for a feature whose fields nobody has counted: one vector. It is a guess, so such a run has a risk.
const UNCOUNTED_FIELDS: u64 = 3;

pub(super) fn job(settings: &Settings, slabs: &Slabs, run: &Run) -> Result<Job, Refusal> {
    let mut job = Job::default();
    let mut demand = Demand::new(vec![1, 1, slabs.gpus], slabs.local.to_vec());
    let real = run.precision.real();
    let [px, py, lz] = slabs.padded;

    let (field, count) = (real * (px * py * lz), field_count(settings));
    let item = demand.item("fields", "Fields", format!("{count} fields of {px} × {py} × {lz} padded points × {real}"));
    demand.take(item, Plain, field, count);
    take_optional(&mut demand, settings, field);

    let plane = (px * py).max(px * lz).max(py * lz);
    let item = demand.item("halo", "Halo buffers", format!("12 × (4 + 1) planes of {plane} points × {real}"));
    demand.take(item, Plain, real * plane * 4, 12);
    demand.take(item, Plain, real * plane, 12);

    let points = slabs.local.iter().product::<u64>();
    if settings.uses_fft() {
        take_spectral(&mut demand, settings, slabs, run);
    }
    take_staging(&mut demand, settings, points, run);
    // Published whole runs are 30 to 48 MiB above the sum of the other terms.
    let item = demand.item("kernels", "Kernels and coefficients", "The solver's code and its one-dimensional arrays");
    demand.take(item, Plain, Size::Bounded(Span::mib(0, 24, 96)), 1);
    if slabs.gpus > 1 {
        demand.open(Handle::Mpi);
    }
    if settings.uses_fft() {
        make_plans(&mut demand, slabs, run)?;
    }

    super::host::take(&mut demand, settings, slabs, run);
    job.ranks.push(demand);
    Ok(job)
}

/// The high-water mark of the solver's pool: what it keeps, and the most that one step borrows.
pub(super) fn field_count(settings: &Settings) -> u64 {
    let species = settings.n_species();
    let les = u64::from(settings.model() == Model::Smagorinsky);
    let gradients = u64::from(settings.writes(Output::Vorticity)) + u64::from(settings.writes(Output::Qcriterion));
    let kept = (3 + species) * (1 + settings.time_intg().history())
        + 3 * u64::from(settings.has_inlet())
        + u64::from(settings.ibm_on())
        + 2 * u64::from(settings.writes(Output::Pressure))
        + gradients
        + 2 * les
        + 2 * u64::from(settings.turbines() == 2);
    let transport = 11 + species - 3 * u64::from(settings.lowmem_transeq());
    kept + transport.max(11 * gradients.min(1)).max((16 + species) * les)
}

/// The fields of what came after the solver that was run, as read from its source.
fn take_optional(demand: &mut Demand, settings: &Settings, field: Bytes) {
    // The other options keep no field, nor do actuator lines, and none borrows as many as the transport step.
    // Any case with an inlet of its own already has the three that inflow planes are written to.
    let kept = u64::from(settings.has_option(Switch::Damping))
        + 3 * u64::from(settings.has_option(Switch::ReadPlanes) && !settings.has_inlet());
    if kept > 0 {
        let item =
            demand.item("options", "Options' fields", "1 for damping, and 3 for the inlet that read_planes fills");
        demand.take(item, Plain, field, kept);
    }
    if settings.case() == "abl" {
        let formula = "3 fields: the last pressure gradient, which all but the first versions of the case keep";
        let item = demand.item("wall_correction", "Wall correction", formula);
        demand.take(item, Plain, Size::Bounded(Span::new(Bytes::ZERO, field, field)), 3);
    }
    let is_uncounted = !CASES.contains(&settings.case()) || settings.has_option(Switch::ShiftedPeriodic);
    if is_uncounted || settings.options.is_some() || settings.turbines() == 1 {
        let formula = format!("Up to {UNCOUNTED_FIELDS} more fields for a fork's case or shifted_periodic");
        let item = demand.item("uncounted", "Uncounted fields", formula);
        let size = if is_uncounted { Size::Bounded(Span::up_to(field)) } else { Bytes::ZERO.into() };
        demand.take(item, Plain, size, UNCOUNTED_FIELDS);
    }
}

/// The Poisson solver's own arrays.
fn take_spectral(demand: &mut Demand, settings: &Settings, slabs: &Slabs, run: &Run) {
    let (real, complex) = (run.precision.real(), run.precision.complex());
    let [s1, s2, s3] = slabs.spectrum();
    let [cx, cy, cz] = slabs.cells;
    let spectrum = complex * (s1 * s2 * s3);
    let item = demand.item("spectral", "Wavenumber table", format!("{s1} × {s2} × {s3} modes × {complex}"));
    demand.take(item, Plain, spectrum, 1);

    let is_split = slabs.gpus > 1;
    let has_matrices = slabs.walls == Walls::Y && is_stretched(settings.stretching());
    // The stretched solve needs all of y on one rank, so it splits z instead.
    let planes = cz.div_ceil(slabs.gpus);
    let (cells, mirror_plane) = (real * (cx * cy * planes), complex * (s1 * s3));
    let (formula, buffers): (_, &[_]) = match (slabs.walls, is_split) {
        (Walls::Y, true) if has_matrices => {
            ("3 slabs of the spectrum, split along z", &[(complex * (s1 * cy * planes), 3)])
        }
        (Walls::X | Walls::Y, true) => ("2 slabs and 2 planes of the spectrum", &[(spectrum, 2), (mirror_plane, 2)]),
        (Walls::Xy, true) => (
            "2 slabs and 2 planes of the spectrum, and 2 all-to-all buffers of cells",
            &[(spectrum, 2), (mirror_plane, 2), (cells, 2)],
        ),
        (Walls::Xy, false) => ("The spectrum and a transposed copy of the cells", &[(spectrum, 1), (cells, 1)]),
        _ => ("None for these boundaries on this many GPUs", &[]),
    };
    let item = demand.item("extras", "Mirror and transpose buffers", formula);
    for &(size, count) in buffers {
        demand.take(item, Plain, size, count);
    }

    if slabs.is_folded {
        let item =
            demand.item("fold", "Folding in z", "Up to one more copy of the cells and of the spectrum; inferred");
        demand.take(item, Plain, Size::Bounded(Span::up_to(cells.max(spectrum))), 2);
    }

    let label = "Stretching matrices";
    if !has_matrices {
        demand.item("stretch", label, "Only a stretched channel has them");
        return;
    }
    // Real and imaginary parts, with a spare copy. Symmetric stretching keeps odd and even modes apart.
    let copies = if settings.lowmem_fft() { 2 } else { 4 };
    let (count, rows) = if settings.stretching() == Stretching::Bottom { (copies, cy) } else { (2 * copies, cy / 2) };
    let item = demand.item("stretch", label, format!("{count} × 5 diagonals × {s1} × {rows} × {planes} × {real}"));
    demand.take(item, Plain, real * (s1 * rows * planes) * 5, count);
}

fn take_staging(demand: &mut Demand, settings: &Settings, points: u64, run: &Run) {
    let size = settings.staged(run.precision).map_or(Bytes::ZERO, |width| width.real() * points);
    let size = match settings.gpu_aware_io {
        Some(false) => Size::Exact(Bytes::ZERO),
        None if size > Bytes::ZERO => Size::Unset { key: "gpu_aware_io".into(), span: Span::up_to(size) },
        _ => Size::Exact(size),
    };
    let formula = "One unpadded field, if GPU-aware ADIOS2 writes checkpoints or unstrided snapshots";
    let item = demand.item("io_staging", "Output staging", formula);
    demand.take(item, Plain, size, 1);
}

/// The forward and backward plans. They come last, so that both libraries' paths share what is before.
fn make_plans(demand: &mut Demand, slabs: &Slabs, run: &Run) -> Result<(), Refusal> {
    let shape = |transform| fft_shape(&slabs.transform(), 1, transform, run.precision);
    let shapes = [shape(Transform::RealForward)?, shape(Transform::RealBackward)?];
    let [n0, n1, n2] = slabs.transform();
    let work =
        demand.item("fft_work", "FFT work areas", format!("A forward and a backward plan of {n0} × {n1} × {n2}"));
    let plan_plain = |demand: &mut Demand| shapes.map(|shape| demand.plan_with_work_area(work, FftPlan::Cufft(shape)));
    if slabs.walls == Walls::Xy && slabs.gpus == 1 {
        plan_plain(demand);
        return Ok(());
    }
    let formula = "cuFFTMp's in-place slab of the spectrum; without cuFFTMp, an input and an output array";
    let data = demand.item("fft_data", "FFT data", formula);
    if slabs.gpus == 1 {
        let mut fallback = Demand { events: demand.events.clone(), ..Demand::default() };
        plan_plain(&mut fallback);
        fallback.take(data, Plain, shapes[0].spectrum(), 1);
        fallback.take(data, Plain, run.precision.real() * shapes[0].points(), 1);
        demand.without_cufftmp = Some(fallback.events);
    }
    let plans = shapes.map(|shape| FftPlan::Cufftmp(shape, run.gpus));
    for plan in plans {
        demand.plan_with_work_area(work, plan);
    }
    demand.take(data, Symmetric, plans[0].slab(), 1);
    Ok(())
}
