//! What to change, and the workload's choices side by side.

use std::rc::Rc;

use gridroom_model::{Bytes, Verdict};
use yew::prelude::*;

use super::parts::{self, chip, element, fold, panel, paragraph, terse_button, text};
use crate::{
    app::Sender,
    findings::Offer,
    state::{Action, State},
};

pub fn advice(state: &State, send: &Sender) -> Html {
    let list =
        |offers: &[Offer]| element("ol", "offers", offers.iter().map(|offer| item(offer, send)).collect::<Vec<_>>());
    let content = state.found.iter().map(|found| &found.findings).flat_map(|findings| {
        let none = || text("p", "empty", "No change that gridroom knows of would help.");
        let advice = if findings.advice.is_empty() { none() } else { list(&findings.advice) };
        let others = (!findings.alternatives.is_empty())
            .then(|| fold("", "Every choice, side by side", list(&findings.alternatives)));
        [advice, others.unwrap_or_default()]
    });
    let content = element("div", "found", content.collect::<Vec<_>>());
    panel("advice", "What to change", text("p", "aside", "Largest saving first"), content)
}

fn item(offer: &Offer, send: &Sender) -> Html {
    let saving = offer.saving.filter(|&saving| saving > Bytes::ZERO).map(|saving| format!("−{saving}"));
    let after = (offer.verdict != Verdict::Unsupported).then(|| offer.total.expected().to_string());
    let what = [text("h3", "", &offer.title), paragraph("aside", &offer.detail), parts::warnings(&offer.warnings)];
    let outcome = [text("span", "figure", &saving.or(after).unwrap_or_default()), chip(offer.verdict)];
    element("li", "", [element("div", "what", what), element("div", "outcome", outcome), adopt("Apply", offer, send)])
}

pub fn adopt(verb: &'static str, offer: &Offer, send: &Sender) -> Html {
    terse_button(verb, format!("{verb}: {}", offer.title), send, Action::Adopt(Rc::new(offer.plan.clone())).into())
}
