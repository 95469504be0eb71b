//! A dead job's log. Only its diagnosis is kept, and no link or history holds that.

use std::rc::Rc;

use gridroom_model::{
    explain::{AgainstPlan, Diagnosis, LogReader},
    input,
};

use crate::{Answer, State, document::Text};

pub struct Log {
    /// `None` if it was pasted.
    pub name: Option<String>,
    pub diagnosis: Diagnosis,
}

impl Log {
    /// What `reader` was fed of a file that is no input, if its name or a failure in it shows it to be a log.
    pub fn new(name: Option<String>, reader: LogReader) -> Option<Self> {
        let diagnosis = reader.finish().ok()?;
        (diagnosis.finding.is_some() || is_named_as_log(name.as_deref())).then_some(Self { name, diagnosis })
    }

    /// `text`, if it is a log. One that quotes its run's input is told from that by its name alone.
    pub(crate) fn of(text: &Text) -> Option<Self> {
        let mut reader = LogReader::default();
        reader.feed(&text.bytes);
        let (log, reading) = (Self::new(text.name.clone(), reader)?, text.lossy());
        let is_plan = || input::is_plan(&reading) && reading.contains("workload");
        let is_other =
            || reading.starts_with("#!") || text.is_recording() || is_plan() || input::read(&reading).is_ok();
        (is_named_as_log(text.name.as_deref()) || !is_other()).then_some(log)
    }

    /// What the plan in view adds, unless that is only the example that the page opens on.
    pub fn against(&self, answer: &Answer) -> Option<AgainstPlan> {
        let Answer { plan, estimate, overrides, profile_set, .. } = answer;
        is_users_own(answer).then(|| self.diagnosis.against(plan, estimate, profile_set.catalog(), overrides.as_ref()))
    }
}

impl State {
    /// The answer whose verdict is shown. Under a log, the opening example's would pass for that run's.
    pub fn answer_in_view(&self) -> Option<&Rc<Answer>> {
        self.shown().answer().filter(|answer| self.log().is_none() || is_users_own(answer))
    }
}

fn is_users_own(answer: &Answer) -> bool {
    answer.file.is_some() || answer.plan.workload != crate::opening_plan().workload
}

/// Like `run.log`, Slurm's `slurm-12.out`, or PBS's `job.e12`.
fn is_named_as_log(name: Option<&str>) -> bool {
    let Some((_, ending)) = name.and_then(|name| name.rsplit_once('.')) else { return false };
    ["log", "out", "err"].contains(&ending)
        || ending.strip_prefix(['o', 'e']).is_some_and(|job| job.parse::<u64>().is_ok())
}
