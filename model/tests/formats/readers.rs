//! What must hold of each reader, whatever it is given. The seeded tests and the targets in fuzz/ both run these.

use gridroom_model::{
    Catalog, Estimate, Link, Overrides, Plan, ProfileFile, Readings, Verdict, estimate,
    explain::LogReader,
    input,
    learn::{describe, learn},
    recording::Recording,
    wire::{self, *},
    workload::Workload,
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

/// A namelist, HILA's parameters or a plan. Like the others, it says whether the input was taken.
pub fn file(text: &str) -> bool {
    let Ok(input::ReadPlan { plan, .. }) = input::read(text) else { return false };
    assert_eq!(Plan::from_toml(&plan.to_toml()).as_ref(), Ok(&plan));
    if let Ok(single) = plan.with([("precision", "single"), ("gpus", "2")]) {
        let _ = input::rewrite(text.as_bytes(), &single);
    }
    priced(&plan, &Catalog::bundled(), None).is_some()
}

/// A job's log. Its first byte says how it is cut into pieces, which must make no difference.
pub fn log(bytes: &[u8]) -> bool {
    let read = |piece: usize| {
        let mut reader = LogReader::default();
        bytes.chunks(piece).for_each(|piece| reader.feed(piece));
        reader.finish()
    };
    let whole = read(usize::MAX);
    assert_eq!(whole, read(bytes.first().map_or(1, |&first| usize::from(first) + 1)));
    let Ok(diagnosis) = whole else { return false };
    let Some(found) = &diagnosis.finding else { return false };
    assert!((1..=diagnosis.lines).contains(&found.line) && !found.text.contains(char::is_control));
    assert!(!diagnosis.advice.is_empty());
    if diagnosis.requested().is_some() {
        let (plan, catalog) = (Plan::from_toml(ALL_FIGURES).unwrap(), Catalog::bundled());
        diagnosis.against(&plan, &estimate(&plan, &catalog, None).unwrap(), &catalog, None);
    }
    true
}

/// A recording, priced by itself and learned from beside others of its kind.
pub fn recording(text: &str) -> bool {
    let Ok(recording) = Recording::read(text) else { return false };
    let at_length = |length: &str| Some((String::new(), Recording::read(&text.replace("600", length)).ok()?));
    let learned = learn(&Vec::from_iter(["600", "60", "171"].into_iter().filter_map(at_length)));
    let descriptions = [describe(&recording), learned.map(|learned| learned.description)];
    let estimates = descriptions.map(|text| priced(&Plan::from_toml(&text.ok()?).ok()?, &Catalog::bundled(), None));
    assert!(recording.is_complete() || estimates.iter().flatten().all(|estimate| estimate.verdict != Verdict::Fits));
    estimates[0].is_some()
}

/// One formula, in each place that a description has for one.
pub fn formula(text: &str) -> bool {
    let description = json!({
        "workload": "custom",
        "grid": [96, 100, 7],
        "parameters": { "n": 3, "flag": false, "word": { "choices": ["a", "b"] } },
        "let": { "mine": "share(nx, ranks, rank)", "it": text },
    });
    let places = [
        ("array", json!([{ "size": text, "repeat": 3 }, { "count": "it" }])),
        ("array", json!([{ "size": "1MiB", "when": text }])),
        ("array", json!([{ "particles": text, "imbalance": text, "high": text }, { "halo": text, "pad_to": text }])),
        ("fft", json!([{ "n": [text], "batch": text, "strided": true }])),
        ("rule", json!([{ "refuse": text, "message": "no" }])),
        ("process_grid", json!([text, 1])),
    ];
    let taken = places.map(|(key, value)| {
        let Value::Object(mut keys) = description.clone() else { return false };
        keys.insert(key.into(), value);
        let Ok(plan) = Plan::from_keys(keys) else { return false };
        assert_eq!(Plan::from_toml(&plan.to_toml()).as_ref(), Ok(&plan));
        let on = |gpus| priced(&plan.with([("gpus", gpus)]).ok()?, &Catalog::bundled(), None);
        ["1", "12"].map(on).iter().any(Option::is_some)
    });
    taken.contains(&true)
}

/// A link as it is pasted.
pub fn link(text: &str) -> bool {
    let catalog = Catalog::bundled();
    let Ok(opened) = Link::parse(text).and_then(|link| link.open(&catalog)) else { return false };
    priced(&opened.plan, &catalog, opened.overrides.as_ref()).expect("a link that opens can be estimated");
    true
}

/// A sound link with other contents. Altering its text would hardly ever get past the checksum.
pub fn altered_link(choices: &[u8]) -> bool {
    let mut choices = Choices(choices.iter());
    let plan = choices.plan();
    let mut contents = json!(Link::new(&plan, &estimate(&plan, &Catalog::bundled(), None).unwrap()));
    // A probe's figures are used even by a receiver who has the profile.
    contents["figures"]["probed"] = true.into();
    choices.alter(&mut contents, "/figures/libraries/0");
    serde_json::from_value::<Link>(contents)
        .is_ok_and(|altered| altered.fragment().is_ok_and(|fragment| link(&fragment)))
}

/// A profile file.
pub fn profile(text: &str) -> bool {
    ProfileFile::from_json(text).is_ok_and(|file| priced_with(file, Choices([].iter()).plan()))
}

/// A sound profile with other figures, and the id that they give.
pub fn altered_profile(choices: &[u8]) -> bool {
    let mut choices = Choices(choices.iter());
    let (plan, catalog) = (choices.plan(), Catalog::bundled());
    let mut contents = json!(choices.pick(&Vec::from_iter(catalog.profiles())).1);
    choices.alter(&mut contents, "/profile/libraries/0");
    let parts = (serde_json::from_value(contents["profile"].take()), serde_json::from_value(contents["record"].take()));
    let (Ok(facts), Ok(record)) = parts else { return false };
    ProfileFile::new(facts, record).is_ok_and(|file| priced_with(file, plan))
}

/// A message as a `T`, if it is one.
pub fn passed_on<T: DeserializeOwned + Serialize>(text: &str) -> Option<T> {
    let message = wire::read(text).ok()?;
    let written = wire::write(&message);
    assert_eq!(wire::read::<T>(&written).map(|again| wire::write(&again)), Ok(written));
    Some(message)
}

/// A message to or from a page, as each kind that it might be.
pub fn message(text: &str) -> bool {
    let catalog = Catalog::bundled();
    let plan = Plan::from_toml(Workload::EXAMPLES[0]).unwrap();
    let adopted =
        |readings: Readings| priced(&readings.settle(&plan).ok()?, &catalog, Some(&Overrides::Probe(readings.clone())));
    let taken = [
        passed_on::<Index>(text).is_some(),
        passed_on::<Nodes>(text).is_some(),
        passed_on::<FromPage>(text).is_some(),
        passed_on::<ToPage>(text).is_some(),
        passed_on::<HubRefusal>(text).is_some(),
        passed_on::<LongLink>(text).is_some(),
        passed_on::<ShortLink>(text).is_some(),
        passed_on::<MeasureRequest>(text).is_some_and(|request| request.check().is_ok()),
        passed_on::<Readings>(text).and_then(adopted).is_some(),
    ];
    taken.contains(&true)
}

fn priced_with(file: ProfileFile, mut plan: Plan) -> bool {
    assert_eq!(ProfileFile::from_json(&file.to_json()).as_ref(), Ok(&file));
    plan.target.profile = Some(file.id().clone());
    let mut catalog = Catalog::bundled();
    catalog.add(file);
    priced(&plan, &catalog, None).is_some()
}

fn priced(plan: &Plan, catalog: &Catalog, overrides: Option<&Overrides>) -> Option<Estimate> {
    let estimate = estimate(plan, catalog, overrides).ok()?;
    assert!(estimate.verdict != Verdict::Fits || estimate.total.high() <= estimate.capacity.low());
    assert!(estimate.verdict != Verdict::Unsupported || estimate.reason.is_some());
    Some(estimate)
}

/// A plan that uses every allocator and every kind of figure.
const ALL_FIGURES: &str = r#"
workload = "custom"
grid = [509, 384, 10007]
gpus = 3
cublas = true
cusparse = true
stack_bytes = 4096
nccl_communicators = 2
array = [
    { name = "a", count = 1000, size = "3KiB" },
    { name = "b", allocator = "managed" },
    { name = "c", allocator = "symmetric", count = 300, phase = "early" },
    { name = "d", allocator = "nccl" },
    { name = "e", allocator = "async", count = 7, phase = "late" },
]
fft = [{ library = "cufftmp" }, { transform = "c2c" }, { axes = 1 }]
"#;

const NUMBERS: &[u64] = &[
    0,
    1,
    2,
    3,
    255,
    4097,
    1 << 21,
    (1 << 31) - 1,
    u32::MAX as u64,
    1 << 36,
    1 << 50,
    1 << 63,
    u64::MAX - 1,
    u64::MAX,
];
const WORDS: &[&str] =
    &["", "é", "h200", "mi250x", "0.0", "65535.65535.65535", "refused", "255 C + 255 O", "absent", "fails", "quick"];

/// Bytes read as a series of choices, so that a fuzzer can steer them.
struct Choices<'a>(std::slice::Iter<'a, u8>);

