//! Walks a thread's stack, but never during a `fork`.
//!
//! Before glibc 2.35 a walk holds one of the loader's locks, which a child would inherit with no thread to release it.

use std::{
    ffi::c_int,
    sync::atomic::{AtomicU32, Ordering::SeqCst},
    thread,
    time::{Duration, Instant},
};

/// Neither side waits longer, since the other may be waiting for a lock that it holds.
const PATIENCE: Duration = Duration::from_secs(2);

static WALKS: AtomicU32 = AtomicU32::new(0);
static FORKS: AtomicU32 = AtomicU32::new(0);

unsafe extern "C" {
    fn backtrace(addresses: *mut usize, most: c_int) -> c_int;
    safe fn pthread_atfork(before: extern "C" fn(), in_parent: extern "C" fn(), in_child: extern "C" fn()) -> c_int;
}

/// This thread's return addresses, innermost first.
pub fn stack() -> Vec<usize> {
    WALKS.fetch_add(1, SeqCst);
    let mut may_wait = true;
    while may_wait && FORKS.load(SeqCst) > 0 {
        WALKS.fetch_sub(1, SeqCst);
        may_wait = ends_soon(&FORKS);
        WALKS.fetch_add(1, SeqCst);
    }
    let mut addresses = [0; 40];
    // SAFETY: it writes no more than it is told.
    let count = unsafe { backtrace(addresses.as_mut_ptr(), addresses.len() as c_int) };
    WALKS.fetch_sub(1, SeqCst);
    addresses.into_iter().take(count.max(0) as usize).collect()
}

pub fn keep_forks_from_walks() {
    extern "C" fn before() {
        FORKS.fetch_add(1, SeqCst);
        ends_soon(&WALKS);
    }
    extern "C" fn in_parent() {
        FORKS.fetch_sub(1, SeqCst);
    }
    extern "C" fn in_child() {
        FORKS.store(0, SeqCst);
        WALKS.store(0, SeqCst);
    }
    pthread_atfork(before, in_parent, in_child);
}

fn ends_soon(under_way: &AtomicU32) -> bool {
    let started = Instant::now();
    while under_way.load(SeqCst) > 0 {
        if started.elapsed() > PATIENCE {
            return false;
        }
        thread::sleep(Duration::from_micros(20));
    }
    true
}
