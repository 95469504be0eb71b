//! This node's real card, as the commands and the uplink use it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use gridroom_model::{
    Bytes, Catalog, InputError, Overrides, Plan, ProfileFile, Readings, cards, fft::FftPlan, plan::Target,
};

use super::{
    Launch, calibrate, cufftmp, launch,
    libraries::Libraries,
    process::Processes,
    protocol::{CardIdentity, FftLibrary, Gpu, Op, Optional, Outcome},
    readings,
    replay::{self, Replay},
    validate::{self, Validation},
};
use crate::node::{
    Activity, Measurable, Software,
    gpu::{driver::Cuda, meter::Meter},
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

impl NodeArgs {
    /// One device, with the libraries that `program` links.
    pub fn of_program(device: usize, program: &Path) -> Self {
        Self { device, libs_from: vec![program.into()] }
    }
}

/// For a command that fills the card.
#[derive(Clone, Copy, clap::Args)]
pub struct IdleArgs {
    /// Use the card where NVML cannot say whether it is idle
    #[arg(long)]
    assume_idle: bool,
}

/// One card. It holds no context, and so no memory.
pub struct GpuNode {
    args: NodeArgs,
    /// Those of all the devices that CUDA sees.
    uuids: Vec<String>,
}

impl GpuNode {
    pub fn new(args: &NodeArgs) -> Result<Self> {
        let devices = Cuda::load()?.devices()?;
        if args.device >= devices.len() {
            Err(InputError::new(format!("there is no device {}; CUDA sees {}", args.device, devices.len())))?
        }
        let uuids = devices.iter().map(|device| device.uuid()).collect::<Result<_, _>>()?;
        let node = Self { args: args.clone(), uuids };
        node.gpu().map(|_| node)
    }

    /// The libraries are looked for each time, since an agent outlives their upgrades.
    fn gpu(&self) -> Result<Processes> {
        Ok(Processes { device: self.args.device, libraries: Libraries::find(&self.args.libs_from)?, fixed_heap: None })
    }

    fn activity_of(&self, device: usize) -> Activity {
        match Meter::new(self.uuids[device].clone()).and_then(|meter| meter.is_in_use()) {
            Some(true) => Activity::Busy,
            Some(false) => Activity::Idle,
            None => Activity::Unknown,
        }
    }

    /// # Errors
    /// If the card is not known to be idle.
    pub fn check_idle(&self, idle: IdleArgs) -> Result<()> {
        self.check_idle_at(self.args.device, idle)
    }

    /// The same for the card that this rank of a launch takes.
    pub fn check_own_idle(&self, idle: IdleArgs) -> Result<()> {
        self.check_idle_at(launch::local_rank() % self.uuids.len(), idle)
    }

    fn check_idle_at(&self, device: usize, idle: IdleArgs) -> Result<()> {
        let checked = self.activity_of(device).check(idle.assume_idle);
        checked.with_context(|| format!("device {device} was left alone, since filling it could end another job"))
    }

    fn describe(gpu: &Processes, fft: FftLibrary) -> Result<CardIdentity> {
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
        cufftmp::together(&self.gpu()?, launch, self.uuids.len())
    }

    pub fn replay(
        &self,
        plan: &Plan,
        catalog: &Catalog,
        overrides: &Overrides,
        options: replay::Options,
    ) -> Result<Replay> {
        let heap = gridroom_model::estimate(plan, catalog, Some(overrides))?.heap;
        let gpu = Processes { fixed_heap: heap.and_then(|heap| heap.fixed), ..self.gpu()? };
        replay::replay(&gpu, plan, catalog, Some(overrides), options)
    }

    pub fn validate(&self, catalog: &Catalog, target: Target, options: &validate::Options) -> Result<Validation> {
        validate::validate(&self.gpu()?, catalog, target, options)
    }
}

impl Measurable for GpuNode {
    fn software(&self) -> Result<Software> {
        let gpu = self.gpu()?;
        let CardIdentity { device, driver, library, .. } = Self::describe(&gpu, FftLibrary::Cufft)?;
        let cufftmp = gpu.has(Optional::Cufftmp).then(|| Self::describe(&gpu, FftLibrary::Cufftmp).ok()).flatten();
        Ok(Software {
            card: cards::identify(&device).id,
            driver,
            cufft: library,
            cufftmp: cufftmp.map(|description| description.library),
        })
    }

    fn activity(&self) -> Activity {
        self.activity_of(self.args.device)
    }

    fn calibrate(&self) -> Result<ProfileFile> {
        self.calibrate_with(calibrate::Options::default())
    }

    fn measure(&self, plans: &[FftPlan]) -> Result<Readings> {
        readings::measure(&self.gpu()?, plans)
    }
}
