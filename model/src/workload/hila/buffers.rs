//! What one HILA rank allocates.

use super::{Counted, HilaAllocator, Settings, fft::Transforms, fields::Fields, layout::Lattice};
use crate::{
    Bytes, Demand, Risk, Span,
    demand::{Allocator, BufferId, DEFAULT_STACK, Event, Handle, ItemId, Job, Refusal, Size},
    run::Run,
    workload::{
        checks::listed,
        phase::{self, Phase, Phases},
    },
};

const THREADS_PER_BLOCK: u64 = 256;
const RNG_STATE: Bytes = Bytes::new(48);
const INDEX: Bytes = Bytes::new(4);
/// Elements up to a 3 × 3 complex matrix of doubles never needed more than the default stack.
const SMALL_ELEMENT: Bytes = Bytes::new(144);

struct Rank<'a> {
    settings: &'a Settings,
    lattice: &'a Lattice,
    run: &'a Run,
    demand: Demand,
    allocator: Allocator,
    messages: ItemId,
    /// What it holds, in the order taken.
    held: Vec<BufferId>,
}

pub(super) fn job(settings: &Settings, lattice: &Lattice, run: &Run) -> Result<Job, Refusal> {
    let counted = settings.shipped_fields(run, Some(lattice))?;
    let shipped_phases = Phases(None).group(counted.iter().map(|each| (each.phase, &each.fields)));
    let shipped: Vec<_> = shipped_phases[0].1.iter().map(|&&fields| fields).collect();
    let flow: Vec<_> = counted.iter().filter_map(|each| each.flow).collect();
    let own: Vec<_> = settings.own_fields(run).collect();
    let all = || {
        let all = counted.iter().map(|each| &each.fields).chain(&flow).chain(own.iter().map(|(_, fields)| fields));
        all.filter(|fields| fields.count > 0)
    };
    let sent = all().filter(|fields| fields.is_gathered).chain(sending(&counted).map(|each| &each.fields));
    let message = sent.map(Fields::site).max().unwrap_or_default() * lattice.faces.first().copied().unwrap_or(0);
    if message.get() >= 1 << 31 && !settings.gpu_ccl() {
        let reason = format!("One halo message would be {message}, and HILA stops at 2 GiB. Use more GPUs.");
        return Err(Refusal::new("message_int32_overflow", reason));
    }

    let mut job = Job::default();
    let mut demand = Demand::new(lattice.divisions.clone(), lattice.local.clone());
    let lasting =
        || own.iter().filter(|(phase, _)| *phase == Phase::WholeRun).map(|(_, fields)| fields).chain(&shipped);
    let fields = demand.item("fields", "Fields", formula(lasting(), lattice));
    let flow_item = (!flow.is_empty()).then(|| demand.item("flow", "Gradient flow's fields", formula(&flow, lattice)));
    let how = match settings.gpu_aware_comm() {
        true => "A face to send and one to receive, for each field and direction read across a cut",
        false => "On the host, but for staging blocks of a face and of half a face",
    };
    let messages = demand.item("messages", "Message buffers", how);
    let allocator = match settings.allocator() {
        HilaAllocator::Pool => Allocator::Pool,
        HilaAllocator::Async => Allocator::Async,
        HilaAllocator::Plain => Allocator::Plain,
    };
    let mut rank = Rank { settings, lattice, run, demand, allocator, messages, held: Vec::new() };
    rank.start(lasting().map(|fields| fields.site() * fields.count).sum());
    rank.take_overheads(all().map(Fields::site).max().unwrap_or_default());
    let transforms = Transforms::plan(&mut rank.demand, settings, lattice, all())?;

    shipped.iter().for_each(|each| rank.take_fields(fields, each));
    flow.iter().for_each(|each| rank.take_fields(flow_item.unwrap_or(fields), each));
    rank.take_shipped_messages(&counted);
    if let Some((name, count)) = settings.application().and_then(|shipped| Some((&shipped.name, shipped.uncounted?))) {
        rank.allow_for_a_miscount(counted.iter().map(|each| each.fields.site()).max().unwrap_or_default(), count);
        job.notes.push(format!("The fields of {name} were counted in its source, and never compared with a run."));
    }
    let mut phases = settings.phases().group(own.iter().map(|(phase, fields)| (*phase, fields)));
    job.notes.extend(phase::note(&phases));
    job.risks.extend(settings.phases().risk(&phases));
    phases.splice(1..1, shipped_phases.into_iter().skip(1));
    for (phase, entries) in phases {
        let in_phase = || entries.iter().copied();
        let item = phase.name().map_or(fields, |name| {
            let how = formula(in_phase(), lattice) + ", less what the allocator had spare";
            rank.demand.item(format!("phase.{name}"), format!("Fields of {name}"), how)
        });
        let kept = rank.held.len();
        in_phase().for_each(|each| rank.take_fields(item, each));
        if let Some(transforms) = &transforms {
            let with_shipped = in_phase().chain(shipped.iter().filter(|_| phase == Phase::WholeRun));
            with_shipped.filter(|each| each.is_transformed).for_each(|each| rank.transform(transforms, each));
        }
        if phase != Phase::WholeRun {
            rank.release_from(kept);
        }
    }

    job.risks.extend(transforms.and_then(|transforms| transforms.risk));
    if all().any(|fields| fields.scalars.saturating_mul(lattice.allocated) > 1 << 32) {
        let message = "A field has more than 2^32 scalars on one rank. HILA's 32-bit index should then wrap unnoticed \
                       and give wrong results. Use more GPUs.";
        job.risks.push(Risk::new("index_overflow", message));
    }
    job.risks.extend(listed(settings.repeated_keys.as_deref()).map(|keys| {
        let message = format!(
            "The parameters file gives {keys} twice. The first is planned, but HILA reads its keys in order and is \
             likely to stop on the second."
        );
        Risk::new("ignored_input", message).settled_by("repeated_keys")
    }));
    if settings.has_flow() {
        job.notes.push("This is the peak once the gradient flow starts, which is only after thermalisation.".into());
    }
    job.ranks.push(rank.demand);
    Ok(job)
}

