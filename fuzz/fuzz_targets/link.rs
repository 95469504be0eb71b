//! A link's text, and its contents.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    gridroom_fuzz::link(&String::from_utf8_lossy(bytes));
    gridroom_fuzz::altered_link(bytes);
});
