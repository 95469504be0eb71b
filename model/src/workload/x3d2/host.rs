//! What one x3d2 rank keeps in host memory, as read from main at 84c750f.

use super::{
    Output, Settings, is_stretched,
    layout::{Slabs, Walls},
};
use crate::{
    Bytes, Demand, Span,
    demand::{Allocator::Host, Size},
    run::Run,
};

/// The arrays that reading a checkpoint holds at once.
const RESTART: u64 = 4;
/// Those that writing the statistics works out.
const FLUCTUATIONS: u64 = 7;

pub(super) fn take(demand: &mut Demand, settings: &Settings, slabs: &Slabs, run: &Run) {
    let real = run.precision.real();
    let [field, unpadded] = [slabs.padded, slabs.local].map(|extents| real * extents.iter().product::<u64>());
    let species = settings.n_species();
    let has_statistics = settings.initstat() > 0;
    let optional = [Output::Pressure, Output::Vorticity, Output::Qcriterion, Output::Ibm];
    let snapshot = 3 * u64::from(settings.has_snapshots())
        + optional.into_iter().filter(|output| settings.writes(*output)).count() as u64
        + species * u64::from(settings.writes(Output::Species));
    let checkpoint = settings.checkpoint_freq() > 0;
    let checkpoint = 3 * (1 + settings.time_intg().history()) * u64::from(checkpoint);
    let statistics = (9 + u64::from(settings.writes(Output::Pressure)) + 2 * species) * u64::from(has_statistics);

    demand.use_host();
    let mut take = |id, label, size: Size| {
        let item = demand.item(id, label, String::new());
        demand.take(item, Host, size, 1);
    };
    // The host's own pool keeps the most that was ever borrowed.
    let copies = [1, 3 * u64::from(settings.has_inlet()), checkpoint.min(3), snapshot, statistics.min(4)];
    let copies = copies.into_iter().max().unwrap_or_default();
    take("host_fields", "Copies of fields", Size::Bounded(Span::new(field, field * copies, field * copies.max(3))));
    if settings.uses_fft() {
        let spectrum = run.precision.complex() * slabs.spectrum().iter().product::<u64>();
        // Five diagonals, with real and imaginary parts.
        let diagonals = 5 * u64::from(slabs.walls == Walls::Y && is_stretched(settings.stretching()));
        let all = spectrum * (1 + diagonals);
        take("host_spectral", "The Poisson solver's tables", Size::Bounded(Span::new(spectrum, all, all)));
    }
    if has_statistics {
        take("statistics", "Statistics", (unpadded * statistics).into());
    }
    // Each writer fills buffers of its own, and ADIOS2 may copy all that is written.
    let buffers = snapshot + checkpoint + FLUCTUATIONS * u64::from(has_statistics);
    let most = (2 * buffers + statistics).max(RESTART);
    take("host_io", "Output and restart", Size::Bounded(Span::new(Bytes::ZERO, unpadded * buffers, field * most)));
}
