//! Reads the log of each process, and joins those of one rank.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs, io,
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use gridroom_model::{
    Bytes,
    pool::Framework,
    recording::format::{Event, Fft, Header, Op},
};
use serde::Deserialize;

use super::orders;

/// A file of code, and an offset in it.
pub type Frame = (PathBuf, u64);

/// A line of a log, less its time. recorder/src/log.rs writes them.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Entry {
    Rank(u32),
    Card(String),
    Cufft(String),
    Pool(Framework),
    PoolOff(Framework),
    Site(String, Vec<Frame>),
    Event(Event),
    /// Its exit status. One that a signal ended has none.
    Exit(i32),
    /// Unless it says so again, the process has ended by `until`.
    Alive {
        host: Bytes,
        until: u64,
    },
}

/// One process's entries, each with its time in microseconds.
type Log = Vec<(u64, Entry)>;

#[derive(Default)]
pub struct Logs {
    by_rank: BTreeMap<u32, Vec<Log>>,
    /// The ranks that loaded the library, each with the number of ranks that it was told of.
    present: BTreeSet<(u32, u32)>,
    is_damaged: bool,
}

/// Whether a process on this node that has a log is still running, after a little time to end.
pub fn is_still_written(folder: &Path) -> bool {
    let order = [orders::FOLDER.as_bytes(), b"=", folder.as_os_str().as_encoded_bytes()].concat();
    let is_running = |log: fs::DirEntry| {
        let name = log.file_name().into_string().ok()?;
        let environment =
            fs::read(format!("/proc/{}/environ", name.strip_suffix(orders::LOG)?.split_once('-')?.1)).ok()?;
        Some(environment.split(|&byte| byte == 0).any(|variable| variable == order))
    };
    (0..40).all(|_| {
        let is_any = fs::read_dir(folder).into_iter().flatten().flatten().any(|log| is_running(log) == Some(true));
        thread::sleep(Duration::from_millis(if is_any { 50 } else { 0 }));
        is_any
    })
}

impl Logs {
    pub fn read(folder: &Path) -> io::Result<Self> {
        let mut logs = Self::default();
        for file in fs::read_dir(folder)? {
            let file = file?;
            let name = file.file_name().to_string_lossy().into_owned();
            if let Some((rank, size)) = name.strip_suffix(orders::PRESENT).and_then(|name| name.split_once('-')) {
                logs.present.extend(rank.parse().ok().zip(size.parse().ok()));
            } else if name.ends_with(orders::LOG) {
                let bytes = fs::read(file.path())?;
                let lines = bytes.split_inclusive(|&byte| byte == b'\n');
                let log: Log = lines.clone().map_while(|line| serde_json::from_slice(line).ok()).collect();
                logs.is_damaged |= log.len() < lines.count();
                match log.first() {
                    Some(&(_, Entry::Rank(rank))) => logs.by_rank.entry(rank).or_default().push(log),
                    _ => logs.is_damaged = true,
                }
            }
        }
        Ok(logs)
    }

    fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.by_rank.values().flatten().flatten().map(|(_, entry)| entry)
    }

    pub fn sites(&self) -> impl Iterator<Item = (&str, &[Frame])> {
        self.entries().filter_map(|entry| match entry {
            Entry::Site(site, frames) => Some((site.as_str(), frames.as_slice())),
            _ => None,
        })
    }

    /// Adds what the run has shown.
    pub fn header(&self, mut header: Header) -> Header {
        // In an interactive job every process inherits a rank, without being one.
        let launched = self.present.iter().filter(|&&present| Some(present) != orders::rank_and_size());
        let sizes = launched.map(|&(_, size)| size).chain(self.by_rank.keys().map(|rank| rank.saturating_add(1)));
        header.ranks = sizes.fold(header.ranks, u32::max);
        for entry in self.entries() {
            match entry {
                Entry::Card(card) if !card.is_empty() => _ = header.card.get_or_insert_with(|| card.clone()),
                Entry::Cufft(release) => _ = header.cufft.get_or_insert_with(|| release.clone()),
                Entry::Pool(pool) => _ = header.pool.get_or_insert(*pool),
                Entry::PoolOff(pool) => _ = header.pool_off.get_or_insert(*pool),
                _ => {}
            }
        }
        header
    }

    /// Why these logs may not be all that a run of so many `ranks` did.
    pub fn fault(&self, ranks: u32) -> Option<String> {
        let seen = self.present.iter().map(|&(rank, _)| rank).chain(self.by_rank.keys().copied());
        let seen = BTreeSet::from_iter(seen).len();
        if self.is_damaged {
            Some("a log could not be written whole; the disk may be full".into())
        } else if !self.entries().any(|entry| matches!(entry, Entry::Event(Event { op: Op::Take(_), .. }))) {
            Some("no allocation on a GPU was seen; a container or a script may have dropped LD_PRELOAD".into())
        } else if seen < ranks as usize {
            let advice = "each node must get the environment, and see the folder of --out";
            Some(format!("only {seen} of {ranks} ranks were seen; {advice}"))
        } else {
            self.by_rank.iter().find_map(|(rank, logs)| hidden_failure(logs).map(|how| format!("rank {rank} {how}")))
        }
    }

    /// All ranks' events, with the `names` of their sites.
    pub fn events(&self, names: &BTreeMap<String, String>) -> Vec<Event> {
        let mut events = Vec::new();
        for (&rank, logs) in &self.by_rank {
            let mut named = BTreeSet::new();
            for (op, used) in join(logs) {
                if let Op::Take(take) = &op
                    && let Some((site, name)) = take.site.as_ref().and_then(|site| names.get_key_value(site))
                    && named.insert(site)
                {
                    events.push(Event {
                        rank: Some(rank),
                        op: Op::Name { site: site.clone(), name: name.clone() },
                        used: None,
                    });
                }
                events.push(Event { rank: Some(rank), op, used });
            }
        }
        events
    }
}

