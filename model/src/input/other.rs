//! Tells what a file is that no reader takes, and what to do with it instead.

use serde_json::Deserializer;

use crate::{clusters::Cluster, keys::Keys, limits};

/// What only one code's input has at the start of a line, in lower case, with the code and the workload that plans it.
const CODES: [(&str, &str, Option<&str>); 7] = [
    ("&basicparam", "Incompact3d (.i3d)", None),
    ("&dns", "CaNS", Some("cans")),
    ("warpx.", "WarpX", Some("warpx")),
    ("algo.maxwell_solver", "WarpX", Some("warpx")),
    ("particles.species_names", "WarpX", Some("warpx")),
    ("amr.n_cell", "an AMReX code", None),
    ("foamfile", "OpenFOAM", None),
];

const SCRIPT_STARTS: [&str; 4] = ["#sbatch", "#pbs ", "#bsub ", "#flux:"];

/// What schedulers, launchers and failing programs print, in lower case.
const LOG_WORDS: [&str; 16] = [
    "slurmstepd",
    "srun:",
    "pbs:",
    "mpirun noticed",
    "mpi_abort",
    "traceback (most recent",
    "out of memory",
    "outofmemory",
    "oom-kill",
    "bad_alloc",
    "alloc_failed",
    "resource_exhausted",
    "segmentation fault",
    "killed",
    "error:",
    " error ",
];

const OWN_CODE: &str = "To plan its run, describe its arrays: `gridroom new custom > plan.toml`";

/// What `text` is and which command takes it, if its start shows it to be no input of gridroom's.
pub(super) fn name(text: &str) -> Option<String> {
    let text = &text[..text.floor_char_boundary(limits::INPUT_BYTES.most as usize)];
    if text.trim_start().starts_with('{') {
        return json(text).map(String::from);
    }
    let text = text.to_ascii_lowercase();
    let lines = || text.split(['\n', '\r']).map(str::trim);
    let starts = |start: &str| lines().any(|line| line.starts_with(start));
    let is_own = starts("&domain_") || starts("&solver_params") || lines().any(super::names_workload);
    if text.starts_with("#!") || !is_own && SCRIPT_STARTS.into_iter().any(starts) {
        return Some(
            "this is a job script. Give gridroom the input file that it runs; `gridroom fit FILE --script job.sh` \
             writes a script for that, and `gridroom explain LOG` reads a job's output"
                .into(),
        );
    }
    if is_own {
        return None;
    }
    if Cluster::is_meant(&text) {
        return Some("this is a cluster; give it with `--cluster FILE`, beside a plan".into());
    }
    let is_logged = |line: &str| !line.starts_with(['#', '!']) && LOG_WORDS.iter().any(|words| line.contains(words));
    if lines().any(is_logged) {
        return Some("this is a job's log; `gridroom explain LOG` says why the job died".into());
    }
    match CODES.iter().find(|(start, ..)| starts(start)) {
        Some((_, code, Some(workload))) => Some(format!(
            "this is an input file of {code}, which gridroom plans but does not read. Give its grid: \
             `gridroom estimate --workload {workload} --grid LENGTHS`, or start from `gridroom new {workload}`"
        )),
        Some((_, code, None)) => {
            Some(format!("this is an input file of {code}, which gridroom does not read. {OWN_CODE}"))
        }
        None => {
            let mut groups = lines().filter_map(super::group_name).peekable();
            let first = crate::error::quote(groups.peek()?);
            let is_foreign = !groups.any(super::x3d2::is_group);
            is_foreign.then(|| format!("this is another code's namelist: x3d2 has no group {first}. {OWN_CODE}"))
        }
    }
}

fn json(text: &str) -> Option<&'static str> {
    let keys = Deserializer::from_str(text).into_iter::<Keys>().next()?.ok()?;
    let has = |key: &str| keys.contains_key(key);
    match () {
        () if has("workload") => None,
        () if has("profile") && has("record") => {
            Some("this is a profile; give it with `--profile FILE`, beside a plan")
        }
        () if has("verdict") || has("fewest_gpus") => {
            Some("this is one of gridroom's answers; give its `link`, or its plan")
        }
        () if has("n") && has("type") => Some("this is a list of FFT plans; `gridroom fft --list FILE` takes it"),
        () => None,
    }
}
