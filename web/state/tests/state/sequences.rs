//! What holds after any sequence of actions.

use std::rc::Rc;

use fastrand::Rng;
use gridroom_model::{ProfileFile, input, wire::Standing, workload::Workload};
use gridroom_state::{
    Action, Document, View,
    document::Text,
    hub::{Contact, HubNews},
    searches::Finding,
};

use crate::support::{self, CHANNEL, Figure, HMC, OTHER_CARD, TRANSFORM, Tab, VORTEX, of_link, of_toml};

const SEEDS: u64 = 20;
const ACTIONS: usize = 40;

const TYPED: &[(&str, &[&str])] = &[
    ("gpus", &["1", "2", "8", "0", "x", ""]),
    ("grid", &["256^3", "1024x1024x512", "1024x1024x51q", "32^4", "512"]),
    ("capacity", &["23GiB", "", "23"]),
    ("margin", &["10", "", "200"]),
    ("title", &["a \"run\"", ""]),
    ("colours", &["5", ""]),
    ("nproc_dir", &["1, 1, 2"]),
    ("array.0.count", &["6", "-1"]),
];
const CHOSEN: &[(&str, &[&str])] = &[
    ("card", &["a100-40gb", "h200", OTHER_CARD, ""]),
    ("cluster", &["leonardo", "alps", "Basement", ""]),
    ("cuda", &["12.8", "13.0", ""]),
    ("precision", &["single", "double"]),
    ("profile", &[""]),
    ("workload", Workload::NAMES),
    ("workload", &["cans", "fluidx3d"]),
];

/// What a user can bring.
struct World {
    files: Vec<(&'static str, String)>,
    links: Vec<String>,
    profiles: [Rc<ProfileFile>; 2],
}

impl World {
    fn new() -> Self {
        let files = vec![
            ("a.x3d", VORTEX.into()),
            ("a.x3d", VORTEX.replace("512, 512, 512", "256, 256, 256")),
            ("b.x3d", CHANNEL.replace('\n', "\r\n")),
            ("b.x3d", CHANNEL.replace("640", "64o")),
            ("parameters", HMC.into()),
            ("plan.toml", TRANSFORM.into()),
            ("plan.toml", format!("card = 'h200'\n{TRANSFORM}")),
            ("node.json", support::profile(2019).to_json()),
            ("bad.json", "{".into()),
        ];
        Self {
            files,
            links: vec![support::link_to_unlisted_card(), "v1.eNcut".into()],
            profiles: [2020, 2021].map(support::profile),
        }
    }

    /// Does one thing at random, and says what.
    fn step(&mut self, tab: &mut Tab, rng: &mut Rng) -> String {
        let mut pick = |keys: &'static [(&str, &[&str])]| {
            let (key, values) = rng.choice(keys).unwrap();
            (key.to_string(), rng.choice(*values).unwrap().to_string())
        };
        let (typed, chosen) = (pick(TYPED), pick(CHOSEN));
        let (name, text) = rng.choice(&self.files).unwrap().clone();
        let [old, new] = &self.profiles;
        let (said, action) = match rng.u32(..36) {
            0..6 => (format!("type {typed:?}"), Action::Type(typed.0, typed.1)),
            6..11 => (format!("choose {chosen:?}"), Action::Choose(chosen.0, chosen.1)),
            11..15 => (format!("drop {name}"), Action::Open(Text { name: Some(name.into()), bytes: text.into() })),
            15 => (format!("edit to {name}"), Action::EditText(text.replace('\r', ""))),
            16 | 17 => ("open a link".into(), Action::Open(Text::pasted(rng.choice(&self.links).unwrap()))),
            18..22 => ("dismiss".into(), Action::Dismiss),
            22 => ("pin".into(), Action::Pin),
            23 => ("swap".into(), Action::Swap),
            24 => ("revert".into(), Action::Revert),
            25 => ("add".into(), Action::AddEntry("array")),
            26 => ("remove".into(), Action::RemoveEntry("array", 0)),
            27 => ("program".into(), Action::Job(gridroom_state::document::JobText::Program, name.into())),
            28 => ("remember".into(), Action::RememberCluster("Basement".into())),
            29 => ("switch".into(), Action::Switch(if rng.bool() { View::Nodes } else { View::Planner })),
            30 => ("revoke".into(), Action::Hear(HubNews::Contact(Contact::Refused("revoked".into())))),
            31 => {
                let standing = rng.choice([Standing::Superseded, Standing::Retracted("busy".into())]).unwrap();
                let listed = if rng.bool() {
                    vec![(old, Standing::Current)]
                } else {
                    vec![(old, standing), (new, Standing::Current)]
                };
                tab.meet(&listed);
                return "meet a hub".into();
            }
            32 => {
                tab.agent_answers();
                return "hear the agent".into();
            }
            33 => ("measure".into(), Action::Measure),
            34 => {
                self.links.extend(tab.state.shown().answer().and_then(|answer| answer.fragment().ok()));
                return "copy the link".into();
            }
            _ => return adopt_fewest(tab),
        };
        tab.act(action);
        said
    }
}

