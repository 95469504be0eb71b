//! Writes the page and a hub's profiles as a static site.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use gridroom_model::{
    InputError, ProfileFile,
    profile::{Cufftmp, ProfileId, Record},
    wire::{self, Index, Listing, Nodes, Standing, route},
};
use reqwest::Url;

use crate::{
    cli::io::draft::Draft,
    hub::{Condition, Store},
    node::uplink::site_url,
    page::{self, Asset},
};

/// What stands for a name or an error's text in a site that is to tell nothing of the nodes.
const WITHHELD: &str = "not published";

#[derive(clap::Args)]
pub struct Args {
    /// A new or empty folder, or an earlier export
    #[arg(value_name = "DIR")]
    pub to: PathBuf,
    /// The address that the site's links point at [default: wherever it is opened]
    #[arg(long, value_name = "URL", value_parser = site_url)]
    public_url: Option<Url>,
    /// Also publish the names of nodes and clusters, their drivers, remarks and error messages
    #[arg(long)]
    with_nodes: bool,
}

pub struct Exported {
    pub profiles: usize,
    /// Those that were left out.
    pub damaged: Vec<ProfileId>,
}

impl Args {
    pub fn export(&self, store: &Store, assets: &[Asset]) -> Result<Exported> {
        self.check_folder()?;
        ensure!(!assets.is_empty(), page::HOW_TO_GET);
        let fleet = store.fleet()?;
        let (mut listings, mut damaged) = (BTreeMap::<ProfileId, Listing>::new(), Vec::new());
        for listing in fleet.listings() {
            let Condition::Sound(text) = store.profile_file(&listing.id)? else {
                damaged.push(listing.id.clone());
                continue;
            };
            let file = ProfileFile::from_json(&text)?;
            let file = if self.with_nodes { file } else { without_node(&file)? };
            let listing = Listing { id: file.id().clone(), ..listing.clone() };
            // Two profiles that differed only in an error's text are now one.
            let rival = listings.remove(&listing.id);
            let nodes = listing.nodes + rival.as_ref().map_or(0, |rival| rival.nodes);
            let kept = rival.filter(|rival| weight(rival) >= weight(&listing));
            if kept.is_none() {
                self.write(&route::profile(&listing.id), file.to_json().as_bytes())?;
            }
            listings.insert(listing.id.clone(), Listing { nodes, ..kept.unwrap_or(listing) });
        }
        // An empty list, unlike a missing one, replaces what an earlier export has put on the host.
        let nodes = if self.with_nodes { fleet.nodes() } else { Nodes::default() };
        self.write(route::NODES, wire::write(&nodes).as_bytes())?;
        let index = Index {
            version: wire::VERSION,
            live: false,
            public_url: self.public_url.as_ref().map(Url::to_string),
            short_links: false,
            profiles: listings.values().cloned().collect(),
            offers: Vec::new(),
        };
        self.write(route::INDEX, wire::write(&index).as_bytes())?;
        assets.iter().try_for_each(|asset| self.write(asset.path, asset.bytes))?;
        self.remove_unlisted(&listings)?;
        Ok(Exported { profiles: listings.len(), damaged })
    }

    fn check_folder(&self) -> Result<(), InputError> {
        // Hidden files do not count, so that it may be a fresh checkout of a site's repository.
        let is_in_use = files(&self.to).any(|(name, _)| !name.starts_with('.'));
        let index = fs::read_to_string(self.to.join(route::INDEX)).unwrap_or_default();
        if is_in_use && wire::read::<Index>(&index).is_err() {
            return Err(InputError::new(format!(
                "{} holds other files; name a new or empty folder",
                self.to.display()
            )));
        }
        Ok(())
    }

    /// The folder may be in service, so each file changes whole or not at all.
    fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let path = self.to.join(name);
        if fs::read(&path).is_ok_and(|held| held == bytes) {
            return Ok(());
        }
        let write = || {
            fs::create_dir_all(path.parent().unwrap_or(&self.to))?;
            Draft::new(&path, bytes)?.keep()
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }

    /// An earlier export's profiles may hold what this one leaves out.
    fn remove_unlisted(&self, listings: &BTreeMap<ProfileId, Listing>) -> Result<()> {
        for (name, path) in files(&self.to.join("profiles")) {
            let id = name.strip_suffix(".json").and_then(|id| id.parse::<ProfileId>().ok());
            if id.is_some_and(|id| !listings.contains_key(&id)) {
                fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?;
            }
        }
        Ok(())
    }
}

fn files(folder: &Path) -> impl Iterator<Item = (String, PathBuf)> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path()))
}

/// Which of two listings of the same figures holds.
fn weight(listing: &Listing) -> u8 {
    match listing.standing {
        Standing::Superseded => 0,
        Standing::Current => 1,
        Standing::Retracted(_) => 2,
    }
}

