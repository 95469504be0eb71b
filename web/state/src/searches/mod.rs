//! The searches, which run in a worker so that they never hold up typing. Questions and answers cross as JSON.

mod finding;
mod swept;
mod worker;

use gridroom_model::{search::Locks, wire};

use crate::{Answer, Same};
pub use finding::{AdviceFound, ChartPoint, FewestFound, Finding, Largest, Suggestion, Topic};
pub use swept::{Curve, Dot, Swept};
use worker::SearchRequest;
pub use worker::Searcher;

#[derive(Clone, PartialEq)]
pub struct Question {
    pub answer: Same<Answer>,
    pub locks: Locks,
}

/// A finding, and the question that it answers.
pub struct Found {
    pub question: Question,
    pub finding: Finding,
}

impl Question {
    /// The message for [`Searcher::ask`]. Profiles are left out if the worker has them from the question `before`.
    pub fn message(&self, before: Option<&Self>) -> String {
        let Answer { plan, overrides, sweep, profile_set, .. } = &*self.answer;
        let has_profiles = before.is_some_and(|before| std::rc::Rc::ptr_eq(&before.answer.profile_set, profile_set));
        wire::write(&SearchRequest {
            plan: plan.clone(),
            overrides: overrides.clone(),
            locks: self.locks,
            sweep: sweep.clone(),
            profiles: (!has_profiles).then(|| profile_set.files.iter().map(|file| file.to_json()).collect()),
            retracted: profile_set.retracted.clone(),
        })
    }
}
