//! Plans that could be taken for a smaller run than their author meant.

use gridroom_model::{Catalog, InputError, Loaded, Plan, Verdict, input};

use crate::{assert_says, estimate, plan, requested, risks, try_with, with};

fn read(keys: &str) -> Result<Plan, InputError> {
    Plan::from_toml(&format!("workload = 'custom'\ngrid = '256^3'\n{keys}"))
}

fn custom(keys: &str) -> Plan {
    read(keys).unwrap()
}

fn loaded(plan: Plan, changes: &[(&str, &str)]) -> Result<Loaded, InputError> {
    Loaded::new(plan, Catalog::bundled()).with(changes.iter().copied())
}

#[test]
fn only_an_entry_on_the_card_counts_as_one() {
    for keys in [
        "pool = 'cupy'",
        "array = [{ memory = 'host' }]",
        "pool = 'torch'\narray = [{ size = 0 }, { bytes_per_point = 0 }, { particles = 0 }]",
    ] {
        assert_eq!(risks(&custom(keys)), ["no_entries"], "{keys}");
    }
    for keys in ["pool = 'cupy'\n[[array]]", "array = [{ size = 0, high = '1GiB' }]", "[[fft]]"] {
        assert_eq!(estimate(&custom(keys)).verdict, Verdict::Fits, "{keys}");
    }
}

#[test]
fn a_plans_limits_go_only_with_a_real_move_and_that_is_said() {
    let limited =
        |machine| custom(&format!("{machine}\ncapacity = '30GiB'\nhost_memory = '60GiB'\n[[array]]\nsize = '40GiB'"));
    for (machine, change) in
        [("cluster = 'leonardo'", ("cluster", "Leonardo")), ("card = 'H100-80GB'", ("card", "h100-80gb"))]
    {
        let again = loaded(limited(machine), &[change]).unwrap();
        assert_eq!(again.plan.run, limited(machine).run);
        assert_eq!((again.estimate().unwrap().verdict, again.warnings), (Verdict::DoesNotFit, vec![]));
    }
    let moved = loaded(limited("cluster = 'leonardo'"), &[("cluster", "alps")]).unwrap().estimate().unwrap();
    assert_eq!(moved.verdict, Verdict::Fits);
    assert_says(&moved.warnings, &["`capacity` of 30GiB", "dropped"]);
    assert_says(&moved.warnings, &["`host_memory` of 60GiB", "dropped"]);
}

#[test]
fn a_flow_case_without_boundaries_covers_its_usual_walls() {
    let x3d2 = |keys: &str| plan("x3d2", &format!("cuda=13.0 card=h100-80gb {keys}"));
    for (case, walls) in [
        ("channel", "BC_y=dirichlet stretching=top-bottom"),
        ("cylinder", "BC_x=dirichlet"),
        ("wind_turbine x3d2_version=latest", "BC_x=dirichlet BC_y=neumann BC_z=neumann"),
    ] {
        let unset = x3d2(&format!("grid=513^3 flow_case_name={case}"));
        let [periodic, walled] = ["BC_z=periodic", walls].map(|keys| estimate(&with(&unset, keys)).total);
        let both = estimate(&unset).total;
        assert_eq!([both.low(), both.high()], [periodic.low().min(walled.low()), periodic.high().max(walled.high())]);
    }
    let channel = |keys: &str| x3d2(&format!("flow_case_name=channel {keys}"));
    let verdicts =
        ["grid=672^3", "grid=672^3 BC_y=periodic", "grid=256^3"].map(|keys| estimate(&channel(keys)).verdict);
    assert_eq!(verdicts, [Verdict::Borderline, Verdict::Fits, Verdict::Fits]);
    assert_eq!(risks(&channel("grid=256^3 gpus=2")), ["unset_walls"]);
    assert_eq!(estimate(&x3d2("grid=256^3 gpus=2")).verdict_line(), "Fits");
}

#[test]
fn a_uniform_mesh_between_walls_is_assumed_unless_a_file_says_so() {
    let typed = plan("x3d2", "cuda=13.0 grid=672x673x672 flow_case_name=channel BC_y=dirichlet time_intg=AB3");
    assert!(estimate(&typed).verdict_line().contains("stretching = uniform"), "{}", estimate(&typed).verdict_line());
    let file = include_str!("../../examples/x3d2-channel.x3d").replace("stretching(2) = 'top-bottom'", "");
    let assumed = estimate(&input::read(&file).unwrap().plan).assumptions;
    assert!(assumed.iter().all(|assumed| assumed.key != "stretching"), "{assumed:?}");
}

#[test]
fn a_scalar_finite_element_problem_is_assumed() {
    let named = |grid| estimate(&plan("feat3", grid)).verdict_line().contains("components = 1");
    assert_eq!(["grid=400^3", "grid=32^3"].map(named), [true, false]);
}

