//! The compiled part of the Python package. It takes keys as `--set` does, and answers in the commands' JSON.

#![cfg(feature = "extension")]
#![forbid(unsafe_code)]

use std::collections::BTreeMap;

use gridroom_model::{
    Catalog, FftReport, Grid, Link, Loaded, Precision, ProfileFile, cards,
    clusters::Cluster,
    fft::Shape,
    keys::{Keys, ValueKind, from_keys},
    limits,
    loaded::LOCAL_PAGE,
    plan::Target,
    search::{self, Answers},
    sweep::{Axis, Sweep},
    version::CudaVersion,
    wire,
};
use pyo3::{create_exception, exceptions::PyValueError, prelude::*};

create_exception!(gridroom, InputError, PyValueError, "Bad input. Its `key` and `line` say where, or are None.");

/// The model's error, on its way to Python.
struct Refused(gridroom_model::InputError);

impl From<gridroom_model::InputError> for Refused {
    fn from(error: gridroom_model::InputError) -> Self {
        Self(error)
    }
}

impl From<Refused> for PyErr {
    fn from(Refused(error): Refused) -> Self {
        let raised = InputError::new_err(error.to_string());
        Python::attach(|python| {
            let value = raised.value(python);
            value.setattr("key", error.key).and_then(|()| value.setattr("line", error.line))
        })
        .err()
        .unwrap_or(raised)
    }
}

type Changes = Vec<(String, String)>;

/// The bundled profiles and the user's own, and the keys that name the latter.
fn catalog(profile: Option<&[u8]>) -> Result<(Catalog, Changes), Refused> {
    let mut catalog = Catalog::bundled();
    let Some(bytes) = profile else { return Ok((catalog, Vec::new())) };
    let file = ProfileFile::from_json(&String::from_utf8_lossy(bytes)).map_err(|error| error.at_key("profile"))?;
    let card = cards::identify(&file.profile().device).id;
    let keys = vec![("card".into(), card), ("profile".into(), file.id().to_string())];
    catalog.add(file);
    Ok((catalog, keys))
}

/// A plan as it was read.
#[pyclass(frozen, module = "gridroom._native")]
struct Plan {
    loaded: Loaded,
    of_profile: Changes,
}

impl Plan {
    fn all(&self, changes: Changes) -> Changes {
        [self.of_profile.clone(), changes].concat()
    }
}

#[pymethods]
impl Plan {
    /// The file or link with these `contents`, or without any the workload with this `name`.
    #[new]
    fn new(name: &str, contents: Option<&[u8]>, profile: Option<&[u8]>, page: Option<String>) -> Result<Self, Refused> {
        let (catalog, of_profile) = catalog(profile)?;
        let mut loaded = match contents {
            Some(contents) => Loaded::read(name, contents, catalog),
            None => Loaded::of_workload(name, catalog),
        }?;
        loaded.page = page;
        Ok(Self { loaded, of_profile })
    }

    /// What one value of `key` lists, if it is a list.
    fn lists(&self, key: &str) -> Option<&'static str> {
        match self.loaded.plan.fields().find(|field| field.key == key)?.kind {
            ValueKind::Grid | ValueKind::Integers | ValueKind::Formulas => Some("numbers"),
            ValueKind::Words | ValueKind::Choices(_) => Some("words"),
            _ => None,
        }
    }

    fn estimate(&self, changes: Changes) -> Result<String, Refused> {
        let loaded = self.loaded.with(self.all(changes))?;
        let estimate = loaded.estimate()?;
        Ok(wire::write(&estimate.report(&loaded.plan, loaded.url(&loaded.plan, &estimate).as_deref())))
    }

    fn fit(&self, python: Python<'_>, changes: Changes, locked: Vec<i64>) -> Result<String, Refused> {
        python.detach(|| {
            let loaded = self.loaded.with(self.all(changes))?;
            let locks = search::locks(&locked, &loaded.plan)?;
            Ok(wire::write(&Answers::new(&loaded.search(&loaded.plan)?, locks, &loaded).report(&loaded)))
        })
    }

    fn sweep(
        &self,
        python: Python<'_>,
        changes: Changes,
        vary: Vec<(String, Vec<String>)>,
        cluster_files: BTreeMap<String, Vec<u8>>,
        fit: bool,
    ) -> PyResult<Vec<String>> {
        let axes = vary.into_iter().map(|(key, values)| Axis { key, values }).collect();
        let read = |name: &str| {
            let contents = cluster_files.get(name).map(|contents| String::from_utf8_lossy(contents));
            contents.map(|text| Cluster::from_toml(&text).map_err(|error| error.in_file(name))).transpose()
        };
        let sweep = Sweep::new(self.loaded.clone(), self.all(changes), axes, fit);
        let sweep = sweep.and_then(|sweep| sweep.reading_clusters(read)).map_err(Refused)?;
        let row =
            |index| python.check_signals().map(|()| python.detach(|| wire::write(&sweep.json(&sweep.row(index)))));
        (0..sweep.count()).map(row).collect()
    }
}

