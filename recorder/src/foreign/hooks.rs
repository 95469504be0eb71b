//! The functions that this library stands in for, with their types from cuda.h and cufft.h.

use std::{
    ffi::{CStr, c_char, c_int},
    sync::atomic::{AtomicUsize, Ordering},
};

use super::{
    Pointer, Real, Status, loader,
    nvidia::{ArrayShape, Device, Placement},
};
use crate::{
    dry,
    fft::{self, Plan},
    memory::{self, Handle},
};

/// One name can stand for several functions: one for each kind of default stream, or each cuFFT in the process.
const VARIANTS: usize = 4;

struct Hook {
    name: &'static str,
    reals: &'static [AtomicUsize; VARIANTS],
    stand_ins: fn() -> [usize; VARIANTS],
}

/// For each function: an export under its name and its `| other` names, and a stand-in for each of its variants.
/// The body sees the real function as a call to make, and as an address.
macro_rules! hooks {
    ($real:ident, $address:ident; $($name:ident $(| $other:ident)* ($($argument:ident: $type:ty),*) => $body:expr;)*) => {
        $(
            #[allow(non_snake_case, clippy::too_many_arguments)]
            mod $name {
                use super::*;

                pub static REALS: [AtomicUsize; VARIANTS] = [const { AtomicUsize::new(0) }; VARIANTS];

                #[inline(never)]
                pub fn call($address: usize, $($argument: $type),*) -> Status {
                    // SAFETY: the address was found under this name, whose type the table gives.
                    let function = unsafe { std::mem::transmute::<usize, extern "C" fn($($type),*) -> Status>($address) };
                    let $real: Real = &|| function($($argument),*);
                    $body
                }

                pub extern "C" fn stand_in<const VARIANT: usize>($($argument: $type),*) -> Status {
                    call(REALS[VARIANT].load(Ordering::Acquire), $($argument),*)
                }

                exports!($name $($other)* ; ($($argument: $type),*));
            }
        )*

        static HOOKS: &[Hook] = &[$(Hook {
            name: stringify!($name),
            reals: &$name::REALS,
            stand_ins: || {
                use $name::stand_in;
                [stand_in::<0> as *const (), stand_in::<1> as _, stand_in::<2> as _, stand_in::<3> as _].map(|f| f as usize)
            },
        }),*];

        static EXPORTS: &[(&str, &str)] =
            &[$((stringify!($name), stringify!($name)), $((stringify!($other), stringify!($name)),)*)*];
    };
}

macro_rules! exports {
    (; $arguments:tt) => {};
    ($name:ident $($other:ident)* ; ($($argument:ident: $type:ty),*)) => {
        #[unsafe(no_mangle)]
        extern "C" fn $name($($argument: $type),*) -> Status {
            static REAL: AtomicUsize = AtomicUsize::new(0);
            let name = concat!(stringify!($name), "\0");
            linked(name, &REAL).map_or(Status::MISSING, |address| call(address, $($argument),*))
        }
        exports!($($other)* ; ($($argument: $type),*));
    };
}

type Out = Pointer<u64>;
type Ints = Pointer<c_int>;
type Longs = Pointer<i64>;
/// A pointer or a handle that is only passed on.
type Any = usize;

