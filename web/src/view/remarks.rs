//! What a verdict rests on, each with the control that settles it.

use gridroom_model::{Assumption, Risk, estimate::Doubt};
use gridroom_state::{Action, Answer, Better};
use yew::prelude::*;

use super::{
    icon::Icon,
    parts::{button, element, remark, terse_button},
};
use crate::command::{PageCommand, Sender};

/// The risks and the assumptions.
pub fn conditions(answer: &Answer, send: &Sender) -> Html {
    let estimate = &answer.estimate;
    let toggle =
        |verb, risk: &Risk| terse_button(verb, format!("{verb}: {}", risk.id), send, answer.toggling(risk).into());
    let open = estimate.risks.iter().map(|risk| {
        let settle = risk.settles.iter().map(|key| go_to(&format!("Set {key}"), key, send));
        let reason = answer.retraction().filter(|_| risk.id == "retracted_profile");
        let message =
            reason.map_or_else(|| risk.message.clone(), |why| format!("{} The hub says: {why}", risk.message));
        remark("risk", Icon::WARNING, &message, settle.chain([toggle("Accept", risk)]).collect())
    });
    let accepted = estimate.accepted.iter().map(|risk| {
        remark("accepted", Icon::NOTE, &format!("You accept `{}`: {}", risk.id, risk.message), toggle("Withdraw", risk))
    });
    let is_card = |assumed: &Assumption| assumed.key == "card";
    let (weighty, slight): (Vec<_>, Vec<_>) =
        estimate.assumptions.iter().partition(|assumed| assumed.decisive || is_card(assumed));
    let weighty = weighty.into_iter().map(|assumed @ Assumption { key, value, .. }| {
        let message = match is_card(assumed) {
            true => format!("No card is chosen, so this is for the {}.", estimate.basis.card_name),
            false => format!("`{key}` is taken to be {value}. At another value the verdict is worse."),
        };
        let confirm = Action::Choose(key.to_string(), value.clone()).into();
        let controls = [
            terse_button("Confirm", format!("Confirm: {key} = {value}"), send, confirm),
            terse_button("Change", format!("Change: {key}"), send, PageCommand::GoTo(key.to_string())),
        ];
        remark("assumed", Icon::NOTE, &message, controls.into_iter().collect())
    });
    let slight = (!slight.is_empty()).then(|| {
        let change = |Assumption { key, value, .. }: &Assumption| {
            button("link", None, &format!("{key} = {value}"), send, PageCommand::GoTo(key.to_string()))
        };
        remark("assumed", Icon::NOTE, "Assumed:", slight.into_iter().map(change).collect())
    });
    element("ul", "remarks", open.chain(accepted).chain(weighty).chain(slight).collect::<Vec<_>>())
}

/// The warnings, the notes, and what would give a better figure.
pub fn remarks(answer: &Answer, measure: Html, send: &Sender) -> Html {
    let estimate = &answer.estimate;
    let warning = |message: &str| remark("warning", Icon::WARNING, message, Html::default());
    let mut remarks: Vec<_> = estimate.warnings.iter().map(|message| warning(message)).collect();
    remarks.extend(answer.better_calibration().map(|(why, offered)| {
        let which = match why {
            Better::NotRetracted => "a calibration that has not been retracted",
            Better::OfThisCard => "a calibration of this very card",
            Better::Newer => "a newer calibration for this card",
        };
        let unpin = button("small", None, "Use it", send, Action::Choose("profile".into(), String::new()).into());
        remark("offer", Icon::NOTE, &format!("There is {which}, from {}.", offered.calibrated), unpin)
    }));
    remarks.extend(estimate.narrow.as_ref().map(|doubt| {
        let action = match doubt {
            Doubt::Key(key) => go_to("Set it", key, send),
            Doubt::Capacity => go_to("Set it", "capacity", send),
            _ => Html::default(),
        };
        remark("note", Icon::NARROW, &format!("To narrow the range: {}", doubt.remedy()), action)
    }));
    remarks.extend(estimate.notes.iter().map(|note| remark("note", Icon::NOTE, note, Html::default())));
    remarks.extend(answer.is_beyond_one_agent().then(|| {
        let why = "The work areas are not measured: an agent has one GPU, and cuFFTMp's plans span them all.";
        remark("note", Icon::NARROW, why, Html::default())
    }));
    remarks.push(measure);
    element("ul", "remarks", remarks)
}

/// A button that takes the keyboard to the field for `key`.
pub fn go_to(label: &str, key: &str, send: &Sender) -> Html {
    button("small", None, label, send, PageCommand::GoTo(key.into()))
}
