//! Whether a job that is about to start is to be stopped. It is only when the run is sure to fail.

use gridroom_model::{
    Estimate, InputError, Loaded, Overrides, Readings, Verdict,
    cards::{self, Card},
};

/// The refusals that mean that nobody knows the run's buffers. It may well work.
const UNCOUNTED: [&str; 4] = ["action_unknown", "cufftmp_pencils", "fields_unknown", "too_many_kinds"];

/// What a job could learn of its GPU.
#[derive(Clone, Debug, PartialEq)]
pub enum Seen {
    /// The card, and what the program's own libraries ask on it.
    Probed(Readings),
    /// Only which card it is.
    Card(Card),
    /// Nothing: it has no NVIDIA card, or no driver.
    Nothing,
}

/// What becomes of the job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ruling {
    /// It fits.
    Run,
    /// It may or may not fit, and it runs.
    CannotTell,
    /// It does not fit, or its code refuses it.
    Stop,
}

/// Moves the plan to the card that the job has, and rules on it there.
pub fn rule(loaded: &mut Loaded, seen: Seen) -> Result<(Ruling, Estimate), InputError> {
    loaded.plan = loaded.plan.with_agreeing_layout();
    let target = &mut loaded.plan.target;
    let is_card_known = seen != Seen::Nothing || target.names_card();
    match seen {
        Seen::Probed(readings) => {
            (target.card, target.capacity, target.profile) = (Some(readings.card.clone()), None, None);
            target.cufft = readings.libraries.first().map(|library| library.cufft);
            loaded.overrides = Some(Overrides::Probe(readings));
        }
        Seen::Card(card) => {
            target.capacity = Some(format!("{}B", card.capacity.high().get()).try_into()?);
            (target.card, target.profile, loaded.overrides) = (Some(card.id), None, None);
        }
        // Only what fits on no card is sure to fail.
        Seen::Nothing if !is_card_known => {
            target.card = cards::listed().max_by_key(|card| card.capacity.high()).map(|card| card.id);
        }
        Seen::Nothing => {}
    }
    let estimate = loaded.estimate()?;
    let refusal = || loaded.plan.workload.rules().job(&loaded.plan.run).err();
    let ruling = match estimate.verdict {
        Verdict::Fits if is_card_known => Ruling::Run,
        Verdict::Fits | Verdict::Borderline => Ruling::CannotTell,
        Verdict::Unsupported if refusal().is_some_and(|refusal| UNCOUNTED.contains(&&*refusal.rule)) => {
            Ruling::CannotTell
        }
        Verdict::DoesNotFit | Verdict::Unsupported => Ruling::Stop,
    };
    Ok((ruling, estimate))
}
