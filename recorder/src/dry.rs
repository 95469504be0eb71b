//! A dry run: each large allocation is a range of addresses that is mapped over and over to one real block, and
//! kernels are loaded but not run.

use std::{collections::BTreeMap, env, sync::OnceLock};

use crate::{
    foreign::{
        Pointer, Real, Status,
        nvidia::{self, Device, Placement},
    },
    orders, process,
};

const SMALLEST_SHARED: u64 = 4 << 20;
const BLOCK: u64 = 128 << 20;
/// The driver's step for large allocations.
const PAGE: u64 = 2 << 20;
/// A block can only be mapped whole, so smaller ones fill the end of a range that the program has reserved.
const BLOCKS: [u64; 3] = [BLOCK, 16 << 20, PAGE];
/// The step in which the driver's pool grows.
const POOL_STEP: u64 = 32 << 20;
/// The driver's step for the rows of a pitched allocation.
const PITCH: u64 = 512;
/// What the card is said to hold, so that a program's own check lets it go on.
const CAPACITY: u64 = 16 << 40;

pub fn is_on() -> bool {
    static IS_ON: OnceLock<bool> = OnceLock::new();
    *IS_ON.get_or_init(|| env::var_os(orders::DRY).is_some())
}

/// Where a real run's memory would come from.
#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    Driver,
    Pool,
}

#[derive(Default)]
pub struct Sharing {
    /// By their sizes.
    blocks: BTreeMap<(Device, u64), u64>,
    /// By address, with the size asked for.
    ranges: BTreeMap<u64, (Device, u64, Source)>,
    /// Freed ranges by their length. They stay mapped, since a copy to them may still be under way.
    spare: BTreeMap<(Device, u64), Vec<u64>>,
    /// Handles from `cuMemCreate` that hold only the first page of this many bytes.
    stubs: BTreeMap<u64, (Device, u64)>,
    /// What these would take in a real run, beside the pool.
    spared: u64,
    pooled: u64,
    /// The pool is taken never to shrink.
    most_pooled: u64,
}

impl Sharing {
    /// What NVML would say in a real run.
    pub fn as_if_real(&self, used: u64) -> u64 {
        let blocks = self.blocks.keys().map(|&(_, bytes)| bytes).sum();
        used.saturating_sub(blocks) + self.spared + self.most_pooled.next_multiple_of(POOL_STEP)
    }

    /// These pages are released, and mapped nowhere.
    pub fn forget(&mut self, pages: u64) {
        self.spared -= self.stubs.remove(&pages).map_or(0, |(_, bytes)| bytes - PAGE);
    }
}

/// A pool's habits, and pages that ranks pass to each other, are best left real until half of the card is taken.
fn has_room_for(bytes: u64) -> bool {
    nvidia::free_and_total().is_some_and(|(free, total)| free.saturating_sub(bytes) >= total / 2)
}

/// `None` leaves the allocation to the driver.
pub fn allocate(address: Pointer<u64>, bytes: u64, source: Source) -> Option<Status> {
    if !is_on() || bytes < SMALLEST_SHARED || (source == Source::Pool && has_room_for(bytes)) {
        return None;
    }
    if bytes > CAPACITY {
        return Some(Status::OUT_OF_MEMORY);
    }
    let (device, length) = (Device::current()?, bytes.next_multiple_of(BLOCK));
    let new_range = || {
        let start = nvidia::reserve(length)?;
        fill(device, start, length).and_then(|()| device.open(start, length)).map(|()| start)
    };
    let spare = process::with(|process| process.sharing.spare.get_mut(&(device, length))?.pop())?;
    let start = match spare.map_or_else(new_range, Ok) {
        Ok(start) => start,
        Err(status) => return Some(status),
    };
    process::with(|process| {
        let sharing = &mut process.sharing;
        sharing.ranges.insert(start, (device, bytes, source));
        match source {
            Source::Driver => sharing.spared += bytes.next_multiple_of(PAGE),
            Source::Pool => sharing.pooled += bytes,
        }
        sharing.most_pooled = sharing.most_pooled.max(sharing.pooled);
    });
    address.set(start);
    Some(Status::SUCCESS)
}

