//! The one narrow interface to a GPU: small operations, each answered with the card's memory.

use std::time::Duration;

use anyhow::Result;
use gridroom_model::{Bytes, fft::FftPlan, profile::Device, version::CufftVersion};
use serde::{Deserialize, Serialize};

use super::Launch;
use crate::node::gpu::{GpuError, cufft::WorkAreaBy};

/// Starts workers on one card.
pub trait Gpu: Sync {
    /// Whether the node has this library.
    fn has(&self, library: Optional) -> bool;
    /// A fresh process with a context.
    fn worker(&self, fft: FftLibrary) -> Result<Box<dyn Worker>>;
    /// Runs `script` on several ranks at once, and gives the replies of each rank that it can hear.
    fn ranks(&self, launch: &Launch, fft: FftLibrary, script: &[Op]) -> Result<Vec<Vec<Reply>>>;
}

/// One process. Dropping it ends it and frees all that it took.
pub trait Worker: Send {
    /// An error means that the process is lost; an operation that fails is a reply.
    fn ask(&mut self, op: &Op) -> Result<Reply>;
}

/// The libraries that a node may lack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Optional {
    Cufftmp,
    Cublas,
    Cusparse,
}

/// Which FFT library a worker loads. The two export the same names, so it loads only one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FftLibrary {
    Cufft,
    /// cuFFTMp, with NVSHMEM told to leave NCCL alone.
    Cufftmp,
    CufftmpWithNccl,
}

/// The position of an earlier operation among a worker's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct OpId(pub usize);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Op {
    Describe,
    /// Makes a plan with no work area, and destroys it. The only operation with no sample.
    Query(FftPlan),
    Allocate {
        from: Source,
        size: Bytes,
        count: u64,
    },
    Free(OpId),
    Plan(FftPlan, WorkAreaBy),
    /// Makes an in-place descriptor for a cuFFTMp plan.
    Descriptor(OpId),
    Handle(Optional),
    Stack(Bytes),
    /// Runs the transforms in turn, once to warm up and then `rounds` times.
    Execute {
        transforms: Vec<Execution>,
        rounds: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Source {
    Plain,
    Async,
    Symmetric,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Execution {
    pub plan: OpId,
    /// An allocation or a descriptor. With none, a buffer is taken for the purpose and given back.
    pub data: Option<OpId>,
    /// The work area, where the caller supplies it.
    pub work: Option<OpId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub outcome: Result<Outcome, GpuError>,
    pub sample: Option<Sample>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Outcome {
    Done,
    Described(CardIdentity),
    Work(Bytes),
    /// For each transform, the time of each round.
    Timed(Vec<Vec<Duration>>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CardIdentity {
    pub device: Device,
    pub uuid: String,
    pub driver: Option<String>,
    /// The version of the FFT library that the worker loaded.
    pub library: CufftVersion,
    /// The FFT, NVSHMEM and NCCL libraries in the process so far.
    pub loaded: Vec<String>,
}

/// The card's memory after an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sample {
    /// Total less free.
    pub used: Bytes,
    /// NVML's figure for this process, which leaves out a few MiB that the card pays once.
    pub own: Option<Bytes>,
    pub others: Others,
}

/// What other processes hold, read just before and just after [`Sample::used`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Others {
    Steady(Bytes),
    Moving,
    /// NVML cannot say.
    Unknown,
}
