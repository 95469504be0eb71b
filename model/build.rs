//! Lists `profiles/*.json`, `codes/*.toml` and `clusters/*.toml`, so that bundling one is copying a file,
//! and names HILA's applications.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (root, out) = (PathBuf::from(env::var("CARGO_MANIFEST_DIR")?), PathBuf::from(env::var("OUT_DIR")?));
    let profiles = list(&root.join("profiles"), "json", |file| format!("include_str!({file:?})"))?;
    let hila = root.join("src/workload/hila/applications.toml");
    println!("cargo::rerun-if-changed={}", hila.display());
    let hila = fs::read_to_string(hila)?;
    let mut names = Vec::from_iter(hila.lines().filter_map(|line| line.strip_prefix("name = ")));
    names.sort_unstable();
    fs::write(out.join("hila_applications.rs"), format!("&[{}]", names.join(", ")))?;
    for folder in ["codes", "clusters"] {
        let named = list(&root.join(folder), "toml", |file| {
            format!("({:?}, include_str!({file:?}))", file.file_stem().unwrap_or_default())
        })?;
        fs::write(out.join(folder).with_extension("rs"), named)?;
    }
    Ok(fs::write(out.join("profiles.rs"), profiles)?)
}

/// A Rust slice with an `item` for each file of `folder` that has this `ending`.
fn list(folder: &Path, ending: &str, item: impl Fn(&PathBuf) -> String) -> io::Result<String> {
    println!("cargo::rerun-if-changed={}", folder.display());
    let mut files = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|own| own == ending));
    files.sort_by_key(|file| file.with_extension(""));
    Ok(format!("&[{}]", files.iter().map(item).collect::<Vec<_>>().join(", ")))
}
