//! `gridroom serve`, and the options that it shares with the commands that work on its data.

use std::{io, path::PathBuf};

use anyhow::Result;
use gridroom_model::InputError;
use reqwest::Url;

use super::{options::DEFAULT_ADDRESS, print};
use crate::{
    hub::{Server, Settings, Store},
    page,
    uplink::{site_url, user_folder},
};

#[derive(clap::Args)]
pub struct Args {
    /// Where to listen. Port 0 takes a free one
    #[arg(long, value_name = "ADDR", default_value = DEFAULT_ADDRESS)]
    listen: String,
    #[command(flatten)]
    data: DataArgs,
    /// The address at which people reach the hub, and that links point at
    #[arg(long, value_name = "URL", env = "GRIDROOM_PUBLIC_URL", value_parser = site_url)]
    public_url: Option<Url>,
    /// Ask for a token before showing profiles and nodes
    #[arg(long)]
    private: bool,
    /// Let readers store plans here under short addresses
    #[arg(long)]
    short_links: bool,
    #[command(flatten)]
    log: LogArgs,
}

/// Where a hub keeps its database.
#[derive(clap::Args)]
pub struct DataArgs {
    /// The hub's folder, on a local disk [default: ~/.local/share/gridroom]
    #[arg(long, value_name = "DIR", env = "GRIDROOM_DATA", global = true)]
    data: Option<PathBuf>,
}

impl DataArgs {
    pub fn folder(&self) -> Result<PathBuf, InputError> {
        let folder = self.data.clone().or_else(|| user_folder("XDG_DATA_HOME", ".local/share"));
        folder.ok_or_else(|| InputError::new("there is no home folder, so name one for the hub with --data"))
    }

    /// What another command needs added to find this hub.
    fn option(&self) -> String {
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

pub fn run(args: Args) -> Result<()> {
    args.log.start();
    let folder = args.data.folder()?;
    let settings = Settings { public_url: args.public_url, private: args.private, short_links: args.short_links };
    // A login node may have hundreds of cores, and a hub needs few.
    let threads = std::thread::available_parallelism().map_or(2, |cores| cores.get().min(4));
    tokio::runtime::Builder::new_multi_thread().worker_threads(threads).enable_all().build()?.block_on(async {
        let server = Server::bind(&args.listen, &folder, settings)?;
        let address = server.address()?;
        let mut text = format!("gridroom is serving at http://{address}/\nIts data is in {}.\n", folder.display());
        if Store::open(&folder)?.tokens()?.iter().all(|token| token.revoked_at.is_some()) {
            let data = args.data.option();
            text += &format!("Uploads need a token: export GRIDROOM_TOKEN=$(gridroom token new{data})\n");
        }
        if !address.ip().is_loopback() {
            text += "Other machines can connect, without encryption. Put a reverse proxy with TLS in front.\n";
        }
        if page::assets().is_empty() {
            text += &format!("{}\n", page::HOW_TO_GET);
        }
        print(&text)?;
        server.run().await;
        Ok(())
    })
}
