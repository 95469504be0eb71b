//! A dry run: each large allocation is a range of addresses that is mapped over and over to one real block, and
//! kernels are loaded but not run.

use std::{collections::BTreeMap, env, sync::OnceLock};

use crate::{
    foreign::{
        Pointer, Real, Status,
        nvidia::{self, Device},
    },
    orders, process,
};

const SMALLEST_SHARED: u64 = 4 << 20;
const BLOCK: u64 = 128 << 20;
/// The driver's step for large allocations.
const PAGE: u64 = 2 << 20;
/// The driver's step for the rows of a pitched allocation.
const PITCH: u64 = 512;
/// What the card is said to hold, so that a program's own check lets it go on.
const CAPACITY: u64 = 16 << 40;

pub fn is_on() -> bool {
    static IS_ON: OnceLock<bool> = OnceLock::new();
    *IS_ON.get_or_init(|| env::var_os(orders::DRY).is_some())
}

#[derive(Default)]
pub struct Sharing {
    blocks: BTreeMap<Device, u64>,
    /// By address: the device and the size asked for.
    ranges: BTreeMap<u64, (Device, u64)>,
    /// Freed ranges by their length. They stay mapped, since a copy to them may still be under way.
    spare: BTreeMap<(Device, u64), Vec<u64>>,
    /// What the ranges would take in a real run.
    spared: u64,
}

impl Sharing {
    /// What NVML would say in a real run.
    pub fn as_if_real(&self, used: u64) -> u64 {
        used.saturating_sub(BLOCK * self.blocks.len() as u64) + self.spared
    }
}

/// `None` leaves the allocation to the driver.
pub fn allocate(address: Pointer<u64>, bytes: u64) -> Option<Status> {
    if !is_on() || bytes < SMALLEST_SHARED {
        return None;
    }
    if bytes > CAPACITY {
        return Some(Status::OUT_OF_MEMORY);
    }
    let (device, length) = (Device::current()?, bytes.next_multiple_of(BLOCK));
    let spare = process::with(|process| process.sharing.spare.get_mut(&(device, length))?.pop())?;
    let start = match spare.map_or_else(|| device.map_repeatedly(block(device)?, BLOCK, length), Ok) {
        Ok(start) => start,
        Err(status) => return Some(status),
    };
    process::with(|process| {
        process.sharing.ranges.insert(start, (device, bytes));
        process.sharing.spared += bytes.next_multiple_of(PAGE);
    });
    address.set(start);
    Some(Status::SUCCESS)
}

pub fn allocate_pitched(address: Pointer<u64>, pitch: Pointer<u64>, width: u64, height: u64) -> Option<Status> {
    let row = width.checked_next_multiple_of(PITCH)?;
    allocate(address, row.checked_mul(height)?).inspect(|_| pitch.set(row))
}

fn block(device: Device) -> Result<u64, Status> {
    if let Some(block) = process::with(|process| process.sharing.blocks.get(&device).copied()).flatten() {
        return Ok(block);
    }
    let made = device.create_pages(BLOCK)?;
    let block = process::with(|process| *process.sharing.blocks.entry(device).or_insert(made)).unwrap_or(made);
    if block != made {
        nvidia::release_pages(made);
    }
    Ok(block)
}

/// `None` if the address is the driver's.
pub fn free(address: u64) -> Option<Status> {
    process::with(|process| {
        let (device, bytes) = process.sharing.ranges.remove(&address)?;
        process.sharing.spared -= bytes.next_multiple_of(PAGE);
        process.sharing.spare.entry((device, bytes.next_multiple_of(BLOCK))).or_default().push(address);
        Some(Status::SUCCESS)
    })?
}

/// A kernel's code and stacks take memory, whether or not it runs.
pub fn launch(real: Real, kernel: Option<usize>) -> Status {
    if !is_on() {
        return real();
    }
    kernel.into_iter().for_each(nvidia::load_kernel);
    Status::SUCCESS
}

/// Answers `cuMemGetInfo`, and with no `free` `cuDeviceTotalMem`.
pub fn capacity(real: Real, free: Option<Pointer<u64>>, total: Pointer<u64>) -> Status {
    let status = real();
    if is_on() && status == Status::SUCCESS {
        if let Some(free) = free {
            let used = total.or_zero().saturating_sub(free.or_zero());
            free.set(
                CAPACITY.saturating_sub(process::with(|process| process.sharing.as_if_real(used)).unwrap_or(used)),
            );
        }
        total.set(CAPACITY);
    }
    status
}
