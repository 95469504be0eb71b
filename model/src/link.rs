//! A plan in a URL's fragment, with enough calibration to give the sender's numbers anywhere.

use base64::{
    Engine, alphabet,
    engine::{GeneralPurpose, general_purpose::NO_PAD},
};
use miniz_oxide::{
    deflate::compress_to_vec_zlib,
    inflate::{TINFLStatus, decompress_to_vec_zlib_with_limit},
};
use serde::{Deserialize, Serialize};

use crate::{
    Bytes, Catalog, Estimate, Evidence, InputError, Overrides, Plan,
    estimate::{Basis, Lookups},
    figures::{FixedCost, LibraryFigures},
    limits,
    readings::{Carried, LinkFigures},
};

/// The version of the link format that this release writes.
pub const VERSION: u64 = 1;

/// More would make a link too long to send.
const MOST_FILE_WARNINGS: usize = 16;

/// Words that follow a link run into its last character. zlib knows where its own data ends.
const BASE64: GeneralPurpose = GeneralPurpose::new(&alphabet::URL_SAFE, NO_PAD.with_decode_allow_trailing_bits(true));

/// What a link holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Link {
    /// The sender's plan.
    pub plan: Plan,
    /// The sender's card and profile.
    pub basis: Basis,
    /// The figures that the sender's estimate used.
    pub figures: LinkFigures,
    /// The sender's expected total.
    pub total: Bytes,
    /// What reading the sender's input file gave cause to say.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub file_warnings: Vec<String>,
    /// What the sender varied in the plan.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sweep: Option<SweepRequest>,
}

/// A sweep as a user types it, and as a link carries it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SweepRequest {
    /// Each a [`crate::sweep::Axis`], the slowest first.
    pub vary: Vec<String>,
    /// Whether each row has its fewest GPUs.
    pub fit: bool,
}

/// A link made ready to estimate with, by [`Link::open`].
#[derive(Clone, Debug, PartialEq)]
pub struct Opened {
    /// The plan, pinned to the sender's card and profile unless it names no card or is swept.
    pub plan: Plan,
    /// The carried figures, where the receiver cannot get them from a profile.
    pub overrides: Option<Overrides>,
    /// A warning, if this release's formulas give another total than the sender saw.
    pub correction: Option<String>,
    /// Those of the sender's input file, which a link that is passed on keeps.
    pub file_warnings: Vec<String>,
    /// What the sender varied in the plan.
    pub sweep: Option<SweepRequest>,
}

impl Link {
    /// The link to `plan`, whose estimate is `estimate`.
    pub fn new(plan: &Plan, estimate: &Estimate) -> Self {
        let Lookups { is_probed, added_profiles, likeliest, any_release, .. } = estimate.lookups.clone();
        // Every receiver can work out what the bundled profiles say of the other releases.
        let others = any_release.filter(|_| !added_profiles.is_empty());
        let retracted = estimate.risks.iter().chain(&estimate.accepted).any(|risk| risk.id == "retracted_profile");
        let libraries = [likeliest].into_iter().chain(others).collect();
        let figures = LinkFigures {
            card: estimate.basis.card.clone(),
            probed: is_probed,
            libraries,
            profiles: added_profiles,
            retracted,
        };
        let (basis, total) = (estimate.basis.clone(), estimate.total.expected());
        Self { plan: plan.clone(), basis, figures, total, file_warnings: Vec::new(), sweep: None }
    }

    /// This link with the first few of the warnings that reading its plan's file gave.
    #[must_use]
    pub fn with_file_warnings(self, warnings: &[String]) -> Self {
        Self { file_warnings: warnings.iter().take(MOST_FILE_WARNINGS).cloned().collect(), ..self }
    }

    /// What follows the `#`: `v1.` and the URL-safe Base64 of zlib-compressed JSON.
    ///
    /// # Errors
    /// If the plan is so large that [`Link::parse`] would refuse its link.
    pub fn fragment(&self) -> Result<String, InputError> {
        let json = serde_json::json!(self).to_string();
        let fragment = format!("v{VERSION}.{}", BASE64.encode(compress_to_vec_zlib(json.as_bytes(), 9)));
        let within =
            limits::LINK_BYTES.check(json.len() as u64).and(limits::LINK_CHARACTERS.check(fragment.len() as u64));
        match within {
            Ok(_) => Ok(fragment),
            Err(cause) => Err(InputError::new(format!("this plan is too large for a link ({cause}); share its file"))),
        }
    }

    /// The address of this link on the page at `base`.
    ///
    /// # Errors
    /// As [`Link::fragment`].
    pub fn url(&self, base: &str) -> Result<String, InputError> {
        Ok(format!("{}#{}", base.split('#').next().unwrap_or(base), self.fragment()?))
    }

    /// Whether `text` is meant as a link, sound or not, rather than as a file's name or contents.
    pub fn is_meant(text: &str) -> bool {
        let text = text.trim_start_matches(is_wrapping);
        ["http://", "https://", "file://"].iter().any(|scheme| text.starts_with(scheme))
            || !text.trim_end().contains('\n') && version_and_body(text).is_some_and(|(_, body)| body.starts_with("eN"))
    }

