//! x3d2's `input.x3d` as a plan.

mod findings;
mod schema;
mod variables;
mod write;

use serde_json::Value;

use super::ReadPlan;
use crate::{
    InputError, Plan,
    error::{nearest, quote},
    keys::Keys,
    workload::x3d2::{
        Boundary, CASES, Integrator, Model, Output, Poisson, Stretching, Switch, UNNAMED, check_case_name,
    },
};
use schema::{BOUNDARY_KEYS, DOMAIN, PLAIN_KEYS, SOLVER, STRETCHING_KEYS};
use variables::{Element, Variables};
pub(super) use write::rewrite;

/// What one end of an axis can be.
const BOUNDARIES: &[&str] = &[Boundary::Periodic.name(), Boundary::Dirichlet.name(), Boundary::Neumann.name()];

pub(super) fn read(text: &str) -> Result<ReadPlan, InputError> {
    let mut reader = X3d2Reader { file: Variables::read(text)?, keys: Keys::new() };
    reader.set("workload", "x3d2");
    reader.read_domain()?;
    reader.read_solver()?;
    reader.read_outputs();
    let X3d2Reader { file, mut keys } = reader;
    keys.extend(file.findings.keys());
    let plan = Plan::from_keys(keys).map_err(|error| {
        let key = error.key.as_deref().and_then(|path| path.split('.').next());
        let key = key.map(|key| if key == "grid" { "dims_global" } else { key }).unwrap_or_default().to_owned();
        match file.all(&key).iter().flatten().next() {
            Some(element) => error.at_key(key).at_line(element.token.line),
            None => error,
        }
    })?;
    Ok(ReadPlan { plan, warnings: file.findings.into_warnings() })
}

/// Whether `name` is one of x3d2's groups, or a slip for one.
pub(super) fn is_group(name: &str) -> bool {
    schema::GROUPS
        .iter()
        .any(|group| group.name.eq_ignore_ascii_case(name) || crate::spelling::is_slip(name, group.name))
}

struct X3d2Reader<'a> {
    file: Variables<'a>,
    keys: Keys,
}

