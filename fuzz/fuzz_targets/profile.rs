//! A profile's text, and its figures.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    gridroom_fuzz::profile(&String::from_utf8_lossy(bytes));
    gridroom_fuzz::altered_profile(bytes);
});
