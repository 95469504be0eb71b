//! `gridroom cards`.

use anyhow::Result;
use gridroom_model::{
    Bytes, Catalog,
    cards::Card,
    profile::ProfileId,
    version::{ComputeCapability, CufftVersion},
};
use serde::Serialize;

use crate::cli::io::output::{print, print_json_list, range, table};

/// The version of the JSON.
const VERSION: u64 = 1;

#[derive(clap::Args)]
pub struct Args {
    /// Print a JSON list
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Row<'a> {
    id: &'a str,
    name: &'a str,
    compute_capability: Option<ComputeCapability>,
    multiprocessors: Option<u32>,
    shared_memory: Bytes,
    capacity: Bytes,
    capacity_high: Bytes,
    profiles: Vec<&'a ProfileId>,
    cufft: Vec<CufftVersion>,
}

fn row<'a>(card: &'a Card, catalog: &'a Catalog) -> Row<'a> {
    let files = || catalog.profiles().filter(|(of, _)| of.id == card.id).map(|(_, file)| file);
    let mut cufft: Vec<_> = files().flat_map(|file| &file.profile().libraries).map(|library| library.cufft).collect();
    cufft.sort_unstable();
    cufft.dedup();
    Row {
        id: &card.id,
        name: &card.name,
        compute_capability: card.capability(),
        multiprocessors: card.multiprocessors,
        shared_memory: card.shared_memory(),
        capacity: card.capacity.low(),
        capacity_high: card.capacity.high(),
        profiles: files().map(|file| file.id()).collect(),
        cufft,
    }
}

pub fn run(args: &Args) -> Result<()> {
    let catalog = Catalog::bundled();
    let rows: Vec<_> = catalog.cards().into_iter().map(|card| row(card, &catalog)).collect();
    if args.json {
        return print_json_list(VERSION, rows);
    }
    let rows = rows.iter().map(|row| {
        let versions: Vec<_> = row.cufft.iter().map(CufftVersion::to_string).collect();
        let profile =
            if versions.is_empty() { "borrowed".into() } else { format!("measured, cuFFT {}", versions.join(", ")) };
        [row.id.into(), row.name.into(), row.capacity.to_string(), range(row.capacity, row.capacity_high), profile]
    });
    print(&table(["Id", "Card", ">Capacity", "Range", "Profile"], rows))
}
