//! The fewest GPUs. Memory does not fall steadily with the count, so each one is tried in turn.

use std::ops::RangeInclusive;

use super::{Advice, Proposal, Search, pace::Pace};
use crate::{Estimate, Risk, Verdict, cards::Architecture, demand::Refusal, estimate::Doubt, fft::WorkArea};

/// The largest count that is searched.
pub const MOST_GPUS: u32 = 65_536;

/// Up to here, counts that are bound to be too few are tried all the same, for the code's reasons.
const ALWAYS_TRIED: u32 = 128;

/// The rule under which [`Fewest::refused`] lists the counts that a long search skipped.
const SKIPPED: &str = "skipped";

/// The answer to "how many GPUs?".
#[derive(Clone, Debug, PartialEq)]
pub struct Fewest {
    /// The least count whose verdict is `fits`.
    pub certain: Option<Proposal>,
    /// The least count that only a risk keeps from fitting, if it is smaller.
    pub risky: Option<Proposal>,
    /// A smaller count whose expected total leaves the margin free, while the top of its range does not.
    pub likely: Option<Proposal>,
    /// What would show whether `likely` fits.
    pub settle: Option<Doubt>,
    /// The counts that were tried. Fewer cannot hold the data; without an answer, more cannot help.
    pub tried: RangeInclusive<u32>,
    /// Those of them that cannot run, by rule. Under the rule `skipped` are any that a very long search
    /// left out, and which may fit.
    pub refused: Vec<RefusedCounts>,
    /// Where no count fits, other runs that do: with lighter settings, on a larger card, or on another grid.
    pub ways_out: Vec<Advice>,
}

/// The GPU counts that fail one rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RefusedCounts {
    /// The rule's name.
    pub rule: std::borrow::Cow<'static, str>,
    /// The reason for the first of them. [`Search::on_gpus`] gives any other's.
    pub reason: String,
    /// The counts, as ascending runs.
    pub counts: Vec<RangeInclusive<u32>>,
}

impl Search {
    /// The fewest GPUs on which the plan fits, up to [`MOST_GPUS`].
    pub fn fewest_gpus(&self) -> Fewest {
        let found = self.count_gpus();
        if found.certain.is_some() { found } else { Fewest { ways_out: self.ways_out(&found), ..found } }
    }

    /// The same, without ways out.
    pub(super) fn count_gpus(&self) -> Fewest {
        let Proposal { plan, estimate } = &self.current;
        let rules = plan.workload.rules();
        let mut found = Fewest {
            certain: None,
            risky: None,
            likely: None,
            settle: None,
            tried: 1..=MOST_GPUS,
            refused: Vec::new(),
            ways_out: Vec::new(),
        };
        let is_amd = self.catalog.card(&estimate.basis.card).is_ok_and(|card| card.architecture == Architecture::Amd);
        if is_amd && !rules.runs_on_amd() {
            let reason = estimate.reason.clone().unwrap_or_default();
            found.refused.push(RefusedCounts { rule: "needs_cuda".into(), reason, counts: vec![1..=MOST_GPUS] });
            return found;
        }
        let needed = rules.least_bytes(&plan.run).get().div_ceil(estimate.budget.get().max(1));
        let needed = u32::try_from(needed).unwrap_or(u32::MAX);
        let first = if needed <= ALWAYS_TRIED || plan.most_ranks_of_one_process().is_some() { 1 } else { needed };
        let most = plan.most_ranks_of_one_process().unwrap_or(rules.most_ranks());
        found.tried = first..=most.clamp(ALWAYS_TRIED, MOST_GPUS);
        let mut pace = Pace::new(plan);
        let ends =
            |outcome: &Result<Option<Proposal>, Refusal>| outcome.iter().flatten().any(Proposal::ends_the_search);
        let (mut next, last) = found.tried.clone().into_inner();
        while next <= *found.tried.end() {
            // Round counts are the likeliest to divide the grid, and the last is the likeliest to fit.
            let mut gpus = next.next_multiple_of(pace.stride()).min(last);
            let mut outcome = self.attempt(self.launched_on(gpus), &mut pace);
            // A stride that ends on an answer is bisected for a smaller one.
            let mut least = next;
            while least < gpus && ends(&outcome) {
                let middle = least.midpoint(gpus);
                match self.attempt(self.launched_on(middle), &mut pace) {
                    smaller if ends(&smaller) => (gpus, outcome) = (middle, smaller),
                    _ => least = middle + 1,
                }
            }
            let reason = "These were skipped, to keep the search short. One of them may fit.";
            (next..gpus).for_each(|skipped| found.refuse(skipped, Refusal::new(SKIPPED, reason)));
            match outcome {
                Err(refusal) => found.refuse(gpus, refusal),
                Ok(priced) => priced.into_iter().for_each(|proposal| found.weigh(proposal)),
            }
            next = gpus + 1;
        }
        for answer in [&mut found.certain, &mut found.risky, &mut found.likely] {
            *answer = answer.take().map(|candidate| self.finished(candidate));
        }
        found
    }
}

