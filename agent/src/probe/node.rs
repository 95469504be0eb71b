//! This node's real card, as the commands and the uplink use it.

use std::path::PathBuf;

use anyhow::{Result, bail};
use gridroom_model::{Bytes, Catalog, InputError, Plan, ProfileFile, Readings, cards, fft::FftPlan, plan::Target};

use super::{
    Launch, calibrate, cufftmp,
    libraries::Libraries,
    process::Processes,
    protocol::{Description, FftLibrary, Gpu, Op, Optional, Outcome},
    readings,
    replay::{self, Replay},
    validate::{self, Findings},
};
use crate::{
    gpu::{driver::Cuda, meter::Meter},
    node::{Activity, Node, Software},
};

/// Which card, and which libraries.
#[derive(Clone, clap::Args)]
pub struct NodeArgs {
    /// The device to measure, as CUDA numbers them
    #[arg(long, value_name = "N", default_value_t = 0)]
    device: usize,
    /// Use the libraries that this program links, or that this folder holds; may be repeated
    #[arg(long, value_name = "PROGRAM|FOLDER")]
    libs_from: Vec<PathBuf>,
}

/// One card. It holds no context, and so no memory.
pub struct GpuNode {
    args: NodeArgs,
    uuid: String,
    devices: usize,
}

impl GpuNode {
    pub fn new(args: &NodeArgs) -> Result<Self> {
        let devices = Cuda::load()?.devices()?;
        let Some(device) = devices.get(args.device) else {
            Err(InputError::new(format!("there is no device {}; CUDA sees {}", args.device, devices.len())))?
        };
        let node = Self { args: args.clone(), uuid: device.uuid()?, devices: devices.len() };
        node.gpu().map(|_| node)
    }

    /// The libraries are looked for each time, since an agent outlives their upgrades.
    fn gpu(&self) -> Result<Processes> {
        Ok(Processes { device: self.args.device, libraries: Libraries::find(&self.args.libs_from)? })
    }

    fn describe(gpu: &Processes, fft: FftLibrary) -> Result<Description> {
        match gpu.worker(fft)?.ask(&Op::Describe)?.outcome? {
            Outcome::Described(description) => Ok(description),
            other => bail!("the worker answered {other:?}"),
        }
    }

    /// The FFT libraries that will be loaded.
    pub fn libraries(&self) -> Result<Vec<PathBuf>> {
        let Libraries { cufft, cufftmp, .. } = self.gpu()?.libraries;
        Ok([cufft].into_iter().chain(cufftmp).collect())
    }

    pub fn calibrate_with(&self, options: calibrate::Options) -> Result<ProfileFile> {
        calibrate::calibrate(&self.gpu()?, options)
    }

    /// This process's part in measuring NCCL across the GPUs of `launch`.
    pub fn measure_together(&self, launch: &Launch) -> Result<(u32, Bytes)> {
        cufftmp::together(&self.gpu()?, launch, self.devices)
    }

    pub fn replay(
        &self,
        plan: &Plan,
        catalog: &Catalog,
        readings: &Readings,
        options: replay::Options,
    ) -> Result<Replay> {
        replay::replay(&self.gpu()?, plan, catalog, Some(readings), options)
    }

    pub fn validate(&self, catalog: &Catalog, target: Target, options: &validate::Options) -> Result<Findings> {
        validate::validate(&self.gpu()?, catalog, target, options)
    }
}

impl Node for GpuNode {
    fn software(&self) -> Result<Software> {
        let gpu = self.gpu()?;
        let Description { device, driver, library, .. } = Self::describe(&gpu, FftLibrary::Cufft)?;
        let cufftmp = gpu.has(Optional::Cufftmp).then(|| Self::describe(&gpu, FftLibrary::Cufftmp).ok()).flatten();
        Ok(Software {
            card: cards::identify(&device).id,
            driver,
            cufft: library,
            cufftmp: cufftmp.map(|description| description.library),
        })
    }

    fn activity(&self) -> Activity {
        match Meter::new(self.uuid.clone()).and_then(|meter| meter.is_in_use()) {
            Some(true) => Activity::Busy,
            Some(false) => Activity::Idle,
            None => Activity::Unknown,
        }
    }

    fn calibrate(&self) -> Result<ProfileFile> {
        self.calibrate_with(calibrate::Options::default())
    }

    fn measure(&self, plans: &[FftPlan]) -> Result<Readings> {
        readings::measure(&self.gpu()?, plans)
    }
}