hooks! { real, address;
    cuGetProcAddress(name: *const c_char, out: Pointer<usize>, version: c_int, flags: u64) =>
        get_address(real, name, out, version);
    cuGetProcAddress_v2(name: *const c_char, out: Pointer<usize>, version: c_int, flags: u64, found: Any) =>
        get_address(real, name, out, version);

    cuMemAlloc_v2(out: Out, bytes: u64) => memory::allocate(real, out, bytes);
    cuMemAllocPitch_v2(out: Out, pitch: Out, width: u64, height: u64, element: u32) =>
        memory::allocate_pitched(real, out, pitch, width, height);
    cuMemAllocManaged(out: Out, bytes: u64, flags: u32) => memory::allocate_managed(real, out, bytes);
    cuMemAllocAsync | cuMemAllocAsync_ptsz(out: Out, bytes: u64, stream: Any) => memory::allocate_async(real, out, bytes);
    cuMemAllocFromPoolAsync | cuMemAllocFromPoolAsync_ptsz(out: Out, bytes: u64, pool: Any, stream: Any) =>
        memory::allocate_async(real, out, bytes);
    cuMemFree_v2(start: u64) => memory::free(real, start);
    cuMemFreeAsync | cuMemFreeAsync_ptsz(start: u64, stream: Any) => memory::free(real, start);
    cuMemCreate(out: Out, bytes: u64, placement: Pointer<Placement>, flags: u64) =>
        memory::create_pages(real, out, bytes, placement);
    cuMemRetainAllocationHandle(out: Out, start: Any) => memory::retain_pages(real, out);
    cuMemMap(start: u64, bytes: u64, offset: u64, pages: u64, flags: u64) => memory::map_pages(real, start, pages);
    cuMemUnmap(start: u64, bytes: u64) => memory::unmap_pages(real, start, bytes);
    cuMemRelease(pages: u64) => memory::release(real, Handle::Pages(pages));
    cuArrayCreate_v2(out: Out, shape: Pointer<ArrayShape<2>>) =>
        memory::create_array(real, out, shape.get().map(ArrayShape::bytes));
    cuArray3DCreate_v2(out: Out, shape: Pointer<ArrayShape<3>>) =>
        memory::create_array(real, out, shape.get().map(ArrayShape::bytes));
    cuArrayDestroy(array: u64) => memory::release(real, Handle::Array(array));
    cuDevicePrimaryCtxReset_v2 | cuDevicePrimaryCtxReset(device: Device) => memory::reset(real, device);

    cuMemGetInfo_v2(free: Out, total: Out) => dry::capacity(real, Some(free), total);
    cuMemGetAddressRange_v2(start: Out, bytes: Out, inside: u64) => dry::extent(real, start, bytes, inside);
    cuDeviceTotalMem_v2(total: Out, device: Device) => dry::capacity(real, None, total);
    cuLaunchKernel | cuLaunchKernel_ptsz(
        kernel: Any, gx: u32, gy: u32, gz: u32, bx: u32, by: u32, bz: u32, shared: u32, stream: Any, values: Any, extra: Any
    ) => dry::launch(real, Some(kernel));
    cuLaunchCooperativeKernel | cuLaunchCooperativeKernel_ptsz(
        kernel: Any, gx: u32, gy: u32, gz: u32, bx: u32, by: u32, bz: u32, shared: u32, stream: Any, values: Any
    ) => dry::launch(real, Some(kernel));
    cuLaunchKernelEx | cuLaunchKernelEx_ptsz(settings: Any, kernel: Any, values: Any, extra: Any) =>
        dry::launch(real, Some(kernel));
    cuGraphLaunch | cuGraphLaunch_ptsz(graph: Any, stream: Any) => dry::launch(real, None);

    cufftPlan1d(plan: Ints, nx: c_int, kind: c_int, batch: c_int) =>
        fft::plan(real, address, || Plan::new(plan.or_zero(), [nx], kind).batch(batch));
    cufftPlan2d(plan: Ints, nx: c_int, ny: c_int, kind: c_int) =>
        fft::plan(real, address, || Plan::new(plan.or_zero(), [nx, ny], kind));
    cufftPlan3d(plan: Ints, nx: c_int, ny: c_int, nz: c_int, kind: c_int) =>
        fft::plan(real, address, || Plan::new(plan.or_zero(), [nx, ny, nz], kind));
    cufftPlanMany(
        plan: Ints, rank: c_int, n: Ints, from: Ints, from_stride: c_int, from_distance: c_int,
        to: Ints, to_stride: c_int, to_distance: c_int, kind: c_int, batch: c_int
    ) => fft::plan(real, address, || {
        Plan::new(plan.or_zero(), n.lengths(rank), kind).batch(batch).layout([(from, from_stride), (to, to_stride)])
    });
    cufftMakePlan1d(plan: c_int, nx: c_int, kind: c_int, batch: c_int, work: Out) =>
        fft::plan(real, address, || Plan::new(plan, [nx], kind).batch(batch).work(work));
    cufftMakePlan2d(plan: c_int, nx: c_int, ny: c_int, kind: c_int, work: Out) =>
        fft::plan(real, address, || Plan::new(plan, [nx, ny], kind).work(work));
    cufftMakePlan3d(plan: c_int, nx: c_int, ny: c_int, nz: c_int, kind: c_int, work: Out) =>
        fft::plan(real, address, || Plan::new(plan, [nx, ny, nz], kind).work(work));
    cufftMakePlanMany(
        plan: c_int, rank: c_int, n: Ints, from: Ints, from_stride: c_int, from_distance: c_int,
        to: Ints, to_stride: c_int, to_distance: c_int, kind: c_int, batch: c_int, work: Out
    ) => fft::plan(real, address, || {
        Plan::new(plan, n.lengths(rank), kind).batch(batch).work(work).layout([(from, from_stride), (to, to_stride)])
    });
    cufftMakePlanMany64(
        plan: c_int, rank: c_int, n: Longs, from: Longs, from_stride: i64, from_distance: i64,
        to: Longs, to_stride: i64, to_distance: i64, kind: c_int, batch: i64, work: Out
    ) => fft::plan(real, address, || {
        Plan::new(plan, n.lengths(rank), kind).batch(batch).work(work).layout([(from, from_stride), (to, to_stride)])
    });
    cufftXtMakePlanMany(
        plan: c_int, rank: c_int, n: Longs, from: Longs, from_stride: i64, from_distance: i64, input: c_int,
        to: Longs, to_stride: i64, to_distance: i64, output: c_int, batch: i64, work: Out, arithmetic: c_int
    ) => fft::plan(real, address, || {
        let plan = Plan::between(plan, n.lengths(rank), input, output);
        plan.batch(batch).work(work).layout([(from, from_stride), (to, to_stride)])
    });
    cufftMpMakePlanDecomposition(
        plan: c_int, rank: c_int, n: Ints, from_lower: Any, from_upper: Any, from_strides: Any,
        to_lower: Any, to_upper: Any, to_strides: Any, kind: c_int, ranks: Any, ranks_kind: c_int, work: Out
    ) => fft::plan(real, address, || Plan::new(plan, n.lengths(rank), kind).work(work).distributed());
    cufftMpAttachComm(plan: c_int, ranks_kind: c_int, ranks: Any) => fft::distribute(real, plan);
    cufftDestroy(plan: c_int) => fft::destroy(real, plan);
}

