//! All that touches the C library, the loader and NVIDIA's libraries. This is the only module with `unsafe`.

#![allow(unsafe_code)]

mod exit;
mod hooks;
mod loader;
pub mod nvidia;
mod stack;

use std::{
    ffi::c_int,
    ptr,
    sync::atomic::{AtomicPtr, Ordering},
};

pub use exit::{_exit as exit_at_once, note_exit_in, note_no_exit};
pub use stack::{keep_forks_from_walks, stack};

unsafe extern "C" {
    safe fn atexit(handler: extern "C" fn()) -> c_int;
    fn pthread_sigmask(how: c_int, new: &[u64; 16], old: Option<&mut [u64; 16]>) -> c_int;
}

#[used]
#[unsafe(link_section = ".init_array")]
static START: extern "C" fn() = crate::start::start;

/// A `CUresult`, a `cufftResult` or an `nvmlReturn_t`.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Status(c_int);

impl Status {
    pub const SUCCESS: Self = Self(0);
    pub const OUT_OF_MEMORY: Self = Self(2);
    /// Not initialised, to the driver.
    const MISSING: Self = Self(3);

    fn ok(self) -> Result<(), Self> {
        if self == Self::SUCCESS { Ok(()) } else { Err(self) }
    }
}

/// Makes the call that the program asked for, with its own arguments.
pub type Real<'a> = &'a dyn Fn() -> Status;

/// An argument of the program's: null, or valid until its call returns. Nothing here can make one.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Pointer<T>(*mut T);

impl<T: Copy> Pointer<T> {
    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn get(self) -> Option<T> {
        // SAFETY: the type's invariant.
        (!self.is_null()).then(|| unsafe { self.0.read_unaligned() })
    }

    pub fn set(self, value: T) {
        if !self.is_null() {
            // SAFETY: the type's invariant; only results are set.
            unsafe { self.0.write_unaligned(value) }
        }
    }

    pub fn or_zero(self) -> T
    where
        T: Default,
    {
        self.get().unwrap_or_default()
    }

    /// The lengths of a transform that cuFFT has accepted.
    fn lengths(self, rank: c_int) -> Vec<T> {
        (0..rank.clamp(0, 3) as usize).filter_map(|axis| Self(self.0.wrapping_add(axis)).get()).collect()
    }
}

/// A value that a forked child makes anew, since its parent's may be locked by a thread that it lacks.
pub struct PerProcess<T>(AtomicPtr<(u32, T)>);

impl<T: Default + Sync> PerProcess<T> {
    pub const fn new() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()))
    }

    pub fn get(&self) -> &T {
        let pid = std::process::id();
        loop {
            let current = self.0.load(Ordering::Acquire);
            // SAFETY: it is null or a box that is never freed.
            if let Some((_, value)) = unsafe { current.as_ref() }.filter(|(owner, _)| *owner == pid) {
                return value;
            }
            let new = Box::into_raw(Box::new((pid, T::default())));
            let _ = self.0.compare_exchange(current, new, Ordering::AcqRel, Ordering::Acquire);
        }
    }
}

pub fn at_exit(handler: extern "C" fn()) {
    atexit(handler);
}

/// A thread that `action` starts will take none of the program's signals.
pub fn without_signals(action: impl FnOnce()) {
    const SET_MASK: c_int = 2;
    let mut before = [0; 16];
    // SAFETY: a `sigset_t` has 1024 bits.
    unsafe { pthread_sigmask(SET_MASK, &[u64::MAX; 16], Some(&mut before)) };
    action();
    // SAFETY: as above.
    unsafe { pthread_sigmask(SET_MASK, &before, None) };
}
