//! The published schemas are those of the types, and real files and output follow them.

use std::{env, fs, path::Path};

use gridroom_model::{Plan, input, schema};
use serde_json::{Value, json};

use crate::{files, frozen, report};

/// Checks `value` against `schema`, and `schema` against the standard.
fn checker(schema: Value) -> impl Fn(&Value) -> Result<(), String> {
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    compiler.add_resource("urn:gridroom:schema", schema).unwrap();
    let index = compiler.compile("urn:gridroom:schema", &mut schemas).unwrap();
    move |value| schemas.validate(value, index).map_err(|error| format!("{error:#}"))
}

#[test]
fn the_published_schemas_are_current() {
    for (name, schema) in [("plan", schema::plan()), ("profile", schema::profile()), ("estimate", schema::estimate())] {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../docs/schemas/{name}.schema.json"));
        if env::var_os("GRIDROOM_WRITE_SCHEMAS").is_some() {
            fs::write(&path, format!("{schema:#}\n")).unwrap();
        }
        let published: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        assert!(published == schema, "the {name}'s schema is stale; run `make schemas`");
    }
}

#[test]
fn the_plans_schema_takes_what_the_reader_takes() {
    let check = checker(schema::plan());
    let written = files("examples", "").into_iter().map(|text| input::read(&text).unwrap().plan.to_toml());
    for text in written.chain(files("examples", ".toml")).chain(frozen(".toml")) {
        assert_eq!(check(&toml::from_str(&text).unwrap()), Ok(()), "{text}");
    }
    for (keys, is_sound) in [
        ("grid = '64^3'\ncuda = 12.8", true),
        ("", false),
        ("grid = [0, 8]", false),
        ("grid = [8]\nversion = 2", false),
        ("grid = [8]\ngpus = 'two'", false),
        ("grid = [8]\nsplit = 'slice'", false),
        ("grid = [8]\nz_slab = true", false),
        ("grid = [8]\n[[array]]\nname = 'u'\ncuont = 2", false),
    ] {
        let text = format!("workload = 'custom'\n{keys}");
        let outcomes = (check(&toml::from_str(&text).unwrap()).is_ok(), Plan::from_toml(&text).is_ok());
        assert_eq!(outcomes, (is_sound, is_sound), "{text}");
    }
}

#[test]
fn profiles_follow_their_schema() {
    let check = checker(schema::profile());
    for text in [files("profiles", ".json"), frozen("profile.json")].concat() {
        let mut profile = serde_json::from_str(&text).unwrap();
        assert_eq!(check(&profile), Ok(()));
        profile["profile"]["libraries"][0]["table"]["tree"] = json!({ "then": { "form": "S" } });
        assert!(check(&profile).is_err_and(|error| error.contains("slack")));
    }
}

#[test]
fn estimates_follow_their_schema_which_allows_further_keys() {
    let check = checker(schema::estimate());
    let plans = files("examples", "").into_iter().map(|text| input::read(&text).unwrap().plan);
    let on_cards =
        |plan: Plan| ["h200", "v100-16gb", "mi250x"].map(|card| report(&plan.with([("card", card)]).unwrap()));
    let old = frozen("estimates.jsonl").concat();
    for mut report in plans.flat_map(on_cards).chain(old.lines().map(|line| serde_json::from_str(line).unwrap())) {
        report["replay"] = json!({ "check": "ok" });
        assert_eq!(check(&report), Ok(()));
        report["verdict"] = "maybe".into();
        assert!(check(&report).is_err());
    }
}

#[test]
fn the_plans_schema_takes_each_shipped_code_with_its_parameters() {
    let check = checker(schema::plan());
    let takes = |text: &str| check(&toml::from_str(text).unwrap());
    for code in gridroom_model::workload::Shipped::all() {
        assert_eq!([takes(&code.starter()), takes(code.formulas)], [Ok(()), Ok(())], "{}", code.name);
    }
    let fluid = |keys| takes(&format!("workload = 'fluidx3d'\ngrid = '64^3'\n{keys}")).is_ok();
    assert_eq!(["storage = 'fp32'", "storage = 'fp8'", "stoarge = 'fp32'"].map(fluid), [true, false, false]);
}
