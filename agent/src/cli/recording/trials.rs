//! `gridroom learn -- COMMAND`: makes the recordings to learn from.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
};

use anstream::{eprint, eprintln};
use anyhow::{Context, Result, bail, ensure};
use clap::ArgGroup;
use gridroom_model::{
    Grid, InputError, limits,
    recording::{Recording, format::Op},
};

use super::record::{RunningArgs, parameter, summary, value};
use crate::{
    cli::io::{draft::save, output::printable},
    node::record::{
        Manner, Run,
        program::{AXES, GPUS, Program},
        sizes::{Bounds, Experience},
    },
};

/// Enough to cut one, two and three axes, evenly and not.
const USUAL_GPUS: [u32; 6] = [1, 2, 3, 4, 6, 8];
/// By the number of axes. A lone one may be the side of a cube.
const LONGEST: [u64; 4] = [256, 2048, 256, 32];
/// They would have no effect on recordings that exist already.
const OPTIONS: [&str; 10] =
    ["grid", "gpus", "set", "runs", "keep", "input", "keep_pool", "unconfined", "host_limit", "command"];

#[derive(clap::Args)]
#[command(next_help_heading = "With a command")]
#[group(skip)]
#[command(group = ArgGroup::new("trials").multiple(true).conflicts_with("recordings").args(OPTIONS))]
pub struct Args {
    /// The largest grid to try [default: 256, 2048^2, 256^3 or 32^4]
    #[arg(long, value_name = "LENGTHS")]
    grid: Option<Grid>,
    /// The numbers of ranks to try for {gpus} [default: 1,2,3,4,6,8]
    #[arg(long, value_name = "N,N...", value_delimiter = ',')]
    gpus: Vec<u32>,
    /// The values to try for {NAME}
    #[arg(long, value_name = "NAME=VALUE,VALUE...", value_parser = parameter)]
    set: Vec<(String, String)>,
    /// How many sizes to record
    #[arg(long, value_name = "N", default_value_t = 12)]
    runs: u32,
    /// Keep the recordings in this folder
    #[arg(long, value_name = "FOLDER")]
    keep: Option<PathBuf>,
    #[command(flatten)]
    running: RunningArgs,
    /// The program to record at sizes of gridroom's choice, with {nx} {ny} {nz} {gpus} where they go
    #[arg(last = true, value_name = "COMMAND")]
    pub command: Vec<OsString>,
}

impl Args {
    fn bounds(&self, program: &Program) -> Result<Bounds, InputError> {
        let unused =
            |name: &str| InputError::new(format!("neither the command nor an --input template has {{{name}}}"));
        let axes = AXES.iter().rposition(|axis| program.uses(axis)).map_or(1, |last| last + 1);
        let largest = self.grid.map_or_else(|| Grid::new(&vec![LONGEST[axes - 1]; axes]), Ok)?;
        let split =
            |(name, list): &(String, String)| (name.clone(), list.split(',').map(str::trim).map(value).collect());
        let parameters: BTreeMap<_, Vec<_>> = self.set.iter().map(split).collect();
        // What the program is never told would be learned as having no effect.
        let varied = parameters.iter().filter(|(_, values)| values.len() > 1).map(|(name, _)| name.as_str());
        let mut varied = AXES[..largest.len()].iter().copied().chain(varied).chain(self.gpus.first().map(|_| GPUS));
        if let Some(name) = varied.find(|name| !program.uses(name)) {
            return Err(unused(name));
        }
        limits::RECORDINGS.check_positive(self.runs.into())?;
        self.gpus.iter().try_for_each(|&gpus| limits::GPUS.check_positive(gpus.into()).map(drop))?;
        let gpus = if self.gpus.is_empty() && program.uses(GPUS) { USUAL_GPUS.into() } else { self.gpus.clone() };
        Ok(Bounds { largest, gpus, parameters })
    }

    /// The recordings, each with its name. `out` is where the description will go.
    pub fn record(&self, out: &Path) -> Result<Vec<(String, Recording)>> {
        let manner = Manner {
            is_dry: false,
            scratch: Some(self.running.confinement(&self.command)?),
            is_quiet: true,
            time_limit: None,
        };
        let recorder = self.running.recorder(&self.command, out)?;
        let bounds = self.bounds(&recorder.program)?;
        if let Some(folder) = &self.keep {
            fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
        }
        let (mut experience, mut recordings, mut first_failure) = (Experience::default(), Vec::new(), None);
        let mut stopped = Vec::new();
        for (wish, number) in bounds.wishes(self.runs as usize).iter().zip(1..) {
            while let Some((rule, size)) = experience.next(wish, bounds.largest) {
                ensure!(!recorder.is_interrupted(), "stopped after {} of {} runs", recordings.len(), self.runs);
                eprint!("[{number}/{}] {}: ", self.runs, printable(&size.to_string()));
                let run = recorder.record(&size, manner, None).inspect_err(|_| eprintln!())?;
                let Some(fault) = &run.fault else {
                    eprintln!("{}", summary(&run));
                    experience.note(rule, &size, true);
                    let name =
                        format!("{number:02}-{}-{}.jsonl", size.grid.unwrap_or(bounds.largest), run.header.ranks);
                    self.keep.iter().try_for_each(|folder| save(&folder.join(&name), &run.text()))?;
                    recordings.push((name, Recording::read(&run.text())?));
                    break;
                };
                eprintln!("skipped, since {fault}");
                first_failure.get_or_insert_with(|| format!("At {size} {fault}.\n{}", run.last_words));
                if ran_out_of_memory(&run) {
                    // What it had asked for by then is still the least that this size needs.
                    stopped.push((format!("The run at {size}"), Recording::read(&run.text())?));
                    break;
                }
                experience.note(rule, &size, false);
            }
            if let Some(failure) =
                first_failure.as_ref().filter(|_| recordings.is_empty() && number >= 2.min(self.runs))
            {
                let lines = Vec::from_iter(failure.lines().map(printable));
                bail!(InputError::new(format!("the program ran at none of these sizes. {}", lines.join("\n  "))));
            }
        }
        ensure!(!recorder.is_interrupted(), "stopped before learning");
        Ok([recordings, stopped].concat())
    }
}

/// A size nearby would then fail too.
fn ran_out_of_memory(run: &Run) -> bool {
    run.events.iter().any(|event| matches!(event.op, Op::Failed { .. }))
}
