//! The README and the pages in docs/: their length, their links and their commands.

#![allow(clippy::unwrap_used)]

mod commands;
mod links;

use std::{
    fs,
    path::{Path, PathBuf},
};

const MOST_WORDS: usize = 16_000;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Every file under `folder`.
fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

fn pages() -> Vec<PathBuf> {
    let docs = files(&root().join("docs")).into_iter().filter(|path| path.extension().is_some_and(|end| end == "md"));
    docs.chain([root().join("README.md")]).collect()
}

#[test]
fn the_manual_is_short() {
    let words: usize = pages().iter().map(|page| fs::read_to_string(page).unwrap().split_whitespace().count()).sum();
    assert!(words <= MOST_WORDS, "the manual has {words} words; cut what is said twice, or what `--help` says");
}
