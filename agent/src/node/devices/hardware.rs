//! The one interface between the listing and the machine. Tests stand in for it.

use gridroom_model::Bytes;
use serde::Serialize;

use super::{IndexSet, Properties};

/// A node's GPUs and software. Only [`Hardware::check`] creates a context.
pub trait Hardware: Send + Sync {
    /// The devices that CUDA shows this process, in its order.
    fn cuda(&self) -> Result<CudaFacts, Fault>;
    /// Every device and MIG instance that NVML lets this process see, in its own order.
    fn nvml(&self) -> Result<NvmlFacts, Fault>;
    /// What `from` can do with the memory of `to`, if it can reach it.
    fn peer(&self, from: u32, to: u32) -> Option<Peer>;
    /// Makes a context, allocates, runs a kernel and compares its result.
    fn check(&self, device: u32) -> Result<Checked, Fault>;
    fn host(&self) -> Host;
}

/// Why something cannot be used, and what to do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Fault {
    pub kind: FaultKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum FaultKind {
    NoDriver,
    StubLibrary,
    NoDevice,
    VersionMismatch,
    Busy,
    Other,
}

#[derive(Clone, Debug, Default)]
pub struct CudaFacts {
    /// The newest CUDA that the driver supports, like 13.0.
    pub version: Option<String>,
    pub lazy_loading: Option<bool>,
    pub devices: Vec<Result<CudaDevice, Fault>>,
}

#[derive(Clone, Debug, Serialize)]
pub struct CudaDevice {
    pub name: String,
    /// Without the `GPU-` or `MIG-` that NVML puts before it.
    pub uuid: Option<String>,
    pub pci_address: Option<String>,
    /// The memory that CUDA sees.
    pub capacity: Bytes,
    pub properties: Properties,
}

#[derive(Clone, Debug, Default)]
pub struct NvmlFacts {
    pub driver: Option<String>,
    pub version: Option<String>,
    pub devices: Vec<NvmlDevice>,
}

/// What only NVML knows. Whatever it refuses to say is `None`.
#[derive(Clone, Debug, Default, Serialize)]
pub struct NvmlDevice {
    /// As nvidia-smi numbers it, or its parent.
    pub index: u32,
    pub uuid: String,
    pub is_mig: bool,
    pub memory: Option<Memory>,
    pub processes: Option<Vec<Process>>,
    pub cpus: Option<IndexSet>,
    pub display_active: Option<bool>,
    pub max_clock_mhz: Option<u32>,
    pub temperature_celsius: Option<u32>,
    pub fan_percent: Option<u32>,
    pub power_milliwatts: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Memory {
    pub total: Bytes,
    /// Older drivers count it as used.
    pub reserved: Option<Bytes>,
    pub used: Bytes,
    pub free: Bytes,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Process {
    /// In a container this may be the host's number for it.
    pub pid: u32,
    pub name: Option<String>,
    pub used: Option<Bytes>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Peer {
    /// Lower is faster.
    pub performance_rank: Option<u32>,
    pub atomics: Option<bool>,
    pub arrays: Option<bool>,
}

/// What a device that passed its check said while it had a context.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Checked {
    pub free: Bytes,
    pub thread_stack: Option<Bytes>,
    pub pool_release_threshold: Option<Bytes>,
}

/// What the node's software and this process's environment say.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Host {
    pub libraries: Vec<FoundLibrary>,
    pub mpi: Option<Mpi>,
    /// The CPUs that this process may run on.
    pub allowed_cpus: Option<IndexSet>,
    pub available_memory: Option<Bytes>,
    pub cuda_visible_devices: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct FoundLibrary {
    pub name: &'static str,
    /// Unknown if it is there and cannot be loaded.
    pub version: Option<String>,
    pub path: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Mpi {
    pub name: String,
    pub cuda_aware: Option<bool>,
    /// How that was told.
    pub evidence: &'static str,
}
