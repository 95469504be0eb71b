//! The bar at the top: the views, the verdict wherever the page is scrolled to, and sharing.

use yew::prelude::*;

use super::{
    icon::Icon,
    parts::{button, chip, element, text},
};
use crate::{
    address::View,
    app::Sender,
    browser,
    export::Export,
    state::{Action, Contact, State},
};

pub fn header(state: &State, send: &Sender) -> Html {
    let tab = |view, label: &'static str| {
        let current = (state.view == view).then_some("page");
        html! { <button type="button" aria-current={current} onclick={send.on_click(Action::Switch(view).into())}>{label}</button> }
    };
    let has_hub = state.hub.index.is_some() || state.hub.contact != Contact::None || state.view == View::Nodes;
    let tabs = has_hub.then(|| element("nav", "", [tab(View::Planner, "Planner"), tab(View::Nodes, "Nodes")]));
    html! {
        <header id="top">
            <h1><img src="icon.svg" alt="" width="24" height="24" /><span>{"gridroom"}</span></h1>
            {tabs}
            {standing(state)}
            {button("primary shrinks", Some(Icon::LINK), "Copy link", send, Export::Link.into())}
            <button type="button" id="share" popovertarget="share-menu">{"Export"}</button>
            {menu(state, send)}
            <button type="button" id="theme" class="plain" aria-label="Switch between light and dark" onclick={|_| browser::switch_theme()}>
                {Icon::THEME.view()}
            </button>
        </header>
    }
}

fn standing(state: &State) -> Html {
    let estimate = &state.shown.estimate;
    let figures = format!("{} of {}", estimate.total.expected(), estimate.capacity.low());
    let content = match state.fault {
        Some(_) => vec![element("span", "chip borderline", [Icon::WARNING.view(), "Check the input".into()])],
        None if estimate.lines.is_empty() => vec![chip(estimate.verdict)],
        None => vec![chip(estimate.verdict), text("span", "figures", &figures)],
    };
    html! { <p id="standing" role="status">{for content}</p> }
}

fn menu(state: &State, send: &Sender) -> Html {
    let makes_short_links = state.hub.index.as_ref().is_some_and(|index| index.live && index.short_links);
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
    html! { <div id="share-menu" popover="auto">{for items.map(item)}</div> }
}
