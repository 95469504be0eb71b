//! A description's entries, and their TOML.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{
    counts::Count,
    expression::{
        Expression::{self, Number},
        Function, Lets,
    },
};
use crate::{
    Bytes, Precision,
    fft::{FftType, Transform},
    keys::inline,
    limits,
    recording::{Site, format::TakeKind},
};

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Array {
    pub name: String,
    pub count: Count,
    pub size: Expression,
    pub low: Option<Expression>,
    pub high: Option<Expression>,
    pub repeat: Option<Expression>,
    pub place: Place,
    /// The space that it shares with work areas.
    pub space: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Place {
    Device(Option<TakeKind>),
    OutsidePool,
    Host,
}

impl Array {
    pub fn new(name: impl Into<String>, count: impl Into<Count>, size: Expression) -> Self {
        let (name, count, place) = (name.into(), count.into(), Place::Device(None));
        Self { name, count, size, low: None, high: None, repeat: None, place, space: None }
    }

    /// Nothing is expected, and `high` is allowed for.
    pub fn allowance(name: &str, when: Option<Expression>, high: Expression) -> Self {
        Self { high: Some(high), ..Self::new(name, Count { number: Number(1), when }, Number(0)) }
    }
}

pub(super) fn constant(bytes: Bytes) -> Expression {
    Number(bytes.get().try_into().unwrap_or(i64::MAX))
}

/// The functions that most of these takes were made in, if any is known.
pub(super) fn name_of(sites: impl Iterator<Item = Site>, names: &BTreeMap<Site, String>) -> Option<String> {
    let mut counts = BTreeMap::<_, i64>::new();
    sites.filter_map(|site| names.get(&site)).for_each(|name| *counts.entry(name).or_default() -= 1);
    let mut names = Vec::from_iter(counts);
    names.sort_by_key(|(_, count)| *count);
    let shown: Vec<_> = names.iter().take(2).map(|(name, _)| shortened(name, 40)).collect();
    (!shown.is_empty()).then(|| shown.join(", ") + if names.len() > 2 { " and others" } else { "" })
}

/// A plan whose lengths are formulas.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Fft {
    pub kind: FftType,
    pub narrow: Option<Precision>,
    pub is_strided: bool,
    pub n: Vec<Expression>,
    pub batch: Expression,
    pub when: Option<Expression>,
}

impl Fft {
    /// About the bytes of its data.
    pub fn data(&self) -> Expression {
        let precision = self.kind.precision();
        let value = if self.kind.is_real() { precision.real() } else { precision.complex() };
        constant(value) * self.n.iter().cloned().product::<Expression>() * self.batch.clone()
    }
}

/// What lives at one moment.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Phase {
    pub arrays: Vec<Array>,
    /// Each plan, with the space in which its work area lies if that is not its own.
    pub ffts: Vec<(Fft, Option<usize>)>,
}

impl Phase {
    /// Adds one work area for `plans`, which `array` also is.
    pub fn add_area(&mut self, plans: Vec<Fft>, array: Option<Array>) {
        let is_shared = plans.len() > 1 || array.is_some();
        let space =
            is_shared.then(|| self.ffts.iter().filter_map(|(_, space)| *space).max().map_or(1, |last| last + 1));
        self.arrays.extend(array.map(|array| Array { space, ..array }));
        self.ffts.extend(plans.into_iter().map(|plan| (plan, space)));
    }
}

#[derive(Clone)]
pub(super) struct Rule {
    pub id: &'static str,
    /// `risk` or `refuse`.
    pub outcome: &'static str,
    /// Always, if there is none.
    pub condition: Option<Expression>,
    pub message: String,
}

impl Rule {
    pub fn risk(id: &'static str, condition: Option<Expression>, message: impl Into<String>) -> Self {
        Self { id, outcome: "risk", condition, message: message.into() }
    }
}

