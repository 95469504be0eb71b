//! Recordings as files.

use gridroom_model::recording::Recording;

use super::one_run::SAMPLE;

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let clean = Recording::read(SAMPLE).unwrap();
    let later = SAMPLE.replace("{\"op\":\"end\"", "{\"op\":\"graph\",\"nodes\":3}\n{\"more\":[1],\"op\":\"end\"");
    let endings = ["\r\n", "\r", " \t\n\n"].map(|ending| SAMPLE.replace('\n', ending));
    for text in endings.into_iter().chain([format!("\u{feff}{SAMPLE}"), format!("\n{}", SAMPLE.trim_end()), later]) {
        assert!(Recording::is_meant(&text));
        assert_eq!(Recording::read(&text).as_ref(), Ok(&clean));
    }
}

#[test]
fn an_error_names_the_line_and_the_cause() {
    for (old, new, line, cause) in [
        ("\"recording\":1", "\"recording\":2", 1, "upgrade gridroom"),
        ("\"recording\":1,", "", 1, "not a recording"),
        ("\"ranks\":2", "\"ranks\":0", 1, "at least 1"),
        ("\"ranks\":2", "\"ranks\":1", 16, "this is rank 1"),
        ("\"id\":2,", "\"id\":1,", 4, "holds already"),
        ("\"id\":2,\"bytes\":460800000", "\"id\":2", 4, "missing field `bytes`"),
        ("\"bytes\":8388608", "\"bytes\":-1", 9, "invalid value"),
        ("\"bytes\":8388608", "\"bytes\":18446744073709551615", 9, "above the limit"),
        ("\"free\",\"id\":5", "\"free\",\"id\":6", 11, "does not hold"),
        ("\"n\":[500]", "\"n\":[0]", 7, "at least 1"),
        ("\"events\":200}", "\"events\":200", 12, "EOF"),
        ("{\"rank\":1,\"op\":\"host\"", "{\"op\":\"host\"", 17, "`rank`"),
        ("\"status\":0}\n", "\"status\":0}\n{\"rank\":0,\"op\":\"used\"}", 19, "after the end"),
        ("\"status\":0}\n", &format!("\"status\":0}}\n{SAMPLE}"), 19, "a second recording"),
    ] {
        let error = Recording::read(&SAMPLE.replacen(old, new, 1)).unwrap_err();
        assert!(error.line == Some(line) && error.message.contains(cause), "{new}: {error}");
    }
}

#[test]
fn zeros_after_a_crash_are_where_the_recording_ends() {
    let cut = &SAMPLE[..SAMPLE.rfind("{\"op\":\"end\"").unwrap()];
    assert_eq!(Recording::read(&format!("{cut}{}", "\0".repeat(4096))).unwrap(), Recording::read(cut).unwrap());
    assert!(Recording::read("\u{1f}\u{fffd}\u{8}\0x").unwrap_err().message.contains("`zcat`"));
}

#[test]
fn what_would_take_gigabytes_to_read_is_refused_by_its_limit() {
    let error = |count: u64, event: fn(u64) -> String| {
        let events: String = (0..count).map(|index| event(index) + "\n").collect();
        Recording::read(&format!("{{\"recording\":1,\"ranks\":99999}}\n{events}")).unwrap_err().to_string()
    };
    let long = error(1, |_| format!(r#"{{"rank":0,"op":"used","more":[{}0]}}"#, "0,".repeat(1 << 15)));
    assert!(long.contains("line 2") && long.contains("length"), "{long}");
    assert!(error(16_385, |rank| format!(r#"{{"rank":{rank},"op":"used"}}"#)).contains("ranks with events"));
    let plan = |id| format!(r#"{{"rank":0,"op":"fft","n":[8],"type":"C2C","batch":{},"plan":{id}}}"#, id + 1);
    assert!(error(513, plan).contains("different FFT plans"));
}
