//! Writes a user's files whole or not at all.

use std::{
    fs::{self, File, Permissions},
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

use super::output::printable;

/// A file that is ready to take its place, so that a failure costs the user neither their input nor half of a pair.
pub enum Draft<'a> {
    Beside(NamedTempFile, PathBuf),
    /// A device or a pipe, which cannot be replaced.
    Direct(&'a Path, &'a [u8]),
}

impl<'a> Draft<'a> {
    pub fn new(path: &'a Path, bytes: &'a [u8]) -> Result<Self> {
        ensure!(!path.is_dir() && !path.to_string_lossy().ends_with('/'), "that is the name of a folder");
        let existing = path.metadata().ok();
        if path.is_symlink() && existing.is_none() || existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            return Ok(Self::Direct(path, bytes));
        }
        let place = place(path)?;
        let folder = place.parent().unwrap_or(&place);
        let mut file = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
        existing.map_or(Ok(()), |existing| file.as_file().set_permissions(existing.permissions()))?;
        file.write_all(bytes)?;
        // Otherwise a crash can leave the new name on no data, and a full quota can go unreported.
        file.as_file().sync_all()?;
        Ok(Self::Beside(file, place))
    }

    pub fn keep(self) -> Result<()> {
        match self {
            Self::Beside(file, place) => {
                file.persist(&place)?;
                // Not every file system can sync a folder, and either name holds a whole file.
                let _ = File::open(place.parent().unwrap_or(&place)).and_then(|folder| folder.sync_all());
            }
            Self::Direct(path, bytes) => fs::write(path, bytes)?,
        }
        Ok(())
    }
}

/// Writes one file.
pub fn save(path: &Path, text: &str) -> Result<()> {
    let written = Draft::new(path, text.as_bytes()).and_then(Draft::keep);
    written.with_context(|| format!("cannot write {}", printable(&path.to_string_lossy())))
}

/// Whether two paths, where `-` is no file, name one file that may not exist yet.
pub fn is_same(one: &Path, other: &Path) -> bool {
    one != "-" && other != "-" && place(one).is_ok_and(|one| place(other).is_ok_and(|other| one == other))
}

/// The one true name of a file that may not exist yet.
fn place(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize().or_else(|_| {
        let path = std::path::absolute(path)?;
        Ok(path.parent().unwrap_or(&path).canonicalize()?.join(path.file_name().unwrap_or_default()))
    })
}