#[derive(Clone, Default)]
pub(super) struct Sheet {
    /// Lines of comment at the top.
    pub comments: Vec<String>,
    pub keys: Vec<(&'static str, Value)>,
    pub parameters: Vec<(String, Value)>,
    pub whole_run: Phase,
    pub phases: Vec<Phase>,
    pub rules: Vec<Rule>,
}

impl Sheet {
    /// Adds moments, of which the fullest counts. What they all have lives for the whole run.
    pub fn add_moments(&mut self, moments: Vec<Phase>) {
        let mut phases = Vec::new();
        for moment in moments {
            if !phases.contains(&moment) {
                phases.push(moment);
            }
        }
        if let [only] = &mut phases[..] {
            self.whole_run.arrays.append(&mut only.arrays);
            self.whole_run.ffts.append(&mut only.ffts);
            return;
        }
        let first = phases.first().cloned().unwrap_or_default();
        for array in first.arrays.into_iter().filter(|array| array.space.is_none()) {
            self.whole_run.arrays.extend(take_common(&mut phases, array));
        }
        for fft in first.ffts.into_iter().filter(|(_, space)| space.is_none()) {
            let places: Option<Vec<_>> =
                phases.iter().map(|phase| phase.ffts.iter().position(|own| *own == fft)).collect();
            if let Some(places) = places {
                phases.iter_mut().zip(places).for_each(|(phase, place)| drop(phase.ffts.remove(place)));
                self.whole_run.ffts.push(fft);
            }
        }
        phases.retain(|phase| *phase != Phase::default());
        self.phases = phases;
    }