/// Those whose message buffers were counted one by one.
fn sending(counted: &[Counted]) -> impl Iterator<Item = &Counted> {
    counted.iter().filter(|each| each.messages.is_some())
}

fn formula<'a>(all: impl IntoIterator<Item = &'a Fields>, lattice: &Lattice) -> String {
    let add = |(count, site), fields: &Fields| (count + fields.count, site + fields.site() * fields.count);
    let (count, site) = all.into_iter().fold((0, Bytes::ZERO), add);
    format!("{count} fields, together {} B a site, × {} sites with halos", site.get(), lattice.allocated)
}

impl Rank<'_> {
    fn take(&mut self, item: ItemId, size: Bytes, count: u64) {
        if size > Bytes::ZERO && count > 0 {
            self.held.push(self.demand.take(item, self.allocator, size, count));
        }
    }

    fn release_from(&mut self, first: usize) {
        self.held.drain(first..).for_each(|buffer| self.demand.release(buffer));
    }

    /// The tables, the start-up test and the random-number states. Fields of `lasting` bytes a site follow.
    fn start(&mut self, lasting: Bytes) {
        let Lattice { volume, ref faces, ref local, .. } = *self.lattice;
        let axes = local.len() as u64;
        let wrapped = if self.settings.has_special_boundaries() { axes - faces.len() as u64 } else { 0 };
        let neighbours = 2 * (axes + wrapped);
        let formula =
            format!("({neighbours} neighbours + {axes} coordinates) × {volume} sites × 4 B, and the sites to send");
        let tables = self.demand.item("tables", "Neighbour and coordinate tables", formula);
        self.take(tables, INDEX * volume, neighbours);
        self.take(tables, INDEX * volume * axes, 1);
        faces.iter().for_each(|&face| self.take(tables, INDEX * face, 2));

        // Its messages are at most twice its fields, so only a very small program peaks here.
        let test = INDEX * axes;
        if lasting < test * 2 * 3 {
            let formula = "Two coordinate fields and their messages, as far as they exceed what follows";
            let (item, kept) = (self.demand.item("startup", "Start-up test", formula), self.held.len());
            self.take(item, test * self.lattice.allocated, 2);
            if self.settings.gpu_aware_comm() {
                faces.iter().for_each(|&face| self.take(item, test * face, 8));
            }
            self.release_from(kept);
            self.demand.events.push(Event::Purge);
        }

        let blocks = match u64::try_from(self.settings.rng_blocks()) {
            Ok(0) => volume.div_ceil(THREADS_PER_BLOCK),
            Ok(most) => volume.div_ceil(THREADS_PER_BLOCK).min(most),
            Err(_) => 0,
        };
        let rng = self.demand.item("rng", "Random-number states", format!("{blocks} blocks × 256 threads × 48 B"));
        self.take(rng, RNG_STATE * THREADS_PER_BLOCK * blocks, 1);
    }

    /// What depends on the program's kernels, whose largest element is `largest`, and on its MPI.
    fn take_overheads(&mut self, largest: Bytes) {
        let Self { settings, lattice, demand, .. } = self;
        let item = demand.item(
            "kernels",
            "Kernels and reductions",
            "The program's code, and a few values for each block of sites",
        );
        let partial_sums = |each: Bytes| each * lattice.volume.div_ceil(THREADS_PER_BLOCK);
        let sums = Span::new(Bytes::ZERO, partial_sums(Bytes::new(24)), partial_sums(largest + Bytes::new(48)));
        demand.take(item, Allocator::Plain, Size::Bounded(Span::mib(0, 4, 24) + sums), 1);

        let application = settings.application().filter(|_| settings.field.is_empty());
        let measured = application.and_then(|application| application.frame(settings.colours())).map(Bytes::new);
        let frame = match (settings.stack_bytes, measured) {
            (Some(bytes), _) => Bytes::new(bytes).into(),
            // Nobody has measured the smearing's kernels, which keep several matrices of an exponential's series.
            _ if settings.stout_steps() > 0 => Span::new(DEFAULT_STACK, largest * 8, largest * 32),
            // Frames depend on the compiler.
            (None, Some(frame)) => Span::new(frame.scale(1, 2), frame, frame.scale(5, 4)),
            (None, None) if largest <= SMALL_ELEMENT => Span::default(),
            // The measured frames hold 6.5 to 10.4 elements.
            (None, None) => Span::new(DEFAULT_STACK, largest * 8, largest * 16),
        };
        if frame.high() > DEFAULT_STACK {
            demand.open(Handle::Stack(frame));
        }
        if !lattice.faces.is_empty() && settings.gpu_ccl() {
            demand.open(Handle::Nccl(self.run.gpus));
        } else if !lattice.faces.is_empty() && settings.gpu_aware_comm() {
            demand.open(Handle::Mpi);
        }
    }

    fn take_fields(&mut self, item: ItemId, fields: &Fields) {
        let lattice = self.lattice;
        self.take(item, fields.site() * lattice.allocated, fields.count);
        if fields.is_gathered && self.settings.gpu_aware_comm() {
            lattice.faces.iter().for_each(|&face| self.take(self.messages, fields.site() * face, 4 * fields.count));
        } else if fields.is_gathered {
            self.stage(fields);
        }
    }

    /// Messages on their way to the host: of both parities, and of one if the program sends such.
    fn stage(&mut self, fields: &Fields) {
        let (kept, face) = (self.held.len(), self.lattice.faces.first().copied().unwrap_or(0));
        self.take(self.messages, fields.site() * face, 1);
        let half = fields.site() * face.div_ceil(2);
        if half > Bytes::ZERO {
            let size = Size::Bounded(Span::new(Bytes::ZERO, half, half));
            self.held.push(self.demand.take(self.messages, self.allocator, size, 1));
        }
        self.release_from(kept);
    }

    /// `site` is the size of the application's largest element.
    fn allow_for_a_miscount(&mut self, site: Bytes, count: u64) {
        let formula =
            format!("Up to {count} more of its largest field, with messages: they were counted in the source alone");
        let item = self.demand.item("uncounted", "Uncounted fields", formula);
        let sites = self.lattice.allocated + 4 * self.lattice.faces.iter().sum::<u64>();
        self.demand.take(item, Allocator::Plain, Size::Bounded(Span::up_to(site * sites)), count);
    }

    fn take_shipped_messages(&mut self, counted: &[Counted]) {
        let faces = &self.lattice.faces;
        let largest = sending(counted).map(|each| &each.fields).max_by_key(|fields| fields.site());
        let (Some(widest), Some(narrowest), Some(largest)) = (faces.first(), faces.last(), largest) else { return };
        if !self.settings.gpu_aware_comm() {
            return self.stage(largest);
        }
        let cuts = faces.len() as u64;
        for (kind, count) in counted.iter().filter_map(|each| Some((each.fields, each.messages?))) {
            for (axis, &face) in (0..).zip(faces) {
                self.take(self.messages, kind.site() * face, count / cuts + u64::from(axis < count % cuts));
            }
        }
        for each in counted.iter().filter(|each| each.possible_messages > 0) {
            for size in faces.iter().map(|&face| each.fields.site() * face) {
                let size = Size::Bounded(Span::new(Bytes::ZERO, size, size));
                self.demand.take(self.messages, self.allocator, size, each.possible_messages);
            }
        }
        // Where faces differ, the pool serves a few small messages from large blocks.
        if widest > narrowest {
            let most = largest.site() * (widest - narrowest) * 8;
            self.demand.take(self.messages, Allocator::Plain, Size::Bounded(Span::up_to(most)), 1);
        }
    }

    fn transform(&mut self, transforms: &Transforms, fields: &Fields) {
        let kept = self.held.len();
        let site = fields.site() * if fields.is_complex { 1 } else { 2 };
        self.take(transforms.buffers, site * self.lattice.allocated, if fields.is_complex { 0 } else { 2 });
        self.take(transforms.buffers, site * transforms.sites, 3);
        self.release_from(kept);
    }
}
