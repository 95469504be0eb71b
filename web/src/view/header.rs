//! The bar at the top: the views, the verdict wherever the page is scrolled to, and sharing.

use gridroom_state::{Action, Answer, Same, State, View, hub::Contact};
use yew::prelude::*;

use super::{
    component::Part,
    icon::Icon,
    parts::{button, chip, element, text},
};
use crate::{
    browser,
    command::{Export, Sender},
};

pub fn header(state: &State, send: &Sender) -> Html {
    let hub = state.hub();
    let has_hub = hub.index.is_some() || hub.contact != Contact::None || state.view() == View::Nodes;
    let makes_short_links = hub.index.as_ref().is_some_and(|index| index.live && index.short_links);
    let parts = [
        Part::new(has_hub.then(|| state.view()), views, send),
        Part::new(state.answer_in_view().cloned().map(Same), standing, send),
        Part::new(makes_short_links, tools, send),
    ];
    html! { <header id="top">{for parts.map(Part::view)}</header> }
}

fn views(current: &Option<View>, send: &Sender) -> Html {
    let tab = |view, label: &'static str| {
        let (current, onclick) =
            ((*current == Some(view)).then_some("page"), send.on_click(Action::Switch(view).into()));
        html! { <button type="button" aria-current={current} {onclick}>{label}</button> }
    };
    let tabs = current.map(|_| element("nav", "", [tab(View::Planner, "Planner"), tab(View::Nodes, "Nodes")]));
    let logo = html! { <img src="icon.svg" alt="" width="24" height="24" /> };
    [element("h1", "", [logo, text("span", "", "gridroom")]), tabs.unwrap_or_default()].into_iter().collect()
}

fn standing(answer: &Option<Same<Answer>>, _: &Sender) -> Html {
    let content = match answer.as_ref().map(|answer| &answer.estimate) {
        None => vec![element("span", "chip unsupported", [Icon::WARNING.view(), "No verdict".into()])],
        Some(estimate) if estimate.lines.is_empty() => vec![chip(estimate.verdict)],
        Some(estimate) => {
            let figures = format!("{} of {}", estimate.total.expected(), estimate.capacity.low());
            vec![chip(estimate.verdict), text("span", "figures", &figures)]
        }
    };
    html! { <p id="standing" role="status">{for content}</p> }
}

fn tools(&makes_short_links: &bool, send: &Sender) -> Html {
    let short = makes_short_links.then_some((Icon::LINK, "Copy a short link", Export::ShortLink));
    let items = short.into_iter().chain([
        (Icon::COPY, "Copy as Markdown", Export::Markdown),
        (Icon::COPY, "Copy as JSON", Export::Json),
        (Icon::SAVE, "Save the plan as TOML", Export::Plan),
    ]);
    let item = |(icon, label, export): (Icon, &'static str, Export)| {
        html! {
            <button type="button" popovertarget="share-menu" onclick={send.on_click(export.into())}>{icon.view()}{label}</button>
        }
    };
    html! {
        <>
            {button("primary shrinks", Some(Icon::LINK), "Copy link", send, Export::Link.into())}
            <button type="button" id="share" popovertarget="share-menu">{"Export"}</button>
            <div id="share-menu" popover="auto">{for items.map(item)}</div>
            <button type="button" id="theme" class="plain" aria-label="Switch between light and dark"
                onclick={|_| browser::switch_theme()}>{Icon::THEME.view()}</button>
        </>
    }
}
