//! A plan with its estimate, and all that can be taken away from them.

use std::rc::Rc;

use gridroom_model::{
    Estimate, Evidence, InputError, Link, Overrides, Plan, Risk, estimate,
    estimate::Basis,
    fft::{FftPlan, WorkArea},
    figures::LibraryFigures,
    input,
    link::SweepRequest,
    phrases::extents,
    search,
    submit::{Guard, Script},
    wire::{self, MeasureRequest},
    workload::Place,
};

use crate::{Action, Document, document::File, profile_set::ProfileSet};

/// It exists only for a document in which nothing is refused.
pub struct Answer {
    pub plan: Plan,
    /// With what reading its file or link gave cause to say.
    pub estimate: Estimate,
    pub file: Option<File>,
    pub(crate) file_warnings: Vec<String>,
    pub(crate) sweep: Option<SweepRequest>,
    pub(crate) overrides: Option<Overrides>,
    /// The sender's fragment, while the plan is still the sender's.
    pub(crate) received: Option<String>,
    pub(crate) profile_set: Rc<ProfileSet>,
}

/// How much of an estimate a probe has measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Probed {
    Nothing,
    /// What no shape affects.
    Card,
    /// That, and each of the plan's transforms.
    Plan,
}

/// Why another calibration is offered than the one that the plan names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Better {
    NotRetracted,
    OfThisCard,
    Newer,
}

impl Answer {
    /// What follows the `#` of its link.
    pub fn fragment(&self) -> Result<String, InputError> {
        let own = || {
            let link = Link { sweep: self.sweep.clone(), ..Link::new(&self.plan, &self.estimate) };
            link.with_file_warnings(&self.file_warnings).fragment()
        };
        self.received.clone().map_or_else(own, Ok)
    }

    /// Its link on the page at `base`.
    pub fn link(&self, base: &str) -> Result<String, InputError> {
        Ok(format!("{base}#{}", self.fragment()?))
    }

    pub fn markdown(&self, base: &str) -> String {
        search::markdown(&self.plan, &self.estimate, self.link(base).as_deref().ok())
    }

    pub fn json(&self, base: &str) -> String {
        wire::write(&self.estimate.report(&self.plan, self.link(base).as_deref().ok()))
    }

    /// Whether it rests on figures that a link can carry and a plan file cannot.
    pub fn has_own_figures(&self) -> bool {
        self.estimate.lookups.is_probed || self.estimate.lookups.is_carried
    }

    /// The name and the bytes of the user's file with the plan's values in it.
    pub fn rewritten(&self) -> Result<(&str, Vec<u8>), InputError> {
        let file = self.file.as_ref().ok_or_else(|| InputError::new("no file is open"))?;
        Ok((file.name(), input::rewrite(&file.text().bytes, &self.plan)?.bytes))
    }

    /// Whether the value of `key` takes effect through the user's file.
    pub fn belongs_in_file(&self, key: &str) -> bool {
        let workload = &self.plan.workload;
        let is_codes_own = key == "precision" || workload.form().iter().any(|field| field.key == key);
        self.file.as_ref().is_some_and(File::is_plan)
            || is_codes_own && workload.rules().place(key, &self.plan.run) == Place::InputFile
    }

    /// The job script, with what `document` says of it.
    pub fn script(&self, document: &Document) -> Result<String, InputError> {
        let [program, account, queue, time] = [&document.program, &document.account, &document.queue, &document.time]
            .map(|typed| Some(typed.trim()).filter(|typed| !typed.is_empty()));
        let script = Script {
            program,
            // A plan file is not what the code reads.
            input_file: self.file.as_ref().filter(|file| !file.is_plan()).map(File::name),
            account,
            queue,
            time: time.map(str::parse).transpose()?,
            guard: document.guard.then(Guard::default),
            remarks: &[],
        };
        let shown = search::Proposal { plan: self.plan.clone(), estimate: self.estimate.clone() };
        match shown.with_heap_of_script() {
            Some(plan) => script.write(&plan, &estimate(&plan, self.profile_set.catalog(), self.overrides.as_ref())?),
            None => script.write(&self.plan, &self.estimate),
        }
    }

    pub fn script_name(&self) -> String {
        format!("job.{}", self.plan.target.scheduler().label().to_lowercase())
    }

    /// The code, the grid and the precision.
    pub fn run(&self) -> String {
        let (workload, precision) = (&self.plan.workload, self.plan.run.precision.name());
        let grid = extents(&workload.rules().grid());
        format!("{} · {grid} · {precision} precision", workload.label())
    }

