//! How an x3d2 run can fail whatever the card.

use super::{CASES, Model, Settings, Switch, UNNAMED, Version, layout::Slabs};
use crate::{Risk, demand::Refusal, error::quote, phrases::counted, spelling, workload::checks::listed};

/// With fewer local points along a periodic axis, the solver warns of lost accuracy.
const LEAST_ACCURATE_POINTS: u64 = 39;

/// Refuses an input file on which the solver is known to stop.
pub(super) fn check_input(settings: &Settings) -> Result<(), Refusal> {
    let case = settings.case();
    if case == UNNAMED {
        let reason = "x3d2 stops on an input file that does not set `flow_case_name`.";
        return Err(Refusal::new("case_missing", reason));
    }
    // A case's own group is named after it. Another case does not miss it.
    match settings.missing_group.as_deref().filter(|group| group.strip_suffix("_nml") == Some(case)) {
        Some(group) => {
            let reason = format!("x3d2's {case} case stops on an input file without a &{group} group.");
            Err(Refusal::new("group_missing", reason))
        }
        None => Ok(()),
    }
}

/// The run's risks, unless the version that the plan names makes one of them a certainty.
pub(super) fn all(settings: &Settings, slabs: &Slabs) -> Result<Vec<Risk>, Refusal> {
    let unknown_keys = listed(settings.unknown_keys.as_deref()).map(|keys| {
        let message = format!(
            "The input file has {keys}, which today's x3d2 is not known to take. It stops on an unknown key, and a \
             version that knows one may need more memory for it."
        );
        Risk::new("unknown_key", message).settled_by("unknown_keys")
    });
    let ignored_keys = listed(settings.ignored_keys.as_deref()).map(|keys| {
        let message = format!(
            "x3d2 ignores {keys} as the input file has it, and so does this estimate. The run that was meant may \
             need more memory."
        );
        Risk::new("ignored_input", message).settled_by("ignored_keys")
    });
    let uncounted = settings.has_option(Switch::ShiftedPeriodic).then(|| {
        Risk::new(
            "uncounted",
            "Nobody has counted the buffers with which `shifted_periodic` moves its band of the flow.",
        )
    });
    let folded = (slabs.is_folded && slabs.gpus > 1).then(|| {
        Risk::new(
            "folded_slabs",
            "Nobody has seen how x3d2 shares z among GPUs with walls on all three axes, or whether it does.",
        )
    });
    let stub = (!settings.uses_fft()).then(|| {
        let message = "x3d2's CG Poisson solver is a stub: it takes no FFT memory, and solves nothing.";
        Risk::new("cg_stub", message).settled_by("poisson_solver_type")
    });
    let (version, case, thin) = (version(settings, slabs)?, unknown_case(settings), thin_slabs(settings, slabs));
    Ok([version, case, unknown_keys, ignored_keys, uncounted, folded, stub, thin].into_iter().flatten().collect())
}

fn version(settings: &Settings, slabs: &Slabs) -> Result<Option<Risk>, Refusal> {
    let case = settings.case();
    let has_split_walls = slabs.gpus > 1 && settings.uses_fft() && settings.walls().contains(&true);
    let newer = [
        (has_split_walls, "walls on several GPUs"),
        (slabs.is_folded, "walls on all three axes"),
        (matches!(case, "abl" | "wind_turbine"), case),
        (settings.model() == Model::Smagorinsky, "LES"),
        (settings.turbines() > 0, "turbines"),
    ];
    let newer = newer.into_iter().filter_map(|(is_used, feature)| is_used.then_some(feature));
    let newer =
        newer.chain(settings.options.iter().flatten().map(|option| option.name())).collect::<Vec<_>>().join(", ");
    match settings.x3d2_version {
        _ if newer.is_empty() => Ok(None),
        Some(Version::Latest) => Ok(None),
        Some(Version::June2026) => {
            Err(Refusal::new("version_too_old", format!("The x3d2 of June 2026 lacks what this run needs: {newer}.")))
        }
        None => {
            let message = format!("This run needs what only an x3d2 newer than June 2026 has: {newer}.");
            Ok(Some(Risk::new("x3d2_version", message).settled_by("x3d2_version")))
        }
    }
}

fn unknown_case(settings: &Settings) -> Option<Risk> {
    let case = Some(settings.case()).filter(|case| !CASES.contains(case))?;
    let hint = spelling::meant(case, CASES.iter().copied()).map(|meant| format!(" Did you mean `{meant}`?"));
    let message = format!(
        "x3d2 ships no flow case {}, and stops on it. Nobody has counted the fields of a fork's case, so it is planned \
         like `cylinder`.{}",
        quote(case),
        hint.unwrap_or_default()
    );
    Some(Risk::new("unknown_case", message).settled_by("flow_case_name"))
}

fn thin_slabs(settings: &Settings, slabs: &Slabs) -> Option<Risk> {
    let axes = ['x', 'y', 'z'].into_iter().zip(slabs.local).zip(settings.walls());
    let periodic = axes.filter_map(|(axis, has_walls)| (!has_walls).then_some(axis));
    let (axis, points) =
        periodic.min_by_key(|(_, points)| *points).filter(|(_, points)| *points < LEAST_ACCURATE_POINTS)?;
    let remedy = match settings.grid[2] / LEAST_ACCURATE_POINTS {
        most @ 1.. if axis == 'z' => format!("At most {} would avoid it.", counted(most, "rank")),
        _ => "Only a longer axis would avoid it.".into(),
    };
    let message = format!(
        "With {} a rank in {axis} the grid is too thin: x3d2's solver loses accuracy below {LEAST_ACCURATE_POINTS} \
         along a periodic axis. {remedy}",
        counted(points, "plane")
    );
    Some(Risk::new("thin_slabs", message))
}
