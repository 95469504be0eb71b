//! `gridroom explain`.

use std::{
    fmt::Write,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
};

use anstyle::Style;
use anyhow::Result;
use clap::{Arg, ArgGroup, builder::Resettable};
use gridroom_model::{
    InputError, Loaded, estimate,
    explain::{AgainstPlan, Diagnosis, DiagnosisReport, LogReader},
    input, limits,
    search::{Fewest, Proposal},
};
use serde::Serialize;

use super::{fit::outcome, options::PlanArgs};
use crate::cli::io::{
    output::{link_line, print, print_json, printable},
    read::{open, read_text, unreadable},
};

const EXAMPLES: &str = "Examples:
  gridroom explain slurm-1234.out
  gridroom explain slurm-1234.out input.x3d --gpus 8 --cluster leonardo
  zcat job.err.gz | gridroom explain - --json";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_args = with_optional_plan, group = ArgGroup::new("run").args(["source", "workload"]))]
pub struct Args {
    /// What the job printed, of any size, or - for standard input
    log: PathBuf,
    #[command(flatten)]
    plan: PlanArgs,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

/// The plan may be left out here, but not where an option would change it.
fn with_optional_plan(arg: Arg) -> Arg {
    match arg.get_id().as_str() {
        "source" => {
            arg.required_unless_present(Resettable::Reset).help("The run's input file, plan or link, to compare with")
        }
        "log" | "json" | "workload" | "public_url" | "no_link" => arg,
        _ => arg.requires("run"),
    }
}

/// What the run's plan adds.
struct Planned {
    loaded: Loaded,
    current: Proposal,
    against: AgainstPlan,
    fewest: Fewest,
}

#[derive(Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    diagnosis: DiagnosisReport<'a>,
    #[serde(flatten)]
    planned: Option<PlannedJson<'a>>,
}

#[derive(Serialize)]
struct PlannedJson<'a> {
    #[serde(flatten)]
    against: &'a AgainstPlan,
    fewest_gpus: Option<u32>,
    obstacle: Option<String>,
    estimate: estimate::Report<'a>,
}

pub fn run(args: &Args) -> Result<()> {
    if args.log == Path::new("-") && args.plan.source() == Path::new("-") {
        Err(InputError::new("the log and the plan cannot both come from standard input"))?;
    }
    // A fault in the plan should not wait for a long log.
    let loaded = args.plan.is_given().then(|| args.plan.load_for(args.json)).transpose()?;
    let diagnosis = diagnose(&args.log)?;
    if diagnosis.finding.is_none() && is_input(&args.log) {
        let name = args.log.display();
        Err(InputError::new(format!("{name} is a run's input, not a log; give what the job printed before it")))?;
    }
    let planned = loaded.map(|loaded| Planned::new(&diagnosis, loaded)).transpose()?;
    if !args.json {
        return print(&render(&diagnosis, planned.as_ref())?);
    }
    let link =
        planned.as_ref().and_then(|Planned { loaded, current, .. }| loaded.url(&current.plan, &current.estimate));
    let planned = planned.as_ref().map(|Planned { current, against, fewest, .. }| PlannedJson {
        against,
        fewest_gpus: fewest.certain.as_ref().map(Proposal::gpus),
        obstacle: fewest.obstacle(),
        estimate: current.estimate.report(&current.plan, link.as_deref()),
    });
    print_json(&Json { diagnosis: diagnosis.report(), planned })
}

fn is_input(path: &Path) -> bool {
    path.is_file() && read_text(path, limits::INPUT_BYTES).is_ok_and(|text| input::read(&text).is_ok())
}

fn diagnose(path: &Path) -> Result<Diagnosis, InputError> {
    let unreadable = |error| unreadable(path, &error);
    let (mut log, mut reader) =
        (BufReader::with_capacity(1 << 16, open(path).map_err(unreadable)?), LogReader::default());
    while let piece @ [_, ..] = log.fill_buf().map_err(unreadable)? {
        reader.feed(piece);
        let length = piece.len();
        log.consume(length);
    }
    reader.finish().map_err(|error| error.in_file(&path.to_string_lossy()))
}

impl Planned {
    fn new(diagnosis: &Diagnosis, loaded: Loaded) -> Result<Self, InputError> {
        let search = loaded.search(&loaded.plan)?;
        let current = loaded.current(&search);
        let against = diagnosis.against(&current.plan, &current.estimate, &loaded.catalog, loaded.overrides.as_ref());
        Ok(Self { loaded, current, against, fewest: search.fewest_gpus() })
    }
}

fn render(diagnosis: &Diagnosis, planned: Option<&Planned>) -> Result<String> {
    const BOLD: Style = Style::new().bold();
    let mut text = format!("{BOLD}{}{BOLD:#} ({}).\n", diagnosis.cause.label(), diagnosis.grounds());
    if let Some(found) = &diagnosis.finding {
        writeln!(text, "  > {}", found.text)?;
        found.figures.summary().iter().try_for_each(|sizes| writeln!(text, "Sizes: {sizes}."))?;
    }
    for (heading, found) in diagnosis.asides() {
        writeln!(text, "{heading}:\n  > {}", found.text)?;
    }
    writeln!(text, "\n{BOLD}What to do{BOLD:#}")?;
    diagnosis.advice.iter().try_for_each(|advice| writeln!(text, "- {advice}"))?;
    let Some(Planned { loaded, current: Proposal { plan, estimate }, against, fewest }) = planned else {
        return Ok(text + "\nFor the estimate and the fewest GPUs, give the run's input file or plan after the log.\n");
    };
    let (code, card) = (printable(plan.workload.label()), printable(&estimate.basis.card_name));
    writeln!(
        text,
        "\n{BOLD}The plan:{BOLD:#} {code}, {}, on {} ({card})",
        plan.workload.rules().grid(),
        plan.allocation()
    )?;
    writeln!(text, "{}", outcome(estimate))?;
    against.remarks.iter().try_for_each(|remark| writeln!(text, "{}", printable(remark)))?;
    for risk in &estimate.risks {
        writeln!(text, "Risk {}: {}", printable(&risk.id), printable(&risk.to_string()))?;
    }
    estimate.warnings.iter().try_for_each(|warning| writeln!(text, "Warning: {}", printable(warning)))?;
    writeln!(text, "Fewest GPUs: {}", printable(&against.fewest_line(fewest)))?;
    Ok(text + &link_line(loaded.link(plan, estimate)))
}
