//! What every connection shares.

use std::{
    collections::HashSet,
    path::Path,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use anyhow::Result;
use gridroom_model::{
    profile::ProfileId,
    wire::{self, HubRefusal, Index, Standing, ToPage},
};
use hyper::body::Bytes;
use reqwest::Url;
use tokio::sync::{Notify, broadcast, watch};
use tokio_tungstenite::tungstenite::Utf8Bytes;

use super::{
    counters::Counters,
    fleet::Fleet,
    store::{Store, TokenId},
    switchboard::Switchboard,
    tasks::{blocking, lock},
};
use crate::rate::PerMinute;

/// How soon an administrator's command takes effect.
const POLL: Duration = Duration::from_millis(250);
const PATROL: Duration = Duration::from_secs(24 * 3600);
/// Changes within this time go out together, so that a thousand agents connecting are a few messages.
const GATHER: Duration = Duration::from_millis(25);
/// Changes that a page may fall behind by before it is given the whole index again.
const BACKLOG: usize = 64;

/// The administrator's choices.
pub struct HubSettings {
    pub public_url: Option<Url>,
    /// Nothing, if the administrator has not said.
    pub privacy: Option<Privacy>,
    pub short_links: bool,
}

/// Who may see the profiles and nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Privacy {
    /// Whoever can connect.
    Public,
    /// Whoever has a token.
    Private,
}

impl HubSettings {
    /// Only the administrator's word opens a hub that others can reach, or that has once been closed.
    fn is_private(&self, is_local: bool, was_private: bool) -> bool {
        self.privacy.map_or(was_private || !is_local || self.public_url.is_some(), |said| said == Privacy::Private)
    }
}

/// What can end a socket from the hub's side.
#[derive(Default)]
pub struct Endings {
    pub stopping: bool,
    pub revoked: HashSet<TokenId>,
}

pub struct Hub {
    pub settings: HubSettings,
    /// Whether only this machine can connect.
    pub is_local: bool,
    /// Whether reading needs a token.
    pub is_private: bool,
    pub counters: Counters,
    pub switchboard: Switchboard,
    /// Every connection holds a receiver, so the hub has stopped when none is left.
    pub endings: watch::Sender<Endings>,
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
    pub fn open(data: &Path, settings: HubSettings, is_local: bool) -> Result<Arc<Self>> {
        let store = Store::create(data)?;
        store.check_structure()?;
        let is_private = settings.is_private(is_local, store.is_private()?);
        store.set_private(is_private)?;
        let news = store.news(0)?;
        let mut fleet = Fleet::new(news.calibrations, store.retractions()?);
        pass_over_damaged(&store, &mut fleet)?;
        Ok(Arc::new(Self {
            settings,
            is_local,
            is_private,
            counters: Counters::default(),
            switchboard: Switchboard::default(),
            endings: watch::Sender::default(),
            changes: broadcast::Sender::new(BACKLOG),
            changed: Notify::new(),
            link_limit: Mutex::new(PerMinute::new(60, "short links")),
            writer: Arc::new(Writer { store, cursor: news.cursor, generation: None }.into()),
            reader: Arc::new(Store::open(data)?.into()),
            view: Mutex::new(View { fleet, nodes_json: None }),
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

    pub fn admit_link(&self) -> Result<(), HubRefusal> {
        lock(&self.link_limit).admit(Instant::now())
    }

    /// Asks the database something.
    pub async fn read<T: Send + 'static>(
        &self,
        ask: impl FnOnce(&Store) -> Result<T> + Send + 'static,
    ) -> Result<T, HubRefusal> {
        let store = Arc::clone(&self.reader).lock_owned().await;
        blocking(move || ask(&store)).await
    }

    /// Changes the database. When this returns, the change is on disk and in the fleet.
    pub async fn write<T: Send + 'static>(
        self: &Arc<Self>,
        change: impl FnOnce(&mut Store) -> Result<T> + Send + 'static,
    ) -> Result<T, HubRefusal> {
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
        if !news.calibrations.is_empty() {
            self.change_fleet(|fleet| fleet.learn(news.calibrations));
        }
        Ok(())
    }

    /// Checks a stored profile against its id, and tells the fleet. No repair can come between the two.
    pub async fn inspect(self: &Arc<Self>, id: ProfileId) -> Result<(), HubRefusal> {
        let hub = Arc::clone(self);
        self.write(move |store| {
            let is_damaged = store.is_damaged(&id)?;
            hub.change_fleet(|fleet| set_damaged(fleet, &id, is_damaged));
            Ok(())
        })
        .await
    }

    /// Looks for damage in the profiles that nobody asks for, for ever.
    pub async fn patrol(self: Arc<Self>) {
        loop {
            // Each failure is logged.
            for id in self.read(Store::profile_ids).await.unwrap_or_default() {
                let asked = id.clone();
                if self.read(move |store| store.is_damaged(&asked)).await == Ok(true) {
                    let _ = self.inspect(id).await;
                }
            }
            tokio::time::sleep(PATROL).await;
        }
    }

    /// Notices what other processes do to the database, for ever.
    pub async fn follow_database(self: Arc<Self>) {
        loop {
            let (hub, mut writer) = (Arc::clone(&self), Arc::clone(&self.writer).lock_owned().await);
            let look = move || {
                let generation = Some(writer.store.generation()?);
                if generation != writer.generation {
                    let revoked = writer.store.revoked_tokens()?;
                    hub.endings.send_modify(|endings| endings.revoked = revoked);
                    let retractions = writer.store.retractions()?;
                    hub.change_fleet(|fleet| fleet.set_retractions(retractions));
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

/// Checks the current profiles, and those that take a damaged one's place. The rest can wait for the patrol.
fn pass_over_damaged(store: &Store, fleet: &mut Fleet) -> Result<()> {
    let mut checked = HashSet::new();
    loop {
        let current = fleet.listings().filter(|listing| listing.standing == Standing::Current);
        let fresh: Vec<_> = current.map(|listing| listing.id.clone()).filter(|id| checked.insert(id.clone())).collect();
        if fresh.is_empty() {
            return Ok(());
        }
        for id in fresh {
            set_damaged(fleet, &id, store.is_damaged(&id)?);
        }
    }
}

fn set_damaged(fleet: &mut Fleet, id: &ProfileId, is_damaged: bool) {
    match (fleet.set_damaged(id, is_damaged), is_damaged) {
        (true, true) => tracing::error!(profile = %id, "damaged; upload its file again"),
        (true, false) => tracing::info!(profile = %id, "repaired"),
        (false, _) => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hub_off_loopback_is_private_unless_it_is_called_public() {
        let is_private =
            |privacy| HubSettings { public_url: None, privacy, short_links: false }.is_private(false, false);
        assert_eq!([None, Some(Privacy::Private), Some(Privacy::Public)].map(is_private), [true, true, false]);
    }
}
