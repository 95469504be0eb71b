//! Stands in for `dlsym`, and finds the functions that this library's own hide.

use std::{
    arch::naked_asm,
    ffi::{CStr, CString, c_char, c_int},
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use super::hooks;

const RTLD_NEXT: usize = usize::MAX;
const RTLD_LAZY: c_int = 1;
const RTLD_NOLOAD: c_int = 4;

#[repr(C)]
struct Place {
    file: *const c_char,
    base: usize,
    symbol: [usize; 2],
}

unsafe extern "C" {
    fn dlvsym(library: usize, name: *const c_char, version: *const c_char) -> usize;
    fn dlopen(file: *const c_char, flags: c_int) -> usize;
    fn dlclose(library: usize) -> c_int;
    fn dladdr(address: usize, place: &mut Place) -> c_int;
    safe fn dlerror() -> *const c_char;
}

/// The real `dlsym` reads its return address to learn who asks, so it has to be reached by a jump.
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn dlsym(library: usize, name: *const c_char) -> usize {
    #[cfg(target_arch = "x86_64")]
    naked_asm!(
        "push rdi", "push rsi", "push rax", "call {choose}", "pop rcx", "pop rsi", "pop rdi", "jmp rax",
        choose = sym choose,
    );
    #[cfg(target_arch = "aarch64")]
    naked_asm!(
        "stp x0, x1, [sp, #-32]!", "str x30, [sp, #16]", "bl {choose}", "mov x16, x0",
        "ldr x30, [sp, #16]", "ldp x0, x1, [sp], #32", "br x16",
        choose = sym choose,
    );
}

/// The function that is to answer a call of `dlsym`.
unsafe extern "C" fn choose(library: usize, name: *const c_char) -> usize {
    // SAFETY: `dlsym` takes a C string.
    let is_watched = library != RTLD_NEXT && !name.is_null() && hooks::is_hooked(unsafe { CStr::from_ptr(name) });
    if is_watched { look_up_watched as *const () as usize } else { real_dlsym() }
}

unsafe extern "C" fn look_up_watched(library: usize, name: *const c_char) -> usize {
    // SAFETY: `choose` has read it.
    let name = unsafe { CStr::from_ptr(name) };
    // A program that asks whether a library is loaded must not find this one instead.
    let found = match look_up(library, name) {
        Some(found) if is_own(found) => as_if_absent(name),
        found => found,
    };
    found.map_or(0, |real| hooks::stand_in(name.to_bytes(), real))
}

fn real_dlsym() -> usize {
    static REAL: AtomicUsize = AtomicUsize::new(0);
    // It moved into libc in 2.34. Before that its version depends on the machine.
    let mut versions = [c"GLIBC_2.34", c"GLIBC_2.17", c"GLIBC_2.2.5"].into_iter();
    // SAFETY: these are C strings.
    let find = |version: &CStr| found(unsafe { dlvsym(RTLD_NEXT, c"dlsym".as_ptr(), version.as_ptr()) });
    remembered(&REAL, || versions.find_map(find)).unwrap_or_else(|| std::process::abort())
}

fn found(address: usize) -> Option<usize> {
    (address != 0).then_some(address)
}

/// Takes no lock, since the loader may hold its own.
pub fn remembered(memory: &AtomicUsize, find: impl FnOnce() -> Option<usize>) -> Option<usize> {
    found(memory.load(Relaxed)).or_else(|| find().inspect(|&address| memory.store(address, Relaxed)))
}

fn look_up(library: usize, name: &CStr) -> Option<usize> {
    // SAFETY: this is `dlsym`'s type, and the handle is the loader's.
    found(unsafe {
        std::mem::transmute::<usize, extern "C" fn(usize, *const c_char) -> usize>(real_dlsym())(library, name.as_ptr())
    })
}

fn place(address: usize) -> Option<Place> {
    let mut place = Place { file: std::ptr::null(), base: 0, symbol: [0; 2] };
    // SAFETY: any address may be asked about.
    (unsafe { dladdr(address, &mut place) } != 0 && !place.file.is_null()).then_some(place)
}

pub fn is_own(address: usize) -> bool {
    unsafe extern "C" {
        // The linker marks the bounds of this library's code.
        static __ehdr_start: u8;
        static etext: u8;
    }
    ((&raw const __ehdr_start).addr()..(&raw const etext).addr()).contains(&address)
}

/// In a library that is loaded already, or in those that it links to.
fn in_file(file: &CStr, name: &CStr) -> Option<usize> {
    // SAFETY: nothing new is loaded, and the program keeps its own hold on the library.
    let address = found(unsafe { dlopen(file.as_ptr(), RTLD_LAZY | RTLD_NOLOAD) }).and_then(|library| {
        let address = look_up(library, name);
        // SAFETY: it was opened just above.
        unsafe { dlclose(library) };
        address
    });
    dlerror();
    address.filter(|&address| !is_own(address))
}

/// In the library that holds `address`, or in those that it links to.
pub fn beside(address: usize, name: &CStr) -> Option<usize> {
    // SAFETY: the loader keeps the name while the library is loaded.
    in_file(unsafe { CStr::from_ptr(place(address)?.file) }, name)
}

/// What the caller would have found without this library. Python opens its modules with `RTLD_LOCAL`, so that only
/// they see their cuFFT. Where there is none, `dlerror` says so.
fn as_if_absent(name: &CStr) -> Option<usize> {
    let caller = super::stack().into_iter().find(|&address| !is_own(address));
    caller.and_then(|caller| beside(caller, name)).or_else(|| look_up(RTLD_NEXT, name))
}

/// The function that a caller was linked to. One that made a tail call is not on the stack.
pub fn linked(name: &CStr) -> Option<usize> {
    let address = as_if_absent(name).or_else(|| {
        let files = crate::sites::mappings().into_iter().filter(|mapping| mapping.file.contains("/libcu"));
        files.filter_map(|mapping| CString::new(mapping.file).ok()).find_map(|file| in_file(&file, name))
    });
    dlerror();
    address
}

/// Loads one of the driver's libraries for good.
pub fn in_library(file: &CStr, name: &CStr) -> Option<usize> {
    // SAFETY: NVIDIA's libraries may be loaded at any time.
    let address = found(unsafe { dlopen(file.as_ptr(), RTLD_LAZY) }).and_then(|library| look_up(library, name));
    dlerror();
    address
}
