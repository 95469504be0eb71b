//! A document, priced by the profiles at hand.

use std::rc::Rc;

use gridroom_model::{
    Catalog, InputError, Link, Loaded, Overrides,
    keys::{Field, Keys, ValueKind},
    link::Opened,
    wire::MeasureRequest,
};

use crate::{
    Answer, Document,
    document::{Origin, settings},
    profile_set::ProfileSet,
};

pub struct Shown {
    document: Document,
    profile_set: Rc<ProfileSet>,
    keys: Rc<Keys>,
    /// The document's link, as these profiles make it.
    opened: Option<Rc<Result<Opened, InputError>>>,
    /// Of the document's plan, which lacks whatever was refused.
    priced: Result<Rc<Answer>, InputError>,
    faults: Vec<PlanFault>,
    optional: Rc<[&'static str]>,
}

/// One reason why there is no answer.
#[derive(Debug, PartialEq)]
pub struct PlanFault {
    /// The field at fault, if it is not the text.
    pub key: Option<String>,
    pub message: String,
}

impl Shown {
    pub(crate) fn new(document: Document, profile_set: Rc<ProfileSet>, earlier: Option<&Self>) -> Self {
        let alike = earlier.filter(|earlier| Rc::ptr_eq(&earlier.profile_set, &profile_set));
        let alike = alike.filter(|earlier| earlier.document.link() == document.link());
        let opened = match alike {
            Some(earlier) => earlier.opened.clone(),
            None => {
                document.link().map(|link| Rc::new(Link::parse(link).and_then(|link| link.open(profile_set.catalog()))))
            }
        };
        let is_same_question = |earlier: &&Self| {
            let old = &earlier.document;
            old.plan() == document.plan()
                && old.measured() == document.measured()
                && old.file() == document.file()
                && old.asked_sweep() == document.asked_sweep()
                && old.file_warnings() == document.file_warnings()
        };
        let (keys, priced) = match alike.filter(is_same_question) {
            Some(earlier) => (earlier.keys.clone(), earlier.priced.clone()),
            None => (Rc::new(document.plan().keys()), price(&document, opened.as_deref(), &profile_set).map(Rc::new)),
        };
        let workload = document.plan().workload.name();
        let of_workload = earlier.filter(|earlier| earlier.document.plan().workload.name() == workload);
        let optional = of_workload.map_or_else(|| optional_keys(workload).into(), |earlier| earlier.optional.clone());
        Self { faults: faults(&document, priced.as_ref().err()), document, profile_set, keys, opened, priced, optional }
    }

    pub fn document(&self) -> &Document {
        &self.document
    }

    /// The keys of the document's plan.
    pub fn keys(&self) -> &Keys {
        &self.keys
    }

    pub fn profile_set(&self) -> &Rc<ProfileSet> {
        &self.profile_set
    }

    pub fn catalog(&self) -> &Catalog {
        self.profile_set.catalog()
    }

    /// There is none while anything is refused.
    pub fn answer(&self) -> Option<&Rc<Answer>> {
        self.priced.as_ref().ok().filter(|_| !self.document.is_refused())
    }

    /// The id and the name of the card that the form stands on, if it is known.
    pub fn card(&self) -> Option<(&str, &str)> {
        let basis = &self.priced.as_ref().ok()?.estimate.basis;
        Some((&basis.card, &basis.card_name))
    }

    /// What would measure the plan, even while something half-typed hides its answer.
    pub(crate) fn measured_by(&self) -> Option<MeasureRequest> {
        self.priced.as_ref().ok().map(|answer| answer.measure_request())
    }

    /// Why there is no answer.
    pub fn faults(&self) -> &[PlanFault] {
        &self.faults
    }

    /// Whether a menu of the plan's own may be left unset, as opposed to being needed or filled in by itself.
    pub fn may_be_unset(&self, field: &Field) -> bool {
        self.optional.contains(&field.key)
    }

    /// The keys of the simulation that are set over the file.
    pub fn set_over_file(&self) -> Vec<String> {
        let changed = |file: &crate::document::File| settings::changed_keys(file.plan(), file.keys(), &self.keys);
        self.document.file().map(changed).unwrap_or_default()
    }
}

fn faults(document: &Document, unpriced: Option<&InputError>) -> Vec<PlanFault> {
    let unread = document.unread().map(|unread| {
        let message = match (unread.origin, &unread.text.name) {
            (Origin::Address, _) => format!("The link cannot be opened: {}", unread.error),
            (_, name) => format!("{} cannot be used: {}", name.as_deref().unwrap_or("That text"), unread.error),
        };
        PlanFault { key: None, message }
    });
    let typed = document.refused_values();
    let typed =
        typed.filter_map(|typed| Some(PlanFault { key: Some(typed.key.clone()), message: typed.error.clone()? }));
    let priced = unpriced.map(|error| PlanFault { key: error.key.clone(), message: error.message.clone() });
    unread.into_iter().chain(typed).chain(priced).collect()
}

fn optional_keys(workload: &str) -> Vec<&'static str> {
    let Some(plan) = settings::example(workload) else { return Vec::new() };
    let menus = plan.fields().filter(|field| matches!(field.kind, ValueKind::Flag | ValueKind::Choice(_)));
    let stays_unset = |key: &&str| plan.with([(*key, "")]).is_ok_and(|plan| !plan.keys().contains_key(*key));
    menus.map(|field| field.key).filter(stays_unset).collect()
}

fn price(
    document: &Document,
    opened: Option<&Result<Opened, InputError>>,
    profile_set: &Rc<ProfileSet>,
) -> Result<Answer, InputError> {
    let (plan, file) = (document.plan().clone(), document.file().cloned());
    let opened = opened.map(|opened| opened.as_ref().map_err(Clone::clone)).transpose()?;
    let unchanged = opened.filter(|opened| opened.plan == plan && file.is_none());
    let file_warnings = document.file_warnings().to_vec();
    let mut loaded = Loaded::new(plan, profile_set.catalog().clone());
    loaded.overrides = document.measured().cloned().map(Overrides::Probe).or_else(|| opened?.overrides.clone());
    loaded.warnings.extend(unchanged.and_then(|opened| opened.correction.clone()));
    let add_warnings = if file.is_some() { Loaded::with_file_warnings } else { Loaded::with_senders_warnings };
    let loaded = add_warnings(loaded, file_warnings.clone());
    let (estimate, Loaded { plan, overrides, .. }) = (loaded.estimate()?, loaded);
    // The sender's link knows nothing of a profile that only the receiver has, or of a retraction.
    let is_senders = (estimate.lookups.is_carried || estimate.lookups.added_profiles.is_empty())
        && profile_set.retraction(&estimate.basis.profile).is_none();
    let sweep = document.asked_sweep().cloned();
    let received =
        unchanged.filter(|opened| is_senders && opened.sweep == sweep).and(document.link()).map(str::to_owned);
    Ok(Answer { plan, estimate, overrides, file, file_warnings, sweep, received, profile_set: profile_set.clone() })
}
