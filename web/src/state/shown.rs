//! A plan together with its estimate.

use gridroom_model::{Catalog, Estimate, InputError, Link, Plan, Readings, estimate, estimate::Basis};

/// What the page shows. It exists only for a plan that can be estimated.
#[derive(PartialEq)]
pub struct Shown {
    pub plan: Plan,
    pub readings: Option<Readings>,
    pub estimate: Estimate,
}

impl Shown {
    pub fn new(plan: Plan, readings: Option<Readings>, catalog: &Catalog) -> Result<Self, InputError> {
        let estimate = estimate(&plan, catalog, readings.as_ref())?;
        // Readings that have lapsed must not come back unannounced with a later change.
        let readings = readings.filter(|readings| readings.card == estimate.figures.card);
        Ok(Self { plan, readings, estimate })
    }

    /// Another plan, under the same readings where they hold for it.
    pub fn changed(&self, plan: Plan, catalog: &Catalog) -> Result<Self, InputError> {
        let is_repinned = plan.target.profile != self.plan.target.profile;
        Self::new(plan, self.readings.clone().filter(|readings| readings.probed || !is_repinned), catalog)
    }

    pub fn link(&self) -> Link {
        Link::new(&self.plan, &self.estimate)
    }

    /// The calibration that this plan would get if it were not pinned to an older one.
    pub fn newer_calibration(&self, catalog: &Catalog) -> Option<Basis> {
        let mut plan = self.plan.clone();
        let pinned = plan.target.profile.take()?;
        let (had, offered) = (&self.estimate.basis, estimate(&plan, catalog, None).ok()?.basis);
        let time = |basis: &Basis| match catalog.profile(&basis.profile) {
            Some(file) => file.record().measured_at.clone(),
            None => basis.calibrated.clone(),
        };
        let is_retracted =
            catalog.profile(&pinned).is_some() && catalog.profiles().all(|(_, file)| *file.id() != pinned);
        let rank = |basis: &Basis| (basis.borrowed_from.is_none(), time(basis));
        (offered.profile != pinned && (is_retracted || rank(&offered) > rank(had))).then_some(offered)
    }
}
