//! The lines with which a job asks `gridroom guard` before it starts.

use super::shell::{argument, path, word};
use crate::{
    Estimate, Plan,
    keys::{Keys, ValueKind},
};

/// What a guard needs to know beyond the script.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Guard<'a> {
    /// The name of the plan's own file, where the job will find one, and the plan that is in it.
    pub plan_file: Option<(&'a str, &'a Plan)>,
    /// Where to look for gridroom, after the job's `PATH`.
    pub folder: Option<&'a str>,
}

/// The keys that cannot change the guard's ruling, or that the job itself supplies.
const LEFT_OUT: [&str; 3] = ["title", "gpus", "profile"];

impl Guard<'_> {
    /// `program` and `ranks` are words of the shell already.
    pub(super) fn write(
        &self,
        plan: &Plan,
        estimate: &Estimate,
        input_file: Option<&str>,
        program: &str,
        ranks: &str,
    ) -> String {
        let mut plan = plan.with_agreeing_layout();
        // The node is asked instead, and may not have this profile.
        if plan.target.profile.take().is_some() {
            plan.target.card = Some(estimate.basis.card.clone());
        }
        let is_heap_fixed = estimate.heap.is_some_and(|heap| heap.fixed.is_some());
        let own_input = input_file.and_then(|name| Some((name, beside_input(&plan)?)));
        let usual_input = plan.workload.rules().launch().input_file.filter(|_| own_input.is_none());
        let is_own_input = own_input.is_some();
        let source = own_input.or_else(|| self.plan_file.and_then(|(name, held)| Some((name, between(held, &plan)?))));

        let mut words = vec![source.as_ref().map_or("-".into(), |(name, _)| path(name))];
        words.extend(usual_input.map(|usual| format!("--input {}", path(input_file.unwrap_or(usual)))));
        words.push(format!("--gpus {ranks} --program {program}"));
        let settings = source.iter().flat_map(|(_, settings)| settings);
        let settings = settings.filter(|(key, _)| !(is_heap_fixed && key == "nvshmem_heap"));
        words.extend(settings.map(|(key, text)| format!("\\\n    --set {}", argument(&format!("{key}={text}")))));
        words.extend(is_heap_fixed.then(|| "\\\n    --set nvshmem_heap=\"$NVSHMEM_SYMMETRIC_SIZE\"".into()));
        // A quoted here-document expands nothing, and no line of a plan can be its delimiter.
        let (opening, document) = match source {
            Some(_) => ("", String::new()),
            None => (" <<'END_OF_PLAN'", plan.to_toml() + "END_OF_PLAN\n"),
        };
        let search = self.folder.map(|folder| format!("PATH=\"$PATH\":{} ", word(folder))).unwrap_or_default();
        let is_of_the_code = |(key, _): &(String, String)| {
            key == "precision"
                || plan.workload.form().iter().any(|field| field.key == key)
                || plan.workload.parameters().iter().any(|parameter| parameter.name == *key)
        };
        let judged = match (&source, usual_input) {
            (Some((_, settings)), _) if !is_own_input && settings.iter().any(is_of_the_code) => {
                "the plan's file with the values below, which you must keep in step with the run,"
            }
            (Some(_), _) => "the input as it is now",
            (None, Some(_)) => "this plan, with the input file's values as they are now,",
            (None, None) => "this plan, which you must keep in step with the run,",
        };
        format!(
            "\n# The guard judges {judged} on the job's ranks and card.\n\
             status=0\n\
             {search}gridroom guard {}{opening} || status=$?\n{document}\
             if [ \"$status\" -eq 2 ]; then exit 2; fi\n\
             if [ \"$status\" -ne 0 ]; then echo 'gridroom cannot tell whether this run fits, so it goes ahead.' >&2; fi\n",
            words.join(" ")
        )
    }
}

type Settings = Vec<(String, String)>;

/// What `--set` must add to the code's own input file. Nothing, where it cannot say that.
fn beside_input(plan: &Plan) -> Option<Settings> {
    let mut keys = plan.keys();
    keys.retain(|key, _| key != "workload" && !plan.is_read_from_input(key));
    settings(plan, &Keys::new(), &keys)
}

/// What `--set` must change in the plan `held`. Nothing, where it cannot say that.
fn between(held: &Plan, plan: &Plan) -> Option<Settings> {
    let settings = settings(plan, &held.keys(), &plan.keys())?;
    let compared = |plan: &Plan| {
        let mut keys = plan.keys();
        keys.retain(|key, _| !LEFT_OUT.contains(&&**key));
        keys
    };
    (compared(&held.with(settings.iter().cloned()).ok()?) == compared(plan)).then_some(settings)
}

fn settings(plan: &Plan, from: &Keys, to: &Keys) -> Option<Settings> {
    let keys = to.keys().chain(from.keys().filter(|key| !to.contains_key(*key)));
    let changed = keys.filter(|key| from.get(*key) != to.get(*key) && !LEFT_OUT.contains(&key.as_str()));
    let setting = |key: &String| {
        // What is no field is a description's parameter.
        let kind = plan.fields().find(|field| field.key == key).map_or(ValueKind::Formula, |field| field.kind);
        let text = to.get(key).map(|value| kind.write(value)).unwrap_or_default();
        let is_empty_list = to.get(key).and_then(|value| value.as_array()).is_some_and(Vec::is_empty);
        match kind {
            ValueKind::Entries(_) if is_empty_list && !from.contains_key(key) => Some(None),
            ValueKind::Entries(_) => None,
            _ => (!text.contains(char::is_control)).then(|| Some((key.clone(), text))),
        }
    };
    changed.map(setting).collect::<Option<Vec<_>>>().map(|all| all.into_iter().flatten().collect())
}
