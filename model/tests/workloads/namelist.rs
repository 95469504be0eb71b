use gridroom_model::{InputError, input};
use proptest::prelude::*;

use crate::{assert_says, estimate, seeded};

const CHANNEL: &str = include_str!("../../examples/x3d2-channel.x3d");

fn changed(from: &str, to: &str) -> Result<input::ReadPlan, InputError> {
    assert!(CHANNEL.contains(from), "{from}");
    input::read(&CHANNEL.replacen(from, to, 1))
}

#[test]
fn other_spellings_give_the_same_plan() {
    let clean = input::read(CHANNEL).unwrap();
    assert_eq!(clean.warnings, [""; 0]);
    for (from, to) in [
        ("640, 385, 384", "640 385\n  ! z follows\n 384,"),
        ("dims_global = 640, 385, 384", "DIMS_GLOBAL(3)=384 dims_global( 1:2 )=640,+385"),
        ("dims_global = 640, 385, 384", "dims_global = 640,,384, dims_global = 1*, 385"),
        ("nproc_dir = 1, 1, 1", "nproc_dir = 3*1"),
        ("'dirichlet', 'dirichlet'", "2*\"dirichlet  \""),
        ("&domain_settings", "It's a title, 50% & more\n!&solver_params time_intg = 'AB1' /\n&Domain_Settings"),
        ("0.25d0\n/\n\n&solver_params", "0.25d0 &end $solver_params"),
        ("0.25d0\n/", ".25/End of the domain"),
        ("snapshot_freq", "snapshot_prefix = 'out/it''s!' snapshot_freq"),
        ("rotation = T", "rotation = .true."),
        ("&checkpoint_params", "&cylinder_nml a = 'open /\n&checkpoint_params"),
        ("&channel_nml", "&cylinder_nml what = 1 2 ( /\n&channel_nml"),
    ] {
        assert_eq!(changed(from, to), Ok(clean.clone()), "{to}");
    }
}

#[test]
fn faults_name_their_line_and_cause() {
    for (from, to, line, cause) in [
        ("'periodic', 'periodic'", "'Periodic', 'Periodic'", 7, "case-sensitive; write 'periodic'"),
        ("'periodic', 'periodic'", "'periodic', 'neumann'", 7, "only one end"),
        ("'periodic', 'periodic'", "'periodic'", 7, "needs 2 values"),
        ("'periodic', 'periodic'", "periodic, periodic", 7, "straight quotes"),
        ("'periodic', 'periodic'", "‘periodic’, ‘periodic’", 7, "straight quotes"),
        ("'dirichlet', ", "'dirichlet, ", 8, "a quote or a comma is missing"),
        ("'dirichlet', ", "'dirichelt', ", 8, "did you mean `dirichlet`"),
        ("'RK3'", "'rk3'", 16, "write 'RK3'"),
        ("  time_intg = 'RK3'\n", "", 14, "does not set `time_intg`"),
        ("12.566d0", "60.1_d0", 4, "kind suffix"),
        ("640, 385", "640.0, 385", 5, "not a whole number"),
        ("640, 385", "640,\u{a0}385", 5, "\\u{a0}385"),
        ("640, 385", "-640, 385", 5, "not a positive number"),
        ("640, 385", "99999999999, 385", 5, "below 2^31"),
        ("640, 385, 384", "3*2000000000", 5, "above the limit"),
        ("640, 385, 384", "2000000000*1", 5, "too many values"),
        ("640, 385, 384", "99999999999999999999999*1", 5, "too many values"),
        ("dims_global", "dims_globl", 5, "did you mean `dims_global`"),
        ("1, 1, 1", "3*100000", 6, "above the limit"),
        ("stretching(2)", "stretching(4)", 10, "subscript"),
        ("640, 385, 384", "640, 385, 384 # large", 5, "starts with `!`"),
        ("  dims_global", "\u{a0} dims_global", 5, "a no-break or invisible space"),
        ("  time_intg", "  dt = 1/2000\n  time_intg", 17, "`time_intg` stands outside any group"),
        ("0.25d0\n/", "0.25d0", 2, "not closed"),
        ("&solver_params", "&solver_param", 14, "is `solver_param` meant"),
        ("n_output", "n_species = 100, n_output", 19, "at most 99"),
        ("n_output", "lowmem_transec = T, n_output", 19, "did you mean `lowmem_transeq`"),
        ("n_output", "n_specie = 5, n_output", 19, "did you mean `n_species`"),
        ("n_output", "model = 'smagorinsky', n_output", 19, "belongs in &les_params"),
        ("&channel_nml", "&les_param", 22, "did you mean `les_params`"),
        ("'channel'", "'tvg'", 3, "did you mean `tgv`"),
    ] {
        let error = changed(from, to).unwrap_err();
        assert!(error.line == Some(line) && error.message.contains(cause), "{to}: {error}");
    }
}

