use gridroom_model::{
    Bytes, Demand, Evidence,
    demand::{Allocator, Event, Size},
    fft::Transform,
    workload::Place,
};
use serde::Deserialize;

use crate::{estimate, job, numbers, plan, refusal, requested, risks, rows, try_with, with};

/// A rank's X pencil, `alloc_bytes`, `aux_bytes`, and each plan's type, lengths and batch.
#[derive(Debug, Deserialize, PartialEq)]
struct Rank(Vec<u64>, u64, u64, Vec<(String, Vec<u64>, u64)>);

/// The expected size of each allocation on the line `id`, with its allocator and count.
fn takes(demand: &Demand, id: &str) -> Vec<(Allocator, u64, u64)> {
    let takes = demand.events.iter().filter_map(|event| match event {
        Event::Take { item, allocator, size, count } if demand.items[item.0].id == id => match size {
            Size::Exact(size) => Some((*allocator, size.get(), *count)),
            Size::Bounded(span) => Some((*allocator, span.expected().get(), *count)),
            Size::PossibleNccl(_) => Some((*allocator, 0, *count)),
            _ => None,
        },
        _ => None,
    });
    takes.collect()
}

impl Rank {
    fn of(demand: &Demand) -> Self {
        let plans = demand.plans().map(|plan| {
            let kind = match plan.shape().kind().transform() {
                Transform::RealForward => "r2c",
                Transform::RealBackward => "c2r",
                Transform::Complex => "c2c",
            };
            (kind.to_owned(), plan.shape().n().to_vec(), plan.shape().batch())
        });
        let mut plans: Vec<_> = plans.collect();
        plans.sort();
        Self(demand.layout.local.clone(), takes(demand, "buffers")[0].1, takes(demand, "aux")[0].1, plans)
    }

    fn covers(&self, other: &Self) -> bool {
        let has = |(kind, n, batch): &(String, Vec<u64>, u64)| {
            self.3.iter().any(|own| own.0 == *kind && own.1 == *n && own.2 >= *batch)
        };
        self.1 >= other.1 && self.2 >= other.2 && self.3.len() >= other.3.len() && other.3.iter().all(has)
    }
}

#[test]
fn the_fullest_ranks_equal_the_real_librarys() {
    let rows = rows(include_str!("fixtures/dtfft-plans.jsonl"));
    let rows: Vec<_> = rows.iter().filter(|row| row["error"].is_null()).collect();
    assert_eq!(rows.len(), 276);
    for row in rows {
        let keys = row["keys"].as_str().unwrap();
        let winner = row["winner"].as_str().map_or(String::new(), |winner| format!("{winner} effort=estimate"));
        let job = job(&plan("dtfft", &format!("{keys} {winner}")));
        assert_eq!(job.ranks[0].layout.process_grid, numbers(&row["process_grid"]), "{keys}");

        let mut real = Vec::<Rank>::deserialize(&row["ranks"]).unwrap();
        let mut planned: Vec<_> = job.ranks.iter().map(Rank::of).collect();
        let lacks_real_plan =
            |rank: &Rank| rank.0.iter().all(|&points| points > 0) && rank.3.iter().all(|plan| plan.0 != "r2c");
        let is_defective = keys.contains("r2c") && !keys.contains("executor=none") && real.iter().any(lacks_real_plan);
        assert_eq!(job.risks.iter().any(|risk| risk.id == "no_real_plan"), is_defective, "{keys}");
        if is_defective {
            real.iter_mut().chain(&mut planned).for_each(|rank| rank.3.clear());
        }
        for rank in &planned {
            assert!(real.contains(rank), "{keys}: {rank:?} is not among {real:?}");
        }
        for rank in &real {
            assert!(planned.iter().any(|planned| planned.covers(rank)), "{keys}: {rank:?} is above {planned:?}");
        }
    }
}

#[test]
fn tuning_peaks_equal_the_real_librarys_and_the_winner_is_covered() {
    let rows = rows(include_str!("fixtures/dtfft-plans.jsonl"));
    let rows: Vec<_> = rows.iter().filter(|row| row["trial_peak"].is_u64()).collect();
    assert_eq!(rows.len(), 29);
    for row in rows {
        let keys = row["keys"].as_str().unwrap();
        let job = job(&plan("dtfft", &format!("{keys} tune_cufftmp=false")));
        let takes: Vec<_> = job.ranks.iter().flat_map(|demand| takes(demand, "tuning")).collect();
        let peak = takes.chunks(3).map(|trial| trial.iter().map(|(_, size, count)| size * count).sum()).max();
        assert_eq!(peak.unwrap_or(0u64), row["trial_peak"], "{keys}");
        for rank in Vec::<Rank>::deserialize(&row["ranks"]).unwrap() {
            assert!(job.ranks.iter().any(|demand| Rank::of(demand).covers(&rank)), "{keys}: {rank:?}");
        }
    }
}

