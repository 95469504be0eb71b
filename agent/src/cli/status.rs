//! Exit statuses.

use gridroom_model::Verdict;

/// How a command ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Done = 0,
    Borderline = 1,
    WillNotRun = 2,
    BadInput = 3,
    Failed = 4,
}

impl From<Verdict> for Status {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Fits => Self::Done,
            Verdict::Borderline => Self::Borderline,
            Verdict::DoesNotFit | Verdict::Unsupported => Self::WillNotRun,
        }
    }
}
