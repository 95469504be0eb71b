//! How many GPUs, and how large a grid.

use gridroom_model::{Grid, search::Locks};
use gridroom_state::{
    Action, Same, State,
    searches::{Finding, Found, Largest, Suggestion, Topic},
};
use yew::prelude::*;

use super::{
    component::{Fold, Part},
    found::{adopt, found},
    icon::Icon,
    parts::{self, element, panel, paragraph, text},
};
use crate::command::Sender;

pub fn questions(state: &State, send: &Sender) -> Html {
    let document = state.shown().document();
    let title = format!("Largest grid on {}", document.plan().allocation());
    let locks = Part::new((document.plan().workload.rules().grid(), document.locks), locks, send).view();
    let largest =
        [found(state, Topic::Largest, largest, send), found(state, Topic::RiskyGrid, risky_grid, send), locks];
    let panels = [
        panel("fewest", "Fewest GPUs", Html::default(), found(state, Topic::Fewest, fewest, send)),
        panel("largest", &title, Html::default(), largest.into_iter().collect()),
    ];
    element("div", "pair", panels)
}

/// An answer in large type, with the way to take it up.
fn headline(offer: &Suggestion, found: &Found, send: &Sender) -> Html {
    let figures = format!("{} per GPU", offer.total.expected());
    let result = [text("strong", "", &offer.title), text("span", "aside", &figures), adopt("Use", offer, found, send)];
    [element("div", "result", result), parts::cautions(offer)].into_iter().collect()
}

/// An answer that is not sure to fit.
fn unsure(message: &str, offer: &Suggestion, found: &Found, send: &Sender) -> Html {
    let action = if offer.is_current { Html::default() } else { adopt("Use", offer, found, send) };
    element("ul", "remarks", [parts::remark("note", Icon::NARROW, message, action)])
}

fn risky(offer: &Suggestion, found: &Found, send: &Sender) -> Html {
    unsure(&format!("{} would have room, but for a risk. {}", offer.title, offer.detail), offer, found, send)
}

fn fewest(found: &Same<Found>, send: &Sender) -> Html {
    let Finding::Fewest(fewest) = &found.finding else { return Html::default() };
    let certain = match &fewest.certain {
        Some(certain) => headline(certain, found, send),
        None => paragraph("empty", fewest.obstacle.as_deref().unwrap_or_default()),
    };
    let risky = fewest.risky.iter().map(|offer| risky(offer, found, send));
    let likely = fewest.likely.iter();
    let likely = likely
        .map(|likely| unsure(&format!("{} would probably do. {}", likely.title, likely.detail), likely, found, send));
    let refused = (!fewest.refused.is_empty())
        .then(|| Fold::new("", "Why not other counts", Part::new(fewest.refused.clone(), refused, send)).view());
    [certain].into_iter().chain(risky).chain(likely).chain(refused).collect()
}

#[expect(clippy::ptr_arg, reason = "a part's function takes the very type of its inputs")]
fn refused(refused: &Vec<(String, String)>, _: &Sender) -> Html {
    let reason =
        |(counts, reason): &(String, String)| [text("dt", "", counts), element("dd", "", [parts::prose(reason)])];
    element("dl", "refused", refused.iter().flat_map(reason).collect::<Vec<_>>())
}

fn risky_grid(found: &Same<Found>, send: &Sender) -> Html {
    let Finding::RiskyGrid(Some(offer)) = &found.finding else { return Html::default() };
    risky(offer, found, send)
}

fn largest(found: &Same<Found>, send: &Sender) -> Html {
    let planned = found.question.answer.plan.workload.rules().grid();
    let Finding::Largest(Some(Largest { grid, offer })) = &found.finding else {
        let is_all_locked = found.question.locks[..planned.len()].iter().all(|&locked| locked);
        let why =
            if is_all_locked { "Every axis is locked." } else { "No grid of this shape is sure to fit on these GPUs." };
        return text("p", "empty", why);
    };
    let share = match u128::from(grid.points()) * 100 / u128::from(planned.points()) {
        _ if *grid == planned => "No larger grid of this shape is sure to fit.".into(),
        percent @ 0..200 => format!("{percent}% of the planned points."),
        percent => format!("{}.{} times the planned points.", percent / 100, percent / 10 % 10),
    };
    [headline(offer, found, send), paragraph("aside", &format!("{share} {}", offer.detail))].into_iter().collect()
}

fn locks((grid, locks): &(Grid, Locks), send: &Sender) -> Html {
    let lock = |(axis, length): (usize, &u64)| {
        let icon = if locks[axis] { Icon::LOCK } else { Icon::UNLOCKED };
        html! {
            <button type="button" class="small lock" aria-pressed={parts::flag(locks[axis])}
                aria-label={format!("Keep axis {} at {length}", axis + 1)} onclick={send.on_click(Action::Lock(axis).into())}>
                {icon.view()}{length.to_string()}
            </button>
        }
    };
    element("div", "tools", [text("span", "aside", "Keep an axis at"), grid.iter().enumerate().map(lock).collect()])
}
