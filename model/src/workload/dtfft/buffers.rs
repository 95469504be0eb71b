//! What a dtFFT plan and its caller allocate.

use super::{
    Backend, DataType, Settings, TuningEffort,
    layout::{Decomposition, Mode},
    rank::{Rank, fullest},
};
use crate::{
    Bytes, Demand, Risk, Span,
    demand::{Allocator, Handle, Job, MOST_NCCL, Refusal, Size},
    factors::is_friendly,
    fft::{FftPlan, Transform},
    run::Run,
    workload::fft_shape,
};

const INTEGER_LIMIT: u64 = 1 << 31;
/// The longest axis that has been seen to run.
const LONGEST_TRIED_AXIS: u64 = 1 << 20;
/// The shortest that has been seen to abort.
const ABORTING_AXIS: u64 = 1 << 22;
/// The most that an allocator of NCCL's or NVSHMEM's is taken to round by.
const LARGE_STEP: Bytes = Bytes::mib(512);

/// What all ranks of a plan have in common.
struct Planner<'a> {
    settings: &'a Settings,
    run: &'a Run,
    layout: Decomposition<'a>,
    /// The sizes of an input value and of an exchanged one.
    input: Bytes,
    exchanged: Bytes,
    /// The transposes' backend: the largest that tuning may choose, and none on one rank.
    backend: Option<Backend>,
    /// Each figure's largest value on any rank.
    largest: Rank,
    /// The largest pencil of the cheapest grid, if tuning chooses among grids.
    least_pencil: Option<u64>,
}

pub(super) fn job(settings: &Settings, run: &Run) -> Result<Job, Refusal> {
    let mut layout = Decomposition::new(settings, run.gpus.into())?;
    if let Some(length) = layout.n.iter().find(|&&length| length >= ABORTING_AXIS) {
        let reason =
            format!("An axis has {length} points, and from {ABORTING_AXIS} on dtFFT aborts in its packing kernel.");
        return Err(Refusal::new("axis_too_long", reason));
    }
    let envelope = |ranks: &[Rank]| ranks[1..].iter().copied().fold(ranks[0], Rank::envelope);
    let mut ranks = Rank::all(settings, &layout);
    let mut least_pencil = None;
    // Timing picks the grid, so one rank with the worst of every candidate stands for them all.
    for candidate in layout.candidates(settings) {
        let worst = envelope(&Rank::all(settings, &candidate));
        if least_pencil.is_none() || worst.pencil > ranks[0].pencil {
            layout = candidate;
        }
        ranks = vec![if least_pencil.is_some() { ranks[0].envelope(worst) } else { worst }];
        least_pencil = Some(worst.pencil.min(least_pencil.unwrap_or(u64::MAX)));
    }
    let volume = ranks.iter().map(|rank| rank.pencil.max(rank.local.iter().product()).max(rank.brick)).max();
    if let Some(volume) = volume.filter(|&volume| volume >= INTEGER_LIMIT) {
        let reason =
            format!("A rank would hold {volume} values, and dtFFT counts them in 32 bits, below 2^31. Use more GPUs.");
        return Err(Refusal::new("pencil_int32_overflow", reason));
    }
    let (real, complex) = (run.precision.real(), run.precision.complex());
    let planner = Planner {
        settings,
        run,
        layout,
        input: if settings.transform() == DataType::C2c { complex } else { real },
        exchanged: if settings.transform() == DataType::R2r { real } else { complex },
        backend: (run.gpus > 1).then(|| largest_backend(settings)),
        largest: envelope(&ranks),
        least_pencil,
    };
    Ok(Job {
        ranks: fullest(&ranks).iter().map(|rank| planner.demand(rank)).collect::<Result<_, _>>()?,
        risks: planner.risks(ranks.iter().any(|rank| rank.pencil == 0)),
        notes: planner.notes(),
        ..Job::default()
    })
}

