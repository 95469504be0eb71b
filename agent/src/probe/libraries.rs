//! Finds NVIDIA's libraries where clusters keep them.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};
use gridroom_model::InputError;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Libraries {
    /// libcufft, or libcufftMp for a code that links only that.
    pub cufft: PathBuf,
    pub cufftmp: Option<PathBuf>,
    pub cublas: Option<PathBuf>,
    pub cusparse: Option<PathBuf>,
    /// Folders that the loader needs for what these libraries link.
    pub folders: Vec<PathBuf>,
}

impl Libraries {
    /// Those that `sources` link or hold, or with no sources those of the environment.
    pub fn find(sources: &[PathBuf]) -> Result<Self> {
        let mut named = Vec::new();
        for source in sources {
            named.extend(if source.is_dir() { files_in(source) } else { linked_by(source)? });
        }
        let usual = usual_files();
        let chosen = if sources.is_empty() { &usual } else { &named };
        Self::choose(chosen, &usual).ok_or_else(|| match sources {
            [] => anyhow::anyhow!("cuFFT was not found; load a CUDA module, set CUDA_HOME, or give --libs-from"),
            _ => InputError::new("--libs-from names nothing that links or holds cuFFT").into(),
        })
    }

    /// The FFT libraries come from `files` alone. The others matter less, so they may be the `usual` ones.
    fn choose(files: &[PathBuf], usual: &[PathBuf]) -> Option<Self> {
        let among = |files: &[PathBuf], name: &str| {
            let is_named =
                |path: &&PathBuf| path.file_name().is_some_and(|file| file.to_string_lossy().starts_with(name));
            files.iter().find(is_named).cloned()
        };
        let anywhere = |name| among(files, name).or_else(|| among(usual, name));
        let cufft = among(files, "libcufft.so.").or_else(|| among(files, "libcufftMp.so."))?;
        // A cuFFTMp of another major version belongs to another toolkit.
        let major = cufft.file_name()?.to_string_lossy().split('.').nth(2)?.to_owned();
        let cufftmp = among(files, &format!("libcufftMp.so.{major}"));
        let linked = ["libnvshmem_host.so.", "libnvJitLink.so.", "libnccl.so.", "libcublasLt.so."].map(anywhere);
        let mut folders: Vec<_> = linked.iter().flatten().filter_map(|path| Some(path.parent()?.to_owned())).collect();
        folders.dedup();
        Some(Self { cufft, cufftmp, cublas: anywhere("libcublas.so."), cusparse: anywhere("libcusparse.so."), folders })
    }
}

/// A folder's entries, highest version first.
fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.filter_map(|entry| std::path::absolute(entry.path()).ok()).collect();
    let numbers = |path: &PathBuf| {
        path.to_string_lossy()
            .split(|c: char| !c.is_ascii_digit())
            .filter_map(|part| part.parse().ok())
            .collect::<Vec<u32>>()
    };
    paths.sort_by_cached_key(|path| std::cmp::Reverse(numbers(path)));
    paths
}

/// The paths in what `ldd` or `ldconfig -p` prints.
fn resolved(listing: &str) -> Vec<PathBuf> {
    let paths = listing.lines().filter_map(|line| line.split_once(" => ")?.1.split(" (0x").next());
    paths.filter(|path| path.contains('/')).map(PathBuf::from).collect()
}

fn linked_by(program: &Path) -> Result<Vec<PathBuf>> {
    let output = Command::new("ldd").arg(std::path::absolute(program)?).output().context("cannot run ldd")?;
    let listing = String::from_utf8_lossy(&output.stdout);
    let fault = match listing.lines().find(|line| line.contains("libcufft") && line.contains("not found")) {
        Some(line) => format!("{}; load the modules that it runs with", line.trim()),
        None if !output.status.success() => String::from_utf8_lossy(&output.stderr).trim().to_owned(),
        None => return Ok(resolved(&listing)),
    };
    Err(InputError::new(format!("cannot tell which libraries {} links: {fault}", program.display())))?
}

/// In the loader's order, but for a toolkit that the environment names, which beats the system's.
fn usual_files() -> Vec<PathBuf> {
    const NVHPC: [&str; 3] = ["math_libs/lib64", "comm_libs/nvshmem/lib", "comm_libs/nccl/lib"];
    let under = |variable, folders: &[&str]| {
        env::var_os(variable).map(|root| folders.iter().map(|folder| Path::new(&root).join(folder)).collect::<Vec<_>>())
    };
    let named = [
        env::var_os("LD_LIBRARY_PATH").map(|path| env::split_paths(&path).collect()),
        under("NVHPC_ROOT", &NVHPC),
        under("CUDA_HOME", &["lib64", "lib"]),
        under("CUDA_PATH", &["lib64", "lib"]),
        under("NVSHMEM_HOME", &["lib"]),
    ];
    let mut files: Vec<_> = named.into_iter().flatten().flatten().flat_map(|folder| files_in(&folder)).collect();
    if let Ok(output) = Command::new("/sbin/ldconfig").arg("-p").output() {
        files.extend(resolved(&String::from_utf8_lossy(&output.stdout)));
    }
    files.extend(files_in(Path::new("/usr/local/cuda/lib64")));
    let releases = files_in(Path::new(&format!("/opt/nvidia/hpc_sdk/Linux_{}", env::consts::ARCH)));
    files.extend(
        releases
            .iter()
            .flat_map(|release| NVHPC.map(|folder| release.join(folder)))
            .flat_map(|folder| files_in(&folder)),
    );
    files
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_solver_that_links_only_cufftmp_is_measured_with_that() {
        let listing = "\tlinux-vdso.so.1 (0x00007ffd)\n\
                       \tlibcufftMp.so.11 => /my sdk/math/libcufftMp.so.11 (0x00007f10)\n\
                       \tlibnvshmem_host.so.3 => /my sdk/nvshmem/libnvshmem_host.so.3 (0x00007f20)\n\
                       \tlibadios2.so => not found\n";
        let usual = ["/cuda/libcufft.so.12", "/cuda/libcublas.so.13"].map(PathBuf::from);
        let found = Libraries::choose(&resolved(listing), &usual).unwrap();
        assert_eq!(found.cufft, Path::new("/my sdk/math/libcufftMp.so.11"));
        assert_eq!(found.cufftmp, Some(found.cufft));
        assert_eq!(found.cublas.as_ref(), Some(&usual[1]));
        assert_eq!(found.folders, [Path::new("/my sdk/nvshmem")]);
    }

    #[test]
    fn another_toolkits_cufftmp_is_left_alone() {
        let files = ["/13/libcufft.so", "/13/libcufft.so.12.0.0.61", "/12/libcufftMp.so.11"].map(PathBuf::from);
        let found = Libraries::choose(&files, &[]).unwrap();
        assert_eq!((&found.cufft, found.cufftmp), (&files[1], None));
    }
}
