//! NVIDIA libraries opened by path. cudarc opens only those on the loader's path, lacks cuFFTMp,
//! and has no room for the status codes of newer releases.

use std::{
    ffi::{c_int, c_void},
    path::Path,
};

use gridroom_model::Bytes;

use super::{
    GpuError,
    driver::{Buffer, Context},
};

/// A library that stays loaded until the process ends, since CUDA's register exit handlers.
#[derive(Clone, Copy)]
pub struct LoadedLibrary(&'static libloading::Library);

impl LoadedLibrary {
    pub fn open(path: &Path) -> Result<Self, GpuError> {
        // SAFETY: only NVIDIA's libraries are opened, in a worker process that may be lost.
        Ok(Self(Box::leak(Box::new(unsafe { libloading::Library::new(path) }?))))
    }

    /// # Safety
    /// `F` is the function's C type.
    pub(super) unsafe fn function<F: Copy>(self, name: &str) -> Result<F, GpuError> {
        // SAFETY: the caller's promise; the library is never unloaded.
        Ok(*unsafe { self.0.get::<F>(name) }?)
    }

    /// Makes a cuBLAS handle, or else a cuSPARSE one, and keeps it.
    pub fn make_handle(self, _: &Context) -> Result<(), GpuError> {
        type Create = unsafe extern "C" fn(*mut *mut c_void) -> c_int;
        let mut handle = std::ptr::null_mut();
        // SAFETY: both functions have this type.
        match unsafe {
            self.function::<Create>("cublasCreate_v2").or_else(|_| self.function("cusparseCreate"))?(&raw mut handle)
        } {
            0 => Ok(()),
            // CUBLAS_STATUS_ALLOC_FAILED
            3 => Err(GpuError::OutOfMemory),
            status => Err(GpuError::Library(format!("making a handle returned status {status}"))),
        }
    }

    /// Allocates on the symmetric heap of the NVSHMEM that this library has started.
    pub fn allocate_symmetric(self, _: &Context, size: Bytes) -> Result<Buffer, GpuError> {
        // SAFETY: the symbol is only looked for.
        let is_linked = unsafe { self.function::<*const c_void>("nvshmem_malloc") }.is_ok();
        // From 12.6 cuFFTMp opens NVSHMEM with its first plan. The same name gives the copy that it opened.
        let nvshmem = if is_linked { self } else { Self::open(Path::new("libnvshmem_host.so.3"))? };
        // SAFETY: these are the types in nvshmem_api.h, and `Buffer` frees the block once.
        unsafe {
            let allocate = nvshmem.function::<unsafe extern "C" fn(usize) -> *mut c_void>("nvshmem_malloc")?;
            let free = nvshmem.function::<unsafe extern "C" fn(*mut c_void)>("nvshmem_free")?;
            match allocate(size.get() as usize) as u64 {
                0 => Err(GpuError::OutOfMemory),
                address => Ok(Buffer::new(address, size, move |address| free(address as *mut c_void))),
            }
        }
    }
}
