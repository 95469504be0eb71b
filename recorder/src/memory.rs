//! Allocations and frees.

use std::{
    cell::Cell,
    sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed},
};

use crate::{
    dry::{self, Source},
    fft,
    foreign::{
        self, Pointer, Real, Status,
        nvidia::{Device, Placement},
    },
    journal::{Holding, Id},
    process::{self, Process},
};

/// A program that probes for the largest block may be refused without end.
const MOST_REFUSALS: u32 = 100;

static REFUSALS: AtomicU32 = AtomicU32::new(0);
/// Whether the last change was an allocation, so that the next free ends a peak.
static IS_RISING: AtomicBool = AtomicBool::new(false);

thread_local! {
    static IS_IN_DRIVER: Cell<bool> = const { Cell::new(false) };
}

/// What the driver gave for an allocation.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Handle {
    Address(u64),
    Pages(u64),
    Array(u64),
}

#[derive(Clone, Copy)]
enum Kind {
    Plain,
    Managed,
    Async,
    Mapped,
}

#[derive(Clone, Copy)]
pub struct Block {
    id: Id,
    /// The device whose reset would free it.
    device: Option<Device>,
    /// Each is one more release or unmapping to come.
    retained: u32,
}

pub fn allocate(real: Real, address: Pointer<u64>, bytes: u64) -> Status {
    take(&|| dry::allocate(address, bytes, Source::Driver).unwrap_or_else(real), Kind::Plain, &|| {
        (Handle::Address(address.or_zero()), bytes)
    })
}

pub fn allocate_pitched(real: Real, address: Pointer<u64>, pitch: Pointer<u64>, width: u64, height: u64) -> Status {
    let real = || dry::allocate_pitched(address, pitch, width, height).unwrap_or_else(real);
    let bytes = || pitch.or_zero().max(width).saturating_mul(height);
    take(&real, Kind::Plain, &|| (Handle::Address(address.or_zero()), bytes()))
}

pub fn allocate_managed(real: Real, address: Pointer<u64>, bytes: u64) -> Status {
    take(real, Kind::Managed, &|| (Handle::Address(address.or_zero()), bytes))
}

pub fn allocate_async(real: Real, address: Pointer<u64>, bytes: u64) -> Status {
    take(&|| dry::allocate(address, bytes, Source::Pool).unwrap_or_else(real), Kind::Async, &|| {
        (Handle::Address(address.or_zero()), bytes)
    })
}

pub fn create_pages(real: Real, pages: Pointer<u64>, bytes: u64, placement: Pointer<Placement>) -> Status {
    let Some(placement) = placement.get().filter(Placement::is_on_device) else { return real() };
    let real = || dry::create_pages(pages, bytes, placement).unwrap_or_else(real);
    take(&real, Kind::Mapped, &|| (Handle::Pages(pages.or_zero()), bytes))
}

pub fn retain_pages(real: Real, pages: Pointer<u64>) -> Status {
    let status = real();
    if status == Status::SUCCESS {
        process::with(|process| {
            process.blocks.get_mut(&Handle::Pages(pages.or_zero())).map(|block| block.retained += 1)
        });
    }
    status
}

/// Released pages stay allocated until they are unmapped.
pub fn map_pages(real: Real, address: u64, pages: u64) -> Status {
    // A dry run may make a block here.
    process::with(|process| process.changing += 1);
    let status = dry::map_pages(address, pages).unwrap_or_else(real);
    process::with(|process| process.changing -= 1);
    if status == Status::SUCCESS {
        process::with(|process| {
            if let Some(block) = process.blocks.get_mut(&Handle::Pages(pages)) {
                block.retained += 1;
                process.mapped.insert(address, pages);
            }
        });
    }
    status
}

pub fn create_array(real: Real, array: Pointer<u64>, bytes: Option<u64>) -> Status {
    take(real, Kind::Plain, &|| (Handle::Array(array.or_zero()), bytes.unwrap_or(0)))
}