#[test]
fn a_phase_that_stands_for_others_is_a_risk() {
    let beside =
        |name| risks(&custom(&format!("array = [{{ phase = '{name}' }}, {{ phase = 'solve' }}, {{ phase = 'io' }}]")));
    for name in ["solve, io", "Solve+setup", "io|solve", "solve and io", "solve io", "all", "Always", "*"] {
        assert_eq!(beside(name), ["phase_slip"], "{name}");
    }
    for name in ["pack+send", "after solve", "all to all", "read/write"] {
        assert_eq!(beside(name), [""; 0], "{name}");
    }
    assert_eq!(risks(&custom("array = [{}, { phase = 'all' }]")), [""; 0]);
}

#[test]
fn a_key_that_size_overrides_is_a_risk() {
    let sized = |size, key| custom(&format!("[[array]]\nsize = '{size}'\n{key}"));
    for key in [
        "bytes_per_point = 152",
        "halo = 4",
        "pad_to = 32",
        "in_place = true",
        "kind = 'complex'",
        "precision = 'double'",
    ] {
        let plan = sized("nx * ny * nz", key);
        assert_eq!(risks(&plan), ["size_overrides"], "{key}");
        let settles = estimate(&plan).risks.remove(0).settles.unwrap();
        assert_eq!(estimate(&with(&plan, &format!("{settles}="))).verdict, Verdict::Fits, "{key}");
    }
    assert_eq!(risks(&sized("2GiB", "bytes_per_point = 152")), ["size_overrides"]);
    for (size, key) in
        [("2GiB", "halo = 4\nkind = 'complex'"), ("2 * real * nx * ny * nz", "kind = 'complex'\nhalo = 0")]
    {
        assert_eq!(estimate(&sized(size, key)).verdict, Verdict::Fits, "{size}");
    }
}

#[test]
fn a_comma_that_may_group_thousands_is_no_axis() {
    for (from, typed) in [("64^3", "1,536^3"), ("64^3", "1,536x512"), ("64^1", "16,777,216")] {
        let before = with(&custom("[[array]]"), &format!("grid={from}"));
        assert_eq!(try_with(&before, &format!("grid={typed}")).unwrap_err().key.unwrap(), "grid", "{typed}");
    }
    for typed in ["512,512,256", "64,128,128", "64,64,64,128"] {
        assert_eq!(
            with(&custom(""), &format!("grid={typed}")).workload.rules().grid().to_string(),
            typed.replace(',', "x")
        );
    }
}

#[test]
fn a_typed_margin_under_one_needs_its_percent_sign() {
    let margin = |text| loaded(custom(""), &[("margin", text)]).map(|loaded| loaded.plan.target.margin());
    assert!(margin("0.1").unwrap_err().message.contains("write `10`"));
    assert_eq!(["0.1%", "0", "1", "2.5"].map(|text| margin(text).unwrap()), [0.1, 0.0, 1.0, 2.5]);
    assert_eq!(custom("margin = 0.5").target.margin(), 0.5);
}

#[test]
fn an_axis_that_no_formula_uses_is_refused_or_a_risk() {
    let sized = |size: &str, grid: &str| with(&custom(&format!("[[array]]\nsize = '{size}'")), &format!("grid={grid}"));
    for (size, from, to) in [("nx * ny", "64^2", "64^3"), ("nx", "99999^1", "64^2"), ("nx * ny * nz", "64^3", "64^4")] {
        assert!(loaded(sized(size, from), &[("grid", to)]).unwrap_err().message.contains("more axes"), "{size}");
    }
    assert_eq!(risks(&sized("nx * ny", "64^3")), ["unused_axis"]);
    for (size, grid) in [("nx * ny", "64x64x1"), ("pow(nx, 3)", "64^3"), ("1GiB", "64^3")] {
        assert_eq!(estimate(&sized(size, grid)).verdict, Verdict::Fits, "{size}");
    }
    let deeper = loaded(sized("nx * ny", "64^2"), &[("grid", "64^3"), ("array.0.size", "nx * ny * nz")]).unwrap();
    assert_eq!(requested(&deeper.estimate().unwrap(), "array.0"), 64 * 64 * 64);
}

#[test]
fn a_key_of_the_plan_under_let_is_refused_unless_a_formula_uses_it() {
    let error = read("[[array]]\n[let]\nranks_per_gpu = 2").unwrap_err();
    assert!(error.line == Some(5) && error.message.contains("move it above"), "{error}");
    assert_eq!(
        requested(&estimate(&custom("[[array]]\nsize = 'halo * 1MiB'\n[let]\nhalo = 2\nspare = 1")), "array.0"),
        2 << 20
    );
}

