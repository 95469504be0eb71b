use gridroom_model::{Bytes, Evidence, Plan, Verdict};

use crate::{assert_says, estimate, numbers, plan, refusal, requested, risks, rows, with};

fn own(grid: &str, fields: &str) -> Plan {
    Plan::from_toml(&format!("workload = 'hila'\ngrid = {grid}\nfield = [{fields}]")).unwrap()
}

#[test]
fn layouts_equal_the_real_codes() {
    let rows = rows(include_str!("fixtures/hila-layouts.jsonl"));
    assert_eq!(rows.len(), 80);
    for row in rows {
        let plan = with(&own(&row["size"].to_string(), "{ element = 'real' }"), &format!("gpus={}", row["ranks"]));
        assert_eq!(refusal(&plan), row["error"].as_str(), "{row}");
        if row["error"].is_string() {
            continue;
        }
        let periodic = estimate(&plan);
        assert_eq!(periodic.layout.process_grid, numbers(&row["divisions"]), "{row}");
        assert_eq!(periodic.layout.local, numbers(&row["largest"]), "{row}");
        if let Some(halo) = row["halo_sites"].as_u64() {
            let special = estimate(&with(&plan, "special_boundaries=true"));
            assert_eq!(requested(&periodic, "fields") / 8, row["alloc_sites"], "{row}");
            assert_eq!(requested(&special, "fields") / 8, row["alloc_sites_special_bc"], "{row}");
            assert_eq!(requested(&periodic, "messages"), 2 * halo * 8, "{row}");
        }
    }
}

#[test]
fn pools_are_within_one_percent_of_the_real_applications() {
    let mut worst = 0f64;
    for row in rows(include_str!("fixtures/hila-h100.jsonl")) {
        let estimate = estimate(&plan("hila", row["keys"].as_str().unwrap()));
        let ids = ["fields", "flow", "messages", "tables", "rng", "fft_buffers"];
        let planned: u64 = ids.iter().filter_map(|id| estimate.line(id)).map(|line| line.requested.get()).sum();
        // The one work area that was not zero.
        let work = if row["keys"].as_str().unwrap().contains("4099") { 70_778_880 } else { 0 };
        let error = ((planned + work) as f64 / row["pool_bytes"].as_f64().unwrap() - 1.0).abs();
        assert!(error < 0.01, "{row}: {planned}");
        worst = worst.max(error);
    }
    println!("HILA's pool: worst error {:.2}%", 100.0 * worst);
}

#[test]
fn elements_have_hilas_sizes() {
    for (field, bytes) in [
        ("element = 'complex', components = 9", 144),
        ("element = 'su', gauge = true", 576),
        ("element = 'su2', precision = 'single'", 16),
        ("element = 'algebra'", 64),
        ("element = 'su2_algebra', count = 2", 48),
        ("element = 'wilson_vector'", 192),
        ("element = 'coordinate'", 16),
    ] {
        assert_eq!(requested(&estimate(&own("'32^4'", &format!("{{ {field} }}"))), "fields"), bytes << 20, "{field}");
    }
}

#[test]
fn the_pool_keeps_temporaries_that_never_coexist() {
    let plan = own(
        "'256^3'",
        "{ components = 8, phase = 'a' }, { components = 3, phase = 'b' }, { components = 5, phase = 'c' }",
    );
    let [pool, stream, plain] = ["pool", "async", "plain"]
        .map(|allocator| estimate(&with(&plan, &format!("allocator={allocator}"))).total.expected());
    // The block of 8 serves the 5, and is too large for the 3.
    assert_eq!(pool - plain, Bytes::mib(3 * 128));
    assert!(stream.distance(plain) <= Bytes::mib(32));
}

#[test]
fn build_options_change_their_lines() {
    let line = |keys: &str, id| requested(&estimate(&plan("hila", &format!("application=hila_example {keys}"))), id);
    let sites = 64 * 64 * 64;
    assert_eq!(["", "rng_blocks=0", "rng_blocks=-1"].map(|keys| line(keys, "rng")), [393_216, 48 * sites, 0]);
    assert_eq!(["", "special_boundaries=true"].map(|keys| line(keys, "tables")), [36 * sites, 60 * sites]);
    assert_eq!(line("gpus=4 partitions=4", "fields"), line("", "fields"));
}

