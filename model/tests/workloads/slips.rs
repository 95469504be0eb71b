//! A slip must not become "fits": it gets a right figure, a risk or an error.

use gridroom_model::{Bytes, Catalog, Link, Plan, Verdict, input, risk};

use crate::{estimate, plan, requested, risks, try_with, with};

const CHANNEL: &str = include_str!("../../examples/x3d2-channel.x3d");

fn custom(keys: &str) -> Plan {
    Plan::from_toml(&format!("workload = 'custom'\ngrid = '256^3'\ncard = 'h100-80gb'\n{keys}")).unwrap()
}

fn channel(from: &str, to: &str) -> Plan {
    assert!(CHANNEL.contains(from), "{from}");
    input::read(&CHANNEL.replacen(from, to, 1)).unwrap().plan
}

#[test]
fn data_that_no_array_holds_gets_a_line() {
    let priced = |entries: &str, keys: &str| estimate(&with(&custom(entries), keys));
    let alone = priced("fft = [{ transform = 'c2c' }]", "grid=2048^3");
    assert_eq!((alone.verdict, requested(&alone, "unlisted_data")), (Verdict::DoesNotFit, 128 << 30));

    let one = "array = [{ kind = 'complex' }]\nfft = [{ transform = 'c2c' }]";
    assert_eq!(requested(&priced(one, "grid=1024^3 fft.0.batch=8"), "unlisted_data"), 7 * (16 << 30));
    assert_eq!(requested(&priced(one, "grid=1024^3 fft.0.in_place=false"), "unlisted_data"), 16 << 30);
    assert_eq!(priced(one, "grid=1024^3 fft.0.batch=8 array.0.count=8").line("unlisted_data"), None);
    let apart = priced(one, "grid=1024^3 array.0.phase=start fft.0.phase=end");
    assert_eq!(apart.total, priced(one, "grid=1024^3").total, "the array is gone when the transform runs");
}

#[test]
fn what_may_be_a_slip_is_a_risk_that_a_key_settles() {
    let phases = "array = [{ phase = 'solve' }, { phase = 'sovle' }]";
    for (plan, id, settles, value) in [
        (custom(""), "no_entries", "array", None),
        (custom("[[array]]\nsize = 40"), "bare_size", "array.0.size", Some("40B")),
        (custom("[[array]]\nsize = '4095'"), "bare_size", "array.0.size", Some("4096")),
        (custom(phases), "phase_slip", "phases", Some("solve,sovle")),
        (custom("gpus = 4\n[[fft]]"), "fft_kind", "fft.0.library", Some("cufft")),
        (with(&custom("[[array]]"), "grid=2048^1"), "short_line", "grid", Some("512^3")),
        (plan("feat3", "grid=2048^1"), "short_line", "grid", Some("128^3")),
        (plan("x3d2", "poisson_solver_type=CG"), "cg_stub", "poisson_solver_type", Some("FFT")),
        (channel("'channel'", "'foil'"), "unknown_case", "flow_case_name", Some("channel")),
        (channel("n_output", "ghost_cells = 2, n_output"), "unknown_key", "unknown_keys", Some("")),
        (channel("'top-bottom'", "'both-ends'"), "unknown_key", "unknown_keys", Some("")),
        (channel("'vorticity'", "'Vorticity'"), "ignored_input", "ignored_keys", Some("")),
        (channel("n_output = ", "dt = 1/2000, n_species = 9, n_output = "), "ignored_input", "ignored_keys", Some("")),
    ] {
        let found = estimate(&plan);
        let said: Vec<_> = found.risks.iter().map(|risk| (&*risk.id, risk.settles.as_deref())).collect();
        assert_eq!((found.verdict, said), (Verdict::Borderline, vec![(id, Some(settles))]));
        if let Some(value) = value {
            assert_eq!(estimate(&plan.with([(settles, value)]).unwrap()).verdict, Verdict::Fits, "{id}");
        }
        let accepted = estimate(&with(&plan, &format!("accept={id}")));
        assert_eq!((accepted.verdict, accepted.total), (Verdict::Fits, found.total), "{id}");
        assert!(accepted.verdict_line().ends_with(&format!("accepting {id}")), "{}", accepted.verdict_line());

        let link = Link::new(&plan, &found).url("http://host").unwrap();
        assert_eq!(risks(&Link::parse(&link).unwrap().open(&Catalog::bundled()).unwrap().plan), [id]);
    }
}

