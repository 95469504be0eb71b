//! Versions of cuFFT, of the CUDA toolkits that ship it, and of GPU architectures.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{InputError, stored_as_text::stored_as_text};

stored_as_text!(CufftVersion, CudaVersion, ComputeCapability);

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
    pub(crate) fn distance(self, other: Self) -> impl Ord {
        (self.0.abs_diff(other.0), self.1.abs_diff(other.1), self.2.abs_diff(other.2))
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

/// A CUDA toolkit release, such as 12.8.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct CudaVersion(pub u16, pub u16);

/// The toolkits whose cuFFT is known, oldest first.
pub const TOOLKITS: &[(CudaVersion, CufftVersion)] = &[
    (CudaVersion(11, 8), CufftVersion(10, 9, 0)),
    (CudaVersion(12, 0), CufftVersion(11, 0, 1)),
    (CudaVersion(12, 1), CufftVersion(11, 0, 2)),
    (CudaVersion(12, 2), CufftVersion(11, 0, 8)),
    (CudaVersion(12, 3), CufftVersion(11, 0, 12)),
    (CudaVersion(12, 4), CufftVersion(11, 2, 1)),
    (CudaVersion(12, 5), CufftVersion(11, 2, 3)),
    (CudaVersion(12, 6), CufftVersion(11, 3, 0)),
    (CudaVersion(12, 8), CufftVersion(11, 3, 3)),
    (CudaVersion(12, 9), CufftVersion(11, 4, 1)),
    (CudaVersion(13, 0), CufftVersion(12, 0, 0)),
    (CudaVersion(13, 1), CufftVersion(12, 1, 0)),
];

impl CudaVersion {
    /// The cuFFT that this toolkit ships, if it is in [`TOOLKITS`].
    pub fn cufft(self) -> Option<CufftVersion> {
        TOOLKITS.iter().find(|(cuda, _)| *cuda == self).map(|(_, cufft)| *cufft)
    }
}

impl fmt::Display for CudaVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

impl FromStr for CudaVersion {
    type Err = InputError;
    fn from_str(text: &str) -> Result<Self, InputError> {
        match numbers(text)[..] {
            [major, minor] | [major, minor, _] => Ok(Self(major, minor)),
            _ => Err(InputError::new(format!("`{text}` is not a CUDA version; write it like 12.8 or 13.0"))),
        }
    }
}

/// A GPU architecture, such as 9.0 for the H100 and H200.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(try_from = "String", into = "String")]
pub struct ComputeCapability(pub u16, pub u16);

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
