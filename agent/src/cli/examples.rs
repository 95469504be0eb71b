//! The examples that end each command's `--help`.

use clap::Command;

/// Each stands under the command that it starts with, and under its subcommand.
const EXAMPLES: &str = "\
estimate input.x3d --card h200 --gpus 4 --cuda 13.0
estimate --workload hila --grid 64^4 --cluster lumi --nodes 2
estimate plan.toml --set nccl=false --json
fit --workload x3d2 --grid 2048^3 --cluster leonardo
fit input.x3d --cluster perlmutter --markdown
fit input.x3d --cluster leonardo --apply gpus --write new.x3d --script job.sh
fit plan.toml --cluster polaris --apply gpus --script job.pbs --account NAME --time 3h
guard input.x3d --gpus 16 --cluster leonardo --program ./xcompact
sweep --workload x3d2 --vary grid=512^3,1024^3 --vary cluster=leonardo,alps --fit
sweep input.x3d --card h200 --vary gpus=1..64:x2 --vary precision=single,double --csv > runs.csv
record --grid 256^3 --out run.jsonl -- ./solver 256
fft 1024x1024x512 --type D2Z --cuda 12.8
fft --list plans.jsonl --json
cards --json
clusters
clusters polaris
clusters leonardo --file > ours.toml
clusters ours.toml
codes x3d2
codes --json
new custom > plan.toml
new cans --formulas > mine.toml
devices --select 0-3 --check
calibrate --libs-from ./solver --out node.json
validate --profile node.json --plans 500
upload --hub https://example.org/gridroom/ node.json
agent --hub https://example.org/gridroom/ --token-file token.txt --once
serve --listen 127.0.0.1:9000
serve --public-url https://example.org/gridroom/ --short-links
token new reader --allow read
token list
token revoke reader
token resume
admin profiles
admin nodes
admin retract 1a2b3c4d --reason=disturbed
admin reinstate 1a2b3c4d
admin backup saved/
admin export site/
admin links
admin delete-link 3f9a1c0b7d2e4a65";

/// `command` with its examples.
pub fn add(command: Command) -> Command {
    let name = command.get_name().to_owned();
    with_examples(command, &name).mut_subcommands(|inner| {
        let path = format!("{name} {}", inner.get_name());
        with_examples(inner, &path)
    })
}

fn with_examples(command: Command, path: &str) -> Command {
    let is_own = |line: &&str| line.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '));
    let lines: String = EXAMPLES.lines().filter(is_own).map(|line| format!("\n  gridroom {line}")).collect();
    let own = command.get_after_help().map(|own| format!("{own}\n\n")).unwrap_or_default();
    if lines.is_empty() { command } else { command.after_help(format!("{own}Examples:{lines}")) }
}

#[cfg(test)]
mod tests {
    use clap::{CommandFactory, Parser};

    use super::EXAMPLES;
    use crate::cli::Cli;

    #[test]
    fn every_command_has_an_example_and_each_is_sound_usage() {
        for command in Cli::command().get_subcommands().filter(|command| !command.is_hide_set()) {
            let (name, help) = (command.get_name(), command.get_after_help().map(ToString::to_string));
            assert!(help.is_some_and(|help| help.contains(&format!("gridroom {name}"))), "{name} has no example");
        }
        for line in EXAMPLES.lines() {
            let words = ["gridroom"].into_iter().chain(line.split(' ').take_while(|word| *word != ">"));
            assert_eq!(Cli::try_parse_from(words).err().map(|error| error.to_string()), None, "{line}");
        }
    }
}
