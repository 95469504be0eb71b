//! What a pool comes to hold on a card so large that it never has to give anything back.

use super::{Store, segments::Segments};
use crate::{Bytes, pool::Framework};

/// The driver's allocation step on every card that can be recorded.
const STEP: Bytes = Bytes::mib(2);
/// Stands for the share of the card that is taken at start.
const ENDLESS: Bytes = Bytes::new(1 << 62);

/// A pool that is given a run's requests one by one.
pub(crate) struct UnhinderedPool {
    segments: Segments,
    has_one_region: bool,
    most: Bytes,
}

impl UnhinderedPool {
    pub fn new(framework: Framework) -> Self {
        let has_one_region = matches!(framework, Framework::Jax | Framework::Amrex);
        let reserve = if has_one_region { ENDLESS } else { Bytes::ZERO };
        Self { segments: Segments::new(framework, STEP, reserve, None), has_one_region, most: Bytes::ZERO }
    }

    pub fn take(&mut self, buffer: usize, size: Bytes) {
        self.segments.take(buffer, size, u64::from(size > Bytes::ZERO), Bytes::OVERFLOW);
        let unused = if self.has_one_region { self.segments.free_at_end() } else { Bytes::ZERO };
        self.most = self.most.max(self.segments.held() - unused);
    }

    pub fn release(&mut self, buffer: usize) {
        self.segments.release(buffer);
    }

    /// The most that it has held, or how far into its one region it has reached.
    pub fn most(&self) -> Bytes {
        self.most
    }
}
