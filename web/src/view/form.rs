//! The form: the hardware, the workload's own keys, and the rest.

use gridroom_model::{
    ProfileFile, clusters,
    plan::{
        Run, Target,
        form::{Field, Kind},
    },
    version::TOOLKITS,
    workload::Workload,
};
use yew::prelude::*;

use super::{
    field::{Choice, Form},
    parts::{self, element, fold, terse_button, text},
};
use crate::{
    app::Sender,
    state::{Action, State},
};

/// How many of a workload's fields are in view. Forms list the weightiest first.
const IN_VIEW: usize = 9;

const WORKLOAD: Field = Field::new("workload", "Code", Kind::Text, "Choosing another starts from its example.");

pub fn form(state: &State, send: &Sender) -> Html {
    let form = Form { state, send, keys: state.shown.plan.keys() };
    let workload = &state.shown.plan.workload;
    let shared = |keys: &[&str]| -> Html {
        let fields = keys.iter().filter_map(|key| Run::FORM.iter().chain(Target::FORM).find(|field| field.key == *key));
        fields.map(|field| shared_field(&form, field)).collect()
    };
    let own = |fields: &'static [Field]| -> Html { fields.iter().map(|field| form.field(field)).collect() };
    let fields = |content: &[Html]| element("div", "fields", content);

    let hardware = ["card", "gpus", "cluster", "cuda"];
    let is_elsewhere = |key: &&str| *key == "precision" || hardware.contains(key);
    let others: Vec<_> =
        Run::FORM.iter().chain(Target::FORM).map(|field| field.key).filter(|key| !is_elsewhere(key)).collect();
    let (first, rest) = workload.form().split_at(workload.form().len().min(IN_VIEW));
    let more = format!("More {} settings", workload.label());
    let parts = [
        text("h2", "", "Hardware"),
        fields(&[shared(&hardware)]),
        text("h2", "", "Simulation"),
        fields(&[code(&form), shared(&["precision"]), own(first)]),
        if rest.is_empty() { Html::default() } else { fold("more", &more, fields(&[own(rest)])) },
        fold("more", "Title, margin and calibration", fields(&[shared(&others), remembered(state, send)])),
    ];
    element("div", "form", parts)
}

fn code(form: &Form) -> Html {
    let codes = Workload::NAMES.iter().zip(Workload::LABELS).map(|(&name, &label)| (name.into(), label.into()));
    let start = |name| Action::Example(Workload::NAMES.iter().position(|&known| known == name).unwrap_or(0)).into();
    form.select(&WORKLOAD, WORKLOAD.key, form.state.shown.plan.workload.name(), codes.collect(), Box::new(start))
}

/// The shared keys that are free text in a file are menus here.
fn shared_field(form: &Form, field: &'static Field) -> Html {
    let state = form.state;
    let (catalog, basis) = (&state.catalog, &state.shown.estimate.basis);
    let value = form.keys.get(field.key).map(|value| field.kind.write(value)).unwrap_or_default();
    let with_unset = |unset: &str, choices: &mut dyn Iterator<Item = Choice>| {
        [(String::new(), unset.to_owned())].into_iter().chain(choices).collect()
    };
    match field.key {
        "card" => {
            let mut cards = catalog.cards().into_iter().map(|card| (card.id.clone(), card.name.clone()));
            // A cluster whose card no source gives is waiting for one.
            if state.is_refused("cluster") {
                return form.menu(field, "", with_unset("Choose its card", &mut cards));
            }
            form.menu(field, &basis.card, cards.collect())
        }
        "cuda" => {
            let mut toolkits = TOOLKITS.iter().rev().map(|(cuda, _)| (cuda.to_string(), cuda.to_string()));
            let unset = state.shown.plan.target.cufft.map_or("Not known".into(), |cufft| format!("cuFFT {cufft}"));
            form.menu(field, &value, with_unset(&unset, &mut toolkits))
        }
        "profile" => {
            let own = catalog.profiles().filter(|(card, _)| card.id == basis.card);
            let mut profiles = own.map(|(_, file)| (file.id().to_string(), calibration(file)));
            form.menu(field, &value, with_unset("The best for this card", &mut profiles))
        }
        "cluster" => {
            let own = state.clusters.iter().filter_map(|own| own.cluster.clone()).map(|name| (name.clone(), name));
            let presets = clusters::PRESETS.iter().map(|preset| (preset.id.to_string(), preset.name.to_string()));
            let (choices, value) =
                (with_unset("None", &mut own.chain(presets)), state.draft("cluster").unwrap_or(&value));
            form.select(field, field.key, value, choices, Box::new(|name| Action::ChooseCluster(name).into()))
        }
        _ => form.field(field),
    }
}

fn calibration(file: &ProfileFile) -> String {
    let libraries: Vec<_> = file.profile().libraries.iter().map(|library| library.cufft.to_string()).collect();
    format!("{}, cuFFT {}, {}", file.day(), libraries.join(" and "), file.id().short())
}

/// The user's own clusters and profiles.
fn remembered(state: &State, send: &Sender) -> Html {
    let item = |name: String, forget: Action| {
        let label = format!("Forget {name}");
        element("li", "", [text("span", "", &name), terse_button("Forget", label, send, forget.into())])
    };
    let clusters = state.clusters.iter().filter_map(|own| own.cluster.clone());
    let clusters = clusters.map(|name| item(name.clone(), Action::ForgetCluster(name)));
    let profiles = state.shelf.dropped.iter().map(|file| {
        item(format!("{}, {}", file.profile().device.name, calibration(file)), Action::ForgetProfile(file.id().clone()))
    });
    let remember = Box::new(|name| Action::RememberCluster(name).into());
    let parts = [
        parts::ask("own-cluster", "Your own cluster's name", "text", "Remember", send, remember),
        text(
            "p",
            "aside",
            "This browser keeps its card, capacity, node size and CUDA version, and any profile that you drop on the page.",
        ),
        element("ul", "remembered", clusters.chain(profiles).collect::<Vec<_>>()),
    ];
    element("div", "wide", parts)
}
