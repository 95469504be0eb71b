//! Works a description out for each choice that the plan leaves open, and each kind of rank.

use serde_json::Value;

use super::{
    Parameter, Settings,
    description::{BUILT_IN, PROCESS_GRID},
    entries::Entries,
    fft::FftEntry,
    parameter::number,
    rule::add_new,
    share::{self, Share},
};
use crate::{
    InputError, Risk,
    demand::{Job, Layout, Refusal},
    formula::{Evaluator, Formula, Number},
    limits,
    run::Run,
    workload::phase,
};

/// A parameter that has no value, with its place among the formulas' inputs.
type Open<'a> = (usize, &'a Parameter);

impl Settings {
    pub(super) fn work_out(&self, run: &Run) -> Result<Job, Refusal> {
        let open: Vec<_> = self.open().collect();
        let (mut job, mut refused, mut has_entries) = (Job::default(), None, false);
        let mut evaluator = self.evaluator(run);
        for choice in 0..combinations(&open)? {
            let chosen = || {
                open.iter().scan(choice as usize, |rest, (input, parameter)| {
                    let value = &parameter.choices[*rest % parameter.choices.len()];
                    *rest /= parameter.choices.len();
                    Some((*input, *parameter, value))
                })
            };
            chosen()
                .for_each(|(input, _, value)| evaluator.set_input(input, number(value, &self.description.formulas)));
            let before = job.ranks.len();
            match self.add_ranks(&mut job, &mut evaluator, run) {
                Ok(takes_memory) => {
                    has_entries |= takes_memory;
                    job.ranks[before..].iter_mut().for_each(|demand| demand.choice = choice);
                }
                Err(refusal) if refusal.fault.is_some() => return Err(refusal),
                Err(refusal) => {
                    job.ranks.truncate(before);
                    let values = chosen().map(|(_, open, value)| format!("{} = {}", open.name, Parameter::text(value)));
                    refused.get_or_insert((values.collect::<Vec<_>>().join(", "), refusal));
                }
            }
        }
        job.open_keys = open.iter().map(|(_, parameter)| parameter.name.clone()).collect();
        match refused {
            Some((_, refusal)) if job.ranks.is_empty() => return Err(refusal),
            Some((values, Refusal { reason, .. })) => {
                let risk = Risk::new("refused_choice", format!("With {values} the run is refused. {reason}"));
                job.risks.push(risk.settled_by(job.open_keys[0].clone()));
            }
            None => {}
        }
        if !has_entries {
            let message = "No `[[array]]` or `[[fft]]` takes any GPU memory, so nothing of the grid's is counted.";
            job.risks.insert(0, Risk::new("no_entries", message).settled_by("array"));
        }
        job.risks.extend(self.description.phase_slip.clone().into_iter().chain(self.unused_axis()));
        job.notes.extend(self.description.written.about.clone());
        job.effort = evaluator.effort;
        Ok(job)
    }

    /// The risk that formulas for a plane or a box are given a grid of more axes.
    fn unused_axis(&self) -> Option<Risk> {
        let last = self.description.used_axes.iter().rposition(|&is_used| is_used)?;
        let is_plane_or_box = last > 0 && self.description.used_axes[..last].iter().all(|&is_used| is_used);
        let axis = (last + 1..self.grid.len()).find(|&axis| is_plane_or_box && self.grid[axis] > 1)?;
        let message =
            format!("No formula uses `{}`, so its {} points are not counted.", BUILT_IN[axis], self.grid[axis]);
        Some(Risk::new("unused_axis", message).settled_by("grid"))
    }

