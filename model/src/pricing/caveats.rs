//! What must be said of a plan's card, libraries and sources, apart from sizes and contradictions.

use super::{library_costs::LibraryCosts, priced::Unpriced, sources::Sources};
use crate::{
    Assumption, Estimate, Overrides, Risk,
    cards::{self, Market},
    demand::{Allocator, Event, Handle, Job, Size},
    fft::{FftPlan, Kernels, WorkArea},
    figures::CufftmpState,
    version::{ComputeCapability, CufftVersion, OLDEST_COVERED, Releases},
};

/// That of CUDA 11.0.
const FIRST_FOR_CUFFTMP: CufftVersion = CufftVersion(10, 2, 1);

impl Sources<'_> {
    /// Why nothing can run with this card and toolkit, if that is so.
    pub(super) fn dropped_support(&self) -> Option<String> {
        let is_dropped = !self.card.is_supported_by(self.releases.oldest());
        is_dropped
            .then(|| format!("CUDA 13 no longer supports the {}. Build with CUDA 12.9 or earlier.", self.card.name))
    }

    /// Adds what is not known of `job` on an AMD card.
    ///
    /// # Errors
    /// If it needs a library that only NVIDIA's cards have.
    pub(super) fn check_vendor(&self, job: &mut Job) -> Result<(), String> {
        let any = |is_wanted: fn(&Event) -> bool| {
            self.is_amd() && job.ranks.iter().flat_map(|demand| &demand.events).any(is_wanted)
        };
        if any(|event| {
            matches!(event, Event::Plan(FftPlan::Cufftmp(..)) | Event::Take { allocator: Allocator::Symmetric, .. })
        }) {
            return Err(format!("cuFFTMp and NVSHMEM need CUDA, and the {} is an AMD card.", self.card.name));
        }
        if any(|event| matches!(event, Event::Open(Handle::Nccl(_)) | Event::Take { size: Size::PossibleNccl(_), .. }))
        {
            job.risks.push(Risk::new("rccl", "RCCL's own memory is not known, so NCCL's stands in for it."));
        }
        Ok(())
    }

    /// Adds what these sources call for, whatever the job.
    pub(super) fn add_caveats(&self, estimate: &mut Estimate) {
        let Self { target, card, basis, main_profile, .. } = self;
        let (warnings, notes) = (&mut estimate.warnings, &mut estimate.notes);
        let is_carried = matches!(self.overrides, Some(Overrides::Link(_)));
        if is_carried {
            notes.push(
                "These are the sender's figures, carried by the link. They were not measured or checked here.".into(),
            );
        }
        if let Some(id) = target.profile.as_ref().filter(|id| *id != main_profile.file.id() && !is_carried) {
            let (named, used) = (id.short(), basis.profile.short());
            warnings.push(format!("Profile {named} is not available here, so {used} was used."));
        }
        if let Some(lender) = &basis.borrowed_from {
            warnings.push(format!(
                "The {} has no profile, so its figures are borrowed from the {lender} (profile {}) and bounded.",
                card.name,
                basis.profile.short()
            ));
        } else if !main_profile.file.record().is_checked() {
            notes.push("This profile's readings were not checked against other processes, so they are bounded.".into());
        }
        if let Some((cufft, cuda)) = target.cufft.and_then(|cufft| Some((cufft, cufft.as_mistaken_toolkit()?)))
            && !self.has_own_table()
            && self.overrides.is_none()
        {
            warnings
                .push(format!("No known toolkit ships cuFFT {cufft}. If you mean CUDA {cuda}, set `cuda` instead."));
        }
        if target.card.is_none() && target.profile.is_none() && target.cluster.is_none() && card.id == cards::DEFAULT {
            estimate.assumptions.push(Assumption::new("card", &card.id));
        }
    }

    pub(super) fn reason(&self, unpriced: Unpriced) -> String {
        match unpriced {
            Unpriced::Refused(plan) => self.refusal(&plan),
            Unpriced::PastLimit(error) => format!("There is too much to price: {error}."),
        }
    }

    /// Why `plan` will not run, now that the plan's own library has refused it.
    fn refusal(&self, plan: &FftPlan) -> String {
        let accepting =
            self.tables.iter().filter(|table| table.library.work_area(plan, Kernels::All) != WorkArea::Refused);
        let accepting = accepting.max_by_key(|table| table.library.cufft);
        let other = accepting.map(|table| format!(" cuFFT {} accepts it.", table.library.cufft)).unwrap_or_default();
        format!(
            "cuFFT {} refuses the plan {plan}.{other} Lengths whose prime factors are at most 127 avoid this.",
            self.basis.cufft
        )
    }
}

