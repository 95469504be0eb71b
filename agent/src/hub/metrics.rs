//! Counters, and the Prometheus text that shows them.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use gridroom_model::wire::{Refusal, Standing};
use jiff::Timestamp;

use super::state::Hub;

#[derive(Default)]
pub struct Counters {
    uploads: AtomicU64,
    measurements: AtomicU64,
    refusals: AtomicU64,
}

impl Counters {
    pub fn count_upload(&self) {
        self.uploads.fetch_add(1, Relaxed);
    }

    pub fn count_measurement(&self) {
        self.measurements.fetch_add(1, Relaxed);
    }

    /// Counts and logs a refusal.
    pub fn refuse(&self, refusal: &Refusal) {
        self.refusals.fetch_add(1, Relaxed);
        let cause: String = refusal.message.chars().take(300).collect();
        tracing::warn!(code = ?refusal.code, cause, "refused");
    }
}

pub fn render(hub: &Hub) -> String {
    let Counters { uploads, measurements, refusals } = &hub.counters;
    let counters = [
        ("uploads_total", "Profiles acknowledged.", uploads.load(Relaxed)),
        ("measurements_total", "Requests to measure that were answered.", measurements.load(Relaxed)),
        ("refusals_total", "Requests and messages refused.", refusals.load(Relaxed)),
    ];
    let gauges = hub.with_fleet(|fleet| {
        let current = fleet.listings().filter(|listing| listing.standing == Standing::Current);
        let oldest = fleet.calibrated().map(|(time, _)| time).min().and_then(|time| time.parse::<Timestamp>().ok());
        let age = oldest.map_or(0, |time| Timestamp::now().duration_since(time).as_secs());
        let differing = fleet.calibrated().filter(|(_, differs)| *differs);
        [
            ("agents", "Connected agents.", fleet.agents().count()),
            ("pages", "Open pages.", hub.changes.receiver_count()),
            ("profiles", "Profiles held.", fleet.listings().count()),
            ("current_profiles", "Profiles that new plans use.", current.count()),
            ("nodes", "Nodes with a calibration.", fleet.calibrated().count()),
            ("differing_nodes", "Nodes whose figures are not their cluster's.", differing.count()),
            (
                "calibration_age_max_seconds",
                "The longest that a node has gone uncalibrated.",
                age.try_into().unwrap_or(0),
            ),
        ]
    });
    let metric = |kind, name, help, value: u64| {
        format!("# HELP gridroom_{name} {help}\n# TYPE gridroom_{name} {kind}\ngridroom_{name} {value}\n")
    };
    let counters = counters.map(|(name, help, value)| metric("counter", name, help, value));
    let gauges = gauges.map(|(name, help, value)| metric("gauge", name, help, value as u64));
    counters.concat() + &gauges.concat()
}
