//! Changes in the form, proposals and comparisons.

use gridroom_model::{Catalog, Verdict};
use gridroom_state::{
    Action, comparison,
    searches::{AdviceFound, Finding, Found},
};

use crate::support::{Tab, VORTEX, of_toml};

fn advice(found: &Found) -> &AdviceFound {
    let Finding::Advice(advice) = &found.finding else { panic!("the third topic is advice") };
    advice
}

#[test]
fn the_opening_plan_fits_with_no_risk() {
    let tab = Tab::new();
    assert_eq!((tab.answer().estimate.verdict, &tab.answer().estimate.risks), (Verdict::Fits, &Vec::new()));
}

#[test]
fn a_new_entry_has_only_defaults_and_a_choice_can_be_unset() {
    let head = "workload = 'custom'\ngrid = [1280, 1280, 1280]\ngpus = 2\n";
    let mut tab = Tab::new();
    tab.drop_file("plan.toml", &format!("{head}[[array]]\nprecision = 'single'\nphase = 'output'\n"));
    tab.act(Action::AddEntry("array")).act(Action::RemoveEntry("array", 0)).act(Action::AddEntry("array"));
    tab.type_in("array.0.count", "8").choose("array.1.kind", "spectral").type_in("array.1.count", "3");
    tab.choose("array.0.precision", "single").choose("array.0.precision", "");
    let meant = format!("{head}[[array]]\ncount = 8\n[[array]]\nkind = 'spectral'\ncount = 3\n");
    assert_eq!(tab.figure(), Some(of_toml(&meant, &Catalog::bundled())));
    assert_eq!(tab.answer().estimate.verdict, Verdict::DoesNotFit);
}

#[test]
fn each_refused_value_is_marked_and_leaves_no_half_typed_plan() {
    let mut tab = Tab::new();
    let opening = tab.figure();
    tab.type_in("grid", "1024x1024x51q").type_in("margin", "200");
    let keys: Vec<_> = tab.state.shown().faults().iter().map(|fault| fault.key.as_deref()).collect();
    assert_eq!((keys, tab.figure()), (vec![Some("grid"), Some("margin")], None));
    assert_eq!(tab.act(Action::Dismiss).figure(), opening);
}

#[test]
fn the_gpu_count_and_the_codes_own_layout_follow_each_other() {
    let mut tab = Tab::new();
    assert_eq!(tab.drop_file("a.x3d", VORTEX).type_in("gpus", "16").value("nproc_dir"), "[1,1,16]");
    assert_eq!(tab.type_in("nproc_dir", "1, 1, 4").value("gpus"), "4");
}

#[test]
fn each_box_and_each_choice_is_one_step_back() {
    let mut tab = Tab::new();
    tab.drop_file("a.x3d", VORTEX).type_in("gpus", "16").act(Action::EditText(format!("{VORTEX}!")));
    tab.act(Action::EditText(format!("{VORTEX}! a"))).choose("card", "h200").choose("card", "l40s");
    assert_eq!(tab.go(-1).value("card"), "\"h200\"");
    assert_eq!(tab.go(-1).value("card"), "");
    assert_eq!(tab.go(-1).state.shown().document().text().unwrap().in_box(), VORTEX);
    assert_eq!(tab.value("gpus"), "16");
    assert_eq!(tab.go(-1).value("gpus"), "1");
}

#[test]
fn a_proposal_for_an_earlier_plan_is_not_taken() {
    let mut tab = Tab::new();
    let found = tab.search(3).pop().unwrap();
    let adopt =
        |index: usize| Action::Adopt(found.question.clone(), advice(&found).changes[index].changes.clone().into());
    assert_eq!(tab.act(adopt(0)).answer().estimate.total, advice(&found).changes[0].total);
    assert_eq!(tab.act(adopt(1)).answer().estimate.total, advice(&found).changes[0].total);
}

#[test]
fn exactly_one_backend_is_marked_as_current() {
    let mut tab = Tab::new();
    tab.drop_file("plan.toml", "workload = 'dtfft'\ngrid = [512, 512, 512]\ngpus = 8\n");
    for _ in 0..2 {
        let found = tab.search(3).pop().unwrap();
        let (current, others): (Vec<_>, Vec<_>) =
            advice(&found).alternatives.iter().partition(|offer| offer.is_current);
        assert_eq!(Vec::from_iter(current.iter().map(|offer| offer.total)), [tab.answer().estimate.total]);
        tab.act(Action::Adopt(found.question.clone(), others[0].changes.clone().into()));
    }
}

#[test]
fn a_risk_can_be_accepted_and_withdrawn() {
    let mut tab = Tab::new();
    tab.drop_file("plan.toml", "workload = 'custom'\ngrid = [64, 64, 64]\n[[array]]\nsize = '8'\n");
    let risk = tab.answer().estimate.risks[0].clone();
    for verdict in [Verdict::Fits, Verdict::Borderline] {
        let toggle = tab.answer().toggling(&risk);
        assert_eq!(tab.act(toggle).answer().estimate.verdict, verdict);
    }
    assert_eq!(tab.value("accept"), "");
}

#[test]
fn a_comparison_names_a_changed_entry_and_no_ids() {
    let mut tab = Tab::new();
    tab.drop_file("plan.toml", "workload = 'custom'\ngrid = [64, 64, 64]\n[[array]]\nname = 'u'\n").act(Action::Pin);
    tab.type_in("array.0.count", "4").choose("cluster", "leonardo");
    let rows = comparison::settings([tab.state.pinned().unwrap().answer().unwrap(), tab.answer()]);
    let after = |label: &str| rows.iter().find(|row| row.label.contains(label)).map(|row| row.values[1].as_str());
    assert_eq!([after("u: "), after("Cluster")], [Some("4"), Some("Leonardo Booster")], "{rows:?}");
    assert!(after("Card").is_some_and(|card| card.contains("A100 64 GB")), "{rows:?}");
}

#[test]
fn a_grid_that_lacks_an_axis_has_no_verdict_unless_that_is_spelt_out() {
    let mut tab = Tab::new();
    tab.drop_file("plan.toml", crate::support::TRANSFORM);
    assert_eq!(tab.type_in("grid", "2048x2048").figure(), None);
    assert_eq!(tab.type_in("grid", "2048^1x2048^1").value("grid"), "[2048,2048]");
    assert!(tab.figure().is_some());
}