    /// The address in `text`, if that is a hub's short link. Only its hub can say what it leads to.
    pub fn short(text: &str) -> Option<&str> {
        let address = text.trim_matches(|character: char| !character.is_ascii_alphanumeric());
        let (hub, code) = address.rsplit_once("/s/")?;
        let is_web = hub.starts_with("http://") || hub.starts_with("https://");
        (is_web && !hub.contains(['#', '?']) && code.bytes().all(|byte| byte.is_ascii_alphanumeric()))
            .then_some(address)
    }

    /// Reads an address or a bare fragment. What a mail client puts in or around it is ignored.
    ///
    /// # Errors
    /// If it is cut short, damaged, too long, or from a newer gridroom.
    pub fn parse(text: &str) -> Result<Self, InputError> {
        limits::INPUT_BYTES.check(text.len() as u64)?;
        // A mail filter's own address holds the link with its `#` escaped.
        let text = text.replace(is_wrapping, "").replace("%23", "#");
        let (version, body) = version_and_body(&text).ok_or_else(|| {
            InputError::new(
                "this link holds no plan: the part from `#v1.` on is missing. \
                 If it is a short link, open it in a browser and copy the address that it leads to",
            )
        })?;
        if version != VERSION {
            return Err(InputError::other_format("link", version, VERSION));
        }
        let length = body.find(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '_').unwrap_or(body.len());
        limits::LINK_CHARACTERS.check((format!("v{VERSION}.").len() + length) as u64)?;
        let damaged = || InputError::new("this link is cut short or damaged; ask for it again, and copy all of it");
        // One character is not yet a byte.
        let packed = BASE64.decode(&body[..length - usize::from(length % 4 == 1)]).map_err(|_| damaged())?;
        let most = limits::LINK_BYTES.most;
        let json = decompress_to_vec_zlib_with_limit(&packed, most as usize).map_err(|error| match error.status {
            TINFLStatus::HasMoreOutput => InputError::new(format!(
                "this link unpacks to more than the limit of {most} bytes; ask for the plan's file"
            )),
            _ => damaged(),
        })?;
        serde_json::from_str(str::from_utf8(&json).map_err(|_| damaged())?)
            .map_err(|error| InputError::new(format!("this link's plan cannot be read: {error}")))
    }

    /// Recomputes the link with the receiver's catalogue.
    ///
    /// # Errors
    /// If its plan cannot be estimated.
    pub fn open(self, catalog: &Catalog) -> Result<Opened, InputError> {
        let Self { mut plan, basis, figures, total, mut file_warnings, sweep } = self;
        file_warnings.truncate(MOST_FILE_WARNINGS);
        let target = &plan.target;
        let is_named = target.card.is_some() || target.profile.is_some() || target.known_cluster().is_some();
        let has_profile = catalog.profile(&basis.profile).is_some();
        // A card that the sender left open stays so, unless it would get another profile here.
        let differs = || {
            crate::estimate(&plan, catalog, None).is_ok_and(|own| own.basis.card == basis.card && own.basis != basis)
        };
        // A sweep's rows choose their own profiles, as they did for its sender.
        let is_free = || sweep.is_some() && crate::estimate(&plan, catalog, None).is_ok_and(|own| own.basis == basis);
        if is_named && !is_free() || has_profile && differs() {
            (plan.target.card, plan.target.profile) = (Some(basis.card.clone()), Some(basis.profile.clone()));
        }
        // So that the plan still says how large its card is when it is saved without the link.
        if plan.target.capacity.is_none() && !has_profile && catalog.find_card(&basis.card).is_none() {
            let capacity = figures.libraries.first().and_then(|library| library.figures.get(&FixedCost::Capacity));
            plan.target.capacity =
                capacity.map(|known_size| format!("{}B", known_size.span.low().get()).try_into()).transpose()?;
        }
        let is_needed = figures.probed || figures.retracted || !has_profile || !figures.follow_from(catalog);
        let overrides = is_needed.then_some(Overrides::Link(Carried { basis, figures }));
        let now = crate::estimate(&plan, catalog, overrides.as_ref())?.total.expected();
        let correction = (now != total).then(|| {
            let difference = now.distance(total);
            format!("The link's sender saw {total}. This release's formulas give {now}, a difference of {difference}.")
        });
        Ok(Opened { plan, overrides, correction, file_warnings, sweep })
    }
}

impl LinkFigures {
    /// Whether `catalog` has every profile and table that they came from.
    fn follow_from(&self, catalog: &Catalog) -> bool {
        let had_table = |library: &&LibraryFigures| {
            library
                .figures
                .iter()
                .any(|(figure, known_size)| !figure.is_the_cards() && known_size.evidence != Evidence::Bounded)
        };
        self.profiles.iter().all(|id| catalog.profile(id).is_some())
            && self.libraries.iter().filter(had_table).all(|library| catalog.has_cufft(library.cufft))
    }
}

/// What mail, chat and editors put around a link, or into one that they wrap or quote.
fn is_wrapping(character: char) -> bool {
    character.is_whitespace() || "\u{feff}<>(\"'`“”‘’".contains(character)
}

/// Those of the last link in `text`.
fn version_and_body(text: &str) -> Option<(u64, &str)> {
    text.rsplit('#').find_map(|fragment| {
        let (version, body) = fragment.trim_start_matches(is_wrapping).strip_prefix('v')?.split_once('.')?;
        Some((version.parse().ok()?, body))
    })
}
