//! Calibration figures with their evidence, and the sets of them that override a profile.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{InputError, Plan, Span, estimate::Basis, fft::FftPlan, version::CufftVersion};

/// How a figure is known, from strongest to weakest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Evidence {
    /// It follows from the code's own allocation rule.
    Exact,
    /// The agent measured this very thing on this kind of node.
    Measured,
    /// It is composed from the profile's measurements.
    Predicted,
    /// Nothing was measured for this card, library or size: an expected value inside a range.
    Bounded,
}

impl Evidence {
    /// Its name in JSON and on the page.
    pub fn name(self) -> &'static str {
        match self {
            Self::Exact => "exact",
            Self::Measured => "measured",
            Self::Predicted => "predicted",
            Self::Bounded => "bounded",
        }
    }
}

/// A size and how it is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "(Span, Evidence)", into = "(Span, Evidence)")]
pub struct Quote {
    /// The size.
    pub span: Span,
    /// How it is known.
    pub evidence: Evidence,
}

impl Quote {
    /// An [`Evidence::Measured`] size.
    pub fn measured(span: impl Into<Span>) -> Self {
        Self { span: span.into(), evidence: Evidence::Measured }
    }

    /// An [`Evidence::Predicted`] size.
    pub fn predicted(span: impl Into<Span>) -> Self {
        Self { span: span.into(), evidence: Evidence::Predicted }
    }

    /// An [`Evidence::Bounded`] size.
    pub fn bounded(span: Span) -> Self {
        Self { span, evidence: Evidence::Bounded }
    }
}

impl From<(Span, Evidence)> for Quote {
    fn from((span, evidence): (Span, Evidence)) -> Self {
        Self { span, evidence }
    }
}

impl From<Quote> for (Span, Evidence) {
    fn from(quote: Quote) -> Self {
        (quote.span, quote.evidence)
    }
}

/// What a library says to a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum WorkArea {
    /// It makes the plan, which needs this work area.
    Needs(Quote),
    /// It does not make the plan.
    Refused,
}

/// A price that does not depend on a transform's shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Figure {
    /// The memory that CUDA sees.
    Capacity,
    /// A context, before any allocation.
    Context,
    /// What the driver rounds a large allocation up to.
    Step,
    /// A process's first cuFFT plan, without its work area.
    FirstPlan,
    /// Each further one.
    FurtherPlan,
    /// Each byte of the convolutions of a plan's complex Bluestein axes.
    ComplexConvolutionByte,
    /// The same for a real axis.
    RealConvolutionByte,
    /// What NVSHMEM's heap grows by a multiple of.
    HeapStep,
    /// What NVSHMEM keeps of its first step.
    HeapReserve,
    /// NVSHMEM and cuFFTMp beside the heap.
    Nvshmem,
    /// NCCL as NVSHMEM loads it on one rank.
    NcclAlone,
    /// NCCL on each of two GPUs.
    NcclPair,
    /// NCCL on each of more than two GPUs.
    NcclMany,
    /// A cuBLAS handle.
    Cublas,
    /// A cuSPARSE handle.
    Cusparse,
    /// Each byte of thread stack above the default.
    StackByte,
}

impl Figure {
    /// Whether it is the same under every library.
    pub(crate) fn is_the_cards(self) -> bool {
        matches!(self, Self::Capacity | Self::Context | Self::Step | Self::Cublas | Self::Cusparse | Self::StackByte)
    }
}

/// Whether cuFFTMp makes plans on a kind of node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CufftmpState {
    /// It does.
    Works,
    /// It loads, and its plans fail.
    Fails,
    /// It was not there to try.
    #[default]
    Unknown,
}

/// Figures for one plan on one card, from a probe or carried by a link.
///
/// They override the profile's and never change it. They lapse when the plan's card changes, and a
/// work area lapses when its shape does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Readings {
    /// The id of the card that they hold for.
    pub card: String,
    /// Whether a probe of this very plan gave some of them, so that no profile can replace them.
    pub probed: bool,
    /// The figures under each library that the plan may link, the likeliest first.
    pub libraries: Vec<LibraryReadings>,
    /// Whose they are, if a link brought them.
    #[serde(skip)]
    pub basis: Option<Basis>,
}

impl Readings {
    /// `plan` with the card and the library that it left open set to the probed ones.
    ///
    /// # Errors
    /// If the plan names another card or library, for which these readings do not hold.
    pub fn settle(&self, plan: &Plan) -> Result<Plan, InputError> {
        let mut plan = plan.clone();
        let target = &mut plan.target;
        let cufft = self
            .libraries
            .first()
            .map(|library| library.cufft)
            .ok_or_else(|| InputError::new("the probe read nothing"))?;
        if let Some(card) =
            target.card.as_deref().or(target.cluster_card()?).filter(|card| !card.eq_ignore_ascii_case(&self.card))
        {
            return Err(InputError::new(format!("the plan is for {card} and the node has {}", self.card)));
        }
        // A toolkit that is not listed may well be the node's.
        if let Some(said) = target.said_cufft().filter(|said| *said != cufft) {
            return Err(InputError::new(format!("the plan is for cuFFT {said} and the node has {cufft}")));
        }
        (target.card, target.cufft) = (Some(self.card.clone()), Some(cufft));
        Ok(plan)
    }
}

/// The figures that hold under one cuFFT release.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LibraryReadings {
    /// The release.
    pub cufft: CufftVersion,
    /// Whether its cuFFTMp works.
    pub cufftmp: CufftmpState,
    /// Prices.
    pub figures: BTreeMap<Figure, Quote>,
    /// Work areas.
    pub work: Vec<(FftPlan, WorkArea)>,
    /// Whether they come from a bundled profile, which every receiver of a link has too.
    #[serde(skip)]
    pub is_bundled: bool,
}

impl LibraryReadings {
    /// No figures yet.
    pub fn new(cufft: CufftVersion) -> Self {
        Self { cufft, cufftmp: CufftmpState::Unknown, figures: BTreeMap::new(), work: Vec::new(), is_bundled: false }
    }

    /// The work area read for `plan`.
    pub fn work_area(&self, plan: &FftPlan) -> Option<WorkArea> {
        self.work.iter().find(|(read, _)| read == plan).map(|(_, area)| *area)
    }
}
