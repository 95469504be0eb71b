//! The options that the hub, the agent and the administrator's commands share.

use std::{io, path::PathBuf};

use gridroom_model::InputError;

use crate::folders;

/// Where a hub keeps its database.
#[derive(clap::Args)]
pub struct DataArgs {
    /// The hub's folder, on a local disk [default: ~/.local/share/gridroom]
    #[arg(long, value_name = "DIR", env = "GRIDROOM_DATA", global = true)]
    data: Option<PathBuf>,
}

impl DataArgs {
    pub fn folder(&self) -> Result<PathBuf, InputError> {
        let folder = self.data.clone().or_else(folders::data);
        folder.ok_or_else(|| InputError::new("there is no home folder, so name one for the hub with --data"))
    }

    /// What another command needs added to find this hub.
    pub fn option(&self) -> String {
        let quoted = |path: &PathBuf| path.display().to_string().replace('\'', r"'\''");
        self.data.as_ref().map(|path| format!(" --data '{}'", quoted(path))).unwrap_or_default()
    }
}

/// The log of a command that keeps running.
#[derive(clap::Args)]
pub struct LogArgs {
    /// Write the log, which goes to standard error, as lines of JSON
    #[arg(long)]
    log_json: bool,
}

impl LogArgs {
    pub fn start(&self) {
        // A closed standard error must not stop the work.
        let log = tracing_subscriber::fmt().with_writer(io::stderr).with_target(false).log_internal_errors(false);
        if self.log_json { log.json().flatten_event(true).with_span_list(false).init() } else { log.init() }
    }
}
