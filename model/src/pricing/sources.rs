//! Decides which card a plan is for, and which profiles and tables may speak for it.
//!
//! A profile that a user adds narrows only its own card and release. For any other it can only widen the range.

use crate::{
    Catalog, InputError, Overrides, Span,
    cards::{self, Architecture, Card},
    catalog::{CatalogEntry, TableId},
    clusters::Cluster,
    estimate::{Basis, Doubt},
    figures::FixedCost,
    plan::Target,
    profile::{Library, ProfileId},
    readings::Carried,
    version::{CufftVersion, OLDEST_COVERED, Releases},
};

/// One release's table and costs, with the profile that holds them.
#[derive(Clone, Copy)]
pub(super) struct MeasuredLibrary<'a> {
    pub entry: &'a CatalogEntry,
    pub library: &'a Library,
    pub table_id: TableId,
}

/// A plan's card, and the sources of its figures.
pub(super) struct Sources<'a> {
    pub target: &'a Target,
    pub card: Card,
    /// How many of them the run takes.
    pub cards: u32,
    pub basis: Basis,
    /// Those that hold for this card.
    pub overrides: Option<&'a Overrides>,
    pub releases: Releases,
    /// The profile that gives the driver's figures.
    pub main_profile: &'a CatalogEntry,
    /// The table behind the expected value.
    pub nearest: MeasuredLibrary<'a>,
    /// Those that a range must cover where `nearest` is not the plan's own.
    pub tables: Vec<MeasuredLibrary<'a>>,
}

impl<'a> Sources<'a> {
    pub fn new(
        target: &'a Target,
        cards: u32,
        catalog: &'a Catalog,
        overrides: Option<&'a Overrides>,
    ) -> Result<Self, InputError> {
        let pinned = target.profile.as_ref().and_then(|id| catalog.entry(id));
        let id = card_id(target, pinned)?;
        let overrides = overrides.filter(|overrides| overrides.card().eq_ignore_ascii_case(id));
        let carried = overrides.and_then(Overrides::carried).filter(|_| pinned.is_none());
        let card = match pinned.filter(|entry| entry.is_for(id)).map(|entry| &entry.card).or(catalog.find_card(id)) {
            Some(card) => card.clone(),
            None => unlisted(id, target, overrides).ok_or_else(|| catalog.unknown_card(id))?,
        };

        let releases = Releases::of(target.cufft, target.cuda);
        let named_release = match releases {
            Releases::One(release) => Some(release),
            Releases::Open { likeliest, .. } => likeliest,
        };
        let no_profile = || InputError::new("there is no profile to price with");
        let main_profile = pinned.or_else(|| best_profile(catalog, &card, named_release)).ok_or_else(no_profile)?;
        let tables = tables_for(&card, main_profile, catalog, releases);
        let given = overrides.and_then(|overrides| Some(overrides.libraries().first()?.cufft));
        let newest = |is_wanted: &dyn Fn(&MeasuredLibrary) -> bool| {
            let usable = tables.iter().filter(|table| is_wanted(table) && card.is_supported_by(table.library.cufft));
            let usual = usable.filter(|MeasuredLibrary { entry, library, .. }| entry.is_expected_to_run(library.cufft));
            usual.map(|table| table.library.cufft).max()
        };
        let cufft = named_release
            .or(given.filter(|given| card.is_supported_by(*given)))
            .or_else(|| newest(&|table| std::ptr::eq(table.entry, main_profile)))
            .or_else(|| newest(&|table| table.entry.is_bundled))
            .unwrap_or(OLDEST_COVERED);
        let nearest = tables.iter().copied().min_by_key(|table| {
            (
                table.entry.card.architecture != card.architecture,
                !table.is_own(&card, cufft),
                table.library.cufft.distance(cufft),
                !table.speaks_for(&card),
            )
        });
        let nearest = nearest.ok_or_else(no_profile)?;

        let own = || Basis {
            card: card.id.clone(),
            card_name: card.name.clone(),
            profile: main_profile.file.id().clone(),
            borrowed_from: (main_profile.card.id != card.id).then(|| main_profile.card.name.clone()),
            calibrated: main_profile.file.day().to_owned(),
            cufft,
        };
        let senders = |Carried { basis, .. }: &Carried| Basis {
            card: card.id.clone(),
            card_name: card.name.clone(),
            cufft,
            ..basis.clone()
        };
        let basis = carried.map_or_else(own, senders);
        Ok(Self { target, card, cards, basis, overrides, releases, main_profile, nearest, tables })
    }

    /// Whether the driver's figures were measured on this kind of card, with nothing to disturb them.
    pub fn has_own_profile(&self) -> bool {
        self.main_profile.card.id == self.card.id && self.main_profile.file.record().is_checked()
    }

    /// Whether `nearest` holds for the likeliest release, on this architecture.
    pub fn has_own_table(&self) -> bool {
        self.nearest.is_own(&self.card, self.basis.cufft)
    }

    /// Whether the plan may link other releases than the likeliest.
    pub fn is_open(&self) -> bool {
        matches!(self.releases, Releases::Open { .. })
    }

