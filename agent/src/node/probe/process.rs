//! Workers as real child processes.

use std::{
    collections::BTreeMap,
    env,
    fs::File,
    io::{BufRead, BufReader, Read, Seek, Write},
    process::{Child, Command, Stdio},
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    thread,
    time::Duration,
};

use anyhow::{Context, Result, anyhow};
use gridroom_model::{Bytes, plan::symmetric_size};

use super::{
    launch::{Launch, is_launch_variable},
    libraries::Libraries,
    protocol::{FftLibrary, Gpu, Op, Optional, Reply, Worker},
    worker::{MARK, Orders},
};

/// For one operation. The slowest, starting NVSHMEM or compiling a kernel, take a few seconds.
const TIME_LIMIT: Duration = Duration::from_secs(90);

/// One card of this node.
pub struct Processes {
    pub device: usize,
    pub libraries: Libraries,
    /// The size of NVSHMEM's heap, where it is to be fixed.
    pub fixed_heap: Option<Bytes>,
}

impl Processes {
    fn command(&self, launcher: &[String], fft: FftLibrary, script: Option<&[Op]>) -> Result<Command> {
        let Libraries { cufft, cufftmp, cublas, cusparse, folders } = self.libraries.clone();
        let orders = Orders {
            device: script.is_none().then_some(self.device),
            fft: if fft == FftLibrary::Cufft { cufft } else { cufftmp.context("cuFFTMp was not found")? },
            cublas,
            cusparse,
            script: script.map(<[Op]>::to_vec),
        };
        let mut words = launcher.iter().map(Into::into).chain([env::current_exe()?.into_os_string()]);
        let mut command = Command::new(words.next().unwrap_or_default());
        command.args(words).arg("worker").arg(serde_json::to_string(&orders)?);
        let inherited = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
        let path =
            folders.into_iter().chain(env::split_paths(&inherited)).filter(|folder| !folder.as_os_str().is_empty());
        command.env("LD_LIBRARY_PATH", env::join_paths(path)?);
        command.env("NVSHMEM_DISABLE_NCCL", if fft == FftLibrary::CufftmpWithNccl { "0" } else { "1" });
        // The ranks share a node. A cluster's settings for its network would fix the heap at some other size.
        command.env("NVSHMEM_REMOTE_TRANSPORT", "none");
        command.env("NVSHMEM_DISABLE_CUDA_VMM", if self.fixed_heap.is_some() { "1" } else { "0" });
        match self.fixed_heap {
            Some(size) => command.env("NVSHMEM_SYMMETRIC_SIZE", symmetric_size(size)),
            None => command.env_remove("NVSHMEM_SYMMETRIC_SIZE"),
        };
        Ok(command)
    }
}

impl Gpu for Processes {
    fn has(&self, library: Optional) -> bool {
        match library {
            Optional::Cufftmp => &self.libraries.cufftmp,
            Optional::Cublas => &self.libraries.cublas,
            Optional::Cusparse => &self.libraries.cusparse,
        }
        .is_some()
    }

    fn worker(&self, fft: FftLibrary) -> Result<Box<dyn Worker>> {
        let mut command = self.command(&[], fft, None)?;
        // NVSHMEM must take it for a lone process, also inside a job step.
        command.env_remove("NVSHMEM_BOOTSTRAP");
        for (name, _) in env::vars_os().filter(|(name, _)| is_launch_variable(&name.to_string_lossy())) {
            command.env_remove(name);
        }
        Ok(Box::new(ChildWorker::start(command, TIME_LIMIT)?))
    }

