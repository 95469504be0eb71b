//! The searches, which run in a worker so that they never hold up typing. Questions and answers cross as JSON.

mod finding;
mod swept;
mod worker;

use gridroom_model::{search::Locks, wire};

use crate::{Answer, Same};
pub use finding::{Advice, Fewest, Finding, Largest, Offer, Point, Topic};
pub use swept::{Curve, Dot, Swept};
use worker::Request;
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
        let Answer { plan, overrides, sweep, stock, .. } = &*self.answer;
        let has_stock = before.is_some_and(|before| std::rc::Rc::ptr_eq(&before.answer.stock, stock));
        wire::write(&Request {
            plan: plan.clone(),
            overrides: overrides.clone(),
            locks: self.locks,
            sweep: sweep.clone(),
            profiles: (!has_stock).then(|| stock.files.iter().map(|file| file.to_json()).collect()),
            retracted: stock.retracted.clone(),
        })
    }
}
