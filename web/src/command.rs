//! What a component or a connection can ask of the app.

use gridroom_model::wire::ToPage;
use gridroom_state::{Action, hub::HubNews, searches::Topic};
use web_sys::FileList;
use yew::prelude::*;

use crate::browser;

/// A change to the state, or something to do outside it.
#[derive(Clone)]
pub enum PageCommand {
    Act(Action),
    Export(Export),
    OpenFiles(Option<FileList>),
    /// Takes the keyboard to the field for this key.
    GoTo(String),
    /// The page has been painted.
    CatchUp,
    /// The searches' worker has sent this.
    Answered(String),
    /// It is still busy with a question that has lapsed.
    Overdue,
    ReadToken(String),
    MeasureToken(String),
    /// Opens the hub's socket.
    Listen,
    Heard(ToPage),
    Lost,
}

/// Each is made from the state at the moment of the click.
#[derive(Clone, Copy)]
pub enum Export {
    Link,
    ShortLink,
    Markdown,
    Json,
    Plan,
    /// The user's own file.
    Rewritten,
    CopyScript,
    SaveScript,
    SweepMarkdown,
    SweepCsv,
    Picture(Picture),
}

#[derive(Clone, Copy)]
pub struct Picture {
    /// Its SVG element's.
    pub id: &'static str,
    /// The search that it draws, if any.
    pub topic: Option<Topic>,
    /// How to read it.
    pub key: &'static str,
}

impl From<Action> for PageCommand {
    fn from(action: Action) -> Self {
        Self::Act(action)
    }
}

impl From<HubNews> for PageCommand {
    fn from(news: HubNews) -> Self {
        Self::Act(Action::Hear(news))
    }
}

impl From<Export> for PageCommand {
    fn from(export: Export) -> Self {
        Self::Export(export)
    }
}

/// The way from an event to the app.
#[derive(Clone, PartialEq)]
pub struct Sender(pub Callback<PageCommand>);

impl Sender {
    pub fn emit(&self, command: impl Into<PageCommand>) {
        self.0.emit(command.into());
    }

    pub fn notify(&self, notice: impl Into<String>) {
        self.emit(Action::Notice(Some(notice.into())));
    }

    pub fn on_click(&self, command: PageCommand) -> Callback<MouseEvent> {
        // These put something else under the pointer, which the second half of a double click must not take.
        let is_once =
            matches!(command, PageCommand::Act(Action::Adopt(..) | Action::RemoveEntry(..) | Action::Choose(..)));
        let send = self.clone();
        Callback::from(move |click: MouseEvent| {
            if !is_once || click.detail() < 2 {
                send.emit(command.clone());
            }
        })
    }

    /// For a text box or a menu. `command` gets its value.
    pub fn on_input<E: AsRef<Event>>(&self, command: Box<dyn Fn(String) -> PageCommand>) -> Callback<E> {
        self.0.reform(move |event: E| command(browser::value(event.as_ref().target())))
    }
}
