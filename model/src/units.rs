//! Sizes, ranges of sizes, and floating-point widths.

use std::{fmt, iter::Sum, ops, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{InputError, keys::words};

/// A size in bytes.
///
/// Arithmetic never wraps: a result too large for 64 bits becomes [`Bytes::OVERFLOW`], which no
/// card holds, and a difference below zero is zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(transparent)]
pub struct Bytes(u64);

impl Bytes {
    /// Nothing.
    pub const ZERO: Self = Self(0);
    /// More than can be counted.
    pub const OVERFLOW: Self = Self(u64::MAX);

    /// `count` bytes.
    pub const fn new(count: u64) -> Self {
        Self(count)
    }

    /// `count` times 2^20 bytes.
    pub const fn mib(count: u64) -> Self {
        Self(count.saturating_mul(1 << 20))
    }

    /// The number of bytes.
    pub const fn get(self) -> u64 {
        self.0
    }

    /// The size in GiB, for drawing.
    pub fn in_gib(self) -> f64 {
        self.0 as f64 / f64::from(1 << 30)
    }

    /// The next multiple of `step`; unchanged if `step` is zero.
    #[must_use]
    pub fn round_up(self, step: Self) -> Self {
        Self(self.0.checked_next_multiple_of(step.0.max(1)).unwrap_or(u64::MAX))
    }

    /// This size times `numerator / denominator`, rounded down.
    #[must_use]
    pub fn scale(self, numerator: u64, denominator: u64) -> Self {
        let scaled = u128::from(self.0) * u128::from(numerator) / u128::from(denominator.max(1));
        Self(u64::try_from(scaled).unwrap_or(u64::MAX))
    }

    /// How far apart two sizes are.
    #[must_use]
    pub fn distance(self, other: Self) -> Self {
        Self(self.0.abs_diff(other.0))
    }
}

impl ops::Add for Bytes {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl ops::Sub for Bytes {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl ops::Mul<u64> for Bytes {
    type Output = Self;
    fn mul(self, count: u64) -> Self {
        Self(self.0.saturating_mul(count))
    }
}

impl ops::AddAssign for Bytes {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl ops::SubAssign for Bytes {
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}

impl Sum for Bytes {
    fn sum<I: Iterator<Item = Self>>(sizes: I) -> Self {
        sizes.fold(Self::ZERO, |total, size| total + size)
    }
}

/// Binary units, with two decimals from GiB upwards: `518 MiB`, `79.18 GiB`.
impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if f.width().is_none() {
            return self.write(f);
        }
        let mut text = String::new();
        self.write(&mut text)?;
        f.pad(&text)
    }
}

impl Bytes {
    fn write(self, f: &mut dyn fmt::Write) -> fmt::Result {
        let in_units = |shift: u32, parts: u128| ((u128::from(self.0) * parts + (1 << (shift - 1))) >> shift) as u64;
        let (hundredths, unit) = match self.0.checked_ilog2().unwrap_or(0) {
            0..10 => return write!(f, "{} B", self.0),
            10..20 => return write!(f, "{} KiB", in_units(10, 1)),
            20..30 => return write!(f, "{} MiB", in_units(20, 1)),
            30..40 => (in_units(30, 100), "GiB"),
            _ => (in_units(40, 100), "TiB"),
        };
        write!(f, "{}.{:02} {unit}", hundredths / 100, hundredths % 100)
    }
}

/// Reads `63.4GiB`, `80 GB`, `40448 MiB` or a whole number of bytes.
impl FromStr for Bytes {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        let bad = || InputError::new(format!("`{text}` is not a size; write it like 63.4GiB or 40448MiB"));
        let trimmed = text.trim();
        let (number, unit) = trimmed.split_at(trimmed.find(char::is_alphabetic).unwrap_or(trimmed.len()));
        let unit: u64 = match unit.to_ascii_lowercase().as_str() {
            "" | "b" => 1,
            "kib" => 1 << 10,
            "mib" => 1 << 20,
            "gib" => 1 << 30,
            "tib" => 1 << 40,
            "kb" => 1_000,
            "mb" => 1_000_000,
            "gb" => 1_000_000_000,
            "tb" => 1_000_000_000_000,
            _ => return Err(bad()),
        };
        let number = number.trim_end();
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let digits: u64 = format!("{whole}{fraction}").parse().map_err(|_| bad())?;
        let places = u32::try_from(fraction.len()).ok().and_then(|places| 10u64.checked_pow(places));
        match Self(digits).scale(unit, places.ok_or_else(bad)?) {
            Self::OVERFLOW => Err(bad()),
            _ if unit == 1 && !fraction.is_empty() => Err(bad()),
            size => Ok(size),
        }
    }
}

/// An expected size inside a range. Always `low <= expected <= high`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(try_from = "[Bytes; 3]", into = "[Bytes; 3]")]
pub struct Span {
    low: Bytes,
    expected: Bytes,
    high: Bytes,
}

impl Span {
    /// A range, stretched if need be to hold `expected`.
    pub fn new(low: Bytes, expected: Bytes, high: Bytes) -> Self {
        Self { low: low.min(expected), expected, high: high.max(expected) }
    }

    /// An allowance: nothing is expected, and `high` is possible.
    pub fn up_to(high: Bytes) -> Self {
        Self::new(Bytes::ZERO, Bytes::ZERO, high)
    }

    /// The range of the larger of two sizes.
    #[must_use]
    pub fn larger(self, other: Self) -> Self {
        Self::new(self.low.max(other.low), self.expected.max(other.expected), self.high.max(other.high))
    }

    /// A range given in MiB.
    pub fn mib(low: u64, expected: u64, high: u64) -> Self {
        Self::new(Bytes::mib(low), Bytes::mib(expected), Bytes::mib(high))
    }

    /// The least that it can be.
    pub fn low(self) -> Bytes {
        self.low
    }

    /// The likeliest value.
    pub fn expected(self) -> Bytes {
        self.expected
    }

    /// The most that it can be.
    pub fn high(self) -> Bytes {
        self.high
    }

    /// `high - low`.
    pub fn width(self) -> Bytes {
        self.high - self.low
    }

    /// Whether `size` lies in the range.
    pub fn contains(self, size: Bytes) -> bool {
        (self.low..=self.high).contains(&size)
    }

    /// The same expectation, in a range that holds `other` too.
    #[must_use]
    pub fn covering(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.expected, self.high.max(other.high))
    }

    /// Applies `rule` to all three values.
    #[must_use]
    pub fn map(self, rule: impl Fn(Bytes) -> Bytes) -> Self {
        Self::new(rule(self.low), rule(self.expected), rule(self.high))
    }
}

