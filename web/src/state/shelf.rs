//! The profiles that are not bundled: the hub's, and those that the user brought.

use std::rc::Rc;

use gridroom_model::{
    Catalog, ProfileFile,
    profile::ProfileId,
    wire::{Listing, Standing},
};

#[derive(Default)]
pub struct Shelf {
    pub dropped: Vec<Rc<ProfileFile>>,
    pub fetched: Vec<Rc<ProfileFile>>,
}

/// What is added to the bundled catalogue, in order, each with whether it is retracted.
pub type Stock = Vec<(Rc<ProfileFile>, bool)>;

impl Shelf {
    /// The hub's profiles that a plan pinned to `pinned` may need, and that have not been fetched.
    pub fn lacks<'a>(&self, listings: &'a [Listing], pinned: Option<&ProfileId>) -> Vec<&'a ProfileId> {
        let needed =
            listings.iter().filter(|listing| listing.standing == Standing::Current || Some(&listing.id) == pinned);
        needed.map(|listing| &listing.id).filter(|id| self.fetched.iter().all(|file| file.id() != *id)).collect()
    }

    pub fn stock(&self, listings: &[Listing], pinned: Option<&ProfileId>) -> Stock {
        let mut stock: Stock = self.dropped.iter().map(|file| (file.clone(), false)).collect();
        let bundled = Catalog::bundled();
        for Listing { id, standing, .. } in listings {
            let held = self.fetched.iter().chain(&self.dropped).find(|file| file.id() == id).cloned();
            match standing {
                Standing::Superseded if Some(id) != pinned => {}
                Standing::Current | Standing::Superseded => stock.extend(held.map(|file| (file, false))),
                Standing::Retracted(_) => {
                    let file = held.or_else(|| bundled.profile(id).cloned().map(Rc::new));
                    stock.extend(file.map(|file| (file, true)));
                }
            }
        }
        stock
    }
}

/// The bundled catalogue with `stock` added.
pub fn catalog(stock: impl IntoIterator<Item = (ProfileFile, bool)>) -> Catalog {
    let mut catalog = Catalog::bundled();
    for (file, is_retracted) in stock {
        if is_retracted { catalog.add_retracted(file) } else { catalog.add(file) }
    }
    catalog
}

/// Puts `file` in `files`, in place of an older record of the same profile.
pub fn put(files: &mut Vec<Rc<ProfileFile>>, file: Rc<ProfileFile>) {
    files.retain(|held| held.id() != file.id());
    files.push(file);
}
