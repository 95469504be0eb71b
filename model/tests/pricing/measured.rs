//! The bundled profiles against measurements. No table was learned from them, but cuFFTMp's rule was fitted to its rows.

use gridroom_model::{
    Bytes, Catalog, Evidence,
    evidence::KnownSize,
    fft::{FftPlan, Shape, WorkArea},
    plan::Target,
    work_area,
};
use serde_json::Value;

use crate::{estimate, plan};

const STEP: Bytes = Bytes::mib(2);
/// What the card holds beyond NVML's figure for the process.
const OUTSIDE_THE_PROCESS: Bytes = Bytes::new(9_240_576);

fn rows(text: &str) -> impl Iterator<Item = (Shape, Value)> {
    text.lines().map(|line| (serde_json::from_str(line).unwrap(), serde_json::from_str(line).unwrap()))
}

fn predict(plan: FftPlan, card: &str, cufft: Option<&str>) -> Option<KnownSize> {
    let target =
        Target { card: Some(card.into()), cufft: cufft.map(|text| text.parse().unwrap()), ..Target::default() };
    match work_area(&plan, &target, &Catalog::bundled()).unwrap().area {
        WorkArea::Needs(known_size) => Some(known_size),
        WorkArea::Refused => None,
    }
}

fn size(value: &Value) -> Option<Bytes> {
    value.as_u64().map(Bytes::new)
}

#[test]
fn work_areas_and_refusals_are_predicted_under_each_release() {
    for (shape, row) in rows(include_str!("fixtures/work-areas.jsonl")) {
        for (card, cufft, column) in [("h100-80gb", "12.0.0", 0), ("h200", "12.0.0", 0), ("h200", "11.0.2", 1)] {
            match (predict(FftPlan::Cufft(shape), card, Some(cufft)), size(&row["work"][column])) {
                (Some(known_size), Some(work)) => {
                    assert!(known_size.span.expected().distance(work) <= STEP, "{cufft} {row}: {known_size:?}")
                }
                (predicted, work) => assert_eq!((predicted, work), (None, None), "{cufft} {row}"),
            }
        }
    }
}

#[test]
fn every_release_from_cuda_12_0_on_agrees_with_its_table() {
    let (names, plans) = include_str!("fixtures/releases.jsonl").split_once('\n').unwrap();
    let plans: Vec<_> = rows(plans).collect();
    for (column, cufft) in serde_json::from_str::<Vec<&str>>(names).unwrap().into_iter().enumerate() {
        let (mut right, mut above) = (0, 0);
        for (shape, row) in &plans {
            let changes: Vec<(usize, Option<Bytes>)> = serde_json::from_value(row["work"].clone()).unwrap();
            let work = changes.iter().rfind(|(from, _)| *from <= column).unwrap().1;
            match (predict(FftPlan::Cufft(*shape), "h100-80gb", Some(cufft)), work) {
                (Some(KnownSize { span, .. }), Some(work)) => {
                    right += usize::from(span.expected().distance(work) <= STEP);
                    above += usize::from(work > span.high() + STEP);
                }
                (predicted, work) => right += usize::from(predicted.is_none() && work.is_none()),
            }
            let open = predict(FftPlan::Cufft(*shape), "h100-80gb", None).unwrap().span;
            above += usize::from(work > Some(open.high() + STEP));
        }
        println!("cuFFT {cufft}: {right} of {} within 2 MiB or rightly refused, {above} above high", plans.len());
        let is_borrowed = ["11.0.0", "11.0.1"].contains(&cufft);
        assert!(above == 0 && (is_borrowed || right == plans.len()), "cuFFT {cufft}");
    }
}