#[test]
fn a_typed_name_must_change_something() {
    let plan = custom(
        "[parameters]\nscalars = { default = 0, max = 20 }\n[let]\ncells = 'nx'\n[[array]]\nsize = '(1 + scalars) * cells'",
    );
    for (keys, cause) in [
        ("parameters.scalar=10", "did you mean `parameters.scalars`"),
        ("let.cels=8", "did you mean `let.cells`"),
        ("parameters.scalars=21", "at most 20"),
    ] {
        assert!(try_with(&plan, keys).unwrap_err().message.contains(cause), "{keys}");
    }
    assert_eq!(with(&plan, "parameters.scalars=10"), with(&plan, "scalars=10"));
    assert_eq!(requested(&estimate(&with(&plan, "let.wide=nx+2 let.cells=2*wide")), "array.0"), 516);
}

#[test]
fn the_fullest_rank_may_lie_inside_a_straight_stretch() {
    let triangle = custom("[[array]]\ncount = 'rank + 1'\nsize = '(ranks - rank) * 2MiB'");
    assert_eq!(requested(&estimate(&with(&triangle, "gpus=512")), "array.0"), (256 * 257 * 2) << 20);
    assert_eq!(estimate(&with(&triangle, "gpus=4096")).verdict, Verdict::Unsupported);

    let lines = custom("cuda = '13.0'\n[[fft]]\nn = ['3800 + rank']\nbatch = 600000\ntransform = 'c2c'");
    let [fewer, more] =
        ["gpus=256", "gpus=297"].map(|keys| estimate(&with(&lines, keys)).line("fft_work").unwrap().bytes);
    assert!(more >= fewer && fewer.get() > 100 << 30, "{fewer} and {more}");

    let ramp = custom("gpus = 100000\narray = [{ size = '5000 + 9 * rank' }, { size = '5000 + ranks - rank' }]");
    assert_eq!(crate::job(&ramp).ranks.len(), 2);
}

#[test]
fn an_own_level_cannot_hide_the_one_that_repeat_counts() {
    for (text, key) in [
        ("[parameters]\nlevel = 5\n[[array]]\nrepeat = 'level'\nsize = '1GiB / pow(8, level)'", "parameters.level"),
        ("[let]\nlevel = 5\nside = 'nx / pow(2, level)'\n[[fft]]\nrepeat = 3\nn = ['side']", "let.level"),
    ] {
        assert_eq!(read(text).unwrap_err().key.unwrap(), key);
    }
    let apart =
        custom("[parameters]\nlevel = 3\n[[array]]\nrepeat = 'level'\nsize = '1MiB'\n[[array]]\nsize = 'level * 1MiB'");
    assert_eq!(["array.0", "array.1"].map(|id| requested(&estimate(&apart), id)), [3 << 20; 2]);
}

#[test]
fn one_process_has_only_the_gpus_of_one_node() {
    use Verdict::{Borderline, Fits, Unsupported};
    for (keys, verdict) in [
        ("gpus=4 gpus_per_node=2", Unsupported),
        ("gpus=8 cluster=leonardo", Unsupported),
        ("gpus=17", Unsupported),
        ("gpus=8", Borderline),
        ("gpus=4", Fits),
        ("gpus=8 cluster=lumi", Fits),
        ("gpus=32 gpus_per_node=32", Fits),
    ] {
        assert_eq!(estimate(&plan("fluidx3d", keys)).verdict, verdict, "{keys}");
    }
}

#[test]
fn a_size_may_have_an_exponent() {
    assert_eq!(requested(&estimate(&custom("[[array]]\nsize = 4e9")), "array.0"), 4_000_000_000);
}

#[test]
fn json_with_a_key_twice_is_refused() {
    let read = |keys| input::read(&format!(r#"{{"workload": "custom", "grid": [8], "margin": 2.5, {keys}}}"#));
    for keys in [r#""gpus": 1, "gpus": 8"#, r#""array": [{"count": 9, "count": 1}]"#] {
        assert!(read(keys).unwrap_err().message.contains("is given twice"), "{keys}");
    }
    assert!(read(r#""title": null, "nccl": true, "array": [{"count": 9}, {"count": 1}]"#).is_ok());
}

#[test]
fn a_value_that_the_codes_file_cannot_hold_is_not_said_to_be_written() {
    let file = include_str!("../../examples/hila-hmc.parameters").replace(" 25\n", " 0\n");
    let error = input::rewrite(file.as_bytes(), &with(&input::read(&file).unwrap().plan, "flow=true"));
    assert!(error.unwrap_err().message.contains("cannot hold this `flow`"));
    let file = include_str!("../../examples/x3d2-channel.x3d");
    let default = with(&input::read(file).unwrap().plan, "iturbine=0");
    assert_eq!(input::rewrite(file.as_bytes(), &default).unwrap().bytes, file.as_bytes());
}
