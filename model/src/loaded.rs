//! A plan with all that it takes to answer for it. The command line, the page and Python each start here.
//!
//! ```
//! use gridroom_model::{Catalog, Loaded, Verdict};
//!
//! let changes = [("grid", "512^3"), ("cluster", "leonardo"), ("nodes", "2")];
//! let loaded = Loaded::of_workload("x3d2", Catalog::bundled())?.with(changes)?;
//! assert_eq!((loaded.plan.run.gpus, loaded.estimate()?.verdict), (8, Verdict::Fits));
//! # Ok::<(), gridroom_model::InputError>(())
//! ```

use std::sync::Arc;

use crate::{
    Catalog, Estimate, InputError, Link, Overrides, Plan, input,
    keys::{Keys, ValueKind},
    learn, limits,
    link::{Opened, SweepRequest},
    recording::Recording,
    workload::Workload,
};

/// The page that `gridroom serve` shows unless it is told to listen elsewhere.
pub const LOCAL_PAGE: &str = "http://127.0.0.1:8722/";

/// What [`Loaded::with`] takes beside a plan's own keys.
pub const NODES: &str = "nodes";

/// A plan, where it came from, and what it is priced with.
#[derive(Clone, Debug)]
pub struct Loaded {
    /// What is asked about.
    pub plan: Plan,
    /// The plan as it was read, before any change.
    pub unchanged: Arc<Plan>,
    /// The file that it came from, if it did.
    pub file: Option<SourceFile>,
    /// The cards and profiles at hand.
    pub catalog: Catalog,
    /// A probe's or a link's figures.
    pub overrides: Option<Overrides>,
    /// What reading the file or link gave cause to say.
    pub warnings: Vec<String>,
    /// What a probe gave cause to say.
    pub notes: Vec<String>,
    /// The address of the page that links point at. Without one there are no links.
    pub page: Option<String>,
    /// The sweep that its link brought, which its own links carry.
    pub sweep: Option<SweepRequest>,
    /// Those of the warnings that are about an input file, for a link to carry.
    file_warnings: Vec<String>,
    /// Whether only the workload has been named, so that the plan's grid is not the user's.
    lacks_grid: bool,
}

/// An input file that was read.
#[derive(Clone, Debug)]
pub struct SourceFile {
    /// What errors call it.
    pub name: String,
    /// Its contents.
    pub bytes: Arc<[u8]>,
    /// Whether it is a plan, as opposed to a code's own input.
    pub is_plan: bool,
}

impl Loaded {
    /// A plan that came from no file or link.
    pub fn new(plan: Plan, catalog: Catalog) -> Self {
        Self {
            unchanged: Arc::new(plan.clone()),
            plan,
            file: None,
            catalog,
            overrides: None,
            warnings: Vec::new(),
            notes: Vec::new(),
            page: None,
            sweep: None,
            file_warnings: Vec::new(),
            lacks_grid: false,
        }
    }

    /// Reads a link, or the contents of the file called `name`. A recording is read as its description.
    ///
    /// # Errors
    /// Names the file, the line and the cause.
    pub fn read(name: &str, bytes: &[u8], catalog: Catalog) -> Result<Self, InputError> {
        // Bytes that are not UTF-8 can only be in comments and names. Only a recording may be longer than this.
        let text = String::from_utf8_lossy(&bytes[..bytes.len().min(limits::INPUT_BYTES.most as usize + 1)]);
        if Link::is_meant(&text) {
            let Opened { plan, overrides, correction, file_warnings, sweep } = Link::parse(&text)?.open(&catalog)?;
            let loaded = Self { overrides, sweep, warnings: Vec::from_iter(correction), ..Self::new(plan, catalog) };
            return Ok(loaded.with_senders_warnings(file_warnings));
        }
        if Recording::is_meant(&text) {
            let description =
                Recording::read(&String::from_utf8_lossy(bytes)).and_then(|recording| learn::describe(&recording));
            return Self::read(name, description.map_err(|error| error.in_file(name))?.as_bytes(), catalog);
        }
        let input = input::read(&text).map_err(|error| error.in_file(name))?;
        let file = SourceFile { name: name.into(), bytes: bytes.into(), is_plan: input::is_plan(&text) };
        Ok(Self { file: Some(file), ..Self::new(input.plan, catalog) }.with_file_warnings(input.warnings))
    }

