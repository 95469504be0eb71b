//! Writes the recording of an invented program.

use std::collections::BTreeMap;

use gridroom_model::{
    Bytes, Catalog,
    fft::{FftPlan, FftType, Shape, WorkArea},
    plan::Target,
    recording::{
        Recording,
        format::{self, Event, Fft, Header, Op, Take},
    },
    work_area,
};
use serde_json::json;

/// What NVML shows of an H200's context.
const CONTEXT: u64 = 543_162_368;

/// One rank of a run, which a program reads its size from and allocates on.
pub struct Rank {
    pub n: Vec<u64>,
    pub ranks: u64,
    pub rank: u64,
    /// The value of the parameter `scalars`.
    pub scalars: u64,
    events: Vec<Event>,
    live: BTreeMap<u64, u64>,
}

impl Rank {
    fn add(&mut self, op: Op) {
        let rounded = |bytes: &u64| bytes.next_multiple_of(if *bytes > 1 << 20 { 2 << 20 } else { 512 });
        let used = Some(Bytes::new(CONTEXT + self.live.values().map(rounded).sum::<u64>()));
        self.events.push(Event { rank: Some(self.rank as u32), op, used });
    }

    fn take_as(&mut self, site: &str, bytes: u64, in_fft: bool) -> u64 {
        let (id, site) = (self.events.len() as u64, Some(site.to_owned()).filter(|site| !site.is_empty()));
        self.live.insert(id, bytes);
        self.add(Op::Take(Take { id, bytes: Bytes::new(bytes), site, in_fft, kind: None }));
        id
    }

    /// An empty `site` is none.
    pub fn take(&mut self, site: &str, bytes: u64) -> u64 {
        self.take_as(site, bytes, false)
    }

    pub fn free(&mut self, id: u64) {
        self.live.remove(&id);
        self.add(Op::Free { id, in_fft: false });
    }

    pub fn host(&mut self, bytes: u64) {
        self.add(Op::Host { bytes: Bytes::new(bytes) });
    }

    pub fn name(&mut self, site: &str, name: &str) {
        self.add(Op::Name { site: site.into(), name: name.into() });
    }

    /// Makes a plan, and gives the size of its work area. cuFFT takes that itself if it `owns` it.
    pub fn plan(&mut self, n: &[u64], batch: u64, kind: FftType, owns: bool) -> u64 {
        let target = Target { card: Some("h200".into()), cufft: "12.0.0".parse().ok(), ..Target::default() };
        let plan = FftPlan::Cufft(Shape::new(n, batch, kind).unwrap());
        let WorkArea::Needs(area) = work_area(&plan, &target, &Catalog::bundled()).unwrap().area else {
            panic!("{plan}")
        };
        let work = area.span.expected();
        if owns && work > Bytes::ZERO {
            self.take_as("cufft", work.get(), true);
        }
        let plan = Some(self.events.len() as u64);
        self.add(Op::Fft(Fft {
            n: n.into(),
            kind,
            batch,
            work: Some(work),
            precision: None,
            strided: false,
            library: None,
            plan,
        }));
        work.get()
    }

    pub fn points(&self) -> u64 {
        self.n.iter().product()
    }
}

/// The part `index` of `length`, where the first parts get the extra points.
pub fn share(length: u64, parts: u64, index: u64) -> u64 {
    length / parts + u64::from(index < length % parts)
}

/// The text of a run of `program`.
pub fn record_text(program: &impl Fn(&mut Rank), n: &[u64], ranks: u64, scalars: Option<u64>) -> String {
    let parameters = scalars.map_or(json!({}), |scalars| json!({ "scalars": scalars }));
    let header = json!({
        "recording": 1, "grid": n, "ranks": ranks, "parameters": parameters, "card": "NVIDIA H200", "cufft": "12.0.0",
    });
    let header: Header = serde_json::from_value(header).unwrap();
    let mut events = Vec::new();
    for rank in 0..ranks {
        let mut own =
            Rank { n: n.into(), ranks, rank, scalars: scalars.unwrap_or(0), events: Vec::new(), live: BTreeMap::new() };
        program(&mut own);
        events.append(&mut own.events);
    }
    events.push(Event { rank: None, op: Op::End { status: 0 }, used: None });
    format::write(&header, &events)
}

pub fn record(program: &impl Fn(&mut Rank), n: &[u64], ranks: u64, scalars: Option<u64>) -> (String, Recording) {
    (format!("{n:?} on {ranks}"), Recording::read(&record_text(program, n, ranks, scalars)).unwrap())
}
