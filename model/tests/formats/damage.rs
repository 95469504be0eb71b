//! Seeded damage to every format. A test build panics on overflow, so these also show that none happens.

use fastrand::Rng;

use crate::{files, frozen, readers};

const CASES: usize = 3000;

/// What damage puts in, apart at the spaces.
const PIECES: &str = "0 -1 1 65536 4294967296 18446744073709551615 99999999999999999999 2000000000*1 3* 1e999 nan .5 \
                      , = / & ! # ' \" [ ] { } ( ) : (0) (2:1) (4294967297) \n \r \t \0 é \u{feff} \u{2028} null .true.";

fn damaged(sample: &str, rng: &mut Rng) -> String {
    let pieces: Vec<_> = PIECES.split(' ').collect();
    let mut words: Vec<_> = sample.split_inclusive(|c: char| !c.is_alphanumeric()).map(String::from).collect();
    for _ in 0..rng.usize(1..4) {
        let (at, piece) = (rng.usize(..words.len()), pieces[rng.usize(..pieces.len())]);
        let ending = words[at].trim_start_matches(char::is_alphanumeric);
        words[at] = match rng.u8(..12) {
            0 => String::new(),
            1 => words[rng.usize(..words.len())].clone(),
            2 => words[at].repeat(rng.usize(2..300)),
            3 => {
                words.truncate(at + 1);
                piece.to_owned()
            }
            4..7 => format!("{piece}{}", words[at]),
            _ => format!("{piece}{ending}"),
        };
    }
    words.concat()
}

/// Both outcomes must occur, or the cases are too rough or too gentle to show anything.
fn try_cases(cases: usize, case: impl Fn(&mut Rng) -> bool) {
    let taken = (0..cases).filter(|&seed| case(&mut Rng::with_seed(seed as u64))).count();
    assert!((cases / 100..cases).contains(&taken), "{taken} of {cases} were taken");
}

fn try_damage(cases: usize, samples: &[impl AsRef<str>], reader: fn(&str) -> bool) {
    try_cases(cases, |rng| reader(&damaged(samples[rng.usize(..samples.len())].as_ref(), rng)));
}

fn choices(rng: &mut Rng) -> [u8; 128] {
    std::array::from_fn(|_| rng.u8(..))
}

#[test]
fn namelists() {
    try_damage(CASES, &files("examples", ".x3d"), readers::file);
}

#[test]
fn hila_parameters() {
    try_damage(CASES, &files("examples", ".parameters"), readers::file);
}

#[test]
fn plans() {
    try_damage(CASES, &frozen(".toml"), readers::file);
}

#[test]
fn formulas() {
    let samples = Vec::from_iter(include_str!("formulas.txt").lines());
    try_damage(CASES / 5, &samples, readers::formula);
}

#[test]
fn links() {
    try_damage(CASES, &Vec::from_iter(frozen("links.txt")[0].lines()), readers::link);
    try_cases(CASES, |rng| readers::altered_link(&choices(rng)));
}

#[test]
fn logs() {
    try_damage(CASES / 5, &files("tests/explain/logs", ".log"), |text| readers::log(text.as_bytes()));
}

#[test]
fn recordings() {
    try_damage(CASES / 5, &frozen("recording.jsonl"), readers::recording);
}

#[test]
fn profiles() {
    // Each case reads and hashes a whole profile several times.
    try_cases(CASES / 5, |rng| readers::altered_profile(&choices(rng)));
    let (sample, mut rng) = (&frozen("profile.json")[0], Rng::with_seed(1));
    assert!(readers::profile(sample));
    for _ in 0..CASES / 5 {
        readers::profile(&damaged(sample, &mut rng));
    }
}

#[test]
fn messages() {
    let lines = include_str!("../wire/version-1.txt").lines();
    try_damage(CASES, &Vec::from_iter(lines.map(|line| line.split_once(' ').unwrap().1)), readers::message);
}
