//! Runs the manual's commands, each page in a temporary folder of its own.
//!
//! - Each line of an `sh` block is run, and must exit 0 unless it ends in `# exits N`.
//! - One that ends in `# needs ...`, and a `gridroom` command in the prose, is only parsed.
//! - One that ends in `&` starts a hub, on a free port that then stands for the default one.
//! - A `text` block is the last command's output. `...` stands for any lines, or for the rest of one.
//! - A `toml` block that starts with `# NAME.toml` is that file.
//! - `make` must have the target. `cargo` and `pip` are left to the checks of the install.

use std::{
    env, fs,
    io::{BufRead, BufReader},
    path::Path,
    process::{Child, Command, Stdio},
};

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};
use tempfile::TempDir;

use crate::{files, pages, root};

const DEFAULT_HUB: &str = "http://127.0.0.1:8722";

/// Makes `gridroom` stop at the end of its own options, once it has parsed them.
const PARSE_ONLY: &str = r#"gridroom() {
    local own=()
    for word; do [ "$word" = -- ] && break; own+=("$word"); done
    command gridroom "${own[@]}" --help
}
"#;

/// Someone who follows a page from its top.
struct Reader {
    home: TempDir,
    hubs: Vec<Child>,
    hub_address: Option<String>,
    last_output: String,
}

impl Reader {
    /// Has the examples, and what the commands that need a GPU would have written.
    fn new() -> Self {
        let home = tempfile::tempdir().unwrap();
        for folder in ["docs", "examples", "runs"] {
            fs::create_dir(home.path().join(folder)).unwrap();
        }
        let copy = |from: &Path, to: &Path| fs::copy(root().join(from), home.path().join(to)).unwrap();
        for file in files(&root().join("examples")).into_iter().chain([root().join("docs/x3d2-died.log")]) {
            copy(&file, file.strip_prefix(root()).unwrap());
        }
        copy("model/tests/formats/version-1/profile.json".as_ref(), "node.json".as_ref());
        let grids = [[64, 64, 64], [97, 50, 121], [150, 131, 74], [96, 65, 81], [75, 190, 66], [201, 180, 223]];
        for (run, (grid, ranks)) in grids.into_iter().zip([1, 2, 3, 4, 6, 8]).enumerate() {
            fs::write(home.path().join(format!("runs/{run}.jsonl")), recording(grid, ranks)).unwrap();
        }
        let mut reader = Self { home, hubs: Vec::new(), hub_address: None, last_output: String::new() };
        reader.run("cp runs/0.jsonl run.jsonl && gridroom learn runs/*.jsonl --out code.toml", 0).unwrap();
        reader
    }

    fn shell(&self, script: &str) -> Command {
        let binaries = Path::new(env!("CARGO_BIN_EXE_gridroom")).parent().unwrap();
        let path = format!("{}:{}", binaries.display(), env::var("PATH").unwrap());
        let mut shell = Command::new("bash");
        shell.env_clear().env("PATH", path).env("HOME", self.home.path()).current_dir(&self.home);
        shell.args(["-e", "-o", "pipefail", "-c", script]).stdin(Stdio::null());
        shell
    }

    fn run(&mut self, script: &str, status: i32) -> Result<(), String> {
        let output = self.shell(script).output().unwrap();
        self.last_output = String::from_utf8(output.stdout).unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        // `make test` builds the page, and plain `cargo test` may not.
        if output.status.code() == Some(status) || errors.contains("built without its page") {
            return Ok(());
        }
        Err(format!("{}\n{}{errors}", output.status, self.last_output))
    }

    /// Leaves out any launcher before `gridroom`.
    fn parse(&mut self, command: &str) -> Result<(), String> {
        let own = &command[command.find("gridroom ").ok_or("this is no gridroom command")?..];
        self.run(&format!("{PARSE_ONLY}{own}"), 0)
    }

