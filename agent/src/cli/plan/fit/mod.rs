//! `gridroom fit`.

mod files;
mod text;

pub use files::KnownToFail;
pub use text::outcome;

use std::str::FromStr;

use anyhow::Result;
use gridroom_model::{
    InputError,
    search::{self, Answers, Locks, Proposal, Search},
    submit::{self, SetupStep},
};

use super::{options::PlanArgs, tiers::ProbeArgs};
use crate::cli::io::output::{print, print_bytes, print_json, printable};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    plan: PlanArgs,
    /// Keep these axes as they are in the search for the largest grid, counted from 1, like 2 or 1,3
    #[arg(long, value_name = "AXES", value_delimiter = ',', value_parser = axis)]
    lock: Vec<i64>,
    /// Take the fewest GPUs, the largest grid or the Nth advice first, and answer for the result. Can be repeated
    #[arg(long, value_name = "gpus|grid|N")]
    apply: Vec<Pick>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Print the fewest GPUs, the largest grid and the estimates as Markdown, for a proposal
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    #[command(flatten)]
    files: files::Args,
    #[command(flatten)]
    probe: ProbeArgs,
}

fn axis(text: &str) -> Result<i64, &'static str> {
    text.trim().parse().ok().filter(|axis| (1..=4).contains(axis)).ok_or("give its place in the grid, from 1 to 4")
}

/// One of the answers, to be taken.
#[derive(Clone, Copy)]
enum Pick {
    Gpus,
    Grid,
    /// From 0.
    Advice(usize),
}

impl FromStr for Pick {
    type Err = &'static str;
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "gpus" => Ok(Self::Gpus),
            "grid" => Ok(Self::Grid),
            _ => {
                let index = text.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
                index.map(Self::Advice).ok_or("give gpus, grid, or the number of a line of advice")
            }
        }
    }
}

pub fn run(args: &Args) -> Result<()> {
    let mut loaded = args.plan.load_for(args.json)?;
    args.probe.run(&mut loaded)?;
    let locks = search::locks(&args.lock, &loaded.plan)?;
    let mut search = loaded.search(&loaded.plan)?;
    for pick in &args.apply {
        search = loaded.search(&pick.take(&search, locks)?.plan)?;
    }
    if let Some(plan) = search.current().with_heap_of_script().filter(|_| args.files.has_script()) {
        search = loaded.search(&plan)?;
    }
    let is_left_to_do = |step: &SetupStep| !(args.files.has_script() && matches!(step, SetupStep::Export { .. }));
    if let Some(file) = args.files.save(args.plan.source(), &loaded, &search)? {
        let steps = submit::steps(&loaded.unchanged, &search.current().plan);
        steps
            .into_iter()
            .filter(is_left_to_do)
            .for_each(|step| anstream::eprintln!("{}", printable(&step.to_string())));
        return print_bytes(&file);
    }
    let mut answers = Answers::new(&search, locks, &loaded);
    if args.json {
        return print_json(&answers.report(&loaded));
    }
    if args.markdown {
        return print(&answers.markdown(&loaded));
    }
    // A key set only to describe the run is no chore.
    answers.steps.retain(|step| !args.apply.is_empty() && is_left_to_do(step));
    print(&text::render(&answers, &loaded)?)
}

impl Pick {
    fn take(self, search: &Search, locks: Locks) -> Result<Proposal, InputError> {
        match self {
            Self::Gpus => {
                let fewest = search.fewest_gpus();
                let obstacle = fewest.obstacle().unwrap_or_default();
                let hint = match fewest.risky.is_some() || !fewest.ways_out.is_empty() {
                    true => " `--apply N` takes any line of the advice, with its risks.",
                    false => "",
                };
                fewest.certain.ok_or(format!("--apply gpus: {obstacle}{hint}"))
            }
            Self::Grid => search.largest_grid(locks).ok_or_else(|| {
                let obstacle = search.risky_grid(locks, None).map(|risky| risky.obstacle());
                format!("--apply grid: {}", obstacle.as_deref().unwrap_or("no grid fits on these GPUs"))
            }),
            Self::Advice(index) => {
                let advice = search.advice(&search.fewest_gpus());
                let missing = format!("--apply {}: the advice has only {} lines", index + 1, advice.len());
                advice.into_iter().nth(index).map(|advice| advice.after).ok_or(missing)
            }
        }
        .map_err(InputError::new)
    }
}
