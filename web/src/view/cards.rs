//! This plan on every card.

use gridroom_model::Verdict;
use gridroom_state::{
    Same, State,
    searches::{Finding, Found, Suggestion, Topic},
};
use yew::prelude::*;

use super::{
    found::{adopt, found},
    parts::{self, chip, element, panel, size_cell, table, text},
};
use crate::command::Sender;

pub fn cards(state: &State, send: &Sender) -> Html {
    let note = text("p", "aside", "A card that is not calibrated borrows figures, and has a wider range");
    panel("cards", "On every card", note, found(state, Topic::Cards, rows, send))
}

fn rows(found: &Same<Found>, send: &Sender) -> Html {
    let Finding::Cards(cards) = &found.finding else { return Html::default() };
    let row = |on: &Suggestion| {
        let calibrated = if on.is_borrowed { Html::default() } else { text("span", "tag", "calibrated") };
        let mut cells =
            vec![element("th", "", [on.title.as_str().into(), calibrated]), element("td", "", [chip(on.verdict)])];
        if on.verdict == Verdict::Unsupported {
            cells.push(html! { <td colspan="5" class="aside">{parts::prose(&on.detail)}</td> });
        } else {
            cells.push(size_cell(on.total.expected()));
            cells.push(text("td", "figure aside", &parts::range(on.total).unwrap_or_default()));
            cells.push(size_cell(on.capacity));
            cells.push(text("td", "figure", &parts::percent(on.total.expected(), on.capacity)));
            cells.push(element("td", "figure", [adopt("Use", on, found, send)]));
        }
        element("tr", if on.is_current { "current" } else { "" }, cells)
    };
    table(&["Card", "Verdict", ">Per GPU", ">Range", ">Capacity", ">Used", ""], cards.iter().map(row).collect())
}
