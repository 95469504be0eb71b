//! The entries of the browser's history. Each holds whole documents, so Back and a reload lose nothing.

use gridroom_model::wire;
use serde::{Deserialize, Serialize};

use crate::{
    Document, State,
    document::{Origin, Text},
};

/// Stands in the address while the plan has no link. Whoever is sent it is told so, and sees no other plan.
const NO_LINK: &str = "no-link";

/// The page's two views.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    Planner,
    Nodes,
}

/// How a change goes into the history.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HistoryStep {
    /// Back returns to what was shown before.
    New,
    /// It amends the current entry, as each further keystroke in one box does.
    Amend,
}

#[derive(Clone, Debug, PartialEq)]
pub struct HistoryEntry {
    pub view: View,
    /// What follows the address's `#`.
    pub fragment: String,
    /// What the browser keeps beside the address, and shows to nobody. An address from elsewhere has none.
    pub documents: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Documents {
    shown: Document,
    pinned: Option<Document>,
}

impl State {
    pub fn entry(&self) -> HistoryEntry {
        let shown = self.shown.document().clone();
        let fragment = match (self.shown.answer(), shown.unread()) {
            (Some(answer), _) => answer.fragment().unwrap_or_else(|_| NO_LINK.into()),
            (None, Some(unread)) if unread.origin == Origin::Address => unread.text.lossy(),
            (None, _) => NO_LINK.into(),
        };
        let documents = Documents { shown, pinned: self.pinned.as_ref().map(|pinned| pinned.document().clone()) };
        HistoryEntry { view: self.view, fragment, documents: Some(wire::write(&documents)) }
    }

    pub(crate) fn visit(&mut self, HistoryEntry { view, fragment, documents }: HistoryEntry) {
        self.view = view;
        // Another release of the page may have written them, and then the link still opens.
        if let Some(Documents { shown, pinned }) = documents.and_then(|text| wire::read(&text).ok()) {
            self.replace(shown);
            self.pinned = pinned.map(|pinned| self.price(pinned, self.pinned.as_ref().unwrap_or(&self.shown)));
        } else if !fragment.is_empty() {
            match Document::from_link(&fragment, self.shown.catalog()) {
                Ok(opened) => self.replace(opened),
                Err(error) => {
                    self.show(self.shown.document().refusing(Text::pasted(fragment), Origin::Address, &error))
                }
            }
        }
    }
}
