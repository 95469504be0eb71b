//! Who holds a card's memory, as far as NVML can say.

use std::fs;

use gridroom_model::Bytes;
use nvml_wrapper::{Nvml, enums::device::UsedGpuMemory};

/// NVML's view of one card.
pub struct Meter {
    nvml: Nvml,
    uuid: String,
}

/// The memory of this process and of all others together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Holders {
    pub own: Bytes,
    pub others: Bytes,
}

impl Meter {
    /// `None` without NVML. CUDA and NVML number devices differently, so they are paired by UUID.
    pub fn new(uuid: String) -> Option<Self> {
        Some(Self { nvml: Nvml::init().ok()?, uuid })
    }

    pub fn driver_version(&self) -> Option<String> {
        self.nvml.sys_driver_version().ok()
    }

    /// Each process's id and memory, or `None` if any of it is hidden.
    fn processes(&self) -> Option<Vec<(u32, Bytes)>> {
        let device =
            ["GPU", "MIG"].iter().find_map(|kind| self.nvml.device_by_uuid(format!("{kind}-{}", self.uuid)).ok())?;
        let graphics = device.running_graphics_processes().unwrap_or_default();
        let listed = device.running_compute_processes().ok()?.into_iter().chain(graphics);
        let sized = listed.map(|process| match process.used_gpu_memory {
            UsedGpuMemory::Used(size) => Some((process.pid, Bytes::new(size))),
            UsedGpuMemory::Unavailable => None,
        });
        let mut processes: Vec<_> = sized.collect::<Option<_>>()?;
        processes.sort_unstable();
        processes.dedup();
        Some(processes)
    }

    /// For a process that has a context. `None` if it cannot find itself, as in a container.
    pub fn holders(&self) -> Option<Holders> {
        let processes = self.processes()?;
        let (_, own) = *processes.iter().find(|(pid, size)| *pid == std::process::id() && *size > Bytes::ZERO)?;
        Some(Holders { own, others: processes.iter().map(|(_, size)| *size).sum::<Bytes>() - own })
    }

    /// The file cache in the card's memory, where the system manages that memory as it does the host's, as on a GH200.
    /// It counts as used, and gives way to any allocation.
    pub fn file_cache(&self) -> Option<Bytes> {
        let node = self.nvml.device_by_uuid(format!("GPU-{}", self.uuid)).ok()?.numa_node_id().ok()?;
        file_pages(&fs::read_to_string(format!("/sys/devices/system/node/node{node}/meminfo")).ok()?)
    }

    /// For a process that has no context.
    pub fn is_in_use(&self) -> Option<bool> {
        let memory = self.nvml.device_by_uuid(format!("GPU-{}", self.uuid)).and_then(|device| device.memory_info());
        let used = memory.ok().map(|memory| Bytes::new(memory.used));
        is_in_use(used, self.file_cache(), self.processes().map(|processes| processes.len()))
    }
}

/// A container hides others' processes but not their memory.
fn is_in_use(used: Option<Bytes>, file_cache: Option<Bytes>, processes: Option<usize>) -> Option<bool> {
    let holds_a_context = used.is_some_and(|used| used - file_cache.unwrap_or_default() > Bytes::mib(128));
    if holds_a_context { Some(true) } else { processes.map(|count| count > 0) }
}

/// From a line of a NUMA node's `meminfo`, like `Node 4 FilePages: 1024 kB`.
fn file_pages(meminfo: &str) -> Option<Bytes> {
    let kib = meminfo.lines().find_map(|line| line.split_once("FilePages:")?.1.trim().strip_suffix(" kB"))?;
    Some(Bytes::new(kib.parse().ok()?) * 1024)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_cache_does_not_make_a_card_busy_and_hides_no_job() {
        let meminfo = "Node 4 MemTotal:       99614720 kB\nNode 4 FilePages:      70778880 kB\nNode 4 Mapped: 0 kB\n";
        let cache = file_pages(meminfo);
        assert_eq!(cache, Some(Bytes::mib(69_120)));
        let used = |beside: u64| Some(Bytes::mib(69_120 + beside));
        assert_eq!(is_in_use(used(3), cache, Some(0)), Some(false));
        assert_eq!(is_in_use(used(3), cache, Some(1)), Some(true));
        assert_eq!(is_in_use(used(550), cache, Some(0)), Some(true));
        assert_eq!(is_in_use(used(3), None, Some(0)), Some(true));
        assert_eq!(is_in_use(used(3), cache, None), None);
    }
}
