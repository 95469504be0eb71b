//! Stops a run in a scratch folder before it swamps the node's memory or fills the user's disk, or if it never ends.

use std::{
    fs,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use gridroom_model::Bytes;
use rustix::{
    fs::statvfs,
    process::{Pid, Signal, kill_process},
};

pub struct Guard {
    most_memory: Option<Bytes>,
    folder: PathBuf,
    least_disk: Option<Bytes>,
    most_time: Option<Duration>,
    started: Instant,
}

impl Guard {
    pub fn new(most_memory: Option<Bytes>, most_time: Option<Duration>, folder: &Path) -> Self {
        let least_disk = free_disk(folder).map(|free| free.scale(1, 5));
        Self {
            most_memory: most_memory.or_else(room),
            folder: folder.to_owned(),
            least_disk,
            most_time,
            started: Instant::now(),
        }
    }

    /// Kills `run` and all that it has started if they have taken too much, and then says what.
    pub fn enforce(&self, run: Pid) -> Option<String> {
        let family = family(run);
        let cause = match self.most_memory {
            Some(limit) if family.iter().map(|&(_, held)| held).sum::<Bytes>() > limit => {
                format!("its host memory passed {limit}")
            }
            _ if self.most_time.is_some_and(|most| self.started.elapsed() > most) => {
                "it had taken far longer than the real run, as a loop does that waits for a kernel's result".into()
            }
            _ if free_disk(&self.folder)? < self.least_disk? => "its output had nearly filled the disk".into(),
            _ => return None,
        };
        kill_family(run);
        Some(cause)
    }
}

/// Each is stopped first, since a child that it started after the count would outlive it.
fn kill_family(root: Pid) {
    let mut stopped = Vec::new();
    loop {
        let known = stopped.len();
        for (member, _) in family(root) {
            if !stopped.contains(&member) {
                _ = kill_process(member, Signal::STOP);
                stopped.push(member);
            }
        }
        if stopped.len() == known {
            return stopped.into_iter().for_each(|member| _ = kill_process(member, Signal::KILL));
        }
    }
}

fn free_disk(folder: &Path) -> Option<Bytes> {
    statvfs(folder).ok().map(|disk| Bytes::new(disk.f_frsize) * disk.f_bavail)
}

/// Four fifths of what the node has free, or of what the job may take if that is less.
fn room() -> Option<Bytes> {
    let free = size_in(&fs::read_to_string("/proc/meminfo").ok()?, "MemAvailable:")?;
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let limits = groups.lines().filter_map(|line| match line.split_once(':')?.1.split_once(":/")? {
        ("", group) => Some((Path::new("/sys/fs/cgroup").join(group), "memory.max")),
        ("memory", group) => Some((Path::new("/sys/fs/cgroup/memory").join(group), "memory.limit_in_bytes")),
        _ => None,
    });
    let limits = limits.filter_map(|(group, file)| {
        group.ancestors().filter_map(|group| fs::read_to_string(group.join(file)).ok()?.trim().parse().ok()).min()
    });
    Some(limits.map(Bytes::new).fold(free, Bytes::min).scale(4, 5))
}

/// A process and all that it has started, with the memory that each holds. Mapped files can be dropped, and do not count.
fn family(root: Pid) -> Vec<(Pid, Bytes)> {
    let read = |entry: fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let status = String::from_utf8_lossy(&fs::read(entry.path().join("status")).ok()?).into_owned();
        let parent = Pid::from_raw(field(&status, "PPid:")?.parse().ok()?)?;
        Some((pid, parent, ["RssAnon:", "RssShmem:"].iter().filter_map(|name| size_in(&status, name)).sum()))
    };
    let mut others: Vec<(Pid, Pid, Bytes)> =
        fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(read).collect();
    let mut family = Vec::from_iter(others.extract_if(.., |(pid, ..)| *pid == root).map(|(pid, _, held)| (pid, held)));
    let mut next = 0;
    while let Some(&(member, _)) = family.get(next) {
        family.extend(others.extract_if(.., |(_, parent, _)| *parent == member).map(|(pid, _, held)| (pid, held)));
        next += 1;
    }
    family
}

/// From a file of /proc with lines like `PPid: 1`.
pub fn field<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    text.lines().find_map(|line| line.strip_prefix(name)).map(str::trim)
}

fn size_in(text: &str, name: &str) -> Option<Bytes> {
    Some(Bytes::new(field(text, name)?.strip_suffix(" kB")?.parse().ok()?) * 1024)
}
