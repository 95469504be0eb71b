//! One process's log. A line is `[MICROSECONDS,{"KIND":VALUE}]`, which agent/src/node/record/logs.rs reads.

use std::{
    fmt::Display,
    fs::File,
    io::Write,
    os::fd::AsRawFd,
    path::Path,
    time::{SystemTime, UNIX_EPOCH},
};

use crate::{foreign, orders};

pub struct Log(Option<File>);

/// Microseconds on the clock that all processes share.
pub fn now() -> u128 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_micros()
}

/// As a JSON string.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace(char::is_control, " "))
}

impl Log {
    pub fn create(folder: &Path) -> Self {
        // Process ids repeat between nodes, and after `exec`.
        let name = format!("{}-{}{}", now(), std::process::id(), orders::LOG);
        let mut log = Self(File::options().append(true).create_new(true).open(folder.join(name)).ok());
        log.0.iter().for_each(|file| foreign::note_exit_in(file.as_raw_fd()));
        log.write("rank", orders::rank_and_size().map_or(0, |(rank, _)| rank));
        log
    }

    /// A log with a gap would pass for a smaller run, so one that cannot be written is emptied.
    pub fn write(&mut self, kind: &str, value: impl Display) {
        let line = format!("[{},{{\"{kind}\":{value}}}]\n", now());
        if let Some(file) = self.0.take_if(|file| file.write_all(line.as_bytes()).is_err()) {
            foreign::note_no_exit();
            let _ = file.set_len(0);
        }
    }
}
