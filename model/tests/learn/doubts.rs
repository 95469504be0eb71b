//! What recordings cannot show is in the range or is a risk.

use gridroom_model::{
    Verdict,
    fft::FftType,
    learn::{Check, is_as_learned, learn},
    recording::Recording,
};

use super::{
    one_run::{priced, risks},
    stand_in::{Rank, record, record_text},
    synthetic::{SMALL, learned},
};

fn field(own: &mut Rank) {
    own.take("field", 80 * own.points());
}

/// Runs on one rank.
fn alone() -> Vec<(&'static [u64], u64)> {
    SMALL.iter().take(6).map(|(n, _)| (*n, 1)).collect()
}

#[track_caller]
fn assert_in_range(program: &impl Fn(&mut Rank), sizes: &[(&[u64], u64)], large: &[[u64; 3]]) {
    let description = learned(program, sizes).description;
    for n in large {
        let check = Check::new(&description, &record(program, n, 1, None).1, &[]).unwrap();
        assert!(check.peak <= check.high && !check.has_risk, "{check}\n{description}");
    }
}

#[test]
fn what_never_varied_is_a_risk_only_when_it_changes() {
    let cubes: [(&[u64], u64); 4] = [(&[33, 33, 50], 1), (&[64, 64, 50], 1), (&[81, 81, 50], 1), (&[130, 130, 50], 1)];
    let description = learned(&field, &cubes).description;
    for (changes, expected) in [
        ("grid=999x999x50", &[][..]),
        ("grid=999x999x51", &["axis_never_varied"]),
        ("grid=999x500x50", &["varied_together"]),
        ("grid=999x999x50 gpus=2", &["ranks_never_varied"]),
    ] {
        assert_eq!(risks(&priced(&description, changes)), expected, "{changes}");
    }
    assert!(risks(&priced(&learned(&field, &cubes[..2]).description, "")).contains(&"few_recordings"));
}

#[test]
fn a_parameter_may_be_a_word_or_have_the_name_of_a_key() {
    let runs = SMALL.iter().zip([("single", 4), ("double", 8)].into_iter().cycle()).map(|((n, _), (word, bytes))| {
        let text = record_text(&|own: &mut Rank| _ = own.take("", bytes * own.points()), n, 1, Some(2));
        (
            String::new(),
            Recording::read(&text.replace("\"scalars\"", &format!("\"precision\":\"{word}\",\"scalars\""))).unwrap(),
        )
    });
    let description = learn(&Vec::from_iter(runs)).unwrap().description;
    let fields =
        |changes: &str| priced(&description, &format!("grid=1000^3 {changes}")).line("Fields").unwrap().requested.get();
    assert_eq!([fields("run_precision=single"), fields("")], [4_000_000_000, 8_000_000_000]);
    assert_eq!(risks(&priced(&description, "scalars=3")), ["parameter_never_varied"]);
}

#[test]
fn padding_that_the_runs_hid_is_in_range() {
    let padded = |halo: u64, pitch: u64| {
        move |own: &mut Rank| {
            _ = own.take("field", 64 * own.n[0] * own.n[1] * (own.n[2] + halo).next_multiple_of(pitch))
        }
    };
    let large = [[500, 500, 481], [500, 500, 507], [500, 500, 513]];
    assert_in_range(
        &padded(0, 32),
        &[(&[64, 32, 96], 1), (&[32, 96, 64], 1), (&[128, 64, 32], 1), (&[96, 128, 160], 1)],
        &large,
    );
    assert_in_range(&padded(6, 32), &alone(), &large);
    assert_in_range(&padded(0, 256), &alone(), &large);
}

