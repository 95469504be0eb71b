//! `gridroom upload`.

use std::path::PathBuf;

use anstream::eprintln;
use anyhow::{Context, Result};
use gridroom_model::InputError;

use crate::{
    cli::io::{
        output::{print, printable},
        read::read_profile,
    },
    node::uplink::{BadProfile, HubArgs, Stored},
};

#[derive(clap::Args)]
#[command(mut_arg("hub", |hub| hub.required(true)))]
pub struct Args {
    /// Profiles, as `gridroom calibrate` wrote them. Sending one twice does no harm
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    hub: HubArgs,
}

pub fn run(args: &Args) -> Result<()> {
    let client = args.hub.required_client()?;
    // One node's bad file must not hold back the rest of a cluster's.
    let mut faults = Vec::new();
    for path in &args.files {
        let name = printable(&path.display().to_string());
        let file = match read_profile(path) {
            Ok(file) => file,
            Err(fault) => {
                faults.push(fault);
                continue;
            }
        };
        if !file.record().is_checked() {
            eprintln!("gridroom: {name} was not checked against other processes, so a hub does not make it current");
        }
        match client.upload(&file) {
            Ok(Stored::New) => print(&format!("{name}: stored as profile {}\n", file.id()))?,
            Ok(Stored::Already) => print(&format!("{name}: already stored as profile {}\n", file.id()))?,
            Err(fault) if fault.is::<BadProfile>() => faults.push(fault.context(name)),
            Err(fault) => {
                faults.iter().for_each(report);
                return Err(fault).with_context(|| format!("{name} was not stored"));
            }
        }
    }
    if faults.is_empty() {
        return Ok(());
    }
    faults.iter().for_each(report);
    Err(InputError::new(format!("{} of {} files could not be stored", faults.len(), args.files.len())))?
}

fn report(fault: &anyhow::Error) {
    eprintln!("gridroom: {}", printable(&format!("{fault:#}")));
}
