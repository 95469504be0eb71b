//! The cards and profiles at hand.

use std::sync::{Arc, LazyLock};

use crate::{
    InputError, ProfileFile,
    cards::{self, Card},
    profile::{Library, ProfileId},
    version::{CufftVersion, USUAL},
};

/// The listed cards, the bundled profiles, and those that came from a hub or a file. Cheap to clone.
#[derive(Clone, Debug, PartialEq)]
pub struct Catalog {
    cards: Arc<Vec<Card>>,
    /// The preferred ones first.
    entries: Vec<Arc<CatalogEntry>>,
}

#[derive(Debug, PartialEq)]
pub(crate) struct CatalogEntry {
    pub card: Card,
    pub file: ProfileFile,
    pub is_bundled: bool,
    /// One for each of its libraries.
    table_ids: Vec<TableId>,
    standing: Preference,
}

/// The same for libraries that give the same work areas, so that only one of them need be asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TableId(usize);

/// How readily a profile is chosen, the readiest last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Preference {
    Retracted,
    /// Other processes may have disturbed its readings. Like a retracted one, it is used only where it is named.
    Unchecked,
    Quick,
    Full,
}

impl Catalog {
    /// The listed cards and the profiles in `profiles/`.
    pub fn bundled() -> Self {
        static BUNDLED: LazyLock<Catalog> = LazyLock::new(|| {
            let texts: &[&str] = include!(concat!(env!("OUT_DIR"), "/profiles.rs"));
            let mut catalog = Catalog { cards: Arc::new(cards::listed().collect()), entries: Vec::new() };
            for text in texts {
                catalog.insert(
                    ProfileFile::from_json(text).expect("a test reads every bundled profile"),
                    Preference::Full,
                    true,
                );
            }
            catalog
        });
        BUNDLED.clone()
    }

    /// Adds a profile. For its card, a full calibration is preferred to a quick one, then the newest.
    pub fn add(&mut self, file: ProfileFile) {
        let standing = match file.record() {
            record if !record.is_checked() => Preference::Unchecked,
            record if record.quick => Preference::Quick,
            _ => Preference::Full,
        };
        self.insert(file, standing, false);
    }

    /// Adds a profile that is used only by the plans and links that name it.
    pub fn add_retracted(&mut self, file: ProfileFile) {
        self.insert(file, Preference::Retracted, false);
    }

    fn insert(&mut self, file: ProfileFile, standing: Preference, is_bundled: bool) {
        // Every release of gridroom has the bundled facts, whoever measures them again.
        let same = self.entries.extract_if(.., |entry| entry.file.id() == file.id()).next();
        if let Some(bundled) = same.clone().filter(|same| same.is_bundled && standing == Preference::Unchecked) {
            return self.keep(bundled);
        }
        let is_bundled = is_bundled || same.as_ref().is_some_and(|same| same.is_bundled);
        let known = || self.entries.iter().flat_map(|entry| entry.libraries());
        let unused = known().map(|(_, TableId(id))| id + 1).max().unwrap_or(0);
        let id_of = |(library, new): (&Library, usize)| {
            known().find(|(other, _)| other.has_work_areas_of(library)).map_or(TableId(new), |(_, id)| id)
        };
        let table_ids = file.profile().libraries.iter().zip(unused..).map(id_of).collect();
        let card = cards::identify(&file.profile().device);
        self.keep(Arc::new(CatalogEntry { card, file, is_bundled, table_ids, standing }));
    }

    fn keep(&mut self, entry: Arc<CatalogEntry>) {
        self.entries.push(entry);
        self.entries.sort_by(|a, b| {
            (b.standing, &b.file.record().measured_at).cmp(&(a.standing, &a.file.record().measured_at))
        });
    }

    /// Every card, with its measured capacity where it has a profile.
    pub fn cards(&self) -> Vec<&Card> {
        let mut cards: Vec<&Card> = self.cards.iter().collect();
        for entry in self.current().rev() {
            match cards.iter_mut().find(|card| card.id == entry.card.id) {
                Some(card) => *card = &entry.card,
                None => cards.push(&entry.card),
            }
        }
        cards
    }

    /// The card with this id.
    ///
    /// # Errors
    /// If there is none; it suggests the near miss.
    pub fn card(&self, id: &str) -> Result<&Card, InputError> {
        self.find_card(id).ok_or_else(|| self.unknown_card(id))
    }

    pub(crate) fn find_card(&self, id: &str) -> Option<&Card> {
        let measured = self.current().map(|entry| &entry.card);
        let listed = measured.chain(self.cards.iter()).find(|card| card.id.eq_ignore_ascii_case(id));
        listed.or_else(|| Some(&self.current().find(|entry| entry.is_for(id))?.card))
    }

    pub(crate) fn unknown_card(&self, id: &str) -> InputError {
        let mut error = InputError::unknown("card", id, self.cards().iter().map(|card| card.id.as_str()));
        error.message += if error.message.ends_with('?') { " " } else { ". " };
        error.message += "To plan for a card that is not listed, give its memory with --capacity or `capacity`";
        error.at_key("card")
    }

    /// The profiles that can be chosen, the preferred ones first, each with its card.
    pub fn profiles(&self) -> impl Iterator<Item = (&Card, &ProfileFile)> {
        self.current().map(|entry| (&entry.card, &entry.file))
    }

    /// The profile with this name.
    pub fn profile(&self, id: &ProfileId) -> Option<&ProfileFile> {
        self.entry(id).map(|entry| &entry.file)
    }

    pub(crate) fn has_cufft(&self, version: CufftVersion) -> bool {
        self.current().any(|entry| entry.has_table_for(version))
    }

    pub(crate) fn entry(&self, id: &ProfileId) -> Option<&CatalogEntry> {
        self.entries.iter().map(Arc::as_ref).find(|entry| entry.file.id() == id)
    }

    pub(crate) fn current(&self) -> impl DoubleEndedIterator<Item = &CatalogEntry> + Clone {
        self.entries.iter().map(Arc::as_ref).filter(|entry| entry.standing > Preference::Unchecked)
    }
}

impl CatalogEntry {
    pub fn libraries(&self) -> impl Iterator<Item = (&Library, TableId)> {
        self.file.profile().libraries.iter().zip(self.table_ids.iter().copied())
    }

    /// Whether a plan that names this card means this profile's.
    pub fn is_for(&self, card: &str) -> bool {
        self.card.id.eq_ignore_ascii_case(card) || cards::own_id(&self.file.profile().device).eq_ignore_ascii_case(card)
    }

    /// Whether one of its tables holds for `release`.
    pub fn has_table_for(&self, release: CufftVersion) -> bool {
        self.file.profile().libraries.iter().any(|library| self.serves(library, release))
    }

    /// Whether its `library` was measured under `release`, or is known to stand for it.
    pub fn serves(&self, library: &Library, release: CufftVersion) -> bool {
        library.cufft == release || self.is_bundled && library.cufft == release.bundled_as()
    }

    /// Whether a plan that gives no version may expect `release` from it. Bundling a newer one moves no estimate.
    pub fn is_expected_to_run(&self, release: CufftVersion) -> bool {
        !self.is_bundled || release <= USUAL
    }

    pub fn is_retracted(&self) -> bool {
        self.standing == Preference::Retracted
    }
}
