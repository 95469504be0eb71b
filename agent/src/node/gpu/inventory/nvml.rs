//! What NVML says. A query that it refuses costs only that fact.

use std::ffi::c_ulong;

use gridroom_model::Bytes;
use nvml_wrapper::{
    Device, Nvml,
    enum_wrappers::device::{Clock, TemperatureSensor},
    enums::device::UsedGpuMemory,
    error::NvmlError,
};

use crate::node::devices::{self, Fault, FaultKind, IndexSet, Memory, NvmlDevice, Process};

const MOST_CPUS: usize = 4096;
const LONGEST_NAME: usize = 4096;

pub fn survey() -> Result<devices::NvmlFacts, Fault> {
    let nvml = Nvml::init().map_err(fault)?;
    let mut devices = Vec::new();
    for index in 0..nvml.device_count().map_err(fault)? {
        // Under device cgroups NVML counts GPUs whose handles it then refuses.
        let Ok(card) = nvml.device_by_index(index) else { continue };
        devices.extend(describe(index, &card, None));
        if card.mig_mode().is_ok_and(|mode| mode.current == 1) {
            let instances =
                (0..card.mig_device_count().unwrap_or(0)).filter_map(|slot| card.mig_device_by_index(slot).ok());
            devices.extend(instances.filter_map(|instance| describe(index, &card, Some(&instance))));
        }
    }
    Ok(devices::NvmlFacts { driver: nvml.sys_driver_version().ok(), version: nvml.sys_nvml_version().ok(), devices })
}

fn fault(error: NvmlError) -> Fault {
    let (kind, message) = match error {
        NvmlError::LibloadingError(_) | NvmlError::LibraryNotFound => (
            FaultKind::NoDriver,
            "libnvidia-ml.so.1 was not found; a container needs the driver's `utility` capability".into(),
        ),
        NvmlError::DriverNotLoaded => {
            (FaultKind::NoDriver, "the NVIDIA kernel module is not loaded; run this on a GPU node".into())
        }
        NvmlError::LibRmVersionMismatch => (
            FaultKind::VersionMismatch,
            "libnvidia-ml does not match the kernel module; ask the administrator to reload the driver".into(),
        ),
        error => (FaultKind::Other, error.to_string()),
    };
    Fault { kind, message }
}

/// A MIG instance has its own memory and processes, and its card's sensors and place.
fn describe(index: u32, card: &Device, instance: Option<&Device>) -> Option<NvmlDevice> {
    let device = instance.unwrap_or(card);
    Some(NvmlDevice {
        index,
        uuid: device.uuid().ok()?,
        is_mig: instance.is_some(),
        memory: memory(device),
        processes: processes(device),
        cpus: cpus(card),
        display_active: card.is_display_active().ok(),
        max_clock_mhz: card.max_clock_info(Clock::SM).ok(),
        temperature_celsius: card.temperature(TemperatureSensor::Gpu).ok(),
        fan_percent: card.fan_speed(0).ok(),
        power_milliwatts: card.power_usage().ok(),
    })
}

fn memory(device: &Device) -> Option<Memory> {
    let sizes = |total, reserved: Option<u64>, used, free| {
        let [total, used, free] = [total, used, free].map(Bytes::new);
        Memory { total, reserved: reserved.map(Bytes::new), used, free }
    };
    if let Ok(info) = device.memory_info() {
        return Some(sizes(info.total, Some(info.reserved), info.used, info.free));
    }
    // Drivers before 510 have only the first version of the query, which nvml-wrapper does not wrap.
    let query = device.nvml().lib().nvmlDeviceGetMemoryInfo.as_ref().ok()?;
    // SAFETY: the handle is live, and the struct is three integers, for which zero is a value.
    unsafe {
        let mut info = std::mem::zeroed();
        (query(device.handle(), &raw mut info) == 0).then(|| sizes(info.total, None, info.used, info.free))
    }
}

fn processes(device: &Device) -> Option<Vec<Process>> {
    let mut listed = device.running_compute_processes().ok()?;
    listed.extend(device.running_graphics_processes().unwrap_or_default());
    listed.extend(device.mps_running_compute_processes().unwrap_or_default());
    // A process that computes and draws is on two lists.
    listed.sort_by_key(|process| process.pid);
    listed.dedup_by(|a, b| (a.pid, &a.used_gpu_memory) == (b.pid, &b.used_gpu_memory));
    let described = listed.into_iter().map(|process| Process {
        pid: process.pid,
        name: device.nvml().sys_process_name(process.pid, LONGEST_NAME).ok().filter(|name| !name.is_empty()),
        used: match process.used_gpu_memory {
            UsedGpuMemory::Used(size) if size > 0 => Some(Bytes::new(size)),
            // No context is free, so zero is what a container says for "hidden".
            _ => None,
        },
    });
    Some(described.collect())
}

fn cpus(card: &Device) -> Option<IndexSet> {
    let words = card.cpu_affinity(MOST_CPUS / c_ulong::BITS as usize).ok()?;
    Some(IndexSet::from_words(words)).filter(|cpus| !cpus.is_empty())
}
