//! What a script asks of the scheduler, and how it starts the ranks.
//!
//! Ranks are placed in blocks, and each sees all of its node's GPUs or only its own, because most codes choose their
//! device as the rank modulo the visible ones.

use std::fmt::Write;

use super::{
    Script,
    shell::{argument, comment},
};
use crate::{
    Bytes, Estimate, InputError, Plan,
    clusters::{Cluster, Launcher, Queue, Scheduler, WallTime, check_word},
    plan::Capacity,
    workload::GpuChoice,
};

/// The node size of a script whose plan gives none. Most of the bundled clusters have it.
const USUAL_NODE_SIZE: u32 = 4;

/// The cards spread evenly over the fewest nodes of one queue.
pub(super) struct NodeRequest<'a> {
    script: &'a Script<'a>,
    plan: &'a Plan,
    estimate: &'a Estimate,
    cluster: Option<&'a Cluster>,
    pub queue: Option<&'a Queue>,
    nodes: u32,
    cards_each: u32,
    /// The last node may have fewer.
    ranks_each: u32,
    /// The processes of the whole job.
    ranks: u32,
    gpu_choice: GpuChoice,
}

impl<'a> NodeRequest<'a> {
    pub fn new(script: &'a Script, plan: &'a Plan, estimate: &'a Estimate) -> Result<Self, InputError> {
        for (key, name) in [("account", script.account), ("queue", script.queue)] {
            name.map_or(Ok(()), check_word).map_err(|error| error.at_key(key))?;
        }
        let (run, cluster) = (&plan.run, plan.target.known_cluster());
        let gpu_choice = plan.workload.rules().gpu_choice();
        let (nodes, ranks) = match gpu_choice {
            GpuChoice::OneProcess => (1, 1),
            _ => (plan.nodes().unwrap_or(run.cards().div_ceil(USUAL_NODE_SIZE)).max(1), run.gpus),
        };
        let cards_each = run.cards().div_ceil(nodes);
        let ranks_each = (cards_each * run.sharing()).min(ranks);
        let queue = cluster.map_or(Ok(None), |cluster| cluster.queue_for(nodes, script.queue, script.time))?;
        Ok(Self { script, plan, estimate, cluster, queue, nodes, cards_each, ranks_each, ranks, gpu_choice })
    }

    /// The head of the script.
    pub fn directives(&self) -> String {
        let (first_line, prefix, options) = match self.plan.target.scheduler() {
            Scheduler::Slurm => ("#!/bin/bash", "#SBATCH", self.slurm_options()),
            // PBS passes no environment on, so only a login shell has `module`.
            Scheduler::Pbs => ("#!/bin/bash -l", "#PBS", self.pbs_options()),
        };
        let mut text = format!("{first_line}\n");
        for option in options {
            let _ = writeln!(text, "{prefix} {}", self.filled(&option));
        }
        if let Some(missing) = self.script.missing(self.plan) {
            comment(&mut text, missing);
        }
        match (self.queue, self.script.time) {
            (None, _) => comment(&mut text, "Add any account, queue and time limit that your site needs."),
            (Some(_), None) => comment(&mut text, "The time limit is a guess; set the one that the run needs."),
            (Some(_), Some(_)) => {}
        }
        text
    }

    fn slurm_options(&self) -> Vec<String> {
        let mut options = vec![format!("--job-name={}", self.job_name(char::is_alphanumeric))];
        let size = ["--nodes={nodes}", "--ntasks={ranks}", "--ntasks-per-node={ranks_per_node}"];
        options.extend(size.into_iter().chain([self.gpu_request("--gpus-per-node={gpus_per_node}")]).map(String::from));
        options.extend(self.cpus_per_rank().map(|cpus| format!("--cpus-per-task={cpus}")));
        options.extend(self.memory_mib().map(|size| format!("--mem={size}M")));
        options.push("--distribution=block".into());
        options.extend(self.site_options(["--partition=", "--time=", "--account="]));
        options
    }

