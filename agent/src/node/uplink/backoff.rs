//! How long to wait before trying again.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use tokio::time::sleep;

/// Waits that double. Each is cut at random by up to half, so that a cluster's agents spread out.
pub struct Backoff {
    rule: ExponentialBuilder,
    waits: ExponentialBackoff,
}

impl Backoff {
    pub fn new(first: Duration, last: Duration) -> Self {
        // Jitter adds up to as much again.
        let rule = ExponentialBuilder::new()
            .with_min_delay(first / 2)
            .with_max_delay(last / 2)
            .with_jitter()
            .without_max_times();
        Self { rule, waits: rule.build() }
    }

    pub fn reset(&mut self) {
        self.waits = self.rule.build();
    }

    fn step(&mut self) -> Duration {
        self.waits.next().expect("the waits have no end")
    }

    pub async fn wait_after(&mut self, error: &anyhow::Error) {
        let wait = self.step();
        tracing::warn!(cause = format!("{error:#}"), seconds = wait.as_secs(), "will try again");
        sleep(wait).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_double_up_to_their_limit_and_start_again_after_a_success() {
        let mut backoff = Backoff::new(Duration::from_secs(2), Duration::from_secs(10));
        for _ in 0..2 {
            for most in [2.0, 4.0, 8.0, 10.0, 10.0] {
                assert!((most / 2.0..=most).contains(&backoff.step().as_secs_f64()));
            }
            backoff.reset();
        }
    }
}
