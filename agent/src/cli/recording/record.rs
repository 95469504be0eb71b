//! `gridroom record`.

use std::{
    ffi::OsString,
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use anstream::eprintln;
use anyhow::{Result, ensure};
use gridroom_model::{
    Bytes, Grid, InputError, limits,
    phrases::counted,
    recording::{
        Recording,
        format::{DryCheck, Op},
    },
};
use serde_json::Value;

use crate::{
    cli::io::{
        draft::{Draft, is_same, save},
        output::printable,
        read::read,
    },
    node::record::{
        Manner, Recorder, Run,
        compare::{Comparison, compare, summaries},
        confine::Confinement,
        program::{AXES, GPUS, INPUT, Program, Size, Template},
    },
};

#[derive(clap::Args)]
#[command(after_help = "The program's output and exit status pass through.")]
pub struct Args {
    /// The recording to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Replace a file that is not a recording
    #[arg(long)]
    force: bool,
    /// Run any size on one card, in a scratch folder: kernels are skipped, and large arrays share one block
    #[arg(long)]
    dry: bool,
    /// The run's grid, like 64x64x64. It is noted, and fills {nx} {ny} {nz} {nt}
    #[arg(long, value_name = "LENGTHS")]
    grid: Option<Grid>,
    /// The number of ranks. It fills {gpus} [default: as many as are launched]
    #[arg(long, value_name = "N")]
    gpus: Option<u32>,
    /// A parameter of the run. It is noted, and fills {NAME}
    #[arg(long, value_name = "NAME=VALUE", value_parser = parameter)]
    set: Vec<(String, String)>,
    #[command(flatten)]
    running: RunningArgs,
    /// The program, with its launcher and arguments
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

/// How a program is run, here and by `learn`.
#[derive(clap::Args)]
pub struct RunningArgs {
    /// An input file with {nx} and the like in it. A filled copy stands in for it, or for {input} in the command
    #[arg(long, value_name = "TEMPLATE")]
    input: Option<PathBuf>,
    /// Leave the pool of CuPy, PyTorch or JAX on
    #[arg(long)]
    keep_pool: bool,
    /// Let a run in a scratch folder write anywhere. It may then overwrite your files with rubbish
    #[arg(long)]
    unconfined: bool,
    /// Stop a run in a scratch folder at this much host memory [default: 80% of what is free]
    #[arg(long, value_name = "SIZE")]
    host_limit: Option<Bytes>,
}

impl RunningArgs {
    /// Checks that `out` can be written, before a long run depends on it.
    pub fn recorder(&self, command: &[OsString], out: &Path) -> Result<Recorder> {
        let is_needed = |file: &Path| is_same(file, out);
        if self.input.as_deref().is_some_and(is_needed)
            || (out.is_file() && command.iter().any(|word| is_needed(word.as_ref())))
        {
            return Err(InputError::new(format!("--out would replace {}, which the run uses", out.display())).into());
        }
        if out != "-" {
            Draft::new(out, b"")
                .map_err(|error| InputError::new(format!("cannot write {}: {error}", out.display())))?;
        }
        let template =
            |path: &PathBuf| read(path, limits::INPUT_BYTES).map(|bytes| Template { path: path.clone(), bytes });
        let program = Program { words: command.to_vec(), template: self.input.as_ref().map(template).transpose()? };
        let mut recorder = Recorder::new(program, out)?;
        (recorder.keeps_pool, recorder.host_limit) = (self.keep_pool, self.host_limit);
        Ok(recorder)
    }

    pub fn confinement(&self, command: &[OsString]) -> Result<Confinement> {
        Confinement::choose(command, self.unconfined)
    }
}

pub fn parameter(text: &str) -> Result<(String, String), String> {
    let (name, value) = text.split_once('=').filter(|(_, value)| !value.is_empty()).ok_or("write it like scalars=3")?;
    if !name.starts_with(|c: char| c.is_ascii_alphabetic())
        || name.contains(|c: char| !c.is_ascii_alphanumeric() && c != '_')
    {
        return Err("a name is a letter, and then letters, digits and underscores".into());
    }
    if AXES.contains(&name) || [GPUS, INPUT, "rank", "ranks"].contains(&name) {
        return Err(format!("`{name}` is taken; sizes are given with --grid and --gpus"));
    }
    [name, value].into_iter().try_for_each(limits::check_name).map_err(|error| error.to_string())?;
    Ok((name.to_owned(), value.to_owned()))
}

/// A whole number or a boolean where it is written as one, and otherwise a word.
pub fn value(text: &str) -> Value {
    let parsed = text.parse::<Value>().ok().filter(|value| value.is_i64() || value.is_boolean());
    parsed.unwrap_or_else(|| text.into())
}

/// Gives the program's exit status.
pub fn run(args: &Args) -> Result<i32> {
    args.gpus.map(|gpus| limits::GPUS.check_positive(gpus.into())).transpose()?;
    if args.out == Path::new("-") {
        Err(InputError::new("--out needs a file, since the program's own output passes through"))?;
    }
    let scratch = args.dry.then(|| args.running.confinement(&args.command)).transpose()?;
    let recorder = args.running.recorder(&args.command, &args.out)?;
    if !args.force && !is_spare(&args.out) {
        Err(InputError::new(format!(
            "{} is not a recording; choose another name, or add --force",
            args.out.display()
        )))?;
    }
    let parameters = args.set.iter().map(|(name, text)| (name.clone(), value(text))).collect();
    let size = Size { grid: args.grid, gpus: args.gpus, parameters };

    if args.dry {
        eprintln!("gridroom: first comparing a small dry run with a real one");
    }
    let dry_check = scratch.map(|confinement| compare(&recorder, &size, confinement)).transpose()?;
    ensure!(!recorder.is_interrupted(), "stopped before the run began");
    let dry_check = dry_check.and_then(report);

    let so_far = |text: &str| _ = save(&args.out, text);
    let is_stream = args.out.exists() && !args.out.is_file();
    let manner = Manner { is_dry: args.dry, scratch, is_quiet: false, time_limit: None };
    let mut run = recorder.record(&size, manner, Some(&so_far as _).filter(|_| !is_stream))?;
    run.header.dry_check = dry_check;
    save(&args.out, &run.text())?;
    eprintln!("gridroom: wrote {}: {}.", printable(&args.out.to_string_lossy()), summary(&run));
    if let Some(fault) = &run.fault {
        eprintln!("gridroom: the recording is incomplete: {fault}.");
    }
    Ok(run.status)
}

/// Whether `out` holds nothing, or only an earlier recording. It is easily taken for the program's own output.
fn is_spare(out: &Path) -> bool {
    let mut start = Vec::new();
    !out.is_file()
        || File::open(out).and_then(|file| file.take(1024).read_to_end(&mut start)).is_ok()
            && (start.is_empty() || Recording::is_meant(&String::from_utf8_lossy(&start)))
}

fn report(comparison: Comparison) -> Option<DryCheck> {
    let (check, text) = match comparison {
        Comparison::Same(size) => {
            (Some(DryCheck::Same), format!("a dry and a real run at {size} took the same memory"))
        }
        Comparison::Differs(size, how) => (
            Some(DryCheck::Differs),
            format!("do not trust this dry run, since one at {size} differs from a real one: {how}"),
        ),
        Comparison::Impossible(cause) => {
            (None, format!("this dry run was not compared with a real one, since {cause}"))
        }
    };
    eprintln!("gridroom: {}", text.trim_end());
    check
}

/// `32 allocations and 2 FFT plans, with a peak of 10.61 GiB on the fullest rank`.
pub fn summary(run: &Run) -> String {
    let count = |noun, is_one: fn(&Op) -> bool| {
        counted(run.events.iter().filter(|event| is_one(&event.op)).count() as u64, noun)
    };
    let (takes, plans) =
        (count("allocation", |op| matches!(op, Op::Take(_))), count("FFT plan", |op| matches!(op, Op::Fft(_))));
    let peak = summaries(&run.events).values().map(|rank| rank.used.unwrap_or_default().max(rank.peak)).max();
    let mut text = format!("{takes} and {plans}, with a peak of {}", peak.unwrap_or_default());
    if run.header.ranks > 1 {
        text += &format!(" on the fullest of {} ranks", run.header.ranks);
    }
    match (run.header.pool, run.header.pool_off) {
        (Some(pool), _) => format!("{text}; {} was on", pool.label()),
        (None, Some(pool)) => format!("{text}; {} was turned off", pool.label()),
        (None, None) => text,
    }
}