impl Proposal {
    /// Whether its expected total leaves the margin free, and the count itself brings no risk.
    fn is_likely(&self) -> bool {
        let Estimate { verdict, total, budget, risks, host, .. } = &self.estimate;
        *verdict == Verdict::Borderline
            && total.expected() <= *budget
            && host.as_ref().is_none_or(|host| host.has_room_for(host.bytes))
            && risks.iter().all(Risk::is_lasting)
    }

    /// Whether it fits, or has room and a risk that no greater count would lose.
    fn ends_the_search(&self) -> bool {
        self.fits() || self.is_risky() && self.estimate.risks.iter().any(Risk::is_lasting)
    }
}

impl Fewest {
    /// Why no count fits and what would, where none does.
    pub fn obstacle(&self) -> Option<String> {
        let ways = Vec::from_iter(self.ways_out.iter().map(|way| &*way.change.title)).join(". Or: ");
        self.certain.is_none().then(|| match (&self.risky, &*ways) {
            (Some(risky), "") => risky.obstacle(),
            (Some(risky), _) => risky.obstacle_with(&format!("Every count with room has it. To avoid it: {ways}. ")),
            (None, "") => self.cause(),
            (None, _) => format!("{} What would fit: {ways}.", self.cause()),
        })
    }

    /// The least count that fits, or else the least that has room.
    pub fn best(&self) -> Option<&Proposal> {
        self.certain.as_ref().or(self.risky.as_ref())
    }

    /// Whether counts were left out to save time.
    pub(super) fn is_cut_short(&self) -> bool {
        self.refused.iter().any(|refused| refused.rule == SKIPPED)
    }

    fn cause(&self) -> String {
        let refused: usize = self.refused.iter().map(RefusedCounts::len).sum();
        match self.refused.first() {
            _ if self.likely.is_some() => "No count is sure to fit.".into(),
            _ if self.is_cut_short() => "None of the counts that were tried fits.".into(),
            Some(first) if refused == self.tried.clone().count() => format!("Every count is refused. {}", first.reason),
            Some(_) => {
                let node = self.refused.iter().find(|refused| refused.rule == "one_node");
                let why = node.map(|node| format!(" {}", node.reason)).unwrap_or_default();
                format!("None of the counts that the code accepts fits.{why}")
            }
            None => format!("No count up to {MOST_GPUS} fits."),
        }
    }

    fn weigh(&mut self, proposal: Proposal) {
        let estimate = &proposal.estimate;
        if proposal.ends_the_search() {
            self.tried = *self.tried.start()..=proposal.gpus();
        }
        if proposal.fits() {
            self.certain = Some(proposal);
        } else if !proposal.is_supported() {
            let is_cufft = estimate.lookups.likeliest.work.iter().any(|(_, area)| *area == WorkArea::Refused);
            let rule = if is_cufft { "cufft" } else { "card" };
            self.refuse(proposal.gpus(), Refusal::new(rule, estimate.reason.clone().unwrap_or_default()));
        } else if proposal.is_risky() {
            self.risky.get_or_insert(proposal);
        } else if self.likely.is_none() && proposal.is_likely() {
            self.settle = estimate.narrow.clone();
            self.likely = Some(proposal);
        }
    }

    fn refuse(&mut self, gpus: u32, Refusal { rule, reason, .. }: Refusal) {
        let Some(refused) = self.refused.iter_mut().find(|refused| refused.rule == rule) else {
            return self.refused.push(RefusedCounts { rule, reason, counts: vec![gpus..=gpus] });
        };
        match refused.counts.last_mut() {
            Some(run) if run.end() + 1 == gpus => *run = *run.start()..=gpus,
            _ => refused.counts.push(gpus..=gpus),
        }
    }
}

impl RefusedCounts {
    /// The first few runs, like `3, 5-7, 9-15 and 40 more`.
    pub fn list(&self) -> String {
        let shown = &self.counts[..self.counts.len().min(6)];
        let run = |run: &RangeInclusive<u32>| match (run.start(), run.end()) {
            (first, last) if first == last => first.to_string(),
            (first, last) => format!("{first}-{last}"),
        };
        let list = shown.iter().map(run).collect::<Vec<_>>().join(", ");
        match self.len() - total(shown) {
            0 => list,
            rest => format!("{list} and {rest} more"),
        }
    }

    fn len(&self) -> usize {
        total(&self.counts)
    }
}

fn total(runs: &[RangeInclusive<u32>]) -> usize {
    runs.iter().map(|run| run.clone().count()).sum()
}
