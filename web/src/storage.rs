//! What the browser remembers, unless it is set not to.

use std::rc::Rc;

use gloo::utils::window;
use gridroom_model::{ProfileFile, wire};
use gridroom_state::profile_set::{Keeping, Kept};
use web_sys::Storage;

#[derive(Clone, Copy)]
pub enum StorageSlot {
    /// The profiles that were dropped on the page, one to a line.
    Profiles,
    Clusters,
    Theme,
    /// The hub's tokens last until the tab is closed.
    ReadToken,
    MeasureToken,
}

impl StorageSlot {
    fn place(self) -> Option<(Storage, &'static str)> {
        let (storage, key) = match self {
            Self::Profiles => (window().local_storage(), "gridroom.profiles"),
            Self::Clusters => (window().local_storage(), "gridroom.clusters"),
            Self::Theme => (window().local_storage(), "gridroom.theme"),
            Self::ReadToken => (window().session_storage(), "gridroom.token"),
            Self::MeasureToken => (window().session_storage(), "gridroom.measure-token"),
        };
        Some((storage.ok()??, key))
    }

    pub fn get(self) -> Option<String> {
        let (storage, key) = self.place()?;
        storage.get_item(key).ok()?.filter(|text| !text.is_empty())
    }

    /// Says whether it will be remembered.
    pub fn set(self, text: &str) -> bool {
        self.place().is_some_and(|(storage, key)| storage.set_item(key, text).is_ok())
    }
}

pub fn kept() -> Kept {
    let profiles = StorageSlot::Profiles.get().unwrap_or_default();
    Kept {
        profiles: profiles.lines().filter_map(|line| ProfileFile::from_json(line).ok().map(Rc::new)).collect(),
        clusters: StorageSlot::Clusters.get().and_then(|text| wire::read(&text).ok()).unwrap_or_default(),
    }
}

/// Changes what is stored now, which may be more than this tab knows of. Says whether that worked.
pub fn keep(keeping: &Keeping) -> bool {
    let mut kept = kept();
    kept.apply(keeping);
    match keeping {
        Keeping::Profile(_) | Keeping::ForgetProfile(_) => {
            StorageSlot::Profiles.set(&kept.profiles.iter().map(|file| file.to_json()).collect::<String>())
        }
        Keeping::Cluster(_) | Keeping::ForgetCluster(_) => StorageSlot::Clusters.set(&wire::write(&kept.clusters)),
    }
}
