//! This plan on every card.

use gridroom_model::Verdict;
use yew::prelude::*;

use super::{
    advice::adopt,
    parts::{self, chip, element, panel, size_cell, table, text},
};
use crate::{app::Sender, findings::Offer, searcher::Found};

pub fn cards(Found { findings, shown, .. }: &Found, send: &Sender) -> Html {
    let row = |on: &Offer| {
        let is_current = on.title == shown.estimate.basis.card_name;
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
            let action = if is_current { text("span", "aside", "Planned") } else { adopt("Use", on, send) };
            cells.push(element("td", "figure", [action]));
        }
        element("tr", if is_current { "current" } else { "" }, cells)
    };
    let headings = ["Card", "Verdict", ">Per GPU", ">Range", ">Capacity", ">Used", ""];
    let note = text("p", "aside", "A card that is not calibrated borrows figures, and has a wider range");
    panel(
        "cards",
        "On every card",
        note,
        element("div", "found", [table(&headings, findings.cards.iter().map(row).collect())]),
    )
}
