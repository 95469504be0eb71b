//! Finds the messages' keys in one pass, without the weight of a regular expression's engine in the page.

use std::sync::LazyLock;

use super::messages::MESSAGES;

pub(super) static SIEVE: LazyLock<Sieve> = LazyLock::new(Sieve::new);

const BITS: u32 = 14;

pub(super) struct Sieve {
    /// For each hash of four bytes, whether some key begins with such bytes.
    begins_key: Vec<bool>,
    /// Each key after its hash, with its message's place in [`MESSAGES`]. They are sorted.
    keys: Vec<(usize, usize, &'static str)>,
}

/// The same for capitals as for small letters.
fn hash(bytes: [u8; 4]) -> usize {
    ((u32::from_le_bytes(bytes) | 0x2020_2020).wrapping_mul(0x9e37_79b1) >> (32 - BITS)) as usize
}

impl Sieve {
    fn new() -> Self {
        let all = MESSAGES.iter().enumerate().flat_map(|(index, message)| message.keys().map(move |key| (index, key)));
        let hashed = all.filter_map(|(index, key)| Some((hash(*key.as_bytes().first_chunk()?), index, key)));
        let mut sieve = Self { begins_key: vec![false; 1 << BITS], keys: hashed.collect() };
        sieve.keys.sort_unstable();
        sieve.keys.iter().for_each(|&(hash, ..)| sieve.begins_key[hash] = true);
        sieve
    }

    /// Where each key begins in `text`, with its message's place in [`MESSAGES`].
    pub fn keys_in(&self, text: &[u8]) -> impl Iterator<Item = (usize, usize)> {
        let mut next = 0;
        let candidates = std::iter::from_fn(move || {
            let place = next + text[next..].array_windows().position(|&four| self.begins_key[hash(four)])?;
            next = place + 1;
            Some((place, hash(*text[place..].first_chunk()?)))
        });
        candidates.flat_map(move |(place, hash)| {
            let alike = self.keys[self.keys.partition_point(|key| key.0 < hash)..].iter();
            let is_there = move |key: &str| {
                text[place..].get(..key.len()).is_some_and(|there| there.eq_ignore_ascii_case(key.as_bytes()))
            };
            alike.take_while(move |key| key.0 == hash).filter(move |key| is_there(key.2)).map(move |key| (place, key.1))
        })
    }
}
