//! Frameworks' pools, on the H100's figures.

use gridroom_model::{
    Bytes, Catalog, Demand, Plan, Span, Verdict,
    demand::{Allocator, BufferId, ItemId, Size},
    fft::{FftPlan, FftType, Shape},
    plan::Run,
    pool::{
        Framework::{self, Amrex, Async, Cupy, Jax, Torch},
        Pool,
    },
    price_demand,
    search::Search,
    submit::Script,
};
use serde_json::Value;

use crate::{described, estimate, line, plan, risks, try_with};

const GIB: u64 = 1024;

struct Program {
    demand: Demand,
    item: ItemId,
}

impl Program {
    fn new(pool: Pool) -> Self {
        let mut demand = Demand::default();
        demand.use_pool(pool);
        Self { item: demand.item("data", "Data", ""), demand }
    }

    fn take(&mut self, size: Bytes, count: u64) -> BufferId {
        self.demand.take(self.item, Allocator::Framework, size, count)
    }

    /// Takes buffers of these sizes in MiB, and frees them.
    fn phase(&mut self, sizes: &[u64]) -> &mut Self {
        let buffers: Vec<_> = sizes.iter().map(|size| self.take(Bytes::mib(*size), 1)).collect();
        buffers.into_iter().for_each(|buffer| self.demand.release(buffer));
        self
    }

    fn outside(&mut self, mib: u64) -> &mut Self {
        self.demand.take(self.item, Allocator::Plain, Bytes::mib(mib), 1);
        self
    }

    fn total(&self, keys: &str) -> Span {
        price_demand(&self.demand, &Run::default(), &plan("8^3", "", keys).target, &Catalog::bundled(), None).unwrap()
    }

    /// Low, expected and high in MiB, beyond the context and the framework's kernels.
    fn need(&self, keys: &str) -> [u64; 3] {
        let mut bare = Self::new(self.demand.pool.unwrap().0);
        bare.demand.pool = None;
        let (total, bare) = (self.total(keys), bare.total(keys));
        [Span::low, Span::expected, Span::high].map(|end| (end(total) - end(bare)).get() >> 20)
    }

    /// All that the pool holds in the end, in MiB, which is what a request from outside meets.
    fn holds(&mut self) -> u64 {
        self.outside(2).need("card=h200")[1] - 2
    }
}

fn usual(framework: Framework) -> Program {
    Program::new(Pool::new(framework))
}

fn growing(framework: Framework) -> Program {
    Program::new(Pool { fraction: matches!(framework, Jax | Amrex).then_some(0.0), ..Pool::new(framework) })
}

#[test]
fn a_recorded_programs_requests_give_what_its_real_pool_held() {
    for row in include_str!("fixtures/pools.jsonl").lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        let mut program = growing(serde_json::from_value(row["pool"].clone()).unwrap());
        let mut buffers = Vec::new();
        for request in row["requests"].as_array().unwrap().iter().map(|request| request.as_i64().unwrap()) {
            match u64::try_from(request) {
                Ok(size) => buffers.push(program.take(Bytes::new(size), 1)),
                Err(_) => program.demand.release(buffers[request.unsigned_abs() as usize - 1]),
            }
        }
        let (held, real) = (program.holds(), row["held"].as_u64().unwrap() >> 20);
        println!("{} {}: {held} MiB for {real} MiB", row["pool"], row["grid"]);
        assert!(held.abs_diff(real) * 200 <= real, "{} {}: {held} MiB for {real}", row["pool"], row["grid"]);
        assert!(program.total("card=h200").contains(Bytes::new(row["used"].as_u64().unwrap())));
    }
}

