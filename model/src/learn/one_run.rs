//! One recording as a description with fixed sizes, so that it is priced as any plan is.

use std::collections::BTreeMap;

use super::{
    expression::{
        Expression::{Axis, Number, Ranks},
        Function, Point,
    },
    moments::{Probe, fullest, until},
    pools, process,
    roles::{Role, first_plan, roles},
    sheet::{Array, Fft, Phase, Place, Rule, Sheet, any, constant, name_of, prose, shortened},
    timeline::{Sample, Timeline},
};
use crate::{
    Bytes, Grid, InputError, limits,
    phrases::counted,
    recording::{Buffer, Recording, Trace, Transform, format::TakeKind, on_card},
    version::CufftVersion,
};

/// The different ranks that are priced, fullest first.
const MOST_RANKS: usize = 8;
/// The sizes that one moment lists. Smaller ones are added up.
const MOST_SIZES: usize = 24;

/// The plan of the very run that `recording` is of, on its own card and cuFFT where those are known.
///
/// # Errors
/// If it is beyond what a description can hold.
pub fn describe(recording: &Recording) -> Result<String, InputError> {
    let header = &recording.header;
    let grid = header.grid.map_or_else(|| Grid::new(&[1]), Ok)?;
    let mut traces: Vec<_> = recording.traces.iter().collect();
    traces.sort_by_cached_key(|trace| std::cmp::Reverse(trace.peak()));
    traces.dedup_by(|a, b| a.steps == b.steps);
    let (mut moments, mut entries, mut shortfall) = (Vec::new(), 0, 0.0f64);
    for trace in traces.into_iter().take(MOST_RANKS) {
        let point = Point { grid, ranks: header.ranks, rank: trace.rank, parameters: Vec::new() };
        let (phases, short) = phases(recording, trace, point)?;
        entries += phases.iter().map(|phase| phase.arrays.len() + phase.ffts.len()).sum::<usize>();
        if moments.is_empty() || (entries as u64) < limits::ENTRIES.most / 2 {
            moments.extend(phases);
            shortfall = shortfall.max(short);
        }
    }

    let program = header.program.as_deref().map_or("a program".into(), |program| shortened(program, 100));
    let card = header.card.as_deref().map(|card| format!(" on {}", shortened(card, 100))).unwrap_or_default();
    let mut about = format!("Recorded{card}. Work areas come from the tables.");
    let mut sheet = Sheet::default();
    sheet.keys.extend([
        ("title", format!("Recording of {program}").into()),
        ("grid", grid.to_vec().into()),
        ("gpus", header.ranks.into()),
    ]);
    sheet.keys.extend(process::measured_card(recording).map(|card| ("card", card.id.into())));
    let cufft = header.cufft.as_deref().and_then(|cufft| cufft.parse::<CufftVersion>().ok());
    sheet.keys.extend(cufft.map(|cufft| ("cufft", cufft.to_string().into())));
    sheet.keys.extend((shortfall > 0.0).then(|| ("uncertainty", super::percent(shortfall).into())));
    sheet.whole_run.arrays.push(process::fixed_kernels(process::kernels_of(recording)));
    sheet.add_moments(moments);
    if let Some(pool) = header.pool_off {
        let more = constant(pools::allowance(recording, pool));
        sheet.whole_run.arrays.push(Array::allowance(pool.label(), None, more));
        about += &format!(" {} was off; the top of the range allows for it.", pool.label());
    }
    sheet.whole_run.arrays.extend(process::fixed_host(recording));
    sheet.keys.push(("about", prose(&about).into()));

    sheet.rules.extend(process::unexpected_work_area(&[recording]));

    let lengths = grid.iter().enumerate().map(|(axis, &length)| Axis(axis).with(Function::Unequal, length as i64));
    let on = header.grid.map(|grid| format!("{grid} on ")).unwrap_or_default() + &counted(header.ranks.into(), "rank");
    sheet.rules.push(Rule {
        id: "another_run",
        outcome: "refuse",
        condition: any(lengths.chain([Ranks.with(Function::Unequal, i64::from(header.ranks))])),
        message: format!(
            "This is a recording of {on}. For other sizes, record several and give them to `gridroom learn`."
        ),
    });
    sheet.rules.extend(
        recording.flaws().into_iter().map(|flaw| Rule::risk(flaw.id, None, format!("The run {}.", flaw.clause))),
    );
    super::checked(sheet.to_toml())
}

