//! Builds the recorder's library. Builds the page into `OUT_DIR/site` and lists its files for `src/page.rs`.
//!
//! A packaged crate brings the page ready-made in `prebuilt/`. Without that and without a wasm32
//! target the list is empty, and everything else still builds.

use std::{
    env,
    error::Error,
    fmt::Write as _,
    fs,
    io::Write as _,
    path::{Path, PathBuf},
    process::Command,
};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const TARGET: &str = "wasm32-unknown-unknown";
/// Names the prefix of a second toolchain, for where the main one cannot get the target.
const TOOLCHAIN: &str = "GRIDROOM_WASM_TOOLCHAIN";
/// Names the tool that takes the toolchain's own folder out of the recorder, as scripts/dist does for the binary.
const PATCHELF: &str = "GRIDROOM_PATCHELF";

fn main() -> Result<()> {
    println!("cargo::rerun-if-env-changed={TOOLCHAIN}");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let agent = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?);
    build_recorder(&agent.join("recorder"), &out.join("recorder.so"))?;
    let site = if agent.join("Cargo.toml.orig").exists() {
        Some(agent.join("prebuilt")).filter(|site| site.exists())
    } else if has_target()? {
        Some(build_site(&agent.join(".."), &out)?)
    } else {
        None
    };
    let mut files = Vec::new();
    for entry in site.map(fs::read_dir).transpose()?.into_iter().flatten() {
        files.push(entry?.path());
    }
    files.sort();
    let mut list = String::from("&[");
    for file in files {
        let (path, content_type) = (file.file_name().unwrap_or_default(), content_type(&file)?);
        let [brotli, gzip] = compress(&file, out.join(path))?;
        write!(list, "Asset {{ path: {path:?}, content_type: {content_type:?}, bytes: include_bytes!({file:?}), ")?;
        write!(list, r#"compressed: [("br", include_bytes!({brotli:?})), ("gzip", include_bytes!({gzip:?}))] }},"#)?;
    }
    Ok(fs::write(out.join("assets.rs"), list + "]")?)
}

/// `source` is a link to recorder/src, which a packaged crate holds as a copy. Where it cannot run, `library` is empty.
fn build_recorder(source: &Path, library: &Path) -> Result<()> {
    println!("cargo::rerun-if-changed={}", source.display());
    let target = env::var("TARGET")?;
    if !["x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"].contains(&target.as_str()) {
        return Ok(fs::write(library, [])?);
    }
    let mut rustc = Command::new(env::var("RUSTC")?);
    rustc.args(["--edition=2024", "--crate-type=cdylib", "--crate-name=gridroom_recorder", "--target", &target]);
    // With libgcc_s linked, a program would get the system's copy in place of its own.
    rustc.args(["-Cpanic=abort", "-Cstrip=symbols", "-lstatic:-bundle=gcc_eh", "-Clink-arg=-Wl,-z,defs"]);
    if env::var("PROFILE")? == "release" {
        rustc.args(["-Copt-level=s", "-Clto", "-Ccodegen-units=1"]);
    } else {
        rustc.arg("-Cdebug-assertions=off");
    }
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    if !rustc.arg("-o").arg(library).arg("lib.rs").current_dir(source).status()?.success() {
        return Err("the recorder did not compile".into());
    }
    println!("cargo::rerun-if-env-changed={PATCHELF}");
    if let Some(patchelf) = env::var_os(PATCHELF)
        && !Command::new(patchelf).arg("--remove-rpath").arg(library).status()?.success()
    {
        return Err("patchelf failed on the recorder".into());
    }
    Ok(())
}

/// Writes `file` to `stem.br` and `stem.gz`. Browsers take Brotli only over TLS or on loopback.
fn compress(file: &Path, stem: PathBuf) -> Result<[PathBuf; 2]> {
    let (bytes, paths) = (fs::read(file)?, ["br", "gz"].map(|ending| stem.with_added_extension(ending)));
    let mut brotli = brotlic::CompressorWriter::new(Vec::new());
    brotli.write_all(&bytes)?;
    fs::write(&paths[0], brotli.into_inner()?)?;
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    gzip.write_all(&bytes)?;
    fs::write(&paths[1], gzip.finish()?)?;
    Ok(paths)
}

/// `cargo` or `rustc` for the page, without the settings that are meant for the native build.
fn tool(name: &str) -> Result<Command> {
    let mut command = match env::var_os(TOOLCHAIN).filter(|prefix| !prefix.is_empty()) {
        Some(prefix) => {
            let bin = Path::new(&prefix).join("bin");
            let path = env::var_os("PATH").unwrap_or_default();
            let mut command = Command::new(bin.join(name));
            command.env("PATH", env::join_paths([bin.clone()].into_iter().chain(env::split_paths(&path)))?);
            command.env("RUSTC", bin.join("rustc"));
            command
        }
        None => Command::new(env::var(name.to_uppercase())?),
    };
    for setting in ["CARGO_ENCODED_RUSTFLAGS", "RUSTFLAGS", "RUSTC_WORKSPACE_WRAPPER", "CARGO_BUILD_TARGET"] {
        command.env_remove(setting);
    }
    Ok(command)
}

fn has_target() -> Result<bool> {
    let output = tool("rustc")?.args(["--print", "target-libdir", "--target", TARGET]).output()?;
    let libraries = PathBuf::from(String::from_utf8(output.stdout)?.trim());
    // Adding the target changes this folder, and the page is then built without a `cargo clean`.
    if let Some(targets) = libraries.ancestors().nth(2).filter(|_| !libraries.exists()) {
        println!("cargo::rerun-if-changed={}", targets.display());
    }
    Ok(libraries.exists())
}

fn build_site(root: &Path, out: &Path) -> Result<PathBuf> {
    for source in ["web", "model", "Cargo.toml", "Cargo.lock"] {
        println!("cargo::rerun-if-changed={}", root.join(source).display());
    }
    // The outer build holds the lock on its own target directory.
    let target_dir = out.join("../../../../page");
    let status = tool("cargo")?
        .args(["rustc", "--locked", "--package", "gridroom-web", "--profile", "web", "--target", TARGET])
        .arg("--target-dir")
        .arg(&target_dir)
        // Inlined copies of a function differ just enough to compress badly.
        .args(["--", "-Cllvm-args=-inline-max-stacksize=0"])
        .current_dir(root)
        .status()?;
    if !status.success() {
        return Err("the page did not compile".into());
    }

    let site = out.join("site");
    if site.exists() {
        fs::remove_dir_all(&site)?;
    }
    // There is no `wasm-opt` step: `-Oz` makes the module 7% smaller, but 7% larger once it is compressed.
    wasm_bindgen_cli_support::Bindgen::new()
        .input_path(target_dir.join(TARGET).join("web/gridroom_web.wasm"))
        .out_name("gridroom-web")
        .web(true)?
        .typescript(false)
        .omit_default_module_path(false)
        .remove_name_section(true)
        .remove_producers_section(true)
        .generate(&site)?;

    for entry in fs::read_dir(root.join("web/static"))? {
        let entry = entry?;
        fs::copy(entry.path(), site.join(entry.file_name()))?;
    }
    Ok(site)
}

fn content_type(file: &Path) -> Result<&'static str> {
    Ok(match file.extension().and_then(|ending| ending.to_str()) {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("svg") => "image/svg+xml",
        Some("wasm") => "application/wasm",
        _ => return Err(format!("no content type is known for {}", file.display()).into()),
    })
}
