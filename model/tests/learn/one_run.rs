//! The estimate of one recording.

use gridroom_model::{Bytes, Catalog, Estimate, Loaded, Verdict, fft::FftType};

use super::{
    real::texts,
    stand_in::{Rank, record_text},
};

pub const SAMPLE: &str = include_str!("../formats/version-1/recording.jsonl");

/// `changes` are like `card=h200 cuda=13.0`.
pub fn priced(text: &str, changes: &str) -> Estimate {
    let loaded = Loaded::read("run.jsonl", text.as_bytes(), Catalog::bundled()).unwrap();
    loaded.with(changes.split_whitespace().map(|change| change.split_once('=').unwrap())).unwrap().estimate().unwrap()
}

pub fn risks(estimate: &Estimate) -> Vec<&str> {
    estimate.risks.iter().map(|risk| &*risk.id).collect()
}

#[test]
fn the_frozen_sample_is_priced_whole() {
    let estimate = priced(SAMPLE, "");
    assert_eq!((estimate.verdict, &*estimate.basis.card), (Verdict::Fits, "h200"));
    let requested = |id: &str| {
        estimate.lines.iter().filter(|line| line.id.starts_with(id)).map(|line| line.requested.get()).sum::<u64>()
    };
    assert_eq!((requested("make_fields"), requested("fft_work")), (2 * 460_800_000, 460_800_000));
    assert!(estimate.line("CuPy's pool").unwrap().high > Bytes::mib(200) && estimate.host.is_some());
}

#[test]
fn work_areas_come_from_the_tables() {
    let work = |text: &str, changes| priced(text, changes).line("fft_work").map_or(0, |line| line.requested.get());
    for (program, areas) in [("poisson", 2), ("cupy", 2), ("jax", 1)] {
        let text = texts(program).into_iter().find(|text| text.contains("[600,384,500]")).unwrap();
        assert_eq!(work(&text, ""), areas * 925_286_400, "{program}");
        // As if the recorded release had needed no area for a shape that needs one here, and the other way round.
        let easy = text.replace("\"n\":[600,384,500]", "\"n\":[512,512,256]");
        assert!(work(&easy, "") < 1 << 20, "{program}");
        let text = texts(program).into_iter().find(|text| text.contains("[512,512,512]")).unwrap();
        assert!(
            work(&text.replace("\"n\":[512,512,512]", "\"n\":[600,384,500]"), "") >= areas * 925_286_400,
            "{program}"
        );
        assert!(
            priced(&text, "card=a100-40gb cuda=11.4").total.high() > priced(&text, "").total.high() + Bytes::mib(1024)
        );
    }
}

#[test]
fn an_array_that_is_also_the_work_area_counts_once() {
    let program = |own: &mut Rank| {
        let work = own.plan(&[600, 384, 500], 1, FftType::D2Z, false);
        own.take("workspace", 2 * work);
    };
    let total = priced(&record_text(&program, &[600, 384, 500], 1, None), "").total.expected();
    assert!(total.distance(Bytes::new(2 * 925_286_400) + Bytes::mib(535)) < Bytes::mib(8), "{total}");
}

#[test]
fn a_flawed_recording_never_fits() {
    let cut_short = &SAMPLE[..SAMPLE.len() - 9];
    for (text, risk) in [
        (cut_short.to_owned(), "incomplete_recording"),
        (SAMPLE.replace("{\"op\":\"end\",\"status\":0}\n", ""), "incomplete_recording"),
        (SAMPLE.replace("\"status\":0", "\"status\":137"), "incomplete_recording"),
        (SAMPLE.replace("\"same\"", "\"differs\""), "dry_run_differs"),
        (SAMPLE.replace(",\"dry_check\":\"same\"", ""), "unchecked_dry_run"),
        (SAMPLE.replace("\"none\",\"pool_off\":", ""), "pool_was_on"),
        (SAMPLE.replace("\"op\":\"skipped\",\"events\":200", "\"op\":\"failed\",\"bytes\":200"), "refused_allocation"),
        ("{\"recording\":1,\"ranks\":1}\n{\"op\":\"end\",\"status\":0}".into(), "empty_recording"),
    ] {
        let estimate = priced(&text, "");
        assert!(
            estimate.verdict == Verdict::Borderline && risks(&estimate).contains(&risk),
            "{risk}: {:?}",
            risks(&estimate)
        );
    }
    assert_eq!(
        priced(&SAMPLE.replace("\"same\"", "\"differs\"").replace("true,\"pool", "false,\"pool"), "").verdict,
        Verdict::Fits
    );
}

#[test]
fn what_a_run_died_of_counts() {
    let died = SAMPLE.replace("\"op\":\"skipped\",\"events\":200", "\"op\":\"failed\",\"bytes\":200000000000");
    assert_eq!(priced(&died.replace("\"status\":0", "\"status\":1"), "").verdict, Verdict::DoesNotFit);
}

#[test]
fn another_size_is_refused() {
    for change in ["grid=600x384x501", "gpus=4"] {
        let estimate = priced(SAMPLE, change);
        assert!(
            estimate.verdict == Verdict::Unsupported && estimate.reason.unwrap().contains("gridroom learn"),
            "{change}"
        );
    }
}

#[test]
fn jax_is_not_promised_the_quarter_that_its_pool_leaves() {
    let text = record_text(&|own: &mut Rank| _ = own.take("", 62 << 30), &[64], 1, None);
    let on_jax = text.replacen("\"dry\"", "\"pool_off\":\"jax\",\"dry\"", 1);
    assert_eq!(
        [&text, &on_jax].map(|text| priced(text, "card=h100-80gb").verdict),
        [Verdict::Fits, Verdict::Borderline]
    );
}

#[test]
fn a_long_run_is_priced_by_its_fullest_moment() {
    let program = |own: &mut Rank| {
        for step in 0..10_000 {
            let ids = [own.take("a", 1 << 30), own.take("b", if step == 7777 { 5 << 30 } else { 1 << 30 })];
            ids.into_iter().for_each(|id| own.free(id));
        }
    };
    let total = priced(&record_text(&program, &[64], 1, None), "").total.expected();
    assert_eq!(total.get(), (6 << 30) + 552_402_944);
}
