//! The cards that can be planned for without a profile of their own.
//!
//! Capacities are what CUDA or HIP sees, never what a card's name says. They come from published outputs,
//! widened by about 100 MiB for the drift between drivers, and further where they disagree:
//!
//! - OpenXLA's device descriptions: P100, V100 16 GB, A100 40 GB (also x3d2's authors), RTX A6000, H100 PCIe,
//!   B200, GB200, GB300 and MI250X.
//! - `deviceQuery` in thamada/nvidia-smi: A100 80 GB, H100 NVL, L4, L40S, A40, RTX 3090, 4090 and 6000 Ada,
//!   whose low end allows for ECC.
//! - The total of `nvidia-smi` or `rocm-smi`, less the driver's reserve: H100 64 GB and MI300X.
//! - None was found for the GH200 144 GB and the MI300A, whose ranges reach their nominal sizes.
//! - Users' outputs for the rest. The Quadro RTX 5000's may have had ECC on.
//!
//! Multiprocessor counts have the same sources. Shared memory is as NVIDIA/cccl lists it.

use crate::{
    Bytes, Span,
    profile::Device,
    version::{ComputeCapability, CudaVersion, CufftVersion},
};
use Nvlink::{Node, Pair, Rack};

/// The card of a plan that names none.
pub const DEFAULT: &str = "h100-80gb";
/// The id of the card of a plan that gives only a capacity.
pub const UNNAMED: &str = "unnamed";
/// How far the memory that CUDA sees moves between drivers.
const DRIFT: Bytes = Bytes::mib(128);

/// Whose GPU it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Architecture {
    /// An NVIDIA card.
    Cuda(ComputeCapability),
    /// A card that is not listed, and is taken to be any of NVIDIA's.
    Unknown,
    /// An AMD card.
    Amd,
}

/// Whom a card is sold to, which decides what NVIDIA supports on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Market {
    /// Servers.
    DataCentre,
    /// GeForce, and the RTX and Quadro cards of workstations.
    Desktop,
}

/// A card's links to others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nvlink {
    /// It has only PCIe.
    None,
    /// A bridge of so many links can join it to one other card.
    Pair(u32),
    /// So many links join it to the other cards of its node.
    Node(u32),
    /// So many links can join it to all 72 cards of a rack.
    Rack(u32),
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
    /// Its streaming multiprocessors or compute units, where a source gives them.
    pub multiprocessors: Option<u32>,
    /// Whom it is sold to.
    pub market: Market,
    /// Its links; where they are not known, the most that a node's card has.
    pub nvlink: Nvlink,
}

struct ListedCard {
    id: &'static str,
    name: &'static str,
    architecture: Architecture,
    multiprocessors: Option<u32>,
    nvlink: Nvlink,
    /// Low, expected and high, in MiB.
    visible: [u64; 3],
    /// Words in the name that the driver gives it.
    driver_name: &'static [&'static str],
}

const MOST_LINKS: Nvlink = Node(18);

const fn nvidia(
    id: &'static str,
    name: &'static str,
    (major, minor): (u16, u16),
    multiprocessors: Option<u32>,
    nvlink: Nvlink,
    visible: [u64; 3],
    driver_name: &'static [&'static str],
) -> ListedCard {
    let architecture = Architecture::Cuda(ComputeCapability(major, minor));
    ListedCard { id, name, architecture, multiprocessors, nvlink, visible, driver_name }
}

const fn amd(id: &'static str, name: &'static str, units: u32, visible: [u64; 3]) -> ListedCard {
    let architecture = Architecture::Amd;
    ListedCard {
        id,
        name,
        architecture,
        multiprocessors: Some(units),
        nvlink: MOST_LINKS,
        visible,
        driver_name: &["AMD"],
    }
}

