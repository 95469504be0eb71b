//! The worker's end. It answers one topic at a time, so that each is shown as it finishes and the rest can be dropped.

use gridroom_model::{
    Catalog, InputError, Loaded, Overrides, Plan, ProfileFile, Verdict,
    keys::Keys,
    link::SweepRequest,
    phrases::{counted, extents},
    profile::ProfileId,
    search::{self, Locks, Proposal, Search},
    wire,
    workload::Place,
};
use serde::{Deserialize, Serialize};

use super::{AdviceFound, ChartPoint, FewestFound, Finding, Largest, Suggestion, Swept, Topic};
use crate::{document::settings, profile_set};

#[derive(Serialize, Deserialize)]
pub(super) struct SearchRequest {
    pub plan: Plan,
    pub overrides: Option<Overrides>,
    pub locks: Locks,
    pub sweep: Option<SweepRequest>,
    pub profiles: Option<Vec<String>>,
    pub retracted: Vec<(ProfileId, String)>,
}

#[derive(Default)]
pub struct Searcher {
    catalog: Option<Catalog>,
    task: Option<Task>,
}

struct Task {
    loaded: Loaded,
    search: Search,
    keys: Keys,
    locks: Locks,
    topics: std::slice::Iter<'static, Topic>,
    /// What later topics build on.
    fewest: Option<search::Fewest>,
    largest: Option<Proposal>,
}

impl Searcher {
    /// Starts on a [`super::Question::message`].
    ///
    /// # Errors
    /// If it cannot be read or priced, which the page has already done.
    pub fn ask(&mut self, message: &str) -> Result<(), InputError> {
        let SearchRequest { plan, overrides, locks, sweep, profiles, retracted } = wire::read(message)?;
        if let Some(profiles) = profiles {
            let mut files = profiles.iter().filter_map(|text| ProfileFile::from_json(text).ok());
            self.catalog = Some(profile_set::catalog(&mut files, &retracted));
        }
        let mut loaded = Loaded::new(plan, self.catalog.get_or_insert_with(Catalog::bundled).clone());
        (loaded.overrides, loaded.sweep) = (overrides, sweep);
        let (search, keys, topics) = (loaded.search(&loaded.plan)?, loaded.plan.keys(), Topic::ALL.iter());
        self.task = Some(Task { loaded, search, keys, locks, topics, fewest: None, largest: None });
        Ok(())
    }

    /// The next topic's finding, until all are answered.
    pub fn next_finding(&mut self) -> Option<Finding> {
        let task = self.task.as_mut()?;
        let topic = task.topics.next()?;
        let fewest = task.fewest.take().unwrap_or_else(|| task.search.fewest_gpus());
        let finding = match topic {
            Topic::Fewest => Finding::Fewest(Box::new(task.fewest(&fewest))),
            Topic::Largest => {
                task.largest = task.search.largest_grid(task.locks);
                Finding::Largest(task.largest())
            }
            Topic::RiskyGrid => Finding::RiskyGrid(task.risky_grid()),
            Topic::Advice => Finding::Advice(task.advice(&fewest)),
            Topic::ByGpus => {
                let points = task.search.by_gpus(&fewest);
                Finding::ByGpus(points.iter().map(|at| point(at, counted(at.x, "GPU"), false)).collect())
            }
            Topic::ByGrid => {
                let points = task.search.by_grid(task.locks, task.largest.as_ref());
                Finding::ByGrid(points.iter().map(|at| point(at, extents(&at.grid), !at.is_friendly)).collect())
            }
            Topic::Cards => Finding::Cards(task.cards()),
            Topic::Sweep => Finding::Sweep(task.loaded.sweep.as_ref().map(|request| {
                Swept::new(task.loaded.clone(), request).map(Box::new).map_err(|error| error.to_string())
            })),
        };
        task.fewest = Some(fewest);
        Some(finding)
    }
}