    /// What the user calls it.
    pub fn title(&self) -> Option<&str> {
        self.plan.run.title.as_deref().or(self.file.as_ref().and_then(|file| file.text().name.as_deref()))
    }

    pub fn name(&self) -> String {
        self.title().map_or_else(|| self.run(), str::to_owned)
    }

    /// All that a picture must say to stand on its own.
    pub fn caption(&self) -> Vec<String> {
        let Estimate { total, capacity, basis, .. } = &self.estimate;
        let hardware = format!("{}, {}", self.plan.allocation(), basis.card_name);
        let mut verdict = self.estimate.verdict_line();
        if !self.estimate.lines.is_empty() {
            verdict += &format!(": {} of {} per GPU", total.expected(), capacity.low());
        }
        self.title().map(str::to_owned).into_iter().chain([self.run(), hardware, verdict]).collect()
    }

    /// What accepts `risk`, or withdraws that.
    pub fn toggling(&self, risk: &Risk) -> Action {
        let others = self.plan.run.accept.iter().flatten().filter(|id| !id.eq_ignore_ascii_case(&risk.id));
        let own = (!self.plan.run.accepts(risk)).then_some(&*risk.id);
        Action::Choose("accept".into(), others.map(String::as_str).chain(own).collect::<Vec<_>>().join(", "))
    }

    pub fn measure_request(&self) -> MeasureRequest {
        MeasureRequest::new(&self.plan.target, &self.estimate)
    }

    pub fn probed(&self) -> Probed {
        let plans = self.measure_request().plans;
        match self.estimate.lookups.is_probed {
            false => Probed::Nothing,
            true if !plans.is_empty() && plans.iter().all(|plan| self.has_read(plan)) => Probed::Plan,
            true => Probed::Card,
        }
    }

    /// Whether an agent could measure anything that has not been.
    pub fn is_worth_measuring(&self) -> bool {
        let is_left = |plan: &FftPlan| !spans_gpus(plan) && !self.has_read(plan);
        !self.estimate.lines.is_empty()
            && (!self.estimate.lookups.is_probed || self.measure_request().plans.iter().any(is_left))
    }

    /// Whether a probe leaves this plan's cuFFTMp transforms unmeasured.
    pub fn is_beyond_one_agent(&self) -> bool {
        let is_left = |plan: &FftPlan| spans_gpus(plan) && !self.has_read(plan);
        self.estimate.lookups.is_probed && self.measure_request().plans.iter().any(is_left)
    }

    fn has_read(&self, plan: &FftPlan) -> bool {
        self.overrides.as_ref().is_some_and(|overrides| is_read(overrides.libraries(), plan))
    }

    /// The calibration that this plan would get if it named none, where that is a better one.
    pub fn better_calibration(&self) -> Option<(Better, Basis)> {
        let (named, catalog) = (self.plan.target.profile.as_ref()?, self.profile_set.catalog());
        let mut plan = self.plan.clone();
        plan.target.profile = None;
        let (had, offered) = (&self.estimate.basis, estimate(&plan, catalog, None).ok()?.basis);
        // Of a profile that is not at hand, only the day is known.
        let is_newer = match (catalog.profile(&offered.profile), catalog.profile(named)) {
            (Some(offered), Some(had)) => offered.record().measured_at > had.record().measured_at,
            _ => offered.calibrated > had.calibrated,
        };
        let why = match (had.borrowed_from.is_none(), offered.borrowed_from.is_none()) {
            _ if offered.profile == *named => return None,
            _ if self.profile_set.retraction(named).is_some() => Better::NotRetracted,
            (false, true) => Better::OfThisCard,
            (true, true) | (false, false) if is_newer => Better::Newer,
            _ => return None,
        };
        Some((why, offered))
    }

    /// Why the profile that priced it was withdrawn, if it was.
    pub fn retraction(&self) -> Option<&str> {
        self.profile_set.retraction(&self.estimate.basis.profile)
    }
}

/// One agent has one card, and cannot make such a plan.
pub(crate) fn spans_gpus(plan: &FftPlan) -> bool {
    matches!(plan, FftPlan::Cufftmp(_, 2..))
}

pub(crate) fn is_read(libraries: &[LibraryFigures], plan: &FftPlan) -> bool {
    let mut areas = libraries.iter().filter_map(|library| library.work_area(plan));
    areas.any(|area| !matches!(area, WorkArea::Needs(known_size) if known_size.evidence != Evidence::Measured))
}