impl Choices<'_> {
    fn below(&mut self, count: usize) -> usize {
        usize::from(self.0.next().copied().unwrap_or(0)) % count
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    fn plan(&mut self) -> Plan {
        let plan = Plan::from_toml(self.pick(&[&[ALL_FIGURES; 2], Workload::EXAMPLES].concat())).unwrap();
        plan.with([("gpus", self.pick(&["1", "2", "8"]))]).unwrap_or(plan)
    }

    /// Alters a few values, half of them under `favoured`.
    fn alter(&mut self, contents: &mut Value, favoured: &str) {
        for _ in 0..=self.below(4) {
            if let Some(value) = contents.pointer_mut(self.pick(&["", favoured])) {
                self.alter_within(value);
            }
        }
    }

    fn alter_within(&mut self, value: &mut Value) {
        match value {
            Value::Object(keys) if !keys.is_empty() => {
                let index = self.below(keys.len());
                self.alter_within(keys.values_mut().nth(index).unwrap());
            }
            Value::Array(items) if !items.is_empty() => match (self.below(16), self.below(items.len())) {
                (0, index) => items.truncate(index),
                (1, index) => items.insert(0, items[index].clone()),
                // A range is read only if it is in order.
                (2..12, _) if items.len() == 3 && items.iter().all(Value::is_u64) => {
                    items.fill_with(|| self.pick(NUMBERS).into());
                    items.sort_by_key(Value::as_u64);
                }
                (_, index) => self.alter_within(&mut items[index]),
            },
            Value::Bool(flag) => *flag = !*flag,
            Value::String(text) => *text = self.pick(WORDS).into(),
            _ => *value = self.pick(NUMBERS).into(),
        }
    }
}
