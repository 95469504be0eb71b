//! A recording.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    gridroom_fuzz::recording(&String::from_utf8_lossy(bytes));
});
