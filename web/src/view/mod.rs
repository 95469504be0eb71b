//! Draws the state. Each part is a plain function of it; `static/*.css` says how they look.

mod advice;
mod answer;
mod cards;
mod chart;
mod compare;
mod field;
mod form;
mod header;
mod hub;
mod icon;
mod lines;
mod parts;
mod questions;
mod source;
mod submit;

use std::rc::Rc;

use yew::prelude::*;

use crate::{address::View, app::Sender, searcher::Found, state::State};

pub fn page(state: &State, send: &Sender) -> Html {
    let main = match state.view {
        View::Planner => planner(state, send),
        View::Nodes => hub::nodes(state, send),
    };
    html! {
        <>
            {header::header(state, send)}
            {main}
            <div id="notice" role="status">{state.notice.as_deref().map(|notice| parts::paragraph("toast", notice))}</div>
        </>
    }
}

/// What the tab, and each entry of the history, is called.
pub fn title(state: &State) -> String {
    match state.view {
        View::Planner => {
            format!("{}: {} · gridroom", state.shown.estimate.verdict.label(), parts::name(&state.shown.plan))
        }
        View::Nodes => "Nodes · gridroom".into(),
    }
}

fn planner(state: &State, send: &Sender) -> Html {
    let is_searching = if state.findings().is_none() { "true" } else { "false" };
    let found = state.found.clone().map(|found| html! { <Surveys found={Same(found)} send={send.clone()} /> });
    // On a phone the answer comes first, then the form, then the rest.
    html! {
        <main class={classes!("planner", state.fault.is_some().then_some("stale"))}>
            {answer::answer(state, send)}
            <aside id="form" aria-label="The plan" tabindex="-1">{source::source(state, send)}{form::form(state, send)}</aside>
            <div id="details" aria-busy={is_searching}>
                {compare::compare(state, send)}
                {questions::questions(state, send)}
                <div class="pair">{lines::lines(&state.shown)}{advice::advice(state, send)}</div>
                {found}
                {submit::submit(state, send)}
            </div>
        </main>
    }
}

/// Equal only to itself, which is quick to tell.
struct Same(Rc<Found>);

impl PartialEq for Same {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

#[derive(PartialEq, Properties)]
struct SurveysProps {
    found: Same,
    send: Sender,
}

/// The charts and the table of cards. They are most of the page's elements, and a keystroke need not redraw them.
#[component]
fn Surveys(SurveysProps { found: Same(found), send }: &SurveysProps) -> Html {
    html! { <><div class="pair">{chart::by_gpus(found, send)}{chart::by_grid(found, send)}</div>{cards::cards(found, send)}</> }
}
