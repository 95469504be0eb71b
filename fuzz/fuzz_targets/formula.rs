//! One formula of a description.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    gridroom_fuzz::formula(&String::from_utf8_lossy(bytes));
});
