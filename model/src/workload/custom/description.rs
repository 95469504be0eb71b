//! What a `custom` plan says of its code, with the formulas read. It holds no grid, no parameter's value and no pool's setting.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::{
    Parameter, Settings,
    array::ArrayEntry,
    fft::FftEntry,
    names::Names,
    pool::PoolName,
    rule::{OfferedChange, RuleEntry, WrittenChange, WrittenRule},
    share::Split,
};
use crate::{
    InputError, Risk,
    formula::{Factor, Formula, Formulas, Input, Parser, Type},
    keys::{KeyType, Keys, ValueKind, from_keys, keys},
    limits,
    workload::{fields_of, phase::Phases},
};

/// The first inputs of the formulas. The parameters follow.
pub(super) const BUILT_IN: [&str; 10] = ["nx", "ny", "nz", "nt", "ranks", "real", "px", "py", "pz", "pt"];
/// The ranks along each axis. A description may use these names for its own.
pub(super) const PROCESS_GRID: std::ops::Range<usize> = 6..10;

/// A formula as it is written, be that a number or a boolean.
#[derive(Debug)]
pub(super) struct FormulaText(pub String);

impl KeyType for FormulaText {
    const KIND: ValueKind = ValueKind::Formula;
}

impl<'de> Deserialize<'de> for FormulaText {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Value::deserialize(deserializer).map(|value| Self(ValueKind::Formula.write(&value)))
    }
}

keys! {
    /// The keys of a description.
    #[derive(Debug, Default, Deserialize)]
    #[serde(default)]
    pub(super) struct WrittenDescription {
        /// Arrays over the grid, and buffers of a fixed size.
        #[key("Arrays", kind = ValueKind::Entries(ArrayEntry::<FormulaText>::FORM))]
        array: Vec<ArrayEntry<FormulaText>>,
        /// A forward and a backward plan, each with its own work area.
        #[key("Transforms", kind = ValueKind::Entries(FftEntry::<FormulaText>::FORM))]
        fft: Vec<FftEntry<FormulaText>>,
        /// The phases in order, so that a slip in an entry's is an error.
        #[key("Phases", unset = "those that the entries name")]
        pub phases: Option<Vec<String>>,
        /// The plans of a phase share the largest.
        #[key("One FFT work area", default = false)]
        pub shared_work_area: Option<bool>,
        /// Along the first axis, the first two or the first three.
        #[key("Split", default = Split::Slab)]
        pub split: Option<Split>,
        /// Ranks along each axis, in place of the split.
        #[key("Process grid")]
        process_grid: Option<Vec<FormulaText>>,
        /// Ghost points at both ends of every axis of real and complex arrays.
        #[key("Halo", unset = "0")]
        halo: Option<FormulaText>,
        /// The allocator behind the arrays and work areas.
        #[key("Pool", default = PoolName::None)]
        pub pool: Option<PoolName>,
        /// The description does not hold on AMD cards.
        #[key("Needs CUDA", default = false)]
        pub needs_cuda: Option<bool>,
        /// One process drives all the GPUs, so they must be in one node.
        #[key("One process", default = false)]
        pub one_process: Option<bool>,
        /// One handle.
        #[key("cuBLAS", default = false)]
        pub cublas: Option<bool>,
        /// One handle.
        #[key("cuSPARSE", default = false)]
        pub cusparse: Option<bool>,
        /// The code's own, beside NVSHMEM's.
        #[key("NCCL communicators", unset = "0")]
        nccl_communicators: Option<FormulaText>,
        /// Whether MPI is given device buffers.
        #[key("CUDA-aware MPI", default = true)]
        pub cuda_aware_mpi: Option<bool>,
        /// The largest kernel frame or the stack limit, in bytes, if above 1024.
        #[key("Thread stack")]
        stack_bytes: Option<FormulaText>,
        /// Where the description comes from and what it leaves out. Each estimate notes it.
        #[key("About")]
        pub about: Option<String>,
        /// The share of the arrays to add to the top of the range.
        #[key("Uncertainty (%)")]
        pub uncertainty: Option<u64>,
        /// Settings for the code's users, like { stages = { default = 3 } }.
        #[key("Parameters")]
        parameters: Keys,
        /// Names for formulas, like { cells = "nx * ny * nz" }.
        #[key("Formulas", name = "let")]
        lets: BTreeMap<String, FormulaText>,
        /// What the code refuses, or may fail on.
        #[key("Rules", kind = ValueKind::Entries(WrittenRule::FORM))]
        rule: Vec<WrittenRule>,
        /// What advice may try.
        #[key("Changes", kind = ValueKind::Entries(WrittenChange::FORM))]
        change: Vec<WrittenChange>,
    }
}

