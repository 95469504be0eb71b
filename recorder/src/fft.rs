//! cuFFT's plans.

use std::cell::Cell;

use crate::{
    foreign::{Pointer, Real, Status, nvidia},
    journal::Holding,
    log::quoted,
    process,
};

thread_local! {
    static IS_PLANNING: Cell<bool> = const { Cell::new(false) };
}

/// Whether this thread is inside a call to cuFFT.
pub fn is_planning() -> bool {
    IS_PLANNING.get()
}

/// A plan, as any of the calls describes it.
pub struct Plan {
    handle: i32,
    n: Vec<i64>,
    batch: i64,
    /// The type's name, and the precision where the name does not tell it.
    kind: Option<(&'static str, Option<&'static str>)>,
    work: Option<u64>,
    is_strided: bool,
    is_distributed: bool,
}

impl Plan {
    /// One transform of a `cufftType`.
    pub fn new<N: Into<i64>>(handle: i32, n: impl IntoIterator<Item = N>, kind: i32) -> Self {
        let names = [(0x2a, "R2C"), (0x2c, "C2R"), (0x29, "C2C"), (0x6a, "D2Z"), (0x6c, "Z2D"), (0x69, "Z2Z")];
        let kind = names.into_iter().find(|&(code, _)| code == kind).map(|(_, name)| (name, None));
        let n = n.into_iter().map(Into::into).collect();
        Self { handle, n, batch: 1, kind, work: None, is_strided: false, is_distributed: false }
    }

    /// One transform from a `cudaDataType` to another.
    pub fn between(handle: i32, n: Vec<i64>, input: i32, output: i32) -> Self {
        let kind = match (input, output) {
            (0, 4) => Some(("R2C", None)),
            (4, 0) => Some(("C2R", None)),
            (4, 4) => Some(("C2C", None)),
            (1, 5) => Some(("D2Z", None)),
            (5, 1) => Some(("Z2D", None)),
            (5, 5) => Some(("Z2Z", None)),
            (2, 6) => Some(("R2C", Some("half"))),
            (6, 2) => Some(("C2R", Some("half"))),
            (6, 6) => Some(("C2C", Some("half"))),
            (14, 15) => Some(("R2C", Some("bfloat16"))),
            (15, 14) => Some(("C2R", Some("bfloat16"))),
            (15, 15) => Some(("C2C", Some("bfloat16"))),
            _ => None,
        };
        Self { kind, ..Self::new(handle, n, 0) }
    }

    pub fn batch(self, batch: impl Into<i64>) -> Self {
        Self { batch: batch.into(), ..self }
    }

    pub fn work(self, work: Pointer<u64>) -> Self {
        Self { work: work.get(), ..self }
    }

    /// cuFFT heeds a stride only where there is an embedding.
    pub fn layout<N: Copy + Into<i64>>(self, sides: [(Pointer<N>, N); 2]) -> Self {
        Self { is_strided: sides.into_iter().any(|(embed, stride)| !embed.is_null() && stride.into() > 1), ..self }
    }

    pub fn distributed(self) -> Self {
        Self { is_distributed: true, ..self }
    }

    fn keys(&self) -> Option<String> {
        let (Self { n, batch, is_strided, .. }, (kind, precision)) = (self, self.kind?);
        let or_null = |value: Option<String>| value.unwrap_or_else(|| "null".into());
        let (work, precision) = (or_null(self.work.map(|work| work.to_string())), or_null(precision.map(quoted)));
        let library = or_null(self.is_distributed.then(|| quoted("cufftmp")));
        let shape = format!(r#""n":{n:?},"type":"{kind}","batch":{batch},"precision":{precision}"#);
        Some(format!(r#"{shape},"work":{work},"strided":{is_strided},"library":{library}"#))
    }
}

/// cuFFT's functions call one another, and only the outermost counts. `then` runs if it succeeded.
fn outermost(real: Real, then: impl FnOnce()) -> Status {
    if IS_PLANNING.replace(true) {
        return real();
    }
    process::with(|process| process.planning += 1);
    let status = real();
    IS_PLANNING.set(false);
    if status == Status::SUCCESS {
        then();
    }
    process::with(|process| process.planning -= 1);
    status
}

/// `function` is the address of the real one, which tells whose library it is.
pub fn plan(real: Real, function: usize, describe: impl FnOnce() -> Plan) -> Status {
    outermost(real, || {
        let (mut plan, version) = (describe(), nvidia::cufft_version(function));
        process::meet_device();
        process::with(|process| {
            if let Some([major, minor, patch]) = version.filter(|_| process.cufft != version) {
                process.log.write("cufft", format_args!(r#""{major}.{minor}.{patch}""#));
                process.cufft = version;
            }
            plan.is_distributed |= process.distributed.contains(&plan.handle);
            let id = process.journal.take(Holding::Plan, &plan.keys()?);
            process.plans.insert(plan.handle, id);
            process.settle();
            Some(())
        });
    })
}

pub fn distribute(real: Real, handle: i32) -> Status {
    process::with(|process| process.distributed.insert(handle));
    real()
}

pub fn destroy(real: Real, handle: i32) -> Status {
    if is_planning() {
        return real();
    }
    // Before the call, since another thread may get the same handle straight after it.
    let id = process::with(|process| {
        process.distributed.remove(&handle);
        process.plans.remove(&handle)
    });
    outermost(real, || {
        process::with(|process| {
            process.journal.free(id.flatten()?, false);
            process.settle();
            Some(())
        });
    })
}