impl LibraryCosts<'_> {
    /// Adds what the lookups for `job` have shown.
    pub(super) fn add_caveats(&self, job: &mut Job) {
        let Sources { card, target, .. } = self.sources;
        if let Some((plan, release)) = self.maybe_refused {
            let refuses = format!("cuFFT {release} refuses the plan {plan}");
            job.risks.push(match self.sources.is_open() {
                true => Risk::new("fft_refused", format!("{refuses}, and may be the one that the code links."))
                    .settled_by("cuda"),
                false => Risk::new(
                    "fft_refused",
                    format!("{refuses}, and yours has no table for this card. `--probe` asks it."),
                ),
            });
        }
        if let Some(figure) = &self.impossible {
            let message =
                format!("The link gives {figure}, which the {} cannot have, so that was not used.", card.name);
            job.risks.push(Risk::new("impossible_figure", message));
        }

        let needs_nvshmem = |event: &Event| {
            matches!(event, Event::Plan(FftPlan::Cufftmp(..)) | Event::Take { allocator: Allocator::Symmetric, .. })
        };
        let user = job.ranks.iter().find(|demand| demand.events.iter().any(needs_nvshmem));
        let is_too_old = card.capability().is_some_and(|capability| capability < ComputeCapability(7, 0));
        match (user.map(|demand| demand.without_cufftmp.is_some()), self.cufftmp()) {
            (Some(true), CufftmpState::Fails) => job
                .notes
                .push("cuFFTMp made no plan on this kind of node, so the code's plain cuFFT path is expected.".into()),
            (Some(false), CufftmpState::Fails) => job.risks.push(Risk::new(
                "cufftmp_fails",
                "cuFFTMp made no plan on this kind of node when it was tried, and this run needs it.",
            )),
            (Some(false), _) if card.market == Market::Desktop || is_too_old => {
                let message = format!(
                    "This run needs cuFFTMp or NVSHMEM, which NVIDIA supports only on data-centre cards from Volta on, not on the {}.",
                    card.name
                );
                job.risks.push(Risk::new("cufftmp_unsupported_card", message).settled_by("card"));
            }
            (Some(false), _) if self.sources.basis.cufft < FIRST_FOR_CUFFTMP => {
                let message = "This run needs cuFFTMp or NVSHMEM, and no toolkit before CUDA 11 is known to run them.";
                job.risks.push(Risk::new("cuda_before_cufftmp", message).settled_by("cuda"));
            }
            _ => {}
        }

        if self.has_used_a_library() && self.sources.is_amd() {
            job.notes.push(
                "rocFFT has not been measured, so each work area's range covers all that its plan could take.".into(),
            );
        } else if self.has_used_a_library() && !self.is_measured() {
            let cufft = self.sources.basis.cufft;
            job.notes.push(match self.sources.releases {
                Releases::Open { .. } if target.cuda.is_none() => {
                    "No CUDA version is given, so the range covers CUDA 11.8 and later.".into()
                }
                Releases::Open { .. } => "This version does not say which toolkit the code links, so the range covers several.".into(),
                _ if cufft < OLDEST_COVERED => {
                    format!("cuFFT {cufft} has no table, and releases this old took a copy of the data or more for each plan.")
                }
                _ => format!("cuFFT {cufft} has no table for this card, so FFT ranges cover every measured release."),
            });
        }
    }
}
