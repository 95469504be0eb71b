//! The descriptions in `codes/` against recorded runs, published figures, and sizes worked out from each code's source.
//! With `--nocapture` it prints the figures that docs/accuracy.md gives.

use gridroom_model::{Bytes, Estimate, Plan, Verdict, workload::Shipped};
use serde_json::Value;

use crate::{accuracy::UNREPORTED, estimate, numbers, refusal, requested, risks, rows, with};

const GIB: f64 = (1u64 << 30) as f64;

/// The code's starter plan with `keys`.
fn plan(code: &str, keys: &str) -> Plan {
    with(&Plan::from_toml(&Shipped::named(code).unwrap().starter()).unwrap(), keys)
}

fn priced(code: &str, keys: &str) -> Estimate {
    estimate(&plan(code, &format!("cuda=13.0 {keys}")))
}

fn sum(estimate: &Estimate, lines: &[&str]) -> u64 {
    lines.iter().map(|line| requested(estimate, line)).sum()
}

/// The lines that are the description's own arrays, whose names start with a capital.
fn arrays(estimate: &Estimate) -> u64 {
    let own = estimate.lines.iter().filter(|line| line.id.starts_with(char::is_uppercase));
    own.map(|line| line.requested.get()).sum()
}

/// Each recorded run of `code`, with the keys for its grid and card.
fn recorded(code: &str, count: usize) -> Vec<(Value, String)> {
    let runs = rows(include_str!("fixtures/codes-h200.jsonl")).into_iter().filter(|run| run["code"] == code);
    let with_keys = |run: Value| {
        let grid: Vec<_> = numbers(&run["grid"]).iter().map(u64::to_string).collect();
        (run, format!("card=h200 grid={}", grid.join("x")))
    };
    let runs: Vec<_> = runs.map(with_keys).collect();
    assert_eq!(runs.len(), count);
    runs
}

/// How many percent the expected total is above a run's peak, which the range must reach. No run had CUDA-aware MPI.
#[track_caller]
fn error(estimate: &Estimate, run: &Value) -> f64 {
    let used = Bytes::new(run["used"].as_u64().unwrap()) + UNREPORTED;
    let (mpi, most_mpi) = estimate.line("mpi").map_or_else(Default::default, |line| (line.bytes, line.high));
    assert!(estimate.total.low() <= used && used <= estimate.total.high() - most_mpi, "{run}: {:?}", estimate.total);
    let error = 100.0 * ((estimate.total.expected() - mpi).in_gib() / used.in_gib() - 1.0);
    println!("{run}: {error:+.1}%");
    error
}

#[test]
fn each_starter_fits_and_is_the_file_itself() {
    for code in Shipped::all() {
        let (named, file) = (estimate(&plan(code.name, "")), estimate(&Plan::from_toml(code.formulas).unwrap()));
        assert_eq!((named.verdict, named.total), (Verdict::Fits, file.total), "{}", code.name);
        assert!(code.about().to_lowercase().contains("compared with"), "{}", code.name);
        assert!(include_str!("../../../docs/codes.md").contains(&format!("| `{}` |", code.name)), "{}", code.name);
    }
}

#[test]
fn what_is_refused_or_not_counted_never_fits() {
    for (code, keys, rule) in [
        ("fluidx3d", "gpus=3 domains_x=2 domains_y=1", "domains"),
        ("fluidx3d", "gpus=2 domains_x=2 domains_y=2", "domains"),
        ("fluidx3d", "velocities=9", "d2q9"),
        ("cans", "rows=3", "rows"),
        ("cans", "rows=32", "rows"),
        ("cans", "grid=64x8x64 rows=16", "empty_pencil"),
        ("cans", "dtdma=true pencil_axis=3", "dtdma_pencils"),
        ("cudecomp", "grid=4x64x64 rows=4 transform=r2c", "empty_pencil"),
        ("2decomp", "grid=64x64x2 rows=1", "empty_pencil"),
        ("oceananigans", "gpus=3", "uneven_y"),
        ("spectral", "gpus=2", "one_gpu"),
    ] {
        assert_eq!(refusal(&plan(code, keys)), Some(rule), "{code} {keys}");
    }
    for (code, keys, risk) in [
        ("fluidx3d", "gpus=8", "one_node"),
        ("cans", "other_library=true", "other_library"),
        ("cans", "grid=2048x1024x1024 gpus=1", "large_pencil"),
        ("heffte", "other_plan=true", "other_plan"),
        ("heffte", "grid=1024x1024x1", "thin_grid"),
        ("cudecomp", "halos=true", "halos"),
        ("2decomp", "gpus=1 precision=single transform=r2c", "large_pencil"),
        ("oceananigans", "other_model=true", "other_model"),
        ("oceananigans", "stretched=true gpus=2", "stretched_on_several"),
        ("warpx", "other_physics=true", "other_physics"),
    ] {
        assert!(risks(&plan(code, keys)).contains(&risk.into()), "{code} {keys}");
    }
}

