//! The language of descriptions.

use fastrand::Rng;
use gridroom_model::{
    Bytes, Catalog, Estimate, InputError, Link, Plan, Verdict, estimate::Doubt, input, search::Search,
};

use crate::{estimate, job, try_with};

const MULTIGRID: &str = include_str!("../../../examples/custom-multigrid.toml");
const HEAD: &str = "workload = 'custom'\ngrid = [100, 60, 10]\ncard = 'h100-80gb'\ncuda = '13.0'\n";

fn read(text: &str, keys: &str) -> Result<Plan, InputError> {
    try_with(&Plan::from_toml(&format!("{HEAD}{text}"))?, keys)
}

fn priced(text: &str, keys: &str) -> Result<Estimate, InputError> {
    let estimate = gridroom_model::estimate(&read(text, keys)?, &Catalog::bundled(), None);
    estimate.map_err(|error| error.located_in(&format!("{HEAD}{text}")))
}

fn requested(estimate: &Estimate, id: &str) -> u64 {
    estimate.line(id).map_or(0, |line| line.requested.get())
}

fn sized(formula: &str) -> String {
    format!("[[array]]\nname = 'a'\nsize = \"{formula}\"\n")
}

#[test]
fn formulas_have_the_values_that_the_manual_gives() {
    for (formula, value) in [
        ("2 + 3 * 4 - 1", 13),
        ("20 - 5 - 3 + 100 / 10 / 3", 15),
        ("10 + -7 / 2 + -7 % 4", 7),
        ("nx * ny * nz * real * ranks", 480_000),
        ("1.5 GiB + 2kB + 1_000 + 2.5e3", (3 << 29) + 5500),
        ("ceil_div(7, 2) + round_up(33, 16) + round_up(32, 16) + pow(3, 4) + log2(1023)", 174),
        ("min(9, 4, 7) * max(1, 2)", 8),
        ("share(10, 4, 1) * 10 + share(10, 4, 2)", 32),
        ("dims(72, 2, 0) * 100 + dims(72, 2, 1)", 1206),
        ("cuts(12, 0, 90, 100, 40) * 100 + cuts(12, 1, 90, 100, 40) * 10 + cuts(12, 2, 90, 100, 40)", 431),
        ("even_cuts(3, 0, 90, 100, 40) * 10 + cuts(2, 1, 64, 64)", 32),
        ("if(not 1 > 2 and (false or 'a' != 'b'), 5, 1 / 0)", 5),
        ("if(true or 1 / 0 > 0 and false, 1, 2)", 1),
    ] {
        assert_eq!(requested(&priced(&sized(formula), "").unwrap(), "a"), value, "{formula}");
    }
}

#[test]
fn a_mistake_is_an_error_at_its_line_and_column() {
    for (formula, column, words) in [
        ("nx * rael", 14, "did you mean `real`"),
        ("2 * ciel_div(nx, 2)", 13, "did you mean `ceil_div`"),
        ("nx / (nz - 10)", 12, "division by zero"),
        ("pow(nx, 9) * 100", 20, "overflows"),
        ("pow(2, 4000000000000)", 9, "overflows"),
        ("pow(2, 63) * 4 / 8", 20, "overflows"),
        ("pow(2, -1)", 9, "no negative exponent"),
        ("dims(0, 2, 0)", 9, "`dims` takes"),
        ("dims(8, 5, 0)", 9, "`dims` takes"),
        ("dims(8, 2, 2)", 9, "`dims` takes"),
        ("cuts(0, 0, nx)", 9, "`cuts` takes"),
        ("cuts(8, 1, nx)", 9, "`cuts` takes"),
        ("cuts(8, 0, 0)", 9, "`cuts` takes"),
        ("nx ^ 2", 12, "pow(a, b)"),
        ("4 nx", 11, "operator"),
        ("1.5 * nx", 9, "not a whole number"),
        ("2 * (nx + 1", 13, "never closed"),
        ("nx +", 13, "ends where"),
        ("nx * (ny > 2)", 18, "gives true or false"),
        ("if(1 < 2 < 3, 1, 1)", 18, "with `and`"),
        ("min(nx)", 9, "2 or more"),
    ] {
        let error = priced(&sized(formula), "").unwrap_err();
        assert_eq!((error.line, error.column), (Some(7), Some(column)), "{formula}: {error}");
        assert!(error.message.contains(words), "{formula}: {error}");
    }
    for (text, keys, words) in [
        (sized("5 - rank"), "gpus=8", "-1 on rank 6"),
        (sized("level"), "", "`repeat`"),
        (sized("nz"), "grid=64x64", "only 2 axes"),
        (sized("1") + "repeat = 65", "", "limit of 64"),
        (sized("1") + "repeat = 'rank'", "", "cannot use `rank`"),
        (sized(&format!("{}1{}", "(".repeat(200), ")".repeat(200))), "", "nesting"),
        (sized(&("1+".repeat(600) + "1")), "", "depth"),
        ("[let]\na = 'b + 1'\nb = 'c'\nc = '2 * a'".into(), "", "`a` needs `b` needs `c` needs `a`"),
        ("[let]\nnx = 4".into(), "", "built in"),
        ("[let]\nrank = 0".into(), "", "built in"),
        ("[let]\nn-1 = 4".into(), "", "only letters"),
        ("[parameters]\ngpus = 4".into(), "", "key of every plan"),
        ("[parameters]\nn = { defualt = 4 }".into(), "", "did you mean `default`"),
        ("[parameters]\nn = { help = 'Particles' }".into(), "", "so set it"),
        ("[parameters]\nscalars = 1".into(), "scalar=2", "did you mean `scalars`"),
        ("[parameters]\nscalars = 1".into(), "scalars=-2", "at least 0"),
        ("[parameters]\nstages = [2, 3]".into(), "stages=4", "unknown value"),
        ("[parameters]\nkind = ['fp16', 'fp32']\n[let]\nhalf = \"kind == 'fp61'\"".into(), "", "unknown choice `fp61`"),
        (
            "[parameters]\nkind = 'single'\n[let]\nwide = \"kind == 'double'\"".into(),
            "kind=duoble",
            "did you mean `double`",
        ),
        ("[[rule]]\nmessage = 'm'".into(), "", "one of `refuse`"),
        ("[[change]]\ntitle = 't'\nset = { precison = 'single' }".into(), "", "did you mean `precision`"),
    ] {
        let error = priced(&text, keys).unwrap_err();
        assert!(error.message.contains(words), "{text}: {error}");
    }
}

