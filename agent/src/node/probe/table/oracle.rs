//! The library whose table is learned.

use gridroom_model::{Bytes, fft::Shape};
use serde::{Deserialize, Serialize};

/// What a library said to one plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Answer {
    /// It made the plan, which needs this work area.
    Work(Bytes),
    /// It would not make the plan.
    Refused,
    /// It crashed, hung or ran out of memory, which says nothing about the plan.
    Lost,
}

/// A library that can be questioned.
pub trait Oracle {
    /// Why it can answer no more.
    type Error;

    /// One answer for each shape, in order. `stage` says what they are for.
    ///
    /// # Errors
    /// If the library cannot be questioned at all.
    fn ask(&mut self, stage: &'static str, shapes: &[Shape]) -> Result<Vec<Answer>, Self::Error>;
}
