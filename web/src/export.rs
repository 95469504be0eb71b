//! Taking a plan along: links, summaries, files and pictures.

use gloo::utils::window;
use gridroom_model::{InputError, search::markdown};
use gridroom_state::{
    Answer, State,
    searches::{Finding, Swept, Topic},
};
use wasm_bindgen_futures::spawn_local;

use crate::{
    address, browser,
    command::{Export, Sender},
    hub, picture,
};

pub fn export(what: Export, state: &State, hub: &hub::HubClient, send: &Sender) {
    let outcome = match state.shown().answer() {
        Some(answer) => export_answer(what, answer, state, hub, send.clone()),
        None => Err(InputError::new("mend what is refused first")),
    };
    if let Err(error) = outcome {
        send.notify(format!("That cannot be done: {error}."));
    }
}

fn export_answer(
    what: Export,
    answer: &Answer,
    state: &State,
    hub: &hub::HubClient,
    send: Sender,
) -> Result<(), InputError> {
    let public = state.hub().index.as_ref().and_then(|index| index.public_url.clone());
    let base = public.unwrap_or_else(address::page);
    let caution = if address::is_loopback(&base) {
        " The link points at this computer, so others cannot open it; `gridroom estimate` reads it anywhere."
    } else {
        ""
    };
    let script = || answer.script(state.shown().document());
    match what {
        Export::Link => copy(answer.link(&base)?, format!("Link copied.{caution}"), send),
        Export::Markdown => copy(answer.markdown(&base), format!("Summary copied as Markdown.{caution}"), send),
        Export::Json => copy(answer.json(&base), "Estimate copied as JSON.".into(), send),
        Export::CopyScript => copy(script()?, "Copied.".into(), send),
        Export::ShortLink => {
            let short = hub.shorten(answer.fragment()?);
            spawn_local(async move {
                match short.await.map(|short| address::resolve(&short.path, &base)) {
                    Ok(url) => {
                        copy(url, format!("Short link copied. It works only where this hub does.{caution}"), send)
                    }
                    Err(refusal) => send.notify(format!("There is no short link: {refusal}.")),
                }
            });
        }
        Export::SaveScript => browser::download(&answer.script_name(), script()?.as_bytes())?,
        Export::Plan => {
            browser::download("plan.toml", answer.plan.to_toml().as_bytes())?;
            if answer.has_own_figures() {
                send.notify("Saved. A plan file cannot hold a probe's or a sender's figures; the link does.");
            }
        }
        Export::Rewritten => {
            let (name, bytes) = answer.rewritten()?;
            browser::download(name, &bytes)?;
        }
        Export::SweepMarkdown => {
            let text = swept(state)?.table.markdown() + &markdown::link_line(answer.link(&base).ok().as_deref());
            copy(text, format!("Table copied as Markdown.{caution}"), send);
        }
        Export::SweepCsv => browser::download("sweep.csv", swept(state)?.csv.as_bytes())?,
        Export::Picture(picture) if picture.topic.is_some_and(|topic| state.is_searching(topic)) => {
            return Err(InputError::new("the chart is still being worked out"));
        }
        Export::Picture(picture) => {
            // The plan's own grid and verdict are not those of a sweep's rows.
            let is_sweep = picture.topic == Some(Topic::Sweep);
            let caption = if is_sweep { vec![swept(state)?.table.caption.clone()] } else { answer.caption() };
            let svg = picture::as_file(picture, caption).ok_or_else(|| InputError::new("there is no chart"))?;
            browser::download(&format!("gridroom-{}.svg", picture.id), svg.as_bytes())?;
        }
    }
    Ok(())
}

fn swept(state: &State) -> Result<&Swept, InputError> {
    match state.found(Topic::Sweep).map(|found| &found.finding) {
        _ if state.is_searching(Topic::Sweep) => Err(InputError::new("the table is still being worked out")),
        Some(Finding::Sweep(Some(Ok(swept)))) => Ok(swept),
        _ => Err(InputError::new("there is no table")),
    }
}

fn copy(text: String, done: String, send: Sender) {
    spawn_local(async move {
        if browser::copy(&text).await {
            send.notify(done);
        } else {
            // Safari refuses once the click is over, as it is when a short link comes back.
            let _ = window().prompt_with_message_and_default("The browser would not copy this. Copy it here:", &text);
        }
    });
}
