//! What a program asked of its GPUs in one run.

pub mod format;
mod trace;
mod work_areas;

use std::collections::{BTreeMap, btree_map::Entry};

use serde::de::DeserializeOwned;

use crate::{Bytes, InputError, limits, packed::check_is_text};
use format::{DryCheck, Event, Header, Op};
use trace::Tracer;
pub(crate) use trace::{Buffer, Kernels, Site, Step, Trace, Transform, What, on_card};
pub(crate) use work_areas::is_work_area;

/// A recording that has been read and checked.
#[derive(Clone, Debug, PartialEq)]
pub struct Recording {
    /// What was run, and on what.
    pub header: Header,
    /// One for each rank that has events.
    pub(crate) traces: Vec<Trace>,
    /// The functions that call sites lie in, where they are known.
    pub(crate) names: BTreeMap<Site, String>,
    status: Option<i32>,
    refused: Option<Bytes>,
}

/// Why a recording may not show all that its program needs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Flaw {
    /// The id of its risk.
    pub id: &'static str,
    /// What is wrong, to follow "The run".
    pub clause: String,
}

impl Flaw {
    /// The id of a run that stopped early.
    pub const INCOMPLETE: &str = "incomplete_recording";
    /// The id of a run with no allocation.
    pub const EMPTY: &str = "empty_recording";
    /// The id of a dry run that may well be right.
    pub const UNCHECKED: &str = "unchecked_dry_run";
}

impl Recording {
    /// Whether a file that begins with `start` is meant as a recording.
    pub fn is_meant(start: &str) -> bool {
        let first = start.trim_start_matches('\u{feff}').trim_start().split(['\n', '\r']).next().unwrap_or_default();
        first.starts_with('{') && (first.contains("\"recording\"") || first.contains("\"op\""))
    }

    /// Reads the lines of a recording. A last line that was cut short counts as missing.
    ///
    /// # Errors
    /// Names the line and the cause.
    pub fn read(text: &str) -> Result<Self, InputError> {
        limits::RECORDING_BYTES.check(text.len() as u64)?;
        // A node that crashes may leave the end of a file as zeros.
        let text = text.trim_end_matches('\0');
        check_is_text(text)?;
        let lines = text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r')).map(str::trim);
        let mut lines = lines.zip(1..).filter(|(line, _)| !line.is_empty()).peekable();
        let longest = lines.clone().max_by_key(|(line, _)| line.len()).unwrap_or_default();
        limits::RECORDED_LINE.check(longest.0.len() as u64).map_err(|error| error.at_line(longest.1))?;
        let (first, number) = lines.next().ok_or_else(|| InputError::new("the file is empty"))?;
        let header = read_header(first).map_err(|error| error.at_line(number))?;
        let mut recording = Self { header, traces: Vec::new(), names: BTreeMap::new(), status: None, refused: None };
        let mut tracers = BTreeMap::new();
        while let Some((line, number)) = lines.next() {
            let event = match serde_json::from_str(line) {
                Err(error) if error.is_eof() && lines.peek().is_none() && recording.status.is_none() => break,
                Err(_) if line.contains("\"recording\"") => Err(InputError::new("a second recording starts here")),
                event => event.map_err(|error| bad_json(&error)),
            };
            event.and_then(|event| recording.add(event, &mut tracers)).map_err(|error| error.at_line(number))?;
        }
        let traces = tracers.into_values().map(|tracer| tracer.finish(recording.is_complete()));
        recording.traces = traces.collect::<Result<_, _>>()?;
        Ok(recording)
    }

