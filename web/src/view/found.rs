//! The place of one search's answer.

use gridroom_state::{
    Action, Same, State,
    searches::{Found, Suggestion, Topic},
};
use yew::prelude::*;

use super::{
    component::Part,
    parts::{flag, terse_button, text},
};
use crate::command::Sender;

/// The latest answer on `topic`, which is dimmed while it is for an earlier plan.
pub fn found(
    state: &State,
    topic: Topic,
    draw: impl Fn(&Same<Found>, &Sender) -> Html + 'static,
    send: &Sender,
) -> Html {
    let part = state.found(topic).map(|found| Part::new(Same(found.clone()), draw, send));
    frame(part, state.is_searching(topic))
}

fn frame(part: Option<Part>, is_searching: bool) -> Html {
    let content = part.map_or_else(|| text("p", "empty", "Searching…"), Part::view);
    html! { <div class="found" aria-busy={flag(is_searching)}>{content}</div> }
}

/// The button that takes up `offer`, unless it is the plan as it stands.
pub fn adopt(verb: &'static str, offer: &Suggestion, found: &Found, send: &Sender) -> Html {
    if offer.is_current {
        return text("span", "aside", "As planned");
    }
    let action = Action::Adopt(found.question.clone(), offer.changes.clone().into());
    terse_button(verb, format!("{verb}: {}", offer.title), send, action.into())
}
