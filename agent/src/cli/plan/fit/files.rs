//! The changed input file and the job script.

use std::{
    env,
    path::{Path, PathBuf},
};

use anstream::eprintln;
use anyhow::{Context, Result};
use gridroom_model::{
    Estimate, InputError, Loaded, Plan, Verdict,
    clusters::WallTime,
    input,
    loaded::SourceFile,
    search::{Proposal, Search},
    submit::{Guard, Script},
};

use crate::cli::io::{
    draft::{Draft, is_same},
    output::printable,
};

const WAY_OUT: &str = "`--apply gpus` or `--apply grid` takes one that fits";

/// Files were asked for a run that is sure to fail.
#[derive(Debug, thiserror::Error)]
#[error("{0}, so nothing was written; {1}, and --anyway writes this one")]
pub struct KnownToFail(String, &'static str);

#[derive(clap::Args)]
#[group(id = "files")]
#[command(next_help_heading = "Files to write")]
pub struct Args {
    /// Write the input file with just the changed values replaced, or else the plan; - prints it instead
    #[arg(long, value_name = "FILE")]
    write: Option<PathBuf>,
    /// Write a job script for the plan's cluster, for Slurm or PBS; - prints it instead
    #[arg(long, value_name = "FILE")]
    script: Option<PathBuf>,
    /// The executable that the script launches [default: the code's usual one]
    #[arg(long, value_name = "PATH", requires = "script")]
    program: Option<String>,
    /// The account or project that pays for the job
    #[arg(long, value_name = "NAME", requires = "script")]
    account: Option<String>,
    /// The job's time limit, like 30m, 12h, 2d or 01:30:00 [default: an hour, on a known cluster]
    #[arg(long, value_name = "TIME", requires = "script")]
    time: Option<WallTime>,
    /// The partition, QOS or queue, as `gridroom clusters NAME` lists it [default: the first that takes the job]
    #[arg(long, value_name = "NAME", requires = "script")]
    queue: Option<String>,
    /// Start the script with `gridroom guard`, which stops a job that does not fit its node (the default; it undoes --no-guard)
    #[arg(long, requires = "script", overrides_with = "no_guard")]
    guard: bool,
    /// Leave the guard out
    #[arg(long, requires = "script")]
    no_guard: bool,
    /// Replace files that exist
    #[arg(long)]
    force: bool,
    /// Write files even for a run that is known to fail, or that no queue takes
    #[arg(long)]
    anyway: bool,
}

impl Args {
    pub fn has_script(&self) -> bool {
        self.script.is_some()
    }

    /// Writes the files that were asked for, and returns the one that is to be printed.
    pub fn save(&self, source: &Path, loaded: &Loaded, search: &Search) -> Result<Option<Vec<u8>>> {
        let Proposal { plan, estimate } = search.current();
        let mut files = Vec::new();
        if let Some(path) = &self.write {
            let bytes = match &loaded.file {
                Some(original) => input::rewrite(&original.bytes, plan)?.bytes,
                None => plan.to_toml().into_bytes(),
            };
            files.push((path, bytes));
        }
        let mut remarks = Vec::new();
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
            files.push((path, self.script(source, loaded, search, &mut remarks)?.into_bytes()));
        }
        if !files.is_empty() {
            self.check(plan, estimate)?;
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
        remarks.iter().for_each(|remark| eprintln!("{}", printable(remark)));
        Ok(printed.into_iter().next().map(|(_, bytes)| bytes))
    }

    /// Adds to `remarks` what its user must hear.
    fn script(&self, source: &Path, loaded: &Loaded, search: &Search, remarks: &mut Vec<String>) -> Result<String> {
        let Proposal { plan, estimate } = search.current();
        remarks.extend((!estimate.risks.is_empty()).then(|| search.fewest_gpus().obstacle()).flatten());
        let (folder, written) = (own_folder(), plan.with_agreeing_layout());
        let plan_file = match (&loaded.file, self.write.as_deref()) {
            (Some(SourceFile { is_plan: false, .. }), _) | (None, None) => None,
            (_, Some(path)) => lasting_name(path).map(|name| (name, &written)),
            (Some(_), None) => lasting_name(source).map(|name| (name, &*loaded.unchanged)),
        };
        let script_input = self.input_file(source, loaded, plan)?;
        let script = Script {
            program: self.program.as_deref(),
            input_file: script_input,
            account: self.account.as_deref(),
            queue: self.queue.as_deref(),
            time: self.time,
            guard: (!self.no_guard).then_some(Guard { plan_file, folder: folder.as_deref() }),
            remarks,
        };
        let text = script.write(plan, estimate)?;
        let said = [script.queue_note(plan, estimate), script.missing(plan).map(String::from)];
        remarks.extend(said.into_iter().flatten());
        let launch = plan.workload.rules().launch();
        if self.program.is_none() {
            remarks.push(format!("The script starts `{}`; --program names another.", launch.program));
        }
        if let Some(usual) = launch.input_file.filter(|_| script_input.is_none()) {
            let is_code_input = |path: &PathBuf| is_same(path, Path::new(usual));
            if self.write.as_ref().is_some_and(is_code_input) {
                let code = plan.workload.label();
                let problem = format!("--write would put a plan in {usual}, and {code} cannot read a plan");
                Err(InputError::new(format!("{problem}; call it plan.toml, or start from your input file")))?;
            }
            remarks.push(format!("The script gives the code `{usual}`, which must be your input file for this run."));
        }
        if estimate.verdict > Verdict::Borderline && !self.no_guard {
            remarks.push("The script's guard will stop this run; --no-guard leaves it out.".into());
        }
        Ok(text)
    }

    fn check(&self, plan: &Plan, estimate: &Estimate) -> Result<(), KnownToFail> {
        let reason = estimate.reason.as_ref().map(|reason| format!(" ({})", printable(reason.trim_end_matches('.'))));
        let said =
            format!("the verdict on this plan is \"{}\"{}", estimate.verdict.label(), reason.unwrap_or_default());
        match estimate.verdict {
            Verdict::Fits => {}
            Verdict::DoesNotFit | Verdict::Unsupported if !self.anyway => return Err(KnownToFail(said, WAY_OUT)),
            _ if estimate.has_room() => eprintln!("gridroom: warning: {said}"),
            _ => eprintln!("gridroom: warning: {said}; {WAY_OUT}"),
        }
        match plan.beyond_queues().filter(|_| self.script.is_some()).map(|problem| printable(&problem)) {
            Some(problem) if self.anyway => eprintln!("gridroom: warning: {problem}"),
            Some(problem) => {
                let way_out = "`--cluster FILE` takes other limits";
                return Err(KnownToFail(problem.trim_end_matches('.').into(), way_out));
            }
            None => {}
        }
        for risk in &estimate.risks {
            eprintln!("gridroom: risk {}: {}", printable(&risk.id), printable(&risk.to_string()));
        }
        Ok(())
    }

    /// The file that the script hands to the code, if the user has one. It must say what the plan says.
    fn input_file<'a>(&'a self, source: &'a Path, loaded: &Loaded, plan: &Plan) -> Result<Option<&'a str>> {
        let Some(SourceFile { bytes, is_plan: false, .. }) = &loaded.file else { return Ok(None) };
        if self.write.is_none() && input::rewrite(bytes, plan)?.bytes != **bytes {
            let name = source.display();
            Err(InputError::new(format!(
                "the script would not agree with {name}; add --write FILE for one that does"
            )))?;
        }
        Ok(lasting_name(self.write.as_deref().unwrap_or(source)))
    }
}

/// The name by which a job can read a file again, which it cannot a pipe.
fn lasting_name(path: &Path) -> Option<&str> {
    let is_stream = path == "-" || path.starts_with("/dev/fd") || path.metadata().is_ok_and(|found| !found.is_file());
    path.to_str().filter(|_| !is_stream && path != "/dev/stdin")
}

/// Where this gridroom is, unless `PATH` leads to one.
fn own_folder() -> Option<String> {
    let is_on_path = env::split_paths(&env::var_os("PATH")?).any(|folder| folder.join("gridroom").is_file());
    let own = env::current_exe().ok().filter(|_| !is_on_path)?;
    Some(own.parent()?.to_str()?.into())
}
