//! The address bar and the browser's history.

use gloo::utils::{history, window};
use gridroom_state::{HistoryEntry, HistoryStep, View};
use wasm_bindgen::JsValue;

const NODES: &str = "?nodes";

pub fn current() -> HistoryEntry {
    let location = window().location();
    HistoryEntry {
        view: if location.search().is_ok_and(|query| query == NODES) { View::Nodes } else { View::Planner },
        fragment: location.hash().unwrap_or_default().trim_start_matches('#').to_owned(),
        documents: history().state().ok().and_then(|state| state.as_string()),
    }
}

/// Says whether the browser took it. None takes more than some hundred changes in ten seconds.
pub fn record(entry: &HistoryEntry, step: HistoryStep) -> bool {
    let query = if entry.view == View::Nodes { NODES } else { "" };
    let url = format!("{}{query}#{}", page(), entry.fragment);
    let documents = JsValue::from(entry.documents.as_deref());
    let before = current();
    // Safari refuses with an error, and Chromium without one.
    let _ = match step {
        HistoryStep::New => history().push_state_with_url(&documents, "", Some(&url)),
        HistoryStep::Amend => history().replace_state_with_url(&documents, "", Some(&url)),
    };
    current() != before || before == *entry
}

/// Leaves the page for one of the hub's own paths.
pub fn follow(path: &str) {
    let _ = window().location().assign(&resolve(path, &page()));
}

/// This page's address, without a view or a plan.
pub fn page() -> String {
    let href = window().location().href().unwrap_or_default();
    href.split(['?', '#']).next().unwrap_or_default().to_owned()
}

/// `relative` as seen from the page at `base`.
pub fn resolve(relative: &str, base: &str) -> String {
    web_sys::Url::new_with_base(relative, base).map_or_else(|_| relative.to_owned(), |url| url.href())
}

/// Whether `url` leads each reader to their own computer.
pub fn is_loopback(url: &str) -> bool {
    let host = web_sys::Url::new(url).map(|url| url.hostname()).unwrap_or_default();
    let is_number = host.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    host.rsplit('.').next() == Some("localhost")
        || is_number && host.starts_with("127.")
        || host == "[::1]"
        || host == "0.0.0.0"
}