impl Task {
    fn offer(&self, title: String, Proposal { plan, estimate }: &Proposal) -> Suggestion {
        let now = &self.search.current().estimate;
        let risks = estimate.risks.iter().filter(|risk| now.risks.iter().all(|known| known.id != risk.id));
        let warnings = estimate.warnings.iter().filter(|warning| !now.warnings.contains(warning));
        let conditions = estimate.conditions().into_iter().filter(|condition| !now.conditions().contains(condition));
        let conditions = conditions.map(|condition| format!("This holds {condition}."));
        let changes = settings::between(&self.keys, &plan.keys());
        Suggestion {
            title,
            detail: estimate.reason.clone().unwrap_or_default(),
            is_current: changes.is_empty(),
            changes,
            verdict: estimate.verdict,
            total: estimate.total,
            capacity: estimate.capacity.low(),
            saving: None,
            is_borrowed: estimate.basis.borrowed_from.is_some(),
            cautions: conditions.chain(risks.map(|risk| &risk.message).chain(warnings).cloned()).collect(),
        }
    }

    /// Its `detail` says all its risks, the plan's own among them.
    fn risky(&self, title: String, proposal: &Proposal) -> Suggestion {
        let risks: Vec<_> = proposal.estimate.risks.iter().map(ToString::to_string).collect();
        Suggestion { detail: risks.join(" "), ..self.offer(title, proposal) }
    }

    fn risky_grid(&self) -> Option<Suggestion> {
        let risky = self.search.risky_grid(self.locks, self.largest.as_ref())?;
        Some(self.risky(extents(&risky.grid()), &risky))
    }

    fn fewest(&self, fewest: &search::Fewest) -> FewestFound {
        let count = |proposal: &Proposal| self.offer(proposal.plan.allocation(), proposal);
        let settle = fewest.settle.as_ref().map(|doubt| doubt.remedy()).unwrap_or_default();
        FewestFound {
            certain: fewest.certain.as_ref().map(count),
            obstacle: fewest.obstacle(),
            likely: fewest.likely.as_ref().map(|likely| Suggestion { detail: settle, ..count(likely) }),
            risky: fewest.risky.as_ref().map(|risky| self.risky(risky.plan.allocation(), risky)),
            refused: fewest.refused.iter().map(|refused| (refused.list(), refused.reason.clone())).collect(),
        }
    }

    fn largest(&self) -> Option<Largest> {
        let largest = self.largest.as_ref()?;
        let detail = self.search.grid_limit(largest, self.locks).unwrap_or_default();
        Some(Largest {
            grid: largest.grid(),
            offer: Suggestion { detail, ..self.offer(extents(&largest.grid()), largest) },
        })
    }

    fn advice(&self, fewest: &search::Fewest) -> AdviceFound {
        let advise = |search::Advice { change, saving, after }| {
            let offer = self.offer(change.title, &after);
            let detail = if offer.verdict == Verdict::Unsupported { offer.detail } else { change.cost };
            // A choice that is the default leaves the estimate as it is, though it sets a key.
            let is_current = offer.is_current || self.is_by_default(&offer.changes, &after);
            Suggestion { detail, saving, is_current, ..offer }
        };
        AdviceFound {
            changes: self.search.advice(fewest).into_iter().map(advise).collect(),
            alternatives: self.search.alternatives().into_iter().map(advise).collect(),
        }
    }

    /// Whether `changes` only spell out what the plan does by default.
    fn is_by_default(&self, changes: &Keys, after: &Proposal) -> bool {
        let [now, after] = [self.search.current(), after].map(|proposal| &proposal.plan);
        let place = |plan: &Plan, key| plan.workload.rules().place(key, &plan.run);
        changes.keys().all(|key| match place(now, key) {
            Place::Source | Place::InputFile => false,
            held => held == place(after, key),
        })
    }

    fn cards(&self) -> Vec<Suggestion> {
        let on = |on: &Proposal| self.offer(on.estimate.basis.card_name.clone(), on);
        self.search.on_every_card().iter().map(on).collect()
    }
}

fn point(point: &search::SeriesPoint, label: String, is_awkward: bool) -> ChartPoint {
    ChartPoint { x: point.x, label, total: point.total, is_awkward, is_current: point.is_current }
}
