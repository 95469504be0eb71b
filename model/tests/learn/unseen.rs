//! Habits of programs that small runs nearly hide. The truth at a large size is in the range, or there is a risk.

use gridroom_model::{
    Estimate, Verdict,
    fft::FftType,
    learn::{describe, learn},
    recording::Recording,
};

use super::{
    one_run::{priced, risks},
    stand_in::{Rank, record, record_text, share},
    synthetic::{SMALL, learned},
};

const GIB: u64 = 1 << 30;

fn slab(own: &Rank) -> u64 {
    own.n[0] * own.n[1] * share(own.n[2], own.ranks, own.rank)
}

fn fields(own: &mut Rank, count: u64) -> Vec<u64> {
    (0..count).map(|_| own.take("field", 8 * slab(own))).collect()
}

/// What is learned of `program`, with `changes`.
fn estimate(program: impl Fn(&mut Rank), changes: &str) -> Estimate {
    priced(&learned(&program, &SMALL).description, changes)
}

#[track_caller]
fn assert_covers(estimate: &Estimate, truth: u64) {
    let high = estimate.total.high().get();
    assert!(estimate.risks.is_empty() && (truth..truth * 3 / 2).contains(&high), "{high} for {truth}: {estimate:#?}");
}

#[test]
fn a_moment_that_is_fullest_only_on_many_ranks_is_kept() {
    for step in [2, 3] {
        let program = |own: &mut Rank| {
            fields(own, 4);
            fields(own, 20).into_iter().for_each(|field| own.free(field));
            if own.rank == 0 {
                own.take("output", 4 * own.n.iter().map(|length| length.div_ceil(step)).product::<u64>());
            }
        };
        let truth = 32 * 6144u64.pow(3) / 1024 + 4 * (6144 / step).pow(3);
        let estimate = estimate(program, "grid=6144^3 gpus=1024");
        assert!(estimate.total.high().get() >= truth || !estimate.risks.is_empty(), "{step}: {estimate:#?}");
    }
}

#[test]
fn a_small_copy_of_the_whole_grid_grows_with_the_whole_grid() {
    let program = |own: &mut Rank| {
        fields(own, 30);
        own.take("coarse", 8 * own.n.iter().map(|length| length / 5).product::<u64>() + own.n[0] % 7);
    };
    assert_covers(&estimate(program, "grid=8190^3 gpus=4095"), 240 * 8190 * 8190 * 2 + 8 * 1638u64.pow(3));
}

#[test]
fn a_block_that_no_run_outgrew_may_grow() {
    let program = |own: &mut Rank| {
        fields(own, 4);
        own.take("workspace", (32 * slab(own)).max(128 << 20));
    };
    assert_covers(&estimate(program, "grid=1024^3 gpus=1"), 64 * GIB);
}

#[test]
fn a_buffer_for_each_peer_is_rounded_by_itself() {
    let program = |own: &mut Rank| {
        fields(own, 2);
        let (n, ranks) = (own.n.clone(), own.ranks);
        for peer in 0..ranks {
            for (rows, planes) in [(peer, own.rank), (own.rank, peer)] {
                own.take("buffer", 16 * (n[0] / 2 + 1) * share(n[1], ranks, rows) * share(n[2], ranks, planes));
            }
        }
    };
    let sizes = Vec::from_iter(SMALL.iter().zip([1, 2, 3, 4, 6, 8].repeat(2)).map(|((n, _), ranks)| (*n, ranks)));
    let description = learned(&program, &sizes).description;
    // Each of the 1,024 is 1 MiB and a little, and takes 2 MiB.
    let estimate = priced(&description, "grid=2048x4096x4096 gpus=512 cuda_aware_mpi=false");
    assert!(estimate.total.high().get() > 3 * GIB + GIB / 2 && estimate.risks.is_empty(), "{description}");
}

#[test]
fn planes_that_were_never_left_over_may_all_go_to_one_rank() {
    let program = |own: &mut Rank| {
        let left_over = if own.rank + 1 == own.ranks { own.n[2] % own.ranks } else { 0 };
        own.take("field", 80 * own.n[0] * own.n[1] * (own.n[2] / own.ranks + left_over));
    };
    let runs = SMALL.map(|(n, ranks)| record(&program, &[n[0], n[1], n[2].next_multiple_of(ranks)], ranks, None));
    let description = learn(&runs).unwrap().description;
    assert_covers(&priced(&description, "grid=2000x2000x2047 gpus=64"), 80 * 2000 * 2000 * (31 + 63));
    assert_covers(&priced(&description, "grid=2000x2000x2048 gpus=64"), 80 * 2000 * 2000 * 32);
}

