//! The changed input file and the job script.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use gridroom_model::{InputError, Plan, input, search::Proposal, submit::Script};

use crate::cli::options::Loaded;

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
            let text = match &loaded.text {
                Some(original) => input::rewrite(original, plan)?.text,
                None => plan.to_toml(),
            };
            files.push((path, text));
        }
        if let Some(path) = &self.script {
            if self.write.as_ref() == Some(path) {
                Err(InputError::new("--write and --script must go to different places"))?;
            }
            let input_file = self.input_file(source, loaded, plan)?;
            let script = Script { program: self.program.as_deref(), input_file, guard: self.guard };
            files.push((path, script.slurm(plan, estimate)));
        }
        let (printed, saved): (Vec<_>, Vec<_>) = files.into_iter().partition(|(path, _)| path.as_path() == "-");
        if let Some((path, _)) = saved.iter().find(|(path, _)| !self.force && path.exists()) {
            Err(InputError::new(format!("{} exists; choose another name, or add --force", path.display())))?;
        }
        for (path, text) in saved {
            replace(path, &text).with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(printed.into_iter().next().map(|(_, text)| text))
    }

    /// The file that the script hands to the code, if the user has one. It must say what the plan says.
    fn input_file<'a>(&'a self, source: &'a Path, loaded: &Loaded, plan: &Plan) -> Result<Option<&'a str>> {
        let Some(text) = loaded.text.as_ref().filter(|text| Plan::from_toml(text).is_err()) else { return Ok(None) };
        if self.write.is_none() && input::rewrite(text, plan)?.text != *text {
            let name = source.display();
            Err(InputError::new(format!(
                "the script would not agree with {name}; add --write FILE for one that does"
            )))?;
        }
        Ok(self.write.as_deref().unwrap_or(source).to_str().filter(|name| *name != "-"))
    }
}

/// Writes beside the file and renames, so that a full disk cannot cost the user their input.
fn replace(path: &Path, text: &str) -> Result<()> {
    let Ok(existing) = path.canonicalize() else { return Ok(fs::write(path, text)?) };
    let metadata = existing.metadata()?;
    let Some(folder) = existing.parent().filter(|_| metadata.is_file()) else { return Ok(fs::write(path, text)?) };
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.as_file().set_permissions(metadata.permissions())?;
    file.persist(&existing)?;
    Ok(())
}
