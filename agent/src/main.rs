//! The `gridroom` command: the planner's command line, the agent that measures a node, and the hub.

#![deny(unsafe_code)]

mod cli;
mod devices;
mod folders;
mod gpu;
mod hub;
mod node;
mod page;
mod probe;
mod rate;
#[cfg(target_os = "linux")]
mod record;
mod uplink;

fn main() -> std::process::ExitCode {
    cli::main()
}
