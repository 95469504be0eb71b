//! A hub that runs out of room. A limit on the size of its files stands in for a full disk, and needs no privileges.

use std::process::Command;

use gridroom::messages::Receipt;
use gridroom_model::{
    Catalog, Link, Plan, ProfileFile, estimate,
    wire::{self, LongLink, RefusalCode, ShortLink, route},
};
use rlimit::Resource;

use crate::support::{Hub, Ran, profile_on, run};

const FULL: &str = "disk is full, over its quota";
const ROOM: u64 = 256 << 10;

fn limit(hub: &Hub, bytes: u64) {
    let (id, hard) = (hub.child.id().try_into().unwrap(), Resource::FSIZE.get_hard().unwrap());
    rlimit::prlimit(id, Resource::FSIZE, Some((bytes.min(hard), hard)), None).unwrap();
}

/// Runs a command on the hub's data, under a limit of `bytes`.
fn limited(hub: &Hub, bytes: u64, line: &str) -> Ran {
    let script = format!("ulimit -f {} && exec \"$0\" {line} --data \"$1\"", bytes / 512);
    run(Command::new("sh").args(["-c", &script, env!("CARGO_BIN_EXE_gridroom")]).arg(hub.path("data")))
}

/// All that a hub has acknowledged.
#[derive(Default)]
struct Acknowledged {
    profiles: Vec<ProfileFile>,
    /// Each short path, with its fragment.
    links: Vec<(String, String)>,
    tokens: Vec<String>,
}

/// Each adds one more and says so, or is clearly refused for want of room.
impl Acknowledged {
    fn add_profile(&mut self, hub: &Hub) -> bool {
        let number = self.profiles.len() as u64;
        let file = profile_on("2025-06-01", &format!("n{number}"), number);
        match hub.socket(route::UPLOAD, &self.tokens[0]).unwrap().exchange(file.to_json()).unwrap() {
            Receipt::Stored { .. } => self.profiles.push(file),
            // With any other code an agent would give the file up.
            Receipt::Refused(refusal) => {
                assert!(refusal.code == RefusalCode::Failed && refusal.message.contains(FULL), "{refusal}")
            }
        }
        self.profiles.len() as u64 > number
    }

    fn add_link(&mut self, hub: &Hub) -> bool {
        let plan =
            Plan::from_toml(&format!("workload = 'custom'\ngrid = [{}]\n[[array]]", self.links.len() + 1)).unwrap();
        let fragment = Link::new(&plan, &estimate(&plan, &Catalog::bundled(), None).unwrap()).fragment().unwrap();
        let reply = hub.post(route::LINKS, "", &wire::write(&LongLink { fragment: fragment.clone() }));
        match reply.status {
            200 => self.links.push((reply.json::<ShortLink>().path, fragment)),
            _ => reply.refused(500, FULL),
        }
        reply.status == 200
    }

    fn add_token(&mut self, hub: &Hub, room: u64) -> bool {
        let ran = limited(hub, room, "token new");
        if ran.status == 0 {
            self.tokens.push(ran.out.trim().into());
        } else {
            ran.failed(4, FULL);
            assert_eq!(ran.out, "", "no secret is shown that would not work");
        }
        ran.status == 0
    }

    #[track_caller]
    fn is_served_by(&self, hub: &Hub) {
        assert_eq!((hub.index().profiles.len(), hub.nodes().nodes.len()), (self.profiles.len(), self.profiles.len()));
        for file in &self.profiles {
            assert_eq!(hub.get(&route::profile(file.id())).json::<ProfileFile>(), *file);
        }
        for (path, fragment) in &self.links {
            assert_eq!(hub.get(path).header("location"), Some(&*format!("../#{fragment}")));
        }
        assert!(self.tokens.iter().all(|token| hub.socket(route::UPLOAD, token).is_ok()));
    }
}

fn until_refused(mut add: impl FnMut() -> bool) {
    assert!((0..40).any(|_| !add()), "the room never ran out");
}

#[test]
fn a_full_hub_says_so_serves_all_that_it_acknowledged_and_recovers() {
    let (mut hub, mut held) = (Hub::start(&["--short-links"]), Acknowledged::default());
    limit(&hub, ROOM);
    assert!(held.add_token(&hub, ROOM) && held.add_link(&hub) && held.add_profile(&hub));
    until_refused(|| held.add_profile(&hub));
    until_refused(|| held.add_link(&hub));
    until_refused(|| held.add_token(&hub, ROOM));
    // Now its log cannot be written either.
    limit(&hub, 0);
    assert!(!held.add_profile(&hub));
    hub.get("healthz").refused(503, FULL);
    held.is_served_by(&hub);

    limit(&hub, u64::MAX);
    assert!(held.add_profile(&hub) && held.add_link(&hub) && held.add_token(&hub, 64 * ROOM));
    assert_eq!(hub.get("healthz").body, "ok\n");
    held.is_served_by(&hub);

    limit(&hub, ROOM);
    until_refused(|| held.add_profile(&hub));
    hub.kill();
    limited(&hub, 0, "serve --listen 127.0.0.1:0").failed(4, FULL);
    hub.restart();
    held.is_served_by(&hub);
    assert_eq!(hub.database().query_row("PRAGMA integrity_check", [], |row| row.get::<_, String>(0)).unwrap(), "ok");
}