#[pyfunction]
fn work_area(lengths: &str, kind: &str, batch: &str, keys: Changes, profile: Option<&[u8]>) -> Result<String, Refused> {
    const KEYS: [&str; 5] = ["card", "profile", "cuda", "cufft", "precision"];
    let (catalog, of_profile) = catalog(profile)?;
    let mut given = Keys::new();
    for (key, text) in of_profile.into_iter().chain(keys).filter(|(_, text)| !text.is_empty()) {
        if !KEYS.contains(&key.as_str()) {
            Err(gridroom_model::InputError::unknown("key", &key, KEYS))?;
        }
        let kind = if key == "precision" { ValueKind::Choice(Precision::WORDS) } else { ValueKind::Text };
        given.insert(key, kind.read(&text)?);
    }
    let target: Target = from_keys(&given)?;
    target.cuda.map_or(Ok(()), CudaVersion::check).map_err(|error| error.at_key("cuda"))?;
    let width = given.contains_key("precision").then(|| from_keys::<gridroom_model::plan::Run>(&given)).transpose()?;
    let batch = ValueKind::Integer.read(batch).map_err(|error| error.at_key("batch"))?.as_u64().unwrap_or(0);
    let shape = Shape::new(&lengths.parse::<Grid>()?, batch, kind.parse()?)?;
    Ok(wire::write(&FftReport::new(shape, width.map(|run| run.precision), &target, &catalog)?))
}

/// The value of the key `cluster` for the file called `name`.
#[pyfunction]
fn cluster(name: &str, contents: &[u8]) -> Result<String, Refused> {
    Ok(Cluster::from_toml(&String::from_utf8_lossy(contents)).map_err(|error| error.in_file(name))?.as_setting())
}

#[pyfunction]
fn is_link(text: &str) -> bool {
    Link::is_meant(text)
}

#[pyfunction]
fn short_link(text: &str) -> Option<&str> {
    Link::short(text)
}

#[pymodule(name = "_native")]
fn native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let error = module.py().get_type::<InputError>();
    ["key", "line"].into_iter().try_for_each(|name| error.setattr(name, module.py().None()))?;
    module.add("InputError", error)?;
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add("LOCAL_PAGE", LOCAL_PAGE)?;
    module.add("RECORDING_BYTES", limits::RECORDING_BYTES.most)?;
    module.add("PROFILE_BYTES", limits::PROFILE_BYTES.most)?;
    module.add("CLUSTER_BYTES", limits::CLUSTER_BYTES.most)?;
    module.add("SWEEP_ROWS", limits::SWEEP_ROWS.most)?;
    module.add_class::<Plan>()?;
    module.add_function(wrap_pyfunction!(work_area, module)?)?;
    module.add_function(wrap_pyfunction!(cluster, module)?)?;
    module.add_function(wrap_pyfunction!(is_link, module)?)?;
    module.add_function(wrap_pyfunction!(short_link, module)?)
}
