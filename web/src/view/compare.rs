//! A pinned plan beside the one being edited.

use gridroom_model::{Bytes, Verdict};
use gridroom_state::{Action, Answer, Same, Shown, comparison};
use yew::prelude::*;

use super::{
    chart,
    parts::{self, button, chip, element, panel, paragraph, table, text},
};
use crate::command::Sender;

pub fn compare((pinned, now): &(Same<Shown>, Same<Answer>), send: &Sender) -> Html {
    let tools = [
        button("small", None, "Swap", send, Action::Swap.into()),
        button("small", None, "Unpin", send, Action::Unpin.into()),
    ];
    let content = match pinned.answer() {
        Some(pinned) => both([pinned, now]),
        None => text("p", "empty", "The pinned plan can no longer be priced. Swap to see why."),
    };
    panel("compare", "Comparison", element("div", "tools", tools), content)
}

fn both(both @ [pinned, now]: [&Answer; 2]) -> Html {
    let side = |id, role, answer: &Answer| {
        let estimate = &answer.estimate;
        let heading = [text("span", "tag", role), text("h3", "", &answer.name()), chip(estimate.verdict)];
        let picture = match estimate.verdict {
            Verdict::Unsupported => paragraph("empty", estimate.reason.as_deref().unwrap_or_default()),
            _ => chart::breakdown(id, estimate, &[&now.estimate, &pinned.estimate]),
        };
        element("div", "side", [element("header", "", heading), picture])
    };
    let setting = |comparison::Difference { label, values: [before, after] }: comparison::Difference<String>| {
        let cells = [text("td", "setting", &before), text("td", "setting", &after), text("td", "", "")];
        row("", &label, cells)
    };
    let sized = |class, label: &str, sizes @ [before, after]: [Bytes; 2]| {
        row(
            class,
            label,
            [parts::size_cell(before), parts::size_cell(after), text("td", "figure", &parts::change(sizes))],
        )
    };
    let mut rows: Vec<_> = comparison::settings(both).into_iter().map(setting).collect();
    if let Some((lines, totals)) = comparison::sizes(both) {
        rows.extend(lines.iter().map(|line| sized("", &line.label, line.values)));
        rows.push(sized("total", "Total per GPU", totals));
    }
    let content = [
        element("div", "pair", [side("pinned", "Pinned", pinned), side("unpinned", "Now", now)]),
        table(&["What differs", ">Pinned", ">Now", ">Change"], rows),
    ];
    content.into_iter().collect()
}

fn row(class: &'static str, label: &str, [before, after, change]: [Html; 3]) -> Html {
    element("tr", class, [text("th", "", label), before, after, change])
}
