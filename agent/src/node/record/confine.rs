//! Denies a run every write outside a few folders: by Landlock, or else in a read-only mount namespace.

use std::{
    collections::BTreeMap,
    env,
    ffi::OsString,
    fs, io,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    thread,
};

use anyhow::{Context, Result, anyhow};
use gridroom_model::InputError;
use landlock::{ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr};
use rustix::{
    io::Errno,
    mount::{MountFlags, MountPropagationFlags, mount_bind, mount_change, mount_remount},
    process::{getgid, getuid},
    thread::UnshareFlags,
};

use super::orders;

/// CUDA writes to both, and MPI to `/dev/shm`.
const ALWAYS_WRITABLE: [&str; 2] = ["/dev", "/proc"];
/// Earlier ones let a program truncate any file.
const LANDLOCK: ABI = ABI::V3;
/// They have a daemon start the program, which then inherits nothing.
const REMOTE_LAUNCHERS: [&str; 14] = [
    "srun", "sbatch", "salloc", "jsrun", "lrun", "aprun", "ibrun", "flux", "qsub", "bsub", "pbsdsh", "ssh", "pdsh",
    "docker",
];
/// With these, mpirun may start ranks on other nodes.
const HOST_OPTIONS: [&str; 5] = ["H", "host", "hosts", "hostfile", "machinefile"];

pub const CROSSED: &str = "it started ranks outside the confinement, as srun does, and they were stopped; \
                           use mpirun on one node, or give --unconfined";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Confinement {
    Landlock,
    Namespace,
    None,
}

/// The arguments of the hidden command that enters a mount namespace.
#[derive(clap::Args)]
pub struct Args {
    #[arg(long)]
    writable: Vec<PathBuf>,
    #[arg(long)]
    fence: Option<PathBuf>,
    #[arg(last = true)]
    command: Vec<OsString>,
}

pub fn is_always_writable(path: &Path) -> bool {
    ALWAYS_WRITABLE.iter().any(|folder| path.starts_with(folder))
}

/// Whether the recorder's library found itself outside the confinement.
pub fn was_crossed(fence: &Path) -> bool {
    fs::read_dir(fence).is_ok_and(|mut entries| entries.next().is_some())
}

impl Confinement {
    /// The first that this node offers, if it would hold `command`.
    pub fn choose(command: &[OsString], is_waived: bool) -> Result<Self> {
        let refuse = |cause: &str| {
            let advice = "Give --unconfined to run it all the same, once your files are safe";
            Err(InputError::new(format!("this run could overwrite your files, since {cause}. {advice}")).into())
        };
        if is_waived {
            Ok(Self::None)
        } else if let Some(launcher) = remote_launcher(command) {
            refuse(&format!("`{launcher}` would start it outside the confinement (mpirun on one node does not)"))
        } else if is_always_writable(&env::current_dir()?) {
            refuse("the current folder lies under /dev, which CUDA and MPI must be able to write to")
        } else if ruleset().is_ok() {
            Ok(Self::Landlock)
        } else if in_namespace()?.stderr(Stdio::null()).status()?.success() {
            Ok(Self::Namespace)
        } else {
            refuse("this node allows neither Landlock nor a mount namespace")
        }
    }

    /// The command to give to [`Self::spawn`]. It keeps only the words of `command`.
    pub fn wrap(self, mut command: Command, writable: &[PathBuf], fence: &Path) -> Result<Command> {
        fs::create_dir(fence)?;
        match self {
            Self::Landlock => _ = command.env(orders::FENCE, fence),
            Self::Namespace => {
                let inner = std::mem::replace(&mut command, in_namespace()?);
                command.args(writable.iter().flat_map(|folder| [Path::new("--writable"), folder]));
                command.arg("--fence").arg(fence).arg("--").arg(inner.get_program()).args(inner.get_args());
            }
            Self::None => {}
        }
        Ok(command)
    }

    /// The inner error is the command's own.
    pub fn spawn(self, mut command: Command, writable: &[PathBuf]) -> Result<io::Result<Child>> {
        if self != Self::Landlock {
            return Ok(command.spawn());
        }
        let mut allowed = [writable, &ALWAYS_WRITABLE.map(PathBuf::from)].concat();
        // A script may open its output again, as /dev/stderr.
        allowed.extend(
            ["/proc/self/fd/1", "/proc/self/fd/2"]
                .into_iter()
                .filter_map(|link| Path::new(link).canonicalize().ok().filter(|output| output.is_file())),
        );
        let rules = ruleset()?.set_compatibility(CompatLevel::BestEffort);
        let rules = rules.add_rules(landlock::path_beneath_rules(allowed, AccessFs::from_write(LANDLOCK)))?;
        // Landlock binds one thread and its children, so the rest of gridroom stays free.
        let confined = thread::spawn(move || rules.restrict_self().map(|_| command.spawn()));
        Ok(confined.join().map_err(|_| anyhow!("cannot start the confined run"))??)
    }
}

