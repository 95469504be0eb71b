//! `gridroom sweep`, as a user runs it.

#![allow(clippy::unwrap_used)]

mod common;

use common::{binary, finish};
use serde_json::{Value, json};

const PROPOSAL: &str = "sweep --workload x3d2 --vary grid=512^3,1024^3 --vary cluster=leonardo,alps";
const SPECTRAL: &str = "sweep ../examples/custom-spectral.toml";

/// The exit status, standard output and standard error.
fn gridroom(line: &str) -> (i32, String, String) {
    finish(binary().args(line.split(' ')))
}

fn json(line: &str) -> Vec<Value> {
    gridroom(&format!("{line} --json")).1.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn column(rows: &[Value], pointer: &str) -> Value {
    rows.iter().map(|row| row.pointer(pointer).cloned().unwrap_or_default()).collect()
}

#[test]
fn each_row_is_what_estimate_and_fit_say_with_the_first_key_slowest() {
    let rows = json(&format!("{PROPOSAL} --nodes 2 --fit"));
    assert_eq!(rows.len(), 4);
    let combinations = [(512, "leonardo"), (512, "alps"), (1024, "leonardo"), (1024, "alps")];
    for (row, (side, cluster)) in rows.iter().zip(combinations) {
        assert_eq!(row["plan"], json!({ "grid": [side, side, side], "cluster": cluster }));
        let plan = format!("--workload x3d2 --grid {side}^3 --set cluster={cluster} --nodes 2");
        let (estimate, fit) = (&json(&format!("estimate {plan}"))[0], &json(&format!("fit {plan}"))[0]);
        for key in ["verdict", "bytes", "low", "high", "gpus", "nodes", "grid", "risks"] {
            assert_eq!(row[key], estimate[key], "{key}");
        }
        assert!(row["fewest_gpus"].is_u64() && row["fewest_gpus"] == fit["fewest_gpus"], "{row}");
        assert_eq!((&row["fewest_nodes"], &row["fewest"]["high"]), (&fit["fewest"]["nodes"], &fit["fewest"]["high"]));
    }
    assert_eq!(json(PROPOSAL)[0].get("fewest_gpus"), None);
}

#[test]
fn a_searchs_csv_has_no_verdict_on_another_count_and_a_slip_is_heard_of() {
    let (status, csv, warning) =
        gridroom("sweep --workload x3d2 --grid 1024^3 --vary cluster=leonardo,perlmuter --fit --csv");
    assert!(status == 0 && csv.starts_with("cluster,grid,card,fewest_gpus,fewest_nodes,"), "{csv}");
    assert!(csv.contains("leonardo,1024x1024x1024,a100-64gb,4,1,") && !csv.contains("does-not-fit"), "{csv}");
    assert!(warning.contains("perlmuter"), "{warning}");
}

#[test]
fn values_are_ranges_or_lists_and_keep_their_order_over_many_rows() {
    let gpus = |values: &str| column(&json(&format!("{SPECTRAL} --vary gpus={values}")), "/gpus");
    assert_eq!(gpus("3,8..24:8,1..9:x2,"), json!([3, 8, 16, 24, 1, 2, 4, 8]));
    assert_eq!(gpus("1..2100"), Value::from_iter(1..=2100));
    let layouts = json("sweep ../examples/x3d2-taylor-green.x3d --vary nproc_dir=[1,1,2],\"1,1,4\",1x1x8");
    assert_eq!(column(&layouts, "/gpus"), json!([2, 4, 8]));
}

#[test]
fn a_bad_combination_is_a_row_and_a_bad_sweep_is_refused() {
    let line = format!("{SPECTRAL} --vary grid=512^3,2048x2048,many");
    let rows = json(&line);
    assert!(rows[0].get("error").is_none() && rows[1].get("verdict").is_none() && gridroom(&line).0 == 0, "{rows:?}");
    assert!(rows[1]["error"].to_string().contains("fewer axes") && rows[2]["plan"]["grid"] == "many", "{rows:?}");
    for (options, cause) in [
        ("--fit", "say what to vary"),
        ("--vary gpus", "varies nothing"),
        ("--vary gird=8^3", "did you mean `grid`?"),
        ("--vary gpus=1 --vary gpus=2", "one list"),
        ("--vary gpus=8..1", "rising range"),
        ("--vary gpus=1..8:0", "rising range"),
        ("--vary gpus=0..8:x2", "rising range"),
        ("--vary grid=[8,8", "no partner"),
        ("--vary gpus=0..18446744073709551615", "limit of 100000"),
        ("--vary gpus=1..1001 --vary margin=0..99", "limit of 100000"),
        ("--vary gpus=1..2001 --fit", "limit of 2000"),
        ("--vary gpus=1,2 --card h1", "every row is bad input"),
        ("--vary gpus=1 --csv --markdown", "cannot be used with"),
    ] {
        let (status, _, error) = gridroom(&format!("{SPECTRAL} {options}"));
        assert!(status == 3 && error.contains(cause), "{options}: {status} {error}");
    }
}

#[test]
fn a_count_with_a_risk_is_never_the_answer_and_conditions_are_said_in_every_form() {
    let line = "sweep ../examples/x3d2-channel.x3d --set poisson_solver_type=CG --vary card=h200 --fit";
    let row = &json(line)[0];
    assert_eq!((&row["fewest_gpus"], &row["fewest_risky"]["risks"][0]["id"]), (&Value::Null, &json!("cg_stub")));
    for form in ["", " --markdown", " --csv"] {
        let text = gridroom(&format!("{line}{form}")).1.replace('\\', "");
        assert!(text.contains("Risk cg_stub") && (form == " --csv" || text.contains(" none ")), "{text}");
        let text = gridroom(&format!("{SPECTRAL} --set card= --vary gpus=8{form}")).1;
        assert!(text.contains("assuming the H100"), "{text}");
    }
}

#[test]
fn a_users_text_stays_text() {
    let line = format!("{SPECTRAL} --card h200 --vary title==1+1,@A1,\"a,b\",a;-2,<i>|*x*\u{1b}");
    let csv = gridroom(&format!("{line} --csv")).1;
    for (line, start) in
        csv.lines().zip(["title,grid,card,verdict,", "'=1+1,", "'@A1,", "\"a,b\",", "\"a;'-2\",", "<i>|*x* ,"])
    {
        assert!(line.starts_with(start), "{csv}");
    }
    assert_eq!(csv.lines().count(), 6);
    assert!(gridroom(&format!("{line} --markdown")).1.contains(r"| \<i\>\|\*x\*  |"));
    assert!(!gridroom(&line).1.contains('\u{1b}'));
}

#[test]
fn a_link_gives_the_same_rows_even_where_options_bear_on_the_varied_keys() {
    for options in ["--fit", "--capacity 30GiB --nodes 2 --vary gpus_per_node=2,4", "--vary cuda=12.1,13.0"] {
        let line = format!("{PROPOSAL} {options}");
        let text = gridroom(&format!("{line} --public-url https://example.org/")).1;
        let link = text.lines().find_map(|line| line.strip_prefix("Link: ")).expect(&text);
        let (sent, received) = (json(&line), json(&format!("sweep {link}")));
        for key in ["/verdict", "/high", "/capacity", "/gpus", "/fewest_gpus"] {
            assert_eq!(column(&sent, key), column(&received, key), "{options}");
        }
    }
}
