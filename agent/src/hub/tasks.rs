//! Keeps one connection's panic or slow work from stopping the others.

use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use gridroom_model::wire::{HubRefusal, RefusalCode};

use super::store::is_full;

/// The log may be on the same disk, so this is said to the client.
const NO_ROOM: &str = "the hub's disk is full, over its quota or failing; try again when it has room";

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs slow work off the connections' threads. A failure's details go to the log, not to the client.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T, HubRefusal> {
    let outcome = tokio::task::spawn_blocking(work).await.unwrap_or_else(|panic| Err(panic.into()));
    outcome.map_err(|error| {
        tracing::error!(cause = format!("{error:#}"), "failed");
        HubRefusal::new(
            RefusalCode::Failed,
            if is_full(&error) { NO_ROOM } else { "the hub failed, and its log says why" },
        )
    })
}
