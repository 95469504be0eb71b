//! Files and links, and what each inherits.

use gridroom_model::{Bytes, Catalog, Verdict};
use gridroom_state::{
    Action,
    document::{JobText, Text},
};

use crate::support::{CHANNEL, HMC, Tab, VORTEX, link_to_unlisted_card, of_toml};

fn saved(tab: &Tab) -> (String, Vec<u8>) {
    let (name, bytes) = tab.answer().rewritten().unwrap();
    (name.into(), bytes)
}

fn script(tab: &Tab) -> Result<String, String> {
    tab.answer().script(tab.state.shown().document()).map_err(|error| error.to_string())
}

#[test]
fn a_dropped_cluster_is_kept_and_gives_the_script_here_and_through_the_link() {
    let rack =
        "name = 'Rack'\ncard = 'l40s'\ngpus_per_node = 2\nscheduler = 'pbs'\n[[queue]]\nname = 'gpu'\nmax_time = '2h'";
    let mut tab = Tab::new();
    tab.drop_file("a.x3d", VORTEX).type_in("gpus", "4").drop_file("rack.toml", &rack.replace("2h", "soon"));
    assert_eq!(tab.figure(), None);
    let figure = tab.drop_file("rack.toml", rack).figure();
    let written = script(&tab).unwrap();
    assert!(written.contains("#PBS -l select=2:ngpus=2:") && written.contains("gridroom guard a.x3d "), "{written}");
    assert_eq!(tab.answer().script_name(), "job.pbs");

    let received = Tab::at(&tab.answer().fragment().unwrap());
    assert!(received.figure() == figure && script(&received).unwrap().contains("#PBS -q gpu\n"));
    assert_eq!(tab.choose("cluster", "leonardo").choose("cluster", "Rack").figure(), figure);
    assert!(script(tab.act(Action::Job(JobText::Time, "3h".into()))).unwrap_err().contains("up to 02:00:00"));
}

#[test]
fn a_file_with_a_typo_stays_refused_until_it_is_mended_and_is_then_itself() {
    let mut tab = Tab::new();
    tab.drop_file("a.x3d", VORTEX).type_in("gpus", "8").drop_file("b.x3d", &CHANNEL.replace("640", "64o"));
    assert_eq!(tab.choose("card", "h200").figure(), None);
    assert!(tab.state.shown().faults()[0].message.starts_with("b.x3d cannot be used"));

    tab.act(Action::EditText(CHANNEL.into()));
    assert_eq!(saved(&tab), ("b.x3d".into(), CHANNEL.into()));
    assert_eq!((tab.value("gpus"), tab.answer().estimate.basis.card.as_str()), ("1".into(), "h200"));
    assert!(script(&tab).unwrap().ends_with(" b.x3d\n"));
}

#[test]
fn settings_stay_over_a_file_that_is_dropped_again_and_are_named_when_they_go() {
    let mut tab = Tab::new();
    let five = tab.drop_file("parameters", HMC).type_in("colours", "5").figure();
    assert_eq!(tab.drop_file("parameters", HMC).figure(), five);
    assert!(tab.state.notice().unwrap().contains("still holds: `colours`"));

    assert_ne!(tab.drop_file("other", HMC).figure(), five);
    assert!(tab.state.notice().unwrap().contains("left behind: `colours`"));
    assert_eq!(tab.go(-1).figure(), five);
    assert_eq!(tab.act(Action::Revert).figure(), Tab::new().drop_file("parameters", HMC).figure());
}

#[test]
fn an_unlisted_card_stays_under_another_file_or_code_and_can_be_saved() {
    let mut tab = Tab::at(&link_to_unlisted_card());
    let capacity = |tab: &Tab| tab.answer().estimate.capacity.low();
    assert_eq!(capacity(&tab), Bytes::mib(23 << 10));
    assert_eq!(capacity(tab.drop_file("channel.x3d", CHANNEL)), Bytes::mib(23 << 10));
    assert_eq!(tab.answer().estimate.verdict, Verdict::DoesNotFit);
    assert_eq!(capacity(tab.choose("workload", "hila")), Bytes::mib(23 << 10));
    assert_eq!(of_toml(&tab.answer().plan.to_toml(), &Catalog::bundled()).2.low(), capacity(&tab));

    assert_eq!(
        capacity(&Tab::at(&tab.type_in("capacity", "20GiB").answer().fragment().unwrap())),
        Bytes::mib(20 << 10)
    );
    assert!(capacity(tab.choose("card", "h200")) > Bytes::mib(100 << 10));
}

