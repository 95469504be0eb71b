//! What an agent keeps on disk: its last calibrations, and those that the hub has yet to acknowledge.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use gridroom_model::{InputError, ProfileFile};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::node::Software;

/// The last calibration of one card with one cuFFT.
#[derive(Serialize, Deserialize)]
pub struct Last {
    #[serde(rename = "stack")]
    pub software: Software,
    /// In seconds since 1970.
    pub ended_at: i64,
    pub file: ProfileFile,
}

/// One node's folder.
#[derive(Clone)]
pub struct Ledger {
    folder: PathBuf,
}

impl Ledger {
    /// Nodes often share a home, so each has its own folder below `root`.
    pub fn open(root: &Path, node: &str) -> Result<Self, InputError> {
        let ledger = Self { folder: root.join(file_name(node)) };
        fs::create_dir_all(ledger.outbox()).map_err(|error| {
            InputError::new(format!("cannot keep the agent's files in {}: {error}", ledger.folder.display()))
        })?;
        Ok(ledger)
    }

    pub fn outbox(&self) -> PathBuf {
        self.folder.join("outbox")
    }

    /// A node may be calibrated under several CUDA modules in turn, and each is remembered.
    fn last_path(&self, software: &Software) -> PathBuf {
        self.folder.join(format!("last-{}.json", file_name(&format!("{}-{}", software.card, software.cufft))))
    }

    /// A file that cannot be read only costs a calibration, so it counts as none.
    pub fn last(&self, software: &Software) -> Option<Last> {
        serde_json::from_slice(&fs::read(self.last_path(software)).ok()?).ok()
    }

    /// Queues a calibration that has just ended, and remembers it.
    pub fn record(&self, software: Software, file: ProfileFile) -> Result<()> {
        self.queue(&file)?;
        let last = Last { software, ended_at: Timestamp::now().as_second(), file };
        self.write(&self.last_path(&last.software), &serde_json::to_string(&last)?)
    }

    /// Queues the last calibration again, for a hub that is new or was restored from a backup.
    pub fn queue_last(&self, software: &Software) -> Result<()> {
        self.last(software).map_or(Ok(()), |last| self.queue(&last.file))
    }

    fn queue(&self, file: &ProfileFile) -> Result<()> {
        let name = format!("{}-{}.json", file_name(&file.record().measured_at), file.id().short());
        self.write(&self.outbox().join(name), &file.to_json())
    }

    /// The files in the outbox, oldest first.
    pub fn queued(&self) -> Result<Vec<PathBuf>> {
        let entries =
            fs::read_dir(self.outbox()).with_context(|| format!("cannot read {}", self.outbox().display()))?;
        let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        paths.retain(|path| path.extension().is_some_and(|ending| ending == "json"));
        paths.sort();
        Ok(paths)
    }

    /// Moves a file that the hub will never take out of the outbox, and gives its new path.
    pub fn set_aside(&self, queued: &Path) -> Result<PathBuf> {
        let folder = self.folder.join("refused");
        let path = folder.join(queued.file_name().unwrap_or_default());
        fs::create_dir_all(&folder).and_then(|()| fs::rename(queued, &path))?;
        Ok(path)
    }

    /// A crash leaves the whole file or none.
    fn write(&self, path: &Path, text: &str) -> Result<()> {
        let write = || {
            let mut partial = tempfile::NamedTempFile::new_in(&self.folder)?;
            partial.write_all(text.as_bytes())?;
            partial.as_file().sync_all()?;
            partial.persist(path).map_err(|failure| failure.error)
        };
        write().map(drop).with_context(|| format!("cannot write {}", path.display()))
    }
}

fn file_name(text: &str) -> String {
    text.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}
