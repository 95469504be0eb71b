//! What a `custom` plan says of its code, with the formulas read. It holds no grid, no parameter's value and no pool's setting.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::{
    FORM, Parameter,
    array::Array,
    fft::Fft,
    pool::Choice,
    rule::{Offer, Rule, WrittenChange, WrittenRule},
    share::Split,
};
use crate::{
    InputError,
    formula::{Formula, Formulas, Input, Parser, Type},
    limits,
    plan::{Keys, fields_of, form::Kind, from_keys},
    workload::phase::Phases,
};

/// The first inputs of the formulas. The parameters follow.
pub(super) const BUILT_IN: [&str; 10] = ["nx", "ny", "nz", "nt", "ranks", "real", "px", "py", "pz", "pt"];
/// The ranks along each axis. A description may use these names for its own.
pub(super) const PROCESS_GRID: std::ops::Range<usize> = 6..10;

/// A formula as it is written, be that a number or a boolean.
pub(super) struct Text(pub String);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Value::deserialize(deserializer).map(|value| Self(Kind::Formula.write(&value)))
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Written {
    parameters: Keys,
    r#let: BTreeMap<String, Text>,
    array: Vec<Array<Text>>,
    fft: Vec<Fft<Text>>,
    rule: Vec<WrittenRule>,
    change: Vec<WrittenChange>,
    process_grid: Option<Vec<Text>>,
    halo: Option<Text>,
    nccl_communicators: Option<Text>,
    stack_bytes: Option<Text>,
}

/// The keys that take no formula.
#[derive(Debug, Deserialize)]
pub(super) struct Options {
    pub about: Option<String>,
    pub uncertainty: Option<u64>,
    pub split: Option<Split>,
    pub phases: Option<Vec<String>>,
    pub shared_work_area: Option<bool>,
    pub pool: Option<Choice>,
    pub needs_cuda: Option<bool>,
    pub cublas: Option<bool>,
    pub cusparse: Option<bool>,
    pub cuda_aware_mpi: Option<bool>,
}

#[derive(Debug)]
pub(super) struct Description {
    /// All of it, as it is stored.
    pub keys: Keys,
    pub options: Options,
    pub parameters: Vec<Parameter>,
    pub formulas: Formulas,
    pub arrays: Vec<Array<Formula>>,
    pub ffts: Vec<Fft<Formula>>,
    /// The refusals first, since they may guard the others' arithmetic.
    pub rules: Vec<Rule>,
    pub offers: Vec<Offer>,
    pub process_grid: Option<Vec<Formula>>,
    pub halo: Option<Formula>,
    pub nccl_communicators: Option<Formula>,
    pub stack_bytes: Option<Formula>,
    /// Whether gridroom splits the grid. If not, the formulas do.
    pub is_split: bool,
}

impl PartialEq for Description {
    fn eq(&self, other: &Self) -> bool {
        self.keys == other.keys
    }
}

/// Reads the formulas of one description.
pub(super) struct Reader<'a> {
    parser: Parser<'a>,
    parameters: &'a [Parameter],
}

impl Reader<'_> {
    pub fn fixed(&mut self, key: String, text: &Text, wanted: Type) -> Result<Formula, InputError> {
        self.parser.read_fixed(key, &text.0, wanted)
    }

    pub fn for_each_rank(
        &mut self,
        key: String,
        text: &Text,
        wanted: Type,
        repeats: bool,
    ) -> Result<Formula, InputError> {
        let formula = self.parser.read(key.clone(), &text.0, wanted)?;
        if self.parser.uses_level(formula) && !repeats {
            return Err(InputError::new("this uses `level`, which only an entry with `repeat` has").at_key(key));
        }
        Ok(formula)
    }

    fn in_entry(&mut self, entry: &str, key: &str, text: &Text, repeats: bool) -> Result<Formula, InputError> {
        let path = format!("{entry}.{key}");
        match key {
            "repeat" => self.fixed(path, text, Type::Number),
            "when" | "strided" => self.for_each_rank(path, text, Type::Boolean, repeats),
            _ if text.0.trim().parse::<i128>().is_ok_and(i128::is_negative) => {
                Err(InputError::new(format!("this is {}, and cannot be negative", text.0.trim())).at_key(path))
            }
            _ => self.for_each_rank(path, text, Type::Number, repeats),
        }
    }

    /// Checks that a plan takes `value` for the key `name`.
    pub fn check_setting(&self, name: &str, value: &str) -> Result<(), InputError> {
        if let Some(parameter) = self.parameters.iter().find(|parameter| parameter.name == name) {
            return parameter.read(value).map(drop);
        }
        let known = self
            .parameters
            .iter()
            .map(|parameter| parameter.name.as_str())
            .chain(fields_of(FORM).map(|field| field.key));
        let field =
            fields_of(FORM).find(|field| field.key == name).ok_or_else(|| InputError::unknown("key", name, known))?;
        field.kind.read(value).map(drop)
    }
}

fn check_is_not_built_in(name: &str) -> Result<(), InputError> {
    match BUILT_IN[..PROCESS_GRID.start].contains(&name) {
        true => Err(InputError::new(format!("`{name}` is built in; choose another name"))),
        false => Ok(()),
    }
}

