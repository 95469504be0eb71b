//! Where an input file comes in.

use gridroom_state::{
    Action, Same, Shown,
    document::{Origin, Text, settings},
};
use web_sys::HtmlInputElement;
use yew::prelude::*;

use super::{
    component::{Fold, Need, Part},
    icon::Icon,
    parts::{button, element, paragraph, text},
};
use crate::command::{PageCommand, Sender};

pub fn source(shown: &Same<Shown>, send: &Sender) -> Html {
    let document = shown.document();
    let name = document.text().map(|text| text.name.clone().unwrap_or_else(|| "Pasted text".into()));
    let summary = if name.is_some() { "Edit its text" } else { "Paste it instead" };
    let unread = document.unread().filter(|unread| unread.origin != Origin::Address);
    let need = if unread.is_some_and(|unread| !unread.text.bytes.is_empty()) { Need::Fault } else { Need::None };
    let set = shown.set_over_file();
    let set = (!set.is_empty()).then(|| {
        let said = paragraph("aside", &format!("Set over it: {}", settings::list(&set)));
        element("div", "over", [said, button("small", None, "Revert", send, Action::Revert.into())])
    });
    let parts = [
        Part::new(name, chooser, send).view(),
        Fold { need, ..Fold::new("", summary, Part::new(document.text().cloned(), editor, send)) }.view(),
        unread.map(|unread| paragraph("error", &unread.error)).unwrap_or_default(),
        set.unwrap_or_default(),
    ];
    html! { <div id="source">{for parts}</div> }
}

fn chooser(name: &Option<String>, send: &Sender) -> Html {
    let (title, hint) = match name {
        Some(name) => (name.as_str(), "Drop or choose another file."),
        None => ("Drop or choose an input file", "Or a dead job's log. Neither leaves this browser."),
    };
    let chosen = |event: Event| PageCommand::OpenFiles(event.target_unchecked_into::<HtmlInputElement>().files());
    // Emptied first, or choosing a file again after mending it would be no change.
    let emptied = |event: MouseEvent| event.target_unchecked_into::<HtmlInputElement>().set_value("");
    html! {
        <label class="drop">
            <input id="file" type="file" class="unseen" multiple=true onclick={emptied} onchange={send.0.reform(chosen)} />
            {Icon::FILE.view()}
            {element("span", "", [text("strong", "", title), text("small", "", hint)])}
        </label>
    }
}

fn editor(text: &Option<Text>, send: &Sender) -> Html {
    html! {
        <textarea id="text" rows="12" spellcheck="false" wrap="off" aria-label="The input file's text"
            value={text.as_ref().map(Text::in_box).unwrap_or_default()}
            placeholder="An input file, a plan, a link or a profile"
            oninput={send.on_input(Box::new(|text| Action::EditText(text).into()))} />
    }
}
