//! The calls that this library makes itself.

use std::{
    ffi::{CStr, CString, c_char, c_int},
    sync::atomic::AtomicUsize,
};

use super::{Status, loader};

const DRIVER: &CStr = c"libcuda.so.1";
const NVML: &CStr = c"libnvidia-ml.so.1";

/// Calls a function of a library. Each argument is given with its type in the header.
macro_rules! call {
    (at $address:expr $(, $value:expr => $type:ty)*) => {{
        // SAFETY: the types are those of cuda.h, nvml.h and cufft.h.
        let function = unsafe { std::mem::transmute::<usize, extern "C" fn($($type),*) -> Status>($address) };
        function($($value),*).ok()
    }};
    ($library:expr, $name:expr $(, $value:expr => $type:ty)*) => {{
        static ADDRESS: AtomicUsize = AtomicUsize::new(0);
        match loader::remembered(&ADDRESS, || loader::in_library($library, $name)) {
            Some(address) => call!(at address $(, $value => $type)*),
            None => Err(Status::MISSING),
        }
    }};
}

/// A `CUdevice`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Device(c_int);

const LOCATION_DEVICE: c_int = 1;

/// A `CUmemAllocationProp`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Placement {
    kind: c_int,
    handle_kinds: c_int,
    location: [c_int; 2],
    rest: [u64; 2],
}

impl Placement {
    pub fn on(device: Device) -> Self {
        const PINNED: c_int = 1;
        Self { kind: PINNED, handle_kinds: 0, location: [LOCATION_DEVICE, device.0], rest: [0; 2] }
    }

    pub fn is_on_device(&self) -> bool {
        self.location[0] == LOCATION_DEVICE
    }

    pub fn device(&self) -> Device {
        Device(self.location[1])
    }

    pub fn create_pages(&self, bytes: u64) -> Result<u64, Status> {
        let mut pages = 0;
        call!(DRIVER, c"cuMemCreate", &mut pages => &mut u64, bytes => u64, self => &Self, 0 => u64)?;
        Ok(pages)
    }
}

/// A `CUDA_ARRAY_DESCRIPTOR` of two axes, or the start of a `CUDA_ARRAY3D_DESCRIPTOR` of three.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ArrayShape<const AXES: usize> {
    extents: [u64; AXES],
    format: c_int,
    channels: u32,
}

impl<const AXES: usize> ArrayShape<AXES> {
    pub fn bytes(self) -> u64 {
        let channel = match self.format {
            0x01 | 0x08 => 1,
            0x02 | 0x09 | 0x10 => 2,
            _ => 4,
        };
        self.extents
            .iter()
            .fold(channel * u64::from(self.channels), |bytes, &extent| bytes.saturating_mul(extent.max(1)))
    }
}

impl Device {
    /// That of this thread's context.
    pub fn current() -> Option<Self> {
        let mut device = Self(0);
        call!(DRIVER, c"cuCtxGetDevice", &mut device => &mut Self).ok().map(|()| device)
    }

    pub fn name(self) -> Option<String> {
        let mut name = [0; 128];
        call!(DRIVER, c"cuDeviceGetName", &mut name => &mut [u8; 128], 127 => c_int, self => Self).ok()?;
        Some(CStr::from_bytes_until_nul(&name).ok()?.to_string_lossy().into_owned())
    }

