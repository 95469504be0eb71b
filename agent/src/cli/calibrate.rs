//! `gridroom calibrate`.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use gridroom_model::{InputError, ProfileFile, cards, fft::learn::Effort, limits};

use super::output::{print, printable};
use crate::{
    probe::{GpuNode, Launch, NodeArgs, calibrate::Options},
    uplink::HubArgs,
};

#[derive(clap::Args)]
pub struct Args {
    /// Write the profile here [default: CARD-cufft-VERSION-ID.json, unless a hub has taken it]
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
    hub: HubArgs,
}

pub fn run(args: Args) -> Result<()> {
    let node = GpuNode::new(&args.node)?;
    // Whatever can be wrong with the options should show before minutes of work.
    let hub = args.hub.client()?;
    args.cluster.as_deref().map_or(Ok(()), limits::check_name).map_err(|error| error.at_key("--cluster"))?;
    if let Some(path) = &args.out {
        check_writable(path)?;
    }
    let launch = Launch::inherited();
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
        fs::write(&path, file.to_json()).with_context(|| format!("cannot write {}", path.display()))?;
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

fn check_writable(path: &Path) -> Result<(), InputError> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let opened =
        if path.exists() { fs::File::options().append(true).open(path) } else { tempfile::tempfile_in(folder) };
    opened.map(drop).map_err(|error| InputError::new(format!("cannot write {}: {error}", path.display())))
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
