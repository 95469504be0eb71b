//! `gridroom record` against a stand-in for the driver.

#![cfg(target_os = "linux")]

mod dry;
mod learn;
mod real;
mod stand_in;

use std::{fs, path::PathBuf, process::Command};

use serde_json::Value;
use tempfile::TempDir;

const GRIDROOM: &str = env!("CARGO_BIN_EXE_gridroom");
const MIB: u64 = 1 << 20;

/// A user's folder.
struct Folder(TempDir);

struct Outcome {
    status: i32,
    out: String,
    err: String,
    /// Of run.jsonl.
    lines: Vec<Value>,
}

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().expect("a folder can be made"))
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    fn write(&self, name: &str, text: &str) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().expect("it is in a folder")).expect("that can be made");
        fs::write(path, text).expect("it can be written");
    }

    fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path()).expect("it can be listed").flatten();
        let mut names = Vec::from_iter(entries.map(|entry| entry.file_name().to_string_lossy().into_owned()));
        names.sort();
        names
    }

    /// A shell's line, in which `gridroom` is the binary under test.
    fn command(&self, line: &str) -> Command {
        let mut command = stand_in::command("sh", self.0.path());
        command.arg("-c").arg(line.replace("gridroom ", &format!("'{GRIDROOM}' ")));
        command
    }

    fn run(&self, line: &str) -> Outcome {
        let output = self.command(line).output().expect("it starts");
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Outcome { status: output.status.code().expect("no signal ended it"), out, err, lines: self.lines() }
    }

    fn record(&self, rest: &str) -> Outcome {
        self.run(&format!("gridroom record --out run.jsonl {rest}"))
    }

    fn lines(&self) -> Vec<Value> {
        self.read("run.jsonl").lines().map(|line| serde_json::from_str(line).expect("each line is JSON")).collect()
    }
}

impl Outcome {
    /// One key's values in the events of one kind.
    fn all(&self, op: &str, key: &str) -> Vec<Value> {
        self.lines.iter().filter(|line| line["op"] == op).map(|line| line[key].clone()).collect()
    }

    fn most_used(&self) -> Option<u64> {
        self.lines.iter().filter_map(|line| line["used"].as_u64()).max()
    }

    #[track_caller]
    fn complete(self) -> Self {
        assert_eq!((self.status, self.all("end", "status")), (0, vec![0.into()]), "{}", self.err);
        self
    }

    #[track_caller]
    fn says(&self, words: &str) {
        assert!(self.err.contains(words), "{}", self.err);
    }
}