#[test]
fn a_work_area_that_no_run_needed_is_foreseen() {
    let easy: [(&[u64], u64); 4] =
        [(&[64, 32, 128], 1), (&[32, 128, 64], 1), (&[128, 64, 32], 1), (&[128, 128, 256], 1)];
    for owns in [true, false] {
        let program = |own: &mut Rank| {
            field(own);
            let work = own.plan(&own.n.clone(), 1, FftType::Z2Z, owns);
            own.take("work", if owns { 0 } else { work });
        };
        let check =
            Check::new(&learned(&program, &easy).description, &record(&program, &[509, 600, 4099], 1, None).1, &[])
                .unwrap();
        assert!(check.miss(check.expected).abs() < 0.001, "{check}");
    }
}

#[test]
fn the_fullest_moment_may_move_with_the_size() {
    let program = |own: &mut Rank| {
        let start = own.take("tables", 900 << 20);
        own.free(start);
        field(own);
    };
    assert_in_range(&program, &alone(), &[[900, 800, 700], [20, 20, 20]]);
}

#[test]
fn growth_faster_than_the_volume_is_never_missed_in_silence() {
    let program = |own: &mut Rank| {
        field(own);
        own.take("matrix", own.points().pow(2) / 300_000 + 17);
    };
    let check =
        Check::new(&learned(&program, &alone()).description, &record(&program, &[500, 600, 400], 1, None).1, &[])
            .unwrap();
    assert!(check.has_risk || check.peak <= check.high, "{check}");
}

#[test]
fn a_pool_of_the_programs_own_is_a_risk() {
    let description = learned(&|own: &mut Rank| _ = own.take("arena", 60 << 30), &alone()).description;
    assert_eq!(risks(&priced(&description, "")), ["own_pool"]);
}

#[test]
fn flawed_recordings_are_left_out_or_are_a_risk() {
    let runs = |change: &dyn Fn(usize, String) -> String| {
        let texts =
            alone().into_iter().enumerate().map(|(index, (n, _))| change(index, record_text(&field, n, 1, None)));
        learn(&Vec::from_iter(
            texts.enumerate().map(|(index, text)| (format!("run{index}"), Recording::read(&text).unwrap())),
        ))
    };
    let first = |old: &'static str, new: &'static str| {
        move |index, text: String| text.replacen(old, new, usize::from(index == 0))
    };
    let learned = runs(&first("\"status\":0", "\"status\":1")).unwrap();
    assert!(learned.runs == 5 && learned.left_out[0].starts_with("run0 ended with status 1"));
    assert_eq!(priced(&learned.description, "").verdict, Verdict::Fits);

    let risks_of =
        |change: &dyn Fn(usize, String) -> String| risks(&priced(&runs(change).unwrap().description, "")).join(" ");
    assert_eq!(risks_of(&first("\"dry\":false", "\"dry\":true")), "unchecked_dry_run");
    assert_eq!(risks_of(&|_, text| text.replace("\"none\"", "\"cupy\"")), "pool_was_on");
    let pooled = runs(&|_, text| text.replace("\"dry\"", "\"pool_off\":\"torch\",\"dry\"")).unwrap();
    let pooled = priced(&pooled.description, "");
    assert!(pooled.pool.is_some() && pooled.line("framework").is_none());

    let error = |change: &dyn Fn(usize, String) -> String| runs(change).unwrap_err().to_string();
    assert!(error(&|_, text| text.replace("\"status\":0", "\"status\":1")).contains("nothing to learn from"));
    assert!(error(&first("\"grid\"", "\"other\"")).contains("run0: it has no grid"));
    assert!(error(&first("[64,64,64]", "[64,64]")).contains("other axes"));
    assert!(error(&first("{}", "{\"order\":4}")).contains("only some recordings"));
    assert!(
        error(&|index, text| text.replace("\"dry\"", &format!("\"program\":\"p{index}\",\"dry\""))).contains("`p1`")
    );
}

#[test]
fn the_order_of_the_files_makes_no_difference_and_an_edit_shows() {
    let mut sizes = alone();
    let description = learned(&field, &sizes).description;
    sizes.reverse();
    assert_eq!(learned(&field, &sizes).description, description);
    assert!(is_as_learned(&description) && !is_as_learned(&description.replace("80 *", "81 *")));
}
