//! Runs another program with the recorder's library in it, and makes a recording of what that logs.

pub mod compare;
pub mod confine;
mod guard;
mod logs;
mod names;
#[path = "../../../recorder/orders.rs"]
mod orders;
mod preload;
pub mod program;
mod scratch;
pub mod sizes;
mod supervise;

use std::{
    fs::{self, File},
    path::Path,
    process::{Command, Stdio},
    time::Duration,
};

use anyhow::{Context, Result};
use gridroom_model::{
    Bytes, InputError,
    recording::format::{self, Event, Header, Op},
};

use self::{
    confine::Confinement,
    logs::Logs,
    preload::Workspace,
    program::{Program, Size},
    supervise::{Ending, Signals},
};

/// Records one program, as often as it is asked to.
pub struct Recorder {
    pub program: Program,
    pub keeps_pool: bool,
    /// For runs in a scratch folder. Without it the limit follows from what the node has free.
    pub host_limit: Option<Bytes>,
    workspace: Workspace,
    signals: Signals,
}

/// How one run is made.
#[derive(Clone, Copy)]
pub struct Manner {
    pub is_dry: bool,
    /// Set for a run in a scratch folder, in place of the current one.
    pub scratch: Option<Confinement>,
    /// Whether its output is kept from the user, and it gets no input.
    pub is_quiet: bool,
    /// For a run in a scratch folder.
    pub time_limit: Option<Duration>,
}

/// A finished run.
pub struct Run {
    pub header: Header,
    pub events: Vec<Event>,
    pub status: i32,
    /// Why the recording is incomplete, if it is.
    pub fault: Option<String>,
    /// The end of a quiet run's output.
    pub last_words: String,
}

impl Run {
    pub fn text(&self) -> String {
        format::write(&self.header, &self.events)
    }
}

impl Recorder {
    /// Its own files go beside `out`, where the ranks on other nodes can probably see them.
    pub fn new(program: Program, out: &Path) -> Result<Self> {
        if orders::rank_and_size().is_some_and(|(_, size)| size > 1) && std::env::var_os("SLURM_PTY_PORT").is_none() {
            let advice = "put the launcher after `--`, like `gridroom record --out run.jsonl -- mpirun -n 4 ./solver`";
            return Err(
                InputError::new(format!("gridroom was itself started as one of several ranks; {advice}")).into()
            );
        }
        let (workspace, signals) = (Workspace::new(out)?, Signals::catch()?);
        Ok(Self { program, keeps_pool: false, host_limit: None, workspace, signals })
    }

    /// Whether the user has asked gridroom to stop.
    pub fn is_interrupted(&self) -> bool {
        self.signals.is_interrupted()
    }

    /// `so_far` gets an incomplete recording now and then, for the case that gridroom is killed too.
    pub fn record(&self, size: &Size, manner: Manner, so_far: Option<&dyn Fn(&str)>) -> Result<Run> {
        let folder = tempfile::tempdir_in(self.workspace.path())?;
        let [log_folder, fence, output] = ["logs", "fence", "output"].map(|name| folder.path().join(name));
        fs::create_dir(&log_folder)?;
        let scratch = manner.scratch.map(|_| scratch::Scratch::new(folder.path(), &self.workspace)).transpose()?;
        let (words, _input) = self.program.prepare(size, folder.path(), scratch.as_ref())?;

        let mut command = Command::new(&words[0]);
        command.args(&words[1..]);
        let confinement = manner.scratch.unwrap_or(Confinement::None);
        let mut writable = vec![log_folder.clone()];
        writable.extend(scratch.iter().flat_map(scratch::Scratch::writable));
        let mut command = confinement.wrap(command, &writable, &fence)?;
        self.workspace.preload(&mut command, &log_folder, manner.is_dry, self.keeps_pool);
        scratch.iter().for_each(|scratch| scratch.enter(&mut command));
        if manner.is_quiet {
            let file = File::create(&output)?;
            command.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file);
        }
        let guard = manner.scratch.map(|_| guard::Guard::new(self.host_limit, manner.time_limit, folder.path()));
        let child = confinement.spawn(command, &writable)?;
        let child = child.map_err(|error| InputError::new(format!("cannot run `{}`: {error}", words[0].display())))?;

        let header = self.program.header(size, manner.is_dry);
        let snapshot = || {
            if let Some((so_far, Ok(logs))) = so_far.map(|so_far| (so_far, Logs::read(&log_folder))) {
                so_far(&format::write(&logs.header(header.clone()), &logs.events(&Default::default())));
            }
        };
        let ending = supervise::wait(child, &self.signals, guard.as_ref(), snapshot)?;

        let is_outlived = logs::is_still_written(&log_folder);
        let logs = Logs::read(&log_folder).context("cannot read the recorder's logs")?;
        let names = names::Names::find(logs.sites());
        let (mut header, mut events) = (logs.header(header), logs.events(&names.by_site));
        (header.pool, header.static_cufft) = (header.pool.or(names.pool), names.has_cufft);
        let status = ending.status();
        let fault = match ending {
            Ending::Stopped(cause) => Some(format!("it was stopped when {cause}")),
            _ if confine::was_crossed(&fence) => Some(confine::CROSSED.into()),
            Ending::Killed(signal) => Some(format!("it was ended by signal {signal}")),
            Ending::Exited(1..) => Some(format!("it ended with status {status}")),
            _ if self.is_interrupted() => Some("it was told to stop".into()),
            _ if is_outlived => Some("the command left a process running that uses a GPU".into()),
            _ => logs.fault(header.ranks),
        };
        if fault.is_none() || status != 0 {
            events.push(Event { rank: None, op: Op::End { status }, used: None });
        }
        Ok(Run { header, events, status, fault, last_words: supervise::last_words(&output) })
    }
}
