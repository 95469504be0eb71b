//! All that is known about this process, behind one lock.
//!
//! The lock is never held during a call of the program's, which may wait for another thread, nor during a call to
//! the loader, whose own lock a library's constructor holds while it allocates.

use std::{
    collections::{BTreeMap, BTreeSet},
    env,
    path::Path,
    sync::{Mutex, PoisonError},
    thread,
    time::{Duration, Instant},
};

use crate::{
    dry::Sharing,
    foreign::{self, PerProcess, nvidia::Device},
    journal::{Id, Journal},
    log::{self, Log, quoted},
    memory::{Block, Handle},
    meter::{self, Meter},
    orders,
    sites::Sites,
};

const READING_INTERVAL: Duration = Duration::from_millis(250);

static PROCESS: PerProcess<Mutex<Option<Process>>> = PerProcess::new();

pub struct Process {
    pub log: Log,
    pub journal: Journal,
    pub sites: Sites,
    pub sharing: Sharing,
    pub blocks: BTreeMap<Handle, Block>,
    /// The pages that are mapped at each address.
    pub mapped: BTreeMap<u64, u64>,
    /// By cuFFT's handle.
    pub plans: BTreeMap<i32, Id>,
    /// Handles that were given to cuFFTMp.
    pub distributed: BTreeSet<i32>,
    /// Allocations and frees that are under way. NVML's figure would not match the events meanwhile.
    pub changing: u32,
    /// Calls to cuFFT that are under way.
    pub planning: u32,
    /// The release of cuFFT that the log names.
    pub cufft: Option<[i32; 3]>,
    meter: Meter,
}

/// Runs `action`, unless nothing is being recorded. The first call opens the log.
pub fn with<T>(action: impl FnOnce(&mut Process) -> T) -> Option<T> {
    let mut guard = PROCESS.get().lock().unwrap_or_else(PoisonError::into_inner);
    let is_first = guard.is_none();
    if is_first {
        *guard = Some(Process::new(Path::new(&env::var_os(orders::FOLDER)?)));
    }
    let result = guard.as_mut().map(action);
    drop(guard);
    if is_first {
        foreign::at_exit(finish);
        foreign::without_signals(|| drop(thread::Builder::new().name("gridroom".into()).spawn(watch)));
    }
    result
}

/// Starts to meter the device that this thread is using.
pub fn meet_device() -> Option<Device> {
    let device = Device::current()?;
    if with(|process| !process.meter.devices.contains_key(&device))? {
        let (name, nvml) = (device.name(), device.in_nvml());
        with(|process| {
            if process.meter.devices.insert(device, nvml).is_none() {
                process.log.write("card", quoted(&name.unwrap_or_default()));
            }
        });
    }
    Some(device)
}

/// Kernels are loaded, and their stacks made, with no event.
fn watch() {
    let (started, mut next_sign) = (Instant::now(), Duration::ZERO);
    loop {
        with(|process| {
            if process.planning == 0 {
                process.look();
            }
            if started.elapsed() >= next_sign {
                let interval = (started.elapsed() / 100).max(Duration::from_millis(900));
                next_sign = started.elapsed() + interval;
                process.sign_of_life(interval + 2 * READING_INTERVAL);
            }
        });
        thread::sleep(READING_INTERVAL);
    }
}

extern "C" fn finish() {
    // A forked child inherits this handler, but not the log.
    if let Some(process) = PROCESS.get().lock().unwrap_or_else(PoisonError::into_inner).as_mut() {
        process.meter.renew();
        let used = process.used().filter(|&used| process.journal.shows_more(used));
        process.flush(used);
        process.sign_of_life(Duration::ZERO);
    }
}

impl Process {
    fn new(folder: &Path) -> Self {
        Self {
            log: Log::create(folder),
            journal: Journal::default(),
            sites: Sites::default(),
            sharing: Sharing::default(),
            blocks: BTreeMap::new(),
            mapped: BTreeMap::new(),
            plans: BTreeMap::new(),
            distributed: BTreeSet::new(),
            changing: 0,
            planning: 0,
            cufft: None,
            meter: Meter::new(),
        }
    }

    /// Writes the journal's latest events, if they are news.
    pub fn settle(&mut self) {
        if self.journal.has_news() {
            let used = self.used();
            self.flush(used);
        }
    }

    /// Notes NVML's figure if it has risen since the last event.
    pub fn look(&mut self) {
        if let Some(used) = self.used().filter(|&used| self.journal.shows_more(used)) {
            self.flush(Some(used));
        }
    }

    pub fn flush(&mut self, used: Option<u64>) {
        for event in self.journal.flush(used) {
            self.log.write("event", event);
        }
    }

    fn used(&mut self) -> Option<u64> {
        let used = (self.changing == 0).then(|| self.meter.read(self.journal.live_bytes()))??;
        Some(self.sharing.as_if_real(used))
    }

    /// If no other sign follows within `interval`, the process has ended, and its memory is free.
    fn sign_of_life(&mut self, interval: Duration) {
        let (host, until) = (meter::host_peak().unwrap_or(0), log::now() + interval.as_micros());
        self.log.write("alive", format_args!(r#"{{"host":{host},"until":{until}}}"#));
    }
}
