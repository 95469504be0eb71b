//! Uploads, and what the hub makes of them.

use std::{
    fs,
    io::{BufRead, BufReader},
    net::TcpListener,
    thread,
};

use gridroom_model::{
    ProfileFile,
    profile::Record,
    wire::{Nodes, ProfileFlaw, Standing, ToPage, route},
};

use crate::support::{Hub, gridroom, profile, profile_on, run};

#[test]
fn a_file_is_stored_once_and_served_as_it_was() {
    let hub = Hub::start(&[]);
    let (file, path) = (profile_on("2025-06-01", "n1", 0), hub.path("n1.json"));
    fs::write(&path, format!("\u{feff}{}", file.to_json().replace('\n', "\r\n"))).unwrap();
    let upload = || {
        let mut command = gridroom();
        command.arg("upload").arg(&path).args(["--hub", &hub.url()]);
        command
    };
    run(&mut upload()).failed(3, "export GRIDROOM_TOKEN=$(gridroom token new)");

    let token = hub.command(&["token", "new"]).succeeded();
    assert!(
        run(upload().env("GRIDROOM_TOKEN", &token)).succeeded().contains(&format!(": stored as profile {}", file.id()))
    );
    fs::write(hub.path("token"), &token).unwrap();
    assert!(run(upload().arg("--token-file").arg(hub.path("token"))).succeeded().contains("already stored"));
    assert_eq!(ProfileFile::from_json(&hub.get(&route::profile(file.id())).body).unwrap(), file);
    assert_eq!(hub.nodes().nodes[0].history.len(), 1);
}

#[test]
fn bad_files_do_not_hold_back_good_ones() {
    let hub = Hub::start(&[]);
    let good = profile_on("2025-06-01", "n1", 0);
    let files = [
        ("cut.json", good.to_json()[..200].to_owned()),
        ("future.json", profile_on("2999-01-01", "n2", 1).to_json()),
        ("good.json", good.to_json()),
    ];
    files.iter().for_each(|(name, text)| fs::write(hub.path(name), text).unwrap());
    let mut command = gridroom();
    command.current_dir(hub.folder.path()).env("GRIDROOM_TOKEN", hub.token("t", "upload"));
    let ran = run(command.args(["upload", "absent.json", "cut.json", "future.json", "good.json", "--hub", &hub.url()]));
    for cause in ["cannot read absent.json", "cut.json: this is not a usable", "check the node's clock", "3 of 4 files"]
    {
        ran.failed(3, cause);
    }
    assert_eq!(Vec::from_iter(hub.index().profiles.iter().map(|listing| &listing.id)), [good.id()]);
}

#[test]
fn a_bad_address_is_bad_input_and_a_hub_that_is_down_is_a_failure() {
    let mut hub = Hub::start(&[]);
    let path = hub.path("n1.json");
    fs::write(&path, profile_on("2025-06-01", "n1", 0).to_json()).unwrap();
    let upload = |url: &str| run(gridroom().env("GRIDROOM_TOKEN", "t").arg("upload").arg(&path).args(["--hub", url]));
    upload(&hub.address).failed(3, "like http://HOST:PORT");
    upload(&format!("{}elsewhere", hub.url())).failed(3, "no such route");
    for url in [format!("http://me:hush@{}/", hub.address), format!("{}?token=hush", hub.url())] {
        let ran = upload(&url);
        ran.failed(3, "no user name, password or query");
        assert!(!ran.err.contains("hush"));
    }
    hub.kill();
    upload(&hub.url()).failed(4, "cannot reach the hub");
}

#[test]
fn https_goes_through_the_proxy_which_is_not_shown_the_token() {
    let hub = Hub::start(&[]);
    fs::write(hub.path("n1.json"), profile_on("2025-06-01", "n1", 0).to_json()).unwrap();
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut command = gridroom();
    command.env("HTTPS_PROXY", format!("http://{}", proxy.local_addr().unwrap())).env("GRIDROOM_TOKEN", "hush");
    let asked = thread::spawn(move || {
        let lines = BufReader::new(proxy.accept().unwrap().0).lines().map(Result::unwrap);
        lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
    });
    run(command.arg("upload").arg(hub.path("n1.json")).args(["--hub", &format!("wss://{}", hub.address)]))
        .failed(4, "tunnel");
    let asked = asked.join().unwrap();
    assert!(asked.starts_with(&format!("CONNECT {} ", hub.address)) && !asked.contains("hush"), "{asked}");
}

