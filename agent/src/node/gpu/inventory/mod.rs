//! The real node behind `gridroom devices`.

mod check;
mod cuda;
mod nvml;

use std::{
    ffi::c_int,
    path::{Path, PathBuf},
};

use super::{GpuError, cufft, library::LoadedLibrary};
use crate::node::devices::{self, Checked, CudaFacts, Fault, FaultKind, Hardware, Host, NvmlFacts, Peer};

const NCCL: &str = "libnccl.so.2";

/// The machine that this process runs on.
pub struct ThisNode {
    /// The files of cuFFT and cuFFTMp.
    pub fft_libraries: Vec<PathBuf>,
}

impl Hardware for ThisNode {
    fn cuda(&self) -> Result<CudaFacts, Fault> {
        Ok(cuda::survey()?)
    }

    fn nvml(&self) -> Result<NvmlFacts, Fault> {
        nvml::survey()
    }

    fn peer(&self, from: u32, to: u32) -> Option<Peer> {
        cuda::peer(from, to)
    }

    fn check(&self, device: u32) -> Result<Checked, Fault> {
        Ok(check::check(cuda::device(device)?)?)
    }

    fn host(&self) -> Host {
        devices::host(self.libraries())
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

impl ThisNode {
    fn libraries(&self) -> Vec<devices::FoundLibrary> {
        let fft = self.fft_libraries.iter().map(|path| devices::FoundLibrary {
            name: if path.to_string_lossy().contains("libcufftMp") { "cuFFTMp" } else { "cuFFT" },
            version: LoadedLibrary::open(path).and_then(cufft::version).ok().map(|version| version.to_string()),
            path: path.to_string_lossy().into_owned(),
        });
        let nccl = LoadedLibrary::open(Path::new(NCCL)).ok();
        let nccl = nccl.map(|library| devices::FoundLibrary {
            name: "NCCL",
            version: nccl_version(library),
            path: NCCL.into(),
        });
        fft.chain(nccl).collect()
    }
}

fn nccl_version(library: LoadedLibrary) -> Option<String> {
    let mut code = 0;
    // SAFETY: this is the type in nccl.h.
    let status =
        unsafe { library.function::<unsafe extern "C" fn(*mut c_int) -> c_int>("ncclGetVersion").ok()?(&raw mut code) };
    // The code gained a digit with 2.9.
    let major = if code < 10_000 { 1_000 } else { 10_000 };
    (status == 0).then(|| format!("{}.{}.{}", code / major, code % major / 100, code % 100))
}