#[test]
fn each_pool_grows_by_its_own_segments() {
    let held = |framework, kib: u64, count| {
        let mut program = growing(framework);
        program.take(Bytes::new(kib << 10), count);
        program.holds()
    };
    assert_eq!(
        [held(Torch, 1, 1), held(Torch, 1025, 1), held(Torch, 7 << 10, 3), held(Torch, 11 << 10, 2)],
        [2, 20, 40, 24]
    );
    assert_eq!([held(Cupy, 3 << 10, 3), held(Amrex, 3 << 10, 3), held(Async, 3 << 10, 11)], [12, 16, 64]);
    // Regions of 128, 128 and 256 MiB.
    assert_eq!(held(Jax, 100 << 10, 3), 512);
}

#[test]
fn a_cache_that_is_given_back_is_no_need_but_it_blocks_a_request_from_outside() {
    for framework in [Cupy, Torch, Amrex] {
        let mut program = growing(framework);
        program.phase(&[30 * GIB]).phase(&[40 * GIB]);
        assert_eq!(program.need("capacity=80GiB"), [40 * GIB; 3], "{framework:?}");
        assert_eq!(program.outside(20 * GIB).need("capacity=80GiB")[..2], [40 * GIB, 90 * GIB]);
        // On a smaller card the first segment had to go.
        assert_eq!(program.need("capacity=64GiB")[1], 60 * GIB);
    }
}

#[test]
fn a_small_buffer_pins_a_large_segment_in_this_step_or_the_next() {
    let (small_first, large) = ([GIB, 55 * GIB], [50 * GIB]);
    for framework in [Cupy, Torch] {
        let now = usual(framework).phase(&large).phase(&small_first).need("capacity=80GiB");
        assert_eq!(now, [56 * GIB, 105 * GIB, 105 * GIB]);
        let next = usual(framework).phase(&[GIB, 30 * GIB, 30 * GIB]).phase(&[60 * GIB]).need("capacity=80GiB");
        assert_eq!(next, [61 * GIB, 61 * GIB, 90 * GIB]);
    }
    let mut expandable = Program::new(Pool { is_expandable: true, ..Pool::new(Torch) });
    assert!(expandable.phase(&large).phase(&small_first).need("capacity=80GiB")[2] < 56 * GIB + 128);
}

#[test]
fn the_top_allows_for_a_segment_that_is_kept_because_there_was_room_after_all() {
    let mut program = usual(Cupy);
    program.demand.take(program.item, Allocator::Plain, Size::Bounded(Span::mib(0, 1000, 2000)), 1);
    program.phase(&[30 * GIB]).take(Bytes::mib(50 * GIB), 1);
    program.take(Bytes::mib(GIB), 1);
    // With little outside the pool both segments fit, and the last buffer pins the first.
    let need = program.need(&format!("card=h200 capacity={}MiB", 80 * GIB + 1100));
    assert_eq!(need, [51 * GIB, 51 * GIB + 1000, 80 * GIB + 2000]);
}

#[test]
fn a_smaller_context_can_leave_that_room_too() {
    let mut program = usual(Cupy);
    let beside = usual(Cupy).total("card=a100-80gb");
    program.phase(&[30 * GIB]).take(Bytes::mib(50 * GIB), 1);
    program.take(Bytes::mib(GIB), 1);
    let need = program.need(&format!("card=a100-80gb capacity={}MiB", 80 * GIB + (beside.low().get() >> 20) + 8));
    assert_eq!(need, [51 * GIB, 51 * GIB, 80 * GIB]);
}

#[test]
fn only_the_top_lets_jax_grow_past_its_default_share() {
    let need = |pool| {
        let mut program = Program::new(pool);
        let first = program.take(Bytes::mib(30 * GIB), 1);
        program.take(Bytes::mib(GIB), 1);
        program.demand.release(first);
        program.take(Bytes::mib(40 * GIB), 1);
        program.need("capacity=80GiB")
    };
    assert_eq!(need(Pool::new(Jax)), [60 * GIB, 60 * GIB, 100 * GIB]);
    assert_eq!(need(Pool { fraction: Some(0.75), ..Pool::new(Jax) }), [60 * GIB; 3]);
}

