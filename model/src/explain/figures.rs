//! The numbers in a message.

use serde::Serialize;

use crate::Bytes;

/// The sizes that a message gives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct LoggedSizes {
    /// The request that failed. It is only the last allocation, and not the shortfall.
    pub requested: Option<Bytes>,
    /// How far the true request may be from that, for the digits that were not printed.
    #[serde(skip)]
    pub(super) rounding: Bytes,
    /// What the card had free.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub free: Option<Bytes>,
    /// What it has in all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub capacity: Option<Bytes>,
    /// What the framework's pool had given out, or for CuPy all that it held.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allocated: Option<Bytes>,
    /// What the pool held unused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cached: Option<Bytes>,
    /// The most that the pool or the heap may hold.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<Bytes>,
}

/// Which figure stands at the `#` of a phrase.
#[derive(Clone, Copy)]
pub(super) enum Figure {
    Requested,
    /// A tensor's extents, like `512,512`, with its type after them.
    Shape,
    Free,
    Capacity,
    Allocated,
    Cached,
    Limit,
}

impl LoggedSizes {
    /// Reads each figure from the first place in `text` that matches its phrase.
    pub(super) fn read(text: &str, phrases: &[(Figure, &str)]) -> Self {
        let mut figures = Self::default();
        for &(figure, phrase) in phrases {
            let (before, after) = phrase.split_once('#').unwrap_or((phrase, ""));
            let mut rests = text.match_indices(before).map(|(place, _)| &text[place + before.len()..]);
            let found = rests.find_map(|rest| match figure {
                Figure::Shape => Some((tensor(rest)?, Bytes::ZERO)),
                _ => {
                    size(rest).filter(|(.., rest)| rest.starts_with(after)).map(|(size, rounding, _)| (size, rounding))
                }
            });
            let Some((size, rounding)) = found else { continue };
            let slot = match figure {
                Figure::Requested | Figure::Shape if figures.requested.is_some() => continue,
                Figure::Requested | Figure::Shape => {
                    figures.rounding = rounding;
                    &mut figures.requested
                }
                Figure::Free => &mut figures.free,
                Figure::Capacity => &mut figures.capacity,
                Figure::Allocated => &mut figures.allocated,
                Figure::Cached => &mut figures.cached,
                Figure::Limit => &mut figures.limit,
            };
            slot.get_or_insert(size);
        }
        figures
    }

    /// These, with what they lack taken from `more`.
    pub(super) fn or(self, more: Self) -> Self {
        Self {
            requested: self.requested.or(more.requested),
            rounding: if self.requested.is_some() { self.rounding } else { more.rounding },
            free: self.free.or(more.free),
            capacity: self.capacity.or(more.capacity),
            allocated: self.allocated.or(more.allocated),
            cached: self.cached.or(more.cached),
            limit: self.limit.or(more.limit),
        }
    }

    /// Those that are known, like `requested 2.00 GiB, free 1.20 GiB`.
    pub fn summary(&self) -> Option<String> {
        let all = [
            ("requested", self.requested),
            ("free", self.free),
            ("on the card", self.capacity),
            ("allocated", self.allocated),
            ("cached", self.cached),
            ("limit", self.limit),
        ];
        let known: Vec<_> = all.iter().filter_map(|(name, size)| Some(format!("{name} {}", (*size)?))).collect();
        (!known.is_empty()).then(|| known.join(", "))
    }
}

/// The size that `text` begins with, like `1,024 bytes` or `7.451 gib`; half its last digit; and the rest.
fn size(text: &str) -> Option<(Bytes, Bytes, &str)> {
    let end = text.find(|next: char| !next.is_ascii_digit() && next != ',' && next != '.').unwrap_or(text.len());
    let (number, rest) = text.split_at(text[..end].trim_end_matches([',', '.']).len());
    // NumPy writes `128. GiB`.
    let word = rest.strip_prefix(". ").unwrap_or(rest).trim_start_matches(' ');
    let (word, after_word) = word.split_at(word.find(|next: char| !next.is_ascii_alphabetic()).unwrap_or(word.len()));
    let (unit, rest) = match word {
        "b" | "byte" | "bytes" => ("b".into(), after_word),
        "k" | "m" | "g" | "t" => (format!("{word}ib"), after_word),
        "kib" | "mib" | "gib" | "tib" | "kb" | "mb" | "gb" | "tb" => (word.into(), after_word),
        _ => ("b".to_owned(), rest),
    };
    let size = format!("{}{unit}", number.replace(',', "")).parse().ok()?;
    let places = number.split_once('.').map_or(0, |(_, fraction)| fraction.len());
    let digit: Bytes = format!("0.{}5{unit}", "0".repeat(places)).parse().unwrap_or_default();
    Some((size, digit, rest))
}

/// The bytes of `512,512] and type float`.
fn tensor(text: &str) -> Option<Bytes> {
    let (extents, rest) = text.split_once("] and type ")?;
    let width = match rest.split(' ').next()? {
        "bool" | "int8" | "uint8" => 1,
        "half" | "bfloat16" | "int16" | "uint16" => 2,
        "float" | "int32" | "uint32" => 4,
        "double" | "int64" | "uint64" | "complex64" => 8,
        "complex128" => 16,
        _ => return None,
    };
    extents
        .split(',')
        .try_fold(width, |size: u64, extent| size.checked_mul(extent.trim().parse().ok()?))
        .map(Bytes::new)
}

/// The rank in a line's prefix, as Slurm, Open MPI, MPICH, PALS and torchrun write one, or in the message itself.
pub(super) fn rank(text: &str) -> Option<u32> {
    let between = |text: &str, after: &str| text.split_once(after)?.0.parse().ok();
    let named = |before: &str, after: &str| between(text.split_once(before)?.1, after);
    let start = text.trim_start_matches(['\u{feff}', '\n', ' ']);
    // CUDA Fortran prints a 0 of its own before its message.
    let own_zero = start.starts_with("0: allocate:");
    let tagged = start.strip_prefix('[').and_then(|tag| tag.split_once(']')?.0.rsplit(',').next()?.parse().ok());
    let after_host = start.split_once(' ').filter(|(host, _)| host.contains(|next: char| next.is_ascii_digit()));
    let after_host = after_host.filter(|(host, _)| host.starts_with(char::is_alphabetic) && !host.contains(':'));
    named(": task ", ":")
        .or_else(|| named("[rank", "]"))
        .or_else(|| named("amrex::abort::", ":"))
        .or_else(|| between(start, ": ").filter(|_| !own_zero))
        .or(tagged)
        .or_else(|| between(after_host?.1, ": "))
}
