//! Reads the files that a user names.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use anyhow::{Context, Result};
use gridroom_model::{
    InputError, ProfileFile,
    limits::{self, Limit},
};

/// Reads a user's file, or standard input for `-`.
pub fn read(path: &Path, limit: Limit) -> Result<Vec<u8>> {
    let bytes = read_start(path, limit)?;
    if bytes.len() as u64 > limit.most {
        Err(too_large(path, limit))?;
    }
    Ok(bytes)
}

/// The same, but a file above the limit is cut one byte past it, so that its reader can still say what it is.
pub fn read_start(path: &Path, limit: Limit) -> Result<Vec<u8>, InputError> {
    let read = || {
        let mut bytes = Vec::new();
        open(path)?.take(limit.most + 1).read_to_end(&mut bytes).map(|_| bytes)
    };
    read().map_err(|error| unreadable(path, &error))
}

/// Opens a user's file, or standard input for `-`.
pub fn open(path: &Path) -> io::Result<Box<dyn Read>> {
    Ok(if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) })
}

pub fn unreadable(path: &Path, error: &io::Error) -> InputError {
    InputError::new(format!("cannot read {}: {error}", path.display()))
}

pub fn too_large(path: &Path, limit: Limit) -> InputError {
    InputError::new(format!("{} is larger than the limit of {} bytes", path.display(), limit.most))
}

/// Bytes that are not UTF-8 can only be in comments and names, so they are replaced rather than refused.
pub fn read_text(path: &Path, limit: Limit) -> Result<String> {
    Ok(String::from_utf8_lossy(&read(path, limit)?).into_owned())
}

/// Reads and validates a profile file.
pub fn read_profile(path: &Path) -> Result<ProfileFile> {
    ProfileFile::from_json(&read_text(path, limits::PROFILE_BYTES)?).with_context(|| path.display().to_string())
}
