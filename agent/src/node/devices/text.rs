//! An inventory for people.

use gridroom_model::phrases::counted;
use serde_json::Value;

use super::{
    ComputeMode, FaultKind, FoundLibrary, IndexSet, Memory, Process,
    inventory::{Health, Inventory, ListedDevice},
};

/// How much is said of each device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// Neighbours that are alike share a line.
    Grouped,
    /// A line for each, with its addresses and sensors.
    Each,
    /// The same, and every property.
    Properties,
}

impl Inventory {
    /// The lines to print. They hold names from the node as they came.
    pub fn lines(&self, detail: Detail) -> Vec<String> {
        let sections = [
            ("Software", self.software()),
            ("Devices", self.models(detail)),
            ("Memory", self.grouped(detail, |device| Some(self.memory(device)))),
            ("Nearby CPUs", self.grouped(detail, |device| self.cpus(device))),
            ("Peer-to-peer", self.topology()),
            ("Local ranks", self.placement()),
            ("Check", self.grouped(detail, |device| device.check.as_ref().map(check))),
        ];
        let mut lines = Vec::new();
        for (heading, section) in sections.into_iter().filter(|(_, section)| !section.is_empty()) {
            lines.push(heading.to_owned());
            lines.extend(section.iter().map(|line| format!("  {line}")));
        }
        lines
    }

    fn software(&self) -> Vec<String> {
        let versions = [("driver", &self.driver), ("CUDA up to", &self.cuda), ("NVML", &self.nvml)];
        let versions = versions.into_iter().filter_map(|(name, version)| Some(format!("{name} {}", version.as_ref()?)));
        let loading = self.lazy_loading.map(|lazy| format!("{} module loading", if lazy { "lazy" } else { "eager" }));
        let mut lines = vec![joined(versions.chain(loading))];
        lines.extend(self.host.libraries.iter().map(|FoundLibrary { name, version, path }| {
            format!("{name} {} ({path})", version.as_deref().unwrap_or("of unknown version"))
        }));
        lines.push(match &self.host.mpi {
            Some(mpi) => match mpi.cuda_aware {
                Some(true) => format!("{}: CUDA-aware ({})", mpi.name, mpi.evidence),
                Some(false) => format!("{}: not CUDA-aware ({})", mpi.name, mpi.evidence),
                None => format!("{}: cannot tell whether it is CUDA-aware", mpi.name),
            },
            None => "MPI: neither Open MPI nor Cray MPICH found, so CUDA awareness is unknown".into(),
        });
        lines.extend(self.nvml_fault.as_ref().map(|fault| format!("Without NVML: {}", fault.message)));
        lines.retain(|line| !line.is_empty());
        lines
    }

    fn models(&self, detail: Detail) -> Vec<String> {
        let mut lines = Vec::new();
        if detail == Detail::Grouped {
            lines = self.grouped(detail, |device| Some(model(device)));
        }
        for device in self.devices.iter().filter(|_| detail != Detail::Grouped) {
            lines.push(format!("[{}] {}; {}", device.index, model(device), particulars(device)));
            if let (Detail::Properties, Value::Object(properties)) = (detail, serde_json::json!(device.cuda.properties))
            {
                let plain = |value: &Value| value.to_string().replace('"', "").replace("null", "unknown");
                lines.extend(properties.iter().map(|(name, value)| format!("    {name:38}{}", plain(value))));
            }
        }
        for alike in self.left_out.chunk_by(|a, b| a.reason == b.reason) {
            let indexes: IndexSet = alike.iter().map(|device| device.index).collect();
            lines.push(format!("[{indexes}] left out: {}", alike[0].reason));
        }
        if !self.hidden.is_empty() {
            let variable = self.host.cuda_visible_devices.as_ref();
            let cause = variable.map(|value| format!(" (CUDA_VISIBLE_DEVICES is \"{value}\")")).unwrap_or_default();
            lines.push(format!("CUDA does not show what nvidia-smi numbers [{}]{cause}", self.hidden));
        }
        lines
    }

    /// A line for each run of neighbours of which `describe` says the same.
    fn grouped(&self, detail: Detail, describe: impl Fn(&ListedDevice) -> Option<String>) -> Vec<String> {
        let said: Vec<_> = self.devices.iter().filter_map(|device| Some((device.index, describe(device)?))).collect();
        let runs = said.chunk_by(|a, b| detail == Detail::Grouped && a.1 == b.1);
        runs.map(|run| format!("[{}] {}", run.iter().map(|(index, _)| *index).collect::<IndexSet>(), run[0].1))
            .collect()
    }

    fn memory(&self, device: &ListedDevice) -> String {
        let nvml = device.nvml.as_ref();
        let is_shared = device.cuda.properties.integrated == Some(true);
        let amounts = match (nvml.and_then(|nvml| nvml.memory), self.host.available_memory) {
            (_, Some(available)) if is_shared => format!("shared with the CPU, {available} available"),
            (Some(Memory { used, reserved: Some(reserved), free, .. }), _) => {
                format!("{used} used, {reserved} reserved, {free} free")
            }
            (Some(Memory { used, free, .. }), _) => format!("{used} used or reserved, {free} free"),
            (None, _) => "use unknown".into(),
        };
        match nvml.and_then(|nvml| nvml.processes.as_deref()) {
            Some([]) => format!("{amounts}; no process listed"),
            Some(processes) => format!("{amounts}; held by {}", joined(processes.iter().map(holder))),
            None => format!("{amounts}; processes unknown"),
        }
    }

