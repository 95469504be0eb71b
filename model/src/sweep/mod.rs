//! One plan under every combination of some keys' values. Each row is what `estimate`, or `fit`, says of that plan.
//!
//! ```
//! use gridroom_model::{Catalog, Loaded, link::SweepRequest, sweep::Sweep};
//!
//! let request = SweepRequest { vary: vec!["grid=512^3,1024^3".into(), "cluster=leonardo,alps".into()], fit: true };
//! let sweep = Sweep::new(Loaded::of_workload("x3d2", Catalog::bundled())?, Vec::new(), request.axes()?, request.fit)?;
//! let rows: Vec<_> = sweep.rows().collect();
//! assert_eq!(rows[2].values, ["1024^3", "leonardo"]);
//! assert!(sweep.table(&rows).markdown().contains("| Fewest GPUs |"));
//! # Ok::<(), gridroom_model::InputError>(())
//! ```

mod axis;
mod records;
mod row;
mod table;

use crate::{InputError, Loaded, clusters::Cluster, limits, link::SweepRequest, loaded::NODES};
pub use axis::Axis;
pub use row::{Least, RowAnswer, RowFigures, SweepRow};
pub use table::Table;

impl SweepRequest {
    /// What it varies. Blank lines count for nothing.
    ///
    /// # Errors
    /// If one cannot be read.
    pub fn axes(&self) -> Result<Vec<Axis>, InputError> {
        let lines = Vec::from_iter(self.vary.iter().filter(|line| !line.trim().is_empty()));
        limits::SWEEP_KEYS.check(lines.len() as u64)?;
        lines.into_iter().map(|line| line.parse()).collect()
    }
}

/// A plan and what to vary in it. Its rows can be worked out in any order.
#[derive(Clone, Debug)]
pub struct Sweep {
    loaded: Loaded,
    fixed: Vec<(String, String)>,
    axes: Vec<Axis>,
    fit: bool,
    /// The names of the cluster files among the values, each with the setting that it stands for.
    cluster_files: Vec<(String, String)>,
}

impl Sweep {
    /// Each row has the `fixed` changes and then one value of each of the `axes`, all made at once.
    ///
    /// # Errors
    /// If a key is unknown or is varied twice, or there are no rows or too many.
    pub fn new(loaded: Loaded, fixed: Vec<(String, String)>, axes: Vec<Axis>, fit: bool) -> Result<Self, InputError> {
        if axes.is_empty() {
            return Err(InputError::new("say what to vary, like grid=512^3,1024^3"));
        }
        limits::SWEEP_KEYS.check(axes.len() as u64)?;
        for (place, Axis { key, values }) in axes.iter().enumerate() {
            check_key(key, &loaded)?;
            if values.is_empty() || axes[..place].iter().any(|earlier| earlier.key == *key) {
                return Err(InputError::new("give it one list of values").at_key(key));
            }
            values
                .iter()
                .try_for_each(|value| limits::check_text(Some(value)).map(drop))
                .map_err(|error| error.at_key(key))?;
        }
        let rows = axes.iter().fold(1u64, |rows, axis| rows.saturating_mul(axis.values.len() as u64));
        if fit { limits::SEARCHED_ROWS } else { limits::SWEEP_ROWS }.check(rows)?;
        Ok(Self { loaded, fixed, axes, fit, cluster_files: Vec::new() })
    }

    /// Lets a varied `cluster` name files. `read` gives the cluster in one, or nothing for a name that is no file's.
    ///
    /// # Errors
    /// Those of `read`.
    pub fn reading_clusters<E>(mut self, read: impl Fn(&str) -> Result<Option<Cluster>, E>) -> Result<Self, E> {
        for name in self.axes.iter().filter(|axis| axis.key == "cluster").flat_map(|axis| &axis.values) {
            self.cluster_files.extend(read(name)?.map(|cluster| (name.clone(), cluster.as_setting())));
        }
        Ok(self)
    }

    /// What it varies, the slowest first.
    pub fn axes(&self) -> &[Axis] {
        &self.axes
    }

    /// How many rows it has.
    pub fn count(&self) -> usize {
        self.axes.iter().map(|axis| axis.values.len()).product()
    }

