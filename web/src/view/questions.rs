//! How many GPUs, and how large a grid.

use gridroom_model::{Plan, search};
use yew::prelude::*;

use super::{
    advice::adopt,
    icon::Icon,
    parts::{self, element, fold, panel, paragraph, text},
};
use crate::{
    app::Sender,
    findings::{Findings, Offer},
    searcher::Found,
    state::{Action, State},
};

pub fn questions(state: &State, send: &Sender) -> Html {
    let waiting = || text("p", "empty", "Searching…");
    let found = state.found.as_deref();
    let fewest = found.map_or_else(waiting, |found| fewest(&found.findings, &found.shown.plan, send));
    let largest = found.map_or_else(waiting, |found| largest(found, send));
    let title = format!("Largest grid on {}", search::allocation(&state.shown.plan));
    let panels = [
        panel("fewest", "Fewest GPUs", Html::default(), fewest),
        panel("largest", &title, Html::default(), [largest, locks(state, send)].into_iter().collect()),
    ];
    element("div", "pair found", panels)
}

/// An answer in large type, with the way to take it up unless it is the plan as it stands.
fn headline(offer: &Offer, is_current: bool, send: &Sender) -> Html {
    let figures = format!("{} per GPU", offer.total.expected());
    let action = if is_current { text("span", "aside", "As planned") } else { adopt("Use", offer, send) };
    let headline =
        element("div", "result", [text("strong", "", &offer.title), text("span", "aside", &figures), action]);
    [headline, parts::warnings(&offer.warnings)].into_iter().collect()
}

fn fewest(findings: &Findings, plan: &Plan, send: &Sender) -> Html {
    let certain = match &findings.certain {
        Some(certain) => headline(certain, certain.plan == *plan, send),
        None => paragraph("empty", findings.obstacle.as_deref().unwrap_or_default()),
    };
    let likely = findings.likely.iter().map(|likely| {
        let message = format!("{} would probably do. {}", likely.title, likely.detail);
        let action = if likely.plan == *plan { Html::default() } else { adopt("Use", likely, send) };
        element("ul", "remarks", [parts::remark("note", Icon::NARROW, &message, action)])
    });
    let reason =
        |(counts, reason): &(String, String)| [text("dt", "", counts), element("dd", "", [parts::prose(reason)])];
    let reasons = element("dl", "refused", findings.refused.iter().flat_map(reason).collect::<Vec<_>>());
    let refused = (!findings.refused.is_empty()).then(|| fold("", "Why not other counts", reasons));
    [certain].into_iter().chain(likely).chain(refused).collect()
}

fn largest(Found { findings, shown, locks }: &Found, send: &Sender) -> Html {
    let grid = shown.plan.workload.rules().grid();
    let Some(largest) = &findings.largest else {
        let is_all_locked = locks[..grid.len()].iter().all(|&locked| locked);
        let why =
            if is_all_locked { "Every axis is locked." } else { "No grid of this shape is sure to fit on these GPUs." };
        return text("p", "empty", why);
    };
    let found = largest.plan.workload.rules().grid();
    let share = match u128::from(found.points()) * 100 / u128::from(grid.points()) {
        _ if found == grid => "No larger grid of this shape is sure to fit.".into(),
        percent @ 0..200 => format!("{percent}% of the planned points."),
        percent => format!("{}.{} times the planned points.", percent / 100, percent / 10 % 10),
    };
    let note = paragraph("aside", &format!("{share} {}", largest.detail));
    [headline(largest, found == grid, send), note].into_iter().collect()
}

fn locks(state: &State, send: &Sender) -> Html {
    let lock = |(axis, length): (usize, &u64)| {
        let icon = if state.locks[axis] { Icon::LOCK } else { Icon::UNLOCKED };
        html! {
            <button type="button" class="small lock" aria-pressed={if state.locks[axis] { "true" } else { "false" }}
                aria-label={format!("Keep axis {} at {length}", axis + 1)} onclick={send.on_click(Action::Lock(axis).into())}>
                {icon.view()}{length.to_string()}
            </button>
        }
    };
    let locks = state.shown.plan.workload.rules().grid().iter().enumerate().map(lock).collect();
    element("div", "tools", [text("span", "aside", "Keep an axis at"), locks])
}
