//! A code that is described in TOML: a user's own, or one of those in `codes/`.
//!
//! `description` reads the formulas once, `job` works them out for each kind of rank, and `entries` turns the
//! numbers into a demand.

mod array;
mod data;
mod description;
mod entries;
mod fft;
mod job;
mod names;
mod parameter;
mod pool;
mod rule;
mod share;

use std::sync::Arc;

use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

use super::{Assumed, Change, GpuChoice, Place, Rules, shipped::Shipped, split};
use crate::{
    Bytes, Grid, InputError, Precision,
    demand::{Job, Refusal},
    formula::Formula,
    keys::{Field, Keys, from_keys, joined, keys},
    run::Run,
};
use description::{Description, WrittenDescription};
use fft::FftEntry;
pub use parameter::Parameter;
use pool::Tuning;

pub(super) const LABEL: &str = "Your own code";

pub(super) const EXAMPLE: &str = include_str!("../../../examples/custom-spectral.toml");

/// A description, with a grid and values for its parameters.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    grid: Grid,
    /// One that is plain numbers, which a search may replace.
    process_grid: Option<Vec<u64>>,
    values: Keys,
    tuning: Tuning,
    description: Arc<Description>,
    /// Where the description comes from, if it is no part of the plan.
    pub(super) shipped: Option<&'static Shipped>,
}

keys! {
    #[derive(Deserialize)]
    struct GridKey {
        /// Slowest axis first, as in C and NumPy. Formulas call them nx, ny, nz and nt.
        #[key("Grid")]
        grid: Grid,
    }
}

impl Serialize for Settings {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut keys = if self.shipped.is_some() { Keys::new() } else { self.description.keys.clone() };
        keys.extend(self.values.clone());
        if let Value::Object(tuning) = serde_json::json!(self.tuning) {
            keys.extend(tuning);
        }
        keys.insert("grid".into(), self.grid.to_vec().into());
        keys.extend(self.process_grid.clone().map(|parts| ("process_grid".into(), parts.into())));
        keys.serialize(serializer)
    }
}

impl Settings {
    /// The keys of a `custom` plan.
    pub const FORM: &[Field] = &joined::<{ 1 + WrittenDescription::FORM.len() + Tuning::FORM.len() }>(&[
        GridKey::FORM,
        WrittenDescription::FORM,
        Tuning::FORM,
    ]);

    /// A plan that names a shipped code has these, and that code's parameters.
    pub const SHIPPED_FORM: &[Field] = &joined::<{ 1 + Tuning::FORM.len() }>(&[
        &[Field { help: "In the order that the code's own input has.", ..GridKey::FORM[0] }],
        Tuning::FORM,
    ]);

    /// Reads the keys of a `custom` plan.
    pub(super) fn read(keys: &Keys) -> Result<Self, InputError> {
        let process_grid = keys.get("process_grid").and_then(|parts| Vec::<u64>::deserialize(parts).ok());
        let is_described = |(key, value): &(&String, &Value)| {
            WrittenDescription::FORM.iter().any(|field| field.key == *key)
                && (*key != "process_grid" || process_grid.is_none())
                && keys.get("parameters").and_then(|parameters| parameters.get(key)).is_none()
                && (*key == "phases" || value.as_array().is_none_or(|list| !list.is_empty()))
        };
        let described = keys.iter().filter(is_described).map(|(key, value)| (key.clone(), value.clone())).collect();
        let grid = from_keys::<GridKey>(keys)?.grid;
        let description = Arc::new(Description::read(described)?);
        Self { grid, process_grid, values: Keys::new(), tuning: Tuning::default(), description, shipped: None }
            .with_values(keys)
    }

    /// This description as the code `shipped`, with the grid and values of a plan that names it.
    pub(super) fn for_plan(&self, shipped: &'static Shipped, keys: &Keys) -> Result<Self, InputError> {
        let grid = from_keys::<GridKey>(keys)?.grid;
        super::checks::check_axes(&grid, self.grid.len()..=self.grid.len(), shipped.label())?;
        Self { grid, values: Keys::new(), shipped: Some(shipped), ..self.clone() }.with_values(keys)
    }

    fn with_values(mut self, keys: &Keys) -> Result<Self, InputError> {
        self.tuning = self.tuning.with(keys)?;
        for parameter in &self.description.clone().parameters {
            keys.get(&parameter.name).into_iter().try_for_each(|value| self.set(parameter, &Parameter::text(value)))?;
        }
        Ok(self)
    }

