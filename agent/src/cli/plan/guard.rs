//! `gridroom guard`, which a job script runs before its code.

use std::path::{Path, PathBuf};

use anyhow::Result;
use gridroom_model::{Loaded, cards, input, limits, wire::MeasureRequest};

use super::{
    fit::outcome,
    grant,
    options::PlanArgs,
    ruling::{Ruling, Seen, rule},
};
use crate::{
    cli::{
        io::{
            output::{print, printable},
            read::read_text,
        },
        status::Status,
    },
    node::{
        Measurable,
        gpu::{GpuError, driver::Cuda},
        probe::{GpuNode, NodeArgs},
    },
};

const STATUSES: &str = "`gridroom fit --script` puts this in every script. Exit status: 2 if the run is sure to fail, \
                        and 0 if it fits or may.";

#[derive(clap::Args)]
#[command(after_help = STATUSES)]
pub struct Args {
    #[command(flatten)]
    plan: PlanArgs,
    /// The code's own input file, whose values take the place of the plan's if it exists
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,
    /// The job's executable. If it links cuFFT, that very library is asked about the run's transforms
    #[arg(long, value_name = "PATH")]
    program: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<Status> {
    let mut loaded = args.plan.load()?;
    match &args.input {
        Some(path) if path.exists() => {
            let input = input::read(&read_text(path, limits::INPUT_BYTES)?);
            let plan = input.and_then(|input| loaded.plan.with_input(&input.plan));
            loaded.plan = plan.map_err(|error| error.in_file(&path.to_string_lossy()))?;
        }
        Some(path) => say(&format!("There is no {}, so the plan is judged as it was made.", path.display()))?,
        None => {}
    }
    let cards = Cuda::load().and_then(|cuda| Ok(cuda.devices()?.len() as u32)).ok().filter(|&cards| cards > 0);
    let asked = loaded.plan.clone();
    loaded.plan = grant::apply(&asked, cards)?;
    if loaded.plan.run.sharing() > asked.run.sharing() {
        say(&format!("The job has too few GPUs, so {} ranks share each.", loaded.plan.run.sharing()))?;
    }
    let seen = look(&loaded, args.program.as_deref()).or_else(|cause| {
        // Its own words would send the user of an AMD node to a GPU node.
        let cause = if let GpuError::NoDriver = cause { "there is no NVIDIA driver".into() } else { cause.to_string() };
        say(&format!("It cannot tell which card this node has: {cause}.")).map(|()| Seen::Nothing)
    })?;
    let whose = match (&seen, loaded.plan.target.names_card()) {
        (Seen::Nothing, true) => "the plan's",
        (Seen::Nothing, false) => "the largest card known, the",
        _ => "this node's",
    };
    let (ruling, estimate) = rule(&mut loaded, seen)?;
    let (plan, card) = (&loaded.plan, &estimate.basis.card_name);
    say(&format!("{}, on {} ({whose} {card}). {}", plan.subject(), plan.allocation(), outcome(&estimate)))?;
    match ruling {
        Ruling::Run => {}
        Ruling::CannotTell => {
            estimate.risks.iter().try_for_each(|risk| say(&format!("Risk {}: {}", risk.id, risk.message)))?;
            say("It cannot tell whether this run will work, so the job goes ahead.")?;
        }
        Ruling::Stop => {
            let enough = loaded.search(plan)?.fewest_gpus().certain;
            let enough = enough.map(|enough| format!(" It would fit on {}.", enough.plan.allocation()));
            say(&format!("The job stops here.{}", enough.unwrap_or_default()))?;
            return Ok(Status::WillNotRun);
        }
    }
    Ok(Status::Done)
}

fn say(sentence: &str) -> Result<()> {
    print(&format!("gridroom guard: {}\n", printable(sentence)))
}

/// The smallest card that the job sees. Any other library than the program's own could stop a run that works.
fn look(loaded: &Loaded, program: Option<&Path>) -> Result<Seen, GpuError> {
    let devices = Cuda::load()?.devices()?.into_iter().map(|device| device.describe());
    let devices = devices.collect::<Result<Vec<_>, _>>()?.into_iter().enumerate();
    let (index, smallest) = devices.min_by_key(|(_, device)| device.capacity).ok_or(GpuError::NoDevice)?;
    let probe = |program: &Path| {
        let request = MeasureRequest::new(&loaded.plan.target, &loaded.estimate().ok()?);
        GpuNode::new(&NodeArgs::of_program(index, program)).ok()?.measure(&request.plans).ok()
    };
    Ok(program.and_then(probe).map_or_else(|| Seen::Card(cards::identify(&smallest)), Seen::Probed))
}