    fn serve(&mut self, command: &str) -> Result<(), String> {
        let mut shell = self.shell(&format!("exec {command} --listen 127.0.0.1:0"));
        self.hubs.push(shell.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
        let mut greeting = String::new();
        BufReader::new(self.hubs.last_mut().unwrap().stdout.as_mut().unwrap()).read_line(&mut greeting).unwrap();
        let start = greeting.find("http://127.0.0.1:").ok_or("no hub started")?;
        self.hub_address = Some(greeting[start..].trim().into());
        Ok(())
    }

    fn obey(&mut self, line: &str) -> Result<(), String> {
        let (command, remark) = line.rsplit_once(" # ").unwrap_or((line, ""));
        let status = remark.strip_prefix("exits ").map_or(0, |status| status.parse().unwrap());
        match command.split_whitespace().collect::<Vec<_>>()[..] {
            ["make", target, ..] => has_target(target),
            ["cargo" | "pip", ..] => Ok(()),
            _ if remark.starts_with("needs ") => self.parse(command),
            [.., "&"] => self.serve(command.trim_end_matches([' ', '&'])),
            _ if command.contains("--hub") => match &self.hub_address {
                Some(address) if command.contains(DEFAULT_HUB) => {
                    self.run(&command.replace(DEFAULT_HUB, address), status)
                }
                _ => Err("the page has not started this hub".into()),
            },
            _ => self.run(command, status),
        }
    }

    fn take_block(&mut self, language: &str, block: &str) -> Result<(), String> {
        match language {
            "sh" => commands(block).try_for_each(|line| self.obey(&line).map_err(|why| format!("{line}\n{why}"))),
            "text" if shows(&block.lines().collect::<Vec<_>>(), &self.last_output.lines().collect::<Vec<_>>()) => {
                Ok(())
            }
            "text" => Err(format!("the page shows\n{block}but the command printed\n{}", self.last_output)),
            "toml" => {
                let name = block.lines().next().and_then(|line| line.strip_prefix("# "));
                let name = name.ok_or("a toml block must start with `# NAME.toml`")?;
                fs::write(self.home.path().join(name), block).map_err(|error| error.to_string())
            }
            "ini" | "json" | "nginx" | "pycon" => Ok(()),
            _ if block.contains("gridroom ") => Err(format!("put this in an sh block, so that it is run:\n{block}")),
            _ => Ok(()),
        }
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        for hub in &mut self.hubs {
            let _ = hub.kill().and_then(|()| hub.wait());
        }
    }
}

/// A run of a program with one array, cut into slabs.
fn recording([nx, ny, nz]: [u64; 3], ranks: u64) -> String {
    let take = |rank| {
        let bytes = 8 * nx * ny * (nz / ranks + u64::from(rank < nz % ranks));
        format!(r#"{{"rank":{rank},"op":"take","id":1,"bytes":{bytes}}}"#)
    };
    let header = format!(r#"{{"recording":1,"grid":[{nx},{ny},{nz}],"ranks":{ranks}}}"#);
    let end = r#"{"op":"end","status":0}"#.into();
    [vec![header], (0..ranks).map(take).collect(), vec![end, String::new()]].concat().join("\n")
}

fn has_target(target: &str) -> Result<(), String> {
    let has = fs::read_to_string(root().join("Makefile")).unwrap().contains(&format!("\n{target}:"));
    has.then_some(()).ok_or_else(|| "the Makefile has no such target".into())
}

/// A command goes on after a backslash, and inside single quotes.
fn commands(block: &str) -> impl Iterator<Item = String> {
    let mut commands: Vec<String> = Vec::new();
    for line in block.lines() {
        let is_open =
            |text: &str| text.ends_with('\\') || text.split(" # ").next().unwrap().matches('\'').count() % 2 == 1;
        match commands.last_mut() {
            Some(last) if is_open(last) => *last = format!("{last}\n{line}"),
            _ => commands.push(line.into()),
        }
    }
    commands.into_iter()
}

fn shows(shown: &[&str], printed: &[&str]) -> bool {
    match (shown, printed) {
        (["...", rest @ ..], _) => (0..=printed.len()).any(|skipped| shows(rest, &printed[skipped..])),
        ([line, rest @ ..], [real, more @ ..]) => {
            line.strip_suffix("...").map_or(line == real, |start| real.starts_with(start)) && shows(rest, more)
        }
        _ => shown.is_empty() && printed.is_empty(),
    }
}

/// What goes wrong for someone who follows this page.
fn faults(page: &str) -> Vec<String> {
    let (mut reader, mut faults) = (Reader::new(), Vec::new());
    let (mut language, mut block) = (String::new(), String::new());
    for event in Parser::new(page) {
        match event {
            Event::Start(Tag::CodeBlock(kind)) => {
                language = if let CodeBlockKind::Fenced(name) = kind { name.into_string() } else { String::new() };
                block.clear();
            }
            Event::Text(text) => block.push_str(&text),
            Event::End(TagEnd::CodeBlock) => faults.extend(reader.take_block(&language, &block).err()),
            Event::Code(code) => {
                let outcome = match code.split(' ').collect::<Vec<_>>()[..] {
                    ["gridroom", _, ..] => reader.parse(&code),
                    ["make", target, ..] => has_target(target),
                    _ => Ok(()),
                };
                faults.extend(outcome.err().map(|why| format!("{code}\n{why}")));
            }
            _ => {}
        }
    }
    faults
}

#[test]
fn every_command_does_what_its_page_says() {
    let mut report = String::new();
    for page in pages() {
        for fault in faults(&fs::read_to_string(&page).unwrap()) {
            report += &format!("\n{}: {fault}", page.display());
        }
    }
    assert!(report.is_empty(), "{report}");
}

#[test]
fn a_wrong_example_is_caught() {
    let sh = |line: &str| format!("```sh\n{line}\n```\n");
    let too_large = "gridroom estimate --workload x3d2 --grid 2048^3";
    for (page, is_sound) in [
        (sh(&format!("{too_large}  # exits 2")) + "```text\nx3d2, 2048x...\n...\n```", true),
        (sh(&format!("{too_large}  # exits 2")) + "```text\n...\nFits...\n...\n```", false),
        (sh(too_large), false),
        (sh("gridroom cards --jsn"), false),
        (sh("mpirun -n 2 gridroom calibrate --out x  # needs a GPU"), true),
        (sh("gridroom record --output x -- ./solver  # needs a GPU"), false),
        (sh("make tests"), false),
        ("Try `gridroom fit --locks 2`.".into(), false),
        ("    gridroom cards".into(), false),
    ] {
        let faults = faults(&page);
        assert_eq!(faults.is_empty(), is_sound, "{page}\n{faults:?}");
    }
}
