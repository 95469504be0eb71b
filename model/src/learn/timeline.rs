//! Lines up the steps of several traces, so that one slot holds the same allocation of each.

use std::collections::{BTreeMap, BTreeSet};

use super::{expression::Point, sizes::Family};
use crate::{
    Bytes, InputError,
    fft::FftType,
    limits,
    recording::{Buffer, Site, Step, Trace, Transform, What, format::TakeKind},
};

/// Pairs of steps to compare for one trace, where its length leaves a choice.
const USUAL_PAIRS: usize = 1 << 21;
/// The unit of a size's logarithm is this part of a doubling.
const OCTAVE: i32 = 16;

/// The logarithm of the steps from which on a buffer is no temporary.
const LASTING: u8 = 3;

/// One rank of one run.
pub(super) struct Sample<'a> {
    pub run: usize,
    pub point: Point,
    pub trace: &'a Trace,
}

pub(super) struct Timeline<'a> {
    pub samples: Vec<Sample<'a>>,
    /// For each slot, in order, what each sample has there.
    pub slots: Vec<Vec<Option<Seen<'a>>>>,
    /// For each sample, the slot of each step.
    pub places: Vec<Vec<usize>>,
}

#[derive(Clone, Copy)]
pub(super) struct Seen<'a> {
    step: &'a Step,
    /// The first slot that it does not live to see.
    pub until: usize,
}

impl<'a> Seen<'a> {
    pub fn buffer(self) -> Option<&'a Buffer> {
        self.step.buffer()
    }

    pub fn plan(self) -> Option<&'a Transform> {
        self.step.plan()
    }
}

/// What a step is recognised by.
#[derive(Clone, Copy)]
struct Mark {
    kind: Kind,
    site: Option<Site>,
    /// Whether what it is lined up with has that site anywhere.
    is_site_shared: bool,
    /// A bit for each formula that is known to give its size.
    families: u64,
    bytes: Bytes,
    /// The logarithms of its bytes and of its rank's points.
    size: i32,
    points: i32,
    /// For a buffer its lifetime, the steps since one of its size, and whether it is no work area.
    /// For a plan, the axes that have each of its lengths.
    traits: [u8; 3],
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Buffer(Option<TakeKind>),
    Plan(FftType, usize),
}

impl<'a> Timeline<'a> {
    /// Samples that are alike should be next to each other. `families` are those of an earlier lining up.
    pub fn new(samples: Vec<Sample<'a>>, families: &[Family]) -> Result<Self, InputError> {
        // Each slot's name, which it keeps as others come before it, and its latest mark.
        let mut merged: Vec<(usize, Mark)> = Vec::new();
        let (mut names, mut effort) = (Vec::<Vec<usize>>::new(), 0);
        for sample in &samples {
            let marks = marks(sample, families);
            let order = plans_by_size(&sample.trace.steps, &marks);
            let mut marks: Vec<_> = order.iter().map(|&step| marks[step]).collect();
            let mut known: Vec<_> = merged.iter().map(|(_, mark)| *mark).collect();
            note_shared_sites(&mut marks, &known);
            note_shared_sites(&mut known, &marks);
            let (mut own, mut next) = (vec![0; marks.len()], Vec::with_capacity(merged.len()));
            let mut unused = merged.len()..;
            for pair in align(&known, &marks, &mut effort)? {
                let name = pair.0.map(|slot| merged[slot].0).or_else(|| unused.next()).unwrap_or_default();
                next.extend(pair.1.map(|step| marks[step]).or(pair.0.map(|slot| known[slot])).map(|mark| (name, mark)));
                pair.1.into_iter().for_each(|step| own[order[step]] = name);
            }
            merged = next;
            names.push(own);
        }
        limits::LINED_UP_STEPS.check((merged.len() * samples.len()) as u64)?;
        let mut place_of = vec![0; merged.len()];
        merged.iter().enumerate().for_each(|(place, (name, _))| place_of[*name] = place);
        let places: Vec<Vec<_>> = names.iter().map(|own| own.iter().map(|&name| place_of[name]).collect()).collect();
        Ok(Self { slots: fill_slots(&samples, &places, merged.len()), samples, places })
    }
}