#[test]
fn a_flag_for_what_is_not_counted_is_assumed_and_stays_out_of_the_verdicts_line() {
    let estimate = priced("heffte", "card=h100-80gb grid=256^3");
    assert_eq!(estimate.verdict_line(), "Fits");
    assert!(estimate.assumed().unwrap().contains("other_plan = false"));
}

#[test]
fn a_code_that_has_an_amd_build_is_not_said_to_need_cuda() {
    let reason = estimate(&plan("heffte", "card=mi250x")).reason.unwrap();
    assert!(reason.starts_with("heFFTe is described for CUDA only"), "{reason}");
}

#[test]
fn half_precision_makes_no_code_smaller() {
    for code in Shipped::all() {
        let [half, single] = ["half", "single"].map(|name| priced(code.name, &format!("grid=256^3 precision={name}")));
        assert!(half.verdict == Verdict::Unsupported || half.total == single.total, "{}", code.name);
    }
}

#[test]
fn an_unset_process_grid_covers_each_that_could_be_set() {
    let most = |code, keys: String| priced(code, &keys).total.high();
    for grid in ["1000x700x900", "513x2050x301"] {
        for (code, keys) in [("cans", "periodic_z=true backend=mpi"), ("cudecomp", "transform=r2c backend=mpi")] {
            let unset = most(code, format!("grid={grid} gpus=24 {keys}"));
            for rows in [1, 2, 3, 4, 6, 8, 12, 24] {
                let set = priced(code, &format!("grid={grid} gpus=24 rows={rows} {keys}"));
                // `uncertainty` is a share of the expected arrays, which grow a little too.
                assert!(set.total.high() <= unset.scale(101, 100), "{code} {grid} {rows}");
            }
        }
        let unset = most("fluidx3d", format!("grid={grid} gpus=4"));
        for (x, y) in [(1, 1), (1, 2), (1, 4), (2, 1), (2, 2), (4, 1)] {
            let set = priced("fluidx3d", &format!("grid={grid} gpus=4 domains_x={x} domains_y={y}"));
            assert!(set.total.expected() <= unset, "{grid} {x} {y}");
        }
        let squarest = priced("2decomp", &format!("grid={grid} gpus=72 rows=8"));
        assert!(squarest.total.high() <= most("2decomp", format!("grid={grid} gpus=72")), "{grid}");
    }
}

#[test]
fn fluidx3d_has_its_published_bytes_per_cell_and_largest_grids() {
    for (velocities, fp32, fp16) in [(9, 53, 35), (15, 77, 47), (19, 93, 55), (27, 125, 71)] {
        for (storage, bytes) in [("fp32", fp32), ("fp16", fp16)] {
            let estimate = priced("fluidx3d", &format!("grid=100x100x1 velocities={velocities} storage={storage}"));
            assert_eq!(arrays(&estimate), bytes * 10_000, "{velocities} {storage}");
        }
    }
    // The README's "80 GB" is 80,000 MiB, and its sides are even.
    for (storage, side) in [("fp16", 1150), ("fp32", 966)] {
        let mib = |side| arrays(&priced("fluidx3d", &format!("grid={side}^3 storage={storage}"))) >> 20;
        assert!(mib(side) <= 80_000 && mib(side + 2) > 80_000, "{storage}");
    }
    let verdict = |side| priced("fluidx3d", &format!("grid={side}^3")).verdict;
    assert_eq!([1126, 1127, 1150].map(verdict), [Verdict::Fits, Verdict::Borderline, Verdict::Borderline]);

    let host = |size| priced("fluidx3d", &format!("grid=1024^3 gpus_per_node=1 host_memory={size}")).verdict;
    assert_eq!(["16GiB", "32GiB"].map(host), [Verdict::DoesNotFit, Verdict::Fits]);

    let all = "force_field=true surface=true temperature=true particles=10";
    let split = priced("fluidx3d", &format!("grid=101x60x40 gpus=4 domains_x=2 domains_y=1 {all}"));
    assert_eq!(arrays(&split), 52 * 60 * 22 * (55 + 12 + 12 + 18) + 2 * 17 * 52 * 60 + 120);
}