    pub fn is_amd(&self) -> bool {
        self.card.architecture == Architecture::Amd
    }

    /// What would settle a figure that is borrowed. The agent does not run on AMD cards.
    pub fn borrowing_doubt(&self) -> Option<Doubt> {
        match self.card.architecture {
            Architecture::Cuda(_) => Some(Doubt::Profile),
            Architecture::Unknown if self.target.card.is_none() => Some(Doubt::Key("card".into())),
            Architecture::Unknown => Some(Doubt::Profile),
            Architecture::Amd => None,
        }
    }

    /// The profiles among these that not every gridroom has.
    pub fn added_profiles(&self) -> Vec<ProfileId> {
        let added = self.tables.iter().filter(|table| !table.entry.is_bundled).map(|table| table.entry.file.id());
        let carried = self.overrides.and_then(Overrides::carried).into_iter();
        let carried = carried.flat_map(|carried| carried.figures.profiles.iter().chain([&carried.basis.profile]));
        let mut ids: Vec<_> = added.chain(carried).cloned().collect();
        ids.sort_unstable();
        ids.dedup();
        ids
    }
}

impl MeasuredLibrary<'_> {
    pub fn is_checked(&self) -> bool {
        self.entry.file.record().is_checked()
    }

    fn is_own(&self, card: &Card, release: CufftVersion) -> bool {
        self.entry.serves(self.library, release) && self.speaks_for(card)
    }

    /// Whether it may narrow a range of `card`.
    fn speaks_for(&self, card: &Card) -> bool {
        self.entry.card.architecture == card.architecture && (self.entry.is_bundled || self.entry.card.id == card.id)
    }
}

/// # Errors
/// If what should say which card it is does not. The default card could give a false "fits".
fn card_id<'a>(target: &'a Target, pinned: Option<&'a CatalogEntry>) -> Result<&'a str, InputError> {
    let named = target.card.as_deref().or(pinned.map(|entry| entry.card.id.as_str()));
    match (named.or(target.known_cluster().map(|cluster| &*cluster.card)), &target.cluster, &target.profile) {
        (Some(id), ..) => Ok(id),
        _ if target.capacity.is_some() => Ok(cards::UNNAMED),
        (None, Some(cluster), _) => Err(Cluster::unknown(cluster.name())),
        (None, None, Some(profile)) => Err(InputError::new(format!(
            "profile {} is not available here, and nothing else says which card this plan is for; \
             give the profile's file, or set `card` or `capacity`",
            profile.short()
        ))
        .at_key("profile")),
        (None, None, None) => Ok(cards::DEFAULT),
    }
}

/// A card that is not in the catalogue, if something says how large it is.
fn unlisted(id: &str, target: &Target, overrides: Option<&Overrides>) -> Option<Card> {
    let read = overrides.and_then(|overrides| overrides.libraries().first()?.figures.get(&FixedCost::Capacity));
    let capacity = read.map(|read| read.span).or(target.given_capacity(id).map(Span::from))?;
    let name = match overrides.and_then(Overrides::carried) {
        _ if id == cards::UNNAMED => "unnamed card",
        Some(carried) => &carried.basis.card_name,
        None => id,
    };
    Some(Card::unlisted(id, name, capacity))
}

/// The card's own profile, else a bundled one; with the wanted release if possible.
fn best_profile<'a>(catalog: &'a Catalog, card: &Card, wanted: Option<CufftVersion>) -> Option<&'a CatalogEntry> {
    catalog.current().filter(|entry| entry.is_bundled || entry.card.id == card.id).min_by_key(|entry| {
        let versions = entry.file.profile().libraries.iter().map(|library| library.cufft);
        let usable =
            versions.clone().filter(|version| card.is_supported_by(*version) && entry.is_expected_to_run(*version));
        (
            entry.card.id != card.id,
            entry.card.architecture != card.architecture,
            entry.card.id != cards::DEFAULT,
            !versions.clone().any(|version| Some(version) == wanted),
            !wanted.is_some_and(|wanted| entry.has_table_for(wanted)),
            std::cmp::Reverse(usable.max()),
        )
    })
}

/// Those of `main_profile` first, then the bundled ones and the added ones that say something of this card.
fn tables_for<'a>(
    card: &Card,
    main_profile: &'a CatalogEntry,
    catalog: &'a Catalog,
    releases: Releases,
) -> Vec<MeasuredLibrary<'a>> {
    let of = |entry: &'a CatalogEntry| {
        entry.libraries().map(move |(library, table_id)| MeasuredLibrary { entry, library, table_id })
    };
    let is_relevant = |MeasuredLibrary { entry, library, .. }: &MeasuredLibrary| {
        let is_alike = [card, &main_profile.card].iter().any(|card| card.architecture == entry.card.architecture);
        let is_covered = library.cufft >= releases.oldest().min(OLDEST_COVERED);
        entry.is_bundled || is_covered && (entry.card.id == card.id || is_alike && library.table.is_full())
    };
    let others = catalog.current().filter(|entry| !std::ptr::eq(*entry, main_profile));
    of(main_profile).chain(others.flat_map(of).filter(is_relevant)).collect()
}