impl Description {
    pub fn read(keys: Keys) -> Result<Self, InputError> {
        let (written, options): (Written, Options) = (from_keys(&keys)?, from_keys(&keys)?);
        let declare = |(name, declared): (&String, &Value)| {
            let parameter = check_is_not_built_in(name).and_then(|()| Parameter::new(name, declared));
            let parameter =
                parameter.and_then(|parameter| parameter.check_is_free(fields_of(FORM)).map(|()| parameter));
            parameter.map_err(|error| error.at_key(format!("parameters.{name}")))
        };
        let parameters = written.parameters.iter().map(declare).collect::<Result<Vec<_>, _>>()?;
        for name in written.r#let.keys() {
            let twice = written.parameters.contains_key(name).then(|| InputError::new("a parameter has this name too"));
            let checked = Parser::check_name(name).and(check_is_not_built_in(name)).and(twice.map_or(Ok(()), Err));
            checked.map_err(|error| error.at_key(format!("let.{name}")))?;
        }
        let built_in = BUILT_IN.map(|name| Input { name, kind: Type::Number, words: Vec::new() });
        let inputs = built_in.into_iter().chain(parameters.iter().map(Parameter::input)).collect();
        let lets = written.r#let.iter().map(|(name, text)| (name.as_str(), text.0.as_str()));
        let mut reader = Reader { parser: Parser::new(inputs, lets)?, parameters: &parameters };

        let (mut arrays, mut names) = (Vec::new(), BTreeSet::new());
        for (index, array) in written.array.iter().enumerate() {
            let entry = format!("array.{index}");
            let mut read = array.try_map(|key, text| reader.in_entry(&entry, key, text, array.repeat.is_some()))?;
            read.may_repeat_name = !names.insert(&array.name);
            arrays.push(read.placed(index, array)?);
        }
        let mut ffts = Vec::new();
        for (index, fft) in written.fft.iter().enumerate() {
            let entry = format!("fft.{index}");
            ffts.push(fft.try_map(|key, text| reader.in_entry(&entry, key, text, fft.repeat.is_some()))?.placed(index));
        }
        let rules = written.rule.into_iter().enumerate().map(|(index, rule)| rule.read(index, &mut reader));
        let mut rules = rules.collect::<Result<Vec<_>, _>>()?;
        rules.sort_by_key(|rule| rule.outcome);
        let offers = written.change.into_iter().enumerate().map(|(index, change)| change.read(index, &mut reader));
        let offers = offers.collect::<Result<_, _>>()?;
        let along = |(axis, text)| reader.fixed(format!("process_grid.{axis}"), text, Type::Number);
        let process_grid =
            written.process_grid.as_ref().map(|all| all.iter().enumerate().map(along).collect()).transpose()?;
        let halo = written.halo.or(written.parameters.contains_key("halo").then(|| Text("halo".into())));
        let [halo, nccl_communicators, stack_bytes] =
            [("halo", halo), ("nccl_communicators", written.nccl_communicators), ("stack_bytes", written.stack_bytes)]
                .map(|(key, text)| text.map(|text| reader.fixed(key.into(), &text, Type::Number)).transpose());

        let formulas = reader.parser.finish();
        let is_split = arrays.iter().any(Array::follows_split)
            || ffts.iter().any(Fft::follows_split)
            || formulas.uses_any(PROCESS_GRID)
            || options.split.is_some()
            || written.process_grid.is_some()
            || formulas.are_constant();
        let (halo, nccl_communicators, stack_bytes) = (halo?, nccl_communicators?, stack_bytes?);
        let description = Self {
            keys,
            options,
            parameters,
            formulas,
            arrays,
            ffts,
            rules,
            offers,
            process_grid,
            halo,
            nccl_communicators,
            stack_bytes,
            is_split,
        };
        description.check().map(|()| description)
    }

    pub fn phases(&self) -> Phases<'_> {
        Phases(self.options.phases.as_deref())
    }

    /// Whatever is written as a plain number is checked here, and the rest once it is worked out.
    fn check(&self) -> Result<(), InputError> {
        let constant = |formula: &Formula| self.formulas.constant(*formula);
        for (key, limit, value) in [
            ("halo", limits::AXIS_LENGTH, self.halo.as_ref().and_then(constant)),
            ("nccl_communicators", limits::ENTRIES, self.nccl_communicators.as_ref().and_then(constant)),
            ("uncertainty", limits::PERCENT, self.options.uncertainty),
        ] {
            limit.check(value.unwrap_or(0)).map_err(|error| error.at_key(key))?;
        }
        limits::check_prose(self.options.about.as_deref().unwrap_or_default())
            .map_err(|error| error.at_key("about"))?;
        self.phases().check("array", self.arrays.iter().map(Array::phase))?;
        self.phases().check("fft", self.ffts.iter().map(Fft::phase))?;
        let known = |_: &str, formula: &Formula| Ok::<_, InputError>(constant(formula).unwrap_or(1));
        self.arrays.iter().try_for_each(|array| array.try_map(known)?.check())
    }

    /// The same for the transforms, on a grid of so many axes.
    pub fn check_ffts(&self, axes: usize) -> Result<(), InputError> {
        let constant = |_: &str, formula: &Formula| self.formulas.constant(*formula).ok_or(());
        self.ffts.iter().filter_map(|fft| fft.try_map(constant).ok()).try_for_each(|fft| fft.check(axes))
    }
}
