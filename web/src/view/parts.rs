//! The small pieces and phrases that the page is made of.

use gridroom_model::{Bytes, Span, Verdict};
use gridroom_state::{Action, searches::Suggestion};
use yew::{prelude::*, virtual_dom::VTag};

use super::icon::Icon;
use crate::{
    browser,
    command::{PageCommand, Sender},
};

/// An element with at most a class. `html!` expands to a kilobyte of code for each element, and this to a call.
pub fn element(tag: &'static str, class: &'static str, children: impl Into<Vec<Html>>) -> Html {
    fn build(tag: &'static str, class: &'static str, children: Vec<Html>) -> Html {
        let mut element = VTag::new(tag);
        if !class.is_empty() {
            element.add_attribute("class", class);
        }
        element.add_children(children);
        element.into()
    }
    build(tag, class, children.into())
}

/// An element that holds only `content`.
pub fn text(tag: &'static str, class: &'static str, content: &str) -> Html {
    element(tag, class, [content.into()])
}

/// A message of the model's, which puts keys and commands between backticks.
pub fn prose(message: &str) -> Html {
    let pieces = message.split('`').enumerate();
    pieces.map(|(index, piece)| if index % 2 == 1 { text("code", "", piece) } else { piece.into() }).collect()
}

pub fn paragraph(class: &'static str, message: &str) -> Html {
    element("p", class, [prose(message)])
}

pub fn button(class: &'static str, icon: Option<Icon>, label: &str, send: &Sender, command: PageCommand) -> Html {
    html! {
        <button type="button" {class} onclick={send.on_click(command)}>{icon.map(Icon::view)}{text("span", "", label)}</button>
    }
}

/// A button whose `label` leans on its surroundings, with a fuller one for those who cannot see them.
pub fn terse_button(label: &'static str, in_full: String, send: &Sender, command: PageCommand) -> Html {
    html! { <button type="button" class="small" aria-label={in_full} onclick={send.on_click(command)}>{label}</button> }
}

pub fn chip(verdict: Verdict) -> Html {
    html! { <span class={classes!("chip", verdict.name())}>{Icon::of(verdict).view()}{verdict.label()}</span> }
}

/// One line of a list of warnings and notes.
pub fn remark(class: &'static str, icon: Icon, message: &str, action: Html) -> Html {
    element("li", class, [icon.view(), element("span", "", [prose(message)]), action])
}

/// What taking up `offer` would bring with it.
pub fn cautions(offer: &Suggestion) -> Html {
    let items = offer.cautions.iter().map(|caution| remark("warning", Icon::WARNING, caution, Html::default()));
    element("ul", "remarks", items.collect::<Vec<_>>())
}

pub fn tick(id: Option<String>, label: &'static str, checked: bool, send: &Sender, toggle: Action) -> Html {
    let onchange = send.on_input(Box::new(move |_| toggle.clone().into()));
    html! { <label class="tick"><input {id} type="checkbox" {checked} {onchange} />{label}</label> }
}

/// The value of an ARIA attribute.
pub fn flag(is_so: bool) -> &'static str {
    if is_so { "true" } else { "false" }
}

/// A titled box. `tools` go opposite the title.
pub fn panel(id: &'static str, title: &str, tools: Html, content: Html) -> Html {
    let header = element("header", "", [text("h2", "", title), tools]);
    html! { <section {id} class="panel" tabindex="-1">{header}{content}</section> }
}

/// A table. A heading that starts with `>` is a column of figures.
pub fn table(headings: &[&str], rows: Vec<Html>) -> Html {
    let heading =
        |name: &&str| name.strip_prefix('>').map_or_else(|| text("th", "", name), |name| text("th", "figure", name));
    let head = element("thead", "", [element("tr", "", headings.iter().map(heading).collect::<Vec<_>>())]);
    element("div", "scroll", [element("table", "", [head, element("tbody", "", rows)])])
}

pub fn size_cell(size: Bytes) -> Html {
    text("td", "figure", &size.to_string())
}

/// `61.20 to 62.04 GiB`, or nothing where the ends print alike.
pub fn range(span: Span) -> Option<String> {
    let (low, high) = (span.low().to_string(), span.high().to_string());
    let unit = high.trim_start_matches(|character| character != ' ');
    (low != high).then(|| format!("{} to {high}", low.trim_end_matches(unit)))
}

pub fn percent(part: Bytes, whole: Bytes) -> String {
    format!("{}%", part.scale(200, whole.get()).get().div_ceil(2))
}

/// `+1.00 GiB`, or nothing where the sizes are equal.
pub fn change([before, after]: [Bytes; 2]) -> String {
    let sign = if after < before { "−" } else { "+" };
    if after == before { String::new() } else { format!("{sign}{}", after.distance(before)) }
}

/// A box whose text counts only once it is sent, by its button or by Enter. With a `consent`, the browser sends it
/// only after that is ticked.
pub fn ask(
    id: &'static str,
    label: &'static str,
    kind: &'static str,
    verb: &'static str,
    consent: Option<&'static str>,
    send: &Sender,
    command: Box<dyn Fn(String) -> PageCommand>,
) -> Html {
    let send = send.clone();
    let onsubmit = move |event: SubmitEvent| {
        event.prevent_default();
        send.emit(command(browser::value(gloo::utils::document().get_element_by_id(id).map(Into::into))));
    };
    html! {
        <form class="ask" {onsubmit}>
            <label for={id}>{label}</label>
            <input {id} type={kind} autocomplete="off" spellcheck="false" />
            <button type="submit">{verb}</button>
            {consent.map(|words| html! { <label class="tick"><input type="checkbox" required=true />{words}</label> })}
        </form>
    }
}
