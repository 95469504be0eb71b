//! The applications that ship with HILA. `applications.toml` holds all that is known of each.

use std::{collections::BTreeMap, sync::LazyLock};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

use super::{
    Settings,
    fields::{Fields, SiteElement},
    layout::Lattice,
};
use crate::{
    InputError, Precision,
    formula::{Evaluator, Formula, Formulas, Input, Number, Parser, Type},
    workload::phase::Phase,
};

pub(super) const NAMES: &[&str] = include!(concat!(env!("OUT_DIR"), "/hila_applications.rs"));

/// The formulas' inputs. Only `flow` is no number.
const INPUTS: [&str; 8] = ["hmc_action", "stout_steps", "flow", "cuts", "cut_x", "cut_y", "cut_z", "cut_t"];

static ALL: LazyLock<All> = LazyLock::new(|| All::read().expect("a test reads the file"));

struct All {
    applications: Vec<Application>,
    formulas: Formulas,
}

#[derive(Deserialize)]
struct ApplicationsFile {
    r#let: BTreeMap<String, String>,
    application: Vec<Application<String>>,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Application<N = Formula> {
    pub name: String,
    pub axes: usize,
    /// Those by which its `parameters` file is known, if it has any.
    #[serde(default)]
    pub keys: Vec<String>,
    /// Its default, if the number of colours is an option of its build.
    pub(super) colours: Option<u64>,
    /// The actions whose fields are known, if it has the options `hmc_action` and `stout_steps`.
    pub(super) hmc_actions: Option<Vec<u8>>,
    /// Whether its own Makefile turns them on.
    #[serde(default)]
    pub(super) special_boundaries: bool,
    /// The largest kernel frame in bytes, by colours, where it was measured in double precision.
    #[serde(default)]
    frames: BTreeMap<String, u64>,
    /// How many more of its largest field the range allows, if it was never compared with a run.
    pub(super) uncounted: Option<u64>,
    fields: Vec<ListedFields<N>>,
}

/// Its fields of one type.
#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct ListedFields<N> {
    #[serde(default)]
    element: SiteElement,
    components: Option<u64>,
    precision: Option<Precision>,
    #[serde(default)]
    gathered: bool,
    #[serde(default)]
    fft: bool,
    phase: Option<String>,
    count: N,
    /// The count once the gradient flow runs, whatever the action.
    with_flow: Option<N>,
    /// Message buffers over all cut axes, where they were counted one by one.
    messages: Option<N>,
    /// Those that each cut axis may have beside them.
    possible_messages: Option<N>,
}

/// An application's fields of one type, in one plan.
pub(super) struct Counted {
    pub phase: Phase<'static>,
    pub fields: Fields,
    /// Those that the flow adds, if it runs.
    pub flow: Option<Fields>,
    pub messages: Option<u64>,
    pub possible_messages: u64,
}

/// A plan's `application`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Named(pub &'static Application);

impl Serialize for Named {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.name.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Named {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        let found = Application::all().iter().find(|application| application.name == name);
        found.map(Self).ok_or_else(|| D::Error::unknown_variant(&name, NAMES))
    }
}

impl All {
    fn read() -> Result<Self, InputError> {
        let written: ApplicationsFile =
            toml::from_str(include_str!("applications.toml")).map_err(|error| InputError::new(error.to_string()))?;
        let kind = |name| if name == "flow" { Type::Boolean } else { Type::Number };
        let inputs = INPUTS.map(|name| Input { name, kind: kind(name), words: Vec::new() });
        let mut parser = Parser::new(inputs.into(), written.r#let.iter().map(|(name, text)| (&**name, &**text)))?;
        let mut applications = Vec::new();
        for application in written.application {
            let Application { name, axes, keys, colours, hmc_actions, special_boundaries, frames, uncounted, fields } =
                application;
            let mut read = |text: String| parser.read_fixed(name.clone(), &text, Type::Number);
            let fields = fields.into_iter().map(|entry| {
                let ListedFields { element, components, precision, gathered, fft, phase, .. } = entry;
                let [with_flow, messages, possible] = [entry.with_flow, entry.messages, entry.possible_messages]
                    .map(|text| text.map(&mut read).transpose());
                let (count, with_flow, messages, possible_messages) =
                    (read(entry.count)?, with_flow?, messages?, possible?);
                Ok(ListedFields {
                    element,
                    components,
                    precision,
                    gathered,
                    fft,
                    phase,
                    count,
                    with_flow,
                    messages,
                    possible_messages,
                })
            });
            let fields = fields.collect::<Result<_, InputError>>()?;
            applications.push(Application {
                name,
                axes,
                keys,
                colours,
                hmc_actions,
                special_boundaries,
                frames,
                uncounted,
                fields,
            });
        }
        Ok(Self { applications, formulas: parser.finish() })
    }
}

impl Application {
    pub fn all() -> &'static [Self] {
        &ALL.applications
    }

    pub(super) fn has_flow(&self) -> bool {
        self.fields.iter().any(|entry| entry.with_flow.is_some())
    }

    pub(super) fn frame(&self, colours: u64) -> Option<u64> {
        self.frames.get(&colours.to_string()).copied()
    }

    /// Its fields. Without a `lattice`, no axis is cut.
    pub(super) fn count(
        &'static self,
        settings: &Settings,
        precision: Precision,
        lattice: Option<&Lattice>,
    ) -> Result<Vec<Counted>, InputError> {
        let is_cut = |axis| lattice.and_then(|lattice| lattice.divisions.get(axis)).is_some_and(|&parts| parts > 1);
        let cuts = [0, 1, 2, 3].map(|axis| Number::from(is_cut(axis)));
        let options = [settings.hmc_action().into(), settings.stout_steps().into(), settings.has_flow().into()];
        let mut evaluator = Evaluator::new(&ALL.formulas, [&options[..], &[cuts.iter().sum()], &cuts].concat());
        let counted = self.fields.iter().map(|entry| {
            let count = evaluator.amount(entry.count)?;
            let mut amount = |formula: Option<Formula>| formula.map(|formula| evaluator.amount(formula)).transpose();
            let precision = entry.precision.unwrap_or(precision);
            let one = Fields::new(entry.element, settings.colours(), self.axes as u64, precision, count);
            let scalars = one.scalars * entry.components.unwrap_or(1);
            let with_flow = amount(entry.with_flow.filter(|_| settings.has_flow()))?;
            Ok(Counted {
                phase: Phase::of(entry.phase.as_deref()),
                fields: Fields { scalars, is_gathered: entry.gathered, is_transformed: entry.fft, ..one },
                flow: with_flow.map(|all| Fields { scalars, count: all.saturating_sub(count), ..one }),
                messages: amount(entry.messages)?,
                possible_messages: amount(entry.possible_messages)?.unwrap_or(0),
            })
        });
        counted.collect()
    }
}