    /// CUDA and NVML number devices differently, so they are paired by UUID.
    pub fn in_nvml(self) -> Option<NvmlDevice> {
        let mut uuid = [0; 16];
        call!(DRIVER, c"cuDeviceGetUuid_v2", &mut uuid => &mut [u8; 16], self => Self).ok()?;
        let hex = format!("{:032x}", u128::from_be_bytes(uuid));
        let uuid = [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-");
        call!(NVML, c"nvmlInit_v2").ok()?;
        let names = [c"nvmlDeviceGetComputeRunningProcesses_v3", c"nvmlDeviceGetComputeRunningProcesses_v2"];
        let list = names.into_iter().find_map(|name| loader::in_library(NVML, name))?;
        ["GPU", "MIG"].into_iter().find_map(|kind| {
            let (name, mut handle) = (CString::new(format!("{kind}-{uuid}")).ok()?, 0);
            call!(NVML, c"nvmlDeviceGetHandleByUUID", name.as_ptr() => *const c_char, &mut handle => &mut usize)
                .ok()?;
            Some(NvmlDevice { handle, list })
        })
    }

    /// Lets the device read and write a mapped range.
    pub fn open(self, start: u64, length: u64) -> Result<(), Status> {
        const READ_AND_WRITE: c_int = 3;
        let access = [LOCATION_DEVICE, self.0, READ_AND_WRITE];
        call!(DRIVER, c"cuMemSetAccess", start => u64, length => u64, &access => &[c_int; 3], 1 => usize)
    }
}

/// Of this thread's device.
pub fn free_and_total() -> Option<(u64, u64)> {
    let (mut free, mut total) = (0, 0);
    call!(DRIVER, c"cuMemGetInfo_v2", &mut free => &mut u64, &mut total => &mut u64).ok().map(|()| (free, total))
}

/// A new range of addresses.
pub fn reserve(length: u64) -> Result<u64, Status> {
    let mut start = 0;
    call!(DRIVER, c"cuMemAddressReserve", &mut start => &mut u64, length => u64, 0 => u64, 0 => u64, 0 => u64)?;
    Ok(start)
}

pub fn map(start: u64, bytes: u64, pages: u64) -> Result<(), Status> {
    call!(DRIVER, c"cuMemMap", start => u64, bytes => u64, 0 => u64, pages => u64, 0 => u64)
}

pub fn release_pages(pages: u64) {
    let _ = call!(DRIVER, c"cuMemRelease", pages => u64);
}

/// Does what a launch would to memory: loads the code, and grows every thread's stack to what it needs.
/// `kernel` is a `CUkernel` or a `CUfunction`.
pub fn load_kernel(kernel: usize) {
    const LOCAL_BYTES: c_int = 3;
    const STACK_LIMIT: c_int = 0;
    let (mut function, mut needed, mut stack) = (0, 0, 0);
    if call!(DRIVER, c"cuKernelGetFunction", &mut function => &mut usize, kernel => usize).is_err() {
        function = kernel;
    }
    let _ = call!(DRIVER, c"cuFuncLoad", function => usize);
    if call!(DRIVER, c"cuFuncGetAttribute", &mut needed => &mut u32, LOCAL_BYTES => c_int, function => usize).is_ok()
        && call!(DRIVER, c"cuCtxGetLimit", &mut stack => &mut u64, STACK_LIMIT => c_int).is_ok()
        && u64::from(needed) > stack
    {
        let _ = call!(DRIVER, c"cuCtxSetLimit", STACK_LIMIT => c_int, needed.into() => u64);
    }
}

/// The release of the cuFFT that holds `function`.
pub fn cufft_version(function: usize) -> Option<[c_int; 3]> {
    let (property, mut version) = (loader::beside(function, c"cufftGetProperty")?, [0; 3]);
    for (part, value) in (0..).zip(&mut version) {
        call!(at property, part => c_int, value => &mut c_int).ok()?;
    }
    Some(version)
}

/// An `nvmlDevice_t`, and the function that lists its processes.
pub struct NvmlDevice {
    handle: usize,
    list: usize,
}

/// An `nvmlProcessInfo_v2_t`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Holder {
    pid: u32,
    bytes: u64,
    instance: [u32; 2],
}

impl NvmlDevice {
    /// The id and the memory of each process that has a context.
    pub fn processes(&self) -> Option<Vec<(u32, u64)>> {
        let mut holders = vec![Holder::default(); 256];
        let mut count = holders.len() as u32;
        call!(at self.list, self.handle => usize, &mut count => &mut u32, holders.as_mut_ptr() => *mut Holder).ok()?;
        Some(holders.iter().take(count as usize).map(|holder| (holder.pid, holder.bytes)).collect())
    }
}
