//! The real node behind `gridroom devices`.

mod check;
mod cuda;
mod nvml;

use std::{ffi::c_int, path::Path};

use super::{GpuError, cufft, library::Library};
use crate::devices::{self, Checked, Cuda, Fault, FaultKind, Hardware, Host, Nvml, Peer};

/// The machine that this process runs on.
pub struct ThisNode;

impl Hardware for ThisNode {
    fn cuda(&self) -> Result<Cuda, Fault> {
        Ok(cuda::survey()?)
    }

    fn nvml(&self) -> Result<Nvml, Fault> {
        nvml::survey()
    }

    fn peer(&self, from: u32, to: u32) -> Option<Peer> {
        cuda::peer(from, to)
    }

    fn check(&self, device: u32) -> Result<Checked, Fault> {
        Ok(check::check(cuda::device(device)?)?)
    }

    fn host(&self) -> Host {
        devices::host(libraries())
    }
}

impl From<GpuError> for Fault {
    fn from(error: GpuError) -> Self {
        let kind = match error {
            GpuError::NoDriver => FaultKind::NoDriver,
            GpuError::NoDevice => FaultKind::NoDevice,
            GpuError::Stub => FaultKind::StubLibrary,
            GpuError::Mismatch(_) => FaultKind::VersionMismatch,
            GpuError::Busy => FaultKind::Busy,
            _ => FaultKind::Other,
        };
        Self { kind, message: error.to_string() }
    }
}

/// The libraries that a program started from this environment would load.
fn libraries() -> Vec<devices::Library> {
    let open = |name: &str, major| Library::open(Path::new(&format!("lib{name}.so.{major}"))).ok();
    let mut found = Vec::new();
    for (name, file) in [("cuFFT", "cufft"), ("cuFFTMp", "cufftMp")] {
        let versions = [12, 11, 10].into_iter().filter_map(|major| cufft::version(open(file, major)?).ok());
        found.extend(versions.map(|version| devices::Library { name, version: version.to_string() }));
    }
    found.extend(open("nccl", 2).and_then(nccl_version).map(|version| devices::Library { name: "NCCL", version }));
    found
}

fn nccl_version(library: Library) -> Option<String> {
    let mut code = 0;
    // SAFETY: this is the type in nccl.h.
    let status =
        unsafe { library.function::<unsafe extern "C" fn(*mut c_int) -> c_int>("ncclGetVersion").ok()?(&raw mut code) };
    // The code gained a digit with 2.9.
    let major = if code < 10_000 { 1_000 } else { 10_000 };
    (status == 0).then(|| format!("{}.{}.{}", code / major, code % major / 100, code % 100))
}