fn largest_backend(settings: &Settings) -> Backend {
    match settings.effort() {
        TuningEffort::Estimate | TuningEffort::Measure => settings.backend(),
        _ if settings.tune_mpi() => Backend::MpiP2pFused,
        _ if settings.tune_pipelined() => Backend::NcclPipe,
        _ => Backend::Nccl,
    }
}

/// A size that is exact unless the range says otherwise.
fn between(low: Bytes, expected: Bytes, high: Bytes) -> Size {
    if low == high { Size::Exact(expected) } else { Size::Bounded(Span::new(low, expected, high)) }
}

impl Planner<'_> {
    fn tunes_backends(&self) -> bool {
        self.backend.is_some() && self.settings.effort() >= TuningEffort::Patient
    }

    fn allocator(&self) -> Allocator {
        self.backend.map_or(Allocator::Plain, Backend::allocator)
    }

    fn workspaces(&self) -> u64 {
        self.backend.map_or(0, Backend::workspaces)
    }

    /// The backend that reshapes bricks, if there are any.
    fn reshaping(&self) -> Option<Backend> {
        let backend = self.backend.filter(|_| self.layout.has_bricks())?;
        let is_tuned = self.settings.effort() == TuningEffort::Exhaustive;
        Some(if is_tuned { backend } else { backend.reshaping(self.settings.reshape_backend.unwrap_or(Backend::Nccl)) })
    }

    /// dtFFT's `alloc_bytes`.
    fn buffer(&self, rank: &Rank) -> Bytes {
        (self.exchanged * rank.pencil.max(rank.spectral_brick)).max(self.input * rank.brick)
    }

    /// dtFFT's `aux_bytes`, with this many pencils of workspace for a transpose.
    fn aux(&self, rank: &Rank, workspaces: u64) -> Bytes {
        let reshape = self.reshaping().filter(|&backend| backend != Backend::MpiDt).map_or(Bytes::ZERO, |backend| {
            let packs = u64::from(self.layout.is_flat || self.layout.pencils[0] == self.layout.boxes[1]);
            let input = self.input * rank.reshaped_input * backend.workspaces().max(packs);
            input.max(self.exchanged * rank.reshaped_output * backend.workspaces().max(1))
        });
        self.buffer(rank) + reshape.max(self.exchanged * rank.pencil * workspaces)
    }

    fn demand(&self, rank: &Rank) -> Result<Demand, Refusal> {
        let axes = self.settings.grid.len();
        let mut demand = Demand::new(self.layout.process_grid(), rank.local[..axes].to_vec());
        let allocator = self.allocator();
        let sized = if allocator == Allocator::Symmetric { &self.largest } else { rank };
        let (buffer, aux) = (self.buffer(sized), self.aux(sized, self.workspaces()));
        let count = self.settings.buffers();
        let formula = format!("{count} × {buffer}: the largest pencil or brick, at {} a value", self.exchanged);
        let buffers_item = demand.item("buffers", "Input and output", formula);
        let formula = format!("One buffer, and {} of workspace for exchanges", aux - buffer);
        let aux_item = demand.item("aux", "Aux buffer", formula);

        if let count @ 1.. = self.settings.extra_buffers() {
            let item = demand.item("application", "Your other buffers", format!("{count} × {buffer}"));
            demand.take(item, Allocator::Plain, buffer, count);
        }
        self.tune(&mut demand, rank);
        self.make_plans(&mut demand, rank)?;
        let cheapest = Rank { pencil: self.least_pencil.unwrap_or(sized.pencil), ..*sized };
        demand.take(buffers_item, allocator, between(self.buffer(&cheapest), buffer, buffer), count);
        let least_aux = self.aux(&cheapest, if self.tunes_backends() { 0 } else { self.workspaces() });
        // cuFFTMp asks for a workspace of its own, which nobody has measured.
        let most_aux = if allocator == Allocator::Symmetric { aux.max(buffer * 2) } else { aux };
        demand.take(aux_item, allocator, between(least_aux, aux, most_aux), 1);

        if allocator == Allocator::Nccl {
            let most = (buffer.round_up(LARGE_STEP) - buffer) * count + (aux.round_up(LARGE_STEP) - aux);
            let formula = "Not measured. Where cards support multicast, NCCL may round each buffer by up to 512 MiB.";
            let item = demand.item("nccl_rounding", "NCCL's rounding", formula);
            demand.take(item, Allocator::Plain, Size::Bounded(Span::up_to(most)), 1);
        }
        self.communicate(&mut demand, buffer);
        Ok(demand)
    }

    /// The trials of plan creation. Those of reshapes never need more than the buffers that follow.
    fn tune(&self, demand: &mut Demand, rank: &Rank) {
        let (own, largest) = (self.exchanged * rank.pencil, self.exchanged * self.largest.pencil);
        let times_exchanges = self.least_pencil.is_some() || self.tunes_backends();
        let times_kernels = self.settings.tune_kernels() || self.settings.effort() == TuningEffort::Exhaustive;
        if !times_exchanges && !times_kernels {
            return;
        }
        let workspace = largest * if times_exchanges { self.workspaces() } else { 0 };
        let formula = format!("Trials hold {} while the plan is made; this is their excess", own * 2 + workspace);
        let item = demand.item("tuning", "Tuning's passing peak", formula);
        let trial = |demand: &mut Demand, allocator, buffer: Bytes, workspace: Bytes, beside: Size| {
            let taken = [
                demand.take(item, allocator, buffer, 2),
                demand.take(item, allocator, workspace, 1),
                demand.take(item, Allocator::Plain, beside, 1),
            ];
            taken.into_iter().for_each(|buffer| demand.release(buffer));
        };
        if self.tunes_backends() {
            let workspace = largest * u64::from(self.settings.tune_pipelined());
            match self.settings.tune_cufftmp {
                Some(true) => trial(demand, Allocator::Symmetric, largest, workspace, Bytes::ZERO.into()),
                Some(false) => {}
                None => {
                    let nccl = if self.run.nccl == Some(false) { Bytes::ZERO } else { MOST_NCCL };
                    let most =
                        largest.round_up(LARGE_STEP) * 2 + workspace.round_up(LARGE_STEP) + LARGE_STEP * 2 + nccl;
                    let formula =
                        "If tuning tries cuFFTMp, NVSHMEM keeps the heap of its trials whichever backend wins";
                    let item = demand.item("tuning_heap", "Heap left by tuning", formula);
                    let span = Span::up_to(most);
                    demand.take(item, Allocator::Plain, Size::Unset { key: "tune_cufftmp".into(), span }, 1);
                }
            }
        }
        if times_exchanges {
            // A build with NCCL makes a communicator for each trial, whichever backend it times.
            let beside = if self.allocator() == Allocator::Nccl {
                Bytes::ZERO.into()
            } else {
                Size::PossibleNccl(self.run.gpus)
            };
            let buffer = if self.allocator() == Allocator::Symmetric { largest } else { own };
            trial(demand, self.allocator(), buffer, workspace, beside);
        }
        if times_kernels {
            trial(demand, Allocator::Plain, own, Bytes::ZERO, Bytes::ZERO.into());
        }
    }

    fn make_plans(&self, demand: &mut Demand, rank: &Rank) -> Result<(), Refusal> {
        if self.settings.may_use_vkfft() {
            let item = demand.item("vkfft", "VkFFT's scratch", "Not measured: up to one buffer for each axis");
            let span = Span::up_to(self.buffer(rank));
            let size = Size::Unset { key: "executor".into(), span };
            demand.take(item, Allocator::Plain, size, self.settings.grid.len() as u64);
        }
        if !self.settings.uses_cufft() {
            return Ok(());
        }
        let [nx, ny, nz] = self.layout.n;
        let (stages, formula): ([&[u64]; 3], _) = match self.layout.mode {
            Mode::Pencil => ([&[nx], &[ny], &[nz]], "Pencils: a plan for each axis, each with its own work area"),
            Mode::ZSlab => {
                ([&[ny, nx], &[], &[nz]], "Z-slabs: plans over x and y and over z, each with its own work area")
            }
            Mode::YSlab => {
                ([&[nx], &[nz, ny], &[]], "Y-slabs: plans over x and over y and z, each with its own work area")
            }
        };
        let item = demand.item("fft_work", "FFT work areas", formula);
        for (stage, (n, batch)) in stages.into_iter().zip(rank.batches).enumerate().filter(|(_, (_, batch))| *batch > 0)
        {
            let transforms: &[_] = match (stage, self.settings.transform()) {
                (0, DataType::R2c) => &[Transform::RealForward, Transform::RealBackward],
                _ => &[Transform::Complex],
            };
            for &transform in transforms {
                let shape = fft_shape(n, batch, transform, self.run.precision)?;
                demand.plan_with_work_area(item, FftPlan::Cufft(shape));
            }
        }
        Ok(())
    }

    fn communicate(&self, demand: &mut Demand, buffer: Bytes) {
        let Some(backend) = self.backend else { return };
        if backend.allocator() == Allocator::Plain {
            demand.open(Handle::Mpi);
        }
        if backend.allocator() == Allocator::Nccl || self.tunes_backends() {
            for _ in 0..1 + usize::from(self.layout.has_bricks()) {
                demand.open(Handle::Nccl(self.run.gpus));
            }
        }
        if backend.is_compressed() || self.reshaping().is_some_and(Backend::is_compressed) {
            let item = demand.item("compressor", "ZFP's scratch", "Not measured: up to one buffer");
            demand.take(item, Allocator::Plain, between(Bytes::ZERO, buffer.scale(1, 8), buffer), 1);
        }
    }

    fn risks(&self, has_empty_rank: bool) -> Vec<Risk> {
        let pencil = self.exchanged * self.largest.pencil;
        let offset_limit = Bytes::mib(if self.backend == Some(Backend::MpiDt) { 2048 } else { 8192 });
        let risks = [
            (
                self.largest.loses_real_plan,
                "no_real_plan",
                "dtFFT 3.2 gives a wrong result for this grid: where y or z is as long as x's half spectrum, it makes no \
                 real-to-complex plan and reports no error. Change one of those lengths.",
            ),
            (
                self.backend.is_some() && self.allocator() == Allocator::Plain && pencil >= offset_limit,
                "mpi_offsets",
                "A pencil is so large that the 32-bit offsets of dtFFT's MPI backends may wrap unnoticed. Use more GPUs or NCCL.",
            ),
            (
                self.layout.n.iter().any(|&length| length > LONGEST_TRIED_AXIS),
                "long_axis",
                "dtFFT may abort in its packing kernel on so long an axis: 1,048,576 points ran and 4,194,304 did not.",
            ),
            (
                has_empty_rank,
                "empty_rank",
                "Some ranks hold no points, and dtFFT fails to allocate a buffer for them (error 21).",
            ),
            (
                self.settings.may_use_vkfft() && !self.layout.n.into_iter().all(is_friendly),
                "uncounted",
                "r2r on CUDA needs VkFFT, whose scratch nobody has measured. With a prime factor above 7 it may take \
                 more than the range allows.",
            ),
        ];
        risks.into_iter().filter(|(applies, ..)| *applies).map(|(_, id, message)| Risk::new(id, message)).collect()
    }

    fn notes(&self) -> Vec<String> {
        let mut notes = vec![
            "Unless you pass it, aux is allocated at the first execute: a plan can be made and run out of memory later.".into(),
        ];
        if self.least_pencil.is_some() || self.tunes_backends() {
            notes.push("Tuning chooses by timing, so the choice that takes the most memory is planned.".into());
        }
        notes
    }
}
