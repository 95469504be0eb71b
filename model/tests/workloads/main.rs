//! The workloads against recorded runs of the real codes, and the readers against files as people write them.
//! `fixtures/README.md` says where the records come from.

#![allow(clippy::unwrap_used)]

mod accuracy;
mod assumptions;
mod awkward;
mod custom;
mod described_x3d2;
mod descriptions;
mod dtfft;
mod every;
mod feat3;
mod half;
mod hila;
mod keys;
mod misread;
mod namelist;
mod parameters;
mod plans;
mod ranks;
mod rewrite;
mod shipped;
mod slips;
mod x3d2;

use std::sync::LazyLock;

use gridroom_model::{Catalog, Estimate, InputError, Plan, Verdict, demand::Job};
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

static CATALOG: LazyLock<Catalog> = LazyLock::new(Catalog::bundled);

fn estimate(plan: &Plan) -> Estimate {
    gridroom_model::estimate(plan, &CATALOG, None).unwrap()
}

fn requested(estimate: &Estimate, id: &str) -> u64 {
    estimate.line(id).unwrap_or_else(|| panic!("no line {id}: {:?}", estimate.reason)).requested.get()
}

/// A plan from `key=value` words, as `--set` takes them.
fn plan(workload: &str, keys: &str) -> Plan {
    with(&Plan::from_toml(&format!("workload = '{workload}'\ngrid = [64, 64, 64]")).unwrap(), keys)
}

fn with(plan: &Plan, keys: &str) -> Plan {
    try_with(plan, keys).unwrap()
}

fn try_with(plan: &Plan, keys: &str) -> Result<Plan, InputError> {
    plan.with(keys.split_whitespace().map(|word| word.split_once('=').unwrap()))
}

fn job(plan: &Plan) -> Job {
    plan.workload.rules().job(&plan.run).unwrap()
}

/// The rule under which the workload refuses `plan`.
fn refusal(plan: &Plan) -> Option<&'static str> {
    plan.workload.rules().job(&plan.run).err().map(|refusal| &*refusal.rule.into_owned().leak())
}

/// The ids of the plan's risks. With any, it must not fit.
#[track_caller]
fn risks(plan: &Plan) -> Vec<String> {
    let estimate = estimate(plan);
    assert!(estimate.risks.is_empty() || estimate.verdict != Verdict::Fits, "{:?}", estimate.risks);
    estimate.risks.into_iter().map(|risk| risk.id.into()).collect()
}

fn rows(lines: &str) -> Vec<Value> {
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn numbers(list: &Value) -> Vec<u64> {
    list.as_array().unwrap().iter().map(|number| number.as_u64().unwrap()).collect()
}

#[track_caller]
fn assert_says(texts: &[String], parts: &[&str]) {
    assert!(texts.iter().any(|text| parts.iter().all(|part| text.contains(part))), "{parts:?} is not in {texts:#?}");
}

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