    /// Sets one of its parameters to what a user typed. Empty text unsets it.
    pub(super) fn set(&mut self, parameter: &Parameter, text: &str) -> Result<(), InputError> {
        self.values.remove(&parameter.name);
        if !text.trim().is_empty() {
            let value = parameter.read(text);
            let value =
                value.and_then(|value| parameter.check_spelling(&value, &self.description.formulas).map(|()| value));
            self.values.insert(parameter.name.clone(), value.map_err(|error| error.at_key(&parameter.name))?);
        }
        Ok(())
    }

    /// The parameters that the plan sets.
    pub(super) fn values(&self) -> &Keys {
        &self.values
    }

    pub(super) fn parameters(&self) -> &[Parameter] {
        &self.description.parameters
    }

    pub(super) fn about(&self) -> &str {
        self.description.written.about.as_deref().unwrap_or_default()
    }

    /// The grid with a power of two along each axis that a 16-bit plan transforms, if it has none yet.
    fn padded_for_16_bits(&self, run: &Run) -> Option<Change> {
        let narrow = self.description.ffts.iter().filter(|fft| fft.follows_split() && fft.precision(run).is_16_bit());
        let mut evaluator = self.evaluator(run);
        let narrow = narrow.filter_map(|fft| fft.try_map(|_, &formula| evaluator.amount(formula)).ok());
        let first = narrow.map(|fft| fft.first_axis(self.grid.len())).min()?;
        let mut lengths = self.grid.to_vec();
        lengths[first..].iter_mut().for_each(|length| *length = length.next_power_of_two());
        let grid = Grid::new(&lengths).ok().filter(|grid| *grid != self.grid)?;
        let text = if let [length] = grid[..] { format!("{length}^1") } else { grid.to_string() };
        Some(Change::new(format!("Pad the grid to {grid}"), "The spectrum is that of the padded data.", "grid", &text))
    }

    /// Changes to the entries themselves, which only a description's own user can make.
    fn changes_of_transforms(&self, run: &Run) -> Vec<Change> {
        let ffts: &[FftEntry<Formula>] = &self.description.ffts;
        let mut changes = Vec::new();
        if !self.description.written.shared_work_area() && !ffts.is_empty() {
            let (title, cost) = match self.pool().is_some_and(|pool| pool.caches_plans) {
                true => (
                    "Turn off CuPy's plan cache",
                    "With cupy.fft.config.get_plan_cache().set_size(0), each transform plans anew.",
                ),
                false => (
                    "Share one FFT work area",
                    "Give the plans one area with cufftSetWorkArea; they can then no longer run at the same time.",
                ),
            };
            changes.push(Change::new(title, cost, "shared_work_area", "true"));
        }
        let out_of_place = ffts.iter().enumerate().filter(|(_, fft)| fft.descriptors() > 1);
        let set: Vec<_> = out_of_place.map(|(index, _)| (format!("fft.{index}.in_place"), "true".into())).collect();
        if !set.is_empty() {
            changes.push(Change {
                title: "Run cuFFTMp in place".into(),
                cost: "The input is overwritten.".into(),
                set,
            });
        }
        let narrow = ffts.iter().enumerate().filter(|(_, fft)| fft.precision(run).is_16_bit());
        let set: Vec<_> = narrow.map(|(index, _)| (format!("fft.{index}.precision"), "single".into())).collect();
        if !set.is_empty() {
            let cost = "The data is converted for each transform, which then takes any length.".into();
            changes.push(Change { title: "Transform in single precision".into(), cost, set });
            changes.extend(self.padded_for_16_bits(run));
        }
        changes
    }
}

impl Rules for Settings {
    fn check(&self, _run: &Run) -> Result<(), InputError> {
        if let Some(parts) = &self.process_grid {
            split::ranks_in(parts).map_err(|error| error.at_key("process_grid"))?;
        }
        let axes = self.process_grid.as_ref().map(Vec::len).or(self.description.process_grid.as_ref().map(Vec::len));
        if axes > Some(self.grid.len()) {
            return Err(InputError::new("it has more axes than the grid").at_key("process_grid"));
        }
        self.check_pool()?;
        if let Some(axis) = (self.grid.len()..4).find(|&axis| self.description.formulas.uses_any(axis..axis + 1)) {
            let (name, axes) = (description::BUILT_IN[axis], self.grid.len());
            return Err(InputError::new(format!("the formulas use `{name}`, and this grid has only {axes} axes"))
                .at_key("grid"));
        }
        self.description.check_ffts(self.grid.len())
    }

