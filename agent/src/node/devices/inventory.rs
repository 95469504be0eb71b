//! Takes stock of the selected devices, and tests them.

use std::{
    sync::{Arc, mpsc},
    thread,
    time::{Duration, Instant},
};

use gridroom_model::InputError;
use serde::Serialize;

use super::{Checked, ComputeMode, CudaDevice, Fault, FaultKind, Hardware, Host, IndexSet, NvmlDevice, Peer};

/// The version of the JSON.
const VERSION: u64 = 1;

/// Which devices are meant.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// CUDA ordinals. All unless set.
    pub only: Option<IndexSet>,
    pub without_displays: bool,
    /// Local ranks to place. One for each selected device unless set.
    pub ranks: Option<u32>,
}

/// All that `gridroom devices` says.
#[derive(Debug, Default, Serialize)]
pub struct Inventory {
    version: u64,
    /// Why CUDA shows no device at all.
    pub fault: Option<Fault>,
    /// Why NVML's facts are missing.
    pub(super) nvml_fault: Option<Fault>,
    pub(super) driver: Option<String>,
    pub(super) cuda: Option<String>,
    pub(super) nvml: Option<String>,
    pub(super) lazy_loading: Option<bool>,
    #[serde(flatten)]
    pub(super) host: Host,
    pub devices: Vec<ListedDevice>,
    pub(super) left_out: Vec<LeftOut>,
    /// NVML's numbers for the GPUs that CUDA does not show this process.
    pub(super) hidden: IndexSet,
    pub(super) links: Vec<PeerLink>,
    pub(super) islands: Vec<IndexSet>,
    /// The device of each local rank.
    pub(super) ranks: Vec<u32>,
}

/// A selected device.
#[derive(Debug, Serialize)]
pub struct ListedDevice {
    /// Its CUDA ordinal, whatever else is selected.
    pub(super) index: u32,
    #[serde(flatten)]
    pub(super) cuda: CudaDevice,
    pub(super) nvml: Option<NvmlDevice>,
    pub(super) check: Option<Health>,
}

#[derive(Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "result", rename_all = "lowercase")]
pub(super) enum Health {
    Passed(Checked),
    Failed(Fault),
}

#[derive(Debug, PartialEq, Eq, Serialize)]
pub(super) struct LeftOut {
    pub(super) index: u32,
    pub(super) reason: String,
}

/// Two devices that can each reach the other's memory.
#[derive(Debug, Serialize)]
pub(super) struct PeerLink {
    pub(super) devices: [u32; 2],
    #[serde(flatten)]
    pub(super) peer: Peer,
}

impl Inventory {
    /// Lists the selected devices. It creates no context.
    ///
    /// # Errors
    /// If the selection names a device that is not there. A missing driver is part of the answer.
    pub fn take(hardware: &dyn Hardware, selection: &Selection) -> Result<Self, InputError> {
        let (cuda, fault) = split(hardware.cuda());
        let (nvml, nvml_fault) = split(hardware.nvml());
        let count = cuda.devices.len() as u32;
        if let Some(index) = selection.only.as_ref().and_then(|only| only.range(count..).next())
            && fault.is_none()
        {
            let present: IndexSet = (0..count).collect();
            return Err(InputError::new(format!("there is no device {index}; CUDA shows [{present}]")));
        }
        let paired = |device: &CudaDevice| {
            let uuid = device.uuid.as_deref()?;
            nvml.devices.iter().find(|other| other.uuid.split_once('-').is_some_and(|(_, bare)| bare == uuid))
        };
        let shown: IndexSet = cuda.devices.iter().flatten().filter_map(paired).map(|device| device.index).collect();
        let hidden = nvml.devices.iter().map(|device| device.index).filter(|index| !shown.contains(index)).collect();

        let (mut devices, mut left_out) = (Vec::new(), Vec::new());
        for (index, device) in (0..).zip(cuda.devices) {
            let device = device.map(|cuda| ListedDevice { index, nvml: paired(&cuda).cloned(), cuda, check: None });
            match selection.admit(index, device) {
                Ok(device) => devices.push(device),
                Err(reason) => left_out.push(LeftOut { index, reason }),
            }
        }
        let indexes: Vec<_> = devices.iter().map(|device| device.index).collect();
        let links = links(hardware, &indexes);
        let ranks = selection.ranks.map_or(indexes.len(), |ranks| ranks as usize);
        Ok(Self {
            version: VERSION,
            fault,
            nvml_fault,
            driver: nvml.driver,
            cuda: cuda.version,
            nvml: nvml.version,
            lazy_loading: cuda.lazy_loading,
            host: hardware.host(),
            islands: islands(&indexes, &links),
            ranks: indexes.iter().copied().cycle().take(ranks).collect(),
            devices,
            left_out,
            hidden,
            links,
        })
    }

