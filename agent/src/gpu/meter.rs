//! Who holds a card's memory, as far as NVML can say.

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

    /// For a process that has no context. A container hides others' processes but not their memory.
    pub fn is_in_use(&self) -> Option<bool> {
        let used = self.nvml.device_by_uuid(format!("GPU-{}", self.uuid)).and_then(|device| device.memory_info());
        let holds_a_context = used.is_ok_and(|memory| Bytes::new(memory.used) > Bytes::mib(128));
        if holds_a_context { Some(true) } else { Some(!self.processes()?.is_empty()) }
    }
}
