//! The reader gives one answer however a log is cut, coloured or saved.

use fastrand::Rng;
use gridroom_model::explain::Cause::*;

use crate::*;

#[test]
fn colours_and_line_ends_change_nothing() {
    let clean = format!("start\n\n3: {TORCH}\nend\n");
    let coloured = clean
        .replace("3: torch", "\x1b[2K\x1b[1;31m3: \x1b(Btorch")
        .replace("of memory", "of\x1b[0m\tmemory")
        .replace("to al", "to\u{a0}al");
    let wide: Vec<_> = clean.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let bar = clean.replace("3: ", " 10%|█  |\r 50%|██ |\r3: ");
    for log in [coloured.into(), wide, bar.into(), format!("\u{feff}{}", clean.replace('\n', "  \r\n")).into_bytes()] {
        assert_eq!(diagnose(&log), diagnose(&clean), "{}", String::from_utf8_lossy(&log));
    }
}

#[test]
fn a_message_is_read_whole_wherever_it_lies_in_an_endless_line() {
    for before in (0..20_000).step_by(61) {
        let padded = |message| format!("{}{message}{}", "é.".repeat(before / 3), ".".repeat(9000));
        let found = diagnose(padded(TORCH)).finding.unwrap();
        assert_eq!((found.line, found.figures), (1, diagnose(TORCH).finding.unwrap().figures), "{before}");
        assert!(found.text.contains("Tried to allocate") && found.text.len() < 700, "{before}");
        assert_eq!(answer(padded(HARMLESS)), (NotMemory, "", 0, 0), "{before}");
    }
}

#[test]
fn where_the_pieces_are_cut_changes_nothing() {
    let mut random = Rng::with_seed(1);
    let filler = "x".repeat(3000);
    let parts =
        [TORCH, CUPY, HARMLESS, HEAP, OOM_KILL, "\n", "\r\n", "\r", "\x1b[31m", "\x1b", "\0", "é", &filler, &filler];
    for _ in 0..200 {
        let log: String = (0..random.usize(..20)).map(|_| parts[random.usize(..parts.len())]).collect();
        let mut reader = LogReader::default();
        log.as_bytes().chunks(random.usize(1..50)).for_each(|piece| reader.feed(piece));
        let diagnosis = reader.finish().unwrap();
        assert_eq!(diagnosis, diagnose(&log), "{log:?}");
        assert_eq!(diagnosis.lines, log.replace('\0', "").lines().count() as u64, "{log:?}");
    }
}

#[test]
fn a_compressed_log_is_refused() {
    let mut reader = LogReader::default();
    b"\x1f\x8b\x08\0\0\0\0\0\0\x03".chunks(1).for_each(|piece| reader.feed(piece));
    assert!(reader.finish().unwrap_err().to_string().contains("zcat"));
}
