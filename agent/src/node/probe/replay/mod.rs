//! The build tier: replays a demand on the card, and compares the peak with its price.

mod adapt;
mod play;

use std::time::Duration;

use anyhow::{Context, Result};
use gridroom_model::{
    Bytes, Catalog, Overrides, Plan, Span, Verdict,
    demand::{Allocator, Event},
    estimate,
    fft::FftPlan,
    plan::Run,
    price_demand,
};
use serde::Serialize;

use super::{
    protocol::{FftLibrary, Gpu, Others},
    session::Session,
};
use crate::node::gpu::GpuError;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// How often to run the transforms after a warm-up.
    pub rounds: u32,
    /// Whether to try what is predicted not to fit.
    pub force: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Agreement {
    Ok,
    Mismatch,
    /// It was predicted not to fit, and not forced.
    NotTried,
}

#[derive(Debug, Serialize)]
pub struct Replay {
    pub check: Agreement,
    /// The price of what was replayed, which for a partial replay is less than the estimate.
    pub predicted: Bytes,
    pub low: Bytes,
    pub high: Bytes,
    /// The peak, unless memory ran out or nothing was tried.
    pub measured: Option<Bytes>,
    pub out_of_memory: bool,
    pub partial: bool,
    pub notes: Vec<String>,
    pub transforms: Vec<Timing>,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Timing {
    pub plan: String,
    pub runs: usize,
    pub min_ms: f64,
    pub mean_ms: f64,
    pub max_ms: f64,
}

impl Timing {
    fn new(plan: FftPlan, times: &[Duration]) -> Option<Self> {
        let milliseconds = |time: &Duration| time.as_secs_f64() * 1e3;
        Some(Self {
            plan: plan.to_string(),
            runs: times.len(),
            min_ms: milliseconds(times.iter().min()?),
            mean_ms: milliseconds(&times.iter().sum()) / times.len() as f64,
            max_ms: milliseconds(times.iter().max()?),
        })
    }
}

/// How far a measured footprint may be from its prediction: 32 MiB or 0.2%.
pub fn tolerance(size: Bytes) -> Bytes {
    Bytes::mib(32).max(size.scale(2, 1000))
}

/// Replays the largest rank of `plan`, which must name this node's card and library.
pub(super) fn replay(
    gpu: &dyn Gpu,
    plan: &Plan,
    catalog: &Catalog,
    overrides: Option<&Overrides>,
    options: Options,
) -> Result<Replay> {
    let estimate = estimate(plan, catalog, overrides)?;
    let job = plan.workload.rules().job(&plan.run).ok().filter(|_| estimate.verdict != Verdict::Unsupported);
    let whole =
        job.as_ref().and_then(|job| job.ranks.get(estimate.rank)).context("an unsupported run cannot be replayed")?;
    let adapt::Adapted { demand, mut omissions } = adapt::adapt(whole, gpu, &estimate.lookups.likeliest);
    if plan.run.gpus > 1 {
        omissions.insert(0, "Only the fullest rank was replayed, alone.");
    }
    let uses = |demand: &gridroom_model::Demand, wanted| {
        demand.events.iter().any(|event| matches!(event, Event::Take { allocator, .. } if *allocator == wanted))
    };
    let has_nccl = plan.run.gpus == 1 && plan.run.nccl != Some(false);
    let fft = match uses(&demand, Allocator::Symmetric) {
        true if has_nccl => FftLibrary::CufftmpWithNccl,
        true => FftLibrary::Cufftmp,
        false => FftLibrary::Cufft,
    };
    let alone = Run { nccl: Some(has_nccl), ..Run::default() };
    let predicted = price_demand(&demand, &alone, &plan.target, catalog, overrides)?;
    let mut notes: Vec<_> = omissions.iter().map(|&omission| omission.to_owned()).collect();
    if uses(whole, Allocator::Managed) {
        notes.push("Managed buffers were replayed as plain allocations.".into());
    }
    let mut replay = Replay {
        check: Agreement::NotTried,
        predicted: predicted.expected(),
        low: predicted.low(),
        high: predicted.high(),
        measured: None,
        out_of_memory: false,
        partial: !omissions.is_empty(),
        notes,
        transforms: Vec::new(),
    };
    if estimate.verdict == Verdict::DoesNotFit && !options.force {
        return Ok(replay);
    }

    let (played, room, others) = Session::steadily(gpu, fft, |session| {
        let (capacity, others) = (session.description.device.capacity, session.others);
        let room = if let Others::Steady(others) = others { capacity - others } else { capacity };
        let mut player = play::Player::new(session);
        match player.play(&demand.events).and_then(|()| player.execute(options.rounds)) {
            Ok(times) => Ok((Some((session.peak, times)), room, others)),
            Err(error) if error.downcast_ref().is_some_and(GpuError::may_be_lack_of_memory) => Ok((None, room, others)),
            // NVSHMEM ends the process when its heap cannot grow.
            Err(error)
                if fft != FftLibrary::Cufft && predicted.low() > room && !error.is::<super::session::Disturbed>() =>
            {
                Ok((None, room, others))
            }
            Err(error) => Err(error),
        }
    })?;
    match others {
        Others::Steady(Bytes::ZERO) => {}
        Others::Steady(size) => replay.notes.push(format!("Other processes held {size}, which is not counted.")),
        Others::Moving | Others::Unknown => {
            replay.notes.push("NVML could not show other processes, so any memory of theirs is counted.".into())
        }
    }
    let allowed = Span::new(
        predicted.low() - tolerance(predicted.low()),
        predicted.expected(),
        predicted.high() + tolerance(predicted.high()),
    );
    let agrees = match played {
        Some((peak, times)) => {
            replay.measured = Some(peak);
            replay.transforms = times.iter().filter_map(|(plan, times)| Timing::new(*plan, times)).collect();
            allowed.contains(peak)
        }
        None => {
            replay.out_of_memory = true;
            predicted.high() > room
        }
    };
    replay.check = if agrees { Agreement::Ok } else { Agreement::Mismatch };
    Ok(replay)
}

#[cfg(test)]
mod tests {
    use gridroom_model::workload::Workload;