    /// A code with every key at its default. [`Loaded::with`] must then give it a grid.
    ///
    /// # Errors
    /// If there is no such code.
    pub fn of_workload(name: &str, catalog: Catalog) -> Result<Self, InputError> {
        let name = name.trim().to_ascii_lowercase();
        // It tells how many axes the code usually has.
        let grid = Plan::from_toml(&Workload::starter(&name)?)?.workload.rules().grid();
        let keys = Keys::from_iter([("workload".into(), name.into()), ("grid".into(), grid.to_vec().into())]);
        Ok(Self { lacks_grid: true, ..Self::new(Plan::from_keys(keys)?, catalog) })
    }

    /// Adds the warnings that reading the plan's file gave.
    #[must_use]
    pub fn with_file_warnings(mut self, file_warnings: Vec<String>) -> Self {
        self.warnings.extend(file_warnings.iter().cloned());
        Self { file_warnings, ..self }
    }

    /// Adds the warnings that a link brought from its sender's file.
    #[must_use]
    pub fn with_senders_warnings(mut self, file_warnings: Vec<String>) -> Self {
        self.warnings.extend(file_warnings.iter().map(|warning| format!("In the sender's file: {warning}")));
        Self { file_warnings, ..self }
    }

    /// The same with keys changed, as in [`Plan::with`]. The key [`NODES`] sets `gpus` to fill so many nodes.
    ///
    /// # Errors
    /// Names the key that is unknown, missing or wrong.
    pub fn with<K: AsRef<str>, V: AsRef<str>>(
        &self,
        changes: impl IntoIterator<Item = (K, V)>,
    ) -> Result<Self, InputError> {
        let changes = Vec::from_iter(changes);
        let changes = Vec::from_iter(changes.iter().map(|(key, text)| (key.as_ref().trim(), text.as_ref().trim())));
        let given = |wanted: &str| changes.iter().rfind(|(key, _)| *key == wanted).map(|&(_, text)| text);
        let has_own_nodes = self.plan.workload.parameters().iter().any(|parameter| parameter.name == NODES);
        let is_plans = |(key, _): &&(&str, &str)| has_own_nodes || *key != NODES;
        let mut plan = self.plan.with(changes.iter().filter(is_plans).copied())?;
        given("margin").into_iter().try_for_each(check_margin)?;
        match given("grid") {
            None if self.lacks_grid => {
                return Err(InputError::new("with no file, give the grid too, like 1024^3").at_key("grid"));
            }
            Some(text) if !self.lacks_grid => check_axes(&self.plan, &plan, text)?,
            _ => {}
        }
        // Neither a code's own input nor its name states a count, so its layout gives one, as it would in a plan.
        let states_count = !self.lacks_grid && self.file.as_ref().is_none_or(|file| file.is_plan);
        match (given(NODES).filter(|text| !has_own_nodes && !text.is_empty()), given("gpus")) {
            (Some(_), Some(_)) => return Err(InputError::new("give `nodes` or `gpus`, not both").at_key(NODES)),
            (Some(nodes), None) => {
                plan.run.gpus = ranks_on(nodes, &plan).map_err(|error| error.at_key(NODES))?;
                plan.check()?;
            }
            (None, None) if !states_count => plan.run.gpus = plan.workload.rules().ranks().unwrap_or(plan.run.gpus),
            (None, _) => {}
        }
        // A link's figures give way to a profile that the user names.
        let names_profile = given("profile").is_some_and(|id| !id.is_empty());
        let overrides = self.overrides.clone().filter(|overrides| !names_profile || overrides.is_probed());
        let limits =
            |plan: &Plan| [("capacity", plan.target.capacity.clone()), ("host_memory", plan.run.host_memory.clone())];
        let dropped = limits(&self.plan).into_iter().zip(limits(&plan)).filter_map(|((key, old), (_, new))| {
            let old = String::from(old.filter(|_| new.is_none() && given(key).is_none())?);
            Some(format!(
                "The plan's `{key}` of {old} was for another machine, and is dropped. Set it again if it still holds."
            ))
        });
        let warnings = self.warnings.iter().cloned().chain(dropped).collect();
        Ok(Self { plan, overrides, warnings, lacks_grid: false, ..self.clone() })
    }

