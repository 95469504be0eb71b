//! A device's attributes, by the numbers of `CUdevice_attribute`.

use serde::Serialize;

/// An attribute that the driver does not know is `None`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Properties {
    pub compute_capability: Option<String>,
    pub multiprocessors: Option<u32>,
    pub clock_khz: Option<u32>,
    pub kernel_watchdog: Option<bool>,
    pub compute_mode: Option<ComputeMode>,
    pub integrated: Option<bool>,
    pub maps_host_memory: Option<bool>,
    pub copy_engines: Option<u32>,
    pub single_to_double_ratio: Option<u32>,
    pub pageable_access: Option<bool>,
    pub pageable_access_uses_host_page_tables: Option<bool>,
    pub managed_memory: Option<bool>,
    pub concurrent_managed_access: Option<bool>,
    pub memory_pools: Option<bool>,
    pub ecc: Option<bool>,
    pub mps: Option<bool>,
    pub shared_memory_per_multiprocessor: Option<u32>,
    pub blocks_per_multiprocessor: Option<u32>,
    pub threads_per_multiprocessor: Option<u32>,
    pub threads_per_block: Option<u32>,
    pub block_dimensions: [Option<u32>; 3],
    pub grid_dimensions: [Option<u32>; 3],
    pub shared_memory_per_block: Option<u32>,
    pub constant_memory: Option<u32>,
    pub warp_size: Option<u32>,
    pub registers_per_block: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ComputeMode {
    Default,
    Prohibited,
    ExclusiveProcess,
}

impl Properties {
    /// Asks `attribute` for each.
    pub fn read(attribute: impl Fn(u32) -> Option<u32>) -> Self {
        let flag = |number| attribute(number).map(|value| value != 0);
        Self {
            compute_capability: attribute(75).zip(attribute(76)).map(|(major, minor)| format!("{major}.{minor}")),
            multiprocessors: attribute(16),
            clock_khz: attribute(13),
            kernel_watchdog: flag(17),
            compute_mode: match attribute(20) {
                Some(0) => Some(ComputeMode::Default),
                Some(2) => Some(ComputeMode::Prohibited),
                Some(3) => Some(ComputeMode::ExclusiveProcess),
                _ => None,
            },
            integrated: flag(18),
            maps_host_memory: flag(19),
            copy_engines: attribute(40),
            single_to_double_ratio: attribute(87),
            pageable_access: flag(88),
            pageable_access_uses_host_page_tables: flag(100),
            managed_memory: flag(83),
            concurrent_managed_access: flag(89),
            memory_pools: flag(115),
            ecc: flag(32),
            mps: flag(133),
            shared_memory_per_multiprocessor: attribute(81),
            blocks_per_multiprocessor: attribute(106),
            threads_per_multiprocessor: attribute(39),
            threads_per_block: attribute(1),
            block_dimensions: [2, 3, 4].map(&attribute),
            grid_dimensions: [5, 6, 7].map(&attribute),
            shared_memory_per_block: attribute(8),
            constant_memory: attribute(9),
            warp_size: attribute(10),
            registers_per_block: attribute(12),
        }
    }
}
