//! `gridroom validate`.

use std::{fmt::Write, path::PathBuf};

use anyhow::{Result, ensure};
use gridroom_model::{Bytes, Catalog, plan::Target};
use serde::Serialize;

use super::{options::read_profile, print, print_json};
use crate::probe::{
    GpuNode, NodeArgs,
    replay::tolerance,
    validate::{Footprint, WorkAreas},
};

#[derive(clap::Args)]
pub struct Args {
    /// The profile to test [default: the bundled ones]
    #[arg(long, value_name = "FILE")]
    profile: Option<PathBuf>,
    /// Random plans whose work area is compared
    #[arg(long, value_name = "N", default_value_t = 6000)]
    plans: u16,
    /// Random custom plans that are executed
    #[arg(long, value_name = "N", default_value_t = 20)]
    footprints: u16,
    /// Pairs of plans just under and just over the capacity. They fill the card
    #[arg(long, value_name = "N", default_value_t = 3)]
    edges: u16,
    /// Random pairs of cuFFTMp plans
    #[arg(long, value_name = "N", default_value_t = 24)]
    distributed: u16,
    /// Starts {} ranks for cuFFTMp, like "mpirun -n {}". Without it there is one rank
    #[arg(long, value_name = "COMMAND")]
    launcher: Option<String>,
    /// Chooses the plans. Calibration uses 1 and 2
    #[arg(long, value_name = "N", default_value_t = 1000)]
    seed: u64,
    /// Print every reading as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    node: NodeArgs,
}

#[derive(Serialize)]
struct Findings {
    version: u8,
    capacity: Bytes,
    work_areas: WorkAreas,
    footprints: Vec<Footprint>,
    edges: Vec<Footprint>,
    distributed: Vec<Footprint>,
}

pub fn run(args: &Args) -> Result<()> {
    let (mut catalog, mut target) = (Catalog::bundled(), Target::default());
    if let Some(path) = &args.profile {
        let file = read_profile(path)?;
        target.profile = Some(file.id().clone());
        catalog.add(file);
    }
    let findings = GpuNode::new(&args.node)?.trial(&catalog, target, args.seed, |trial| {
        Ok(Findings {
            version: 1,
            capacity: trial.capacity(),
            work_areas: trial.work_areas(args.plans.into())?,
            footprints: trial.footprints(args.footprints.into())?,
            edges: trial.edges(args.edges.into())?,
            distributed: trial.distributed(args.distributed.into(), args.launcher.as_deref())?,
        })
    })?;
    if args.json { print_json(&findings) } else { print(&findings.render()?) }?;
    ensure!(
        findings.is_safe(),
        "some plans took more than the top of their range, or failed where they were said to fit"
    );
    Ok(())
}

fn is_above_high(footprint: &Footprint) -> bool {
    footprint.measured.is_none_or(|measured| measured > footprint.predicted.high() + Bytes::mib(32))
}

impl Findings {
    fn edges(&self, are_under: bool) -> impl Iterator<Item = &Footprint> {
        self.edges.iter().filter(move |edge| (edge.predicted.expected() <= self.capacity) == are_under)
    }

    fn is_safe(&self) -> bool {
        let score = &self.work_areas.table;
        let mut footprints = self.footprints.iter().chain(&self.distributed).chain(self.edges(true));
        score.above_high == 0 && score.refusals_foreseen == score.refused && !footprints.any(is_above_high)
    }

    fn render(&self) -> Result<String> {
        let WorkAreas { table, one_copy, bounded, misses, prediction_ns, query_median_ns, query_mean_ns } =
            &self.work_areas;
        let mut text = format!("Work areas of cuFFT {}: {table}; {bounded} bounded\n", table.cufft);
        misses.iter().try_for_each(|miss| writeln!(text, "  missed {miss}"))?;
        writeln!(text, "  One copy of the spectrum instead: {one_copy}")?;
        writeln!(
            text,
            "  A prediction takes {prediction_ns} ns; a query {query_median_ns} ns at the median and {query_mean_ns} ns on average"
        )?;
        let fixed: fn(Bytes) -> Bytes = |_| Bytes::mib(32);
        for (name, goal, allowed, footprints) in [
            ("Executed custom plans", "32 MiB or 0.2%", tolerance as fn(Bytes) -> Bytes, &self.footprints),
            ("cuFFTMp plan pairs", "32 MiB", fixed, &self.distributed),
        ] {
            let error = |footprint: &Footprint| {
                footprint.measured.map_or(Bytes::OVERFLOW, |measured| measured.distance(footprint.predicted.expected()))
            };
            let misses: Vec<_> = footprints
                .iter()
                .filter(|footprint| error(footprint) > allowed(footprint.predicted.expected()))
                .collect();
            let (worst, above) = (
                footprints.iter().map(error).max().unwrap_or_default(),
                footprints.iter().filter(|footprint| is_above_high(footprint)).count(),
            );
            writeln!(
                text,
                "{name}: {} of {} within {goal}, at worst {worst} off, {above} above high",
                footprints.len() - misses.len(),
                footprints.len()
            )?;
            misses.iter().try_for_each(|miss| {
                writeln!(text, "  missed {} on {} ranks by {}", miss.plan, miss.ranks, error(miss))
            })?;
        }
        let divided: Vec<_> =
            self.distributed.iter().filter_map(|footprint| footprint.divided.zip(footprint.measured)).collect();
        let close = divided.iter().filter(|(rule, measured)| rule.distance(*measured) <= Bytes::mib(32)).count();
        let shortfalls =
            divided.iter().map(|(rule, measured)| *measured - *rule).filter(|shortfall| *shortfall > Bytes::mib(32));
        let (low, worst) = (shortfalls.clone().count(), shortfalls.max().unwrap_or_default());
        writeln!(
            text,
            "  One rank's heap divided among several instead: {close} of {} within 32 MiB, {low} too low, by up to {worst}",
            divided.len()
        )?;
        for (are_under, side) in [(true, "under"), (false, "over")] {
            let allocated = self.edges(are_under).filter(|edge| edge.measured.is_some()).count();
            let furthest = self
                .edges(are_under)
                .map(|edge| edge.predicted.expected().distance(self.capacity))
                .max()
                .unwrap_or_default();
            writeln!(
                text,
                "Plans up to {furthest} {side} the capacity: {allocated} of {} allocated",
                self.edges(are_under).count()
            )?;
        }
        Ok(text)
    }
}