#[test]
fn a_parameter_is_extrapolated_only_along_a_straight_line() {
    let risks_at_8 = |arrays: fn(u64) -> u64| {
        let program = |own: &mut Rank| _ = fields(own, 4 + arrays(own.scalars));
        let runs = SMALL.iter().zip([1, 2, 3, 3, 1].into_iter().cycle());
        let runs = Vec::from_iter(runs.map(|((n, ranks), scalars)| record(&program, n, *ranks, Some(scalars))));
        risks(&priced(&learn(&runs).unwrap().description, "scalars=8")).join(" ")
    };
    assert_eq!(risks_at_8(|scalars| 3 * scalars), "");
    assert_eq!(risks_at_8(|scalars| scalars * (scalars - 1) / 2), "parameter_never_varied");
}

#[test]
fn a_number_that_never_varied_under_one_word_is_a_risk_with_that_word() {
    let settings = [("euler", 1, 0), ("rk3", 3, 0), ("euler", 1, 3), ("euler", 1, 1), ("rk3", 3, 0)];
    let runs = SMALL.iter().zip(settings.into_iter().cycle()).map(|((n, ranks), (scheme, stages, scalars))| {
        let text = record_text(&|own: &mut Rank| _ = fields(own, stages * (own.scalars + 1)), n, *ranks, Some(scalars));
        let text = text.replace("\"scalars\"", &format!("\"scheme\":\"{scheme}\",\"scalars\""));
        (String::new(), Recording::read(&text).unwrap())
    });
    let description = learn(&Vec::from_iter(runs)).unwrap().description;
    let risks_with = |changes| risks(&priced(&description, changes)).join(" ");
    assert_eq!(risks_with("scheme=rk3 scalars=3"), "parameter_never_varied");
    assert_eq!(risks_with("scheme=rk3 scalars=0") + &risks_with("scheme=euler scalars=3"), "");
}

#[test]
fn one_length_may_be_the_side_of_a_square_or_a_cube() {
    for (axes, grid) in [(1, "1073741824^1"), (2, "32768^2"), (3, "1024^3")] {
        let program = |own: &mut Rank| _ = own.take("field", 16 * own.n[0].pow(axes));
        let runs = [64, 211, 75, 160, 130, 112, 256, 50].map(|side| record(&program, &[side], 1, None));
        assert_covers(&priced(&learn(&runs).unwrap().description, &format!("grid={grid}")), 16 * GIB);
    }
}

#[test]
fn a_run_that_died_of_more_than_the_others_foretell_is_a_risk() {
    let program = |own: &mut Rank| _ = fields(own, if own.n[0] > 900 { 9 } else { 4 });
    for (side, expected) in [(1000, &["failed_check"][..]), (800, &[])] {
        let mut runs = Vec::from_iter(SMALL.iter().map(|(n, ranks)| record(&program, n, *ranks, None)));
        let died = record_text(&program, &[side; 3], 1, None).replace("\"status\":0", "\"status\":1");
        runs.push(("died".into(), Recording::read(&died).unwrap()));
        assert_eq!(risks(&priced(&learn(&runs).unwrap().description, "")), expected);
    }
}

/// A run with one field and these plans of 1024^3, which each report `work` and take no area. `sizes` are taken next.
fn with_plans(cufft: &str, plans: &[FftType], work: u64, sizes: &[u64]) -> String {
    let take = |(id, bytes): (usize, &u64)| format!(r#"{{"op":"take","id":{id},"bytes":{bytes}}}"#);
    let plan = |(id, kind): (usize, &FftType)| {
        format!(r#"{{"op":"fft","n":[1024,1024,1024],"type":"{kind}","batch":1,"work":{work},"plan":{id}}}"#)
    };
    let mut lines = vec![format!(r#"{{"recording":1,"ranks":1,"card":"NVIDIA H200","cufft":"{cufft}"}}"#)];
    lines.extend(plans.iter().enumerate().map(plan).chain(sizes.iter().enumerate().map(take)));
    describe(&Recording::read(&(lines.join("\n") + "\n{\"op\":\"end\",\"status\":0}")).unwrap()).unwrap()
}

#[test]
fn a_spectrum_after_a_shared_work_area_stays_under_a_cufft_that_needs_no_area() {
    let spectrum = 16 * 1024 * 1024 * 513;
    let description = with_plans("10.9.0", &[FftType::D2Z, FftType::Z2D], spectrum, &[spectrum, spectrum]);
    let total = priced(&description, "cufft=12.0.0").total;
    assert!(total.low().get() < GIB && total.high().get() > spectrum, "{description}");
}

#[test]
fn a_work_area_above_the_tables_is_a_risk() {
    let estimate = priced(&with_plans("12.0.0", &[FftType::Z2Z], 16 * GIB, &[16 * GIB]), "");
    assert_eq!((risks(&estimate), estimate.verdict), (vec!["unexpected_work_area"], Verdict::Borderline));
}
