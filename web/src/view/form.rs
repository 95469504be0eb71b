//! The form: the file, the hardware, the workload's own keys, and the rest.

use gridroom_model::{
    ProfileFile,
    clusters::Cluster,
    keys::{Field, ValueKind},
    plan::{Run, Target},
    version::TOOLKITS,
    workload::Workload,
};
use gridroom_state::{
    Action, Same, Shown,
    profile_set::{Keeping, Kept},
};
use yew::prelude::*;

use super::{
    component::Part,
    control::{Choice, Control},
    fields::{FormFields, side_by_side},
    parts::{self, element, terse_button, text},
    source,
};
use crate::command::Sender;

/// How many of a workload's fields are in view. Forms list the weightiest first.
const IN_VIEW: usize = 9;
const HARDWARE: [&str; 4] = ["card", "gpus", "cluster", "cuda"];
const PRECISION: &str = "precision";

static WORKLOAD: Field = Field {
    key: "workload",
    label: "Code",
    help: "Choosing another starts from its example.",
    kind: ValueKind::Text,
    unset: None,
};

#[derive(Clone, PartialEq)]
struct Form {
    fields: FormFields,
    kept: Same<Kept>,
}

pub fn form((shown, kept, sought): &(Same<Shown>, Same<Kept>, Option<String>), send: &Sender) -> Html {
    let form = Form { fields: FormFields { shown: shown.clone(), sought: sought.clone() }, kept: kept.clone() };
    // The GPU count of a text that cannot be read is the text's own.
    let has_simulation = shown.document().has_simulation();
    let hardware = HARDWARE.iter().filter(|&&key| has_simulation || key != "gpus").flat_map(|key| shared(key));
    let parts = [
        source::source(shown, send),
        text("h2", "", "Hardware"),
        element("div", "fields", hardware.map(|field| form.shared(field).view(send)).collect::<Vec<_>>()),
        if has_simulation { form.simulation(send) } else { Html::default() },
    ];
    element("div", "form", parts)
}

fn shared_fields() -> impl Iterator<Item = &'static Field> {
    Run::FORM.iter().chain(Target::FORM)
}

fn shared(key: &str) -> Option<&'static Field> {
    shared_fields().find(|field| field.key == key)
}

fn other_fields() -> Vec<&'static Field> {
    shared_fields().filter(|field| field.key != PRECISION && !HARDWARE.contains(&field.key)).collect()
}

impl Form {
    fn simulation(&self, send: &Sender) -> Html {
        let Self { fields, .. } = self;
        let workload = &fields.shown.document().plan().workload;
        let (first, rest) = workload.form().split_at(workload.form().len().min(IN_VIEW));
        let codes = Workload::offered().into_iter().map(|(name, label)| (name.into(), label.into()));
        let in_view = [
            Control { choices: codes.collect(), ..fields.control(&WORKLOAD, None) }.view(send),
            shared(PRECISION).map(|field| fields.control(field, None).view(send)).unwrap_or_default(),
            workload.parameters().iter().map(|parameter| fields.parameter(parameter).view(send)).collect(),
            fields.all(first, None, send),
        ];
        let more = (!rest.is_empty()).then(|| {
            let content = Part::new((fields.clone(), rest, None), side_by_side, send);
            fields.fold("More settings", &Vec::from_iter(rest), None, content)
        });
        let others = Part::new(self.clone(), Self::others, send);
        let parts = [
            text("h2", "", "Simulation"),
            element("div", "fields", in_view),
            more.unwrap_or_default(),
            fields.fold("Title, margin and calibration", &other_fields(), None, others),
        ];
        parts.into_iter().collect()
    }

    fn others(&self, send: &Sender) -> Html {
        let controls = other_fields().into_iter().map(|field| self.shared(field).view(send));
        element("div", "fields", controls.chain([self.remembered(send)]).collect::<Vec<_>>())
    }

    /// The shared keys that are free text in a file are menus here.
    fn shared(&self, field: &'static Field) -> Control {
        let shown = &self.fields.shown;
        let (mut control, catalog, card) = (self.fields.control(field, None), shown.catalog(), shown.card());
        let (unset, mut choices): (String, Vec<Choice>) = match field.key {
            "card" => {
                let mut cards: Vec<_> =
                    catalog.cards().iter().map(|card| (card.id.clone(), card.name.clone())).collect();
                let unlisted = card.filter(|(id, _)| *id == control.value && catalog.card(id).is_err());
                cards.extend(unlisted.map(|(id, name)| (id.into(), name.into())));
                let implied = card.filter(|_| control.value.is_empty());
                (implied.map_or("Not set".into(), |(_, name)| format!("{name} (not set)")), cards)
            }
            "cuda" => {
                let toolkits = TOOLKITS.iter().rev().map(|(cuda, _)| (cuda.to_string(), cuda.to_string()));
                let cufft = shown.document().plan().target.cufft;
                (cufft.map_or("Not known".into(), |cufft| format!("cuFFT {cufft}")), toolkits.collect())
            }
            "profile" => {
                let own = catalog.profiles().filter(|(of, _)| card.is_some_and(|(id, _)| id == of.id));
                (
                    "The best for this card".into(),
                    own.map(|(_, file)| (file.id().to_string(), calibration(file))).collect(),
                )
            }
            "cluster" => {
                let chosen = shown.document().plan().target.cluster.as_ref();
                control.value = chosen.map(|cluster| cluster.name().into()).unwrap_or_default();
                let own = self.kept.clusters.iter().filter_map(Target::cluster_name).map(|name| (name, name));
                let bundled = Cluster::bundled().iter().map(|(id, cluster)| (*id, &*cluster.name));
                ("None".into(), own.chain(bundled).map(|(id, name)| (id.into(), name.into())).collect())
            }
            _ => return control,
        };
        choices.insert(0, (String::new(), unset));
        control.choices = choices;
        control
    }

    /// The user's own clusters and profiles.
    fn remembered(&self, send: &Sender) -> Html {
        let item = |name: String, forget: Keeping| {
            let forget = terse_button("Forget", format!("Forget {name}"), send, Action::Keep(forget).into());
            element("li", "", [text("span", "", &name), forget])
        };
        let clusters = self.kept.clusters.iter().filter_map(Target::cluster_name);
        let clusters = clusters.map(|name| item(name.into(), Keeping::ForgetCluster(name.into())));
        let profiles = self.kept.profiles.iter().map(|file| {
            let name = format!("{}, {}", file.profile().device.name, calibration(file));
            item(name, Keeping::ForgetProfile(file.id().clone()))
        });
        let remember = Box::new(|name| Action::RememberCluster(name).into());
        let note = "This browser keeps its card, capacity, node size and CUDA version, and any profile or cluster file \
                    that you drop on the page.";
        let parts = [
            parts::ask("own-cluster", "Your own cluster's name", "text", "Remember", None, send, remember),
            text("p", "aside", note),
            element("ul", "remembered", clusters.chain(profiles).collect::<Vec<_>>()),
        ];
        element("div", "wide", parts)
    }
}

fn calibration(file: &ProfileFile) -> String {
    let libraries: Vec<_> = file.profile().libraries.iter().map(|library| library.cufft.to_string()).collect();
    format!("{}, cuFFT {}, {}", file.day(), libraries.join(" and "), file.id().short())
}