    fn job(&self, run: &Run) -> Result<Job, Refusal> {
        self.work_out(run)
    }

    fn assumed(&self, _run: &Run) -> Vec<Assumed> {
        let unset = self.parameters().iter().filter(|parameter| !self.values.contains_key(&parameter.name));
        let assumed = unset.filter_map(|parameter| {
            let value = Parameter::text(parameter.default.as_ref()?);
            // A flag for what is not counted would be a condition of every verdict, and say nothing of this one.
            let is_risk = self.description.rules.iter().any(|rule| rule.flag.as_ref() == Some(&parameter.name));
            let larger = parameter.values().into_iter().filter(|other| !is_risk && *other != value).collect();
            Some(Assumed { key: parameter.name.clone().into(), value, larger })
        });
        assumed.collect()
    }

    fn risk_ids(&self) -> Vec<&str> {
        self.description
            .rules
            .iter()
            .filter(|rule| rule.outcome == rule::RuleOutcome::Risk)
            .map(|rule| &*rule.id)
            .collect()
    }

    fn unused_names(&self) -> &[String] {
        &self.description.unused_names
    }

    fn uses_axis(&self, axis: usize) -> bool {
        self.description.used_axes.get(axis) == Some(&true)
    }

    fn gpu_choice(&self) -> GpuChoice {
        if self.description.written.one_process() { GpuChoice::OneProcess } else { GpuChoice::Unknown }
    }

    fn narrowest_fft(&self, run: &Run) -> Option<Precision> {
        self.description.ffts.iter().map(|fft| fft.precision(run)).min()
    }

    fn grid(&self) -> Grid {
        self.grid
    }

    fn set_grid(&mut self, grid: Grid) {
        self.grid = grid;
    }

    fn ranks(&self) -> Option<u32> {
        split::ranks_in(self.process_grid.as_ref()?).ok()
    }

    fn set_ranks(&mut self, gpus: u32) {
        if self.ranks() != Some(gpus) {
            self.process_grid = self.process_grid.as_ref().map(|old| split::resized(old, gpus, 0));
        }
    }

    fn most_ranks(&self) -> u32 {
        let description = &self.description;
        let axes = match self.process_grid.is_some() || description.process_grid.is_some() {
            true => self.grid.len(),
            false if description.is_split => description.written.split().axes(),
            false => return u32::MAX,
        };
        self.grid.iter().take(axes).product::<u64>().try_into().unwrap_or(u32::MAX)
    }

    fn least_bytes(&self, run: &Run) -> Bytes {
        let constant = |_: &str, formula: &Formula| self.description.formulas.constant(*formula).ok_or(());
        let plain = self.description.arrays.iter().filter_map(|array| array.try_map(constant).ok());
        plain.map(|array| array.least_bytes(&self.grid, run)).sum()
    }

    fn runs_on_amd(&self) -> bool {
        let Description { written, arrays, ffts, .. } = &*self.description;
        // Pricing finds those that only some runs have.
        let needs_nvshmem = ffts.iter().any(|fft| !fft.is_local() && fft.when.is_none())
            || arrays.iter().any(|array| array.is_symmetric() && array.when.is_none());
        !written.needs_cuda() && !needs_nvshmem
    }

    fn why_not_amd(&self) -> &'static str {
        if self.description.written.needs_cuda() { "is described for CUDA only" } else { "needs CUDA" }
    }

    fn place(&self, key: &str, _run: &Run) -> Place {
        match key {
            "about" | "change" | "let" | "needs_cuda" | "parameters" | "phases" | "rule" | "uncertainty" => Place::Plan,
            _ => self.pool_variable(key).unwrap_or(Place::Source),
        }
    }

    fn changes(&self, run: &Run) -> Vec<Change> {
        let mut evaluator = self.evaluator(run);
        let offers = self.description.offers.iter();
        let offered = offers.filter(|offer| offer.when.is_none_or(|when| evaluator.holds(when) == Ok(true)));
        let own = self.shipped.is_none().then(|| self.changes_of_transforms(run));
        offered.map(|offer| offer.change.clone()).chain(own.into_iter().flatten()).collect()
    }
}
