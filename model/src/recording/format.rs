//! The lines of a recording: a [`Header`], then each rank's [`Event`]s in its own order, then an [`Op::End`].
//!
//! Each is one JSON object. Keys and operations that a later release adds are passed over.

use std::{collections::BTreeMap, ops::Not};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Bytes, Grid, Precision, fft::FftType, pool::Framework};

/// The version that is written.
pub const VERSION: u32 = 1;

/// The first line: what was run, and on what.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    /// The format's version.
    pub recording: u32,
    /// The grid, if the user gave it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grid: Option<Grid>,
    /// Ranks launched. One that never used a GPU has no events.
    pub ranks: u32,
    /// What was given with `--set`: whole numbers, booleans and words.
    #[serde(default)]
    pub parameters: BTreeMap<String, Value>,
    /// The card's name, as its driver gives it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub card: Option<String>,
    /// The release of cuFFT that made the plans, like `12.0.0`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cufft: Option<String>,
    /// Whether kernels were skipped and large allocations shared one block. `used` then counts them as if they were real.
    #[serde(default)]
    pub dry: bool,
    /// The pool that was on, and so hides the arrays.
    #[serde(default, with = "pool_or_none")]
    pub pool: Option<Framework>,
    /// The pool that the program has, and that was turned off for this run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pool_off: Option<Framework>,
    /// The program's file name, without its folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub program: Option<String>,
    /// How a small dry run compared with a real one, if they were compared.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dry_check: Option<DryCheck>,
    /// Whether cuFFT is linked into the program. Its plans are then not seen, and their work areas pass for arrays.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub static_cufft: bool,
}

/// Whether a program asks for the same memory when its kernels are skipped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DryCheck {
    /// It did.
    Same,
    /// It did not, so its dry runs cannot be trusted.
    Differs,
}

/// Any line after the header.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Event {
    /// Whose event it is. The end is nobody's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rank: Option<u32>,
    /// What happened.
    #[serde(flatten)]
    pub op: Op,
    /// NVML's figure for that rank afterwards, where it was read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub used: Option<Bytes>,
}

/// What happened.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum Op {
    /// Device memory was allocated.
    Take(Take),
    /// An allocation was freed.
    Free {
        /// The `id` of its take.
        id: u64,
        /// Whether cuFFT freed it inside a plan call.
        #[serde(default, skip_serializing_if = "Not::not")]
        in_fft: bool,
    },
    /// A plan was made. What cuFFT took for it comes just before.
    Fft(Fft),
    /// A plan was destroyed. What cuFFT gave back comes just before.
    FftFree {
        /// The plan's `plan`.
        plan: u64,
    },
    /// A call site lies in a function whose name is known. It comes before the site's first take.
    Name {
        /// The `site` of those takes.
        site: String,
        /// The function.
        name: String,
    },
    /// The rank's peak of host memory.
    Host {
        /// Its largest resident size.
        bytes: Bytes,
    },
    /// NVML's figure rose between two events: the line's `used` is the highest that was seen.
    Used,
    /// The driver refused an allocation.
    Failed {
        /// What was asked for.
        bytes: Bytes,
    },
    /// Events were left out here. They led to no peak more than a thousandth above the last.
    Skipped {
        /// How many.
        events: u64,
    },
    /// The run is over. Without this line, or with a status other than 0, it is incomplete.
    End {
        /// The exit status, or 128 plus the signal that ended it.
        status: i32,
    },
    /// An operation of a later release.
    #[serde(other)]
    Unknown,
}

/// An allocation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Take {
    /// Pairs it with its free, within a rank.
    pub id: u64,
    /// What was asked for, with any pitch.
    pub bytes: Bytes,
    /// Equal for equal call stacks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub site: Option<String>,
    /// Whether cuFFT took it for itself inside a plan call.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub in_fft: bool,
    /// How it was taken, if not as by `cudaMalloc`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<TakeKind>,
}

/// The other ways to take device memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TakeKind {
    /// `cudaMallocManaged`: on the card only once it is touched there.
    Managed,
    /// `cudaMallocAsync`: from the driver's pool.
    Async,
    /// `cuMemCreate`: whole pages, which the program maps itself.
    Mapped,
    /// A way that a later release knows.
    #[serde(other)]
    Unknown,
}

/// A plan.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Fft {
    /// The lengths, slowest axis first.
    pub n: Vec<u64>,
    /// The type. The 16-bit widths count as single.
    #[serde(rename = "type")]
    pub kind: FftType,
    /// The number of transforms.
    pub batch: u64,
    /// The work area that the call reported, if it reports one.
    #[serde(default)]
    pub work: Option<Bytes>,
    /// The width of a 16-bit transform.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub precision: Option<Precision>,
    /// Whether the values of one transform lie apart, with a stride above 1.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub strided: bool,
    /// Who made it, if not plain cuFFT.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub library: Option<FftLibrary>,
    /// Pairs it with its [`Op::FftFree`], within a rank.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plan: Option<u64>,
}

/// The other makers of plans.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FftLibrary {
    /// cuFFTMp: `n` is the global shape, shared by all ranks.
    Cufftmp,
    /// One that a later release knows.
    #[serde(other)]
    Unknown,
}

/// The text of a whole recording.
pub fn write<'a>(header: &Header, events: impl IntoIterator<Item = &'a Event>) -> String {
    std::iter::once(line(header)).chain(events.into_iter().map(line)).collect()
}

/// A header or an event as one line, with its line end.
pub fn line(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default() + "\n"
}

/// No pool is written `"none"`, as in a plan.
mod pool_or_none {
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de::IntoDeserializer};

    use super::Framework;

    pub fn serialize<S: Serializer>(pool: &Option<Framework>, serializer: S) -> Result<S::Ok, S::Error> {
        match pool {
            Some(pool) => pool.serialize(serializer),
            None => serializer.serialize_str("none"),
        }
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Framework>, D::Error> {
        let name = Option::<String>::deserialize(deserializer)?.filter(|name| name != "none");
        name.map(|name| Framework::deserialize(name.into_deserializer())).transpose()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_written_as_they_were_read() {
        let header = r#"{"recording":1,"grid":[96,64,64],"ranks":1,"parameters":{},"card":"NVIDIA H200","dry":false,"pool":"none"}"#;
        assert_eq!(line(&serde_json::from_str::<Header>(header).unwrap()).trim_end(), header);
        for text in [
            r#"{"rank":0,"op":"take","id":2,"bytes":3244032,"site":"41d0","in_fft":true,"used":551550976}"#,
            r#"{"rank":0,"op":"fft","n":[96,64,64],"type":"D2Z","batch":1,"work":null}"#,
            r#"{"rank":1,"op":"fft_free","plan":3}"#,
            r#"{"rank":0,"op":"used","used":547356672}"#,
            r#"{"op":"end","status":0}"#,
        ] {
            assert_eq!(line(&serde_json::from_str::<Event>(text).unwrap()).trim_end(), text);
        }
    }

    #[test]
    fn later_operations_and_keys_are_passed_over() {
        let op = |text| serde_json::from_str::<Event>(text).unwrap().op;
        assert_eq!(op(r#"{"rank":0,"op":"graph","nodes":[1,2]}"#), Op::Unknown);
        assert_eq!(op(r#"{"rank":0,"op":"free","id":1,"stream":7}"#), Op::Free { id: 1, in_fft: false });
    }
}
