//! The changed input file and the job script.

use std::path::{Path, PathBuf};

use anstream::eprintln;
use anyhow::{Context, Result};
use gridroom_model::{
    Estimate, InputError, Loaded, Plan, Verdict, input, loaded::File, search::Proposal, submit::Script,
};

use crate::cli::{
    draft::{Draft, is_same},
    output::printable,
};

const WAY_OUT: &str = "`--apply gpus` or `--apply grid` takes one that fits";

/// Files were asked for a run that is sure to fail.
#[derive(Debug, thiserror::Error)]
#[error("{0}, so nothing was written; {WAY_OUT}, and --force writes this one")]
pub struct KnownToFail(String);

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
    /// Replace files that exist, and write even for a run that is known to fail
    #[arg(long)]
    force: bool,
}

impl Args {
    /// Writes the files that were asked for, and returns the one that is to be printed.
    pub fn save(&self, source: &Path, loaded: &Loaded, proposal: &Proposal) -> Result<Option<Vec<u8>>> {
        let Proposal { plan, estimate } = proposal;
        let mut files = Vec::new();
        if let Some(path) = &self.write {
            let bytes = match &loaded.file {
                Some(original) => input::rewrite(&original.bytes, plan)?.bytes,
                None => plan.to_toml().into_bytes(),
            };
            files.push((path, bytes));
        }
        if let Some(path) = &self.script {
            if self.write.as_ref().is_some_and(|other| other == path || is_same(other, path)) {
                Err(InputError::new("--write and --script must go to different places"))?;
            }
            if is_same(if source == "-" { Path::new("/dev/stdin") } else { source }, path) && path.is_file() {
                Err(InputError::new(format!(
                    "--script would replace the input, {}; give it another name",
                    path.display()
                )))?;
            }
            let input_file = self.input_file(source, loaded, plan)?;
            let script = Script { program: self.program.as_deref(), input_file, guard: self.guard };
            files.push((path, script.slurm(plan, estimate).into_bytes()));
        }
        if !files.is_empty() {
            self.check_verdict(estimate)?;
        }
        let (printed, saved): (Vec<_>, Vec<_>) = files.into_iter().partition(|(path, _)| path.as_path() == "-");
        if let Some((path, _)) = saved.iter().find(|(path, _)| !self.force && path.exists()) {
            Err(InputError::new(format!("{} exists; choose another name, or add --force", path.display())))?;
        }
        let failure = |path: &Path| format!("cannot write {}", path.display());
        let drafts = saved.iter().map(|(path, bytes)| Draft::new(path, bytes).with_context(|| failure(path)));
        for (draft, (path, _)) in drafts.collect::<Result<Vec<_>>>()?.into_iter().zip(&saved) {
            draft.keep().with_context(|| failure(path))?;
            eprintln!("Wrote {}", path.display());
        }
        Ok(printed.into_iter().next().map(|(_, bytes)| bytes))
    }

    fn check_verdict(&self, estimate: &Estimate) -> Result<(), KnownToFail> {
        let reason = estimate.reason.as_ref().map(|reason| format!(" ({})", printable(reason.trim_end_matches('.'))));
        let said =
            format!("the verdict on this plan is \"{}\"{}", estimate.verdict.label(), reason.unwrap_or_default());
        match estimate.verdict {
            Verdict::Fits => {}
            Verdict::DoesNotFit | Verdict::Unsupported if !self.force => return Err(KnownToFail(said)),
            _ => eprintln!("gridroom: warning: {said}; {WAY_OUT}"),
        }
        for risk in &estimate.risks {
            eprintln!("gridroom: risk {}: {}", printable(&risk.id), printable(&risk.to_string()));
        }
        Ok(())
    }

    /// The file that the script hands to the code, if the user has one. It must say what the plan says.
    fn input_file<'a>(&'a self, source: &'a Path, loaded: &Loaded, plan: &Plan) -> Result<Option<&'a str>> {
        let Some(File { bytes, is_plan: false, .. }) = &loaded.file else { return Ok(None) };
        if self.write.is_none() && input::rewrite(bytes, plan)?.bytes != **bytes {
            let name = source.display();
            Err(InputError::new(format!(
                "the script would not agree with {name}; add --write FILE for one that does"
            )))?;
        }
        Ok(self.write.as_deref().unwrap_or(source).to_str().filter(|name| *name != "-"))
    }
}
