//! The `gridroom` command: the planner's command line, the agent that measures a node, and the hub.

#![deny(unsafe_code)]

mod cli;
mod folders;
mod hub;
mod node;
mod page;
mod rate;

fn main() -> std::process::ExitCode {
    cli::main()
}