    /// The plan's estimate, with the file's warnings first.
    ///
    /// # Errors
    /// As [`crate::estimate()`], with the place in the file.
    pub fn estimate(&self) -> Result<Estimate, InputError> {
        let estimate = crate::estimate(&self.plan, &self.catalog, self.overrides.as_ref());
        Ok(self.with_remarks(estimate.map_err(|error| self.locate(error))?))
    }

    /// `estimate`, with what reading and probing gave cause to say.
    pub fn with_remarks(&self, mut estimate: Estimate) -> Estimate {
        estimate.warnings.splice(..0, self.warnings.iter().cloned());
        estimate.notes.extend(self.notes.iter().cloned());
        estimate
    }

    /// The address of the link to `plan`, or why it cannot have one. Nothing, without a [`Loaded::page`].
    pub fn link(&self, plan: &Plan, estimate: &Estimate) -> Option<Result<String, InputError>> {
        let page = self.page.as_ref()?;
        Some(
            Link { sweep: self.sweep.clone(), ..Link::new(plan, estimate) }
                .with_file_warnings(&self.file_warnings)
                .url(page),
        )
    }

    /// The address of the link to `plan`, if it has one.
    pub fn url(&self, plan: &Plan, estimate: &Estimate) -> Option<String> {
        self.link(plan, estimate)?.ok()
    }

    /// Says where in the plan's file a formula failed.
    pub(crate) fn locate(&self, error: InputError) -> InputError {
        let is_as_written = |key: &str| {
            let table = key.split('.').next().unwrap_or(key);
            self.plan.keys().get(table) == self.unchanged.keys().get(table)
        };
        match self.file.as_ref().filter(|file| file.is_plan && error.key.as_deref().is_some_and(is_as_written)) {
            Some(file) => error.located_in(&String::from_utf8_lossy(&file.bytes)).in_file(&file.name),
            None => error,
        }
    }
}

/// A forgotten axis makes any run fit, so a grid loses one only where `^1` marks each length that is left.
///
/// # Errors
/// If the `typed` grid took an axis from the plan `before` and does not say so, or added one that its formulas ignore.
pub fn check_axes(before: &Plan, after: &Plan, typed: &str) -> Result<(), InputError> {
    let rules = after.workload.rules();
    let [before, after] = [before, after].map(|plan| plan.workload.rules().grid());
    let is_ignored = |axis: usize| after[axis] > 1 && !rules.uses_axis(axis);
    if (before.len()..after.len()).any(is_ignored) && (0..after.len()).any(|axis| rules.uses_axis(axis)) {
        let message = format!("{after} has more axes than the plan's {before}, and no formula would count them");
        return Err(InputError::new(message).at_key("grid"));
    }
    if after.len() >= before.len() || typed.matches("^1").count() == after.len() {
        return Ok(());
    }
    let marked = Vec::from_iter(after.iter().map(|length| format!("{length}^1"))).join("x");
    let (axes, wanted) = (after.len(), before.len());
    let message = format!(
        "{after} has fewer axes than the plan's {before}; give {wanted} lengths, or write `{marked}` if you mean {axes}"
    );
    Err(InputError::new(message).at_key("grid"))
}

/// A margin of 0.1 that is meant as a tenth would leave almost nothing free.
fn check_margin(typed: &str) -> Result<(), InputError> {
    match typed.parse::<f64>() {
        Ok(share) if share > 0.0 && share < 1.0 => {
            let percent = (share * 1e6).round() / 1e4;
            let message = format!("a margin is a percentage; write `{percent}`, or `{typed}%` if you mean so little");
            Err(InputError::new(message).at_key("margin"))
        }
        _ => Ok(()),
    }
}

/// The ranks that fill the `nodes` that a user typed.
fn ranks_on(nodes: &str, plan: &Plan) -> Result<u32, InputError> {
    let nodes = ValueKind::Integer.read(nodes)?.as_u64().filter(|&nodes| nodes > 0);
    let nodes = nodes.ok_or_else(|| InputError::new("the node count must be at least 1"))?;
    let cards = plan.target.node_size();
    let cards =
        cards.ok_or_else(|| InputError::new("say how many GPUs a node has, with `cluster` or `gpus_per_node`"))?;
    let each = u64::from(cards) * u64::from(plan.run.ranks_per_gpu.unwrap_or(1));
    Ok(limits::GPUS.check(nodes.saturating_mul(each))? as u32)
}
