//! What the process really holds: NVML's figure, and its peak of host memory.

use std::{
    collections::BTreeMap,
    fs,
    time::{Duration, Instant},
};

use crate::foreign::nvidia::{Device, NvmlDevice};

/// Readings may take this long, and a hundredth of the run beyond it. On a busy card one takes several milliseconds.
const ALLOWANCE: Duration = Duration::from_millis(500);

pub struct Meter {
    /// The devices that the process has used.
    pub devices: BTreeMap<Device, Option<NvmlDevice>>,
    started: Instant,
    spent: Duration,
    most_live: u64,
    /// This process's id to NVML, once it is known.
    pid: Option<u32>,
}

impl Meter {
    pub fn new() -> Self {
        Self { devices: BTreeMap::new(), started: Instant::now(), spent: Duration::ZERO, most_live: 0, pid: None }
    }

    /// Makes time for a last reading, which shows every kernel that was loaded.
    pub fn renew(&mut self) {
        self.spent = Duration::ZERO;
    }

    /// NVML's figure, while `live` bytes are allocated. Those near the peak get twice the time, and a new peak is always read.
    pub fn read(&mut self, live: u64) -> Option<u64> {
        let is_peak = live > self.most_live.saturating_add(self.most_live / 256);
        let share = if live >= self.most_live - self.most_live / 256 { 2 } else { 1 };
        if self.devices.is_empty() || (!is_peak && self.spent > share * (ALLOWANCE + self.started.elapsed() / 100)) {
            return None;
        }
        let asked = Instant::now();
        let used = self.devices.values().map(|device| own(&device.as_ref()?.processes()?, &mut self.pid, live)).sum();
        self.spent += asked.elapsed();
        self.most_live = self.most_live.max(live);
        used
    }
}

fn own(processes: &[(u32, u64)], pid: &mut Option<u32>, live: u64) -> Option<u64> {
    *pid = pid.or(match processes {
        // In a container NVML gives the host's ids. While this process holds memory, a lone one is it.
        [(lone, _)] if live > 0 => Some(*lone),
        _ => Some(std::process::id()).filter(|own| processes.iter().any(|(listed, _)| listed == own)),
    });
    let &(_, bytes) = processes.iter().find(|(listed, _)| Some(*listed) == *pid)?;
    // Either value means that NVML will not say.
    (bytes != 0 && bytes != u64::MAX).then_some(bytes)
}

pub fn host_peak() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let kib = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB"))?;
    Some(kib.parse::<u64>().ok()? << 10)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_ranks_memory_is_never_taken_for_this_ones() {
        let (own_pid, mut pid) = (std::process::id(), None);
        assert_eq!(own(&[(0, 70), (own_pid, 50)], &mut pid, 8), Some(50));
        assert_eq!(own(&[(0, 70)], &mut pid, 8), None);

        let mut in_container = None;
        assert_eq!(own(&[(0, 70)], &mut in_container, 0), None);
        assert_eq!(own(&[(u32::MAX, 50)], &mut in_container, 8), Some(50));
        assert_eq!(own(&[(0, 70), (u32::MAX, 60)], &mut in_container, 8), Some(60));
    }
}