#[derive(Debug)]
pub(super) struct Description {
    /// All of it, as it is stored.
    pub keys: Keys,
    pub written: WrittenDescription,
    pub parameters: Vec<Parameter>,
    pub formulas: Formulas,
    pub arrays: Vec<ArrayEntry<Formula>>,
    pub ffts: Vec<FftEntry<Formula>>,
    /// The refusals first, since they may guard the others' arithmetic.
    pub rules: Vec<RuleEntry>,
    pub offers: Vec<OfferedChange>,
    pub process_grid: Option<Vec<Formula>>,
    pub halo: Option<Formula>,
    pub nccl_communicators: Option<Formula>,
    pub stack_bytes: Option<Formula>,
    /// Whether gridroom splits the grid. If not, the formulas do.
    pub is_split: bool,
    /// Whether a formula or an entry depends on each axis of the grid.
    pub used_axes: [bool; 4],
    /// The names of `[parameters]` and `[let]` that no formula uses.
    pub unused_names: Vec<String>,
    pub factors: BTreeMap<Formula, Factor>,
    pub phase_slip: Option<Risk>,
}

impl PartialEq for Description {
    fn eq(&self, other: &Self) -> bool {
        self.keys == other.keys
    }
}

/// Reads the formulas of one description.
pub(super) struct FormulaReader<'a> {
    parser: Parser<'a>,
    parameters: &'a [Parameter],
}

