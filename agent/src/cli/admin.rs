//! `gridroom admin`. It works on the hub's folder, whether or not the hub is running.

use std::path::PathBuf;

use anyhow::{Context, Result};
use gridroom_model::{
    version::CufftVersion,
    wire::{Listing, Node, Standing},
};
use reqwest::Url;

use super::{
    output::{print, print_json_list, table},
    service::DataArgs,
};
use crate::{
    hub::{self, Fleet, Store},
    uplink::site_url,
};

/// The version of the JSON.
const VERSION: u64 = 1;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    data: DataArgs,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the profiles, and which are current
    Profiles {
        /// Print a JSON list
        #[arg(long)]
        json: bool,
    },
    /// List the nodes, each with its newest calibration
    Nodes {
        /// Print a JSON list, with each node's history
        #[arg(long)]
        json: bool,
    },
    /// Stop new plans from using a bad profile. Links that name it still open, with a warning
    Retract {
        /// The profile's id, or its first 8 digits
        id: String,
        /// What is wrong with it, for its users to read
        #[arg(long, value_name = "TEXT")]
        reason: String,
    },
    /// Undo a retraction
    Reinstate {
        /// The profile's id, or its first 8 digits
        id: String,
    },
    /// Copy the database into a new folder, which `serve --data` can use as it is
    Backup {
        #[arg(value_name = "DIR")]
        to: PathBuf,
    },
    /// Write the page and the hub's profiles as a site that needs no server
    Export {
        #[arg(value_name = "DIR")]
        to: PathBuf,
        /// The address that the site's links point at [default: wherever it is opened]
        #[arg(long, value_name = "URL", value_parser = site_url)]
        public_url: Option<Url>,
    },
}

pub fn run(args: &Args) -> Result<()> {
    let store = Store::open(&args.data.folder()?)?;
    let fleet = || store.news(0).map(Fleet::from);
    match &args.action {
        Action::Profiles { json: true } => print_json_list(VERSION, fleet()?.listings()),
        Action::Profiles { json: false } => {
            print(&table(["Profile", "Card", "cuFFT", ">Nodes", "Standing"], fleet()?.listings().map(profile_row)))
        }
        Action::Nodes { json: true } => print_json_list(VERSION, fleet()?.nodes().nodes),
        Action::Nodes { json: false } => print(&table(
            ["Cluster", "Node", "Card", "Driver", "cuFFT", "Calibrated", ">Self-test", "Profile"],
            fleet()?.nodes().nodes.iter().filter_map(node_row),
        )),
        Action::Retract { id, reason } => {
            let id = store.find_profile(id)?;
            store.retract(&id, reason)?;
            print(&format!("Retracted {id}.\n"))
        }
        Action::Reinstate { id } => {
            let id = store.find_profile(id)?;
            print(&if store.reinstate(&id)? {
                format!("Reinstated {id}.\n")
            } else {
                format!("{id} is not retracted.\n")
            })
        }
        Action::Backup { to } => {
            let path = store.back_up(to).with_context(|| format!("cannot back up into {}", to.display()))?;
            print(&format!("Wrote {}.\n", path.display()))
        }
        Action::Export { to, public_url } => {
            let count = hub::export(&store, to, public_url.as_ref())?;
            print(&format!("Wrote the page into {}. Profiles from the hub: {count}.\n", to.display()))
        }
    }
}

fn releases(cufft: &[CufftVersion]) -> String {
    cufft.iter().map(CufftVersion::to_string).collect::<Vec<_>>().join(", ")
}

fn profile_row(listing: &Listing) -> [String; 5] {
    let standing = match &listing.standing {
        Standing::Current => "current".into(),
        Standing::Superseded => "superseded".into(),
        Standing::Retracted(reason) => format!("retracted: {reason}"),
    };
    [listing.id.to_string(), listing.card.clone(), releases(&listing.cufft), listing.nodes.to_string(), standing]
}

fn node_row(node: &Node) -> Option<[String; 8]> {
    let newest = node.history.first()?;
    let scores: Vec<_> = newest.record.scores.iter().map(|score| format!("{}/{}", score.right, score.plans)).collect();
    Some([
        node.cluster.clone().unwrap_or_default(),
        node.name.clone(),
        newest.card.clone(),
        newest.record.driver.clone().unwrap_or_default(),
        releases(&newest.cufft),
        newest.record.measured_at.clone(),
        scores.join(", "),
        format!("{}{}", newest.profile.short(), if node.differs { " (differs)" } else { "" }),
    ])
}