    use super::*;
    use crate::node::probe::{fake::Fake, shape::has_shape};

    /// The invented card's own profile, and `text` planned for it.
    fn replayed(fake: &Fake, text: &str, changes: &[(&str, &str)], force: bool) -> Replay {
        let catalog = Fake::catalog();
        let (card, _) = catalog.profiles().find(|(card, _)| card.capacity == Fake::CAPACITY.into()).unwrap();
        let target = [("card", &*card.id), ("cuda", ""), ("cufft", "1.0.0")];
        let plan = Plan::from_toml(text).unwrap().with(target.iter().chain(changes).copied()).unwrap();
        replay(fake, &plan, catalog, None, Options { rounds: 3, force }).unwrap()
    }

    const PLAN: &str = "workload = 'custom'\ngrid = [256, 256, 256]\n[[array]]\nname = 'u'\nkind = 'real'\ncount = 9\n\
                        [[fft]]\ntransform = 'r2c'\nlibrary = 'cufftmp'";

    #[test]
    fn a_whole_replay_agrees_with_pricing_and_times_the_transforms() {
        let replay = replayed(&Fake::default(), PLAN, &[], false);
        assert_eq!((replay.check, replay.partial), (Agreement::Ok, false), "{replay:?}");
        assert!(replay.measured.unwrap().distance(replay.predicted) <= Bytes::mib(8));
        let timing = &replay.transforms[1];
        assert_eq!((timing.runs, timing.min_ms, timing.mean_ms, timing.max_ms), (3, 1.0, 2.0, 3.0));
    }

    #[test]
    fn the_json_keeps_the_first_releases_keys() {
        let old = serde_json::from_str(include_str!("../../../../tests/frozen/replay-1.json")).unwrap();
        assert!(has_shape(&serde_json::json!(replayed(&Fake::default(), PLAN, &[], false)), &old));
    }

    #[test]
    fn a_card_that_charges_more_is_a_mismatch() {
        let mut fake = Fake::default();
        fake.surcharge = Bytes::mib(16);
        assert_eq!(replayed(&fake, PLAN, &[], false).check, Agreement::Mismatch);
    }

    #[test]
    fn one_rank_of_several_is_partial() {
        let replay = replayed(&Fake::default(), PLAN, &[("gpus", "4")], false);
        assert_eq!((replay.check, replay.partial), (Agreement::Ok, true), "{replay:?}");
    }

    #[test]
    fn what_does_not_fit_is_tried_only_by_force() {
        let too_large = [("array.u.count", "200")];
        assert_eq!(replayed(&Fake::default(), PLAN, &too_large, false).check, Agreement::NotTried);
        let forced = replayed(&Fake::default(), PLAN, &too_large, true);
        assert_eq!((forced.check, forced.out_of_memory), (Agreement::Ok, true));
    }

    #[test]
    fn every_workloads_example_replays() {
        for example in Workload::EXAMPLES {
            let replay = replayed(&Fake::default(), example, &[], true);
            assert!(replay.measured.is_some() || replay.out_of_memory, "{example}\n{replay:?}");
        }
    }
}
