//! A limit on how often something may happen.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use gridroom_model::wire::{HubRefusal, RefusalCode};

const MINUTE: Duration = Duration::from_secs(60);

/// Admits a number of events in any one minute.
pub struct PerMinute {
    most: usize,
    what: &'static str,
    admitted: VecDeque<Instant>,
}

impl PerMinute {
    /// `what` names the events in a refusal.
    pub fn new(most: usize, what: &'static str) -> Self {
        Self { most, what, admitted: VecDeque::new() }
    }

    pub fn admit(&mut self, now: Instant) -> Result<(), HubRefusal> {
        self.admitted.retain(|time| now - *time < MINUTE);
        if let Some(oldest) = self.admitted.front().filter(|_| self.admitted.len() >= self.most) {
            let wait = (MINUTE - (now - *oldest)).as_secs() + 1;
            let message = format!("the limit is {} {} a minute; try again in {wait} s", self.most, self.what);
            return Err(HubRefusal::new(RefusalCode::RateLimited, message));
        }
        self.admitted.push_back(now);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_place_comes_free_a_minute_after_it_was_taken() {
        let (mut limit, start) = (PerMinute::new(2, "things"), Instant::now());
        let admitted = [0, 30, 31, 59, 60, 61, 90].map(|at| limit.admit(start + Duration::from_secs(at)).is_ok());
        assert_eq!(admitted, [true, true, false, false, true, false, true]);
    }
}
