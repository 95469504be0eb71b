//! Decides which card a plan is for, and whose figures price it: the readings', the card's own
//! profile's, or borrowed ones.

use crate::{
    Catalog, Evidence, InputError, Readings, Span,
    cards::{self, Architecture, Card},
    catalog::Entry,
    estimate::Basis,
    plan::{Capacity, Target},
    profile::Library,
    readings::Figure,
    version::{ComputeCapability, CudaVersion, CufftVersion, TOOLKITS},
};

/// A plan's card, and the sources of its figures.
pub(super) struct Node<'a> {
    pub card: Card,
    pub basis: Basis,
    pub readings: Option<&'a Readings>,
    /// The releases that the plan may link, the likeliest first.
    pub versions: Vec<CufftVersion>,
    /// Whether `versions` only stand in for a toolkit that is not known.
    pub is_toolkit_unknown: bool,
    pub home: &'a Entry,
    catalog: &'a Catalog,
}

impl<'a> Node<'a> {
    pub fn new(target: &Target, catalog: &'a Catalog, readings: Option<&'a Readings>) -> Result<Self, InputError> {
        let pinned = target.profile.as_ref().and_then(|id| catalog.entry(id));
        let id = match target.card.as_deref().or(pinned.map(|entry| entry.card.id.as_str())) {
            Some(id) => id,
            None => target.cluster_card()?.unwrap_or(cards::DEFAULT),
        };
        let readings = readings.filter(|readings| readings.card.eq_ignore_ascii_case(id));
        let carried = readings.and_then(|readings| readings.basis.as_ref()).filter(|_| pinned.is_none());
        let mut card = match (pinned.filter(|entry| entry.card.id == id), catalog.card(id), readings) {
            (Some(entry), ..) => entry.card.clone(),
            (None, Ok(card), _) => card.clone(),
            (None, Err(_), Some(readings)) => Card {
                id: readings.card.clone(),
                name: carried.map_or(&readings.card, |basis| &basis.card_name).clone(),
                // No such architecture exists, so every table counts as borrowed.
                architecture: Architecture::Cuda(ComputeCapability(0, 0)),
                capacity: Span::default(),
            },
            (None, Err(error), None) => return Err(error),
        };
        let read = readings.and_then(|readings| readings.libraries.first()?.figures.get(&Figure::Capacity));
        card.capacity = read.map_or(card.capacity, |quote| quote.span);

        let said = target.said_cufft();
        let home = pinned.or_else(|| best_profile(catalog, &card, said));
        let home = home.ok_or_else(|| InputError::new("there is no profile to price with"))?;
        let own = home.file.profile().libraries.iter().map(|library| library.cufft);
        let mut versions = Vec::from_iter(said);
        if said.is_none() {
            let read = readings.iter().flat_map(|readings| &readings.libraries).map(|library| library.cufft);
            for version in read.chain(own.max()).chain(catalog.cufft_versions()) {
                if !versions.contains(&version) {
                    versions.push(version);
                }
            }
        }
        let basis = Basis {
            cufft: versions[0],
            ..carried.cloned().unwrap_or_else(|| Basis {
                card: card.id.clone(),
                card_name: card.name.clone(),
                profile: home.file.id().clone(),
                borrowed_from: (home.card.id != card.id).then(|| home.card.name.clone()),
                calibrated: home.file.day().to_owned(),
                cufft: versions[0],
            })
        };

        let is_toolkit_unknown = said.is_none() && target.cuda.is_some();
        Ok(Self { card, basis, readings, versions, is_toolkit_unknown, home, catalog })
    }

    /// The warnings and the notes that these sources call for.
    pub fn caveats(&self, target: &Target) -> (Vec<String>, Vec<String>) {
        let Self { card, basis, readings, home, catalog, .. } = self;
        let (said, is_missing) = (target.said_cufft(), target.profile.as_ref() != Some(home.file.id()));
        let (mut warnings, mut notes) = (Vec::new(), Vec::new());
        match &target.profile {
            Some(id) if is_missing && readings.is_some_and(|readings| readings.basis.is_some()) => notes.push(format!(
                "These are the sender's calibration figures, carried by the link: profile {} is not available here.",
                id.short()
            )),
            Some(id) if is_missing => warnings.push(format!(
                "Profile {} is not available here, so {} was used.",
                id.short(),
                basis.profile.short()
            )),
            Some(id) if home.is_retracted() => {
                warnings.push(format!("Profile {} has been retracted; choose a newer calibration.", id.short()))
            }
            _ => {}
        }
        if let Some(cluster) = target.preset()
            && let Some(usual) = cluster.card.as_ref().filter(|usual| **usual != card.id)
        {
            warnings.push(format!("{} has `{usual}` cards, but this plan is for the {}.", cluster.name, card.name));
        }
        if let Some(lender) = &basis.borrowed_from {
            warnings.push(format!(
                "The {} has no profile, so its figures are borrowed from the {lender} (profile {}) and bounded.",
                card.name,
                basis.profile.short()
            ));
        }
        let most = card.capacity.high();
        if let Some(given) = target.capacity.as_ref().map(Capacity::size).filter(|given| *given > most) {
            warnings.push(format!("The capacity given, {given}, is more than the {} has: {most}.", card.name));
        }
        // A link also carries figures for a release that its sender had no table for, and those are bounded.
        let is_read = readings.is_some_and(|readings| {
            let library = readings.libraries.iter().find(|library| Some(library.cufft) == said);
            let first_plan = library.and_then(|library| library.figures.get(&Figure::FirstPlan));
            readings.probed && library.is_some() || first_plan.is_some_and(|quote| quote.evidence != Evidence::Bounded)
        });
        if self.is_toolkit_unknown || said.is_some_and(|version| !catalog.has_cufft(version) && !is_read) {
            notes.push("This CUDA version's cuFFT has no table, so FFT ranges cover every measured release.".into());
        }
        if let Some(cufft @ CufftVersion(major, minor, _)) = target.cufft.filter(|_| !is_read)
            && CudaVersion(major, minor).cufft().is_some()
            && TOOLKITS.iter().all(|(_, known)| (known.0, known.1) != (major, minor))
        {
            warnings.push(format!(
                "No known toolkit ships cuFFT {cufft}. If you mean CUDA {major}.{minor}, set `cuda` instead."
            ));
        }
        (warnings, notes)
    }

    /// Whether the user has left the CUDA version open.
    pub fn is_version_open(&self) -> bool {
        self.versions.len() > 1 && !self.is_toolkit_unknown
    }

    /// Every measured library, those of the plan's own profile first.
    pub fn libraries(&self) -> impl Iterator<Item = (&'a Entry, &'a Library)> + use<'a> {
        let entries = std::iter::once(self.home).chain(self.catalog.current());
        entries.flat_map(|entry| entry.file.profile().libraries.iter().map(move |library| (entry, library)))
    }
}

/// The card's own profile, else one of its architecture, else any; with the wanted release if possible.
fn best_profile<'a>(catalog: &'a Catalog, card: &Card, wanted: Option<CufftVersion>) -> Option<&'a Entry> {
    catalog.current().min_by_key(|entry| {
        let versions = entry.file.profile().libraries.iter().map(|library| library.cufft);
        (
            entry.card.id != card.id,
            entry.card.architecture != card.architecture,
            entry.card.id != cards::DEFAULT,
            !versions.clone().any(|version| Some(version) == wanted),
            std::cmp::Reverse(versions.max()),
        )
    })
}
