//! Writes the page and a hub's profiles as a static site.

use std::{fs, path::Path};

use anyhow::{Context, Result, ensure};
use gridroom_model::{
    InputError,
    wire::{self, Index, route},
};
use reqwest::Url;

use super::{Fleet, Store};
use crate::page;

/// Writes the site into `folder`, which is new, empty or an earlier export. Gives the number of profiles.
pub fn export(store: &Store, folder: &Path, public_url: Option<&Url>) -> Result<usize> {
    // Hidden files do not count, so that it may be a fresh checkout of a site's repository.
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let is_in_use = entries.into_iter().any(|entry| !entry.file_name().to_string_lossy().starts_with('.'));
    if is_in_use && !folder.join(route::INDEX).exists() {
        Err(InputError::new(format!("{} holds other files; name a new or empty folder", folder.display())))?;
    }
    ensure!(!page::assets().is_empty(), page::HOW_TO_GET);
    let write = |name: &str, bytes: &[u8]| {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| fs::write(&path, bytes))
            .with_context(|| format!("cannot write {}", path.display()))
    };
    let fleet = Fleet::from(store.news(0)?);
    let index = Index {
        version: wire::VERSION,
        live: false,
        public_url: public_url.map(Url::to_string),
        short_links: false,
        profiles: fleet.listings().cloned().collect(),
        offers: Vec::new(),
    };
    for listing in &index.profiles {
        let file = store.profile_file(&listing.id)?.context("a listed profile is missing")?;
        write(&route::profile(&listing.id), file.as_bytes())?;
    }
    write(route::NODES, wire::write(&fleet.nodes()).as_bytes())?;
    write(route::INDEX, wire::write(&index).as_bytes())?;
    page::assets().iter().try_for_each(|asset| write(asset.path, asset.bytes))?;
    Ok(index.profiles.len())
}
