//! Draws the state. No part knows the app: each takes what it shows, and a way to send commands.
//! `static/*.css` says how they look.

mod advice;
mod answer;
mod cards;
mod chart;
mod compare;
mod component;
mod control;
mod fields;
mod form;
mod found;
mod header;
mod icon;
mod lines;
mod log;
mod measure;
mod nodes;
mod parts;
mod questions;
mod remarks;
mod source;
mod submit;
mod sweep;

use gridroom_state::{Same, State, View, searches::Topic};
use yew::prelude::*;

use crate::command::Sender;
use component::Part;
pub use control::id as field_id;
use parts::element;

/// `sought` is the key of a field that must be in view.
pub fn page(state: &State, sought: Option<&str>, send: &Sender) -> Html {
    let main = match state.view() {
        View::Planner => planner(state, sought, send),
        View::Nodes => nodes::nodes(state, send),
    };
    html! {
        <>
            {header::header(state, send)}
            {main}
            <div id="notice" role="status">{state.notice().map(|notice| parts::paragraph("toast", notice))}</div>
        </>
    }
}

/// What the tab, and each entry of the history, is called.
pub fn title(state: &State) -> String {
    match (state.view(), state.answer_in_view()) {
        (View::Planner, Some(answer)) => format!("{}: {} · gridroom", answer.estimate.verdict.label(), answer.name()),
        (View::Planner, None) => "No verdict · gridroom".into(),
        (View::Nodes, _) => "Nodes · gridroom".into(),
    }
}

fn planner(state: &State, sought: Option<&str>, send: &Sender) -> Html {
    let shown = Same(state.shown().clone());
    let answer = state.answer_in_view().cloned().map(Same);
    let is_searching = Topic::ALL.into_iter().any(|topic| state.is_searching(topic));
    let verdict = match &answer {
        Some(answer) => Part::new((answer.clone(), measure::MeasureOffer::of(state)), answer::answer, send).view(),
        None if shown.answer().is_some() => Html::default(),
        None => Part::new(shown.clone(), answer::faults, send).view(),
    };
    let log = state.log().map(|log| Part::new((Same(log.clone()), answer.clone()), log::log, send).view());
    let compared = state.pinned().zip(answer.clone()).map(|(pinned, answer)| (Same(pinned.clone()), answer));
    let details = [
        compared.map(|both| Part::new(both, compare::compare, send).view()).unwrap_or_default(),
        questions::questions(state, send),
        element("div", "pair", [Part::new(answer, lines::lines, send).view(), advice::advice(state, send)]),
        element("div", "pair", [chart::by_gpus(state, send), chart::by_grid(state, send)]),
        sweep::sweep(state, send),
        cards::cards(state, send),
        Part::new(shown.clone(), submit::submit, send).view(),
    ];
    let form = (shown.clone(), Same(state.kept().clone()), sought.map(str::to_owned));
    // On a phone the answer comes first, then the form, then the rest.
    html! {
        <main class="planner">
            <section id="answer" aria-label="The answer" tabindex="-1">{measure::locked(state, send)}{log.unwrap_or_default()}{verdict}</section>
            <aside id="form" aria-label="The plan" tabindex="-1">{Part::new(form, form::form, send).view()}</aside>
            <div id="details" hidden={state.answer_in_view().is_none()} aria-busy={parts::flag(is_searching)}>{for details}</div>
        </main>
    }
}
