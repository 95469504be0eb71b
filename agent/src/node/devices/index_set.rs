//! Sets of devices, ranks or CPUs, written like `0-2,4-7`.

use std::{collections::BTreeSet, fmt, ops::Deref, str::FromStr};

use serde::Serialize;

/// Far above any node's count of GPUs or CPUs.
const LARGEST: u32 = 65_535;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct IndexSet(BTreeSet<u32>);

impl IndexSet {
    /// The set bits of a hexadecimal mask, the lowest being 0.
    pub fn from_mask(text: &str) -> Result<Self, String> {
        let digits = text.trim().trim_start_matches("0x").trim_start_matches("0X");
        let mask = u64::from_str_radix(digits, 16).map_err(|_| "write a hexadecimal mask, like 0xf0")?;
        Ok(Self::from_words([mask]))
    }

    /// The set bits of these words, the lowest first.
    pub fn from_words(words: impl IntoIterator<Item = u64>) -> Self {
        let bits = words.into_iter().flat_map(|word| (0..u64::BITS).map(move |bit| word >> bit & 1 == 1));
        (0..).zip(bits).filter_map(|(index, is_set)| is_set.then_some(index)).collect()
    }
}

impl Deref for IndexSet {
    type Target = BTreeSet<u32>;
    fn deref(&self) -> &BTreeSet<u32> {
        &self.0
    }
}

impl FromIterator<u32> for IndexSet {
    fn from_iter<I: IntoIterator<Item = u32>>(indexes: I) -> Self {
        Self(indexes.into_iter().collect())
    }
}

impl FromStr for IndexSet {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut set = BTreeSet::new();
        for part in text.trim().trim_start_matches('[').trim_end_matches(']').split(',') {
            let (first, last) = part.split_once('-').unwrap_or((part, part));
            match (first.trim().parse::<u32>(), last.trim().parse()) {
                (Ok(first), Ok(last)) if first <= last && last <= LARGEST => set.extend(first..=last),
                _ => return Err(format!("write indexes up to {LARGEST} and rising ranges, like 0-2,4")),
            }
        }
        Ok(Self(set))
    }
}

impl fmt::Display for IndexSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let indexes = Vec::from_iter(self.iter().copied());
        let runs = indexes.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
            [first, .., last] => format!("{first}-{last}"),
            _ => run[0].to_string(),
        });
        f.pad(&runs.collect::<Vec<_>>().join(","))
    }
}
