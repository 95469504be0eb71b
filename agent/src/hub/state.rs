//! What every connection shares.

use std::{
    collections::HashSet,
    path::Path,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use anyhow::Result;
use gridroom_model::wire::{self, Code, Index, Refusal, ToPage};
use hyper::body::Bytes;
use reqwest::Url;
use tokio::sync::{Notify, broadcast, watch};
use tokio_tungstenite::tungstenite::Utf8Bytes;

use super::{
    agents::Switchboard,
    fleet::Fleet,
    metrics::Counters,
    store::{Store, TokenId},
};
use crate::rate::PerMinute;

/// How soon an administrator's command takes effect.
const POLL: Duration = Duration::from_millis(250);
/// Changes within this time go out together, so that a thousand agents connecting are a few messages.
const GATHER: Duration = Duration::from_millis(25);
/// Changes that a page may fall behind by before it is given the whole index again.
const BACKLOG: usize = 64;

/// The administrator's choices.
pub struct Settings {
    pub public_url: Option<Url>,
    /// Whether reading needs a token.
    pub private: bool,
    pub short_links: bool,
}

/// What can end a socket from the hub's side.
#[derive(Default)]
pub struct Orders {
    pub stopping: bool,
    pub revoked: HashSet<TokenId>,
}

pub struct Hub {
    pub settings: Settings,
    /// Whether only this machine can connect.
    pub is_local: bool,
    pub counters: Counters,
    pub switchboard: Switchboard,
    /// Every connection holds a receiver, so the hub has stopped when none is left.
    pub orders: watch::Sender<Orders>,
    /// Each is a [`ToPage::Change`], written once for all pages.
    pub changes: broadcast::Sender<Utf8Bytes>,
    changed: Notify,
    view: Mutex<View>,
    link_limit: Mutex<PerMinute>,
    writer: Arc<tokio::sync::Mutex<Writer>>,
    /// A second connection, so that reading never waits for an upload's sync.
    reader: Arc<tokio::sync::Mutex<Store>>,
}

struct View {
    fleet: Fleet,
    /// It can run to megabytes, so all who ask between two changes share one.
    nodes_json: Option<Bytes>,
}

struct Writer {
    store: Store,
    cursor: i64,
    generation: Option<i64>,
}

impl Hub {
    pub fn open(data: &Path, settings: Settings, is_local: bool) -> Result<Arc<Self>> {
        let store = Store::create(data)?;
        let news = store.news(0)?;
        Ok(Arc::new(Self {
            settings,
            is_local,
            counters: Counters::default(),
            switchboard: Switchboard::default(),
            orders: watch::Sender::default(),
            changes: broadcast::Sender::new(BACKLOG),
            changed: Notify::new(),
            link_limit: Mutex::new(PerMinute::new(60, "short links")),
            writer: Arc::new(Writer { store, cursor: news.cursor, generation: None }.into()),
            reader: Arc::new(Store::open(data)?.into()),
            view: Mutex::new(View { fleet: news.into(), nodes_json: None }),
        }))
    }

    pub fn with_fleet<T>(&self, look: impl FnOnce(&Fleet) -> T) -> T {
        look(&lock(&self.view).fleet)
    }

    /// Changes the fleet, and has the pages told.
    pub fn change_fleet(&self, change: impl FnOnce(&mut Fleet)) {
        let mut view = lock(&self.view);
        change(&mut view.fleet);
        view.nodes_json = None;
        self.changed.notify_one();
    }

    pub fn index(&self) -> Index {
        self.with_fleet(|fleet| Index {
            version: wire::VERSION,
            live: true,
            public_url: self.settings.public_url.as_ref().map(Url::to_string),
            short_links: self.settings.short_links,
            profiles: fleet.listings().cloned().collect(),
            offers: fleet.offers(),
        })
    }

    pub fn nodes_json(&self) -> Bytes {
        let View { fleet, nodes_json } = &mut *lock(&self.view);
        nodes_json.get_or_insert_with(|| wire::write(&fleet.nodes()).into()).clone()
    }

    pub fn admit_link(&self) -> Result<(), Refusal> {
        lock(&self.link_limit).admit(Instant::now())
    }

    /// Asks the database something.
    pub async fn read<T: Send + 'static>(
        &self,
        ask: impl FnOnce(&Store) -> Result<T> + Send + 'static,
    ) -> Result<T, Refusal> {
        let store = Arc::clone(&self.reader).lock_owned().await;
        blocking(move || ask(&store)).await
    }

    /// Changes the database. When this returns, the change is on disk and in the fleet.
    pub async fn write<T: Send + 'static>(
        self: &Arc<Self>,
        change: impl FnOnce(&mut Store) -> Result<T> + Send + 'static,
    ) -> Result<T, Refusal> {
        let (hub, mut writer) = (Arc::clone(self), Arc::clone(&self.writer).lock_owned().await);
        blocking(move || {
            let outcome = change(&mut writer.store)?;
            hub.catch_up(&mut writer)?;
            Ok(outcome)
        })
        .await
    }

    fn catch_up(&self, writer: &mut Writer) -> Result<()> {
        let news = writer.store.news(writer.cursor)?;
        writer.cursor = news.cursor;
        self.change_fleet(|fleet| fleet.learn(news));
        Ok(())
    }

    /// Notices what other processes do to the database, for ever.
    pub async fn follow_database(self: Arc<Self>) {
        loop {
            let (hub, mut writer) = (Arc::clone(&self), Arc::clone(&self.writer).lock_owned().await);
            let look = move || {
                let generation = Some(writer.store.generation()?);
                if generation != writer.generation {
                    let revoked = writer.store.revoked_tokens()?;
                    hub.orders.send_modify(|orders| orders.revoked = revoked);
                    hub.catch_up(&mut writer)?;
                    writer.generation = generation;
                }
                Ok(())
            };
            // A failure is logged, and the next look may succeed.
            let _ = blocking(look).await;
            tokio::time::sleep(POLL).await;
        }
    }

    /// Tells the pages of each change, for ever.
    pub async fn announce_changes(self: Arc<Self>) {
        loop {
            self.changed.notified().await;
            let change = lock(&self.view).fleet.take_change();
            if let Some(change) = change {
                // It fails only when no page is open.
                let _ = self.changes.send(wire::write(&ToPage::Change(change)).into());
                tokio::time::sleep(GATHER).await;
            }
        }
    }
}

/// One connection's panic must not stop the others.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs slow work off the connections' threads. A failure's details go to the log, not to the client.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T, Refusal> {
    let outcome = tokio::task::spawn_blocking(work).await.unwrap_or_else(|panic| Err(panic.into()));
    outcome.map_err(|error| {
        tracing::error!(cause = format!("{error:#}"), "failed");
        Refusal::new(Code::Failed, "the hub failed, and its log says why")
    })
}
