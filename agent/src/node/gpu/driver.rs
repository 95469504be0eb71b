//! The CUDA driver: devices, a context, and allocations.

use std::time::Duration;

use cudarc::driver::{result, sys};
use gridroom_model::{Bytes, profile, version::ComputeCapability};

use super::GpuError;

/// Proof that the driver is loaded and initialised. cudarc panics without one.
#[derive(Clone, Copy)]
pub struct Cuda(());

/// A device that CUDA shows to this process. Asking about it makes no context.
#[derive(Clone, Copy)]
pub struct Device(pub(super) sys::CUdevice);

/// A device's primary context, current on the thread that made it until the process ends.
pub struct Context {
    device: Device,
}

/// Device memory, freed when dropped.
pub struct Buffer {
    pub(super) address: sys::CUdeviceptr,
    size: Bytes,
    free: Box<dyn Fn(sys::CUdeviceptr)>,
}

impl Cuda {
    pub fn load() -> Result<Self, GpuError> {
        // SAFETY: this only tries to open the driver's library, whose initialisers are sound.
        if !unsafe { sys::is_culib_present() } {
            return Err(GpuError::NoDriver);
        }
        result::init()?;
        Ok(Self(()))
    }

    /// The visible devices, in CUDA's order. There is at least one.
    pub fn devices(self) -> Result<Vec<Device>, GpuError> {
        match result::device::get_count()? {
            0 => Err(GpuError::NoDevice),
            count => (0..count).map(|ordinal| Ok(Device(result::device::get(ordinal)?))).collect(),
        }
    }
}

impl Device {
    pub fn attribute(self, attribute: sys::CUdevice_attribute) -> Result<i32, GpuError> {
        // SAFETY: the handle came from the driver.
        Ok(unsafe { result::device::get_attribute(self.0, attribute) }?)
    }

    /// Its name, architecture and capacity.
    pub fn describe(self) -> Result<profile::Device, GpuError> {
        use sys::CUdevice_attribute::{
            CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR as MAJOR,
            CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR as MINOR,
        };
        // SAFETY: the handle came from the driver.
        let capacity = unsafe { result::device::total_mem(self.0) }?;
        Ok(profile::Device {
            name: result::device::get_name(self.0)?,
            compute_capability: ComputeCapability(self.attribute(MAJOR)? as u16, self.attribute(MINOR)? as u16),
            capacity: Bytes::new(capacity as u64),
        })
    }

    /// Its UUID as NVML writes it, without the `GPU-` or `MIG-` in front.
    pub fn uuid(self) -> Result<String, GpuError> {
        let mut uuid = sys::CUuuid { bytes: [0; 16] };
        // SAFETY: the handle came from the driver, and `uuid` is what the call fills in.
        unsafe { sys::cuDeviceGetUuid_v2(&raw mut uuid, self.0) }.result()?;
        let hex: String = uuid.bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        Ok([&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-"))
    }

    pub fn context(self) -> Result<Context, GpuError> {
        // SAFETY: the handle came from the driver, and the context is never released.
        unsafe { result::ctx::set_current(result::primary_ctx::retain(self.0)?) }?;
        Ok(Context { device: self })
    }
}

impl Context {
    /// The card's total less its free memory, which counts other processes too.
    pub fn used(&self) -> Result<Bytes, GpuError> {
        let (free, total) = result::mem_get_info()?;
        Ok(Bytes::new(total as u64) - Bytes::new(free as u64))
    }

    pub fn allocate(&self, size: Bytes) -> Result<Buffer, GpuError> {
        // SAFETY: the memory is never read by the host, and `Buffer` frees it once.
        unsafe {
            Ok(Buffer::new(result::malloc_sync(size.get() as usize)?, size, |address| _ = result::free_sync(address)))
        }
    }

    /// Allocates from the stream-ordered pool, which is told to keep all that it takes.
    pub fn allocate_async(&self, size: Bytes) -> Result<Buffer, GpuError> {
        let mut threshold = u64::MAX;
        // SAFETY: as in `allocate`; the release threshold is a `u64`.
        unsafe {
            let pool = result::device::get_default_mem_pool(self.device.0)?;
            result::mem_pool::set_attribute(
                pool,
                sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD,
                (&raw mut threshold).cast(),
            )?;
            let address = result::malloc_async(result::stream::null(), size.get() as usize)?;
            Ok(Buffer::new(address, size, |address| _ = result::free_async(address, result::stream::null())))
        }
    }

    pub fn set_stack(&self, size: Bytes) -> Result<(), GpuError> {
        Ok(result::ctx::set_limit(sys::CUlimit::CU_LIMIT_STACK_SIZE, size.get() as usize)?)
    }

    pub fn synchronize(&self) -> Result<(), GpuError> {
        Ok(result::ctx::synchronize()?)
    }

    /// How long the card takes over what `launch` puts on the default stream.
    pub fn time(&self, launch: impl FnOnce() -> Result<(), GpuError>) -> Result<Duration, GpuError> {
        let event = || result::event::create(sys::CUevent_flags::CU_EVENT_DEFAULT);
        let (start, end) = (event()?, event()?);
        // SAFETY: both events were just made, and are not used after they are destroyed.
        unsafe {
            result::event::record(start, result::stream::null())?;
            launch()?;
            result::event::record(end, result::stream::null())?;
            result::event::synchronize(end)?;
            let milliseconds = result::event::elapsed(start, end)?;
            result::event::destroy(start)?;
            result::event::destroy(end)?;
            Ok(Duration::from_secs_f32(milliseconds.max(0.0) / 1e3))
        }
    }
}

impl Buffer {
    /// # Safety
    /// `address` is `size` bytes of device memory that nothing else owns, and `free` frees it.
    pub(super) unsafe fn new(
        address: sys::CUdeviceptr,
        size: Bytes,
        free: impl Fn(sys::CUdeviceptr) + 'static,
    ) -> Self {
        Self { address, size, free: Box::new(free) }
    }

    pub fn size(&self) -> Bytes {
        self.size
    }

    pub fn zero(&self) -> Result<(), GpuError> {
        // SAFETY: the buffer owns this range.
        Ok(unsafe { result::memset_d8_sync(self.address, 0, self.size.get() as usize) }?)
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        (self.free)(self.address);
    }
}