fn phases(recording: &Recording, trace: &Trace, point: Point) -> Result<(Vec<Phase>, f64), InputError> {
    let timeline = Timeline::new(vec![Sample { run: 0, point, trace }], &[])?;
    let roles = roles(&timeline, recording.header.pool_off);
    let buffer = |slot: usize| timeline.slots[slot][0]?.buffer();
    let size = |slot| {
        buffer(slot)
            .map(|buffer| on_card(buffer.bytes))
            .or(first_plan(&timeline, slot).map(|plan| plan.shape.spectrum()))
    };
    let sizes = (0..roles.len()).map(|slot| size(slot).unwrap_or_default().get() as f64).collect();
    let mut shapes: Vec<_> = (0..roles.len()).filter_map(|slot| Some(first_plan(&timeline, slot)?.shape)).collect();
    shapes.sort_unstable();
    let group =
        |slot| shapes.partition_point(|&shape| Some(shape) < first_plan(&timeline, slot).map(|plan| plan.shape));
    let moments = fullest(&timeline, &roles, group, [Probe { sample: 0, sizes }].into_iter());

    let phase = |&moment: &usize| {
        let (mut phase, mut alike) = (Phase::default(), BTreeMap::<_, Vec<_>>::new());
        for slot in (0..=moment).filter(|&slot| until(&timeline, &roles, slot, 0) > Some(moment)) {
            let role @ Role { is_array, plans, .. } = &roles[slot];
            let mut plans: Vec<_> = plans.iter().filter_map(|&plan| first_plan(&timeline, plan)).collect();
            plans.sort_by_key(|plan| plan.shape);
            plans.dedup_by_key(|plan| (plan.shape, plan.is_strided));
            match buffer(slot).filter(|_| *is_array) {
                Some(buffer) if plans.is_empty() => {
                    alike.entry((buffer.bytes, allocator(buffer))).or_default().push(buffer)
                }
                None if plans.is_empty() => {}
                own => {
                    let array = own.map(|own| role.ranged(array(recording, &[own]))).or_else(|| as_recorded(&plans));
                    phase.add_area(plans.into_iter().map(fft).collect(), array);
                }
            }
        }
        let mut alike: Vec<_> = alike.into_values().collect();
        alike.sort_by_key(|buffers| std::cmp::Reverse(buffers[0].bytes * buffers.len() as u64));
        let others: Bytes = alike.iter().skip(MOST_SIZES).flatten().map(|buffer| on_card(buffer.bytes)).sum();
        let others = (others > Bytes::ZERO).then(|| Array::new("Other arrays", 1, constant(others)));
        phase.arrays.splice(..0, alike.iter().take(MOST_SIZES).map(|buffers| array(recording, buffers)).chain(others));
        phase
    };
    Ok((moments.slots.iter().map(phase).collect(), moments.shortfall))
}

fn allocator(buffer: &Buffer) -> Option<TakeKind> {
    buffer.kind.filter(|kind| matches!(kind, TakeKind::Managed | TakeKind::Async))
}

/// `buffers` are alike.
fn array(recording: &Recording, buffers: &[&Buffer]) -> Array {
    let name = name_of(buffers.iter().filter_map(|buffer| buffer.site), &recording.names);
    let name = name.unwrap_or_else(|| format!("Arrays of {}", buffers[0].bytes));
    Array {
        place: Place::Device(allocator(buffers[0])),
        ..Array::new(name, buffers.len() as i64, constant(buffers[0].bytes))
    }
}

/// The tables say nothing of a strided real transform, so what it took is expected again.
fn as_recorded(plans: &[&Transform]) -> Option<Array> {
    let work = plans
        .iter()
        .filter(|plan| plan.is_strided && plan.shape.kind().is_real())
        .map(|plan| plan.work)
        .max()
        .filter(|work| *work > Bytes::ZERO)?;
    Some(Array { low: Some(Number(0)), ..Array::new("Work area of a strided plan", 1, constant(work)) })
}

fn fft(&Transform { shape, narrow, is_strided, .. }: &Transform) -> Fft {
    let n = shape.n().iter().map(|&length| Number(length as i64)).collect();
    Fft { kind: shape.kind(), narrow, is_strided, n, batch: Number(shape.batch() as i64), when: None }
}