fn fill_slots<'a>(samples: &[Sample<'a>], places: &[Vec<usize>], length: usize) -> Vec<Vec<Option<Seen<'a>>>> {
    let mut slots = vec![vec![None; samples.len()]; length];
    // A trace tells only that a step ended between two of its own. The other traces narrow that.
    let mut last_seen = vec![vec![0; samples.len()]; length];
    for (index, (sample, places)) in samples.iter().zip(places).enumerate() {
        let mut in_order = places.clone();
        in_order.sort_unstable();
        for (step, &place) in sample.trace.steps.iter().zip(places) {
            let until = step.until.unwrap_or(places.len());
            last_seen[place][index] = in_order[until - 1].max(place);
            let until = in_order.get(until).map_or(length, |&next| next.max(place + 1));
            slots[place][index] = Some(Seen { step, until });
        }
    }
    for (slot, last_seen) in slots.iter_mut().zip(last_seen) {
        let ends: Vec<_> = slot.iter().flatten().map(|seen| seen.until).collect();
        let is_told = |seen: &&Seen| seen.step.until.is_some();
        let last_told = slot.iter().flatten().filter(is_told).map(|seen| seen.until).max();
        for (seen, last) in slot.iter_mut().zip(last_seen).filter_map(|(seen, last)| Some((seen.as_mut()?, last))) {
            let own = ends.iter().copied().filter(|&end| end > last).min().unwrap_or(seen.until);
            let is_untold = seen.plan().is_some_and(|plan| !plan.is_followed) && seen.step.until.is_none();
            seen.until = last_told.filter(|_| is_untold).unwrap_or(own);
        }
    }
    slots
}

fn logarithm(number: u64) -> i32 {
    let whole = number.max(1).ilog2();
    whole as i32 * OCTAVE + ((u128::from(number.max(1)) * OCTAVE as u128) >> whole) as i32 - OCTAVE
}

fn marks(Sample { run, point, trace }: &Sample, known: &[Family]) -> Vec<Mark> {
    let mut families = BTreeMap::<_, u64>::new();
    for (family, bit) in known.iter().zip(0..u64::BITS) {
        for size in [family.values[*run], family.fit.expression.at(point)] {
            *families.entry(Bytes::new(size as u64)).or_default() |= 1 << bit;
        }
    }
    // A rank with a thin share has a little less than its run's largest.
    let families_of = |bytes: Bytes| {
        let near = families.range(bytes..=bytes.scale(if point.ranks > 1 { 9 } else { 8 }, 8));
        families.get(&bytes).copied().unwrap_or_else(|| near.fold(0, |all, (_, own)| all | own))
    };
    let points = logarithm(point.grid.points() / u64::from(point.ranks));
    let mut last_of_size = BTreeMap::new();
    let mark = |(index, step): (usize, &Step)| match &step.what {
        What::Buffer(Buffer { bytes, site, kind, serves }) => {
            let lifetime = step.until.map_or(u8::MAX, |until| (until - index).ilog2().min(LASTING.into()) as u8);
            let since_equal = last_of_size.insert(*bytes, index).map_or(0, |last| (index - last).min(4) as u8);
            let traits = [lifetime, since_equal, serves.is_empty().into()];
            Mark {
                kind: Kind::Buffer(*kind),
                site: *site,
                is_site_shared: false,
                families: families_of(*bytes),
                bytes: *bytes,
                size: logarithm(bytes.get()),
                points,
                traits,
            }
        }
        What::Plan(Transform { shape, .. }) => {
            let mut traits = [0; 3];
            for (axes, length) in traits.iter_mut().zip(shape.n()) {
                *axes = point.grid.iter().fold(0, |axes, own| axes * 2 + u8::from(own == length));
            }
            let kind = Kind::Plan(shape.kind(), shape.n().len());
            Mark {
                kind,
                site: None,
                is_site_shared: false,
                families: 0,
                bytes: shape.spectrum(),
                size: logarithm(shape.points()),
                points,
                traits,
            }
        }
    };
    trace.steps.iter().enumerate().map(mark).collect()
}

/// The steps in order, but for plans that are made together: some libraries order those by the process grid.
fn plans_by_size(steps: &[Step], marks: &[Mark]) -> Vec<usize> {
    let mut order: Vec<_> = (0..steps.len()).collect();
    let are_alike = |&a: &usize, &b: &usize| steps[a].plan().is_some() && marks[a].kind == marks[b].kind;
    for together in order.chunk_by_mut(are_alike) {
        together.sort_by_key(|&step| marks[step].size + 3 * OCTAVE > marks[step].points);
    }
    order
}

fn note_shared_sites(marks: &mut [Mark], others: &[Mark]) {
    let sites: BTreeSet<_> = others.iter().map(|mark| mark.site).collect();
    marks.iter_mut().for_each(|mark| mark.is_site_shared = sites.contains(&mark.site));
}