/// What is adopted has the figure that it was offered with.
fn adopt_fewest(tab: &mut Tab) -> String {
    for found in tab.search(1) {
        let Finding::Fewest(fewest) = &found.finding else { unreachable!() };
        let Some(offer) = &fewest.certain else { continue };
        tab.act(Action::Adopt(found.question.clone(), offer.changes.clone().into()));
        assert_eq!((tab.answer().estimate.verdict, tab.answer().estimate.total), (offer.verdict, offer.total));
    }
    "adopt".into()
}

/// All that the user has said.
#[derive(PartialEq)]
struct Said(View, Document, Option<Document>);

fn said(tab: &Tab) -> Said {
    let state = &tab.state;
    Said(state.view(), state.shown().document().clone(), state.pinned().map(|pinned| pinned.document().clone()))
}

/// Calls `check` after each action of each sequence, with the state before it and the actions so far.
fn after_each_action(mut check: impl FnMut(&mut Tab, &Before, &str)) {
    let mut world = World::new();
    for seed in 0..SEEDS {
        let (mut rng, mut tab, mut story) = (Rng::with_seed(seed), Tab::new(), format!("seed {seed}"));
        for _ in 0..ACTIONS {
            let before = Before { said: said(&tab), figure: tab.figure(), place: tab.place };
            story += &format!("; {}", world.step(&mut tab, &mut rng));
            check(&mut tab, &before, &story);
        }
    }
}

struct Before {
    said: Said,
    figure: Option<Figure>,
    place: usize,
}

#[test]
fn the_figure_shown_is_that_of_the_saved_plan_and_of_the_link() {
    let (mut saved, mut carried, mut refused) = (0, 0, 0);
    after_each_action(|tab, _, story| {
        let (shown, address) = (tab.state.shown(), &tab.history[tab.place].fragment);
        assert_eq!(shown.answer().is_none(), !shown.faults().is_empty(), "{story}");
        let Some(answer) = shown.answer() else {
            refused += 1;
            return assert_eq!(Tab::at(address).figure(), None, "{story}");
        };
        assert_eq!(*address, answer.fragment().unwrap(), "{story}");
        assert_eq!(Some(of_link(address)), tab.figure(), "{story}");
        // A plan file cannot hold a probe's or a sender's figures, but it must open.
        let of_saved = of_toml(&answer.plan.to_toml(), shown.catalog());
        if answer.has_own_figures() {
            carried += 1;
        } else {
            saved += 1;
            assert_eq!(Some(of_saved), tab.figure(), "{story}");
        }
        if let Ok((_, bytes)) = answer.rewritten() {
            let held = input::read(&String::from_utf8(bytes).unwrap()).unwrap().plan;
            assert_eq!(held.workload.rules().grid(), answer.plan.workload.rules().grid(), "{story}");
        }
    });
    assert!(saved.min(carried).min(refused) > 20, "{saved} saved, {carried} carried, {refused} refused");
}

#[test]
fn back_restores_the_state_before_and_forward_the_state_after() {
    after_each_action(|tab, before, story| {
        let (after, figure) = (said(tab), tab.figure());
        if tab.place == before.place {
            // Only a further keystroke in the same box changes what was said without a step.
            let mut actions = story.rsplit("; ");
            let is_typing = actions
                .next()
                .is_some_and(|last| ["type", "edit", "program"].iter().any(|verb| last.starts_with(verb)));
            return assert!(after == before.said || is_typing, "{story}");
        }
        assert!(said(tab.go(-1)) == before.said, "{story}");
        // A profile that was dropped stays in the browser, and may price the earlier plan too.
        if !story.ends_with("node.json") {
            assert_eq!(tab.figure(), before.figure, "{story}");
        }
        assert!(said(tab.go(1)) == after, "{story}");
        assert_eq!(tab.figure(), figure, "{story}");
    });
}

#[test]
fn nothing_changes_with_no_action_and_a_reload_loses_nothing() {
    after_each_action(|tab, _, story| {
        let (shown, entry) = (tab.state.shown().clone(), tab.state.entry());
        assert_eq!(entry, tab.history[tab.place], "{story}");
        assert!(tab.state.apply(Action::Notice(None)).is_empty(), "{story}");
        assert!(Rc::ptr_eq(&shown, tab.state.shown()), "{story}");

        let mut reloaded = Tab { history: vec![entry], stored: tab.stored.clone(), ..Tab::new() };
        assert!(said(reloaded.reload()) == said(tab), "{story}");
        if tab.state.hub().index.is_none() {
            assert_eq!(reloaded.figure(), tab.figure(), "{story}");
        }
    });
}
