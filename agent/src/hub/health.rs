//! Whether an upload could be stored now.

use std::{sync::Arc, time::Duration};

use gridroom_model::wire::{HubRefusal, RefusalCode};
use tokio::{
    sync::Mutex,
    time::{Instant, sleep_until, timeout},
};

use super::{state::Hub, store::Store};

/// Anyone may ask, and each trial syncs the disk.
const SPACING: Duration = Duration::from_millis(250);
const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Health {
    last: Mutex<Option<WriteTrial>>,
}

#[derive(Clone)]
struct WriteTrial {
    start: Instant,
    /// Why it failed.
    fault: Option<String>,
}

impl Health {
    /// The answer is that of a trial begun after the question, which all who were waiting then share.
    pub async fn check(&self, hub: &Arc<Hub>) -> Result<(), HubRefusal> {
        let asked = Instant::now();
        let mut last = self.last.lock().await;
        let trial = match last.clone() {
            Some(trial) if trial.start > asked => trial,
            stale => {
                sleep_until(stale.map_or(asked, |trial| trial.start + SPACING)).await;
                let start = Instant::now();
                let fault = match timeout(PATIENCE, hub.write(Store::try_writing)).await {
                    Ok(outcome) => outcome.err().map(|refusal| refusal.message),
                    Err(_) => Some("the database is locked".into()),
                };
                WriteTrial { start, fault }
            }
        };
        match &last.insert(trial).fault {
            Some(fault) => Err(HubRefusal::new(RefusalCode::Unavailable, format!("uploads cannot be stored: {fault}"))),
            None => Ok(()),
        }
    }
}