#[test]
fn pytorch_leaves_a_rest_of_up_to_a_mebibyte_with_its_buffer() {
    let held = |kib: u64| {
        let mut program = usual(Torch);
        program.phase(&[40]);
        let [_, middle, last] = [10, 10, 20].map(|mib| program.take(Bytes::mib(mib), 1));
        program.demand.release(middle);
        program.take(Bytes::new(kib << 10), 1);
        program.demand.release(last);
        program.take(Bytes::mib(21), 1);
        program.holds()
    };
    // Only a rest that was split off joins the 20 MiB behind it.
    assert_eq!([held(9 << 10), held((9 << 10) - 1)], [40 + 22, 40]);
}

#[test]
fn ranks_that_share_a_card_may_give_nothing_back() {
    let entries = "array = [{ size = '10GiB', phase = 'setup' }, { size = '20GiB', phase = 'step' }]";
    for (keys, expected, high) in [("gpus=2", 20, 20), ("gpus=2 ranks_per_gpu=2", 40, 60)] {
        let estimate = estimate(&described(entries, &format!("pool=cupy {keys}")));
        let pooled =
            estimate.total.high() - ["context", "framework"].map(|id| line(&estimate, id).high()).into_iter().sum();
        let mpi = estimate.line("mpi").map_or(Bytes::ZERO, |mpi| mpi.high);
        let usual = estimate.total.expected() - line(&estimate, "context").expected();
        assert_eq!([usual, pooled - mpi].map(|size| size.get() >> 30), [expected, high], "{keys}");
    }
}

#[test]
fn a_pool_that_maps_pages_may_lose_two_for_each_live_buffer_once_one_is_freed() {
    for (pool, page) in [(Pool::new(Async), 32), (Pool { is_expandable: true, ..Pool::new(Torch) }, 20)] {
        let mut program = Program::new(pool);
        let [first, _] = [(); 2].map(|()| program.take(Bytes::mib(page), 1));
        assert_eq!(program.need(""), [2 * page; 3]);
        program.demand.release(first);
        program.take(Bytes::mib(page), 1);
        assert_eq!(program.need(""), [2 * page, 2 * page, 6 * page]);
    }
}

#[test]
fn each_pool_rounds_a_request_up_to_its_own_grain() {
    // JAX's regions double from 2 MiB until they hold 256.
    for (framework, held) in [(Cupy, 512), (Torch, 512), (Amrex, 16), (Jax, 510)] {
        let mut program = growing(framework);
        program.take(Bytes::new(1), 1 << 20);
        assert_eq!(program.holds(), held, "{framework:?}");
    }
}

#[test]
fn pytorch_keeps_small_buffers_in_segments_of_their_own() {
    let mut program = usual(Torch);
    program.take(Bytes::mib(2), 1);
    program.take(Bytes::mib(1), 1);
    assert_eq!(program.holds(), 20 + 2);
}

#[test]
fn a_share_taken_at_start_is_lost_to_all_else() {
    for framework in [Jax, Amrex] {
        assert_eq!(usual(framework).phase(&[GIB]).outside(GIB).need("capacity=80GiB"), [61 * GIB; 3]);
    }
    // What is left of the arena is too small for the second.
    assert_eq!(usual(Amrex).phase(&[40 * GIB, 30 * GIB]).need("capacity=80GiB"), [70 * GIB, 90 * GIB, 90 * GIB]);
}

#[test]
fn cupy_keeps_the_work_areas_of_sixteen_plans() {
    let after = |framework, batches: &[u64]| {
        let mut program = usual(framework);
        for &batch in batches {
            let plan = FftPlan::Cufft(Shape::new(&[75, 75, 200], batch, FftType::Z2Z).unwrap());
            let area = program.demand.take(program.item, Allocator::Framework, Size::WorkArea(vec![plan]), 1);
            program.demand.release(area);
        }
        program.need("cuda=13.0")[0]
    };
    let one = after(Cupy, &[100]);
    assert!(one > GIB);
    assert_eq!([after(Cupy, &[100, 100]), after(Torch, &[100, 99, 98])], [one; 2]);
    assert!(after(Cupy, &[100, 99, 98]) > 29 * one / 10);
    // The 16 largest, and one that is being made.
    let many = after(Cupy, &Vec::from_iter((61..=100).rev()));
    assert!(many.abs_diff((84..=100).sum::<u64>() * one / 100) < one / 10, "{many} {one}");
    let shuffled = after(Cupy, &Vec::from_iter((0..40).map(|step| 61 + step * 17 % 40)));
    assert!(shuffled > (85..=100).sum::<u64>() * one / 100, "{shuffled} {one}");
}

