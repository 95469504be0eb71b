//! What the uplink needs of the node that it runs on. Its tests stand in for it, and so need no GPU.

use anyhow::Result;
use gridroom_model::{ProfileFile, Readings, fft::FftPlan, version::CufftVersion};
use serde::{Deserialize, Serialize};

/// What a profile depends on. When it changes, the node must be calibrated again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Software {
    /// The card's id, as `gridroom cards` lists it.
    pub card: String,
    pub driver: Option<String>,
    pub cufft: CufftVersion,
    pub cufftmp: Option<CufftVersion>,
}

/// Whether anything else is using the card.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    Idle,
    Busy,
    /// NVML cannot say.
    Unknown,
}

/// A GPU node. Every call blocks, and holds no GPU memory once it returns.
pub trait Measurable: Send + Sync {
    /// It makes a context for a moment, so it is not for a card that is in use.
    fn software(&self) -> Result<Software>;
    fn activity(&self) -> Activity;
    fn calibrate(&self) -> Result<ProfileFile>;
    /// Asks the libraries about these very plans, without allocating their work areas.
    fn measure(&self, plans: &[FftPlan]) -> Result<Readings>;
}

/// Why the card must be left alone now. Even a look at its libraries makes a context, and a running
/// job may need that memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Obstacle {
    #[error("the card is in use")]
    InUse,
    #[error("NVML cannot say whether the card is idle, and --assume-idle was not given")]
    Unknown,
}

impl Activity {
    /// The one rule for whatever may fill a card.
    pub fn check(self, assume_idle: bool) -> Result<(), Obstacle> {
        match self {
            Self::Busy => Err(Obstacle::InUse),
            Self::Unknown if !assume_idle => Err(Obstacle::Unknown),
            Self::Idle | Self::Unknown => Ok(()),
        }
    }
}
