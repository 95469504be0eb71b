//! The crate's top-level modules do not import one another in a circle.

#![allow(clippy::unwrap_used)]

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

/// A file's code without comments, or that of all the files in a folder.
fn code(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| code(&entry.unwrap().path())).collect(),
        Err(_) => fs::read_to_string(path).unwrap().lines().flat_map(|line| line.split("//").next()).collect(),
    }
}

/// The start of each path in `a::B` or `{a::{B, C}, D}`: `a::` for a module's item, or else `D`.
fn starts(paths: &str) -> Vec<&str> {
    fn start(path: &str) -> &str {
        let length = path.find(|letter: char| !letter.is_alphanumeric() && letter != '_').unwrap_or(path.len());
        &path[..if path[length..].starts_with("::") { length + 2 } else { length }]
    }
    let (mut found, mut depth) = (vec![start(paths)], 0);
    for (at, letter) in paths.char_indices() {
        depth += i32::from(letter == '{') - i32::from(letter == '}');
        match (depth, letter) {
            (0, _) => break,
            (1, '{' | ',') => found.push(start(paths[at + 1..].trim_start())),
            _ => {}
        }
    }
    found
}

#[test]
fn no_modules_import_one_another() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let root = code(&source.join("lib.rs"));
    let exports = root.split("pub use ").skip(1).map(|export| export.split_once("::").unwrap());
    let homes: BTreeMap<_, _> =
        exports.flat_map(|(module, names)| starts(names).into_iter().map(move |name| (name, module))).collect();
    let home = |start: &str| {
        let name = start.trim_end_matches(':');
        // `estimate` is both a module and an exported function.
        let exported = homes.get(name).filter(|_| !name.is_empty() && start != "estimate::");
        exported.copied().unwrap_or(name).to_owned()
    };
    let mut imports = BTreeMap::<String, BTreeSet<String>>::new();
    for path in fs::read_dir(&source).unwrap().map(|entry| entry.unwrap().path()) {
        let module = path.file_stem().unwrap().to_str().unwrap();
        let used = code(&path).split("crate::").skip(1).flat_map(starts).map(home).filter(|to| to != module).collect();
        imports.insert(module.into(), used);
    }
    assert!(imports["plan"].contains("workload") && imports["pricing"].contains("plan"), "{imports:?}");

    // Peel off each module that imports none of the rest, or that none of the rest imports.
    let is_outside_circles = |module: &String, all: &BTreeMap<String, BTreeSet<String>>| {
        all[module].iter().all(|to| !all.contains_key(to)) || all.values().all(|used| !used.contains(module))
    };
    while let Some(module) = imports.keys().find(|module| is_outside_circles(module, &imports)).cloned() {
        imports.remove(&module);
    }
    assert!(imports.is_empty(), "these import one another: {imports:#?}");
}
