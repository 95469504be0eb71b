//! A message between a hub and an agent or a page.

#![no_main]

#[path = "../../agent/src/messages.rs"]
mod messages;

use gridroom_fuzz::{message, passed_on};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    message(&text);
    passed_on::<messages::FromAgent>(&text);
    passed_on::<messages::ToAgent>(&text);
    passed_on::<messages::Receipt>(&text);
});
