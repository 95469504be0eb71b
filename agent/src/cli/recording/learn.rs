//! `gridroom learn`.

use std::path::{Path, PathBuf};

use anstream::eprint;
use anyhow::Result;
use gridroom_model::{InputError, learn::learn, limits, recording::Recording};

use crate::cli::io::{
    draft::{is_same, save},
    output::{print, printable},
    read::read_text,
};

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  gridroom learn runs/*.jsonl --out code.toml\n  \
                        gridroom learn --out code.toml -- mpirun -n {gpus} ./solver {nx} {ny} {nz}")]
pub struct Args {
    /// Files that `gridroom record` wrote, of several grids and numbers of ranks
    #[arg(value_name = "RECORDING")]
    recordings: Vec<PathBuf>,
    /// Where to write the description; - prints it
    #[arg(long, value_name = "FILE", default_value = "-")]
    out: PathBuf,
    /// Replace a file that gridroom did not write, or that has been edited
    #[arg(long)]
    force: bool,
    #[cfg(target_os = "linux")]
    #[command(flatten)]
    trials: super::trials::Args,
}

pub fn run(args: &Args) -> Result<()> {
    limits::RECORDINGS.check(args.recordings.len() as u64)?;
    if args.recordings.iter().any(|path| is_same(path, &args.out)) {
        Err(InputError::new(format!("--out would replace the recording {}", args.out.display())))?;
    }
    check_out(&args.out, args.force)?;
    #[cfg(target_os = "linux")]
    if !args.trials.command.is_empty() {
        return learn_to(&args.out, &args.trials.record(&args.out)?);
    }
    if args.recordings.is_empty() {
        Err(InputError::new("name some recordings, or give a command to record after `--`"))?;
    }
    let read = |path: &PathBuf| {
        let name = path.display().to_string();
        let recording =
            Recording::read(&read_text(path, limits::RECORDING_BYTES)?).map_err(|error| error.in_file(&name))?;
        Ok((name, recording))
    };
    learn_to(&args.out, &args.recordings.iter().map(read).collect::<Result<Vec<_>>>()?)
}

/// Refuses to replace what cannot be had again: any file but a learned description that nobody has corrected.
pub fn check_out(out: &Path, force: bool) -> Result<()> {
    let is_spare = || {
        let text = read_text(out, limits::INPUT_BYTES);
        text.is_ok_and(|text| text.is_empty() || gridroom_model::learn::is_as_learned(&text))
    };
    if !force && out != "-" && out.is_file() && !is_spare() {
        Err(InputError::new(format!("{} exists; choose another name, or add --force", out.display())))?;
    }
    Ok(())
}

/// Learns, writes the description, and reports.
pub fn learn_to(out: &Path, recordings: &[(String, Recording)]) -> Result<()> {
    let learned = learn(recordings)?;
    let report: String = learned.lines().iter().map(|line| printable(line) + "\n").collect();
    if out == "-" {
        eprint!("{report}");
        return print(&learned.description);
    }
    save(out, &learned.description)?;
    let out = printable(&out.to_string_lossy());
    print(&format!("{report}Wrote {out}. Next: gridroom estimate {out} --grid GRID --gpus N\n"))
}
