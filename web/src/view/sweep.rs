//! This plan under many grids, machines or other keys.

use gridroom_model::{link::SweepRequest, sweep::Table};
use gridroom_state::{
    Action, Same, State,
    searches::{Finding, Found, Swept, Topic},
};
use yew::prelude::*;

use super::{
    chart,
    component::Part,
    found::found,
    icon::Icon,
    parts::{self, button, element, panel, paragraph, prose, text},
};
use crate::command::{Export, Sender};

const HINT: &str =
    "A line for each key, with its values: `grid = 512^3, 1024^3` or `gpus = 1..64:x2`. The link holds them.";

pub fn sweep(state: &State, send: &Sender) -> Html {
    let document = state.shown().document();
    let form = Part::new(document.sweep.clone(), form, send).view();
    let (tools, rows) = match document.asked_sweep() {
        Some(_) => {
            let tools = [
                button("small", Some(Icon::LINK), "Link", send, Export::Link.into()),
                button("small", Some(Icon::COPY), "Markdown", send, Export::SweepMarkdown.into()),
                button("small", Some(Icon::SAVE), "CSV", send, Export::SweepCsv.into()),
            ];
            (element("div", "tools", tools), found(state, Topic::Sweep, swept, send))
        }
        None => (
            button("small", None, "Try three grids on three clusters", send, Action::SuggestSweep.into()),
            Html::default(),
        ),
    };
    panel("sweep", "Many runs side by side", tools, [form, rows].into_iter().collect())
}

fn form(request: &SweepRequest, send: &Sender) -> Html {
    let vary = html! {
        <textarea id="vary" rows="3" spellcheck="false" autocapitalize="off" aria-label="What to vary"
            value={request.vary.join("\n")} oninput={send.on_input(Box::new(|text| Action::Vary(text).into()))} />
    };
    let label = "Find the fewest GPUs for each";
    let fit = parts::tick(Some("sweep-fit".into()), label, request.fit, send, Action::FitSweep(!request.fit));
    element("div", "vary", [vary, element("div", "steps", [paragraph("aside", HINT), fit])])
}

fn swept(found: &Same<Found>, send: &Sender) -> Html {
    let Swept { table: Table { caption, headings, rows, notes }, curves, .. } = match &found.finding {
        Finding::Sweep(Some(Ok(swept))) => &**swept,
        Finding::Sweep(Some(Err(error))) => return paragraph("error", error),
        _ => return Html::default(),
    };
    let cell =
        |(heading, cell): (&String, &String)| text("td", if heading.starts_with('>') { "figure" } else { "" }, cell);
    let rows = rows.iter().map(|row| element("tr", "", headings.iter().zip(row).map(cell).collect::<Vec<_>>()));
    let table = parts::table(&Vec::from_iter(headings.iter().map(String::as_str)), rows.collect());
    let notes = element("ol", "notes", notes.iter().map(|note| element("li", "", [prose(note)])).collect::<Vec<_>>());
    [chart::curves(curves, send), text("h3", "", caption), table, notes].into_iter().collect()
}
