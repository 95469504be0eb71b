//! Learns invented programs from small runs, and judges the descriptions on runs 30 times larger and more.

use gridroom_model::learn::{Check, Learned, learn};

use super::{
    programs,
    stand_in::{Rank, record},
};

pub const SMALL: [(&[u64], u64); 12] = [
    (&[64, 64, 64], 1),
    (&[97, 50, 121], 1),
    (&[150, 131, 74], 1),
    (&[96, 64, 80], 2),
    (&[75, 190, 66], 2),
    (&[181, 149, 197], 2),
    (&[50, 121, 160], 3),
    (&[134, 83, 70], 3),
    (&[130, 70, 49], 4),
    (&[64, 111, 100], 4),
    (&[160, 150, 140], 4),
    (&[211, 172, 203], 4),
];
const LARGE: [(&[u64], u64); 5] = [
    (&[640, 640, 640], 1),
    (&[509, 765, 606], 2),
    (&[1000, 601, 750], 3),
    (&[831, 1021, 898], 4),
    (&[2047, 1500, 1203], 16),
];

const SMALL_LATTICES: [(&[u64], u64); 12] = [
    (&[16, 16, 16, 16], 1),
    (&[24, 18, 20, 30], 1),
    (&[34, 28, 22, 26], 1),
    (&[32, 20, 24, 16], 2),
    (&[18, 40, 22, 26], 2),
    (&[28, 30, 44, 32], 2),
    (&[20, 22, 26, 48], 3),
    (&[36, 28, 20, 22], 3),
    (&[24, 24, 24, 24], 4),
    (&[26, 44, 18, 40], 4),
    (&[48, 20, 36, 30], 4),
    (&[32, 36, 40, 64], 4),
];
const LARGE_LATTICES: [(&[u64], u64); 4] =
    [(&[72, 72, 72, 72], 1), (&[70, 94, 66, 128], 2), (&[96, 80, 100, 88], 4), (&[128, 128, 120, 136], 16)];

type Sizes<'a> = &'a [(&'a [u64], u64)];

pub fn learned(program: &impl Fn(&mut Rank), sizes: Sizes) -> Learned {
    learn(&Vec::from_iter(sizes.iter().map(|(n, ranks)| record(program, n, *ranks, None)))).unwrap()
}

fn with_scalars(program: &impl Fn(&mut Rank)) -> Learned {
    let runs = SMALL.iter().zip([1, 3, 0].into_iter().cycle());
    learn(&Vec::from_iter(runs.map(|((n, ranks), scalars)| record(program, n, *ranks, Some(scalars))))).unwrap()
}

/// Each large run is in range with no risk, and within `share` of its peak.
fn judge(learned: &Learned, program: &impl Fn(&mut Rank), sizes: Sizes, scalars: Option<u64>, share: f64) {
    for (n, ranks) in sizes {
        let check = Check::new(&learned.description, &record(program, n, *ranks, scalars).1, &[]).unwrap();
        let is_right = check.miss(check.expected).abs() < share && check.peak <= check.high && !check.has_risk;
        assert!(is_right, "{check}\n{}", learned.description);
    }
}

#[track_caller]
fn assert_has(learned: &Learned, texts: &[&str]) {
    for text in texts {
        assert!(learned.description.contains(text), "no `{text}` in\n{}", learned.description);
    }
}

#[test]
fn slabs_give_shares_counts_and_conditions() {
    let learned = with_scalars(&programs::slabs);
    judge(&learned, &programs::slabs, &LARGE, Some(7), 0.002);
    assert_has(
        &learned,
        &["make_fields", "2 * scalars + 4", "share(nz, ranks, rank)", "when = \"rank == 0\"", "memory = \"host\""],
    );
    assert_eq!((learned.bounded, learned.checks.len()), (0.0, 2));
}

#[test]
fn a_padded_pitch_is_exact_in_pencils() {
    let learned = learned(&programs::boltzmann, &SMALL);
    judge(&learned, &programs::boltzmann, &LARGE, None, 0.002);
    assert_has(&learned, &["76 * round_up(nx + 2, 32)", "dims(ranks, 2, 1)"]);
}

#[test]
fn multigrid_levels_are_one_entry() {
    let learned = learned(&programs::multigrid, &SMALL);
    judge(&learned, &programs::multigrid, &LARGE, None, 0.002);
    assert_has(&learned, &["repeat = ", "pow(2, level + 1)"]);
}

#[test]
fn a_wide_pitch_is_found_on_every_level() {
    let learned = with_scalars(&programs::pitched_levels);
    judge(&learned, &programs::pitched_levels, &LARGE[..4], Some(5), 0.002);
    assert_has(&learned, &["8 * round_up(nx + 2, 64)", "repeat = "]);
}

#[test]
fn transposes_share_a_work_area_that_follows_the_tables() {
    let learned = learned(&programs::transposes, &SMALL);
    judge(&learned, &programs::transposes, &LARGE, None, 0.01);
    assert_has(&learned, &["n = [\"nx\"]", "space = "]);
}

#[test]
fn a_lattice_with_its_own_pool_is_close() {
    judge(&learned(&programs::lattice, &SMALL_LATTICES), &programs::lattice, &LARGE_LATTICES, None, 0.01);
}

#[test]
fn sizes_that_depend_on_the_data_are_bounded_or_a_risk() {
    let mild = learned(&programs::particles(4), &SMALL);
    judge(&mild, &programs::particles(4), &LARGE, None, 0.04);
    assert!(mild.bounded > 0.7);
    assert_has(&learned(&programs::particles(150), &SMALL), &["unexplained_size"]);
}

#[test]
fn random_programs_are_within_a_percent() {
    for seed in [0, 1, 2, 3, 19] {
        let program = programs::random(seed);
        judge(&learned(&program, &SMALL), &program, &LARGE, None, 0.01);
    }
}
