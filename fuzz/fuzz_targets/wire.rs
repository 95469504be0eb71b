//! A message between a hub and an agent or a page.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    gridroom_fuzz::message(&String::from_utf8_lossy(bytes));
});
