//! Chooses the NVIDIA libraries to measure.

use std::path::PathBuf;

use anyhow::Result;
use gridroom_model::InputError;

use super::library_places::{held_by, linked_by, usual_files};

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
            named.extend(if source.is_dir() { held_by(source) } else { linked_by(source)? });
        }
        let usual = usual_files();
        Self::choose((!sources.is_empty()).then_some(&named[..]), &usual).ok_or_else(|| match sources {
            [] => anyhow::anyhow!("cuFFT was not found; load a CUDA module, set CUDA_HOME, or give --libs-from"),
            _ => InputError::new("--libs-from names nothing that links or holds cuFFT").into(),
        })
    }

    /// The FFT libraries come from those `named`, if any are. The others matter less, so they may be the `usual` ones.
    fn choose(named: Option<&[PathBuf]>, usual: &[PathBuf]) -> Option<Self> {
        let files = named.unwrap_or(usual);
        let among = |files: &[PathBuf], name: &str| {
            let is_named =
                |path: &&PathBuf| path.file_name().is_some_and(|file| file.to_string_lossy().starts_with(name));
            files.iter().find(is_named).cloned()
        };
        let anywhere = |name| among(files, name).or_else(|| among(usual, name));
        let cufft = among(files, "libcufft.so.").or_else(|| among(files, "libcufftMp.so."))?;
        // A cuFFTMp of another major version goes with this cuFFT only if it lies beside it, or was named with it.
        let major = cufft.file_name()?.to_string_lossy().split('.').nth(2)?.to_owned();
        let beside: Vec<_> = files.iter().filter(|file| file.parent() == cufft.parent()).cloned().collect();
        let cufftmp = among(&beside, "libcufftMp.so.")
            .or_else(|| among(files, &format!("libcufftMp.so.{major}")))
            .or_else(|| among(named?, "libcufftMp.so."));
        let linked = ["libnvshmem_host.so.", "libnvJitLink.so.", "libnvrtc.so.", "libnccl.so.", "libcublasLt.so."];
        let linked = linked.map(anywhere);
        let mut folders: Vec<_> = linked.iter().flatten().filter_map(|path| Some(path.parent()?.to_owned())).collect();
        folders.dedup();
        Some(Self { cufft, cufftmp, cublas: anywhere("libcublas.so."), cusparse: anywhere("libcusparse.so."), folders })
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::node::probe::library_places::resolved;

    #[test]
    fn a_solver_that_links_only_cufftmp_is_measured_with_that() {
        let listing = "\tlinux-vdso.so.1 (0x00007ffd)\n\
                       \tlibcufftMp.so.11 => /my sdk/math/libcufftMp.so.11 (0x00007f10)\n\
                       \tlibnvshmem_host.so.3 => /my sdk/nvshmem/libnvshmem_host.so.3 (0x00007f20)\n\
                       \tlibadios2.so => not found\n";
        let usual = ["/cuda/libcufft.so.12", "/cuda/libcublas.so.13"].map(PathBuf::from);
        let found = Libraries::choose(Some(&resolved(listing)), &usual).unwrap();
        assert_eq!(found.cufft, Path::new("/my sdk/math/libcufftMp.so.11"));
        assert_eq!(found.cufftmp, Some(found.cufft));
        assert_eq!(found.cublas.as_ref(), Some(&usual[1]));
        assert_eq!(found.folders, [Path::new("/my sdk/nvshmem")]);
    }

    #[test]
    fn another_toolkits_cufftmp_is_left_alone() {
        let files = ["/13/libcufft.so", "/13/libcufft.so.12.0.0.61", "/12/libcufftMp.so.11"].map(PathBuf::from);
        let found = Libraries::choose(None, &files).unwrap();
        assert_eq!((&found.cufft, found.cufftmp), (&files[1], None));
        assert_eq!(Libraries::choose(Some(&files), &[]).unwrap().cufftmp.as_ref(), Some(&files[2]));
    }

    #[test]
    fn an_sdks_cufftmp_may_have_another_major_version_than_its_cufft() {
        let files = ["/other/libcufftMp.so.10", "/sdk/libcufft.so.10", "/sdk/libcufftMp.so.11"].map(PathBuf::from);
        assert_eq!(Libraries::choose(None, &files).unwrap().cufftmp.as_ref(), Some(&files[2]));
    }

    #[test]
    fn a_python_environment_gives_its_wheels_libraries_and_never_a_stub() {
        let root = tempfile::tempdir().unwrap();
        let wheels = root.path().join("lib/python3.12/site-packages/nvidia");
        let [stub, cufft, cufftmp, nvshmem] = [
            root.path().join("lib/stubs/libcufft.so.12"),
            wheels.join("cu13/lib/libcufft.so.12"),
            wheels.join("cufftmp/cu13/lib/libcufftMp.so.12"),
            wheels.join("nvshmem/lib/libnvshmem_host.so.3"),
        ];
        for file in [&stub, &cufft, &cufftmp, &nvshmem] {
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, "").unwrap();
        }
        for source in [root.path(), wheels.parent().unwrap(), &wheels] {
            let found = Libraries::find(&[root.path().join("lib/stubs"), source.into()]).unwrap();
            assert_eq!((&found.cufft, found.cufftmp.as_ref()), (&cufft, Some(&cufftmp)));
            assert_eq!(found.folders[0], nvshmem.parent().unwrap());
        }
    }
}
