//! Profiles, the calibrations that gave them, and retractions.

use std::collections::BTreeMap;

use anyhow::Result;
use gridroom_model::{
    Bytes, InputError, ProfileFile, cards, limits,
    profile::{self, ProfileId, Record},
    wire::{self, Calibration},
};
use rusqlite::{Connection, OptionalExtension, Row, TransactionBehavior};
use sha2::{Digest, Sha256};

use super::{
    database::Store,
    tokens::TokenId,
    values::{hexadecimal, now},
};
use crate::hub::fleet::Fleet;

/// The calibrations that a [`Fleet`] has yet to learn.
pub struct News {
    /// In the order in which they were stored.
    pub calibrations: Vec<Calibration>,
    /// What to ask for next time.
    pub cursor: i64,
}

/// What storing a calibration did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Added {
    New,
    /// It was there already.
    Nothing,
    /// It took the place of a damaged copy.
    Repair,
}

/// What the database has under a profile's id.
pub enum Condition {
    /// The text of its file.
    Sound(String),
    Damaged,
    Absent,
}

/// The columns that [`record`] reads.
const RECORD: &str = "record, cluster, node, measured_at";

/// A record has no hash, but it must agree with the columns that were taken from it.
fn record(row: &Row) -> Option<Record> {
    let record: Record = serde_json::from_str(row.get_ref(0).ok()?.as_str().ok()?).ok()?;
    let columns: (Option<String>, String, String) = (row.get(1).ok()?, row.get(2).ok()?, row.get(3).ok()?);
    ((&record.cluster, &record.node, &record.measured_at) == (&columns.0, &columns.1, &columns.2)).then_some(record)
}

fn calibration(row: &Row) -> Option<Calibration> {
    let text = |column| row.get::<_, String>(column).ok();
    Some(Calibration {
        profile: text("profile")?.parse().ok()?,
        card: text("card")?,
        capacity: Bytes::new(row.get::<_, i64>("capacity").ok()?.try_into().ok()?),
        cufft: serde_json::from_str(&text("cufft")?).ok()?,
        record: record(row)?,
    })
}

fn profile_file(connection: &Connection, id: &ProfileId) -> Result<Condition> {
    let id = id.to_string();
    let select = "SELECT format, facts FROM profiles WHERE id = ?1";
    let held = connection.query_row(select, [&id], |row| Ok(<(i64, String)>::try_from(row).ok())).optional()?;
    let Some(held) = held else { return Ok(Condition::Absent) };
    let Some(((format, facts), record)) = held.zip(best_record(connection, &id)?) else {
        return Ok(Condition::Damaged);
    };
    let text =
        format!("{{\"version\":{format},\"id\":\"{id}\",\"record\":{},\"profile\":{facts}}}\n", wire::write(&record));
    // Facts are stored as the very text that was hashed. Those of schema 1 were not, and have to be read.
    let is_as_hashed =
        format.try_into() == Ok(profile::VERSION) && hexadecimal(&Sha256::digest(&facts)).starts_with(&id);
    Ok(if is_as_hashed || ProfileFile::from_json(&text).is_ok() { Condition::Sound(text) } else { Condition::Damaged })
}

/// That of the newest calibration whose readings were checked, or else of the newest.
fn best_record(connection: &Connection, id: &str) -> Result<Option<Record>> {
    let select = format!("SELECT {RECORD} FROM calibrations WHERE profile = ?1 ORDER BY measured_at DESC");
    let (mut query, mut newest) = (connection.prepare(&select)?, None);
    for found in query.query_map([id], |row| Ok(record(row)))? {
        match found? {
            Some(record) if record.is_checked() => return Ok(Some(record)),
            other => newest = newest.or(other),
        }
    }
    Ok(newest)
}