impl FormulaReader<'_> {
    pub fn fixed(&mut self, key: String, text: &FormulaText, wanted: Type) -> Result<Formula, InputError> {
        self.parser.read_fixed(key, &text.0, wanted)
    }

    pub fn for_each_rank(
        &mut self,
        key: String,
        text: &FormulaText,
        wanted: Type,
        repeats: bool,
    ) -> Result<Formula, InputError> {
        let formula = self.parser.read(key.clone(), &text.0, wanted)?;
        if self.parser.uses_level(formula) && !repeats {
            return Err(InputError::new("this uses `level`, which only an entry with `repeat` has").at_key(key));
        }
        Ok(formula)
    }

    fn in_entry(&mut self, entry: &str, key: &str, text: &FormulaText, repeats: bool) -> Result<Formula, InputError> {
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
            .chain(fields_of(Settings::FORM).map(|field| field.key));
        let field = fields_of(Settings::FORM)
            .find(|field| field.key == name)
            .ok_or_else(|| InputError::unknown("key", name, known))?;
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
        let written: WrittenDescription = from_keys(&keys)?;
        let declare = |(name, declared): (&String, &Value)| {
            let parameter = check_is_not_built_in(name).and_then(|()| Parameter::new(name, declared));
            let parameter =
                parameter.and_then(|parameter| parameter.check_is_free(fields_of(Settings::FORM)).map(|()| parameter));
            parameter.map_err(|error| error.at_key(format!("parameters.{name}")))
        };
        let parameters = written.parameters.iter().map(declare).collect::<Result<Vec<_>, _>>()?;
        for name in written.lets.keys() {
            let twice = written.parameters.contains_key(name).then(|| InputError::new("a parameter has this name too"));
            let checked = Parser::check_name(name).and(check_is_not_built_in(name)).and(twice.map_or(Ok(()), Err));
            checked.map_err(|error| error.at_key(format!("let.{name}")))?;
        }
        let built_in = BUILT_IN.map(|name| Input { name, kind: Type::Number, words: Vec::new() });
        let inputs = built_in.into_iter().chain(parameters.iter().map(Parameter::input)).collect();
        let lets = written.lets.iter().map(|(name, text)| (name.as_str(), text.0.as_str()));
        let mut reader = FormulaReader { parser: Parser::new(inputs, lets)?, parameters: &parameters };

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
        let rules = written.rule.iter().enumerate().map(|(index, rule)| rule.read(index, &mut reader));
        let mut rules = rules.collect::<Result<Vec<_>, _>>()?;
        rules.sort_by_key(|rule| rule.outcome);
        let offers = written.change.iter().enumerate().map(|(index, change)| change.read(index, &mut reader));
        let offers = offers.collect::<Result<_, _>>()?;
        let along = |(axis, text)| reader.fixed(format!("process_grid.{axis}"), text, Type::Number);
        let process_grid =
            written.process_grid.as_ref().map(|all| all.iter().enumerate().map(along).collect()).transpose()?;
        let parameter = written.parameters.contains_key("halo").then(|| FormulaText("halo".into()));
        let [halo, nccl_communicators, stack_bytes] = [
            ("halo", written.halo.as_ref().or(parameter.as_ref())),
            ("nccl_communicators", written.nccl_communicators.as_ref()),
            ("stack_bytes", written.stack_bytes.as_ref()),
        ]
        .map(|(key, text)| text.map(|text| reader.fixed(key.into(), text, Type::Number)).transpose());

        let formulas = reader.parser.finish();
        let names = Names::new(&parameters, written.lets.keys(), &formulas);
        names.check_level(&arrays, &ffts)?;
        let unused_names = names.unused()?;
        let follows_grid = arrays.iter().any(ArrayEntry::follows_split) || ffts.iter().any(FftEntry::follows_split);
        let used_axes = names.used_axes().map(|is_used| is_used || follows_grid);
        let factors = arrays.iter().flat_map(ArrayEntry::factors).collect();
        let phases = Phases(written.phases.as_deref());
        let phase_slip = phases
            .risk(&phases.group(arrays.iter().map(ArrayEntry::phase).chain(ffts.iter().map(FftEntry::phase)).zip(0..)));
        let is_split = follows_grid
            || formulas.uses_any(PROCESS_GRID)
            || written.split.is_some()
            || written.process_grid.is_some()
            || formulas.are_constant();
        let (halo, nccl_communicators, stack_bytes) = (halo?, nccl_communicators?, stack_bytes?);
        let description = Self {
            keys,
            written,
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
            used_axes,
            unused_names,
            factors,
            phase_slip,
        };
        description.check().map(|()| description)
    }

    pub fn phases(&self) -> Phases<'_> {
        Phases(self.written.phases.as_deref())
    }

    /// Whatever is written as a plain number is checked here, and the rest once it is worked out.
    fn check(&self) -> Result<(), InputError> {
        let constant = |formula: &Formula| self.formulas.constant(*formula);
        for (key, limit, value) in [
            ("halo", limits::AXIS_LENGTH, self.halo.as_ref().and_then(constant)),
            ("nccl_communicators", limits::ENTRIES, self.nccl_communicators.as_ref().and_then(constant)),
            ("uncertainty", limits::PERCENT, self.written.uncertainty),
        ] {
            limit.check(value.unwrap_or(0)).map_err(|error| error.at_key(key))?;
        }
        limits::check_prose(self.written.about.as_deref().unwrap_or_default())
            .map_err(|error| error.at_key("about"))?;
        self.phases().check("array", self.arrays.iter().map(ArrayEntry::phase))?;
        self.phases().check("fft", self.ffts.iter().map(FftEntry::phase))?;
        let known = |_: &str, formula: &Formula| Ok::<_, InputError>(constant(formula).unwrap_or(1));
        self.arrays.iter().try_for_each(|array| array.try_map(known)?.check())
    }

    /// The same for the transforms, on a grid of so many axes.
    pub fn check_ffts(&self, axes: usize) -> Result<(), InputError> {
        let constant = |_: &str, formula: &Formula| self.formulas.constant(*formula).ok_or(());
        self.ffts.iter().filter_map(|fft| fft.try_map(constant).ok()).try_for_each(|fft| fft.check(axes))
    }
}
