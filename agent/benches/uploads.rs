//! Measures the hub's processor time for one upload, when it holds few profiles and when it holds many.
//!
//! `cargo bench -p gridroom --bench uploads`. It needs Linux, and fails if the goal is missed.

#![allow(clippy::unwrap_used)]

#[path = "../tests/hub/support.rs"]
#[allow(dead_code)]
mod support;

use std::{fs, ops::Range, process::ExitCode, thread, time::Duration};

use gridroom::messages::Receipt;
use gridroom_model::wire::{ToPage, route};
use jiff::{SignedDuration, Timestamp};
use support::{Hub, profile};

const FEW: u64 = 100;
const MANY: u64 = 10_000;
const TIMED: u64 = 1000;
const MOST_GROWTH: f64 = 2.0;
/// The unit of the times in `/proc`.
const TICK: Duration = Duration::from_millis(10);

fn processor_time(hub: &Hub) -> Duration {
    let stat = fs::read_to_string(format!("/proc/{}/stat", hub.child.id())).unwrap();
    let user_and_system = stat.rsplit(')').next().unwrap().split_whitespace().skip(11).take(2);
    TICK * user_and_system.map(|ticks| ticks.parse::<u32>().unwrap()).sum()
}

/// Each is a new profile from a new node of one cluster, and as the newest it becomes current.
fn upload(hub: &Hub, token: &str, numbers: Range<u64>) {
    let mut socket = hub.socket(route::UPLOAD, token).unwrap();
    for number in numbers {
        let time = Timestamp::UNIX_EPOCH + SignedDuration::from_secs(number.cast_signed());
        let file = profile(&format!("n{number}"), number, |record| record.measured_at = time.to_string());
        let receipt = socket.exchange(file.to_json());
        assert!(matches!(receipt, Some(Receipt::Stored { new: true, .. })), "{receipt:?}");
    }
}

/// What `count` uploads cost a hub that holds `held` profiles and has a page to tell.
fn cost(held: u64, count: u64) -> Duration {
    let hub = Hub::start(&[]);
    let token = hub.token("nodes", "upload");
    upload(&hub, &token, 0..held);
    let (mut page, _) = hub.page(None);
    thread::spawn(move || while page.receive::<ToPage>().is_some() {});
    let before = processor_time(&hub);
    upload(&hub, &token, held..held + count);
    processor_time(&hub) - before
}

fn main() -> ExitCode {
    // On several hubs, so that none of them comes to hold many.
    let few: Duration = (0..TIMED / FEW).map(|_| cost(FEW, FEW)).sum();
    let many = cost(MANY, TIMED);
    for (held, time) in [(FEW, few), (MANY, many)] {
        println!("an upload to a hub with {held} profiles: {:.2?}", time.div_f64(TIMED as f64));
    }
    let growth = many.div_duration_f64(few);
    println!("a factor of {growth:.2}; the goal is at most {MOST_GROWTH}");
    if growth <= MOST_GROWTH { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
