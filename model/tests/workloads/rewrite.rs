use gridroom_model::{Plan, input};
use proptest::prelude::*;

use crate::{seeded, with};

const CHANNEL: &str = include_str!("../../examples/x3d2-channel.x3d");
const TERSE: &str = "&domain_settings flow_case_name='tgv' dims_global=3*256 nproc_dir=3*1 BC_x=2*'periodic'
BC_y=2*'periodic' BC_z=2*'periodic'/ &solver_params time_intg='AB3'/";
const PLAN: &str = "# My code\nworkload = 'custom'\ngrid = '512^3' # cells\nmargin = 10\n
# Velocity\n[[array]]\nname = 'u'\nkind = 'real'\n\n[[array]]\nname = 'p' # pressure\nkind = 'real'\n";

/// The text that holds `plan`, and the keys that it cannot hold.
fn holding(text: &str, plan: &Plan) -> (String, Vec<String>) {
    let input::Rewritten { bytes, unheld } = input::rewrite(text.as_bytes(), plan).unwrap();
    (String::from_utf8(bytes).unwrap(), unheld)
}

fn rewritten(text: &str, keys: &str) -> (String, Vec<String>) {
    holding(text, &with(&input::read(text).unwrap().plan, keys))
}

fn latin_1(text: &str) -> Vec<u8> {
    text.chars().map(|letter| u8::try_from(letter).unwrap()).collect()
}

#[test]
fn bytes_that_are_not_utf_8_stay_as_they_are() {
    // In Latin-1, `ä°` is one broken sequence of two bytes, and `Ã©` happens to be sound.
    let channel = format!("! Größe ä° Ã©\n{CHANNEL}! Schluß").replace("640, 385", "640, ! Länge\n 385");
    let channel = channel.replace("&checkpoint_params", "&checkpoint_params checkpoint_prefix = 'Prüfung'");
    let hila = format!("# Größe\n{}# é", include_str!("../../examples/hila-hmc.parameters"));
    let plan = PLAN.replace("My code", "Größe").replace("'u'", "'Wärme'");
    for (text, keys) in [
        (channel, "grid=640x257x384 gpus=4 lowmem_fft=true output_fields=vorticity model=smagorinsky"),
        (hila, "grid=48x48x128x64 flow=false"),
        (plan, "grid=64^3 margin= array.p.count=3"),
    ] {
        let bytes = latin_1(&text);
        let wanted = with(&input::read(&String::from_utf8_lossy(&bytes)).unwrap().plan, keys);
        let changed = input::rewrite(&bytes, &wanted).unwrap().bytes;
        assert!(changed != bytes && changed == latin_1(&rewritten(&text, keys).0), "{}", changed.escape_ascii());
    }
}

#[test]
fn only_the_changed_value_moves_however_a_plan_is_laid_out() {
    let list = "array = [ # all\n  { name = 'u', size = 'a' }, # first\n  { name = 'p', count = 3 } # second\n]\n";
    let sections = "[let]\na = 'nx'\n[parameters.s] # stages\ndefault = 2\n";
    let dotted = "let.a = 'nx' # cells\nparameters.s.default = 2\n";
    for (rest, keys, old, new) in [
        (dotted, "array.p.count=2", "count = 3", "count = 2"),
        (dotted, "array.u.count=2", "'a' }", "'a', count = 2 }"),
        (dotted, "let.a=ny", "'nx'", "\"ny\""),
        (dotted, "grid=8x16", "8] # points", "16] # points"),
        (sections, "let.a=ny", "'nx'", "\"ny\""),
        (sections, "s=3", "# second\n]\n", "# second\n]\ns = 3\n"),
    ] {
        let text = format!("workload = 'custom'\ngrid = [8, # x\n  8] # points\n{list}{rest}");
        for ending in ["\n", "\r\n"] {
            let saved = |text: &str| format!("\u{feff}{}", text.replace('\n', ending));
            assert_eq!(rewritten(&saved(&text), keys).0, saved(&text.replace(old, new)), "{keys}");
        }
    }
}

#[test]
fn any_layout_of_a_table_takes_new_keys_and_loses_old_ones() {
    let layouts = [
        "let.a = 'nx'\nparameters.s.default = 2",
        "let = { a = 'nx' }\nparameters = { s.default = 2 }",
        "[let]\na = 'nx'\n[parameters]\ns.default = 2",
        "[let]\na = 'nx'\n[parameters.s]\ndefault = 2",
    ];
    let others = ["let = { a = 'nx', b = 'a' }\nparameters = { s = 3, t = { choices = [1, 2] } }", "", "let.b = 'ny'"];
    let file = |rest: &str| format!("workload = 'custom'\ngrid = [8, 8]\n{rest}\n");
    for (layout, other) in layouts.iter().flat_map(|layout| others.map(|other| (layout, other))) {
        let wanted = Plan::from_toml(&file(other)).unwrap();
        assert_eq!(Plan::from_toml(&holding(&file(layout), &wanted).0), Ok(wanted), "{layout}");
    }
}

