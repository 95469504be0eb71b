//! Pricing, the bundled profiles and links. `fixtures/README.md` says where the measurements come from.

#![allow(clippy::unwrap_used)]

mod allocators;
mod amd;
mod cards;
mod communication;
mod fixed_costs;
mod heap;
mod host;
mod links;
mod measured;
mod pools;
mod profiles;
mod properties;
mod releases;
mod verdicts;

use gridroom_model::{
    Catalog, Estimate, Grid, InputError, Plan, Profile, ProfileFile, Span,
    evidence::KnownSize,
    fft::{FftPlan, Shape, WorkArea},
    profile::{Cufftmp, CufftmpCosts},
    risk,
};

/// A `custom` plan with one real array of `grid`, the given `[[fft]]` keys, and `key=value` changes.
fn plan(grid: &str, fft: &str, keys: &str) -> Plan {
    let fft = if fft.is_empty() { String::new() } else { format!("[[fft]]\n{}", fft.replace(' ', "\n")) };
    let text = format!("workload = 'custom'\ngrid = '{grid}'\n[[array]]\nname = 'u'\nkind = 'real'\n{fft}");
    with(&Plan::from_toml(&text).unwrap(), keys)
}

/// A `custom` plan of these `[[array]]` and `[[fft]]` entries.
fn described(entries: &str, keys: &str) -> Plan {
    with(&Plan::from_toml(&format!("workload = 'custom'\ngrid = [75, 75, 200]\n{entries}")).unwrap(), keys)
}

fn with(plan: &Plan, keys: &str) -> Plan {
    try_with(plan, keys).unwrap()
}

fn try_with(plan: &Plan, keys: &str) -> Result<Plan, InputError> {
    plan.with(keys.split_whitespace().map(|word| word.split_once('=').unwrap()))
}

fn line(estimate: &Estimate, id: &str) -> Span {
    let line = estimate.line(id).unwrap_or_else(|| panic!("no line `{id}` in {:?}", estimate.lines));
    Span::new(line.low, line.bytes, line.high)
}

fn risks(estimate: &Estimate) -> Vec<&str> {
    risk::ids(&estimate.risks)
}

/// The work area of `TYPE LENGTHS BATCH` on the target that `keys` give.
fn work_area(fft: &str, keys: &str) -> KnownSize {
    let [kind, lengths, batch] = fft.split(' ').collect::<Vec<_>>()[..] else { panic!("{fft}") };
    let shape = Shape::new(&lengths.parse::<Grid>().unwrap(), batch.parse().unwrap(), kind.parse().unwrap()).unwrap();
    let target = plan("8^3", "", keys).target;
    match gridroom_model::work_area(&FftPlan::Cufft(shape), &target, &Catalog::bundled()).unwrap().area {
        WorkArea::Needs(known_size) => known_size,
        WorkArea::Refused => panic!("{fft} is refused under {keys}"),
    }
}

fn estimate(plan: &Plan) -> Estimate {
    estimate_in(&Catalog::bundled(), plan)
}

fn estimate_in(catalog: &Catalog, plan: &Plan) -> Estimate {
    gridroom_model::estimate(plan, catalog, None).unwrap()
}

fn cufftmp_costs(profile: &mut Profile) -> &mut CufftmpCosts {
    let Cufftmp::Measured(costs) = &mut profile.libraries[0].cufftmp else { panic!("cuFFTMp was measured") };
    costs
}

/// The bundled profile that a plan with no card and no version is priced with.
fn usual_profile() -> ProfileFile {
    Catalog::bundled().profile(&estimate(&plan("8", "", "")).basis.profile).unwrap().clone()
}

/// The bundled catalogue, and an altered copy of [`usual_profile`] that was measured later.
fn catalog_with(alter: impl FnOnce(&mut Profile)) -> (Catalog, ProfileFile) {
    let usual = usual_profile();
    let (mut profile, mut record) = (usual.profile().clone(), usual.record().clone());
    alter(&mut profile);
    record.measured_at = "2099-01-01T00:00:00Z".into();
    let file = ProfileFile::new(profile, record).unwrap();
    let mut catalog = Catalog::bundled();
    catalog.add(file.clone());
    (catalog, file)
}