    fn pbs_options(&self) -> Vec<String> {
        let mut select =
            self.gpu_request("-l select={nodes}:ngpus={gpus_per_node}:mpiprocs={ranks_per_node}").to_owned();
        if self.is_shared() && !select.contains(":ncpus=") {
            let _ = write!(select, ":ncpus={}", self.cpus_per_rank().unwrap_or(1) * self.ranks_each);
        }
        select.extend(self.memory_mib().filter(|_| !select.contains(":mem=")).map(|size| format!(":mem={size}mb")));
        let name = format!("-N {}", self.job_name(|character| character.is_ascii_alphanumeric()));
        let mut options = vec![name, select];
        let site = self.site_options(["-q ", "-l walltime=", "-A "]);
        // Otherwise two chunks may share a node.
        options.extend(site.iter().all(|option| !option.contains("place=")).then(|| "-l place=scatter".into()));
        options.extend(site);
        options
    }

    /// The cluster's own options, and then the queue, the time and the account, after what the scheduler calls them.
    fn site_options(&self, [queue, time, account]: [&str; 3]) -> Vec<String> {
        let mut options = self.cluster.map(|cluster| cluster.directives.clone()).unwrap_or_default();
        match self.queue.filter(|queue| !queue.directives.is_empty()) {
            Some(queue) => options.extend(queue.directives.iter().cloned()),
            None => options.extend(
                self.queue.map(|queue| &*queue.name).or(self.script.queue).map(|name| format!("{queue}{name}")),
            ),
        }
        let guess = self.queue.map(|queue| queue.max_time.map_or(WallTime::HOUR, |most| most.min(WallTime::HOUR)));
        options.extend(self.script.time.or(guess).map(|limit| format!("{time}{limit}")));
        options.extend(self.script.account.map(|name| format!("{account}{name}")));
        options
    }

    /// What a reader should know of the cluster and the queue.
    pub fn describe(&self, text: &mut String) {
        if self.plan.target.node_size().is_none() && self.plan.run.cards() > 1 && self.ranks > 1 {
            let assumed = format!("The plan sets no `gpus_per_node`, so nodes of {USUAL_NODE_SIZE} GPUs are assumed.");
            comment(text, &assumed);
        }
        let Some(cluster) = self.cluster else { return };
        match (self.plan.beyond_queues(), self.queue) {
            (Some(problem), _) => comment(text, &problem),
            (None, Some(queue)) => {
                let note = queue.note.iter().fold(String::new(), |_, note| format!(" {note}"));
                comment(text, &format!("{}, queue {}: {}.{note}", cluster.name, queue.name, queue.limits()));
            }
            (None, None) => {}
        }
        cluster.notes.iter().for_each(|note| comment(text, note));
        for doubt in &cluster.unconfirmed {
            comment(text, &format!("Not confirmed from the centre's own pages: {doubt}."));
        }
    }

    /// What the job does before anything else.
    pub fn preamble(&self) -> String {
        match self.plan.target.scheduler() {
            Scheduler::Slurm => String::new(),
            Scheduler::Pbs => {
                let spare = self.nodes * self.ranks_each - self.ranks;
                let less = if spare > 0 { format!(" - {spare}") } else { String::new() };
                let ranks = format!("$(($(sort -u \"$PBS_NODEFILE\" | wc -l) * {}{less}))", self.ranks_each);
                format!("cd \"$PBS_O_WORKDIR\" || exit\nranks={ranks}\n\n")
            }
        }
    }

    /// The shell's word for the plan's `gpus` in the job.
    pub fn ranks_for_guard(&self) -> String {
        if self.gpu_choice == GpuChoice::OneProcess { self.plan.run.gpus.to_string() } else { self.ranks() }
    }

    /// The shell's word for the ranks that the scheduler gave.
    fn ranks(&self) -> String {
        match self.plan.target.scheduler() {
            Scheduler::Slurm => format!("\"${{SLURM_NTASKS:-{}}}\"", self.ranks),
            Scheduler::Pbs => "\"$ranks\"".into(),
        }
    }

