//! What to submit: a job script for the plan's cluster, and what must be done outside the input file.

mod guard;
mod request;
mod shell;
mod steps;

use std::fmt::Write;

use crate::{
    Estimate, InputError, Plan,
    clusters::{Cluster, Scheduler, WallTime},
};
pub use guard::Guard;
use request::NodeRequest;
use shell::{comment, path, word};
pub use steps::{SetupStep, steps};

/// What a script needs to know beyond the plan.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Script<'a> {
    /// The executable, in place of the workload's usual one.
    pub program: Option<&'a str>,
    /// The name of the code's input file, in place of the usual one.
    pub input_file: Option<&'a str>,
    /// The account that pays.
    pub account: Option<&'a str>,
    /// The queue, in place of the cluster's first that takes the job.
    pub queue: Option<&'a str>,
    /// The time limit.
    pub time: Option<WallTime>,
    /// What stops a job that does not fit, if anything is to.
    pub guard: Option<Guard<'a>>,
    /// Sentences to stand under the verdict.
    pub remarks: &'a [String],
}

impl Script<'_> {
    /// The batch script that launches `plan`, whose estimate is `estimate`.
    ///
    /// # Errors
    /// If the cluster has no queue of that name or for that time, or the account is no plain name.
    pub fn write(&self, plan: &Plan, estimate: &Estimate) -> Result<String, InputError> {
        let request = NodeRequest::new(self, plan, estimate)?;
        let mut text = request.directives() + "\n";
        self.describe(&mut text, plan, estimate);
        request.describe(&mut text);
        text += "\n";
        text += &request.preamble();
        environment(&mut text, plan, estimate);
        let launch = plan.workload.rules().launch();
        let program = path(self.program.unwrap_or(&launch.program));
        if let Some(guard) = &self.guard {
            text += &guard.write(plan, estimate, self.input_file, &program, &request.ranks_for_guard());
        }
        let file = launch.input_file.map(|usual| path(self.input_file.unwrap_or(usual)));
        let command = [program].into_iter().chain(launch.arguments.iter().map(|argument| word(argument))).chain(file);
        Ok(text + "\n" + &request.launch(&command.collect::<Vec<_>>().join(" ")))
    }

    /// What is left for the user to say before the centre takes the script.
    pub fn missing(&self, plan: &Plan) -> Option<&'static str> {
        let needs_account = plan.target.known_cluster().is_some_and(|cluster| cluster.needs_account);
        (needs_account && self.account.is_none()).then(|| match plan.target.scheduler() {
            Scheduler::Slurm => "The centre needs your account: submit with `sbatch --account=NAME`.",
            Scheduler::Pbs => "The centre needs your project: submit with `qsub -A NAME`.",
        })
    }

    /// Which queue the script asks for, where the cluster has a note on it.
    pub fn queue_note(&self, plan: &Plan, estimate: &Estimate) -> Option<String> {
        let queue = NodeRequest::new(self, plan, estimate).ok()?.queue?;
        Some(format!("The script asks for the queue `{}`. {}", queue.name, queue.note.as_ref()?))
    }

    fn describe(&self, text: &mut String, plan: &Plan, estimate: &Estimate) {
        let summary = format!("{} on {}", plan.workload.rules().grid(), plan.allocation());
        comment(text, &format!("{}, {summary}, {}.", plan.workload.label(), estimate.basis.card_name));
        match &estimate.reason {
            Some(reason) => comment(text, &format!("{}. {reason}", estimate.verdict.label())),
            None => {
                let (total, capacity) = (estimate.total.expected(), estimate.capacity.low());
                comment(text, &format!("{}: {total} of {capacity} per GPU.", estimate.verdict_line()));
            }
        }
        for (heading, risks) in [("Risk", &estimate.risks), ("Accepted risk", &estimate.accepted)] {
            risks.iter().for_each(|risk| comment(text, &format!("{heading} {}: {}", risk.id, risk.message)));
        }
        self.remarks.iter().for_each(|remark| comment(text, remark));
        let is_setting =
            |key: &str| key == "pool_fraction" || plan.workload.parameters().iter().any(|own| own.name == key);
        let mut settings = Vec::new();
        for step in plan_steps(plan) {
            match step {
                SetupStep::Rebuild(option) => comment(text, &format!("Needs a build {}.", steps::built(&option))),
                SetupStep::Edit { key, value } if is_setting(&key) => settings.push(format!("{key} = {value}")),
                _ => {}
            }
        }
        if !settings.is_empty() {
            comment(text, &format!("Needs a build or an input with {}.", settings.join(", ")));
        }
    }
}

fn plan_steps(plan: &Plan) -> Vec<SetupStep> {
    let keys = plan.keys();
    steps::steps_for(plan, &keys, |key| keys.contains_key(key))
}

/// The centre's modules and variables, and then the plan's, which win.
fn environment(text: &mut String, plan: &Plan, estimate: &Estimate) {
    *text += "# Load the modules that the code was built with here.\n";
    let mut export = Vec::new();
    if let Some(Cluster { modules, environment, nvshmem_environment, .. }) = plan.target.known_cluster() {
        for module in modules {
            let _ = writeln!(text, "module load {}", path(module));
        }
        let variables = environment.iter().chain(nvshmem_environment.iter().filter(|_| estimate.heap.is_some()));
        export.extend(variables.map(|(name, value)| (&**name, value.clone())));
    }
    let heap = estimate.heap.and_then(|heap| heap.fixed).into_iter().flat_map(steps::fixed_heap);
    for step in plan_steps(plan).into_iter().chain(heap) {
        if let SetupStep::Export { name, value } = step {
            // Older versions of PyTorch read only this name.
            export.extend((name == "PYTORCH_ALLOC_CONF").then(|| ("PYTORCH_CUDA_ALLOC_CONF", value.clone())));
            export.push((name, value));
        }
    }
    for (name, value) in export {
        let _ = writeln!(text, "export {name}={}", word(&value));
    }
}
