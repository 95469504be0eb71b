//! `gridroom devices`.

use std::{sync::Arc, time::Duration};

use anyhow::{Result, bail};

use crate::{
    cli::io::output::{print, print_json, printable},
    node::{
        devices::{Detail, Hardware, IndexSet, Inventory, Selection},
        gpu::inventory::ThisNode,
        probe::Libraries,
    },
};

/// Contexts on sixteen GPUs take some eight seconds.
const CHECK_PATIENCE: Duration = Duration::from_secs(120);

#[derive(clap::Args)]
pub struct Args {
    /// Only these CUDA devices, like 0-2,4
    #[arg(long, value_name = "LIST")]
    select: Option<IndexSet>,
    /// Only the devices whose bits are set, like 0xf0
    #[arg(long, value_name = "HEX", value_parser = IndexSet::from_mask, conflicts_with = "select")]
    mask: Option<IndexSet>,
    /// Leave out GPUs that drive a display
    #[arg(long)]
    no_display: bool,
    /// Place this many local ranks [default: one for each device]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1024))]
    ranks: Option<u32>,
    /// Give each device a line of its own, with its addresses and sensors
    #[arg(long)]
    each: bool,
    /// Also list every property of each device
    #[arg(long)]
    properties: bool,
    /// Test each device with a small allocation and a kernel
    #[arg(long)]
    check: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let found = Libraries::find(&[]).into_iter();
    let mut fft_libraries: Vec<_> = found.flat_map(|found| [Some(found.cufft), found.cufftmp]).flatten().collect();
    fft_libraries.dedup();
    let hardware: Arc<dyn Hardware> = Arc::new(ThisNode { fft_libraries });
    let only = args.select.clone().or(args.mask.clone());
    let selection = Selection { only, without_displays: args.no_display, ranks: args.ranks };
    let mut inventory = Inventory::take(hardware.as_ref(), &selection)?;
    if args.check {
        inventory.check(&hardware, CHECK_PATIENCE);
    }
    if args.json {
        print_json(&inventory)?;
    } else {
        let detail = match (args.properties, args.each) {
            (true, _) => Detail::Properties,
            (_, true) => Detail::Each,
            _ => Detail::Grouped,
        };
        print(&inventory.lines(detail).iter().map(|line| printable(line) + "\n").collect::<String>())?;
    }
    match (&inventory.fault, inventory.failed()) {
        (Some(fault), _) => bail!("{}", fault.message),
        _ if args.check && inventory.devices.is_empty() => bail!("no device was left to check"),
        (None, failed) if !failed.is_empty() => bail!("[{failed}] did not pass the check"),
        _ => Ok(()),
    }
}
