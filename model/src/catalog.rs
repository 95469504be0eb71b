//! The cards and profiles at hand.

use std::sync::{Arc, LazyLock};

use crate::{
    InputError, ProfileFile,
    cards::{self, Card},
    profile::ProfileId,
    version::CufftVersion,
};

/// The listed cards, the bundled profiles, and those that came from a hub or a file. Cheap to clone.
#[derive(Clone, Debug, PartialEq)]
pub struct Catalog {
    cards: Arc<Vec<Card>>,
    /// The preferred ones first.
    entries: Vec<Arc<Entry>>,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Entry {
    pub card: Card,
    pub file: ProfileFile,
    pub is_bundled: bool,
    standing: Standing,
}

/// How readily a profile is chosen, the readiest last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    Retracted,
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
                    Standing::Full,
                    true,
                );
            }
            catalog
        });
        BUNDLED.clone()
    }

    /// Adds a profile. For its card, a full calibration is preferred to a quick one, then the newest.
    pub fn add(&mut self, file: ProfileFile) {
        let standing = if file.record().quick { Standing::Quick } else { Standing::Full };
        self.insert(file, standing, false);
    }

    /// Adds a profile that is used only by the plans and links that name it.
    pub fn add_retracted(&mut self, file: ProfileFile) {
        self.insert(file, Standing::Retracted, false);
    }

    fn insert(&mut self, file: ProfileFile, standing: Standing, is_bundled: bool) {
        self.entries.retain(|entry| entry.file.id() != file.id());
        self.entries.push(Arc::new(Entry {
            card: cards::identify(&file.profile().device),
            file,
            is_bundled,
            standing,
        }));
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
        let found = self
            .current()
            .map(|entry| &entry.card)
            .chain(self.cards.iter())
            .find(|card| card.id.eq_ignore_ascii_case(id));
        found.ok_or_else(|| {
            InputError::unknown("card", id, self.cards().iter().map(|card| card.id.as_str())).at_key("card")
        })
    }

    /// The profiles that can be chosen, the preferred ones first, each with its card.
    pub fn profiles(&self) -> impl Iterator<Item = (&Card, &ProfileFile)> {
        self.current().map(|entry| (&entry.card, &entry.file))
    }

    /// The profile with this name.
    pub fn profile(&self, id: &ProfileId) -> Option<&ProfileFile> {
        self.entry(id).map(|entry| &entry.file)
    }

    /// The cuFFT releases that some profile has measured, newest first.
    pub fn cufft_versions(&self) -> Vec<CufftVersion> {
        let mut versions: Vec<_> =
            self.current().flat_map(|entry| &entry.file.profile().libraries).map(|library| library.cufft).collect();
        versions.sort_unstable_by(|a, b| b.cmp(a));
        versions.dedup();
        versions
    }

    pub(crate) fn has_cufft(&self, version: CufftVersion) -> bool {
        self.cufft_versions().contains(&version)
    }

    pub(crate) fn entry(&self, id: &ProfileId) -> Option<&Entry> {
        self.entries.iter().map(Arc::as_ref).find(|entry| entry.file.id() == id)
    }

    pub(crate) fn current(&self) -> impl DoubleEndedIterator<Item = &Entry> + Clone {
        self.entries.iter().map(Arc::as_ref).filter(|entry| entry.standing != Standing::Retracted)
    }
}

impl Entry {
    pub fn is_retracted(&self) -> bool {
        self.standing == Standing::Retracted
    }
}
