//! A server's process, which ends with its test however that ends.

use std::{
    io::{BufRead, BufReader},
    os::unix::process::CommandExt,
    process::{Child, Command, Stdio},
    thread,
};

use anyhow::{Context, Result};

pub struct Process(Child);

impl Process {
    /// Starts `command`, and gives the rest of the first line in which it prints `announcement`.
    pub fn start(command: &mut Command, announcement: &str) -> Result<(Self, String)> {
        let program = command.get_program().to_string_lossy().into_owned();
        let child = command.stdout(Stdio::piped()).stderr(Stdio::null()).process_group(0).spawn();
        let mut process = Self(child.with_context(|| format!("cannot start {program}; run `make test`"))?);
        let mut lines = BufReader::new(process.0.stdout.take().context("no output")?).lines().map_while(Result::ok);
        let rest = lines.find_map(|line| Some(line.split_once(announcement)?.1.to_owned()));
        thread::spawn(|| lines.count());
        Ok((process, rest.with_context(|| format!("{program} ended before it was ready"))?))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // The whole group, because chromedriver leaves its browser running.
        let _ = Command::new("sh").args(["-c", &format!("kill -KILL -{}", self.0.id())]).status();
        let _ = self.0.wait();
    }
}
