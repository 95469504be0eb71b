//! A hub's profiles, tokens and agents.

use gridroom_model::wire::{HubRefusal, RefusalCode, Standing};
use gridroom_state::{
    Action, Better, Probed,
    hub::{Contact, HubNews, HubToken, KnownHub, Measuring},
};

use crate::support::{OTHER_CARD, TRANSFORM, Tab, VORTEX, index, of_link, profile};

fn year(tab: &Tab) -> &str {
    &tab.answer().estimate.basis.calibrated[..4]
}

#[test]
fn a_refused_reader_keeps_nothing_of_the_hubs() {
    let (mut tab, private) = (Tab::new(), profile(2020));
    let public = tab.choose("card", OTHER_CARD).figure();
    assert_eq!(year(tab.meet(&[(&private, Standing::Current)])), "2020");
    tab.hear(HubNews::Contact(Contact::Refused("revoked".into()))).hear(HubNews::Profile(private));
    assert_eq!((tab.figure(), tab.state.hub().index.is_none()), (public, true));
}

#[test]
fn a_retracted_profile_prices_only_the_link_that_names_it() {
    let (good, bad) = (profile(2019), profile(2020));
    let link = Tab::new().choose("card", OTHER_CARD).meet(&[(&bad, Standing::Current)]).answer().fragment().unwrap();
    let mut tab = Tab::at(&link);
    tab.meet(&[(&good, Standing::Current), (&bad, Standing::Retracted("a busy card".into()))]);
    assert_eq!((year(&tab), tab.answer().retraction()), ("2020", Some("a busy card")));
    assert_eq!(tab.answer().better_calibration().unwrap().0, Better::NotRetracted);
    assert_eq!(Tab::at(&tab.answer().fragment().unwrap()).answer().estimate.risks[0].id, "retracted_profile");
    assert_eq!(year(tab.drop_file("a.x3d", VORTEX)), "2019");
}

#[test]
fn only_a_newer_calibration_is_offered_as_newer() {
    let link = Tab::new().drop_file("node.json", &profile(2020).to_json()).answer().fragment().unwrap();
    for (year, better) in [(2019, None), (2021, Some(Better::Newer))] {
        let mut tab = Tab::at(&link);
        tab.meet(&[(&profile(year), Standing::Current)]);
        assert_eq!(tab.answer().better_calibration().map(|(why, _)| why), better);
    }
}

#[test]
fn a_measurement_is_for_the_plan_that_asked_and_leaves_typing_alone() {
    let mut tab = Tab::new();
    tab.meet(&[]).drop_file("plan.toml", TRANSFORM).act(Action::Measure).type_in("margin", "x").agent_answers();
    assert_eq!(tab.state.shown().document().typed_in("margin").unwrap().text, "x");
    assert_eq!(tab.act(Action::Dismiss).answer().probed(), Probed::Plan);
    assert_eq!(Some(of_link(&tab.answer().fragment().unwrap())), tab.figure());
    assert_eq!(Tab::at(&tab.answer().fragment().unwrap()).answer().probed(), Probed::Plan);

    assert_eq!(tab.type_in("grid", "600x510x426").answer().probed(), Probed::Card);
    tab.act(Action::Measure).type_in("grid", "600x510x428").agent_answers();
    assert_eq!(tab.answer().probed(), Probed::Card);
    assert!(matches!(&tab.state.hub().measuring, Measuring::Failed(why) if why.contains("the plan changed")));
}

#[test]
fn a_lost_agent_is_reported_though_its_offer_has_gone() {
    let mut tab = Tab::new();
    let request = tab.meet(&[]).act(Action::Measure).request.take().unwrap();
    tab.hear(HubNews::Measured(request, Err(HubRefusal::new(RefusalCode::Unavailable, "it disconnected"))));
    assert_eq!(tab.state.hub().measuring, Measuring::Failed("it disconnected".into()));
    assert_eq!(tab.type_in("gpus", "8").state.hub().measuring, Measuring::Idle);
}

#[test]
fn a_token_holds_only_what_a_header_can() {
    assert_eq!(HubToken::parse(" gr_a1 \n").unwrap().as_str(), "gr_a1");
    for text in ["“gr_a1”", "\"gr_a1\"", "gr a1", ""] {
        assert!(HubToken::parse(text).is_err(), "{text}");
    }
}

#[test]
fn only_this_hubs_short_links_are_followed() {
    let mut hub = KnownHub::default();
    hub.index = Some(index(Vec::new()));
    let path = |text| hub.short_link(text, "https://hub.example/plan/");
    assert_eq!(path("(https://hub.example/plan/s/Ab12).").as_deref(), Some("s/Ab12"));
    assert_eq!([path("https://other.example/plan/s/Ab12"), path("https://hub.example/plan/s/../x")], [None, None]);
}
