//! Back and forward, and what is dropped or pasted anywhere on the page.

use gloo::{
    events::{EventListener, EventListenerOptions},
    utils::window,
};
use gridroom_model::explain::LogReader;
use gridroom_state::{Action, Log, State, document::Text};
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::spawn_local;
use web_sys::{ClipboardEvent, DragEvent, Element, Event, File, FileList};

use crate::{address, browser, command::Sender};

pub fn listen(send: &Sender) -> [EventListener; 4] {
    let on = |kind: &'static str, handle: fn(&Event, &Sender)| {
        let (send, options) = (send.clone(), EventListenerOptions::enable_prevent_default());
        EventListener::new_with_options(&window(), kind, options, move |event| handle(event, &send))
    };
    [
        on("popstate", |_, send| send.emit(Action::Visit(address::current()))),
        on("dragover", |event, _| event.prevent_default()),
        on("drop", |event, send| {
            let files = event.unchecked_ref::<DragEvent>().data_transfer().and_then(|data| data.files());
            if files.as_ref().is_some_and(|files| files.length() > 0) {
                event.prevent_default();
                open(files, send);
            }
        }),
        on("paste", |event, send| {
            let target = event.target().and_then(|target| target.dyn_into::<Element>().ok());
            if target.is_some_and(|target| target.matches("input:not([type=file]), textarea") == Ok(true)) {
                return;
            }
            let Some(data) = event.unchecked_ref::<ClipboardEvent>().clipboard_data() else { return };
            match data.files().filter(|files| files.length() > 0) {
                Some(files) => open(Some(files), send),
                None => send.emit(Action::Open(Text::pasted(data.get_data("text/plain").unwrap_or_default()))),
            }
        }),
    ]
}

/// Reads files in turn, so that an input file and a profile can be dropped together. Recordings are taken as one.
pub fn open(files: Option<FileList>, send: &Sender) {
    let files: Vec<_> = files.iter().flat_map(|files| (0..files.length()).filter_map(|at| files.get(at))).collect();
    let send = send.clone();
    spawn_local(async move {
        let (mut recordings, mut others) = (Vec::new(), Vec::new());
        for file in files {
            match browser::read(&file).await.map(|bytes| Text { name: Some(file.name()), bytes }) {
                Ok(text) if text.is_recording() => recordings.push(text),
                Ok(text) => others.push(Action::Open(text)),
                Err(error) => others.push(match long_log(&file, &send).await {
                    Some(log) => Action::Explain(Some(log.into())),
                    None => Action::Unreadable(file.name(), error),
                }),
            }
        }
        let learn = (!recordings.is_empty()).then_some(Action::Learn(recordings));
        learn.into_iter().chain(others).for_each(|action| send.emit(action));
    });
}

/// A file that is too large for any input, if it is a log.
async fn long_log(file: &File, send: &Sender) -> Option<Log> {
    let mut reader = LogReader::default();
    send.notify(format!("Reading {}…", file.name()));
    let outcome = browser::read_pieces(file, |piece| reader.feed(piece)).await;
    send.emit(Action::Notice(None));
    outcome.ok().and_then(|()| Log::new(Some(file.name()), reader))
}

/// The path of this hub's short link, if `action` brings one. Only the hub can open it.
pub fn short_link(action: &Action, state: &State) -> Option<String> {
    let text = match action {
        Action::Open(text) => str::from_utf8(&text.bytes).ok()?,
        Action::EditText(text) => text,
        _ => return None,
    };
    state.hub().short_link(text, &address::page())
}
