//! Short links.

use std::fs;

use gridroom_model::{
    Catalog, Link, Plan, estimate,
    wire::{self, LongLink, ShortLink, route},
};

use crate::support::{Hub, gridroom, run};

fn long_link() -> LongLink {
    let plan =
        Plan::from_toml("workload = 'custom'\ngrid = [64, 64, 64]\n[[array]]\nname = 'u'\nkind = 'real'").unwrap();
    LongLink { fragment: Link::new(&plan, &estimate(&plan, &Catalog::bundled(), None).unwrap()).fragment().unwrap() }
}

#[test]
fn a_short_link_leads_to_the_long_one_even_after_a_restart() {
    let mut hub = Hub::start(&["--short-links"]);
    let (link, shorten) = (long_link(), |link: &LongLink| hub.post(route::LINKS, "", &wire::write(link)));
    let short: ShortLink = shorten(&link).json();
    assert_eq!(shorten(&link).json::<ShortLink>(), short);
    shorten(&LongLink { fragment: "https://other.example/".into() }).refused(400, "holds no plan");
    (0..200).map(|_| shorten(&link)).find(|reply| reply.status != 200).unwrap().refused(429, "60 short links a minute");

    hub.kill();
    hub.restart();
    let reply = hub.get(&short.path);
    assert_eq!((reply.status, reply.header("location")), (302, Some(&*format!("../#{}", link.fragment))));
    hub.get("s/0000").refused(404, "no such short link");
}

#[test]
fn short_links_are_off_unless_asked_for() {
    let hub = Hub::start(&[]);
    assert!(!hub.index().short_links);
    hub.post(route::LINKS, "", &wire::write(&long_link())).refused(404, "--short-links");
}

fn shorten(hub: &Hub) -> String {
    hub.post(route::LINKS, "", &wire::write(&long_link())).json::<ShortLink>().path
}

#[test]
fn the_command_line_follows_a_short_link() {
    let mut hub = Hub::start(&["--short-links"]);
    let (page, short) = (format!("http://{}/", hub.address), shorten(&hub));
    let estimate = |path: &str| run(gridroom().args(["estimate", "--json", &format!("{page}{path}")]));
    let long = estimate(&format!("#{}", long_link().fragment)).succeeded();
    assert_eq!(estimate(&short).succeeded(), long);
    assert_eq!(estimate(&format!("{short}).")).succeeded(), long);
    estimate("s/0000").failed(3, "no such short link");
    hub.kill();
    estimate(&short).failed(4, "cannot reach the hub");
}

#[test]
fn a_code_does_not_follow_from_its_plan() {
    let [one, other] = [(); 2].map(|()| shorten(&Hub::start(&["--short-links"])));
    assert_ne!(one, other);
}

#[test]
fn a_link_opens_with_what_a_sentence_puts_after_it() {
    let hub = Hub::start(&["--short-links"]);
    let (path, fragment) = (shorten(&hub), long_link().fragment);
    for (ending, page) in [(".", "../"), (")", "../"), (").", "../"), (",", "../"), ("%3E", "../"), ("/", "../../")] {
        assert_eq!(hub.get(&format!("{path}{ending}")).header("location"), Some(&*format!("{page}#{fragment}")));
    }
    hub.get(&format!("{path}0")).refused(404, "no such short link");
}

#[test]
fn a_browser_gets_a_page_for_an_unknown_link() {
    let reply = Hub::start(&[]).request("GET s/0000%3Cb%3E", &[("Accept", "text/html,*/*;q=0.8")], "");
    assert_eq!((reply.status, reply.header("content-type")), (404, Some("text/html; charset=utf-8")));
    assert!(reply.body.contains("no such short link</h1>") && reply.body.contains(r#"<a href="../">"#));
}

#[test]
fn a_deleted_link_leaves_no_trace_of_its_plan() {
    let hub = Hub::start(&["--short-links"]);
    let (path, fragment) = (shorten(&hub), long_link().fragment);
    let is_on_disk = || {
        let mut files = fs::read_dir(hub.path("data")).unwrap().map(|entry| fs::read(entry.unwrap().path()).unwrap());
        files.any(|bytes| String::from_utf8_lossy(&bytes).contains(&fragment[..40]))
    };
    assert!(is_on_disk() && hub.command(&["admin", "links"]).succeeded().contains(&path[2..]));
    let delete = || hub.command(&["admin", "delete-link", &(hub.url() + &path)]);
    delete().succeeded();
    hub.get(&path).refused(404, "no such short link");
    assert!(!is_on_disk());
    delete().failed(3, "no short link has the code");
    assert_ne!(shorten(&hub), path);
}
