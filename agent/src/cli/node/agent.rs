//! `gridroom agent`.

use std::{path::PathBuf, time::Duration};

use anyhow::Result;
use gridroom_model::{InputError, limits};
use jiff::{Span, SpanRelativeTo};

use crate::{
    cli::{io::output::print, service::LogArgs},
    folders,
    node::{
        probe::{GpuNode, NodeArgs},
        uplink::{Agent, HubArgs, Policy},
    },
};

#[derive(clap::Args)]
#[command(mut_arg("hub", |hub| hub.required(true)))]
pub struct Args {
    #[command(flatten)]
    hub: HubArgs,
    /// Calibrate if that is due, send what is waiting, and exit
    #[arg(long, conflicts_with_all = ["allow_measure", "measure_only"])]
    once: bool,
    /// The cluster that this node belongs to
    #[arg(long, value_name = "NAME", env = "SLURM_CLUSTER_NAME")]
    cluster: Option<String>,
    /// Calibrate again when the profile is this old
    #[arg(long, value_name = "TIME", default_value = "30d", value_parser = duration)]
    max_age: Duration,
    /// The time between looks at the driver, the libraries and that age
    #[arg(long, value_name = "TIME", default_value = "1h", value_parser = duration)]
    interval: Duration,
    /// Let the hub's authorised users have FFT shapes measured here, while the card is idle
    #[arg(long)]
    allow_measure: bool,
    /// The same, and never calibrate
    #[arg(long)]
    measure_only: bool,
    /// Use the card where NVML cannot say whether it is idle
    #[arg(long)]
    assume_idle: bool,
    /// Where results wait for the hub [default: ~/.local/state/gridroom]
    #[arg(long, value_name = "DIR")]
    state: Option<PathBuf>,
    #[command(flatten)]
    node: NodeArgs,
    #[command(flatten)]
    log: LogArgs,
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let parsed = text.parse::<Span>().and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    let duration = parsed.ok().and_then(|duration| Duration::try_from(duration).ok());
    duration.filter(|duration| duration.as_secs() > 0).ok_or("write a time of a second or more, like 10m, 12h or 30d")
}

pub fn run(args: Args) -> Result<()> {
    let client = args.hub.required_client()?;
    args.cluster.as_deref().map_or(Ok(()), limits::check_name).map_err(|error| error.at_key("--cluster"))?;
    let state = args.state.or_else(folders::state);
    let state = state.ok_or_else(|| InputError::new("there is no home folder, so name one with --state"))?;
    let name = gethostname::gethostname().to_string_lossy().into_owned();
    let policy = Policy {
        node: name.clone(),
        cluster: args.cluster,
        max_age: (!args.measure_only).then_some(args.max_age),
        interval: args.interval,
        allow_measure: args.allow_measure || args.measure_only,
        assume_idle: args.assume_idle,
    };
    let agent = Agent::new(client, Box::new(GpuNode::new(&args.node)?), policy, &state)?;
    args.log.start();
    if !args.once {
        match agent.run()? {}
    }
    agent.run_once()?;
    print(&format!("{name}: the hub has this node's latest calibration.\n"))
}