/// How the process of a rank that took most ended, if badly. A pipe or a script may have hidden that.
/// Its helpers may be ended by a signal in a sound run.
fn hidden_failure(logs: &[Log]) -> Option<String> {
    let taken = |log: &&Log| {
        let bytes = log.iter().map(|(_, entry)| match entry {
            Entry::Event(Event { op: Op::Take(take), .. }) => take.bytes,
            _ => Bytes::ZERO,
        });
        bytes.sum::<Bytes>()
    };
    match logs.iter().max_by_key(taken)?.iter().rfind(|(_, entry)| matches!(entry, Entry::Exit(_))) {
        Some((_, Entry::Exit(0))) => None,
        Some((_, Entry::Exit(status))) => Some(format!("ended with status {status}, though the command did not")),
        _ => Some("was ended by a signal, though the command was not".into()),
    }
}

/// What one process holds, by its own ids: the operation that would give each back.
#[derive(Default)]
struct Holdings {
    live: BTreeMap<u64, Op>,
    used: Bytes,
    host: Bytes,
}

/// The processes of one rank as one: their events by time, with new ids, and their memory added up.
fn join(logs: &[Log]) -> Vec<(Op, Option<Bytes>)> {
    // `None` is a process's end.
    let mut timeline: Vec<(u64, usize, Option<&Entry>)> = Vec::new();
    for (process, log) in logs.iter().enumerate() {
        let (mut latest, mut end) = (0, u64::MAX);
        for (time, entry) in log {
            // A clock that is set back must not reorder a log.
            latest = latest.max(*time);
            timeline.push((latest, process, Some(entry)));
            if let Entry::Alive { until, .. } = entry {
                end = *until;
            }
        }
        timeline.push((end.max(latest), process, None));
    }
    timeline.sort_by_key(|&(time, ..)| time);
    let last_event = timeline.iter().rposition(|(.., entry)| matches!(entry, Some(Entry::Event(_))));

    let mut processes = Vec::from_iter(logs.iter().map(|_| Holdings::default()));
    let (mut events, mut takes, mut plans, mut host) = (Vec::new(), 0, 0, Bytes::ZERO);
    for (place, (_, process, entry)) in timeline.into_iter().enumerate() {
        let own = &mut processes[process];
        match entry {
            Some(Entry::Event(event)) => {
                let mut op = event.op.clone();
                match &mut op {
                    Op::Take(take) => {
                        takes += 1;
                        own.live.insert(std::mem::replace(&mut take.id, takes), Op::Free { id: takes, in_fft: false });
                    }
                    Op::Fft(Fft { plan: Some(plan), .. }) => {
                        plans += 1;
                        own.live.insert(std::mem::replace(plan, plans), Op::FftFree { plan: plans });
                    }
                    Op::Free { id, .. } | Op::FftFree { plan: id } => match own.live.remove(id) {
                        Some(Op::Free { id: new, .. } | Op::FftFree { plan: new }) => *id = new,
                        _ => continue,
                    },
                    _ => {}
                }
                own.used = event.used.unwrap_or(own.used);
                events.push((op, event.used.map(|_| processes.iter().map(|process| process.used).sum())));
            }
            Some(Entry::Alive { host: peak, .. }) => {
                own.host = *peak;
                host = host.max(processes.iter().map(|process| process.host).sum());
            }
            None if Some(place) < last_event => {
                events.extend(std::mem::take(own).live.into_values().map(|op| (op, None)))
            }
            _ => {}
        }
    }
    events.extend((host > Bytes::ZERO).then_some((Op::Host { bytes: host }, None)));
    events
}
