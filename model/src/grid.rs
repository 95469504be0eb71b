//! The extents of a grid or a transform.

use std::{fmt, ops::Deref, str::FromStr};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::{InputError, limits};

const MOST_AXES: usize = 4;

/// One to four positive extents, within [`limits::AXIS_LENGTH`] and [`limits::POINTS`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Grid {
    axes: usize,
    extents: [u64; MOST_AXES],
}

impl Grid {
    /// A grid with these extents.
    ///
    /// # Errors
    /// If an extent is zero, or there are too many axes or points.
    pub fn new(lengths: &[u64]) -> Result<Self, InputError> {
        let axes = lengths.len();
        if !(1..=MOST_AXES).contains(&axes) {
            return Err(InputError::new(format!("a grid has 1 to {MOST_AXES} axes, not {axes}")));
        }
        let mut extents = [1; MOST_AXES];
        for (extent, &length) in extents.iter_mut().zip(lengths) {
            *extent = limits::AXIS_LENGTH.check_positive(length)?;
        }
        let grid = Self { axes, extents };
        limits::POINTS.check(grid.points())?;
        Ok(grid)
    }

    /// The product of the extents.
    pub fn points(&self) -> u64 {
        self.iter().fold(1, |points, &extent| points.saturating_mul(extent))
    }
}

impl Deref for Grid {
    type Target = [u64];
    fn deref(&self) -> &[u64] {
        &self.extents[..self.axes]
    }
}

/// `512x512x256`.
impl fmt::Display for Grid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.iter().map(u64::to_string).collect::<Vec<_>>().join("x"))
    }
}

/// Reads `512x512x256`, `512, 512, 256`, `[512, 512]`, `512^3`, `512³` or `64^3 × 128`.
impl FromStr for Grid {
    type Err = InputError;

    fn from_str(text: &str) -> Result<Self, InputError> {
        let bad = || InputError::new(format!("`{text}` is not a grid; write it like 512x512x256 or 512^3"));
        let plain = text.replace('²', "^2").replace('³', "^3").replace('⁴', "^4").replace("**", "^");
        let plain = plain.split('^').map(str::trim).collect::<Vec<_>>().join("^");
        let plain = plain.trim_start_matches(['[', '(']).trim_end_matches([']', ')']);
        let mut lengths = Vec::new();
        for part in plain.split(['x', 'X', '×', '*', ',']) {
            if part.trim().is_empty() {
                return Err(bad());
            }
            for word in part.split_whitespace() {
                let (length, repeats) = word.split_once('^').unwrap_or((word, "1"));
                // A leading zero is a thousands separator taken for an axis: 1,024.
                if length.len() > 1 && length.starts_with('0') {
                    return Err(bad());
                }
                let length: u64 = length.parse().map_err(|_| bad())?;
                let repeats = repeats.parse().ok().filter(|n| (1..=MOST_AXES).contains(n)).ok_or_else(bad)?;
                lengths.extend(std::iter::repeat_n(length, repeats));
            }
        }
        Self::new(&lengths)
    }
}

impl Serialize for Grid {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl<'de> Deserialize<'de> for Grid {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "expected positive whole numbers, like [512, 512, 256]")]
        enum WrittenGrid {
            List(Vec<u64>),
            Text(String),
        }
        match WrittenGrid::deserialize(deserializer)? {
            WrittenGrid::List(lengths) => Self::new(&lengths),
            WrittenGrid::Text(text) => text.parse(),
        }
        .map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn grids_are_read_as_people_type_them() {
        for text in ["512x512x256", "512,512,256", " 512 × 512 X 256", "[512, 512, 256]", "512 512 256", "512 ^ 2*256"]
        {
            assert_eq!(text.parse::<Grid>().unwrap()[..], [512, 512, 256], "{text}");
        }
        for text in ["512^3", "512³", "512**3"] {
            assert_eq!(text.parse::<Grid>().unwrap()[..], [512; 3], "{text}");
        }
    }

    #[test]
    fn what_is_no_grid_is_refused() {
        for text in ["", "512x", "0x4", "-8", "1,024", "2^28", "8.5", "2x2x2x2x2", "4000000000^3"] {
            assert!(text.parse::<Grid>().is_err(), "{text}");
        }
    }
}