#[test]
fn an_open_page_follows_every_change() {
    let hub = Hub::start(&[]);
    let token = hub.token("t", "upload");
    let (mut page, ToPage::Welcome(mut index)) = hub.page(None) else { panic!("no welcome") };
    let (old, new) = (profile_on("2025-06-01", "n1", 0), profile_on("2025-06-02", "n2", 1));
    hub.upload(&token, &old);
    hub.upload(&token, &new);
    hub.command(&["admin", "retract", old.id().short(), "--reason", "bad"]).succeeded();
    let mut nodes = Nodes::default();
    while !index.profiles.iter().any(|listing| listing.standing == Standing::Retracted("bad".into())) {
        let Some(ToPage::Change(change)) = page.receive() else { panic!("no change") };
        index.apply(&change);
        nodes.apply(&change);
    }
    index.profiles.sort_by_key(|listing| listing.id.clone());
    assert_eq!((index, nodes), (hub.index(), hub.nodes()));
}

#[test]
fn identical_nodes_give_one_profile_and_an_odd_one_stands_out() {
    let hub = Hub::start(&[]);
    let token = hub.token("t", "upload");
    for node in ["n1", "n2", "n3"] {
        hub.upload(&token, &profile_on("2025-06-01", node, 0));
    }
    let (usual, odd) = (profile_on("2025-06-01", "n1", 0), profile_on("2025-06-02", "n4", 1));
    let state = || {
        let differing = hub.nodes().nodes.into_iter().filter(|node| node.differs).map(|node| node.name);
        let listings = [&usual, &odd].map(|file| hub.listing(file)).map(|listing| (listing.standing, listing.nodes));
        (listings, differing.collect::<Vec<_>>().join(" "))
    };
    hub.upload(&token, &odd);
    assert_eq!(state(), ([(Standing::Current, 3), (Standing::Superseded, 1)], "n4".into()));

    // Of equals the newer wins, so an upgrade takes over once it has reached half of the nodes.
    hub.upload(&token, &profile_on("2025-06-03", "n3", 1));
    assert_eq!(state(), ([(Standing::Superseded, 2), (Standing::Current, 2)], "n1 n2".into()));

    // An old file that is sent late changes no node's say.
    hub.upload(&token, &profile_on("2025-05-01", "n3", 0));
    assert_eq!(state().1, "n1 n2");

    // Nodes that have long been silent lose theirs.
    hub.upload(&token, &profile_on("2025-12-01", "n1", 0));
    assert_eq!(state(), ([(Standing::Current, 2), (Standing::Superseded, 2)], "n3 n4".into()));
    assert_eq!(hub.get(&route::profile(usual.id())).json::<ProfileFile>().day(), "2025-12-01");
}

#[test]
fn each_cluster_has_its_own_current_profile_and_a_full_one_beats_a_quick_one() {
    let hub = Hub::start(&[]);
    let token = hub.token("t", "upload");
    let quick = profile("n1", 0, |record| record.quick = true);
    hub.upload(&token, &quick);
    assert_eq!(hub.listing(&quick).standing, Standing::Current);
    let full = profile_on("2025-05-01", "n2", 1);
    let elsewhere = profile("n1", 2, |record| record.cluster = Some("other".into()));
    hub.upload(&token, &full);
    hub.upload(&token, &elsewhere);
    let standings = [&quick, &full, &elsewhere].map(|file| hub.listing(file).standing);
    assert_eq!(standings, [Standing::Superseded, Standing::Current, Standing::Current]);
    assert_eq!(Vec::from_iter(hub.nodes().nodes.iter().map(|node| node.differs)), [false; 3]);
}

#[test]
fn a_profile_is_not_current_until_a_checked_calibration_gives_it() {
    let hub = Hub::start(&[]);
    let token = hub.token("t", "upload");
    let unchecked = |node| profile(node, 1, |record| record.remarks = vec![Record::UNCHECKED.into()]);
    let state = |file: &ProfileFile| (hub.listing(file).standing, hub.listing(file).flaw);
    hub.upload(&token, &unchecked("n1"));
    assert_eq!(state(&unchecked("n1")), (Standing::Superseded, Some(ProfileFlaw::Unchecked)));
    assert!(hub.command(&["admin", "profiles"]).succeeded().contains("unchecked"));

    // Neither their number nor their age makes up for it.
    let older = profile_on("2025-05-01", "n1", 0);
    hub.upload(&token, &older);
    hub.upload(&token, &unchecked("n2"));
    assert_eq!([state(&older).0, state(&unchecked("n1")).0], [Standing::Current, Standing::Superseded]);

    let checked = profile_on("2025-05-02", "n3", 1);
    hub.upload(&token, &checked);
    assert_eq!(state(&checked), (Standing::Current, None));
    assert_eq!(hub.get(&route::profile(checked.id())).json::<ProfileFile>(), checked);
}

#[test]
fn names_stay_text() {
    let hub = Hub::start(&[]);
    let name = r#"<img src=x>'); DROP TABLE profiles; --"é"#;
    hub.upload(&hub.token(name, "upload"), &profile(name, 0, |record| record.cluster = Some(name.into())));
    let node = &hub.nodes().nodes[0];
    assert_eq!((node.name.as_str(), node.cluster.as_deref()), (name, Some(name)));
    assert!(hub.command(&["admin", "nodes"]).succeeded().contains(name));
}