#[test]
fn an_unset_parameter_is_priced_at_each_choice_or_assumed() {
    let text = "[parameters]\nstages = { choices = [2, 4, 3] }\nflow = { default = false }\n".to_owned()
        + &sized("stages * if(flow, 30GiB, 10GiB)");
    let [open, least, most] = ["", "stages=2", "stages=4"].map(|keys| priced(&text, keys).unwrap());
    assert_eq!([open.total.low(), open.total.high()], [least.total.low(), most.total.high()]);
    assert_eq!((open.line("a").unwrap().low, &open.narrow), (Bytes::mib(20 << 10), &Some(Doubt::Key("stages".into()))));
    assert_eq!([open.verdict_line(), least.verdict_line()], ["Fits, if run with flow = false", "Fits"]);
    let verdicts = ["flow=true", "flow=true stages=3"].map(|keys| priced(&text, keys).unwrap().verdict);
    assert_eq!(verdicts, [Verdict::Borderline, Verdict::DoesNotFit]);
}

#[test]
fn rules_refuse_risk_and_warn() {
    let text = "[parameters]\nwidth = [1, 4]\n".to_owned()
        + &sized("1GiB / (nz / ranks)")
        + "[[rule]]\nwarn = 'rank == 2'\nmessage = 'Slow.'\n\
           [[rule]]\nrisk = 'nz / ranks == 3'\nmessage = 'Thin.'\nid = 'thin'\n\
           [[rule]]\nrefuse = 'nz < ranks * width'\nmessage = 'Too few planes.'";
    let outcome = |keys| priced(&text, keys).unwrap();
    assert_eq!(outcome("gpus=2").verdict, Verdict::Fits);
    assert_eq!(outcome("gpus=11").reason.unwrap(), "Too few planes.");
    let thin = outcome("gpus=3 width=1");
    assert_eq!(
        (thin.verdict, &*thin.risks[0].id, &thin.warnings[..]),
        (Verdict::Borderline, "thin", &["Slow.".into()][..])
    );
    assert_eq!(outcome("gpus=3 width=1 accept=thin").verdict, Verdict::Fits);
    assert_eq!(outcome("gpus=5").risks[0].message, "With width = 4 the run is refused. Too few planes.");
}

