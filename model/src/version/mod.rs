//! Versions of cuFFT, of the CUDA toolkits that ship it, of NVSHMEM, and of GPU architectures.

mod toolkits;

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{Bytes, InputError, error::quote, stored_as_text::stored_as_text};
pub use toolkits::{OLDEST_COVERED, TOOLKITS};
pub(crate) use toolkits::{Releases, USUAL};

stored_as_text!(CufftVersion, CudaVersion, NvshmemVersion, ComputeCapability);

fn numbers(text: &str) -> Vec<u16> {
    text.trim().split('.').map(str::parse).collect::<Result<_, _>>().unwrap_or_default()
}

/// A cuFFT release, such as 12.0.0. It differs from the CUDA toolkit's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(try_from = "String", into = "String")]
pub struct CufftVersion(pub u16, pub u16, pub u16);

impl CufftVersion {
    /// A measure of how far apart two releases are, for choosing the nearest.
    pub(crate) fn distance(self, other: Self) -> u64 {
        let place = |Self(major, minor, patch)| u64::from(major) * 10_000 + u64::from(minor) * 100 + u64::from(patch);
        place(self).abs_diff(place(other))
    }
}

impl fmt::Display for CufftVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.0, self.1, self.2)
    }
}

impl FromStr for CufftVersion {
    type Err = InputError;
    fn from_str(text: &str) -> Result<Self, InputError> {
        match numbers(text)[..] {
            [major, minor] => Ok(Self(major, minor, 0)),
            // The fourth number is the build, which cuFFT does not report.
            [major, minor, patch] | [major, minor, patch, _] => Ok(Self(major, minor, patch)),
            _ => Err(InputError::new(format!("`{text}` is not a cuFFT version; write it like 11.0.2"))),
        }
    }
}

/// A CUDA toolkit such as 12.8 or 12.4.1, or a release of NVIDIA's HPC SDK such as 25.3.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct CudaVersion {
    major: u16,
    minor: u16,
    update: Option<u16>,
}

impl fmt::Display for CudaVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)?;
        self.update.map_or(Ok(()), |update| write!(f, ".{update}"))
    }
}

impl FromStr for CudaVersion {
    type Err = InputError;
    fn from_str(text: &str) -> Result<Self, InputError> {
        // As a module or nvcc names it: `nvhpc/25.3`, `V12.4.131`.
        let lower = text.trim().to_ascii_lowercase();
        let number = ["nvhpc", "cuda", "v"].iter().find_map(|name| lower.strip_prefix(name)).unwrap_or(&lower);
        match numbers(number.trim_start_matches([' ', '-', '/', '@']))[..] {
            [major, minor] => Ok(Self { major, minor, update: None }),
            // A larger third number is nvcc's build, which does not say which update it is.
            [major, minor, update] => Ok(Self { major, minor, update: Some(update).filter(|update| *update < 10) }),
            _ => Err(InputError::new(format!(
                "{} is not a CUDA version; write it like 12.8, 12.4.1 or nvhpc-25.3",
                quote(text)
            ))),
        }
    }
}

/// An NVSHMEM release, such as 3.4.5.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct NvshmemVersion(pub u16, pub u16, pub u16);

impl fmt::Display for NvshmemVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.0, self.1, self.2)
    }
}

impl FromStr for NvshmemVersion {
    type Err = InputError;
    fn from_str(text: &str) -> Result<Self, InputError> {
        match numbers(text)[..] {
            // TOML and Python take 3.10 for the number 3.1.
            [major, minor @ (1 | 2)] => Err(InputError::new(format!(
                "{} is not clear; write {major}.{minor}.0 or {major}.{minor}0.0",
                quote(text)
            ))),
            [major, minor] => Ok(Self(major, minor, 0)),
            [major, minor, patch] => Ok(Self(major, minor, patch)),
            _ => Err(InputError::new(format!("{} is not an NVSHMEM version; write it like 3.8 or 3.4.5", quote(text)))),
        }
    }
}

/// A GPU architecture, such as 9.0 for the H100 and H200.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(try_from = "String", into = "String")]
pub struct ComputeCapability(pub u16, pub u16);

impl ComputeCapability {
    /// The most shared memory that one block can ask for. One that is not listed gets its generation's least.
    pub fn shared_memory(self) -> Bytes {
        let kib = match self {
            Self(..=6, _) => 48,
            Self(7, 0) => 96,
            Self(7, _) => 64,
            Self(8, 0) => 163,
            Self(9 | 10, _) => 227,
            _ => 99,
        };
        Bytes::new(kib << 10)
    }
}

impl fmt::Display for ComputeCapability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

impl FromStr for ComputeCapability {
    type Err = InputError;
    fn from_str(text: &str) -> Result<Self, InputError> {
        match numbers(text)[..] {
            [major, minor] => Ok(Self(major, minor)),
            _ => Err(InputError::new(format!("`{text}` is not a compute capability"))),
        }
    }
}
