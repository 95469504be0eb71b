//! `gridroom admin`. It works on the hub's folder, whether or not the hub is running.

use std::path::{Path, PathBuf};

use anstream::eprintln;
use anyhow::{Context, Result, ensure};
use gridroom_model::{
    Link,
    version::CufftVersion,
    wire::{Listing, Node, ProfileFlaw, Standing},
};
use serde_json::json;

use super::export;
use crate::{
    cli::{
        io::output::{print, print_json_list, table},
        service::DataArgs,
    },
    hub::{Store, link_code},
    page,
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
    /// Stop new plans from using a bad profile. Links that name it still open, and are at best borderline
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
    Export(export::Args),
    /// List the short links
    Links {
        /// Print a JSON list, with each one's long link
        #[arg(long)]
        json: bool,
    },
    /// Delete a short link, and the plan that it stands for
    DeleteLink {
        /// Its code, or its whole address
        #[arg(value_name = "CODE|URL")]
        link: String,
    },
}

pub fn run(args: &Args) -> Result<()> {
    let store = Store::open(&args.data.folder()?)?;
    let fleet = || store.fleet();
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
        Action::Backup { to } => back_up(&store, to),
        Action::Export(site) => {
            let export::Exported { profiles, damaged } = site.export(&store, page::assets())?;
            damaged.iter().for_each(|id| eprintln!("gridroom: left out {id}, which is damaged; upload its file again"));
            print(&format!("Wrote the page into {}. Profiles from the hub: {profiles}.\n", site.to.display()))
        }
        Action::Links { json: true } => {
            let links = store.links()?.into_iter();
            print_json_list(VERSION, links.map(|(code, fragment)| json!({ "code": code, "fragment": fragment })))
        }
        Action::Links { json: false } => {
            print(&table(["Code", "Plan", "Title"], store.links()?.into_iter().map(link_row)))
        }
        Action::DeleteLink { link } => {
            let code = link_code(link.trim().rsplit("s/").next().unwrap_or_default());
            store.delete_link(&code)?;
            print(&format!("Deleted the short link {code}.\n"))
        }
    }
}

/// The copy is made even with a damaged profile in it, since the rest is worth keeping. The status then tells a
/// script to keep the backups before it.
fn back_up(store: &Store, to: &Path) -> Result<()> {
    let path = store.back_up(to).with_context(|| format!("cannot back up into {}", to.display()))?;
    print(&format!("Wrote {}. Its tokens are suspended until `gridroom token resume`.\n", path.display()))?;
    let retractions = store.retractions()?;
    let damaged = store.damaged_profiles()?.into_iter().filter(|id| !retractions.contains_key(id));
    let damaged: Vec<_> = damaged.map(|id| id.to_string()).collect();
    ensure!(
        damaged.is_empty(),
        "these profiles are damaged, in the hub and in this copy: {}; upload their files again, or retract them",
        damaged.join(", ")
    );
    Ok(())
}

fn link_row((code, fragment): (String, String)) -> [String; 3] {
    let Ok(Link { plan, .. }) = Link::parse(&fragment) else { return [code, "damaged".into(), String::new()] };
    [code, format!("{}, {}", plan.workload.label(), plan.workload.rules().grid()), plan.run.title.unwrap_or_default()]
}

fn releases(cufft: &[CufftVersion]) -> String {
    cufft.iter().map(CufftVersion::to_string).collect::<Vec<_>>().join(", ")
}

fn profile_row(listing: &Listing) -> [String; 5] {
    let standing = match (&listing.standing, listing.flaw) {
        (Standing::Current, _) => "current".into(),
        (Standing::Superseded, None) => "superseded".into(),
        (Standing::Superseded, Some(ProfileFlaw::Damaged)) => "damaged: upload its file again".into(),
        (Standing::Superseded, Some(ProfileFlaw::Unchecked)) => "unchecked: other processes could not be seen".into(),
        (Standing::Retracted(reason), _) => format!("retracted: {reason}"),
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