#[test]
fn levels_spaces_particles_and_ranges_take_what_they_say() {
    let levels = priced(&(sized("1GiB / pow(8, level)") + "repeat = 4\nwhen = 'level != 1'"), "").unwrap();
    assert_eq!(requested(&levels, "a"), (1 << 30) + (1 << 24) + (1 << 21));

    let space = sized("1GiB") + "space = 's'\n[[array]]\nname = 'b'\nsize = '700MiB'\ncount = 2\nspace = 's'\n";
    let shared = priced(&space, "").unwrap();
    assert_eq!(["a", "b"].map(|id| requested(&shared, id)), [0, 1400 << 20]);
    let fft = "[[array]]\nsize = '9GiB'\n[[fft]]\nn = [1000, 1000, 1000]\n";
    let both = requested(&priced(fft, "").unwrap(), "fft_work");
    let with_work = priced(&format!("{space}{fft}space = 's'"), "").unwrap();
    assert!(
        both > 4 << 30
            && requested(&with_work, "b").abs_diff(both / 2) < 1 << 21
            && requested(&with_work, "fft_work") == 0
    );

    let particles = "[[array]]\nname = 'a'\nparticles = '1e9'\nbytes_per_point = 56\n";
    let uneven = |keys| requested(&priced(&format!("{particles}imbalance = 30"), keys).unwrap(), "a");
    assert_eq!(["gpus=1", "gpus=4"].map(uneven), [56_000_000_000, 18_200_000_000]);
    assert_eq!(priced(particles, "gpus=4").unwrap().risks[0].id, "particle_imbalance");

    let unsure = priced(&format!("uncertainty = 25\n{}high = '12GiB'", sized("8GiB")), "").unwrap();
    assert_eq!(
        ["a", "uncertainty"].map(|id| unsure.line(id).unwrap().high),
        [Bytes::mib(12 << 10), Bytes::mib(2 << 10)]
    );
}

#[test]
fn transforms_and_process_grids_follow_their_formulas() {
    let text = "[[fft]]\nn = ['3 * ny / 2', 'nx']\nbatch = 'share(nz, ranks, rank)'\ndirection = 'forward'";
    let ranks = |keys| job(&read(text, keys).unwrap()).ranks;
    let plans = |keys| {
        ranks(keys).iter().flat_map(|rank| rank.plans()).map(|plan| plan.shape().to_string()).collect::<Vec<_>>()
    };
    assert_eq!(plans("gpus=4"), ["D2Z 90x100 batch 3", "D2Z 90x100 batch 2"]);
    assert_eq!(plans("gpus=200"), ["D2Z 90x100"]);

    let pencils = format!("process_grid = [1, 'dims(ranks, 2, 0)', 'dims(ranks, 2, 1)']\n{}", sized("py * 1000 + pz"));
    let split = priced(&pencils, "gpus=12").unwrap();
    assert_eq!((requested(&split, "a"), split.layout.local), (4003, vec![100, 15, 4]));
}

fn random_formula(rng: &mut Rng, depth: u32) -> String {
    if depth == 0 {
        return if rng.bool() { "R".into() } else { rng.u32(1..40).to_string() };
    }
    let [a, b, c] = [(); 3].map(|()| {
        let inner = rng.u32(..depth);
        random_formula(rng, inner)
    });
    let k = rng.u32(1..200);
    match rng.u8(..10) {
        0 => format!("({a} + {b})"),
        1 => format!("({a} - {b})"),
        2 => format!("({a} * {k})"),
        3 => format!("({a} / {k})"),
        4 => format!("({a} % {k})"),
        5 => format!("if({a} {} {k}, {b}, {c})", ["==", "<", ">="][rng.usize(..3)]),
        6 => format!("min({a}, {b})"),
        7 => format!("share(1000, {k}, {a})"),
        8 => format!("round_up({a}, {k})"),
        _ => format!("ceil_div({a}, -{k})"),
    }
}

#[test]
fn the_fullest_rank_is_found_as_if_every_rank_were_tried() {
    let mut rng = Rng::with_seed(14);
    for _ in 0..150 {
        let (formula, ranks) = (random_formula(&mut rng, 3), rng.u32(257..420));
        let with = |rank: &str| {
            format!(
                "[parameters]\nr = 0\n{}",
                sized(&format!("max(0, 9000 + nz + {}) * 2MiB", formula.replace('R', rank)))
            )
        };
        let one = read(&with("r"), "").unwrap();
        let most =
            (0..ranks).map(|rank| requested(&estimate(&try_with(&one, &format!("r={rank}")).unwrap()), "a")).max();
        let all = priced(&with("rank"), &format!("gpus={ranks}")).unwrap();
        assert_eq!(Some(requested(&all, "a")), most, "{formula} on {ranks}");
    }
}

#[test]
fn a_million_ranks_are_not_visited() {
    let text = "[let]\nmine = 'share(100003, 1024, rank % 1024) * share(70001, 1024, rank / 1024)'\n".to_owned()
        + &sized("mine + if(rank == 777777, 1GiB, 0)");
    let plan = read(&text, "gpus=1048576").unwrap();
    assert_eq!(requested(&estimate(&plan), "a"), (1 << 30) + 98 * 68);
    assert!(job(&plan).effort < 100_000, "{}", job(&plan).effort);
    let all_different = priced(&sized("rank * rank"), "gpus=1048576").unwrap();
    assert!(all_different.reason.unwrap().contains("too many ranks"));
}