    fn ranks(&self, launch: &Launch, fft: FftLibrary, script: &[Op]) -> Result<Vec<Vec<Reply>>> {
        let (launcher, heard) = match launch {
            Launch::Inherited(_) => (&[][..], 1),
            Launch::Command(words, ranks) => (&words[..], *ranks as usize),
        };
        let mut command = self.command(launcher, fft, Some(script))?;
        if env::var_os("NVSHMEM_BOOTSTRAP").is_none() {
            command.env("NVSHMEM_BOOTSTRAP", "MPI");
        }
        let mut process = ChildWorker::start(command, TIME_LIMIT)?;
        let mut ranks: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for _ in 0..heard * script.len() {
            let (rank, reply) = process.next()?;
            ranks.entry(rank).or_default().push(reply);
        }
        // Ranks must leave MPI by themselves, or the launcher ends the whole job.
        let _ = process.replies.recv_timeout(TIME_LIMIT);
        Ok(ranks.into_values().collect())
    }
}

struct ChildWorker {
    child: Child,
    replies: Receiver<(u32, Reply)>,
    complaints: File,
    limit: Duration,
}

impl ChildWorker {
    fn start(mut command: Command, limit: Duration) -> Result<Self> {
        let complaints = tempfile::tempfile()?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(complaints.try_clone()?);
        let mut child = command.spawn().with_context(|| format!("cannot start {}", command.get_program().display()))?;
        let output = BufReader::new(child.stdout.take().context("the worker has no output")?);
        let (sender, replies) = mpsc::channel();
        thread::spawn(move || {
            let lines = output.split(b'\n').map_while(Result::ok);
            let mut replies =
                lines.filter_map(|line| serde_json::from_str(String::from_utf8_lossy(&line).split_once(MARK)?.1).ok());
            replies.try_for_each(|reply| sender.send(reply).ok())
        });
        Ok(Self { child, replies, complaints, limit })
    }

    fn next(&mut self) -> Result<(u32, Reply)> {
        self.replies.recv_timeout(self.limit).map_err(|error| {
            let _ = self.child.kill();
            let ending = match (error, self.child.wait()) {
                (RecvTimeoutError::Disconnected, Ok(status)) => format!("ended with {status}"),
                _ => format!("gave no answer in {} s", self.limit.as_secs()),
            };
            let mut complaints = Vec::new();
            let _ = self.complaints.rewind().and_then(|()| (&self.complaints).take(300).read_to_end(&mut complaints));
            let complaints = String::from_utf8_lossy(&complaints).split_whitespace().collect::<Vec<_>>().join(" ");
            anyhow!("the probe {ending}{}{complaints}", if complaints.is_empty() { "" } else { ": " })
        })
    }
}

impl Worker for ChildWorker {
    fn ask(&mut self, op: &Op) -> Result<Reply> {
        let line = serde_json::to_string(op)? + "\n";
        // A worker that has died is reported by `next`, which knows how.
        let _ = self.child.stdin.as_mut().map(|input| input.write_all(line.as_bytes()));
        Ok(self.next()?.1)
    }
}

impl Drop for ChildWorker {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::node::probe::protocol::Outcome;

    fn ask(script: &str, limit: Duration) -> Result<Reply> {
        let mut command = Command::new("sh");
        command.args(["-c", script]);
        ChildWorker::start(command, limit)?.ask(&Op::Describe)
    }

    #[test]
    fn what_a_library_prints_is_not_taken_for_a_reply() {
        let script = format!(
            r#"read op; printf 'NVSHMEM \377 says\n'; echo '{MARK}[0,{{"outcome":{{"Ok":"Done"}}}}]'; read op"#
        );
        assert_eq!(ask(&script, TIME_LIMIT).unwrap().outcome, Ok(Outcome::Done));
    }

    #[test]
    fn an_abort_is_a_result_that_quotes_the_library() {
        let error = ask("echo 'heap allocation failed' >&2; kill -ABRT $$", TIME_LIMIT).unwrap_err().to_string();
        assert!(error.contains("SIGABRT") && error.ends_with("heap allocation failed"), "{error}");
    }

    #[test]
    fn a_hang_is_ended() {
        let error = ask("exec sleep 600", Duration::from_secs(1)).unwrap_err();
        assert_eq!(error.to_string(), "the probe gave no answer in 1 s");
    }
}
