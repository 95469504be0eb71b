//! Lists `profiles/*.json` for `Catalog::bundled`, so that bundling a profile is copying a file.

use std::{env, error::Error, fmt::Write, fs, path::Path};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=profiles");
    let folder = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("profiles");
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.extension().is_some_and(|ending| ending == "json") {
            files.push(path);
        }
    }
    files.sort();
    let mut list = String::from("&[");
    for file in files {
        write!(list, "include_str!({file:?}),")?;
    }
    list.push(']');
    fs::write(Path::new(&env::var("OUT_DIR")?).join("profiles.rs"), list)?;
    Ok(())
}