pub fn free(real: Real, address: u64) -> Status {
    give_back(&|| dry::free(address).unwrap_or_else(real), &|_| vec![Handle::Address(address)])
}

pub fn release(real: Real, handle: Handle) -> Status {
    give_back(real, &|_| vec![handle])
}

pub fn unmap_pages(real: Real, address: u64, bytes: u64) -> Status {
    give_back(real, &|process| {
        let unmapped = process.mapped.extract_if(address..address.saturating_add(bytes), |_, _| true);
        unmapped.map(|(_, pages)| Handle::Pages(pages)).collect()
    })
}

/// `cudaDeviceReset` frees all that belongs to the device's context.
pub fn reset(real: Real, device: Device) -> Status {
    give_back(real, &|process| {
        let held = process.blocks.iter().filter(|(_, block)| block.device == Some(device));
        held.map(|(&handle, _)| handle).collect()
    })
}

/// One of the driver's functions may call another, and another tool may stand between. Only the outermost counts.
fn outermost(real: Real, watched: impl FnOnce() -> Status) -> Status {
    if IS_IN_DRIVER.replace(true) {
        return real();
    }
    let status = watched();
    IS_IN_DRIVER.set(false);
    status
}

/// `taken` gives the handle and the size, once `real` has run.
fn take(real: Real, kind: Kind, taken: &dyn Fn() -> (Handle, u64)) -> Status {
    outermost(real, || {
        IS_RISING.store(true, Relaxed);
        process::with(|process| process.changing += 1);
        let status = real();
        let ((handle, bytes), stack, device) = (taken(), foreign::stack(), process::meet_device());
        process::with(|process| {
            process.changing -= 1;
            if status == Status::OUT_OF_MEMORY && REFUSALS.fetch_add(1, Relaxed) < MOST_REFUSALS {
                process.flush(None);
                process.log.write("event", format_args!(r#"{{"op":"failed","bytes":{bytes}}}"#));
            }
            if status != Status::SUCCESS || bytes == 0 {
                return;
            }
            // Its context was destroyed, or another thread has yet to log its free.
            if let Some(gone) = process.blocks.remove(&handle) {
                process.journal.free(gone.id, false);
            }
            let (site, in_fft) = (process.sites.site(&stack, &mut process.log), fft::is_planning());
            let (kind, device) = match kind {
                Kind::Plain => ("null", device),
                Kind::Managed => (r#""managed""#, device),
                Kind::Async => (r#""async""#, None),
                Kind::Mapped => (r#""mapped""#, None),
            };
            let keys = format!(r#""bytes":{bytes},"site":"{site:08x}","in_fft":{in_fft},"kind":{kind}"#);
            let id = process.journal.take(Holding::Memory(bytes), &keys);
            process.blocks.insert(handle, Block { id, device, retained: 0 });
            process.settle();
        });
        status
    })
}

fn give_back(real: Real, handles: &dyn Fn(&mut Process) -> Vec<Handle>) -> Status {
    outermost(real, || {
        let blocks = process::with(|process| {
            if IS_RISING.swap(false, Relaxed) && process.planning == 0 {
                process.look();
            }
            process.changing += 1;
            let handles = handles(process).into_iter();
            Vec::from_iter(handles.filter_map(|handle| Some((handle, process.blocks.get(&handle)?.id))))
        });
        let status = real();
        process::with(|process| {
            process.changing -= 1;
            let before = process.blocks.len();
            for (handle, id) in blocks.into_iter().flatten().filter(|_| status == Status::SUCCESS) {
                match process.blocks.get_mut(&handle).filter(|block| block.id == id) {
                    Some(block) if block.retained > 0 => block.retained -= 1,
                    Some(_) => {
                        process.blocks.remove(&handle);
                        if let Handle::Pages(pages) = handle {
                            process.sharing.forget(pages);
                        }
                        process.journal.free(id, fft::is_planning());
                    }
                    None => {}
                }
            }
            if process.blocks.len() < before {
                process.settle();
            }
        });
        status
    })
}