#[test]
fn a_count_is_priced_like_its_buffers_one_by_one() {
    let mut rng = fastrand::Rng::with_seed(7);
    for round in 0..200 {
        let framework = [Cupy, Torch, Jax][round % 3];
        let (mut together, mut singly, mut live) = (growing(framework), growing(framework), Vec::new());
        for _ in 0..10 {
            let bits = rng.u32(16..28);
            let (size, count) = (Bytes::new(rng.u64(1..1 << bits)), rng.u64(1..12));
            live.push((together.take(size, count), Vec::from_iter((0..count).map(|_| singly.take(size, 1)))));
            if rng.bool() {
                let (whole, each) = live.swap_remove(rng.usize(..live.len()));
                together.demand.release(whole);
                each.into_iter().for_each(|buffer| singly.demand.release(buffer));
            }
        }
        assert_eq!(together.need("capacity=2GiB")[..2], singly.need("capacity=2GiB")[..2], "round {round}");
    }
}

#[test]
fn no_count_is_too_large_to_price() {
    for framework in [Cupy, Torch, Jax, Amrex, Async] {
        for (size, count) in [(4096, 1 << 40), (u64::MAX, 1 << 20), (1 << 62, 9)] {
            let mut program = growing(framework);
            let first = program.take(Bytes::new(size), count);
            program.demand.release(first);
            program.take(Bytes::new(size / 2), count);
            assert!(program.total("").low() >= Bytes::new(size) * count, "{framework:?} {size}");
        }
    }
}

/// The changes to its pool's keys that make `plan` fit.
fn remedies(plan: &Plan) -> Vec<(String, String)> {
    let search = Search::new(plan, &Catalog::bundled(), None).unwrap();
    let advice = search.advice(&search.fewest_gpus()).into_iter().filter(|advice| {
        advice.after.estimate.verdict == Verdict::Fits
            && ["pool_fraction", "expandable_segments", "shared_work_area"].contains(&&*advice.change.set[0].0)
    });
    advice
        .map(|advice| {
            (advice.change.title, Script::default().write(&advice.after.plan, &advice.after.estimate).unwrap())
        })
        .collect()
}

fn is_exported(remedies: &[(String, String)], variable: &str) -> bool {
    remedies.iter().any(|(title, script)| title.contains(variable) && script.contains(&format!("export {variable}")))
}

/// A published run: the plan could be made only with preallocation off.
#[test]
fn a_transform_outside_jaxs_pool_has_only_what_the_pool_leaves() {
    let entries = "array = [{ size = '6GiB' }]\n\
                   fft = [{ transform = 'c2c', direction = 'forward', batch = 300, outside_pool = true }]";
    let on = |keys: &str| described(entries, &format!("capacity=15.74GiB cuda=12.8 card=h100-80gb {keys}"));
    let verdicts =
        ["pool=none", "pool=jax", "pool=jax pool_fraction=0", "pool=jax fft.0.outside_pool=false pool_fraction=0.85"];
    let verdicts = verdicts.map(|keys| estimate(&on(keys)).verdict);
    assert_eq!(verdicts, [Verdict::Fits, Verdict::DoesNotFit, Verdict::Fits, Verdict::Fits]);
    let remedies = remedies(&on("pool=jax"));
    assert!(is_exported(&remedies, "XLA_PYTHON_CLIENT_PREALLOCATE=false"), "{remedies:?}");
    assert!(is_exported(&remedies, "XLA_CLIENT_MEM_FRACTION=0."), "{remedies:?}");
}

