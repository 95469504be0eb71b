//! A toolkit's `stubs` folder holds libraries that link and do nothing. On the loader's path they hide the real ones.

use std::{env, os::unix::process::CommandExt, path::Path, process::Command};

use anyhow::{Context, Result};

pub fn is_stubs(folder: &Path) -> bool {
    folder.ends_with("stubs")
}

/// Starts this program again without any such folder, since the loader reads its path only once.
pub fn leave_out() -> Result<()> {
    let path = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let (stubs, others): (Vec<_>, Vec<_>) = env::split_paths(&path).partition(|folder| is_stubs(folder));
    if stubs.is_empty() {
        return Ok(());
    }
    let mut again = Command::new(env::current_exe()?);
    let error = again.args(env::args_os().skip(1)).env("LD_LIBRARY_PATH", env::join_paths(others)?).exec();
    Err(error).context("cannot start again without the `stubs` folder on LD_LIBRARY_PATH")
}
