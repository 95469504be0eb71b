//! `gridroom calibrate`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use gridroom_model::{InputError, ProfileFile, cards, fft::lengths::Effort, limits};

use crate::{
    cli::io::{
        draft::Draft,
        output::{print, printable},
        read::read_profile,
    },
    node::{
        probe::{GpuNode, IdleArgs, Launch, NodeArgs, calibrate::Options},
        uplink::HubArgs,
    },
};

#[derive(clap::Args)]
pub struct Args {
    /// Write the profile here; only another profile is replaced [default: CARD-cufft-VERSION-ID.json, unless a hub has taken it]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Learn only the usual FFT lengths, and leave the others bounded
    #[arg(long)]
    quick: bool,
    /// The cluster that this node belongs to
    #[arg(long, value_name = "NAME", env = "SLURM_CLUSTER_NAME")]
    cluster: Option<String>,
    /// The most processes to question cuFFT with [default: one for each core]
    #[arg(long, value_name = "N")]
    workers: Option<usize>,
    /// Keep cuFFT's raw answers in this file, and reuse those that it holds
    #[arg(long, value_name = "FILE")]
    readings: Option<PathBuf>,
    #[command(flatten)]
    node: NodeArgs,
    #[command(flatten)]
    idle: IdleArgs,
    #[command(flatten)]
    hub: HubArgs,
}

pub fn run(args: Args) -> Result<()> {
    // Whatever can be wrong with the options should show before minutes of work.
    let hub = args.hub.client()?;
    args.cluster.as_deref().map_or(Ok(()), limits::check_name).map_err(|error| error.at_key("--cluster"))?;
    if let Some(path) = &args.out {
        check_replaceable(path)?;
    }
    let node = GpuNode::new(&args.node)?;
    let launch = Launch::inherited();
    // The other ranks' contexts would make their cards look busy.
    if launch.is_some() { node.check_own_idle(args.idle) } else { node.check_idle(args.idle) }?;
    let together = launch.as_ref().map(|launch| node.measure_together(launch));
    if launch.is_some_and(|launch| !launch.is_led_from_here()) {
        return Ok(());
    }
    let effort = if args.quick { Effort::Quick } else { Effort::Full };
    let file = node.calibrate_with(Options {
        effort,
        cluster: args.cluster,
        workers: args.workers,
        readings: args.readings,
        together,
    })?;
    print(&summary(&file))?;

    let uploaded = hub.map(|hub| hub.upload(&file).map(|_| hub));
    if args.out.is_some() || !matches!(uploaded, Some(Ok(_))) {
        let path = args.out.unwrap_or_else(|| default_name(&file));
        // Minutes have passed since the first look.
        check_replaceable(&path)?;
        let text = file.to_json();
        let written = Draft::new(&path, text.as_bytes()).and_then(Draft::keep);
        written.with_context(|| format!("cannot write {}", path.display()))?;
        print(&format!("Wrote {}\n", path.display()))?;
    }
    match uploaded
        .transpose()
        .context("the hub did not take the profile; send the file later with `gridroom upload`")?
    {
        Some(hub) => print(&format!("Uploaded to {}\n", hub.address())),
        None => Ok(()),
    }
}

/// Only an empty file or another profile may make way for a profile.
fn check_replaceable(path: &Path) -> Result<(), InputError> {
    let name = path.display();
    if path.metadata().is_ok_and(|held| held.is_file() && held.len() > 0) && read_profile(path).is_err() {
        return Err(InputError::new(format!("{name} exists and is not a profile; give --out another name")));
    }
    Draft::new(path, b"").map(drop).map_err(|error| InputError::new(format!("cannot write {name}: {error}")))
}

fn default_name(file: &ProfileFile) -> PathBuf {
    let profile = file.profile();
    format!("{}-cufft-{}-{}.json", cards::identify(&profile.device).id, profile.libraries[0].cufft, file.id().short())
        .into()
}

fn summary(file: &ProfileFile) -> String {
    let (profile, record) = (file.profile(), file.record());
    let mut lines = vec![format!(
        "Profile {} of {}: capacity {}, context {}, in {} s",
        file.id(),
        cards::identify(&profile.device).id,
        profile.device.capacity,
        profile.driver.context,
        record.seconds
    )];
    lines.extend(record.scores.iter().map(|score| format!("Self-test of cuFFT {}: {score}", score.cufft)));
    lines.extend(record.remarks.iter().map(|remark| format!("Remark: {}", printable(remark))));
    lines.join("\n") + "\n"
}
