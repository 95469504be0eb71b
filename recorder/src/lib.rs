//! Logs a program's device allocations and FFT plans. `gridroom record` puts it in `LD_PRELOAD`.
//!
//! Every route to the GPU ends in the driver's API, which is linked to, or found through `dlsym` and
//! `cuGetProcAddress`. [`foreign`] stands in all three ways, and hands the calls to the other modules.
//! Each process writes a log of its own, a line at a time, so that a crash loses nothing.

#![cfg(target_os = "linux")]
#![deny(unsafe_code)]

mod dry;
mod fft;
mod foreign;
mod journal;
mod log;
mod memory;
mod meter;
mod orders;
mod process;
mod sites;
mod start;
