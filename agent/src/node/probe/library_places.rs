//! Where clusters, conda and pip keep NVIDIA's libraries.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};
use gridroom_model::InputError;

use crate::node::gpu::stubs::is_stubs;

/// A folder's entries, highest version first.
fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().filter(|_| !is_stubs(folder)).flatten().flatten();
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
pub fn resolved(listing: &str) -> Vec<PathBuf> {
    let paths = listing.lines().filter_map(|line| line.split_once(" => ")?.1.split(" (0x").next());
    paths.filter(|path| path.contains('/')).map(PathBuf::from).collect()
}

pub fn linked_by(program: &Path) -> Result<Vec<PathBuf>> {
    let output = Command::new("ldd").arg(std::path::absolute(program)?).output().context("cannot run ldd")?;
    let listing = String::from_utf8_lossy(&output.stdout);
    let fault = match listing.lines().find(|line| line.contains("libcufft") && line.contains("not found")) {
        Some(line) => format!("{}; load the modules that it runs with", line.trim()),
        None if !output.status.success() => String::from_utf8_lossy(&output.stderr).trim().to_owned(),
        None => return Ok(resolved(&listing)),
    };
    Err(InputError::new(format!("cannot tell which libraries {} links: {fault}", program.display())))?
}

/// The files of a folder of libraries, a toolkit, a conda or Python environment, or a folder of wheels.
pub fn held_by(folder: &Path) -> Vec<PathBuf> {
    let own =
        [folder.into(), folder.join("lib64"), folder.join("lib")].into_iter().flat_map(|folder| files_in(&folder));
    let pythons = files_in(&folder.join("lib")).into_iter().map(|python| python.join("site-packages/nvidia"));
    let wheels = pythons.chain([folder.join("nvidia")]).chain(folder.ends_with("nvidia").then(|| folder.into()));
    own.chain(wheels.flat_map(|nvidia| in_wheels(&nvidia))).collect()
}

/// Wheels unpack to `nvidia/NAME/lib`, and cuFFTMp's to `nvidia/cufftmp/cuN/lib`.
fn in_wheels(nvidia: &Path) -> Vec<PathBuf> {
    let packages = files_in(nvidia).into_iter().chain(files_in(&nvidia.join("cufftmp")));
    packages.flat_map(|package| files_in(&package.join("lib"))).collect()
}

/// In the loader's order, but for a toolkit or environment that is named, which beats the system's.
pub fn usual_files() -> Vec<PathBuf> {
    const NVHPC: [&str; 3] = ["math_libs/lib64", "comm_libs/nvshmem/lib", "comm_libs/nccl/lib"];
    let in_sdk = |root: PathBuf| NVHPC.into_iter().flat_map(move |folder| files_in(&root.join(folder)));
    let paths = |variable| {
        env::split_paths(&env::var_os(variable).unwrap_or_default()).filter(|path| path != "").collect::<Vec<_>>()
    };
    let printed = |program: &str, arguments: &[&str]| {
        let output = Command::new(program).args(arguments).output();
        output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default()
    };
    let mut files: Vec<_> = paths("LD_LIBRARY_PATH").iter().flat_map(|folder| files_in(folder)).collect();
    files.extend(paths("NVHPC_ROOT").into_iter().flat_map(in_sdk));
    let roots = ["CUDA_HOME", "CUDA_PATH", "NVSHMEM_HOME", "VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().flat_map(paths);
    files.extend(roots.flat_map(|root| held_by(&root)));
    files.extend(resolved(&printed("/sbin/ldconfig", &["-p"])));
    files.extend(files_in(Path::new("/usr/local/cuda/lib64")));
    files.extend(
        files_in(Path::new(&format!("/opt/nvidia/hpc_sdk/Linux_{}", env::consts::ARCH))).into_iter().flat_map(in_sdk),
    );
    let python_path = printed("python3", &["-c", "import sys; print(*filter(None, sys.path), sep='\\n')"]);
    files.extend(python_path.lines().flat_map(|folder| in_wheels(&Path::new(folder).join("nvidia"))));
    files
}
