//! Builds the stand-in driver and programs, and runs `gridroom` among them.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

/// The libraries, `program` and `mpirun`.
pub static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
    let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/record");
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("stand-in-programs");
    fs::create_dir_all(&folder).expect("the folder can be made");
    // Renamed into place, since tests in other processes may be using it.
    let part = folder.join(format!("{}.part", std::process::id()));
    for (name, source, options) in [
        ("libcuda.so.1", "driver.c", "-shared -Wl,-Bsymbolic,-soname,libcuda.so.1"),
        ("libcufft.so.12", "driver.c", "-shared -DCUFFT -Wl,-soname,libcufft.so.12 -l:libcuda.so.1"),
        ("libmodule.so", "program.c", "-shared -DMODULE -l:libcufft.so.12 -l:libcuda.so.1"),
        ("libc10_cuda.so", "program.c", "-shared -DMODULE -l:libcufft.so.12 -l:libcuda.so.1"),
        ("libstatic.so", "program.c", "-shared -DMODULE -DSTATIC_CUFFT -l:libcufft.so.12 -l:libcuda.so.1"),
        ("program", "program.c", "-pthread -ldl"),
        ("on-old-glibc", "program.c", "-DOLD_GLIBC -rdynamic -pthread -ldl"),
    ] {
        let mut cc = Command::new("cc");
        cc.arg(sources.join(source)).args(["-fPIC", "-L.", "-o"]).arg(&part).args(options.split(' '));
        assert!(cc.current_dir(&folder).status().expect("a C compiler builds SQLite too").success());
        fs::rename(&part, folder.join(name)).expect("it can be renamed");
    }
    // Each is there already after the first time.
    let _ = std::os::unix::fs::symlink("libcuda.so.1", folder.join("libnvidia-ml.so.1"));
    let _ = std::os::unix::fs::symlink(sources.join("mpirun"), folder.join("mpirun"));
    folder
});

/// `program`, to be run in `folder` with the stand-ins on its paths.
pub fn command(program: impl AsRef<Path>, folder: &Path) -> Command {
    let mut command = Command::new(program.as_ref());
    let path = format!("{}:{}", BUILT.display(), env::var("PATH").unwrap_or_default());
    command.current_dir(folder).env_clear().env("LD_LIBRARY_PATH", &*BUILT).env("PATH", path);
    command
}
