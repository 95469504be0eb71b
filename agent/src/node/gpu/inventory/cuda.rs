//! What the CUDA driver says without a context.

use std::ffi::{CStr, c_char, c_int, c_uint};

use cudarc::driver::{result, sys};

use crate::node::{
    devices::{self, CudaDevice, Fault, Peer, Properties},
    gpu::{
        GpuError,
        driver::{Cuda, Device},
    },
};

/// Calls a driver function that fills in an integer first, and gives it if the driver could.
/// cudarc's own bindings panic on a missing symbol, and lack the newer attributes' numbers.
macro_rules! ask {
    ($cuda:expr, $name:literal $(, $argument:expr => $type:ty)*) => {{
        let _loaded: Cuda = $cuda;
        let mut answer: c_int = 0;
        // SAFETY: the driver is loaded, the types are those of cuda.h, and `answer` outlives the call.
        let status = unsafe {
            let function = sys::culib().get::<unsafe extern "C" fn(*mut c_int $(, $type)*) -> c_uint>($name);
            function.map(|function| function(&raw mut answer $(, $argument)*))
        };
        u32::try_from(answer).ok().filter(|_| matches!(status, Ok(0)))
    }};
}

const LAZY_LOADING: u32 = 2;

pub fn survey() -> Result<devices::CudaFacts, GpuError> {
    let cuda = Cuda::load()?;
    let count =
        u32::try_from(result::device::get_count()?).ok().filter(|&count| count > 0).ok_or(GpuError::NoDevice)?;
    Ok(devices::CudaFacts {
        version: ask!(cuda, "cuDriverGetVersion").map(|code| format!("{}.{}", code / 1000, code % 1000 / 10)),
        lazy_loading: ask!(cuda, "cuModuleGetLoadingMode").map(|mode| mode == LAZY_LOADING),
        devices: (0..count).map(|ordinal| describe(cuda, ordinal).map_err(Fault::from)).collect(),
    })
}

pub fn device(ordinal: u32) -> Result<Device, GpuError> {
    Cuda::load()?;
    Ok(Device(result::device::get(ordinal.cast_signed())?))
}

fn describe(cuda: Cuda, ordinal: u32) -> Result<CudaDevice, GpuError> {
    let device = device(ordinal)?;
    let described = device.describe()?;
    Ok(CudaDevice {
        name: described.name,
        uuid: device.uuid().ok(),
        pci_address: pci_address(device),
        capacity: described.capacity,
        properties: Properties::read(|number| ask!(cuda, "cuDeviceGetAttribute", number => c_uint, device.0 => c_int)),
    })
}

fn pci_address(device: Device) -> Option<String> {
    let mut text = [0u8; 32];
    // SAFETY: the driver writes at most the given length.
    unsafe { sys::cuDeviceGetPCIBusId(text.as_mut_ptr().cast::<c_char>(), 32, device.0) }.result().ok()?;
    Some(CStr::from_bytes_until_nul(&text).ok()?.to_string_lossy().into_owned())
}

pub fn peer(from: u32, to: u32) -> Option<Peer> {
    let (cuda, Device(from), Device(to)) = (Cuda::load().ok()?, device(from).ok()?, device(to).ok()?);
    let attribute = |number| ask!(cuda, "cuDeviceGetP2PAttribute", number => c_uint, from => c_int, to => c_int);
    let flag = |number| attribute(number).map(|value| value != 0);
    let can_access = ask!(cuda, "cuDeviceCanAccessPeer", from => c_int, to => c_int)? != 0;
    // The numbers are those of `CUdevice_P2PAttribute`.
    (can_access && flag(2)?).then(|| Peer { performance_rank: attribute(1), atomics: flag(3), arrays: flag(4) })
}