#[test]
fn swapping_and_reloading_move_whole_documents() {
    let mut tab = Tab::new();
    tab.drop_file("a.x3d", VORTEX)
        .act(Action::Job(JobText::Program, "./mine".into()))
        .act(Action::Pin)
        .drop_file("b.x3d", CHANNEL)
        .act(Action::Job(JobText::Program, "./other".into()));
    tab.act(Action::Swap).reload();
    assert_eq!(
        (saved(&tab), tab.state.shown().document().program.as_str()),
        (("a.x3d".into(), VORTEX.into()), "./mine")
    );
    assert_eq!(saved(tab.act(Action::Swap)), ("b.x3d".into(), CHANNEL.into()));
}

#[test]
fn an_edit_of_the_text_keeps_every_other_byte() {
    let original = [b"\xef\xbb\xbf! caf\xe9 \xef\xbf\xbd\r\n", VORTEX.replace('\n', "\r\n").as_bytes()].concat();
    let mut tab = Tab::new();
    tab.act(Action::Open(Text { name: Some("a.x3d".into()), bytes: original.clone() }));
    let in_box = tab.state.shown().document().text().unwrap().in_box();
    assert!(!in_box.contains('\r'));
    tab.act(Action::EditText(in_box + "! one\n! two\n"));
    assert_eq!(saved(&tab).1, [&original[..], b"! one\r\n! two\r\n"].concat());
}

#[test]
fn a_files_warnings_go_with_its_link_and_not_with_the_next_plan() {
    let is_warned = |tab: &Tab| tab.answer().estimate.warnings.iter().any(|warning| warning.contains("given again"));
    let mut tab = Tab::new();
    assert!(is_warned(tab.drop_file("parameters", &format!("{HMC}lattice size 8, 8, 8, 8\n"))));
    for gpus in ["2", "4"] {
        tab = Tab::at(&tab.type_in("gpus", gpus).answer().fragment().unwrap());
        assert!(is_warned(&tab));
    }
    assert!(!is_warned(tab.choose("workload", "feat3")));
}

#[test]
fn a_nodes_host_memory_stays_with_the_rest_of_the_hardware() {
    let mut tab = Tab::new();
    tab.type_in("host_memory", "64GiB").drop_file("a.x3d", VORTEX).choose("workload", "custom");
    assert_eq!(tab.value("host_memory"), "\"64GiB\"");
}

#[test]
fn ones_own_cluster_brings_its_host_memory_and_keeps_the_toolkit() {
    let mut tab = Tab::new();
    tab.drop_file("input.x3d", VORTEX);
    tab.drop_file("ours.toml", "name = 'Ours'\ncard = 'h200'\ngpus_per_node = 4\nhost_memory = '16GiB'");
    tab.choose("cluster", "leonardo").type_in("host_memory", "2TiB").type_in("cuda", "12.8").choose("cluster", "Ours");
    assert_eq!([tab.value("host_memory"), tab.value("cuda")], ["", "\"12.8\""]);
}

#[test]
fn what_was_typed_for_the_scheduler_outlasts_another_file() {
    let mut tab = Tab::new();
    tab.drop_file("a.x3d", VORTEX).choose("cluster", "leonardo");
    tab.act(Action::Job(JobText::Account, "ours".into())).act(Action::Job(JobText::Program, "./mine".into()));
    let has = |tab: &Tab| ["--account=ours", "./mine"].map(|part| script(tab).unwrap().contains(part));
    assert_eq!(has(tab.drop_file("b.x3d", CHANNEL)), [true, true]);
    assert_eq!(has(tab.drop_file("parameters", HMC)), [true, false]);
}

#[test]
fn a_script_that_sizes_the_heap_has_no_risk_for_want_of_one() {
    let mut tab = Tab::new();
    tab.drop_file("input.x3d", VORTEX).choose("cluster", "perlmutter");
    assert!(tab.answer().estimate.risks.iter().any(|risk| risk.id == "fixed_heap"));
    let text = script(&tab).unwrap();
    assert!(text.contains("export NVSHMEM_SYMMETRIC_SIZE=") && !text.contains("fixed_heap"), "{text}");
}