#[test]
fn a_description_survives_files_and_links_and_gets_advice() {
    let plan = try_with(&Plan::from_toml(MULTIGRID).unwrap(), "scalars=3 let.mine=nz/ranks+1 gpus=2").unwrap();
    assert_eq!(Plan::from_toml(&plan.to_toml()).unwrap(), plan);
    let link = Link::new(&plan, &estimate(&plan)).fragment().unwrap();
    assert_eq!(Link::parse(&link).unwrap().plan, plan);
    let rewritten = String::from_utf8(input::rewrite(MULTIGRID.as_bytes(), &plan).unwrap().bytes).unwrap();
    assert_eq!(Plan::from_toml(&rewritten).unwrap(), plan);
    assert_eq!(rewritten.lines().filter(|line| !MULTIGRID.contains(line)).count(), 3, "{rewritten}");

    let search = Search::new(&plan, &Catalog::bundled(), None).unwrap();
    let fewest = search.fewest_gpus();
    assert!(search.advice(&fewest).iter().any(|advice| advice.after.plan.keys().get("stages") == Some(&2.into())));
    let gpus = fewest.certain.unwrap().gpus();
    assert_ne!(search.on_gpus(gpus - 1).unwrap().estimate.verdict, Verdict::Fits);
}

#[test]
fn no_text_makes_the_parser_or_the_evaluator_panic() {
    const PIECES: &str = "( ) , + - * / % < == and or not if( min( pow( share( dims( log2( round_up( rank nx level 0 1 \
                          18446744073709551615 1e19 2GiB . ' é _ true";
    let (pieces, mut rng): (Vec<_>, _) = (PIECES.split_whitespace().collect(), Rng::with_seed(15));
    let mut valid = 0;
    for _ in 0..6000 {
        let formula: Vec<_> = (0..rng.usize(1..8)).map(|_| pieces[rng.usize(..pieces.len())]).collect();
        let outcome = priced(&(sized(&formula.join(if rng.bool() { " " } else { "" })) + "repeat = 2"), "gpus=3");
        valid += u32::from(outcome.inspect_err(|error| assert_eq!(error.line, Some(7), "{error}")).is_ok());
    }
    assert!(valid > 100, "{valid}");
}

#[test]
fn a_heap_counts_in_every_phase_unless_their_order_says_otherwise() {
    let text =
        sized("60GiB") + "phase = 'output'\n[[fft]]\nn = [1536, 1536, 1536]\nlibrary = 'cufftmp'\nphase = 'solve'";
    let total = |phases| priced(&text, &format!("gpus=4 phases={phases}")).unwrap().total.expected();
    assert_eq!(total(""), total("solve,output"));
    assert!(total("output,solve") + Bytes::mib(20 << 10) < total(""));
}

#[test]
fn a_size_that_is_lost_or_contradicted_does_not_fit_unremarked() {
    let risks =
        |text: String| priced(&text, "gpus=2").unwrap().risks.into_iter().map(|risk| risk.id).collect::<Vec<_>>();
    for nothing in ["count = 0", "repeat = 0", "when = 'rank > 5'"] {
        assert_eq!(risks(sized("1GiB") + nothing), ["no_entries"], "{nothing}");
    }
    assert!(risks(sized("1GiB") + "when = 'rank == 1'").is_empty());
    assert_eq!(risks(sized("1GiB") + "high = 100"), ["bare_size"]);
    assert_eq!(priced(&(sized("1GiB") + "low = '90GiB'"), "").unwrap().verdict, Verdict::DoesNotFit);
}

#[test]
fn a_strided_plan_may_take_a_copy_of_its_data_for_each_work_area() {
    for (keys, fft, copies) in [
        ("", "strided = true", 2),
        ("", "strided = 'nx > 1', direction = 'forward'", 1),
        ("", "strided = 'nx < 1'", 0),
        ("", "strided = true, space = 'work'", 1),
        ("shared_work_area=true", "strided = true", 1),
    ] {
        let text = format!("fft = [{{ n = [256], batch = 65536, transform = 'c2c', {fft} }}]");
        let estimate = priced(&text, keys).unwrap();
        let work = estimate.line("fft_work").unwrap();
        assert_eq!((work.bytes, work.high.get() >> 20), (Bytes::ZERO, 256 * copies), "{keys} {fft}");
    }
    let error = priced("fft = [{ library = 'cufftmp', strided = true }]", "").unwrap_err();
    assert!(error.to_string().contains("no strides"), "{error}");
}
