//! The control for one key of a plan.

use gridroom_model::keys::ValueKind;
use gridroom_state::Action;
use yew::{prelude::*, virtual_dom::VTag};

use super::{
    component::Part,
    parts::{element, paragraph, prose, text},
};
use crate::command::{PageCommand, Sender};

/// A menu's value and its name for people.
pub type Choice = (String, String);

#[derive(PartialEq)]
pub struct Control {
    pub label: AttrValue,
    pub help: AttrValue,
    pub kind: ValueKind,
    /// The field's, with the list and the place of its entry if it has one.
    pub key: String,
    pub value: String,
    pub error: Option<String>,
    /// With any, it is a menu whatever its kind.
    pub choices: Vec<Choice>,
}

/// The id of the control for `key`.
pub fn id(key: &str) -> String {
    format!("key-{key}")
}

impl Control {
    pub fn view(self, send: &Sender) -> Html {
        Part::new(self, Self::draw, send).view()
    }

    fn draw(&self, send: &Sender) -> Html {
        let Self { kind, key, .. } = self;
        let mut control = match *kind {
            ValueKind::Choices(words) => return self.ticks(words, send),
            _ if self.choices.is_empty() => self.text_box(send),
            _ => self.menu(send),
        };
        if let Html::VTag(control) = &mut control {
            let control = std::rc::Rc::make_mut(control);
            control.add_attribute("id", id(key));
            control.add_attribute("aria-describedby", format!("about-{key}"));
            control.add_attribute("aria-invalid", super::parts::flag(self.error.is_some()));
        }
        let is_wide = matches!(kind, ValueKind::Grid | ValueKind::Table)
            || ["title", "profile", "accept"].contains(&key.as_str());
        let label = html! { <label for={id(key)}>{self.label.clone()}</label> };
        element("div", if is_wide { "field wide" } else { "field" }, [label, control, self.about()])
    }

    fn sending(&self, action: fn(String, String) -> Action) -> Box<dyn Fn(String) -> PageCommand> {
        let key = self.key.clone();
        Box::new(move |text| action(key.clone(), text).into())
    }

    fn text_box(&self, send: &Sender) -> Html {
        let mode = if self.kind == ValueKind::Integer { "numeric" } else { "text" };
        html! {
            <input value={self.value.clone()} inputmode={mode} autocomplete="off" autocapitalize="off"
                spellcheck="false" oninput={send.on_input(self.sending(Action::Type))} />
        }
    }

    fn menu(&self, send: &Sender) -> Html {
        let option = |(choice, name): &Choice| {
            // `html!` can only set the attribute, which a menu ignores once it has been used.
            let mut option = VTag::new("option");
            option.add_property("selected", *choice == self.value);
            option.add_attribute("value", choice.clone());
            option.add_child(name.as_str().into());
            Html::from(option)
        };
        // A link may bring a value that this page does not list.
        let is_listed = self.choices.iter().any(|(choice, _)| *choice == self.value);
        let unlisted = (!is_listed).then(|| (self.value.clone(), self.value.clone()));
        let options: Html = self.choices.iter().chain(&unlisted).map(option).collect();
        html! { <select onchange={send.on_input(self.sending(Action::Choose))}>{options}</select> }
    }

    fn ticks(&self, words: &[&'static str], send: &Sender) -> Html {
        let is_ticked = |word: &str| self.value.split(", ").any(|ticked| ticked == word);
        let tick = |(index, &word): (usize, &&'static str)| {
            let toggled: Vec<_> = words.iter().copied().filter(|&other| is_ticked(other) != (other == word)).collect();
            let action = Action::Choose(self.key.clone(), toggled.join(", "));
            super::parts::tick((index == 0).then(|| id(&self.key)), word, is_ticked(word), send, action)
        };
        let ticks = element("div", "ticks", words.iter().enumerate().map(tick).collect::<Vec<_>>());
        element("fieldset", "field wide", [text("legend", "", &self.label), ticks, self.about()])
    }

    fn about(&self) -> Html {
        let help = element("p", "help", [text("code", "", &self.key), prose(&self.help)]);
        let error = self.error.as_ref().map(|error| paragraph("error", error));
        html! { <div id={format!("about-{}", self.key)} class="about">{error}{help}</div> }
    }
}
