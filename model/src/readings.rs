//! What a probe read on a node, and the figures that take the place of a profile's.

use serde::{Deserialize, Serialize, ser::SerializeStruct};

use crate::{InputError, Plan, estimate::Basis, figures::LibraryFigures, profile::ProfileId};

/// What a probe read for one plan on one card.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Readings {
    /// The id of the card.
    pub card: String,
    /// The figures under the node's library.
    pub libraries: Vec<LibraryFigures>,
}

/// The protocol gives them the form of a link's figures.
impl Serialize for Readings {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_struct("Readings", 3)?;
        object.serialize_field("card", &self.card)?;
        object.serialize_field("probed", &true)?;
        object.serialize_field("libraries", &self.libraries)?;
        object.end()
    }
}

impl Readings {
    /// `plan` with the card and the library that it left open set to the probed ones.
    ///
    /// # Errors
    /// If the plan names another card or library, for which these readings do not hold.
    pub fn settle(&self, plan: &Plan) -> Result<Plan, InputError> {
        let mut plan = plan.clone();
        let target = &mut plan.target;
        let cufft = self.libraries.first().ok_or_else(|| InputError::new("the probe read nothing"))?.cufft;
        let named = target.card.as_deref().or(target.known_cluster().map(|cluster| &*cluster.card));
        if let Some(card) = named.filter(|card| !card.eq_ignore_ascii_case(&self.card)) {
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

/// Figures that are used in place of a profile's, and never change it.
///
/// They lapse when the plan's card changes, and a work area lapses when its shape does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Overrides {
    /// Read on a node at this user's request.
    Probe(Readings),
    /// Somebody else's word.
    Link(Carried),
}

impl Overrides {
    /// The id of the card that they hold for.
    pub fn card(&self) -> &str {
        match self {
            Self::Probe(readings) => &readings.card,
            Self::Link(carried) => &carried.figures.card,
        }
    }

    /// Whether a probe gave some of them, so that no profile can replace them.
    pub fn is_probed(&self) -> bool {
        match self {
            Self::Probe(_) => true,
            Self::Link(carried) => carried.figures.probed,
        }
    }

    /// What a link brought, if they are a link's.
    pub fn carried(&self) -> Option<&Carried> {
        match self {
            Self::Probe(_) => None,
            Self::Link(carried) => Some(carried),
        }
    }

    /// The figures under each library, the likeliest first.
    pub fn libraries(&self) -> &[LibraryFigures] {
        match self {
            Self::Probe(readings) => &readings.libraries,
            Self::Link(carried) => &carried.figures.libraries,
        }
    }
}

/// The figures in a link.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LinkFigures {
    /// The id of the card that they hold for.
    pub card: String,
    /// Whether a probe gave some of them, so that no profile can replace them.
    pub probed: bool,
    /// Those under the likeliest release, then any that the range must cover too.
    pub libraries: Vec<LibraryFigures>,
    /// The profiles behind them that are not bundled.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub profiles: Vec<ProfileId>,
    /// Whether the sender knew their profile to be retracted.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub retracted: bool,
}

/// What a link's receiver prices with, who cannot work the figures out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Carried {
    /// The sender's card and profile.
    pub basis: Basis,
    /// The sender's figures.
    pub figures: LinkFigures,
}
