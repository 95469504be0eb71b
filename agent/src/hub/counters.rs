//! What has happened since the hub started.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use gridroom_model::wire::HubRefusal;

#[derive(Default)]
pub struct Counters {
    pub uploads: Counter,
    pub measurements: Counter,
    pub refusals: Counter,
}

impl Counters {
    /// Counts and logs a refusal.
    pub fn refuse(&self, refusal: &HubRefusal) {
        self.refusals.add_one();
        let cause: String = refusal.message.chars().take(300).collect();
        tracing::warn!(code = ?refusal.code, cause, "refused");
    }
}

#[derive(Default)]
pub struct Counter(AtomicU64);

impl Counter {
    pub fn add_one(&self) {
        self.0.fetch_add(1, Relaxed);
    }

    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}