impl Store {
    /// Stores a calibration durably, over a damaged copy if there is one.
    pub fn add(&mut self, file: &ProfileFile, token: TokenId) -> Result<Added> {
        self.check_in_place()?;
        let (id, facts, Record { cluster, node, measured_at, .. }) =
            (file.id().to_string(), file.profile(), file.record());
        let cufft: Vec<_> = facts.libraries.iter().map(|library| library.cufft).collect();
        let (card, capacity) = (cards::identify(&facts.device).id, i64::try_from(facts.device.capacity.get())?);
        let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let select = format!(
            "SELECT {RECORD}, profile, card, capacity, cufft FROM calibrations JOIN profiles ON profiles.id = profile
             WHERE profile = ?1 AND measured_at = ?2 AND node = ?3 AND ifnull(cluster, '') = ifnull(?4, '')"
        );
        let held = transaction.query_row(&select, (&id, measured_at, node, cluster), |row| Ok(calibration(row)));
        let is_whole = |held: Calibration| held.cufft == cufft && held.capacity == facts.device.capacity;
        let added =
            match (profile_file(&transaction, file.id())?, held.optional()?.map(|held| held.is_some_and(is_whole))) {
                (Condition::Damaged, _) | (_, Some(false)) => Added::Repair,
                (_, Some(true)) => return Ok(Added::Nothing),
                (_, None) => Added::New,
            };
        // REPLACE sets off neither of the triggers that keep a profile from changing.
        let verb = if added == Added::Repair { "REPLACE" } else { "INSERT OR IGNORE" };
        transaction.execute(
            &format!("{verb} INTO profiles VALUES (?1, ?2, ?3, ?4, ?5, ?6)"),
            (
                &id,
                i64::try_from(profile::VERSION)?,
                card,
                capacity,
                wire::write(&cufft),
                serde_json::json!(facts).to_string(),
            ),
        )?;
        // A row that replaces the last must not get its number, or it would be no news.
        transaction.execute(
            "REPLACE INTO calibrations VALUES ((SELECT max(id) + 1 FROM calibrations), ?1, ?2, ?3, ?4, ?5, ?6, ?7)",
            (&id, cluster, node, measured_at, wire::write(file.record()), token.0, now()),
        )?;
        transaction.commit()?;
        Ok(added)
    }

    /// A profile's file, if it still matches its id.
    pub fn profile_file(&self, id: &ProfileId) -> Result<Condition> {
        profile_file(&self.connection, id)
    }

    pub fn is_damaged(&self, id: &ProfileId) -> Result<bool> {
        Ok(matches!(self.profile_file(id)?, Condition::Damaged))
    }

    /// What was stored after `cursor`, which starts at 0.
    pub fn news(&self, mut cursor: i64) -> Result<News> {
        let mut query = self.connection.prepare(&format!(
            "SELECT {RECORD}, profile, card, capacity, cufft, calibrations.id AS number
             FROM calibrations JOIN profiles ON profiles.id = profile WHERE number > ?1 ORDER BY number"
        ))?;
        let (mut rows, mut calibrations) = (query.query([cursor])?, Vec::new());
        while let Some(row) = rows.next()? {
            cursor = row.get("number")?;
            match calibration(row) {
                Some(calibration) => calibrations.push(calibration),
                None => tracing::error!(row = cursor, "left out a damaged calibration; upload its file again"),
            }
        }
        Ok(News { calibrations, cursor })
    }

    /// Every retraction, with its reason.
    pub fn retractions(&self) -> Result<BTreeMap<ProfileId, String>> {
        let mut query = self.connection.prepare("SELECT profile, reason FROM retractions")?;
        query.query_and_then([], |row| Ok((row.get::<_, String>(0)?.parse()?, row.get(1)?)))?.collect()
    }

    /// The id of every profile, damaged or not.
    pub fn profile_ids(&self) -> Result<Vec<ProfileId>> {
        let mut query = self.connection.prepare("SELECT id FROM profiles")?;
        query.query_and_then([], |row| Ok(row.get::<_, String>(0)?.parse()?))?.collect()
    }

    /// Checks every profile against its id.
    pub fn damaged_profiles(&self) -> Result<Vec<ProfileId>> {
        let damaged = |id| self.is_damaged(&id).map(|is_damaged| is_damaged.then_some(id)).transpose();
        self.profile_ids()?.into_iter().filter_map(damaged).collect()
    }

    /// The whole fleet, with every profile checked.
    pub fn fleet(&self) -> Result<Fleet> {
        let mut fleet = Fleet::new(self.news(0)?.calibrations, self.retractions()?);
        for id in self.damaged_profiles()? {
            fleet.set_damaged(&id, true);
        }
        Ok(fleet)
    }

    /// The one profile whose id starts with `start`.
    pub fn find_profile(&self, start: &str) -> Result<ProfileId> {
        let mut query = self.connection.prepare("SELECT id FROM profiles WHERE substr(id, 1, length(?1)) = ?1")?;
        let ids: Vec<String> = query.query_map([start], |row| row.get(0))?.collect::<Result<_, _>>()?;
        let fault = match &ids[..] {
            [id] if start.len() >= 8 => return Ok(id.parse()?),
            [] => format!("no profile's id starts with `{start}`; see `gridroom admin profiles`"),
            _ => format!("`{start}` is too short to name a profile; give at least 8 digits of its id"),
        };
        Err(InputError::new(fault))?
    }

    pub fn retract(&self, id: &ProfileId, reason: &str) -> Result<()> {
        limits::check_name(reason)?;
        self.connection.execute("REPLACE INTO retractions VALUES (?1, ?2, ?3)", (id.to_string(), reason, now()))?;
        Ok(())
    }

    /// Undoes a retraction. False if there was none.
    pub fn reinstate(&self, id: &ProfileId) -> Result<bool> {
        Ok(self.connection.execute("DELETE FROM retractions WHERE profile = ?1", [id.to_string()])? > 0)
    }
}
