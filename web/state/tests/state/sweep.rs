//! A sweep of the document.

use gridroom_state::{
    Action,
    searches::{Finding, Swept, Topic},
};

use crate::support::{CHANNEL, Tab, VORTEX};

fn with_swept<T>(tab: &mut Tab, look: impl FnOnce(Result<&Swept, &String>) -> T) -> T {
    let found = tab.search(Topic::ALL.len()).pop().unwrap();
    let Finding::Sweep(Some(swept)) = &found.finding else { panic!("no sweep was asked for") };
    look(swept.as_deref())
}

#[test]
fn a_link_holds_the_sweep_and_typing_it_is_one_step() {
    let mut tab = Tab::new();
    tab.drop_file("input.x3d", VORTEX).choose("cluster", "alps");
    let plain = tab.answer().fragment().unwrap();
    tab.act(Action::Vary("grid".into())).act(Action::Vary("grid = 1024^3, 512^3\n\ncuda = 12.1, 13.0".into()));
    let csv = with_swept(&mut tab, |swept| {
        let Swept { curves, csv, .. } = swept.unwrap();
        assert_eq!(Vec::from_iter(curves.iter().map(|curve| &curve.label)), ["12.1", "13.0"]);
        let [small, large] = &curves[0].dots[..] else { panic!("{csv}") };
        assert!(small.grid == "512^3" && small.gpus < large.gpus, "{csv}");
        csv.clone()
    });
    let mut receiver = Tab::at(&tab.answer().fragment().unwrap());
    assert_eq!(with_swept(&mut receiver, |swept| swept.unwrap().csv.clone()), csv);
    receiver.act(Action::Vary(String::new()));
    assert!(Tab::at(&receiver.answer().fragment().unwrap()).state.shown().document().asked_sweep().is_none());
    assert_eq!(tab.go(-1).answer().fragment().unwrap(), plain);
}

#[test]
fn the_suggested_grids_keep_their_walls_and_too_many_rows_are_refused() {
    let mut tab = Tab::new();
    tab.drop_file("input.x3d", CHANNEL).type_in("grid", "256x129x128").act(Action::SuggestSweep);
    assert_eq!(tab.state.shown().document().sweep.vary[0], "grid = 128x65x64, 256x129x128, 512x257x256");
    tab.act(Action::Vary("gpus = 1..201".into()));
    assert!(with_swept(&mut tab, |swept| swept.err().unwrap().contains("limit of 200")));
}
