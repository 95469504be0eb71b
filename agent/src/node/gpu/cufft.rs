//! cuFFT and cuFFTMp, which export the same names.

use std::{
    ffi::{c_int, c_longlong, c_void},
    ptr::null_mut,
};

use gridroom_model::{
    Bytes,
    fft::{FftPlan, FftType, Shape, Transform},
    version::CufftVersion,
};

use super::{
    GpuError,
    driver::{Buffer, Context},
    library::LoadedLibrary,
};

const ALLOC_FAILED: c_int = 2;
const COMM_NONE: c_int = 1;
const FORMAT_INPLACE: c_int = 2;
const FORWARD: c_int = -1;
const INVERSE: c_int = 1;

/// Calls a function that returns a `cufftResult`. Each argument is given with its C type.
macro_rules! call {
    ($library:expr, $name:literal $(, $argument:expr => $type:ty)*) => {
        // SAFETY: the types are those of cufft.h, cufftXt.h and cufftMp.h, and every pointer is
        // null where that is allowed or points at a live value.
        match unsafe { $library.function::<unsafe extern "C" fn($($type),*) -> c_int>($name)?($($argument),*) } {
            0 => Ok(()),
            ALLOC_FAILED => Err(GpuError::OutOfMemory),
            status => Err(GpuError::Cufft(status)),
        }
    };
}

/// Who allocates a plan's work area.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum WorkAreaBy {
    Library,
    Caller,
}

/// A plan, destroyed when dropped.
pub struct PlanHandle {
    library: LoadedLibrary,
    handle: c_int,
    shape: Shape,
    work: Bytes,
}

/// A cuFFTMp in-place descriptor. It is kept until the process ends.
pub struct Descriptor(*mut c_void);

pub fn version(library: LoadedLibrary) -> Result<CufftVersion, GpuError> {
    let mut parts: [c_int; 3] = [0; 3];
    for (property, part) in (0..).zip(&mut parts) {
        call!(library, "cufftGetProperty", property => c_int, part => *mut c_int)?;
    }
    Ok(CufftVersion(parts[0] as u16, parts[1] as u16, parts[2] as u16))
}

impl PlanHandle {
    /// Makes `plan`. A cuFFTMp plan spans the ranks that were launched, whatever `plan` says.
    pub fn new(library: LoadedLibrary, _: &Context, plan: &FftPlan, by: WorkAreaBy) -> Result<Self, GpuError> {
        let shape = *plan.shape();
        let mut handle = 0;
        call!(library, "cufftCreate", &raw mut handle => *mut c_int)?;
        let mut made = Self { library, handle, shape, work: Bytes::ZERO };
        call!(library, "cufftSetAutoAllocation", handle => c_int, (by == WorkAreaBy::Library).into() => c_int)?;
        let kind = match shape.kind() {
            FftType::R2C => 0x2a,
            FftType::C2R => 0x2c,
            FftType::C2C => 0x29,
            FftType::D2Z => 0x6a,
            FftType::Z2D => 0x6c,
            FftType::Z2Z => 0x69,
        };
        let mut work = 0;
        if let FftPlan::Cufftmp(..) = plan {
            call!(library, "cufftMpAttachComm", handle => c_int, COMM_NONE => c_int, null_mut() => *mut c_void)?;
            let n: Result<Vec<_>, _> = shape.n().iter().map(|&length| c_int::try_from(length)).collect();
            match n.as_deref() {
                Ok(&[x, y, z]) => {
                    call!(library, "cufftMakePlan3d", handle => c_int, x => c_int, y => c_int, z => c_int, kind => c_int, &raw mut work => *mut usize)
                }
                Ok(&[x, y]) => {
                    call!(library, "cufftMakePlan2d", handle => c_int, x => c_int, y => c_int, kind => c_int, &raw mut work => *mut usize)
                }
                _ => Err(GpuError::Library("cuFFTMp takes two or three 32-bit lengths".into())),
            }?;
        } else {
            let mut n: Vec<_> = shape.n().iter().map(|&length| length as c_longlong).collect();
            call!(
                library, "cufftMakePlanMany64", handle => c_int, n.len() as c_int => c_int, n.as_mut_ptr() => *mut c_longlong,
                null_mut() => *mut c_longlong, 1 => c_longlong, 0 => c_longlong,
                null_mut() => *mut c_longlong, 1 => c_longlong, 0 => c_longlong,
                kind => c_int, shape.batch() as c_longlong => c_longlong, &raw mut work => *mut usize
            )?;
        }
        made.work = Bytes::new(work as u64);
        Ok(made)
    }

    pub fn work(&self) -> Bytes {
        self.work
    }

    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    pub fn descriptor(&self) -> Result<Descriptor, GpuError> {
        let mut descriptor = null_mut();
        call!(self.library, "cufftXtMalloc", self.handle => c_int, &raw mut descriptor => *mut *mut c_void, FORMAT_INPLACE => c_int)?;
        Ok(Descriptor(descriptor))
    }

    fn direction(&self) -> c_int {
        if self.shape.kind().transform() == Transform::RealBackward { INVERSE } else { FORWARD }
    }

    /// Transforms `data` in place, in `work` unless the library has its own area.
    pub fn execute(&self, data: &Buffer, work: Option<&Buffer>) -> Result<(), GpuError> {
        if data.size() < self.shape.spectrum() || work.is_some_and(|work| work.size() < self.work) {
            return Err(GpuError::Library(format!("a buffer is too small for {}", self.shape)));
        }
        if let Some(work) = work {
            call!(self.library, "cufftSetWorkArea", self.handle => c_int, work.address as *mut c_void => *mut c_void)?;
        }
        let data = data.address as *mut c_void;
        call!(self.library, "cufftXtExec", self.handle => c_int, data => *mut c_void, data => *mut c_void, self.direction() => c_int)
    }

    /// Transforms a descriptor that was made for this shape.
    pub fn execute_distributed(&self, Descriptor(data): &Descriptor) -> Result<(), GpuError> {
        call!(self.library, "cufftXtExecDescriptor", self.handle => c_int, *data => *mut c_void, *data => *mut c_void, self.direction() => c_int)
    }

    fn destroy(&self) -> Result<(), GpuError> {
        call!(self.library, "cufftDestroy", self.handle => c_int)
    }
}

impl Drop for PlanHandle {
    fn drop(&mut self) {
        let _ = self.destroy();
    }
}
