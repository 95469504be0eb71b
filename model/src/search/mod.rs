//! The questions behind "will it fit?": how many GPUs, how large a grid, and what to change.
//!
//! Each search is a method of [`Search`] that can be called alone. None knows a workload by name,
//! and whatever one proposes comes with the real estimate that confirmed it. An answer fits. A better
//! one that only a risk keeps from fitting is given beside it.
//!
//! ```
//! use gridroom_model::{Catalog, Plan, Verdict, search::Search};
//!
//! let plan = Plan::from_toml(
//!     r#"
//!     workload = "custom"
//!     grid = [2048, 2048, 2048]
//!     cluster = "leonardo"
//!     array = [{ name = "velocity", kind = "real", count = 6 }]
//!     "#,
//! )?;
//! let search = Search::new(&plan, &Catalog::bundled(), None)?;
//! assert_eq!(search.current().estimate.verdict, Verdict::DoesNotFit);
//! let fewest = search.fewest_gpus().certain.expect("some count fits");
//! assert_eq!((fewest.gpus(), fewest.nodes()), (7, Some(2)));
//! # Ok::<(), gridroom_model::InputError>(())
//! ```

mod advice;
mod answers;
mod floor;
mod gpus;
mod grids;
mod json;
mod ladder;
pub mod markdown;
mod pace;
mod pools;
mod scaling;
mod series;
mod settle;
mod ways_out;

use crate::{Catalog, Estimate, Grid, InputError, Loaded, Overrides, Plan, Verdict, estimate, estimator::Estimator};
pub use advice::Advice;
pub use answers::{Answers, locks};
pub use gpus::{Fewest, MOST_GPUS, RefusedCounts};
pub use markdown::markdown;
pub use scaling::Locks;
pub use series::SeriesPoint;

/// A plan, with what is needed to estimate its variants.
#[derive(Clone, Debug, PartialEq)]
pub struct Search {
    current: Proposal,
    catalog: Catalog,
    overrides: Option<Overrides>,
}

/// A plan and its estimate. Show the estimate's conditions, risks and warnings wherever the plan is proposed.
#[derive(Clone, Debug, PartialEq)]
pub struct Proposal {
    /// What to run.
    pub plan: Plan,
    /// What it takes.
    pub estimate: Estimate,
}

impl Search {
    /// Estimates `plan`, as the starting point of the searches.
    ///
    /// # Errors
    /// As [`estimate()`].
    pub fn new(plan: &Plan, catalog: &Catalog, overrides: Option<&Overrides>) -> Result<Self, InputError> {
        let current = Proposal { estimate: estimate(plan, catalog, overrides)?, plan: plan.clone() };
        Ok(Self { current, catalog: catalog.clone(), overrides: overrides.cloned() })
    }

    /// The plan as it stands.
    pub fn current(&self) -> &Proposal {
        &self.current
    }

    /// The plan launched on `gpus` ranks, with its settings made to agree. If the code refuses that
    /// count, the estimate has the reason.
    pub fn on_gpus(&self, gpus: u32) -> Option<Proposal> {
        self.propose(self.launched_on(gpus))
    }

    /// The plan on every card of the catalogue, in its order.
    pub fn on_every_card(&self) -> Vec<Proposal> {
        let on = |id: &str| {
            let mut plan = self.current.plan.clone();
            if id != self.current.estimate.basis.card {
                let target = &mut plan.target;
                target.gpus_per_node = target.node_size();
                target.card = Some(id.to_owned());
                (target.profile, target.capacity, target.cluster) = (None, None, None);
            }
            self.price(plan).map(|priced| self.finished(priced))
        };
        self.catalog.cards().into_iter().filter_map(|card| on(&card.id)).collect()
    }

    /// A variant as it is offered. Nothing, where its settings make no sense together.
    fn propose(&self, plan: Plan) -> Option<Proposal> {
        self.candidate(plan).map(|candidate| self.finished(candidate))
    }

    /// A variant with its final figures and verdict, which is [`Self::finished`] only if it is chosen.
    fn candidate(&self, plan: Plan) -> Option<Proposal> {
        self.price(plan).map(|priced| self.settled(priced))
    }

    fn price(&self, plan: Plan) -> Option<Proposal> {
        Some(Proposal { estimate: self.estimator().judge(&plan).ok()?, plan })
    }

    fn finished(&self, mut candidate: Proposal) -> Proposal {
        self.estimator().finish(&candidate.plan, &mut candidate.estimate);
        candidate
    }

    fn estimator(&self) -> Estimator<'_> {
        Estimator { catalog: &self.catalog, overrides: self.overrides.as_ref() }
    }

    fn launched_on(&self, gpus: u32) -> Plan {
        let mut plan = self.current.plan.clone();
        // A layout that the user chose for this very count stays, if it works.
        let is_sound = gpus == plan.run.gpus
            && self.current.is_supported()
            && plan.workload.rules().ranks().is_none_or(|ranks| ranks == gpus);
        if !is_sound {
            plan.run.gpus = gpus;
            plan.workload.rules_mut().set_ranks(gpus);
        }
        plan
    }
}

impl Proposal {
    /// Ranks launched.
    pub fn gpus(&self) -> u32 {
        self.plan.run.gpus
    }

    /// Nodes, where the plan says how many cards one has.
    pub fn nodes(&self) -> Option<u32> {
        self.plan.nodes()
    }

    /// The grid.
    pub fn grid(&self) -> Grid {
        self.plan.workload.rules().grid()
    }

    /// What to say of an answer that only its risks keep from fitting.
    pub fn obstacle(&self) -> String {
        self.obstacle_with("")
    }

    /// The same, with sentences on how to `avoid` them.
    fn obstacle_with(&self, avoid: &str) -> String {
        let risks = &self.estimate.risks;
        let ids = crate::risk::ids(risks).join("`, `");
        let how = match &Vec::from_iter(risks.iter().filter_map(|risk| risk.settles.as_deref()))[..] {
            [] => "If you can take the risk,".into(),
            keys => format!("Settle it with `{}`, or", keys.join("`, `")),
        };
        format!("Only a risk stands in the way: `{ids}`. {avoid}{how} list it under `accept`.")
    }

    fn fits(&self) -> bool {
        self.estimate.verdict == Verdict::Fits
    }

    /// Whether only a risk keeps it from fitting.
    fn is_risky(&self) -> bool {
        self.estimate.verdict == Verdict::Borderline && self.estimate.has_room()
    }

    /// Whether it fits, or would but for a risk.
    fn has_room(&self) -> bool {
        self.fits() || self.is_risky()
    }

    /// Whether it has a kind of risk that `other` has not.
    fn is_riskier_than(&self, other: &Self) -> bool {
        self.estimate.risks.iter().any(|risk| other.estimate.risks.iter().all(|known| known.id != risk.id))
    }

    fn is_supported(&self) -> bool {
        self.estimate.verdict != Verdict::Unsupported
    }
}

impl Loaded {
    /// The searches around `plan`, which is this one or a proposal for it.
    ///
    /// # Errors
    /// As [`Loaded::estimate`].
    pub fn search(&self, plan: &Plan) -> Result<Search, InputError> {
        Search::new(plan, &self.catalog, self.overrides.as_ref()).map_err(|error| self.locate(error))
    }
}