#[rustfmt::skip]
const LISTED: &[ListedCard] = &[
    nvidia("p100-16gb",       "P100 16 GB",      (6, 0),  Some(56),  Node(4),      [16_176, 16_276, 16_376],    &["P100"]),
    nvidia("v100-16gb",       "V100 16 GB",      (7, 0),  Some(80),  Node(6),      [16_050, 16_151, 16_160],    &["V100"]),
    nvidia("v100-32gb",       "V100 32 GB",      (7, 0),  Some(80),  Node(6),      [32_400, 32_500, 32_600],    &["V100"]),
    nvidia("a100-40gb",       "A100 40 GB",      (8, 0),  Some(108), Node(12),     [40_339, 40_370, 40_441],    &["A100"]),
    nvidia("a100-64gb",       "A100 64 GB",      (8, 0),  None,      Node(12),     [64_844, 64_944, 65_045],    &["A100"]),
    nvidia("a100-80gb",       "A100 80 GB",      (8, 0),  Some(108), Node(12),     [81_050, 81_158, 81_260],    &["A100"]),
    nvidia("h100-64gb",       "H100 64 GB",      (9, 0),  None,      Node(18),     [64_500, 64_700, 64_900],    &["H100"]),
    nvidia("h100-80gb",       "H100 80 GB SXM",  (9, 0),  Some(132), Node(18),     [81_008, 81_008, 81_106],    &["H100", "HBM3"]),
    nvidia("h100-pcie",       "H100 80 GB PCIe", (9, 0),  Some(114), Pair(12),     [80_900, 81_008, 81_110],    &["H100", "PCIe"]),
    nvidia("h100-nvl",        "H100 NVL",        (9, 0),  Some(132), Pair(12),     [95_135, 95_235, 95_335],    &["H100", "NVL"]),
    nvidia("h200",            "H200",            (9, 0),  Some(132), Node(18),     [143_055, 143_155, 143_255], &["H200"]),
    nvidia("gh200-96gb",      "GH200 96 GB",     (9, 0),  Some(132), Node(18),     [96_668, 97_280, 97_380],    &["GH200"]),
    nvidia("gh200-144gb",     "GH200 144 GB",    (9, 0),  Some(132), Node(18),     [143_155, 145_920, 147_456], &["GH200"]),
    nvidia("b200",            "B200",            (10, 0), Some(148), Node(18),     [182_530, 182_642, 182_742], &["B200"]),
    nvidia("gb200",           "GB200",           (10, 0), Some(152), Rack(18),     [188_630, 188_730, 188_830], &["GB200"]),
    nvidia("b300",            "B300",            (10, 3), Some(148), Node(18),     [273_999, 274_099, 274_209], &["B300"]),
    nvidia("gb300",           "GB300",           (10, 3), Some(152), Rack(18),     [283_161, 283_261, 283_361], &["GB300"]),
    nvidia("t4",              "T4",              (7, 5),  Some(40),  Nvlink::None, [14_830, 14_930, 15_109],    &["T4"]),
    nvidia("l4",              "L4",              (8, 9),  Some(58),  Nvlink::None, [22_378, 22_478, 22_578],    &["L4"]),
    nvidia("l40s",            "L40S",            (8, 9),  Some(142), Nvlink::None, [45_459, 45_589, 45_690],    &["L40S"]),
    nvidia("a40",             "A40",             (8, 6),  Some(84),  Pair(4),      [45_300, 45_403, 45_500],    &["A40"]),
    nvidia("quadro-rtx-5000", "Quadro RTX 5000", (7, 5),  Some(48),  Pair(1),      [14_810, 14_910, 16_384],    &["Quadro", "5000"]),
    nvidia("quadro-rtx-8000", "Quadro RTX 8000", (7, 5),  Some(72),  Pair(2),      [48_300, 48_400, 48_601],    &["Quadro", "8000"]),
    nvidia("rtx-a6000",       "RTX A6000",       (8, 6),  Some(84),  Pair(4),      [48_500, 48_676, 48_777],    &["A6000"]),
    nvidia("rtx-6000-ada",    "RTX 6000 Ada",    (8, 9),  Some(142), Nvlink::None, [45_459, 48_640, 48_740],    &["6000", "Ada"]),
    nvidia("rtx-3080-ti",     "RTX 3080 Ti",     (8, 6),  Some(80),  Nvlink::None, [11_810, 11_910, 12_045],    &["3080", "Ti"]),
    nvidia("rtx-3090",        "RTX 3090",        (8, 6),  Some(82),  Pair(4),      [24_054, 24_154, 24_254],    &["3090"]),
    nvidia("rtx-4090",        "RTX 4090",        (8, 9),  Some(128), Nvlink::None, [24_110, 24_210, 24_310],    &["4090"]),
    nvidia("rtx-5090",        "RTX 5090",        (12, 0), Some(170), Nvlink::None, [32_050, 32_199, 32_299],    &["5090"]),
    amd("mi250x", "MI250X, one GCD", 110, [64_396, 64_496, 65_536]),
    amd("mi300a", "MI300A",          228, [98_304, 122_070, 131_072]),
    amd("mi300x", "MI300X",          304, [195_500, 196_592, 196_592]),
];