#[test]
fn cans_is_its_own_estimate_less_three_arrays_that_share_the_solvers_buffers() {
    let keys = "grid=576x1536x3072 gpus=16 rows=4 backend=mpi";
    let channel = priced("cans", &format!("{keys} periodic_z=false"));
    let (interior, [x, y, z]) =
        (8 * 576 * 384 * 768, [8 * 578 * 386 * 768, 8 * 146 * 1538 * 768, 8 * 146 * 386 * 3072]);
    assert_eq!(requested(&channel, "Velocity, pressure and scalars"), 5 * 8 * 578 * 386 * 770);
    assert_eq!(requested(&channel, "Runge-Kutta terms"), 3 * interior);
    assert_eq!(requested(&channel, "Solver buffers"), 2 * z.max(x));
    assert_eq!(sum(&channel, &["Workspace, first part", "Workspace, second part"]), y + z);

    let (ours, shared) = (arrays(&channel) as f64 / GIB, 3.0 * interior as f64 / GIB);
    println!("cans: {ours:.2} GiB, {:+.1}% from its own 19.0; {shared:.2} GiB are shared", 100.0 * (ours / 19.0 - 1.0));
    assert!(((ours + shared) / 19.0 - 1.0).abs() < 0.02);

    let full = priced("cans", &format!("{keys} periodic_z=true scalars=2 implicit_diffusion=true"));
    assert_eq!(sum(&full, &["Runge-Kutta terms", "Tridiagonal scratch"]), (5 + 4 + 1) * interior);
}

#[test]
fn heffte_runs_are_in_range() {
    for (run, keys) in recorded("heffte", 12) {
        let boxes = run["boxes"].as_str().unwrap();
        let keys = format!("{keys} gpus={} transform=r2c workspaces=2 boxes={boxes}", run["ranks"]);
        let estimate = priced("heffte", &keys);
        assert!(error(&estimate, &run).abs() < 0.5, "{keys}");
        for (line, key, count) in [("Input", "input", 1), ("Output", "output", 1), ("Workspace", "workspace", 2)] {
            let (line, real) = (estimate.line(line).unwrap(), count * run[key].as_u64().unwrap());
            assert!(line.requested.get().abs_diff(real) * 25 < real && real <= line.high.get(), "{keys}: {key}");
        }
    }
}

#[test]
fn heffte_needs_three_boxes_for_complex_pencils_and_half_a_box_more_for_bricks() {
    for (keys, halves) in [("gpus=8 boxes=pencils", 6), ("gpus=8 boxes=bricks", 7), ("gpus=1", 2 * 8)] {
        let estimate = priced("heffte", &format!("grid=256^3 transform=c2c {keys}"));
        assert_eq!(requested(&estimate, "Workspace"), halves * 8 * 128 * 128 * 128, "{keys}");
    }
}

#[test]
fn cudecomp_has_the_workspace_of_its_own_query() {
    // On 2 x 3 ranks the largest pencils of 101 x 70 x 50 have 60,095, 60,690 and 61,200 points.
    let keys = "grid=101x70x50 gpus=6 rows=2 transform=c2c";
    let (mpi, workspace) = (priced("cudecomp", &format!("{keys} backend=mpi")), 16 * (61_248 + 60_690));
    assert_eq!(sum(&mpi, &["Fields", "Workspace"]), 2 * 16 * 61_200 + workspace);
    let nvshmem = priced("cudecomp", &format!("{keys} backend=nvshmem"));
    assert_eq!(requested(&nvshmem, "Workspace in NVSHMEM's heap"), workspace);
    assert!(mpi.line("nccl").is_none() && priced("cudecomp", &format!("{keys} backend=nccl")).line("nccl").is_some());
}

