//! Waits for a run: passes signals on to it, and keeps its guard at work.

use std::{
    fs::{self, File},
    io::{Read, Seek, SeekFrom},
    os::unix::process::ExitStatusExt,
    path::Path,
    process::Child,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread,
    time::{Duration, Instant},
};

use anyhow::Result;
use rustix::{
    process::{Pid, Signal, getpgrp, kill_process},
    termios::tcgetpgrp,
};

use super::guard::{self, Guard};

const STOPS: [Signal; 4] = [Signal::INT, Signal::QUIT, Signal::TERM, Signal::HUP];
/// Schedulers send these to ask for a checkpoint.
const REQUESTS: [Signal; 2] = [Signal::USR1, Signal::USR2];
const TICK: Duration = Duration::from_millis(10);
const HOST_INTERVAL: Duration = Duration::from_millis(50);

/// Signals that have come for gridroom, which outlives the program to write its recording.
pub struct Signals {
    waiting: Vec<(Signal, Arc<AtomicBool>)>,
    is_interrupted: Arc<AtomicBool>,
}

impl Signals {
    pub fn catch() -> Result<Self> {
        let mut signals = Self { waiting: Vec::new(), is_interrupted: Arc::default() };
        // What nohup has set to be ignored has to stay so, for the program to inherit.
        let status = fs::read_to_string("/proc/self/status")?;
        let ignored = guard::field(&status, "SigIgn:").and_then(|mask| u64::from_str_radix(mask, 16).ok()).unwrap_or(0);
        for signal in STOPS.into_iter().chain(REQUESTS).filter(|&signal| ignored >> (signal.as_raw() - 1) & 1 == 0) {
            let has_come = Arc::default();
            signal_hook::flag::register(signal.as_raw(), Arc::clone(&has_come))?;
            signals.waiting.push((signal, has_come));
            if STOPS.contains(&signal) {
                signal_hook::flag::register(signal.as_raw(), Arc::clone(&signals.is_interrupted))?;
            }
        }
        Ok(signals)
    }

    pub fn is_interrupted(&self) -> bool {
        self.is_interrupted.load(Relaxed)
    }

    fn pass_on(&self, child: Pid) {
        for &(signal, _) in self.waiting.iter().filter(|(_, has_come)| has_come.swap(false, Relaxed)) {
            // A terminal sends its keys to the program too, and mpirun takes a second one as an order to abandon its ranks.
            let is_key = matches!(signal, Signal::INT | Signal::QUIT)
                && File::open("/dev/tty").is_ok_and(|terminal| tcgetpgrp(terminal) == Ok(getpgrp()));
            if !is_key {
                let _ = kill_process(child, signal);
            }
        }
    }
}

pub enum Ending {
    Exited(i32),
    Killed(i32),
    /// By its guard, for this cause.
    Stopped(String),
}

impl Ending {
    /// As a shell gives it.
    pub fn status(&self) -> i32 {
        match *self {
            Self::Exited(status) => status,
            Self::Killed(signal) => 128 + signal,
            Self::Stopped(_) => 128 + Signal::KILL.as_raw(),
        }
    }
}

/// `now_and_then` is called ever more rarely.
pub fn wait(mut child: Child, signals: &Signals, guard: Option<&Guard>, now_and_then: impl Fn()) -> Result<Ending> {
    let (pid, started) = (Pid::from_child(&child), Instant::now());
    let (mut next_call, mut next_count) = (Duration::from_millis(500), Duration::ZERO);
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status.code().map_or_else(|| Ending::Killed(status.signal().unwrap_or(0)), Ending::Exited));
        }
        signals.pass_on(pid);
        if let Some(guard) = guard.filter(|_| started.elapsed() >= next_count) {
            if let Some(cause) = guard.enforce(pid) {
                child.wait()?;
                return Ok(Ending::Stopped(cause));
            }
            next_count = started.elapsed() + HOST_INTERVAL;
        }
        if started.elapsed() >= next_call {
            now_and_then();
            next_call = started.elapsed() + started.elapsed().min(Duration::from_secs(60));
        }
        thread::sleep(TICK);
    }
}

/// The last few lines of a run's output.
pub fn last_words(output: &Path) -> String {
    let mut end = Vec::new();
    if let Ok(mut file) = File::open(output) {
        // A shorter file is read from its start.
        let _ = file.seek(SeekFrom::End(-2000));
        let _ = file.read_to_end(&mut end);
    }
    let end = String::from_utf8_lossy(&end);
    let lines = Vec::from_iter(end.lines().filter(|line| !line.trim().is_empty()));
    lines[lines.len().saturating_sub(12)..].join("\n")
}
