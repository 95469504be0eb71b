//! Where an input file comes in.

use web_sys::HtmlInputElement;
use yew::prelude::*;

use super::{
    icon::Icon,
    parts::{element, fold, paragraph, text},
};
use crate::{
    app::{Command, Sender},
    state::{Action, Fault, State},
};

pub fn source(state: &State, send: &Sender) -> Html {
    let (title, hint) = match &state.source {
        Some(source) => (source.name.as_deref().unwrap_or("Pasted text"), "Drop or choose another file."),
        None => ("Drop or choose an input file", "It never leaves this browser."),
    };
    let chosen = {
        let send = send.clone();
        move |event: Event| {
            let input: HtmlInputElement = event.target_unchecked_into();
            send.emit(Command::Open(input.files()));
        }
    };
    // Emptied first, or choosing a file again after mending it would be no change.
    let emptied = |event: MouseEvent| event.target_unchecked_into::<HtmlInputElement>().set_value("");
    let error = match &state.fault {
        Some(Fault::File { error, .. }) => paragraph("error", &error.to_string()),
        _ => Html::default(),
    };
    let editor = html! {
        <textarea id="text" rows="12" spellcheck="false" wrap="off" aria-label="The input file's text" value={state.text.clone()}
            placeholder="An input file, a plan, a link or a profile"
            oninput={send.on_input(Box::new(|text| Action::EditText(text).into()))} />
    };
    let summary = if state.source.is_some() { "Edit its text" } else { "Paste it instead" };
    html! {
        <div id="source">
            <label class="drop">
                <input id="file" type="file" class="unseen" multiple=true onclick={emptied} onchange={chosen} />
                {Icon::FILE.view()}
                {element("span", "", [text("strong", "", title), text("small", "", hint)])}
            </label>
            {fold("", summary, editor)}
            {error}
        </div>
    }
}
