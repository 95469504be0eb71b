//! Where gridroom keeps its files unless told otherwise. Each is `None` for a user with no home.

use std::path::PathBuf;

use etcetera::base_strategy::{BaseStrategy, Xdg};

const NAME: &str = "gridroom";

/// For a hub's database.
pub fn data() -> Option<PathBuf> {
    Some(Xdg::new().ok()?.data_dir().join(NAME))
}

/// For an agent's results.
pub fn state() -> Option<PathBuf> {
    Some(Xdg::new().ok()?.state_dir()?.join(NAME))
}

/// For a calibration that is under way.
pub fn cache() -> Option<PathBuf> {
    Some(Xdg::new().ok()?.cache_dir().join(NAME))
}