/// The function behind an export. There is one driver, but each caller may have a cuFFT of its own.
fn linked(name: &str, memory: &AtomicUsize) -> Option<usize> {
    let find = || loader::linked(CStr::from_bytes_with_nul(name.as_bytes()).ok()?);
    if name.starts_with("cufft") { find() } else { loader::remembered(memory, find) }
}

fn hook(name: &[u8]) -> Option<&'static Hook> {
    let (_, hook) = EXPORTS.iter().find(|(export, _)| export.as_bytes() == name)?;
    HOOKS.iter().find(|candidate| candidate.name == *hook)
}

pub fn is_hooked(name: &CStr) -> bool {
    name.to_bytes().starts_with(b"cu") && hook(name.to_bytes()).is_some()
}

/// What to hand out in place of `real`, which a library exports under `name`.
pub fn stand_in(name: &[u8], real: usize) -> usize {
    let Some(hook) = hook(name).filter(|_| real != 0 && !loader::is_own(real)) else { return real };
    let claim = |slot: &AtomicUsize| {
        slot.compare_exchange(0, real, Ordering::AcqRel, Ordering::Acquire).err().is_none_or(|held| held == real)
    };
    hook.reals.iter().zip((hook.stand_ins)()).find(|(slot, _)| claim(slot)).map_or(real, |(_, stand_in)| stand_in)
}

/// `cuGetProcAddress` takes a name without its `_v2`, and the release of CUDA whose function is meant.
fn get_address(real: Real, name: *const c_char, out: Pointer<usize>, version: c_int) -> Status {
    let status = real();
    // Before CUDA 3.2 sizes had 32 bits.
    if status == Status::SUCCESS && !name.is_null() && version >= 3020 {
        // SAFETY: the driver has just read it as a C string.
        let name = unsafe { CStr::from_ptr(name) }.to_bytes();
        let second = [name, b"_v2"].concat();
        let is_second = hook(&second).is_some() && (name != b"cuGetProcAddress" || version >= 12000);
        out.set(stand_in(if is_second { &second } else { name }, out.or_zero()));
    }
    status
}
