//! `gridroom completions`.

use anyhow::Result;
use clap_complete::Shell;

use super::io::output::print;

#[derive(clap::Args)]
#[command(after_help = "For bash, add this line to ~/.bashrc: eval \"$(gridroom completions bash)\"")]
pub struct Args {
    /// The shell that is to read the script
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub fn run(args: &Args, cli: &clap::Command) -> Result<()> {
    // The generator would offer hidden commands too, and would panic on a closed pipe.
    let shown = cli.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    let mut cli = clap::Command::new("gridroom").version(env!("CARGO_PKG_VERSION")).subcommands(shown);
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut cli, "gridroom", &mut script);
    print(&String::from_utf8(script)?)
}