    fn cpus(&self, device: &ListedDevice) -> Option<String> {
        let near = device.nvml.as_ref()?.cpus.as_ref()?;
        let usable: IndexSet = near.intersection(self.host.allowed_cpus.as_ref().unwrap_or(near)).copied().collect();
        Some(match usable.len() {
            count if count == near.len() => near.to_string(),
            0 => format!("{near}, of which this process may use none"),
            _ => format!("{near}, of which this process may use {usable}"),
        })
    }

    fn topology(&self) -> Vec<String> {
        if self.devices.len() < 2 {
            return Vec::new();
        }
        let (links, islands) = (counted(self.links.len() as u64, "link"), counted(self.islands.len() as u64, "island"));
        vec![format!("{links}, {islands}: {}", joined(self.islands.iter().map(|island| format!("[{island}]"))))]
    }

    fn placement(&self) -> Vec<String> {
        if self.ranks.is_empty() {
            return Vec::new();
        }
        let mut lines =
            vec![joined(self.ranks.iter().enumerate().map(|(rank, device)| format!("{rank} on [{device}]")))];
        let uuids = self.devices.iter().map(|device| match &device.nvml {
            Some(nvml) => Some(nvml.uuid.clone()),
            None => device.cuda.uuid.as_ref().map(|uuid| format!("GPU-{uuid}")),
        });
        // A code counts every visible device, so the others must be hidden from it.
        if let Some(uuids) = uuids.collect::<Option<Vec<_>>>().filter(|_| !self.left_out.is_empty()) {
            lines.push(format!("with CUDA_VISIBLE_DEVICES={}", uuids.join(",")));
        }
        let is_contested = |device: &&ListedDevice| {
            let properties = &device.cuda.properties;
            properties.compute_mode == Some(ComputeMode::ExclusiveProcess)
                && properties.mps != Some(true)
                && self.ranks.iter().filter(|&&index| index == device.index).count() > 1
        };
        let contested: IndexSet = self.devices.iter().filter(is_contested).map(|device| device.index).collect();
        if !contested.is_empty() {
            lines.push(format!("Warning: [{contested}] in exclusive mode will refuse a second rank"));
        }
        lines
    }
}

fn model(device: &ListedDevice) -> String {
    let properties = &device.cuda.properties;
    let tag = |flag: Option<bool>, tag: &str| (flag == Some(true)).then(|| tag.to_owned());
    let parts = [
        Some(device.cuda.name.clone()),
        Some(device.cuda.capacity.to_string()),
        properties.compute_capability.as_ref().map(|capability| format!("compute {capability}")),
        properties.multiprocessors.map(|count| format!("{count} SMs")),
        properties.clock_khz.map(|khz| format!("{} MHz", khz / 1000)),
        properties.single_to_double_ratio.map(|ratio| format!("FP64 at 1/{ratio}")),
        tag(properties.ecc, "ECC"),
        tag(properties.integrated, "integrated"),
        tag(properties.kernel_watchdog, "kernel watchdog"),
        tag(properties.managed_memory.map(|has| !has), "no managed memory"),
        tag(properties.compute_mode.map(|mode| mode == ComputeMode::ExclusiveProcess), "exclusive mode"),
        tag(properties.mps, "MPS"),
        tag(device.nvml.as_ref().map(|nvml| nvml.is_mig), "MIG instance"),
    ];
    joined(parts.into_iter().flatten())
}

fn particulars(device: &ListedDevice) -> String {
    let nvml = device.nvml.as_ref();
    let parts = [
        device.cuda.pci_address.as_ref().map(|address| format!("PCI {address}")),
        nvml.map(|nvml| &nvml.uuid).or(device.cuda.uuid.as_ref()).cloned(),
        nvml.map(|nvml| format!("nvidia-smi's {}", nvml.index)),
        nvml.and_then(|nvml| nvml.temperature_celsius).map(|degrees| format!("{degrees} °C")),
        nvml.and_then(|nvml| nvml.fan_percent).map(|percent| format!("fan {percent}%")),
        nvml.and_then(|nvml| nvml.power_milliwatts).map(|milliwatts| format!("{} W", milliwatts / 1000)),
    ];
    joined(parts.into_iter().flatten())
}

fn holder(process: &Process) -> String {
    let name = process.name.as_deref().unwrap_or("a process");
    let used = process.used.map_or("amount unknown".into(), |used| used.to_string());
    format!("{name} (pid {}, {used})", process.pid)
}

fn check(check: &Health) -> String {
    match check {
        Health::Passed(checked) => format!("passed; {} free beside a context", checked.free),
        Health::Failed(fault) if fault.kind == FaultKind::Busy => format!("not tested: {}", fault.message),
        Health::Failed(fault) => format!("FAILED: {}", fault.message),
    }
}

fn joined(parts: impl Iterator<Item = String>) -> String {
    parts.collect::<Vec<_>>().join(", ")
}