    fn add(&mut self, event: Event, tracers: &mut BTreeMap<u32, Tracer>) -> Result<(), InputError> {
        match &event.op {
            Op::Unknown => return Ok(()),
            _ if self.status.is_some() => return Err(InputError::new("this comes after the end of the run")),
            Op::End { status } => {
                self.status = Some(*status);
                return Ok(());
            }
            Op::Name { site, name } => {
                self.names.extend((!name.trim().is_empty()).then(|| (Site::of(site), name.clone())));
                return Ok(());
            }
            Op::Failed { bytes } => self.refused = self.refused.max(Some(*bytes)),
            _ => {}
        }
        let ranks = self.header.ranks;
        let rank = event.rank.or((ranks == 1).then_some(0)).ok_or_else(|| InputError::new("missing field `rank`"))?;
        limits::RECORDED_RANKS.check(tracers.len() as u64 + u64::from(!tracers.contains_key(&rank)))?;
        match tracers.entry(rank) {
            _ if rank >= ranks => {
                Err(InputError::new(format!("this is rank {rank}, and the header has {ranks} in all")))
            }
            Entry::Occupied(tracer) => tracer.into_mut().add(event),
            Entry::Vacant(place) => place.insert(Tracer::new(rank)).add(event),
        }
    }

    /// Whether the program ran to its end and succeeded.
    pub fn is_complete(&self) -> bool {
        self.status == Some(0)
    }

    /// The most that any rank held on its card, with its context.
    pub fn peak(&self) -> Bytes {
        self.traces.iter().map(Trace::peak).max().unwrap_or_default()
    }

    /// The sum of the ranks' peaks, without their contexts.
    pub(crate) fn most_held_by_all(&self) -> Bytes {
        self.traces.iter().map(|trace| trace.most_held).sum()
    }

    /// The largest allocation that the driver refused.
    pub(crate) fn refused(&self) -> Bytes {
        self.refused.unwrap_or_default()
    }

    /// The worst first.
    pub(crate) fn flaws(&self) -> Vec<Flaw> {
        let Header { dry, dry_check, pool, .. } = &self.header;
        let incomplete = match self.status {
            Some(0) => None,
            Some(status) => Some(format!("ended with status {status}, so it may have needed more than it got")),
            None => Some("has no end, so it may have needed more than was recorded".into()),
        };
        let is_empty = self.traces.iter().all(|trace| trace.steps.is_empty());
        let all = [
            (Flaw::INCOMPLETE, incomplete),
            (Flaw::EMPTY, is_empty.then(|| "took no GPU memory that the recorder saw".into())),
            (
                "dry_run_differs",
                (*dry && *dry_check == Some(DryCheck::Differs))
                    .then(|| "was dry, and this program asks for other sizes when its kernels are skipped".into()),
            ),
            ("pool_was_on", pool.map(|pool| format!("had {} on, which hides its arrays", pool.label()))),
            (
                "unseen_plans",
                self.header.static_cufft.then(|| "had cuFFT linked statically, which hides its plans".into()),
            ),
            ("refused_allocation", self.refused.map(|bytes| format!("was refused {bytes}, and went on without it"))),
            (
                Flaw::UNCHECKED,
                (*dry && dry_check.is_none()).then(|| "was dry, and was never compared with a real one".into()),
            ),
        ];
        let all = all.into_iter().filter(|(id, _)| *id != "refused_allocation" || self.is_complete());
        all.filter_map(|(id, clause)| Some(Flaw { id, clause: clause? })).collect()
    }
}

fn read_header(line: &str) -> Result<Header, InputError> {
    let not_one = || InputError::new("this is not a recording, whose first line starts `{\"recording\":1`");
    let version = parse::<serde_json::Value>(line).map_err(|error| match Recording::is_meant(line) {
        true => error,
        false => not_one(),
    })?;
    match version.get("recording").ok_or_else(not_one)? {
        version if *version == format::VERSION => {}
        other => return Err(InputError::other_format("recording", other, format::VERSION.into())),
    }
    let header: Header = parse(line)?;
    limits::GPUS.check_positive(header.ranks.into())?;
    limits::RECORDED_PARAMETERS.check(header.parameters.len() as u64)?;
    Ok(header)
}

fn parse<T: DeserializeOwned>(line: &str) -> Result<T, InputError> {
    serde_json::from_str(line).map_err(|error| bad_json(&error))
}

/// Without the position, which counts from the start of one line.
fn bad_json(error: &serde_json::Error) -> InputError {
    let message = error.to_string();
    InputError::new(message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause))
}