    /// An evaluator with each open parameter at its first choice.
    pub(super) fn evaluator(&self, run: &Run) -> Evaluator<'_> {
        let formulas = &self.description.formulas;
        let lengths = (0..4).map(|axis| self.grid.get(axis).copied().unwrap_or(1));
        let built_in = lengths.chain([run.gpus.into(), run.precision.real().get()]).chain(PROCESS_GRID.map(|_| 1));
        let own = self.parameters().iter().map(|parameter| {
            self.value_of(parameter).or(parameter.choices.first()).map_or(0, |value| number(value, formulas))
        });
        Evaluator::new(formulas, built_in.map(Number::from).chain(own).collect())
    }

    pub(super) fn value_of<'a>(&'a self, parameter: &'a Parameter) -> Option<&'a Value> {
        self.values.get(&parameter.name).or(parameter.default.as_ref())
    }

    fn open(&self) -> impl Iterator<Item = Open<'_>> {
        (BUILT_IN.len()..).zip(self.parameters()).filter(|(_, parameter)| self.value_of(parameter).is_none())
    }

    /// Whether gridroom splits the grid, by the description or by the plan's own process grid.
    fn is_split(&self) -> bool {
        self.description.is_split || self.process_grid.is_some()
    }

    /// Ranks along each axis, which the formulas can read from then on.
    fn parts(&self, evaluator: &mut Evaluator, ranks: u32) -> Result<Vec<u64>, Refusal> {
        let description = &self.description;
        if !self.is_split() {
            return Ok(vec![1; self.grid.len()]);
        }
        let worked_out =
            description.process_grid.as_ref().map(|all| all.iter().map(|&along| evaluator.amount(along)).collect());
        let given = self.process_grid.clone().or(worked_out.transpose()?);
        let parts = share::parts(&self.grid, given, description.written.split(), ranks)?;
        PROCESS_GRID.zip(&parts).for_each(|(input, &along)| evaluator.set_input(input, along.into()));
        Ok(parts)
    }

    /// Gives whether an entry takes memory on some rank's card.
    fn add_ranks(&self, job: &mut Job, evaluator: &mut Evaluator, run: &Run) -> Result<bool, Refusal> {
        let description = &*self.description;
        let parts = self.parts(evaluator, run.gpus)?;
        let repeats =
            description.arrays.iter().map(|array| array.repeat).chain(description.ffts.iter().map(|fft| fft.repeat));
        // One that cannot be worked out may be what a rule refuses.
        let levels = repeats.flatten().filter_map(|repeat| self.levels(Some(repeat), evaluator).ok()).max();
        let ranks = evaluator.kinds_of_rank(run.gpus, levels.unwrap_or(1), &description.factors);
        let (ranks, is_first_alone) = ranks.map_err(|reason| Refusal::new(Refusal::TOO_MUCH, reason))?;
        let (mut outcomes, mut takes_memory) = (Job::default(), false);
        for rule in &description.rules {
            for &rank in &ranks {
                evaluator.set_rank(rank);
                check_effort(evaluator)?;
                if evaluator.holds(rule.condition)? {
                    rule.apply(&mut outcomes)?;
                    break;
                }
            }
        }
        let mut events = job.ranks.iter().map(|demand| demand.events.len() as u64 + 1).sum::<u64>();
        for &rank in &ranks {
            evaluator.set_rank(rank);
            let entries = self.entries(evaluator)?;
            takes_memory |= !entries.ffts.is_empty() || entries.arrays.iter().any(|array| array.takes_gpu_memory());
            let grouped = entries.grouped();
            let with_thinner = entries.ffts.iter().any(|fft| fft.is_local() && fft.follows_split());
            for local in share::extents(&self.grid, &parts, with_thinner) {
                let mut demand =
                    entries.demand(&grouped, &Share { grid: &self.grid, parts: &parts, local: &local }, run)?;
                if !self.is_split() {
                    demand.layout = Layout { process_grid: vec![run.gpus.into()], local: Vec::new() };
                }
                demand.is_alone = rank == 0 && is_first_alone;
                events += demand.events.len() as u64 + 1;
                limits::EVENTS.check(events).map_err(too_much)?;
                job.ranks.push(demand);
            }
            entries.risks(&self.grid, &parts, run).into_iter().for_each(|risk| add_new(&mut outcomes.risks, risk));
            phase::note(&grouped).into_iter().for_each(|note| add_new(&mut job.notes, note));
        }
        outcomes.risks.into_iter().for_each(|risk| add_new(&mut job.risks, risk));
        outcomes.warnings.into_iter().for_each(|warning| add_new(&mut job.warnings, warning));
        Ok(takes_memory)
    }

    /// The entries of the evaluator's rank, each as often as it repeats.
    fn entries(&self, evaluator: &mut Evaluator) -> Result<Entries<'_>, Refusal> {
        let description = &*self.description;
        let (mut arrays, mut ffts) = (Vec::with_capacity(description.arrays.len()), Vec::new());
        for array in &description.arrays {
            self.each_level(array.repeat, array.when, evaluator, |evaluator| {
                let array = array.try_map(|_, &formula| evaluator.amount(formula))?;
                array.check().map(|()| arrays.push(array))
            })?;
        }
        for fft in &description.ffts {
            self.each_level(fft.repeat, fft.when, evaluator, |evaluator| {
                let fft: FftEntry<u64> = fft.try_map(|_, &formula| evaluator.amount(formula))?;
                fft.check(self.grid.len()).map(|()| ffts.extend(Some(fft).filter(FftEntry::has_data)))
            })?;
        }
        let longer = if arrays.len() < ffts.len() { "fft" } else { "array" };
        limits::REPEATED_ENTRIES.check((arrays.len() + ffts.len()) as u64).map_err(|error| error.at_key(longer))?;
        let mut within = |formula: Option<Formula>, limit: limits::Limit| {
            let checked = |formula| {
                limit.check(evaluator.amount(formula)?).map_err(|error| description.formulas.locate(formula, error))
            };
            formula.map(checked).transpose()
        };
        Ok(Entries {
            description,
            pool: self.pool(),
            arrays,
            ffts,
            halo: within(description.halo, limits::AXIS_LENGTH)?,
            nccl_communicators: within(description.nccl_communicators, limits::ENTRIES)?.unwrap_or(0),
            stack_bytes: description.stack_bytes.map(|formula| evaluator.amount(formula)).transpose()?,
        })
    }

    fn levels(&self, repeat: Option<Formula>, evaluator: &mut Evaluator) -> Result<u64, InputError> {
        let Some(repeat) = repeat else { return Ok(1) };
        limits::LEVELS.check(evaluator.amount(repeat)?).map_err(|error| self.description.formulas.locate(repeat, error))
    }

    fn each_level(
        &self,
        repeat: Option<Formula>,
        when: Option<Formula>,
        evaluator: &mut Evaluator,
        mut add: impl FnMut(&mut Evaluator) -> Result<(), InputError>,
    ) -> Result<(), Refusal> {
        check_effort(evaluator)?;
        for level in 0..self.levels(repeat, evaluator)? {
            check_effort(evaluator)?;
            evaluator.set_level(level);
            if when.map_or(Ok(true), |when| evaluator.holds(when))? {
                add(evaluator)?;
            }
        }
        Ok(())
    }
}

fn check_effort(evaluator: &Evaluator) -> Result<u64, Refusal> {
    limits::FORMULA_STEPS.check(evaluator.effort).map_err(too_much)
}

fn too_much(error: InputError) -> Refusal {
    Refusal::new(Refusal::TOO_MUCH, format!("There is too much to price: {error}."))
}

fn combinations(open: &[Open]) -> Result<u64, InputError> {
    open.iter().try_fold(1, |count, (_, Parameter { name, choices, .. })| {
        if choices.is_empty() {
            return Err(InputError::new("this parameter has no default and no choices, so set it").at_key(name));
        }
        let too_many = |error: InputError| error.adding("set some of the parameters that have no default").at_key(name);
        limits::OPEN_CHOICES.check(count * choices.len() as u64).map_err(too_many)
    })
}