#[test]
fn what_the_real_library_refuses_is_refused() {
    for row in rows(include_str!("fixtures/dtfft-plans.jsonl")).iter().filter(|row| !row["error"].is_null()) {
        let keys = row["keys"].as_str().unwrap();
        let outcome = try_with(&plan("dtfft", ""), keys).map(|plan| refusal(&plan)).map_err(|error| error.key.unwrap());
        let wanted = match row["error"].as_u64() {
            // The recorded build lacked cuFFTMp, which a user's may have.
            Some(202) if keys.contains("cufftmp") => Ok(None),
            Some(3 | 4) => Err("grid".to_owned()),
            Some(9) => Ok(Some("process_grid_axes")),
            Some(10) => Ok(Some("splits_x")),
            Some(46) => Ok(Some("grid_not_refining")),
            Some(_) => Ok(Some("adaptive_on_cuda")),
            None => Ok(Some("pencil_int32_overflow")),
        };
        assert_eq!(outcome, wanted, "{keys}");
    }
    assert_eq!(refusal(&plan("dtfft", "gpus=2 ranks_per_gpu=2")), Some("shared_gpu"));
    assert_eq!(refusal(&plan("dtfft", "transform=r2r executor=cufft")), Some("r2r_with_cufft"));
    assert_eq!(refusal(&plan("dtfft", "gpus=3 process_grid=2,2")), Some("ranks_disagree"));
}

#[test]
fn even_boxes_are_as_large_as_the_same_widths_listed() {
    for (grid, boxes) in [
        ([67, 131, 45], [3, 2, 4]),
        ([130, 37, 401], [4, 3, 2]),
        ([50, 50, 50], [1, 3, 4]),
        ([257, 300, 70], [6, 1, 2]),
    ] {
        let list = |numbers: &[u64]| numbers.iter().map(u64::to_string).collect::<Vec<_>>().join(",");
        let even = plan("dtfft", &format!("grid={} boxes={} gpus= transform=r2c", list(&grid), list(&boxes)));
        let widths =
            |axis: usize| list(&(0..boxes[axis]).map(|part| (grid[axis] + part) / boxes[axis]).collect::<Vec<_>>());
        let listed = with(&even, &format!("widths_x={} widths_y={} widths_z={}", widths(0), widths(1), widths(2)));
        assert_eq!(job(&even), job(&listed));
    }
}

#[test]
fn each_family_has_its_allocator_and_its_bounded_line() {
    for (backend, allocator, line) in [
        ("nccl", Allocator::Nccl, "nccl"),
        ("mpi_p2p", Allocator::Plain, "mpi"),
        ("nccl_compressed", Allocator::Nccl, "compressor"),
        ("cufftmp", Allocator::Symmetric, "aux"),
    ] {
        let plan = plan("dtfft", &format!("grid=512^3 gpus=4 backend={backend}"));
        assert_eq!(takes(&job(&plan).ranks[0], "buffers"), [(allocator, 512 << 20, 2)]);
        let line = estimate(&plan).line(line).cloned().unwrap();
        assert!(line.evidence == Evidence::Bounded && line.bytes > Bytes::ZERO, "{backend}");
    }
}

#[test]
fn backends_stand_side_by_side() {
    let plan = plan("dtfft", "grid=1024^3 gpus=8");
    let aux = |name: &str| {
        let change =
            plan.workload.rules().alternatives(&plan.run).into_iter().find(|change| change.title == name).unwrap();
        let changed = plan.with(change.set).unwrap();
        let place = changed.workload.rules().place("backend", &changed.run);
        assert_eq!(place, Place::Environment { name: "DTFFT_BACKEND", value: name.into() });
        requested(&estimate(&changed), "aux") >> 30
    };
    assert_eq!(["nccl", "nccl_pipe", "mpi_rma_fused", "mpi_dt"].map(aux), [2, 4, 6, 2]);
}

#[test]
fn a_heap_left_by_tuning_counts_until_it_is_ruled_out() {
    let [unset, on, off] = ["", "true", "false"].map(|value| {
        estimate(&plan("dtfft", &format!("grid=1024^3 gpus=8 executor=none effort=patient tune_cufftmp={value}"))).total
    });
    assert!(on.expected() > off.expected() + Bytes::mib(3 * 2048));
    assert!(unset.low() == off.low() && unset.high() >= on.high());
}

#[test]
fn known_defects_are_risks() {
    for (keys, id) in [
        ("grid=510x256x300 transform=r2c z_slab=false", "no_real_plan"),
        ("grid=510x256x300 transform=r2c z_slab=false gpus=4", "no_real_plan"),
        ("grid=66^3 transform=r2r", "uncounted"),
        ("grid=2097152x64", "long_axis"),
        ("grid=5^3 gpus=7", "empty_rank"),
        ("grid=1024^3 gpus=8 backend=mpi_dt", "mpi_offsets"),
    ] {
        assert_eq!(risks(&plan("dtfft", keys)), [id], "{keys}");
    }
    assert_eq!(refusal(&plan("dtfft", "grid=4194304x64")), Some("axis_too_long"), "this one was seen to abort");
}