fn ruleset() -> Result<RulesetCreated, landlock::RulesetError> {
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_write(LANDLOCK))?
        .create()
}

fn remote_launcher(command: &[OsString]) -> Option<String> {
    let words = Vec::from_iter(command.iter().map(|word| word.to_string_lossy()));
    // A shell's script is one word.
    let words = Vec::from_iter(words.iter().flat_map(|word| word.split_whitespace()));
    let names = || words.iter().filter_map(|word| word.rsplit('/').next());
    let is_host_option = |word: &&str| {
        word.starts_with('-')
            && word.trim_start_matches('-').split('=').next().is_some_and(|it| HOST_OPTIONS.contains(&it))
    };
    let is_local = |hosts: &str| hosts.split(',').all(|host| host.split(':').next() == Some("localhost"));
    let names_hosts = words.windows(2).any(|pair| is_host_option(&pair[0]) && !is_local(pair[1]));
    let has_nodes =
        ["SLURM_JOB_NUM_NODES", "PBS_NUM_NODES"].iter().any(|name| env::var(name).is_ok_and(|nodes| nodes != "1"));
    let is_mpi = |name: &str| name.starts_with("mpirun") || name.starts_with("mpiexec");
    names()
        .find(|name| REMOTE_LAUNCHERS.contains(name) || (is_mpi(name) && (names_hosts || has_nodes)))
        .map(str::to_owned)
}

/// A process with threads cannot make a user namespace, so a new one does.
fn in_namespace() -> Result<Command> {
    let mut command = Command::new(env::current_exe()?);
    command.arg("confine");
    Ok(command)
}

/// Makes every mount read-only for this process, and becomes the command, if there is one.
pub fn enter(args: &Args) -> Result<()> {
    let (user, group) = (getuid().as_raw(), getgid().as_raw());
    #[expect(deprecated, reason = "only unsharing the table of open files is unsafe")]
    let unshare = rustix::thread::unshare;
    if unshare(UnshareFlags::NEWNS).is_err() {
        unshare(UnshareFlags::NEWUSER | UnshareFlags::NEWNS)?;
        fs::write("/proc/self/setgroups", "deny")?;
        fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
        fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;
    }
    mount_change("/", MountPropagationFlags::REC | MountPropagationFlags::PRIVATE)?;
    let mounts = mounts(&fs::read("/proc/self/mountinfo")?);
    for folder in &args.writable {
        mount_bind(folder, folder)?;
    }
    for (place, flags) in mounts.into_iter().filter(|(place, _)| !is_always_writable(place)) {
        match mount_remount(&place, flags | MountFlags::BIND | MountFlags::RDONLY, "") {
            // It is closed to this user, or hidden under another mount.
            Ok(()) | Err(Errno::ACCESS | Errno::NOENT) => {}
            Err(Errno::INVAL) if place != Path::new("/") => {}
            Err(error) => return Err(error).with_context(|| format!("cannot make {} read-only", place.display())),
        }
    }
    // The current folder is still the one under the new mount.
    env::set_current_dir(env::current_dir()?)?;
    let Some((program, arguments)) = args.command.split_first() else { return Ok(()) };
    let error =
        Command::new(program).args(arguments).envs(args.fence.iter().map(|fence| (orders::FENCE, fence))).exec();
    Err(InputError::new(format!("cannot run `{}`: {error}", program.display())).into())
}

/// The topmost mount at each place, with the flags that a remount has to repeat.
fn mounts(mountinfo: &[u8]) -> BTreeMap<PathBuf, MountFlags> {
    use std::os::unix::ffi::OsStringExt;
    let read = |line: &[u8]| {
        let mut columns = line.split(|&byte| byte == b' ').skip(4);
        // Blanks and backslashes are written in octal, like \040.
        let mut parts = columns.next()?.split(|&byte| byte == b'\\');
        let mut place = parts.next()?.to_vec();
        for part in parts {
            let (code, rest) = part.split_at_checked(3)?;
            place.push(u8::from_str_radix(str::from_utf8(code).ok()?, 8).ok()?);
            place.extend(rest);
        }
        let flags = columns.next()?.split(|&byte| byte == b',').map(|option| match option {
            b"nosuid" => MountFlags::NOSUID,
            b"nodev" => MountFlags::NODEV,
            b"noexec" => MountFlags::NOEXEC,
            _ => MountFlags::empty(),
        });
        Some((OsString::from_vec(place).into(), flags.collect()))
    };
    mountinfo.split(|&byte| byte == b'\n').filter_map(read).collect()
}
