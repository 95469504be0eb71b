//! The small pieces and phrases that the page is made of.

use gridroom_model::{Bytes, Plan, Span, Verdict};
use yew::{prelude::*, virtual_dom::VTag};

use crate::{
    app::{Command, Sender},
    browser,
};

/// Outlines on a square of 24.
#[derive(Clone, Copy)]
pub struct Icon(&'static str);

impl Icon {
    pub const TICK: Self = Self("M5 12.5l4.5 4.5L19 7.5");
    pub const CROSS: Self = Self("M6.5 6.5l11 11m0-11l-11 11");
    pub const ALERT: Self = Self("M12 5.5v8m0 4.5v.5");
    pub const BARRED: Self = Self("M12 4a8 8 0 100 16 8 8 0 000-16zM6.5 6.5l11 11");
    pub const WARNING: Self = Self("M12 4L2.5 20h19zm0 6v4.5m0 2.5v.2");
    pub const NOTE: Self = Self("M12 3a9 9 0 100 18 9 9 0 000-18zm0 8v5.5m0-9v.2");
    pub const NARROW: Self = Self("M12 5v14M2 12h6.5m-3-3l3 3-3 3M22 12h-6.5m3-3l-3 3 3 3");
    pub const LINK: Self =
        Self("M10 14a4 4 0 005.7 0l3.5-3.5a4 4 0 00-5.7-5.7l-1 1M14 10a4 4 0 00-5.7 0l-3.5 3.5a4 4 0 005.7 5.7l1-1");
    pub const SAVE: Self = Self("M12 4v11m-4.5-4.5L12 15l4.5-4.5M5 19.5h14");
    pub const COPY: Self = Self("M9 9h11v11H9zm6-3V4H4v11h2");
    pub const FILE: Self = Self("M14 3H6v18h12V7zm0 0v4h4M9 12h6m-6 4h6");
    pub const PIN: Self = Self("M8 4h8m-6.5 0v6L7 14h10l-2.5-4V4M12 14v6");
    pub const THEME: Self = Self("M20 14.5A8.5 8.5 0 019.5 4 8.5 8.5 0 1020 14.5z");
    pub const PLUS: Self = Self("M12 5v14m-7-7h14");
    pub const LOCK: Self = Self("M6 11h12v9H6zm2.5 0V8a3.5 3.5 0 017 0v3");
    pub const UNLOCKED: Self = Self("M4 11h12v9H4zm9.5 0V7a3.5 3.5 0 017 0v2");

    pub fn of(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Fits => Self::TICK,
            Verdict::Borderline => Self::ALERT,
            Verdict::DoesNotFit => Self::CROSS,
            Verdict::Unsupported => Self::BARRED,
        }
    }

    pub fn view(self) -> Html {
        html! { <svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d={self.0} /></svg> }
    }
}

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

pub fn button(class: &'static str, icon: Option<Icon>, label: &str, send: &Sender, command: Command) -> Html {
    html! {
        <button type="button" {class} onclick={send.on_click(command)}>{icon.map(Icon::view)}{text("span", "", label)}</button>
    }
}

/// A button whose `label` leans on its surroundings, with a fuller one for those who cannot see them.
pub fn terse_button(label: &'static str, in_full: String, send: &Sender, command: Command) -> Html {
    html! { <button type="button" class="small" aria-label={in_full} onclick={send.on_click(command)}>{label}</button> }
}

pub fn chip(verdict: Verdict) -> Html {
    html! { <span class={classes!("chip", verdict.name())}>{Icon::of(verdict).view()}{verdict.label()}</span> }
}

/// One line of a list of warnings and notes.
pub fn remark(class: &'static str, icon: Icon, message: &str, action: Html) -> Html {
    element("li", class, [icon.view(), element("span", "", [prose(message)]), action])
}

pub fn warnings(warnings: &[String]) -> Html {
    let items = warnings.iter().map(|warning| remark("warning", Icon::WARNING, warning, Html::default()));
    element("ul", "remarks", items.collect::<Vec<_>>())
}

pub fn fold(class: &'static str, summary: &str, content: Html) -> Html {
    element("details", class, [text("summary", "", summary), content])
}

/// A titled box. `tools` go opposite the title.
pub fn panel(id: &'static str, title: &str, tools: Html, content: Html) -> Html {
    html! { <section {id} class="panel">{element("header", "", [text("h2", "", title), tools])}{content}</section> }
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

/// `1 GPU`, `2 GPUs`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `512 × 512 × 256`.
pub fn extents(lengths: &[u64]) -> String {
    lengths.iter().map(u64::to_string).collect::<Vec<_>>().join(" × ")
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

/// What a plan is called.
pub fn name(plan: &Plan) -> String {
    let described = || format!("{}, {}", plan.workload.label(), extents(&plan.workload.rules().grid()));
    plan.run.title.clone().unwrap_or_else(described)
}

/// A box whose text counts only once it is sent, by its button or by Enter.
pub fn ask(
    id: &'static str,
    label: &'static str,
    kind: &'static str,
    verb: &'static str,
    send: &Sender,
    command: Box<dyn Fn(String) -> Command>,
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
        </form>
    }
}
