//! A pinned plan beside the one being edited.

use gridroom_model::{Bytes, Verdict, plan::form::Kind};
use yew::prelude::*;

use super::{
    chart,
    parts::{self, button, chip, element, panel, table, text},
};
use crate::{
    app::Sender,
    state::{Action, Shown, State},
};

pub fn compare(state: &State, send: &Sender) -> Html {
    let Some(pinned) = state.pinned.as_deref() else { return Html::default() };
    let both = [pinned, &state.shown];
    let side = |id, role, shown: &Shown| {
        let heading =
            [text("span", "tag", role), text("h3", "", &parts::name(&shown.plan)), chip(shown.estimate.verdict)];
        let picture = match shown.estimate.verdict {
            Verdict::Unsupported => parts::paragraph("empty", shown.estimate.reason.as_deref().unwrap_or_default()),
            _ => chart::breakdown(id, shown, &[&state.shown.estimate, &pinned.estimate]),
        };
        element("div", "side", [element("header", "", heading), picture])
    };
    let rows = settings(both).into_iter().chain(sizes(both)).collect();
    let tools = [
        button("small", None, "Swap", send, Action::SwapPinned.into()),
        button("small", None, "Unpin", send, Action::Unpin.into()),
    ];
    let content = [
        element("div", "pair", [side("pinned", "Pinned", pinned), side("unpinned", "Now", &state.shown)]),
        table(&["What differs", ">Pinned", ">Now", ">Change"], rows),
    ];
    panel("compare", "Comparison", element("div", "tools", tools), content.into_iter().collect())
}

fn row(class: &'static str, label: &str, [before, after]: [String; 2], change: &str) -> Html {
    let figure = |content: &str| text("td", "figure", content);
    element("tr", class, [text("th", "", label), figure(&before), figure(&after), figure(change)])
}

/// The keys in which the plans differ.
fn settings(both: [&Shown; 2]) -> Vec<Html> {
    let keys = both.map(|shown| {
        let mut keys = shown.plan.keys();
        keys.insert("card".into(), shown.estimate.basis.card_name.as_str().into());
        keys
    });
    let codes = both.map(|shown| shown.plan.workload.label().to_owned());
    let mut rows = Vec::from_iter((codes[0] != codes[1]).then(|| row("", "Code", codes, "")));
    for field in both[1].plan.fields() {
        let values = keys.each_ref().map(|keys| keys.get(field.key));
        if values[0] != values[1] && !matches!(field.kind, Kind::Entries(_)) {
            let written = values.map(|value| value.map_or("not set".into(), |value| field.kind.write(value)));
            rows.push(row("", field.label, written, ""));
        }
    }
    rows
}

/// The lines in which the estimates differ, and the totals.
fn sizes(both: [&Shown; 2]) -> Vec<Html> {
    let [before, after] = both.map(|shown| &shown.estimate);
    if before.verdict.max(after.verdict) == Verdict::Unsupported {
        return Vec::new();
    }
    let sized = |class, label: &str, [before, after]: [Bytes; 2]| {
        let change = format!("{}{}", if after < before { "−" } else { "+" }, after.distance(before));
        row(class, label, [before.to_string(), after.to_string()], if before == after { "" } else { &change })
    };
    let lines = before.lines.iter().chain(after.lines.iter().filter(|line| before.line(&line.id).is_none()));
    let lines = lines.filter_map(|line| {
        let sizes = [before, after].map(|estimate| estimate.line(&line.id).map_or(Bytes::ZERO, |line| line.bytes));
        (sizes[0] != sizes[1]).then(|| sized("", &line.label, sizes))
    });
    lines.chain([sized("total", "Total per GPU", [before.total.expected(), after.total.expected()])]).collect()
}