#[test]
fn an_unset_or_unmeasured_release_covers_every_measured_one() {
    for (shape, row) in rows(include_str!("fixtures/work-areas.jsonl")) {
        let Some(newest) = size(&row["work"][0]) else { continue };
        let largest = newest.max(size(&row["work"][1]).unwrap_or_default());
        for (card, cufft) in [("h100-80gb", None), ("h100-80gb", Some("11.1.0"))] {
            let Some(KnownSize { span, evidence }) = predict(FftPlan::Cufft(shape), card, cufft) else { continue };
            assert!(largest <= span.high() + STEP, "{card} {row}: {span:?}");
            assert!(cufft.is_none() || evidence == Evidence::Bounded);
            // Only a release outside the measured ones may lack a kernel for an ordinary length.
            let spare = shape.spectrum() * if cufft.is_none() { 4 } else { 2 };
            assert!(span.high() <= largest + spare + STEP, "{card} {row} is too wide to act on: {span:?}");
        }
    }
}

/// This is the rule for borrowing. What real A100s took is in `cards`.
#[test]
fn a_card_of_another_architecture_is_allowed_at_least_what_an_h100_took() {
    for (shape, row) in rows(include_str!("fixtures/work-areas.jsonl")) {
        let Some(taken) = size(&row["work"][0]).max(size(&row["work"][1])) else { continue };
        let KnownSize { span, evidence } = predict(FftPlan::Cufft(shape), "a100-40gb", Some("12.0.0")).unwrap();
        assert!(evidence == Evidence::Bounded && taken <= span.high() + STEP, "{row}: {span:?}");
        let is_made_by_both = size(&row["work"][0]).and(size(&row["work"][1])).is_some();
        assert!(!is_made_by_both || span.high() <= taken + shape.spectrum() * 2 + STEP, "{row} is too wide: {span:?}");
    }
}

#[test]
fn the_cases_from_the_field_lie_in_a_range_of_a_few_kilobytes() {
    for (shape, row) in rows(include_str!("fixtures/field-cases.jsonl")) {
        let span = predict(FftPlan::Cufft(shape), "h100-80gb", Some("12.0.0")).unwrap().span;
        assert!(span.contains(size(&row["work"]).unwrap()) && span.width() < Bytes::new(8192), "{row}: {span:?}");
    }
}

#[test]
fn cufftmps_rule_still_gives_the_work_areas_that_it_was_fitted_to() {
    let (mut plans, mut close) = (0, 0);
    for (shape, row) in rows(include_str!("fixtures/cufftmp-work-areas.jsonl")) {
        let plan = FftPlan::Cufftmp(shape, row["ranks"].as_u64().unwrap() as u32);
        let work = size(&row["work"]).unwrap();
        let Some(KnownSize { span, .. }) = predict(plan, "h100-80gb", row["cufft"].as_str()) else {
            assert!(plan.slab() > Bytes::mib(16_000), "{row} is refused");
            continue;
        };
        assert!(work <= span.high() + STEP, "{row}: {span:?}");
        plans += 1;
        close += u32::from(span.expected().distance(work) <= STEP);
    }
    println!("cuFFTMp: {close} of {plans} work areas within 2 MiB");
    assert!(close * 100 >= plans * 95, "{close} of {plans}");
}

#[test]
fn cufftmp_footprints_climb_the_staircase() {
    for line in include_str!("fixtures/cufftmp-footprints.jsonl").lines() {
        let row: Value = serde_json::from_str(line).unwrap();
        let keys = format!(
            "cuda=13.0 array.u.count=0 gpus={} nccl={} precision={}",
            row["ranks"], row["nccl"], row["precision"]
        );
        let estimate = estimate(&plan(&row["n"].to_string(), "transform='r2c' library='cufftmp'", &keys));
        let predicted = estimate.total.expected() - estimate.line("mpi").map_or(Bytes::ZERO, |line| line.bytes);
        let measured = size(&row["end"]).unwrap() + OUTSIDE_THE_PROCESS;
        assert!(predicted.distance(measured) <= Bytes::mib(32), "{row}: {predicted}");
    }
}