/// How likely two steps are to be the same one. They are not, unless it is above zero.
fn likeness(a: &Mark, b: &Mark) -> i32 {
    let are_known = a.families != 0 && b.families != 0;
    if a.kind != b.kind || are_known && a.families & b.families == 0 {
        return 0;
    }
    // A size stays just as it is, or grows as the volume, a face or an edge does.
    let (growth, volume) = (b.size - a.size, b.points - a.points);
    let outside = (volume.min(0) - growth).max(growth - volume.max(0)).max(0);
    let off = (0..3).map(|fewer| (growth - volume * (3 - fewer) / 3).abs() + fewer * OCTAVE / 2).min().unwrap_or(0);
    let is_only_one_known = (a.families == 0) != (b.families == 0);
    let penalty =
        if are_known || a.bytes == b.bytes { 0 } else { outside + off + 2 * OCTAVE * i32::from(is_only_one_known) };
    let pairs = a.traits.iter().zip(b.traits);
    if matches!(a.kind, Kind::Plan(..)) {
        let agree = pairs.into_iter().all(|(&a, b)| a & b != 0 || a == b);
        return (if agree { 16 } else { 6 } * OCTAVE - penalty).max(OCTAVE);
    }
    let is_only_one_brief = a.traits[0].min(b.traits[0]) < 2 && a.traits[0].max(b.traits[0]) >= LASTING;
    let unlike = 2 * i32::from(is_only_one_brief) + 3 * i32::from(a.traits[2] != b.traits[2]);
    let traits = pairs.filter(|(a, b)| *a == b).count() as i32 * OCTAVE / 2 - unlike * OCTAVE;
    let is_either_known = a.is_site_shared || b.is_site_shared;
    match (a.site, b.site) {
        (Some(a), Some(b)) if a == b => (14 * OCTAVE - penalty).max(6 * OCTAVE) + traits,
        (Some(_), Some(_)) if is_either_known => 0,
        // A build or a size may take another path to the same array.
        (Some(_), Some(_)) => OCTAVE / 2 + traits / 2 - penalty,
        _ => 6 * OCTAVE + traits - penalty,
    }
}

/// A slot, a step or both.
type Pair = (Option<usize>, Option<usize>);

#[derive(Clone, Copy)]
enum Move {
    Both,
    Slot,
    Step,
}

/// All slots and steps in order, paired so that their likeness is greatest.
fn align(slots: &[Mark], steps: &[Mark], effort: &mut u64) -> Result<Vec<Pair>, InputError> {
    let is_same = |(a, b): (&Mark, &Mark)| {
        a.site == b.site && (a.site.is_some() || a.is_plan()) && a.traits[2] == b.traits[2] && likeness(a, b) > 0
    };
    if slots.len() == steps.len() && slots.iter().zip(steps).all(is_same) && !slots.iter().all(Mark::is_plan) {
        return Ok((0..steps.len()).map(|index| (Some(index), Some(index))).collect());
    }
    // Only a band about the diagonal is searched.
    let slack = (USUAL_PAIRS / (2 * slots.len() + 1)).max(32);
    let (behind, ahead) = (slots.len().saturating_sub(steps.len()), steps.len().saturating_sub(slots.len()));
    let band = |slot: usize| slot.saturating_sub(behind + slack)..(slot + ahead + slack).min(steps.len());
    let pairs = (0..slots.len()).map(|slot| band(slot).len() as u64).sum::<u64>();
    *effort += pairs;
    limits::COMPARED_STEPS.check(*effort).map_err(|error| error.adding("record shorter runs of one program"))?;

    // `best[n]` is the score of the slots so far with the first n steps.
    let (mut best, mut moves) = (vec![0; steps.len() + 1], Vec::with_capacity(slots.len()));
    for (index, slot) in slots.iter().enumerate() {
        let mut diagonal = best[band(index).start.min(steps.len())];
        let row = band(index).map(|step| {
            let (above, left, likeness) = (best[step + 1], best[step], likeness(slot, &steps[step]));
            let (score, way) = match () {
                _ if likeness > 0 && diagonal + likeness > above.max(left) => (diagonal + likeness, Move::Both),
                _ if left >= above => (left, Move::Step),
                _ => (above, Move::Slot),
            };
            (diagonal, best[step + 1]) = (above, score);
            way
        });
        moves.push(row.collect::<Vec<_>>());
    }
    let (mut slot, mut step, mut pairs) = (slots.len(), steps.len(), Vec::new());
    while slot > 0 || step > 0 {
        let way = match slot.checked_sub(1).map(band) {
            Some(band) if step <= band.start => Move::Slot,
            Some(band) if step <= band.end => moves[slot - 1][step - 1 - band.start],
            _ => Move::Step,
        };
        let (has_slot, has_step) = (!matches!(way, Move::Step), !matches!(way, Move::Slot));
        (slot, step) = (slot - usize::from(has_slot), step - usize::from(has_step));
        pairs.push((has_slot.then_some(slot), has_step.then_some(step)));
    }
    pairs.reverse();
    Ok(pairs)
}

impl Mark {
    fn is_plan(&self) -> bool {
        matches!(self.kind, Kind::Plan(..))
    }
}