    /// The lines that start `command` on every rank.
    pub fn launch(&self, command: &str) -> String {
        let usual = if self.plan.target.scheduler() == Scheduler::Pbs { Launcher::Mpiexec } else { Launcher::Srun };
        let is_even = self.nodes * self.ranks_each == self.ranks;
        let mut text = String::new();
        let mut words = match self.cluster.and_then(|cluster| cluster.launcher).unwrap_or(usual) {
            Launcher::Mpiexec => vec![format!("mpiexec -n {}", self.ranks())],
            Launcher::Mpirun => vec![format!("mpirun -n {}", self.ranks())],
            Launcher::Srun => {
                if let Some(cpus) = self.cpus_per_rank() {
                    // Slurm 22.05 and 23.02 do not hand it on.
                    let _ = writeln!(text, "export SRUN_CPUS_PER_TASK=\"${{SLURM_CPUS_PER_TASK:-{cpus}}}\"");
                }
                if is_even {
                    vec!["srun".into()]
                } else {
                    comment(&mut text, "The last node is not full, which srun takes for a contradiction.");
                    text += "unset SLURM_NTASKS_PER_NODE\n";
                    vec![format!("srun --distribution=plane={}", self.ranks_each)]
                }
            }
        };
        let mut sees_others = self.cards_each > 1;
        if let Some(Cluster { binding, gpus_per_node, .. }) = self.cluster {
            let is_alone = self.plan.run.sharing() == 1 && self.ranks == self.plan.run.gpus;
            let is_full = is_alone && is_even && self.cards_each == *gpus_per_node && !self.is_shared();
            // NVSHMEM and NCCL reach the other cards of a node only if they see them.
            let needs_others = self.estimate.heap.is_some() || self.estimate.line("nccl").is_some();
            sees_others &= binding.own_gpu.is_empty() || !is_alone || needs_others;
            let kinds = [
                (&binding.always, true),
                (&binding.full_nodes, is_full),
                (&binding.own_gpu, is_alone && !needs_others),
            ];
            for option in kinds.into_iter().filter(|(_, applies)| *applies).flat_map(|(options, _)| options) {
                words.extend(self.filled(option).split_whitespace().map(argument));
            }
        }
        if sees_others && self.gpu_choice == GpuChoice::Unknown {
            comment(
                &mut text,
                "Each rank sees all of its node's GPUs, and must choose its own: its rank modulo their number.",
            );
        }
        text + &format!("{} {command}\n", words.join(" "))
    }

    fn gpu_request(&self, usual: &'a str) -> &'a str {
        self.cluster.and_then(|cluster| cluster.gpu_request.as_deref()).unwrap_or(usual)
    }

    fn is_shared(&self) -> bool {
        self.queue.is_some_and(|queue| queue.shared)
    }

    fn cpus_per_rank(&self) -> Option<u32> {
        let each = self.cluster?.cpus_per_gpu?;
        Some(match self.gpu_choice {
            GpuChoice::OneProcess => each * self.cards_each,
            _ => (each / self.plan.run.sharing()).max(1),
        })
    }

    /// The host memory to ask for on each node: what the verdict counted on, which is the plan's own figure or else the
    /// share that goes with the job's GPUs. A run that needs more than its share asks for more.
    fn memory_mib(&self) -> Option<u64> {
        let (cluster, host) = (self.cluster.filter(|_| self.is_shared())?, self.estimate.host.as_ref()?);
        let ranks = if self.plan.workload.rules().has_host_memory_per_rank() { self.ranks_each } else { 1 };
        let given = self.plan.run.host_memory.as_ref().map(|given| given.size() * u64::from(ranks));
        let hundred = Bytes::mib(100);
        let needed = host.high.scale(hundred.get(), self.plan.target.less_margin(hundred).get().max(1));
        let size = given.unwrap_or(match cluster.host_memory.as_ref().map(Capacity::size) {
            Some(node) => node.scale(self.cards_each.into(), cluster.gpus_per_node.into()).max(needed).min(node),
            None => needed,
        });
        Some((size.get() >> 20).max(1))
    }

    /// A scheduler has quoting rules of its own, so a name keeps only characters that need none.
    fn job_name(&self, is_kept: fn(char) -> bool) -> String {
        let words = self.plan.run.title.as_deref().unwrap_or_default().split(|character| !is_kept(character));
        let name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
        if name.is_empty() { self.plan.workload.name().into() } else { name.chars().take(64).collect() }
    }

    fn filled(&self, option: &str) -> String {
        let numbers = [
            ("{nodes}", self.nodes),
            ("{ranks}", self.ranks),
            ("{gpus_per_node}", self.cards_each),
            ("{ranks_per_node}", self.ranks_each),
            ("{cpus_per_rank}", self.cpus_per_rank().unwrap_or(1)),
        ];
        numbers.into_iter().fold(option.to_owned(), |text, (name, number)| text.replace(name, &number.to_string()))
    }
}
