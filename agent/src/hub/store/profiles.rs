//! Profiles, the calibrations that gave them, and retractions.

use std::collections::BTreeMap;

use anyhow::Result;
use gridroom_model::{
    Bytes, InputError, ProfileFile, cards, limits,
    profile::{self, ProfileId},
    wire::{self, Calibration},
};
use rusqlite::{OptionalExtension, TransactionBehavior};

use super::{Store, TokenId, now};

/// What a [`crate::hub::Fleet`] needs to catch up with the database.
pub struct News {
    /// In the order in which they were stored.
    pub calibrations: Vec<Calibration>,
    /// Every retraction, with its reason.
    pub retractions: BTreeMap<ProfileId, String>,
    /// What to ask for next time.
    pub cursor: i64,
}

impl Store {
    /// Stores a calibration durably. False if it was there already.
    pub fn add(&mut self, file: &ProfileFile, token: TokenId) -> Result<bool> {
        let (id, facts, record) = (file.id().to_string(), file.profile(), file.record());
        let cufft: Vec<_> = facts.libraries.iter().map(|library| library.cufft).collect();
        let (card, capacity) = (cards::identify(&facts.device).id, i64::try_from(facts.device.capacity.get())?);
        let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        transaction.execute(
            "INSERT INTO profiles VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO NOTHING",
            (&id, i64::try_from(profile::VERSION)?, card, capacity, wire::write(&cufft), wire::write(facts)),
        )?;
        let added = transaction.execute(
            "INSERT INTO calibrations VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT DO NOTHING",
            (&id, &record.cluster, &record.node, &record.measured_at, wire::write(record), token.0, now()),
        )?;
        transaction.commit()?;
        Ok(added > 0)
    }

    /// A profile's file, with the record of its newest calibration.
    pub fn profile_file(&self, id: &ProfileId) -> Result<Option<String>> {
        let mut query = self.connection.prepare(
            "SELECT format, facts, (SELECT record FROM calibrations WHERE profile = ?1 ORDER BY measured_at DESC)
             FROM profiles WHERE id = ?1",
        )?;
        let row = query.query_row([id.to_string()], |row| <(i64, String, String)>::try_from(row)).optional()?;
        Ok(row.map(|(format, facts, record)| {
            format!("{{\"version\":{format},\"id\":\"{id}\",\"record\":{record},\"profile\":{facts}}}\n")
        }))
    }

    /// What was stored after `cursor`, which starts at 0.
    pub fn news(&self, mut cursor: i64) -> Result<News> {
        let mut query = self.connection.prepare(
            "SELECT calibrations.id, profile, card, capacity, cufft, record
             FROM calibrations JOIN profiles ON profiles.id = profile WHERE calibrations.id > ?1 ORDER BY 1",
        )?;
        let mut calibrations = Vec::new();
        for row in query.query_map([cursor], |row| <(i64, String, String, i64, String, String)>::try_from(row))? {
            let (id, profile, card, capacity, cufft, record) = row?;
            cursor = id;
            calibrations.push(Calibration {
                profile: profile.parse()?,
                card,
                capacity: Bytes::new(capacity.try_into()?),
                cufft: serde_json::from_str(&cufft)?,
                record: serde_json::from_str(&record)?,
            });
        }
        let mut retractions = BTreeMap::new();
        let mut query = self.connection.prepare("SELECT profile, reason FROM retractions")?;
        for row in query.query_map([], |row| <(String, String)>::try_from(row))? {
            let (id, reason) = row?;
            retractions.insert(id.parse()?, reason);
        }
        Ok(News { calibrations, retractions, cursor })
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
