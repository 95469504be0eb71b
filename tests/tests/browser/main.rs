//! The page in headless Chromium, served by the real binary.

mod documents;
mod editing;
mod hub;
mod logs;
mod measuring;
mod recordings;
mod sharing;
mod stories;
mod sweep;

use serde_json::Value;

/// The verdict and the bytes of `gridroom estimate --json`, as `Browser::answer` gives the page's.
fn answer_of(report: &Value) -> (Value, Value) {
    (report["verdict"].clone(), report["bytes"].clone())
}
