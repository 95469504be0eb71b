//! The cards that can be planned for without a profile of their own.
//!
//! Capacities are what CUDA or HIP sees, never what a card's name says. docs/cards.md gives the
//! sources. Where they disagree or there is none, the capacity is a range.

use crate::{Bytes, Span, profile::Device, version::ComputeCapability};

/// The card of a plan that names none.
pub const DEFAULT: &str = "h100-80gb";

/// Whose GPU it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Architecture {
    /// An NVIDIA card.
    Cuda(ComputeCapability),
    /// An AMD card.
    Amd,
}

/// A GPU model.
#[derive(Clone, Debug, PartialEq)]
pub struct Card {
    /// Its name in plans and on the command line.
    pub id: String,
    /// Its name for people.
    pub name: String,
    /// Its architecture.
    pub architecture: Architecture,
    /// The memory that a program sees, before its context.
    pub capacity: Span,
}

struct Listed {
    id: &'static str,
    name: &'static str,
    architecture: Architecture,
    /// Low, expected and high, in MiB.
    visible: [u64; 3],
    /// Words in the name that the driver gives it.
    driver_name: &'static [&'static str],
}

const fn nvidia(
    id: &'static str,
    name: &'static str,
    capability: (u16, u16),
    visible: [u64; 3],
    driver_name: &'static [&'static str],
) -> Listed {
    Listed {
        id,
        name,
        architecture: Architecture::Cuda(ComputeCapability(capability.0, capability.1)),
        visible,
        driver_name,
    }
}

const fn amd(id: &'static str, name: &'static str, visible: [u64; 3]) -> Listed {
    Listed { id, name, architecture: Architecture::Amd, visible, driver_name: &["AMD"] }
}

#[rustfmt::skip]
const LISTED: &[Listed] = &[
    nvidia("v100-16gb",    "V100 16 GB",      (7, 0),  [16_050, 16_151, 16_160],    &["V100"]),
    nvidia("v100-32gb",    "V100 32 GB",      (7, 0),  [32_400, 32_500, 32_600],    &["V100"]),
    nvidia("a100-40gb",    "A100 40 GB",      (8, 0),  [40_339, 40_370, 40_441],    &["A100"]),
    nvidia("a100-64gb",    "A100 64 GB",      (8, 0),  [63_488, 64_800, 65_536],    &["A100"]),
    nvidia("a100-80gb",    "A100 80 GB",      (8, 0),  [81_050, 81_158, 81_260],    &["A100"]),
    nvidia("h100-80gb",    "H100 80 GB SXM",  (9, 0),  [81_008, 81_008, 81_106],    &["H100", "HBM3"]),
    nvidia("h100-pcie",    "H100 80 GB PCIe", (9, 0),  [80_900, 81_008, 81_110],    &["H100", "PCIe"]),
    nvidia("h100-nvl",     "H100 NVL",        (9, 0),  [95_135, 95_235, 95_335],    &["H100", "NVL"]),
    nvidia("h200",         "H200",            (9, 0),  [143_055, 143_155, 143_255], &["H200"]),
    nvidia("gh200-96gb",   "GH200 96 GB",     (9, 0),  [96_256, 97_280, 97_871],    &["GH200"]),
    nvidia("gh200-144gb",  "GH200 144 GB",    (9, 0),  [137_329, 143_155, 147_456], &["GH200"]),
    nvidia("b200",         "B200",            (10, 0), [182_530, 182_630, 182_730], &["B200"]),
    nvidia("l40s",         "L40S",            (8, 9),  [45_459, 45_589, 45_690],    &["L40S"]),
    nvidia("a40",          "A40",             (8, 6),  [45_300, 45_403, 45_500],    &["A40"]),
    nvidia("rtx-4090",     "RTX 4090",        (8, 9),  [24_110, 24_210, 24_310],    &["4090"]),
    nvidia("rtx-5090",     "RTX 5090",        (12, 0), [31_600, 32_100, 32_607],    &["5090"]),
    nvidia("rtx-6000-ada", "RTX 6000 Ada",    (8, 9),  [45_459, 48_640, 48_740],    &["6000", "Ada"]),
    amd("mi250x", "MI250X, one GCD", [64_396, 64_496, 65_536]),
    amd("mi300a", "MI300A",          [98_304, 122_070, 131_072]),
    amd("mi300x", "MI300X",          [195_500, 196_592, 196_592]),
];

impl Listed {
    fn card(&self) -> Card {
        let [low, expected, high] = self.visible;
        Card {
            id: self.id.into(),
            name: self.name.into(),
            architecture: self.architecture,
            capacity: Span::mib(low, expected, high),
        }
    }
}

/// The listed cards, with their published capacities.
pub fn listed() -> impl Iterator<Item = Card> {
    LISTED.iter().map(Listed::card)
}

/// The card that a measured device is, with its measured capacity.
///
/// The capacity must agree as well as the name, so a MIG slice or an unlisted variant becomes a
/// card of its own instead of replacing the listed one's figures.
pub fn identify(device: &Device) -> Card {
    let words: Vec<_> =
        device.name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let listed = LISTED.iter().find(|listed| {
        let [low, _, high] = listed.visible.map(Bytes::mib);
        listed.driver_name.iter().all(|word| words.contains(word))
            && !words.contains(&"MIG")
            && (low.scale(99, 100)..=high.scale(101, 100)).contains(&device.capacity)
    });
    let (id, name) = match listed {
        Some(listed) => (listed.id.to_owned(), listed.name.to_owned()),
        None => {
            let stem = words.iter().filter(|word| **word != "NVIDIA").copied().collect::<Vec<_>>().join("-");
            (format!("{}-{}gib", stem.to_lowercase(), device.capacity.get() >> 30), device.name.clone())
        }
    };
    Card { id, name, architecture: Architecture::Cuda(device.compute_capability), capacity: device.capacity.into() }
}
