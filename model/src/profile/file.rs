//! A profile as it is stored and sent: the facts, their hash, and the record of their measuring.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Profile, Record};
use crate::{Bytes, InputError, limits, stored_as_text::stored_as_text};

/// The version of the profile format that this release writes.
pub const VERSION: u64 = 1;

/// A profile's name: the first 128 bits of the SHA-256 of its facts, as JSON with sorted keys.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(try_from = "String", into = "String")]
pub struct ProfileId(String);

stored_as_text!(ProfileId);

impl ProfileId {
    /// Enough of it to tell profiles apart on a screen.
    pub fn short(&self) -> &str {
        &self.0[..8]
    }
}

impl fmt::Display for ProfileId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl FromStr for ProfileId {
    type Err = InputError;
    fn from_str(text: &str) -> Result<Self, InputError> {
        if text.len() == 32 && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f')) {
            return Ok(Self(text.to_owned()));
        }
        Err(InputError::new(format!("`{text}` is not a profile's id, which has 32 hexadecimal digits")))
    }
}

/// A profile with its name and record. One that exists has been validated.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(try_from = "Unchecked")]
pub struct ProfileFile {
    version: u64,
    id: ProfileId,
    record: Record,
    profile: Profile,
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
struct Unchecked {
    version: u64,
    id: ProfileId,
    record: Record,
    profile: Profile,
}

impl TryFrom<Unchecked> for ProfileFile {
    type Error = InputError;
    fn try_from(file: Unchecked) -> Result<Self, InputError> {
        check_version(file.version)?;
        let checked = Self::new(file.profile, file.record)?;
        if checked.id != file.id {
            return Err(InputError::new("its figures do not match its id, so it was edited or damaged"));
        }
        Ok(checked)
    }
}

fn check_version(version: u64) -> Result<(), InputError> {
    if version == VERSION { Ok(()) } else { Err(InputError::other_format("profile", version, VERSION)) }
}

impl ProfileFile {
    /// Names a profile.
    ///
    /// # Errors
    /// If its figures could not have come from a card.
    pub fn new(profile: Profile, record: Record) -> Result<Self, InputError> {
        validate(&profile, &record)?;
        let hash = Sha256::digest(serde_json::json!(profile).to_string());
        let id = ProfileId(hash[..16].iter().map(|byte| format!("{byte:02x}")).collect());
        Ok(Self { version: VERSION, id, record, profile })
    }

    /// Reads a profile file.
    ///
    /// # Errors
    /// If it is no profile, is damaged, or is from a newer gridroom.
    pub fn from_json(text: &str) -> Result<Self, InputError> {
        #[derive(Deserialize)]
        struct FormatVersion {
            version: u64,
        }
        limits::PROFILE_BYTES.check(text.len() as u64)?;
        crate::packed::check_is_text(text)?;
        let text = text.trim_start_matches('\u{feff}');
        let unreadable = |error| InputError::new(format!("this is not a usable gridroom profile: {error}"));
        // A newer format may differ anywhere, so its version is the only error worth giving.
        check_version(serde_json::from_str::<FormatVersion>(text).map_err(unreadable)?.version)?;
        serde_json::from_str(text).map_err(unreadable)
    }

    /// The file's text.
    pub fn to_json(&self) -> String {
        format!("{}\n", serde_json::json!(self))
    }

    /// The profile's name.
    pub fn id(&self) -> &ProfileId {
        &self.id
    }

    /// The facts.
    pub fn profile(&self) -> &Profile {
        &self.profile
    }

    /// The record.
    pub fn record(&self) -> &Record {
        &self.record
    }

    /// The day of the calibration, like 2026-12-25.
    pub fn day(&self) -> &str {
        &self.record.measured_at[..10]
    }
}

fn validate(profile: &Profile, record: &Record) -> Result<(), InputError> {
    let Profile { device, driver, libraries } = profile;
    let names =
        [Some(&device.name), Some(&record.node), Some(&record.agent), record.cluster.as_ref(), record.driver.as_ref()];
    names.into_iter().flatten().try_for_each(|name| limits::check_name(name))?;
    let time = record.measured_at.replace(|c: char| c.is_ascii_digit(), "0");
    let checks = [
        (time == "0000-00-00T00:00:00Z", "its time must look like 2026-12-25T13:05:00Z"),
        ((Bytes::mib(256)..=Bytes::mib(1 << 24)).contains(&device.capacity), "its capacity is no card's"),
        (driver.context > Bytes::ZERO && driver.context < device.capacity, "its context must be part of its capacity"),
        (driver.step.get().is_power_of_two() && driver.step <= Bytes::mib(1024), "its allocation step is no driver's"),
        ((1..=16).contains(&libraries.len()), "it must hold 1 to 16 libraries"),
    ];
    checks.iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, fault)| Err(InputError::new(*fault)))
}
