//! Puts the recorder's library where a program can load it, and tells the program to.

use std::{
    env,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};
use rustix::fs::{StatVfsMountFlags, statvfs};
use tempfile::TempDir;

use super::orders;

/// Empty where the library cannot be built.
const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/recorder.so"));
const LIBRARY_FILE: &str = "libgridroom-recorder.so";

/// A private folder that goes when gridroom ends.
pub struct Workspace(TempDir);

impl Workspace {
    pub fn new(out: &Path) -> Result<Self> {
        ensure!(!LIBRARY.is_empty(), "recording needs Linux with glibc, on x86-64 or aarch64");
        let beside = std::path::absolute(out)?.parent().map(Path::to_owned);
        let places = [beside, env::current_dir().ok(), env::home_dir(), Some(env::temp_dir())];
        let folder = (places.into_iter().flatten().filter_map(|place| place.canonicalize().ok()))
            .filter(|place| can_hold_library(place))
            .find_map(|place| tempfile::Builder::new().prefix(".gridroom-").tempdir_in(place).ok())
            .context("no folder can hold the recorder's library; set TMPDIR to one that allows programs")?;
        fs::write(folder.path().join(LIBRARY_FILE), LIBRARY)?;
        fs::create_dir(folder.path().join("python"))?;
        fs::write(folder.path().join("python/sitecustomize.py"), include_str!("sitecustomize.py"))?;
        Ok(Self(folder))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn preload(&self, command: &mut Command, log_folder: &Path, is_dry: bool, keeps_pool: bool) {
        command.env("LD_PRELOAD", first_in("LD_PRELOAD", self.path().join(LIBRARY_FILE)));
        command.env(orders::FOLDER, log_folder);
        if is_dry {
            command.env(orders::DRY, "1");
        }
        if !keeps_pool {
            let switches = orders::POOL_SWITCHES.into_iter().filter(|(framework, ..)| *framework != "cupy");
            command.envs(switches.map(|(_, variable, off)| (variable, off)));
            command.env("PYTHONPATH", first_in("PYTHONPATH", self.path().join("python")));
            // AMReX's arena cannot be turned off, but it can start empty.
            command.env("AMREX_THE_ARENA_INIT_SIZE", "0");
        }
    }
}

/// `LD_PRELOAD` has no way to quote a space, a colon or a dollar.
fn can_hold_library(folder: &Path) -> bool {
    !folder.to_string_lossy().contains([' ', ':', '$'])
        && !super::confine::is_always_writable(folder)
        && statvfs(folder).is_ok_and(|system| !system.f_flag.contains(StatVfsMountFlags::NOEXEC))
}

fn first_in(variable: &str, path: PathBuf) -> OsString {
    let mut list = path.into_os_string();
    if let Some(rest) = env::var_os(variable).filter(|rest| !rest.is_empty()) {
        list.extend([":".into(), rest]);
    }
    list
}
