//! What the user has brought to this browser, and the profiles that price a document.

use std::rc::Rc;

use gridroom_model::{
    Catalog, ProfileFile,
    plan::Target,
    profile::ProfileId,
    wire::{Listing, Standing},
};

use crate::{Same, hub::KnownHub};

/// What the browser remembers between visits.
#[derive(Clone, Default)]
pub struct Kept {
    pub profiles: Vec<Rc<ProfileFile>>,
    pub clusters: Vec<Target>,
}

/// A change to what is [`Kept`].
#[derive(Clone)]
pub enum Keeping {
    Profile(Rc<ProfileFile>),
    ForgetProfile(ProfileId),
    Cluster(Target),
    ForgetCluster(String),
}

impl Kept {
    pub fn apply(&mut self, keeping: &Keeping) {
        match keeping {
            Keeping::Profile(file) => put(&mut self.profiles, file.clone()),
            Keeping::ForgetProfile(id) => self.profiles.retain(|file| file.id() != id),
            Keeping::Cluster(own) => {
                self.clusters.retain(|other| other.cluster_name() != own.cluster_name());
                self.clusters.push(own.clone());
            }
            Keeping::ForgetCluster(name) => self.clusters.retain(|own| own.cluster_name() != Some(name)),
        }
    }

    pub(crate) fn cluster(&self, name: &str) -> Option<&Target> {
        self.clusters.iter().find(|own| own.cluster_name() == Some(name))
    }
}

/// Puts `file` in `files`, in place of an older record of the same profile.
pub(crate) fn put(files: &mut Vec<Rc<ProfileFile>>, file: Rc<ProfileFile>) {
    files.retain(|held| held.id() != file.id());
    files.push(file);
}

/// The profiles for one document: the bundled ones, the user's, the hub's current ones, and any that it names.
pub struct ProfileSet {
    /// Those that are not bundled.
    pub(crate) files: Vec<Same<ProfileFile>>,
    /// Each with its reason.
    pub(crate) retracted: Vec<(ProfileId, String)>,
    catalog: Catalog,
}

impl ProfileSet {
    /// It is `earlier` itself where that is the same, so that a change is quick to tell.
    pub(crate) fn new(kept: &Kept, hub: &KnownHub, named: Option<&ProfileId>, earlier: Option<&Rc<Self>>) -> Rc<Self> {
        let of_hub = hub.needed(named).filter_map(|id| hub.fetched.iter().find(|file| file.id() == id));
        let files: Vec<_> = kept.profiles.iter().chain(of_hub).cloned().map(Same).collect();
        let retraction = |Listing { id, standing, .. }: &Listing| match standing {
            Standing::Retracted(reason) => Some((id.clone(), reason.clone())),
            Standing::Current | Standing::Superseded => None,
        };
        let retracted: Vec<_> = hub.listings().iter().filter_map(retraction).collect();
        match earlier.filter(|earlier| earlier.files == files && earlier.retracted == retracted) {
            Some(earlier) => earlier.clone(),
            None => {
                let catalog = catalog(&mut files.iter().map(|file| ProfileFile::clone(file)), &retracted);
                Rc::new(Self { files, retracted, catalog })
            }
        }
    }

    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    pub(crate) fn retraction(&self, id: &ProfileId) -> Option<&str> {
        self.retracted.iter().find(|(retracted, _)| retracted == id).map(|(_, reason)| reason.as_str())
    }
}

/// The bundled catalogue with `files` added.
pub(crate) fn catalog(files: &mut dyn Iterator<Item = ProfileFile>, retracted: &[(ProfileId, String)]) -> Catalog {
    let mut catalog = Catalog::bundled();
    files.for_each(|file| catalog.add(file));
    for (id, _) in retracted {
        if let Some(file) = catalog.profile(id).cloned() {
            catalog.add_retracted(file);
        }
    }
    catalog
}
