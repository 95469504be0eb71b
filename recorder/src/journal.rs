//! Decides which events are written, so that a long run gives a short recording.
//!
//! At first all are. After that, events are held back until the process holds something that it has not held
//! before, and then only their net effect is written. A time loop therefore falls silent, and no peak is lost.

use std::{
    collections::{BTreeMap, BTreeSet},
    hash::{DefaultHasher, Hash, Hasher},
    mem,
};

/// So many events are written whatever they are.
const IN_FULL: u64 = 10_000;
/// After so many, as when sizes depend on the data, only a new peak is news.
const ONLY_PEAKS: u64 = 30_000;

/// Names an allocation or a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Id(u64);

#[derive(Clone, Copy)]
pub enum Holding {
    Memory(u64),
    Plan,
}

#[derive(Default)]
pub struct Journal {
    last_id: u64,
    live: BTreeMap<Id, (Holding, u64)>,
    live_bytes: u64,
    /// The sum of the hashes of all that is live, which is equal whenever the same things are held.
    state: u64,
    states_seen: BTreeSet<u64>,
    written: u64,
    written_peak: u64,
    /// Events that wait to be written. Each is the inside of a JSON object.
    takes: BTreeMap<Id, String>,
    frees: Vec<String>,
    skipped: u64,
    /// NVML's latest figure less the allocations, and its highest.
    overhead: u64,
    most_used: u64,
}

pub fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Journal {
    /// `keys` describes it in JSON, and is equal for things that are alike.
    pub fn take(&mut self, holding: Holding, keys: &str) -> Id {
        self.last_id += 1;
        let (id, likeness) = (Id(self.last_id), hash(keys));
        let event = match holding {
            Holding::Memory(bytes) => {
                self.live_bytes = self.live_bytes.wrapping_add(bytes);
                format!(r#""op":"take","id":{},{keys}"#, id.0)
            }
            Holding::Plan => format!(r#""op":"fft","plan":{},{keys}"#, id.0),
        };
        self.state = self.state.wrapping_add(likeness);
        self.live.insert(id, (holding, likeness));
        self.takes.insert(id, event);
        id
    }

    pub fn free(&mut self, id: Id, in_fft: bool) {
        let Some((holding, likeness)) = self.live.remove(&id) else { return };
        self.state = self.state.wrapping_sub(likeness);
        let event = match holding {
            Holding::Memory(bytes) => {
                self.live_bytes = self.live_bytes.wrapping_sub(bytes);
                format!(r#""op":"free","id":{},"in_fft":{in_fft}"#, id.0)
            }
            Holding::Plan => format!(r#""op":"fft_free","plan":{}"#, id.0),
        };
        match self.takes.remove(&id) {
            Some(_) => self.skipped += 2,
            None => self.frees.push(event),
        }
    }

    pub fn live_bytes(&self) -> u64 {
        self.live_bytes
    }

    /// Whether the events that wait should be written now.
    pub fn has_news(&mut self) -> bool {
        if self.written >= ONLY_PEAKS {
            return self.live_bytes > self.written_peak.saturating_add(self.written_peak / 1024);
        }
        self.states_seen.insert(self.state) || self.written < IN_FULL
    }

    /// The events that wait, as JSON objects. The last one carries NVML's figure.
    pub fn flush(&mut self, used: Option<u64>) -> Vec<String> {
        let skipped = Some(mem::take(&mut self.skipped)).filter(|&events| events > 0);
        let mut events = Vec::from_iter(skipped.map(|events| format!(r#""op":"skipped","events":{events}"#)));
        // With the frees first, no state on the way holds more than the first or the last.
        events.append(&mut self.frees);
        events.extend(mem::take(&mut self.takes).into_values());
        if let Some(used) = used {
            if events.len() == usize::from(skipped.is_some()) {
                events.push(r#""op":"used""#.into());
            }
            events.iter_mut().next_back().into_iter().for_each(|last| *last += &format!(r#","used":{used}"#));
            (self.overhead, self.most_used) = (used.saturating_sub(self.live_bytes), used.max(self.most_used));
        }
        self.written += events.len() as u64;
        self.written_peak = self.written_peak.max(self.live_bytes);
        events.iter().map(|event| format!("{{{event}}}")).collect()
    }

    /// Whether a figure that was read between events is worth a line.
    pub fn shows_more(&self, used: u64) -> bool {
        used > self.most_used || (self.written < IN_FULL && used.saturating_sub(self.live_bytes) > self.overhead)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Default)]
    struct Run(Journal, Vec<String>);

    impl Run {
        fn take(&mut self, bytes: u64) -> Id {
            let id = self.0.take(Holding::Memory(bytes), &format!(r#""bytes":{bytes}"#));
            self.settle();
            id
        }

        fn free(&mut self, id: Id) {
            self.0.free(id, false);
            self.settle();
        }

        fn settle(&mut self) {
            if self.0.has_news() {
                self.1.extend(self.0.flush(None));
            }
        }

        /// The peak that a reader of the lines finds. Each free must have its take.
        fn peak(&self) -> u64 {
            let number = |line: &str, key: &str| -> Option<u64> {
                line.split_once(&format!("\"{key}\":"))?.1.split([',', '}']).next()?.parse().ok()
            };
            let (mut live, mut held, mut peak) = (BTreeMap::new(), 0, 0);
            for line in &self.1 {
                match (number(line, "id"), number(line, "bytes")) {
                    (Some(id), Some(bytes)) => held += *live.entry(id).or_insert(bytes),
                    (Some(id), None) => held -= live.remove(&id).unwrap(),
                    _ => {}
                }
                peak = peak.max(held);
            }
            peak
        }
    }

    #[test]
    fn a_time_loop_falls_silent_and_a_late_peak_is_kept() {
        let mut run = Run::default();
        let mut field = run.take(1000);
        for step in 0..50_000 {
            let (next, temporary) = (run.take(1000), run.take(300));
            if step == 40_000 {
                let output = run.take(77);
                run.free(output);
            }
            run.free(temporary);
            run.free(mem::replace(&mut field, next));
        }
        assert!(run.1.len() < 10_020, "{} lines", run.1.len());
        assert_eq!(run.peak(), 2377);
    }

    #[test]
    fn sizes_that_never_repeat_keep_their_peak_to_a_thousandth() {
        let mut run = Run::default();
        for step in 1..=200_000 {
            let particles = run.take(step * 8);
            run.free(particles);
        }
        assert!(run.1.len() < 40_000, "{} lines", run.1.len());
        assert!((1_598_400..=1_600_000).contains(&run.peak()), "{}", run.peak());
    }
}