pub fn allocate_pitched(address: Pointer<u64>, pitch: Pointer<u64>, width: u64, height: u64) -> Option<Status> {
    let row = width.checked_next_multiple_of(PITCH)?;
    allocate(address, row.checked_mul(height)?, Source::Driver).inspect(|_| pitch.set(row))
}

/// For a program that maps its memory itself, as JAX does. One real page gives a handle that the driver knows.
pub fn create_pages(pages: Pointer<u64>, bytes: u64, placement: Placement) -> Option<Status> {
    if !is_on() || !(SMALLEST_SHARED..=CAPACITY).contains(&bytes) || !bytes.is_multiple_of(PAGE) || has_room_for(bytes)
    {
        return None;
    }
    let stub = placement.create_pages(PAGE).ok()?;
    process::with(|process| {
        process.sharing.stubs.insert(stub, (placement.device(), bytes));
        process.sharing.spared += bytes - PAGE;
    });
    pages.set(stub);
    Some(Status::SUCCESS)
}

/// `None` if the pages are all real.
pub fn map_pages(start: u64, pages: u64) -> Option<Status> {
    let (device, bytes) = process::with(|process| process.sharing.stubs.get(&pages).copied())??;
    let mapped = nvidia::map(start, PAGE, pages).and_then(|()| fill(device, start + PAGE, bytes - PAGE));
    Some(mapped.err().unwrap_or(Status::SUCCESS))
}

/// Maps shared blocks to a whole range.
fn fill(device: Device, mut start: u64, length: u64) -> Result<(), Status> {
    let end = start + length;
    for bytes in BLOCKS {
        while end - start >= bytes {
            nvidia::map(start, bytes, block(device, bytes)?)?;
            start += bytes;
        }
    }
    Ok(())
}

fn block(device: Device, bytes: u64) -> Result<u64, Status> {
    if let Some(block) = process::with(|process| process.sharing.blocks.get(&(device, bytes)).copied()).flatten() {
        return Ok(block);
    }
    let made = Placement::on(device).create_pages(bytes)?;
    let block = process::with(|process| *process.sharing.blocks.entry((device, bytes)).or_insert(made)).unwrap_or(made);
    if block != made {
        nvidia::release_pages(made);
    }
    Ok(block)
}

/// `None` if the address is the driver's.
pub fn free(address: u64) -> Option<Status> {
    process::with(|process| {
        let sharing = &mut process.sharing;
        let (device, bytes, source) = sharing.ranges.remove(&address)?;
        match source {
            Source::Driver => sharing.spared -= bytes.next_multiple_of(PAGE),
            Source::Pool => sharing.pooled -= bytes,
        }
        sharing.spare.entry((device, bytes.next_multiple_of(BLOCK))).or_default().push(address);
        Some(Status::SUCCESS)
    })?
}

/// Answers `cuMemGetAddressRange`, which would give only the block at `address`.
pub fn extent(real: Real, start: Pointer<u64>, length: Pointer<u64>, address: u64) -> Status {
    let find = |process: &mut process::Process| {
        let range = process.sharing.ranges.range(..=address).next_back().map(|(&start, &(_, bytes, _))| (start, bytes));
        let mapped = process.mapped.range(..=address).next_back();
        let mapped = mapped.and_then(|(&start, pages)| Some((start, process.sharing.stubs.get(pages)?.1)));
        range.into_iter().chain(mapped).find(|(start, bytes)| address - start < *bytes)
    };
    let Some((first, bytes)) = is_on().then(|| process::with(find)).flatten().flatten() else { return real() };
    start.set(first);
    length.set(bytes);
    Status::SUCCESS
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