#[test]
fn what_is_plainly_meant_is_no_risk() {
    for plan in [
        custom("array = [{ phase = 'stage1' }, { phase = 'stage2' }]"),
        custom("[[fft]]"),
        custom("gpus = 4\n[[fft]]\naxes = 2"),
        custom("gpus = 4\n[[fft]]\nstaged = true"),
        with(&custom("[[fft]]\nbatch = 1000"), "grid=2048^1"),
        with(&custom("[[array]]\nsize = '2GiB'"), "grid=1^1"),
        channel("n_output", "time_intg = 'AB2', n_output"),
    ] {
        assert_eq!(estimate(&plan).verdict, Verdict::Fits, "{}", plan.to_toml());
    }
}

#[test]
fn listed_phases_make_any_other_an_error() {
    for (workload, list) in [("custom", "array"), ("hila", "field")] {
        let text =
            format!("workload = '{workload}'\ngrid = '64^3'\n{list} = [{{ phase = 'solve' }}, {{ phase = 'sovle' }}]");
        let plan = Plan::from_toml(&text).unwrap();
        assert_eq!(risks(&plan), ["phase_slip"]);
        let error = try_with(&plan, "phases=solve").unwrap_err();
        assert!(error.message.contains("did you mean `solve`"), "{error}");
        assert_eq!(error.key, Some(format!("{list}.1.phase")));
    }
}

#[test]
fn a_typed_slip_is_bad_input_with_what_was_meant() {
    for (workload, keys, meant) in [
        ("custom", "grid=2048", "`2048^3`"),
        ("feat3", "grid=2048", "`2048^3`"),
        ("custom", "grid=3*2048", "`2048^3`"),
        ("x3d2", "flow_case_name=tvg", "`tgv`"),
        ("x3d2", "accept=thin_slab", "`thin_slabs`"),
    ] {
        let error = try_with(&plan(workload, ""), keys).unwrap_err();
        assert!(error.message.contains(meant), "{error}");
    }
    let error = Plan::from_toml("workload = 'x3d2'\ngrid = '64^3'\naccept = ['thin_slab']").unwrap_err();
    assert_eq!((error.key.as_deref(), error.line), (Some("accept"), Some(3)));
    // A stored plan still opens.
    assert_eq!(
        risks(&Plan::from_toml("workload = 'x3d2'\ngrid = '64^3'\nflow_case_name = 'tvg'").unwrap()),
        ["unknown_case"]
    );
}

#[test]
fn an_input_that_is_known_to_stop_x3d2_is_unsupported() {
    for (from, to, cause) in
        [("&channel_nml", "&cylinder_nml", "&channel_nml"), ("flow_case_name", "!", "flow_case_name")]
    {
        let estimate = estimate(&channel(from, to));
        assert_eq!((estimate.verdict, estimate.total.high()), (Verdict::Unsupported, Bytes::ZERO));
        assert!(estimate.reason.unwrap().contains(cause));
    }
}

#[test]
fn a_key_that_hila_meets_twice_is_a_risk() {
    let text = format!("{}\nlattice size 8, 8, 8, 8", include_str!("../../examples/hila-hmc.parameters"));
    assert_eq!(risks(&input::read(&text).unwrap().plan), ["ignored_input"]);
}

#[test]
fn the_docs_list_every_risk() {
    let page = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/planning.md")).unwrap();
    let missing: Vec<_> = risk::IDS.iter().filter(|id| !page.contains(&format!("`{id}`"))).collect();
    assert!(missing.is_empty(), "{missing:?}");
}

#[test]
fn a_count_that_overflows_is_not_given_as_a_number() {
    let error = "100000^4".parse::<gridroom_model::Grid>().unwrap_err();
    assert_eq!(error.message, "the number of points is above the limit of 1125899906842624");
}
