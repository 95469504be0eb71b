//! The walls of a flow case whose plan gives no boundaries. x3d2 itself has no default for them.

use super::{Boundary, Settings, Stretching};
use crate::{Demand, Risk, demand::Job, run::Run};

/// Widens `periodic`, the job without walls, to cover those that the case usually has.
pub(super) fn cover_usual(settings: &Settings, run: &Run, periodic: Job) -> Job {
    let Some((key, walled)) = with_usual_walls(settings) else { return periodic };
    let mut job = periodic;
    let trouble = match walled.job_as_set(run) {
        Ok(Job { ranks, risks, .. }) => {
            job.ranks.extend(ranks.into_iter().map(|demand| Demand { choice: 1, ..demand }));
            job.open_keys.push(key.into());
            risks.into_iter().find(|risk| job.risks.iter().all(|known| known.id != risk.id)).map(|risk| risk.message)
        }
        Err(refusal) => Some(refusal.reason),
    };
    job.risks.extend(trouble.map(|trouble| {
        let message =
            format!("The plan gives no boundaries, and the {} case usually has walls. {trouble}", settings.case());
        Risk::new("unset_walls", message).settled_by(key)
    }));
    job
}

/// As in x3d2's own examples, with the first key that says so.
fn with_usual_walls(settings: &Settings) -> Option<(&'static str, Settings)> {
    if settings.bc_x.or(settings.bc_y).or(settings.bc_z).is_some() {
        return None;
    }
    let wall = Some(Boundary::Dirichlet);
    let stretching = settings.stretching.or(Some(Stretching::TopBottom));
    match settings.case() {
        "channel" | "abl" => Some(("BC_y", Settings { bc_y: wall, stretching, ..settings.clone() })),
        "cylinder" => Some(("BC_x", Settings { bc_x: wall, ..settings.clone() })),
        "wind_turbine" => Some(("BC_x", Settings { bc_x: wall, bc_y: wall, bc_z: wall, ..settings.clone() })),
        _ => None,
    }
}
