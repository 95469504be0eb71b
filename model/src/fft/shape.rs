//! One cuFFT plan, as `cufftMakePlanMany64` takes it with the default layout.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    bluestein::{convolution, is_bluestein},
    lengths::complex_length,
};
use crate::{
    Bytes, Grid, InputError, Precision,
    keys::{ValueKind, words},
    limits,
};

words! {
    /// cuFFT's six transform types.
    #[derive(PartialOrd, Ord, Hash)]
    pub enum FftType {
        /// Single-precision real to complex.
        R2C = "R2C",
        /// Single-precision complex to real.
        C2R = "C2R",
        /// Single-precision complex.
        C2C = "C2C",
        /// Double-precision real to complex.
        D2Z = "D2Z",
        /// Double-precision complex to real.
        Z2D = "Z2D",
        /// Double-precision complex.
        Z2Z = "Z2Z",
    }
}

/// What a transform takes and gives, whatever its precision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transform {
    /// Reals to the half spectrum.
    RealForward,
    /// The half spectrum to reals.
    RealBackward,
    /// Complex values, in either direction.
    Complex,
}

impl FftType {
    /// The type for a transform. The 16-bit widths, which these types lack, count as single: see [`crate::half`].
    pub fn new(transform: Transform, precision: Precision) -> Self {
        match (transform, precision) {
            (Transform::RealForward, Precision::Double) => Self::D2Z,
            (Transform::RealBackward, Precision::Double) => Self::Z2D,
            (Transform::Complex, Precision::Double) => Self::Z2Z,
            (Transform::RealForward, _) => Self::R2C,
            (Transform::RealBackward, _) => Self::C2R,
            (Transform::Complex, _) => Self::C2C,
        }
    }

    /// What it takes and gives.
    pub fn transform(self) -> Transform {
        match self {
            Self::R2C | Self::D2Z => Transform::RealForward,
            Self::C2R | Self::Z2D => Transform::RealBackward,
            Self::C2C | Self::Z2Z => Transform::Complex,
        }
    }

    /// Whether one side is real.
    pub fn is_real(self) -> bool {
        self.transform() != Transform::Complex
    }

    /// Its precision.
    pub fn precision(self) -> Precision {
        match self {
            Self::R2C | Self::C2R | Self::C2C => Precision::Single,
            Self::D2Z | Self::Z2D | Self::Z2Z => Precision::Double,
        }
    }
}

impl FromStr for FftType {
    type Err = InputError;
    fn from_str(text: &str) -> Result<Self, InputError> {
        let named = Self::ALL.into_iter().find(|kind| kind.name().eq_ignore_ascii_case(text.trim()));
        named.ok_or_else(|| InputError::unknown("transform type", text, Self::WORDS.iter().copied()))
    }
}

/// A batch of 1-D, 2-D or 3-D transforms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "WrittenShape")]
pub struct Shape {
    n: Grid,
    batch: u64,
    #[serde(rename = "type")]
    kind: FftType,
}

#[derive(Deserialize)]
struct WrittenShape {
    n: Value,
    #[serde(default)]
    batch: Value,
    #[serde(rename = "type")]
    kind: String,
}

impl TryFrom<WrittenShape> for Shape {
    type Error = InputError;
    fn try_from(WrittenShape { mut n, mut batch, kind }: WrittenShape) -> Result<Self, InputError> {
        if n.is_number() {
            n = vec![n].into();
        }
        // A table that has passed through a data frame has 512.0 for 512.
        ValueKind::Grid.normalise(&mut n).map_err(|error| error.at_key("n"))?;
        if !batch.is_null() {
            ValueKind::Integer.normalise(&mut batch).map_err(|error| error.at_key("batch"))?;
        }
        let n: Vec<_> = n.as_array().into_iter().flatten().filter_map(Value::as_u64).collect();
        Self::new(&n, if batch.is_null() { 1 } else { batch.as_u64().unwrap_or(0) }, kind.parse()?)
    }
}

