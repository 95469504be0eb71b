//! What can go wrong on a GPU node, each with what to do about it.

use cudarc::driver::{DriverError, sys::CUresult};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum GpuError {
    #[error("no GPU here: no NVIDIA driver is installed (libcuda.so.1 was not found); run this on a GPU node")]
    NoDriver,
    #[error("no GPU here: the driver sees no device; ask the scheduler for one, and check CUDA_VISIBLE_DEVICES")]
    NoDevice,
    #[error("the libcuda that was loaded is the toolkit's stub; take the `stubs` folder off LD_LIBRARY_PATH")]
    Stub,
    #[error(
        "the CUDA driver library does not match the kernel module ({0}); ask the administrator to reload the driver"
    )]
    Mismatch(String),
    #[error("the GPU is busy: it is in exclusive mode and another process holds it; try again when that one ends")]
    Busy,
    #[error("the GPU is out of memory")]
    OutOfMemory,
    #[error("CUDA failed: {0}")]
    Cuda(String),
    #[error("cuFFT returned status {0}")]
    Cufft(i32),
    #[error("a library could not be used: {0}")]
    Library(String),
}

impl GpuError {
    /// cuFFT reports an internal error, status 5, when it finds no room for a plan's kernels.
    pub fn may_be_lack_of_memory(&self) -> bool {
        matches!(self, Self::OutOfMemory | Self::Cufft(5))
    }
}

impl From<DriverError> for GpuError {
    fn from(DriverError(code): DriverError) -> Self {
        match code {
            CUresult::CUDA_ERROR_NO_DEVICE => Self::NoDevice,
            CUresult::CUDA_ERROR_STUB_LIBRARY => Self::Stub,
            CUresult::CUDA_ERROR_SYSTEM_DRIVER_MISMATCH | CUresult::CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE => {
                Self::Mismatch(format!("{code:?}"))
            }
            CUresult::CUDA_ERROR_DEVICE_UNAVAILABLE => Self::Busy,
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => Self::OutOfMemory,
            _ => Self::Cuda(format!("{code:?}")),
        }
    }
}

impl From<libloading::Error> for GpuError {
    fn from(error: libloading::Error) -> Self {
        Self::Library(format!("{:#}", anyhow::Error::new(error)))
    }
}
