//! Why a job died, from its log.
//!
//! `lines` cuts a stream into plain text, `sieve` finds in it what `messages` lists, and `first_cause` picks the
//! finding that explains the others. `advice` and `against_plan` say what to do.
//!
//! ```
//! use gridroom_model::explain::{Cause, LogReader};
//!
//! let mut reader = LogReader::default();
//! reader.feed(b"step 1\n3: Out of memory allocating 1,073,741,824 by");
//! reader.feed(b"tes (allocated so far: 512 bytes).\n");
//! let diagnosis = reader.finish()?;
//! assert_eq!(diagnosis.cause, Cause::GpuMemory);
//! assert_eq!(diagnosis.finding.map(|found| (found.source, found.line, found.rank)), Some(("CuPy", 2, Some(3))));
//! # Ok::<(), gridroom_model::InputError>(())
//! ```

mod advice;
mod against_plan;
mod figures;
mod first_cause;
mod lines;
mod messages;
mod sieve;

use serde::Serialize;

use crate::{Bytes, InputError, phrases::counted};
pub use against_plan::{AgainstPlan, Likeness, SuspectBuffer};
pub use figures::LoggedSizes;
use first_cause::Sightings;
use lines::Lines;

/// The version of the JSON that [`Diagnosis::report`] gives.
pub const VERSION: u64 = 1;

/// What ran out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    /// The card's memory, or a pool's share of it.
    GpuMemory,
    /// The node's memory, or the job's share of it.
    HostMemory,
    /// NVSHMEM's fixed heap. The card may have room.
    SymmetricHeap,
    /// The log has a failure that memory often causes, and no proof.
    MaybeMemory,
    /// Nothing in the log points to memory.
    NotMemory,
}

impl Cause {
    /// The answer for people.
    pub fn label(self) -> &'static str {
        match self {
            Self::GpuMemory => "The GPU's memory ran out",
            Self::HostMemory => "The host's memory ran out",
            Self::SymmetricHeap => "NVSHMEM's heap ran out",
            Self::MaybeMemory => "It may have been memory",
            Self::NotMemory => "Nothing in the log points to memory",
        }
    }
}

/// A known message in a log.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct KnownMessage {
    /// What it points to.
    pub cause: Cause,
    /// Who printed it.
    pub source: &'static str,
    /// Its line, from 1, as `grep -n` counts them.
    pub line: u64,
    /// The rank that printed it, where the line says.
    pub rank: Option<u32>,
    /// The line, or its part around the message, with nothing in it that a terminal would obey.
    pub text: String,
    /// The sizes that it gives.
    #[serde(flatten)]
    pub figures: LoggedSizes,
}

impl KnownMessage {
    /// Like `PyTorch, line 12, rank 3`.
    pub fn place(&self) -> String {
        let rank = self.rank.map(|rank| format!(", rank {rank}")).unwrap_or_default();
        format!("{}, line {}{rank}", self.source, self.line)
    }
}

/// What a log says of its job's end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnosis {
    /// The answer.
    pub cause: Cause,
    /// The message that it rests on.
    pub finding: Option<KnownMessage>,
    /// The first message that points to each other cause.
    pub others: Vec<KnownMessage>,
    /// The first warning about memory that stops no run.
    pub harmless: Option<KnownMessage>,
    /// What to do.
    pub advice: Vec<String>,
    /// The lines that were read.
    pub lines: u64,
}

/// Reads a log of any length, piece by piece, in a few KiB.
#[derive(Default)]
pub struct LogReader {
    start: Vec<u8>,
    lines: Lines,
    sightings: Sightings,
}

impl LogReader {
    /// Reads the next piece. Where the pieces are cut makes no difference.
    pub fn feed(&mut self, bytes: &[u8]) {
        self.start.extend(bytes.iter().take(8 - self.start.len()));
        self.lines.feed(bytes, &mut |passage| self.sightings.read(&passage));
    }

    /// The answer for all that was fed.
    ///
    /// # Errors
    /// If the file is compressed.
    pub fn finish(mut self) -> Result<Diagnosis, InputError> {
        // It would pass for a log with no failure in it.
        if let Some(tool) = crate::packed::unpacker(&String::from_utf8_lossy(&self.start)) {
            return Err(InputError::new(format!("this log is compressed; unpack it first, as with `{tool}`")));
        }
        let lines = self.lines.finish(&mut |passage| self.sightings.read(&passage));
        Ok(self.sightings.diagnosis(lines))
    }
}

/// A diagnosis as `--json` prints it.
#[derive(Debug, Serialize)]
pub struct DiagnosisReport<'a> {
    version: u64,
    cause: Cause,
    source: Option<&'a str>,
    line: Option<u64>,
    rank: Option<u32>,
    text: Option<&'a str>,
    #[serde(flatten)]
    figures: LoggedSizes,
    advice: &'a [String],
    others: &'a [KnownMessage],
    harmless: Option<&'a KnownMessage>,
    lines: u64,
}

impl Diagnosis {
    /// The size of the request that failed.
    pub fn requested(&self) -> Option<Bytes> {
        self.finding.as_ref()?.figures.requested
    }

    /// Who says so and where, or how much was read in vain.
    pub fn grounds(&self) -> String {
        let nothing = || format!("no known failure in {}", counted(self.lines, "line"));
        self.finding.as_ref().map_or_else(nothing, KnownMessage::place)
    }

    /// The other findings, each with a heading that says how it bears on the answer.
    pub fn asides(&self) -> impl Iterator<Item = (String, &KnownMessage)> {
        let line = self.finding.as_ref().map_or(0, |found| found.line);
        let others = self.others.iter().map(move |other| (if other.line < line { "Earlier" } else { "Later" }, other));
        let all = others.chain(self.harmless.iter().map(|harmless| ("Harmless", harmless)));
        all.map(|(heading, found)| (format!("{heading} ({})", found.place()), found))
    }

    /// This diagnosis for scripts.
    pub fn report(&self) -> DiagnosisReport<'_> {
        let found = self.finding.as_ref();
        DiagnosisReport {
            version: VERSION,
            cause: self.cause,
            source: found.map(|found| found.source),
            line: found.map(|found| found.line),
            rank: found.and_then(|found| found.rank),
            text: found.map(|found| &*found.text),
            figures: found.map(|found| found.figures).unwrap_or_default(),
            advice: &self.advice,
            others: &self.others,
            harmless: self.harmless.as_ref(),
            lines: self.lines,
        }
    }
}