#[test]
fn limits_and_unknowns_are_refused() {
    for (keys, rule) in [
        ("", "fields_unknown"),
        ("application=hila_example grid=2048x1024x1024", "sites_int32_overflow"),
        ("application=suN_gauge grid=256^4 gpus=4 colours=5", "message_int32_overflow"),
        ("application=suN_hmc grid=8^4 hmc_action=2", "action_unknown"),
        ("application=hila_example gpus=3 partitions=2", "partitions_not_dividing"),
    ] {
        assert_eq!(refusal(&plan("hila", keys)), Some(rule), "{keys}");
    }
}

#[test]
fn uneven_ffts_and_wrapping_indices_are_risks() {
    let risks = |keys: &str| risks(&plan("hila", &format!("application=hila_example {keys}")));
    assert_eq!([risks("grid=250x200x190 gpus=3"), risks("grid=256^3 gpus=5")], [["uneven_fft"]; 2]);
    assert_eq!(risks("grid=240x180x210 gpus=3"), [""; 0]);
    assert_eq!(risks("grid=640^3"), ["index_overflow"]);
}

#[test]
fn on_an_amd_card_only_its_own_arrays_are_exact() {
    let estimate = estimate(&plan("hila", "application=suN_gauge grid=32^4 card=mi250x"));
    assert_eq!(estimate.verdict, Verdict::Fits);
    assert_eq!(
        ["fields", "context"].map(|id| estimate.line(id).unwrap().evidence),
        [Evidence::Exact, Evidence::Bounded]
    );
}

#[test]
fn the_heat_bath_applications_with_a_flow_are_told_apart_and_counted() {
    let file = "lattice size 32, 32, 32, 32\nupdates in trajectory 4\noverrelax steps 2\ngflow lambda step 0.2\n";
    for (rest, name, site) in [
        ("gflow freq 0", "suN_gauge_gf", 6 * 144 + 16 * 8),
        ("gflow freq 5", "suN_gauge_gf", 21 * 144 + 12 * 64 + 17 * 8),
        ("gflow freq 5\nnumber of csflows 2", "suN_gauge_csf", 21 * 144 + 20 * 64 + 8),
    ] {
        let plan = gridroom_model::input::read(&format!("{file}{rest}\n")).unwrap().plan;
        let estimate = estimate(&plan);
        let fields: u64 = ["fields", "flow"].iter().filter_map(|id| Some(estimate.line(id)?.requested.get())).sum();
        assert_eq!((plan.keys()["application"].as_str(), fields), (Some(name), site << 20));
        assert_eq!(estimate.line("uncounted").unwrap().high.get(), (4 * 144) << 20);
    }
}

#[test]
fn applications_that_were_only_read_say_so_and_have_a_range() {
    let surface = "delta beta fraction 0\noverrelax steps 4\nupdates in trajectory 1\npolyakov potential off\nupdates/profile meas off";
    for (keys, name, site, uncounted) in [
        (surface, "suN_gauge_surface", 7 * 256 + 3 * 4, 4 * 256),
        ("metropolis updates 10\nplaq shift updates 0\nn static pairs 0", "z_link_model", 56 * 8 + 20 * 4, 16 * 8),
    ] {
        let plan = gridroom_model::input::read(&format!("lattice size 32, 32, 32, 32\n{keys}\n")).unwrap().plan;
        let estimate = estimate(&plan);
        assert_eq!((plan.keys()["application"].as_str(), requested(&estimate, "fields")), (Some(name), site << 20));
        assert_eq!(estimate.line("uncounted").unwrap().high.get(), uncounted << 20);
        assert_says(&estimate.notes, &[name, "never compared with a run"]);
    }
}

#[test]
fn the_benchmarks_tests_add_up_in_the_pool_and_not_without_it() {
    let total =
        |keys: &str| estimate(&plan("hila", &format!("application=benchmark grid=256^3 {keys}"))).total.expected();
    // One real, two 3 x 3 matrices, and three complex fields with the FFT's three buffers, at 16 MiB a byte.
    assert_eq!(total("") - total("allocator=plain"), Bytes::mib(16 * (8 + 2 * 144 + 6 * 16)));

    let check = estimate(&plan("hila", "application=hila_healthcheck"));
    assert_eq!(requested(&check, "tables"), 60 * 64 * 64 * 64, "its Makefile turns special boundaries on");
}