    /// Tests every selected device at once. One that has not answered in `patience` has failed.
    pub fn check(&mut self, hardware: &Arc<dyn Hardware>, patience: Duration) {
        let start = |device: &ListedDevice| {
            let (hardware, index, (sender, receiver)) = (Arc::clone(hardware), device.index, mpsc::channel());
            // Detached, because a hung driver call never returns.
            thread::spawn(move || sender.send(hardware.check(index)));
            receiver
        };
        let answers: Vec<_> = self.devices.iter().map(start).collect();
        let deadline = Instant::now() + patience;
        for (device, answer) in self.devices.iter_mut().zip(answers) {
            device.check = Some(match answer.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(Ok(checked)) => Health::Passed(checked),
                Ok(Err(fault)) => Health::Failed(fault),
                Err(_) => Health::Failed(Fault {
                    kind: FaultKind::Other,
                    message: format!("it gave no answer within {patience:?}; look for Xid errors in the kernel's log"),
                }),
            });
        }
    }

    /// The devices that were checked and did not pass.
    pub fn failed(&self) -> IndexSet {
        let failed = self.devices.iter().filter(|device| matches!(device.check, Some(Health::Failed(_))));
        failed.map(|device| device.index).collect()
    }
}

impl Selection {
    /// The device, or why it is left out.
    fn admit(&self, index: u32, device: Result<ListedDevice, Fault>) -> Result<ListedDevice, String> {
        if self.only.as_ref().is_some_and(|only| !only.contains(&index)) {
            return Err("not selected".into());
        }
        let device = device.map_err(|fault| fault.message)?;
        let properties = &device.cuda.properties;
        let has_display = properties.kernel_watchdog == Some(true)
            || device.nvml.as_ref().is_some_and(|nvml| nvml.display_active == Some(true));
        if properties.compute_mode == Some(ComputeMode::Prohibited) {
            Err("its compute mode is prohibited".into())
        } else if has_display && self.without_displays {
            Err("it drives a display".into())
        } else {
            Ok(device)
        }
    }
}

fn split<T: Default>(result: Result<T, Fault>) -> (T, Option<Fault>) {
    result.map_or_else(|fault| (T::default(), Some(fault)), |value| (value, None))
}

fn links(hardware: &dyn Hardware, indexes: &[u32]) -> Vec<PeerLink> {
    let pairs = indexes.iter().flat_map(|&a| indexes.iter().filter(move |&&b| a < b).map(move |&b| [a, b]));
    let link =
        |[a, b]: [u32; 2]| Some(PeerLink { devices: [a, b], peer: hardware.peer(b, a).and(hardware.peer(a, b))? });
    pairs.filter_map(link).collect()
}

/// The connected components. A lone device is one.
fn islands(indexes: &[u32], links: &[PeerLink]) -> Vec<IndexSet> {
    let mut islands: Vec<IndexSet> = indexes.iter().map(|&index| IndexSet::from_iter([index])).collect();
    for link in links {
        let joined = islands.extract_if(.., |island| link.devices.iter().any(|index| island.contains(index)));
        let joined = joined.flat_map(|island| Vec::from_iter(island.iter().copied())).collect();
        islands.push(joined);
    }
    islands.sort_by_key(|island| island.first().copied());
    islands
}
