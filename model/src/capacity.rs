//! An amount of memory as a user wrote it.

use serde::{Deserialize, Serialize};

use crate::{Bytes, InputError};

/// A capacity that the user gave, kept as they wrote it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Capacity {
    written: String,
    size: Bytes,
}

impl Capacity {
    /// Its size.
    pub fn size(&self) -> Bytes {
        self.size
    }

    pub(crate) fn is_in_gb(&self) -> bool {
        self.written.trim_end().to_ascii_lowercase().ends_with("gb")
    }
}

impl TryFrom<String> for Capacity {
    type Error = InputError;
    fn try_from(written: String) -> Result<Self, InputError> {
        let size = written.parse()?;
        if size < Bytes::mib(1) {
            return Err(InputError::new(format!("`{written}` is under 1 MiB; give a unit, like 63.4GiB")));
        }
        Ok(Self { written, size })
    }
}

impl From<Capacity> for String {
    fn from(capacity: Capacity) -> Self {
        capacity.written
    }
}
