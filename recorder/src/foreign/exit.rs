//! Notes the status with which a process ends, since a script around it may hide that.

use std::{
    ffi::{c_int, c_long},
    io::{Cursor, Write},
    os::fd::RawFd,
    sync::atomic::{AtomicI32, AtomicU32, Ordering::SeqCst},
};

unsafe extern "C" {
    safe fn on_exit(handler: extern "C" fn(c_int, usize), argument: usize) -> c_int;
    fn write(file: RawFd, bytes: *const u8, count: usize) -> isize;
    fn syscall(number: c_long, ...) -> c_long;
}

const EXIT_GROUP: c_long = if cfg!(target_arch = "x86_64") { 231 } else { 94 };

static LOG: AtomicI32 = AtomicI32::new(-1);
/// A forked child inherits these, but the log is not its own.
static OWNER: AtomicU32 = AtomicU32::new(0);

pub fn note_exit_in(log: RawFd) {
    LOG.store(log, SeqCst);
    OWNER.store(std::process::id(), SeqCst);
    on_exit(note, 0);
}

/// Before the log is closed.
pub fn note_no_exit() {
    OWNER.store(0, SeqCst);
}

/// It may run in a signal handler or after `vfork`, so it neither locks nor allocates.
extern "C" fn note(status: c_int, _: usize) {
    let mut line = Cursor::new([0; 32]);
    if OWNER.load(SeqCst) == std::process::id() && writeln!(line, r#"[0,{{"exit":{}}}]"#, status & 0xff).is_ok() {
        // SAFETY: so many bytes were just written.
        unsafe { write(LOG.load(SeqCst), line.get_ref().as_ptr(), line.position() as usize) };
    }
}

/// Stands in for the C library's, which runs no handlers. Python's workers end so.
#[unsafe(no_mangle)]
pub extern "C" fn _exit(status: c_int) -> ! {
    note(status, 0);
    loop {
        // SAFETY: this call takes one number.
        unsafe { syscall(EXIT_GROUP, c_long::from(status)) };
    }
}

#[unsafe(no_mangle)]
extern "C" fn _Exit(status: c_int) -> ! {
    _exit(status)
}