impl From<Bytes> for Span {
    fn from(size: Bytes) -> Self {
        Self::new(size, size, size)
    }
}

impl ops::Add for Span {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self::new(self.low + other.low, self.expected + other.expected, self.high + other.high)
    }
}

impl From<Span> for [Bytes; 3] {
    fn from(span: Span) -> Self {
        [span.low, span.expected, span.high]
    }
}

impl TryFrom<[Bytes; 3]> for Span {
    type Error = &'static str;
    fn try_from(values: [Bytes; 3]) -> Result<Self, Self::Error> {
        let [low, expected, high] = values;
        values.is_sorted().then_some(Self { low, expected, high }).ok_or("a range must be [low, expected, high]")
    }
}

words! {
    /// The width of a floating-point value.
    #[derive(Default, PartialOrd, Ord, Hash)]
    pub enum Precision {
        /// 2 bytes, with the range of single precision.
        Bfloat16 = "bfloat16",
        /// 2 bytes. Few codes have it.
        Half = "half",
        /// 4 bytes.
        Single = "single",
        /// 8 bytes.
        #[default]
        Double = "double",
    }
}

impl Precision {
    /// The size of one real value.
    pub const fn real(self) -> Bytes {
        Bytes(match self {
            Self::Bfloat16 | Self::Half => 2,
            Self::Single => 4,
            Self::Double => 8,
        })
    }

    /// Whether it is one of the two 16-bit widths.
    pub const fn is_16_bit(self) -> bool {
        matches!(self, Self::Bfloat16 | Self::Half)
    }

    /// The size of one complex value.
    pub const fn complex(self) -> Bytes {
        Bytes(2 * self.real().0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_as_people_write_them() {
        for (text, bytes) in [
            ("63.4GiB", 68_075_231_641),
            (" 80 GB ", 80_000_000_000),
            ("40448mib", 40_448 << 20),
            ("85017493504", 85_017_493_504),
        ] {
            assert_eq!(text.parse(), Ok(Bytes(bytes)), "{text}");
        }
        for text in ["", "GiB", "-1GiB", "63.4", "63,4GiB", "80G", "1e3", "99999999999999TiB"] {
            assert!(text.parse::<Bytes>().is_err(), "{text}");
        }
    }

    #[test]
    fn sizes_print_in_binary_units() {
        let printed = [0, 1536, 543_162_368, 85_017_493_504, 3 << 40].map(|n| Bytes(n).to_string());
        assert_eq!(printed, ["0 B", "2 KiB", "518 MiB", "79.18 GiB", "3.00 TiB"]);
    }

    #[test]
    fn arithmetic_does_not_wrap() {
        assert_eq!(Bytes(1 << 40) * (1 << 40), Bytes::OVERFLOW);
        assert_eq!(Bytes(u64::MAX - 1).round_up(Bytes::mib(2)), Bytes::OVERFLOW);
        assert_eq!(Bytes(1) - Bytes(2), Bytes::ZERO);
    }
}
