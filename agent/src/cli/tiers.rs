//! `estimate --probe` and `--build`: the tiers that use a real card.

use std::fmt::Write;

use anstream::eprintln;
use anyhow::Result;
use gridroom_model::{InputError, Readings, Verdict, fft::FftPlan, wire::MeasureRequest};

use super::{options::Loaded, output::table};
use crate::{
    node::Node,
    probe::{
        GpuNode, NodeArgs,
        replay::{self, Check, Replay},
    },
    uplink::HubArgs,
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
        match readings {
            Ok(readings) => adopt(loaded, readings, &request.plans),
            // A bad token or option is the user's to mend.
            Err(error) if error.chain().any(|cause| cause.is::<InputError>()) => return Err(error),
            Err(error) => loaded.warnings.push(format!("The probe failed, so the prediction stands: {error:#}.")),
        }
        Ok(())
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
        let readings = node.measure(plans)?;
        // The replay is priced for the card that it runs on, whatever the plan is for.
        let mut here = loaded.plan.clone();
        (here.target.card, here.target.cufft, here.target.capacity) =
            (Some(readings.card.clone()), Some(readings.libraries[0].cufft), None);
        adopt(loaded, readings.clone(), plans);
        if gridroom_model::estimate(&here, &loaded.catalog, Some(&readings))?.verdict == Verdict::Unsupported {
            return Ok(None);
        }
        node.replay(
            &here,
            &loaded.catalog,
            &readings,
            replay::Options { rounds: self.extensive.unwrap_or(1), force: self.force },
        )
        .map(Some)
    }
}

fn adopt(loaded: &mut Loaded, readings: Readings, plans: &[FftPlan]) {
    match readings.settle(&loaded.plan) {
        Ok(plan) => {
            if let Some(plan) =
                plans.iter().find(|plan| readings.libraries.iter().all(|library| library.work_area(plan).is_none()))
            {
                loaded.notes.push(format!(
                    "The probe could not make the plan {plan}, which takes cuFFTMp and all its ranks, so that work \
                     area is still predicted."
                ));
            }
            (loaded.plan, loaded.readings) = (plan, Some(readings));
        }
        Err(error) => loaded.warnings.push(format!("The probe does not apply, so the prediction stands: {error}.")),
    }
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
    Ok(text + if replay.check == Check::Ok { "CHECK OK\n" } else { "MISMATCH\n" })
}
