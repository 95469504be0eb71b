//! An x3d2 namelist, HILA's parameters or a plan. The seeds decide which reader gets the work.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    gridroom_fuzz::file(&String::from_utf8_lossy(bytes));
});
