//! The plan's word on NVSHMEM's heap.

use serde::{Deserialize, Serialize};

use crate::{Bytes, InputError, capacity::Capacity, error::quote};

/// Whether NVSHMEM's heap grows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum HeapSetting {
    /// It does, through CUDA's virtual memory.
    Dynamic,
    /// It is taken at the start, with this `NVSHMEM_SYMMETRIC_SIZE`.
    Fixed(Capacity),
}

impl TryFrom<String> for HeapSetting {
    type Error = InputError;
    fn try_from(text: String) -> Result<Self, InputError> {
        if text.trim().eq_ignore_ascii_case("dynamic") {
            return Ok(Self::Dynamic);
        }
        // NVSHMEM's own `8G` is binary.
        let is_nvshmems = text.trim_end().ends_with(['k', 'm', 'g', 't', 'K', 'M', 'G', 'T']);
        let size = Capacity::try_from(if is_nvshmems { format!("{}iB", text.trim_end()) } else { text.clone() });
        size.map(Self::Fixed).map_err(|_| {
            InputError::new(format!("{} is neither `dynamic` nor a size of 1 MiB or more, like 8GiB", quote(&text)))
        })
    }
}

impl From<HeapSetting> for String {
    fn from(setting: HeapSetting) -> Self {
        match setting {
            HeapSetting::Dynamic => "dynamic".into(),
            HeapSetting::Fixed(size) => size.into(),
        }
    }
}

/// A size as `NVSHMEM_SYMMETRIC_SIZE` takes it, rounded up to a MiB.
pub fn symmetric_size(size: Bytes) -> String {
    format!("{}M", size.get().div_ceil(1 << 20))
}
