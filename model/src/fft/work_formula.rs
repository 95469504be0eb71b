//! The formulas that a work area can have, written like `max(2 S, S + H)`.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{Bytes, InputError, keys::words, stored_as_text::stored_as_text};

words! {
    /// A count of complex values that a shape has, and its symbol.
    pub enum SizeTerm {
        /// The complex transform along the last axis: all the points, or half of them if real.
        Stage = "S",
        /// The spectrum.
        Modes = "H",
        /// The spectrum of half the batch, where an odd real transform pairs it up.
        PairedModes = "P",
        /// The lines of [`SizeTerm::Stage`].
        Lines = "l",
        Batch = "b",
        /// Two buffers for the convolutions of a heavy last axis.
        LastConvolution = "C",
        /// The same for the largest heavy outer axis.
        OuterConvolution = "O",
        /// That axis's lines.
        OuterLines = "o",
    }
}

/// The value of each [`SizeTerm`] for one shape.
#[derive(Clone, Copy, Debug)]
pub struct TermSizes {
    element: Bytes,
    counts: [u64; SizeTerm::ALL.len()],
}

impl TermSizes {
    pub fn new(element: Bytes) -> Self {
        Self { element, counts: [0; SizeTerm::ALL.len()] }
    }

    pub fn get(&self, term: SizeTerm) -> u64 {
        self.counts[term as usize]
    }

    pub fn set(&mut self, term: SizeTerm, count: u64) {
        self.counts[term as usize] = count;
    }
}

/// Small multiples of terms, added up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TermSum([u8; SizeTerm::ALL.len()]);

impl TermSum {
    pub fn plus(mut self, times: u8, term: SizeTerm) -> Self {
        self.0[term as usize] = self.0[term as usize].saturating_add(times);
        self
    }

    pub fn of(self, sizes: &TermSizes) -> Bytes {
        self.0.iter().zip(sizes.counts).map(|(&times, count)| sizes.element * count * times.into()).sum()
    }

    /// How much there is to write. Of two formulas that explain the same readings the shorter wins.
    pub fn length(self) -> u32 {
        self.0.iter().filter(|&&times| times > 0).map(|&times| 2 + u32::from(times)).sum()
    }
}

/// What cuFFT does with a family of shapes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(try_from = "String", into = "String")]
pub enum WorkFormula {
    /// It needs the larger of two sums: for the last axis and for the others, which run in turn.
    Needs(TermSum, TermSum),
    Refuses,
}

stored_as_text!(WorkFormula);

impl WorkFormula {
    /// So many copies of the spectrum.
    pub fn spectra(times: u8) -> Self {
        Self::Needs(TermSum::default().plus(times, SizeTerm::Modes), TermSum::default())
    }

    /// The work area, or `None` for a refusal.
    pub fn of(self, sizes: &TermSizes) -> Option<Bytes> {
        match self {
            Self::Needs(last, outer) => Some(last.of(sizes).max(outer.of(sizes))),
            Self::Refuses => None,
        }
    }
}

impl fmt::Display for TermSum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let terms = self.0.iter().zip(SizeTerm::ALL.map(SizeTerm::name)).filter(|(times, _)| **times > 0);
        let terms: Vec<_> = terms
            .map(|(times, symbol)| if *times == 1 { symbol.into() } else { format!("{times} {symbol}") })
            .collect();
        f.write_str(&if terms.is_empty() { "0".into() } else { terms.join(" + ") })
    }
}

impl fmt::Display for WorkFormula {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Needs(last, outer) if *outer == TermSum::default() => last.fmt(f),
            Self::Needs(last, outer) => write!(f, "max({last}, {outer})"),
            Self::Refuses => f.write_str("refused"),
        }
    }
}

fn read_sum(text: &str) -> Option<TermSum> {
    let mut sum = TermSum::default();
    for term in text.split(" + ").filter(|term| *term != "0") {
        let (times, symbol) = term.split_once(' ').unwrap_or(("1", term));
        sum.0[SizeTerm::WORDS.iter().position(|known| *known == symbol)?] = times.parse().ok()?;
    }
    Some(sum)
}

impl FromStr for WorkFormula {
    type Err = InputError;
    fn from_str(text: &str) -> Result<Self, InputError> {
        if text == "refused" {
            return Ok(Self::Refuses);
        }
        let both = text.strip_prefix("max(").and_then(|rest| rest.strip_suffix(')')?.split_once(", "));
        let (last, outer) = both.unwrap_or((text, "0"));
        let sums = read_sum(last).zip(read_sum(outer));
        sums.map(|(last, outer)| Self::Needs(last, outer))
            .ok_or_else(|| InputError::new(format!("`{text}` is not a work-area formula")))
    }
}