    pub fn to_toml(&self) -> String {
        let mut lets =
            Lets { taken: self.parameters.iter().map(|(name, _)| name.clone()).collect(), ..Lets::default() };
        let names: Vec<_> = (1..=self.phases.len()).map(|number| format!("peak {number}")).collect();
        let all = [(None, &self.whole_run)].into_iter().chain(names.iter().map(Some).zip(&self.phases));
        let (mut entries, mut labels) = (Vec::new(), Vec::new());
        for (name, phase) in all {
            let arrays = phase.arrays.iter().map(|array| ("[[array]]", array.keys(&mut labels, name, &mut lets)));
            let mut own: Vec<_> = arrays.collect();
            own.extend(
                paired(&phase.ffts).into_iter().map(|(fft, space, both)| ("[[fft]]", fft.keys(space, both, &mut lets))),
            );
            own.iter_mut().for_each(|(_, keys)| keys.extend(name.map(|name| ("phase", name.as_str().into()))));
            entries.extend(own);
        }
        for Rule { id, outcome, condition, message } in &self.rules {
            let condition = condition.as_ref().map_or(true.into(), |condition| formula(condition, &mut lets));
            entries.push((
                "[[rule]]",
                vec![("id", (*id).into()), (outcome, condition), ("message", prose(message).into())],
            ));
        }

        let mut text: String = self.comments.iter().map(|comment| format!("# {}\n", prose(comment))).collect();
        let phases = (!names.is_empty()).then(|| ("phases", names.clone().into()));
        table(&mut text, "", [("workload", "custom".into())].into_iter().chain(self.keys.clone()).chain(phases));
        table(&mut text, "[parameters]", self.parameters.iter().map(|(name, value)| (name.as_str(), value.clone())));
        table(&mut text, "[let]", lets.lines.iter().map(|(name, formula)| (name.as_str(), formula.as_str().into())));
        entries.into_iter().for_each(|(heading, keys)| table(&mut text, heading, keys));
        text
    }
}

/// Takes from each phase as many of `array` as all of them have.
fn take_common(phases: &mut [Phase], array: Array) -> Option<Array> {
    let fixed = |array: &Array| if let Number(count) = array.count.number { Some(count) } else { None };
    let is_like = |other: &Array| {
        let number = if fixed(other).and(fixed(&array)).is_some() { &array.count.number } else { &other.count.number };
        Array {
            count: Count { number: number.clone(), ..other.count.clone() },
            name: array.name.clone(),
            ..other.clone()
        } == array
    };
    let places: Vec<_> = phases.iter().map(|phase| phase.arrays.iter().position(is_like)).collect::<Option<_>>()?;
    let common = phases.iter().zip(&places).filter_map(|(phase, &place)| fixed(&phase.arrays[place])).min();
    for (phase, place) in phases.iter_mut().zip(places) {
        match fixed(&phase.arrays[place]).zip(common) {
            Some((own, common)) if own > common => phase.arrays[place].count.number = Number(own - common),
            _ => drop(phase.arrays.remove(place)),
        }
    }
    Some(Array {
        count: Count { number: common.map_or(array.count.number.clone(), Number), ..array.count.clone() },
        ..array
    })
}

/// With a forward and a backward plan as one entry, which is then for both.
fn paired(ffts: &[(Fft, Option<usize>)]) -> Vec<(&Fft, Option<usize>, bool)> {
    let mut entries: Vec<(&Fft, _, bool)> = Vec::new();
    for (fft, space) in ffts {
        let is_other_half = |(other, its_space, both): &&mut (&Fft, _, bool)| {
            let is_opposite =
                other.kind.is_real() == fft.kind.is_real() && (other.kind != fft.kind) == fft.kind.is_real();
            let is_alike =
                other.kind.precision() == fft.kind.precision() && Fft { kind: fft.kind, ..(*other).clone() } == *fft;
            !both && its_space == space && is_opposite && is_alike
        };
        match entries.iter_mut().find(is_other_half) {
            Some((.., both)) => *both = true,
            None => entries.push((fft, *space, false)),
        }
    }
    entries
}

type Keys = Vec<(&'static str, Value)>;

impl Array {
    fn keys(&self, labels: &mut Vec<String>, phase: Option<&String>, lets: &mut Lets) -> Keys {
        let stem = shortened(&self.name, 100) + &phase.map(|phase| format!(" at {phase}")).unwrap_or_default();
        let mut names = (1..).map(|number| if number == 1 { stem.clone() } else { format!("{stem} ({number})") });
        let name = names.find(|name| !labels.contains(name)).unwrap_or_default();
        labels.push(name.clone());
        let mut keys = vec![("name", name.into())];
        keys.extend((self.count.number != Number(1)).then(|| ("count", formula(&self.count.number, lets))));
        for (key, size) in [("size", Some(&self.size)), ("low", self.low.as_ref()), ("high", self.high.as_ref())] {
            keys.extend(size.map(|size| (key, bytes(size, lets))));
        }
        for (key, value) in [("repeat", &self.repeat), ("when", &self.count.when)] {
            keys.extend(value.as_ref().map(|value| (key, formula(value, lets))));
        }
        keys.extend(match self.place {
            Place::Device(Some(TakeKind::Managed)) => Some(("allocator", "managed".into())),
            Place::Device(Some(TakeKind::Async)) => Some(("allocator", "async".into())),
            Place::Device(_) => None,
            Place::OutsidePool => Some(("outside_pool", true.into())),
            Place::Host => Some(("memory", "host".into())),
        });
        keys.extend(self.space.map(space_key));
        keys
    }
}

impl Fft {
    fn keys(&self, space: Option<usize>, is_both: bool, lets: &mut Lets) -> Keys {
        let mut keys = vec![("n", self.n.iter().map(|length| formula(length, lets)).collect())];
        keys.extend((self.batch != Number(1)).then(|| ("batch", formula(&self.batch, lets))));
        keys.extend((!self.kind.is_real()).then(|| ("transform", "c2c".into())));
        let direction = if self.kind.transform() == Transform::RealBackward { "backward" } else { "forward" };
        keys.extend((!is_both).then(|| ("direction", direction.into())));
        keys.push(("precision", serde_json::json!(self.narrow.unwrap_or(self.kind.precision()))));
        keys.extend(self.is_strided.then(|| ("strided", true.into())));
        keys.extend(self.when.as_ref().map(|when| ("when", formula(when, lets))));
        keys.extend(space.map(space_key));
        keys
    }
}

fn space_key(space: usize) -> (&'static str, Value) {
    ("space", format!("work area {space}").into())
}

fn formula(expression: &Expression, lets: &mut Lets) -> Value {
    if let Number(number) = expression { (*number).into() } else { expression.write(lets).into() }
}

/// A small number with no unit would be taken for a slip.
fn bytes(size: &Expression, lets: &mut Lets) -> Value {
    match *size {
        Number(0) => 0.into(),
        Number(size) if size % (1 << 20) == 0 => format!("{}MiB", size >> 20).into(),
        Number(size) => format!("{size}B").into(),
        _ => formula(size, lets),
    }
}

fn table<'a>(text: &mut String, heading: &str, keys: impl IntoIterator<Item = (&'a str, Value)>) {
    let lines: String = keys.into_iter().map(|(key, value)| format!("{key} = {}\n", inline(&value))).collect();
    if !heading.is_empty() && !lines.is_empty() {
        *text += &format!("\n{heading}\n");
    }
    *text += &lines;
}

/// Text from a recording, as a description can hold it.
pub(super) fn shortened(text: &str, characters: u64) -> String {
    text.chars().filter(|character| !character.is_control()).take(characters as usize).collect()
}

pub(super) fn prose(text: &str) -> String {
    shortened(text, limits::PROSE_CHARACTERS.most)
}

/// That any of `conditions` holds.
pub(super) fn any(conditions: impl IntoIterator<Item = Expression>) -> Option<Expression> {
    conditions.into_iter().reduce(|any, next| any.with(Function::Or, next))
}