    /// Every row in turn.
    pub fn rows(&self) -> impl Iterator<Item = SweepRow> {
        (0..self.count()).map(|index| self.row(index))
    }

    /// The row at `index`, from 0.
    pub fn row(&self, index: usize) -> SweepRow {
        let outcome = self.plan(index).and_then(|loaded| RowAnswer::of(&loaded, self.fit));
        SweepRow { values: self.values(index).into_iter().map(String::from).collect(), outcome }
    }

    /// The address of a link that gives the same rows on the page, or why there is none. `request` is what the axes
    /// were read from. Nothing, without a [`Loaded::page`].
    pub fn link(&self, request: &SweepRequest) -> Option<Result<String, InputError>> {
        self.loaded.page.as_ref()?;
        // Some changes bear on each other only when made at once, as `--card` and a varied cluster do.
        let unvaried = self.fixed.iter().filter(|(key, _)| self.axes.iter().all(|axis| axis.key != *key));
        let spelt_out = request.vary.iter().cloned().chain(unvaried.map(|(key, value)| format!("{key}=\"{value}\"")));
        let spelt_out = SweepRequest { vary: spelt_out.collect(), fit: request.fit };
        Some(self.faithful_link(request).or_else(|_| self.faithful_link(&spelt_out)))
    }

    fn faithful_link(&self, request: &SweepRequest) -> Result<String, InputError> {
        limits::PAGE_ROWS.check(self.count() as u64)?;
        let differs = || InputError::new("a link cannot hold these options");
        let mut plans = std::iter::once(self.loaded.with(self.fixed.clone()))
            .chain((0..self.count()).map(|index| self.plan(index)));
        let priced = plans.find_map(|loaded| loaded.and_then(|loaded| Ok((loaded.estimate()?, loaded))).ok());
        let (estimate, mut sent) = priced.ok_or_else(differs)?;
        sent.sweep = Some(request.clone());
        let address = sent.link(&sent.plan, &estimate).ok_or_else(differs)??;
        let received = Loaded::read("", address.as_bytes(), sent.catalog)?;
        let received = Self::new(received, Vec::new(), request.axes()?, false)?;
        let figures = |sweep: &Self, index| {
            let loaded = sweep.plan(index).ok()?;
            let estimate = loaded.estimate().ok()?;
            Some((loaded.plan.run.gpus, loaded.plan.nodes(), estimate.verdict, estimate.total, estimate.budget))
        };
        let is_same = received.count() == self.count()
            && (0..self.count()).all(|index| figures(self, index) == figures(&received, index));
        if is_same { Ok(address) } else { Err(differs()) }
    }

    fn varies(&self, key: &str) -> bool {
        self.axes.iter().any(|axis| axis.key == key)
    }

    fn values(&self, index: usize) -> Vec<&str> {
        let mut stride = self.count();
        let values = self.axes.iter().map(|axis| {
            stride /= axis.values.len();
            axis.values[index / stride % axis.values.len()].as_str()
        });
        values.collect()
    }

    fn plan(&self, index: usize) -> Result<Loaded, InputError> {
        let fixed = self.fixed.iter().filter(|(key, _)| !self.varies(key.trim()));
        let varied = self.axes.iter().map(|axis| axis.key.as_str()).zip(self.values(index));
        let varied = varied.map(|(key, value)| {
            let file = self.cluster_files.iter().find(|(name, _)| key == "cluster" && name == value);
            (key, file.map_or(value, |(_, setting)| setting))
        });
        self.loaded.with(fixed.map(|(key, value)| (key.as_str(), value.as_str())).chain(varied))
    }
}

/// A slip in a key would spoil every row alike.
fn check_key(key: &str, Loaded { plan, .. }: &Loaded) -> Result<(), InputError> {
    let table = key.split('.').next().unwrap_or(key);
    let parameters = plan.workload.parameters().iter().map(|parameter| parameter.name.as_str());
    let known = Vec::from_iter(plan.fields().map(|field| field.key).chain([NODES]).chain(parameters));
    limits::check_name(key)?;
    if known.contains(&table) { Ok(()) } else { Err(InputError::unknown("key", table, known)) }
}
