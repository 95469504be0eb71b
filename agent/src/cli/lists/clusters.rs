//! `gridroom clusters`, and what `--cluster` names.

use std::path::Path;

use anyhow::{Context, Result};
use gridroom_model::{
    Bytes, Catalog, InputError,
    clusters::{Cluster, Network, NodeLinks, Scheduler},
    limits,
    plan::Capacity,
};
use serde::Serialize;

use crate::cli::io::{
    output::{print, print_json_list, printable, table},
    read::read_text,
};

/// The version of the JSON.
const VERSION: u64 = 1;

#[derive(clap::Args)]
pub struct Args {
    /// Show just this one, with its queues and sources
    #[arg(value_name = "NAME|FILE")]
    cluster: Option<String>,
    /// Print a bundled cluster's file, to adapt
    #[arg(long, requires = "cluster", conflicts_with = "json")]
    file: bool,
    /// Print JSON for scripts
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Listed<'a> {
    id: &'a str,
    name: &'a str,
    card: &'a str,
    gpus_per_node: u32,
    host_memory: Option<Bytes>,
    node_links: Option<NodeLinks>,
    network: Option<Network>,
    scheduler: Scheduler,
    queues: Vec<ListedQueue<'a>>,
    sources: &'a [String],
    unconfirmed: &'a [String],
}

#[derive(Serialize)]
struct ListedQueue<'a> {
    name: &'a str,
    min_nodes: u32,
    max_nodes: Option<u32>,
    max_time: Option<String>,
}

/// The value of the key `cluster` for a name or a file.
pub fn setting(name_or_file: &str) -> Result<String> {
    Ok(own(name_or_file)?.map_or_else(|| name_or_file.into(), |cluster| cluster.as_setting()))
}

/// The cluster in a file, if that is what is named.
pub fn own(name_or_file: &str) -> Result<Option<Cluster>> {
    let path = Path::new(name_or_file);
    let is_file = name_or_file.contains('/') || name_or_file.ends_with(".toml") || path.is_file();
    if !is_file || Cluster::named(name_or_file).is_some() {
        return Ok(None);
    }
    let cluster = Cluster::from_toml(&read_text(path, limits::CLUSTER_BYTES)?);
    cluster.map(Some).with_context(|| printable(name_or_file))
}

pub fn run(args: &Args) -> Result<()> {
    let Some(name) = &args.cluster else { return list(args.json) };
    let unknown = || InputError::unknown("cluster", name, Cluster::ids());
    if args.file {
        return print(Cluster::file(name).ok_or_else(unknown)?);
    }
    let own = own(name)?;
    let cluster = own.as_ref().or(Cluster::named(name)).ok_or_else(unknown)?;
    if cluster.capacity.is_none() {
        Catalog::bundled().card(&cluster.card).with_context(|| printable(name))?;
    }
    if args.json { print_json_list(VERSION, [listed(name, cluster)]) } else { print(&describe(name, cluster)) }
}

fn list(as_json: bool) -> Result<()> {
    let all = Cluster::bundled().iter();
    if as_json {
        return print_json_list(VERSION, all.map(|(id, cluster)| listed(id, cluster)));
    }
    let hint = "\nPlan for one with `--cluster NAME`. `gridroom clusters NAME` gives its queues and sources.\n";
    print(&(table(HEADER, all.map(|(id, cluster)| row(id, cluster))) + hint))
}

const HEADER: [&str; 7] = ["Name", "Machine", "Card", ">GPUs a node", ">Host memory", "Scheduler", ">Most nodes"];

fn row(id: &str, cluster: &Cluster) -> [String; 7] {
    let most = cluster.queue.iter().map(|queue| queue.max_nodes).collect::<Option<Vec<_>>>();
    [
        id.into(),
        cluster.name.clone(),
        cluster.card.clone(),
        cluster.gpus_per_node.to_string(),
        cluster.host_memory.clone().map(String::from).unwrap_or_default(),
        cluster.scheduler.label().into(),
        most.into_iter().flatten().max().map(|most| most.to_string()).unwrap_or_default(),
    ]
}

fn describe(id: &str, cluster: &Cluster) -> String {
    let mut text = table(HEADER, [row(id, cluster)]) + "\n";
    if !cluster.queue.is_empty() {
        let queues = cluster.queue.iter();
        let rows = queues.map(|queue| [queue.name.clone(), queue.limits(), queue.note.clone().unwrap_or_default()]);
        text += &(table(["Queue", "Takes", ""], rows) + "\n");
    }
    for (heading, lines) in
        [("Note", &cluster.notes), ("Source", &cluster.sources), ("Not confirmed by the centre", &cluster.unconfirmed)]
    {
        text.extend(lines.iter().map(|line| format!("{heading}: {}\n", printable(line))));
    }
    text
}

fn listed<'a>(id: &'a str, cluster: &'a Cluster) -> Listed<'a> {
    let queues = cluster.queue.iter().map(|queue| ListedQueue {
        name: &queue.name,
        min_nodes: *queue.nodes().start(),
        max_nodes: queue.max_nodes,
        max_time: queue.max_time.map(String::from),
    });
    Listed {
        id,
        name: &cluster.name,
        card: &cluster.card,
        gpus_per_node: cluster.gpus_per_node,
        host_memory: cluster.host_memory.as_ref().map(Capacity::size),
        node_links: cluster.node_links,
        network: cluster.network,
        scheduler: cluster.scheduler,
        queues: queues.collect(),
        sources: &cluster.sources,
        unconfirmed: &cluster.unconfirmed,
    }
}
