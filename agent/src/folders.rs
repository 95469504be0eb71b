//! Where gridroom keeps its files unless told otherwise. Each is `None` for a user with no home.

use std::{env, path::PathBuf};

/// For a hub's database.
pub fn data() -> Option<PathBuf> {
    under("XDG_DATA_HOME", ".local/share")
}

/// For an agent's results.
pub fn state() -> Option<PathBuf> {
    under("XDG_STATE_HOME", ".local/state")
}

/// For a calibration that is under way.
pub fn cache() -> Option<PathBuf> {
    under("XDG_CACHE_HOME", ".cache")
}

/// gridroom's folder under an XDG base directory, given by its variable and its default below the home.
fn under(variable: &str, default: &str) -> Option<PathBuf> {
    let base = env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    base.or_else(|| Some(env::home_dir()?.join(default))).map(|base| base.join("gridroom"))
}
