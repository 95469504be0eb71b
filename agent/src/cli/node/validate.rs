//! `gridroom validate`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use gridroom_model::{Bytes, Catalog, plan::Target};

use crate::{
    cli::io::{
        output::{print, print_json},
        read::read_profile,
    },
    node::probe::{
        GpuNode, IdleArgs, NodeArgs,
        replay::tolerance,
        validate::{Footprint, Options, Validation, WorkAreas},
    },
};

/// A footprint this close to its prediction is right.
const CLOSE: Bytes = Bytes::mib(32);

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
    #[command(flatten)]
    idle: IdleArgs,
}

pub fn run(args: &Args) -> Result<()> {
    let (mut catalog, mut target) = (Catalog::bundled(), Target::default());
    if let Some(path) = &args.profile {
        let file = read_profile(path)?;
        target.profile = Some(file.id().clone());
        catalog.add(file);
    }
    let Args { plans, footprints, edges, distributed, seed, .. } = *args;
    let options = Options { plans, footprints, edges, distributed, seed, launcher: args.launcher.as_deref() };
    let node = GpuNode::new(&args.node)?;
    node.check_idle(args.idle)?;
    let findings = node.validate(&catalog, target, &options)?;
    if args.json { print_json(&findings) } else { print(&findings.render()) }?;
    ensure!(
        findings.is_safe(),
        "some plans took more than the top of their range, or failed where they were said to fit"
    );
    Ok(())
}

fn is_above_high(footprint: &Footprint) -> bool {
    footprint.measured.is_none_or(|measured| measured > footprint.predicted.high() + CLOSE)
}

impl Validation {
    fn edges(&self, are_under: bool) -> impl Iterator<Item = &Footprint> {
        self.edges.iter().filter(move |edge| (edge.predicted.expected() <= self.capacity) == are_under)
    }

    fn is_safe(&self) -> bool {
        let score = &self.work_areas.table;
        let mut footprints = self.footprints.iter().chain(&self.distributed).chain(self.edges(true));
        score.above_high == 0 && score.refusals_foreseen == score.refused && !footprints.any(is_above_high)
    }

    fn render(&self) -> String {
        let mut lines = work_area_lines(&self.work_areas);
        lines.extend(footprint_lines("Executed custom plans", "32 MiB or 0.2%", tolerance, &self.footprints));
        lines.extend(footprint_lines("cuFFTMp plan pairs", "32 MiB", |_| CLOSE, &self.distributed));
        lines.extend(divided_line(&self.distributed));
        for (are_under, side) in [(true, "under"), (false, "over")] {
            let edges: Vec<_> = self.edges(are_under).collect();
            let allocated = edges.iter().filter(|edge| edge.measured.is_some()).count();
            let furthest = edges.iter().map(|edge| edge.predicted.expected().distance(self.capacity)).max();
            lines.extend(furthest.map(|furthest| {
                format!("Plans up to {furthest} {side} the capacity: {allocated} of {} allocated", edges.len())
            }));
        }
        lines.into_iter().map(|line| line + "\n").collect()
    }
}

fn work_area_lines(areas: &WorkAreas) -> Vec<String> {
    let WorkAreas { table, one_copy, bounded, misses, prediction_ns, query_median_ns, query_mean_ns } = areas;
    if table.plans == 0 {
        return Vec::new();
    }
    let mut lines = vec![format!("Work areas of cuFFT {}: {table}; {bounded} bounded", table.cufft)];
    lines.extend(misses.iter().map(|miss| format!("  missed {miss}")));
    lines.push(format!("  One copy of the spectrum instead: {one_copy}"));
    lines.push(format!("  A prediction takes {prediction_ns} ns; a query {query_median_ns} ns at the median and {query_mean_ns} ns on average"));
    lines
}

fn footprint_lines(name: &str, goal: &str, allowed: fn(Bytes) -> Bytes, footprints: &[Footprint]) -> Vec<String> {
    let error = |footprint: &Footprint| {
        footprint.measured.map_or(Bytes::OVERFLOW, |measured| measured.distance(footprint.predicted.expected()))
    };
    let Some(worst) = footprints.iter().map(error).max() else { return Vec::new() };
    let misses = footprints.iter().filter(|footprint| error(footprint) > allowed(footprint.predicted.expected()));
    let (count, above) = (footprints.len(), footprints.iter().filter(|footprint| is_above_high(footprint)).count());
    let within = count - misses.clone().count();
    let mut lines =
        vec![format!("{name}: {within} of {count} within {goal}, at worst {worst} off, {above} above high")];
    lines.extend(misses.map(|miss| format!("  missed {} on {} ranks by {}", miss.plan, miss.ranks, error(miss))));
    lines
}

/// How x3d2-memcheck's rule does on the same runs.
fn divided_line(footprints: &[Footprint]) -> Option<String> {
    let pairs: Vec<_> = footprints.iter().filter_map(|footprint| footprint.divided.zip(footprint.measured)).collect();
    let close = pairs.iter().filter(|(rule, measured)| rule.distance(*measured) <= CLOSE).count();
    let shortfalls = pairs.iter().map(|(rule, measured)| *measured - *rule);
    let (count, low, worst) =
        (pairs.len(), shortfalls.clone().filter(|&shortfall| shortfall > CLOSE).count(), shortfalls.max()?);
    Some(format!(
        "  One rank's heap divided among several instead: {close} of {count} within 32 MiB, {low} too low, by up to {worst}"
    ))
}
