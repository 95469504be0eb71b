//! A plan's fields, drawn from their descriptions: alone, in folds and in lists.

use std::ops::Range;

use gridroom_model::{
    keys::{Field, ValueKind},
    workload::custom::Parameter,
};
use gridroom_state::{Action, Same, Shown, comparison::worded};
use serde_json::Value;
use yew::prelude::*;

use super::{
    component::{Fold, Need, Part},
    control::{self, Choice, Control},
    icon::Icon,
    parts::{button, element, paragraph, text},
};
use crate::command::Sender;

/// How many of an entry's fields are in view.
const ENTRY_IN_VIEW: usize = 3;
/// A longer list has its earlier entries in folds of this many.
const ENTRIES_IN_VIEW: usize = 16;

#[derive(Clone, PartialEq)]
pub struct FormFields {
    pub shown: Same<Shown>,
    /// The key of a field that must be in view.
    pub sought: Option<String>,
}

/// A list, and the place of one of its entries.
type Entry = (&'static Field, usize);

impl FormFields {
    /// The control for `field`, of the plan or of one of its entries.
    pub fn control(&self, field: &'static Field, entry: Option<Entry>) -> Control {
        let key = key(field, entry);
        let value = match self.shown.document().typed_in(&key) {
            Some(typed) => typed.text.clone(),
            None => self.value(field, entry).map(|value| field.kind.write(value)).unwrap_or_default(),
        };
        let mut choices: Vec<Choice> = match field.kind {
            ValueKind::Flag => vec![("true".into(), "Yes".into()), ("false".into(), "No".into())],
            ValueKind::Choice(words) => words.iter().map(|&word| (word.into(), word.into())).collect(),
            _ => Vec::new(),
        };
        if !choices.is_empty() && (entry.is_some() || value.is_empty() || self.shown.may_be_unset(field)) {
            choices.insert(0, (String::new(), "Not set".into()));
        }
        let (label, help) = (field.label.into(), field.explanation().into());
        Control { label, help, kind: field.kind, error: self.error(&key), key, value, choices }
    }

    /// The control for a key that the plan's description declares.
    pub fn parameter(&self, parameter: &Parameter) -> Control {
        let key = parameter.name.clone();
        let typed = self.shown.document().typed_in(&key).map(|typed| typed.text.clone());
        let value = typed.or_else(|| self.shown.keys().get(&key).map(Parameter::text)).unwrap_or_default();
        let default = parameter.default.as_ref().map(Parameter::text);
        let mut choices: Vec<Choice> = parameter.values().into_iter().map(|value| (value.clone(), value)).collect();
        if !choices.is_empty() {
            choices.insert(
                0,
                (String::new(), default.as_ref().map_or("Not set".into(), |value| format!("{value} (not set)"))),
            );
        }
        let help = default.iter().fold(parameter.help.clone(), |help, value| format!("{help} Unless set, {value}."));
        Control {
            label: key.clone().into(),
            help: help.into(),
            kind: ValueKind::Formula,
            error: self.error(&key),
            key,
            value,
            choices,
        }
    }

    pub fn all(&self, fields: &'static [Field], entry: Option<Entry>, send: &Sender) -> Html {
        let one = |field: &'static Field| match field.kind {
            ValueKind::Entries(_) => self.list(field, send),
            _ => self.control(field, entry).view(send),
        };
        let parameters = self.shown.document().plan().workload.parameters();
        let is_own = |field: &&Field| entry.is_some() || parameters.iter().all(|parameter| parameter.name != field.key);
        fields.iter().filter(is_own).map(one).collect()
    }

    /// A fold that holds `fields`. While it is closed it shows the values that are set in it.
    pub fn fold(&self, title: &str, fields: &[&'static Field], entry: Option<Entry>, content: Part) -> Html {
        let said = |field: &&'static Field| {
            let typed = self.shown.document().typed_in(&key(field, entry)).map(|typed| typed.text.clone());
            let value = typed.or_else(|| Some(worded(field, Some(self.value(field, entry)?))));
            value.filter(|value| !value.is_empty()).map(|value| format!("{}: {value}", field.label))
        };
        let set: Vec<_> = fields.iter().filter_map(said).collect();
        let is_inside = |needed: &str, field| {
            needed.strip_prefix(&key(field, entry)).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        let need = self.need(&|needed| fields.iter().any(|field| is_inside(needed, field)));
        Fold { need, ..Fold::new("more", summary(title, &set), content) }.view()
    }

    fn value(&self, field: &Field, entry: Option<Entry>) -> Option<&Value> {
        match entry {
            Some((list, index)) => self.entries(list).get(index)?.get(field.key),
            None => self.shown.keys().get(field.key),
        }
    }

    fn entries(&self, list: &Field) -> &[Value] {
        self.value(list, None).and_then(Value::as_array).map_or(&[], Vec::as_slice)
    }

    fn error(&self, key: &str) -> Option<String> {
        let fault = self.shown.faults().iter().find(|fault| fault.key.as_deref() == Some(key));
        fault.map(|fault| fault.message.clone())
    }

    /// Why a fold must be open, given which keys it `holds`.
    fn need(&self, holds: &dyn Fn(&str) -> bool) -> Need {
        match self.sought.as_deref() {
            Some(sought) if holds(sought) => Need::Sought,
            _ if self.shown.faults().iter().filter_map(|fault| fault.key.as_deref()).any(holds) => Need::Fault,
            _ => Need::None,
        }
    }

    fn list(&self, list: &'static Field, send: &Sender) -> Html {
        let entries = self.entries(list);
        let folded = entries.len().saturating_sub(ENTRIES_IN_VIEW).next_multiple_of(ENTRIES_IN_VIEW);
        let place_of = |key: &str| key.strip_prefix(list.key)?.split('.').nth(1)?.parse::<usize>().ok();
        let fold = |first: usize| {
            let places = first..first + ENTRIES_IN_VIEW;
            let need = self.need(&|key| place_of(key).is_some_and(|place| places.contains(&place)));
            let name = |place: usize| entries[place]["name"].as_str().map(str::to_owned);
            let ends = [first, places.end - 1].into_iter().filter_map(name).collect::<Vec<_>>().join(" … ");
            let summary = summary(&format!("Entries {} to {}", first + 1, places.end), &[ends]);
            let content = Part::new((self.clone(), list, places), some_entries, send);
            Fold { need, ..Fold::new("more", summary, content) }.view()
        };
        let parts = [
            text("legend", "", list.label),
            paragraph("aside", list.help),
            self.error(list.key).map(|error| paragraph("error", &error)).unwrap_or_default(),
            (0..folded).step_by(ENTRIES_IN_VIEW).map(fold).collect(),
            some_entries(&(self.clone(), list, folded..entries.len()), send),
            button("small", Some(Icon::PLUS), "Add", send, Action::AddEntry(list.key).into()),
        ];
        html! { <fieldset id={control::id(list.key)} class="list wide" tabindex="-1">{for parts}</fieldset> }
    }
}

fn key(field: &Field, entry: Option<Entry>) -> String {
    entry.map_or_else(|| field.key.to_owned(), |(list, index)| format!("{}.{index}.{}", list.key, field.key))
}

fn summary(title: &str, set: &[String]) -> Html {
    element("span", "", [title.into(), text("small", "set", &set.join(" · "))])
}

fn some_entries((form, list, places): &(FormFields, &'static Field, Range<usize>), send: &Sender) -> Html {
    let ValueKind::Entries(fields) = list.kind else { return Html::default() };
    let (first, rest) = fields.split_at(fields.len().min(ENTRY_IN_VIEW));
    let entry = |index: usize| {
        let (label, remove) = (format!("Remove entry {}", index + 1), Action::RemoveEntry(list.key, index));
        let entry = Some((*list, index));
        let content = Part::new((form.clone(), rest, entry), side_by_side, send);
        let more = (!rest.is_empty()).then(|| form.fold("More", &rest.iter().collect::<Vec<_>>(), entry, content));
        let parts = [
            element("div", "fields", [form.all(first, entry, send)]),
            button("plain bare", Some(Icon::CROSS), &label, send, remove.into()),
            more.unwrap_or_default(),
        ];
        element("div", "entry", parts)
    };
    places.clone().map(entry).collect()
}

pub fn side_by_side((form, fields, entry): &(FormFields, &'static [Field], Option<Entry>), send: &Sender) -> Html {
    element("div", "fields", [form.all(fields, *entry, send)])
}
