//! `gridroom serve`.

use anyhow::Result;
use reqwest::Url;

use crate::{
    cli::{
        io::output::print,
        local_page,
        plan::options::DEFAULT_ADDRESS,
        service::{DataArgs, LogArgs},
    },
    folders,
    hub::{HubSettings, Privacy, Server, Store},
    node::uplink::site_url,
    page,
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
    /// Ask for a token before showing profiles and nodes, from now on [default: off loopback, or with --public-url]
    #[arg(long)]
    private: bool,
    /// Show profiles and nodes to whoever can connect
    #[arg(long, conflicts_with = "private")]
    public: bool,
    /// Let readers store plans here under short addresses
    #[arg(long)]
    short_links: bool,
    #[command(flatten)]
    log: LogArgs,
}

pub fn run(args: Args) -> Result<()> {
    args.log.start();
    let folder = args.data.folder()?;
    let privacy = args.private.then_some(Privacy::Private).or(args.public.then_some(Privacy::Public));
    let settings = HubSettings { public_url: args.public_url.clone(), privacy, short_links: args.short_links };
    // A login node may have hundreds of cores, and a hub needs few.
    let threads = std::thread::available_parallelism().map_or(2, |cores| cores.get().min(4));
    tokio::runtime::Builder::new_multi_thread().worker_threads(threads).enable_all().build()?.block_on(async {
        let server = Server::bind(&args.listen, &folder, settings)?;
        let address = server.address()?;
        let mut text = format!("gridroom is serving at http://{address}/\nIts data is in {}.\n", folder.display());
        let (tokens, data) = (Store::open(&folder)?.tokens()?, args.data.option());
        if server.is_private() {
            text += &format!(
                "It is private, unless started with --public. Readers need: gridroom token new --allow read{data}\n"
            );
        }
        if tokens.iter().any(|token| token.suspended) {
            text += &format!(
                "It is a backup, so its tokens are suspended. Revoke any that have been revoked since it was made, \
                 then: gridroom token resume{data}\n"
            );
        } else if tokens.iter().all(|token| token.revoked_at.is_some()) {
            text += &format!("Uploads need a token: export GRIDROOM_TOKEN=$(gridroom token new{data})\n");
        }
        if !address.ip().is_loopback() {
            text += "Other machines can connect, without encryption. Put a reverse proxy with TLS in front.\n";
        }
        if page::assets().is_empty() {
            text += &format!("{}\n", page::HOW_TO_GET);
        }
        let page = args.public_url.map_or_else(|| format!("http://{address}/"), String::from);
        let state = folders::state().filter(|_| !page::assets().is_empty());
        let _announced = state.and_then(|state| local_page::announce(&state, &page));
        print(&text)?;
        server.run().await;
        Ok(())
    })
}