impl<'a> X3d2Reader<'a> {
    fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.keys.insert(key.into(), value.into());
    }

    fn line_of(&self, group: &str) -> u32 {
        self.file.groups.get(group).map_or(1, |&(line, _)| line)
    }

    /// A variable that has no default, so that the solver would run on whatever its memory held.
    fn required(&self, group: &str, key: &str, length: usize) -> Result<Vec<Element<'a>>, InputError> {
        let elements: Vec<_> = self.file.all(key).iter().flatten().cloned().collect();
        if elements.len() == length {
            return Ok(elements);
        }
        if let Some(first) = elements.first() {
            let message = format!("it needs {length} values and has {}", elements.len());
            return Err(InputError::new(message).at_key(key).at_line(first.token.line));
        }
        // A slip in its name or a stray `/` has been warned of, and is the cause.
        let named = format!("`{key}`");
        Err(match self.file.findings.warnings.iter().find(|(_, warning)| warning.contains(&named)) {
            Some((line, warning)) => InputError::new(warning).at_line(*line),
            None => InputError::new(format!("&{group} does not set `{key}`, which has no default"))
                .at_line(self.line_of(group)),
        })
    }

    fn read_domain(&mut self) -> Result<(), InputError> {
        for (key, plan_key) in [("dims_global", "grid"), ("nproc_dir", "nproc_dir")] {
            let elements = self.required(DOMAIN, key, 3)?;
            if let Some(Element { value, token, .. }) = elements.iter().find(|each| each.value.as_i64() < Some(1)) {
                return Err(InputError::new(format!("{value} is not a positive number"))
                    .at_key(key)
                    .at_line(token.line));
            }
            self.set(plan_key, elements.into_iter().map(|element| element.value).collect::<Value>());
        }
        for key in BOUNDARY_KEYS {
            let ends = self.required(DOMAIN, key, 2)?;
            let (low, high) = (word(key, &ends[0], BOUNDARIES)?, word(key, &ends[1], BOUNDARIES)?);
            if low != high && [low, high].contains(&"periodic") {
                let message = "x3d2 stops when only one end of an axis is periodic";
                return Err(InputError::new(message).at_key(key).at_line(ends[0].token.line));
            }
            self.set(key, if low == high { low.to_owned() } else { format!("{low},{high}") });
        }
        for (axis, key) in STRETCHING_KEYS.into_iter().enumerate() {
            match self.file.get("stretching", axis) {
                Some(Element { value, token, .. }) if value == "both-ends" => {
                    let message = "`both-ends` is an old name; today's x3d2 needs `top-bottom`";
                    self.file.findings.unknown("both-ends", token.line, message.into());
                    self.set(key, "top-bottom");
                }
                Some(element) => self.set(key, word("stretching", element, Stretching::WORDS)?),
                // Between walls a plan without the key is not sure of it, and a file is.
                None if key == "stretching" && self.keys["BC_y"] != "periodic" => self.set(key, "uniform"),
                None => {}
            }
        }
        self.check_case()
    }

    fn check_case(&mut self) -> Result<(), InputError> {
        let Some(name) = self.file.get("flow_case_name", 0) else {
            self.set("flow_case_name", UNNAMED);
            return Ok(());
        };
        let text = name.value.as_str().unwrap_or_default();
        if CASES.iter().any(|case| case.eq_ignore_ascii_case(text)) {
            return word("flow_case_name", name, CASES).map(drop);
        }
        check_case_name(text).map_err(|error| error.at_key("flow_case_name").at_line(name.token.line))
    }

    fn read_solver(&mut self) -> Result<(), InputError> {
        self.required(SOLVER, "time_intg", 1)?;
        for (key, words) in
            [("time_intg", Integrator::WORDS), ("poisson_solver_type", Poisson::WORDS), ("model", Model::WORDS)]
        {
            self.file.get(key, 0).map(|element| word(key, element, words)).transpose()?;
        }
        for key in PLAIN_KEYS {
            if let Some(element) = self.file.get(key, 0) {
                self.set(key, element.value.clone());
            }
        }
        let is_on = |option: &&str| self.file.get(option, 0).is_some_and(|element| element.value == true);
        let options: Vec<_> = Switch::WORDS.iter().copied().filter(is_on).collect();
        if !options.is_empty() {
            self.set("options", options);
        }
        Ok(())
    }

    fn read_outputs(&mut self) {
        let stride = self.file.all("output_stride").iter();
        let stride: Vec<_> = stride.map(|each| each.as_ref().map_or(1.into(), |each| each.value.clone())).collect();
        if !stride.is_empty() {
            self.set("output_stride", stride);
        }
        let listed: Vec<_> = self.file.all("output_fields").iter().flatten().cloned().collect();
        let mut outputs = Vec::new();
        for Element { value, token, .. } in &listed {
            let name = value.as_str().unwrap_or_default();
            if Output::WORDS.contains(&name) {
                outputs.push(name);
            } else if !name.is_empty() {
                let hint = nearest(name, Output::WORDS.iter().copied())
                    .map_or(String::new(), |near| format!("; write '{near}'"));
                let message = format!("x3d2 silently ignores the output field {}{hint}", quote(name));
                self.file.findings.ignored(name, token.line, message);
            }
        }
        if outputs.is_empty() {
            return;
        }
        if self.keys.get("snapshot_freq").and_then(Value::as_i64) < Some(1) {
            self.file
                .findings
                .warn(listed[0].token.line, "output_fields does nothing until snapshot_freq is above 0".into());
        }
        self.set("output_fields", outputs);
    }
}

/// The one of `words` that a string is. The solver compares them letter for letter.
fn word(key: &str, element: &Element, words: &[&'static str]) -> Result<&'static str, InputError> {
    let text = element.value.as_str().unwrap_or_default();
    let error = match words.iter().find(|word| word.eq_ignore_ascii_case(text)) {
        Some(&word) if word == text => return Ok(word),
        Some(word) => {
            InputError::new(format!("x3d2 stops on '{text}', since its strings are case-sensitive; write '{word}'"))
        }
        None => InputError::unknown("value", text, words.iter().copied()),
    };
    Err(error.at_key(key).at_line(element.token.line))
}
