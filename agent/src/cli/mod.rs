//! The command line: its commands and exit statuses.

mod completions;
mod examples;
mod hub;
mod io;
mod lists;
mod local_page;
mod node;
mod plan;
mod recording;
mod service;
mod status;

use std::{io::Write, process::ExitCode};

use clap::{CommandFactory, Parser, Subcommand};
use gridroom_model::InputError;

#[cfg(target_os = "linux")]
use self::recording::record;
use self::{
    hub::{admin, serve, token},
    io::output,
    lists::{cards, clusters, codes},
    node::{agent, calibrate, devices, upload, validate},
    plan::{estimate, explain, fft, fit, guard, sweep},
    recording::learn,
    status::Status,
};

/// Will my simulation fit on these GPUs, and if not, what do I change?
#[derive(Parser)]
#[command(name = "gridroom", version, after_help = STATUSES, mut_subcommands = examples::add)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const STATUSES: &str = "Exit status: 0 answered (for estimate: fits), 1 borderline, 2 does not fit or unsupported, \
                        3 bad input or usage, 4 any other failure.";

#[derive(Subcommand)]
enum Command {
    /// Say whether a run fits, and what takes the memory
    Estimate(estimate::Args),
    /// Find the fewest GPUs, the largest grid and what to change; write the input file and a job script
    Fit(fit::Args),
    /// Say from a job's log whether it died for lack of memory, and what to do
    Explain(explain::Args),
    /// Make a table of one plan under many grids, machines or other keys
    Sweep(sweep::Args),
    /// In a job script: stop a run that does not fit the node that it has been given
    Guard(guard::Args),
    /// Give the work area of one cuFFT plan, or of a list of them
    Fft(fft::Args),
    /// List the cards that can be planned for
    Cards(cards::Args),
    /// List the clusters that job scripts can be written for, or check your own cluster's file
    Clusters(clusters::Args),
    /// List the codes that can be planned, or the keys of one
    Codes(codes::Args),
    /// Print a plan for one of them, to start from
    New(codes::NewArgs),
    /// Learn a program's memory as formulas, from recordings of several sizes
    Learn(learn::Args),
    /// Run any CUDA program, and record what it allocates
    #[cfg(target_os = "linux")]
    Record(record::Args),
    /// The child process that denies a run its writes
    #[cfg(target_os = "linux")]
    #[command(hide = true)]
    Confine(crate::node::record::confine::Args),
    /// List this node's GPUs, their links and their users, and test them on request
    Devices(devices::Args),
    /// Measure this node's card and libraries, and write or upload a profile
    Calibrate(calibrate::Args),
    /// Hold the predictions against this node's card, on random plans
    Validate(validate::Args),
    /// The child process that uses the card
    #[command(hide = true)]
    Worker { orders: String },
    /// Send profile files to a hub
    Upload(upload::Args),
    /// Keep this node calibrated and connected to a hub
    Agent(agent::Args),
    /// Serve the planner's page, and collect the profiles that nodes send
    Serve(serve::Args),
    /// Make, list, revoke and resume the tokens of the hub on this machine
    Token(token::Args),
    /// Look after the hub on this machine: its profiles, nodes, short links, backups and exports
    Admin(admin::Args),
    /// Print a script that completes commands and options in a shell
    Completions(completions::Args),
}

fn status_of(error: &anyhow::Error) -> Status {
    match error {
        _ if error.is::<fit::KnownToFail>() => Status::WillNotRun,
        // An `InputError` anywhere among the causes means that the user can mend it.
        _ if error.chain().any(|cause| cause.is::<InputError>()) => Status::BadInput,
        _ => Status::Failed,
    }
}

fn run(command: Command) -> anyhow::Result<Status> {
    crate::node::gpu::stubs::leave_out()?;
    // A write past `ulimit -f` then fails like one to a full disk, and does not kill the process.
    #[cfg(target_os = "linux")]
    signal_hook::flag::register(
        signal_hook::consts::SIGXFSZ,
        std::sync::Arc::new(std::sync::atomic::AtomicBool::new(false)),
    )?;
    match command {
        Command::Estimate(args) => return estimate::run(&args),
        Command::Fit(args) => fit::run(&args),
        Command::Explain(args) => explain::run(&args),
        Command::Sweep(args) => sweep::run(&args),
        Command::Guard(args) => return guard::run(&args),
        Command::Fft(args) => fft::run(&args),
        Command::Cards(args) => cards::run(&args),
        Command::Clusters(args) => clusters::run(&args),
        Command::Codes(args) => codes::list(&args),
        Command::New(args) => codes::new(&args),
        Command::Learn(args) => learn::run(&args),
        #[cfg(target_os = "linux")]
        Command::Record(args) => std::process::exit(record::run(&args)?),
        #[cfg(target_os = "linux")]
        Command::Confine(args) => crate::node::record::confine::enter(&args),
        Command::Devices(args) => devices::run(&args),
        Command::Calibrate(args) => calibrate::run(args),
        Command::Validate(args) => validate::run(&args),
        Command::Worker { orders } => crate::node::probe::worker::serve(&orders),
        Command::Upload(args) => upload::run(&args),
        Command::Agent(args) => agent::run(args),
        Command::Serve(args) => serve::run(args).map_err(hub::name_full_disk),
        Command::Token(args) => token::run(&args).map_err(hub::name_full_disk),
        Command::Admin(args) => admin::run(&args).map_err(hub::name_full_disk),
        Command::Completions(args) => completions::run(&args, &Cli::command()),
    }?;
    Ok(Status::Done)
}

pub fn main() -> ExitCode {
    // Bad usage has no parsed options to ask.
    let wants_json = std::env::args_os().take_while(|word| word != "--").any(|word| word == "--json");
    let status = match Cli::try_parse().map(|cli| std::panic::catch_unwind(|| run(cli.command))) {
        Ok(Ok(Ok(status))) => status,
        Ok(Ok(Err(error))) => {
            // Standard error may be on the very disk that is full.
            let _ = writeln!(anstream::stderr(), "gridroom: {error:#}");
            if wants_json {
                output::print_json_error(&format!("{error:#}"), error.chain().find_map(|cause| cause.downcast_ref()));
            }
            status_of(&error)
        }
        Ok(Err(_panic)) => Status::Failed,
        // clap's own status is 2, which here means "does not fit".
        Err(usage) => {
            let _ = usage.print();
            if wants_json && usage.use_stderr() {
                let text = usage.to_string();
                let cause = text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
                output::print_json_error(&Vec::from_iter(cause.split_whitespace()).join(" "), None);
            }
            if usage.use_stderr() { Status::BadInput } else { Status::Done }
        }
    };
    ExitCode::from(status as u8)
}
