//! What the operating system and the environment say about a node.

use std::{
    env, fs,
    process::{Command, Stdio},
    sync::mpsc,
    thread,
    time::Duration,
};

use gridroom_model::Bytes;

use super::{FoundLibrary, Host, Mpi};

/// `ompi_info` loads every component, which is slow on a busy file system.
const PATIENCE: Duration = Duration::from_secs(10);

/// This node, which has these libraries.
pub fn host(libraries: Vec<FoundLibrary>) -> Host {
    let field = |path: &str, name: &str| {
        let text = fs::read_to_string(path).ok()?;
        text.lines().find_map(|line| line.strip_prefix(name)).map(|value| value.trim().to_owned())
    };
    let available = field("/proc/meminfo", "MemAvailable:").and_then(|kib| kib.trim_end_matches(" kB").parse().ok());
    Host {
        libraries,
        mpi: cray_mpich(|name| env::var(name).ok()).or_else(|| open_mpi(&ompi_info()?)),
        allowed_cpus: field("/proc/self/status", "Cpus_allowed_list:").and_then(|list| list.parse().ok()),
        available_memory: available.map(|kib| Bytes::new(kib) * 1024),
        cuda_visible_devices: env::var("CUDA_VISIBLE_DEVICES").ok(),
    }
}

fn cray_mpich(variable: impl Fn(&str) -> Option<String>) -> Option<Mpi> {
    let version = variable("CRAY_MPICH_VERSION")?;
    Some(Mpi {
        name: format!("Cray MPICH {version}"),
        cuda_aware: Some(variable("MPICH_GPU_SUPPORT_ENABLED").as_deref() == Some("1")),
        evidence: "it needs MPICH_GPU_SUPPORT_ENABLED=1",
    })
}

fn ompi_info() -> Option<String> {
    let (sender, receiver) = mpsc::channel();
    let mut command = Command::new("ompi_info");
    thread::spawn(move || sender.send(command.args(["--parsable", "--all"]).stdin(Stdio::null()).output()));
    let output = receiver.recv_timeout(PATIENCE).ok()?.ok()?;
    Some(String::from_utf8_lossy(&output.stdout).into_owned())
}

fn open_mpi(info: &str) -> Option<Mpi> {
    let value = |key: &str| info.lines().find_map(|line| Some(line.split_once(key)?.1.trim()));
    Some(Mpi {
        name: format!("Open MPI {}", value("ompi:version:full:")?),
        cuda_aware: value("built_with_cuda_support:value:").and_then(|value| value.parse().ok()),
        evidence: "by ompi_info",
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn open_mpi_is_cuda_aware_only_if_it_says_so() {
        let told = |line: &str| open_mpi(&format!("ompi:version:full:4.1.4\n{line}\n")).unwrap();
        assert_eq!(told("mca:mpi:base:param:mpi_built_with_cuda_support:value:true").cuda_aware, Some(true));
        assert_eq!(told("mca:opal:base:param:opal_built_with_cuda_support:value:false").cuda_aware, Some(false));
        assert_eq!((told("").name.as_str(), told("").cuda_aware), ("Open MPI 4.1.4", None));
        assert_eq!(open_mpi("command not understood"), None);
    }

    #[test]
    fn cray_mpich_is_cuda_aware_only_when_switched_on() {
        let with = |switch: Option<&str>| {
            cray_mpich(|name| if name == "CRAY_MPICH_VERSION" { Some("8.1.29") } else { switch }.map(String::from))
        };
        assert_eq!(with(Some("1")).unwrap().cuda_aware, Some(true));
        assert_eq!(with(None).unwrap().cuda_aware, Some(false));
        assert_eq!(cray_mpich(|_| None), None);
    }
}
