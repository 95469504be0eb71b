//! A folder that looks like the current one, for a run whose output is not wanted.
//!
//! Its folders are new ones, so that the program can write into them. Small files are copies, and the rest are links.

use std::{
    collections::VecDeque,
    env, fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::preload::Workspace;

/// After so many entries, a folder is only linked to.
const MOST_ENTRIES: usize = 5_000;
const LARGEST_COPY: u64 = 1 << 20;
const ALL_COPIES: u64 = 32 << 20;
/// So many folders above the current one are there too, for inputs like `../mesh`.
const PARENTS: usize = 3;
/// Where CUDA and the frameworks keep compiled kernels.
const CACHES: [&str; 6] = [
    "CUDA_CACHE_PATH",
    "CUPY_CACHE_DIR",
    "PYTORCH_KERNEL_CACHE_PATH",
    "TORCHINDUCTOR_CACHE_DIR",
    "TRITON_CACHE_DIR",
    "NUMBA_CACHE_DIR",
];

pub struct Scratch {
    root: PathBuf,
    /// The folder that `root` stands for.
    original: PathBuf,
    current: PathBuf,
    /// Shared by all runs, so that kernels are compiled once.
    cache: PathBuf,
    /// Not in `root`, since MPI makes sockets in it, whose paths must be short.
    temporary: TempDir,
}

impl Scratch {
    pub fn new(folder: &Path, workspace: &Workspace) -> Result<Self> {
        let (here, root, cache) = (env::current_dir()?, folder.join("scratch"), workspace.path().join("cache"));
        let original = here.ancestors().take(PARENTS + 1).last().unwrap_or(&here).to_owned();
        let current = root.join(here.strip_prefix(&original)?);
        fs::create_dir_all(&current)?;
        CACHES.iter().try_for_each(|variable| fs::create_dir_all(cache.join(variable)))?;
        for (parent, copy) in here.ancestors().zip(current.ancestors()).skip(1).take(PARENTS) {
            for entry in fs::read_dir(parent).into_iter().flatten().flatten().take(MOST_ENTRIES) {
                // The folder that leads to the current one is there already.
                let _ = symlink(entry.path(), copy.join(entry.file_name()));
            }
        }
        mirror(&here, &current, workspace.path()).context("cannot make a scratch folder")?;
        Ok(Self { root, original, current, cache, temporary: TempDir::new()? })
    }

    pub fn writable(&self) -> [PathBuf; 3] {
        [self.root.clone(), self.cache.clone(), self.temporary.path().to_owned()]
    }

    pub fn enter(&self, command: &mut Command) {
        command.current_dir(&self.current).env("PWD", &self.current).env("TMPDIR", self.temporary.path());
        command.envs(CACHES.map(|variable| (variable, self.cache.join(variable))));
    }

    /// Puts `bytes` in the place of the user's `file`. `None` if its folder has no copy here.
    pub fn replace(&self, file: &Path, bytes: &[u8]) -> Result<Option<PathBuf>> {
        let file = std::path::absolute(file)?;
        let folder = file.parent().unwrap_or(&file).canonicalize()?;
        let copy = folder.strip_prefix(&self.original).map(|inner| self.root.join(inner)).ok();
        // Through a link, the write would reach the user's own folder.
        let Some(copy) = copy.filter(|copy| copy.canonicalize().is_ok_and(|real| real.starts_with(&self.root))) else {
            return Ok(None);
        };
        let place = copy.join(file.file_name().unwrap_or_default());
        if place.symlink_metadata().is_ok() {
            fs::remove_file(&place)?;
        }
        fs::write(&place, bytes)?;
        Ok(Some(place))
    }
}

/// Goes breadth first, so that a huge tree costs only its deep folders their copies.
fn mirror(from: &Path, to: &Path, workspace: &Path) -> std::io::Result<()> {
    let (mut folders, mut entries, mut copied) = (VecDeque::from([(from.to_owned(), to.to_owned())]), 0, 0);
    while let Some((from, to)) = folders.pop_front() {
        let Some(listing) = fs::read_dir(&from).ok().filter(|_| entries < MOST_ENTRIES) else {
            symlink(from, to)?;
            continue;
        };
        fs::create_dir_all(&to)?;
        for entry in listing.flatten().filter(|entry| entry.path() != workspace) {
            let (name, from) = (entry.file_name(), entry.path());
            let (Ok(about), to) = (entry.metadata(), to.join(&name)) else { continue };
            entries += 1;
            // A program or a library finds its own libraries from where it really lies.
            let is_code = about.permissions().mode() & 0o111 != 0 || name.to_string_lossy().contains(".so");
            let is_small = about.len() <= LARGEST_COPY && copied < ALL_COPIES;
            if about.is_dir() && !name.to_string_lossy().starts_with('.') && !from.join("pyvenv.cfg").exists() {
                folders.push_back((from, to));
            } else if about.is_file() && is_small && !is_code && fs::copy(&from, &to).is_ok() {
                copied += about.len();
            } else {
                symlink(from, to)?;
            }
        }
    }
    Ok(())
}
