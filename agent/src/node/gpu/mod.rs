//! CUDA, NVML and the FFT libraries, loaded at run time. This is the only module with `unsafe`.

#![allow(unsafe_code)]

pub mod cufft;
pub mod driver;
mod error;
pub mod inventory;
pub mod library;
pub mod meter;
pub mod stubs;

pub use error::GpuError;
