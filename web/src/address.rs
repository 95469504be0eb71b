//! The address bar and the browser's history.

use gloo::utils::{history, window};
use wasm_bindgen::JsValue;

/// The page's two views.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum View {
    Planner,
    Nodes,
}

const NODES: &str = "?nodes";

/// One entry of the history.
#[derive(Clone, PartialEq)]
pub struct Address {
    pub view: View,
    /// A link's fragment, without its `#`.
    pub fragment: String,
    pub author: Author,
}

/// Who made an entry.
#[derive(Clone, Copy, PartialEq)]
pub enum Author {
    /// It came from elsewhere, so its calibration is kept as the sender had it.
    Sender,
    /// This page, with the id of the input file that was open.
    Page(Option<f64>),
}

/// How a change goes into the history.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step {
    /// Back returns to what was shown before.
    New,
    /// It amends the current entry, as each further keystroke in one field does.
    Amend,
}

impl Address {
    pub fn current() -> Self {
        let location = window().location();
        let mark = history().state().unwrap_or_default().as_f64();
        Self {
            view: if location.search().is_ok_and(|query| query == NODES) { View::Nodes } else { View::Planner },
            fragment: location.hash().unwrap_or_default().trim_start_matches('#').to_owned(),
            author: mark.map_or(Author::Sender, |mark| Author::Page((mark != 0.0).then_some(mark))),
        }
    }

    pub fn show(&self, step: Step) {
        if *self == Self::current() {
            return;
        }
        let query = if self.view == View::Nodes { NODES } else { "" };
        let url = format!("{}{query}#{}", page(), self.fragment);
        let mark = match self.author {
            Author::Sender => JsValue::NULL,
            Author::Page(source) => source.unwrap_or(0.0).into(),
        };
        // Safari refuses over a hundred changes in ten seconds; the next one catches up.
        let _ = match step {
            Step::New => history().push_state_with_url(&mark, "", Some(&url)),
            Step::Amend => history().replace_state_with_url(&mark, "", Some(&url)),
        };
    }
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
    host.rsplit('.').next() == Some("localhost") || host.starts_with("127.") || host == "[::1]" || host == "0.0.0.0"
}