#[test]
fn a_pools_limit_decides_on_a_card_with_room() {
    let on = |keys: &str| described("array = [{ size = '1GiB', count = 64 }]", keys);
    for pool in ["cupy", "torch", "jax"] {
        let outcome = |fraction: &str| estimate(&on(&format!("pool={pool} pool_fraction={fraction}")));
        assert_eq!(
            ["0.8", "0.82", "0.9"].map(|share| outcome(share).verdict),
            [Verdict::DoesNotFit, Verdict::Borderline, Verdict::Fits]
        );
        assert_eq!(risks(&outcome("0.82")), ["pool_limit"]);
        assert!(outcome("0.8").reason.unwrap().contains("needs 64.00 GiB"));
        assert_eq!(remedies(&on(&format!("pool={pool} pool_fraction=0.8"))).len(), 1, "{pool}");
    }
    let usual = estimate(&on("pool=jax"));
    assert_eq!((usual.verdict, risks(&usual)), (Verdict::Borderline, vec!["pool_limit"]));
    assert_eq!(estimate(&on("pool=amrex")).verdict, Verdict::Fits);
}

#[test]
fn what_a_pool_holds_is_told_from_what_the_run_needs() {
    let entries = "array = [{ size = '30GiB', phase = 'setup' }, { size = '40GiB', phase = 'step' }]";
    let estimate = estimate(&described(entries, "pool=cupy"));
    let pool = estimate.pool.unwrap();
    assert_eq!((estimate.verdict, pool.bytes, pool.holds), (Verdict::Fits, Bytes::mib(40 * GIB), Bytes::mib(70 * GIB)));
    assert_eq!(estimate.lines.iter().map(|line| line.bytes).sum::<Bytes>(), estimate.total.expected());
}

#[test]
fn advice_mends_fragmentation_and_a_full_plan_cache() {
    let entries = "array = [{ size = '50GiB', phase = 'setup' }, { size = '1GiB', phase = 'step' }, { size = '55GiB', phase = 'step' }]";
    let fragmented = described(entries, "pool=torch");
    assert_eq!(estimate(&fragmented).verdict, Verdict::Borderline);
    assert!(is_exported(&remedies(&fragmented), "PYTORCH_ALLOC_CONF"));

    let entries = "array = [{ size = '40GiB' }]\nfft = [{ batch = 2000 }, { batch = 1999 }]";
    let verdict = |pool: &str| estimate(&described(entries, &format!("cuda=13.0 pool={pool}"))).verdict;
    assert_eq!([verdict("cupy"), verdict("torch")], [Verdict::DoesNotFit, Verdict::Fits]);
    assert_eq!(remedies(&described(entries, "cuda=13.0 pool=cupy"))[0].0, "Turn off CuPy's plan cache");
}

#[test]
fn jax_takes_its_share_for_each_rank_on_a_card_and_amrex_divides_it() {
    let verdict = |pool: &str| estimate(&plan("64^3", "", &format!("gpus=2 ranks_per_gpu=2 pool={pool}"))).verdict;
    assert_eq!([verdict("jax"), verdict("amrex")], [Verdict::DoesNotFit, Verdict::Fits]);
}

#[test]
fn a_setting_that_the_pool_cannot_use_is_bad_input() {
    for (keys, key) in [
        ("pool_fraction=0.5", "pool_fraction"),
        ("pool=async pool_fraction=0.5", "pool_fraction"),
        ("pool=jax pool_fraction=75", "pool_fraction"),
        ("pool=cupy pool_fraction=0", "pool_fraction"),
        ("pool=jax expandable_segments=true", "expandable_segments"),
        ("pool=pytorch", "pool"),
    ] {
        let error = try_with(&plan("8^3", "", ""), keys).unwrap_err();
        assert!(error.to_string().contains(key), "{keys}: {error}");
    }
}
