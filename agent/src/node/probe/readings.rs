//! The probe tier: asks this node's libraries about a plan's very shapes.

use anyhow::{Result, bail};
use gridroom_model::{
    Bytes, Readings, Span, cards,
    evidence::KnownSize,
    fft::{FftPlan, WorkArea},
    figures::{CufftmpState, FixedCost, LibraryFigures},
};

use super::{
    cufftmp, fft_workers,
    protocol::{FftLibrary, Gpu, Op, Optional, Others},
    session::{Disturbed, Session},
    table::Answer,
};
use crate::node::gpu::GpuError;

/// No work area is allocated. A cuFFTMp plan on several ranks cannot be made by one, so it is left out.
pub(super) fn measure(gpu: &dyn Gpu, plans: &[FftPlan]) -> Result<Readings> {
    let (card, mut library) = Session::steadily(gpu, FftLibrary::Cufft, |session| {
        let card = cards::identify(&session.description.device);
        let mut library = LibraryFigures::new(session.description.library);
        library.figures.insert(FixedCost::Capacity, KnownSize::measured(card.capacity));
        // Where others are unknown, the reading may hold their memory too.
        if session.others != Others::Unknown {
            let context = session.held;
            library
                .figures
                .insert(FixedCost::Context, KnownSize::measured(Span::new(context, context, context + UNUSABLE)));
        }
        library.work = query(session, plans.iter().filter(|plan| matches!(plan, FftPlan::Cufft(_))))?;
        Ok((card.id, library))
    })?;
    if gpu.has(Optional::Cufftmp) && plans.iter().any(|plan| matches!(plan, FftPlan::Cufftmp(..))) {
        let alone = plans.iter().filter(|plan| matches!(plan, FftPlan::Cufftmp(_, 1)));
        let work = Session::steadily(gpu, FftLibrary::Cufftmp, |session| match session.run(&cufftmp::starter()?) {
            Ok(_) => query(session, alone.clone()).map(Some),
            Err(error) if error.is::<Disturbed>() => Err(error),
            Err(_) => Ok(None),
        })?;
        library.cufftmp = if work.is_some() { CufftmpState::Works } else { CufftmpState::Fails };
        library.work.extend(work.into_iter().flatten());
    }
    Ok(Readings { card, libraries: vec![library] })
}

/// Allowed for the free memory that cannot be allocated, since a probe must not fill the card to find it.
const UNUSABLE: Bytes = Bytes::mib(8);

fn query<'a>(session: &mut Session, plans: impl Iterator<Item = &'a FftPlan>) -> Result<Vec<(FftPlan, WorkArea)>> {
    let area = |plan: &FftPlan| {
        let outcome = match session.run(&Op::Query(*plan)) {
            Ok(step) => Ok(step.outcome),
            Err(error) => Err(error.downcast::<GpuError>()?),
        };
        if outcome.as_ref().is_err_and(GpuError::may_be_lack_of_memory) {
            bail!("{plan} could not be made, perhaps for lack of memory");
        }
        Ok(match fft_workers::answer(outcome).map_err(|error| anyhow::anyhow!("{plan}: {error}"))? {
            Answer::Work(size) => (*plan, WorkArea::Needs(KnownSize::measured(size))),
            Answer::Refused | Answer::Lost => (*plan, WorkArea::Refused),
        })
    };
    plans.map(area).collect()
}

#[cfg(test)]
mod tests {
    use gridroom_model::{Catalog, Evidence, Overrides, Plan, estimate};

    use super::*;
    use crate::node::probe::fake::Fake;

    #[test]
    fn probed_lines_are_measured_until_the_shape_changes() {
        let plan = Plan::from_toml("workload = 'custom'\ngrid = [100, 100, 100]\n[[fft]]\ntransform = 'c2c'").unwrap();
        let plans: Vec<_> = plan.workload.rules().job(&plan.run).unwrap().ranks[0].plans().copied().collect();
        let readings = measure(&Fake::default(), &plans).unwrap();
        let plan = readings.settle(&plan).unwrap();
        let work = |plan: &Plan| {
            let estimate = estimate(plan, &Catalog::bundled(), Some(&Overrides::Probe(readings.clone()))).unwrap();
            assert_eq!(
                (estimate.capacity, estimate.line("context").unwrap().bytes),
                (Fake::CAPACITY.into(), Fake::CONTEXT)
            );
            estimate.line("fft_work").map(|line| (line.requested, line.evidence)).unwrap()
        };
        assert_eq!(work(&plan), (Bytes::new(32_000_000), Evidence::Measured));
        assert_eq!(work(&plan.with([("grid", "101^3")]).unwrap()).1, Evidence::Bounded);
    }
}