#[test]
fn a_value_whose_letters_would_be_lost_is_not_written() {
    let bytes = latin_1("workload = 'custom'\ngrid = [8, 8]\narray = [{ name = 'Wärme', kind = 'real' }]");
    let wanted = with(&input::read(&String::from_utf8_lossy(&bytes)).unwrap().plan, "array.0.kind=");
    assert!(input::rewrite(&bytes, &wanted).unwrap_err().message.contains("save the file as UTF-8"));
}

#[test]
fn a_namelist_changes_only_where_it_must() {
    for (keys, from, to) in [
        ("grid=640x257x384", "640, 385, 384", "640, 257, 384"),
        ("gpus=4", "1, 1, 1", "1, 1, 4"),
        ("time_intg=AB3", "'RK3'", "'AB3'"),
        ("stretching=", "'top-bottom'", "'uniform'"),
        ("lowmem_fft=true", "&solver_params\n", "&solver_params\n  lowmem_fft = T\n"),
        ("output_fields=vorticity", "'pressure', 'vorticity'", "'vorticity'"),
        ("output_fields=", "'pressure', 'vorticity'", "''"),
        ("model=smagorinsky", "'vorticity'\n/\n", "'vorticity'\n/\n\n&les_params\n  model = 'smagorinsky'\n/\n"),
    ] {
        let wanted = CHANNEL.replacen(from, to, 1);
        assert_eq!(rewritten(CHANNEL, keys), (wanted.clone(), Vec::new()));
        let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_eq!(rewritten(&windows(CHANNEL), keys).0, windows(&wanted));
    }
}

#[test]
fn keys_that_a_namelist_cannot_hold_are_listed() {
    let (text, unheld) = rewritten(CHANNEL, "precision=single nccl=false gpu_aware_io=false");
    assert_eq!((text.as_str(), unheld.join(" ")), (CHANNEL, "precision nccl gpu_aware_io".into()));
}

#[test]
fn a_plan_file_changes_only_where_it_must() {
    for (keys, from, to) in [
        ("grid=64x64", "'512^3'", "[64, 64]"),
        ("gpus=4", "margin = 10\n", "margin = 10\ngpus = 4\n"),
        ("margin=", "margin = 10\n", ""),
        ("array.u.count=3", "kind = 'real'\n", "kind = 'real'\ncount = 3\n"),
        ("array.p.kind=complex", "pressure\nkind = 'real'", "pressure\nkind = \"complex\""),
    ] {
        assert_eq!(rewritten(PLAN, keys), (PLAN.replacen(from, to, 1), Vec::new()));
    }
}

#[test]
fn entries_come_and_go_in_a_plan_file() {
    let first = "[[array]]\nname = 'u'\nkind = 'real'\n";
    let inline = "workload = 'custom'\ngrid = [8, 8]\narray = [{ name = 'w', kind = 'real' }]";
    let texts = [PLAN, &PLAN.replace(first, ""), &format!("{PLAN}[[fft]]\ntransform = 'r2c'"), inline];
    for (from, to) in texts.iter().flat_map(|from| texts.map(|to| (from, to))) {
        let wanted = Plan::from_toml(to).unwrap();
        assert_eq!(Plan::from_toml(&holding(from, &wanted).0), Ok(wanted));
    }
    assert_eq!(holding(PLAN, &Plan::from_toml(texts[1]).unwrap()).0, texts[1]);
}

#[test]
fn a_plan_for_another_code_is_refused() {
    assert!(
        input::rewrite(CHANNEL.as_bytes(), &Plan::from_toml(PLAN).unwrap())
            .unwrap_err()
            .message
            .contains("is for x3d2")
    );
}

const CHANGES: &[&str] = &[
    "grid=128x257x256",
    "gpus=8",
    "time_intg=RK4",
    "BC_y=dirichlet,neumann",
    "stretching=bottom",
    "stretching_z=centred",
    "n_species=3",
    "ibm_on=true",
    "model=smagorinsky",
    "snapshot_freq=7",
    "output_stride=1,2,1",
    "initstat=4",
    "output_fields=qcriterion,pressure,ibm",
    "options=spatial_filter,read_planes",
    "flow_case_name=it's",
];

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_rewritten_file_holds_every_change(
        text in prop::sample::select(&[CHANNEL, TERSE, include_str!("../../examples/x3d2-channel.toml")][..]),
        changes in prop::sample::subsequence(CHANGES, 0..=CHANGES.len()),
    ) {
        let (changed, unheld) = rewritten(text, &changes.join(" "));
        prop_assert_eq!(unheld, [""; 0]);
        let comments = |text: &str| text.matches(['!', '#']).count();
        prop_assert_eq!(comments(&changed), comments(text));
    }
}

#[test]
fn a_case_is_not_written_into_a_file_that_lacks_its_group() {
    let text = include_str!("../../../examples/x3d2-taylor-green.x3d");
    let channel = crate::with(&input::read(text).unwrap().plan, "flow_case_name=channel");
    assert!(input::rewrite(text.as_bytes(), &channel).unwrap_err().message.contains("channel_nml"));
}