#[test]
fn twodecomp_has_complex_transpose_buffers_for_real_data() {
    // The last of 2 x 3 ranks has the largest pencils.
    let keys = "grid=128x64x32 gpus=6 rows=2";
    let (buffers, [x, y, z]) = (2 * 128 * 32 * 11, [65 * 32 * 11, 64 * 64 * 11, 33 * 22 * 32]);
    let real = priced("2decomp", &format!("{keys} transform=r2c"));
    assert_eq!(arrays(&real), 8 * 128 * 32 * 11 + 16 * (buffers + x + y + 2 * z));
    let complex = priced("2decomp", &format!("{keys} transform=c2c overwrite=true"));
    assert_eq!(arrays(&complex), 16 * (128 * 32 * 11 + buffers + x + y + 64 * 22 * 32));

    // 1,031 is a prime, so its plans need a work area, and a single-precision build takes that twice.
    let single = priced("2decomp", "grid=1031x64x64 gpus=1 transform=c2c precision=single");
    let ffts = "fft = [{ transform = 'c2c', axes = 1, space = 'work' }, { axes = 1, space = 'work' }]";
    let one = format!("workload = 'custom'\ngrid = [4096, 1031]\n{ffts}");
    let one = estimate(&with(&Plan::from_toml(&one).unwrap(), "cuda=13.0 precision=single"));
    assert!(requested(&one, "fft_work") > 0);
    assert_eq!(requested(&single, "fft_work"), 2 * requested(&one, "fft_work"));
}

#[test]
fn the_transpose_libraries_have_the_sizes_that_their_own_code_gives() {
    let rows = rows(include_str!("fixtures/library-queries.jsonl"));
    assert_eq!(rows.len(), 40);
    for row in rows {
        let estimate = priced(row["code"].as_str().unwrap(), row["keys"].as_str().unwrap());
        assert_eq!(arrays(&estimate), row["bytes"], "{row}");
    }
}

#[test]
fn oceananigans_has_the_fields_of_its_model_and_fits_the_manuals_grid() {
    let (grid, points) = ("grid=100x60x40", 100 * 60 * 40);
    let periodic = priced("oceananigans", &format!("{grid} bounded=0 tracers=0"));
    assert_eq!(arrays(&periodic), 10 * 8 * 106 * 66 * 46 + 16 * points);
    let layer = priced("oceananigans", &format!("{grid} bounded=1 stretched=true closure=amd halo=5"));
    assert_eq!(arrays(&layer), (15 + 2 + 3) * 8 * 110 * 70 * 51 + (2 * 16 + 2 * 8) * points);
    let split = priced("oceananigans", &format!("{grid} bounded=1 gpus=4"));
    assert_eq!(arrays(&split), 17 * 8 * (31 + 4 * 3) * 66 * 47 + 6 * 16 * points / 4);

    // 464³ is the manual's 100 million points.
    let on_v100 = |side| priced("oceananigans", &format!("grid={side}^3 bounded=1 card=v100-32gb cuda=12.8")).verdict;
    assert_eq!([464, 504, 512].map(on_v100), [Verdict::Fits, Verdict::Fits, Verdict::Borderline]);
}

#[test]
fn warpx_has_guard_cells_around_each_box_and_64_bytes_for_a_particle() {
    // 16 boxes on 3 GPUs leave the fullest 6.
    let keys = "grid=128x128x256 gpus=3 shape=3 per_cell=8 pml=false";
    let estimate = priced("warpx", keys);
    assert_eq!(requested(&estimate, "E and B"), 6 * 6 * 8 * 73 * 73 * 73);
    assert_eq!(requested(&estimate, "Current"), 3 * 6 * 8 * 75 * 75 * 75);
    assert_eq!(requested(&estimate, "Particles"), 6 * 64 * 64 * 64 * 8 * 64);
    let single = priced("warpx", &format!("{keys} precision=single"));
    assert_eq!(requested(&single, "Particles"), 6 * 64 * 64 * 64 * 8 * 36);
    assert!(estimate.total.expected().in_gib() > 0.75 * 79.0, "the arena takes its share at start");
}

#[test]
fn an_examples_particles_are_not_taken_for_a_plan_that_gives_none() {
    assert_eq!(risks(&crate::plan("warpx", "")), ["no_particles"]);
}

#[test]
fn spectral_has_the_recorded_peaks_and_its_range_holds_what_the_pool_cached() {
    let file = Plan::from_toml(Shipped::named("spectral").unwrap().formulas).unwrap();
    for (run, keys) in recorded("spectral", 14) {
        let pool = run["pool"].as_str().unwrap();
        let error = error(&estimate(&with(&file, &format!("{keys} cuda=13.0 pool={pool}"))), &run);
        assert!(error.abs() < if pool == "none" { 0.1 } else { 16.0 }, "{run}");
    }
}