impl ListedCard {
    fn card(&self) -> Card {
        let [low, expected, high] = self.visible;
        Card {
            id: self.id.into(),
            name: self.name.into(),
            architecture: self.architecture,
            capacity: Span::mib(low, expected, high),
            multiprocessors: self.multiprocessors,
            market: Market::of(self.name),
            nvlink: self.nvlink,
        }
    }
}

impl Market {
    fn of(name: &str) -> Self {
        let name = name.to_lowercase();
        let is_desktop = ["rtx", "gtx", "geforce", "quadro", "titan"].iter().any(|brand| name.contains(brand));
        if is_desktop { Self::Desktop } else { Self::DataCentre }
    }
}

impl Card {
    /// A card of which only a name and the capacity are known.
    pub(crate) fn unlisted(id: &str, name: &str, capacity: Span) -> Self {
        let lower = id.to_lowercase();
        let is_amd = ["amd", "radeon", "instinct"].iter().any(|brand| lower.contains(brand))
            || lower.strip_prefix("mi").is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
        Self {
            id: id.into(),
            name: name.into(),
            architecture: if is_amd { Architecture::Amd } else { Architecture::Unknown },
            capacity,
            multiprocessors: None,
            market: Market::of(id),
            nvlink: MOST_LINKS,
        }
    }

    /// Its compute capability, where it is known to have one.
    pub fn capability(&self) -> Option<ComputeCapability> {
        match self.architecture {
            Architecture::Cuda(capability) => Some(capability),
            Architecture::Unknown | Architecture::Amd => None,
        }
    }

    /// Whether it and its host have one memory between them.
    pub fn shares_host_memory(&self) -> bool {
        self.architecture == Architecture::Amd && self.id.to_lowercase().contains("mi300a")
    }

    /// The most shared memory that one block can have. An unknown card has the least of any.
    pub fn shared_memory(&self) -> Bytes {
        match self.architecture {
            Architecture::Cuda(capability) => capability.shared_memory(),
            Architecture::Unknown => ComputeCapability(6, 0).shared_memory(),
            Architecture::Amd => Bytes::new(64 << 10),
        }
    }

    /// The first toolkit whose libraries have code for it.
    pub(crate) fn first_toolkit(&self) -> Option<CudaVersion> {
        self.capability().map(|capability| match capability {
            ComputeCapability(..=6, _) => CudaVersion::new(8, 0),
            ComputeCapability(7, _) => CudaVersion::new(9, 0),
            ComputeCapability(8, _) => CudaVersion::new(11, 0),
            ComputeCapability(9, _) => CudaVersion::new(11, 8),
            _ => CudaVersion::new(12, 8),
        })
    }

    /// Whether a release still runs on it. CUDA 13, whose cuFFT is 12, dropped all before Turing.
    pub(crate) fn is_supported_by(&self, release: CufftVersion) -> bool {
        release.0 < 12 || self.capability().is_none_or(|capability| capability >= ComputeCapability(7, 5))
    }

    /// Whether it could show this capacity under some driver.
    pub(crate) fn may_have(&self, capacity: Bytes) -> bool {
        capacity <= self.capacity.high() + DRIFT
    }
}

/// The listed cards, with their published capacities.
pub fn listed() -> impl Iterator<Item = Card> {
    LISTED.iter().map(ListedCard::card)
}

/// The card that a measured device is, with its measured capacity.
///
/// The capacity must agree as well as the name, so a MIG slice or an unlisted variant becomes a
/// card of its own instead of replacing the listed one's figures.
pub fn identify(device: &Device) -> Card {
    let words = words(device);
    let listed = LISTED.iter().find(|listed| {
        let [low, _, high] = listed.visible.map(Bytes::mib);
        listed.driver_name.iter().all(|word| words.contains(word))
            && !words.contains(&"MIG")
            && (low.scale(99, 100)..=high.scale(101, 100)).contains(&device.capacity)
    });
    let card = listed.map_or_else(|| Card::unlisted(&own_id(device), &device.name, Span::default()), ListedCard::card);
    Card { architecture: Architecture::Cuda(device.compute_capability), capacity: device.capacity.into(), ..card }
}

/// The id of a device that is not listed. Plans that were stored before its card was listed hold it too.
pub(crate) fn own_id(device: &Device) -> String {
    let stem = words(device).into_iter().filter(|word| *word != "NVIDIA").collect::<Vec<_>>().join("-");
    format!("{}-{}gib", stem.to_lowercase(), device.capacity.get() >> 30)
}

fn words(device: &Device) -> Vec<&str> {
    device.name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect()
}
