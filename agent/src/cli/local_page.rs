//! The page that this user is serving, if any. A link to loopback leads nowhere without one.
//!
//! `gridroom serve` writes its address in a file and holds that file's lock, which ends with it however it ends.

use std::{
    fs::{self, File, TryLockError},
    io::{Read, Write},
    path::Path,
};

const FILE: &str = "page";

/// Says in `folder` that a page is at `address`, for as long as the result is kept. The first server has the say.
pub fn announce(folder: &Path, address: &str) -> Option<File> {
    fs::create_dir_all(folder).ok()?;
    let mut file = File::options().create(true).append(true).open(folder.join(FILE)).ok()?;
    file.try_lock().ok()?;
    file.set_len(0).and_then(|()| file.write_all(address.as_bytes())).ok()?;
    Some(file)
}

/// The address that a running server has announced in `folder`.
pub fn find(folder: &Path) -> Option<String> {
    let (mut file, mut address) = (File::open(folder.join(FILE)).ok()?, String::new());
    let Err(TryLockError::WouldBlock) = file.try_lock_shared() else { return None };
    file.read_to_string(&mut address).ok().filter(|&length| length > 0).map(|_| address)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_is_found_only_while_its_server_runs() {
        let folder = tempfile::tempdir().expect("there is a temporary folder");
        let folder = &folder.path().join("state");
        assert_eq!(find(folder), None);
        let first = announce(folder, "http://127.0.0.1:10001/");
        assert!(announce(folder, "http://127.0.0.1:2/").is_none());
        assert_eq!(find(folder).as_deref(), Some("http://127.0.0.1:10001/"));
        drop(first);
        assert_eq!(find(folder), None);
        let _second = announce(folder, "http://127.0.0.1:2/");
        assert_eq!(find(folder).as_deref(), Some("http://127.0.0.1:2/"));
    }
}
