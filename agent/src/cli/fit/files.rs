//! The changed input file and the job script.

use std::{
    fs::{self, Permissions},
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use anstream::eprintln;
use anyhow::{Context, Result, ensure};
use gridroom_model::{InputError, Plan, Verdict, input, search::Proposal, submit::Script};
use tempfile::NamedTempFile;

use crate::cli::options::{File, Loaded};

#[derive(clap::Args)]
#[group(id = "files")]
pub struct Args {
    /// Write the input file with just the changed values replaced, or for a link the plan; - prints it instead
    #[arg(long, value_name = "FILE")]
    write: Option<PathBuf>,
    /// Write a Slurm script for the plan; - prints it instead
    #[arg(long, value_name = "FILE")]
    script: Option<PathBuf>,
    /// Make the script run `gridroom estimate --probe` first, and stop a job that cannot run
    #[arg(long, requires = "script")]
    guard: bool,
    /// The executable that the script launches [default: the code's usual one]
    #[arg(long, value_name = "PATH", requires = "script")]
    program: Option<String>,
    /// Replace files that exist
    #[arg(long)]
    force: bool,
}

impl Args {
    /// Writes the files that were asked for, and returns the one that is to be printed.
    pub fn save(&self, source: &Path, loaded: &Loaded, proposal: &Proposal) -> Result<Option<String>> {
        let Proposal { plan, estimate } = proposal;
        let mut files = Vec::new();
        if let Some(path) = &self.write {
            let text = match &loaded.file {
                Some(original) => input::rewrite(&original.text, plan)?.text,
                None => plan.to_toml(),
            };
            if loaded.file.as_ref().is_some_and(|file| !file.is_utf8) {
                let loss = format!("{} is not UTF-8, so its accented letters are not kept", source.display());
                if is_same(path, source) {
                    Err(InputError::new(format!("{loss}; write to another name, or save it as UTF-8 first")))?;
                }
                eprintln!("gridroom: warning: {loss}");
            }
            files.push((path, text));
        }
        if let Some(path) = &self.script {
            if self.write.as_ref().is_some_and(|other| other == path || is_same(other, path)) {
                Err(InputError::new("--write and --script must go to different places"))?;
            }
            let input_file = self.input_file(source, loaded, plan)?;
            let script = Script { program: self.program.as_deref(), input_file, guard: self.guard };
            files.push((path, script.slurm(plan, estimate)));
        }
        if !files.is_empty() && estimate.verdict != Verdict::Fits {
            let verdict = estimate.verdict.label();
            eprintln!(
                "gridroom: warning: the verdict on this plan is \"{verdict}\"; `--apply gpus` or `--apply grid` takes one that fits"
            );
        }
        let (printed, saved): (Vec<_>, Vec<_>) = files.into_iter().partition(|(path, _)| path.as_path() == "-");
        if let Some((path, _)) = saved.iter().find(|(path, _)| !self.force && path.exists()) {
            Err(InputError::new(format!("{} exists; choose another name, or add --force", path.display())))?;
        }
        let failure = |path: &Path| format!("cannot write {}", path.display());
        let drafts = saved.iter().map(|(path, text)| Draft::new(path, text).with_context(|| failure(path)));
        for (draft, (path, _)) in drafts.collect::<Result<Vec<_>>>()?.into_iter().zip(&saved) {
            draft.keep().with_context(|| failure(path))?;
            eprintln!("Wrote {}", path.display());
        }
        Ok(printed.into_iter().next().map(|(_, text)| text))
    }

    /// The file that the script hands to the code, if the user has one. It must say what the plan says.
    fn input_file<'a>(&'a self, source: &'a Path, loaded: &Loaded, plan: &Plan) -> Result<Option<&'a str>> {
        let Some(File { text, is_plan: false, .. }) = &loaded.file else { return Ok(None) };
        if self.write.is_none() && input::rewrite(text, plan)?.text != *text {
            let name = source.display();
            Err(InputError::new(format!(
                "the script would not agree with {name}; add --write FILE for one that does"
            )))?;
        }
        Ok(self.write.as_deref().unwrap_or(source).to_str().filter(|name| *name != "-"))
    }
}

/// The one true name of a file that may not exist yet.
fn place(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize().or_else(|_| {
        let path = std::path::absolute(path)?;
        Ok(path.parent().unwrap_or(&path).canonicalize()?.join(path.file_name().unwrap_or_default()))
    })
}

fn is_same(one: &Path, other: &Path) -> bool {
    one != "-" && other != "-" && place(one).is_ok_and(|one| place(other).is_ok_and(|other| one == other))
}

/// A file that is ready to take its place, so that a failure costs the user neither their input nor half of a pair.
enum Draft<'a> {
    Beside(NamedTempFile, PathBuf),
    /// A device or a pipe, which cannot be replaced.
    Direct(&'a Path, &'a str),
}

impl<'a> Draft<'a> {
    fn new(path: &'a Path, text: &'a str) -> Result<Self> {
        ensure!(!path.is_dir() && !path.to_string_lossy().ends_with('/'), "that is the name of a folder");
        let existing = path.metadata().ok();
        if path.is_symlink() && existing.is_none() || existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            return Ok(Self::Direct(path, text));
        }
        let place = place(path)?;
        let folder = place.parent().unwrap_or(&place);
        let mut file = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
        file.write_all(text.as_bytes())?;
        existing.map_or(Ok(()), |existing| file.as_file().set_permissions(existing.permissions()))?;
        Ok(Self::Beside(file, place))
    }

    fn keep(self) -> Result<()> {
        match self {
            Self::Beside(file, place) => drop(file.persist(place)?),
            Self::Direct(path, text) => fs::write(path, text)?,
        }
        Ok(())
    }
}
