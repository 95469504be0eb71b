//! The host memory that a run has, and that it may have.

use std::{fs, path::Path};

use gridroom_model::Bytes;
use rustix::process::Pid;

/// Four fifths of what the node has free, or of what the job may take if that is less.
pub fn room() -> Option<Bytes> {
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
pub fn family(root: Pid) -> Vec<(Pid, Bytes)> {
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
