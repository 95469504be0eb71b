//! `estimate --probe` and `--build`: the tiers that use a real card.

use std::fmt::Write;

use anstream::eprintln;
use anyhow::{Context, Result};
use gridroom_model::{Loaded, Overrides, Plan, Readings, Verdict, fft::FftPlan, wire::MeasureRequest};

use crate::{
    cli::io::output::table,
    node::{
        Measurable,
        probe::{
            GpuNode, IdleArgs, NodeArgs,
            replay::{self, Agreement, Replay},
        },
        uplink::HubArgs,
    },
};

#[derive(clap::Args)]
#[command(next_help_heading = "Tiers", mut_arg("hub", |hub| hub.requires("probe")))]
pub struct ProbeArgs {
    /// Predict from stored calibration, with no GPU (the default)
    #[arg(long = "static", conflicts_with = "probe")]
    is_static: bool,
    /// Ask this node's libraries about the plan's very shapes, or with --hub those of a connected agent
    #[arg(long)]
    probe: bool,
    #[command(flatten)]
    node: NodeArgs,
    #[command(flatten)]
    hub: HubArgs,
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("replay").args(["build", "extensive"]).multiple(true).conflicts_with_all(["is_static", "probe"]))]
pub struct TierArgs {
    #[command(flatten)]
    probe: ProbeArgs,
    /// Probe, then replay the plan on this node's card and compare
    #[arg(long)]
    build: bool,
    /// Run the transforms N times in the replay; implies --build
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=10_000))]
    extensive: Option<u32>,
    /// Replay even what is predicted not to fit
    #[arg(long, requires = "replay")]
    force: bool,
    #[command(flatten)]
    idle: IdleArgs,
}

impl ProbeArgs {
    /// Adds a probe's readings to `loaded`, if one was asked for.
    pub fn run(&self, loaded: &mut Loaded) -> Result<()> {
        if !self.probe {
            return Ok(());
        }
        let request = MeasureRequest::new(&loaded.plan.target, &loaded.estimate()?);
        let readings = match self.hub.client()? {
            Some(hub) => hub.measure(&request),
            None => self.open().and_then(|node| node.measure(&request.plans)),
        };
        adopt(loaded, readings.context("--probe measured nothing")?, &request.plans)
    }

    fn open(&self) -> Result<GpuNode> {
        let node = GpuNode::new(&self.node)?;
        node.libraries()?.iter().for_each(|library| eprintln!("Using {}", library.display()));
        Ok(node)
    }
}

impl TierArgs {
    /// Adds what the chosen tier measures to `loaded`, and gives the replay if there was one.
    pub fn run(&self, loaded: &mut Loaded) -> Result<Option<Replay>> {
        if !self.build && self.extensive.is_none() {
            return self.probe.run(loaded).map(|()| None);
        }
        let estimate = loaded.estimate()?;
        let plans = &MeasureRequest::new(&loaded.plan.target, &estimate).plans;
        if estimate.verdict == Verdict::Unsupported && plans.is_empty() {
            return Ok(None);
        }
        let node = self.probe.open()?;
        node.check_idle(self.idle)?;
        let readings = node.measure(plans)?;
        // The replay is priced for the card that it runs on, whatever the plan is for.
        let (here, overrides) = (moved_to_node(&loaded.plan, &readings), Overrides::Probe(readings.clone()));
        adopt(loaded, readings, plans)?;
        if gridroom_model::estimate(&here, &loaded.catalog, Some(&overrides))?.verdict == Verdict::Unsupported {
            return Ok(None);
        }
        let options = replay::Options { rounds: self.extensive.unwrap_or(1), force: self.force };
        node.replay(&here, &loaded.catalog, &overrides, options).map(Some)
    }
}

/// `plan`, on the card and with the library that gave `readings`.
fn moved_to_node(plan: &Plan, readings: &Readings) -> Plan {
    let mut plan = plan.clone();
    let target = &mut plan.target;
    (target.card, target.capacity) = (Some(readings.card.clone()), None);
    target.cufft = readings.libraries.first().map(|library| library.cufft);
    plan
}

fn adopt(loaded: &mut Loaded, readings: Readings, plans: &[FftPlan]) -> Result<()> {
    let is_read = |plan: &&FftPlan| readings.libraries.iter().any(|library| library.work_area(plan).is_some());
    let unread = plans.iter().find(|plan| !is_read(plan)).map(|plan| {
        format!(
            "The probe could not make the plan {plan}, which takes cuFFTMp and all its ranks, so that work area is \
             still predicted."
        )
    });
    let (settled, here) = (readings.settle(&loaded.plan), moved_to_node(&loaded.plan, &readings));
    let overrides = Overrides::Probe(readings);
    let verdict =
        |plan| gridroom_model::estimate(plan, &loaded.catalog, Some(&overrides)).map(|estimate| estimate.verdict);
    // The job is about to run on this node, so a plan for a larger card must not pass.
    let (plan, difference) = match settled {
        Ok(plan) if verdict(&here)? <= verdict(&plan)? => (plan, None),
        Ok(_) => (here, Some("the plan's capacity is more than the node's".to_owned())),
        Err(error) if verdict(&here)? > loaded.estimate()?.verdict => (here, Some(error.to_string())),
        Err(error) => {
            loaded.warnings.push(format!("The probe does not apply, so the prediction stands: {error}."));
            return Ok(());
        }
    };
    loaded.warnings.extend(difference.map(|difference| format!("This verdict is for the probed node: {difference}.")));
    loaded.notes.extend(unread);
    (loaded.plan, loaded.overrides) = (plan, Some(overrides));
    Ok(())
}

pub fn render(replay: &Replay) -> Result<String> {
    let mut text =
        format!("\nReplay{}: predicted {}, ", if replay.partial { " (partial)" } else { "" }, replay.predicted);
    match replay.measured {
        Some(measured) => writeln!(text, "measured {measured}, {} apart.", measured.distance(replay.predicted))?,
        None if replay.out_of_memory => writeln!(text, "and the card ran out of memory.")?,
        None => return Ok(text + "which does not fit, so it was not tried. --force tries it.\n"),
    }
    if !replay.transforms.is_empty() {
        let rows = replay.transforms.iter().map(|timing| {
            let [least, mean, most] = [timing.min_ms, timing.mean_ms, timing.max_ms].map(|time| format!("{time:.3}"));
            [timing.plan.clone(), timing.runs.to_string(), least, mean, most]
        });
        text += &table(["Transform", ">Runs", ">Min ms", ">Mean ms", ">Max ms"], rows);
    }
    replay.notes.iter().try_for_each(|note| writeln!(text, "{note}"))?;
    text += "A replay checks the pricing, not that the code asks for just this. It never raises the verdict.\n";
    Ok(text + if replay.check == Agreement::Ok { "CHECK OK\n" } else { "MISMATCH\n" })
}
