//! What to change, and the workload's choices side by side.

use gridroom_model::{Bytes, Verdict};
use gridroom_state::{
    Same, State,
    searches::{Finding, Found, Suggestion, Topic},
};
use yew::prelude::*;

use super::{
    component::{Fold, Part},
    found::{adopt, found},
    parts::{self, chip, element, panel, paragraph, table, text},
};
use crate::command::Sender;

pub fn advice(state: &State, send: &Sender) -> Html {
    let content = found(state, Topic::Advice, changes, send);
    panel("advice", "What to change", text("p", "aside", "Largest saving first"), content)
}

fn changes(found: &Same<Found>, send: &Sender) -> Html {
    let Finding::Advice(advice) = &found.finding else { return Html::default() };
    let item = |offer: &Suggestion| {
        let figure = match offer.saving.filter(|&saving| saving > Bytes::ZERO) {
            Some(saving) => format!("−{saving}"),
            None => format!("needs {}", offer.total.expected()),
        };
        let outcome = element("div", "outcome", [text("span", "figure", &figure), chip(offer.verdict)]);
        element("li", "", [what(offer), outcome, adopt("Apply", offer, found, send)])
    };
    let list = match &advice.changes[..] {
        [] => text("p", "empty", "No change that gridroom knows of would help."),
        changes => element("ol", "offers", changes.iter().map(item).collect::<Vec<_>>()),
    };
    let others = Fold::new("", "Every choice, side by side", Part::new(found.clone(), alternatives, send));
    [list, if advice.alternatives.is_empty() { Html::default() } else { others.view() }].into_iter().collect()
}

fn what(offer: &Suggestion) -> Html {
    element("div", "what", [text("h3", "", &offer.title), paragraph("aside", &offer.detail), parts::cautions(offer)])
}

fn alternatives(found: &Same<Found>, send: &Sender) -> Html {
    let Finding::Advice(advice) = &found.finding else { return Html::default() };
    let now = &found.question.answer.estimate;
    let row = |offer: &Suggestion| {
        let total = (offer.verdict != Verdict::Unsupported).then(|| offer.total.expected());
        let change = total.filter(|_| now.verdict != Verdict::Unsupported);
        let change = change.map(|total| parts::change([now.total.expected(), total])).unwrap_or_default();
        let cells = [
            element("th", "", [what(offer), chip(offer.verdict)]),
            text("td", "figure", &total.map(|total| total.to_string()).unwrap_or_default()),
            text("td", "figure", &change),
            element("td", "figure", [adopt("Use", offer, found, send)]),
        ];
        element("tr", if offer.is_current { "current" } else { "" }, cells)
    };
    table(&["Choice", ">Per GPU", ">Change", ""], advice.alternatives.iter().map(row).collect())
}
