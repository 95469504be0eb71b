//! A plan's whole estimate: its price, and the defaults that the verdict rests on.

use crate::{
    Assumption, Bytes, Catalog, Estimate, InputError, Overrides, Plan, Span, Verdict, half, pricing,
    workload::{Assumed, Place},
};

/// Estimates `plan`. `overrides` replace the catalogue's figures where they hold for it.
///
/// # Errors
/// If a key of the plan makes no sense or its card is unknown. A run that its code would refuse is
/// no error: its verdict is [`Verdict::Unsupported`].
pub fn estimate(plan: &Plan, catalog: &Catalog, overrides: Option<&Overrides>) -> Result<Estimate, InputError> {
    let estimator = Estimator { catalog, overrides };
    let mut estimate = estimator.judge(plan)?;
    estimator.finish(plan, &mut estimate);
    Ok(estimate)
}

/// The two halves of [`estimate()`], so that a search pays for the second only on its answers.
#[derive(Clone, Copy)]
pub(crate) struct Estimator<'a> {
    pub catalog: &'a Catalog,
    pub overrides: Option<&'a Overrides>,
}

/// The value of an assumed key that is hardest on the verdict.
struct Worst<'a> {
    key: &'a str,
    value: &'a str,
    outcome: Outcome,
}

/// A verdict and the top of its range, which sort from best to worst.
type Outcome = (Verdict, Bytes);

impl Estimator<'_> {
    /// The figures and the verdict.
    pub fn judge(self, plan: &Plan) -> Result<Estimate, InputError> {
        let mut estimate = pricing::estimate(plan, self.catalog, self.overrides)?;
        let refusal = plan
            .workload
            .rules()
            .narrowest_fft(&plan.run)
            .filter(|width| width.is_16_bit())
            .and_then(|width| half::check_card(self.catalog.card(&estimate.basis.card).ok()?, width).err());
        if let Some(refusal) = refusal {
            (estimate.verdict, estimate.reason) = (Verdict::Unsupported, Some(refusal.reason));
            (estimate.total, estimate.lines, estimate.narrow) = (Span::default(), Vec::new(), None);
            (estimate.pool, estimate.host) = (None, None);
        }
        Ok(estimate)
    }

    /// Adds what changes neither the figures nor the verdict.
    pub fn finish(self, plan: &Plan, estimate: &mut Estimate) {
        estimate.warnings.extend(plan.beyond_queues());
        self.add_assumptions(plan, estimate);
    }

    /// Lists the defaults that the workload takes for unset keys, and marks those that the verdict turns on.
    fn add_assumptions(self, plan: &Plan, estimate: &mut Estimate) {
        let rules = plan.workload.rules();
        let mut assumed = if estimate.verdict == Verdict::Unsupported { Vec::new() } else { rules.assumed(&plan.run) };
        let of_the_workload = assumed.len();
        assumed.extend(estimate.heap.and_then(|_| plan.target.assumed_nvshmem()));
        let decisive = self.decisive(plan, estimate.verdict, &assumed);
        // The range holds every NVSHMEM under a recent toolkit, so its default is named only where it decides.
        let (own, nvshmem) = assumed.split_at(of_the_workload);
        let named = own.iter().chain(nvshmem.iter().filter(|assumed| decisive.contains(&&*assumed.key)));
        estimate.assumptions.extend(named.map(|Assumed { key, value, .. }| Assumption {
            decisive: decisive.contains(&&**key),
            build: matches!(rules.place(key, &plan.run), Place::Build(_)),
            ..Assumption::new(key.clone(), value)
        }));
    }

    /// The keys that must be as assumed for `verdict` to hold whatever the others are.
    fn decisive<'k>(self, plan: &Plan, verdict: Verdict, assumed: &'k [Assumed]) -> Vec<&'k str> {
        if verdict > Verdict::Borderline {
            return Vec::new();
        }
        let worst = |Assumed { key, larger, .. }: &'k Assumed| {
            let tried = larger
                .iter()
                .filter_map(|value| Some(Worst { key, value, outcome: self.outcome(plan, [(&**key, &**value)])? }));
            tried.max_by_key(|worst| worst.outcome)
        };
        let mut open: Vec<_> = assumed.iter().filter_map(worst).collect();
        open.sort_by_key(|worst| worst.outcome);
        // Values that each leave room may not do so together.
        let fail_together = |open: &[Worst]| {
            let changes = open.iter().map(|worst| (worst.key, worst.value));
            open.len() > 1 && self.outcome(plan, changes).is_some_and(|(together, _)| together > verdict)
        };
        let mut decisive = Vec::new();
        while let Some(last) = open.last().filter(|last| last.outcome.0 > verdict || fail_together(&open)) {
            decisive.push(last.key);
            open.pop();
        }
        decisive
    }

    /// Nothing, where the changes make no sense in this plan.
    fn outcome<'c>(self, plan: &Plan, changes: impl IntoIterator<Item = (&'c str, &'c str)>) -> Option<Outcome> {
        let estimate = self.judge(&plan.with(changes).ok()?).ok()?;
        // What yet another unset key would bring is said once these are set.
        let is_clear = estimate.has_room() && estimate.risks.iter().all(|risk| risk.is_of_one_choice());
        Some((if is_clear { Verdict::Fits } else { estimate.verdict }, estimate.total.high()))
    }
}