#[test]
fn what_the_solver_ignores_or_may_not_know_is_a_warning() {
    for (from, to, parts) in [
        ("'vorticity'", "'Vorticity'", ["line 30", "silently ignores"]),
        ("'RK3'", "'RK35'", ["line 16", "cuts"]),
        ("n_output", "time_intg = 'AB2', n_output", ["line 19", "overrides the one on line 16"]),
        ("&channel_nml", "&solver_params", ["line 22", "only the first"]),
        ("'top-bottom'", "'both-ends'", ["line 10", "old name"]),
        ("n_output", "dt = 1/2000, n_species = 9, n_output", ["line 19", "`n_species` stands outside any group"]),
        ("&channel_nml", "& les_params model = 'smagorinsky' /\n&channel_nml", ["line 22", "`model` stands outside"]),
        ("= 5000", "= 0", ["line 30", "does nothing"]),
    ] {
        assert_says(&changed(from, to).unwrap().warnings, &parts);
    }
    let ignored = changed("'vorticity'", "'Vorticity'").unwrap().plan;
    assert_eq!(crate::with(&ignored, "ignored_keys="), changed(", 'vorticity'", "").unwrap().plan);
}

#[test]
fn a_bad_checkpoint_value_loses_only_the_keys_after_it() {
    let input = changed("= 5000", "= 5000.5").unwrap();
    assert_says(&input.warnings, &["line 29", "loses the rest"]);
    let keys = input.plan.keys();
    assert_eq!((keys["checkpoint_freq"].as_u64(), keys.get("output_fields")), (Some(20000), None));
}

#[test]
fn other_files_are_named_for_what_they_are() {
    for (text, cause) in [
        ("! -*- mode: f90 -*-\n&BasicParam\nnx = 65\n/End\n", "Incompact3d"),
        ("&other a = 1 /", "another code's namelist"),
        ("&solver_params Re = 1 /", "needs a &domain_settings"),
        ("grid = [8, 8, 8]", "needs `workload"),
        (" \n", "empty"),
        ("&\0d\0", "UTF-16"),
        ("Dear all,\nsee below", "not an x3d2 input"),
    ] {
        let error = input::read(text).unwrap_err();
        assert!(error.message.contains(cause), "{error}");
    }
}

const PIECES: &[&str] = &[
    "&",
    "$",
    "/",
    "'",
    "\"",
    "=",
    ",",
    "(",
    ")",
    ":",
    "*",
    "!",
    "\n",
    "\r",
    " ",
    "é",
    "0",
    "-1",
    "2000000000",
    "&end",
    "2*",
    "(2)",
    "dims_global",
    "output_fields",
    "&les_params",
    "T",
    "''",
];

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_damaged_file_is_estimated_or_refused_within_its_lines(
        damage in prop::collection::vec((0..CHANNEL.len(), 0..6usize, prop::sample::select(PIECES)), 1..5),
    ) {
        let mut bytes = CHANNEL.as_bytes().to_vec();
        for (at, length, piece) in damage {
            bytes.splice(at.min(bytes.len())..(at + length).min(bytes.len()), piece.bytes());
        }
        let text = String::from_utf8_lossy(&bytes);
        match input::read(&text) {
            Ok(input) => {
                estimate(&input.plan);
                prop_assert_eq!(&input::rewrite(&bytes, &input.plan).unwrap().bytes, &bytes);
            }
            Err(error) => prop_assert!(error.line.unwrap_or(1) as usize <= text.split('\n').count()),
        }
    }
}