/// The same figures with nothing of who measured them. An error's text is among the facts, so it changes the id.
fn without_node(file: &ProfileFile) -> Result<ProfileFile, InputError> {
    let mut profile = file.profile().clone();
    for library in &mut profile.libraries {
        if let Cufftmp::Failed(text) = &mut library.cufftmp {
            *text = WITHHELD.into();
        }
    }
    let mut record = Record { node: WITHHELD.into(), cluster: None, driver: None, ..file.record().clone() };
    // Without this one, the figures would pass for checked.
    record.remarks.retain(|remark| remark == Record::UNCHECKED);
    ProfileFile::new(profile, record)
}

#[cfg(test)]
mod tests {
    use gridroom_model::{Bytes, Catalog};
    use tempfile::TempDir;

    use super::*;
    use crate::hub::Right;

    const PAGE: [Asset; 1] =
        [Asset { path: "index.html", content_type: "", bytes: b"page", compressed: [("", b""), ("", b"")] }];
    const PRIVATE: [&str; 5] = ["gpu017", "secret-cluster", "999.88.77", "Other processes", "/home/ada"];

    fn profile(variant: u64, error: &str, remark: &str) -> ProfileFile {
        let catalog = Catalog::bundled();
        let (_, bundled) = catalog.profiles().next().unwrap();
        let mut facts = bundled.profile().clone();
        facts.driver.context += Bytes::new(variant);
        facts.libraries[0].cufftmp = Cufftmp::Failed(format!("cannot load /home/ada/{error}"));
        let record = Record {
            node: format!("gpu017{error}"),
            cluster: Some("secret-cluster".into()),
            driver: Some("999.88.77".into()),
            remarks: vec![remark.into()],
            ..bundled.record().clone()
        };
        ProfileFile::new(facts, record).unwrap()
    }

    fn hub(files: &[ProfileFile]) -> (TempDir, Store) {
        let folder = TempDir::new().unwrap();
        let mut store = Store::create(folder.path()).unwrap();
        store.make_token(None, &[Right::Upload]).unwrap();
        let token = store.tokens().unwrap()[0].id;
        for file in files {
            store.add(file, token).unwrap();
        }
        (folder, store)
    }

    /// All the site's text, and its listings with their files.
    fn export(folder: &TempDir, store: &Store, with_nodes: bool) -> (String, Vec<(Listing, ProfileFile)>) {
        let to = folder.path().join("site");
        Args { to: to.clone(), public_url: None, with_nodes }.export(store, &PAGE).unwrap();
        let read = |name: &str| fs::read_to_string(to.join(name)).unwrap();
        let all = files(&to).chain(files(&to.join("profiles"))).filter_map(|(_, path)| fs::read_to_string(path).ok());
        let listings = wire::read::<Index>(&read(route::INDEX)).unwrap().profiles.into_iter();
        let file = |listing: &Listing| ProfileFile::from_json(&read(&route::profile(&listing.id))).unwrap();
        (all.collect(), listings.map(|listing| (listing.clone(), file(&listing))).collect())
    }

    #[test]
    fn nothing_of_the_nodes_is_published_unless_asked_for_nor_left_from_an_earlier_export() {
        let remark = "Other processes held 1 GiB";
        let (folder, store) =
            hub(&[profile(0, "a", remark), profile(0, "b", remark), profile(1, "c", Record::UNCHECKED)]);
        let (text, listed) = export(&folder, &store, true);
        assert_eq!((PRIVATE.map(|word| text.contains(word)), listed.len()), ([true; 5], 3));

        let (text, mut listed) = export(&folder, &store, false);
        assert_eq!(PRIVATE.map(|word| text.contains(word)), [false; 5]);
        assert!(listed.iter().all(|(listing, file)| listing.id == *file.id()));
        listed.sort_by_key(|(listing, _)| listing.nodes);
        let shown =
            listed.into_iter().map(|(listing, file)| (listing.standing, listing.nodes, file.record().is_checked()));
        assert_eq!(Vec::from_iter(shown), [(Standing::Superseded, 0, false), (Standing::Current, 2, true)]);
    }

    #[test]
    fn a_damaged_profile_is_left_out_and_another_takes_its_place() {
        let files = [profile(0, "a", ""), profile(1, "b", "")];
        let (folder, store) = hub(&files);
        let (_, listed) = export(&folder, &store, true);
        let (current, _) = listed.iter().find(|(listing, _)| listing.standing == Standing::Current).unwrap();
        let damage = format!(
            "DROP TRIGGER facts_are_fixed; UPDATE profiles SET facts = replace(facts, 'ada', 'adb') WHERE id = '{}'",
            current.id
        );
        rusqlite::Connection::open(folder.path().join("hub.sqlite")).unwrap().execute_batch(&damage).unwrap();
        let (_, listed) = export(&folder, &store, true);
        assert!(matches!(&listed[..], [(other, _)] if other.id != current.id && other.standing == Standing::Current));
        assert!(!folder.path().join("site").join(route::profile(&current.id)).exists());
    }
}