impl Shape {
    /// `batch` transforms of lengths `n`, slowest axis first.
    ///
    /// # Errors
    /// If there are more than three axes, a zero, or more than [`limits::POINTS`] in all.
    pub fn new(n: &[u64], batch: u64, kind: FftType) -> Result<Self, InputError> {
        if n.len() > 3 {
            return Err(InputError::new(format!("cuFFT transforms 1 to 3 axes, not {}", n.len())));
        }
        if batch == 0 {
            return Err(InputError::new("a batch must be at least 1"));
        }
        let n = Grid::new(n)?;
        limits::POINTS.check(n.points().saturating_mul(batch))?;
        Ok(Self { n, batch, kind })
    }

    /// The lengths, slowest axis first. The last is contiguous, and is the halved one.
    pub fn n(&self) -> &[u64] {
        &self.n
    }

    /// The number of transforms.
    pub fn batch(&self) -> u64 {
        self.batch
    }

    /// The type.
    pub fn kind(&self) -> FftType {
        self.kind
    }

    /// The contiguous axis's length.
    pub fn last(&self) -> u64 {
        self.n[self.n.len() - 1]
    }

    /// Points, counting the batch.
    pub fn points(&self) -> u64 {
        self.n.points() * self.batch
    }

    /// Complex values on the spectral side, counting the batch.
    pub fn modes(&self) -> u64 {
        if self.kind.is_real() { self.points() / self.last() * (self.last() / 2 + 1) } else { self.points() }
    }

    /// The convolutions of its Bluestein axes, of which a plan keeps some copies: those of complex
    /// axes together, and that of a real one.
    pub fn convolutions(&self) -> (Bytes, Bytes) {
        let of = |&length: &u64| {
            self.kind.precision().complex() * if is_bluestein(length) { convolution(length) } else { 0 }
        };
        match self.n.split_last() {
            Some((&last, outer)) if self.kind.is_real() => (outer.iter().map(of).sum(), of(&complex_length(last))),
            _ => (self.n.iter().map(of).sum(), Bytes::ZERO),
        }
    }

    /// The size of the spectral side.
    pub fn spectrum(&self) -> Bytes {
        self.kind.precision().complex() * self.modes()
    }
}

/// `D2Z 512x512 batch 64`.
impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.n)?;
        if self.batch > 1 {
            write!(f, " batch {}", self.batch)?;
        }
        Ok(())
    }
}

/// A shape and the library that plans it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FftPlan {
    /// Plain cuFFT on this rank's data.
    Cufft(Shape),
    /// cuFFTMp on the global shape, in slabs over this many ranks.
    Cufftmp(Shape, u32),
}

impl FftPlan {
    /// Its shape.
    pub fn shape(&self) -> &Shape {
        let (Self::Cufft(shape) | Self::Cufftmp(shape, _)) = self;
        shape
    }

    /// The size of the spectral data on the fullest rank: for cuFFTMp, of an in-place descriptor.
    pub fn slab(&self) -> Bytes {
        match *self {
            Self::Cufft(shape) => shape.spectrum(),
            Self::Cufftmp(shape, ranks) => {
                // The data is split along the first axis, and after the transform along the second.
                let split = |axis: usize| {
                    let halved = shape.kind.is_real() && axis + 1 == shape.n.len();
                    let length = if halved { shape.last() / 2 + 1 } else { shape.n[axis] };
                    shape.spectrum().scale(length.div_ceil(ranks.max(1).into()), length)
                };
                (0..shape.n.len().min(2)).map(split).max().unwrap_or_default()
            }
        }
    }
}

impl fmt::Display for FftPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cufft(shape) => write!(f, "cuFFT {shape}"),
            Self::Cufftmp(shape, 1) => write!(f, "cuFFTMp {shape} on 1 rank"),
            Self::Cufftmp(shape, ranks) => write!(f, "cuFFTMp {shape} on {ranks} ranks"),
        }
    }
}
